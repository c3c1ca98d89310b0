"""The frames and points that a pose widget's numbers open, and the shapes drawn for them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.query import Column, Condition, LazyTable
from detviz.analysis.rows import CORNERS
from detviz.errors import InputError
from detviz.pose.metrics.definitions import Decision, MissingPoints
from detviz.widgets.pose.analysis import FRAMES, POINTS, PoseAnalysis
from detviz.widgets.pose.drawers import PoseDrawer, SignalDrawer, drawer_for
from detviz.widgets.pose.drawing import CANVAS, Drawing, Polylines
from detviz.widgets.pose.layouts import PLACE, PREDICTED, PUBLIC, TRUTH
from detviz.widgets.pose.time_series import STRIDE, TimeSeries
from detviz.widgets.shell.recent import Recent
from detviz.widgets.wording import joined

__all__ = ["FrameTables"]

MOST_ROWS = 5_000_000
MOST_NAMED = 5
NAMES = (*PLACE, "label", "clip")  # the columns that are the same all along a series
PARTS = {TRUTH: ("truth",), PREDICTED: ("predicted", "errors")}  # of a drawing: a row for each
NOWHERE = Polylines([-1e6] * 4, [], [])  # for a pose without a single joint


class FrameTables:
    """Each frame and each point is an image of its own, under its row's number."""

    def __init__(self, analysis: PoseAnalysis) -> None:
        self._analysis = analysis
        self._drawers: Recent[PoseDrawer | SignalDrawer] = Recent(32)

    def named(self, name: str) -> LazyTable:
        """A table with its columns and no rows."""
        columns = self._shape_columns(PARTS[name]) if name in PARTS else self._columns
        return LazyTable(f"worst_{name[:-1]}", np.empty(0, np.int64), columns, PUBLIC.get(name, ()))

    def matching(self, name: str, where: Sequence[Condition]) -> LazyTable:
        """The rows that can meet these conditions."""
        listed = {condition.column: np.array(condition.values) for condition in where if condition.values}
        if name in PARTS:
            images = self._examples if self._analysis.examples else listed.get("image", np.empty(0, np.int64))
            rows = (images[:, None] * len(PARTS[name]) + np.arange(len(PARTS[name]))).ravel()
        elif self._analysis.examples:
            rows = self._examples[(self._examples // STRIDE < self._series.views) == (name == FRAMES)]
        else:
            rows = listed["row"] if "row" in listed else self._search(name, where)
        table = replace(self.named(name), rows=rows)
        # Of equal errors, the frame with more labels is the worse, and so is the point that is further off.
        if name == FRAMES:
            return table.sort("count", descending=True)
        is_right_or_wrong = self._analysis.metric.is_flag or isinstance(self._analysis.metric, Decision)
        return table.sort("severity", descending=True) if name == POINTS and is_right_or_wrong else table

    def _search(self, name: str, where: Sequence[Condition]) -> NDArray[np.int64]:
        """Strand by series, so that memory holds only what is found."""
        table, all_series = self.named(name), self._series
        among = (
            np.arange(all_series.views, len(all_series.names))
            if name == POINTS
            else np.arange(all_series.views)
        )
        starts = replace(table, rows=among * STRIDE).where(c for c in where if c.column in NAMES).rows
        found, total = [table.rows], 0
        for start in starts:
            along = replace(table, rows=all_series.scored(start // STRIDE))
            found.append(along.where(c for c in where if c.column not in NAMES).rows)
            if (total := total + len(found[-1])) > MOST_ROWS:
                raise InputError(
                    f"These are over {MOST_ROWS:,} {name}, too many to list. "
                    "Open those of one label or camera, or narrow the result with where()."
                )
        return np.concatenate(found)

    @cached_property
    def _series(self) -> TimeSeries:
        return TimeSeries(self._analysis.result)

    @cached_property
    def _examples(self) -> NDArray[np.int64]:
        frame_summary = self._analysis.frame_summary
        return np.sort(
            np.concatenate(
                [self._series.rows_of(kept) for kept in (frame_summary.frames, frame_summary.points)]
            )
        )

    @cached_property
    def _columns(self) -> dict[str, Column]:
        names = self._series.names
        names = names.assign(clip=names["recording"].map(self._analysis.clip_of))
        place = [key for key in ("clip", "subject", "camera") if names[key].nunique() > 1] or ["subject"]
        names["file_name"] = list(map(" · ".join, names[place].to_numpy()))

        def named(key: str) -> Column:
            values: Any = pd.Categorical(names[key]) if key != "recording" else names[key].to_numpy()
            return lambda rows: values[rows // STRIDE]

        def titles(rows: NDArray[np.int64]) -> NDArray[Any]:
            both = zip(columns["algorithm"](rows), columns["time"](rows), strict=True)
            return np.array([f"{name} · frame {time:,.0f}" for name, time in both], object)

        columns = {key: named(key) for key in (*NAMES, "file_name")} | self._series.columns()
        return columns | {
            "title": titles,
            "why": _each(self._why),
            "image": lambda rows: rows,
            "image_width": lambda rows: np.full(len(rows), CANVAS[0]),
            "image_height": lambda rows: np.full(len(rows), CANVAS[1]),
        }

    def _why(self, image: int) -> str:
        blamed, caption = self._series.blamed(image), self._drawing(image).caption
        if image // STRIDE >= self._series.views:
            return f"Marked: {blamed[0]}. {caption}".strip()
        fault = "Missing" if isinstance(self._analysis.metric, MissingPoints) else "Most in error"
        more = [f"{len(blamed) - MOST_NAMED} more"] * (len(blamed) > MOST_NAMED)
        verdict = f"{fault}: {joined([*blamed[:MOST_NAMED], *more])}." if blamed else "No error."
        return f"{verdict} {caption}".strip()

    @cached
    def _drawing(self, image: int) -> Drawing:
        row: Any = replace(self.named(FRAMES), rows=np.array([image]))
        recording, subject, camera, frame = (
            row[key][0] for key in ("recording", "subject", "camera", "frame")
        )
        own = self._drawers.get(recording, lambda: drawer_for(self._analysis.result, recording))
        return own.drawing((subject, camera, frame), self._series.blamed(image))

    def _shape_columns(self, parts: Sequence[str]) -> dict[str, Column]:
        def figure(row: int) -> Polylines:
            image, part = divmod(row, len(parts))
            return getattr(self._drawing(image), parts[part]) or NOWHERE

        def name(row: int) -> str:
            image, part = divmod(row, len(parts))
            blamed = self._series.blamed(image) if parts[part] == "errors" else []
            return blamed[0] if len(blamed) == 1 else ""

        def outcome(row: int) -> str:
            image, part = divmod(row, len(parts))
            is_right = parts[part] == "errors" and self._series.error(image) == 0
            return "correct" if is_right else parts[part]

        def corner(at: int) -> Column:
            return lambda rows: np.array([figure(row).box[at] for row in rows], float)

        return {
            "image": lambda rows: rows // len(parts),
            "class": _each(name),
            "outcome": _each(outcome),
            "skeleton": _each(lambda row: figure(row).skeleton),
            "outline": _each(lambda row: figure(row).outline),
            **{key: corner(at) for at, key in enumerate(CORNERS)},
        }


def _each(value: Callable[[int], Any]) -> Column:
    return lambda rows: np.fromiter(map(value, rows), object, len(rows))
