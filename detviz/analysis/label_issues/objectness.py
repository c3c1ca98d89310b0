"""How likely a prediction is to show a real object, learnt from the evaluation itself.

Every matched prediction shows what a real object would look like if its label were not there. A logistic
regression tells these from the unmatched ones by score, size, class and the boxes around them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import Boxes
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.matching.operating_point import Assignment

__all__ = [
    "MOST_EXAMPLES",
    "Objectness",
    "largest",
    "logistic_regression",
    "probability",
    "products",
    "score_and_size",
]

MOST_EXAMPLES = 3000
SURE = 0.999  # no score is taken for more certain than this
# The features, and the weight believed of each before any example is seen: the score is honest, and overlap
# with another box speaks against a separate object. A rival is a prediction with a higher score.
PRIOR = {
    "constant": 0, "score": 1, "size": 0, "class labelled in the image": 0, "crowd of the class": 0,
    "on a label of another class": -2, "on a label of its class": -2, "inside one": -2, "around one": -2,
    "on a rival of another class": -2, "on a rival of its class": -2, "inside that": -2, "around that": -2,
    "on an unclaimed label of another class": -2, "on an unclaimed label of its class": -2,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Objectness:
    assignment: Assignment
    confident: NDArray[np.int64]  # ascending rows of the predictions that it can judge
    weights: NDArray[np.float64]
    class_offset: NDArray[np.float64]
    unlabelled: float  # real objects without a label, for each one with a label

    @classmethod
    def learn(cls, assignment: Assignment, confident: NDArray[np.int64]) -> "Objectness":
        matching = assignment.matching
        rows = _examples(confident, matching.predictions.image)
        matched, label = assignment.true[rows], matching.predictions.label[rows]
        features = _features(assignment, confident, rows, assignment.object_of.row[rows])
        weights = logistic_regression(features, matched, np.array(list(PRIOR.values())))
        expected = probability(features @ weights)
        surprise, information = (
            np.bincount(label, values, matching.classes)
            for values in (matched - expected, expected * (1 - expected))
        )
        # Where the model is surest it is almost never wrong, so what is unmatched there is unlabelled.
        surest = matched[np.argsort(-expected, kind="stable")[: np.count_nonzero(matched) // 4]]
        unlabelled = (np.count_nonzero(~surest) + 1) / (np.count_nonzero(surest) + 10)
        return cls(assignment, confident, weights, surprise / (information + 2), float(unlabelled))

    def log_odds(self, rows: NDArray[np.int64], without: NDArray[np.int32]) -> NDArray[np.float64]:
        """For ascending prediction rows, each judged as if the object `without` (or -1) were not labelled."""
        label = self.assignment.matching.predictions.label[rows]
        features = _features(self.assignment, self.confident, rows, without)
        return features @ self.weights + self.class_offset[label]

    def log_odds_in_the_open(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """As if no box overlapped these predictions: a cheap way to pass over the hopeless ones."""
        matching = self.assignment.matching
        features = score_and_size(matching.score[rows], matching.predictions.xywh.take(rows, axis=0))
        in_company = max(self.weights[3], 0)
        return features @ self.weights[:3] + in_company + self.class_offset[matching.predictions.label[rows]]


def probability(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return (1 + np.tanh(log_odds / 2)) / 2


def largest(group: NDArray[np.integer], values: NDArray[np.float64], groups: int) -> NDArray[np.float64]:
    """The largest of each group's non-negative values; 0 for an empty group."""
    result = np.zeros(groups)
    np.maximum.at(result, group, values)
    return result


def products(features: NDArray[np.float64], weight: NDArray[np.float64] | float = 1) -> NDArray[np.float64]:
    """`features.T @ features` with weighted rows; waking BLAS's threads would cost more than the product."""
    columns = np.ascontiguousarray(features.T)
    return np.einsum("in,jn->ij", columns * weight, columns)


