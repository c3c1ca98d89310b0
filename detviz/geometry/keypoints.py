"""Keypoints as people write them, checked and brought to one array; and COCO's own skeleton."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import Values, Where, as_name, plain, refuse
from detviz.geometry.mask_parsing import parsed_cell

__all__ = ["COCO_SIGMAS", "Skeleton", "checked_keypoints", "extent", "stated_joints"]

_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COCO_JOINTS = ("nose", *(f"{side}_{joint}" for joint in _PAIRED for side in ("left", "right")))
_COCO_BONES = (
    (0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6), (5, 6), (5, 7), (7, 9), (6, 8), (8, 10),
    (5, 11), (6, 12), (11, 12), (11, 13), (13, 15), (12, 14), (14, 16),
)  # fmt: skip
COCO_SIGMAS = np.repeat([0.26, 0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)[1:] / 10
_FORMS = "give x, y and visibility for each joint, as one flat list or as a row per joint"


@dataclass(frozen=True)
class Skeleton:
    joints: tuple[str, ...] = ()
    bones: tuple[tuple[int, int], ...] = ()  # pairs of joints, counted from 0

    @staticmethod
    def of_categories(categories: Any) -> "Skeleton":
        """What COCO's categories say of their joints, if they agree. It serves only for display."""
        stated = [c for c in categories if isinstance(c, Mapping) and isinstance(c.get("keypoints"), list)]
        names = {tuple(map(as_name, category["keypoints"])) for category in stated} - {()}
        if len(names) != 1:
            return Skeleton()
        joints = names.pop()
        try:
            bones = np.array(next((c["skeleton"] for c in stated if c.get("skeleton")), []), int)
            bones = bones.reshape(-1, 2) - (0 not in bones)  # COCO counts from 1, some tools from 0
        except (TypeError, ValueError, OverflowError):
            return Skeleton(joints)
        return Skeleton(
            joints, tuple((a, b) for a, b in bones.tolist() if 0 <= min(a, b) <= max(a, b) < len(joints))
        )

    def for_joints(self, count: int) -> "Skeleton":
        """This skeleton if it has that many joints; otherwise COCO's, or numbered joints without bones."""
        if len(self.joints) == len(set(self.joints)) == count:
            return Skeleton(self.joints, self.bones or (_COCO_BONES if self.joints == _COCO_JOINTS else ()))
        if count == len(_COCO_JOINTS):
            return Skeleton(_COCO_JOINTS, _COCO_BONES)
        return Skeleton(tuple(f"joint {number + 1}" for number in range(count)))


def checked_keypoints(values: Values, where: Where, *, labels: bool) -> NDArray[np.float64]:
    """(n, joints, 3) in a new array. Among `labels`, an empty list is a person without labelled joints."""
    try:
        joints = np.array(values if getattr(values, "ndim", 1) == 2 else list(values), float)
        is_regular = joints.ndim == 2 and joints.size > 0 and joints.shape[1] % 3 == 0
    except (TypeError, ValueError, OverflowError, RuntimeError):
        is_regular = False
    joints = joints.reshape(len(values), -1, 3) if is_regular else _row_by_row(values, where, labels)
    if labels:
        joints[joints[..., 2] <= 0] = 0
    if (wrong := ~(np.abs(joints) < 1e15)).any():
        row, joint, _ = np.argwhere(wrong)[0].tolist()
        refuse(where(row), f"keypoint {joint + 1}", joints[row, joint], "it must be finite numbers")
    return joints


def stated_joints(joints: NDArray[np.float64]) -> NDArray[np.bool_]:
    """(n, joints): those with a place. Tools write zeros for a joint that they did not label or find."""
    return (joints[..., 2] > 0) | (joints[..., 0] != 0) | (joints[..., 1] != 0)


def extent(joints: NDArray[np.float64], among: NDArray[np.bool_] | bool = True) -> NDArray[np.float64]:
    """The box around each row's joints, or some of them; zeros if there are none."""
    points = np.array([joints[..., 0], joints[..., 1]])
    low = np.where(among, points, np.inf).min(axis=2, initial=np.inf).T
    high = np.where(among, points, -np.inf).max(axis=2, initial=-np.inf).T
    return np.ascontiguousarray(np.where(np.tile(low <= high, 2), np.hstack([low, high - low]), 0.0))


def _row_by_row(values: Values, where: Where, labels: bool) -> NDArray[np.float64]:
    rows = [_joints(value, where, row) for row, value in enumerate(values)]
    count = next((count for count, _ in Counter(map(len, rows)).most_common() if count), 0)
    joints = np.zeros((len(rows), count, 3))
    for row, own in enumerate(rows):
        if len(own) == count > 0:
            joints[row] = own
        elif len(own):
            fix = f"the others have {count}. Give all the same joints, with zeros for those not labelled"
            refuse(where(row), "the number of keypoints", len(own), fix)
        elif not (labels and count):
            refuse(where(row), "the keypoint list", None, f"{_FORMS}. Or pass geometry='box'")
    return joints


def _joints(value: Any, where: Where, row: int) -> NDArray[np.float64]:
    value = parsed_cell(value) if isinstance(value, str) else plain(value)
    try:
        joints = np.array([plain(part) for part in value], float)
        if joints.shape[1:] == (2,):
            return np.column_stack([joints, joints.any(axis=1)])
        return joints.reshape(len(joints) if joints.ndim > 1 else -1, 3)
    except (TypeError, ValueError, OverflowError):
        refuse(where(row), "the keypoint list", value, f"{_FORMS}. Or pass geometry='box'")
