"""Narrowing a joined evaluation to some of its classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detviz._support.columns import as_objects
from detviz.data.fields import Fields
from detviz.data.joining.classes import TruthClasses
from detviz.data.tables import EvaluationData
from detviz.errors import unknown_name

__all__ = ["pool_classes", "select_classes"]

POOLED_NAME = "object"


def select_classes(data: EvaluationData, wanted: Sequence[Any] | None, truth: TruthClasses) -> EvaluationData:
    """The classes with these names or ids; for None, all but those that neither side uses or declares."""
    names = data.class_names.tolist()
    if wanted is None:
        kept = np.arange(len(names)) < data.truth_classes
        if not kept.all():
            kept[data.predictions.label] = True
    else:
        kept = np.zeros(len(names), bool)
        for key in wanted:
            if (row := truth.find(key)) is None and key not in names:
                raise unknown_name("class", key, names)
            kept[names.index(key) if row is None else row] = True
    return data.take_classes(np.flatnonzero(kept))


def pool_classes(data: EvaluationData) -> EvaluationData:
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
