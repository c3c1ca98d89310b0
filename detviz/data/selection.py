"""Narrowing a joined evaluation to some of its images or classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.data.class_join import TruthClasses
from detviz.data.columns import as_objects, lookup
from detviz.data.tables import Boxes, Paired
from detviz.errors import unknown_name

__all__ = ["keep_images", "pool_classes", "select_classes"]

POOLED_NAME = "object"


def keep_images(paired: Paired, rows: NDArray[np.integer]) -> Paired:
    """These images, in this order."""
    return replace(
        _renumber(paired, "image", rows, len(paired.images)),
        images=paired.images.take(rows),
        image_ids=paired.image_ids[rows],
        tags={name: values[rows] for name, values in paired.tags.items()},
    )


def select_classes(paired: Paired, wanted: Sequence[Any] | None, truth: TruthClasses) -> Paired:
    """The classes with these names or ids; for None, all but those that neither side uses or declares."""
    names = paired.class_names.tolist()
    if wanted is None:
        kept = np.arange(len(names)) < paired.truth_classes
        if not kept.all():
            kept[paired.predictions.label] = True
    else:
        kept = np.zeros(len(names), bool)
        for key in wanted:
            if (row := truth.find(key)) is None and key not in names:
                raise unknown_name("class", key, names)
            kept[names.index(key) if row is None else row] = True
    return replace(
        _renumber(paired, "label", np.flatnonzero(kept), len(names)),
        class_names=paired.class_names[kept],
        truth_classes=int(kept[: paired.truth_classes].sum()),
    )


def pool_classes(paired: Paired) -> Paired:
    """Every box in one class."""
    objects, predictions = (
        replace(b, label=np.zeros_like(b.label)) for b in (paired.objects, paired.predictions)
    )
    return replace(
        paired,
        objects=objects,
        predictions=predictions,
        class_names=as_objects([POOLED_NAME]),
        truth_classes=1,
    )


def _renumber(paired: Paired, column: str, kept: NDArray[np.integer], total: int) -> Paired:
    new_row = lookup(kept, np.arange(total))
    if (new_row == np.arange(total)).all():
        return paired

    def moved(boxes: Boxes) -> Boxes:
        rows = new_row.take(getattr(boxes, column))
        changes: dict[str, Any] = {column: rows}
        boxes = replace(boxes, **changes)
        return boxes if len(kept) == total else boxes.take(np.flatnonzero(rows >= 0))

    return replace(paired, objects=moved(paired.objects), predictions=moved(paired.predictions))
