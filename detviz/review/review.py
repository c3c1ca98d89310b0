"""`Review`: edits to the labels behind a report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import plain
from detviz._support.display import Displayable
from detviz._support.files import PathLike
from detviz._support.plain_text import escape_surrogates
from detviz.analysis.rows import CORNERS
from detviz.data.tables import to_corners
from detviz.errors import InputError
from detviz.results.report import Report
from detviz.results.revision import Revision, compare_revisions
from detviz.review.editor import Editor
from detviz.review.export import Exported, export
from detviz.review.journal import Journal, default_place, journals_of
from detviz.review.operations import CHANGES, Operation, applied, changes_of
from detviz.review.original import Original
from detviz.review.reports import at_fixed_confidence, rescored

__all__ = ["Review"]


class Review(Displayable):
    """Edits to a report's ground truth, each saved to a journal as it is made. The original never changes.

    Boxes are `(x1, y1, x2, y2)` in pixels, and are cut to their image. In a notebook, a review shows as its
    report, open at the suspects.

    Args:
        report: What `evaluate` returned, with any class filter or scope.
        journal: The journal's file. By default it is in the user's data folder, where the same ground truth
            finds it again. It is created by the first edit.
        original: The ground truth, if it has moved. Pass one that is in memory too, for all class filters
            to share one journal.
    """

    _widget_class = "report.ReportWidget"

    def __init__(self, report: Report, journal: PathLike | None = None, *, original: Any = None) -> None:
        if not isinstance(report, Report):
            raise InputError(f"Review takes the result of detviz.evaluate(); got a {type(report).__name__}.")
        if report.data.geometry.name != "box":
            raise InputError("A review edits boxes. Evaluate with geometry='box' to review these labels.")
        self.report = report  # a widget keeps this at the scope and operating point that it shows
        data = report.data
        whole = Original.of(data, original)
        place = default_place(data.name, whole.fingerprint) if journal is None else Path(journal)
        source = escape_surrogates(str(whole.dataset.path or "in memory"))
        self.editor = Editor(report, whole, Journal(place, whole.fingerprint, source))  # for detviz's own use

    def __repr__(self) -> str:
        name = self.report.data.name
        return f"<Review of {name}: {len(self.operations):,} operations in {self.journal}>"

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
        """Says so if edits were made to an earlier content of the same file."""
        path = self.editor.original.dataset.path
        if path is None or self.journal.exists():
            return []
        return [
            f"{other} holds edits to another version or split of these labels. They are not applied here."
            for other in journals_of(str(path), self.journal.parent)
        ]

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
        return issues.assign(verdict=self.editor.verdicts[issues.index.to_numpy()])

    # Edits. `image_id=` is needed only where annotation ids repeat between images.

    def add(self, image_id: Any, class_name: str | int, box: Sequence[float]) -> Any:
        """Add a label, and return its annotation id."""
        return self._id_of(self.editor.add(self.editor.original.image_row(image_id), class_name, box))

    def move(self, annotation_id: Any, box: Sequence[float], *, image_id: Any = None) -> None:
        """Move or resize a label."""
        self.editor.move(self._row_of(annotation_id, image_id), box)

    def relabel(self, annotation_id: Any, class_name: str | int, *, image_id: Any = None) -> None:
        self.editor.relabel(self._row_of(annotation_id, image_id), class_name)

    def delete(self, annotation_id: Any, *, image_id: Any = None) -> None:
        self.editor.delete(self._row_of(annotation_id, image_id))

    def adopt(self, detection: int, *, class_name: str | int | None = None) -> Any:
        """Make a label of a prediction, given its index in `report.detections`; returns the annotation id.

        If the prediction matches a label, that label takes its box instead.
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

    def close(self) -> None:
        """Let another process write to the journal. A further edit takes it back."""
        self.editor.journal.release()

    # Results

    def revised(self) -> Report:
        """The same predictions against the edited labels, at the report's current confidence."""
        return rescored(self.report, self.editor.original, self.editor.edited)

    def compare(self) -> Revision:
        """What the edits changed, with both sides at the report's current confidence."""
        return compare_revisions(at_fixed_confidence(self.report), self.revised())

    def export(
        self, path: PathLike, format: str | None = None, *, overwrite: bool = False, original: Any = None
    ) -> Exported:
        """Write the whole ground truth with the edits. The result's `notices` say what the format left out.

        Args:
            path: A .json file for COCO, or a folder for YOLO and VOC. Never the original or its folder.
            format: "coco", "yolo" or "voc". By default COCO for a .json file, else the original's format.
            overwrite: Replace an earlier export.
            original: The ground truth, if it was in memory and the report has since been saved and loaded.
        """
        known = self.editor.original
        sources = (original, known.source, known.data.truth_source.in_memory)
        if (source := next((one for one in sources if one is not None), None)) is None:
            raise InputError(
                "This report has no ground truth file, and keeps only the boxes that it scored. "
                "To lose nothing, pass it again: review.export(path, original=ground_truth)."
            )
        whole = Original.of(known.data, source)
        if known.source is not None and whole.fingerprint != known.fingerprint:
            raise InputError(
                f"{whole.dataset.label} has changed since the review began, so the edits are not applied "
                "to it. Restore it, then export again."
            )
        edited = replace(applied(whole, self.operations), document=whole.document())
        return export(edited, path, format, overwrite=overwrite)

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
