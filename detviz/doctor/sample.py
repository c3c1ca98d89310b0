"""A few images with their most confident predictions, on which conventions are scored."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.engine.matcher import COCO_THRESHOLDS, lanes_set, match
from detviz.engine.ordering import by_descending_score, by_image_then_score, places_in_image
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.engine.precision import ClassOrder, Ranking
from detviz.matching.protocols import COCO

__all__ = ["GOOD_MAP", "Sample", "SampleScore"]

IMAGES = 150
OBJECTS = 1000
NEAR_ZERO_MAP = 0.05  # below this, every convention is worth trying
GOOD_MAP = 0.25
TIGHT_SHARE = 0.15  # of the objects found, those with an IoU of 0.9 or more
BETTER_BY_RATIO = 1.4
BETTER_BY_MARGIN = 0.01
BETTER_BY_DEVIATIONS = 2.5  # of a paired test over the objects; seven equal wins are enough

Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class SampleScore:
    """How a sample scores under some conventions."""

    map: float  # classes weigh equally, so that one large class cannot hide a mistake in the others
    hits: NDArray[Any]  # per object, at how many IoU thresholds it is found
    has_unknown_classes: bool  # whether some predicted classes are not the ground truth's

    def is_near_zero(self) -> bool:
        return self.map < NEAR_ZERO_MAP

    def is_good(self) -> bool:
        """Whether it scores well, with many boxes too exact for a mistake in their scale."""
        return self.map >= GOOD_MAP and (self.hits >= 9).sum() >= TIGHT_SHARE * (self.hits > 0).sum()

    def beats(self, other: "SampleScore") -> bool:
        return self.map > BETTER_BY_RATIO * other.map + BETTER_BY_MARGIN

    def significantly_beats(self, other: "SampleScore") -> bool:
        gain = self.hits - other.hits
        return self.beats(other) and gain.sum() >= BETTER_BY_DEVIATIONS * np.sqrt((gain**2).sum())


class Sample:
    """Objects and predictions of randomly drawn images, sorted by image and predictions then by score.

    An image keeps its best predictions, about two for each object, unless `all_predictions` is set. `share`
    draws fewer images, and the flags `objects` and `predictions` narrow what is drawn from.
    """

    def __init__(
        self,
        inputs: InputPair,
        *,
        class_agnostic: bool = False,
        share: float = 1,
        all_predictions: bool = False,
        objects: Flags | None = None,
        predictions: Flags | None = None,
    ) -> None:
        self.inputs, self.class_agnostic = inputs, class_agnostic
        truth, predicted = inputs.truth.boxes, inputs.predicted.boxes
        eligible = np.ones(len(truth), bool) if objects is None else objects
        eligible = eligible if truth.crowd is None else eligible & ~truth.crowd
        counts = np.bincount(truth.image[eligible], minlength=len(inputs.truth.images))
        chosen = _choose_images(counts, inputs.image_rows, share)

        rows = np.flatnonzero(chosen[truth.image] & eligible)
        self.object_rows = rows[np.argsort(truth.image[rows], kind="stable")]
        self.object_image = truth.image[self.object_rows]
        self.object_label = inputs.classes.rows[truth.label[self.object_rows]]

        on_chosen = (chosen[inputs.image_rows] & (inputs.image_rows >= 0)).take(predicted.image)
        rows = np.flatnonzero(on_chosen if predictions is None else on_chosen & predictions)
        image = inputs.image_rows[predicted.image[rows]]
        score = np.ones(len(rows)) if predicted.score is None else np.fmin(predicted.score[rows], 1).clip(0)
        order = by_image_then_score(image, score, len(counts))
        if predicted.score is not None and not all_predictions:
            place = places_in_image(image[order], np.zeros_like(image), 1)
            order = order[place < 2 * counts[image[order]] + 2]
        self.image, self.score, self.label = image[order], score[order], predicted.label[rows[order]]
        self.numbers = inputs.predicted.numbers[rows[order]]
        self._objects: dict[bool, NDArray[np.float64]] = {}
        self._overlaps: dict[Any, Overlaps] = {}
        self._boxes: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.image)

    def with_boxes(self, xywh: NDArray[np.float64]) -> "Sample":
        """Returns a copy whose predictions have these boxes, in pixels, under any conventions."""
        changed = copy(self)
        changed._boxes, changed._overlaps = _without_invalid(xywh), {}
        return changed

    def boxes(self, conventions: Conventions) -> NDArray[np.float64]:
        if self._boxes is not None:
            return self._boxes
        return _without_invalid(self.inputs.place(self.numbers, self.image, conventions))

    def objects(self, conventions: Conventions) -> NDArray[np.float64]:
        if (key := self.inputs.in_fractions(conventions)) not in self._objects:
            self._objects[key] = _without_invalid(self.inputs.truth_boxes(conventions, self.object_rows))
        return self._objects[key]

    def overlaps(self, conventions: Conventions) -> Overlaps:
        if (key := (conventions.box_format, conventions.input_size)) not in self._overlaps:
            sides = self.boxes(conventions), self.image, self.objects(conventions), self.object_image
            self._overlaps[key] = find_pairs(*sides, floor=COCO_THRESHOLDS[0])
        return self._overlaps[key]

    def same_class_overlaps(self, conventions: Conventions) -> Overlaps:
        overlaps, (label, object_label, *_) = self.overlaps(conventions), self._labels(conventions)
        return overlaps.where(label[overlaps.query] == object_label[overlaps.target])

    def coverage(self, conventions: Conventions) -> float:
        """Returns the sum of each object's best IoU of any class, to the fourth: a quick stand-in for mAP."""
        return float((self.overlaps(conventions).best_queries().overlap ** 4).sum())

    def evaluate(self, conventions: Conventions) -> SampleScore:
        """Returns COCO's mAP under these conventions."""
        label, object_label, classes, has_unknown_classes = self._labels(conventions)
        candidates = self.same_class_overlaps(conventions)
        matches = match(candidates, COCO_THRESHOLDS)
        order = ClassOrder.of(by_descending_score(self.score), label, self.image, classes + 1)
        ranking = Ranking.of(order, matches.hit, matches.hit ^ np.uint16(2**matches.lanes - 1), matches.lanes)
        support = np.bincount(object_label, minlength=classes + 1).astype(float)
        weights = np.ones(len(self.inputs.truth.images), np.int32)
        ap = ranking.score(weights, support, COCO.recall_points).ap[:classes]
        hits = np.bincount(candidates.target, lanes_set(matches.pair), len(object_label))
        return SampleScore(float(ap.mean()) if classes else 0.0, hits, has_unknown_classes)

    def _labels(self, conventions: Conventions) -> tuple[NDArray[np.int32], NDArray[np.int32], int, bool]:
        """Returns both sides' classes, the number of them, and whether any predicted class is unknown.

        Only classes with objects in the sample are numbered. One more number stands for all the rest.
        """
        if self.class_agnostic:
            classes = min(1, len(self.object_label))
            return np.zeros_like(self.label), np.zeros_like(self.object_label), classes, False
        joined = self.inputs.joined_classes(conventions)
        present = np.flatnonzero(np.bincount(self.object_label))
        compact = np.full(len(joined.names) + 1, len(present), np.int32)
        compact[present] = np.arange(len(present))
        has_unknown_classes = len(joined.names) > len(self.inputs.classes.names)
        return compact[joined.rows[self.label]], compact[self.object_label], len(present), has_unknown_classes


def _without_invalid(xywh: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns the boxes, with those of unknown place or negative size made empty."""
    is_box = (np.minimum(xywh[:, 2], xywh[:, 3]) >= 0) & np.isfinite(xywh[:, 0] + xywh[:, 1])
    return xywh if is_box.all() else np.where(is_box[:, None], xywh, 0)


def _choose_images(counts: NDArray[Any], predicted_rows: NDArray[np.int32], share: float) -> Flags:
    """Returns a flag per image. Only images with objects and predictions are drawn, with a fixed seed."""
    rows = np.sort(predicted_rows[predicted_rows >= 0])
    rows = np.random.default_rng(0).permutation(rows[counts[rows] > 0])[: round(IMAGES * share)]
    chosen = np.zeros(len(counts), bool)
    chosen[rows[np.cumsum(counts[rows]) - counts[rows] < OBJECTS * share]] = True
    return chosen
