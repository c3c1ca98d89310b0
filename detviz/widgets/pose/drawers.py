"""Draws any frame of one recording, after one reading of its files."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.pose.files.named_arrays import NamedArray
from detviz.pose.metrics.definitions import BoneLength, DecisionCurve, PoseMetric
from detviz.pose.result import PoseResult
from detviz.pose.skeletons import FrameLookup, drawn_bones
from detviz.widgets.pose.drawing import Drawing, Links, Points, Projection, draw_poses, draw_signals

__all__ = ["REACH", "PoseDrawer", "SignalDrawer", "drawer_for"]

REACH = 20  # frames drawn on each side of a signal's frame
SAMPLE = 50  # frames of each subject and camera that tell which way is up

Place = tuple[str, str, str]  # subject, camera and frame


class PoseDrawer:
    """Draws the predicted and the true skeleton, over the joints that the predictions name."""

    def __init__(self, metric: PoseMetric, arrays: Sequence[NamedArray]) -> None:
        joints, names = arrays[0].names["label"], arrays[0].names["data"]
        self._joints = pd.Index(joints)
        self._sides = [(FrameLookup(array), _order(array.names["label"], joints)) for array in arrays]
        self._bones = metric.bones if isinstance(metric, BoneLength) else {}
        self._links = self._positions(drawn_bones(joints, self._bones))
        self._projection = Projection.upright(_sample(arrays[0]), joints) if len(names) == 3 else None
        self._caption = "" if self._projection is None else self._projection.describe(names)

    def drawing(self, place: Place, blamed: Sequence[str]) -> Drawing:
        predicted, *truth = (
            np.where(at[:, None] >= 0, side.around(*place)[0, at], np.nan) for side, at in self._sides
        )
        marked = self._positions([self._bones.get(name, (name, name)) for name in blamed])
        true = truth[0] if truth else np.full_like(predicted, np.nan)
        drawing = draw_poses(predicted, true, self._links, marked, self._projection)
        return drawing._replace(caption=self._caption)

    def _positions(self, pairs: Sequence[tuple[str, str]]) -> Links:
        return np.array([self._joints.get_loc(joint) for pair in pairs for joint in pair], int).reshape(-1, 2)


class SignalDrawer:
    """Draws a label that is one number, not a point, as a line over the neighbouring frames."""

    def __init__(self, metric: PoseMetric, arrays: Sequence[NamedArray], scored: Sequence[str]) -> None:
        self._metric, self._sides, self._scored = metric, [FrameLookup(array) for array in arrays], scored

    def drawing(self, place: Place, blamed: Sequence[str]) -> Drawing:
        label, apart = (blamed or self._scored)[0], isinstance(self._metric, DecisionCurve)
        label = self._metric.bones[label][0] if isinstance(self._metric, BoneLength) else label
        courses = np.full((2, 2 * REACH + 1), np.nan)
        for course, side in zip(courses, self._sides, strict=False):
            course[:] = side.around(*place, REACH)[:, side.position("label", label), 0]
        drawing = draw_signals(courses[0], courses[1], apart=apart)
        stretched = " Scores are stretched to the height of the frame." * apart
        caption = f"Drawn: {label}, over {REACH} frames on either side.{stretched}"
        return drawing._replace(errors=drawing.errors if blamed else None, caption=caption)


def drawer_for(result: PoseResult, recording: int) -> PoseDrawer | SignalDrawer:
    scored, arrays = result.store.recordings[recording], map(_on_disk, result.store.inputs(recording))
    if len(scored.coordinates) < 2:
        return SignalDrawer(result.metric, list(arrays), scored.names["label"])
    return PoseDrawer(result.metric, [array.select("data", scored.coordinates[:3]) for array in arrays])


def _on_disk(array: NamedArray) -> NamedArray:
    """A gallery mixes recordings, each of which may be gigabytes and take seconds to unpack."""
    with tempfile.TemporaryFile() as file:
        array.stored.tofile(file)
        return replace(array, stored=np.memmap(file, array.stored.dtype, "r", shape=array.stored.shape))


def _order(labels: list[str], joints: list[str]) -> NDArray[np.intp]:
    """Where each joint is among the labels, or -1. Single ones pair whatever their names."""
    return (
        np.zeros(1, int)
        if len(labels) == len(joints) == 1
        else pd.Index(labels).get_indexer(pd.Index(joints))
    )


def _sample(array: NamedArray) -> Points:
    """(frames, joints, coordinates), from all along the recording."""
    subjects, cameras, frames = (len(array.names[axis]) for axis in ("subject", "camera", "frame"))
    some = slice(None, None, max(frames // SAMPLE, 1))
    blocks = (array.block(subject, camera, some) for subject, camera in np.ndindex(subjects, cameras))
    return np.vstack([np.stack(block, axis=-1) for block in blocks])
