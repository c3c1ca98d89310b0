"""The sections and tables of a comparison, for any state that the reader sets."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.formats import score
from detviz.analysis.query import LazyTable
from detviz.charts.kinds import Block
from detviz.matching.settings import checked_confidence
from detviz.results.comparison import Comparison
from detviz.widgets.comparison import changes, classes, errors, images, layouts, lead, overview
from detviz.widgets.comparison.grouped import MOST_SIDE_BY_SIDE
from detviz.widgets.comparison.page import IMAGES, Model, Page, changes_table
from detviz.widgets.glossary import words_for
from detviz.widgets.live import LiveReport, describe_data, pixels_of
from detviz.widgets.shell.blocks import Fact
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import About, Dial, State
from detviz.widgets.shell.recent import Recent
from detviz.widgets.tables import box_tables

__all__ = ["SECTIONS", "ComparisonContent"]

SECTIONS: dict[str, Callable[[Page], Sequence[Block]]] = {
    "Overview": overview.overview,
    "Key metrics": overview.key_metrics,
    "AP, precision, recall and F1 by class": classes.by_class,
    "Error decomposition": errors.decomposition,
    "Object size and crowding": errors.size_and_crowding,
    "Per-image comparison": images.comparison,
    "Outcome counts": overview.outcome_counts,
    "Per-class comparison": classes.comparison,
    "Per-image analysis": images.analysis,
    "Images to inspect": images.to_inspect,
    overview.LEAD_SECTION: lead.is_it_real,
    "Fixed and broken": changes.fixed_and_broken,
}


class ComparisonContent(Content):
    def __init__(self, comparison: Comparison, target: str | None = None) -> None:
        """With a `target`, it has the changes that lead to that model only."""
        self.base = comparison
        self.models = [Model(name, position) for position, name in enumerate(comparison.reports)]
        self._live = {model.key: LiveReport(comparison.reports[model.name]) for model in self.models}
        self._first = self._live[self.models[0].key]
        scopes = comparison.scopes if self._first.base.view.scope.key is None else []
        for live in self._live.values():
            live.scopes = scopes
        self._comparisons: Recent[Comparison] = Recent(6)
        self._shared_tables: Recent[LazyTable] = Recent(6)
        self._own = box_tables(*self._live)
        self._targets = [model for model in self.models if target in (None, model.name)]
        pairs = [(before, after) for before in self.models for after in self._targets if before != after]
        self._pairs = {changes_table(*pair): pair for pair in pairs}

        first = self._first.base
        self.pixels = pixels_of(comparison.reports.values())
        self.start = State(next(iter(SECTIONS)), None, first.iou_threshold, first.view.point.setting)
        self.about = About(
            title=" vs ".join(comparison.reports) if len(self.models) == 2 else f"{len(self.models)} models",
            subtitle=describe_data(first),
            sections=list(SECTIONS),
            layouts=layouts.layouts(self.models, pairs),
            scopes=scopes,
            terms=words_for(first).terms | layouts.terms(self.models),
        )

    def page(self, state: State) -> Page:
        reports = {model.name: self._live[model.key].at(state) for model in self.models}
        comparison = self._comparisons.get(tuple(reports.values()), lambda: Comparison(reports, self.base))
        return Page(comparison, self.models, self._targets, state.options, partial(self.table, state))

    def blocks(self, state: State) -> Sequence[Block]:
        return SECTIONS[state.section](self.page(state))

    def summary(self) -> Sequence[Fact]:
        scores = [Fact(f"{name} mAP", score(value)) for name, value in self.base.ranking["map"].items()]
        return [Fact("Winner", self.base.winner_name or "Tie"), *scores]

    def table(self, state: State, name: str) -> LazyTable:
        if own := self._own.get(name):
            return self._live[own.owner].table(state, own.kind)
        if name != IMAGES and name not in self._pairs:
            return super().table(state, name)
        page = self.page(state)
        build = layouts.image_table if name == IMAGES else partial(layouts.change_table, *self._pairs[name])
        return self._shared_tables.get((page.comparison, name), lambda: build(page))

    def tables_of(self, row_name: str) -> list[str]:
        """The tables whose index has this name."""
        own = [name for name, table in self._own.items() if table.kind == f"{row_name}s"]
        return own or list(self._pairs)

    def dial(self, state: State) -> Dial:
        if isinstance(state.confidence, int | float):
            return Dial(state.confidence, best="auto")
        automatic = state.confidence == "auto"
        return Dial(text="auto" if automatic else "per class", best="auto", is_best=automatic)

    def checked_confidence(self, confidence: Any, iou_threshold: float | None) -> Any:
        """Unlike a report's, "auto" stays as it is: it stands for one number per model."""
        if isinstance(setting := checked_confidence(confidence), dict):
            self.base.at(confidence=setting)  # refuses an unknown class
        return setting

    def for_export(self, state: State) -> Content:
        """The changes between every two of many models would outweigh all else in the file."""
        if len(self.models) <= MOST_SIDE_BY_SIDE:
            return self
        return ComparisonContent(self.base, changes.going_to(self.page(state)).value)

    def scope_images(self, scope: int) -> NDArray[np.int64]:
        return self._first.scope_images(scope)

    def images_by_interest(self, state: State) -> Sequence[int]:
        """Those on which the models disagree most and those hard for all, in turn."""
        table = self.table(state, IMAGES)
        orders = table.sort("spread", descending=True).rows, table.sort("best_f1").rows
        return list(dict.fromkeys(np.column_stack(orders).ravel().tolist()))
