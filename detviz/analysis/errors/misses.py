"""Why each false negative was missed."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.errors.confusion import confused
from detviz.analysis.ratios import ratio
from detviz.engine.overlaps import Partners
from detviz.matching.operating_point import OperatingPoint, View

__all__ = ["MISS_REASONS", "explain_misses", "miss_reasons"]

MISS_REASONS = (
    "cut_by_cap",
    "below_confidence",
    "wrong_class",
    "taken_by_neighbour",
    "loose_box",
    "never_proposed",
)


class Misses(NamedTuple):
    reason: NDArray[np.int8]  # per object, an index into MISS_REASONS; -1 unless it is a false negative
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
    return Misses(reason, matched.otherwise(mistaken).otherwise(nearest))


def miss_reasons(view: View) -> pd.DataFrame:
    count = np.bincount(explain_misses(view.point).reason[view.fn], minlength=len(MISS_REASONS))
    return pd.DataFrame(
        {"count": count, "share": ratio(count, count.sum())}, pd.Index(MISS_REASONS, name="reason")
    )
