"""What a report shows only in a notebook, where its labels can be edited."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from detviz.analysis.query import Column, LazyTable
from detviz.analysis.rows import image_columns
from detviz.charts.colors import AMBER, MUTED, ORANGE, PINK, SKY, TEAL
from detviz.charts.kinds import Block
from detviz.errors import InputError
from detviz.results.report import Report
from detviz.review import Review
from detviz.review.operations import CHANGES, changes_of
from detviz.review.verdicts import label_rows
from detviz.widgets.glossary import Term
from detviz.widgets.report.content import SUSPECTS, ReportContent
from detviz.widgets.shell.blocks import Gallery
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import Panel, State, TableLayout

__all__ = ["ReviewDesk", "ReviewingContent"]

TERMS = {
    "unchanged": Term("Label", "As in the original ground truth."),
    "added": Term("Added", "A label that the original lacks.", SKY),
    "moved": Term("Moved", "A label with a new box.", AMBER),
    "relabelled": Term("Relabelled", "A label with a new class, and perhaps a new box.", PINK),
    "deleted": Term("Deleted", "A label of the original that is gone.", ORANGE),
    "accepted": Term("Accepted", "The proposed fix was made.", TEAL),
    "rejected": Term("Rejected", "The labels are right here.", MUTED),
    "settled": Term("Settled by an edit", "Another edit has dealt with it.", TEAL),
}


class ReviewDesk(Block):
    """The review's progress, journal and exports. It holds nothing: js/src/editor asks for its content."""


class ReviewingContent(ReportContent):
    """Adds the tables `labels` (as they stand) and `edits`, and a verdict to each suspect."""

    def __init__(self, report: Report, gates: Any, review: Callable[[], Review]) -> None:
        super().__init__(report, gates)
        self._review = review
        layouts = self.about.layouts | {"suspects": _queue(self.about.layouts["suspects"]), "edits": _edits()}
        self.about = replace(self.about, layouts=layouts, terms=self.about.terms | TERMS, editable=True)

    def blocks(self, state: State) -> Sequence[Block]:
        blocks = list(super().blocks(state))
        if state.section == SUSPECTS:
            blocks.insert(len(blocks) - isinstance(blocks[-1], Gallery), ReviewDesk())
        return blocks

    def table(self, state: State, name: str) -> LazyTable:
        if name not in ("suspects", "labels", "edits"):
            return super().table(state, name)
        try:
            review = self._review()
            review.editor.edited  # noqa: B018
        except InputError:  # the desk says why; the report itself must still show
            return self._without_review(state, name)
        if name == "suspects":
            return _with_verdicts(super().table(state, name), review)
        return _label_rows(review, self.at(state), changed_only=name == "edits")

    def for_export(self, state: State) -> Content:
        """An export holds nothing of the review."""
        return ReportContent(self.base, self.gates)

    def _without_review(self, state: State, name: str) -> LazyTable:
        if name == "suspects":
            table = super().table(state, name)
            return table.with_columns({"label": table.columns["object"]})
        objects = super().table(state, "objects")
        return objects if name == "labels" else objects.take(slice(0))


def _queue(suspects: TableLayout) -> TableLayout:
    """Suspects are shown against the labels as they stand, so that no fix is made twice."""
    scenes: dict[str, Sequence[Panel]] = {
        "Side by side": [
            Panel("Ground truth", objects="labels", focus_object="label"),
            Panel("Proposal", detections="detections", focus_detection="detection"),
        ],
        "Overlay": [Panel("", "labels", "detections", "label", "detection")],
    }
    return replace(suspects, scenes=scenes, badges=("verdict", "issue"))


def _edits() -> TableLayout:
    after = Panel("Edited", objects="labels", focus_object="row")
    return TableLayout(
        ("edited label", "edited labels"),
        [Panel(objects="edits", focus_object="row")],
        {"Side by side": [Panel("Original", objects="objects", focus_object="object", neutral=True), after]},
        "class",
        badges=("change",),
        download=("image_id", "file_name", "annotation_id", "class", "x1", "y1", "x2", "y2", "change"),
    )


def _with_verdicts(suspects: LazyTable, review: Review) -> LazyTable:
    editor = review.editor
    verdicts, label = editor.verdicts.remove_categories("open"), label_rows(editor.original, editor.suspects)
    return suspects.with_columns({"verdict": lambda rows: verdicts[rows], "label": lambda rows: label[rows]})


def _label_rows(review: Review, report: Report, *, changed_only: bool) -> LazyTable:
    """Also the labels of classes that the report leaves out, so that nobody draws them again."""
    original, edited = review.editor.original, review.editor.edited
    boxes, changes = edited.boxes, changes_of(edited)
    image = original.report_images[boxes.image]
    in_scope = np.append(report.view.scope.includes, False)[image]
    looks = np.where((edited.crowd | edited.difficult) & (changes == 0), len(CHANGES), changes)

    def named(codes: Any, names: Sequence[str]) -> Column:
        dtype = pd.CategoricalDtype(pd.Index(names))
        return lambda rows: pd.Categorical.from_codes(codes[rows], dtype=dtype)

    columns: dict[str, Column] = {
        "annotation_id": lambda rows: np.asarray(boxes.id)[rows],
        "class": named(boxes.label, edited.classes.names),
        "x1": lambda rows: boxes.xywh[rows, 0],
        "y1": lambda rows: boxes.xywh[rows, 1],
        "x2": lambda rows: boxes.xywh[rows, 0] + boxes.xywh[rows, 2],
        "y2": lambda rows: boxes.xywh[rows, 1] + boxes.xywh[rows, 3],
        "change": named(changes, CHANGES),
        "outcome": named(looks, [*CHANGES, "ignored"]),  # which gives a shape its colour
        "object": lambda rows: pd.Index(original.object_rows).get_indexer(pd.Index(rows)),
    }
    rows = np.flatnonzero(in_scope & (changes > 0 if changed_only else edited.present))
    public = tuple(_edits().download)
    return LazyTable("label", rows, image_columns(report.view.matching, image) | columns, public)
