"""The names of joints and the bones between them, and COCO's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from detviz._support.columns import as_name

__all__ = ["COCO_SIGMAS", "Skeleton"]

_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COCO_JOINTS = ("nose", *(f"{side}_{joint}" for joint in _PAIRED for side in ("left", "right")))
_COCO_BONES = (
    (0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6), (5, 6), (5, 7), (7, 9), (6, 8), (8, 10),
    (5, 11), (6, 12), (11, 12), (11, 13), (13, 15), (12, 14), (14, 16),
)  # fmt: skip
COCO_SIGMAS = np.repeat([0.26, 0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)[1:] / 10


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
