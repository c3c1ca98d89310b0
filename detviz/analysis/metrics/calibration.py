"""What the scores mean, and how the counts move with each threshold."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.ratios import rates, ratio
from detviz.matching.operating_point import Assignment, View
from detviz.matching.protocols import COCO
from detviz.matching.scopes import Scope

__all__ = [
    "calibration",
    "calibration_error",
    "confidence_curve",
    "iou_curve",
    "reliability",
    "sorted_scores",
]

BIN_EDGES = np.arange(11) / 10
CONFIDENCE_GRID = np.arange(101) / 100


def calibration(view: View) -> float:
    """1 - expected calibration error, over the predictions kept at the confidence."""
    score = view.matching.score
    return 1 - calibration_error(np.sort(score[view.tp]), np.sort(score[view.fp]))


def calibration_error(true_scores: NDArray[np.float64], false_scores: NDArray[np.float64]) -> float:
    """The expected calibration error in ten bins, from the ascending scores of right and wrong ones."""
    tp, fp, total_score = _binned(true_scores, false_scores)
    return float(ratio(np.abs(tp - total_score).sum(), (tp + fp).sum()))


@cached
def sorted_scores(assignment: Assignment, scope: Scope) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The ascending scores of all true positives and of all false positives, whatever the confidence."""
    matching = assignment.matching
    true, false = (
        np.sort(matching.score[scope.select(np.flatnonzero(outcome), matching.predictions.image)])
        for outcome in (assignment.true, assignment.false)
    )
    return true, false


@cached
def reliability(assignment: Assignment, scope: Scope) -> pd.DataFrame:
    """All predictions in ten bins of score, [low, high) with the last closed."""
    tp, fp, total_score = _binned(*sorted_scores(assignment, scope))
    count = tp + fp
    bins = {"low": BIN_EDGES[:-1], "high": BIN_EDGES[1:], "count": count, "tp": tp, "fp": fp}
    return pd.DataFrame(bins | {"mean_score": ratio(total_score, count), "precision": ratio(tp, count)})


def confidence_curve(view: View) -> pd.DataFrame:
    """Counts and rates at every hundredth of confidence, and at the current one."""
    grid, current = CONFIDENCE_GRID, view.point.confidence
    if not isinstance(current, np.ndarray) and not np.isnan(current):
        grid = np.union1d(grid, [current])
    tp, fp = (
        len(scores) - np.searchsorted(scores, grid) for scores in sorted_scores(view.assignment, view.scope)
    )
    return _curve(pd.Index(grid, name="confidence"), tp, fp, len(view.regular))


def iou_curve(view: View) -> pd.DataFrame:
    """Counts and rates at the current confidence, for each of COCO's thresholds and the current one."""
    matches = view.matching.pass_at(COCO.thresholds).matches
    rows = view.predictions(np.flatnonzero(view.point.active))
    hit = matches.hit[rows]
    unmatched = ~(hit | matches.ignored[rows])[~view.matching.excused[rows]]
    counts = {
        threshold: (np.count_nonzero(hit & (1 << lane)), np.count_nonzero(unmatched & (1 << lane)))
        for lane, threshold in enumerate(COCO.thresholds)
    } | {view.assignment.iou_threshold: (len(view.tp), len(view.fp))}
    tp, fp = np.array(list(counts.values())).T
    return _curve(
        pd.Index(np.round(list(counts), 12), name="iou_threshold"), tp, fp, len(view.regular)
    ).sort_index()


def _curve(index: pd.Index, tp: NDArray[np.int64], fp: NDArray[np.int64], objects: int) -> pd.DataFrame:
    counts = {"tp": tp, "fp": fp, "fn": objects - tp}
    return pd.DataFrame(counts | rates(**counts), index=index)


def _binned(
    true_scores: NDArray[np.float64], false_scores: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Per bin of two ascending lists: how many of each, and the sum of all their scores."""
    true, false = (
        np.split(scores, np.searchsorted(scores, BIN_EDGES[1:-1])) for scores in (true_scores, false_scores)
    )
    total = np.array([right.sum() + wrong.sum() for right, wrong in zip(true, false, strict=True)])
    return np.array([len(scores) for scores in true]), np.array([len(scores) for scores in false]), total
