"""Everything about an evaluation that no threshold changes: the sort, the overlaps and the cap."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.threads import together
from detviz.data.tables import Boxes, EvaluationData
from detviz.engine.matcher import COCO_THRESHOLDS, Matches, match
from detviz.engine.ordering import (
    by_descending_score,
    by_image_then_score,
    grouped,
    is_by_image_then_score,
    places_in_image,
)
from detviz.engine.overlaps import Overlaps
from detviz.engine.precision import ClassOrder, ClassScores, Ranking
from detviz.matching.geometries import GEOMETRIES, skeleton_for
from detviz.matching.settings import OVERLAP_FLOOR, Settings

__all__ = ["COCO_CAP", "Matching", "Pass"]

COCO_CAP = GEOMETRIES["box"].cap


@dataclass(frozen=True, eq=False)
class Pass:
    """One run of the matcher, ranked, with the objects that it is scored against."""

    candidates: Overlaps
    matches: Matches
    ranking: Ranking
    object_image: NDArray[np.int32]
    object_label: NDArray[np.int32]

    def support(self, weights: NDArray[np.int32]) -> NDArray[np.float64]:
        counts = np.bincount(self.object_label, weights.take(self.object_image), self.ranking.classes)
        return counts.astype(np.float64)

    def score(self, weights: NDArray[np.int32]) -> ClassScores:
        """AP by class and threshold, with image `i` counted `weights[i]` times."""
        return self.ranking.score(weights, self.support(weights))


class Matching:
    """Objects sorted by image, and predictions by image and then score. Every row number refers to these."""

    def __init__(self, data: EvaluationData, settings: Settings) -> None:
        self.settings, self.geometry = settings, GEOMETRIES[settings.geometry]
        self.images, self.classes = len(data.images), len(data.class_names)
        self.objects = data.objects.take(grouped(data.objects.image, self.images)[0])
        self.predictions = _in_matching_order(data.predictions, self.images)
        skeleton = skeleton_for(data) if settings.geometry == "keypoints" else data.skeleton
        self.data = replace(data, skeleton=skeleton, objects=self.objects, predictions=self.predictions)
        assert self.predictions.score is not None
        self.score = self.predictions.score

        self.crowd = _or_false(self.objects.crowd, len(self.objects))
        self.regular = self.objects.regular
        self.excused = _or_false(self.predictions.ignore, len(self.predictions))  # not false if unmatched

        # The sort needs one thread and the pair finder scales, so they share the cores.
        self.overlaps: Overlaps = together(self._find_overlaps, self._rank)[0]
        query, target = self.overlaps.query, self.overlaps.target
        self.same_class = self.predictions.label.take(query) == self.objects.label.take(target)
        self.cap = self._settle_cap()
        self.kept = self._within_cap()

    def _rank(self) -> None:
        self.by_score = by_descending_score(self.score)
        self.by_class = ClassOrder.of(
            self.by_score, self.predictions.label, self.predictions.image, self.classes
        )
        self.place_in_class = places_in_image(self.predictions.image, self.predictions.label, self.classes)

    def _find_overlaps(self) -> Overlaps:
        return self.geometry.find_overlaps(self.data, self.crowd, self.settings.keypoint_sigmas)

    def _settle_cap(self) -> int | str | None:
        """A number per image, "coco" for COCO's own per image and class, or None."""
        if self.settings.max_detections != "auto":
            return self.settings.max_detections
        if self.data.image_cap is not None:
            return self.data.image_cap
        image, label = self.objects.image[self.regular], self.objects.label[self.regular]
        return None if (places_in_image(image, label, self.classes) >= self.geometry.cap).any() else "coco"

    def _within_cap(self) -> NDArray[np.bool_]:
        if self.cap is None:
            return np.ones(len(self.predictions), bool)
        if self.cap == "coco":
            return self.place_in_class < self.geometry.cap
        place_in_image = places_in_image(self.predictions.image, np.zeros_like(self.predictions.label), 1)
        return place_in_image < int(self.cap)

    @cached
    def _same_class_from(self, lowest: float) -> Overlaps:
        return self.overlaps.where(self.same_class & (self.overlaps.value >= lowest))

    @cached
    def coco_pass(self) -> Pass:
        """The pass behind mAP: all sizes, at COCO's ten thresholds."""
        return self.run(COCO_THRESHOLDS)

    def run(
        self,
        thresholds: Any,
        *,
        kept: NDArray[np.bool_] | None = None,
        in_range: tuple[NDArray[np.bool_], NDArray[np.bool_]] | None = None,
    ) -> Pass:
        """Match and rank under the cap, or under another prefix `kept`.

        `in_range` marks the objects and the predictions of a size range. By COCO's rule, objects outside it
        are ignored, and so are predictions outside it that match nothing.
        """
        regular = self.regular if in_range is None else self.regular & in_range[0]
        excused = self.excused if in_range is None else self.excused | ~in_range[1]
        kept = self.kept if kept is None else kept
        # One small table of candidates serves every threshold from 0.5 up.
        candidates = self._same_class_from(0.5 if min(thresholds) >= 0.5 else OVERLAP_FLOOR)
        matches = match(candidates, thresholds, ignored=~regular, crowd=self.crowd)
        unmatched = (matches.hit | matches.ignored) ^ np.uint16((1 << matches.lanes) - 1)
        ranking = Ranking.of(self.by_class, matches.hit * kept, unmatched * (kept & ~excused), matches.lanes)
        return Pass(candidates, matches, ranking, self.objects.image[regular], self.objects.label[regular])


def _in_matching_order(predictions: Boxes, images: int) -> Boxes:
    assert predictions.score is not None
    columns = (predictions.image, predictions.label, predictions.xywh, predictions.score)
    # Most detectors write them so. Kernels would compile again for read-only or strided columns.
    if all(column.flags.carray for column in columns) and is_by_image_then_score(columns[0], columns[3]):
        return predictions
    return predictions.take(by_image_then_score(predictions.image, predictions.score, images))


def _or_false(flags: NDArray[np.bool_] | None, rows: int) -> NDArray[np.bool_]:
    return np.zeros(rows, bool) if flags is None else flags
