"""How good is the ranking: AP by class, and precision-recall curves."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.engine.matcher import COCO_THRESHOLDS
from detviz.engine.precision import ClassScores, recall_grid
from detviz.matching.matches import Matching
from detviz.matching.operating_point import Assignment, View
from detviz.matching.protocols import COCO
from detviz.matching.scopes import Scope

__all__ = ["AT_50", "AT_75", "ap_columns", "class_ap", "pr_curves"]

AT_50, AT_75 = 0, 5  # lanes of COCO's thresholds

Floats = NDArray[np.float64]


def class_ap(view: View) -> dict[str, Floats]:
    """Per class: `ap` over the protocol's thresholds, `ap50`, `ap75` and `ap_at_iou`."""
    ap, by_iou = (
        _scores(view.matching, view.scope, rules.thresholds).ap for rules in (view.matching.protocol, COCO)
    )
    on_grid = np.flatnonzero(view.assignment.iou_threshold == COCO_THRESHOLDS)
    at_iou = by_iou[:, on_grid[0]] if on_grid.size else _scores_at_iou(view.assignment, view.scope).ap[:, 0]
    return ap_columns(ap, by_iou, at_iou)


def ap_columns(ap: Floats, by_iou: Floats, at_iou: Floats) -> dict[str, Floats]:
    """From each class's AP at the protocol's thresholds, at COCO's, and at the operating point's."""
    return {"ap": ap.mean(axis=1), "ap50": by_iou[:, AT_50], "ap75": by_iou[:, AT_75], "ap_at_iou": at_iou}


def pr_curves(view: View) -> pd.DataFrame:
    """Interpolated precision at the IoU threshold: a row per recall, a column per class."""
    return pd.DataFrame(
        _scores_at_iou(view.assignment, view.scope).curve.T,
        index=pd.Index(recall_grid(view.matching.protocol.recall_points), name="recall"),
        columns=pd.Index(view.data.class_names, name="class"),
    )


@cached
def _scores(matching: Matching, scope: Scope, thresholds: tuple[float, ...]) -> ClassScores:
    return matching.pass_at(thresholds).score(scope.weights)


@cached
def _scores_at_iou(assignment: Assignment, scope: Scope) -> ClassScores:
    return assignment.scored.score(scope.weights, curves=True)
