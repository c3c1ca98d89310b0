"""The sections that go class by class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace

from detviz._support.formats import score
from detviz.analysis.query import equals
from detviz.charts.kinds import Bars, Block, Heatmap, Series
from detviz.widgets.comparison.grouped import as_matrix, legible, metric_bars
from detviz.widgets.comparison.page import ComparisonPage, Model
from detviz.widgets.glossary import TERMS
from detviz.widgets.marks import NO_OBJECTS, metric_rows
from detviz.widgets.shell.blocks import Controls, Dropdown, Field, Lead, Span, Switch, Table
from detviz.widgets.wording import ENOUGH_OBJECTS, counted, leaders, plural

__all__ = ["by_class", "comparison"]

BY_CLASS = ("ap", "precision", "recall", "f1")
ORDERS = ("Worst first", "Widest gap first", "Most objects first")


def by_class(page: ComparisonPage) -> Sequence[Block]:
    if not page.has_objects:
        return [NO_OBJECTS]
    if page.has_one_class:
        metrics = ("map", *BY_CLASS[1:])
        return [_only_class(page), legible(metric_bars(page, metrics, "Its AP, precision, recall and F1"))]
    order = _order(page)
    table = _sorted(page, order.value)
    charts = {
        TERMS[metric].label: [legible(_bars(page, table, metric), models_across=True)] for metric in BY_CLASS
    }
    return [_widest_gap(page, table), Controls([order]), Switch(dict(charts))]


def comparison(page: ComparisonPage) -> Sequence[Block]:
    if not page.has_objects:
        return [NO_OBJECTS]
    if page.has_one_class:
        metrics = ("ap50", "ap75", "map")
        return [
            _only_class(page),
            legible(metric_bars(page, metrics, "AP by how tightly a prediction must fit")),
        ]
    order = _order(page)
    table = _sorted(page, order.value)
    scored = table[table["support"] > 0]
    won = {model: scored[scored["best"] == model.name] for model in page.ranked}
    counts = pd.Series({model.name: len(classes) for model, classes in won.items()})
    tied = scored["best"].isna().sum()
    ties = f"; {tied:,} {'is' if tied == 1 else 'are'} tied." if tied else "."
    sentence = [*leaders(counts, "has", "have"), f" the highest AP in {counts.max():,} of "]
    wins = Series(
        "Classes won",
        counts,
        [model.color for model in won],
        [
            model.objects(equals("class", *classes.index, label="Classes won"))
            for model, classes in won.items()
        ],
        [classes["support"].sum() for classes in won.values()],
    )
    return [
        Lead(
            [*sentence, plural(len(scored), "class", "classes"), ties]
            if tied < len(scored)
            else ["Every class is tied."]
        ),
        Bars([model.name for model in won], [wins], "count", title="Classes won by AP"),
        Controls([order]),
        Switch(
            {"Matrix": [_matrix(page, scored)], "Table": [_table(page, scored)]},
            title="AP by class and model",
        ),
    ]


def _only_class(page: ComparisonPage) -> Lead:
    table, ap = page.comparison.per_class, page.comparison.ranking["map"]
    objects = counted(table["support"].sum(), "object", page.leader.objects())
    ends = f"{score(ap.iloc[-1])} for {ap.index[-1]} to {score(ap.iloc[0])} for {ap.index[0]}"
    found = f"Every model has an AP of {score(ap.iloc[0])}" if ap.nunique() == 1 else f"AP runs from {ends}"
    return Lead([f"{found} on the one class, ", Span(str(table.index[0])), " (", objects, ")."])


def _order(page: ComparisonPage) -> Dropdown:
    # In a long tail, the worst classes would fill the first screen with zeros.
    unfound = (page.comparison.per_class[["ap"]].max(axis=1) == 0).sum()
    return Dropdown.of(page.options, "class_order", "Order", ORDERS, 2 if unfound >= 4 else 0)


def _sorted(page: ComparisonPage, order: str) -> pd.DataFrame:
    """The classes with an object or a false alarm; those without objects go last."""
    table = page.comparison.per_class
    table = table[(table["support"] > 0) | (table[["fp"]].sum(axis=1) > 0)]
    keys = table[["ap"]].mean(axis=1), -_gap(table), -table["support"]
    return table.iloc[np.lexsort((-table["support"], keys[ORDERS.index(order)]))]


def _gap(table: pd.DataFrame) -> pd.Series:
    return table[["ap"]].max(axis=1) - table[["ap"]].min(axis=1)


def _widest_gap(page: ComparisonPage, table: pd.DataFrame) -> Lead:
    # A class with one or two objects swings from 0 to 1 by luck, so only common ones may be quoted.
    common = table[table["support"] >= min(ENOUGH_OBJECTS, table["support"].max())]
    name = str(_gap(common).sort_index().idxmax())
    ap = common["ap"].loc[name]
    if ap.max() == ap.min():
        return Lead(["The models have the same AP on every common class."])
    worst = page.model(str(ap.idxmin()))
    quoted = Span(name, worst.objects(equals("class", name)), int(common["support"][name]))
    gap = f": {ap.idxmax()} reaches an AP of {score(ap.max())} and {worst.name} {score(ap.min())}."
    return Lead(["Among the common classes, the models differ most on ", quoted, gap])


def _bars(page: ComparisonPage, table: pd.DataFrame, metric: str) -> Bars:
    def series(model: Model) -> Series:
        own = table.xs(model.name, axis=1, level="model")
        return Series(model.name, own[metric], model.color, *metric_rows(metric, own, model.key))

    return Bars(
        table.index.tolist(),
        [series(model) for model in page.models],
        maximum=1,
        support=table["support"],
        title=f"{TERMS[metric].label} by class",
    )


def _matrix(page: ComparisonPage, table: pd.DataFrame) -> Heatmap:
    matrix = as_matrix(_bars(page, table, "ap"), models_across=True)
    is_best = table["best"].to_numpy(object)[:, None] == np.array(page.names, object)
    marked = np.flatnonzero(is_best).tolist()
    return replace(
        matrix, title="", note=f"An outline marks each class's best model. {matrix.note}", marked=marked
    )


def _table(page: ComparisonPage, table: pd.DataFrame) -> Table:
    scores = {f"ap_{model.key}": table["ap", model.name] for model in page.models}
    data = pd.DataFrame(
        {"support": table["support"], "best": table["best"].astype(object).fillna("tie")} | scores
    )
    fields = [Field(f"ap_{m.key}", "score", m.name, page.terms["ap"].hint, m.objects()) for m in page.models]
    shared = [
        Field("class", "text"),
        Field("support", "count", opens=page.leader.objects()),
        Field("best", "text"),
    ]
    return Table([*shared, *fields], data, keys=["class"], search=["class", "best"])
