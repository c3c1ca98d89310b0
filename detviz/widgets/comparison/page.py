"""What every section starts from: the comparison as the reader has set it, and filters for its numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any

from detviz.analysis.query import Condition, Filter, LazyTable
from detviz.charts.colors import series_color
from detviz.results.comparison import Comparison
from detviz.results.report import Report
from detviz.widgets import marks
from detviz.widgets.glossary import Term, words_for

__all__ = ["IMAGES", "ComparisonPage", "Model", "changes_table"]

IMAGES = "images"  # the one table that all models share


@dataclass(frozen=True)
class Model:
    """Its place and colour come from the ranking that the widget opened with, and never move."""

    name: str
    position: int

    @property
    def color(self) -> str:
        return series_color(self.position)

    @property
    def key(self) -> str:
        """Names its tables and columns. Its name may be a path, which must not reach an export."""
        return f"{self.position + 1}_" + re.sub(r"\W+", "_", PureWindowsPath(self.name).name)[:30]

    def objects(self, *conditions: Condition) -> Filter:
        """The objects that count, as this model fares on them."""
        return marks.objects_filter(self.key).narrowed(*conditions)

    def opens(self, metric: str) -> Filter:
        return marks.metric_filter(metric, self.key)

    def error(self, kind: str) -> Filter:
        return marks.error_filter(kind, self.key)


def changes_table(before: Model, after: Model) -> str:
    return f"changes_{before.position + 1}_{after.position + 1}"


@dataclass(frozen=True, eq=False)
class ComparisonPage:
    comparison: Comparison
    models: Sequence[Model]
    targets: Sequence[Model]  # those to which changes can lead
    options: dict[str, Any]
    table: Callable[[str], LazyTable]

    @cached_property
    def ranked(self) -> list[Model]:
        """The models by their mAP in this scope."""
        return [self.model(name) for name in self.comparison.ranking.index]

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    @property
    def leader(self) -> Model:
        """The winner, or one of those that tie."""
        return self.ranked[0]

    @property
    def has_objects(self) -> bool:
        return len(self.report(self.leader).view.regular) > 0

    @property
    def has_one_class(self) -> bool:
        return self.report(self.leader).view.matching.classes == 1

    @property
    def terms(self) -> dict[str, Term]:
        return words_for(self.report(self.leader)).terms

    def model(self, name: str) -> Model:
        return self.models[self.names.index(name)]

    def report(self, model: Model) -> Report:
        return self.comparison.reports[model.name]

    def count(self, rows: Filter) -> int:
        return len(self.table(rows.table).where(rows.where))
