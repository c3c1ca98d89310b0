"""Per-frame values, kept in temporary files so that memory does not grow with the recordings."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from detviz.errors import InputError
from detviz.pose.arrays import NamedArray
from detviz.pose.metrics import Values, coordinate_names
from detviz.pose.sources import Recording

__all__ = ["Scored", "Store"]


@dataclass(frozen=True)
class Scored:
    """The per-frame values of one recording."""

    recording: Recording
    names: dict[str, list[str]]  # of the subjects, cameras and labels
    coordinates: list[str]
    file: Path
    stamps: list[int]  # when the inputs were last changed

    def values(self) -> Values:
        """(outputs, tracks, frames), read-only; tracks run by subject, then camera, then label."""
        return np.asarray(np.load(self.file, mmap_mode="r"))

    def frames(self) -> list[str]:
        return np.load(self.file.with_suffix(".frames.npy")).tolist()


class Store:
    """Scored recordings, in a temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.recordings: list[Scored] = []
        self._last_inputs: dict[int, list[NamedArray]] = {}
        self._folder = Path(tempfile.mkdtemp(prefix="detviz-pose-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def add(self, recording: Recording, array: NamedArray, values: Values) -> None:
        file = self._folder / f"{len(self.recordings)}.npy"
        np.save(file, values)
        np.save(file.with_suffix(".frames.npy"), array.names["frame"])
        names = {axis: array.names[axis] for axis in ("subject", "camera", "label")}
        coordinates = coordinate_names(array.names["data"])
        self.recordings.append(Scored(recording, names, coordinates, file, _stamps(recording)))

    def split(self, tracks: pd.DataFrame) -> Iterator[tuple[Scored, pd.DataFrame]]:
        """Each recording among these tracks, with its own rows."""
        for number in tracks["recording"].unique():
            yield self.recordings[number], tracks[tracks["recording"] == number]

    def pool(self, tracks: pd.DataFrame) -> Values:
        """The (outputs, count) values of these tracks, without the undefined ones."""
        parts = []
        for scored, own in self.split(tracks):
            stored = scored.values()
            parts += [
                stored[:, track].compress(~np.isnan(stored[0, track]), axis=1) for track in own["track"]
            ]
        return np.hstack(parts)

    def inputs(self, number: int) -> list[NamedArray]:
        """The arrays that a recording was scored from. Only the last ones asked for stay in memory."""
        if number not in self._last_inputs:
            scored = self.recordings[number]
            if _stamps(scored.recording) != scored.stamps:
                raise InputError(f"The files of {scored.recording} changed after scoring. Evaluate again.")
            self._last_inputs.clear()
            self._last_inputs[number] = scored.recording.read([])
        return self._last_inputs[number]


def _stamps(recording: Recording) -> list[int]:
    return [source.path.stat().st_mtime_ns if source.path.exists() else 0 for source in recording.sources]
