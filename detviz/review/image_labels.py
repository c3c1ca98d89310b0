"""Applying operations to the labels of one image, which may have changed since they were made."""

from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Any
from uuid import uuid4
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from detviz.data.joining.selection import POOLED_NAME
from detviz.data.tables import to_corners
from detviz.data.writers.shapes import stretched
from detviz.engine.pairs import find_pairs
from detviz.geometry.box_formats import to_xywh
from detviz.review.ground_truth import GroundTruth, row_hashes
from detviz.review.operations import Corners, Kind, Label, Operation

__all__ = ["SAME_OBJECT", "ImageLabels", "now"]

SAME_OBJECT = 0.5  # IoU
SAME_BOX = 0.01  # pixels
ROUNDING = 0.5  # pixels by which an edge may shift when another tool saves the labels
CHECKSUMS = 2**48

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


class ImageLabels:
    """The original's labels, then the added ones. An index refers to these, and stays valid.

    As with a patch, an operation applies if its label is there, is passed over if its result is there
    already, and is otherwise a conflict.
    """

    def __init__(self, truth: GroundTruth, image: int, operations: Sequence[Operation] = ()) -> None:
        self._truth, self.image, self.rows = truth, image, truth.labels_of(image)
        self.corners, self.label = to_corners(truth.boxes.xywh[self.rows]), truth.boxes.label[self.rows]
        self.present = np.ones(len(self.rows), bool)
        self.shapes: dict[int, dict[str, Any]] = {}  # new masks and poses, by index
        self.changed: set[int] = set()
        self.added_by: list[str] = []  # an operation's id for each added label
        self.operations: list[Operation] = []
        self.targets: dict[str, int] = {}  # by an operation's id, the index of its label
        self.conflicts: dict[str, str] = {}  # by an operation's id, why it was not applied
        self._former: dict[tuple[Any, ...], int] = {}  # by a class and box that a label has had, its index
        self._blocked: dict[tuple[Any, ...], list[str]] = {}  # conflicts, by the label they would have made
        self._stated_checksum = self._checksum()
        self._made = self._already_made(operations)
        for operation in operations:
            self.apply(operation)

    def with_operations(self, operations: list[Operation]) -> "ImageLabels":
        """The labels after these operations: this object, if they continue its own."""
        done = len(self.operations)
        if operations[:done] != self.operations or self._already_made(operations) != self._made:
            return ImageLabels(self._truth, self.image, operations)
        for operation in operations[done:]:
            self.apply(operation)
        return self

    # Making operations

    def operation(self, kind: Kind, index: int | None = None, **fields: Any) -> Operation:
        """An operation on the label at this index as it stands, or on no label. It is not applied."""
        if index is not None:
            fields["label"] = self._describe(index)
        if kind == "add":
            of_class = self._truth.class_row(fields["class_name"])
            fields["overlapping"] = self._count_on(np.array(fields["box"]), of_class)
        elif kind == "delete":
            fields["overlapping"] = self._count_on(self.corners[index])
        if kind != "reject":
            fields["checksums"] = self._checksums(kind, index, fields)
        stamp: dict[str, Any] = {"id": uuid4().hex[:16], "time": now()}
        return Operation(kind, **(stamp | self._truth.image_fields(self.image) | fields))

    def find(self, class_name: str, corners: Floats, within: float = SAME_BOX) -> Indices:
        """The labels with this class and box."""
        near = np.abs(self.corners - corners).max(axis=1) <= within
        label = self._truth.classes.by_name.get(class_name)
        if label is not None or class_name != POOLED_NAME:  # a report may know its labels only as pooled
            near &= self.label == label
        return np.flatnonzero(near & self.present)

    def overlaps(self, corners: Floats) -> Floats:
        """Each label's IoU with a box; 0 if it is deleted."""
        box, boxes = to_xywh(corners[None], "xyxy"), to_xywh(self.corners, "xyxy")
        pairs = find_pairs(box, np.zeros(1, np.int32), boxes, np.zeros(len(boxes), np.int32), floor=0.01)
        return np.where(self.present, np.bincount(pairs.target, pairs.value, len(boxes)), 0.0)

    def placed(self, operation: Operation, box: Corners | None) -> Floats:
        """One of an operation's boxes. Fractions outlive a change of resolution, so edits to them do too."""
        corners = np.array(box, float)
        if self._truth.in_fractions and operation.size is not None:
            corners *= np.tile(self._truth.frame[self.image] / operation.size, 2)
        return corners.round(6)

    def _checksum(self) -> int:
        """The same for the same labels in any order."""
        names = self._truth.classes.names
        return _checksum([names[label] for label in self.label[self.present]], self.corners[self.present])

    def _checksums(self, kind: Kind, index: int | None, fields: dict[str, Any]) -> tuple[int, int]:
        before = after = self._checksum()
        name, box = fields.get("class_name"), fields.get("box")
        if index is not None:
            old: Label = fields["label"]
            name, box = name or old.class_name, box or old.box
            after -= _checksum([old.class_name], np.array([old.box]))
        if kind != "delete":
            after += _checksum([str(name)], np.array([box]))
        return before, after % CHECKSUMS

    def _describe(self, index: int) -> Label:
        name, box = self._truth.classes.names[self.label[index]], tuple(self.corners[index].round(6).tolist())
        if len(copies := self._copies(name, self.corners[index])) < 2:
            return Label(name, box)
        return Label(name, box, len(copies), copies.index(index), self._stated_id(index))

    def _copies(self, class_name: str, corners: Floats) -> list[int]:
        """The labels that could be this one after rounding, the nearest first."""
        within = np.clip((corners[2:] - corners[:2]).min() / 4, SAME_BOX, ROUNDING)
        found = self.find(class_name, corners, within)
        return found[np.argsort(np.abs(self.corners[found] - corners).max(axis=1), kind="stable")].tolist()

    def _stated_id(self, index: int) -> str | None:
        ids = self._truth.dataset.boxes.id
        return None if ids is None or index >= len(self.rows) else str(ids[self.rows[index]])

    def _count_on(self, corners: Floats, label: int | None = None) -> int:
        on_object = self.overlaps(corners) >= SAME_OBJECT
        return int((on_object if label is None else on_object & (self.label == label)).sum())

    # Applying them

    def _already_made(self, operations: Sequence[Operation]) -> set[str]:
        """The ids of the edits that led to these very labels, as when an export replaced its original."""
        run: set[str] = set()
        wanted = self._stated_checksum
        for operation in reversed(operations):
            before, after = operation.checksums or (-1, -1)
            is_unseen = before == after and operation.shape  # such as a new pose within the same box
            if after == wanted and not is_unseen:
                run.add(operation.id)
                wanted = before
        return set() if wanted == self._stated_checksum else run  # a round trip proves nothing

    def apply(self, operation: Operation) -> None:
        self.operations.append(operation)
        before, after = _states(operation)
        if operation.id in self._made:
            if operation.kind != "delete":
                self._find_result(operation)
            return
        earlier = self._blocked.pop(before, []) if operation.kind != "reject" else []
        if reason := self._obstacle(operation) or self._attempt(operation):
            self.conflicts[operation.id] = reason
            self._blocked[after] = [*earlier, operation.id]
        else:  # the labels have what those were steps towards
            self.conflicts = {id_: why for id_, why in self.conflicts.items() if id_ not in earlier}

    def _obstacle(self, operation: Operation) -> str | None:
        size, by_name = self._truth.frame[self.image], self._truth.classes.by_name
        is_resized = operation.size is not None and (np.abs(size - operation.size) > 1).any()
        if is_resized and (operation.shape or not self._truth.in_fractions):
            return "The image has another size now."
        if operation.kind in ("add", "relabel") and operation.class_name not in by_name:
            return f"The ground truth has no class {operation.class_name!r}."
        for other in self.operations if operation.issue else ():
            is_opposite = other.issue == operation.issue and (other.kind == "reject") != (
                operation.kind == "reject"
            )
            if (
                is_opposite
                and _suspect_of(other) == _suspect_of(operation)
                and other.id not in self.conflicts
            ):
                return f"This suspect was already {'rejected' if other.kind == 'reject' else 'accepted'}."
        return None

    def _attempt(self, operation: Operation) -> str | None:
        """Returns why it cannot be applied, if so."""
        if operation.kind == "add":
            return self._add(operation)
        if operation.label is None:
            return None
        if (index := self._locate(operation, operation.label)) is not None:
            self._change(operation, index)
        elif operation.kind != "reject" and not self._is_made(operation, operation.label):
            return "The label has since been changed or deleted."
        return None

    def _locate(self, operation: Operation, label: Label) -> int | None:
        copies = self._copies(label.class_name, self.placed(operation, label.box))
        if len(copies) < max(label.copies, label.copy + 1, 1):
            return None
        named = [index for index in copies if label.annotation_id == (self._stated_id(index) or "")]
        return named[0] if len(named) == 1 else copies[max(label.copy, 0)]

    def _is_made(self, operation: Operation, label: Label) -> bool:
        """Whether the labels hold the result of an operation whose own label is gone."""
        if operation.kind == "delete":
            before = _states(operation)[0]
            lives_on = before in self._former and self.present[self._former[before]]
            remaining = self._count_on(self.placed(operation, label.box))
            return not lives_on and remaining < max(operation.overlapping, 1)
        return self._find_result(operation)

    def _find_result(self, operation: Operation) -> bool:
        """Whether a label is as the operation would leave it. That label becomes its target."""
        class_name, box = _states(operation)[1]
        if found := self._copies(class_name, self.placed(operation, box)):
            self.targets[operation.id] = found[0]
        return bool(found)

    def _add(self, operation: Operation) -> str | None:
        name, corners = str(operation.class_name), self.placed(operation, operation.box)
        label = self._truth.classes.by_name[name]
        if self._count_on(corners, label) > operation.overlapping:
            return None if self._find_result(operation) else "This object has since got another label."
        self.corners, self.label = np.vstack([self.corners, corners]), np.append(self.label, label)
        self.present = np.append(self.present, True)
        self.added_by.append(operation.id)
        self._change(operation, len(self.present) - 1)
        return None

    def _change(self, operation: Operation, index: int) -> None:
        self.targets[operation.id] = index
        if operation.kind == "reject":
            return
        self.changed.add(index)
        self._former[_states(operation)[0]] = index
        self.present[index] = operation.kind != "delete"
        if operation.kind == "relabel":
            self.label[index] = self._truth.classes.by_name[str(operation.class_name)]
        if operation.kind == "move":
            old, new = self.corners[index].copy(), self.placed(operation, operation.box)
            self.corners[index] = new
            if index in self.shapes and not (operation.shape and "segmentation" in operation.shape):
                self.shapes[index] = self.shapes[index] | stretched(self.shapes[index], old, new)
        if operation.shape:
            self.shapes[index] = self.shapes.get(index, {}) | operation.shape
        if index >= len(self.rows) and self.present[index]:  # the original may have gained this label since
            alike = self.find(self._truth.classes.names[self.label[index]], self.corners[index])
            if stated := [other for other in alike.tolist() if other not in self.changed]:
                self.present[index], self.targets[operation.id] = False, stated[0]


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def _checksum(class_names: list[str], corners: Floats) -> int:
    seeds = np.array([crc32(name.encode()) for name in class_names], np.uint64)
    # Hundredths of a pixel, shifted so that no round number lies where the rounding tips.
    return sum(row_hashes(seeds, 100 * corners + 0.2371).tolist()) % CHECKSUMS


def _states(operation: Operation) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The class and box of its label before and after it. What stands for no label matches none."""
    label = operation.label
    before = () if label is None else (label.class_name, label.box)
    if operation.kind in ("delete", "reject"):
        return before, (operation.id,)
    if label is None:
        return before, (operation.class_name, operation.box)
    return before, (operation.class_name or label.class_name, operation.box or label.box)


def _suspect_of(operation: Operation) -> Any:
    return operation.label or (operation.class_name, operation.box)
