"""Why each false negative was missed."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.errors.confusion import confused
from detviz.analysis.ratios import ratio
from detviz.data.fields import REMOVED_IOU
from detviz.data.tables import EvaluationData
from detviz.engine.overlaps import Partners
from detviz.matching.operating_point import OperatingPoint, View

__all__ = ["MISS_REASONS", "REMOVED", "explain_misses", "miss_reasons", "reasons_for"]

MISS_REASONS = (
    "cut_by_cap",
    "below_confidence",
    "wrong_class",
    "taken_by_neighbour",
    "loose_box",
    "never_proposed",
)
REMOVED = "removed_in_merging"  # a reason that only rasters have


def reasons_for(data: EvaluationData) -> tuple[str, ...]:
    return (*MISS_REASONS, REMOVED) if REMOVED_IOU in data.objects.fields else MISS_REASONS


class Misses(NamedTuple):
    reason: NDArray[np.int8]  # per object, an index into `reasons_for`; -1 unless it is a false negative
    partner: Partners  # per object: its true positive, or the prediction that the reason speaks of


@cached
def explain_misses(point: OperatingPoint) -> Misses:
    matching, assignment, overlaps = point.matching, point.assignment, point.matching.overlaps
    matched, mistaken = assignment.prediction_of, confused(point).prediction_of
    nearest = overlaps.where(matching.same_class & point.active[overlaps.query]).best_queries()
    has_match, is_mistaken = matched.row >= 0, mistaken.row >= 0
    rules = [
        point.found | ~matching.regular,
        has_match & ~np.append(matching.kept, False)[matched.row],
        has_match,
        is_mistaken,
        nearest.overlap >= assignment.reach,
        nearest.row >= 0,
    ]
    reason = np.select(rules, list(range(-1, len(rules) - 1)), len(rules) - 1).astype(np.int8)
    if (removed := matching.objects.fields.get(REMOVED_IOU)) is not None:
        reason[(reason == len(MISS_REASONS) - 1) & (removed.astype(float) >= assignment.reach)] += 1
    return Misses(reason, matched.otherwise(mistaken).otherwise(nearest))


def miss_reasons(view: View) -> pd.DataFrame:
    reasons = reasons_for(view.data)
    count = np.bincount(explain_misses(view.point).reason[view.fn], minlength=len(reasons))
    return pd.DataFrame(
        {"count": count, "share": ratio(count, count.sum())}, pd.Index(reasons, name="reason")
    )
