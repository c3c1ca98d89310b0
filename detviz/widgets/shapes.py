"""How masks and keypoints are drawn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz.analysis.query import Column
from detviz.data.tables import Boxes
from detviz.engine.contours import outline
from detviz.geometry.keypoints import stated_joints
from detviz.matching.geometries import joints_of
from detviz.matching.matches import Matching

__all__ = ["drawn_columns"]

MOST_TRACED = 30_000  # masks at once, which only an export asks for; those scored lower show as boxes


def drawn_columns(matching: Matching, boxes: Boxes) -> dict[str, Column]:
    """The `outline` or `skeleton` column for one side of an evaluation, if it has shapes."""
    if matching.settings.geometry == "mask":
        return {"outline": lambda rows: _outlines(boxes.take(rows))}
    if matching.settings.geometry == "keypoints":
        return {"skeleton": lambda rows: _skeletons(boxes.take(rows), matching)}
    return {}


def _outlines(boxes: Boxes) -> NDArray[np.object_]:
    assert boxes.shape is not None
    is_rle = np.array([isinstance(mask, dict) for mask in boxes.shape], bool)
    outlines, rows = np.where(is_rle, np.array(None), boxes.shape), np.flatnonzero(is_rle)
    rows = rows if boxes.score is None else rows[np.argsort(-boxes.score[rows], kind="stable")]
    for row in rows[:MOST_TRACED].tolist():
        outlines[row] = outline(boxes.shape[row], boxes.xywh[row])
    return outlines


def _skeletons(boxes: Boxes, matching: Matching) -> NDArray[np.object_]:
    """A line per bone whose ends are both known, and a dot for every other known joint."""
    skeleton = matching.data.skeleton
    joints = joints_of(boxes, len(skeleton.joints))

    def lines(points: list[list[float]], known: list[bool]) -> list[Any]:
        bones = [(a, b) for a, b in skeleton.bones if known[a] and known[b]]
        joined = {joint for bone in bones for joint in bone}
        dots = [point for joint, point in enumerate(points) if known[joint] and joint not in joined]
        return [points[a] + points[b] for a, b in bones] + dots

    return as_objects(list(map(lines, joints[..., :2].round(1).tolist(), stated_joints(joints).tolist())))
