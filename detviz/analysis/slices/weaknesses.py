"""Where recall is low: the slices that lose most objects, without chance findings or restatements."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.ratios import ratio
from detviz.analysis.slices.candidates import Slices, describe, slices_of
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

    def is_weak(self, members: NDArray[np.int64], z: float, least_excess: float = 0) -> bool:
        """The Cochran–Mantel–Haenszel test, with the variance between units where that is larger."""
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
        return bool(excess > z * np.sqrt(np.square(per_unit).sum()))


class Finding(NamedTuple):
    slice: int
    inside: NDArray[np.bool_]
    members: NDArray[np.int64]


@cached
def weak_slices(view: View) -> pd.DataFrame:
    """`baseline_recall` is that of all other objects; `objects_lost` would be found at that recall."""
    slices = slices_of(view.matching, view.scope)
    missed, units = ~view.point.found[slices.objects], sampling_units(view.matching.data, view.scope.key)
    unit = units.of_image[view.matching.objects.image[slices.objects]]
    support, fn = slices.support, slices.count(missed)
    baseline = 1 - ratio(missed.sum() - fn, len(missed) - support)
    lost = fn - support * (1 - baseline)

    z = critical_z(len(support))
    candidates = np.flatnonzero(_promising(slices, fn, missed, z))
    candidates = candidates[np.argsort(-lost[candidates], kind="stable")][:MOST_EXAMINED]
    everything = Strata(np.zeros(len(missed), np.int64), missed, unit)
    findings = _without_proxies(_confirmed(slices, candidates, everything, z), everything, z)

    rows = [finding.slice for finding in findings]
    intervals = [share_interval(unit[found.members], ~missed[found.members]) for found in findings]
    low, high = np.reshape(intervals, (-1, 2)).T
    terms = [slices.terms_of(row) for row in rows]
    return pd.DataFrame(
        {
            "slice": pd.Series([describe(each) for each in terms], dtype=str),
            "support": support[rows],
            "fn": fn[rows],
            "recall": 1 - fn[rows] / support[rows],
            "low": low,
            "high": high,
            "baseline_recall": baseline[rows],
            "objects_lost": lost[rows],
            "where": pd.Series([tuple(term.condition() for term in each) for each in terms], dtype=object),
        }
    )


def _confirmed(slices: Slices, candidates: NDArray[np.int64], everything: Strata, z: float) -> list[Finding]:
    """The candidates that are still weak once the earlier findings are allowed for."""
    findings: list[Finding] = []
    strata = everything
    for index in candidates:
        parents = [term.members() for term in slices.terms_of(index)]
        inside = parents[0] & parents[-1]
        members = np.flatnonzero(inside)
        if not strata.is_weak(members, z, OWN_SHARE * everything.excess(members)):
            continue
        # A pair must be weak within each of its parents, or one of its terms is a passenger.
        if len(parents) == 1 or all(everything.split([parent]).is_weak(members, z) for parent in parents):
            findings.append(Finding(index, inside, members))
            if len(findings) == MOST_REPORTED:
                break
            strata = strata.split([inside])
    return findings


def _without_proxies(findings: list[Finding], everything: Strata, z: float) -> list[Finding]:
    """Drop a broad slice that later ones explain: "wide objects", when only vans are weak."""
    for finding in findings[:-1]:
        others = [other for other in findings if other is not finding]
        if not everything.split([other.inside for other in others]).is_weak(finding.members, z):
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
