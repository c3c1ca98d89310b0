"""Where recall is low: the slices that lose most objects, without chance findings or restatements."""

from collections.abc import Iterable, Iterator
from heapq import merge
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.query import Condition
from detviz.analysis.ratios import ratio
from detviz.analysis.slices.attributes import size_octaves
from detviz.analysis.slices.candidates import FEWEST_OBJECTS, Slices, describe, slices_of
from detviz.analysis.slices.extremes import extremes
from detviz.analysis.uncertainty import critical_z, share_interval
from detviz.matching.operating_point import View
from detviz.matching.sampling_units import sampling_units

__all__ = ["weak_slices"]

MOST_REPORTED, MOST_EXAMINED = 8, 200
SIZEABLE_GAP = 0.05  # of recall; where fewer objects than this are missed, twice the miss rate is enough
OWN_SHARE = 1 / 3  # of a slice's excess misses, the least that stronger slices must leave unexplained


class Strata:
    """Objects in groups, so that a slice is compared only with objects of the same groups."""

    def __init__(
        self, stratum: NDArray[np.int64], missed: NDArray[np.bool_], unit: NDArray[np.int64]
    ) -> None:
        self.stratum, self.missed, self.unit = stratum, missed, unit
        self.size = np.bincount(self.stratum).clip(1)
        self.miss_rate = np.bincount(self.stratum, missed) / self.size
        self.surprise = missed - self.miss_rate[self.stratum]

    def split(self, marks: list[NDArray[np.bool_]]) -> "Strata":
        stratum = self.stratum
        for marked in marks:
            stratum = 2 * stratum + marked
        return Strata(stratum, self.missed, self.unit)

    def excess(self, members: NDArray[np.int64]) -> float:
        """How many more of these objects are missed than their groups' rates predict."""
        return float(self.surprise[members].sum())

    def is_weak(self, found: "Finding", least_excess: float = 0) -> bool:
        """The Cochran–Mantel–Haenszel test, with the variance between units where that is larger."""
        members, z = found.members, found.z
        inside = np.bincount(self.stratum[members], minlength=len(self.size))
        share = inside / self.size
        comparable, excess = inside * (1 - share), self.excess(members)
        independent = comparable @ (self.miss_rate * (1 - self.miss_rate))
        sizeable = comparable @ np.minimum(self.miss_rate, SIZEABLE_GAP)
        if not independent or excess <= max(z * np.sqrt(independent), sizeable, least_excess):
            return False
        contrast = -share[self.stratum]
        contrast[members] += 1
        per_unit = np.bincount(self.unit, contrast * self.surprise)
        if found.of_appearance:  # which a unit's objects share, so a few crowded ones would decide the test
            per_unit = per_unit / np.sqrt(np.bincount(self.unit).clip(1))
        return bool(per_unit.sum() > z * np.sqrt(np.square(per_unit).sum()))


class Finding(NamedTuple):
    name: str
    where: tuple[Condition, ...]
    inside: NDArray[np.bool_]
    members: NDArray[np.int64]
    priority: float  # the objects lost, which decide the order in which findings are examined
    z: float  # that its tests must exceed
    rivals: Iterable[Strata]  # other explanations: it must be weak within each of these too
    of_appearance: bool = False


@cached
def weak_slices(view: View) -> pd.DataFrame:
    """`baseline_recall` is that of all other objects; `objects_lost` would be found at that recall."""
    slices = slices_of(view.matching, view.scope)
    missed, units = ~view.point.found[slices.objects], sampling_units(view.matching.data, view.scope.key)
    unit = units.of_image[view.matching.objects.image[slices.objects]]
    everything = Strata(np.zeros(len(missed), np.int64), missed, unit)
    candidates = merge(
        _by_attributes(slices, everything),
        _by_appearance(view, slices.objects, everything),
        key=lambda found: -found.priority,
    )
    findings = _without_proxies(_confirmed(candidates, everything), everything)

    support = np.array([len(found.members) for found in findings], np.int64)
    fn = np.array([missed[found.members].sum() for found in findings], np.int64)
    intervals = [share_interval(unit[found.members], ~missed[found.members]) for found in findings]
    low, high = np.reshape(intervals, (-1, 2)).T
    table = pd.DataFrame(
        {
            "slice": pd.Series([found.name for found in findings], dtype=str),
            "support": support,
            "fn": fn,
            "recall": 1 - fn / support,
            "low": low,
            "high": high,
            "baseline_recall": _recall_elsewhere(support, fn, missed),
            "objects_lost": _lost(support, fn, missed),
            "where": pd.Series([found.where for found in findings], dtype=object),
        }
    )
    return table.sort_values("objects_lost", ascending=False, kind="stable", ignore_index=True)


