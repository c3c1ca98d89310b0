"""How wrong each frame is: the error over time, and the worst frames."""

import numpy as np
import pandas as pd

from detviz.pose.metrics import Decision, Metric
from detviz.pose.store import Scored

__all__ = ["frame_errors", "in_spans", "worst"]


def frame_errors(metric: Metric, scored: Scored, tracks: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """A row per subject, camera and frame of a recording: the mean `error` of its `count` labels."""
    stored, frames = scored.values(), pd.Series(scored.frames())
    numbers = pd.to_numeric(frames, errors="coerce")
    times = numbers if numbers.notna().all() else frames.index
    views = []
    for _, own in tracks.groupby(["subject", "camera"], sort=False):
        values = stored[:, own["track"]]
        if isinstance(metric, Decision):
            errors = np.where(np.isnan(values[0]), np.nan, metric.decide(values[0], threshold) != values[1])
        else:
            errors = metric.errors(values[0])
        total, count = np.nansum(errors, axis=0, dtype=np.float64), (~np.isnan(errors)).sum(axis=0)
        view = pd.DataFrame({"frame": frames, "time": times, "total": total, "count": count})
        views.append(view.assign(**{key: own[key].iloc[0] for key in ("recording", "subject", "camera")}))
    return _with_mean(pd.concat(views, ignore_index=True))


def in_spans(errors: pd.DataFrame, points: int) -> pd.DataFrame:
    """One recording's errors, pooled over subjects and cameras into at most `points` runs of frames."""
    errors = errors.sort_values("time", kind="stable")
    position, times = pd.factorize(errors["time"])
    spans = errors.groupby(position * min(max(points, 1), len(times)) // len(times))
    firsts = dict.fromkeys(["recording", "frame", "time"], "first")
    return _with_mean(spans.agg(firsts | {"total": "sum", "count": "sum"}))


def worst(errors: pd.DataFrame, limit: int) -> pd.DataFrame:
    """The highest errors. Of equal ones, the frame with more labels is the worse."""
    return errors.dropna(subset="error").sort_values(["error", "count"], ascending=False).head(max(limit, 0))


def _with_mean(errors: pd.DataFrame) -> pd.DataFrame:
    return errors.assign(error=errors["total"] / errors["count"])
