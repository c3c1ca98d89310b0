"""The two sections about classes: their AP, and their recall and precision."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.formats import percent, score
from detviz.analysis.metrics.registry import OUTCOMES, RATES
from detviz.analysis.query import equals
from detviz.charts.kinds import Bars, Block, Curve, Lines
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS, Glossary, words_for
from detviz.widgets.marks import (
    NO_OBJECTS,
    metric_field,
    metric_filter,
    metric_series,
    objects_filter,
    term_series,
    threshold,
)
from detviz.widgets.shell.blocks import Empty, Field, Lead, Span, Switch, Table
from detviz.widgets.wording import ENOUGH_OBJECTS, counted, plural

__all__ = ["breakdown", "present_classes", "recall_and_precision"]

ONE_PAGE = 25  # classes


def present_classes(report: Report, worst_by: str) -> pd.DataFrame:
    """Classes with an object or a false positive, worst first; of equals, the one with more objects."""
    classes = report.per_class
    present = classes[(classes["support"] > 0) | (classes["fp"] > 0)]
    return present.sort_values([worst_by, "support"], ascending=[True, False], kind="stable")


def _objects_of(classes: pd.DataFrame, name: Any) -> Span:
    return counted(classes["support"][name], "object", objects_filter().narrowed(equals("class", name)))


def _past_the_tail(chart: Callable[[pd.DataFrame], Bars], classes: pd.DataFrame, metric: str) -> Block:
    """Offers the common classes alone, and opens on them if rare ones would fill a page with zeros."""
    common = classes[classes["support"] >= ENOUGH_OBJECTS]
    if len(classes) <= ONE_PAGE or len(common) in (0, len(classes)):
        return chart(classes)
    cases = [("All", [chart(classes)]), (f"{ENOUGH_OBJECTS}+ objects", [chart(common)])]
    return Switch(dict(cases if classes[metric].head(ONE_PAGE).any() else cases[::-1]))


def breakdown(report: Report, _options: dict[str, Any]) -> list[Block]:
    classes = present_classes(report, "ap")
    scored = classes[classes["support"] > 0]
    fields = [
        Field("class", "text"),
        metric_field("support"),
        metric_field("ap", bar=TERMS["precision"].color),
        *map(metric_field, ("ap50", "ap75", *OUTCOMES, *RATES)),
    ]
    table = Table(
        fields, classes, keys=["class"], search=["class"] * (len(classes) > 1), sort="ap", title="All classes"
    )
    if scored.empty:
        return [NO_OBJECTS, table]
    chart = (
        _past_the_tail(_ap_bars, scored, "ap")
        if len(scored) > 1
        else _by_strictness(scored, words_for(report))
    )
    return [_ap_lead(scored), chart, table]


def _by_strictness(scored: pd.DataFrame, words: Glossary) -> Bars:
    """One class has no others to be ranked among."""
    keys, row = ["ap50", "ap75", "ap"], scored.iloc[0]
    series = term_series("ap", row[keys].astype(float), [objects_filter()] * 3, [int(row["support"])] * 3)
    names = [
        f"At {words.measure} 0.50",
        f"At {words.measure} 0.75",
        words.terms["map"].label.removeprefix("m"),
    ]
    return Bars(names, [series], maximum=1, title="AP by how tightly a prediction must fit")


def _ap_bars(scored: pd.DataFrame) -> Bars:
    return Bars(
        scored.index.tolist(),
        [metric_series("ap", scored)],
        maximum=1,
        support=scored["support"],
        title="AP by class, worst first",
    )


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
    rare = int((scored["support"] < ENOUGH_OBJECTS).sum())
    caution = (
        f" With under {ENOUGH_OBJECTS} objects, {rare:,} of {len(scored):,} classes have an uncertain AP."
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
    return [_balance_lead(report, classes), _past_the_tail(_balance_bars, classes, "f1"), _curves(report)]


def _balance_bars(classes: pd.DataFrame) -> Bars:
    return Bars(
        classes.index.tolist(),
        [metric_series(key, classes) for key in ("recall", "precision")],
        maximum=1,
        support=classes["support"],
        title="By class, lowest F1 first" if len(classes) > 1 else "At the confidence",
        half_when_wide=len(classes) > 1,
    )


def _balance_lead(report: Report, classes: pd.DataFrame) -> Lead:
    summary = report.summary
    parts: list[str | Span] = [
        "Recall is ",
        Span(percent(summary["recall"])),
        " and precision is ",
        Span(percent(summary["precision"])),
        ".",
    ]
    named = None
    for outcome, noun, nouns in (("fn", "miss", "misses"), ("fp", "false positive", "false positives")):
        name = str(classes[outcome].idxmax())
        if len(classes) > 1 and classes[outcome][name]:
            opens = metric_filter(outcome).narrowed(equals("class", name))
            worst = counted(classes[outcome][name], noun, opens, nouns)
            if name == named:
                parts += [" It also has the most false alarms (", worst, ")."]
            else:
                parts += [f" The class with the most {nouns} is ", Span(name), " (", worst, ")."]
            named = name
    return Lead(parts)


def _curves(report: Report) -> Block:
    scored = present_classes(report, "ap_at_iou").query("support > 0")
    if scored.empty:
        return NO_OBJECTS
    never_found = scored["ap_at_iou"] == 0  # whose flat lines would fill the first pages
    scored = scored.iloc[np.argsort(never_found.to_numpy(), kind="stable")]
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
    order = f", lowest AP first{' and zeros last' * bool(never_found.any())}" * (len(scored) > 1)
    note = f"At {threshold(report)}, over all confidences{order}."
    return Lines(
        curves,
        "Recall",
        "Precision",
        x=recall,
        title="Precision-recall curves",
        note=note,
        half_when_wide=len(scored) > 1,
    )
