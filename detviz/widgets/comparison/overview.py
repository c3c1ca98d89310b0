"""The sections that speak of whole models: which leads, by which metrics, and with what counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.formats import formatted, score, signed
from detviz.analysis.comparison.leaderboard import best_of
from detviz.analysis.metrics.registry import AP_HEADLINES, HEADLINES, METRICS, OUTCOMES, RATES
from detviz.analysis.metrics.rounding import rounded_confidence
from detviz.analysis.query import select
from detviz.charts.kinds import Bars, Block, Curve, Lines
from detviz.matching.notices import describe_cap
from detviz.widgets.comparison import lead
from detviz.widgets.comparison.grouped import MOST_SIDE_BY_SIDE, metric_bars
from detviz.widgets.comparison.page import IMAGES, ComparisonPage, Model
from detviz.widgets.comparison.strengths import strengths
from detviz.widgets.glossary import TERMS
from detviz.widgets.marks import (
    metric_rows,
    term_series,
)
from detviz.widgets.miss_rate import miss_rate_chart, miss_rate_curve
from detviz.widgets.shell.blocks import (
    Button,
    Card,
    Cards,
    Controls,
    Fact,
    Facts,
    Field,
    Later,
    Lead,
    Notices,
    Span,
    Table,
)
from detviz.widgets.wording import counted, joined, leaders

__all__ = ["LEAD_SECTION", "key_metrics", "outcome_counts", "overview"]

LEAD_SECTION = "Is the lead real?"
RESAMPLED_UNASKED = 400_000  # predictions times scopes: a few seconds, for which the kernel answers nothing


def overview(page: ComparisonPage) -> Sequence[Block]:
    notices = page.comparison.notices
    return [
        _outcome(page),
        Cards([_card(page, model) for model in page.ranked]),
        *_verdict_and_strengths(page),
        Facts(_data_set(page), title="Data set", half=True),
        Facts(_settings(page), title="Shared settings", half=True),
        *([Notices(notices)] if notices else []),
    ]


def key_metrics(page: ComparisonPage) -> Sequence[Block]:
    ranking, models = page.comparison.ranking, page.ranked
    confidences = [
        rounded_confidence(page.report(m).view.matching, ranking["confidence"][m.name]) for m in models
    ]
    table = ranking[["delta", *HEADLINES]].assign(confidence=confidences)

    def field(metric: str) -> Field:
        opens = [model.opens(metric) for model in models]
        return Field(metric, label="mAP" if metric == "map" else "", opens=opens)

    bars = (
        metric_bars(page, AP_HEADLINES, "Over all confidences", half=True),
        metric_bars(page, RATES, "At the confidence", half=True),
    )
    fields = [Field("model", "text"), field("map"), Field("delta", "delta"), *map(field, HEADLINES[1:])]
    return [
        _best_by_metric(ranking[list(HEADLINES)]),
        Table([*fields, Field("confidence", "exact")], table, title="Every model"),
        *(bars if len(models) <= MOST_SIDE_BY_SIDE else []),
        _tradeoff(page),
        *([_miss_rates(page)] if page.has_objects else []),
    ]


def outcome_counts(page: ComparisonPage) -> Sequence[Block]:
    ranking, models = page.comparison.ranking, page.ranked
    names = [model.name for model in models]
    opens = {outcome: [model.opens(outcome) for model in models] for outcome in OUTCOMES}
    series = [term_series(o, ranking[o], opens[o]) for o in OUTCOMES]
    finder, quietest = page.model(str(ranking["tp"].idxmax())), page.model(str(ranking["fp"].idxmin()))
    table = ranking[list(OUTCOMES)].assign(false_alarms_per_image=ranking["fp"] / len(page.table(IMAGES)))
    fields = [Field(o, "count", f"{TERMS[o].label}s", opens=opens[o]) for o in OUTCOMES]
    sentence: list[str | Span] = [
        *leaders(ranking["tp"], "finds", "find"),
        " the most, with ",
        counted(ranking["tp"].max(), "true positive", finder.opens("tp")),
        ". ",
        *leaders(-ranking["fp"], "raises", "raise"),
        " the fewest false alarms, with ",
        counted(ranking["fp"].min(), "false positive", quietest.opens("fp")),
        ".",
    ]
    return [
        Lead(sentence),
        Bars(
            names,
            series,
            "count",
            stacked=len(models) > MOST_SIDE_BY_SIDE,
            title="Outcomes at the confidence",
        ),
        Table(
            [Field("model", "text"), *fields, Field("false_alarms_per_image")],
            table,
            title="Counts",
        ),
    ]


def _outcome(page: ComparisonPage) -> Lead:
    ranking = page.comparison.ranking
    best = score(ranking["map"].iloc[0])
    if not page.has_objects:
        return Lead([Span("No winner"), ": there are no objects to find here, so no model has a mAP."])
    if page.comparison.winner is None:
        level = ranking.index[ranking["rank"] == 1].tolist()
        return Lead([Span("Tie"), f": {joined(level)} share the highest mAP, {best}."])
    margin = score(-ranking["delta"].iloc[1])
    return Lead(
        [Span(page.leader.name), f" has the highest mAP, {best}, which is {margin} above {ranking.index[1]}."]
    )


def _card(page: ComparisonPage, model: Model) -> Card:
    row: Any = page.comparison.ranking.loc[model.name]
    first = "Highest mAP" if page.comparison.winner else "Tie"
    standing = first if row["rank"] == 1 else f"{signed(row['delta'])} from best"
    opens, count = metric_rows("map", row, model.key)
    return Card(
        model.name,
        score(row["map"]),
        f"{model.name}\nmAP: {page.terms['map'].hint}",
        standing if page.has_objects else "",
        opens,
        int(count),
        model.color,
        float(np.nan_to_num(row["map"])),
    )


def _verdict_and_strengths(page: ComparisonPage) -> list[Block]:
    if not page.has_objects:
        return []
    has_winner = page.comparison.winner is not None
    predictions = sum(len(report.view.matching.predictions) for report in page.comparison.reports.values())
    if predictions * (1 + len(page.comparison.scopes)) <= RESAMPLED_UNASKED:
        return [*(lead.banners(page) if has_winner else []), *strengths(page)]
    ask = Controls([Button(LEAD_SECTION, {"section": LEAD_SECTION})])
    return [*[ask] * has_winner, Later(lambda: strengths(page), "Comparing by size, class and image…")]


def _data_set(page: ComparisonPage) -> list[Fact]:
    view, images = page.report(page.leader).view, len(page.table(IMAGES))
    classes = np.count_nonzero(page.comparison.per_class["support"])
    return [
        Fact("Ground truth", view.data.name),
        Fact("Images", f"{images:,}", opens=select(IMAGES), count=images),
        Fact(
            "Objects",
            f"{len(view.regular):,}",
            TERMS["support"].hint,
            page.leader.objects(),
            len(view.regular),
        ),
        Fact("Classes with objects", f"{classes:,}"),
    ]


def _settings(page: ComparisonPage) -> list[Fact]:
    report = page.report(page.leader)
    setting, matching = _shared_confidence(page), report.view.matching
    chosen = "each model's best F1" if setting == "auto" else "per class" if setting else "each model's own"
    threshold = page.terms["iou_threshold"]
    return [
        Fact("Protocol", matching.protocol.title, "The benchmark whose rules govern every number."),
        Fact("Geometry", matching.data.geometry.name),
        Fact(f"{threshold.label} threshold", f"{report.iou_threshold:.2f}", threshold.hint),
        Fact(
            "Confidence",
            formatted(setting, "exact") if isinstance(setting, float) else chosen,
            TERMS["confidence"].hint,
        ),
        Fact("Cap", describe_cap(matching), "The most predictions that are scored."),
    ]


def _shared_confidence(page: ComparisonPage) -> Any:
    """The models' setting, or None if they differ in it."""
    first, *others = (page.report(model).view.point.setting for model in page.models)
    return first if all(other == first for other in others) else None


def _best_by_metric(scores: pd.DataFrame) -> Lead:
    best = best_of(scores.T).dropna()
    if best.empty:
        return Lead(["No model is ahead of the others on any metric."])
    parts: list[str | Span] = []
    for name in best.unique():
        won = [METRICS[str(metric)].name for metric in best.index[best == name]]
        parts += [
            Span(name),
            f" is best on {'every metric' if len(won) == scores.shape[1] else joined(won)}. ",
        ]
    return Lead(parts)


def _miss_rates(page: ComparisonPage) -> Lines:
    curves = [
        miss_rate_curve(page.report(model), model.name, model.color, model.key) for model in page.models
    ]
    return miss_rate_chart(curves, [page.report(model) for model in page.models])


def _tradeoff(page: ComparisonPage) -> Lines:
    def curve(model: Model) -> Curve:
        table = page.report(model).confidence_curve
        return Curve(model.name, table.index, table["f1"], model.color)

    setting = _shared_confidence(page)
    return Lines(
        [curve(model) for model in page.models],
        "Confidence",
        "F1",
        marker=setting if isinstance(setting, float) else None,
        sets="confidence",
        title="F1 by confidence",
        note="Models score on different scales, so one confidence rarely suits them all.",
    )
