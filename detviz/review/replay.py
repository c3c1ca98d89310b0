"""What a list of operations does to a whole ground truth."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz.data.tables import Boxes
from detviz.data.writers import Edited
from detviz.data.writers.shapes import mask_area
from detviz.geometry.box_formats import to_xywh
from detviz.review.ground_truth import GroundTruth
from detviz.review.image_labels import ImageLabels
from detviz.review.operations import Operation

__all__ = ["CHANGES", "Replay", "changes_of"]

CHANGES = ("unchanged", "added", "moved", "relabelled", "deleted")
SAME_PLACE = 1e-5  # pixels


class Replay:
    """`edited` has the original's rows, then one for each "add", in turn."""

    def __init__(self, truth: GroundTruth, operations: Sequence[Operation] = ()) -> None:
        self.truth = truth
        self._images: dict[int, ImageLabels] = {}
        self.update(operations)

    def update(self, operations: Sequence[Operation]) -> None:
        """Only the images whose operations differ from last time are worked out again."""
        self.operations = operations
        by_image = defaultdict(list)
        for operation, image in zip(operations, self.truth.images_of(operations), strict=True):
            by_image[image].append(operation)
        reasons = {one.id: "The ground truth lacks this image." for one in by_image.pop(-1, ())}
        self._images = {image: self._brought_up_to(image, own) for image, own in by_image.items()}
        for labels in self._images.values():
            reasons |= labels.conflicts
        self.conflicts = [(one, reasons[one.id]) for one in operations if one.id in reasons]
        additions = [one.id for one in operations if one.kind == "add"]
        self._added_rows = {id_: row for row, id_ in enumerate(additions, len(self.truth.boxes))}
        self.edited = self._assemble(len(additions))

    def labels_of(self, image: int) -> ImageLabels:
        return self._images.get(image) or ImageLabels(self.truth, image)

    def row_of(self, labels: ImageLabels, index: int) -> int:
        """The row in `edited` of one of an image's labels."""
        added = index - len(labels.rows)
        return int(labels.rows[index]) if added < 0 else self._added_rows[labels.added_by[added]]

    def locate(self, row: int) -> tuple[ImageLabels, int]:
        """The labels of this row's image, and its index among them."""
        labels = self.labels_of(int(self.edited.boxes.image[row]))
        return labels, [*labels.rows.tolist(), *map(self._added_rows.get, labels.added_by)].index(row)

    def applied(self) -> list[tuple[Operation, ImageLabels]]:
        """The operations that are no conflicts, by image."""
        pairs = ((one, labels) for labels in self._images.values() for one in labels.operations)
        return [(one, labels) for one, labels in pairs if one.id not in labels.conflicts]

    def _brought_up_to(self, image: int, operations: list[Operation]) -> ImageLabels:
        labels = self.labels_of(image)
        return labels if operations == labels.operations else labels.with_operations(operations)

    def _assemble(self, additions: int) -> Edited:
        truth, stated = self.truth, len(self.truth.boxes)
        boxes = _extended(truth.boxes, additions)
        present = np.arange(len(boxes)) < stated
        changed = [(labels, index) for labels in self._images.values() for index in labels.changed]
        rows = np.array([self.row_of(*one) for one in changed], int)
        boxes.image[rows] = [labels.image for labels, _ in changed]
        boxes.label[rows] = [labels.label[index] for labels, index in changed]
        present[rows] = [labels.present[index] for labels, index in changed]
        corners = np.reshape([labels.corners[index] for labels, index in changed], (-1, 4))
        xywh = to_xywh(corners, "xyxy").round(6)
        shapes = {self.row_of(of, at): of.shapes[at] for of, at in changed if at in of.shapes}

        moved, relabelled = np.zeros((2, len(boxes)), bool)
        elsewhere = np.abs(xywh - boxes.xywh[rows]).max(axis=1, initial=0) > SAME_PLACE
        if boxes.area is not None:
            _resize_areas(boxes, rows[elsewhere], xywh[elsewhere], shapes)
        boxes.xywh[rows[elsewhere]] = xywh[elsewhere]
        moved[[*rows[elsewhere], *shapes]] = True
        moved[stated:] = False
        relabelled[:stated] = boxes.label[:stated] != truth.boxes.label
        return Edited(
            truth.dataset,
            truth.classes,
            boxes,
            truth.frame,
            present,
            moved & present,
            relabelled & present,
            shapes,
        )


def changes_of(edited: Edited) -> NDArray[np.int8]:
    """Each row's index into CHANGES. A label that was both moved and relabelled counts as relabelled."""
    rules = [~edited.present & edited.added, ~edited.present, edited.added, edited.relabelled, edited.moved]
    return np.select(rules, [np.int8(code) for code in (0, 4, 1, 3, 2)], np.int8(0))


def _resize_areas(
    boxes: Boxes, rows: NDArray[np.int64], xywh: NDArray[np.float64], shapes: dict[int, Any]
) -> None:
    """A stated area is a mask's, so it keeps its share of a new box, unless there is a new mask."""
    assert boxes.area is not None
    area, old = boxes.area[rows], boxes.xywh[rows, 2:].prod(axis=1)
    share = np.divide(area, old, out=np.ones(len(rows)), where=(area != 0) & (old > 0))
    boxes.area[rows] = (share * xywh[:, 2:].prod(axis=1)).round(6)
    for row, shape in shapes.items():
        if "segmentation" in shape:
            boxes.area[row] = mask_area(shape["segmentation"])


def _extended(boxes: Boxes, count: int) -> Boxes:
    """A copy without shapes, and with blank rows for the added labels."""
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
