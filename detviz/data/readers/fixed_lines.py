"""Text files whose lines all have the same columns, as the driving and tracking benchmarks write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import LARGEST_NUMBER, as_name, as_numbers, as_objects, refuse
from detviz._support.loading import read_text
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.fields import Fields
from detviz.data.readers.common import unknown_sizes
from detviz.data.readers.folders import Listing
from detviz.data.readers.other_formats import GLANCE
from detviz.data.tables import Images
from detviz.errors import InputError

__all__ = ["FixedLines", "finished", "image_per_file", "read_fixed_lines"]

_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # unlike a spreadsheet's #DIV/0!


@dataclass(frozen=True, eq=False)
class FixedLines:
    numbers: NDArray[np.float64]  # (lines, columns); a column of names holds indexes into `names`
    names: list[str]
    origin: Origin
    file: NDArray[np.int32]  # per line, its index among the paths

    @property
    def width(self) -> int:
        return self.numbers.shape[1]

    def whole(self, column: int, what: str, least: int) -> NDArray[np.int64]:
        values = self.numbers[:, column]
        if (wrong := (values % 1 != 0) | (values < least)).any():
            row = int(wrong.argmax())
            refuse(self.origin(row), what, values[row], f"it must be a whole number from {least}. Correct it")
        return values.astype(np.int64)


def read_fixed_lines(paths: Sequence[str], *, name_column: int | None = None) -> FixedLines:
    """Lines with a name in them are parted by spaces, and the others by commas or spaces."""
    lines: list[str] = []
    file: list[int] = []
    number: list[int] = []
    for index, path in enumerate(paths):
        text = read_text(path)
        if name_column is None:
            _check_commas(text, path)
        own = (text.replace(",", " ") if name_column is None else text).splitlines()
        filled = [row for row, line in enumerate(own) if line.strip() and not _COMMENT.match(line)]
        lines += [own[row] for row in filled]
        number += filled
        file += [index] * len(filled)
    files = np.array(file, np.int32)
    origin = Origin("", "line", np.array(number, int) + 1, files, tuple(paths))
    names: dict[str, int] = {}
    converters: Any = (
        {} if name_column is None else {name_column: lambda name: names.setdefault(name, len(names))}
    )
    try:
        numbers = np.loadtxt(lines, converters=converters, comments=None, ndmin=2, encoding="utf-8")
    except ValueError:
        _refuse_bad_line(lines, origin, name_column)
    if not (np.abs(numbers) <= LARGEST_NUMBER).all():
        _refuse_bad_line(lines, origin, name_column)
    return FixedLines(numbers, list(map(as_name, names)), origin, files)


def _check_commas(text: str, path: str) -> None:
    """Where every line has the same fault, the count of values does not show that the columns have moved."""
    for number, line in enumerate(text[:GLANCE].splitlines(), 1):
        if _COMMENT.match(line) or not re.search(r"\d", line):
            continue
        if re.search(r"(^|,)\s*,\s*[-.\d]", line):
            refuse(
                f"{path}, line {number}",
                "the line",
                line,
                "it has an empty value. Write -1 for one that is unknown",
            )
        if re.search(r"\d,\d", line) and re.search(r"\d\s+-?\d", line):
            refuse(
                f"{path}, line {number}",
                "the line",
                line,
                "its commas could mark decimals. Write numbers as 1234.5",
            )


def _refuse_bad_line(lines: list[str], origin: Origin, name_column: int | None) -> NoReturn:
    width = len(lines[0].split())
    for row, words in enumerate(map(str.split, lines)):
        if len(words) != width:
            fix = f"{origin(0)} has {width}. Give every line the same columns"
            refuse(origin(row), "the count of values", len(words), fix)
        values = [word for column, word in enumerate(words) if column != name_column]
        if odd := [word for word in values if "," in word or "_" in word]:  # which `as_numbers` would take
            refuse(origin(row), "a value", odd[0], "write numbers as 1234.5")
        as_numbers(values, "a value", ([origin(row)] * width).__getitem__)
    raise InputError(f"{origin.parts[0]} holds values that are not plain numbers. Write them as 1234.5.")


def image_per_file(files: Listing) -> Images:
    stems = [name.rpartition(".")[0] for name in files.names]
    return Images(unknown_sizes(len(stems)), file_name=as_objects(stems))


def finished(dataset: Annotations, request: Request, dont_care: NDArray[np.bool_] | None) -> Annotations:
    """With its don't-care regions marked, and its scores from 0 to 1: these formats allow any range."""
    if request.geometry in ("mask", "keypoints"):
        raise InputError(f"{request.label} is in the {dataset.format} format, which holds only boxes.")
    boxes = dataset.boxes
    if dont_care is not None and dont_care.any():
        ignore = None if boxes.ignore is None else boxes.ignore & ~dont_care
        fields = Fields(boxes.fields, dont_care=dont_care)
        boxes = replace(boxes, crowd=dont_care, ignore=ignore, fields=fields)
    dataset = replace(dataset, unscaled_scores=boxes.score)
    if boxes.score is not None and not 0 <= boxes.score.min() <= boxes.score.max() <= 1:
        low, high = boxes.score.min(initial=0), boxes.score.max(initial=1)
        boxes = replace(boxes, score=(boxes.score - low) / (high - low))
        notice = (
            f"The scores of {request.label} were scaled from {low:g} to {high:g} onto 0 to 1. AP is the "
            "same, and confidences are on the new scale."
        )
        dataset = replace(dataset, notices=(*dataset.notices, notice))
    dataset, beside = replace(dataset, boxes=boxes), dataset.image_source
    if beside is None or request.image_source is not None or request.is_predictions:
        return dataset
    return dataset.with_image_source(beside)
