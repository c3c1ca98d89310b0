"""Rows that are no boxes: padding, and predictions without a class, with NaN or with a negative size.

A few are a model's faults, and are counted in a notice. Many mean a wrong convention, and are refused.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import lookup, refuse
from detviz.data.annotations import Annotations
from detviz.data.tables import Boxes, Classes
from detviz.errors import Message, remedy
from detviz.geometry.box_formats import to_xywh

__all__ = [
    "NAN_SCORE",
    "are_impossible",
    "are_many",
    "check_labels",
    "check_sizes",
    "emptied",
    "fault_counts",
    "is_many",
    "is_padding",
    "usable_labels",
    "usable_predictions",
    "without_padding",
]

FEW, FEW_SHARE = 3, 0.05
NAN_SCORE = -np.inf  # what readers give for a score of NaN, since NaN itself means that there is no score

Flags = NDArray[np.bool_]


def usable_labels(truth: Annotations) -> Annotations:
    """Returns the ground truth without padding, after `check_labels`."""
    check_labels(truth := without_padding(truth))
    return truth


def without_padding(truth: Annotations) -> Annotations:
    if len(truth.boxes) and (truth.numbers[:, 0] == -1).any():
        return _without(truth, (truth.numbers == -1).all(axis=1) & _has_class_minus_one(truth))
    return truth


def check_labels(truth: Annotations) -> None:
    """Raises InputError for a label without a class or with NaN."""
    if (classless := truth.boxes.label < 0).any():
        refuse(truth.origin(int(classless.argmax())), "the class", None, "give it one, or remove the label")
    if (undefined := _undefined(truth)).any():
        row = int(undefined.argmax())
        refuse(
            truth.origin(row),
            "the box",
            truth.numbers[row],
            "it must be four finite numbers. Correct or remove it",
        )


def usable_predictions(predicted: Annotations) -> Annotations:
    """Returns the predictions without padding or classless rows, and with 0 for NaN scores."""
    if (padding := is_padding(predicted)).any():
        predicted = _without(
            predicted, padding, f"Dropped {padding.sum():,} rows of padding from {predicted.label}."
        )
    if (classless := predicted.boxes.label < 0).any():
        place = predicted.origin(int(classless.argmax()))
        if are_many(classless) and not predicted.tolerates_faults:
            refuse(
                place, "the class", None, f"{classless.sum():,} predictions have none. Give each its class"
            )
        notice = f"Skipped predictions without a class: {classless.sum():,}, such as {place}."
        predicted = _without(predicted, classless, notice)
    if (score := predicted.boxes.score) is not None and (undefined := score == NAN_SCORE).any():
        place = predicted.origin(int(undefined.argmax()))
        if are_many(undefined) and not predicted.tolerates_faults:
            refuse(place, "the score", np.nan, f"{undefined.sum():,} scores are not finite. Check the model")
        notice = f"Predictions with a score of NaN, which rank last: {undefined.sum():,}, such as {place}."
        boxes = replace(predicted.boxes, score=np.where(undefined, 0, score))
        predicted = replace(predicted, boxes=boxes, notices=(*predicted.notices, notice))
    return predicted


def emptied(boxes: Boxes, predicted: Annotations, box_format: str, notices: list[str]) -> Boxes:
    """Returns the placed predictions, with an empty box, which matches nothing, for each impossible one.

    Such a box keeps the area by which pycocotools judges it. One with NaN gets an infinite area.
    """
    undefined, negative = _undefined(predicted), _negative(boxes.xywh)
    if not (impossible := undefined | negative).any():
        return boxes
    if are_many(impossible) and not predicted.tolerates_faults:
        check_sizes(
            predicted, boxes.xywh, box_format, remedy("correct it, or name the layout with {box_format}")
        )
        row = int(undefined.argmax())
        problem = f"it must be four finite numbers ({undefined.sum():,} are not). Check the model's output"
        refuse(predicted.origin(row), "the box", predicted.numbers[row], problem)
    notices.append(
        f"Predictions with a negative size or NaN, which match nothing: {impossible.sum():,}, such as "
        f"{predicted.origin(int(impossible.argmax()))}."
    )
    xywh = boxes.xywh.copy()
    xywh[negative, 2:], xywh[undefined] = 0, 0
    return replace(boxes, xywh=xywh, area=np.where(undefined, np.inf, boxes.coco_area))


def check_sizes(side: Annotations, xywh: NDArray[np.float64], box_format: str, fix: str) -> None:
    """Raises InputError if any box has a negative size."""
    if (negative := _negative(xywh)).any():
        row = int(negative.argmax())
        problem = f"read as {box_format}, its width or height is negative ({negative.sum():,} in all); "
        refuse(side.origin(row), "the box", side.numbers[row], Message(problem, fix))


def are_impossible(side: Annotations, xywh: NDArray[np.float64]) -> Flags:
    """Returns a flag per box with NaN, or with a negative size in `xywh`."""
    return _undefined(side) | _negative(xywh)


def _negative(xywh: NDArray[np.float64]) -> Flags:
    return (xywh[:, 2] < 0) | (xywh[:, 3] < 0)


def _undefined(side: Annotations) -> Flags:
    """Returns a flag per box with NaN. One sum answers for the usual input, which has none."""
    return (
        np.isnan(side.numbers.sum(axis=1))
        if np.isnan(side.numbers.sum())
        else np.zeros(len(side.boxes), bool)
    )


def are_many(flags: Flags) -> bool:
    """Whether so many rows are flagged that a convention is wrong, rather than the model."""
    return is_many(int(flags.sum()), len(flags))


def is_many(count: int, total: int) -> bool:
    return count > max(FEW, FEW_SHARE * total) or 2 * count >= total


def fault_counts(predicted: Annotations, box_format: str) -> dict[str, tuple[int, int]]:
    """For each fault of which many are refused: how many predictions have it, and out of how many."""
    stated = ~is_padding(predicted)
    classed, score = stated & (predicted.boxes.label >= 0), predicted.boxes.score
    impossible = are_impossible(predicted, to_xywh(predicted.numbers, box_format))
    faults = {
        "no class": (predicted.boxes.label < 0, stated),
        "a score of NaN": (score == NAN_SCORE, classed),
        "a negative size or NaN in their box": (impossible, classed),
    }
    return {name: (int((has & among).sum()), int(among.sum())) for name, (has, among) in faults.items()}


def is_padding(predicted: Annotations) -> Flags:
    """Returns a flag per row that only fills an output of fixed size, with -1, 0 or NaN."""
    score = np.full(len(predicted.boxes), np.nan) if predicted.boxes.score is None else predicted.boxes.score
    padding, rows = np.zeros(len(score), bool), np.flatnonzero(~(score > 0))
    if len(rows):
        numbers = np.nan_to_num(predicted.numbers[rows], nan=-1)
        is_blank = (numbers <= 0).all(axis=1) & ((numbers[:, 2:] == 0) | (numbers[:, :2] < 0)).all(axis=1)
        padding[rows] = is_blank | ((score[rows] == -1) & _has_class_minus_one(predicted)[rows])
    return padding


def _has_class_minus_one(side: Annotations) -> Flags:
    keys = side.classes.keys() if side.classes.id is None else side.classes.id.tolist()
    return np.array([*(str(key) == "-1" for key in keys), True])[side.boxes.label]


def _without(side: Annotations, dropped: Flags, *notices: str) -> Annotations:
    """Returns the other boxes, which keep their place in the source, without classes that only these had."""
    rows, classes = np.flatnonzero(~dropped), side.classes
    rest = side.take_boxes(rows)
    boxes = replace(rest.boxes, position=rows) if side.boxes.position is None else rest.boxes
    kept = np.setdiff1d(np.arange(len(classes)), np.setdiff1d(side.boxes.label[dropped], boxes.label))
    id_, name = (None if column is None else column[kept] for column in (classes.id, classes.name))
    return replace(
        rest,
        boxes=replace(boxes, label=lookup(kept, boxes.label)),
        classes=Classes(id_, name, classes.fields.take(kept)),
        notices=(*side.notices, *notices),
    )
