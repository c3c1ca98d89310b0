"""Where images are frames of video: their order in each sequence, and the tracks that run through them."""

import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.data.groups import as_categorical
from detviz.data.images.files import stem_of
from detviz.data.tables import EvaluationData
from detviz.matching.sampling_units import detected_sequences, frame_fields

__all__ = ["Frames", "Tracks", "frames_of", "tracks_of"]

_LAST_NUMBER = re.compile(r"\d{1,15}(?=\D*$)")


@dataclass(frozen=True, eq=False)
class Frames:
    sequence: NDArray[np.intp]  # per image, its place in `names`; -1 for a still
    number: NDArray[np.int64]  # per image, as its source numbers it
    names: list[Any]


@dataclass(frozen=True, eq=False)
class Tracks:
    """The objects with one track id in one sequence, numbered by sequence and then by id."""

    of_object: NDArray[np.int64]  # -1 for an object without a track
    sequence: NDArray[np.intp]  # per track
    id: NDArray[Any]  # per track


@cached
def frames_of(data: EvaluationData) -> Frames | None:
    """None unless the images are frames, by the evidence that `sampling_units` goes by."""
    if (found := detected_sequences(data)) is None:
        return None
    codes, field = found
    sequence, distinct = pd.factorize(pd.Series(codes).where(codes >= 0))
    files = _file_names(data)
    members = pd.Series(sequence).groupby(sequence).indices
    stated: Any = {**data.images.fields, **data.tags}.get(field or "")
    names = [
        _common_start(files[members[n]]) or f"sequence {n + 1}" if stated is None else stated[members[n][0]]
        for n in range(len(distinct))
    ]
    if len(set(map(str, names))) < len(names):
        names = [f"{name} ({n + 1})" for n, name in enumerate(names)]
    return Frames(sequence, _numbers(data, sequence), names)


@cached
def tracks_of(data: EvaluationData) -> Tracks | None:
    """None unless the ground truth has track ids."""
    stated = data.objects.fields.track_ids(or_instances=True)
    if stated is None or (frames := frames_of(data)) is None:
        return None
    ids, sequence = as_categorical(stated), frames.sequence[data.objects.image]
    tracked = np.flatnonzero((ids.codes >= 0) & (sequence >= 0) & ~ids.isin([-1]))
    if not len(tracked):
        return None
    count, of_object = len(ids.categories), np.full(len(data.objects), -1)
    keys, of_object[tracked] = np.unique(sequence[tracked] * count + ids.codes[tracked], return_inverse=True)
    return Tracks(of_object, keys // count, ids.categories.to_numpy()[keys % count])


def _file_names(data: EvaluationData) -> NDArray[Any]:
    return data.image_ids if data.images.file_name is None else data.images.file_name


def _common_start(files: NDArray[Any]) -> str:
    start = os.path.commonprefix(list(map(str, files)))  # noqa: RUF071 - letter by letter is what is wanted
    return re.sub(r"(^|[\W_]+)?(frames?|img1)?[\W_]*\d*$", "", start, count=1)


def _numbers(data: EvaluationData, sequence: NDArray[np.intp]) -> NDArray[np.int64]:
    """From a field, else from the file names, else by their order: the first that tells all frames apart."""
    files = pd.Series(list(map(str, _file_names(data))))

    def last_number(name: str) -> int | None:
        return int(match[0]) if (match := _LAST_NUMBER.search(stem_of(name))) else None

    stated = frame_fields(data)
    for column in [*stated, files]:
        numbers = files.map(last_number) if column is files else column
        frames = pd.DataFrame({"sequence": sequence, "number": np.asarray(numbers, float)})
        inside = frames[sequence >= 0]
        if (inside["number"] % 1 == 0).all() and not inside.duplicated().any():
            return frames["number"].fillna(0).to_numpy(np.int64)
    place = files.sort_values(kind="stable").groupby(pd.Series(sequence)).cumcount()
    return np.asarray(place.sort_index(), np.int64)
