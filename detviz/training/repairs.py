"""Naming the classes of batches, and making a model's outputs fit to be scored whatever its state."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detviz._support.columns import LARGEST_NUMBER, as_name, as_objects, id_from_text, lookup, plain
from detviz.data.annotations import Annotations
from detviz.data.invalid_boxes import are_impossible, are_many, check_sizes, is_padding, without_padding
from detviz.data.joining.join import SCORE_ROUNDING
from detviz.data.readers.batches import Batch
from detviz.data.readers.outputs import Found
from detviz.data.tables import Classes
from detviz.errors import InputError, a_few, remedy

__all__ = [
    "Tell",
    "checked_class_names",
    "with_class_names",
    "with_usable_scores",
    "with_usable_targets",
    "without_overflow",
]

Tell = Callable[[str, str], None]  # takes a subject, of which it warns once, and a message


def checked_class_names(class_names: Any) -> dict[int, str]:
    """Names by label, in the labels' order. A config that was saved as JSON has its labels as text."""
    if (given := plain(class_names)) is None:
        return {}
    if isinstance(given, Mapping | Sequence) and not isinstance(given, str):
        pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
        names: dict[Any, str] = {id_from_text(str(plain(label))): as_name(name) for label, name in pairs}
        if all(isinstance(label, int) for label in names):
            return dict(sorted(names.items()))
    raise InputError(
        f"class_names must be a list of names, or a dict from label to name; got {class_names!r}."
    )


def with_class_names(truth: Annotations, names: dict[int, str], tell: Tell) -> Annotations:
    """With all of these classes, also those that no target has."""
    if not names:
        return truth
    stated, notices = truth.classes, truth.notices
    if stated.id is None and len(truth.boxes):  # the targets name their own classes
        keys = as_objects(stated.keys())
        labels = {name: label for label, name in names.items()}
        labels |= {name: n for n, name in enumerate((k for k in keys if k not in labels), max(names) + 1)}
        stated = Classes(np.array([labels[name] for name in keys]), keys)
    ids = [] if stated.id is None else stated.id.tolist()
    if unnamed := {id_: str(key) for id_, key in zip(ids, stated.keys(), strict=False) if id_ not in names}:
        message = (
            f"The targets have labels that class_names lacks: {a_few(unnamed.values())}. "
            "A list of names starts at label 0; if the labels start at 1, give a dict by label."
        )
        tell("class_names", message)
        notices = (*notices, message)
    every = dict(sorted((names | unnamed).items()))
    classes = Classes(np.array(list(every)), as_objects(list(every.values())))
    rows = np.append(lookup(np.array(list(every)), np.array(ids, np.int64)), np.int32(-1))
    return replace(
        truth, classes=classes, boxes=replace(truth.boxes, label=rows[truth.boxes.label]), notices=notices
    )


def with_usable_targets(truth: Annotations, tell: Tell) -> Annotations:
    """Without padding, and without the few impossible boxes that a transform may leave. Many are refused."""
    truth = without_padding(truth)
    broken = are_impossible(truth, truth.boxes.xywh)
    if not broken.any() or are_many(broken):
        fix = remedy("correct it, or name the layout with {target_box_format}")
        check_sizes(truth, truth.boxes.xywh, truth.box_format, fix)
        return truth
    place = truth.origin(int(broken.argmax()))
    message = f"Left out targets with a negative size or NaN: {broken.sum():,}, such as {place}."
    tell("targets", message)
    return replace(truth.take_boxes(np.flatnonzero(~broken)), notices=(*truth.notices, message))


def without_overflow(batch: Batch) -> Batch:
    """With NaN for the huge coordinates of a model that diverges, which readers would refuse."""

    def bounded(part: Found) -> Found:
        try:
            boxes = part.boxes if isinstance(part.boxes, np.ndarray) else np.array(part.boxes, float)
        except (TypeError, ValueError):
            return part  # the reader says what is wrong
        huge = np.abs(boxes) > LARGEST_NUMBER
        return replace(part, boxes=np.where(huge, np.nan, boxes)) if huge.any() else part

    return replace(batch, parts=list(map(bounded, batch.parts)))


def with_usable_scores(predicted: Annotations, tell: Tell) -> Annotations:
    """Logits and percentages are brought between 0 and 1 in the same order, which leaves AP as it is."""
    if (score := predicted.boxes.score) is None or 0 <= score.min() <= score.max() <= 1:
        return predicted
    is_stated = np.isfinite(score) & ~is_padding(predicted)
    low, high = score[is_stated].min(initial=0), score[is_stated].max(initial=0)
    if low >= 0 and high <= 1 + SCORE_ROUNDING:
        return predicted
    divisor = max(high, 100)
    scaled = np.exp(-np.logaddexp(0, -score[is_stated])) if low < 0 else score[is_stated] / divisor
    change = "passed through a sigmoid" if low < 0 else f"divided by {divisor:g}"
    message = f"Scores should run from 0 to 1, but reach {low if low < 0 else high:g}, so they were {change}."
    tell("scores", message)
    score = score.copy()
    score[is_stated] = scaled
    return replace(
        predicted, boxes=replace(predicted.boxes, score=score), notices=(*predicted.notices, message)
    )
