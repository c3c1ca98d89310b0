"""Text files with one box per line, one file per image: YOLO's, and those with class names or pixels."""

from dataclasses import dataclass, replace
from itertools import chain
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_numbers, as_objects, refuse
from detviz._support.loading import read_text
from detviz.data.annotations import Origin
from detviz.data.invalid_boxes import NAN_SCORE, are_many
from detviz.data.readers.line_layouts import (
    KeypointShape,
    LineNumbers,
    guess_keypoint_shape,
    labelled_keypoint_shape,
    tracked_lines,
)
from detviz.data.readers.other_formats import check_is_not_other_text

__all__ = ["LabelLines", "parse_lines", "read_lines"]

Floats = NDArray[np.float64]
_LAYOUT = "a line is a class and four numbers, with or without a score"


@dataclass(frozen=True, eq=False)
class LabelLines:
    origin: Origin  # its `part` is each line's file
    labels: list[str]
    numbers: Floats
    box_format: str = "cxcywh_normalized"
    score: Floats | None = None
    assumed: tuple[str, ...] = ()  # what the numbers did not make certain
    shapes: NDArray[np.object_] | None = None  # polygons or keypoints, in the unit of the boxes
    corners: Floats | None = None  # (n, 8), if every line is a rotated box
    difficult: NDArray[np.bool_] | None = None
    track: NDArray[np.object_] | None = None
    keypoint_shape: KeypointShape = ()


def read_lines(paths: list[str], *, keypoint_shape: KeypointShape = (), geometry: str = "box") -> LabelLines:
    """The layout is settled once for all files. `keypoint_shape` is the data set's, if it has one."""
    rows: list[list[str]] = []
    file, number = [], []
    for index, path in enumerate(paths):
        text = read_text(path)
        if not rows:
            check_is_not_other_text(text, path)
        for line_number, line in enumerate(text.splitlines(), 1):
            if (words := line.split()) and not words[0].startswith("#"):
                rows.append(words)
                file.append(index)
                number.append(line_number)
    origin = Origin("", "line", np.array(number, int), np.array(file, np.int32), tuple(paths))
    return parse_lines(rows, origin, keypoint_shape, geometry)


def parse_lines(
    rows: list[list[str]], origin: Origin, keypoint_shape: KeypointShape, geometry: str
) -> LabelLines:
    """From each line's words, which are used up."""
    if not rows:
        return LabelLines(origin, [], np.empty((0, 4)))
    difficult = np.array(
        [len(words) > 1 and words[-1] == "difficult" and bool(words.pop()) for words in rows], bool
    )
    labels = [words.pop(0) if words[0].isdigit() else _pop_name(words) for words in rows]
    widths = np.array([len(words) for words in rows], np.intp)
    if (widths < 4).any():
        row = int((widths < 4).argmax())
        refuse(origin(row), "the line", " ".join([labels[row], *rows[row]]), _LAYOUT)
    ends = np.cumsum(widths)
    flat = as_numbers(
        list(chain.from_iterable(rows)),
        "a value",
        lambda i: origin(int(np.searchsorted(ends, i, "right"))),
        allow_nan=bool((widths == 5).all()),
    )
    lines = LabelLines(origin, labels, np.empty((0, 4)), difficult=difficult if difficult.any() else None)
    return _interpret(lines, LineNumbers(flat, widths), keypoint_shape, geometry)


def _pop_name(words: list[str]) -> str:
    """Take a class name, which may hold spaces, off the front of a line."""
    name = [words.pop(0)]
    while words and words[0][0] not in "+-.0123456789" and words[0].lower() != "nan" and len(words) > 4:
        name.append(words.pop(0))
    return " ".join(name)


def _interpret(lines: LabelLines, values: LineNumbers, stated: KeypointShape, geometry: str) -> LabelLines:
    assert lines.origin.part is not None
    shape = labelled_keypoint_shape(values, stated)
    tracked = tracked_lines(values, lines.origin.part, shape)
    if tracked.any():
        lines = replace(lines, track=np.where(tracked, values.last.astype(np.int64), np.array(None)))
        values = values.without_last(tracked)
    if not shape and values.widths.max() > 5 and geometry != "mask":
        shape = guess_keypoint_shape(values, must_be_poses=geometry == "keypoints")
        if shape:
            lines = replace(lines, assumed=(f"{shape[0]} keypoints of {shape[1]} numbers after each box",))
        if shape and not tracked.any() and (values.widths == 6 + prod(shape)).all():  # a single track
            return replace(_interpret(lines, values, shape, geometry), assumed=lines.assumed)
    if shape:
        lines = _from_poses(lines, values, shape, keep=geometry == "keypoints")
    elif values.widths.max() <= 5 and not np.ptp(values.widths):
        lines = _from_boxes(lines, values.first(values.widths[0]), may_swap=not tracked.any())
    else:
        lines = _from_outlines(lines, values, keep=geometry == "mask")
    if lines.score is not None and (high := lines.score > 1.001).any():
        fix = (
            "scores run from 0 to 1. Divide percentages by 100, and join a number that ends a class name "
            "to it, as in speed_30"
        )
        refuse(lines.origin(row := int(high.argmax())), "the score", lines.score[row], fix)
    if tracked.any() and lines.score is None:
        return replace(lines, assumed=(*lines.assumed, "a track's id last, not a score"))
    return lines


