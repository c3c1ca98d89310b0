"""Several models' tables side by side, and which model is ahead in each row."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from detviz.analysis.comparison.bootstrap import TIE
from detviz.analysis.metrics.registry import METRICS, OUTCOMES
from detviz.analysis.metrics.requirements import FALSE_ALARMS

__all__ = ["CLASS_METRICS", "best_of", "judged_f1", "per_class", "per_image", "ranking"]

CLASS_METRICS = (*(metric.by_class for metric in METRICS.values() if metric.by_class), *OUTCOMES)
IMAGE_METRICS = ("f1", "precision", "recall", "tp", "fp", "fn")


def best_of(scores: pd.DataFrame) -> pd.Series:
    """Each row's column of highest score; missing where that is shared or no score is defined.

    >>> best_of(pd.DataFrame({"a": [0.5, 0.2], "b": [0.4, 0.2]})).tolist()
    ['a', nan]
    """
    on_top = scores.ge(scores.max(axis=1) - TIE, axis=0).to_numpy()
    codes = np.where(on_top.sum(axis=1) == 1, on_top.argmax(axis=1), -1)
    return pd.Series(pd.Categorical.from_codes(codes, scores.columns.rename(None)), scores.index)


def ranking(summaries: Mapping[str, pd.Series], metric: str = "map") -> pd.DataFrame:
    """The best first. Equals share a rank and go by name, so the order given changes nothing."""
    table = pd.DataFrame(summaries).T.rename_axis("model").astype(dict.fromkeys(OUTCOMES, int))
    sign = -1 if metric == FALSE_ALARMS else 1
    table = table.sort_index().sort_values(metric, ascending=sign < 0, kind="stable")
    score = table[metric].to_numpy()
    merit = np.nan_to_num(sign * score, nan=-np.inf)  # a model that keeps nothing has no precision
    table.insert(0, "rank", 1 + (merit > merit[:, None] + TIE).sum(axis=1))
    table.insert(2, "delta", score - score[0])
    return table


def per_class(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Columns are (metric, model), after `support` and the `best` model by AP."""
    classes = pd.Index(sorted(set().union(*(table.index for table in tables.values()))), name="class")
    # A class that only another model predicts has nothing to count here.
    counts = dict.fromkeys((*OUTCOMES, "support"), int)
    aligned = {
        model: table.reindex(classes).fillna(dict.fromkeys(counts, 0)).astype(counts)
        for model, table in tables.items()
    }
    shared = {"support": next(iter(aligned.values()))["support"], "best": best_of(_of(aligned, "ap"))}
    return _side_by_side(shared, aligned, CLASS_METRICS)


def per_image(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Columns are (metric, model), after `file_name`, `support`, `spread` and `best`. Widest spread first."""
    first = next(iter(tables.values()))
    aligned = {model: table.set_axis(first.index) for model, table in tables.items()}
    f1 = _of(aligned, "f1")
    shared = {
        "file_name": first["file_name"],
        "support": first["tp"] + first["fn"],
        "spread": f1.max(axis=1) - f1.min(axis=1),
        "best": best_of(judged_f1(f1)),
    }
    # Of equal spreads, the one over more objects says more.
    order = np.lexsort((-shared["support"], -shared["spread"]))
    return _side_by_side(shared, aligned, IMAGE_METRICS).iloc[order]


def judged_f1(f1: pd.DataFrame) -> pd.DataFrame:
    """On an empty image, silence has no F1, yet it is perfect beside another model's false alarm."""
    return f1.fillna(1.0).where(f1.notna().any(axis=1), axis=0)


def _of(tables: Mapping[str, pd.DataFrame], metric: str) -> pd.DataFrame:
    return pd.DataFrame({model: table[metric] for model, table in tables.items()})


def _side_by_side(
    shared: Mapping[str, pd.Series], tables: Mapping[str, pd.DataFrame], metrics: Sequence[str]
) -> pd.DataFrame:
    columns = {(name, ""): values for name, values in shared.items()}
    columns |= {(metric, model): table[metric] for metric in metrics for model, table in tables.items()}
    return pd.DataFrame(columns).rename_axis(columns=["metric", "model"])
