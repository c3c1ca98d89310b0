"""A map from a model's scores to the chance that a prediction is right."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.files import PathLike, atomic_write, check_replaceable
from detviz._support.formats import score
from detviz.analysis.metrics.calibration import calibration_error
from detviz.analysis.metrics.scored import Scored, scored
from detviz.errors import InputError
from detviz.matching.operating_point import View

__all__ = ["Calibrator", "fit_calibrator"]

BINS = 100  # of equal count, among the right predictions and again among the wrong ones
ENOUGH = 200  # right predictions, and wrong ones, for a class to get a curve of its own
FORMAT = "detviz-calibrator"

Floats = NDArray[np.float64]


class Knots(NamedTuple):
    """A rising line through these points, level beyond its ends."""

    score: list[float]
    calibrated: list[float]


@dataclass(frozen=True, repr=False)
class Calibrator:
    """Call it on scores, and on their class names if it was fitted by class.

    `error_before` and `error_after` are the expected calibration error over all predictions. For the latter,
    each is calibrated by a fit to other images; it is NaN with under five images or groups.
    """

    pooled: Knots
    by_class: Mapping[str, Knots]
    class_names: Sequence[str]
    iou_threshold: float
    error_before: float
    error_after: float

    def __call__(self, scores: Any, classes: Any = None) -> Any:
        """The calibrated scores, in the shape of `scores`."""
        try:
            values = np.asarray(scores, float)
        except (TypeError, ValueError) as error:
            raise InputError("A calibrator takes scores, such as report.detections['score'].") from error
        if (outside := values[(values < 0) | (values > 1)]).size:
            raise InputError(f"Scores must be from 0 to 1, as in report.detections; got {outside[0]:g}.")
        calibrated = np.asarray(np.interp(values, *self.pooled))
        if self.by_class:
            names = self._checked_names(classes, values.shape)
            for name, knots in self.by_class.items():
                calibrated[names == name] = np.interp(values[names == name], *knots)
        return calibrated[()]

    def __repr__(self) -> str:
        errors = f"{score(self.error_before)} before, {score(self.error_after)} after, on held-out images"
        return f"<Calibrator: calibration error {errors}>"

    def save(self, path: PathLike) -> Path:
        """Write plain JSON. To apply it, interpolate linearly in the class's `score` and `calibrated`."""
        check_replaceable(path, rb'\{"format": "' + FORMAT.encode(), "a saved calibrator")
        document = {"format": FORMAT, "version": 1, "iou_threshold": self.iou_threshold}
        curves = {name: knots._asdict() for name, knots in self.by_class.items()}
        with atomic_write(path) as draft:
            draft.write_text(json.dumps(document | self.pooled._asdict() | {"classes": curves}), "utf-8")
        return Path(path).expanduser()

    def _checked_names(self, classes: Any, shape: tuple[int, ...]) -> NDArray[np.str_]:
        names = np.asarray(classes, object).astype(str)
        if classes is None or names.shape not in ((), shape):
            raise InputError("This calibrator was fitted by class. Pass each score's class name as well.")
        if unknown := set(pd.unique(names.ravel())) - set(self.class_names):
            raise InputError(f"There is no class {str(min(unknown))!r}. Pass names as in per_class, not ids.")
        return np.broadcast_to(names, shape)


def fit_calibrator(view: View, per_class: Any) -> Calibrator:
    if not isinstance(per_class, bool | np.bool_):
        raise InputError(f"per_class must be True or False; got {per_class!r}.")
    (pooled,) = scored(view.assignment, view.scope, False)
    if not len(pooled.true) + len(pooled.false):
        raise InputError("There are no predictions here to fit a calibrator to.")
    groups = scored(view.assignment, view.scope, bool(per_class))
    has_own = [bool(per_class) and min(len(group.true), len(group.false)) >= ENOUGH for group in groups]

    true: list[Any] = [np.empty(0)]
    false: list[Any] = [np.empty(0)]
    for fold in pooled.folds:
        shared = _isotonic(pooled.split(fold)[0])
        for (rest, held), own in zip((group.split(fold) for group in groups), has_own, strict=True):
            knots = _isotonic(rest) if own else shared
            true.append(np.interp(held.true, *knots))
            false.append(np.interp(held.false, *knots))
    names = view.data.class_names.tolist()
    return Calibrator(
        _isotonic(pooled),
        {names[row]: _isotonic(groups[row]) for row in np.flatnonzero(has_own)},
        names,
        round(view.assignment.iou_threshold, 12),
        calibration_error(pooled.true, pooled.false),
        calibration_error(np.sort(np.concatenate(true)), np.sort(np.concatenate(false))),
    )


def _isotonic(scores: Scored) -> Knots:
    """Pools adjacent bins until the share of right ones rises, with a knot at each pool's mean score."""
    sides = scores.true, scores.false
    edges = np.unique(np.concatenate([side[:: len(side) // BINS + 1] for side in sides]))
    if not edges.size:
        return Knots([0, 1], [0, 1])
    bins = [np.searchsorted(edges, side, "right") - 1 for side in sides]
    right, wrong = (np.bincount(each, minlength=len(edges)) for each in bins)
    total = sum(np.bincount(each, side, len(edges)) for each, side in zip(bins, sides, strict=True))
    pools: list[Floats] = []  # each one's right predictions, all its predictions, and the sum of their scores
    for pool in np.column_stack([right, right + wrong, total]):
        pools.append(pool)
        while len(pools) > 1 and pools[-2][0] * pools[-1][1] >= pools[-1][0] * pools[-2][1]:
            pools.append(pools.pop() + pools.pop())
    hits, count, summed = np.transpose(pools)
    return Knots((summed / count).tolist(), (hits / count).tolist())
