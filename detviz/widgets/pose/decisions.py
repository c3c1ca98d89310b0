"""The sections of the metrics on yes-or-no labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from detviz._support.formats import score
from detviz.charts.kinds import Block, Curve, Heatmap, Lines
from detviz.pose import metrics
from detviz.widgets.pose.layouts import OUTCOME_TERMS
from detviz.widgets.pose.study import Options, Run, Study
from detviz.widgets.shell.blocks import Controls, Empty, Lead, Span

__all__ = ["confusion", "curves"]

MOST_POINTS = 200  # of a drawn curve; an hour of video gives one for each frame


def confusion(study: Study, options: Options) -> Sequence[Block]:
    counts = {run: run.of(study.summary()).iloc[0] for run, _ in study.standings}
    best, own = next(iter(counts.items()))
    sentence: list[str | Span] = [
        Span(best.name, best.worst()),
        " says yes wrongly ",
        study.counted(own["fp"], "time", study.points("fp", **best.keys)),
        " and no wrongly ",
        study.counted(own["fn"], "time", study.points("fn", **best.keys)),
        ", in ",
        study.counted(own["support"], "decision", study.points(**best.keys)),
        ".",
    ]
    return [Lead(sentence), *(_matrix(study, run, own) for run, own in counts.items())]


def curves(study: Study, options: Options) -> Sequence[Block]:
    control, group_by = study.grouping(options, "curves_by", pooled_first=True)
    best, value = study.standings[0]
    if np.isnan(value):
        return [Empty("The ground truth has too few kinds of answer for a curve.")]
    threshold = best.of(study.summary())["optimal_threshold"].iloc[0]
    sentence: list[str | Span] = [
        Span(best.name, best.worst()),
        " reaches ",
        Span(f"{study.metric.headline.upper()}\N{NO-BREAK SPACE}{score(value)}"),
        f", and does best with a threshold of {score(threshold)}.",
    ]
    return [Lead(sentence), *([Controls([control])] if study.groupings else []), _curves(study, group_by)]


def _matrix(study: Study, run: Run, counts: pd.Series) -> Heatmap:
    outcomes = ["tp", "fn", "fp", "tn"]
    return Heatmap(
        ["yes", "no"],
        ["yes", "no"],
        [0, 0, 1, 1],
        [0, 1, 0, 1],
        counts[outcomes].to_numpy(int),
        study.count_format,
        "True",
        "Predicted",
        legend={OUTCOME_TERMS[outcome].label: OUTCOME_TERMS[outcome].color for outcome in outcomes},
        tones=np.arange(len(outcomes)),
        opens=[study.points(outcome, **run.keys) for outcome in outcomes],
        contrast=0,
        title=run.name,
        half=True,
    )


def _curves(study: Study, group_by: list[str]) -> Lines:
    assert isinstance(study.metric, metrics.DecisionCurve)
    x, y = study.metric.axes
    points, scores = study.result.curves(group_by), study.scores(*group_by)

    def curve(run: Run, group: dict[str, str]) -> Curve:
        chosen = Run(run.keys | group, run.color)
        own, area = _thinned(chosen.of(points), x, y), chosen.of(scores)[study.metric.headline].max()
        name = f"{chosen.name} ({score(area)})"
        return Curve(name, own[x], own[y], None if group else run.color, opens=run.worst(**group))

    groups = [{name: value} for name in group_by for value in study.result.choices(name)] or [{}]
    return Lines(
        [curve(run, group) for group in groups for run in study.runs],
        x.replace("_", " ").capitalize(),
        y.replace("_", " ").capitalize(),
        diagonal=isinstance(study.metric, metrics.RocAuc),
        title="ROC curve" if isinstance(study.metric, metrics.RocAuc) else "Precision-recall curve",
        note=f"{study.metric.title} is in brackets.",
    )


def _thinned(curve: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Points at even steps along the curve, which keeps its corners, and both its ends."""
    if len(curve) <= MOST_POINTS:
        return curve
    travelled = curve[[x, y]].diff().abs().sum(axis=1).cumsum().to_numpy()
    steps = np.searchsorted(travelled, np.linspace(0, travelled[-1], MOST_POINTS))
    return curve.iloc[np.unique([*steps, len(curve) - 1])]
