"""Overview: the verdict, the headline numbers and how they were made."""

from typing import Any

from detviz._support.formats import score
from detviz.analysis.metrics.registry import AP_HEADLINES, HEADLINES, RATES
from detviz.analysis.metrics.rounding import summary_to_show
from detviz.analysis.query import Filter
from detviz.charts.kinds import Block
from detviz.matching.notices import describe_cap
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS, Glossary, words_for
from detviz.widgets.marks import (
    metric_card,
    metric_fact,
    objects_filter,
)
from detviz.widgets.report.verdict import scores_all_tie, slice_misses, verdict
from detviz.widgets.shell.blocks import Cards, Fact, Facts, Field, Lead, Notices, Span, Table

__all__ = ["overview"]

COCO_KINDS = {"AP": "Average precision", "AR": "Average recall"}
COCO_SIZES = {"s": "up to 32² pixels", "m": "from 32² to 96² pixels", "l": "from 96² pixels"}


def overview(report: Report, _options: dict[str, Any]) -> list[Block]:
    notices = report.notices
    return [
        *_left_out(report),
        verdict(report),
        _headlines(report),
        *_beside_coco(report),
        *([Notices(notices)] if notices else []),
        *_weak_slices(report),
        _metrics(report),
        _coco_statistics(report),
        _settings(report),
    ]


def _left_out(report: Report) -> list[Block]:
    if not (left_out := report.data.left_out):
        return []
    name, reason = next(iter(left_out.items()))
    count = f"{len(left_out):,} of {len(left_out) + len(report.data.images):,} images"
    return [Lead([Span(f"These scores leave out {count}"), f". {name} {reason}."], tone="warn")]


def _headlines(report: Report) -> Cards:
    summary = report.summary
    order = (*RATES, *AP_HEADLINES) if scores_all_tie(report) else HEADLINES
    terms = words_for(report).terms
    return Cards([metric_card(key, summary, terms) for key in order])


def _beside_coco(report: Report) -> list[Block]:
    ours, theirs = report.summary["map"], report.coco_stats["AP"]
    if score(ours) == score(theirs):
        return []
    cap = describe_cap(report.view.matching)
    parts: list[str | Span] = [
        f"This mAP of {score(ours)} is under another cap on predictions ({cap}) than COCO's, which gives "
    ]
    return [Lead([*parts, Span(f"AP {score(theirs)}"), "."], quiet=True)]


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
    ]
    return Facts(facts, title="All metrics")


def _coco_statistics(report: Report) -> Facts:
    words = words_for(report)
    facts = [
        Fact(str(name), score(value), _coco_hint(str(name), words))
        for name, value in report.coco_stats.items()
    ]
    return Facts(facts, title="COCO statistics", note="By COCO's own protocol, as pycocotools prints them.")


def _coco_hint(name: str, words: Glossary) -> str:
    kind, rest = COCO_KINDS[name[:2]], name[2:]
    if rest in ("50", "75"):
        return f"{kind} at {words.measure} 0.{rest}."
    averaged = f"{kind} over {words.measure} thresholds from 0.50 to 0.95"
    if rest in COCO_SIZES:
        return f"{averaged}, on objects {COCO_SIZES[rest]}."
    return f"{averaged}, with at most {rest} predictions per image and class." if rest else f"{averaged}."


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
