"""Recordings: an array of predictions in a file, the clip that it covers, and its ground truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from detviz._support.threads import in_parallel
from detviz.errors import InputError, a_few, unknown_name
from detviz.pose.files.named_arrays import NamedArray
from detviz.pose.files.npz import MissingDataError, read_array
from detviz.pose.files.toml import errors_prefixed

__all__ = ["Clip", "Names", "Recording", "Source", "as_name_list", "pair_up"]

Names = str | Sequence[str]  # one name, several, or "*" for all


def as_name_list(names: Names) -> list[str] | None:
    """The names as a list, or None for all."""
    listed = [names] if isinstance(names, str) else list(names)
    return None if listed == ["*"] else listed


@dataclass(frozen=True)
class Clip:
    """A stretch of one sequence that detectors were run on. What is not known is empty."""

    dataset: str = ""
    session: str = ""
    sequence: str = ""
    subsequence: int = 0  # its position among the clips of its dataset
    folder: str = ""  # in the experiment

    @property
    def video(self) -> tuple[str, str, str]:
        return self.dataset, self.session, self.sequence


@dataclass(frozen=True)
class Source:
    """One array of one file."""

    path: Path
    key: str
    algorithm: str
    component: str = ""
    clip: Clip = field(default_factory=Clip)
    filters: Mapping[str, Names] = field(default_factory=dict)  # by axis, the names to keep
    shared: bool = False  # the file serves several sequences, so it must have a key for each
    fallback_key: str | None = None  # read if the file lacks `key`

    def read(self, notices: list[str]) -> NamedArray:
        keys = [f"{self.clip.session}__{self.clip.sequence}__{self.key}", self.key]
        try:
            array = read_array(self.path, keys[:1] if self.shared else keys[::-1])
        except MissingDataError as error:
            if self.fallback_key is not None:
                notices.append(f"{self.path.name} has no {self.key!r}, so its {self.fallback_key!r} is used.")
                return replace(self, key=self.fallback_key, fallback_key=None).read(notices)
            fix = " One file cannot be the ground truth of several sequences: put <sequence_id> in its path."
            raise MissingDataError(f"{error}{fix if self.shared else ''}") from None
        with errors_prefixed(self.path):
            for axis, names in self.filters.items():
                array = _keep(array, axis, as_name_list(names), notices)
        return array


def _keep(array: NamedArray, axis: str, wanted: list[str] | None, notices: list[str]) -> NamedArray:
    if wanted is None:
        return array
    held = array.names[axis]
    unknown = [str(unknown_name(axis, name, held)) for name in wanted if name not in held]
    if len(unknown) == len(wanted):
        raise MissingDataError(
            unknown[0] if unknown else f"the list for `{axis}` is empty. Name one, or use '*'."
        )
    notices += unknown
    return array.select(axis, [name for name in held if name in wanted])


@dataclass(frozen=True)
class Recording:
    """One algorithm's output for one clip, with its ground truth if the metric needs one."""

    predictions: Source
    truth: Source | None = None

    @property
    def sources(self) -> list[Source]:
        return [self.predictions] if self.truth is None else [self.predictions, self.truth]

    def read(self, notices: list[str]) -> list[NamedArray]:
        """The predictions and any truth, read side by side: inflating them is most of the work."""
        remarks: list[list[str]] = [[] for _ in self.sources]
        arrays = in_parallel(lambda side: self.sources[side].read(remarks[side]), range(len(remarks)))
        notices += [remark for own in remarks for remark in own]
        return arrays

    def __str__(self) -> str:
        source = self.predictions
        return f"{source.algorithm} on {source.clip.folder}" if source.clip.folder else source.algorithm


def pair_up(predictions: list[Source], truths: list[Source], notices: list[str]) -> list[Recording]:
    """Give each prediction the truth of its own clip. An array is never its own truth."""
    recordings, alone = [], []
    for source in predictions:
        same_video = [truth for truth in truths if truth.clip.video == source.clip.video]
        if not same_video:
            alone.append(source.clip.folder or source.algorithm)
        elif not _same_array(source, truth := _closest(source, same_video)):
            recordings.append(Recording(source, truth))
    if not recordings:
        raise InputError(
            f"no ground truth belongs to {a_few(dict.fromkeys(alone))}. Check its sequences."
            if alone
            else "the predictions and the ground truth are the same array. Name one algorithm as the truth."
        )
    if alone:
        notices.append(f"Left out for lack of ground truth: {a_few(dict.fromkeys(alone))}.")
    return recordings


def _same_array(first: Source, second: Source) -> bool:
    return (first.path.resolve(), first.key, first.filters) == (
        second.path.resolve(),
        second.key,
        second.filters,
    )


def _closest(source: Source, truths: list[Source]) -> Source:
    truths = [truth for truth in truths if truth.clip.folder == source.clip.folder] or truths
    truths = [truth for truth in truths if truth.component == source.component] or truths
    truths = [truth for truth in truths if truth.algorithm == source.algorithm] or truths
    if len(truths) > 1:
        raise InputError(
            f"any of {a_few(str(truth.path) for truth in truths)} could be the truth of {source.path}. "
            "Name one algorithm as the ground truth."
        )
    return truths[0]