def _recall_elsewhere(support: NDArray[np.int64], fn: NDArray[np.int64], missed: NDArray[np.bool_]) -> Any:
    return 1 - ratio(missed.sum() - fn, len(missed) - support)


def _lost(support: NDArray[np.int64], fn: NDArray[np.int64], missed: NDArray[np.bool_]) -> Any:
    return fn - support * (1 - _recall_elsewhere(support, fn, missed))


def _by_attributes(slices: Slices, everything: Strata) -> Iterator[Finding]:
    """The slices by tag, class and shape that may be weak, most objects lost first."""
    fn, z = slices.count(everything.missed), critical_z(len(slices.support))
    lost = _lost(slices.support, fn, everything.missed)
    candidates = np.flatnonzero(_promising(slices, fn, everything.missed, z))
    for index in candidates[np.argsort(-lost[candidates], kind="stable")][:MOST_EXAMINED]:
        terms = slices.terms_of(index)
        parents = [term.members() for term in terms]
        inside, where = parents[0] & parents[-1], tuple(term.condition() for term in terms)
        # A pair must be weak within each of its parents, or one of its terms is a passenger.
        rivals = (everything.split([parent]) for parent in parents if len(parents) > 1)
        yield Finding(describe(terms), where, inside, np.flatnonzero(inside), lost[index], z, rivals)


def _by_appearance(view: View, objects: NDArray[np.int64], everything: Strata) -> Iterator[Finding]:
    """Likewise the ends of the measures of appearance, which must be weak among objects of one size too."""
    if not (ends := extremes(view.matching, objects)):
        return
    missed, z = everything.missed, critical_z(len(ends))
    support, fn = np.array([(end.inside.sum(), missed[end.inside].sum()) for end in ends]).T
    lost = _lost(support, fn, missed) * [end.discount for end in ends]
    rivals = [Strata(size_octaves(view.matching.objects)[objects], missed, everything.unit)]
    for index in np.argsort(-lost, kind="stable"):
        if support[index] >= FEWEST_OBJECTS and lost[index] > 0:
            condition, inside = ends[index]
            members = np.flatnonzero(inside)
            yield Finding(condition.label, (condition,), inside, members, lost[index], z, rivals, True)


def _confirmed(candidates: Iterable[Finding], everything: Strata) -> list[Finding]:
    """The candidates that are still weak once the earlier findings are allowed for."""
    findings: list[Finding] = []
    strata = everything
    for found in candidates:
        is_news = strata.is_weak(found, OWN_SHARE * everything.excess(found.members))
        if is_news and all(rival.is_weak(found) for rival in found.rivals):
            findings.append(found)
            if len(findings) == MOST_REPORTED:
                break
            strata = strata.split([found.inside])
    return findings


def _without_proxies(findings: list[Finding], everything: Strata) -> list[Finding]:
    """Drop a broad slice that later ones explain: "wide objects", when only vans are weak."""
    for finding in findings[:-1]:
        others = [other for other in findings if other is not finding]
        if not everything.split([other.inside for other in others]).is_weak(finding):
            findings = others
    return findings


def _promising(
    slices: Slices, fn: NDArray[np.int64], missed: NDArray[np.bool_], z: float
) -> NDArray[np.bool_]:
    """Slices that would pass if objects were independent, which no others can."""

    def stands_out(all_fn: Any, all_support: Any) -> NDArray[np.bool_]:
        rate, support = ratio(all_fn, all_support), slices.support
        return fn - support * rate > z * np.sqrt(rate * (1 - rate) * support * (1 - support / all_support))

    first, second = slices.parents.T
    within = [stands_out(fn[parent], slices.support[parent]) for parent in (first, second)]
    return stands_out(missed.sum(), len(missed)) & ((first == second) | (within[0] & within[1]))
