"""The evidence for each kind of label error, as the chance that the label, not the model, is wrong."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.analysis.errors.error_types import nearest_objects
from detviz.analysis.label_issues.objectness import (
    MOST_EXAMPLES,
    Objectness,
    largest,
    probability,
    products,
    score_and_size,
)
from detviz.matching.impossible_boxes import without_area
from detviz.matching.matches import Matching

__all__ = ["PLAUSIBLE", "Evidence", "impossible_boxes", "imprecise_boxes", "missing_labels", "wrong_classes"]

ERROR_ODDS = 1 / 20  # that a label has a wrong class, or a poor box, before any evidence
SAME_OBJECT_FROM, GOOD_BOX_FROM = 0.2, 0.8  # IoU
USUAL_EDGE_ERROR, SLOPPY_EDGE_ERROR = 0.04, 0.2  # as shares of the box's side
DRAGGED = 0.25  # the share of poor boxes that have the right size, in the wrong place
RAREST_CONFUSION = 0.01
STRAY_SCORE = 0.02  # a prediction scored this low is as likely a stray box as a view of the object
PLAUSIBLE = 0.01  # the least priority worth a person's look


class Evidence(NamedTuple):
    detection: NDArray[np.int64]  # the prediction that proposes the fix; -1 for none
    object: NDArray[np.int32]  # the label in doubt; -1 for none
    priority: NDArray[np.float64]
    detail: NDArray[np.float64]  # the figure that its explanation cites
    proposed: NDArray[np.integer]  # the class that it should have
    looks: NDArray[np.integer]  # 1 where the crop's looks speak for the suspicion, -1 against, else 0

    @staticmethod
    def of(
        matching: Matching, detection: Any, label: Any, priority: Any, detail: NDArray[np.float64]
    ) -> "Evidence":
        """From these predictions alone."""
        proposed = matching.predictions.label[detection]
        return Evidence(detection, label, priority, detail, proposed, np.zeros_like(proposed))

    @staticmethod
    def concat(parts: Sequence["Evidence"]) -> "Evidence":
        return Evidence._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: NDArray[Any]) -> "Evidence":
        return Evidence._make(np.asarray(column)[rows] for column in self)


def missing_labels(objectness: Objectness) -> Evidence:
    """Unmatched predictions that look like matched ones. The detail is the share of those that match."""
    assignment, rows = objectness.assignment, objectness.confident
    own = nearest_objects(assignment.matching)[0]
    rows = rows[assignment.false[rows] & (own.overlap[rows] < assignment.reach)]
    prior = np.log(objectness.unlabelled)
    rows = rows[probability(objectness.log_odds_in_the_open(rows) + prior) >= PLAUSIBLE]
    nothing = np.full(len(rows), -1, np.int32)
    log_odds = objectness.log_odds(rows, nothing)
    return Evidence.of(
        assignment.matching, rows, nothing, probability(log_odds + prior), probability(log_odds)
    )


def wrong_classes(objectness: Objectness) -> Evidence:
    """Unmatched predictions on a label of another class. The detail is the score for the labelled class."""
    assignment, matching = objectness.assignment, objectness.assignment.matching
    (own, other), score = nearest_objects(matching), matching.score
    agreeing = np.flatnonzero(own.overlap >= SAME_OBJECT_FROM)
    support = largest(own.row[agreeing], score[agreeing], len(matching.objects))
    disputing = np.flatnonzero((other.overlap >= assignment.reach) & assignment.false)
    rows = disputing[support[other.row[disputing]] < score[disputing]]
    objects = other.row[rows]
    fit = (other.overlap[rows] - SAME_OBJECT_FROM) / (1 - SAME_OBJECT_FROM)
    unopposed = 1 / (1 + support[objects] / score[rows] / ERROR_ODDS)
    odds = ERROR_ODDS * fit * unopposed / _confusion_rate(matching, disputing, rows)
    hopeful = odds * probability(objectness.log_odds_in_the_open(rows)) >= PLAUSIBLE
    rows, objects = rows[hopeful], objects[hopeful]
    odds = odds[hopeful] * probability(objectness.log_odds(rows, objects))
    return Evidence.of(matching, rows, objects, odds / (1 + odds), support[objects])


def imprecise_boxes(matching: Matching) -> Evidence:
    """Labels further from their best prediction than the model usually errs. The detail is their IoU."""
    own, other = nearest_objects(matching)
    rows = np.flatnonzero(
        (own.overlap >= SAME_OBJECT_FROM) & matching.kept & matching.data.geometry.has_edges
    )
    closest = largest(own.row[rows], own.overlap[rows], len(matching.objects))
    # Rows descend by score within an image, so the first on an object is its best.
    first = np.full(len(matching.objects), len(matching.score))
    np.minimum.at(first, own.row[rows], rows)
    rows = np.sort(first[closest > 0])
    weights, by_class = _learn_edge_error(matching, rows[:: len(rows) // MOST_EXAMPLES + 1])
    fitting = np.flatnonzero(other.overlap >= 0.5)  # a box that fits vouches for a label, whatever its class
    np.maximum.at(closest, other.row[fitting], other.overlap[fitting])

    rows = rows[own.overlap[rows] < GOOD_BOX_FROM]
    features, errors = _edge_errors(matching, rows)
    usual = USUAL_EDGE_ERROR * np.exp(features @ weights + by_class[matching.predictions.label[rows]])
    objects, overlap = own.row[rows], own.overlap[rows]
    # A careless label is somewhat off at any edge (normal). A model is tight but for a hidden edge (Cauchy).
    spread, (near, far) = np.hypot(usual, SLOPPY_EDGE_ERROR), np.split(errors, 2)
    dragged = (_normal((near + far) / 2, spread) * _cauchy(far - near, usual * 2**0.5)).prod(axis=0)
    careless = (1 - DRAGGED) * _normal(errors, spread).prod(axis=0) + DRAGGED * dragged
    unopposed = ((1 - closest[objects]) / (1 - overlap)) ** 2  # another prediction may fit the label better
    odds = ERROR_ODDS * careless / _cauchy(errors, usual).prod(axis=0) * unopposed
    score = matching.score[rows]
    meant = score * (1 - STRAY_SCORE) / (score * (1 - STRAY_SCORE) + (1 - score) * STRAY_SCORE)
    priority = meant * odds / (1 + odds)
    doubted = priority > ERROR_ODDS  # every box differs a little, so it must beat a label picked blindly
    return Evidence.of(matching, rows[doubted], objects[doubted], priority[doubted], overlap[doubted])


def impossible_boxes(matching: Matching) -> Evidence:
    """Labels that nothing could match. The detail is 1 for one without area, and 0 for one off its image."""
    rows = np.flatnonzero(matching.impossible).astype(np.int32)
    return Evidence(
        np.full(len(rows), -1),
        rows,
        np.ones(len(rows)),
        np.where(without_area(matching.data)[rows], 1.0, 0.0),
        matching.objects.label[rows],
        np.zeros(len(rows), int),
    )


def _confusion_rate(
    matching: Matching, disputing: NDArray[np.int64], rows: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Per row: on what share of other labels the model mixes up the same two classes, either way."""
    target, classes = nearest_objects(matching)[1].row, matching.classes
    label, predicted = matching.objects.label.astype(np.int64), matching.predictions.label

    def pair(first: NDArray[np.integer], second: NDArray[np.integer]) -> NDArray[np.int64]:
        return np.minimum(first, second) * classes + np.maximum(first, second)

    disputes = np.sort(target[disputing].astype(np.int64) * classes + predicted[disputing])
    disputes = disputes[np.diff(disputes, prepend=-1) != 0]  # each label and class once
    seen = np.sort(pair(label[disputes // classes], disputes % classes))
    labelled, proposed = label[target[rows]], predicted[rows]
    wanted = pair(labelled, proposed)
    others = np.searchsorted(seen, wanted, side="right") - np.searchsorted(seen, wanted) - 1
    count = np.bincount(label, minlength=classes)
    return RAREST_CONFUSION + (others + 0.5) / (count[labelled] + count[proposed] + 10)


def _edge_errors(matching: Matching, rows: NDArray[np.int64]) -> tuple[NDArray[np.float64], ...]:
    """`score_and_size`, and the (4, n) offsets from the edges of the nearest label as shares of the side."""
    boxes = matching.predictions.xywh.take(rows, axis=0)
    labels = matching.objects.xywh.take(nearest_objects(matching)[0].row[rows], axis=0)
    predicted, labelled = boxes.T.copy(), labels.T.copy()
    side, near = np.sqrt(np.maximum(predicted[2:] * labelled[2:], 1)), predicted[:2] - labelled[:2]
    errors = np.vstack([near / side, (near + predicted[2:] - labelled[2:]) / side])
    return score_and_size(matching.score[rows], boxes), errors


def _learn_edge_error(matching: Matching, rows: NDArray[np.int64]) -> tuple[NDArray[np.float64], ...]:
    """Returns (weights for score and size, offsets by class) of the log error, robust to wild boxes."""
    features, errors = _edge_errors(matching, rows)
    excess = np.log(np.maximum(np.abs(errors), 0.005) / USUAL_EDGE_ERROR).mean(axis=0)
    weights = np.linalg.solve(products(features) + 10 * np.eye(features.shape[1]), features.T @ excess)
    label, classes = matching.predictions.label[rows], matching.classes
    left = np.bincount(label, excess - features @ weights, classes)
    return weights, left / (np.bincount(label, minlength=classes) + 10)


def _normal(values: NDArray[np.float64], scale: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-((values / scale) ** 2) / 2) / (scale * np.sqrt(2 * np.pi))


def _cauchy(values: NDArray[np.float64], scale: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 / (np.pi * scale * (1 + (values / scale) ** 2))
