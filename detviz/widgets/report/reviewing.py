"""What a report shows only in a notebook, where its labels can be edited."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from detviz.analysis.query import LazyTable
from detviz.charts.colors import AMBER, MUTED, ORANGE, PINK, SKY, TEAL
from detviz.charts.kinds import Block
from detviz.errors import InputError
from detviz.results.report import Report
from detviz.review import Review
from detviz.widgets.glossary import Term
from detviz.widgets.report import appearance, similar
from detviz.widgets.report.content import SUSPECTS, ReportContent
from detviz.widgets.report.review_tables import (
    LABEL_COLUMNS,
    edit_rows,
    label_rows,
    with_decisions,
    with_edits,
)
from detviz.widgets.shell.blocks import Facts, Gallery
from detviz.widgets.shell.protocol import Panel, State, TableLayout, encode
from detviz.widgets.shell.recent import Recent
from detviz.widgets.shell.writing import Writer, writer_of

__all__ = ["ReviewPanel", "ReviewingContent"]

EXPORTED = "Each image goes with all its original labels, and the predictions kept at this confidence."
TERMS = {
    "unchanged": Term("Label", "As in the original ground truth."),
    "added": Term("Added", "A label that the original lacks.", SKY),
    "moved": Term("Moved", "A label with a new shape or place.", AMBER),
    "relabelled": Term("Relabelled", "A label with a new class, and perhaps a new shape.", PINK),
    "deleted": Term("Removed", "A label of the original that is gone.", ORANGE),
    "accepted": Term("Accepted", "The proposed fix was made.", TEAL),
    "rejected": Term("Rejected", "The labels are right here.", MUTED),
    "settled": Term("Settled by an edit", "Another edit has dealt with it.", TEAL),
}


class ReviewPanel(Block):
    """The review's progress, journal and exports. It holds nothing: js/src/editor asks for its content."""


class ReviewingContent(ReportContent):
    """Adds a decision to each suspect, and the tables `labels`, `edits` and `edited_objects`.

    `may_have_edits` must be quick, since `review` reads the ground truth again.
    """

    def __init__(
        self, report: Report, gates: Any, review: Callable[[], Review], may_have_edits: Callable[[], bool]
    ) -> None:
        super().__init__(report, gates)
        self._review, self._may_have_edits = review, may_have_edits
        self._tables: Recent[LazyTable] = Recent(4)
        layouts = {name: _showing_edits(layout) for name, layout in self.about.layouts.items()}
        layouts |= {"suspects": _queue(layouts["suspects"]), "edits": _edits()}
        self.about = replace(
            self.about,
            layouts=layouts,
            terms=self.about.terms | TERMS,
            editable=True,
            exports=dict.fromkeys(self.about.layouts, EXPORTED),
            searchable=similar.searchable(report),
        )

    def writer(self, state: State, name: str, images: NDArray[np.int64]) -> Writer:
        return writer_of(self.at(state), images)

    def blocks(self, state: State) -> Sequence[Block]:
        blocks = list(super().blocks(state))
        if state.section == "Overview":
            place = next(n for n, block in enumerate(blocks) if isinstance(block, Facts))
            blocks[place:place] = appearance.offer(self.base)
        if state.section == appearance.SECTION:
            blocks[-1:-1] = similar.offer(self.base)
        if state.section == SUSPECTS:
            blocks.insert(len(blocks) - isinstance(blocks[-1], Gallery), ReviewPanel())
        return blocks

    def table(self, state: State, name: str) -> LazyTable:
        if name not in ("suspects", "labels", "edits", "edited_objects"):
            return super().table(state, name)
        if name == "edited_objects" and not self._may_have_edits():
            return self._without_review(state, name)
        try:
            review = self._review()
            edited = review.editor.edited
        except InputError:  # the panel says why; the report itself must still show
            return self._without_review(state, name)
        # Every tile of a gallery asks, and these tables take a pass over all the labels.
        return self._tables.get((name, encode(state), edited), lambda: self._with_review(state, name, review))

    def _with_review(self, state: State, name: str, review: Review) -> LazyTable:
        if name == "suspects":
            return with_decisions(super().table(state, name), review)
        if name == "edited_objects":
            return with_edits(super().table(state, "objects"), review, self.at(state))
        return (edit_rows if name == "edits" else label_rows)(review, self.at(state))

    def _without_review(self, state: State, name: str) -> LazyTable:
        if name == "suspects":
            table = super().table(state, name)
            return table.with_columns({"label": table.columns["object"]})
        objects = super().table(state, "objects")
        return objects.take(slice(0)) if name == "edits" else objects


def _showing_edits(layout: TableLayout) -> TableLayout:
    def panels(listed: Sequence[Panel]) -> Sequence[Panel]:
        return [replace(one, objects="edited_objects") if one.objects == "objects" else one for one in listed]

    scenes = {name: panels(scene) for name, scene in layout.scenes.items()}
    return replace(layout, tile=panels(layout.tile), scenes=scenes)


def _queue(suspects: TableLayout) -> TableLayout:
    """Suspects are shown against the labels as they stand, so that no fix is made twice."""
    scenes: dict[str, Sequence[Panel]] = {
        "Side by side": [
            Panel("Ground truth", objects="labels", focus_object="label"),
            Panel("Proposal", detections="detections", focus_detection="detection"),
        ],
        "Overlay": [Panel("", "labels", "detections", "label", "detection")],
    }
    return replace(suspects, scenes=scenes, badges=("decision", "issue"))


def _edits() -> TableLayout:
    after = Panel("Edited", objects="labels", focus_object="row")
    return TableLayout(
        ("edited label", "edited labels"),
        [Panel(objects="edits", focus_object="row")],
        {"Side by side": [Panel("Original", objects="objects", focus_object="object", neutral=True), after]},
        "class",
        badges=("change",),
        download=LABEL_COLUMNS,
    )
