"""The error of each frame, pooled over time or ranked."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.pose.metrics.definitions import Decision, PoseMetric, Values
from detviz.pose.scoring.store import RecordingValues

__all__ = [
    "errors_of",
    "frame_errors",
    "frame_times",
    "in_spans",
    "label_errors",
    "span_of",
    "totals",
    "worst",
]


def label_errors(
    metric: PoseMetric, scored: RecordingValues, tracks: pd.DataFrame, threshold: float
) -> Iterator[tuple[pd.DataFrame, Values]]:
    """For each subject and camera of a recording, its tracks and their (labels, frames) errors."""
    stored = scored.values()
    for _, own in tracks.groupby(["subject", "camera"], sort=False):
        yield own, errors_of(metric, stored[:, own["track"]], threshold)


def errors_of(metric: PoseMetric, values: Values, threshold: float) -> Values:
    """The (labels, frames) errors of (outputs, labels, frames) values; 0 is perfect."""
    if isinstance(metric, Decision):
        return np.where(np.isnan(values[0]), np.nan, metric.decide(values[0], threshold) != values[1])
    return metric.errors(values[0])


def totals(errors: Values) -> tuple[Values, NDArray[np.int64]]:
    """Per frame, the sum of its labels' errors and how many have one."""
    known = ~np.isnan(errors)
    return errors.sum(axis=0, dtype=np.float64, where=known), np.count_nonzero(known, axis=0)


def frame_times(frames: list[str]) -> NDArray[Any]:
    """The frames' numbers, or their positions if they are not named by numbers."""
    numbers = pd.to_numeric(pd.Series(frames), errors="coerce")
    return numbers.to_numpy() if numbers.notna().all() else np.arange(len(frames))


def span_of(times: NDArray[Any], points: int) -> NDArray[np.int64]:
    """Divide time into at most `points` runs of equally many frames.

    >>> span_of(np.array([40, 10, 20, 30]), 2)
    array([1, 0, 0, 1])
    """
    distinct, position = np.unique(times, return_inverse=True)
    return position * min(max(points, 1), len(distinct)) // len(distinct)


def frame_errors(
    metric: PoseMetric, scored: RecordingValues, tracks: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    """A row per subject, camera and frame of a recording: the mean `error` of its `count` labels."""
    frames = scored.frames()
    timeline, views = pd.DataFrame({"frame": frames, "time": frame_times(frames)}), []
    for own, errors in label_errors(metric, scored, tracks, threshold):
        total, count = totals(errors)
        view = {key: own[key].iloc[0] for key in ("recording", "subject", "camera")}
        views.append(timeline.assign(total=total, count=count, **view))
    return _with_mean(pd.concat(views, ignore_index=True))


def in_spans(errors: pd.DataFrame, points: int) -> pd.DataFrame:
    """One recording's errors, pooled over subjects and cameras into at most `points` runs of frames."""
    errors = errors.sort_values("time", kind="stable")
    spans = errors.groupby(span_of(errors["time"].to_numpy(), points))
    firsts = dict.fromkeys(["recording", "frame", "time"], "first")
    return _with_mean(spans.agg(firsts | {"total": "sum", "count": "sum"}))


def worst(errors: pd.DataFrame, limit: int) -> pd.DataFrame:
    """The highest errors. Of equal ones, the frame with more labels is the worse."""
    return errors.dropna(subset="error").sort_values(["error", "count"], ascending=False).head(max(limit, 0))


def _with_mean(errors: pd.DataFrame) -> pd.DataFrame:
    return errors.assign(error=errors["total"] / errors["count"])
