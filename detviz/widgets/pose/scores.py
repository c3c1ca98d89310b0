"""The sections that pool frames: scores by group, by label and camera, and their distribution."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from detviz._support.formats import percent, score
from detviz.analysis.query import between, equals, select
from detviz.charts.colors import ORANGE
from detviz.charts.kinds import Bars, Block, ColumnChart, Heatmap, Series
from detviz.pose.frame_summary import ERROR_BINS
from detviz.pose.metrics.definitions import BoneLength
from detviz.widgets.pose.analysis import FRAMES, POINTS, Method, Options, PoseAnalysis
from detviz.widgets.pose.layouts import OUTCOME_TERMS
from detviz.widgets.shell.blocks import Card, Cards, Controls, Empty, Field, Lead, Notices, Span, Table
from detviz.widgets.wording import joined, plural

__all__ = ["NOTHING_SCORED", "distribution", "heat_map", "overview"]

NOTHING_SCORED = Empty("No value could be scored here.")
ROWS_PER_PAGE = 25  # a heat map that pages starts with its worst labels
MEASURED = {"bone_length": "Lengths", "distance_error": "Distances"}


def overview(analysis: PoseAnalysis, options: Options) -> Sequence[Block]:
    control, group_by = analysis.grouping(options, "group_by")
    notices = analysis.result.notices
    cards = [_card(analysis, *standing) for standing in analysis.leaderboard]
    if len(cards) == 1:
        cards += [card for dimension in analysis.groupings[:3] for card in _weakest(analysis, dimension)]
    grouped: list[Block] = [Controls([control])] if analysis.groupings else []
    if group_by:
        grouped.append(_score_bars(analysis, group_by[0]))
    # Lengths of different bones do not pool, so that metric's table has its headline alone.
    table = (
        analysis.scores(*group_by) if isinstance(analysis.metric, BoneLength) else analysis.summary(*group_by)
    )
    grouped.append(_table(analysis, table, "Summary"))
    return [_verdict(analysis), Cards(cards), *grouped, *([Notices(notices)] if notices else [])]


def heat_map(analysis: PoseAnalysis, options: Options) -> Sequence[Block]:
    headline, table = analysis.metric.headline, analysis.scores("label", "camera")
    cells = pd.concat([method.of(table).assign(method=at) for at, method in enumerate(analysis.methods)])
    cells = cells.dropna(subset=headline)
    if cells.empty:
        return [NOTHING_SCORED]
    labels, cameras = analysis.result.choices("label"), analysis.result.choices("camera")
    if len(labels) > ROWS_PER_PAGE:
        labels = _worst_first(analysis, cells, "label")
    row = pd.Index(labels).get_indexer(cells["label"])
    column = cells["method"].to_numpy() * len(cameras) + pd.Index(cameras).get_indexer(cells["camera"])
    places = zip(cells["method"], cells["label"], cells["camera"], strict=True)
    opens = [analysis.methods[method].worst(label=label, camera=camera) for method, label, camera in places]
    worst = int(np.argmax(analysis.badness(cells[headline])))
    cell = cells.iloc[worst]
    spot = f"{cell['label']} in {cell['camera']}" if len(cameras) > 1 else cell["label"]
    sentence: list[str | Span] = [
        "The weakest spot is ",
        Span(spot, opens[worst]),
        f": {analysis.methods[cell['method']].name} scores {score(cell[headline])} there.",
    ]
    chart = Heatmap(
        labels,
        [_column_name(analysis, method, camera) for method in analysis.methods for camera in cameras],
        row,
        column,
        cells[headline],
        legend={"": ORANGE},
        opens=opens,
        marked=[worst],
        inverted=analysis.metric.higher_is_better,
        title=analysis.metric.title,
        note="A stronger colour is worse. Click a cell for its points, the worst first.",
    )
    return [Lead(sentence), chart]


def distribution(analysis: PoseAnalysis, options: Options) -> Sequence[Block]:
    if analysis.metric.is_flag:
        return _frames_by_error(analysis)
    control, group_by = analysis.grouping(options, "distribution_by")
    sentence, *charts = _quantiles(analysis, group_by)
    return [sentence, *([Controls([control])] if analysis.groupings else []), *charts]


def _column_name(analysis: PoseAnalysis, method: Method, camera: str) -> str:
    if len(analysis.methods) == 1:
        return camera
    return f"{method.name} · {camera}" if "camera" in analysis.groupings else method.name


def _verdict(analysis: PoseAnalysis) -> Lead:
    (best, value), *others = analysis.leaderboard
    if np.isnan(value):
        return Lead([f"{analysis.metric.title} is undefined here: too little could be scored."])
    leader = Span(best.name, best.worst())
    if not others or np.isnan(others[0][1]):
        points = analysis.counted(_points(analysis, best), "point", analysis.points(**best.keys))
        return Lead([leader, " scores ", Span(score(value)), " on ", points, f". {_direction(analysis)}"])
    second, behind = others[0]
    if behind == value:
        level = joined([method.name for method, own in analysis.leaderboard if own == value])
        return Lead([Span(level), f" tie at {score(value)}."])
    against = f" does best, with {score(value)} against {score(behind)} for "
    return Lead([leader, against, Span(second.name, second.worst()), f". {_direction(analysis)}"])


def _direction(analysis: PoseAnalysis) -> str:
    return f"{'Higher' if analysis.metric.higher_is_better else 'Lower'} is better."


def _points(analysis: PoseAnalysis, method: Method) -> int:
    return int(method.of(analysis.result.tracks)["count"].sum())


def _card(analysis: PoseAnalysis, method: Method, value: float) -> Card:
    note = f"over {plural(_points(analysis, method), 'point')}"
    hint, meter = f"{analysis.metric.title} of {method.name}.", _meter(analysis, value)
    return Card(method.name, score(value), hint, note, method.worst(), color=method.color, meter=meter)


def _weakest(analysis: PoseAnalysis, dimension: str) -> list[Card]:
    """For a result with one algorithm, which has no rival to stand beside."""
    scores = analysis.scores(dimension).set_index(dimension)[analysis.metric.headline].dropna()
    if scores.empty:
        return []
    name = scores.index[analysis.badness(scores).argmax()]
    opens, meter = analysis.methods[0].worst(**{dimension: name}), _meter(analysis, scores[name])
    return [Card(f"Weakest {dimension}", score(scores[name]), "", name, opens, meter=meter)]


def _meter(analysis: PoseAnalysis, value: float) -> float | None:
    return float(np.nan_to_num(value)) if analysis.metric.higher_is_better else None


def _worst_first(analysis: PoseAnalysis, scores: pd.DataFrame, dimension: str) -> list[str]:
    mean = scores.groupby(dimension, sort=False)[analysis.metric.headline].mean()
    return mean.index[np.argsort(-analysis.badness(mean), kind="stable")].tolist()


def _score_bars(analysis: PoseAnalysis, dimension: str) -> Bars:
    headline, table = analysis.metric.headline, analysis.scores(dimension)
    groups = _worst_first(analysis, table, dimension)
    return Bars(
        groups,
        [_series(method, table, dimension, groups, headline) for method in analysis.methods],
        key=dimension,
        maximum=1 if analysis.metric.higher_is_better else None,
        page_size=24,
        title=f"{analysis.metric.title} by {dimension}",
        note="Worst first.",
    )


def _series(
    method: Method, table: pd.DataFrame, dimension: str, groups: list[str], value: str, *ends: str
) -> Series:
    own = method.of(table).set_index(dimension).reindex(groups)
    opens = [method.worst(**{dimension: group}) for group in groups]
    return Series(method.name, own[value], method.color, opens, None, *(own[end] for end in ends))


def _table(analysis: PoseAnalysis, table: pd.DataFrame, title: str) -> Table:
    names = [str(name) for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    worst = select(POINTS if "label" in names else FRAMES)

    def field(column: str) -> Field:
        if column in names:
            return Field(column, "text")
        if column in ("count", "support"):
            return Field(column, analysis.count_format, opens=analysis.points())
        if column in OUTCOME_TERMS:
            label = column.upper() if len(column) == 2 else ""
            return Field(column, analysis.count_format, label, opens=analysis.points(column))
        return Field(column, opens=worst if column in (analysis.metric.headline, "median") else None)

    return Table([field(str(column)) for column in table], table, keys=names, search=names, title=title)


def _quantiles(analysis: PoseAnalysis, group_by: list[str]) -> list[Block]:
    table = analysis.distribution(*group_by)
    if not table["count"].any():
        return [NOTHING_SCORED]
    widest = table.iloc[(table["q95"] - table["q05"]).argmax()]
    method = next(
        method for method in analysis.methods if all(widest[key] == name for key, name in method.keys.items())
    )
    group = {dimension: widest[dimension] for dimension in group_by}
    noun = MEASURED.get(analysis.metric.name, "Scores")
    sentence: list[str | Span] = [
        f"{noun} spread most for ",
        Span(" on ".join([method.name, *group.values()]), method.worst(**group)),
        f": nine in ten lie between {score(widest['q05'])} and {score(widest['q95'])}.",
    ]
    if group_by:
        groups = (
            table.groupby(group_by[0], sort=False)["q95"].max().sort_values(ascending=False).index.tolist()
        )
        series = [
            _series(method, table, group_by[0], groups, "median", "q05", "q95") for method in analysis.methods
        ]
    else:
        groups, colors = (
            [method.name for method in analysis.methods],
            [method.color for method in analysis.methods],
        )
        opens = [method.worst() for method in analysis.methods]
        ranked = pd.concat([method.of(table) for method in analysis.methods])
        series = [Series("Median", ranked["median"], colors, opens, None, ranked["q05"], ranked["q95"])]
    note = "A bar is the median; its whisker runs from the 5th to the 95th percentile."
    bars = Bars(groups, series, page_size=24, title=noun, note=note)
    return [Lead(sentence), bars, _table(analysis, table, "Percentiles")]


def _frames_by_error(analysis: PoseAnalysis) -> list[Block]:
    bins = [equals("error", 0), *(between("error", *ends) for ends in pairwise([*ERROR_BINS, None]))]

    def series(method: Method) -> Series:
        frames = method.of(analysis.frame_summary.bins).groupby("bin")["frames"].sum()
        shares, opens = (frames / frames.sum()).to_numpy(), [method.worst().narrowed(each) for each in bins]
        if analysis.examples:
            return Series(method.name, shares, method.color, [None, *opens[1:]])
        return Series(method.name, shares, method.color, opens, frames)

    shares = [series(method) for method in analysis.methods]
    flawless = [f"{percent(own.values[0])} for {own.name}" for own in shares]
    chart = ColumnChart(
        ["none", *(f"{100 * low:.0f}–{100 * high:.0f} %" for low, high in pairwise([*ERROR_BINS, 1]))],
        shares,
        "percent",
        x_label=analysis.metric.error_title,
        title="Frames by their error",
        note="Each subject in each camera counts as a frame.",
    )
    return [Lead([f"The share of frames without any error is {joined(flawless)}."]), chart]
