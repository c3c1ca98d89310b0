"""How good is the ranking: AP by class, COCO's statistics and precision-recall curves."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.threads import in_parallel
from detviz.analysis.ratios import mean_of_defined, ratio
from detviz.engine.matcher import lanes_set
from detviz.engine.precision import ClassScores
from detviz.matching.matches import Matching, Pass
from detviz.matching.operating_point import Assignment, View
from detviz.matching.scopes import Scope

__all__ = ["class_ap", "coco_stats", "pr_curves"]

AT_50, AT_75 = 0, 5  # lanes of COCO's thresholds
RECALL_LANES = {"AR50": AT_50, "AR75": AT_75}


def class_ap(view: View) -> dict[str, NDArray[np.float64]]:
    """Per class: `ap` over COCO's thresholds, `ap50`, `ap75` and `ap_at_iou`."""
    ap = _map_scores(view.matching, view.scope).ap
    on_grid = np.flatnonzero(view.assignment.iou_threshold == view.matching.protocol.thresholds)
    at_iou = ap[:, on_grid[0]] if on_grid.size else _scores_at_iou(view.assignment, view.scope).ap[:, 0]
    return {"ap": ap.mean(axis=1), "ap50": ap[:, AT_50], "ap75": ap[:, AT_75], "ap_at_iou": at_iou}


def pr_curves(view: View) -> pd.DataFrame:
    """Interpolated precision at the IoU threshold: a row per recall, a column per class."""
    return pd.DataFrame(
        _scores_at_iou(view.assignment, view.scope).curve.T,
        index=pd.Index(view.matching.protocol.recall_grid, name="recall"),
        columns=pd.Index(view.data.class_names, name="class"),
    )


@cached
def coco_stats(matching: Matching, scope: Scope) -> pd.Series:
    """pycocotools' twelve numbers, or its ten for keypoints, by its rules whatever ours are."""
    matching = matching.by_coco_rules()
    passes = _protocol_passes(matching)
    overall, *sizes = in_parallel(lambda scored: scored.score(scope.weights), passes)
    by_size = dict(zip(matching.protocol.size_ranges, sizes, strict=True))

    def recall(name: str) -> NDArray[np.float64]:
        if name in ("AR1", "AR10"):
            return _recall_within(int(name[2:]), matching, passes[0], scope)
        return overall.recall[:, RECALL_LANES.get(name, slice(None))]

    values = {
        "AP": overall.ap,
        "AP50": overall.ap[:, AT_50],
        "AP75": overall.ap[:, AT_75],
        **{f"AP{size}": scores.ap for size, scores in by_size.items()},
        **{name: recall(name) for name in matching.protocol.recalls},
        **{f"AR{size}": scores.recall for size, scores in by_size.items()},
    }
    return pd.Series(
        {name: mean_of_defined(per_class) for name, per_class in values.items()}, name="coco_stats"
    )


@cached
def _map_scores(matching: Matching, scope: Scope) -> ClassScores:
    return matching.map_pass().score(scope.weights)


@cached
def _scores_at_iou(assignment: Assignment, scope: Scope) -> ClassScores:
    return assignment.scored.score(scope.weights)


@cached
def _protocol_passes(matching: Matching) -> list[Pass]:
    """All sizes, then each of the protocol's size ranges."""
    object_area, prediction_area = matching.objects.coco_area, matching.predictions.coco_area

    def run(size: tuple[float, float] | None) -> Pass:
        if size is None:
            return matching.map_pass()
        objects, predictions = (
            (area >= size[0]) & (area <= size[1]) for area in (object_area, prediction_area)
        )
        return matching.run(matching.protocol.thresholds, in_range=(objects, predictions))

    return in_parallel(run, [None, *matching.protocol.size_ranges.values()])


def _recall_within(cap: int, matching: Matching, scored: Pass, scope: Scope) -> NDArray[np.float64]:
    """Per class, the mean recall over thresholds with `cap` predictions per image and class."""
    hit, predictions = scored.matches.hit, matching.predictions
    rows = scope.select(np.flatnonzero((hit != 0) & (matching.place_in_class < cap)), predictions.image)
    found = np.bincount(predictions.label[rows], lanes_set(hit[rows]), matching.classes)
    return ratio(found, scored.support(scope.weights) * scored.matches.lanes)
