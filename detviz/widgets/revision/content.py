"""The sections and tables of a revision, for any state that the reader sets."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.formats import score, signed
from detviz.analysis.query import LazyTable
from detviz.charts.kinds import Block
from detviz.matching.scopes import scope_name
from detviz.matching.settings import checked_confidence
from detviz.results.revision import Revision
from detviz.widgets.glossary import words_for
from detviz.widgets.live import Live, left_out_note, pixels_of
from detviz.widgets.revision import breakdowns, labels, layouts, overview, ranking
from detviz.widgets.revision.marks import IMAGES
from detviz.widgets.shell.blocks import Fact
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import About, ConfidenceControl, State
from detviz.widgets.shell.recent import Recent
from detviz.widgets.shell.writing import Writer, writer_of
from detviz.widgets.wording import plural

__all__ = ["SECTIONS", "RevisionContent"]

SECTIONS: dict[str, Callable[[Revision], Sequence[Block]]] = {
    "Overview": overview.overview,
    "Every metric": overview.every_metric,
    "Label changes": labels.label_changes,
    "Per-class changes": breakdowns.by_class,
    "Per-image changes": breakdowns.by_image,
    ranking.SECTION: ranking.ranking,
}


class RevisionContent(Content):
    def __init__(self, revision: Revision) -> None:
        self.base = revision
        self.live = Live(revision, revision.original)
        self._tables: Recent[LazyTable] = Recent(16)

        view = revision.original.view
        self.pixels = pixels_of([revision.original, revision.revised])
        sections = [name for name in SECTIONS if name != ranking.SECTION or len(revision.models) > 1]
        self.start = State(sections[0], None, revision.original.iou_threshold, view.point.setting)
        images = plural(view.scope.includes.sum(), "image")
        whole = f"all {images}" if self.live.scopes else images  # the title does not follow the scope
        scope = whole if view.scope.key is None else f"{scope_name(view.scope.key)} · {images}"
        left_out = revision.original.data.left_out | revision.revised.data.left_out
        shown = layouts.layouts(revision)
        self.about = About(
            title=f"Revision: mAP {signed(revision.summary['change']['map'])}",
            subtitle=" · ".join([revision.model, scope, *left_out_note(left_out)]),
            sections=sections,
            layouts=shown,
            scopes=self.live.scopes,
            terms=words_for(revision.original).terms | layouts.TERMS,
            exports={
                name: f"Each image goes with all its {_side_of(name)} labels, and the kept predictions."
                for name in shown
            },
        )

    def blocks(self, state: State) -> Sequence[Block]:
        return SECTIONS[state.section](self.live.at(state))

    def summary(self) -> Sequence[Fact]:
        scores, objects = self.base.summary.T["map"], self.base.summary.loc["objects"]
        return [
            Fact("Original mAP", score(scores["original"])),
            Fact("Revised mAP", score(scores["revised"])),
            Fact("Change", signed(scores["change"])),
            Fact("Objects", f"{objects['original']:,.0f} → {objects['revised']:,.0f}"),
        ]

    def table(self, state: State, name: str) -> LazyTable:
        if name not in layouts.BUILDERS:
            return super().table(state, name)
        revision = self.live.at(state)
        return self._tables.get((revision, name), lambda: layouts.BUILDERS[name](revision))

    def writer(self, state: State, name: str, images: NDArray[np.int64]) -> Writer:
        revision = self.live.at(state)
        return writer_of(getattr(revision, _side_of(name)), images, [revision.original, revision.revised])

    def confidence_control(self, state: State) -> ConfidenceControl:
        """There is no "Best F1": each set of labels would have its own."""
        return (
            ConfidenceControl(state.confidence)
            if isinstance(state.confidence, int | float)
            else ConfidenceControl(text="per class")
        )

    def checked_confidence(self, confidence: Any, iou_threshold: float | None) -> Any:
        if not isinstance(setting := checked_confidence(confidence), float):
            self.base.at(confidence=setting)  # refuses "auto" and unknown classes
        return setting

    def for_export(self, state: State, attributes: Sequence[str] = ()) -> Content:
        exported = RevisionContent(self.base.shareable())
        exported.pixels = self.pixels
        return exported

    def scope_images(self, scope: int) -> NDArray[np.int64]:
        return self.live.scope_images(scope)

    def images_by_interest(self, state: State) -> Sequence[int]:
        return self.table(state, IMAGES).rows.tolist()


def _side_of(table: str) -> str:
    return "original" if table.endswith("_original") else "revised"