def score_and_size(score: NDArray[np.float64], xywh: NDArray[np.float64]) -> NDArray[np.float64]:
    """(n, 3): a constant, the log-odds of the score, and the log of the size (0 at 64 pixels a side)."""
    score = score.clip(1 - SURE, SURE)
    size = np.log(np.maximum(xywh[:, 2] * xywh[:, 3], 1) / 64**2) / 2
    return np.array([np.ones(len(score)), np.log(score / (1 - score)), size]).T


def _examples(rows: NDArray[np.int64], image: NDArray[np.int32]) -> NDArray[np.int64]:
    """Whole images at even steps, since each image costs a search for neighbours."""
    place = np.cumsum(np.diff(image[rows], prepend=image[rows[:1]]) != 0)
    return rows[place % (len(rows) // MOST_EXAMPLES + 1) == 0]


def _features(
    assignment: Assignment, confident: NDArray[np.int64], rows: NDArray[np.int64], without: NDArray[np.int32]
) -> NDArray[np.float64]:
    matching = assignment.matching
    predictions, objects, score = matching.predictions, matching.objects, matching.score
    boxes = predictions.take(rows)
    last_row = largest(boxes.image, rows.astype(float), matching.images)
    rival_rows = confident[confident < last_row[predictions.image[confident]]]  # earlier rows score higher
    rivals = predictions.take(rival_rows)
    on_labels, on_rivals = (
        find_pairs(boxes.xywh, boxes.image, other.xywh, other.image, floor=0) for other in (objects, rivals)
    )
    on_labels = on_labels.where(on_labels.target != without[on_labels.query])
    on_rivals = on_rivals.where(rival_rows[on_rivals.target] < rows[on_rivals.query])
    # A label that no comparable prediction has claimed may well be this prediction's object.
    claim = assignment.prediction_of.row[on_labels.target]
    unclaimed = on_labels.where((claim < 0) | (score[claim] < score[rows[on_labels.query]] / 2))

    kind, labelled = (
        each.image.astype(np.int64) * matching.classes + each.label for each in (boxes, objects)
    )
    ordered = np.sort(labelled)
    kin = np.searchsorted(ordered, kind, side="right") - np.searchsorted(ordered, kind)
    kin -= np.append(labelled, -1)[without] == kind
    columns = [
        *score_and_size(score[rows], boxes.xywh).T,
        kin > 0,
        np.isin(kind, labelled[matching.crowd]),
        *_cover(boxes, objects, on_labels) ** 2,  # squared: touching means little, covering means much
        *_cover(boxes, rivals, on_rivals) ** 2,
        *_cover(boxes, objects, unclaimed)[:2],
    ]
    return np.array(columns).T


def _cover(boxes: Boxes, others: Boxes, pairs: Overlaps) -> NDArray[np.float64]:
    """(4, n) maxima: IoU with another class and with its own; share inside, and share held, of its own."""
    same = boxes.label[pairs.query] == others.label[pairs.target]
    area, other_area = boxes.box_area[pairs.query], others.box_area[pairs.target]
    shared = same * pairs.value * (area + other_area) / (1 + pairs.value)
    measures = (~same * pairs.value, same * pairs.value, shared / area, shared / other_area)
    return np.array([largest(pairs.query, values, len(boxes)) for values in measures])


def logistic_regression(
    features: NDArray[np.float64], outcome: NDArray[np.bool_], prior: NDArray[np.float64], offset: Any = 0
) -> NDArray[np.float64]:
    """Newton's method, with a unit normal prior around these weights that carries small data sets."""
    weights = np.zeros(len(prior))
    for _ in range(7):
        expected = probability(features @ weights + offset)
        slope = np.einsum("ni,n->i", features, outcome - expected) - (weights - prior)
        curvature = products(features, expected * (1 - expected)) + np.eye(len(weights))
        weights += np.linalg.solve(curvature, slope)
    return weights
