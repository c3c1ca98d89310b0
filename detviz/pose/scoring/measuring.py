"""Scoring recordings one at a time.

A track is the values of one subject, camera and label over a recording's frames. Only five numbers
per track stay in memory; the values wait in a temporary file for the questions that need them.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from detviz._support.threads import in_parallel, stop_if_abandoned
from detviz.errors import InputError
from detviz.pose.files.named_arrays import AXES, NamedArray, frame_key
from detviz.pose.files.npz import MissingDataError
from detviz.pose.files.toml import errors_prefixed
from detviz.pose.inputs.recordings import Recording
from detviz.pose.metrics.definitions import PoseMetric, Values, present
from detviz.pose.scoring.aggregation import MOMENTS, moments
from detviz.pose.scoring.store import ValueStore

__all__ = ["score"]

_BLOCK_POINTS = 32_768  # the intermediate arrays of one block stay in the processor's cache


def score(
    metric: PoseMetric,
    recordings: list[Recording],
    notices: list[str],
    announce: Callable[[str], object] = lambda message: None,
) -> tuple[pd.DataFrame, ValueStore]:
    """Return a row per track, and the per-frame values. A file without the array asked for is skipped."""
    store, tables, absences = ValueStore(), [], []
    for number, recording in enumerate(recordings, 1):
        announce(f"{number}/{len(recordings)} {recording}")
        remarks: list[str] = []
        try:
            tables.append(_score_one(metric, recording, store, remarks))
        except MissingDataError as error:
            absences.append(str(error))
            remarks = [f"left out. {error}"]
        notices += [f"{recording}: {remark}" for remark in remarks]
    if not tables:
        raise InputError(absences[0])
    return pd.concat(tables, ignore_index=True), store


def _score_one(
    metric: PoseMetric, recording: Recording, store: ValueStore, notices: list[str]
) -> pd.DataFrame:
    inputs = recording.read(notices)
    with errors_prefixed(" against ".join(str(source.path) for source in recording.sources)):
        operands = _without_repeats(metric.operands(inputs, notices), recording, store, notices)
        values, statistics, unpredicted = _measure(metric, operands)
    if unpredicted:
        notices.append(f"left out {unpredicted:,} values of the ground truth that have no prediction.")
    store.add(recording, operands[0], values)
    scored, source = store.recordings[-1], recording.predictions
    tracks = pd.MultiIndex.from_product(list(scored.names.values()), names=list(scored.names))
    return tracks.to_frame(index=False).assign(
        recording=len(store.recordings) - 1,
        track=np.arange(len(tracks)),
        algorithm=source.algorithm,
        component=source.component,
        **{name: getattr(source.clip, name) for name in ("dataset", "session", "sequence", "subsequence")},
        **dict(zip(MOMENTS, statistics.T, strict=True)),
    )


def _without_repeats(
    operands: list[NamedArray], recording: Recording, store: ValueStore, notices: list[str]
) -> list[NamedArray]:
    """Drop the frames that another clip of the same video has given already, lest they count twice."""
    earlier = [scored for scored in store.recordings if _identity(scored.recording) == _identity(recording)]
    if not earlier:
        return operands
    seen = {frame_key(frame) for scored in earlier for frame in scored.frames()}
    frames = operands[0].names["frame"]
    new = [index for index, frame in enumerate(frames) if frame_key(frame) not in seen]
    if not new:
        raise MissingDataError("another clip of this sequence holds all its frames.")
    if len(new) < len(frames):
        notices.append(
            f"left out {len(frames) - len(new):,} frames that another clip of this sequence holds."
        )
    return [operand.take("frame", new) for operand in operands]


def _identity(recording: Recording) -> tuple[str, ...]:
    source = recording.predictions
    return (source.algorithm, source.component, *source.clip.video)


def _measure(metric: PoseMetric, operands: list[NamedArray]) -> tuple[Values, Values, int]:
    """Return (outputs, tracks, frames) values, (tracks, MOMENTS) statistics, and the truths skipped."""
    subjects, cameras, frames, labels = (len(operands[0].names[axis]) for axis in AXES[:4])
    dtype = np.float32 if metric.is_flag else np.float64
    values = np.empty((len(metric.outputs), subjects, cameras, labels, frames), dtype)
    statistics = np.empty((subjects, cameras, labels, len(MOMENTS)))
    step = max(_BLOCK_POINTS // labels, 1)

    def measure_view(view: tuple[int, ...]) -> int:
        subject, camera = view
        truths = 0
        for span in (slice(start, start + step) for start in range(0, frames, step)):
            stop_if_abandoned()
            blocks = [operand.block(subject, camera, span) for operand in operands]
            for output, measured in zip(values, metric.measure(blocks), strict=True):
                output[subject, camera, :, span] = measured.T
            if metric.skips_unpredicted:
                truths += int(np.count_nonzero(present(blocks[1])))
        statistics[view] = [moments(track) for track in values[0, subject, camera]]
        return truths

    truths = sum(in_parallel(measure_view, np.ndindex(subjects, cameras)))
    scored = int(statistics[..., MOMENTS.index("count")].sum())
    skipped = truths - scored if metric.skips_unpredicted else 0
    return values.reshape(len(values), -1, frames), statistics.reshape(-1, len(MOMENTS)), skipped
