"""The result of one metric, and the tables that it can be asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.display import Displayable
from detviz._support.plain_text import printable
from detviz.errors import InputError, unknown_name
from detviz.pose.files.named_arrays import frame_key
from detviz.pose.metrics.definitions import BoneLength, Decision, DecisionCurve, PoseMetric, Values
from detviz.pose.scoring.aggregation import (
    Aggregations,
    GroupBy,
    aggregate,
    aggregation_columns,
    dimensions_named,
    quantiles,
)
from detviz.pose.scoring.frame_errors import frame_errors, in_spans, worst
from detviz.pose.scoring.store import RecordingValues, ValueStore
from detviz.pose.skeletons import Skeletons, drawn_bones, pose_at

__all__ = ["PoseResult"]

_RECORDING = ["recording", "algorithm", "component", "dataset", "session", "sequence", "subsequence"]
_VIEW = [*_RECORDING, "subject", "camera"]
_BOX = {"min": 0.0, "q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95, "max": 1.0}


@dataclass(frozen=True, eq=False, repr=False)
class PoseResult(Displayable):
    """One metric over some recordings, each of which is one algorithm's output for one clip.

    Every table is new, has a plain index, and splits by algorithm. `where` narrows them all.
    In a notebook it shows as a `PoseWidget`.
    """

    _widget_class = "pose.PoseWidget"

    metric: PoseMetric
    notices: list[str]  # what was left out, with counts
    tracks: pd.DataFrame  # a row per recording, subject, camera and label
    store: ValueStore
    _whole: "PoseResult | None" = None  # what `where` was first called on

    def __repr__(self) -> str:
        table = self.score().to_string(index=False, na_rep="n/a").split("\n")
        return "\n".join(map(printable, [self.metric.title, *table, *self.notices]))

    @property
    def recordings(self) -> pd.DataFrame:
        """A row per recording: its number, algorithm, component and clip."""
        return self.tracks[_RECORDING].drop_duplicates(ignore_index=True)

    def choices(self, dimension: str) -> list[Any]:
        """The values that a dimension takes, in the files' order."""
        if dimension not in (*_VIEW, "label"):
            raise unknown_name("dimension", dimension, (*_VIEW, "label"))
        return self.tracks[dimension].unique().tolist()

    def where(self, **wanted: Any) -> "PoseResult":
        """The same result for part of the data, as in `where(camera="top", label=["nose", "left_eye"])`."""
        keep = pd.Series(True, self.tracks.index)
        for dimension, values in wanted.items():
            held, listed = self.choices(dimension), values if isinstance(values, list | tuple) else [values]
            for value in listed:
                if value not in held:
                    raise unknown_name(dimension, value, held)
            keep &= self.tracks[dimension].isin(listed)
        if not keep.any():
            raise InputError(f"Nothing was scored with all of {wanted}. Leave out a condition.")
        return replace(self, tracks=self.tracks[keep], _whole=self._whole or self)

    def summary(
        self, group_by: GroupBy | None = None, aggregations: Aggregations | None = None
    ) -> pd.DataFrame:
        """A row per algorithm and group: `[]` pools everything and `"*"` splits by every dimension.

        Each aggregation is a function's name, or `{"name": column, "fn": function}`.
        """
        metric = self.metric
        keys = self._keys(metric.default_group_by if group_by is None else group_by)
        if not isinstance(metric, Decision):
            columns = (
                metric.default_aggregations if aggregations is None else aggregation_columns(aggregations)
            )
            return aggregate(self.tracks, keys, columns, lambda group: self.store.pool(group)[0])
        if aggregations is not None:
            raise InputError(f"{metric.name} has fixed columns. Leave out the aggregations.")
        return self._by_group(keys, lambda values: metric.scores(values[0], values[1] == 1))

    def score(self, group_by: GroupBy = ()) -> pd.DataFrame:
        """The headline number, in the column `metric.headline`, for each algorithm and group."""
        keys, headline = self._keys(group_by), self.metric.headline
        if not isinstance(self.metric, BoneLength):
            return self.summary(keys)[[*keys, headline]]
        # Bones differ between people and, in pixels, between cameras: only one bone's own variation counts.
        each = self.summary([*keys, *self.metric.default_group_by])
        return each.groupby(keys, sort=False)[[headline]].mean().reset_index()

    def pivot(self, rows: str = "label", columns: str = "camera") -> pd.DataFrame:
        """The headline as a heat map's grid, indexed by algorithm and `rows`."""
        if rows == columns:
            raise InputError(f"Rows and columns are both {rows!r}. Choose two different dimensions.")
        scores = self.score([rows, columns])
        index = [key for key in self._keys([rows]) if key != columns]
        order = scores[index].drop_duplicates().set_index(index).index
        grid = scores.pivot(index=index, columns=columns, values=self.metric.headline)
        return grid.reindex(index=order, columns=self.choices(columns))

    def distribution(self, group_by: GroupBy = "label") -> pd.DataFrame:
        """For box plots: the values' `count`, `min`, `q05`, `q25`, `median`, `q75`, `q95` and `max`."""
        return self._by_group(
            self._keys(group_by), lambda values: {"count": values.shape[1]} | quantiles(values[0], _BOX)
        )

    def curves(self, group_by: GroupBy = ()) -> pd.DataFrame:
        """The points of each group's curve: the columns `metric.axes`, `threshold`, and `best` on one row."""
        if not isinstance(self.metric, DecisionCurve):
            raise InputError(f"{self.metric.name} has no curve; roc_auc and pr_curve do.")
        keys = self._keys(group_by)
        pooled = ((names, self.store.pool(group)) for names, group in self.tracks.groupby(keys, sort=False))
        curves = {names: self.metric.curve(values[0], values[1] == 1) for names, values in pooled}
        return pd.concat(curves, names=keys).reset_index(keys).reset_index(drop=True)

    def over_time(self, points: int = 500) -> pd.DataFrame:
        """Each recording's mean `error` in at most `points` spans of frames, each from its `frame` on.

        `time` is that frame's number, or its position if frames are not named by numbers.
        """
        spans = [in_spans(errors, points) for errors in self._frame_errors()]
        return self._describe_frames(pd.concat(spans), ["frame", "time"])

    def worst_frames(self, limit: int = 20) -> pd.DataFrame:
        """The subjects, cameras and frames of highest `error`, the mean over their `count` labels."""
        candidates = pd.concat([worst(errors, limit) for errors in self._frame_errors()])
        return self._describe_frames(worst(candidates, limit), ["subject", "camera", "frame"])

    def values(self) -> pd.DataFrame:
        """A row per label and frame, and a column for each of `metric.outputs`. Narrow a large result."""
        tables = []
        for scored, tracks in self.store.split(self.tracks):
            frames, values = scored.frames(), scored.values()[:, tracks["track"]]
            table = tracks.loc[tracks.index.repeat(len(frames)), [*_VIEW, "label"]]
            outputs = zip(
                self.metric.outputs, values.reshape(len(values), -1).astype(np.float64), strict=True
            )
            tables.append(table.assign(frame=frames * len(tracks), **dict(outputs)))
        return pd.concat(tables, ignore_index=True)

    def skeletons(self, recording: int, subject: str, camera: str, frame: str | int) -> Skeletons:
        """The predicted and the true pose behind a row of `worst_frames`.

        This reads the recording's files again, and keeps the last recording in memory.
        """
        self.where(recording=recording, subject=subject, camera=camera)
        arrays = self.store.inputs(recording)
        if frame_key(str(frame)) not in map(frame_key, frames := self.store.recordings[recording].frames()):
            raise unknown_name("frame", frame, frames)
        predicted, *truth = (pose_at(array, subject, camera, str(frame)) for array in arrays)
        joints = [joint for pose in (predicted, *truth) for joint in pose.index]
        bones = self.metric.bones if isinstance(self.metric, BoneLength) else {}
        return Skeletons(predicted, truth[0] if truth else None, drawn_bones(joints, bones))

    def _keys(self, group_by: GroupBy) -> list[str]:
        always = ["algorithm", "component"] if len(self.choices("component")) > 1 else ["algorithm"]
        return list(dict.fromkeys([*always, *dimensions_named(group_by)]))

    def _by_group(self, keys: list[str], describe: Callable[[Values], dict[str, Any]]) -> pd.DataFrame:
        groups = self.tracks.groupby(keys, sort=False)
        return pd.DataFrame(
            [
                dict(zip(keys, names, strict=True)) | describe(self.store.pool(group))
                for names, group in groups
            ]
        )

    def _frame_errors(self) -> Iterator[pd.DataFrame]:
        for scored, tracks in self.store.split(self.tracks):
            yield frame_errors(self.metric, scored, tracks, self.threshold_of(scored))

    def threshold_of(self, scored: RecordingValues) -> float:
        """Where a recording's scores become decisions; NaN if it has none. For detviz's own use."""
        source = scored.recording.predictions
        return self._thresholds.get((source.algorithm, source.component), np.nan)

    @cached_property
    def _thresholds(self) -> dict[tuple[str, str], float]:
        """What turns scores into decisions. It is chosen on the whole result, so narrowing moves no error."""
        if self._whole is not None:
            return self._whole._thresholds
        if not isinstance(self.metric, DecisionCurve):
            return {}
        best = self.summary(["component"])
        return {(row["algorithm"], row["component"]): row["optimal_threshold"] for _, row in best.iterrows()}

    def _describe_frames(self, table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
        described = table.merge(self.recordings, how="left", on="recording")
        return described[[*_RECORDING, *columns, "error", "count"]]
