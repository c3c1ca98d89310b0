"""The names, colours and filters that a revision's sections share."""

from typing import Any

import pandas as pd

from detviz.analysis.query import Filter, select
from detviz.charts.colors import ACCENT, MUTED
from detviz.results.revision import Revision
from detviz.widgets.report.marks import kept_filter, objects_filter, outcome_filter

__all__ = ["CHANGED", "IMAGES", "SIDE_COLORS", "behind", "changed", "kinds_of_change"]

CHANGED, IMAGES = "label_changes", "revised_images"
SIDE_COLORS = {"original": MUTED, "revised": ACCENT}


def changed(kind: str) -> Filter:
    return select(CHANGED, change=kind)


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
    suffix = f"_{side}"
    if metric in ("tp", "fp", "fn"):
        return outcome_filter(metric, suffix), counts[metric]
    if metric == "ignored_objects":
        return select(f"objects{suffix}", outcome="ignored"), counts[metric]
    if metric in ("precision", "calibration"):
        return kept_filter(suffix), counts["tp"] + counts["fp"]
    if metric == "mean_iou":
        return outcome_filter("tp", suffix), counts["tp"]
    return objects_filter(suffix), counts["tp"] + counts["fn"]
