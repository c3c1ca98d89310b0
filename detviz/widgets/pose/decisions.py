"""The sections of the metrics on yes-or-no labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from detviz._support.formats import score
from detviz.charts.kinds import Block, Curve, Heatmap, Lines
from detviz.pose.metrics.definitions import DecisionCurve, RocAuc
from detviz.widgets.pose.analysis import Method, Options, PoseAnalysis
from detviz.widgets.pose.layouts import OUTCOME_TERMS
from detviz.widgets.shell.blocks import Controls, Empty, Lead, Span

__all__ = ["confusion", "curves"]

MOST_POINTS = 200  # of a drawn curve; an hour of video gives one for each frame


def confusion(analysis: PoseAnalysis, options: Options) -> Sequence[Block]:
    counts = {method: method.of(analysis.summary()).iloc[0] for method, _ in analysis.leaderboard}
    best, own = next(iter(counts.items()))
    sentence: list[str | Span] = [
        Span(best.name, best.worst()),
        " says yes wrongly ",
        analysis.counted(own["fp"], "time", analysis.points("fp", **best.keys)),
        " and no wrongly ",
        analysis.counted(own["fn"], "time", analysis.points("fn", **best.keys)),
        ", in ",
        analysis.counted(own["support"], "decision", analysis.points(**best.keys)),
        ".",
    ]
    return [Lead(sentence), *(_matrix(analysis, method, own) for method, own in counts.items())]


def curves(analysis: PoseAnalysis, options: Options) -> Sequence[Block]:
    control, group_by = analysis.grouping(options, "curves_by", pooled_first=True)
    best, value = analysis.leaderboard[0]
    if np.isnan(value):
        return [Empty("The ground truth has too few kinds of answer for a curve.")]
    threshold = best.of(analysis.summary())["optimal_threshold"].iloc[0]
    sentence: list[str | Span] = [
        Span(best.name, best.worst()),
        " reaches ",
        Span(f"{analysis.metric.headline.upper()}\N{NO-BREAK SPACE}{score(value)}"),
        f", and does best with a threshold of {score(threshold)}.",
    ]
    return [
        Lead(sentence),
        *([Controls([control])] if analysis.groupings else []),
        _curves(analysis, group_by),
    ]


def _matrix(analysis: PoseAnalysis, method: Method, counts: pd.Series) -> Heatmap:
    outcomes = ["tp", "fn", "fp", "tn"]
    return Heatmap(
        ["yes", "no"],
        ["yes", "no"],
        [0, 0, 1, 1],
        [0, 1, 0, 1],
        counts[outcomes].to_numpy(int),
        analysis.count_format,
        "True",
        "Predicted",
        legend={OUTCOME_TERMS[outcome].label: OUTCOME_TERMS[outcome].color for outcome in outcomes},
        tones=np.arange(len(outcomes)),
        opens=[analysis.points(outcome, **method.keys) for outcome in outcomes],
        contrast=0,
        title=method.name,
        half=True,
    )


def _curves(analysis: PoseAnalysis, group_by: list[str]) -> Lines:
    assert isinstance(analysis.metric, DecisionCurve)
    x, y = analysis.metric.axes
    points, scores = analysis.result.curves(group_by), analysis.scores(*group_by)

    def curve(method: Method, group: dict[str, str]) -> Curve:
        chosen = Method(method.keys | group, method.color)
        own, area = _thinned(chosen.of(points), x, y), chosen.of(scores)[analysis.metric.headline].max()
        name = f"{chosen.name} ({score(area)})"
        return Curve(name, own[x], own[y], None if group else method.color, opens=method.worst(**group))

    groups = [{name: value} for name in group_by for value in analysis.result.choices(name)] or [{}]
    return Lines(
        [curve(method, group) for group in groups for method in analysis.methods],
        x.replace("_", " ").capitalize(),
        y.replace("_", " ").capitalize(),
        diagonal=isinstance(analysis.metric, RocAuc),
        title="ROC curve" if isinstance(analysis.metric, RocAuc) else "Precision-recall curve",
        note=f"{analysis.metric.title} is in brackets.",
    )


def _thinned(curve: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Points at even steps along the curve, which keeps its corners, and both its ends."""
    if len(curve) <= MOST_POINTS:
        return curve
    travelled = curve[[x, y]].diff().abs().sum(axis=1).cumsum().to_numpy()
    steps = np.searchsorted(travelled, np.linspace(0, travelled[-1], MOST_POINTS))
    return curve.iloc[np.unique([*steps, len(curve) - 1])]
