"""The gates, which lead the Overview: the outcome, a card per gate, and the classes that fall short."""

from typing import Any

import pandas as pd

from detviz._support.formats import formatted
from detviz.analysis.metrics.registry import METRICS
from detviz.charts.kinds import Block
from detviz.results.gates.result import GateResult, rounded_value
from detviz.results.gates.rules import Gate
from detviz.results.report import Report
from detviz.widgets.glossary import words_for
from detviz.widgets.marks import metric_field, metric_filter
from detviz.widgets.shell.blocks import Card, Cards, Field, Lead, Span, Table
from detviz.widgets.tables import report_table
from detviz.widgets.wording import joined, plural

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
    if left_out := len(result.report.data.left_out):
        why += f"{', and' if reasons else ''} because {plural(left_out, 'image')} could not be scored"
    return Lead([Span(result.headline), f"{why}. {result.conditions}"], tone=TONES[status])


def _card(report: Report, gate: Gate) -> Card:
    value, term = report.summary[gate.key], words_for(report).terms[gate.key]
    opens = metric_filter(gate.key)
    count = len(report_table(report, opens.table).where(opens.where))
    status = gate.status(value)
    return Card(
        f"{term.label}: {LABELS[status].lower()}",
        formatted(rounded_value(value, gate), "exact"),
        f"{term.hint} It passes from {gate.pass_floor:.12g} and fails under {gate.warn_floor:.12g}.",
        f"Needs {gate.pass_floor:.12g}\n{plural(count, *METRICS[gate.key].rows.noun)}",
        opens,
        count,
        meter=value,
        tone=TONES[status],
    )


def _classes(result: GateResult, short: pd.DataFrame) -> Table:
    counts = result.report.per_class.loc[short["class"], ["support", "fn", "fp"]]
    terms = words_for(result.report).terms
    labels = {gate.metric: terms[gate.class_key or gate.key].label for gate in result.gates.gated}
    shown = short.reset_index(drop=True).join(counts.reset_index(drop=True))
    gates = {gate.metric: gate for gate in result.gates.gated}
    values = [rounded_value(value, gates[metric]) for metric, value in shown[["metric", "value"]].to_numpy()]
    shown = shown.assign(value=values, metric=shown["metric"].map(labels), status=shown["status"].map(LABELS))
    fields = [
        Field("class", "text"),
        Field("metric", "text", "Gate"),
        Field("status", "text"),
        Field("value", "exact"),
        Field("pass_floor", "exact", "Needs"),
        metric_field("support"),
        metric_field("fn", label="Missed"),
        metric_field("fp", label="False"),
    ]
    return Table(
        fields, shown, keys=["class"], search=["class"], title="Classes that fall short", page_size=5
    )
