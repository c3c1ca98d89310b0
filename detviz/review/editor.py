"""Checks each edit against the labels as they stand, and journals it. Everything here is a row number."""

from datetime import datetime, timezone
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import as_boxes
from detviz.analysis.label_issues import ranking
from detviz.analysis.rows import CORNERS
from detviz.data.tables import to_corners
from detviz.data.writers import Edited
from detviz.errors import InputError
from detviz.matching.operating_point import Assignment
from detviz.results.report import Report
from detviz.review.journal import EDITING, Journal
from detviz.review.operations import SAME_PLACE, Corners, Operation, applied
from detviz.review.original import Original
from detviz.review.verdicts import label_rows, verdicts

__all__ = ["Editor"]


class Editor:
    """Images and labels are rows of the whole ground truth; predictions and suspects are the report's."""

    def __init__(self, report: Report, original: Original, journal: Journal) -> None:
        self.original, self.journal = original, journal
        self._matching, self._model = report.view.matching, report.model
        self._operations = journal.operations
        self._edited = applied(original, self._operations)
        self._verdicts: pd.Categorical | None = None

    @property
    def edited(self) -> Edited:
        with EDITING:
            if (operations := self.journal.operations) is not self._operations:
                done = len(self._operations)
                if operations[:done] == self._operations:
                    self._edited = applied(self.original, operations[done:], self._edited)
                else:
                    self._edited = applied(self.original, operations)
                self._operations, self._verdicts = operations, None
            return self._edited

    @property
    def suspects(self) -> pd.DataFrame:
        return ranking.suspects(self._matching)

    @property
    def verdicts(self) -> pd.Categorical:
        with EDITING:
            edited = self.edited
            if self._verdicts is None:
                self._verdicts = verdicts(self.original, edited, self._operations, self.suspects)
            return self._verdicts

    def add(self, image: int, class_name: Any, box: Any, **about: Any) -> int:
        """Returns the new label's row."""
        label, corners = self.original.class_row(class_name), self._within(image, box)
        boxes = self.edited.boxes
        alike = boxes.xywh[self.edited.present & (boxes.image == image) & (boxes.label == label)]
        if (np.abs(to_corners(alike) - corners) < SAME_PLACE).all(1).any():
            raise InputError(f"This image already has that {class_name!r} label, with the same box.")
        self._record("add", image, class_name=self.original.classes.names[label], box=corners, **about)
        return len(boxes)

    def move(self, row: int, box: Any, **about: Any) -> None:
        self._record_for(row, "move", box=self._within(self._image_of(row), box), **about)

    def relabel(self, row: int, class_name: Any, **about: Any) -> None:
        name = self.original.classes.names[self.original.class_row(class_name)]
        self._record_for(row, "relabel", class_name=name, **about)

    def delete(self, row: int) -> None:
        self._record_for(row, "delete")

    def adopt(self, detection: int, assignment: Assignment, class_name: Any = None) -> int:
        """A prediction that matches a label lends it its box; any other becomes a label. Returns the row."""
        predictions = self._matching.predictions
        _check_row("detection", detection, len(predictions))
        x, y, width, height = predictions.xywh[detection]
        box = (x, y, x + width, y + height)
        if assignment.true[detection]:
            row = int(self.original.object_rows[assignment.object_of.row[detection]])
            if self.edited.present[row]:
                self.move(row, box, model=self._model)
                return row
        name = self._proposed(self._matching.data.class_names[predictions.label[detection]], class_name)
        return self.add(self.original.image_rows[predictions.image[detection]], name, box, model=self._model)

    def accept(self, suspect: int, class_name: Any = None) -> None:
        proposal, image, row = self._open_suspect(suspect)
        about, box = {"issue": proposal["issue"], "model": self._model}, proposal[list(CORNERS)].tolist()
        if proposal["issue"] == "missing_label":
            self.add(image, self._proposed(proposal["class"], class_name), box, **about)
        elif proposal["issue"] == "wrong_class":
            self.relabel(row, self._proposed(proposal["class"], class_name), **about)
        else:
            self.move(row, box, **about)

    def reject(self, suspect: int) -> None:
        proposal, image, row = self._open_suspect(suspect)
        about = {"issue": proposal["issue"], "model": self._model, "class_name": proposal["class"]}
        if row >= 0:
            self._record_for(row, "reject", **about)
        else:
            self._record("reject", image, box=self._within(image, proposal[list(CORNERS)].tolist()), **about)

    def undo(self) -> Operation:
        if not (operations := self.journal.operations):
            raise InputError("There is nothing to undo.")
        self.journal.append(Operation("undo", time=_now()))
        return operations[-1]

    def _open_suspect(self, suspect: int) -> tuple[pd.Series, int, int]:
        """Its proposal, its image and its label's row."""
        _check_row("suspect", suspect, len(self.suspects))
        if (verdict := self.verdicts[suspect]) != "open":
            raise InputError(f"Suspect {suspect} is already {verdict}. Undo that, or edit the label itself.")
        proposal = self.suspects.iloc[suspect]
        row = label_rows(self.original, self.suspects)[suspect]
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
        if x2 <= x1 or y2 <= y1:
            raise InputError(
                f"The box {stated.tolist()} covers nothing of the image. Give x1, y1, x2, y2 in pixels."
            )
        return x1, y1, x2, y2

    def _record_for(self, row: int, kind: Any, **fields: Any) -> None:
        image, position = self._image_of(row), self.edited.boxes.position
        assert position is not None
        self._record(kind, image, label=int(position[row]), **fields)

    def _record(self, kind: Any, image: int, **fields: Any) -> None:
        if self.original.in_fractions and "box" in fields:
            fields["size"] = tuple(self.original.frame[image].tolist())
        self.journal.append(Operation(kind, str(self.original.keys[image]), time=_now(), **fields))


def _check_row(noun: str, row: Any, count: int) -> None:
    if isinstance(row, bool) or not isinstance(row, int | np.integer) or not 0 <= row < count:
        raise InputError(f"There is no {noun} {row!r}. Give an index of the report's table, below {count:,}.")


def _now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")
