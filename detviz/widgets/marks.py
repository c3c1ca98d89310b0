"""The filters, cards and charts that the widgets share. `owner` is as in `TableRef`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from detviz._support.formats import formatted
from detviz.analysis.errors.error_types import ERROR_TYPES
from detviz.analysis.metrics.registry import KEPT, METRICS, OBJECTS, OUTCOMES, RowSet
from detviz.analysis.query import Filter, select
from detviz.charts.colors import ACCENT
from detviz.charts.kinds import Bars, Series
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS, Term, words_for
from detviz.widgets.shell.blocks import Card, Empty, Fact, Field, Lead, Span
from detviz.widgets.tables import TableRef
from detviz.widgets.wording import plural

__all__ = [
    "NO_OBJECTS",
    "SIZE_NOTE",
    "error_filter",
    "error_mix",
    "kept_filter",
    "left_out_banner",
    "metric_card",
    "metric_fact",
    "metric_field",
    "metric_filter",
    "metric_rows",
    "metric_series",
    "objects_filter",
    "score_range",
    "term_series",
    "threshold",
]

SIZE_NOTE = "Small is under 0.5 % of the image and large over 5 %. These are not COCO's sizes."
NO_OBJECTS = Empty("There are no ground-truth objects in this scope, so this is undefined.")


def threshold(report: Report) -> str:
    """Such as "IoU 0.50"."""
    return f"{words_for(report).measure} {report.iou_threshold:.2f}"


def left_out_banner(*reports: Report) -> list[Lead]:
    """Says so if any of these reports on the same images leaves some out."""
    if not (left_out := {name: why for report in reports for name, why in report.data.left_out.items()}):
        return []
    name, reason = next(iter(left_out.items()))
    count = f"{len(left_out):,} of {len(left_out) + len(reports[0].data.images):,} images"
    return [Lead([Span(f"These scores leave out {count}"), f". {name} {reason}."], tone="warn")]


def score_range(scores: Any) -> tuple[float, float]:
    """The tenths that enclose these scores, for a chart's axis."""
    values = np.asarray(scores, float)
    values = values[~np.isnan(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    return max(math.floor(10 * low - 0.1) / 10, 0), min(math.ceil(10 * high + 0.1) / 10, 1) + 1e-9


def metric_filter(key: str, owner: str = "") -> Filter:
    """The rows that a metric opens."""
    return _filter(METRICS[key].rows, owner)


def metric_rows(key: str, counts: Any, owner: str = "") -> tuple[Filter, Any]:
    """Those rows and their number, given a number or a column for each outcome."""
    return metric_filter(key, owner), METRICS[key].rows.count(counts)


def objects_filter(owner: str = "") -> Filter:
    """The objects that count."""
    return _filter(OBJECTS, owner)


def kept_filter(owner: str = "") -> Filter:
    """The predictions that count at the confidence."""
    return _filter(KEPT, owner)


def error_filter(error: str, owner: str = "") -> Filter:
    if error == "missed":
        return select(TableRef("objects", owner).name, error=error)
    return select(TableRef("detections", owner).name, reason=error)


def _filter(rows: RowSet, owner: str) -> Filter:
    return select(TableRef(rows.kind, owner).name, outcome=list(rows.outcomes), **dict(rows.where))


def metric_card(key: str, values: Any, terms: Mapping[str, Term], owner: str = "") -> Card:
    """A score, with a note that counts the rows it opens. `values` holds it and the count of each outcome."""
    metric, term, (opens, count) = METRICS[key], terms[key], metric_rows(key, values, owner)
    value, note = formatted(values[key], metric.format), plural(count, *metric.rows.noun)
    return Card(term.label, value, term.hint, note, opens, int(count), meter=values[key])


def metric_fact(key: str, value: float, terms: Mapping[str, Term]) -> Fact:
    """A count is named in the plural, and opens its rows."""
    term, text = terms[key], formatted(value, METRICS[key].format)
    if METRICS[key].format == "count":
        return Fact(f"{term.label}s", text, term.hint, metric_filter(key), int(value))
    return Fact(term.label, text, term.hint)


def metric_field(key: str, owner: str = "", **shown: Any) -> Field:
    """A table's column, which opens the metric's rows within the `keys` of each row."""
    metric = METRICS[key]
    label = metric.short if key in OUTCOMES else ""
    return replace(Field(key, metric.format, label, opens=metric_filter(key, owner)), **shown)


def metric_series(key: str, table: pd.DataFrame) -> Series:
    """A column of a table that also counts the outcomes."""
    return term_series(key, table[key], *metric_rows(key, table))


def term_series(
    key: str, values: Any, opens: Any = None, counts: Any = None, *, terms: dict[str, Term] = TERMS
) -> Series:
    """A series with a glossary term's name and colour."""
    return Series(terms[key].label, values, terms[key].color or ACCENT, opens, counts)


def error_mix(counts: pd.DataFrame, key: str, title: str, *, note: str = "") -> Bars:
    """The share of each error type in each row, beside the row's total."""
    series = [term_series(error, counts[error], error_filter(error)) for error in ERROR_TYPES]
    return Bars(
        counts.index.tolist(), series, "count", key, stacked=True, shares=True, title=title, note=note
    )
