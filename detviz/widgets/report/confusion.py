"""Confusion and errors: the ranked pairs, then the matrix."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.formats import percent
from detviz.analysis.errors.confusion import FALSE_ALARM, MISSED, cells
from detviz.analysis.query import Filter, select
from detviz.charts.colors import COLORS
from detviz.charts.kinds import Bars, Block, Heatmap, Series
from detviz.results.report import Report
from detviz.widgets.shell.blocks import Empty, Lead, Span, Switch
from detviz.widgets.wording import counted

__all__ = ["confusion"]

MOST_PAIRS = 200
LEGEND = {
    "Correct": COLORS["tp"],
    "Wrong class": COLORS["classification"],
    "Missed, not confused": COLORS["fn"],
    "False alarm": COLORS["fp"],
}
# For each of those, the table that a cell opens, and the columns that name its true and predicted class.
OF_OBJECTS = ("class", "predicted_class")
CELLS = (
    ("objects", OF_OBJECTS),
    ("confusions", OF_OBJECTS),
    ("objects", OF_OBJECTS),
    ("detections", ("true_class", "class")),
)


def confusion(report: Report, _options: dict[str, Any]) -> list[Block]:
    pairs = report.confused_pairs
    if not len(cells(report.view)[0]):
        return [Empty("There are neither objects nor kept predictions in this scope.")]
    return [
        _lead(report, pairs),
        *([_ranked(pairs)] if len(pairs) else []),
        _matrix(report, pairs),
    ]


def _pair_filter(true: str, predicted: str) -> Filter:
    return select("confusions", **{"class": true, "predicted_class": predicted})


def _lead(report: Report, pairs: pd.DataFrame) -> Lead:
    if len(report.data.class_names) == 1:
        return Lead(["With one class there is nothing to confuse: an object is either found or missed."])
    if pairs.empty:
        return Lead(["No object is taken for another class at this operating point."])
    top = pairs.iloc[0]
    times = counted(top["count"], "time", _pair_filter(top["class"], top["predicted_class"]))
    commonest: list[str | Span] = ["Most often it takes ", Span(top["class"]), " for "]
    commonest += [Span(top["predicted_class"]), " (", times, ")."]
    return Lead(
        [
            "The model gives ",
            counted(pairs["count"].sum(), "object", Filter("confusions")),
            " the wrong class; ",
            Span(percent(report.summary["classification_accuracy"])),
            " of those it locates get the right one. ",
            *(commonest if top["count"] > 1 else ["No such mistake happens twice."]),
        ]
    )


def _ranked(pairs: pd.DataFrame) -> Bars:
    cut = f". The first {MOST_PAIRS} of {len(pairs):,} pairs." if len(pairs) > MOST_PAIRS else ""
    pairs = pairs.head(MOST_PAIRS)
    named = list(zip(pairs["class"], pairs["predicted_class"], strict=True))
    series = Series(
        "Objects", pairs["count"], COLORS["classification"], [_pair_filter(*pair) for pair in named]
    )
    categories = [f"{true} → {predicted}" for true, predicted in named]
    return Bars(
        categories,
        [series],
        "count",
        page_size=6,
        title="Most confused pairs",
        note=f"True class → predicted class{cut}",
    )


def _matrix(report: Report, pairs: pd.DataFrame) -> Switch:
    names = report.data.class_names
    true, predicted, count = cells(report.view)
    none = len(names)
    order = _confused_first(
        pd.Index(names), pairs, np.bincount(np.append(true, predicted), np.tile(count, 2), none + 1)
    )
    place = np.full(none + 1, len(order))
    place[order] = np.arange(len(order))
    shown = names[order].tolist()

    def heatmap(values: Any, format: Any) -> list[Block]:
        return [
            Heatmap(
                [*shown, FALSE_ALARM],
                [*shown, MISSED],
                place[true],
                place[predicted],
                values,
                format,
                row_label="True",
                column_label="Predicted",
                legend=LEGEND,
                tones=np.select([true == predicted, predicted == none, true == none], [0, 2, 3], 1),
                opens=[Filter(table) for table, _ in CELLS],
                keys=[keys for _, keys in CELLS],
                counts=count,
                square=True,
            )
        ]

    shares = np.round(count / np.bincount(true, count)[true], 4)
    cases = [("Share of true class", heatmap(shares, "percent")), ("Counts", heatmap(count, "count"))]
    # With one class, the share of the false alarms is always all of them.
    return Switch(dict(cases if none > 1 else cases[::-1]), title="Matrix")


def _confused_first(names: pd.Index, pairs: pd.DataFrame, traffic: NDArray[Any]) -> NDArray[np.int64]:
    """The classes in use, with confused ones side by side so that they share a page of the matrix."""
    confused = names.get_indexer(pd.Index(pairs[["class", "predicted_class"]].to_numpy().ravel()))
    busiest = np.argsort(-traffic[:-1], kind="stable")[: np.count_nonzero(traffic[:-1])]
    return pd.unique(np.append(confused, busiest))
