"""Per-frame values, kept in a temporary file so that memory does not grow with the recordings."""

import os
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.errors import InputError
from detviz.pose.files.named_arrays import NamedArray
from detviz.pose.inputs.recordings import Recording
from detviz.pose.metrics.definitions import Values, coordinate_names

__all__ = ["RecordingValues", "ValueStore"]


@dataclass(frozen=True)
class RecordingValues:
    """The per-frame values of one recording."""

    recording: Recording
    names: dict[str, list[str]]  # of the subjects, cameras and labels
    coordinates: list[str]
    modified_times: list[int]  # when the inputs were last changed
    values: Callable[[], Values]  # (outputs, tracks, frames); tracks run by subject, then camera, then label
    _frames: Callable[[], NDArray[np.str_]]

    def frames(self) -> list[str]:
        return self._frames().tolist()


class ValueStore:
    """Scored recordings. Their file has no name, so not even a killed process leaves it behind."""

    def __init__(self) -> None:
        self.recordings: list[RecordingValues] = []
        self._last_inputs: dict[int, list[NamedArray]] = {}
        self._file = TemporaryFile(prefix="detviz-pose-")  # noqa: SIM115 - it lasts as long as this object
        weakref.finalize(self, self._file.close)

    def add(self, recording: Recording, array: NamedArray, values: Values) -> None:
        names = {axis: array.names[axis] for axis in ("subject", "camera", "label")}
        coordinates = coordinate_names(array.names["data"])
        readers = self._appended(values), self._appended(np.array(array.names["frame"]))
        self.recordings.append(
            RecordingValues(recording, names, coordinates, _modified_times(recording), *readers)
        )

    def _appended(self, array: NDArray[Any]) -> Callable[[], NDArray[Any]]:
        """What maps the array back, read-only. Each map holds a file handle, so none is kept."""
        file, dtype, shape = self._file, array.dtype, array.shape
        start = file.seek(0, os.SEEK_END)
        file.write(array.data)
        file.flush()
        return lambda: np.asarray(np.memmap(file, dtype, "r", start, shape))

    def split(self, tracks: pd.DataFrame) -> Iterator[tuple[RecordingValues, pd.DataFrame]]:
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
        if (arrays := self._last_inputs.get(number)) is None:
            scored = self.recordings[number]
            if _modified_times(scored.recording) != scored.modified_times:
                raise InputError(f"The files of {scored.recording} changed after scoring. Evaluate again.")
            self._last_inputs.clear()
            arrays = self._last_inputs[number] = scored.recording.read([])
        return arrays


def _modified_times(recording: Recording) -> list[int]:
    return [source.path.stat().st_mtime_ns if source.path.exists() else 0 for source in recording.sources]
