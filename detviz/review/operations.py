"""One edit or decision, and what a list of them does to the labels."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects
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


def applied(original: Original, operations: Sequence[Operation], onto: Edited | None = None) -> Edited:
    """The whole ground truth after the operations, which may continue those that led to `onto`."""
    before, stated = original.boxes if onto is None else onto.boxes, len(original.boxes)
    boxes = _extended(before, sum(operation.kind == "add" for operation in operations), stated)
    present, moved, relabelled = (np.full(len(boxes), start) for start in (True, False, False))
    if onto is not None:
        for now, earlier in ((present, onto.present), (moved, onto.moved), (relabelled, onto.relabelled)):
            now[: len(earlier)] = earlier

    fresh, touched = iter(range(len(before), len(boxes))), []
    for operation in (one for one in operations if one.kind != "reject"):
        row = next(fresh) if operation.kind == "add" else row_of(original, boxes, operation.label)
        touched.append(row)
        if operation.kind == "add":
            boxes.image[row] = original.image_row(operation.image)
        if operation.kind in ("add", "relabel"):
            boxes.label[row] = original.class_row(operation.class_name)
        if operation.kind in ("add", "move"):
            boxes.xywh[row] = placed(original, operation)
        present[row] &= operation.kind != "delete"

    rows = np.array([row for row in touched if row < stated], int)
    was = original.boxes.take(rows)
    moved[rows] = present[rows] & (np.abs(boxes.xywh[rows] - was.xywh).max(axis=1) > SAME_PLACE)
    relabelled[rows] = present[rows] & (boxes.label[rows] != was.label)
    if boxes.area is not None:  # a stated area is its mask's, and goes with it
        boxes.area[touched] = boxes.xywh[touched, 2:].prod(axis=1)
        boxes.area[rows] = np.where(moved[rows], boxes.area[rows], was.coco_area)
    return Edited(original.dataset, original.classes, boxes, original.frame, present, moved, relabelled)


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


def _extended(boxes: Boxes, count: int, stated: int) -> Boxes:
    """A copy with blank rows for more added labels. The first `stated` rows are the original's."""
    assert boxes.id is not None
    assert boxes.position is not None
    columns: dict[str, Any] = {
        name: np.concatenate([column, np.zeros((count, *column.shape[1:]), column.dtype)])
        for name in ("image", "label", "xywh", "area", "crowd", "ignore")
        if (column := getattr(boxes, name)) is not None
    }
    numbers = len(boxes) - stated + np.arange(1, count + 1)
    if boxes.id.dtype.kind == "i":
        ids = boxes.id[:stated].max(initial=0) + numbers
    else:
        ids = as_objects([f"added-{number}" for number in numbers])
    return Boxes(**columns, id=np.append(boxes.id, ids), position=np.append(boxes.position, -numbers))
