"""How far each joint of a matched pose lies from its label."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.ratios import ratio
from detviz.engine.keypoints import joint_similarity
from detviz.matching.geometries import joints_of, sigmas_for
from detviz.matching.operating_point import Assignment, View

__all__ = ["MISPLACED_BELOW", "joint_errors", "per_joint"]

MISPLACED_BELOW = 0.5  # a joint's own similarity

Floats = NDArray[np.float64]


class JointErrors(NamedTuple):
    """(objects, joints); NaN for a joint without a label, and for an object that no prediction matches."""

    distance: Floats
    similarity: Floats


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
    return pd.DataFrame(columns).set_axis(pd.Index(matching.data.skeleton.joints, name="joint"))


@cached
def joint_errors(assignment: Assignment) -> JointErrors:
    matching = assignment.matching
    sigmas = sigmas_for(matching.data, matching.settings.keypoint_sigmas)
    rows = np.flatnonzero(assignment.true)
    objects = assignment.object_of.row[rows]
    poses = joints_of(matching.predictions.take(rows), len(sigmas))
    people = joints_of(matching.objects.take(objects), len(sigmas))
    squared = np.full((len(matching.objects), len(sigmas)), np.nan)
    squared[objects] = np.where(people[..., 2] > 0, ((poses - people)[..., :2] ** 2).sum(axis=2), np.nan)
    area = matching.objects.coco_area[:, None]
    return JointErrors(np.sqrt(squared), joint_similarity(squared, sigmas, area))
