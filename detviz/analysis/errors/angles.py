"""How far oriented boxes are turned from their objects."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.errors.error_types import nearest_objects
from detviz.matching.operating_point import Assignment, View

__all__ = ["MISALIGNED_FROM", "angle_errors", "per_class_angles"]

MISALIGNED_FROM = 15.0  # degrees


@cached
def angle_errors(assignment: Assignment) -> NDArray[np.float64]:
    """Per prediction: degrees clockwise from its match, or else from the nearest object of its class."""
    matching = assignment.matching
    partner = assignment.object_of.otherwise(nearest_objects(matching)[0]).row
    rows, angle = np.flatnonzero(partner >= 0), np.full(len(partner), np.nan)
    rows = rows[matching.regular[partner[rows]]]
    ours, theirs = matching.predictions.instances.shape, matching.objects.instances.shape
    angle[rows] = ours.take(rows).angles_from(theirs.take(partner[rows]))
    return angle


def per_class_angles(view: View) -> pd.DataFrame:
    """Of the true positives, in degrees; and how many false positives lie across an object of their class."""
    angle, label, classes = (
        angle_errors(view.assignment),
        view.matching.predictions.label,
        view.matching.classes,
    )
    signed = pd.Series(angle[view.tp]).groupby(label[view.tp])
    absolute = pd.Series(np.abs(angle[view.tp])).groupby(label[view.tp])
    table = pd.DataFrame(
        {"mean_error": absolute.mean(), "median_error": absolute.median(), "bias": signed.mean()},
        range(classes),
    )
    table.insert(0, "tp", np.bincount(label[view.tp], minlength=classes))
    table["misaligned"] = np.bincount(
        label[view.fp[np.abs(angle[view.fp]) >= MISALIGNED_FROM]], minlength=classes
    )
    return table.set_axis(pd.Index(view.data.class_names, name="class"))
