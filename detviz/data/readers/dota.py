"""DOTA's labels, and results with one file per class, as DOTA's and Pascal VOC's servers take them."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_flags, as_numbers, as_objects, refuse
from detviz._support.loading import read_text
from detviz.data.annotations import Annotations, Origin
from detviz.data.fields import Fields
from detviz.data.readers.box_columns import envelopes
from detviz.data.readers.common import classes_of, images_of, unknown_sizes
from detviz.data.readers.folders import Listing
from detviz.data.tables import Boxes, Images

__all__ = ["read_if_dota"]

_HEADER = re.compile(r"(imagesource|gsd|acquisition dates):\s*(.*)")
_FIRST_LABEL_LINE = re.compile(rf"{_HEADER.pattern}|(?:[-+]?[\d.]+(?:[eE][-+]?\d+)? ){{8}}[^\W\d]\S*(?: \d)?")
_RESULTS = re.compile(
    r"(?:task[12]|(?:comp\d\w*?_)?det_(?:train|val|trainval|test))_(.+)\.txt", re.IGNORECASE
)


def read_if_dota(files: Listing) -> Annotations | None:
    """None if these text files are neither DOTA's labels nor results by class."""
    if files.names and all(map(_class_of, files.names)):
        return _read_results(files)
    first = next((text for path in files.paths if (text := read_text(path).strip())), "").partition("\n")[0]
    return _read_labels(files) if _FIRST_LABEL_LINE.fullmatch(" ".join(first.split())) else None


def _class_of(name: str) -> str | None:
    """The class that a file's name stands for, if it is a file of results.

    >>> [_class_of(name) for name in ("Task1_small-vehicle.txt", "a/comp4_det_test_cat.txt", "P1.txt")]
    ['small-vehicle', 'cat', None]
    """
    return found[1] if (found := _RESULTS.fullmatch(name.rpartition("/")[2])) else None


def _read_labels(files: Listing) -> Annotations:
    """A file per image: after a header, lines of four corners, a class and a flag for difficult."""
    headers: list[dict[str, str]] = [{} for _ in files.names]
    rows, origin = _lines(files.paths, headers)
    for row, words in enumerate(rows):
        if len(words) not in (9, 10):
            refuse(
                origin(row),
                "the line",
                " ".join(words),
                "give eight numbers, a class and 0 or 1 for difficult",
            )
    corners = _numbers([words[:8] for words in rows], 8, origin)
    label, classes = classes_of([words[8] for words in rows], origin)
    # The devkit marks an object that a tile cuts short with 2, and ignores it like a difficult one.
    difficult = as_flags(
        [words[9].replace("2", "1") if len(words) > 9 else "0" for words in rows], "difficult", origin
    )
    assert origin.part is not None
    boxes = Boxes(
        origin.part.astype(np.int32),
        label,
        envelopes(corners, origin),
        ignore=difficult,
        fields=Fields(poly=corners),
    )
    names = as_objects([name[: -len(".txt")] for name in files.names])
    images = Images(unknown_sizes(len(names)), file_name=names, fields=Fields.of_records(headers))
    return Annotations(images, classes, boxes, format="DOTA", origin=origin).written_as("xyxy")


def _read_results(files: Listing) -> Annotations:
    """Lines of an image, a score, and two corners or four."""
    rows, origin = _lines(files.paths)
    width = 10 if rows and len(rows[0]) >= 10 else 6
    for row, words in enumerate(rows):
        if len(words) != width:
            refuse(
                origin(row), "the line", " ".join(words), "give an image, a score and four numbers, or eight"
            )
    numbers = _numbers([words[1:] for words in rows], width - 1, origin)
    image, images = images_of([words[0] for words in rows], origin)
    assert origin.part is not None
    names = as_objects([_class_of(name) for name in files.names])
    label, classes = classes_of(names[origin.part], origin)
    corners = numbers[:, 1:].copy()
    xyxy, fields = (corners, Fields()) if width == 6 else (envelopes(corners, origin), Fields(poly=corners))
    boxes = Boxes(image, label, xyxy, numbers[:, 0].copy(), fields=fields)
    return Annotations(images, classes, boxes, format="results per class", origin=origin).written_as("xyxy")


def _lines(paths: Sequence[str], headers: Sequence[dict[str, str]] = ()) -> tuple[list[list[str]], Origin]:
    """The words of each line. Each file's header goes into its dict, if there are any."""
    rows, places = [], []
    for file, path in enumerate(paths):
        for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
            if headers and (header := _HEADER.fullmatch(line)):
                headers[file][header[1]] = header[2]
            elif line and not line.startswith("#"):
                rows.append(line.split())
                places.append((number, file))
    numbers, files = np.array(places, int).reshape(-1, 2).T
    return rows, Origin("", "line", numbers, files, tuple(paths))


def _numbers(rows: list[list[str]], width: int, origin: Origin) -> NDArray[np.float64]:
    words = [word for row in rows for word in row]
    return as_numbers(words, "a value", lambda index: origin(index // width)).reshape(-1, width)
