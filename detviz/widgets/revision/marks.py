"""The names, colours and filters that a revision's sections share."""

from detviz.analysis.query import Filter, between, select
from detviz.charts.colors import ACCENT, MUTED
from detviz.results.revision import Revision

__all__ = ["CHANGED", "IMAGES", "REVISED", "SIDE_COLORS", "changed", "kinds_of_change"]

CHANGED, IMAGES = "label_changes", "revised_images"
REVISED = Filter(IMAGES, (between("labels_changed", 1, label="With a changed label"),))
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
