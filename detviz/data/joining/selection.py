"""Narrowing a joined evaluation to some of its classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detviz._support.columns import as_objects
from detviz.data.fields import Fields
from detviz.data.tables import EvaluationData
from detviz.errors import Message, Option, a_few, unknown_name

__all__ = ["POOLED_NAME", "class_row", "narrow_classes"]

POOLED_NAME = "object"


def narrow_classes(
    data: EvaluationData, wanted: Sequence[Any] | None, *, pooled: bool = False
) -> EvaluationData:
    """With only the wanted classes, if any are named; `pooled`, they are then one class."""
    data = _selected(data, wanted)
    if pooled:
        return _pooled(data)
    if not (only_predicted := data.class_names[data.truth_classes :].tolist()):
        return data
    count = (data.predictions.label >= data.truth_classes).sum()
    notice = Message(
        f"{count:,} predictions are of classes" if count != 1 else "1 prediction is of a class",
        f" that the ground truth lacks ({a_few(only_predicted)}). Such predictions are false positives. ",
        "Rename them with ",
        Option("class_map"),
        ", or leave them out with ",
        Option("classes"),
        ".",
    )
    return replace(data, notices=(*data.notices, notice))


def _selected(data: EvaluationData, wanted: Sequence[Any] | None) -> EvaluationData:
    """The classes with these names or ids; for None, all but those that neither side uses or declares."""
    objects, kept = data.objects, np.zeros(len(data.class_names), bool)
    dont_care = objects.dont_care
    if wanted is None:
        kept[: data.truth_classes] = True
        if dont_care.any() or not kept.all():
            kept[objects.label[dont_care]] = False
            kept[objects.label[~dont_care]] = kept[data.predictions.label] = True
    else:
        kept[[class_row(data, key) for key in wanted]] = True
    if dont_care.any():  # they are of no class, and only need a row that stays
        data = replace(
            data, objects=replace(objects, label=np.where(dont_care, np.int32(kept.argmax()), objects.label))
        )
    return data.take_classes(np.flatnonzero(kept))


def class_row(data: EvaluationData, key: Any) -> int:
    """The class with this name or id; a number is an id first."""
    names, ids = data.class_names.tolist(), [str(id_) for id_ in data.class_fields.get("id", ())]
    for known in (names, ids) if isinstance(key, str) else (ids, names):
        if key is not None and str(key) in known:
            return known.index(str(key))
    raise unknown_name("class", key, names)


def _pooled(data: EvaluationData) -> EvaluationData:
    """Every box in one class."""
    objects, predictions = (
        replace(b, label=np.zeros_like(b.label)) for b in (data.objects, data.predictions)
    )
    return replace(
        data,
        objects=objects,
        predictions=predictions,
        class_names=as_objects([POOLED_NAME]),
        truth_classes=1,
        class_fields=Fields(),
    )
