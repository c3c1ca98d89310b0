"""Is the lead real: intervals overall, by class and by scope, and what they allow one to say."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.jobs import map_with_progress
from detviz._support.plain_text import printable
from detviz.analysis.comparison import bootstrap
from detviz.matching.fingerprints import truth_classes
from detviz.matching.matches import Matching
from detviz.matching.sampling_units import SamplingUnits

__all__ = ["ENOUGH_UNITS", "Resampled", "Verdict"]

ENOUGH_UNITS = 10  # with objects; resamples of fewer vary far less than new data would, and decide nothing


@dataclass(frozen=True, eq=False)
class Resampled:
    """The same resamples of one scope, scored for every model."""

    matchings: Mapping[str, Matching]  # by model name
    units: SamplingUnits
    resamples: int
    seed: int
    _scored: dict[int, NDArray[np.float64]] = field(default_factory=dict)  # by resample, as far as drawn

    @property
    def metric_name(self) -> str:
        return "mAP"

    @cached_property
    def overall(self) -> pd.DataFrame:
        """mAP and its intervals by model, the best first."""
        observed, drawn = self._map
        columns = {"map": observed} | bootstrap.intervals(observed, drawn)
        table = pd.DataFrame(columns, pd.Index(list(self.matchings), name="model"))
        return table.sort_values("map", ascending=False, kind="stable")

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """AP and its intervals, by class that has objects and by model."""
        observed, drawn = self._ap
        present = np.flatnonzero(self._class_units)
        names = np.array(truth_classes(self._truth), object)[present]
        rows = []
        for c in present:
            units = self._class_units[[c]]
            spread = bootstrap.widened(drawn[:, :, c], units, units.item())
            rows.append({"ap": observed[:, c], **bootstrap.intervals(observed[:, c], spread)})
        columns = {name: np.ravel([row[name] for row in rows]) for name in ("ap", *self.overall.columns[1:])}
        index = pd.MultiIndex.from_product([names, list(self.matchings)], names=["class", "model"])
        units = np.repeat(self._class_units[present], len(self.matchings))
        return pd.DataFrame(columns | {"units": units}, index)

    @cached_property
    def units_with_objects(self) -> int:
        return len(np.unique(self._occupied[0]))

    def reliably_ahead_of(self, model: str, *, questions: int = 1) -> list[str]:
        """The models that beat this one beyond chance; the more `questions` asked, the stricter."""
        drawn = self._map[1]
        if self.units_with_objects < ENOUGH_UNITS or not len(drawn):
            return []
        margin = drawn - drawn[:, [list(self.matchings).index(model)]]
        least = np.quantile(margin, bootstrap.TAIL / questions, axis=0)
        return [name for name, lead in zip(self.matchings, least, strict=True) if lead > bootstrap.TIE]

    @property
    def _truth(self) -> Matching:
        return next(iter(self.matchings.values()))

    @cached_property
    def _ap(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        matchings = list(self.matchings.values())
        observed = bootstrap.class_scores(matchings, (self.units.of_image >= 0).astype(np.int32))
        return observed, bootstrap.resample(
            matchings, self.units.of_image, self.resamples, self.seed, self._scored
        )

    @cached_property
    def _map(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        observed, drawn = map(bootstrap.mean_over_classes, self._ap)
        return observed, bootstrap.widened(drawn, self._class_units, self.units_with_objects)

    @cached_property
    def _occupied(self) -> NDArray[np.int64]:
        """(2, n): each distinct unit and class row that has an object."""
        truth = self._truth
        unit = self.units.of_image[truth.objects.image[truth.regular]]
        label = truth.objects.label[truth.regular]
        return np.array(
            np.divmod(np.unique((unit * truth.classes + label)[unit >= 0]), max(truth.classes, 1))
        )

    @cached_property
    def _class_units(self) -> NDArray[np.int64]:
        units = np.bincount(self._occupied[1], minlength=self._truth.classes)
        return units[bootstrap.class_rows(self._truth)]


class Upset(NamedTuple):
    """A scope in which the overall winner reliably loses."""

    tag: str
    value: Any
    model: str  # the best of those that beat it
    margin: float  # in the metric


@dataclass(frozen=True, repr=False)
class Verdict:
    """What the resamples say. `status` is "clear", "too close to call", "tie" or "undefined"."""

    status: str
    lead: str  # a sentence on the two best models
    winner: str | None = None
    upsets: tuple[Upset, ...] = ()
    grouping: str = ""  # a sentence on the images that were resampled together, if any were
    metric: str = "mAP"  # as its sentences call it

    def __repr__(self) -> str:
        return printable(" ".join(filter(None, [self.lead, *self.warnings, self.grouping])))

    @property
    def warnings(self) -> list[str]:
        return [
            f"Where {upset.tag} is {upset.value}, {self.winner} reliably loses to {upset.model}, "
            f"by {upset.margin:.3f} {self.metric}."
            for upset in self.upsets
        ]

    @classmethod
    def of(cls, whole: Resampled, scopes: Mapping[tuple[str, Any], Resampled]) -> "Verdict":
        table, name = whole.overall, whole.metric_name
        first, second = table.index[:2]
        if np.isnan(table["map"].iloc[0]):
            why = "There are no objects to find, so no model has a mAP."
            return cls("undefined", why if name == "mAP" else f"No model's {name} is defined here.")
        if len(level := table.index[table["delta"] >= -bootstrap.TIE]) > 1:
            value = abs(table["map"].iloc[0])
            return cls("tie", f"Tie: {' and '.join(level)} have the same {name}, {value:.3f}.")
        if np.isnan(table["map"].iloc[1]):
            return cls("undefined", f"Only {first} has a {name}: the others keep no prediction.")

        details = first, tuple(_upsets(first, scopes)), whole.units.note, name
        rivals = table["map"].dropna().index[1:]
        close = [rival for rival in rivals if first not in whole.reliably_ahead_of(rival)]
        rival = close[0] if close else second
        delta, high, low = -table.loc[rival, ["delta", "delta_low", "delta_high"]].to_numpy(float) + 0.0
        lead = f"{first} leads {rival} by {delta:.3f} {name}"
        if whole.units_with_objects < ENOUGH_UNITS:
            few = (
                f"telling takes {ENOUGH_UNITS} images or groups with objects, not {whole.units_with_objects}"
            )
            return cls("too close to call", f"It is too close to call: {lead}, but {few}.", *details)
        lead += f" (95 % interval {low:.3f} to {high:.3f})".replace("-", "−")
        if close:
            return cls("too close to call", f"It is too close to call: {lead}.", *details)
        return cls("clear", f"The lead is real: {lead}.", *details)


def _upsets(winner: str, scopes: Mapping[tuple[str, Any], Resampled]) -> Iterator[Upset]:
    # Among many scopes and rivals, one would come out ahead by chance, so they share one error rate.
    tested = {key: scope for key, scope in scopes.items() if scope.units_with_objects >= ENOUGH_UNITS}
    tables = map_with_progress(lambda scope: scope.overall, tested.values(), "Resampling scopes")
    for (key, scope), table in zip(tested.items(), tables, strict=True):
        if ahead := scope.reliably_ahead_of(winner, questions=len(tested) * (len(scope.matchings) - 1)):
            score = table["map"]
            best = str(score[ahead].idxmax())
            yield Upset(*key, best, float(score[best] - score[winner]))
