"""The sections that compare splits: their classes, and the sizes and positions of their labels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from detviz._support.formats import percent
from detviz.analysis.query import between, select
from detviz.auditing.audit import Audit
from detviz.charts.colors import series_color
from detviz.charts.kinds import Bars, Block, ColumnChart, Series
from detviz.widgets.shell.blocks import Empty, Lead, Span
from detviz.widgets.wording import counted, joined

__all__ = ["classes", "drift_sentences", "sizes_and_positions"]

SIZES = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1)
PLACES = (0, 0.2, 0.4, 0.6, 0.8, 1)
NAMED = 3  # differences and classes that a sentence names
NO_LABELS = "This data set has no labels."


def drift_sentences(drift: pd.DataFrame, audit: Audit) -> list[str]:
    first, sentences = audit.data.names[0], []
    for split, measure, name, value, reference, _ in drift.head(NAMED).itertuples(index=False, name=None):
        if pd.notna(name):
            said = f"'{name}' is in {percent(value)} of the images of {split}, against {percent(reference)}"
        else:
            shown = "{:g}".format if measure == "labels per image" else percent
            subject = f"number of {measure}" if measure == "labels per image" else measure
            said = f"The median {subject} is {shown(value)} in {split}, against {shown(reference)}"
        sentences.append(f" {said} in {first}.")
    return sentences


def _drift_or_none(drift: pd.DataFrame, audit: Audit) -> list[str]:
    same = [f" No split differs from {audit.data.names[0]} by more than chance explains."] * (
        len(audit.parts) > 1
    )
    return drift_sentences(drift, audit) or same


def classes(audit: Audit) -> Sequence[Block]:
    counts = audit.classes
    if (used := (total := counts.sum(axis=1))[total > 0]).empty:
        return [Empty(NO_LABELS)]

    def labels_of(at: int, rank: str) -> list[str | Span]:
        name = used.index[at]
        count = counted(used.iloc[at], "label", select("labels", **{"class": name}))
        return [f"{rank}, '{name}', has ", count, ". "]

    parts = labels_of(0, "The only class")
    if len(used) > 1:
        parts = [*labels_of(0, "The commonest class"), *labels_of(-1, "The rarest")]
    for split in counts.columns[counts.sum() > 0]:
        if lacking := [f"'{name}'" for name in used.index[counts.loc[used.index, split] == 0]]:
            named = lacking if len(lacking) <= NAMED else [*lacking[:NAMED], f"{len(lacking) - NAMED:,} more"]
            parts.append(f" The {split} split lacks {joined(named)}.")
    drift = audit.drift.dropna(subset="class")
    parts += drift_sentences(drift[drift["value"] > 0], audit) if len(drift) else _drift_or_none(drift, audit)
    series = [
        Series(split, own / max(own.sum(), 1), series_color(at), select("labels", split=split), own)
        for at, (split, own) in enumerate(zip(audit.parts, counts.to_numpy().T, strict=True))
    ]
    chart = Bars(
        counts.index.tolist(),
        series,
        "percent",
        support=total,
        support_label="labels",
        title="Share of each split's labels",
    )
    return [Lead(parts), chart]


def sizes_and_positions(audit: Audit) -> Sequence[Block]:
    if (sizes := audit.all_labels["size"].dropna()).empty:
        return [Empty("The images' sizes are not known." if len(audit.all_labels) else NO_LABELS)]
    typical = f"The median label spans {percent(sizes.median())} of its image."
    return [
        Lead([typical, *_drift_or_none(audit.drift[audit.drift["class"].isna()], audit)]),
        _histogram(audit, "size", SIZES, "Size", "Square root of the share of the image's area"),
        _histogram(audit, "x", PLACES, "Position across", "Centre, from the left", half=True),
        _histogram(audit, "y", PLACES, "Position down", "Centre, from the top", half=True),
    ]


def _histogram(
    audit: Audit, column: str, edges: Sequence[float], title: str, axis: str, *, half: bool = False
) -> ColumnChart:
    """The outer bins are open, since labels may overhang their image."""
    names = [f"{100 * low:g}–{100 * high:g}\u202f%" for low, high in pairwise(edges)]
    ends = pairwise([None, *edges[1:-1], None])
    bins = [between(column, *own, label=f"{title} {name}") for own, name in zip(ends, names, strict=True)]
    labels, series = audit.all_labels, []
    for at, split in enumerate(audit.parts):
        values = labels.loc[labels["split"] == split, column].to_numpy()
        values = values[values < np.inf]
        counts = np.bincount(np.digitize(values, edges[1:-1]), minlength=len(bins))
        opens = [select("labels", split=split).narrowed(one) for one in bins]
        series.append(Series(split, counts / max(len(values), 1), series_color(at), opens, counts))
    return ColumnChart(names, series, "percent", x_label=axis, title=title, half=half)
