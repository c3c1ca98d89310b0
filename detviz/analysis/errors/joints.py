"""How far each joint of a matched pose lies from its label."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.ratios import ratio
from detviz.data.tables import EvaluationData
from detviz.engine.keypoints import joint_similarity
from detviz.geometry.keypoints import KeypointGeometry
from detviz.matching.operating_point import Assignment, OperatingPoint, View

__all__ = ["MISPLACED_BELOW", "joint_errors", "joint_names", "misplaced_joints", "per_joint"]

MISPLACED_BELOW = 0.5  # a joint's own similarity

Floats = NDArray[np.float64]


class JointErrors(NamedTuple):
    """(objects, joints); NaN for a joint without a label, and for an object that no prediction matches."""

    distance: Floats
    similarity: Floats


def joint_names(data: EvaluationData) -> tuple[str, ...]:
    """Empty unless the shapes are keypoints."""
    return data.geometry.skeleton.joints if isinstance(data.geometry, KeypointGeometry) else ()


def per_joint(view: View) -> pd.DataFrame:
    """Over the labelled joints of the true positives."""
    matching = view.matching
    found = view.assignment.object_of.row[view.tp]
    distance, similarity = (pd.DataFrame(errors[found]) for errors in joint_errors(view.assignment))
    side = np.sqrt(matching.objects.coco_area[found])
    support, misplaced = distance.count().to_numpy(), (similarity < MISPLACED_BELOW).sum().to_numpy()
    columns = {
        "support": support,
        "mean_error": distance.mean(),
        "median_error": distance.median(),
        "relative_error": distance.div(np.where(side > 0, side, np.nan), axis=0).mean(),
        "oks": similarity.mean(),
        "misplaced": misplaced,
        "misplaced_share": ratio(misplaced, support),
    }
    return pd.DataFrame(columns).set_axis(pd.Index(joint_names(matching.data), name="joint"))


def misplaced_joints(point: OperatingPoint, row: int) -> dict[str, list[float]]:
    """By name, the true x and y and then the predicted ones, for one object. Empty unless it is found."""
    if not point.found[row]:
        return {}
    matching, names = point.matching, joint_names(point.matching.data)
    true = matching.objects.instances.shape.joints[row]
    predicted = matching.predictions.instances.shape.joints[point.assignment.prediction_of.row[row]]
    ends = np.hstack([joints.reshape(-1, 3)[:, :2] for joints in (true, predicted)]).round(1)
    misplaced = np.flatnonzero(joint_errors(point.assignment).similarity[row] < MISPLACED_BELOW)
    return {names[joint]: ends[joint].tolist() for joint in misplaced}


@cached
def joint_errors(assignment: Assignment) -> JointErrors:
    matching = assignment.matching
    assert isinstance(matching.data.geometry, KeypointGeometry)
    sigmas = matching.data.geometry.sigmas
    rows = np.flatnonzero(assignment.true)
    objects = assignment.object_of.row[rows]
    poses, people = (
        side.instances.shape.joints[chosen].reshape(-1, len(sigmas), 3)
        for side, chosen in ((matching.predictions, rows), (matching.objects, objects))
    )
    squared = np.full((len(matching.objects), len(sigmas)), np.nan)
    squared[objects] = np.where(people[..., 2] > 0, ((poses - people)[..., :2] ** 2).sum(axis=2), np.nan)
    area = matching.objects.coco_area[:, None]
    return JointErrors(np.sqrt(squared), joint_similarity(squared, sigmas, area))
