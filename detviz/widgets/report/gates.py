"""The gates, which lead the Overview: the outcome, a card per gate, and the classes that fall short."""

from typing import Any

import pandas as pd

from detviz.analysis.query import equals
from detviz.charts.kinds import Block
from detviz.results.gates.result import GateResult, shown_value
from detviz.results.gates.rules import Gate
from detviz.results.report import Report
from detviz.widgets.glossary import words_for
from detviz.widgets.report.marks import kept_filter, objects_filter, outcome_filter
from detviz.widgets.shell.blocks import Card, Cards, Field, Lead, Span, Table
from detviz.widgets.wording import counted, joined, plural

__all__ = ["gate_blocks"]

TONES: dict[str, Any] = {"pass": "good", "warn": "warn", "fail": "bad"}
LABELS = {"pass": "Pass", "warn": "Warning", "fail": "Fail"}


def gate_blocks(result: GateResult) -> list[Block]:
    rows = result.table
    by_class = rows[rows["class"].notna()]
    short = by_class[by_class["status"] != "pass"]
    cards = Cards([_card(result.report, gate) for gate in result.gates.gated])
    return [_banner(result, short), cards, *([_classes(result, short)] if len(short) else [])]


def _banner(result: GateResult, short: pd.DataFrame) -> Lead:
    summary, status = result.report.summary, result.status
    reasons = []
    if status != "pass":
        gates = [gate for gate in result.gates.gated if gate.status(summary[gate.key]) == status]
        reasons = [words_for(result.report).terms[gate.key].label for gate in gates]
        if classes := short.loc[short["status"] == status, "class"].nunique():
            reasons.append(plural(classes, "class", "classes"))
    why = f" on {joined(reasons)}" if reasons else ""
    return Lead([Span(result.headline), f"{why}. {result.conditions}"], tone=TONES[status])


def _card(report: Report, gate: Gate) -> Card:
    value, term = report.summary[gate.key], words_for(report).terms[gate.key]
    behind = _behind(report, gate.key)
    status = gate.status(value)
    return Card(
        f"{term.label}: {LABELS[status].lower()}",
        shown_value(value, gate),
        f"{term.hint} It passes from {gate.pass_floor:g} and fails under {gate.warn_floor:g}.",
        f"Needs {gate.pass_floor:g}\n{behind.text}",
        behind.opens,
        behind.count,
        meter=value,
        tone=TONES[status],
    )


def _behind(report: Report, key: str) -> Span:
    """The rows that hold a metric down."""
    summary = report.summary
    if key in ("ap_small", "ap_medium", "ap_large"):
        size = key.removeprefix("ap_")
        objects = report.objects.query("size == @size and outcome != 'ignored'")
        return counted(len(objects), "object", objects_filter().narrowed(equals("size", size)))
    if key == "calibration":
        return counted(summary["tp"] + summary["fp"], "prediction", kept_filter())
    if key == "mean_iou":
        return counted(summary["tp"], "found", outcome_filter("tp"), "found")
    if key == "classification_accuracy":
        confused = outcome_filter("fn").narrowed(equals("misclassified", True))
        return counted(report.confused_pairs["count"].sum(), "confused", confused, "confused")
    outcome = _costly_outcome(key, summary)
    noun = {"fp": "false", "fn": "missed"}.get(outcome)
    if noun is None:
        return counted(summary["tp"] + summary["fn"], "object", objects_filter())
    return counted(summary[outcome], noun, outcome_filter(outcome), noun)


def _costly_outcome(key: str, counts: pd.Series) -> str:
    """Precision suffers from false positives; the others from misses, if there are any."""
    order = ("fp", "fn") if key == "precision" else ("fn", "fp")
    return next((outcome for outcome in order if counts[outcome]), "")


def _classes(result: GateResult, short: pd.DataFrame) -> Table:
    counts = result.report.per_class.loc[short["class"], ["support", "fn", "fp"]]
    terms = words_for(result.report).terms
    labels = {gate.metric: terms[gate.class_key or gate.key].label for gate in result.gates.gated}
    shown = short.reset_index(drop=True).join(counts.reset_index(drop=True))
    shown = shown.assign(metric=shown["metric"].map(labels), status=shown["status"].map(LABELS))
    fields = [
        Field("class", "text"),
        Field("metric", "text", "Gate"),
        Field("status", "text"),
        Field("value"),
        Field("pass_floor", label="Needs"),
        Field("support", "count", opens=objects_filter()),
        Field("fn", "count", "Missed", opens=outcome_filter("fn")),
        Field("fp", "count", "False", opens=outcome_filter("fp")),
    ]
    return Table(
        fields, shown, keys=["class"], search=["class"], title="Classes that fall short", page_size=5
    )
