"""The error over time, its histogram and the worst frames, at a fixed size however long the recordings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.pose.metrics.definitions import Decision, Values
from detviz.pose.result import PoseResult
from detviz.pose.scoring.frame_errors import frame_times, label_errors, span_of, totals

__all__ = ["ERROR_BINS", "WORST", "FrameSummary"]

WORST = 12  # frames kept of each subject and camera, and of each label and camera
SPANS = 80
ROWS = 6_000  # of each kind; past this, fewer spans and fewer frames per label are kept
ERROR_BINS = np.array([1e-9, 0.1, 0.25, 0.5, 0.75])  # lower ends, for errors that are shares

_VIEW = ("recording", "algorithm", "component", "dataset", "session", "sequence", "subject", "camera")
_LABEL_GROUP = ["algorithm", "component", "camera", "label", "mistake"]


@dataclass(frozen=True, eq=False)
class FrameSummary:
    """Each table names its recording, subject and camera. A frame without error is never kept.

    Attributes:
        spans: Runs of frames from `time` on, with the `total` and `count` of their labels' errors.
        bins: The number of `frames` in each `bin` of ERROR_BINS, where 0 is no error. Only for shares.
        frames: The worst frames, and the worst of each span and bin, with the labels most `blamed`.
        points: The frames in which each `label` is worst; for decisions, by kind of `mistake`.
    """

    spans: pd.DataFrame
    bins: pd.DataFrame
    frames: pd.DataFrame
    points: pd.DataFrame

    @classmethod
    def of(cls, result: PoseResult) -> "FrameSummary":
        tracks = result.tracks
        spans = int(np.clip(ROWS // tracks.groupby(list(_VIEW)).ngroups, 20, SPANS))
        per_label = int(np.clip(ROWS // tracks.groupby(_LABEL_GROUP[:-1]).ngroups, 4, WORST))
        parts = [
            [
                table.assign(**view.names)
                for table in (view.spans(), view.bins(), view.frames(), view.points(per_label))
            ]
            for view in _views(result, spans)
        ]
        timeline, bins, frames, points = (
            pd.concat(own, ignore_index=True) for own in zip(*parts, strict=True)
        )
        frames = frames.sort_values(["error", "count"], ascending=False, ignore_index=True)
        points = points.sort_values(["error", "frame_error"], ascending=False)
        return cls(
            timeline, bins, frames, points.groupby(_LABEL_GROUP).head(per_label).reset_index(drop=True)
        )


class _View:
    """One subject in one camera of one recording."""

    def __init__(
        self, timeline: pd.DataFrame, tracks: pd.DataFrame, errors: Values, truth: Values | None
    ) -> None:
        self.timeline, self.errors, self.truth = timeline, errors, truth
        self.names = {key: tracks[key].iloc[0] for key in _VIEW}
        self.labels = tracks["label"].to_numpy(object)
        self.total, self.count = totals(errors)
        self.error = self.total / np.maximum(self.count, 1)
        self.bin = np.searchsorted(ERROR_BINS, self.error, side="right")
        self.worst_first = np.lexsort((-self.count, -self.error))

    def spans(self) -> pd.DataFrame:
        spans = self.timeline[["span", "time"]].assign(total=self.total, count=self.count).groupby("span")
        return spans.agg({"time": "min", "total": "sum", "count": "sum"}).reset_index(drop=True)

    def bins(self) -> pd.DataFrame:
        frames = np.bincount(self.bin[self.count > 0], minlength=len(ERROR_BINS) + 1)
        return pd.DataFrame({"bin": range(len(frames)), "frames": frames})

    def frames(self) -> pd.DataFrame:
        wrong = self.worst_first[: np.count_nonzero(self.error)]
        firsts = [
            np.unique(group[wrong], return_index=True)[1]
            for group in (self.timeline["span"].to_numpy(), self.bin)
        ]
        kept = wrong[np.unique(np.concatenate([np.arange(len(wrong))[:WORST], *firsts]))]
        return self._rows(
            kept, error=self.error[kept], count=self.count[kept], blamed=[self._blamed(at) for at in kept]
        )

    def points(self, limit: int) -> pd.DataFrame:
        found = [
            (label, frame, mistake)
            for label, errors in enumerate(self.errors)
            for mistake, among in self._mistakes(label)
            for frame in self._highest(errors, among, limit)
        ]
        label, frame = (np.array([each[part] for each in found], int) for part in (0, 1))
        return self._rows(
            frame,
            label=self.labels[label],
            mistake=[each[2] for each in found],
            error=self.errors[label, frame].astype(np.float64),
            frame_error=self.error[frame],
            blamed=[(name,) for name in self.labels[label]],
        )

    def _mistakes(self, label: int) -> list[tuple[str, NDArray[np.bool_]]]:
        wrong = self.errors[label] > 0
        if self.truth is None:
            return [("", wrong)]
        return [("false alarm", wrong & (self.truth[label] == 0)), ("miss", wrong & (self.truth[label] == 1))]

    def _highest(self, errors: Values, among: NDArray[np.bool_], limit: int) -> NDArray[np.intp]:
        """Of equal errors, such as those of a flag, the one in the worse frame comes first."""
        frames = np.flatnonzero(among)
        if len(frames) > limit:
            frames = frames[(own := errors[frames]) >= np.partition(own, -limit)[-limit]]
        if len(frames) > limit and (errors[frames] == errors[frames[0]]).all():
            return frames[np.argpartition(-self.error[frames], limit)[:limit]]
        return frames[np.lexsort((-self.error[frames], -errors[frames]))[:limit]]

    def _blamed(self, frame: int) -> tuple[str, ...]:
        """The labels with at least half the frame's highest error, worst first."""
        errors = np.nan_to_num(self.errors[:, frame])
        order = np.argsort(-errors, kind="stable")
        return tuple(self.labels[order[errors[order] >= errors.max() / 2]])

    def _rows(self, frames: NDArray[np.intp], **columns: Any) -> pd.DataFrame:
        return self.timeline[["frame", "time"]].iloc[frames].assign(**columns)


def _views(result: PoseResult, spans: int) -> Iterator[_View]:
    for scored, tracks in result.store.split(result.tracks):
        times = frame_times(frames := scored.frames())
        timeline = pd.DataFrame({"frame": frames, "time": times, "span": span_of(times, spans)})
        for own, errors in label_errors(result.metric, scored, tracks, result.threshold_of(scored)):
            truth = scored.values()[1, own["track"]] if isinstance(result.metric, Decision) else None
            yield _View(timeline, own, errors, truth)
