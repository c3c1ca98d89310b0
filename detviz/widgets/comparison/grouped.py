"""A chart with a series per model, which becomes a matrix when there are too many to tell apart by colour."""

from collections.abc import Sequence

import numpy as np

from detviz.analysis.query import Filter, equals
from detviz.charts.kinds import Bars, Block, ColumnChart, Heatmap, Series
from detviz.widgets.comparison.page import ComparisonPage, Model
from detviz.widgets.glossary import TERMS
from detviz.widgets.marks import metric_rows

__all__ = ["MOST_SIDE_BY_SIDE", "as_matrix", "legible", "metric_bars"]

MOST_SIDE_BY_SIDE = 5


def metric_bars(page: ComparisonPage, metrics: Sequence[str], title: str, *, half: bool = False) -> Bars:
    def series(model: Model) -> Series:
        row = page.comparison.ranking.loc[model.name]
        opens, counts = zip(*(metric_rows(metric, row, model.key) for metric in metrics), strict=True)
        return Series(model.name, row[list(metrics)], model.color, opens, counts)

    labels = [TERMS[metric].label for metric in metrics]
    return Bars(labels, [series(model) for model in page.models], maximum=1, title=title, half=half)


def legible(chart: Bars | ColumnChart, *, models_across: bool = False) -> Block:
    return chart if len(chart.series) <= MOST_SIDE_BY_SIDE else as_matrix(chart, models_across=models_across)


def as_matrix(chart: Bars | ColumnChart, *, models_across: bool = False) -> Heatmap:
    """The same numbers, opening the same rows. Cells go category by category."""
    names, labels = [series.name for series in chart.series], list(chart.categories)
    if chart.support is not None:
        labels = [f"{label} ({support:,})" for label, support in zip(labels, chart.support, strict=True)]
    category, model = np.divmod(np.arange(len(labels) * len(names)), len(names))

    def opens(series: Series, at: int) -> Filter:
        single = isinstance(series.opens, Filter)
        return series.opens.narrowed(equals(chart.key, chart.categories[at])) if single else series.opens[at]

    rows, columns = ((labels, category), (names, model))[:: 1 if models_across else -1]
    return Heatmap(
        rows[0],
        columns[0],
        rows[1],
        columns[1],
        np.array([series.values for series in chart.series], float).T.ravel(),
        chart.format,
        opens=[opens(series, at) for at in range(len(labels)) for series in chart.series],
        counts=np.ravel([s.values if s.counts is None else s.counts for s in chart.series], "F"),
        title=chart.title,
        half_when_wide=chart.half,
        note=f"{chart.note} {'Objects are in brackets.' * (chart.support is not None)}".strip(),
    )
