"""`ComparisonWidget`: the shell around a comparison's content."""

from typing import Any

import pandas as pd

from detviz.analysis.query import Filter, equals
from detviz.errors import InputError
from detviz.results.comparison import Comparison
from detviz.widgets.comparison.content import ComparisonContent
from detviz.widgets.shell.widget import Shell

__all__ = ["ComparisonWidget"]


class ComparisonWidget(Shell):
    """Shows a `Comparison`. While `confidence` is "auto", each model is at its own best F1.

    `options` holds the sections' controls: `before` and `after` (model names), `class_order`, `group_by`.
    """

    content: ComparisonContent

    def __init__(self, comparison: Comparison, **traits: Any) -> None:
        if not isinstance(comparison, Comparison):
            raise InputError(
                f"ComparisonWidget takes what compare() returns; got a {type(comparison).__name__}."
            )
        super().__init__(ComparisonContent(comparison), **traits)

    @property
    def comparison(self) -> Comparison:
        """The comparison at the scope and thresholds shown."""
        with self._lock:
            return self.content.page(self.state).comparison

    def _filter_for(self, rows: Any) -> Filter:
        """Every model has its own objects and predictions, so rows are recognised by what they hold."""
        if not isinstance(rows, pd.DataFrame) or rows.index.name not in ("object", "detection", "difference"):
            return super()._filter_for(rows)
        chosen = equals("row", *rows.index.tolist())
        given = rows.sort_index().drop(columns="annotation_id", errors="ignore").astype(str)
        with self._lock:
            for name in self.content.tables_of(rows.index.name):
                held = self.content.table(self.state, name).where([chosen]).frame().astype(str)
                shared = held.columns.intersection(given.columns)
                if held[shared].equals(given[shared]):
                    return Filter(name, (chosen,))
        raise InputError(
            "These rows are no model's at the scope and thresholds shown. Take them from widget.comparison."
        )
