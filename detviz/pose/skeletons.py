"""Which joints make a bone, and the poses of one frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from detviz.pose.arrays import NamedArray, frame_key

__all__ = ["LIMBS", "Skeletons", "drawn_bones", "pose_at"]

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
        for start, end in [("eye", "ear"), ("shoulder", "hip"), ("ankle", "heel"), ("ankle", "big_toe")]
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


def pose_at(array: NamedArray, subject: str, camera: str, frame: str) -> pd.DataFrame:
    """A row per joint. An axis of one entry is taken whatever its name, as `broadcast_single` pairs it."""
    frames = [frame_key(name) for name in array.names["frame"]]
    wanted = [(array.names["subject"], subject), (array.names["camera"], camera), (frames, frame_key(frame))]
    at_subject, at_camera, at_frame = (names.index(name) if len(names) > 1 else 0 for names, name in wanted)
    block = array.block(at_subject, at_camera, slice(at_frame, at_frame + 1))
    columns = {name: values[0] for name, values in zip(array.names["data"], block, strict=True)}
    return pd.DataFrame(columns, index=pd.Index(array.names["label"], name="label"))
