"""Whether a class's boxes are off in one direction: too wide, too short, too far left."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.ratios import ratio
from detviz.analysis.uncertainty import critical_z
from detviz.matching.operating_point import View
from detviz.matching.sampling_units import sampling_units

__all__ = ["box_bias"]

DIRECTIONS = {
    "width": ("too narrow", "too wide"),
    "height": ("too short", "too tall"),
    "x": ("too far left", "too far right"),
    "y": ("too high", "too low"),
}
SIZEABLE = 0.03
FEWEST_UNITS = 10


def box_bias(view: View) -> pd.DataFrame:
    """Per class, the mean error of its true positives as a share of the object's size."""
    matching = view.matching
    rows, errors = _errors(view)
    units = sampling_units(matching.data, view.scope.key).of_image
    label, unit = matching.predictions.label[rows], units[matching.predictions.image[rows]]
    tp = np.bincount(label, minlength=matching.classes)
    groups, group = np.unique(label.astype(np.int64) * matching.images + unit, return_inverse=True)
    group_label = groups // matching.images  # a group is one class in one sampling unit
    enough = np.bincount(group_label, minlength=matching.classes) >= FEWEST_UNITS
    z = critical_z(2 * len(DIRECTIONS) * int(enough.sum()))

    columns: dict[str, NDArray[np.float64]] = {}
    findings: list[list[str]] = [[] for _ in range(matching.classes)]
    for (name, words), error in zip(DIRECTIONS.items(), errors.T, strict=True):
        mean = ratio(np.bincount(label, error, matching.classes), tp)
        # Squares around zero rather than around the mean, so that a handful of images can prove nothing.
        noise = np.sqrt(np.bincount(group_label, np.bincount(group, error) ** 2, matching.classes))
        bias = columns[name] = np.expm1(mean) if name in ("width", "height") else mean
        for found in np.flatnonzero(enough & (np.abs(bias) >= SIZEABLE) & (np.abs(mean) * tp > z * noise)):
            findings[found].append(f"{100 * abs(bias[found]):.0f} % {words[int(bias[found] > 0)]}")
    return pd.DataFrame(
        {"tp": tp, **columns, "finding": [", ".join(phrases) for phrases in findings]},
        index=pd.Index(matching.data.class_names, name="class"),
    )


def _errors(view: View) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """True positives, and (n, 4) errors in the order of DIRECTIONS. Sizes are log ratios."""
    predicted = view.matching.predictions.xywh[view.tp]
    true = view.matching.objects.xywh[view.assignment.object_of.row[view.tp]]
    has_area = (np.minimum(predicted[:, 2:], true[:, 2:]) > 0).all(axis=1)  # keypoints may lie on one line
    predicted, true = predicted[has_area], true[has_area]
    shift = predicted[:, :2] - true[:, :2] + (predicted[:, 2:] - true[:, 2:]) / 2
    return view.tp[has_area], np.hstack([np.log(predicted[:, 2:] / true[:, 2:]), shift / true[:, 2:]])
