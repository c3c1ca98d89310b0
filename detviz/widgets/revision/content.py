"""The sections and tables of a revision, for any state that the reader sets."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.analysis.query import LazyTable
from detviz.analysis.settings import checked_confidence
from detviz.charts.kinds import Block
from detviz.results.revision import Revision
from detviz.widgets.blocks import Fact
from detviz.widgets.content import Content
from detviz.widgets.pixels import Pixels
from detviz.widgets.protocol import About, Dial, State, encode
from detviz.widgets.recent import Recent
from detviz.widgets.revision import breakdowns, labels, overview, ranking, sources
from detviz.widgets.revision.marks import IMAGES
from detviz.widgets.wording import plural, score, signed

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
        self._by_iou: Recent[Revision] = Recent(3)
        self._by_point: Recent[Revision] = Recent(3)
        self._by_scope: Recent[Revision] = Recent(6)
        self._tables: Recent[LazyTable] = Recent(16)

        view = revision.original.view
        sides = view.matching.paired, revision.revised.view.matching.paired
        self.pixels = Pixels.of(next((paired for paired in sides if paired.image_folder), sides[0]))
        sections = [name for name in SECTIONS if name != ranking.SECTION or len(revision.models) > 1]
        self.start = State(sections[0], None, revision.original.iou_threshold, view.point.setting)
        self._by_iou.get(self.start.iou_threshold, lambda: revision)
        images = plural(view.scope.includes.sum(), "image")
        scope = f"all {images}" if view.scope.key is None else "{}: {} · {}".format(*view.scope.key, images)
        self.about = About(
            title=f"Revision: mAP {signed(revision.summary['change']['map'])}",
            subtitle=f"{revision.model} · {scope}",
            sections=sections,
            sources=sources.sources(revision),
            scopes=revision.scopes if view.scope.key is None else [],  # a scope stays within itself
            terms=sources.TERMS,
        )

    def at(self, state: State) -> Revision:
        """Each control recomputes only what it changes."""
        iou, point = state.iou_threshold, encode([state.iou_threshold, state.confidence])

        def at_point() -> Revision:
            matched = self._by_iou.get(iou, lambda: self.base.at(iou_threshold=iou))
            return matched.at(confidence=state.confidence)

        def in_scope() -> Revision:
            revision = self._by_point.get(point, at_point)
            return revision if state.scope is None else revision.within(self.about.scopes[state.scope])

        return self._by_scope.get((point, state.scope), in_scope)

    def blocks(self, state: State) -> Sequence[Block]:
        return SECTIONS[state.section](self.at(state))

    def summary(self) -> Sequence[Fact]:
        scores, objects = self.base.summary.T["map"], self.base.summary.loc["objects"]
        return [
            Fact("Original mAP", score(scores["original"])),
            Fact("Revised mAP", score(scores["revised"])),
            Fact("Change", signed(scores["change"])),
            Fact("Objects", f"{objects['original']:,.0f} → {objects['revised']:,.0f}"),
        ]

    def table(self, state: State, name: str) -> LazyTable:
        if name not in sources.BUILDERS:
            return super().table(state, name)
        revision = self.at(state)
        return self._tables.get((revision, name), lambda: sources.BUILDERS[name](revision))

    def dial(self, state: State) -> Dial:
        """There is no "Best F1": each set of labels would have its own."""
        return Dial(state.confidence) if isinstance(state.confidence, int | float) else Dial(text="per class")

    def checked_confidence(self, confidence: Any, iou_threshold: float | None) -> Any:
        if not isinstance(setting := checked_confidence(confidence), float):
            self.base.at(confidence=setting)  # refuses "auto" and unknown classes
        return setting

    def scope_images(self, scope: int) -> NDArray[np.int64]:
        return np.flatnonzero(self.base.original.within(self.about.scopes[scope]).view.scope.includes)

    def images_by_interest(self, state: State) -> Sequence[int]:
        return self.table(state, IMAGES).rows.tolist()
