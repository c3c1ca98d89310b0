"""The confidence that meets a requirement, and what it costs."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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


def thresholds(view: View, requirement: Requirement, *, per_class: bool) -> pd.DataFrame:
    """One row for all classes pooled, or one per class. Where no confidence will do, `note` says why."""
    matching, objects = view.matching, view.regular
    counted = view.assignment.true | view.assignment.false
    if per_class:
        names = matching.data.class_names.tolist()
        rankings = np.split(matching.by_class.rows, matching.by_class.start[1:])[:-1]
        by_class, start = grouped(matching.objects.label, matching.classes, objects)
        groups = np.split(by_class, start[1:])[:-1]
    else:
        names, rankings, groups = ["all"], [matching.by_score], [objects]
    images = int(view.scope.includes.sum())
    rows = [
        _choose(view, requirement, view.predictions(ranked[counted[ranked]]), group, images)
        for ranked, group in zip(rankings, groups, strict=True)
    ]
    return pd.DataFrame(rows, pd.Index(names, name="class"), list(COLUMNS)).astype(COLUMNS)


def _choose(
    view: View, requirement: Requirement, ranked: NDArray[np.int64], objects: NDArray[np.int64], images: int
) -> dict[str, Any]:
    """The row for these predictions, best first, and the objects that they should find."""
    if requirement.metric == "recall" and not len(objects):
        return {"met": False, "note": "There are no objects, so recall is undefined."}
    if not len(ranked):
        return {"met": False, "note": "There are no predictions to choose a confidence from."}
    score = view.matching.score[ranked]
    last = np.flatnonzero(np.append(score[1:] < score[:-1], True))  # a confidence cannot part equal scores
    tp = np.cumsum(view.assignment.true[ranked])[last]
    counts: dict[str, Any] = {"tp": tp, "fp": last + 1 - tp, "fn": len(objects) - tp}
    curve = {"confidence": score[last], **counts, **rates(**counts), FALSE_ALARMS: counts["fp"] / images}
    margin = requirement.margin(curve[requirement.metric])
    meeting, wanted = np.flatnonzero(margin >= 0), requirement.describe(requirement.value)
    if not meeting.size:
        best = margin.argmax()
        reached = requirement.describe(curve[requirement.metric][best])
        reachable = f"{reached}, at {rounded_confidence(view.matching, score[last[best]])}"
        return {"met": False, "note": f"No confidence reaches {wanted}. The best is {reachable}."}

    chosen = meeting[0 if requirement.metric == "recall" else -1]
    row = {name: values[chosen] for name, values in curve.items()}
    low, high = _interval(view, requirement.metric, ranked[: last[chosen] + 1], objects)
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
    units = sampling_units(view.matching.data, view.scope.key).of_image
    unit, true = units[view.matching.predictions.image[kept]], view.assignment.true[kept]
    if metric == "precision":
        return share_interval(unit, true)
    if metric == FALSE_ALARMS:
        return rate_interval(unit[~true], np.bincount(units[units >= 0]))
    found = np.zeros(len(objects), bool)
    found[np.searchsorted(objects, view.assignment.object_of.row[kept[true]])] = True
    return share_interval(units[view.matching.objects.image[objects]], found)
