"""Narrowing a joined evaluation to some of its images or classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, lookup
from detviz.data.joining.classes import TruthClasses
from detviz.data.tables import Boxes, EvaluationData
from detviz.errors import unknown_name

__all__ = ["keep_images", "pool_classes", "select_classes"]

POOLED_NAME = "object"


def keep_images(data: EvaluationData, rows: NDArray[np.integer]) -> EvaluationData:
    """These images, in this order."""
    return replace(
        _renumber(data, "image", rows, len(data.images)),
        images=data.images.take(rows),
        image_ids=data.image_ids[rows],
        tags={name: values[rows] for name, values in data.tags.items()},
    )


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
    return replace(
        _renumber(data, "label", np.flatnonzero(kept), len(names)),
        class_names=data.class_names[kept],
        truth_classes=int(kept[: data.truth_classes].sum()),
    )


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
    )


def _renumber(data: EvaluationData, column: str, kept: NDArray[np.integer], total: int) -> EvaluationData:
    new_row = lookup(kept, np.arange(total))
    if (new_row == np.arange(total)).all():
        return data

    def moved(boxes: Boxes) -> Boxes:
        rows = new_row.take(getattr(boxes, column))
        changes: dict[str, Any] = {column: rows}
        boxes = replace(boxes, **changes)
        return boxes if len(kept) == total else boxes.take(np.flatnonzero(rows >= 0))

    return replace(data, objects=moved(data.objects), predictions=moved(data.predictions))
