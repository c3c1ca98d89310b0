"""The sections that pool frames: scores by group, by label and camera, and their distribution."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from detviz._support.formats import percent, score
from detviz.analysis.query import between, equals, select
from detviz.charts.colors import ORANGE
from detviz.charts.kinds import Bars, Block, ColumnChart, Heatmap, Series
from detviz.pose.metrics import BoneLength
from detviz.pose.survey import ERROR_BINS
from detviz.widgets.pose.layouts import OUTCOME_TERMS
from detviz.widgets.pose.study import FRAMES, POINTS, Options, Run, Study
from detviz.widgets.shell.blocks import Card, Cards, Controls, Empty, Field, Lead, Notices, Span, Table
from detviz.widgets.wording import joined, plural

__all__ = ["NOTHING_SCORED", "distribution", "heat_map", "overview"]

NOTHING_SCORED = Empty("No value could be scored here.")
ROWS_PER_PAGE = 25  # a heat map that pages starts with its worst labels
MEASURED = {"bone_length": "Lengths", "distance_error": "Distances"}


def overview(study: Study, options: Options) -> Sequence[Block]:
    control, group_by = study.grouping(options, "group_by")
    notices = study.result.notices
    cards = [_card(study, *standing) for standing in study.standings]
    if len(cards) == 1:
        cards += [card for dimension in study.groupings[:3] for card in _weakest(study, dimension)]
    grouped: list[Block] = [Controls([control])] if study.groupings else []
    if group_by:
        grouped.append(_score_bars(study, group_by[0]))
    # Lengths of different bones do not pool, so that metric's table has its headline alone.
    table = study.scores(*group_by) if isinstance(study.metric, BoneLength) else study.summary(*group_by)
    grouped.append(_table(study, table, "Summary"))
    return [_standing(study), Cards(cards), *grouped, *([Notices(notices)] if notices else [])]


def heat_map(study: Study, options: Options) -> Sequence[Block]:
    headline, table = study.metric.headline, study.scores("label", "camera")
    cells = pd.concat([run.of(table).assign(run=at) for at, run in enumerate(study.runs)])
    cells = cells.dropna(subset=headline)
    if cells.empty:
        return [NOTHING_SCORED]
    labels, cameras = study.result.choices("label"), study.result.choices("camera")
    if len(labels) > ROWS_PER_PAGE:
        labels = _worst_first(study, cells, "label")
    row = pd.Index(labels).get_indexer(cells["label"])
    column = cells["run"].to_numpy() * len(cameras) + pd.Index(cameras).get_indexer(cells["camera"])
    places = zip(cells["run"], cells["label"], cells["camera"], strict=True)
    opens = [study.runs[run].worst(label=label, camera=camera) for run, label, camera in places]
    worst = int(np.argmax(study.badness(cells[headline])))
    cell = cells.iloc[worst]
    spot = f"{cell['label']} in {cell['camera']}" if len(cameras) > 1 else cell["label"]
    sentence: list[str | Span] = [
        "The weakest spot is ",
        Span(spot, opens[worst]),
        f": {study.runs[cell['run']].name} scores {score(cell[headline])} there.",
    ]
    chart = Heatmap(
        labels,
        [_column_name(study, run, camera) for run in study.runs for camera in cameras],
        row,
        column,
        cells[headline],
        legend={"": ORANGE},
        opens=opens,
        marked=[worst],
        inverted=study.metric.higher_is_better,
        title=study.metric.title,
        note="A stronger colour is worse. Click a cell for its points, the worst first.",
    )
    return [Lead(sentence), chart]


def distribution(study: Study, options: Options) -> Sequence[Block]:
    if study.metric.is_flag:
        return _frames_by_error(study)
    control, group_by = study.grouping(options, "distribution_by")
    sentence, *charts = _quantiles(study, group_by)
    return [sentence, *([Controls([control])] if study.groupings else []), *charts]


def _column_name(study: Study, run: Run, camera: str) -> str:
    if len(study.runs) == 1:
        return camera
    return f"{run.name} · {camera}" if "camera" in study.groupings else run.name


def _standing(study: Study) -> Lead:
    (best, value), *others = study.standings
    if np.isnan(value):
        return Lead([f"{study.metric.title} is undefined here: too little could be scored."])
    leader = Span(best.name, best.worst())
    if not others or np.isnan(others[0][1]):
        points = study.counted(_points(study, best), "point", study.points(**best.keys))
        return Lead([leader, " scores ", Span(score(value)), " on ", points, f". {_direction(study)}"])
    second, behind = others[0]
    if behind == value:
        level = joined([run.name for run, own in study.standings if own == value])
        return Lead([Span(level), f" tie at {score(value)}."])
    against = f" does best, with {score(value)} against {score(behind)} for "
    return Lead([leader, against, Span(second.name, second.worst()), f". {_direction(study)}"])


def _direction(study: Study) -> str:
    return f"{'Higher' if study.metric.higher_is_better else 'Lower'} is better."


def _points(study: Study, run: Run) -> int:
    return int(run.of(study.result.tracks)["count"].sum())


def _card(study: Study, run: Run, value: float) -> Card:
    note = f"over {plural(_points(study, run), 'point')}"
    hint, meter = f"{study.metric.title} of {run.name}.", _meter(study, value)
    return Card(run.name, score(value), hint, note, run.worst(), color=run.color, meter=meter)


def _weakest(study: Study, dimension: str) -> list[Card]:
    """For a result with one algorithm, which has no rival to stand beside."""
    scores = study.scores(dimension).set_index(dimension)[study.metric.headline].dropna()
    if scores.empty:
        return []
    name = scores.index[study.badness(scores).argmax()]
    opens, meter = study.runs[0].worst(**{dimension: name}), _meter(study, scores[name])
    return [Card(f"Weakest {dimension}", score(scores[name]), "", name, opens, meter=meter)]


def _meter(study: Study, value: float) -> float | None:
    return float(np.nan_to_num(value)) if study.metric.higher_is_better else None


def _worst_first(study: Study, scores: pd.DataFrame, dimension: str) -> list[str]:
    mean = scores.groupby(dimension, sort=False)[study.metric.headline].mean()
    return mean.index[np.argsort(-study.badness(mean), kind="stable")].tolist()


def _score_bars(study: Study, dimension: str) -> Bars:
    headline, table = study.metric.headline, study.scores(dimension)
    groups = _worst_first(study, table, dimension)
    return Bars(
        groups,
        [_series(run, table, dimension, groups, headline) for run in study.runs],
        key=dimension,
        maximum=1 if study.metric.higher_is_better else None,
        page_size=24,
        title=f"{study.metric.title} by {dimension}",
        note="Worst first.",
    )


def _series(
    run: Run, table: pd.DataFrame, dimension: str, groups: list[str], value: str, *ends: str
) -> Series:
    own = run.of(table).set_index(dimension).reindex(groups)
    opens = [run.worst(**{dimension: group}) for group in groups]
    return Series(run.name, own[value], run.color, opens, None, *(own[end] for end in ends))


def _table(study: Study, table: pd.DataFrame, title: str) -> Table:
    names = [str(name) for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    worst = select(POINTS if "label" in names else FRAMES)

    def field(column: str) -> Field:
        if column in names:
            return Field(column, "text")
        if column in ("count", "support"):
            return Field(column, study.count_format, opens=study.points())
        if column in OUTCOME_TERMS:
            label = column.upper() if len(column) == 2 else ""
            return Field(column, study.count_format, label, opens=study.points(column))
        return Field(column, opens=worst if column in (study.metric.headline, "median") else None)

    return Table([field(str(column)) for column in table], table, keys=names, search=names, title=title)


def _quantiles(study: Study, group_by: list[str]) -> list[Block]:
    table = study.distribution(*group_by)
    if not table["count"].any():
        return [NOTHING_SCORED]
    widest = table.iloc[(table["q95"] - table["q05"]).argmax()]
    run = next(run for run in study.runs if all(widest[key] == name for key, name in run.keys.items()))
    group = {dimension: widest[dimension] for dimension in group_by}
    noun = MEASURED.get(study.metric.name, "Scores")
    sentence: list[str | Span] = [
        f"{noun} spread most for ",
        Span(" on ".join([run.name, *group.values()]), run.worst(**group)),
        f": nine in ten lie between {score(widest['q05'])} and {score(widest['q95'])}.",
    ]
    if group_by:
        groups = (
            table.groupby(group_by[0], sort=False)["q95"].max().sort_values(ascending=False).index.tolist()
        )
        series = [_series(run, table, group_by[0], groups, "median", "q05", "q95") for run in study.runs]
    else:
        groups, colors = [run.name for run in study.runs], [run.color for run in study.runs]
        opens = [run.worst() for run in study.runs]
        ranked = pd.concat([run.of(table) for run in study.runs])
        series = [Series("Median", ranked["median"], colors, opens, None, ranked["q05"], ranked["q95"])]
    note = "A bar is the median; its whisker runs from the 5th to the 95th percentile."
    bars = Bars(groups, series, page_size=24, title=noun, note=note)
    return [Lead(sentence), bars, _table(study, table, "Percentiles")]


def _frames_by_error(study: Study) -> list[Block]:
    bins = [equals("error", 0), *(between("error", *ends) for ends in pairwise([*ERROR_BINS, None]))]

    def series(run: Run) -> Series:
        frames = run.of(study.survey.bins).groupby("bin")["frames"].sum()
        shares, opens = (frames / frames.sum()).to_numpy(), [run.worst().narrowed(each) for each in bins]
        if study.examples:
            return Series(run.name, shares, run.color, [None, *opens[1:]])
        return Series(run.name, shares, run.color, opens, frames)

    shares = [series(run) for run in study.runs]
    flawless = [f"{percent(own.values[0])} for {own.name}" for own in shares]
    chart = ColumnChart(
        ["none", *(f"{100 * low:.0f}–{100 * high:.0f} %" for low, high in pairwise([*ERROR_BINS, 1]))],
        shares,
        "percent",
        x_label=study.metric.error_title,
        title="Frames by their error",
        note="Each subject in each camera counts as a frame.",
    )
    return [Lead([f"The share of frames without any error is {joined(flawless)}."]), chart]
