"""Arrays with a name for every position on every axis, and their alignment by those names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.errors import InputError, a_few

__all__ = ["AXES", "Block", "NamedArray", "align", "frame_key", "name_keys"]

AXES = ("subject", "camera", "frame", "label", "data")

# One (frames, labels) array for each name on the data axis, such as x and y.
Block = list[NDArray[np.float64]]


@dataclass(frozen=True)
class NamedArray:
    """A selection from a stored array. Selecting copies nothing: an hour of video is gigabytes."""

    stored: NDArray[np.generic]  # one dimension for each of AXES
    names: Mapping[str, list[str]]  # by axis, of what is selected
    positions: Mapping[str, NDArray[np.intp]]  # by axis, where those names are in `stored`

    def take(self, axis: str, indices: Iterable[int]) -> "NamedArray":
        """Keep these entries of one axis, in this order."""
        chosen = np.fromiter(indices, np.intp)
        names = [self.names[axis][index] for index in chosen.tolist()]
        positions = {**self.positions, axis: self.positions[axis][chosen]}
        return NamedArray(self.stored, {**self.names, axis: names}, positions)

    def select(self, axis: str, names: Iterable[str]) -> "NamedArray":
        """Keep the entries with these names, in this order."""
        return self.take(axis, map(self.names[axis].index, names))

    def rename(self, axis: str, names: Sequence[str]) -> "NamedArray":
        return replace(self, names={**self.names, axis: list(names)})

    def block(self, subject: int, camera: int, frames: slice) -> Block:
        """The values of some frames of one subject in one camera."""
        values = self.stored[self.positions["subject"][subject], self.positions["camera"][camera]]
        values = _take(_take(values, self.positions["frame"][frames], 0), self.positions["label"], 1)
        return [values[..., column].astype(np.float64, copy=False) for column in self.positions["data"]]


def _take(values: NDArray[np.generic], positions: NDArray[np.intp], axis: int) -> NDArray[np.generic]:
    if (np.diff(positions) == 1).all():
        return values[(slice(None),) * axis + (slice(positions[0], positions[-1] + 1),)]
    return values.take(positions, axis)


def frame_key(name: str) -> str:
    """What makes two frame names the same frame: files pad the number to different widths.

    >>> frame_key("00120"), frame_key("000000120"), frame_key("000")
    ('120', '120', '0')
    """
    return name.lstrip("0") or "0"


def name_keys(axis: str, names: list[str]) -> pd.Index:
    """What identifies each name on an axis."""
    return pd.Index([frame_key(name) for name in names] if axis == "frame" else names, dtype=object)


def align(
    predictions: NamedArray, truth: NamedArray, notices: list[str], *, broadcast_single: bool
) -> tuple[NamedArray, NamedArray]:
    """Keep the subjects, cameras, frames and labels that both sides name, in the predictions' order."""
    for axis in AXES[:4]:
        ours, theirs = predictions.names[axis], truth.names[axis]
        if ours == theirs or (broadcast_single and len(ours) == len(theirs) == 1):
            continue
        partner = name_keys(axis, theirs).get_indexer(name_keys(axis, ours))
        shared = np.flatnonzero(partner >= 0)
        if not shared.size:
            raise _nothing_shared(axis, ours, theirs)
        predictions, truth = predictions.take(axis, shared), truth.take(axis, partner[shared])
        notices += _left_out(axis, "predictions", ours, predictions.names[axis])
        notices += _left_out(axis, "ground truth", theirs, truth.names[axis])
    return predictions, truth


def _left_out(axis: str, side: str, names: list[str], kept: list[str]) -> list[str]:
    shared = set(kept)
    dropped = [name for name in names if name not in shared]
    if not dropped:
        return []
    return [
        f"left out {len(dropped):,} of {len(names):,} {axis}s, named only in the {side}: {a_few(dropped)}."
    ]


def _nothing_shared(axis: str, ours: list[str], theirs: list[str]) -> InputError:
    fix = ", or set broadcast_single to pair these two" if len(ours) == len(theirs) == 1 else ""
    return InputError(
        f"no {axis} is on both sides. The predictions have {a_few(ours)}; the ground truth has "
        f"{a_few(theirs)}. Give them the same names{fix}."
    )
