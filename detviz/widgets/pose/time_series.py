"""Numbers every frame and every point of a result, and reads only those that are asked for.

An hour of video has a hundred million points, so no table holds them. A series is one subject in one camera
of one recording, or one label of that, and a row's number is its series' times STRIDE plus its frame's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.query import Column
from detviz.pose.files.named_arrays import NamedArray
from detviz.pose.metrics.definitions import Decision, DecisionCurve, MissingPoints, Pck, Values
from detviz.pose.result import PoseResult
from detviz.pose.scoring.frame_errors import errors_of, frame_times, totals
from detviz.widgets.shell.recent import Recent

__all__ = ["STRIDE", "TimeSeries"]

STRIDE = 10**8  # over a month of video
VIEW = ["recording", "subject", "camera"]
# In pairs of a right and a wrong one.
OUTCOMES: Any = pd.Index(["tn", "fp", "tp", "fn", "correct", "wrong", "present", "missing"])

Measures = dict[str, NDArray[Any]]  # per frame: `error`, `count`, and the code of a point's `outcome`


class TimeSeries:
    """`names` has a row per series: first the `views`, which have no label, and then their labels."""

    def __init__(self, result: PoseResult) -> None:
        self._result = result
        labels = result.tracks.assign(view=result.tracks.groupby(VIEW, sort=False).ngroup())
        views = labels.drop_duplicates("view").assign(label=None)
        self.names, self.views = pd.concat([views, labels], ignore_index=True), len(views)
        self._recording, self._track, self._label = (
            self.names[key].to_numpy() for key in ("recording", "track", "label")
        )
        self._members = [self.views + own for own in _groups(labels["view"].to_numpy())]
        self._stored: Recent[Values] = Recent(8)
        self._points: Recent[Measures] = Recent(16)
        self._operands: Recent[list[NamedArray]] = Recent(1)
        self._severities: Recent[Values] = Recent(64)

    def scored(self, series: int) -> NDArray[np.int64]:
        """The rows of a series that have a value."""
        return series * STRIDE + np.flatnonzero(self._measures(series)["count"])

    def rows_of(self, kept: pd.DataFrame) -> NDArray[np.int64]:
        """The numbers of rows that name their recording, subject, camera, frame and perhaps label."""
        keys, names = (VIEW, self.names[: self.views])
        if "label" in kept:
            keys, names = [*VIEW, "label"], self.names[self.views :]
        series = names.index[pd.MultiIndex.from_frame(names[keys]).get_indexer(kept.set_index(keys).index)]
        rows = series.to_numpy() * STRIDE
        recording, frame = kept["recording"].to_numpy(), pd.Index(kept["frame"])
        for own in _groups(recording):
            rows[own] += pd.Index(self._timeline(recording[own[0]])["frame"]).get_indexer(frame[own])
        return rows

    def columns(self) -> dict[str, Column]:
        """The columns whose values change from frame to frame."""

        def timeline(key: str, dtype: type) -> Column:
            return _by_series(lambda series: self._timeline(self._recording[series])[key], dtype)

        def measure(key: str, dtype: type) -> Column:
            return _by_series(lambda series: self._measures(series)[key], dtype)

        codes: Any = measure("outcome", np.int8)
        return {
            "frame": timeline("frame", object),
            "time": timeline("time", float),
            "error": measure("error", float),
            "count": measure("count", int),
            "severity": _by_series(lambda at: self._severities.get(at, lambda: self._severity(at)), float),
            "outcome": lambda rows: pd.Categorical.from_codes(codes(rows), OUTCOMES),
        }

    def error(self, row: int) -> float:
        return self._measures(row // STRIDE)["error"][row % STRIDE]

    def blamed(self, row: int) -> list[str]:
        """A point's label; or those with at least half of a frame's highest error, the worst first."""
        series, frame = divmod(row, STRIDE)
        if series >= self.views:
            return [self._label[series]]
        worst, bits = self._blame(series)
        labels = np.flatnonzero(np.unpackbits(bits[:, frame]))
        order = np.argsort(labels != worst[frame], kind="stable")
        return self._label[self._members[series][labels[order]]].tolist()

    def _measures(self, series: int) -> Measures:
        if series < self.views:
            return self._of_view(series)
        return self._points.get(series, lambda: self._of_label(series))

    @cached
    def _of_view(self, series: int) -> Measures:
        total, count = totals(self._read(self._members[series])[1])
        return {
            "error": total / np.maximum(count, 1),
            "count": count,
            "outcome": np.full(len(count), -1, "b"),
        }

    def _of_label(self, series: int) -> Measures:
        metric, (values, (errors,)) = self._result.metric, self._read(np.array([series]))
        outcome = np.full(len(errors), -1)
        if isinstance(metric, Decision):
            outcome = 2 * (values[1, 0] == 1) + (errors > 0)
        elif metric.is_flag:
            outcome = OUTCOMES.get_loc("present" if isinstance(metric, MissingPoints) else "correct") + (
                errors > 0
            )
        return {"error": errors, "count": ~np.isnan(values[0, 0]), "outcome": outcome}

    def _severity(self, series: int) -> Values:
        """What ranks points that are just right or wrong: how far off each is, or else its frame's error."""
        metric, named = self._result.metric, self.names.iloc[series]
        if series < self.views:
            return self._of_view(series)["error"]
        if isinstance(metric, Pck):
            return self._distances(
                metric, named
            )  # NaN where nothing is predicted, which shows less and goes last
        if isinstance(metric, DecisionCurve):
            values, (errors,) = self._read(np.array([series]))
            threshold = self._result.threshold_of(self._result.store.recordings[named["recording"]])
            return np.abs(values[0, 0] - threshold) * np.where(errors > 0, 1, -1)
        return self._of_view(named["view"])["error"]

    def _distances(self, metric: Pck, named: pd.Series) -> Values:
        """A result keeps only whether each point is within the threshold, so these come from its files."""
        recording, store = named["recording"], self._result.store
        operands = self._operands.get(recording, lambda: metric.operands(store.inputs(recording), []))
        names = operands[0].names
        subject, camera = (names[axis].index(named[axis]) for axis in ("subject", "camera"))
        label = [names["label"].index(named["label"])]
        blocks = [operand.take("label", label).block(subject, camera, slice(None)) for operand in operands]
        scored = pd.Index(names["frame"]).get_indexer(pd.Index(self._timeline(recording)["frame"]))
        return metric.distances(blocks)[scored, 0]

    @cached
    def _blame(self, series: int) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
        """Per frame, the worst label and a bit for each that is blamed."""
        errors = np.nan_to_num(self._read(self._members[series])[1])
        return errors.argmax(axis=0), np.packbits((errors > 0) & (errors >= errors.max(axis=0) / 2), axis=0)

    def _read(self, labels: NDArray[np.intp]) -> tuple[Values, Values]:
        """The (outputs, labels, frames) values of some series of one view, and their errors."""
        scored = self._result.store.recordings[recording := self._recording[labels[0]]]
        values = self._stored.get(recording, scored.values)[:, self._track[labels]]
        return values, errors_of(self._result.metric, values, self._result.threshold_of(scored))

    @cached
    def _timeline(self, recording: int) -> dict[str, NDArray[Any]]:
        frames = self._result.store.recordings[recording].frames()
        return {"frame": np.array(frames, object), "time": frame_times(frames)}


def _by_series(along: Callable[[int], NDArray[Any]], dtype: type) -> Column:
    """A column from each series' values along its frames."""

    def column(rows: NDArray[np.int64]) -> NDArray[Any]:
        series, frame = np.divmod(rows, STRIDE)
        values: NDArray[Any] = np.empty(len(rows), dtype)
        for own in _groups(series):
            values[own] = along(series[own[0]])[frame[own]]
        return values

    return column


def _groups(keys: NDArray[np.int64]) -> list[NDArray[np.intp]]:
    """The positions of each distinct key.

    >>> _groups(np.array([7, 3, 7]))
    [array([1]), array([0, 2])]
    """
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
