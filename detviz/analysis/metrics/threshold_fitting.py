"""Choosing a confidence that will hold on new images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.analysis.metrics.requirements import BEST_F1, FALSE_ALARMS, Requirement
from detviz.analysis.metrics.scored import Scored
from detviz.analysis.uncertainty import cautious_count, cautious_share

__all__ = ["Chooser", "Cutoff", "reached"]

ENOUGH = 50  # kept predictions, or objects, from which a class is judged on its own
BEYOND_DOUBT = 3  # standard errors
KEEP_NOTHING = 1.0
SHARED_CANDIDATES = 100

Floats = NDArray[np.float64]


class Cutoff(NamedTuple):
    confidence: float
    is_found: bool  # or else no confidence will do, and this one does the least harm
    is_borrowed: bool = False


def reached(metric: str, scores: Scored, confidence: Any) -> tuple[Any, Any]:
    """Returns (numerator, denominator) of a metric at each confidence."""
    tp, fp, _ = scores.counts(confidence).values()
    if metric == FALSE_ALARMS:
        return fp, np.full_like(fp, scores.images)
    if metric == "f1":
        return tp, (tp + fp + scores.objects) / 2
    return tp, tp + fp if metric == "precision" else np.full_like(tp, scores.objects)


@dataclass(frozen=True, eq=False)
class Chooser:
    """Meets one requirement on some images, for all classes together or for any one of them.

    `caution` is the margin to keep, in standard errors of independent boxes.
    """

    pooled: Scored
    classes: Sequence[Scored]
    requirement: Requirement
    caution: float = 0

    @cached_property
    def together(self) -> Cutoff:
        candidates = self.candidates(self.pooled)
        return self._pick(candidates, self.margin(self.pooled, candidates))

    def for_class(self, own: Scored) -> Cutoff:
        """A class with under ENOUGH boxes to judge by is topped up to as many with those of others."""
        metric = self.requirement.metric
        if not len(own.true) + len(own.false) or (metric in ("recall", "f1") and not own.objects):
            return self.together._replace(is_borrowed=True)
        if metric == FALSE_ALARMS:  # its evidence is the images, of which every class has all
            candidates = self.candidates(own)
            return self._pick(candidates, self.margin(own, candidates))
        candidates = np.union1d(self.candidates(own), self._shared_candidates)
        others, _ = self._topped_up(self._rare, candidates, self._totals(self.pooled, candidates))
        (hits, trials, _), weight = self._topped_up(own, candidates, others)
        blended = hits / np.maximum(trials, 1e-9)
        if self.requirement == BEST_F1:
            margin = blended
        else:
            # Few boxes may still speak for themselves, such as 40 right out of 40 in a poor model.
            beyond_doubt = self.margin(own, candidates, max(self.caution, BEYOND_DOUBT))
            borrowed = np.maximum(blended - self._aim + 1e-12, beyond_doubt)
            margin = np.where(weight > 0, borrowed, self.margin(own, candidates))
            if 2 * self._totals(own, self.together.confidence)[2] >= ENOUGH:
                # The others must not talk it into a confidence that so many of its own boxes refute.
                margin = np.minimum(margin, self.margin(own, candidates, 0))
        choice = self._pick(candidates, margin)
        at = min(int(np.searchsorted(candidates, choice.confidence)), len(candidates) - 1)
        return choice._replace(is_borrowed=choice.is_found and weight[at] > 0)

    def margin(self, scores: Scored, confidence: Any, caution: float | None = None) -> Any:
        """Not negative where the requirement is met with that much caution."""
        hits, trials = reached(self.requirement.metric, scores, confidence)
        trials = np.maximum(trials, 1e-9)
        value, z = hits / trials, self.caution if caution is None else caution
        if z and self.requirement.metric == FALSE_ALARMS:
            value = cautious_count(hits, z) / trials
        elif z and self.requirement != BEST_F1:
            value = cautious_share(hits, trials, z)
        return self.requirement.margin(value)

    def candidates(self, scores: Scored) -> Floats:
        """The scores that could be chosen, ascending. Most false positives score far too low to be."""
        metric, value = self.requirement.metric, self.requirement.value
        allowed = 0.0
        if metric == "precision":
            allowed = len(scores.true) * (1 / value - 1) + 2
        elif metric == FALSE_ALARMS:
            allowed = value * scores.images + 2
        return np.union1d(scores.true, scores.false[int(max(len(scores.false) - allowed, 0)) :])

    def _totals(self, scores: Scored, confidence: Any) -> Floats:
        """The metric's numerator and denominator, and how many boxes there are to judge by."""
        hits, trials = reached(self.requirement.metric, scores, confidence)
        is_precision = self.requirement.metric == "precision"
        return np.array([hits, trials, trials if is_precision else np.full_like(hits, scores.objects)], float)

    def _topped_up(self, scores: Scored, candidates: Floats, others: Floats) -> tuple[Floats, Floats]:
        """Returns (totals, the weight that the others have in them)."""
        own = self._totals(scores, candidates)
        weight = np.maximum(ENOUGH - own[2], 0) / np.maximum(others[2], 1)
        return own + weight * others, weight

    @cached_property
    def _rare(self) -> Scored:
        """The classes that must borrow, together. Common ones, often better, would flatter them."""
        rare = list(filter(self._is_rare, self.classes))
        if len(rare) in (0, len(self.classes)):
            return self.pooled
        true, false = (
            np.sort(np.concatenate(side)) for side in zip(*((c.true, c.false) for c in rare), strict=True)
        )
        return Scored(true, false, sum(own.objects for own in rare), self.pooled.images)

    @cached_property
    def _shared_candidates(self) -> Floats:
        step = len(self.pooled.true) // SHARED_CANDIDATES + 1
        return np.append(self.pooled.true[::step], self.together.confidence)

    @cached_property
    def _aim(self) -> float:
        """What a class that borrows must reach: the requirement, raised as caution raises it for the pool.

        Common classes that exceed a precision even with every prediction kept give the rest a little room.
        """
        metric, value = self.requirement.metric, self.requirement.value
        if self.caution:
            hits, trials = reached(metric, self.pooled, self.together.confidence)
            return float(hits / trials) if self.together.is_found else np.inf
        if metric != "precision":
            return value
        common = [own for own in self.classes if not self._is_rare(own)]
        surplus = sum(max(len(own.true) * (1 - value) - len(own.false) * value, 0) for own in common)
        kept = self._totals(self._rare, self.together.confidence)[2]
        return float(value - min(surplus / max(kept, 1), (1 - value) / 2))

    def _is_rare(self, own: Scored) -> bool:
        return bool(self._totals(own, self.together.confidence)[2] < ENOUGH)

    def _pick(self, candidates: Floats, margin: Floats) -> Cutoff:
        """The lowest that meets a precision or a rate of false alarms; else the highest, or the best."""
        metric, meeting = self.requirement.metric, np.flatnonzero(margin >= 0)
        if meeting.size and metric != "f1":
            return Cutoff(float(candidates[meeting[-1 if metric == "recall" else 0]]), True)
        if metric in ("recall", "f1") and candidates.size:
            return Cutoff(float(candidates[margin == margin.max()][-1]), metric == "f1")
        return Cutoff(KEEP_NOTHING, False)
