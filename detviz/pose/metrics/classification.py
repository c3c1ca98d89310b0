"""Scores of yes-or-no decisions, from the pooled frames of one group."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.extras import require
from detviz.analysis.ratios import rates, ratio

__all__ = ["confusion_scores", "pr_curve", "pr_scores", "roc_curve", "roc_scores"]

Flags = NDArray[np.bool_]
Scores = NDArray[np.float64]


def confusion_scores(truth: Flags, predicted: Flags) -> dict[str, float]:
    tn, fp, fn, tp = np.bincount(2 * truth + predicted, minlength=4).tolist()
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "accuracy": float(ratio(tp + tn, truth.size)),
        **{name: float(rate) for name, rate in rates(tp, fp, fn).items()},
        "support": truth.size,
    }


def roc_curve(truth: Flags, scores: Scores) -> pd.DataFrame:
    """From the highest threshold down; empty unless there are both positives and negatives."""
    columns = ["false_positive_rate", "true_positive_rate", "threshold"]
    if truth.all() or not truth.any():
        return pd.DataFrame(columns=columns, dtype=float).assign(best=False)
    false_rate, true_rate, thresholds = require("sklearn.metrics").roc_curve(truth, scores)
    curve = pd.DataFrame(dict(zip(columns, [false_rate, true_rate, thresholds], strict=True)))
    return _with_best(curve, true_rate - false_rate)


def pr_curve(truth: Flags, scores: Scores) -> pd.DataFrame:
    """From the highest threshold down; empty without positives."""
    if not truth.any():
        return pd.DataFrame(columns=["recall", "precision", "threshold"], dtype=float).assign(best=False)
    precision, recall, thresholds = require("sklearn.metrics").precision_recall_curve(truth, scores)
    precision, recall, thresholds = precision[::-1], recall[::-1], np.append(thresholds, np.inf)[::-1]
    f1 = np.divide(2 * precision * recall, precision + recall, out=np.zeros_like(recall), where=recall > 0)
    return _with_best(pd.DataFrame({"recall": recall, "precision": precision, "threshold": thresholds}), f1)


def _with_best(curve: pd.DataFrame, merit: Scores) -> pd.DataFrame:
    # The first point accepts nothing, so it has no threshold. Rounding lets the highest win a tie.
    return curve.assign(best=curve.index == 1 + merit[1:].round(12).argmax())


def roc_scores(curve: pd.DataFrame, truth: Flags) -> dict[str, float]:
    auc = require("sklearn.metrics").auc
    area = np.nan if curve.empty else auc(curve["false_positive_rate"], curve["true_positive_rate"])
    return {"auc": float(area), "optimal_threshold": _best_threshold(curve), "support": truth.size}


def pr_scores(curve: pd.DataFrame, truth: Flags) -> dict[str, float]:
    return {
        "ap": (curve["recall"].diff() * curve["precision"]).sum(min_count=1),
        "optimal_threshold": _best_threshold(curve),
        "support": truth.size,
        "prevalence": float(ratio(truth.sum(), truth.size)),
    }


def _best_threshold(curve: pd.DataFrame) -> float:
    return curve["threshold"][curve["best"]].max()
