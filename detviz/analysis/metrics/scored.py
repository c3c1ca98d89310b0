"""The scores of right and wrong predictions, in folds, so that a fit can be judged on other images."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.engine.ordering import grouped
from detviz.matching.operating_point import Assignment
from detviz.matching.sampling_units import sampling_units
from detviz.matching.scopes import Scope

__all__ = ["FOLDS", "Folded", "Scored", "scored"]

FOLDS = 5

Floats = NDArray[np.float64]
Units = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Scored:
    """The predictions and objects of one class, or of all. Scores ascend."""

    true: Floats
    false: Floats
    objects: int
    images: int

    def counts(self, confidence: Any) -> dict[str, Any]:
        """`tp`, `fp` and `fn` at a confidence, or at each of several."""
        tp = len(self.true) - self.true.searchsorted(confidence)
        fp = len(self.false) - self.false.searchsorted(confidence)
        return {"tp": tp, "fp": fp, "fn": self.objects - tp}


@dataclass(frozen=True, eq=False)
class Folded(Scored):
    """With the sampling unit of each prediction and object, and the fold of each unit."""

    true_unit: Units
    false_unit: Units
    object_unit: Units
    unit_images: NDArray[np.intp]
    fold: NDArray[np.int8]
    fold_images: NDArray[Any]

    @property
    def folds(self) -> range:
        """Empty if there are too few units to hold any out."""
        return range(FOLDS if len(self.fold) >= FOLDS else 0)

    def split(self, fold: int) -> tuple[Scored, Scored]:
        """Returns (the other folds, this fold)."""
        is_held = self.fold == fold
        true, false = is_held.take(self.true_unit), is_held.take(self.false_unit)
        objects, images = int(np.count_nonzero(is_held.take(self.object_unit))), int(self.fold_images[fold])
        rest = self.true.compress(~true), self.false.compress(~false)
        held = self.true.compress(true), self.false.compress(false)
        return Scored(*rest, self.objects - objects, self.images - images), Scored(*held, objects, images)


@cached
def scored(assignment: Assignment, scope: Scope, per_class: bool) -> list[Folded]:
    """One for all classes, or one per class. Related images share a fold."""
    matching = assignment.matching
    units = sampling_units(matching.data, scope.key)
    fold = (np.random.default_rng(0).permutation(units.count) % FOLDS).astype(np.int8)
    fold_images = np.bincount(fold, units.sizes, FOLDS)
    regular = scope.select(np.flatnonzero(matching.regular), matching.objects.image)
    orders, groups = [matching.by_score], [regular]
    if per_class:
        orders = np.split(matching.by_class.rows, matching.by_class.start[1:])[:-1]
        by_class, start = grouped(matching.objects.label, matching.classes, regular)
        groups = np.split(by_class, start[1:])[:-1]
    unit, images = units.of_image.take(matching.predictions.image), int(units.sizes.sum())
    outcomes = assignment.true & (unit >= 0), assignment.false & (unit >= 0)

    def sample(order: NDArray[np.int64], objects: NDArray[np.int64]) -> Folded:
        true, false = (order.compress(outcome.take(order))[::-1] for outcome in outcomes)
        return Folded(
            *(matching.score.take(true), matching.score.take(false), len(objects), images),
            *(unit.take(true), unit.take(false), units.of_image[matching.objects.image[objects]]),
            *(units.sizes, fold, fold_images),
        )

    return list(map(sample, orders, groups))
