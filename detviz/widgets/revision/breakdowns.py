"""The sections that go class by class and image by image."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from detviz._support.formats import score
from detviz.analysis.comparison.label_changes import CHANGES
from detviz.analysis.query import Filter, between, equals, select
from detviz.charts.kinds import Bars, Block, Series
from detviz.results.revision import SIDES, Revision
from detviz.widgets.glossary import TERMS
from detviz.widgets.marks import metric_rows, objects_filter
from detviz.widgets.revision.marks import CHANGED, IMAGES, REVISED, SIDE_COLORS
from detviz.widgets.shell.blocks import Empty, Field, Gallery, Lead, Span, Switch, Table
from detviz.widgets.wording import ENOUGH_OBJECTS, counted, plural

__all__ = ["by_class", "by_image"]

BY_CLASS = ("ap", "precision", "recall", "f1")
SMALLEST_CHANGE = 1e-9
ROSE = Filter(IMAGES, (between("f1_change", SMALLEST_CHANGE, label="F1 rises"),))
FELL = Filter(IMAGES, (between("f1_change", None, -SMALLEST_CHANGE, label="F1 falls"),))
COUNTS = (
    Field("labels_changed", "count", "Changed", opens=select(CHANGED)),
    Field("support_original", "count", "Objects before", TERMS["support"].hint, objects_filter("original")),
    Field("support_revised", "count", "after", "Objects in the revised labels.", objects_filter("revised")),
)


def by_class(revision: Revision) -> Sequence[Block]:
    table = revision.per_class
    table = table[table["support", "original"] + table["support", "revised"] > 0]
    if table.empty:
        return [Empty("Neither set of labels has an object here.")]
    # A few objects swing an AP from end to end, and a long tail would fill the first pages with such classes.
    is_rare = table["support", "revised"] < ENOUGH_OBJECTS
    table = table.iloc[np.lexsort((-table["ap", "change"].abs(), is_rare))]
    rare_last = f"; classes with under {ENOUGH_OBJECTS} revised objects last" if is_rare.nunique() > 1 else ""
    note = f"The largest change in AP first{rare_last}." if len(table) > 1 else ""
    charts: dict[str, Sequence[Block]] = {TERMS[key].label: [_bars(table, key, note)] for key in BY_CLASS}
    return [_largest_change(table), Switch(charts), _class_table(table)]


def by_image(revision: Revision) -> Sequence[Block]:
    table = revision.per_image
    f1 = table["f1", "change"]
    fell = int((f1 < -SMALLEST_CHANGE).sum())
    sentence: list[str | Span] = [
        "Labels change in ",
        counted(revision.change_rows()["image"].nunique(), "image", REVISED),
        ". F1 rises on ",
        counted((f1 >= SMALLEST_CHANGE).sum(), "image", ROSE),
        " and falls on ",
        Span(f"{fell:,}", FELL, fell) if fell else "none",
        ". Open one to see both sets of labels under the same predictions.",
    ]
    fields = [
        Field("file_name", "text"),
        *COUNTS,
        Field("f1_original", label="F1 before", hint=TERMS["f1"].hint),
        Field("f1_revised", label="after", hint="F1 on the revised labels."),
        Field("f1_change", "delta", "Change"),
    ]
    orders = {
        "Most labels changed": ("labels_changed", True),
        "F1 rises most": ("f1_change", True),
        "F1 falls most": ("f1_change", False),
    }
    listed = Table(
        fields,
        rows=select(IMAGES),
        keys=["image"],
        search=["file_name"],
        sort="labels_changed",
        descending=True,
    )
    cases: dict[str, Sequence[Block]] = {"Table": [listed], "Pictures": [Gallery(REVISED, orders)]}
    return [Lead(sentence), Switch(cases, title="Images")]


def _largest_change(table: pd.DataFrame) -> Lead:
    """`table` has the largest change first."""
    change = table["ap", "change"]
    moved = table[change.abs() >= SMALLEST_CHANGE]
    if moved.empty:
        return Lead(["No class with objects in both sets of labels changes its AP."])
    name, row = str(moved.index[0]), moved.iloc[0]
    (old, new, _), (before, after, _) = row["ap"], row["support"]
    rose, fell = (change >= SMALLEST_CHANGE).sum(), (change <= -SMALLEST_CHANGE).sum()
    rises, falls = (plural(count, "class", "classes") if count else "none" for count in (rose, fell))
    tally = f"AP rises for {rises} and falls for {falls}."
    is_most = abs(row["ap", "change"]) == change.abs().max()
    among = "It" if is_most else f"Among those with {ENOUGH_OBJECTS} objects or more, it"
    own = [objects_filter(side).narrowed(equals("class", name)) for side in SIDES]
    return Lead(
        [
            f"{tally} {among} changes most for " if len(table) > 1 else "AP changes for ",
            Span(name),
            f", from {score(old)} on ",
            counted(before, "object", own[0]),
            f" to {score(new)} on ",
            Span(f"{after:,.0f}", own[1], int(after)),
            ".",
        ]
    )


def _bars(table: pd.DataFrame, metric: str, note: str) -> Bars:
    def series(side: str) -> Series:
        own = table.xs(side, axis=1, level="version")
        return Series(side.title(), own[metric], SIDE_COLORS[side], *metric_rows(metric, own, side))

    return Bars(
        table.index.tolist(),
        [series(side) for side in SIDES],
        maximum=1,
        support=table["support", "revised"],
        title=f"{TERMS[metric].label} by class",
        note=note,
    )


def _class_table(table: pd.DataFrame) -> Table:
    data = pd.DataFrame(
        {"labels_changed": table[list(CHANGES)].sum(axis=1)}
        | {f"support_{side}": table["support", side] for side in SIDES}
        | {f"{metric}_change": table[metric, "change"] for metric in BY_CLASS}
    )
    changes = [
        Field(
            f"{metric}_change", "delta", TERMS[metric].label, f"Revised minus original. {TERMS[metric].hint}"
        )
        for metric in BY_CLASS
    ]
    fields = [Field("class", "text"), *COUNTS, *changes]
    return Table(fields, data, keys=["class"], search=["class"], title="Change by class")
