"""The filters and charts that several sections share."""

from typing import Any

import pandas as pd

from detviz.analysis.errors.error_types import ERROR_TYPES
from detviz.analysis.query import Filter, select
from detviz.charts.colors import ACCENT
from detviz.charts.kinds import Bars, Series
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS, Term, words_for
from detviz.widgets.shell.blocks import Empty, Span
from detviz.widgets.wording import counted

__all__ = [
    "NO_OBJECTS",
    "SIZE_NOTE",
    "behind_headline",
    "error_filter",
    "error_mix",
    "kept_filter",
    "objects_filter",
    "outcome_filter",
    "outcome_series",
    "term_series",
    "threshold",
]

SIZE_NOTE = "Small is under 0.5 % of the image, large over 5 %."
_BEHIND = {"precision": ("fp", "false"), "recall": ("fn", "missed"), "f1": ("tp", "found")}
NO_OBJECTS = Empty("There are no ground-truth objects in this scope, so this is undefined.")


def threshold(report: Report) -> str:
    """Such as "IoU 0.50"."""
    return f"{words_for(report).measure} {report.iou_threshold:.2f}"


# `suffix` names one report's tables where a widget holds several.


def objects_filter(suffix: str = "") -> Filter:
    """The objects that count."""
    return select(f"objects{suffix}", outcome=["tp", "fn"])


def kept_filter(suffix: str = "") -> Filter:
    """The predictions that count at the confidence."""
    return select(f"detections{suffix}", outcome=["tp", "fp"])


def outcome_filter(outcome: str, suffix: str = "") -> Filter:
    return select(f"{'objects' if outcome == 'fn' else 'detections'}{suffix}", outcome=outcome)


def behind_headline(metric: str, counts: Any, suffix: str = "") -> Span:
    """The rows that a headline score opens, given the count of each outcome."""
    if metric not in _BEHIND:
        return counted(counts["tp"] + counts["fn"], "object", objects_filter(suffix))
    outcome, word = _BEHIND[metric]
    return counted(counts[outcome], word, outcome_filter(outcome, suffix), word)


def error_filter(error: str, suffix: str = "") -> Filter:
    if error == "missed":
        return select(f"objects{suffix}", error=error)
    return select(f"detections{suffix}", reason=error)


def term_series(
    key: str, values: Any, opens: Any = None, counts: Any = None, *, terms: dict[str, Term] = TERMS
) -> Series:
    """A series with a glossary term's name and colour."""
    return Series(terms[key].label, values, terms[key].color or ACCENT, opens, counts)


def outcome_series(counts: pd.DataFrame) -> list[Series]:
    return [term_series(outcome, counts[outcome], outcome_filter(outcome)) for outcome in ("tp", "fp", "fn")]


def error_mix(counts: pd.DataFrame, key: str, title: str, *, note: str = "") -> Bars:
    """The share of each error type in each row, beside the row's total."""
    series = [term_series(error, counts[error], error_filter(error)) for error in ERROR_TYPES]
    return Bars(
        counts.index.tolist(), series, "count", key, stacked=True, shares=True, title=title, note=note
    )
