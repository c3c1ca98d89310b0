"""Attributes: recall and AP by whatever the data set says of its objects and images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from detviz._support.caching import cached
from detviz._support.formats import percent
from detviz.analysis.query import Condition, equals
from detviz.analysis.slices.breakdown import breakdown, recall_by_group
from detviz.analysis.slices.fields import NOT_STATED, Attribute, attribute, offered_names, telling_fields
from detviz.charts.kinds import Bars, Block, Heatmap
from detviz.matching.matches import Matching
from detviz.matching.operating_point import View
from detviz.results.report import Report
from detviz.widgets.marks import NO_OBJECTS, metric_filter, objects_filter, term_series
from detviz.widgets.shell.blocks import Controls, Dropdown, Field, Lead, Span, Table
from detviz.widgets.shell.protocol import State
from detviz.widgets.wording import ENOUGH_OBJECTS, counted

__all__ = [
    "OPTION",
    "SECTION",
    "ap_note",
    "by_attribute",
    "chooser",
    "gallery_filters",
    "on_screen",
    "shared_names",
]

SECTION, OPTION = "Attributes", "break_down_by"
MOST_CLASSES, MOST_COLUMNS = 15, 12  # of the matrix by class


def by_attribute(report: Report, options: dict[str, Any]) -> list[Block]:
    view, choice = report.view, chooser([report.view.matching], options)
    if not len(view.regular):
        return [NO_OBJECTS]
    chosen = attribute(view.matching, choice.value)
    table = breakdown(view, (chosen,))
    conditions = [chosen.condition(group) for group in table.index]

    def bars(metric: str, title: str, note: str, **interval: Any) -> Bars:
        opens = [objects_filter().narrowed(condition) for condition in conditions]
        series = replace(term_series(metric, table[metric], opens, table["support"]), **interval)
        names, support = list(map(str, table.index)), table["support"]
        return Bars(names, [series], maximum=1, support=support, title=title, note=note, half=True)

    return [
        _lead(chosen, table),
        Controls([choice]),
        bars(
            "recall",
            f"Recall by {chosen.name}",
            "At the operating point, with 95 % intervals.",
            low=table["low"],
            high=table["high"],
        ),
        bars("ap", f"AP by {chosen.name}", ap_note(chosen)),
        *_by_class(view, chosen),
        _table(chosen, table, conditions),
    ]


def shared_names(matchings: Sequence[Matching]) -> list[str]:
    """The attributes that all these models' reports offer. Without any, there is no such section."""
    first, *others = map(offered_names, matchings)
    return [name for name in first if all(name in names for names in others)]


def chooser(matchings: Sequence[Matching], options: dict[str, Any]) -> Dropdown:
    names = shared_names(matchings)
    return Dropdown.of(options, OPTION, "Break down by", names, _most_telling(matchings[0], tuple(names)))


def on_screen(matchings: Sequence[Matching], state: State) -> list[str]:
    """The attribute that the reader is looking at, if any, which an export may therefore hold."""
    return [chooser(matchings, state.options).value] if state.section == SECTION else []


def ap_note(chosen: Attribute) -> str:
    if chosen.kind == "tag":
        return "Over the images with each value."
    if chosen.of_predictions is not None:
        return "A false positive counts under its own size."
    return "False positives count in every group."


def gallery_filters(matching: Matching) -> dict[str, Condition]:
    """By their label, the conditions on objects that a gallery offers."""
    attributes = [attribute(matching, name) for name in telling_fields(matching)]
    conditions = [each.condition(group) for each in attributes for group in each.groups.in_use()]
    return {condition.label: condition for condition in conditions}


