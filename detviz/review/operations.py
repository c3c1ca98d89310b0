"""One edit or decision, and what a list of them does to the labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from detviz.data.columns import as_objects
from detviz.data.tables import Boxes
from detviz.data.writers import Edited
from detviz.errors import InputError
from detviz.review.original import Original

__all__ = ["CHANGES", "Corners", "Operation", "applied", "changes_of", "placed", "row_of"]

Corners = tuple[float, float, float, float]  # x1, y1, x2, y2 in pixels
CHANGES = ("unchanged", "added", "moved", "relabelled", "deleted")
SAME_PLACE = 1e-5  # pixels


class Operation(msgspec.Struct, frozen=True, omit_defaults=True):
    """A line of the journal. It speaks only of the whole ground truth, never of one report's rows."""

    kind: Literal["add", "move", "relabel", "delete", "reject", "undo"]
    image: str = ""  # its id
    label: int | None = None  # a position in the ground truth; -1, -2, ... for the labels added, in turn
    class_name: str | None = None
    box: Corners | None = None
    size: tuple[float, float] | None = None  # of the image, if the ground truth is in fractions of it
    issue: str | None = None  # that of the suspect which this accepts or rejects
    model: str | None = None  # whose proposal it was
    time: str = ""


def applied(original: Original, operations: Sequence[Operation]) -> Edited:
    """The whole ground truth after the operations."""
    before = _extended(original, sum(operation.kind == "add" for operation in operations))
    boxes = replace(before, image=before.image.copy(), label=before.label.copy(), xywh=before.xywh.copy())
    present = np.ones(len(boxes), bool)
    fresh = iter(range(len(original.boxes), len(boxes)))
    touched = []
    for operation in operations:
        if operation.kind == "reject":
            continue
        row = next(fresh) if operation.kind == "add" else row_of(original, boxes, operation.label)
        touched.append(row)
        if operation.kind == "add":
            boxes.image[row] = original.image_row(operation.image)
        if operation.kind in ("add", "relabel"):
            boxes.label[row] = original.class_row(operation.class_name)
        if operation.kind in ("add", "move"):
            boxes.xywh[row] = placed(original, operation)
        if operation.kind == "delete":
            present[row] = False

    moved, rows = np.zeros(len(boxes), bool), np.array(touched, int)
    moved[rows] = np.abs(boxes.xywh[rows] - before.xywh[rows]).max(axis=1) > SAME_PLACE
    if boxes.area is not None:
        boxes = replace(boxes, area=np.where(moved, boxes.box_area, boxes.area))
    stays = present & (np.arange(len(boxes)) < len(original.boxes))
    relabelled = stays & (boxes.label != before.label)
    return Edited(
        original.dataset, original.classes, boxes, original.frame, present, moved & stays, relabelled
    )


def changes_of(edited: Edited) -> NDArray[np.int8]:
    """Each row's index into CHANGES. A label that was both moved and relabelled counts as relabelled."""
    rules = [~edited.present & edited.added, ~edited.present, edited.added, edited.relabelled, edited.moved]
    return np.select(rules, [np.int8(code) for code in (0, 4, 1, 3, 2)], np.int8(0))


def placed(original: Original, operation: Operation) -> NDArray[np.float64]:
    """An operation's box as xywh. Fractions outlive a change of resolution, so edits to them do too."""
    if operation.box is None:
        raise InputError(f"The journal has an edit without a box: {operation}. Correct or remove its line.")
    corners = np.reshape(operation.box, (2, 2)).astype(float)
    if operation.size is not None:
        corners *= original.frame[original.image_row(operation.image)] / operation.size
    return np.concatenate([corners[0], corners[1] - corners[0]]).round(6)


def row_of(original: Original, boxes: Boxes, label: int | None) -> int:
    """The row of an operation's label among the edited boxes."""
    assert boxes.position is not None
    stated = len(original.boxes)
    if label is not None:
        row = stated - label - 1 if label < 0 else int(np.searchsorted(boxes.position[:stated], label))
        if row < len(boxes) and boxes.position[row] == label:
            return row
    raise InputError(f"The journal edits label {label}, which does not exist. Correct or remove that line.")


def _extended(original: Original, count: int) -> Boxes:
    """The original's boxes, followed by blank rows for those that are added."""
    boxes = original.boxes
    assert boxes.id is not None
    assert boxes.position is not None
    columns: dict[str, Any] = {
        name: np.concatenate([column, np.zeros((count, *column.shape[1:]), column.dtype)])
        for name in ("image", "label", "xywh", "area", "crowd", "ignore")
        if (column := getattr(boxes, name)) is not None
    }
    numbers = np.arange(1, count + 1)
    if boxes.id.dtype.kind == "i":
        ids = boxes.id.max(initial=0) + numbers
    else:
        ids = as_objects([f"added-{number}" for number in numbers])
    return Boxes(**columns, id=np.append(boxes.id, ids), position=np.append(boxes.position, -numbers))
