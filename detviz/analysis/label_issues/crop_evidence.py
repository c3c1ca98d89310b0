"""The evidence for each kind of label error, weighed again with the looks of the crops."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.label_issues.evidence import SAME_OBJECT_FROM, Evidence
from detviz.analysis.label_issues.looks import FEWEST_LABELS, Sightings, class_doubts, class_fit
from detviz.analysis.label_issues.objectness import Objectness, largest, logistic_regression, probability
from detviz.appearance.stored import Embeddings, class_vectors, embeddings_of, framing_of, has_embeddings
from detviz.matching.federated import inherited
from detviz.matching.matches import Matching
from detviz.matching.operating_point import Assignment

__all__ = ["imprecise_boxes_by_looks", "missing_labels_by_looks", "wrong_classes_by_looks"]

NOTABLE = 0.2  # a change in log-odds that an explanation mentions
FRAMING_WEIGHT = 0.5  # a detector is drawn to contrast too, so part of this evidence is already counted


def wrong_classes_by_looks(assignment: Assignment, plain: Evidence) -> Evidence:
    """The labels that have a vector are judged anew, and the others keep their `plain` evidence."""
    matching = assignment.matching
    held, score, predicted = _labels(matching), matching.score, matching.predictions.label
    place = pd.Index(held.rows).get_indexer(pd.Index(matching.overlaps.target))
    near = (place >= 0) & (matching.overlaps.value >= SAME_OBJECT_FROM)
    on, place = matching.overlaps.where(near), place[near]
    sightings = Sightings(place, predicted[on.query], score[on.query] * on.value**2)
    labels, names = matching.objects.take(held.rows), class_vectors(matching.data)
    if (doubts := class_doubts(labels, held.vectors, matching.classes, names, sightings)) is None:
        return plain
    disputes = (sightings.label == doubts.proposed[place]) & (on.value >= assignment.reach)
    disputes &= assignment.false[on.query]
    detection = np.full(len(labels), len(score))
    np.minimum.at(detection, place[disputes], on.query[disputes])  # earlier rows score higher
    detection[detection == len(score)] = -1
    agrees = sightings.label == labels.label[place]
    support = largest(place[agrees], score[on.query[agrees]], len(labels))
    raised = (detection >= 0) | doubts.has_reason
    rows, looks = held.rows.astype(np.int32), np.where(doubts.by_looks, 1, 0)
    judged = Evidence(detection, rows, doubts.chance, support, doubts.proposed, looks)
    return Evidence.concat([judged.take(raised), plain.take(~np.isin(plain.object, held.rows))])


def missing_labels_by_looks(objectness: Objectness, plain: Evidence) -> Evidence:
    """Whether a crop looks like its class counts as far as it tells matched predictions from these."""
    assignment, matching = objectness.assignment, objectness.assignment.matching
    if not has_embeddings(matching.data, "predictions"):
        return plain
    held, crops = _labels(matching), embeddings_of(matching.data, "predictions")
    crops = crops.take(np.isin(crops.rows, plain.detection))
    seen = np.isin(plain.detection, crops.rows)
    hits = objectness.confident[assignment.true[objectness.confident]]
    hits = hits[np.isin(assignment.object_of.row[hits], held.rows)]
    if min(len(hits), len(crops.rows)) < FEWEST_LABELS // 3 or len(held.rows) < FEWEST_LABELS:
        return plain
    found = assignment.object_of.row[hits]
    of_hits = objectness.log_odds(hits, found)
    of_suspects = objectness.log_odds(crops.rows, np.full(len(crops.rows), -1, np.int32))
    alike = of_hits >= of_suspects.min()  # the suspects were chosen by this, so the hits must be too
    log_odds, rows = np.append(of_hits[alike], of_suspects), np.append(hits[alike], crops.rows)
    vectors = np.vstack([held.vectors[np.searchsorted(held.rows, found[alike])], crops.vectors])
    labels, names = matching.objects.take(held.rows), class_vectors(matching.data)
    cues = class_fit(matching.predictions.take(rows), vectors, labels, held.vectors, names)
    matched = np.arange(len(rows)) < alike.sum()
    change = np.zeros(len(seen))
    change[seen] = _beyond(log_odds, cues - cues.mean(axis=0), matched)[~matched]
    chance = plain.detail.copy()
    chance[seen] = probability(of_suspects + change[seen])
    return _changed(plain._replace(detail=chance), change)


def imprecise_boxes_by_looks(matching: Matching, plain: Evidence) -> Evidence:
    gain = framing_of(matching.predictions)[plain.detection] - framing_of(matching.objects)[plain.object]
    return _changed(plain, FRAMING_WEIGHT * np.nan_to_num(gain))


def _changed(plain: Evidence, log_odds: NDArray[np.float64]) -> Evidence:
    raised = plain.priority * np.exp(log_odds)
    looks = np.where(np.abs(log_odds) >= NOTABLE, np.sign(log_odds), 0).astype(int)
    return plain._replace(priority=raised / (raised + (1 - plain.priority)), looks=looks)


def _beyond(
    log_odds: NDArray[np.float64], cues: NDArray[np.float64], matched: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """What the cues add to the log-odds of a match: nothing, unless they fit better than noise would."""

    def fit(features: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
        weights = logistic_regression(features, matched, np.zeros(features.shape[1]), log_odds)
        return weights, np.logaddexp(0, np.where(matched, -1, 1) * (log_odds + features @ weights)).sum()

    constant = np.ones((len(cues), 1))  # which takes up any sampling
    (weights, loss), (_, loss_without) = fit(np.hstack([constant, cues])), fit(constant)
    return cues @ weights[1:] * (loss_without - loss > cues.shape[1] + 2)


def _labels(matching: Matching) -> Embeddings:
    """Without the copies of a label that a class hierarchy adds."""
    held = embeddings_of(matching.data)
    return held.take((matching.regular & ~inherited(matching.objects))[held.rows])
