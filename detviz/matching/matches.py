"""Everything about an evaluation that no threshold changes: measured overlaps under a protocol."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.data.tables import EvaluationData
from detviz.engine.matcher import Matches, match
from detviz.engine.ordering import places_in_image
from detviz.engine.overlaps import Overlaps
from detviz.engine.precision import ClassScores, Ranking, weight_by_class
from detviz.geometry import BOX
from detviz.matching.federated import as_labelled
from detviz.matching.impossible_boxes import impossible_labels, with_nan_overlaps
from detviz.matching.measuring import OVERLAP_FLOOR, Measured, measure
from detviz.matching.protocols import Cap, Protocol
from detviz.matching.settings import Settings

__all__ = ["InRange", "Matching", "Outcomes", "Pass"]

InRange = tuple[NDArray[np.bool_], NDArray[np.bool_]]  # the objects and the predictions of a size range


class Outcomes(NamedTuple):
    """One run of the matcher, before ranking."""

    candidates: Overlaps
    matches: Matches
    true: NDArray[np.uint16]  # lane masks per prediction; in a lane of neither it does not count
    false: NDArray[np.uint16]
    regular: NDArray[np.bool_]  # the objects that count


@dataclass(frozen=True, eq=False)
class Pass:
    """One run of the matcher, ranked, with the objects that it is scored against."""

    candidates: Overlaps
    matches: Matches
    ranking: Ranking
    object_image: NDArray[np.int32]
    object_label: NDArray[np.int32]
    recall_points: int | None

    def support(self, weights: NDArray[np.int32]) -> NDArray[np.float64]:
        return weight_by_class(self.object_label, self.object_image, weights, self.ranking.classes)

    def score(self, weights: NDArray[np.int32], *, curves: bool = False) -> ClassScores:
        """AP by class and threshold, with image `i` counted `weights[i]` times."""
        return self.ranking.score(weights, self.support(weights), self.recall_points, curves=curves)


class Matching:
    """Which objects and predictions count, and the passes of the matcher over them.

    With `literal`, a label without area or outside its image is missed, as in a protocol's own evaluator.
    """

    def __init__(self, measured: Measured, settings: Settings, *, literal: bool = False) -> None:
        self.measured, self.settings = measured, settings
        self.data, self.overlaps = measured.data, measured.overlaps
        self.protocol = settings.protocol.for_geometry(self.data.geometry)
        self.images, self.classes = len(self.data.images), len(self.data.class_names)
        self.objects, self.predictions = self.data.objects, self.data.predictions
        self.by_score, self.by_class, self.place_in_class = measured.ranks(
            ties_by_id=self.protocol.ties_in_file_order
        )
        assert self.predictions.score is not None
        self.score = self.predictions.score
        self.crowd = _or_false(self.objects.crowd, len(self.objects))
        self.regular = self.objects.regular
        if self.protocol.counts_groups:
            self.regular = replace(self.objects, crowd=None).regular & ~self.objects.dont_care
        self.impossible = impossible_labels(self.data) & (not literal)
        self.regular = self.regular & ~self.impossible
        excused = self.predictions.ignore if self.protocol.label_rules else None
        self.excused = _or_false(excused, len(self.predictions))  # not false if unmatched
        self._has_nan = np.zeros(len(self.predictions), bool)
        if (area := self.predictions.area) is not None:
            self.excused, self._has_nan = self.excused | (area < 0), np.isinf(area)  # see `emptied`
        query, target = self.overlaps.query, self.overlaps.target
        self.same_class = self.predictions.label.take(query) == self.objects.label.take(target)
        if (dont_care := self.objects.dont_care).any():
            self.same_class |= dont_care.take(target)
        self.cap = self._settle_cap()
        self.kept = self._within(self.cap)

    @staticmethod
    def of(data: EvaluationData, settings: Settings) -> "Matching":
        return Matching(measure(data, settings.protocol.overlaps), settings)

    def with_data(self, data: EvaluationData) -> "Matching":
        """With other tags, fields or flags. The shapes and their order must be the same."""
        return Matching(replace(self.measured, data=data), self.settings)

    def under(self, protocol: Protocol) -> "Matching":
        """As that protocol's own evaluator would match, whatever the protocol and the cap are here."""
        protocol = protocol.for_geometry(self.data.geometry)
        is_plain = not (self.impossible.any() or self._has_nan.any())
        if is_plain and protocol == self.protocol and np.array_equal(self._within(protocol.cap), self.kept):
            return self
        return self._under_other(protocol)

    @cached
    def _under_other(self, protocol: Protocol) -> "Matching":
        settings, data = Settings(protocol.cap, protocol=protocol), self.data
        if protocol != self.protocol:
            data = protocol.applied(as_labelled(data))
        if data.objects is self.objects and protocol.extra_pixel == self.protocol.extra_pixel:
            measured = replace(self.measured, data=data)
        else:
            measured = measure(data, protocol.overlaps)
        if self._has_nan.any() and data.geometry is BOX:
            measured = with_nan_overlaps(measured)
        return Matching(measured, settings, literal=True)

    def _settle_cap(self) -> Cap | None:
        """An "auto" cap per class is lifted where it would keep a perfect model from finding every object."""
        given, own = self.settings.max_detections, self.protocol.cap
        if not isinstance(given, str):
            return Cap(given) if isinstance(given, int) else given
        if own is None or not own.per_class:
            return own
        image, label = self.objects.image[self.regular], self.objects.label[self.regular]
        return None if (places_in_image(image, label, self.classes) >= own.limit).any() else own

    def _within(self, cap: Cap | None) -> NDArray[np.bool_]:
        if cap is None:
            return np.ones(len(self.predictions), bool)
        if cap.per_class:
            return self.place_in_class < cap.limit
        return places_in_image(self.predictions.image, np.zeros_like(self.predictions.label), 1) < cap.limit

    @cached
    def _candidates(self, lowest: float) -> Overlaps:
        pairs = self.overlaps.where(self.same_class & (self.overlaps.value >= lowest))
        if self.protocol.takes_next_best:
            return pairs
        on_crowd = self.crowd[pairs.target]  # a share inside a crowd does not compare with an IoU
        best = [pairs.where(kind).best_targets().row[pairs.query] for kind in (on_crowd, ~on_crowd)]
        return pairs.where(pairs.target == np.where(on_crowd, *best))

    def map_pass(self) -> Pass:
        """The pass behind mAP: all sizes, at the protocol's thresholds."""
        return self.pass_at(self.protocol.thresholds)

    @cached
    def pass_at(self, thresholds: tuple[float, ...]) -> Pass:
        return self.run(thresholds)

    def run(self, thresholds: Any, *, in_range: InRange | None = None) -> Pass:
        """The `outcomes`, ranked."""
        candidates, matches, true, false, regular = self.outcomes(thresholds, in_range=in_range)
        ranking = Ranking.of(self.by_class, true, false, matches.lanes)
        counted = self.objects.image.compress(regular), self.objects.label.compress(regular)
        return Pass(candidates, matches, ranking, *counted, self.protocol.recall_points)

    def outcomes(self, thresholds: Any, *, in_range: InRange | None = None) -> Outcomes:
        """Match under the cap.

        `in_range` marks the objects and the predictions of a size range. By COCO's rule, objects outside it
        are ignored, and so are predictions outside it that match nothing.
        """
        regular = self.regular if in_range is None else self.regular & in_range[0]
        excused = self.excused if in_range is None else self.excused | ~(in_range[1] | self._has_nan)
        # One small table of candidates serves every threshold from 0.5 up.
        candidates = self._candidates(0.5 if min(thresholds) >= 0.5 else OVERLAP_FLOOR)
        # By VOC's rule, a difficult object excuses any number of predictions.
        inexhaustible = self.crowd if self.protocol.takes_next_best else self.crowd | ~self.regular
        matches = match(candidates, thresholds, ignored=~regular, crowd=inexhaustible)
        unmatched = (matches.hit | matches.ignored) ^ np.uint16((1 << matches.lanes) - 1)
        true, false = matches.hit * self.kept, unmatched * (self.kept & ~excused)
        return Outcomes(candidates, matches, true, false, regular)


def _or_false(flags: NDArray[np.bool_] | None, rows: int) -> NDArray[np.bool_]:
    return np.zeros(rows, bool) if flags is None else flags
