"""The sections that go class by class and image by image."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from detviz.analysis.query import Filter, between, select
from detviz.charts.kinds import Bars, Block, Series
from detviz.results.revision import SIDES, Revision
from detviz.widgets.blocks import Empty, Field, Gallery, Lead, Span, Switch, Table
from detviz.widgets.glossary import TERMS
from detviz.widgets.revision.marks import IMAGES, SIDE_COLORS, behind
from detviz.widgets.wording import counted, score

__all__ = ["by_class", "by_image"]

METRICS = ("ap", "precision", "recall", "f1")
SMALLEST_CHANGE = 1e-9
REVISED = Filter(IMAGES, (between("labels_changed", 1),))
ROSE = Filter(IMAGES, (between("f1_change", SMALLEST_CHANGE),))
FELL = Filter(IMAGES, (between("f1_change", None, -SMALLEST_CHANGE),))


def by_class(revision: Revision) -> Sequence[Block]:
    table = revision.per_class
    table = table[table["support", "original"] + table["support", "revised"] > 0]
    if table.empty:
        return [Empty("Neither set of labels has an object here.")]
    # A class that gains its first objects or loses its last has no change in AP, and is the biggest news.
    table = table.iloc[np.argsort(-table["ap", "change"].abs().fillna(2).to_numpy(), kind="stable")]
    charts: dict[str, Sequence[Block]] = {TERMS[metric].label: [_bars(table, metric)] for metric in METRICS}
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
        Field("labels_changed", "count", "Changed"),
        Field("support_original", "count", "Objects before"),
        Field("support_revised", "count", "after", "Objects in the revised labels."),
        Field("f1_original", label="F1 before", hint=TERMS["f1"].hint),
        Field("f1_revised", label="after", hint="F1 on the revised labels."),
        Field("f1_change", "delta", "Change"),
    ]
    orders = {
        "Most labels changed": ("labels_changed", True),
        "F1 rises most": ("f1_change", True),
        "F1 falls most": ("f1_change", False),
    }
    listed = Table(fields, rows=select(IMAGES), search=["file_name"], sort="labels_changed", descending=True)
    cases: dict[str, Sequence[Block]] = {"Table": [listed], "Pictures": [Gallery(REVISED, orders)]}
    return [Lead(sentence), Switch(cases, title="Images")]


def _largest_change(table: pd.DataFrame) -> Lead:
    moved = table["ap", "change"].abs()
    if not moved.max() > 0:
        return Lead(["No class with objects in both sets of labels changes its AP."])
    row = table.loc[name := str(moved.idxmax())]
    (old, new, _), (before, after, _) = row["ap"], row["support"]
    opens = select("objects_revised", outcome=["tp", "fn"], **{"class": name})
    return Lead(
        [
            "AP changes most for ",
            Span(name, opens, int(after)),
            f", from {score(old)} on {before:,.0f} objects to {score(new)} on {after:,.0f}.",
        ]
    )


def _bars(table: pd.DataFrame, metric: str) -> Bars:
    def series(side: str) -> Series:
        own = table.xs(side, axis=1, level="version")
        return Series(side.title(), own[metric], SIDE_COLORS[side], *behind(metric, side, own))

    return Bars(
        table.index.tolist(),
        [series(side) for side in SIDES],
        maximum=1,
        page_size=10,
        title=f"{TERMS[metric].label} by class",
        note="The largest change in AP first.",
    )


def _class_table(table: pd.DataFrame) -> Table:
    data = pd.DataFrame(
        {f"support_{side}": table["support", side] for side in SIDES}
        | {f"{metric}_change": table[metric, "change"] for metric in METRICS}
    )
    counts = [
        Field(f"support_{side}", "count", label, opens=select(f"objects_{side}", outcome=["tp", "fn"]))
        for side, label in zip(SIDES, ("Objects before", "after"), strict=True)
    ]
    changes = [
        Field(
            f"{metric}_change", "delta", TERMS[metric].label, f"Revised minus original. {TERMS[metric].hint}"
        )
        for metric in METRICS
    ]
    fields = [Field("class", "text"), *counts, *changes]
    return Table(fields, data, keys=["class"], search=["class"], title="Change by class")
