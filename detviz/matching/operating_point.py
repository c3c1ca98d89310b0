"""Who is right and who is wrong: at an IoU threshold, then at a confidence, then within a scope."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import EvaluationData
from detviz.engine.matcher import HIGHEST_THRESHOLD
from detviz.engine.overlaps import Overlaps, Partners
from detviz.matching.confidence import best_f1_confidence, check_named_classes, confidence_in_use
from detviz.matching.matches import Matching, Pass
from detviz.matching.scopes import Scope, ScopeKey, find_scope
from detviz.matching.settings import Confidence, checked_confidence, checked_iou

__all__ = ["Assignment", "OperatingPoint", "View"]


class Assignment:
    """The matches at one IoU threshold, over all predictions whatever their score.

    Matching goes down the scores, so any confidence or cap is a prefix of these.
    """

    def __init__(self, matching: Matching, iou_threshold: float) -> None:
        self.matching, self.iou_threshold = matching, iou_threshold
        self.reach = min(iou_threshold, HIGHEST_THRESHOLD)  # the least overlap that meets the threshold

    @cached_property
    def scored(self) -> Pass:
        """A pass whose first lane is this threshold. For the usual 0.5, the one behind mAP serves."""
        is_first = self.iou_threshold == self.matching.protocol.thresholds[0]
        return self.matching.map_pass() if is_first else self.matching.run([self.iou_threshold])

    @cached_property
    def pairs(self) -> Overlaps:
        """Every match, also of predictions over the cap and on ignored objects."""
        return self.scored.candidates.where(self.scored.matches.pair & 1 != 0)

    @cached_property
    def object_of(self) -> Partners:
        return self.pairs.best_targets()

    @cached_property
    def prediction_of(self) -> Partners:
        is_first = (self.scored.matches.hit[self.pairs.query] & 1 != 0) | ~self.matching.regular[
            self.pairs.target
        ]
        return self.pairs.where(is_first).best_queries()  # a group that counts has further, ignored matches

    @cached_property
    def true(self) -> NDArray[np.bool_]:
        """Per prediction: a true positive at any confidence that keeps it."""
        return (self.scored.matches.hit & 1 != 0) & self.matching.kept

    @cached_property
    def false(self) -> NDArray[np.bool_]:
        """Per prediction: a false positive at any confidence that keeps it."""
        return (self.object_of.row < 0) & self.matching.kept & ~self.matching.excused

    @cached_property
    def best_confidence(self) -> float:
        """The score at which pooled F1 peaks, the highest of equals; NaN without predictions."""
        matching = self.matching
        true, false = (np.sort(matching.score.compress(outcome)) for outcome in (self.true, self.false))
        highest = float(matching.score.max()) if len(matching.score) else np.nan  # which no cap drops
        return best_f1_confidence(true, false, matching.regular.sum(), highest)


class OperatingPoint:
    """An assignment cut at a confidence. `tp` and `fp` are rows of predictions; the others, of objects."""

    def __init__(self, assignment: Assignment, setting: Confidence) -> None:
        self.assignment, self.matching, self.setting = assignment, assignment.matching, setting
        check_named_classes(setting, self.matching.data.class_names)

    @cached_property
    def confidence(self) -> float | NDArray[np.float64]:
        """One number, or one per class."""
        names = self.matching.data.class_names
        return confidence_in_use(self.setting, names, lambda: self.assignment.best_confidence)

    @cached_property
    def active(self) -> NDArray[np.bool_]:
        """Per prediction: within the cap and at or above the confidence."""
        matching, confidence = self.matching, self.confidence
        floor = confidence[matching.predictions.label] if isinstance(confidence, np.ndarray) else confidence
        return matching.kept & (matching.score >= floor)

    @cached_property
    def tp(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.active & self.assignment.true)

    @cached_property
    def fp(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.active & self.assignment.false)

    @cached_property
    def found(self) -> NDArray[np.bool_]:
        found = np.zeros(len(self.matching.objects), bool)
        found[self.assignment.object_of.row[self.tp]] = True
        return found

    @cached_property
    def fn(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.matching.regular & ~self.found)


@dataclass(frozen=True, eq=False)
class View:
    """An operating point within a scope: what a report shows. Its row lists hold only the scope's rows."""

    point: OperatingPoint
    scope: Scope

    @classmethod
    def of(
        cls, matching: Matching, iou_threshold: Any, confidence: Any, scope: ScopeKey | None = None
    ) -> "View":
        """From the settings as a user gives them."""
        assignment = Assignment(matching, checked_iou(iou_threshold))
        return cls(
            OperatingPoint(assignment, checked_confidence(confidence)), find_scope(matching.data, scope)
        )

    @property
    def assignment(self) -> Assignment:
        return self.point.assignment

    @property
    def matching(self) -> Matching:
        return self.point.matching

    @property
    def data(self) -> EvaluationData:
        return self.matching.data

    def predictions(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Those of these prediction rows that lie in the scope."""
        return self.scope.select(rows, self.matching.predictions.image)

    def objects(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Those of these object rows that lie in the scope."""
        return self.scope.select(rows, self.matching.objects.image)

    @cached_property
    def tp(self) -> NDArray[np.int64]:
        return self.predictions(self.point.tp)

    @cached_property
    def fp(self) -> NDArray[np.int64]:
        return self.predictions(self.point.fp)

    @cached_property
    def fn(self) -> NDArray[np.int64]:
        return self.objects(self.point.fn)

    @cached_property
    def regular(self) -> NDArray[np.int64]:
        """Rows of the objects that count."""
        return self.objects(np.flatnonzero(self.matching.regular))
