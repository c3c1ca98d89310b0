"""Which joints make a bone, and the poses of one frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.pose.files.named_arrays import AXES, NamedArray, frame_key, name_keys

__all__ = ["LIMBS", "FrameLookup", "Skeletons", "drawn_bones", "pose_at"]

_SIDES = ("left", "right")
_LIMB_JOINTS = {
    "upper_arm": ("shoulder", "elbow"),
    "lower_arm": ("elbow", "wrist"),
    "upper_leg": ("hip", "knee"),
    "lower_leg": ("knee", "ankle"),
}

# The rigid bones between COCO's joints.
LIMBS = {
    f"{side}_{limb}": (f"{side}_{upper}", f"{side}_{lower}")
    for side in _SIDES
    for limb, (upper, lower) in _LIMB_JOINTS.items()
}

_OTHER_LINKS = [
    ("left_shoulder", "right_shoulder"),
    ("left_hip", "right_hip"),
    *(("nose", f"{side}_eye") for side in _SIDES),
    *(
        (f"{side}_{start}", f"{side}_{end}")
        for side in _SIDES
        for start, end in [
            ("eye", "ear"),
            ("ear", "shoulder"),
            ("shoulder", "hip"),
            ("ankle", "heel"),
            ("ankle", "big_toe"),
        ]
    ),
]


@dataclass(frozen=True)
class Skeletons:
    """One subject in one frame. Each table has a row per joint and the file's own columns."""

    predicted: pd.DataFrame
    truth: pd.DataFrame | None  # None for a metric without ground truth
    bones: list[tuple[str, str]]  # the pairs of joints to connect


def drawn_bones(joints: Sequence[str], bones: Mapping[str, tuple[str, str]]) -> list[tuple[str, str]]:
    """The lines of a stick figure: COCO's body and the user's bones, where both joints exist."""
    links = {frozenset(pair): pair for pair in [*LIMBS.values(), *_OTHER_LINKS, *bones.values()]}
    return [pair for ends, pair in links.items() if ends <= set(joints)]


class FrameLookup:
    """Finds frames of an array by name.

    An axis of one entry is taken whatever its name, as `broadcast_single` pairs it.
    """

    def __init__(self, array: NamedArray) -> None:
        self.array = array
        self._positions = {axis: dict(zip(name_keys(axis, array.names[axis]), count())) for axis in AXES[:4]}

    def position(self, axis: str, name: str) -> int:
        positions = self._positions[axis]
        return 0 if len(positions) == 1 else positions[frame_key(name) if axis == "frame" else name]

    def around(self, subject: str, camera: str, frame: str, reach: int = 0) -> NDArray[np.float64]:
        """(2 * reach + 1, labels, data): a frame amid its neighbours, with NaN beyond the ends."""
        middle = self.position("frame", frame)
        first = max(middle - reach, 0)
        view = self.position("subject", subject), self.position("camera", camera)
        held = np.stack(self.array.block(*view, slice(first, middle + reach + 1)), axis=-1)
        values = np.full((2 * reach + 1, *held.shape[1:]), np.nan)
        values[first - middle + reach :][: len(held)] = held
        return values


def pose_at(array: NamedArray, subject: str, camera: str, frame: str) -> pd.DataFrame:
    """A row per joint."""
    (values,) = FrameLookup(array).around(subject, camera, frame)
    return pd.DataFrame(values, pd.Index(array.names["label"], name="label"), array.names["data"])
