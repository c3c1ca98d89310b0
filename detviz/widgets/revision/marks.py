"""The names, colours and filters that a revision's sections share."""

from typing import Any

import pandas as pd

from detviz.analysis.query import Filter, between, select
from detviz.charts.colors import ACCENT, MUTED
from detviz.results.revision import Revision

__all__ = [
    "CHANGED",
    "IMAGES",
    "REVISED",
    "SIDE_COLORS",
    "behind",
    "changed",
    "kinds_of_change",
    "objects_of",
]

CHANGED, IMAGES = "label_changes", "revised_images"
REVISED = Filter(IMAGES, (between("labels_changed", 1),))
SIDE_COLORS = {"original": MUTED, "revised": ACCENT}
_OUTCOMES_BEHIND = {  # any other metric is over all objects that count
    **{outcome: [outcome] for outcome in ("tp", "fp", "fn")},
    "ignored_objects": ["ignored"],
    "precision": ["tp", "fp"],
    "calibration": ["tp", "fp"],
    "mean_iou": ["tp"],
}


def changed(kind: str) -> Filter:
    return select(CHANGED, change=kind)


def objects_of(side: str) -> Filter:
    return select(f"objects_{side}", outcome=["tp", "fn"])


def kinds_of_change(revision: Revision) -> list[str]:
    """Most data sets have no flags, so that kind shows only where it occurs."""
    return [
        "added",
        "removed",
        "relabelled",
        "moved",
        *(["flagged"] * bool(revision.label_counts["flagged"])),
    ]


def behind(metric: str, side: str, counts: pd.Series | pd.DataFrame) -> tuple[Filter, Any]:
    """The rows that a metric counts or is a share of, and their number, given that side's outcomes."""
    outcomes = _OUTCOMES_BEHIND.get(metric, ["tp", "fn"])
    table = "objects" if {"fn", "ignored"} & set(outcomes) else "detections"
    count = counts[metric] if outcomes == ["ignored"] else sum(counts[outcome] for outcome in outcomes)
    return select(f"{table}_{side}", outcome=outcomes), count
