"""The confidence that meets a requirement, and what it costs."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.metrics.rounding import rounded_confidence
from detviz.analysis.ratios import rates
from detviz.analysis.uncertainty import rate_interval, share_interval
from detviz.engine.ordering import grouped
from detviz.errors import InputError
from detviz.matching.operating_point import View
from detviz.matching.sampling_units import sampling_units

__all__ = ["Requirement", "thresholds"]

FALSE_ALARMS = "false_alarms_per_image"
COLUMNS: dict[str, Any] = {
    "confidence": float,
    "met": bool,
    **dict.fromkeys(("low", "high", "precision", "recall", "f1", FALSE_ALARMS), float),
    **dict.fromkeys(("tp", "fp", "fn"), "Int64"),
    "note": str,
}


@dataclass(frozen=True)
class Requirement:
    """A floor on precision or recall, or a ceiling on false alarms per image."""

    metric: str
    value: float

    @classmethod
    def one_of(cls, **options: Any) -> "Requirement":
        given = {metric: value for metric, value in options.items() if value is not None}
        if len(given) != 1:
            raise InputError(
                f"thresholds() takes exactly one of {', '.join(options)}, such as precision=0.9; "
                f"got {' and '.join(given) or 'none'}."
            )
        ((metric, value),) = given.items()
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
        if metric == FALSE_ALARMS and not 0 <= number < np.inf:
            raise InputError(f"{metric} must be a number from 0 up; got {value!r}.")
        if metric != FALSE_ALARMS and not 0 < number <= 1:
            raise InputError(f"{metric} must be above 0 and at most 1, such as 0.9 for 90 %; got {value!r}.")
        return cls(metric, number)

    def margin(self, reached: NDArray[np.float64]) -> NDArray[np.float64]:
        """Not negative where the requirement is met."""
        return self.value - reached if self.metric == FALSE_ALARMS else reached - self.value

    def describe(self, value: float) -> str:
        if self.metric == FALSE_ALARMS:
            return f"{value:.3g} false alarms per image"
        return f"{100 * value:.4g} % {self.metric}"


class _Ranking(NamedTuple):
    """The predictions of one class, or of all, with the outcome of each confidence that can be chosen."""

    rows: NDArray[np.int64]  # highest score first
    objects: NDArray[np.int64]  # those that they should find
    kept: NDArray[np.int64]  # per confidence, how many of the rows it keeps
    tp: NDArray[np.int64]


def thresholds(view: View, requirement: Requirement, *, per_class: bool) -> pd.DataFrame:
    """One row for all classes pooled, or one per class. Where no confidence will do, `note` says why."""
    names = view.data.class_names.tolist() if per_class else ["all"]
    images = int(view.scope.includes.sum())
    rows = [_choose(view, requirement, ranking, images) for ranking in _rankings(view, bool(per_class))]
    return pd.DataFrame(rows, pd.Index(names, name="class"), list(COLUMNS)).astype(COLUMNS)


@cached
def _rankings(view: View, per_class: bool) -> list[_Ranking]:
    matching, true = view.matching, view.assignment.true
    counted = (true | view.assignment.false) & view.scope.includes.take(matching.predictions.image)
    if per_class:
        orders = np.split(matching.by_class.rows, matching.by_class.start[1:])[:-1]
        by_class, start = grouped(matching.objects.label, matching.classes, view.regular)
        groups = np.split(by_class, start[1:])[:-1]
    else:
        orders, groups = [matching.by_score], [view.regular]

    def ranking(order: NDArray[np.int64], objects: NDArray[np.int64]) -> _Ranking:
        rows = order.compress(counted.take(order))
        # A confidence cannot part equal scores.
        last = np.flatnonzero(np.diff(matching.score.take(rows), append=-1))
        return _Ranking(rows, objects, last + 1, np.cumsum(true.take(rows), dtype=np.int64)[last])

    return list(map(ranking, orders, groups))


def _choose(view: View, requirement: Requirement, ranking: _Ranking, images: int) -> dict[str, Any]:
    """The table's row for these predictions."""
    ranked, objects, kept, hits = ranking
    if requirement.metric == "recall" and not len(objects):
        return {"met": False, "note": "There are no objects, so recall is undefined."}
    if not len(ranked):
        return {"met": False, "note": "There are no predictions to choose a confidence from."}
    if requirement.metric == FALSE_ALARMS:
        curve = (kept - hits) / images
    else:
        curve = hits / (kept if requirement.metric == "precision" else len(objects))
    margin, score = requirement.margin(curve), view.matching.score
    meeting, wanted = np.flatnonzero(margin >= 0), requirement.describe(requirement.value)
    if not meeting.size:
        best = margin.argmax()
        reached = requirement.describe(curve[best])
        reachable = f"{reached}, at {rounded_confidence(view.matching, score[ranked[kept[best] - 1]])}"
        return {"met": False, "note": f"No confidence reaches {wanted}. The best is {reachable}."}

    chosen = meeting[0 if requirement.metric == "recall" else -1]
    tp, fp = hits[chosen], kept[chosen] - hits[chosen]
    counts = {"tp": tp, "fp": fp, "fn": len(objects) - tp}
    row: dict[str, Any] = {name: float(rate) for name, rate in rates(**counts).items()}
    row |= {"confidence": score[ranked[kept[chosen] - 1]], FALSE_ALARMS: fp / images, **counts}
    low, high = _interval(view, requirement.metric, ranked[: kept[chosen]], objects)
    note = (
        f"Confidence {rounded_confidence(view.matching, row['confidence'])} gives "
        f"{requirement.describe(row[requirement.metric])}: "
        f"it finds {row['tp']:,} of {len(objects):,} objects, with {row['fp']:,} false "
        f"{'alarm' if row['fp'] == 1 else 'alarms'}."
    )
    return row | {"met": True, "low": low, "high": high, "note": note}


def _interval(
    view: View, metric: str, kept: NDArray[np.int64], objects: NDArray[np.int64]
) -> tuple[float, float]:
    sampled = sampling_units(view.matching.data, view.scope.key)
    units = sampled.of_image
    unit, true = units[view.matching.predictions.image[kept]], view.assignment.true[kept]
    if metric == "precision":
        return share_interval(unit, true)
    if metric == FALSE_ALARMS:
        return rate_interval(unit[~true], sampled.sizes)
    found = np.zeros(len(objects), bool)
    found[np.searchsorted(objects, view.assignment.object_of.row[kept[true]])] = True
    return share_interval(units[view.matching.objects.image[objects]], found)
