"""The sections and tables of a comparison, for any state that the reader sets."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.formats import score
from detviz._support.public_names import public_names
from detviz.analysis.query import Filter, LazyTable, equals
from detviz.charts.kinds import Block
from detviz.errors import InputError
from detviz.matching.settings import checked_confidence
from detviz.results.comparison import Comparison
from detviz.results.sharing import shareable_reports
from detviz.widgets.comparison import changes, classes, errors, images, layouts, lead, overview
from detviz.widgets.comparison.attributes import by_attribute
from detviz.widgets.comparison.grouped import MOST_SIDE_BY_SIDE
from detviz.widgets.comparison.metadata import key_metrics_and_metadata
from detviz.widgets.comparison.page import IMAGES, ComparisonPage, Model, changes_table
from detviz.widgets.glossary import words_for
from detviz.widgets.live import LiveReport, describe_data, pixels_of
from detviz.widgets.metadata import METADATA
from detviz.widgets.report import attributes as attribute_section
from detviz.widgets.shell.blocks import Fact
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import About, ConfidenceControl, State
from detviz.widgets.shell.recent import Recent
from detviz.widgets.shell.writing import Writer, writer_of
from detviz.widgets.tables import box_tables

__all__ = ["SECTIONS", "ComparisonContent"]

SECTIONS: dict[str, Callable[[ComparisonPage], Sequence[Block]]] = {
    "Overview": overview.overview,
    "Key metrics": key_metrics_and_metadata,
    "AP, precision, recall and F1 by class": classes.by_class,
    "Error decomposition": errors.decomposition,
    "Object size and crowding": errors.size_and_crowding,
    attribute_section.SECTION: by_attribute,
    "Per-image comparison": images.comparison,
    "Outcome counts": overview.outcome_counts,
    "Per-class comparison": classes.comparison,
    "Per-image analysis": images.analysis,
    "Images to inspect": images.to_inspect,
    overview.LEAD_SECTION: lead.is_it_real,
    "Fixed and broken": changes.fixed_and_broken,
}


class ComparisonContent(Content):
    option_names = ("before", "after", "class_order", "group_by", METADATA, attribute_section.OPTION)

    def __init__(self, comparison: Comparison, target: str | None = None) -> None:
        """With a `target`, it has the changes that lead to that model only."""
        self.base = comparison = comparison.ranked_by_map()
        self.models = [Model(name, position) for position, name in enumerate(comparison.reports)]
        self._live = {model.key: LiveReport(comparison.reports[model.name]) for model in self.models}
        self._matchings = [report.view.matching for report in comparison.reports.values()]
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

        # Whose predictions go with the images of each table.
        self._owners = {IMAGES: self.models[0]} | {name: after for name, (_, after) in self._pairs.items()}
        self._owners |= {name: model for model in self.models for name in box_tables(model.key)}

        first = self._first.base
        self.pixels = pixels_of(comparison.reports.values())
        setting = first.view.point.setting
        is_shared = all(report.view.point.setting == setting for report in comparison.reports.values())
        self.start = State(next(iter(SECTIONS)), None, first.iou_threshold, setting if is_shared else None)
        has_attributes = attribute_section.shared_names(self._matchings)
        self.about = About(
            title=" vs ".join(comparison.reports) if len(self.models) == 2 else f"{len(self.models)} models",
            subtitle=describe_data(first),
            sections=[
                section for section in SECTIONS if has_attributes or section != attribute_section.SECTION
            ],
            layouts=layouts.layouts(self.models, pairs),
            scopes=scopes,
            terms=words_for(first).terms | layouts.terms(self.models),
            exports={
                name: f"Each image goes with all its labels, and the kept predictions of {model.name}."
                for name, model in self._owners.items()
            },
        )

    def page(self, state: State) -> ComparisonPage:
        reports = {model.name: self._live[model.key].at(state) for model in self.models}
        comparison = self._comparisons.get(tuple(reports.values()), lambda: Comparison(reports, self.base))
        return ComparisonPage(
            comparison, self.models, self._targets, state.options, partial(self.table, state)
        )

    def blocks(self, state: State) -> Sequence[Block]:
        return SECTIONS[state.section](self.page(state))

    def summary(self) -> Sequence[Fact]:
        scores = [Fact(f"{name} mAP", score(value)) for name, value in self.base.ranking["map"].items()]
        return [Fact("Highest mAP", self.base.winner_name or "Tie"), *scores]

    def table(self, state: State, name: str) -> LazyTable:
        if own := self._own.get(name):
            return self._live[own.owner].table(state, own.kind)
        if name != IMAGES and name not in self._pairs:
            return super().table(state, name)
        page = self.page(state)
        build = layouts.image_table if name == IMAGES else partial(layouts.change_table, *self._pairs[name])
        return self._shared_tables.get((page.comparison, name), lambda: build(page))

    def writer(self, state: State, name: str, images: NDArray[np.int64]) -> Writer:
        return writer_of(self._live[self._owners[name].key].at(state), images, self.base.reports.values())

    def filter_for(self, state: State, rows: Any, opened: str | None) -> Filter:
        """Every model has its own objects and predictions, so rows are recognised by what they hold."""
        if not isinstance(rows, pd.DataFrame) or rows.index.name not in ("object", "detection", "difference"):
            return super().filter_for(state, rows, opened)
        own = [name for name, table in self._own.items() if table.kind == f"{rows.index.name}s"]
        given = (
            rows[~rows.index.duplicated()]
            .sort_index()
            .drop(columns="annotation_id", errors="ignore")
            .astype(str)
        )
        for name in own or self._pairs:
            held = self.table(state, name).where([equals("row", *rows.index)]).frame().astype(str)
            shared = held.columns.intersection(given.columns)
            if held[shared].equals(given[shared]):
                return self.exactly(state, name, rows.index.to_numpy())
        raise InputError(
            "These rows are no model's at the scope and thresholds shown. Take them from widget.comparison."
        )

    def confidence_control(self, state: State) -> ConfidenceControl:
        if isinstance(state.confidence, int | float):
            return ConfidenceControl(state.confidence, best="auto")
        automatic = state.confidence == "auto"
        text = "auto" if automatic else "per class" if state.confidence else "per model"
        return ConfidenceControl(text=text, best="auto", is_best=automatic)

    def checked_confidence(self, confidence: Any, iou_threshold: float | None) -> Any:
        """Unlike a report's, "auto" stays as it is: it stands for one number per model.

        None leaves each model at its own, where they came with different ones, as a history's entries may.
        """
        if confidence is None and self.start.confidence is None:
            return None
        if isinstance(setting := checked_confidence(confidence), dict):
            self.base.at(confidence=setting)  # refuses an unknown class
        return setting

    def for_export(self, state: State, attributes: Sequence[str] = ()) -> Content:
        """The changes between every two of many models would outweigh all else in the file."""
        asked = [*attributes, *attribute_section.on_screen(self._matchings, state)]
        reports, names = shareable_reports(self.base.reports, asked), public_names(self.base.reports)
        shared = self.base if reports == self.base.reports else Comparison(reports)  # keeps the resamples
        shared.baseline, shared.metric = names.get(self.base.baseline, self.base.baseline), self.base.metric
        target = changes.going_to(self.page(state)).value if len(self.models) > MOST_SIDE_BY_SIDE else None
        exported = ComparisonContent(shared, names.get(target, target))
        chosen = state.options.get(attribute_section.OPTION)
        withheld = {} if chosen in attribute_section.shared_names(exported._matchings) else {chosen: None}
        exported.pixels, exported.renamed = self.pixels, withheld | names
        return exported

    def scope_images(self, scope: int) -> NDArray[np.int64]:
        return self._first.scope_images(scope)

    def images_by_interest(self, state: State) -> Sequence[int]:
        """Those on which the models disagree most and those hard for all, in turn."""
        table = self.table(state, IMAGES)
        orders = table.sort("spread", descending=True).rows, table.sort("best_f1").rows
        return list(dict.fromkeys(np.column_stack(orders).ravel().tolist()))
