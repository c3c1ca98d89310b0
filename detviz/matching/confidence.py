"""From the setting of the confidence to the scores at which predictions are cut."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from detviz.errors import unknown_name
from detviz.matching.settings import Confidence

__all__ = ["best_f1_confidence", "check_named_classes", "confidence_in_use"]

Scores = NDArray[np.float64]


def best_f1_confidence(true_scores: Scores, false_scores: Scores, objects: float, highest: float) -> float:
    """Of ascending scores, the highest at which pooled F1 peaks; `highest` if no prediction is right."""
    if not true_scores.size:
        return highest
    # F1 rises only at a true positive, so only their scores can be the best.
    tp = len(true_scores) - np.searchsorted(true_scores, true_scores)
    fp = len(false_scores) - np.searchsorted(false_scores, true_scores)
    f1 = 2 * tp / (tp + fp + objects)
    return float(true_scores[f1 == f1.max()][-1])


def check_named_classes(setting: Confidence, names: NDArray[np.object_]) -> None:
    if isinstance(setting, dict) and (unknown := sorted(set(setting) - set(names))):
        raise unknown_name("class in confidence:", unknown[0], names)


def confidence_in_use(
    setting: Confidence, names: NDArray[np.object_], best: Callable[[], float]
) -> float | Scores:
    """One number, or one per class; a class that the setting leaves out gets the best pooled one."""
    if not isinstance(setting, dict):
        return best() if isinstance(setting, str) else setting
    otherwise = best()
    return np.array([setting.get(name, otherwise) for name in names])
