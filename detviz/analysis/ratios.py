"""Ratios and means that are NaN, without a warning, where they are undefined."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["mean_of_defined", "rates", "ratio"]


def ratio(part: ArrayLike, whole: ArrayLike) -> NDArray[np.float64]:
    """
    >>> ratio([1, 0], [2, 0])
    array([0.5, nan])
    """
    return np.asarray(part) / np.where(np.asarray(whole) == 0, np.nan, whole)


def mean_of_defined(values: NDArray[np.float64]) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan


def rates(tp: Any, fp: Any, fn: Any) -> dict[str, Any]:
    """Precision, recall and F1 from counts or arrays of counts."""
    return {
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, tp + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
    }