@cached
def _most_telling(matching: Matching, names: tuple[str, ...]) -> int:
    """The attribute that explains most of the misses. It stays put while the reader changes thresholds."""
    view = View.of(matching, 0.5, "auto")

    def explained(name: str) -> float:
        table = recall_by_group(view, (attribute(matching, name),))
        overall = table["tp"].sum() / max(table["support"].sum(), 1)
        beyond_chance = np.maximum(table["low"] - overall, overall - table["high"]).clip(lower=0)
        return float(table["support"] @ beyond_chance**2)

    stated = [name for name in names if name != "height"]  # which is last, and seldom news
    return int(np.argmax(list(map(explained, stated)))) if len(stated) > 1 else 0


def _lead(chosen: Attribute, table: pd.DataFrame) -> Lead:
    stated = table[table.index != NOT_STATED]
    large = stated[stated["support"] >= ENOUGH_OBJECTS]
    ranked = next(each for each in (large, stated, table) if len(each) > 1 or each is table)
    ranked = ranked.sort_values("recall", ascending=False, kind="stable")

    def described(place: int) -> list[str | Span]:
        group, row = ranked.index[place], ranked.iloc[place]
        objects = counted(row["support"], "object", objects_filter().narrowed(chosen.condition(group)))
        return [Span(percent(row["recall"])), f" where {chosen.name} is {group} (", objects, ")"]

    if len(ranked) == 1:
        return Lead(["Recall is ", *described(0), ", the only value here."])
    if ranked["low"].iloc[0] > ranked["high"].iloc[-1]:
        return Lead(["Recall falls from ", *described(0), " to ", *described(-1), "."])
    return Lead(["Recall is ", *described(0), " and ", *described(-1), ". Their intervals overlap."])


def _by_class(view: View, chosen: Attribute) -> list[Block]:
    """A gap between groups may only be that they hold different classes."""
    if len(chosen.groups.codes) > MOST_COLUMNS:
        return []
    support = np.bincount(view.matching.objects.label[view.regular], minlength=view.matching.classes)
    commonest = np.argsort(-support, kind="stable")[: min(MOST_CLASSES, np.count_nonzero(support))]
    if len(commonest) < 2:
        return []
    classes = view.data.class_names[commonest].tolist()
    only = np.isin(view.matching.objects.label[view.regular], commonest)
    rows, label = view.regular[only], view.matching.objects.label[view.regular[only]]
    groups, cells = chosen.of_objects(view.matching), []
    present = [group for group in groups.codes if groups.includes(group)[rows].any()]
    for column, group in enumerate(present):
        inside = groups.includes(group)[rows]
        objects, found = (
            np.bincount(label[inside], weights, view.matching.classes)[commonest]
            for weights in (None, view.point.found[rows[inside]])
        )
        cells += [(row, column, found[row] / objects[row], objects[row]) for row in np.flatnonzero(objects)]
    cell_row, cell_column, recall, counts = map(np.array, zip(*sorted(cells), strict=True))
    opens = [
        objects_filter().narrowed(equals("class", classes[row]), chosen.condition(present[column]))
        for row, column in zip(cell_row, cell_column, strict=True)
    ]
    limited = f" These are the {MOST_CLASSES} commonest." * bool(np.count_nonzero(support) > MOST_CLASSES)
    return [
        Heatmap(
            classes,
            list(map(str, present)),
            cell_row,
            cell_column,
            recall,
            opens=opens,
            counts=counts,
            title=f"Recall by class and {chosen.name}",
            note=f"Shows whether the gap holds within each class.{limited}",
        )
    ]


def _table(chosen: Attribute, table: pd.DataFrame, conditions: list[Condition]) -> Table:
    behind = {"support": ("", objects_filter()), "fn": ("Missed", metric_filter("fn"))}
    counts = [
        Field(key, "count", label, opens=[rows.narrowed(condition) for condition in conditions])
        for key, (label, rows) in behind.items()
    ]
    interval = [Field(end, label=end.title(), hint="Of recall's 95 % interval.") for end in ("low", "high")]
    fields = [Field("group", "text", chosen.name), *counts, Field("recall"), *interval, Field("ap")]
    return Table(fields, table.set_axis(pd.Index(map(str, table.index), name="group")), title="All numbers")
