"""The sections that go image by image."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from detviz.analysis.query import Filter, between, equals, select
from detviz.charts.colors import MUTED
from detviz.charts.kinds import Bars, Block, ColumnChart, Series
from detviz.widgets.comparison.grouped import MOST_SIDE_BY_SIDE, legible
from detviz.widgets.comparison.page import IMAGES, ComparisonPage, Model
from detviz.widgets.glossary import TERMS
from detviz.widgets.shell.blocks import Field, Gallery, Lead, Span, Switch, Table
from detviz.widgets.wording import counted, leaders

__all__ = ["analysis", "comparison", "to_inspect"]

DISPUTED = Filter(IMAGES, (between("spread", 0.3),))
HARD = Filter(IMAGES, (between("best_f1", None, 0.5),))
TIED = Filter(IMAGES, (equals("standing", "tied", label="Highest F1 is shared"),))


def comparison(page: ComparisonPage) -> Sequence[Block]:
    roomy = len(page.models) <= MOST_SIDE_BY_SIDE
    scores = [
        Field(f"f1_{m.key}", label=m.name, hint=TERMS["f1"].hint, bar=m.color * roomy) for m in page.models
    ]
    fields = [
        Field("file_name", "text"),
        Field("support", "count", opens=page.leader.objects()),
        Field("spread", label="Spread"),
        *scores,
    ]
    sentence: list[str | Span] = [
        "F1 differs by 0.3 or more between the models on ",
        _counted(page, DISPUTED),
        f" of {len(page.table(IMAGES)):,}. Open one to see the truth beside every model's predictions.",
    ]
    table = Table(
        fields,
        rows=select(IMAGES),
        keys=["image"],
        search=["file_name"],
        sort="spread",
        descending=True,
        title="F1 by image",
        page_size=15,
    )
    return [Lead(sentence), table]


def analysis(page: ComparisonPage) -> Sequence[Block]:
    opens = [*(select(IMAGES, best=model.name) for model in page.ranked), TIED]
    counts = [page.count(rows) for rows in opens]
    most = int(np.argmax(counts[:-1]))
    sentence = [
        *leaders(pd.Series(counts[:-1], [model.name for model in page.ranked]), "has", "have"),
        " the highest F1 on ",
        _counted(page, opens[most]),
        "; on ",
        _counted(page, TIED),
        " the highest is shared.",
    ]
    wins = Series("Images won", counts, [*(model.color for model in page.ranked), MUTED], opens)
    return [
        Lead(sentence if counts[most] else ["No model has the highest F1 by itself on any image."]),
        Bars([*(model.name for model in page.ranked), "Tied"], [wins], "count", title="Images won by F1"),
        _distribution(page),
    ]


def to_inspect(page: ComparisonPage) -> Sequence[Block]:
    leader = page.leader
    behind = Filter(IMAGES, (equals(f"place_{leader.key}", "behind", label=f"{leader.name} falls behind"),))
    sentence: list[str | Span] = [
        "The models disagree widely on ",
        _counted(page, DISPUTED),
        ", none reaches an F1 of 0.5 on ",
        _counted(page, HARD),
        f", and another model beats {leader.name} on ",
        _counted(page, behind),
        ".",
    ]
    more = f" Tiles show {MOST_SIDE_BY_SIDE} models; open one for all." * (
        len(page.models) > MOST_SIDE_BY_SIDE
    )

    def gallery(rows: Filter, column: str, descending: bool, note: str) -> list[Block]:
        return [Gallery(rows, {note: (column, descending)}, note=note + more)]

    cases = {
        "Biggest disagreement": gallery(DISPUTED, "spread", True, "The widest spread of F1 first."),
        "Hard for all": gallery(HARD, "best_f1", False, "The lowest best F1 first. Check the labels too."),
        f"{leader.name} falls behind": gallery(
            behind, f"gap_{leader.key}", True, "The widest gap in F1 first."
        ),
    }
    return [Lead(sentence), Switch(dict(cases), title="Images")]


def _counted(page: ComparisonPage, rows: Filter) -> Span:
    return counted(page.count(rows), "image", rows)


def _distribution(page: ComparisonPage) -> Block:
    edges = list(pairwise(np.arange(6) / 5))
    labels = [f"{low:g}–{high:g}" for low, high in edges]

    def bins(model: Model) -> list[Filter]:
        return [
            Filter(IMAGES, (between(f"f1_{model.key}", low, high if high < 1 else None),))
            for low, high in edges
        ]

    series = [Series(m.name, [page.count(rows) for rows in bins(m)], m.color, bins(m)) for m in page.models]
    note = "An image with no object and no prediction has no F1."
    return legible(ColumnChart(labels, series, "count", x_label="F1", title="Images by their F1", note=note))
