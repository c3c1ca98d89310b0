"""What a widget shows, apart from how it reaches the browser."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray

from detviz.analysis.query import Condition, Filter, LazyTable
from detviz.charts.kinds import Block
from detviz.errors import InputError, unknown_name
from detviz.widgets.glossary import TERMS
from detviz.widgets.pixels import Pixels
from detviz.widgets.shell.blocks import Fact
from detviz.widgets.shell.protocol import About, ConfidenceControl, Query, State
from detviz.widgets.shell.writing import Writer

__all__ = ["Content"]


class Content(ABC):
    """Pure functions of the reader's `State`. A notebook calls them on demand; an export calls them all."""

    about: About
    pixels: Pixels
    start: State  # the state in which it opens
    renamed: Mapping[Any, Any] = {}  # in an export, what the values of options are called there
    option_names: Sequence[str] = ()  # the keys of its sections' controls
    fixed_in_export: Sequence[str] = ()  # those of them that are too slow to export at every setting

    @abstractmethod
    def blocks(self, state: State) -> Sequence[Block]:
        """The content of `state.section`."""

    @abstractmethod
    def summary(self) -> Sequence[Fact]:
        """What a notebook shows where the widget cannot run."""

    def table(self, state: State, name: str) -> LazyTable:
        """The rows of one of `about.layouts` within the scope. Each has an `image` column."""
        raise unknown_name("table", name, self.about.layouts)

    def writer(self, state: State, name: str, images: NDArray[np.int64]) -> Writer:
        """What writes these image rows as a data set, for one of the tables in `about.exports`."""
        raise unknown_name("table", name, self.about.exports)

    def confidence_control(self, state: State) -> ConfidenceControl:
        return ConfidenceControl()

    def checked_confidence(self, confidence: Any, iou_threshold: float | None) -> Any:
        """The value that the `confidence` trait takes when it is set to this."""
        return confidence

    def check_options(self, options: dict[str, Any]) -> None:
        if unknown := [key for key in options if key not in self.option_names]:
            raise unknown_name("option", unknown[0], self.option_names)

    def filter_for(self, state: State, rows: Any, opened: str | None) -> Filter:
        """Exactly these rows of a result's table, in their order. `opened` names the table on screen."""
        index = rows.index if isinstance(rows, pd.DataFrame) else pd.Index([])
        # Where several tables hold such rows, they most likely come from the one that is open.
        for name in [*filter(None, [opened]), *self.about.layouts]:
            table = self.table(state, name)
            if index.name == table.name:
                return self.exactly(state, name, index.to_numpy())
            if index.name == "image_id" and table.name == "image":
                found = pd.Index(table["image_id"]).get_indexer(index)
                return self.exactly(state, name, table.rows[found[found >= 0]])
        raise InputError(
            "selection takes None, or rows of a table such as report.objects, detections, per_image or "
            "annotation_issues with their index kept."
        )

    def exactly(self, state: State, name: str, rows: NDArray[Any]) -> Filter:
        identity = self.about.layouts[name].identity
        values = rows if identity == "row" else self.table(state, name).columns[identity](rows)
        return Filter(
            name, (Condition(identity, tuple(values.tolist()), ordered=True, label="Chosen in Python"),)
        )

    def introduction(self) -> About:
        """`about` as the front end gets it, with the whole glossary."""
        return replace(self.about, terms=TERMS | self.about.terms)

    def for_export(self, state: State, attributes: Sequence[str] = ()) -> "Content":
        """What an exported file holds: at most what a notebook offers, from `shareable` reports.

        `attributes` are those that the user has asked to share, for a widget that shows any.
        """
        return self

    def scope_images(self, scope: int) -> NDArray[np.int64]:
        """The image rows of a scope, by which an export narrows its tables."""
        return np.arange(len(self.pixels.sizes))

    def images_by_interest(self, state: State) -> Sequence[int]:
        """Image rows in the order in which an export spends its budget on them."""
        return range(len(self.pixels.sizes))

    def select(self, state: State, query: Query) -> LazyTable:
        """The rows of a query, with the size of each one's image."""
        table = self.table(state, query.table)
        if query.having:
            holders = [self.table(state, held.table).where(held.where)["image"] for held in query.having]
            table = table.take(np.isin(table["image"], np.concatenate(holders)))
        table = query.run(table)
        if "image" not in table.columns:
            return table
        image, sizes = table.columns["image"], self.pixels.sizes
        return table.with_columns(
            {
                "image_width": lambda rows: sizes[image(rows), 0],
                "image_height": lambda rows: sizes[image(rows), 1],
            }
        )
