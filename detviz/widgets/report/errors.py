"""Error decomposition: the six types of error, and what each costs."""

from typing import Any

from detviz._support.formats import percent
from detviz.analysis.errors.error_types import ERROR_TYPES
from detviz.analysis.query import equals
from detviz.charts.kinds import Bars, Block, Series
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS, words_for
from detviz.widgets.marks import (
    error_filter,
    error_mix,
    metric_filter,
    threshold,
)
from detviz.widgets.report.angles import angle_blocks
from detviz.widgets.report.joints import joint_blocks
from detviz.widgets.report.verdict import costliest_error
from detviz.widgets.shell.blocks import Field, Lead, Table
from detviz.widgets.wording import counted

__all__ = ["decomposition"]


def decomposition(report: Report, _options: dict[str, Any]) -> list[Block]:
    errors, by_class = report.errors, report.class_errors
    opens = [error_filter(error) for error in ERROR_TYPES]
    labels, colors = [TERMS[e].label for e in ERROR_TYPES], [TERMS[e].color for e in ERROR_TYPES]

    def gains(column: str, title: str, note: str) -> Bars:
        series = Series(TERMS[column].label, errors[column], colors, opens, errors["count"])
        return Bars(labels, [series], "delta", title=title, note=note, half=True)

    fields = [
        Field("error", "term", "Type"),
        Field("count", "count", opens=opens),
        Field("share", "percent", hint="Of all errors.", bar=TERMS["ignored"].color),
        Field("ap_gain", "delta"),
        Field("cumulative_ap_gain", "delta"),
    ]
    totals = by_class.sum(axis=1)
    busiest = by_class.loc[totals[totals > 0].sort_values(ascending=False, kind="stable").index]
    note = "Most errors first. A false positive counts under its predicted class." * (len(busiest) > 1)
    return [
        Lead(costliest_error(report)),
        gains("ap_gain", "AP gained by fixing one type", f"At {threshold(report)}, each type alone."),
        gains("cumulative_ap_gain", "AP gained, cumulative", "This type and all above it, up to AP 1."),
        *joint_blocks(report),
        Table(fields, errors, title="The six types"),
        *_within_supercategory(report),
        _why_counts_differ(report),
        *([error_mix(busiest, "class", "Error mix per class", note=note)] if len(busiest) else []),
        *_box_bias(report),
        *angle_blocks(report),
    ]


def _within_supercategory(report: Report) -> list[Block]:
    share, errors = report.errors_within_supercategory, report.errors["count"]["classification"]
    if not share >= 0:
        return []
    rows = error_filter("classification").narrowed(
        equals("within_supercategory", 1, label="Same supercategory")
    )
    within = counted(round(share * errors), "classification error", rows)
    rest = f", {percent(share)} of all, name another class of the object's own supercategory."
    return [Lead([within, rest])]


def _why_counts_differ(report: Report) -> Lead:
    summary = report.summary
    return Lead(
        [
            "These counts differ from the outcome counts (",
            counted(summary["fp"], "false positive", metric_filter("fp")),
            " and ",
            counted(summary["fn"], "false negative", metric_filter("fn")),
            "). AP ranks every prediction, so errors are counted at every score and the confidence does "
            "not move them. And an object is “missed outright” only if no wrong-class or loose "
            f"{words_for(report).shape} aims at it.",
        ],
        quiet=True,
    )


def _box_bias(report: Report) -> list[Block]:
    if not report.data.geometry.has_edges:
        return []
    bias = report.box_bias.query("tp > 0")
    if bias.empty:
        return []
    bias = bias.loc[
        bias.assign(plain=bias["finding"] == "").sort_values(["plain", "tp"], ascending=[True, False]).index
    ]
    fields = [
        Field("class", "text"),
        Field("tp", "count", "TP", opens=metric_filter("tp")),
        Field("width", "signed_percent", hint="How much wider than the truth the boxes are."),
        Field("height", "signed_percent", hint="How much taller than the truth the boxes are."),
        Field(
            "x", "signed_percent", "Right", "How far the centre lies to the right, as a share of the width."
        ),
        Field("y", "signed_percent", "Down", "How far the centre lies below, as a share of the height."),
        Field("finding", "text", hint="Only a bias that is both sizeable and reliable is named."),
    ]
    note = (
        ""
        if (bias["finding"] != "").any()
        else "No class's boxes are reliably too large, too small or shifted."
    )
    return [
        Table(
            fields,
            bias,
            keys=["class"],
            search=["class"],
            page_size=6,
            title="Systematic box bias",
            note=note,
        )
    ]
