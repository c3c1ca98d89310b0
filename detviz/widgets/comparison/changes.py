"""The section on what going from one model to another fixes and breaks."""

from collections.abc import Sequence

import pandas as pd

from detviz.analysis.metrics.rounding import confidence_text
from detviz.analysis.query import Filter, equals, select
from detviz.charts.kinds import Bars, Block
from detviz.results.report import Report
from detviz.widgets import marks
from detviz.widgets.comparison.layouts import CHANGE_TERMS
from detviz.widgets.comparison.page import ComparisonPage, changes_table
from detviz.widgets.shell.blocks import Card, Cards, Controls, Dropdown, Empty, Gallery, Lead, Span, Switch
from detviz.widgets.wording import counted

__all__ = ["fixed_and_broken", "going_to"]

TITLES = {
    "fixed": "Fixed",
    "broken": "Broken",
    "false_alarm_gone": "False alarms gone",
    "false_alarm_new": "New false alarms",
}


def going_to(page: ComparisonPage) -> Dropdown:
    return Dropdown.of(page.options, "after", "to", [model.name for model in page.targets])


def fixed_and_broken(page: ComparisonPage) -> Sequence[Block]:
    before = Dropdown.of(page.options, "before", "From", page.names, 1)
    after = going_to(page)
    controls = Controls([before, after])
    if before.value == after.value:
        return [controls, Empty("Choose two different models.")]
    table = changes_table(page.model(before.value), page.model(after.value))
    rows = page.comparison.change_rows(before.value, after.value)
    if rows.empty:
        return [controls, Empty("These two find the same objects and raise the same false alarms.")]
    count = rows["change"].value_counts()
    opens = {change: select(table, change=change) for change in TITLES}
    sentence: list[str | Span] = [
        f"Going from {before.value} to ",
        Span(after.value),
        " fixes ",
        counted(count["fixed"], "object", opens["fixed"]),
        " and breaks ",
        counted(count["broken"], "object", opens["broken"]),
        f". {_confidences(page, before.value, after.value)}",
    ]
    cards = [
        Card(
            TITLES[change], f"{count[change]:,}", term.hint, "", opens[change], int(count[change]), term.color
        )
        for change, term in CHANGE_TERMS.items()
    ]
    cases = {
        title: [
            *_reasons(page, opens[change], rows["reason"][rows["change"] == change], title),
            Gallery(opens[change], search=["class"], title="Side by side"),
        ]
        for change, title in TITLES.items()
    }
    return [controls, Lead(sentence), Cards(cards), Switch(dict(cases), title="Reasons")]


def _confidences(page: ComparisonPage, *names: str) -> str:
    """What is fixed and broken depends on them as much as on the models."""

    def described(report: Report) -> str:
        if isinstance(confidence := report.confidence, dict):
            return "a confidence per class"
        return f"confidence {confidence_text(report.view.matching, confidence)}"

    first, second = (described(page.comparison.reports[name]) for name in names)
    return (
        f"Both are at {first}."
        if first == second
        else f"{names[0]} is at {first}, and {names[1]} at {second}."
    )


def _reasons(page: ComparisonPage, opens: Filter, reasons: pd.Series, title: str) -> list[Block]:
    """One bar, divided by the reasons of the model that errs."""
    series = [
        marks.term_series(str(reason), [count], [opens.narrowed(equals("reason", reason))], terms=page.terms)
        for reason, count in reasons.astype(str).value_counts().items()
    ]
    # A single series has no legend to name it.
    return (
        [Bars([title if len(series) > 1 else series[0].name], series, "count", stacked=True)]
        if series
        else []
    )
