"""Intervals and tests for rows that come in independent units: images, or groups of related images."""

from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

__all__ = [
    "bunching",
    "cautious_count",
    "cautious_share",
    "critical_z",
    "design_effect",
    "rate_interval",
    "share_interval",
]

Z_95 = NormalDist().inv_cdf(0.975)
FALSE_FINDING_RISK = 0.01


def critical_z(tests: int) -> float:
    """The z that chance exceeds in any of so many one-sided tests once in a hundred reports (Bonferroni)."""
    return -NormalDist().inv_cdf(FALSE_FINDING_RISK / max(tests, 1))


def share_interval(unit: NDArray[np.integer], success: NDArray[np.bool_]) -> tuple[float, float]:
    """Wilson's 95 % interval for the share of successes, widened as far as a unit's rows move together.

    `unit` is each row's sampling unit.

    >>> success = np.arange(400) < 200
    >>> np.round([share_interval(np.arange(400) // rows, success) for rows in (1, 20)], 2)
    array([[0.45, 0.55],
           [0.3 , 0.7 ]])
    """
    if not len(unit):
        return np.nan, np.nan
    share = np.count_nonzero(success) / len(unit)
    pull = Z_95**2 * design_effect(unit, success) / len(unit)
    centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def design_effect(unit: NDArray[np.integer], success: NDArray[np.bool_]) -> float:
    """How many rows are worth one independent one.

    Few units, or few rows of the rarer outcome, say little about it, so it leans on the worst case: all rows
    of a unit are alike.
    """
    rows, successes = len(unit), int(np.count_nonzero(success))
    if not rows:
        return 1
    unit = pd.factorize(unit)[0]  # a rare class must not cost a pass over all units
    share, trials = successes / rows, np.bincount(unit)
    effect = np.square(trials).sum() / rows
    if evidence := min(len(trials) - 1, successes, rows - successes):
        surprise = np.bincount(unit, success) - share * trials
        observed = np.square(surprise).sum() / (rows * share * (1 - share)) * (evidence + 1) / evidence
        effect = max((evidence * observed + effect) / (evidence + 1), 1)
    return float(effect)


def rate_interval(unit: NDArray[np.integer], unit_images: NDArray[np.integer]) -> tuple[float, float]:
    """The 95 % score interval for events per image, widened as far as events bunch in some units.

    `unit` is each event's sampling unit, and `unit_images` the number of images in each unit.
    """
    events, images, pull = len(unit), unit_images.sum(), Z_95**2 * bunching(unit, unit_images)
    centre, reach = events + pull / 2, np.sqrt(pull * events + pull**2 / 4)
    return float(max(centre - reach, 0) / images), float((centre + reach) / images)


def bunching(unit: NDArray[np.integer], unit_images: NDArray[np.integer]) -> float:
    """How many events are worth one independent one.

    Few units say little about it, so it leans on the worst case: an event recurs on all images of its unit.
    """
    events, worst = len(unit), unit_images.mean()
    surprise = np.bincount(unit, minlength=len(unit_images)) - events * unit_images / unit_images.sum()
    return float(max(np.square(surprise).sum() / events, worst / len(unit_images), 1) if events else worst)


def cautious_share(hits: Any, trials: Any, z: float) -> Any:
    """The share `z` standard errors under that observed, on Anscombe's scale, where all are equally wide."""
    angle = np.arcsin(np.sqrt((hits + 3 / 8) / (trials + 3 / 4))) - z / (2 * np.sqrt(trials + 1 / 2))
    return np.sin(np.maximum(angle, 0)) ** 2


def cautious_count(events: Any, z: float) -> Any:
    """The count `z` standard errors over that observed, on Anscombe's scale."""
    return (np.sqrt(events + 3 / 8) + z / 2) ** 2
