"""Confidences with as few digits as keep them true, since people type them into their own code."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.formats import formatted
from detviz.matching.matches import Matching

__all__ = ["confidence_text", "rounded_confidence", "summary_to_show"]


def rounded_confidence(matching: Matching, confidence: float) -> float:
    """To three decimals, or to as few more as it takes to keep the same predictions."""
    if math.isnan(confidence):
        return confidence
    scores = _ascending_scores(matching)
    dropped = np.searchsorted(scores, confidence)
    for digits in range(3, 17):
        # The nearest may lie just above the lowest score that is kept.
        for rounded in (round(confidence, digits), round(confidence - 0.5 / 10**digits, digits)):
            if np.searchsorted(scores, rounded) == dropped:
                return float(rounded)
    return confidence


def confidence_text(matching: Matching, confidence: float) -> str:
    return formatted(rounded_confidence(matching, confidence), "exact")


def summary_to_show(matching: Matching, summary: pd.Series) -> pd.Series:
    """With its confidence rounded, to be written with every digit."""
    return summary.mask(summary.index == "confidence", rounded_confidence(matching, summary["confidence"]))


@cached
def _ascending_scores(matching: Matching) -> NDArray[np.float64]:
    return matching.score[matching.by_score[::-1]]
