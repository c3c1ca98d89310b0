"""The section on what going from one model to another fixes and breaks."""

from collections.abc import Sequence

import pandas as pd

from detviz.analysis.query import select
from detviz.charts.kinds import Bars, Block, Series
from detviz.widgets.blocks import Card, Cards, Controls, Empty, Gallery, Lead, Span, Switch
from detviz.widgets.comparison.page import Page, changes_table
from detviz.widgets.comparison.sources import CHANGE_TERMS
from detviz.widgets.glossary import TERMS
from detviz.widgets.wording import counted

__all__ = ["fixed_and_broken"]

TITLES = {
    "fixed": "Fixed",
    "broken": "Broken",
    "false_alarm_gone": "False alarms gone",
    "false_alarm_new": "New false alarms",
}


def fixed_and_broken(page: Page) -> Sequence[Block]:
    before, after = page.choice("before", "From", page.names, 1), page.choice("after", "to", page.names)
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
        Span(after.value),
        " finds ",
        counted(count["fixed"], "object", opens["fixed"]),
        f" that {before.value} misses, and misses ",
        counted(count["broken"], "object", opens["broken"]),
        " that it finds.",
    ]
    cards = [
        Card(
            TITLES[change], f"{count[change]:,}", term.hint, "", opens[change], int(count[change]), term.color
        )
        for change, term in CHANGE_TERMS.items()
    ]
    galleries = {TITLES[change]: [Gallery(opens[change], search=["class"])] for change in TITLES}
    reasons = [
        _reasons(table, rows, ("fixed", "broken"), "Why one model missed them"),
        _reasons(table, rows, ("false_alarm_gone", "false_alarm_new"), "Types of false alarm"),
    ]
    return [controls, Lead(sentence), Cards(cards), Switch({**galleries, "Reasons": reasons})]


def _reasons(table: str, rows: pd.DataFrame, changes: tuple[str, str], title: str) -> Block:
    rows = rows[rows["change"].isin(changes)]
    if rows.empty:
        return Empty("The two models do not differ here.", title=title)
    reasons = rows["reason"].astype(str).value_counts().index.tolist()

    def series(change: str) -> Series:
        counts = rows["reason"][rows["change"] == change].value_counts()[reasons]
        opens = [select(table, change=change, reason=reason) for reason in reasons]
        return Series(TITLES[change], counts, CHANGE_TERMS[change].color, opens)

    labels = [TERMS[reason].label for reason in reasons]
    return Bars(labels, [series(change) for change in changes], "count", title=title)
