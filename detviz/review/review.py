"""`Review`: edits to the labels behind a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import plain
from detviz._support.display import Displayable
from detviz._support.files import PathLike
from detviz._support.plain_text import printable
from detviz.analysis.rows import CORNERS
from detviz.data.tables import to_corners
from detviz.data.writers import Exported
from detviz.errors import InputError
from detviz.results.report import Report
from detviz.results.revision import Revision
from detviz.review.editor import Editor
from detviz.review.exporting import export_review
from detviz.review.journal import Journal
from detviz.review.journal_header import default_journal, journals_of_other_versions
from detviz.review.locking import release
from detviz.review.merging import lines_to_merge
from detviz.review.operations import Operation
from detviz.review.original import Original
from detviz.review.replay import CHANGES, changes_of
from detviz.review.reports import rescored, revision_of

__all__ = ["Review"]

CONFLICT_COLUMNS = ("edit", "reason", "image_id", *CORNERS, "time")


class Review(Displayable):
    """Edits to a report's ground truth, each saved to a journal as it is made. The original never changes.

    Boxes are `(x1, y1, x2, y2)` in pixels, and are cut to their image. In a notebook, a review shows as its
    report, open at the suspects.

    Args:
        report: What `evaluate` returned, with any class filter or scope.
        journal: The journal's file. By default it is in the user's data folder, where the same data set
            finds it again. It is created by the first edit.
        original: The ground truth, if it has moved. Pass one that is in memory too, for all class filters
            to share one journal.
    """

    _widget_class = "report.ReportWidget"
    opens_at: pd.DataFrame | None = None  # rows of the report's objects to show first, as an audit's findings

    def __init__(self, report: Report, journal: PathLike | None = None, *, original: Any = None) -> None:
        if not isinstance(report, Report):
            raise InputError(f"Review takes the result of detviz.evaluate(); got a {type(report).__name__}.")
        self.report = report  # a widget keeps this at the scope and operating point that it shows
        data = report.data
        whole = Original.of(data, original)
        saved = Journal(default_journal(whole, data.name) if journal is None else Path(journal), whole)
        if journal is None:
            saved.upgrade()
        self.editor = Editor(report, whole, saved)  # for detviz's own use

    def __repr__(self) -> str:
        name = self.report.data.name
        return printable(f"<Review of {name}: {len(self.operations):,} operations in {self.journal}>")

    # Where it stands

    @property
    def journal(self) -> Path:
        return self.editor.journal.path

    @property
    def operations(self) -> list[Operation]:
        """Every edit and rejection that has not been undone, oldest first."""
        return list(self.editor.journal.operations)

    @property
    def notices(self) -> list[str]:
        """Names the journals of other versions of these labels, until this review has its own."""
        others = (
            {}
            if self.journal.exists()
            else journals_of_other_versions(self.editor.original, self.journal.parent)
        )
        return [
            f"{path} holds edits to another version {'or split ' * (header.version == 1)}of these labels. "
            "To apply them here, call review.merge(journal"
            f"{', original=those_labels' * (header.version == 1)})."
            for path, header in others.items()
        ]

    @property
    def conflicts(self) -> pd.DataFrame:
        """The operations that do not apply to the labels as they are now, each with its `reason`."""
        rows = [
            (one.description, reason, one.image, *(one.label.box if one.label else one.box or ()), one.time)
            for one, reason in self.editor.replay.conflicts
        ]
        return pd.DataFrame(rows, columns=list(CONFLICT_COLUMNS)).rename_axis("conflict")

    @property
    def labels(self) -> pd.DataFrame:
        """Every label of the whole ground truth as it stands, with its `change`. Deleted ones are listed."""
        edited = self.editor.edited
        boxes = edited.boxes
        corners = to_corners(boxes.xywh)
        columns = {
            "image_id": self.editor.original.keys[boxes.image],
            "annotation_id": boxes.id,
            "class": pd.Categorical.from_codes(boxes.label, pd.Index(edited.classes.names)),
            **dict(zip(CORNERS, corners.T, strict=True)),
            "change": pd.Categorical.from_codes(changes_of(edited), pd.Index(CHANGES)),
        }
        return pd.DataFrame(columns).rename_axis("label")[edited.present | ~edited.added]

    @property
    def suspects(self) -> pd.DataFrame:
        """The report's `annotation_issues`, each with its `verdict`: open, accepted, rejected or settled."""
        issues = self.report.annotation_issues
        return issues.assign(verdict=self.editor.decisions[issues.index.to_numpy()])

    # Edits. `image_id=` is needed only where annotation ids repeat between images.

    def add(self, image_id: Any, class_name: str | int, box: Sequence[float]) -> Any:
        """Add a label, and return its annotation id."""
        self._check_boxes()
        return self._id_of(self.editor.add(self.editor.original.image_row(image_id), class_name, box))

    def move(self, annotation_id: Any, box: Sequence[float], *, image_id: Any = None) -> None:
        """Move or resize a label."""
        self._check_boxes()
        self.editor.move(self._row_of(annotation_id, image_id), box)

    def relabel(self, annotation_id: Any, class_name: str | int, *, image_id: Any = None) -> None:
        self.editor.relabel(self._row_of(annotation_id, image_id), class_name)

    def delete(self, annotation_id: Any, *, image_id: Any = None) -> None:
        self.editor.delete(self._row_of(annotation_id, image_id))

    def adopt(self, detection: int, *, class_name: str | int | None = None) -> Any:
        """Make a label of a prediction, given its index in `report.detections`; returns the annotation id.

        If the prediction matches a label as it now stands, that label takes its shape instead.
        """
        return self._id_of(self.editor.adopt(detection, self.report.view.assignment, class_name))

    def accept(self, suspect: int, *, class_name: str | int | None = None) -> None:
        """Make the fix that a suspect proposes, given its index in `suspects`."""
        self.editor.accept(suspect, class_name)

    def reject(self, suspect: int) -> None:
        """Record that the labels are right here, so that the queue does not ask again."""
        self.editor.reject(suspect)

    def undo(self) -> Operation:
        """Take back the last operation, even one from before a restart, and return it."""
        return self.editor.undo()

    def merge(self, journal: "PathLike | Review", *, original: Any = None) -> pd.DataFrame:
        """Add the operations of another review of this data set, and return `conflicts`.

        Where both changed a label, this review's edit stays in force. Merging again adds only what is new.

        Args:
            journal: The other review's journal, which is only read.
            original: For a journal of version 1, its ground truth, if that has changed since.
        """
        path = journal.journal if isinstance(journal, Review) else Path(journal)
        if lines := lines_to_merge(self.editor.journal, path, self.editor.original, original):
            self.editor.journal.append(*lines)
        return self.conflicts

    def discard_conflicts(self) -> None:
        """Undo every operation in `conflicts`."""
        self.editor.take_back(*(operation for operation, _ in self.editor.replay.conflicts))

    def close(self) -> None:
        """Let another process write to the journal. A further edit takes it back."""
        release(self.journal)

    # Results

    def revised(self) -> Report:
        """The same predictions against the edited labels, at the report's current confidence."""
        return rescored(self.report, self.editor.original, self.editor.edited)

    def compare(self) -> Revision:
        """What the edits changed, with both sides at the report's current confidence."""
        return revision_of(self.report, self.editor.original, self.editor.edited)

    def export(
        self, path: PathLike, format: str | None = None, *, overwrite: bool = False, original: Any = None
    ) -> Exported:
        """Write the whole ground truth with the edits. The result's `notices` say what the format left out.

        Args:
            path: A .json file for COCO, or a folder for YOLO and VOC. Never among the original's files.
            format: "coco", "yolo" or "voc". By default COCO for a .json file, else the original's format.
            overwrite: Replace an earlier export.
            original: The ground truth, if it was in memory and the report has since been saved and loaded.
        """
        source = self.editor.original.source if original is None else original
        return export_review(
            self.editor.original, source, self.editor.journal, path, format, overwrite=overwrite
        )

    def _check_boxes(self) -> None:
        if (geometry := self.report.data.geometry).has_shapes:
            raise InputError(
                f"Only boxes are drawn by hand, and this report scores {geometry.plural}. "
                "Adopt a prediction, or evaluate with geometry='box'."
            )

    def _id_of(self, row: int) -> Any:
        ids = self.editor.edited.boxes.id
        assert ids is not None
        return plain(ids[row])

    def _row_of(self, annotation_id: Any, image_id: Any) -> int:
        edited = self.editor.edited
        found = edited.present & pd.Index(np.asarray(edited.boxes.id)).isin([plain(annotation_id)])
        if image_id is not None:
            found &= edited.boxes.image == self.editor.original.image_row(image_id)
        if not found.any():
            raise InputError(
                f"No label has the annotation id {annotation_id!r}, or it is deleted. See review.labels."
            )
        if found.sum() > 1:
            raise InputError(
                f"{found.sum()} labels have the annotation id {annotation_id!r}. "
                "Say which with image_id=, or edit it in the widget."
            )
        return int(found.argmax())