def _from_poses(lines: LabelLines, values: LineNumbers, shape: KeypointShape, keep: bool) -> LabelLines:
    """Unless the keypoints are to be kept, there may be plain boxes among the lines."""
    width = 4 + prod(shape)
    extras = values.widths - np.where((values.widths < 6) & (not keep), 4, width)
    scored = bool(np.median(extras) > 0)
    if (wrong := extras != scored).any():
        fix = (
            f"a box and {shape[0]} keypoints of {shape[1]} numbers make {width}, or one more with "
            "a score on every line. Correct the line, or kpt_shape in data.yaml"
        )
        refuse(lines.origin(row := int(wrong.argmax())), "the count of numbers", values.widths[row], fix)
    lines = replace(
        _from_boxes(lines, values.first(4)), score=values.last if scored else None, keypoint_shape=shape
    )
    if not keep:
        return lines
    joints = values.first(width)[:, 4:].reshape(-1, *shape)
    if shape[1] == 2 and not scored:  # without flags, Ultralytics marks a joint as unlabelled by a minus
        joints[(joints < 0).any(axis=2)] = 0
    return replace(lines, shapes=as_objects(joints.tolist()))


def _from_boxes(lines: LabelLines, table: Floats, may_swap: bool = False) -> LabelLines:
    numbers, score, assumed = table[:, :4], None, list(lines.assumed)
    if table.shape[1] == 5 and may_swap and _score_is_first(np.nan_to_num(table)):
        numbers, score = table[:, 1:], table[:, 0].copy()
        assumed.append("the score second")
    elif table.shape[1] == 5:
        score = table[:, 4].copy()
    score = None if score is None else np.nan_to_num(score, nan=NAN_SCORE)
    lines = replace(lines, numbers=np.ascontiguousarray(numbers), score=score, assumed=tuple(assumed))
    if _are_fractions(numbers, lines.origin):
        return lines
    impossible = (numbers[:, 2] < numbers[:, 0]) | (numbers[:, 3] < numbers[:, 1])
    if impossible.any() if score is None else are_many(impossible):  # a model may get a few corners wrong
        place = lines.origin(int(impossible.argmax()))
        assumed.append(f"left, top, width and height in pixels ({place} cannot be corners)")
        return replace(lines, box_format="xywh", assumed=tuple(assumed))
    return replace(lines, box_format="xyxy", assumed=(*assumed, "corners in pixels"))


def _score_is_first(table: Floats) -> bool:
    if np.median(table[:, 1:4].max(axis=1)) > 1:  # among pixels, the score is the small number
        return bool(np.abs(table[:, 0]).mean() <= 1 < np.abs(table[:, 4]).mean())

    def overhang(boxes: Floats) -> float:
        """How far centred fractions reach out of their image; read with the wrong columns, many do."""
        return float(np.clip(np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 - 0.505, 0, 1).sum())

    return overhang(table[:, 1:]) < overhang(table[:, :4]) / 2


def _are_fractions(numbers: Floats, origin: Origin, by_centre: Any = False) -> bool:
    """Rotated boxes are not clipped, and may be far larger than their image: judge those rows `by_centre`."""
    largest = np.nan_to_num(np.where(by_centre, numbers[:, :2].max(axis=1), numbers.max(axis=1)))
    if np.median(largest) > 1.5:
        return False
    if (largest > 2).any():
        row = int((largest > 2).argmax())
        refuse(
            origin(row), "the box", numbers[row], "the other lines are fractions of the image. Use one unit"
        )
    return True


def _from_outlines(lines: LabelLines, values: LineNumbers, keep: bool) -> LabelLines:
    """Polygons and rotated boxes as their envelopes, among which there may be plain boxes."""
    origin, widths = lines.origin, values.widths
    scored = widths % 2 == 1
    if scored.any() and not scored.all():
        row = int((scored != (scored.mean() > 0.5)).argmax())
        refuse(origin(row), "the count of numbers", widths[row], "give a score on every line or on none")
    score, values = values.last if scored[0] else None, values.without_last(scored)
    points, starts = values.flat.reshape(-1, 2), (values.ends - values.widths) // 2
    low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    numbers = np.hstack([(low + high) / 2, high - low])
    is_box = widths < 6
    numbers[is_box] = values.first(4, is_box)
    fractions = _are_fractions(numbers, origin, by_centre=~is_box)
    if not fractions and is_box.any():
        row = int((is_box != (is_box.mean() > 0.5)).argmax())
        refuse(origin(row), "the count of numbers", widths[row], _LAYOUT)
    lines = replace(
        lines, numbers=numbers, score=score, box_format=lines.box_format if fractions else "cxcywh"
    )
    if not keep:
        return replace(lines, corners=values.first(8)) if (values.widths == 8).all() else lines
    outlines = (outline.tolist() for outline in np.split(values.flat, values.ends[:-1]))
    return replace(lines, shapes=as_objects([[each] if len(each) > 4 else None for each in outlines]))
