"""Text files with one box per line, one file per image: YOLO's, and those with class names or pixels."""

from dataclasses import dataclass
from itertools import chain
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_numbers, as_objects, refuse
from detviz._support.loading import read_text
from detviz.data.annotations import Origin
from detviz.errors import InputError

__all__ = ["Lines", "read_lines"]

Floats = NDArray[np.float64]
_LAYOUT = "a line is a class and four numbers, with or without a score"
_POSE_WIDTHS = (55, 56)  # a box and COCO's 17 keypoints, without and with a score


@dataclass(frozen=True, eq=False)
class Lines:
    file: NDArray[np.int32]
    labels: list[str]
    numbers: Floats
    box_format: str
    origin: Origin
    score: Floats | None = None
    difficult: NDArray[np.bool_] | None = None
    assumed: tuple[str, ...] = ()  # what the numbers did not make certain
    shapes: NDArray[np.object_] | None = None  # polygons or keypoints, in the unit of the boxes


def read_lines(paths: list[str], *, keypoint_shape: tuple[int, ...] = (), geometry: str = "box") -> Lines:
    """The layout is settled once for all files. A pose data set has (joints, 2 or 3) after each box."""
    rows, file, number = [], [], []
    for index, path in enumerate(paths):
        for line_number, line in enumerate(read_text(path).splitlines(), 1):
            if (words := line.split()) and not words[0].startswith("#"):
                rows.append(words)
                file.append(index)
                number.append(line_number)
    origin = Origin("", "line", np.array(number, int), np.array(file, np.int32), tuple(paths))
    difficult = np.array(
        [len(words) > 1 and words[-1] == "difficult" and bool(words.pop()) for words in rows], bool
    )
    labels = [words.pop(0) if words[0].isdigit() else _pop_name(words) for words in rows]
    widths = np.array([len(words) for words in rows], int)
    if (widths < 4).any():
        row = int((widths < 4).argmax())
        refuse(origin(row), "the line", " ".join([labels[row], *rows[row]]), _LAYOUT)
    ends = np.cumsum(widths)
    flat = as_numbers(
        list(chain.from_iterable(rows)), "a value", lambda i: origin(int(np.searchsorted(ends, i, "right")))
    )
    shapes = None
    if geometry == "keypoints" and widths.max(initial=0) > 5:
        table, shapes = _split_keypoints(flat, widths, keypoint_shape, origin)
        numbers, score, box_format, assumed = _from_boxes(table, origin)
    elif geometry == "mask" and widths.max(initial=0) > 5:
        (numbers, score, box_format), assumed = _from_outlines(flat, widths, origin), ()
        outlines = (line[: len(line) // 2 * 2].tolist() for line in np.split(flat, ends[:-1]))
        shapes = as_objects([[outline] if len(outline) > 4 else None for outline in outlines])
    else:
        keypoint_values = prod(keypoint_shape) if keypoint_shape else None
        numbers, score, box_format, assumed = _interpret(flat, widths, keypoint_values, origin)
    ignored = difficult if difficult.any() else None
    return Lines(
        np.array(file, np.int32), labels, numbers, box_format, origin, score, ignored, assumed, shapes
    )


def _pop_name(words: list[str]) -> str:
    """Take a class name, which may hold spaces, off the front of a line."""
    name = [words.pop(0)]
    while words and words[0][0] not in "+-.0123456789" and len(words) > 4:
        name.append(words.pop(0))
    return " ".join(name)


def _interpret(
    flat: Floats, widths: NDArray[Any], keypoint_values: int | None, origin: Origin
) -> tuple[Floats, Floats | None, str, tuple[str, ...]]:
    if not len(widths):
        return np.empty((0, 4)), None, "cxcywh_normalized", ()
    table = flat.reshape(len(widths), -1) if (widths == widths[0]).all() else None
    if table is not None and _is_kitti(table):
        raise InputError(f"{origin(0)} looks like KITTI's, which is not read. Keep the class and the 2D box.")
    if table is not None and (plain := _without_extras(table, keypoint_values)) is not None:
        return _from_boxes(plain, origin)
    return *_from_outlines(flat, widths, origin), ()


def _is_kitti(table: Floats) -> bool:
    """Truncation, occlusion and an angle, then a box in pixels: as many numbers as a polygon could have."""
    return table.shape[1] in (14, 15) and bool((table[:, :3] < 4).all() and table[:, 5].max() > 4)


def _split_keypoints(
    flat: Floats, widths: NDArray[Any], shape: tuple[int, ...], origin: Origin
) -> tuple[Floats, NDArray[np.object_]]:
    """The boxes with any score, which comes last, and the keypoints between."""
    count = int(np.bincount(widths).argmax()) - 4
    if len(shape) != 2:
        shape = (17, 2) if count in (34, 35) else (count // 3, 3)
    if (wrong := (widths != 4 + count) | (count - prod(shape) not in (0, 1))).any():
        fix = (
            f"a box and {shape[0]} keypoints of {shape[1]} numbers make {4 + prod(shape)}, or one more with "
            "a score on every line. Correct the line, or kpt_shape in data.yaml"
        )
        refuse(origin(row := int(wrong.argmax())), "the count of numbers", widths[row], fix)
    table, joints = flat.reshape(len(widths), -1), slice(4, 4 + prod(shape))
    return np.delete(table, joints, axis=1), as_objects(table[:, joints].reshape(-1, *shape).tolist())


def _without_extras(table: Floats, keypoint_values: int | None) -> Floats | None:
    """The box and any score, if the lines are boxes, perhaps followed by keypoints or a track's id."""
    width = table.shape[1]
    if width <= 5:
        return table
    if width == 6 and (table[:, 5] % 1 == 0).all() and table[:, 5].max() > 1 >= np.median(table[:, 4]):
        return table[:, :5]
    has_visibility = width >= 10 and (width - 4) % 3 == 0 and np.isin(table[:, 6::3], (0, 1, 2)).all()
    if has_visibility or width in (_POSE_WIDTHS[0], 4 + (keypoint_values or 0)):
        return table[:, :4]
    return table[:, [0, 1, 2, 3, -1]] if width in (_POSE_WIDTHS[1], 5 + (keypoint_values or 0)) else None


def _from_boxes(table: Floats, origin: Origin) -> tuple[Floats, Floats | None, str, tuple[str, ...]]:
    numbers, score, assumed = table[:, :4], None, []
    if table.shape[1] == 5 and _score_is_first(table):
        numbers, score = table[:, 1:], table[:, 0].copy()
        assumed.append("the score second")
    elif table.shape[1] == 5:
        score = table[:, 4].copy()
    if score is not None and (high := score > 1.001).any():
        fix = (
            "scores run from 0 to 1. Divide percentages by 100, drop track ids, and join a number that "
            "ends a class name to it, as in speed_30"
        )
        refuse(origin(row := int(high.argmax())), "the score", score[row], fix)
    numbers = np.ascontiguousarray(numbers)
    if _are_fractions(numbers, origin):
        return numbers, score, "cxcywh_normalized", tuple(assumed)
    impossible = (numbers[:, 2:] < numbers[:, :2]).any(axis=1)
    if impossible.any():
        assumed.append(
            f"left, top, width and height in pixels ({origin(int(impossible.argmax()))} cannot be corners)"
        )
        return numbers, score, "xywh", tuple(assumed)
    return numbers, score, "xyxy", (*assumed, "corners in pixels")


def _score_is_first(table: Floats) -> bool:
    if np.median(table[:, 1:4].max(axis=1)) > 1:  # among pixels, the score is the small number
        return bool(np.abs(table[:, 0]).mean() <= 1 < np.abs(table[:, 4]).mean())

    def overhang(boxes: Floats) -> float:
        """How far centred fractions reach out of their image; read with the wrong columns, many do."""
        return float(np.clip(np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 - 0.505, 0, 1).sum())

    return overhang(table[:, 1:]) < overhang(table[:, :4]) / 2


def _are_fractions(numbers: Floats, origin: Origin) -> bool:
    largest = numbers.max(axis=1)
    if np.median(largest) > 1.5:
        return False
    if (largest > 2).any():
        row = int((largest > 2).argmax())
        refuse(
            origin(row), "the box", numbers[row], "the other lines are fractions of the image. Use one unit"
        )
    return True


def _from_outlines(flat: Floats, widths: NDArray[Any], origin: Origin) -> tuple[Floats, Floats | None, str]:
    """Polygons and rotated boxes as their envelopes, among which there may be plain boxes."""
    scored = widths % 2 == 1
    if scored.any() and not scored.all():
        row = int((scored != (scored.mean() > 0.5)).argmax())
        refuse(origin(row), "the count of numbers", widths[row], "give a score on every line or on none")
    last = np.cumsum(widths) - 1
    points = (np.delete(flat, last) if scored[0] else flat).reshape(-1, 2)
    starts = np.cumsum(widths // 2) - widths // 2
    low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    numbers = np.hstack([(low + high) / 2, high - low])
    is_box = widths < 6
    numbers[is_box] = np.hstack([points[starts[is_box]], points[starts[is_box] + 1]])
    fractions = _are_fractions(numbers, origin)
    if not fractions and is_box.any():
        row = int((is_box != (is_box.mean() > 0.5)).argmax())
        refuse(origin(row), "the count of numbers", widths[row], _LAYOUT)
    return numbers, flat[last] if scored[0] else None, "cxcywh_normalized" if fractions else "cxcywh"
