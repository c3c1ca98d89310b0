"""Intervals and tests for rows that come in independent units: images, or groups of related images."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import NDArray

__all__ = ["critical_z", "rate_interval", "share_interval"]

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
    rows, successes = len(unit), int(np.count_nonzero(success))
    if not rows:
        return np.nan, np.nan
    unit = pd.factorize(unit)[0]  # a rare class must not cost a pass over all units
    share, trials = successes / rows, np.bincount(unit)
    # The design effect is how many rows are worth one independent one. Few units, or few rows of the rarer
    # outcome, say little about it, so it leans on the worst case: all rows of a unit are alike.
    effect = np.square(trials).sum() / rows
    if evidence := min(len(trials) - 1, successes, rows - successes):
        surprise = np.bincount(unit, success) - share * trials
        observed = np.square(surprise).sum() / (rows * share * (1 - share)) * (evidence + 1) / evidence
        effect = max((evidence * observed + effect) / (evidence + 1), 1)
    pull = Z_95**2 * effect / rows
    centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def rate_interval(unit: NDArray[np.integer], unit_images: NDArray[np.integer]) -> tuple[float, float]:
    """The 95 % score interval for events per image, widened as far as events bunch in some units.

    `unit` is each event's sampling unit, and `unit_images` the number of images in each unit.
    """
    events, images = len(unit), unit_images.sum()
    surprise = np.bincount(unit, minlength=len(unit_images)) - events * unit_images / images
    # Few units say little about it, so it leans on the worst case: an event recurs on all images of its unit.
    worst = unit_images.mean()
    bunching = max(np.square(surprise).sum() / events, worst / len(unit_images), 1) if events else worst
    pull = Z_95**2 * bunching
    centre, reach = events + pull / 2, np.sqrt(pull * events + pull**2 / 4)
    return float(max(centre - reach, 0) / images), float((centre + reach) / images)
