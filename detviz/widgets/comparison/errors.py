"""The sections on how each model fails: by type of error, by size and by crowding."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from detviz._support.formats import score
from detviz.analysis.comparison.leaderboard import best_of
from detviz.analysis.errors.error_types import ERROR_TYPES
from detviz.analysis.slices.attributes import SIZES
from detviz.charts.kinds import Bars, Block, ColumnChart, Series
from detviz.widgets.comparison.grouped import legible
from detviz.widgets.comparison.page import ComparisonPage, Model
from detviz.widgets.glossary import TERMS
from detviz.widgets.marks import (
    NO_OBJECTS,
    SIZE_NOTE,
    metric_rows,
    term_series,
)
from detviz.widgets.shell.blocks import Empty, Field, Lead, Span, Table
from detviz.widgets.wording import joined

__all__ = ["decomposition", "size_and_crowding"]


def decomposition(page: ComparisonPage) -> Sequence[Block]:
    errors, names = page.comparison.errors, [model.name for model in page.ranked]
    counts, gains = (
        errors[column].unstack().loc[names, list(ERROR_TYPES)] for column in ("count", "ap_gain")
    )
    opens = {kind: [model.error(kind) for model in page.ranked] for kind in ERROR_TYPES}
    mix = [term_series(kind, counts[kind], opens[kind]) for kind in ERROR_TYPES]

    def gain(model: Model) -> Series:
        own = [model.error(kind) for kind in ERROR_TYPES]
        return Series(model.name, gains.loc[model.name], model.color, own, counts.loc[model.name])

    gain_chart = (ColumnChart if len(names) <= 2 else Bars)(
        [TERMS[kind].label for kind in ERROR_TYPES],
        [gain(model) for model in page.models],
        title="AP gained by fixing one type",
    )
    fields = [Field(kind, "count", opens=opens[kind]) for kind in ERROR_TYPES]
    note = "Over all predictions, whatever the confidence."
    return [
        _costliest(gains),
        Bars(names, mix, "count", stacked=True, shares=True, title="Mix of errors", note=note),
        legible(gain_chart),
        Table([Field("model", "text"), *fields], counts, title="Counts"),
    ]


def size_and_crowding(page: ComparisonPage) -> Sequence[Block]:
    if not page.has_objects:
        return [NO_OBJECTS]
    sizes, crowding = page.comparison.per_size, page.comparison.recall_by_crowding
    by_crowding = ColumnChart(
        **_by_bin(page, crowding, "crowding", "recall"),
        format="percent",
        title="Recall by crowding",
        note="By how many objects the image holds.",
    )
    if not sizes["support"].any():
        sizeless = Empty("The images have no width and height, so objects have no relative size.")
        return [sizeless, legible(by_crowding)]
    charts: list[Bars | ColumnChart] = [
        Bars(**_by_bin(page, sizes, "size", "ap"), title="mAP by size", note=SIZE_NOTE, half=True),
        Bars(
            **_by_bin(page, sizes, "size", "recall"),
            title="Recall by size",
            note="At the confidence.",
            half=True,
        ),
        by_crowding,
    ]
    return [_best_by_size(sizes["ap"].unstack("model").loc[list(SIZES)]), *map(legible, charts)]


def _costliest(gains: pd.DataFrame) -> Lead:
    costly = gains[gains.max(axis=1) > 0]
    if costly.empty:
        return Lead(["No type of error costs any model AP here."])
    worst = costly.idxmax(axis=1)
    parts: list[str | Span] = ["The costliest type of error is "]
    for kind in worst.unique():
        models = worst.index[worst == kind].tolist()
        who = "every model" if len(models) == len(gains) else _a_few(models)
        parts += [Span(TERMS[kind].label.lower(), hint=TERMS[kind].hint), f" for {who}", "; "]
    return Lead([*parts[:-1], "."])


def _a_few(names: list[str]) -> str:
    return joined(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} others"])


def _best_by_size(ap: pd.DataFrame) -> Lead:
    best = best_of(ap).dropna()
    if best.empty:
        return Lead(["No model is ahead of the others at any size."])
    parts: list[str | Span] = []
    for name in best.unique():
        parts += [
            Span(name),
            f" has the highest mAP on {joined(best.index[best == name].tolist())} objects. ",
        ]
    highest = ap.max(axis=1)
    return Lead([*parts, f"On {highest.idxmin()} objects no model exceeds {score(highest.min())}."])


def _by_bin(page: ComparisonPage, table: pd.DataFrame, trait: str, metric: str) -> dict[str, Any]:
    """What a chart needs to show one metric in each bin that holds an object."""
    table = table[table["support"] > 0]
    support = table["support"].xs(page.leader.name)
    series = [
        Series(m.name, table[metric].xs(m.name), m.color, *metric_rows(metric, table.xs(m.name), m.key))
        for m in page.models
    ]
    return {
        "categories": support.index.tolist(),
        "series": series,
        "key": trait,
        "support": support,
        "maximum": 1,
    }
