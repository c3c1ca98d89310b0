"""The miss rate against false alarms per image of pedestrian benchmarks. FROC is the same curve."""

import numpy as np
import pandas as pd

from detviz._support.caching import cached
from detviz.analysis.metrics.calibration import sorted_scores
from detviz.analysis.ratios import ratio
from detviz.matching.operating_point import Assignment
from detviz.matching.scopes import Scope

__all__ = ["REFERENCE_RATES", "log_average_miss_rate", "miss_rate_curve", "reference_points"]

REFERENCE_RATES = np.logspace(-2, 0, 9)  # false alarms per image
LEAST_MISS_RATE = 1e-10  # as in Caltech's toolbox, so that a miss rate of 0 has a logarithm
ROUNDING = 1 + 1e-12  # one false alarm in ten images does not exceed 10 ** -1


@cached
def miss_rate_curve(assignment: Assignment, scope: Scope) -> pd.DataFrame:
    """Classes pooled: a row for each score at which the miss rate falls, and one for the lowest score."""
    true, false = sorted_scores(assignment, scope)
    lowest = min([*true[:1], *false[:1]], default=None)
    confidence = np.unique(true if lowest is None else np.append(true, lowest))[::-1]
    tp, fp = (len(scores) - np.searchsorted(scores, confidence) for scores in (true, false))
    objects = _objects(assignment, scope)
    return pd.DataFrame(
        {
            "false_alarms_per_image": fp / scope.includes.sum(),
            "miss_rate": ratio(objects - tp, objects),
            "confidence": confidence,
        }
    )


@cached
def reference_points(assignment: Assignment, scope: Scope) -> pd.DataFrame:
    """For each of REFERENCE_RATES, the last point of the curve that does not exceed it."""
    curve = miss_rate_curve(assignment, scope)
    rows = np.searchsorted(curve["false_alarms_per_image"], REFERENCE_RATES * ROUNDING, side="right") - 1
    nothing_kept = {
        "false_alarms_per_image": 0.0,
        "miss_rate": 1.0 if _objects(assignment, scope) else np.nan,
    }
    return curve.reindex(rows).fillna(nothing_kept).set_axis(REFERENCE_RATES)


def log_average_miss_rate(assignment: Assignment, scope: Scope) -> float:
    miss_rate = reference_points(assignment, scope)["miss_rate"].to_numpy()
    return float(np.exp(np.log(np.maximum(miss_rate, LEAST_MISS_RATE)).mean()))


def _objects(assignment: Assignment, scope: Scope) -> float:
    return float(assignment.scored.support(scope.weights).sum())
