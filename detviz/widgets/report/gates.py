"""The gates, which lead the Overview: the outcome, a card per gate, and the classes that fall short."""

from typing import Any

import pandas as pd

from detviz._support.formats import formatted
from detviz.analysis.metrics.registry import METRICS
from detviz.charts.kinds import Block
from detviz.matching.scopes import scope_name
from detviz.results.gates.result import ALL_IMAGES, Check, GateResult, rounded_value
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
FIELDS = (
    Field("metric", "text", "Gate"),
    Field("status", "text"),
    Field("value", "exact"),
    Field("needs", "exact", "Needs"),
)


def gate_blocks(result: GateResult) -> list[Block]:
    checks = [one for one in result.checks() if one.gate is not ALL_IMAGES]
    cards = [_card(result.report, *one) for one in checks if one.gate.is_overall]
    short = [one for one in checks if not one.gate.is_overall and one.status != "pass"]
    classes, scopes = ([one for one in short if bool(one.gate.scope) == side] for side in (False, True))
    return [
        _banner(result, checks),
        *([Cards(cards)] if cards else []),
        *([_classes(result.report, classes)] if classes else []),
        *([_scopes(result.report, scopes)] if scopes else []),
        *([] if result.regressions is None else [_regressions(result)]),
    ]


def _banner(result: GateResult, checks: list[Check]) -> Lead:
    status, terms = result.status, words_for(result.report).terms
    gates = [one.gate for one in checks if one.status == status != "pass"]
    reasons = [terms[gate.key].label for gate in gates if gate.is_overall]
    if classes := {gate.class_name for gate in gates} - {None}:
        reasons.append(plural(len(classes), "class", "classes"))
    if scopes := {gate.scope for gate in gates} - {None}:
        reasons.append(plural(len(scopes), "scope"))
    if result.regressions is not None and result.regressions["status"].eq("worse").any():
        reasons.append("a regression")
    why = f" on {joined(reasons)}" if reasons else ""
    if left_out := len(result.report.data.left_out):
        why += f"{', and' if reasons else ''} because {plural(left_out, 'image')} could not be scored"
    return Lead([Span(result.headline), f"{why}. {result.conditions}"], tone=TONES[status])


def _card(report: Report, gate: Gate, value: float) -> Card:
    term, opens = words_for(report).terms[gate.key], metric_filter(gate.key)
    count = len(report_table(report, opens.table).where(opens.where))
    status = gate.status(value)
    passes, fails, needs = ("up to", "over", "needs ≤") if gate.is_ceiling else ("from", "under", "needs")
    return Card(
        term.label,
        formatted(rounded_value(value, gate), "exact"),
        f"{term.hint} It passes {passes} {gate.passes_at:.12g} and fails {fails} {gate.warns_at:.12g}.",
        f"{LABELS[status]}: {needs} {gate.passes_at:.12g}\n{plural(count, *METRICS[gate.key].rows.noun)}",
        opens,
        count,
        meter=None if gate.is_ceiling else value,
        tone=TONES[status],
    )


def _rows(report: Report, checks: list[Check]) -> pd.DataFrame:
    terms = words_for(report).terms
    return pd.DataFrame(
        {
            "class": gate.class_name,
            "scope": scope_name(gate.scope),
            "metric": terms[gate.key if gate.scope else gate.class_key or gate.key].label,
            "status": LABELS[gate.status(value)],
            "value": rounded_value(value, gate),
            "needs": gate.passes_at,
        }
        for gate, value in checks
    )


def _classes(report: Report, checks: list[Check]) -> Table:
    shown = _rows(report, checks).join(report.per_class[["support", "fn", "fp"]], on="class")
    counts = metric_field("support"), metric_field("fn", label="Missed"), metric_field("fp", label="False")
    fields = [Field("class", "text"), *FIELDS, *counts]
    return Table(
        fields, shown, keys=["class"], search=["class"], title="Classes that fall short", page_size=5
    )


def _scopes(report: Report, checks: list[Check]) -> Table:
    fields = [Field("scope", "text", "Scope"), *FIELDS]
    return Table(fields, _rows(report, checks), title="Scopes that fall short", page_size=5)


def _regressions(result: GateResult) -> Table:
    sentence, shown = result.against_baseline()
    terms = words_for(result.report).terms
    shown["metric"] = [terms[metric].label for metric in shown["metric"]]
    fields = [
        Field(key, "score" if key in ("baseline", "value") else "text", key.capitalize())
        for key in shown.columns
    ]
    note = f"{sentence} This table does not follow the controls above."
    return Table(fields, shown, title="Against the baseline", note=note, page_size=5)
