"""Where each model leads, at a glance: by kind of score, by class and by image."""

from itertools import compress

import numpy as np
from msgspec.structs import replace

from detviz.analysis.comparison.leaderboard import best_of
from detviz.analysis.query import equals, select
from detviz.charts.colors import MUTED
from detviz.charts.kinds import Bars, Block, Heatmap, Series
from detviz.widgets.comparison.grouped import MOST_SIDE_BY_SIDE, as_matrix
from detviz.widgets.comparison.images import TIED
from detviz.widgets.comparison.page import IMAGES, ComparisonPage, Model
from detviz.widgets.glossary import TERMS
from detviz.widgets.marks import SIZE_NOTE, metric_rows

__all__ = ["strengths"]

SHOWN = ("ap75", "precision", "recall")


def strengths(page: ComparisonPage) -> list[Block]:
    return [_scores(page), *([_wins(page)] if len(page.models) <= MOST_SIDE_BY_SIDE else [])]


def _scores(page: ComparisonPage) -> Heatmap:
    sizes = page.comparison.per_size.query("support > 0")
    present = sizes.index.unique("size").tolist()
    scores = page.comparison.ranking[list(SHOWN)].join(sizes["ap"].unstack("size").reindex(columns=present))

    def series(model: Model) -> Series:
        row = page.comparison.ranking.loc[model.name]
        behind = [metric_rows(metric, row, model.key) for metric in SHOWN]
        behind += [metric_rows(f"ap_{size}", sizes.loc[model.name, size], model.key) for size in present]
        opens, counts = zip(*behind, strict=True)
        return Series(model.name, scores.loc[model.name], model.color, opens, counts)

    labels = [*(TERMS[metric].label for metric in SHOWN), *(f"AP, {size}" for size in present)]
    matrix = as_matrix(Bars(labels, [series(model) for model in page.ranked]))
    best = best_of(scores.T).to_numpy(object)
    is_best = best[:, None] == scores.index.to_numpy(object)
    leads = is_best.any(axis=0)
    return replace(
        matrix,
        title="Where each model leads",
        note=SIZE_NOTE if present else "",
        legend={"": ""} | {f"{m.name} is best": m.color for m in compress(page.ranked, leads)},
        tones=(is_best * np.cumsum(leads)).ravel(),
        contrast=0,
    )


def _wins(page: ComparisonPage) -> Bars:
    classes = page.comparison.per_class
    classes = classes[classes["support"] > 0]
    rows = slice(page.has_one_class, None)  # whoever wins the one class has won

    def series(model: Model | None) -> Series:
        won = classes[classes["best"] == model.name if model else classes["best"].isna()]
        images = select(IMAGES, best=model.name) if model else TIED
        opens = [
            (model or page.leader).objects(
                equals("class", *won.index, label="Classes won" if model else "Tied classes")
            ),
            images,
        ]
        name, color = (model.name, model.color) if model else ("Tied", MUTED)
        count = page.count(images)
        return Series(name, [len(won), count][rows], color, opens[rows], [won["support"].sum(), count][rows])

    return Bars(
        ["Classes, by AP", "Images, by F1"][rows],
        [series(model) for model in (*page.ranked, None)],
        "count",
        stacked=True,
        shares=True,
        title="Images won" if page.has_one_class else "Classes and images won",
    )
