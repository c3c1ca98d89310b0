"""Overview: the verdict, the headline numbers and how they were made."""

from typing import Any

from msgspec.structs import replace

from detviz._support.formats import score
from detviz.analysis.metrics.registry import AP_HEADLINES, HEADLINES, RATES
from detviz.analysis.metrics.rounding import summary_to_show
from detviz.analysis.query import Filter
from detviz.charts.kinds import Block
from detviz.matching.notices import describe_cap
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS, words_for
from detviz.widgets.marks import (
    left_out_banner,
    metric_card,
    metric_fact,
    objects_filter,
)
from detviz.widgets.report.benchmarks import benchmark_tables, other_scores
from detviz.widgets.report.verdict import scores_all_tie, slice_misses, verdict
from detviz.widgets.shell.blocks import (
    Button,
    Card,
    Cards,
    Controls,
    Fact,
    Facts,
    Field,
    Later,
    Notices,
    Table,
)

__all__ = ["OPTION", "overview"]

OPTION = "intervals"


def overview(report: Report, options: dict[str, Any]) -> list[Block]:
    notices = report.notices
    return [
        *left_out_banner(report),
        verdict(report),
        *_headlines(report, options),
        *other_scores(report),
        *([Notices(notices)] if notices else []),
        *_weak_slices(report),
        _metrics(report),
        *benchmark_tables(report),
        _settings(report),
    ]


def _headlines(report: Report, options: dict[str, Any]) -> list[Block]:
    """Intervals take a thousand evaluations, so they wait to be asked for."""
    summary = report.summary
    order = (*RATES, *AP_HEADLINES) if scores_all_tie(report) else HEADLINES
    terms = words_for(report).terms
    cards = {key: metric_card(key, summary, terms) for key in order}
    is_shown = bool(options.get(OPTION))
    toggle = Button(
        f"{'Hide' if is_shown else 'Show'} 95 % intervals", {"options": options | {OPTION: not is_shown}}
    )
    shown = Later(lambda: [_with_intervals(report, cards)], "Resampling the images 1,000 times…")
    return [shown if is_shown else Cards(list(cards.values())), Controls([toggle])]


def _with_intervals(report: Report, cards: dict[str, Card]) -> Cards:
    table = report.intervals()
    spans = {key: f"{score(table['low'][key])} to {score(table['high'][key])}" for key in cards}
    return Cards([replace(card, note=f"{spans[key]}\n{card.note}") for key, card in cards.items()])


def _weak_slices(report: Report) -> list[Block]:
    slices = report.weak_slices()
    if slices.empty:
        return []
    found = [row for _, row in slices.iterrows()]
    shown = slices.drop(columns="where").assign(
        interval=[f"{row['low']:.2f}–{row['high']:.2f}" for row in found],
        objects_lost=slices["objects_lost"].round(),
    )
    fields = [
        Field("slice", "text", "Slice"),
        Field("support", "count", opens=[objects_filter().narrowed(*row["where"]) for row in found]),
        Field("fn", "count", "Missed", opens=[slice_misses(row) for row in found]),
        Field("recall", bar=TERMS["recall"].color),
        Field(
            "interval", "number", "95 % interval", "A 95 % interval for the recall, with images as the unit."
        ),
        Field("baseline_recall", label="Elsewhere", hint="The recall that this slice is measured against."),
        Field(
            "objects_lost",
            "number",
            "Lost",
            "How many more objects it misses here than at the recall elsewhere.",
        ),
    ]
    return [Table(fields, shown, title="Where it fails", page_size=4)]


def _metrics(report: Report) -> Facts:
    terms = words_for(report).terms
    facts = [
        metric_fact(str(key), value, terms)
        for key, value in summary_to_show(report.view.matching, report.summary).items()
        if key not in HEADLINES  # which the cards show
    ]
    return Facts(facts, title="More metrics")


def _settings(report: Report) -> Facts:
    view = report.view
    matching, setting = view.matching, view.point.setting
    predictions = int(view.scope.includes[matching.predictions.image].sum())
    images, objects = int(view.scope.includes.sum()), len(view.regular)
    chosen = "best F1" if setting == "auto" else "per class" if isinstance(setting, dict) else "fixed"
    threshold = words_for(report).terms["iou_threshold"]
    facts = [
        Fact("Model", report.model),
        Fact("Data set", matching.data.name),
        Fact("Images", f"{images:,}", opens=Filter("images"), count=images),
        Fact("Objects", f"{objects:,}", TERMS["support"].hint, objects_filter(), objects),
        Fact("Predictions", f"{predictions:,}", "At any score.", Filter("detections"), predictions),
        Fact("Classes", f"{matching.classes:,}"),
        Fact("Protocol", matching.protocol.title, "The benchmark whose rules govern every number."),
        Fact("Geometry", matching.data.geometry.name),
        Fact(threshold.label, f"{report.iou_threshold:.2f}", threshold.hint),
        Fact("Confidence", chosen, TERMS["confidence"].hint),
        Fact("Cap", describe_cap(matching), "The most predictions that count."),
        Fact(
            "Error order",
            matching.settings.error_order.replace("_", " "),
            "Which error type is tested first.",
        ),
    ]
    return Facts(facts, title="Model, data set and settings")
