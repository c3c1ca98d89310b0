"""Intervals for any headline metric of one model, and for its difference from a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.jobs import progress
from detviz._support.threads import in_parallel
from detviz.analysis.comparison import bootstrap
from detviz.analysis.metrics.average_precision import AT_50, AT_75
from detviz.analysis.metrics.registry import AP_HEADLINES, HEADLINES, RATES
from detviz.analysis.metrics.requirements import FALSE_ALARMS
from detviz.analysis.ratios import rates, ratio
from detviz.analysis.uncertainty import Z_95
from detviz.engine.precision import weight_by_class
from detviz.errors import InputError, unknown_name
from detviz.matching.fingerprints import truth_classes
from detviz.matching.operating_point import View
from detviz.matching.protocols import COCO
from detviz.matching.sampling_units import SamplingUnits, sampling_units

__all__ = ["RESAMPLED", "MetricDraws", "check_resampling", "checked_metric", "intervals", "with_margins"]

RESAMPLED = (*HEADLINES, FALSE_ALARMS)

Floats = NDArray[np.float64]


def checked_metric(metric: Any) -> str:
    """Gates' spellings of the metrics are taken too."""
    name = {"map_50": "ap50", "map_75": "ap75", "ap": "map"}.get(str(metric), metric)
    if name not in RESAMPLED:
        raise unknown_name("metric", metric, RESAMPLED)
    return str(name)


