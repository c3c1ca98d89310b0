"""The kept frames of one recording, cut from its files in one reading and drawn on demand."""

import numpy as np
import pandas as pd

from detviz.analysis.caching import cached
from detviz.pose.metrics import BoneLength, Curve
from detviz.pose.result import PoseResult
from detviz.pose.skeletons import FrameLookup, drawn_bones
from detviz.widgets.pose.drawing import Drawing, Projection, draw_poses, draw_signals

__all__ = ["REACH", "Poses", "Signals", "stills"]

PLACE = ["subject", "camera", "frame"]
REACH = 20  # frames drawn on each side of a signal's frame


class Poses:
    """Both skeletons of each row, over the joints that the predictions name."""

    def __init__(self, result: PoseResult, recording: int, rows: pd.DataFrame) -> None:
        names = result.store.recordings[recording].coordinates[:3]
        arrays = [array.select("data", names) for array in result.store.inputs(recording)]
        joints = arrays[0].names["label"]
        self._points = np.full((2, len(rows), len(joints), len(names)), np.nan)
        for points, array in zip(self._points, arrays, strict=False):
            lookup, own = FrameLookup(array), array.names["label"]
            joint = (
                pd.Index(own).get_indexer(pd.Index(joints))
                if len(own) > 1 or joints[1:]
                else np.zeros(1, int)
            )
            for at, place in enumerate(rows[PLACE].to_numpy()):
                points[at, joint >= 0] = lookup.around(*place)[0, joint[joint >= 0]]

        self._rows, self._joints = rows, pd.Index(joints)
        self._bones = result.metric.bones if isinstance(result.metric, BoneLength) else {}
        self._links = self._positions(drawn_bones(joints, self._bones))
        self._projection = Projection.upright(self._points[0], joints) if len(names) == 3 else None
        self.caption = "" if self._projection is None else self._projection.describe(names)

    @cached
    def drawing(self, row: int) -> Drawing:
        at = self._rows.index.get_loc(row)
        blamed = self._positions([self._bones.get(name, (name, name)) for name in self._rows["blamed"][row]])
        predicted, truth = self._points[:, at]
        return draw_poses(predicted, truth, self._links, blamed, self._projection)

    def _positions(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        return np.array([[self._joints.get_loc(joint) for joint in pair] for pair in pairs], int).reshape(
            -1, 2
        )


class Signals:
    """Where a label is one number and not a point, its course around each row's frame."""

    def __init__(self, result: PoseResult, recording: int, rows: pd.DataFrame) -> None:
        self._values = np.full((2, len(rows), 2 * REACH + 1), np.nan)
        for values, array in zip(self._values, result.store.inputs(recording), strict=False):
            lookup = FrameLookup(array)
            for at, (subject, camera, frame, blamed) in enumerate(rows[[*PLACE, "blamed"]].to_numpy()):
                labels = result.metric.bones[blamed[0]] if isinstance(result.metric, BoneLength) else blamed
                course = lookup.around(subject, camera, frame, REACH)
                values[at] = course[:, lookup.position("label", labels[0]), 0]
        self._rows, self._apart = rows.index, isinstance(result.metric, Curve)
        scaled = " Scores are stretched to the height of the frame." * self._apart
        self.caption = f"The first one is drawn over {REACH} frames on either side.{scaled}"

    @cached
    def drawing(self, row: int) -> Drawing:
        predicted, truth = self._values[:, self._rows.get_loc(row)]
        return draw_signals(predicted, truth, apart=self._apart)


def stills(result: PoseResult, recording: int, rows: pd.DataFrame) -> Poses | Signals:
    are_points = len(result.store.recordings[recording].coordinates) > 1
    return (Poses if are_points else Signals)(result, recording, rows)
