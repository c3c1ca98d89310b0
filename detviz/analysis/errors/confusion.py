"""Which classes are taken for which, with every object and prediction counted once."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.ratios import ratio
from detviz.engine.matcher import match
from detviz.engine.overlaps import Overlaps, Partners
from detviz.matching.operating_point import Assignment, OperatingPoint, View

__all__ = [
    "FALSE_ALARM",
    "MISSED",
    "across_classes",
    "cells",
    "confused",
    "confused_pairs",
    "confusion",
    "confusion_table",
    "pair_leftovers",
]

FALSE_ALARM, MISSED = "(false alarm)", "(missed)"


class Confused(NamedTuple):
    object_of: Partners  # per prediction
    prediction_of: Partners  # per object


@cached
def confused(point: OperatingPoint) -> Confused:
    """False positives paired, by score, with false negatives of other classes."""
    assignment = point.assignment
    pairs = pair_leftovers(across_classes(assignment), point.active, point.found, assignment.iou_threshold)
    return Confused(pairs.best_targets(), pairs.best_queries())


def pair_leftovers(
    candidates: Overlaps, active: NDArray[np.bool_], found: NDArray[np.bool_], iou_threshold: float
) -> Overlaps:
    """The matches between the predictions that are kept and the objects that are not found."""
    leftovers = candidates.where(active[candidates.query] & ~found[candidates.target])
    return leftovers.where(match(leftovers, [iou_threshold]).pair != 0)


@cached
def across_classes(assignment: Assignment) -> Overlaps:
    """The pairs of a false prediction and an object of another class that overlap enough to match."""
    matching = assignment.matching
    close = matching.overlaps.where(~matching.same_class & (matching.overlaps.value >= assignment.reach))
    return close.where(assignment.false[close.query] & matching.regular[close.target])


@cached
def cells(view: View) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The non-empty cells as (true class, predicted class, count); one past the last class means none."""
    matching, pairs = view.matching, confused(view.point)
    predicted_label, true_label, none = matching.predictions.label, matching.objects.label, matching.classes
    missed = view.fn[pairs.prediction_of.row[view.fn] < 0]
    truth_of_false = np.append(true_label, none)[pairs.object_of.row[view.fp]]
    true = np.concatenate([predicted_label[view.tp], truth_of_false, true_label[missed]], dtype=np.int64)
    predicted = np.concatenate(
        [predicted_label[view.tp], predicted_label[view.fp], np.full(len(missed), none)]
    )
    cell, count = np.unique(true * (none + 1) + predicted, return_counts=True)
    return cell // (none + 1), cell % (none + 1), count


def confusion(view: View) -> pd.DataFrame:
    names = view.data.class_names
    true, predicted, count = cells(view)
    matrix = np.zeros((len(names) + 1, len(names) + 1), np.int64)
    matrix[true, predicted] = count
    return confusion_table(matrix, names)


def confusion_table(matrix: NDArray[np.int64], names: NDArray[np.object_]) -> pd.DataFrame:
    rows, columns = pd.Index([*names, FALSE_ALARM], name="true"), pd.Index([*names, MISSED], name="predicted")
    return pd.DataFrame(matrix, rows, columns, copy=False)


def confused_pairs(view: View) -> pd.DataFrame:
    """Off-diagonal cells between two classes, most frequent first, with their share of the true class."""
    names = view.data.class_names
    true, predicted, count = cells(view)
    support = np.bincount(true, count)
    between = (true != predicted) & (true < len(names)) & (predicted < len(names))
    true, predicted, count = true[between], predicted[between], count[between]
    table = pd.DataFrame(
        {
            "class": names[true],
            "predicted_class": names[predicted],
            "count": count,
            "share": ratio(count, support[true]),
        }
    )
    return table.sort_values(["count", "share"], ascending=False, kind="stable", ignore_index=True)
