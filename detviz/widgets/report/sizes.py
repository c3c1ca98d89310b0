"""Object size and crowding."""

from typing import Any

import pandas as pd

from detviz._support.formats import percent, score
from detviz.analysis.query import equals
from detviz.charts.kinds import Block, ColumnChart
from detviz.results.report import Report
from detviz.widgets.marks import NO_OBJECTS, SIZE_NOTE, error_mix, metric_series, objects_filter
from detviz.widgets.shell.blocks import Empty, Lead, Span
from detviz.widgets.wording import counted

__all__ = ["size_and_crowding"]


def size_and_crowding(report: Report, _options: dict[str, Any]) -> list[Block]:
    if not len(report.view.regular):
        return [NO_OBJECTS]
    sizes = report.per_size
    crowding, overlap = (
        table.query("support > 0") for table in (report.recall_by_crowding, report.recall_by_overlap)
    )
    by_size: list[Block] = [
        _columns(sizes, "ap", "AP by relative size", "Size", SIZE_NOTE),
        _columns(sizes, "recall", "Recall by relative size", "Size", "At the operating point."),
        error_mix(
            sizes,
            "size",
            "Error mix by relative size",
            note="A false positive counts under its own box's size.",
        ),
    ]
    no_sizes = Empty(
        "The images have no sizes. State them in the ground truth, or pass images= to evaluate()."
    )
    return [
        Lead([*_by_size(sizes.query("support > 0")), *_by_crowding(crowding)]),
        *(by_size if sizes["support"].sum() else [no_sizes]),
        _columns(crowding, "recall", "Recall by objects per image", "Objects in the image"),
        _columns(overlap, "recall", "Recall by overlap", "Box IoU with the nearest object"),
    ]


def _columns(table: pd.DataFrame, metric: str, title: str, x_label: str, note: str = "") -> ColumnChart:
    key, support = str(table.index.name), table["support"]
    return ColumnChart(
        table.index.tolist(),
        [metric_series(metric, table)],
        key=key,
        x_label=x_label,
        maximum=1,
        support=support,
        title=title,
        note=note,
        half=True,
    )


def _by_size(sizes: pd.DataFrame) -> list[str | Span]:
    def described(size: Any) -> list[str | Span]:
        objects = counted(
            sizes["support"][size], f"{size} object", objects_filter().narrowed(equals("size", size))
        )
        return [Span(score(sizes["ap"][size])), " on ", objects]

    if sizes.empty:
        return []
    if len(sizes) == 1:
        return ["AP is ", *described(sizes.index[0]), ", the only size here. "]
    return ["AP is ", *described(sizes.index[0]), " and ", *described(sizes.index[-1]), ". "]


def _by_crowding(crowding: pd.DataFrame) -> list[str | Span]:
    recall, (fewest, most) = crowding["recall"], crowding.index[[0, -1]]
    opening: list[str | Span] = [
        "Recall is ",
        Span(percent(recall[fewest])),
        f" in images with {fewest} object{'' if fewest == '1' else 's'}",
    ]
    return (
        [*opening, "."]
        if fewest == most
        else [*opening, " and ", Span(percent(recall[most])), f" in those with {most}."]
    )