def check_resampling(resamples: Any, seed: Any, group_by: Any) -> None:
    for name, value, least in (("resamples", resamples, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or isinstance(value, bool) or value < least:
            raise InputError(f"{name} must be a whole number from {least}; got {value!r}.")
    if not isinstance(group_by, str | None):
        raise InputError(f"group_by must be the name of one tag; got {group_by!r}.")


@dataclass(frozen=True, eq=False)
class MetricDraws:
    """One model's metrics on resamples of `units`, which also set the scope. Equal seeds draw alike."""

    view: View
    units: SamplingUnits
    metrics: Sequence[str]
    resamples: int
    seed: int

    def of(self, metric: str) -> Floats:
        """(1 + resamples, 1 + classes). The first row is as observed, and the first column is overall."""
        return self._values[:, list(self.metrics).index(metric)]

    @cached_property
    def evidence(self) -> NDArray[np.int64]:
        """Per column, the units that hold an object."""
        matching = self.view.matching
        unit = self.units.of_image[matching.objects.image[matching.regular]]
        pairs = np.unique((unit * matching.classes + matching.objects.label[matching.regular])[unit >= 0])
        by_class = np.bincount(pairs % max(matching.classes, 1), minlength=matching.classes)
        return np.append(len(np.unique(unit[unit >= 0])), by_class[bootstrap.class_rows(matching)])

    def spread(self, metric: str, drawn: Floats, column: int = 0) -> Floats:
        """The resamples of one column, widened to vary as new test sets would; none if nothing can vary."""
        units = self.units.count if metric == FALSE_ALARMS and not column else int(self.evidence[column])
        parts = self.evidence[1:] if metric in AP_HEADLINES and not column else np.array([units])
        return bootstrap.widened(drawn[:, None], parts, units)[:, 0]

    def differences(
        self, baseline: "MetricDraws", metric: str, *, by_class: bool = False
    ) -> list[dict[str, Any]]:
        """A row overall, then one per class with objects. `error` is the standard error of `delta`."""
        own, theirs, names = self.of(metric), baseline.of(metric), [None, *truth_classes(self.view.matching)]

        def row(column: Any) -> dict[str, Any]:
            delta = own[:, column] - theirs[:, column]
            drawn = self.spread(metric, delta[1:], column)
            is_by_image = metric == FALSE_ALARMS and not column
            return {
                "metric": metric,
                "class": names[column],
                "baseline": theirs[0, column],
                "value": own[0, column],
                "delta": delta[0],
                "error": drawn.std() if len(drawn) > 1 else np.nan,
                "units": self.units.count if is_by_image else self.evidence[column],
            }

        return [row(0), *map(row, 1 + np.flatnonzero(self.evidence[1:]) if by_class else ())]

    @cached_property
    def _values(self) -> Floats:
        observed = self._measure((self.units.of_image >= 0).astype(np.int32))  # also matches, once
        with progress("Resampling", self.resamples) as stage:

            def measure(number: int) -> Floats:
                values = self._measure(bootstrap.draw(self.units.of_image, self.seed, number))
                stage.advance()
                return values

            return np.array([observed, *in_parallel(measure, range(self.resamples))])

    @cached_property
    def _outcomes(self) -> list[tuple[NDArray[np.int32], NDArray[np.int32]]]:
        """The class and image of each true positive, false positive and miss."""
        point, matching = self.view.point, self.view.matching
        sides = (
            (matching.predictions, point.tp),
            (matching.predictions, point.fp),
            (matching.objects, point.fn),
        )
        return [(boxes.label[rows], boxes.image[rows]) for boxes, rows in sides]

    def _measure(self, weights: NDArray[np.int32]) -> Floats:
        matching, values = self.view.matching, {}
        classes = bootstrap.class_rows(matching)
        if set(self.metrics) & set(AP_HEADLINES):
            own, coco = matching.map_pass(), matching.pass_at(COCO.thresholds)
            ap = own.score(weights).ap[classes]
            by_iou = ap if coco is own else coco.score(weights).ap[classes]
            for name, each in (
                ("map", ap.mean(axis=1)),
                ("ap50", by_iou[:, AT_50]),
                ("ap75", by_iou[:, AT_75]),
            ):
                values[name] = np.append(bootstrap.mean_over_classes(each), each)
        if set(self.metrics) & {*RATES, FALSE_ALARMS}:
            counts = (weight_by_class(*rows, weights, matching.classes) for rows in self._outcomes)
            tp, fp, fn = (np.append(each.sum(), each[classes]) for each in counts)
            values |= {**rates(tp, fp, fn), FALSE_ALARMS: ratio(fp, weights.sum())}
        return np.array([values[metric] for metric in self.metrics])


def intervals(
    view: View, resamples: int, seed: int, group_by: str | None, metrics: Sequence[str] = RESAMPLED
) -> pd.DataFrame:
    """By metric: `value`, and the `low` and `high` of a 95 % interval, centred as a comparison's are."""
    check_resampling(resamples, seed, group_by)
    draws = MetricDraws(view, sampling_units(view.data, view.scope.key, group_by), metrics, resamples, seed)

    def row(metric: str) -> list[float]:
        values = draws.of(metric)[:, 0]
        if not len(drawn := draws.spread(metric, values[1:])):
            return [values[0], np.nan, np.nan]
        low, middle, high = np.quantile(drawn, [bootstrap.TAIL, 0.5, 1 - bootstrap.TAIL])
        most = np.inf if metric == FALSE_ALARMS else 1
        return [values[0], *np.clip(values[0] + np.array([low, high]) - middle, 0, most)]

    return pd.DataFrame(map(row, metrics), pd.Index(metrics, name="metric"), ["value", "low", "high"])


def with_margins(rows: Sequence[Mapping[str, Any]], tails: Sequence[float]) -> pd.DataFrame:
    """Rows of `differences`, with the `low` and `high` that chance passes, on each side, `tails` of the time.

    Resamples are too few to show the far tails that many comparisons need, so these are Student's.
    """
    table = pd.DataFrame(rows)
    z = -np.array([NormalDist().inv_cdf(tail) for tail in tails])
    student = 1 + (z**2 - Z_95**2) / (4 * np.maximum(table["units"] - 1, 1))  # the error has the rest of t
    margin = z * student * table.pop("error")
    return table.assign(low=table["delta"] - margin, high=table["delta"] + margin)
