"""The two sections about classes: their AP, and their recall and precision."""

from typing import Any

import numpy as np
import pandas as pd

from detviz.analysis.query import equals
from detviz.charts.kinds import Bars, Block, Curve, Lines
from detviz.results.report import Report
from detviz.widgets.blocks import Empty, Field, Lead, Span, Table
from detviz.widgets.glossary import TERMS
from detviz.widgets.report.marks import NO_OBJECTS, kept_filter, objects_filter, outcome_filter, term_series
from detviz.widgets.wording import counted, percent, plural, score

__all__ = ["breakdown", "present_classes", "recall_and_precision"]


def present_classes(report: Report, worst_by: str) -> pd.DataFrame:
    """Classes with an object or a false positive, worst first; of equals, the one with more objects."""
    classes = report.per_class
    present = classes[(classes["support"] > 0) | (classes["fp"] > 0)]
    return present.sort_values([worst_by, "support"], ascending=[True, False], kind="stable")


def _objects_of(classes: pd.DataFrame, name: Any) -> Span:
    return counted(classes["support"][name], "object", objects_filter().narrowed(equals("class", name)))


def breakdown(report: Report, _options: dict[str, Any]) -> list[Block]:
    classes = present_classes(report, "ap")
    scored = classes[classes["support"] > 0]
    fields = [
        Field("class", "text"),
        Field("support", "count", opens=objects_filter()),
        Field("ap", bar=TERMS["precision"].color),
        *(Field(key) for key in ("ap50", "ap75")),
        *(Field(key, "count", key.upper(), opens=outcome_filter(key)) for key in ("tp", "fp", "fn")),
        *(Field(key) for key in ("precision", "recall", "f1")),
    ]
    table = Table(fields, classes, keys=["class"], search=["class"], sort="ap", title="All classes")
    if scored.empty:
        return [NO_OBJECTS, table]
    series = term_series("ap", scored["ap"], objects_filter(), scored["support"])
    chart = Bars(
        scored.index.tolist(),
        [series],
        maximum=1,
        support=scored["support"],
        title="AP by class, worst first",
    )
    return [_ap_lead(scored), chart, table]


def _ap_lead(scored: pd.DataFrame) -> Lead:
    ap, (worst, best) = scored["ap"], scored.index[[0, -1]]
    if len(scored) == 1:
        return Lead(
            [
                "The one class, ",
                Span(worst),
                f", has AP {score(ap[worst])} on ",
                _objects_of(scored, worst),
                ".",
            ]
        )
    if ap[worst] == ap[best]:
        return Lead([f"All {len(scored):,} classes have ", Span(f"AP {score(ap[worst])}"), "."])
    rare = int((scored["support"] < 10).sum())
    caution = (
        f" {rare:,} of {len(scored):,} classes have under 10 objects, so their AP is uncertain."
        if rare
        else ""
    )
    return Lead(
        [
            f"AP runs from {score(ap[worst])} for ",
            Span(worst),
            " (",
            _objects_of(scored, worst),
            f") to {score(ap[best])} for ",
            Span(best),
            " (",
            _objects_of(scored, best),
            f"); the median is {score(ap.median())}.{caution}",
        ]
    )


def recall_and_precision(report: Report, _options: dict[str, Any]) -> list[Block]:
    classes = present_classes(report, "f1")
    if classes.empty:
        return [Empty("There are neither objects nor kept predictions in this scope.")]
    series = [
        term_series("recall", classes["recall"], objects_filter(), classes["support"]),
        term_series("precision", classes["precision"], kept_filter(), classes["tp"] + classes["fp"]),
    ]
    bars = Bars(
        classes.index.tolist(),
        series,
        maximum=1,
        support=classes["support"],
        title="By class, lowest F1 first",
    )
    return [_balance_lead(report, classes), bars, _curves(report)]


def _balance_lead(report: Report, classes: pd.DataFrame) -> Lead:
    summary = report.summary
    parts: list[str | Span] = [
        "Recall is ",
        Span(percent(summary["recall"])),
        " and precision is ",
        Span(percent(summary["precision"])),
        ".",
    ]
    for outcome, noun, nouns in (("fn", "miss", "misses"), ("fp", "false positive", "false positives")):
        name = str(classes[outcome].idxmax())
        if len(classes) > 1 and classes[outcome][name]:
            opens = outcome_filter(outcome).narrowed(equals("class", name))
            worst = counted(classes[outcome][name], noun, opens, nouns)
            parts += [f" The class with the most {nouns} is ", Span(name), " (", worst, ")."]
    return Lead(parts)


def _curves(report: Report) -> Block:
    scored = present_classes(report, "ap_at_iou").query("support > 0")
    if scored.empty:
        return NO_OBJECTS
    table = report.pr_curves[scored.index]
    # Three digits are finer than a pixel, and keep a thousand curves small.
    precision, recall = np.round(table.to_numpy().T, 3), np.round(table.index.to_numpy(), 2)
    curves = [
        Curve(name, (), row, opens=objects_filter().narrowed(equals("class", name)), counts=support)
        for name, row, support in zip(scored.index, precision, scored["support"], strict=True)
    ]
    if len(curves) > 1:
        curves.insert(
            0, Curve(f"Mean of {plural(len(curves), 'class', 'classes')}", (), precision.mean(axis=0), "")
        )
    note = f"At IoU {report.iou_threshold:.2f}, over all confidences, lowest AP first."
    return Lines(curves, "Recall", "Precision", x=recall, title="Precision-recall curves", note=note)
