"""Which models differ from a baseline by more than chance, allowing for how many are asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.comparison.bootstrap import TAIL, TIE
from detviz.analysis.comparison.resampled_metrics import MetricDraws, with_margins
from detviz.analysis.comparison.significance import ENOUGH_UNITS, Resampled
from detviz.analysis.metrics.registry import METRICS
from detviz.analysis.metrics.requirements import FALSE_ALARMS
from detviz.matching.operating_point import View
from detviz.matching.sampling_units import sampling_units

__all__ = ["ResampledMetric", "differences", "regressions"]

RESAMPLES = 500  # for a gate, which needs only a standard error from them


@dataclass(frozen=True, eq=False)
class ResampledMetric(Resampled):
    """For a `Verdict` by another metric, which takes mAP's place, and is negated where lower is better."""

    views: Mapping[str, View] = field(default_factory=dict)
    metric: str = "map"

    @property
    def metric_name(self) -> str:
        return METRICS[self.metric].name.replace("False", "false")

    @cached_property
    def overall(self) -> pd.DataFrame:
        observed, drawn = self._map
        best = int(np.nan_to_num(observed, nan=-np.inf).argmax())
        margins = drawn - drawn[:, [best]] if len(drawn) else np.full((1, len(observed)), np.nan)
        low, high = np.quantile(margins, [TAIL, 1 - TAIL], axis=0)
        columns = {"map": observed, "delta": observed - observed[best], "delta_low": low, "delta_high": high}
        return pd.DataFrame(columns, list(self.matchings)).sort_values("map", ascending=False, kind="stable")

    @cached_property
    def _map(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        options = self.units, [self.metric], self.resamples, self.seed
        draws = [MetricDraws(self.views[name], *options) for name in self.matchings]
        values = np.column_stack([each.of(self.metric)[:, 0] for each in draws])
        values *= -1 if self.metric == FALSE_ALARMS else 1
        drawn = values[1:][~np.isnan(values[1:, ~np.isnan(values[0])]).any(axis=1)]
        spread = [draws[0].spread(self.metric, column) for column in np.nan_to_num(drawn).T]
        return values[0], np.column_stack(spread) + 0 * values[0]  # NaN stays NaN


def differences(draws: Mapping[str, MetricDraws], baseline: str | None, metric: str) -> pd.DataFrame:
    """By model, the best first. The intervals hold all together 95 % of the time (Bonferroni)."""
    sign = -1 if metric == FALSE_ALARMS else 1
    observed = pd.Series({name: sign * own.of(metric)[0, 0] for name, own in draws.items()})
    order = observed.sort_index().sort_values(ascending=False, kind="stable").index
    # The best was picked by these same scores, so any pair could have been the one that is tested.
    questions = len(draws) - 1 if baseline else len(draws) * (len(draws) - 1) // 2
    baseline = baseline or str(order[0])
    rows = [draws[name].differences(draws[baseline], metric)[0] for name in order]
    table = with_margins(rows, [TAIL / questions] * len(rows)).set_axis(order.rename("model"))
    table["status"] = _status(table, 0).mask(table.index == baseline, "baseline")
    return table[["value", "delta", "low", "high", "status"]]


def regressions(
    view: View,
    baseline: View,
    metrics: Sequence[str],
    scopes: Mapping[str, Any],
    *,
    by_class: bool,
    tolerance: float,
) -> pd.DataFrame:
    """A row per metric: overall, by class, and by each of `scopes`, which gives their keys by name.

    Half of the risk of a false "worse" goes to the overall rows, which matter most, and half to all others.
    """
    rows: list[dict[str, Any]] = []
    for name, key in [(None, view.scope.key), *scopes.items()]:
        units = sampling_units(view.data, key, None)
        new, old = (MetricDraws(each, units, metrics, RESAMPLES, 0) for each in (view, baseline))
        for metric in metrics:
            found = new.differences(old, metric, by_class=by_class and name is None)
            rows += [row | {"scope": name} for row in found]
    is_overall = np.array([row["class"] is None and row["scope"] is None for row in rows])
    parts = int(np.count_nonzero(~is_overall & [row["units"] >= ENOUGH_UNITS for row in rows]))
    questions = np.where(is_overall, len(metrics), max(parts, 1)) * (2 if parts else 1)
    table = with_margins(rows, (TAIL / questions).tolist())
    table["status"] = _status(table, tolerance)
    # A model that has stopped predicting a class has no precision, and must not pass for that.
    table.loc[table["value"].isna() & table["baseline"].gt(0) & table["units"].ge(ENOUGH_UNITS), "status"] = (
        "worse"
    )
    return table[["metric", "class", "scope", "baseline", "value", "delta", "low", "high", "units", "status"]]


def _status(table: pd.DataFrame, tolerance: float) -> pd.Series:
    falls = table["metric"] == FALSE_ALARMS
    least, most = np.where(falls, -table["high"], table["low"]), np.where(falls, -table["low"], table["high"])
    rules: list[Any] = [table["units"] < ENOUGH_UNITS, most < -tolerance - TIE, least > TIE]
    return pd.Series(
        np.select(rules, ["too few images", "worse", "better"], "too close to call"), table.index
    )
