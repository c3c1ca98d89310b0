"""Checks each edit against the labels as they stand, and journals it. Everything here is a row number."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_boxes
from detviz.analysis.label_issues import ranking
from detviz.data.tables import to_corners
from detviz.data.writers import Edited
from detviz.errors import InputError
from detviz.matching.operating_point import Assignment
from detviz.results.report import Report
from detviz.review.decisions import decisions, suspected_labels
from detviz.review.image_labels import SAME_OBJECT, now
from detviz.review.journal import Journal
from detviz.review.locking import EDITING
from detviz.review.operations import Corners, Kind, Operation
from detviz.review.original import Original
from detviz.review.replay import Replay

__all__ = ["Editor"]

SAME_OBJECT_ANY_CLASS = 0.75  # IoU; below it, a rider could be taken for the bicycle


class Editor:
    """Images and labels are rows of the whole ground truth; predictions and suspects are the report's."""

    def __init__(self, report: Report, original: Original, journal: Journal) -> None:
        self.original, self.journal = original, journal
        self._matching, self._model = report.view.matching, report.model
        self._replay = Replay(original, journal.operations)
        self._decisions: pd.Categorical | None = None

    @property
    def replay(self) -> Replay:
        with EDITING:
            if (operations := self.journal.operations) is not self._replay.operations:
                self._replay.update(operations)
                self._decisions = None
            return self._replay

    @property
    def edited(self) -> Edited:
        return self.replay.edited

    @property
    def suspects(self) -> pd.DataFrame:
        return ranking.suspects(self._matching)

    @property
    def decisions(self) -> pd.Categorical:
        with EDITING:
            replay = self.replay
            if self._decisions is None:
                self._decisions = decisions(self.original, replay, self.suspects)
            return self._decisions

    def add(self, image: int, class_name: Any, box: Any, **about: Any) -> int:
        """Returns the new label's row."""
        name, corners = self._class_named(class_name), self._within(image, box)
        labels = self.replay.labels_of(image)
        if labels.find(name, np.array(corners)).size:
            raise InputError(f"This image already has that {class_name!r} label, with the same box.")
        self.journal.append(operation := labels.operation("add", class_name=name, box=corners, **about))
        labels = self.replay.labels_of(image)
        return self.replay.row_of(labels, labels.targets[operation.id])

    def move(self, row: int, box: Any, **about: Any) -> None:
        self._record(row, "move", box=self._within(self._image_of(row), box), **about)

    def relabel(self, row: int, class_name: Any, **about: Any) -> None:
        self._record(row, "relabel", class_name=self._class_named(class_name), **about)

    def delete(self, row: int) -> None:
        self._record(row, "delete")

    def adopt(self, detection: int, assignment: Assignment, class_name: Any = None) -> int:
        """Give a prediction's shape to the label that it matches, or else add it. Returns the label's row."""
        _check_row("detection", detection, len(self._matching.predictions))
        if (row := self._label_under(detection, assignment, class_name)) is None:
            return self._add_predicted(detection, class_name)
        self._reshape(row, detection)
        return row

    def accept(self, suspect: int, class_name: Any = None) -> None:
        proposal, _, row = self._open_suspect(suspect)
        issue = proposal["issue"]
        if issue == "missing_label":
            self._add_predicted(proposal["detection"], class_name, issue=issue)
        elif issue == "wrong_class":
            self.relabel(row, self._proposed(proposal["class"], class_name), issue=issue, model=self._model)
        elif issue == "impossible_box":
            self._record(row, "delete", issue=issue)
        else:
            self._reshape(row, proposal["detection"], issue=issue)

    def reject(self, suspect: int) -> None:
        proposal, image, row = self._open_suspect(suspect)
        about = {"issue": proposal["issue"], "model": self._model, "class_name": proposal["class"]}
        if row >= 0:
            self._record(row, "reject", **about)
        else:
            box = self._within(image, self._box_of(proposal["detection"]))
            self.journal.append(self.replay.labels_of(image).operation("reject", box=box, **about))

    def undo(self) -> Operation:
        if not (operations := self.journal.operations):
            raise InputError("There is nothing to undo.")
        self.take_back(operations[-1])
        return operations[-1]

    def take_back(self, *operations: Operation) -> None:
        if operations:
            self.journal.append(*(Operation("undo", one.id, time=now()) for one in operations))

    def _label_under(self, detection: int, assignment: Assignment, class_name: Any) -> int | None:
        """The label that a prediction matches now: its match in the report, or one that was edited since."""
        predictions, replay = self._matching.predictions, self.replay
        labels = replay.labels_of(self.original.image_rows[predictions.image[detection]])
        iou = labels.overlaps(self._box_of(detection))
        name = self._matching.data.class_names[predictions.label[detection]]
        if class_name is not None:
            name = self._class_named(class_name)
        is_any_class = self.original.pooled and class_name is None
        same_class = (labels.label == self.original.classes.by_name.get(name)) | is_any_class
        fits = iou >= np.where(same_class, min(assignment.iou_threshold, SAME_OBJECT), SAME_OBJECT_ANY_CLASS)
        rivals = {replay.row_of(labels, at): (same_class[at], iou[at]) for at in labels.changed if fits[at]}
        if assignment.true[detection]:
            row = int(self.original.object_rows[assignment.object_of.row[detection]])
            at = replay.locate(row)[1]
            if labels.present[at] and (iou[at] > 0 or not replay.edited.moved[row]):
                rivals[row] = (same_class[at], iou[at])
        return max(rivals, key=rivals.__getitem__, default=None)

    def _add_predicted(self, detection: int, class_name: Any, **about: Any) -> int:
        predictions = self._matching.predictions
        name = self._proposed(self._matching.data.class_names[predictions.label[detection]], class_name)
        image = self.original.image_rows[predictions.image[detection]]
        return self.add(image, name, self._box_of(detection), **self._credited(detection), **about)

    def _reshape(self, row: int, detection: int, **about: Any) -> None:
        # Joints do not say where a person ends, so the label then keeps its box.
        box = self._box_of(detection) if self.original.data.geometry.has_edges else self.edited.corners(row)
        self.move(row, box, **self._credited(detection), **about)

    def _credited(self, detection: int) -> dict[str, Any]:
        """The fields of an operation that takes this prediction's shape."""
        shapes, geometry = (
            self._matching.predictions.take(np.array([detection])).shape,
            self.original.data.geometry,
        )
        return {"model": self._model, "shape": shapes and geometry.to_annotations(shapes, predicted=True)[0]}

    def _box_of(self, detection: int) -> NDArray[np.float64]:
        return to_corners(self._matching.predictions.xywh[[detection]])[0]

    def _class_named(self, name: Any) -> str:
        return self.original.classes.names[self.original.class_row(name)]

    def _open_suspect(self, suspect: int) -> tuple[pd.Series, int, int]:
        """Its proposal, its image and its label's row."""
        _check_row("suspect", suspect, len(self.suspects))
        if (decision := self.decisions[suspect]) != "open":
            raise InputError(f"Suspect {suspect} is already {decision}. Undo that, or edit the label itself.")
        proposal = self.suspects.iloc[suspect]
        row = suspected_labels(self.original, self.suspects)[suspect]
        return proposal, int(self.original.image_rows[proposal["image"]]), int(row)

    def _proposed(self, predicted: str, chosen: Any) -> Any:
        names = self.original.classes.names
        if chosen is not None or not self.original.pooled:
            return predicted if chosen is None else chosen
        if len(names) > 1:
            raise InputError(
                "This report pools all classes, so it cannot say which one the label has. "
                "Choose it in the editor, or with class_name=."
            )
        return names[0]

    def _image_of(self, row: int) -> int:
        _check_row("label", row, len(self.edited.boxes))
        if not self.edited.present[row]:
            raise InputError("That label is deleted. Undo that first.")
        return int(self.edited.boxes.image[row])

    def _within(self, image: int, box: Any) -> Corners:
        """A box cut to its image, as training tools require."""
        stated = as_boxes([box], lambda _: "The edit")[0]
        size = np.nan_to_num(self.original.frame[image], nan=np.inf)
        x1, y1, x2, y2 = stated.clip(0, np.tile(size, 2)).round(6).tolist()
        if not (x2 > x1 and y2 > y1):
            raise InputError(
                f"The box {stated.tolist()} covers nothing of the image. Give x1, y1, x2, y2 in pixels."
            )
        return x1, y1, x2, y2

    def _record(self, row: int, kind: Kind, **fields: Any) -> None:
        self._image_of(row)
        labels, index = self.replay.locate(row)
        self.journal.append(labels.operation(kind, index, **fields))


def _check_row(noun: str, row: Any, count: int) -> None:
    if np.ndim(row):
        raise InputError(f"Give one {noun} at a time, by its index: loop over the table's `index`.")
    if isinstance(row, bool) or not isinstance(row, int | np.integer) or not 0 <= row < count:
        raise InputError(f"There is no {noun} {row!r}. Give an index of the report's table, below {count:,}.")
