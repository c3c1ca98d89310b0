"""The edited labels in the report's geometry. Edits hold shapes as COCO annotations, as an export does."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import Boxes, to_corners
from detviz.data.writers import Edited
from detviz.geometry.base import Side
from detviz.review.original import Original

__all__ = ["scored_labels"]


def scored_labels(original: Original, edited: Edited, rows: NDArray[np.int64]) -> Boxes:
    """These rows of `edited` with their shapes and fields, as evaluating an export would give them."""
    stated, is_new = original.scored, (edited.added | edited.moved)[rows]
    labels = stated.take(rows[~is_new])
    if is_new.any():
        moved, added = rows[edited.moved[rows]], rows[edited.added[rows]]
        before = stated.take(moved)
        new = [
            replace(edited.boxes.take(moved), fields=before.fields, crowd=before.crowd, ignore=before.ignore),
            edited.boxes.take(added),
        ]
        new_rows = np.append(moved, added)
        labels = Boxes.concat([labels, _with_shapes(Boxes.concat(new), new_rows, original, edited)])
        order = np.append(rows[~is_new], new_rows)
        sorter = np.argsort(order)
        labels = labels.take(sorter[np.searchsorted(order, rows, sorter=sorter)])
    return replace(labels, label=edited.boxes.label[rows])


def _with_shapes(labels: Boxes, rows: NDArray[np.int64], original: Original, edited: Edited) -> Boxes:
    geometry, stated = original.data.geometry, original.scored
    if not geometry.has_shapes:
        return labels
    example = stated if len(stated) else original.data.predictions
    (like,) = geometry.to_annotations(example.take(np.arange(1)).shape)
    others = {"masks": "segmentation" in like, "joints": len(like.get("keypoints", ())) // 3}

    def annotation(row: int) -> dict[str, Any]:
        if row >= len(stated):
            return edited.shape_of(row, {}, None, **others)
        (own,) = geometry.to_annotations(stated.take(np.array([row])).shape)
        return own | edited.shape_of(row, own, to_corners(original.boxes.xywh[[row]])[0], **others)

    def where(at: int) -> str:
        return f"The edited label {edited.boxes.id[rows[at]]}"  # type: ignore[index]

    shaped = labels.instances._replace(
        shape=geometry.from_annotations(list(map(annotation, rows.tolist())), where)
    )
    shaped = geometry.prepare(shaped, None, Side(True, "the edits", where, []))
    return replace(labels, **shaped._replace(area=geometry.areas(shaped, original.frame))._asdict())
