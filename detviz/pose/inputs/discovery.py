"""From a description of the predictions and the ground truth to the recordings to score."""

import glob
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from detviz.errors import InputError, a_few, unknown_name
from detviz.pose.files.toml import Placeholders, errors_prefixed
from detviz.pose.inputs.dataset_properties import clip_variables
from detviz.pose.inputs.experiment import Experiment, without_frame_range
from detviz.pose.inputs.recordings import Clip, Names, Recording, Source, as_name_list, pair_up

__all__ = ["InputSpec", "RecordingFinder"]


class InputSpec(msgspec.Struct, frozen=True, kw_only=True):
    """The `predictions` or `ground_truth` table of a metric."""

    npz_key: str
    source: Literal["experiment", "annotation", "path"] = "experiment"
    path: str | list[str] | dict[str, str] | None = None  # an experiment folder, or files if source is "path"
    component: str | list[str] = "*"
    algorithm: str | list[str] = "*"
    dataset: str | list[str] = "*"
    session: str | list[str] = "*"
    sequence: str | list[str] = "*"
    subsequence: Literal["*"] | int | list[int] = "*"
    subject: str | list[str] = "*"
    camera: str | list[str] = "*"
    label: str | list[str] = "*"
    data: str | list[str] = "*"

    def source_at(self, path: Path, clip: Clip, component: str, algorithm: str) -> Source:
        filters = {axis: getattr(self, axis) for axis in ("subject", "camera", "label", "data")}
        return Source(path, self.npz_key, algorithm, component, clip, filters)


@dataclass(frozen=True)
class RecordingFinder:
    """Finds the files that inputs describe."""

    placeholders: Placeholders
    default_experiment: Path | None = None
    properties_file: Path | None = None

    def recordings(
        self, predictions: InputSpec, truth: InputSpec | None, notices: list[str]
    ) -> list[Recording]:
        with errors_prefixed("predictions"):
            ours = self._sources(predictions, notices)
        if truth is None:
            return [Recording(source) for source in ours]
        with errors_prefixed("ground_truth"):
            theirs = (
                self._truth_files(truth, ours) if truth.source == "path" else self._sources(truth, notices)
            )
        return pair_up(ours, _marking_shared(theirs), notices)

    def _sources(self, block: InputSpec, notices: list[str]) -> list[Source]:
        if block.source == "path":
            return _loose_sources(block, self._files(block, self.placeholders))
        folder = (
            self.placeholders.input_path(block.path)
            if isinstance(block.path, str)
            else self.default_experiment
        )
        if folder is None or isinstance(block.path, list | dict):
            raise InputError("name one experiment folder, as `default_experiment` or as this table's `path`.")
        experiment = Experiment(folder, self.placeholders, self.properties_file)
        notices += [notice for notice in experiment.notices if notice not in notices]
        if block.source == "annotation":
            return _filtered(_annotations(block, experiment), block)
        found = [(clip, path) for clip in experiment.clips for path in experiment.outputs(clip)]
        return _filtered(
            [block.source_at(path, clip, path.parent.name, path.stem) for clip, path in found], block
        )

    def _files(self, block: InputSpec, placeholders: Placeholders) -> list[tuple[str, Path]]:
        """Each file that `path` names, with its algorithm."""
        if not block.path:
            raise InputError("no file is named. Give the path of an NPZ file.")
        if isinstance(block.path, dict):
            return [
                (name, file) for name, path in block.path.items() for file in _matching(path, placeholders)
            ]
        paths = [block.path] if isinstance(block.path, str) else block.path
        return [
            (file.stem, file)
            for file in dict.fromkeys(f for path in paths for f in _matching(path, placeholders))
        ]

    def _truth_files(self, block: InputSpec, predictions: list[Source]) -> list[Source]:
        """For each clip, the one file named, or among several the one that is named after its sequence."""
        sources = []
        for clip, component in dict.fromkeys((source.clip, source.component) for source in predictions):
            files = self._files(block, self.placeholders.including(clip_variables(clip, component)))
            own = [(name, file) for name, file in files if _is_named_after(file, clip, component)]
            sources += [
                block.source_at(file, clip, component, name) for name, file in (own if files[1:] else files)
            ]
        return sources


def _matching(pattern: str, placeholders: Placeholders) -> list[Path]:
    path = placeholders.input_path(pattern)
    if path.exists() or "*" not in path.as_posix():
        return [path]
    # Only `*` is a wildcard, so that brackets in the name of a folder stay as they are.
    if not (found := sorted(glob.glob(glob.escape(str(path)).replace("[*]", "*"), recursive=True))):  # noqa: PTH207
        raise InputError(f"no file matches {path}. Check the pattern.")
    return [Path(file) for file in found]


def _is_named_after(file: Path, clip: Clip, component: str) -> bool:
    names = (file.stem, file.stem.removesuffix(f"_{component}"), without_frame_range(file.parent.parent.name))
    return clip.sequence in names


def _loose_sources(block: InputSpec, files: list[tuple[str, Path]]) -> list[Source]:
    """Files of different names are algorithms on one sequence; namesakes are one algorithm's sequences."""
    namesakes = len(dict(files)) < len(files)
    folders = [file.parent.parent.name for _, file in files]
    if not namesakes and any(folder == without_frame_range(folder) for folder in folders):
        return [block.source_at(file, Clip(), "", algorithm) for algorithm, file in files]
    sources: dict[tuple[str, str], Source] = {}
    for (algorithm, file), folder in zip(files, folders, strict=True):
        if twin := sources.get((algorithm, folder)):
            raise InputError(
                f"{twin.path} and {file} would both be {algorithm!r} on one sequence. "
                "Give the files in a dict, each under its own name."
            )
        clip = Clip(sequence=without_frame_range(folder), folder=folder)
        sources[algorithm, folder] = block.source_at(file, clip, file.parent.name, algorithm)
    return list(sources.values())


def _annotations(block: InputSpec, experiment: Experiment) -> list[Source]:
    components = as_name_list(block.component)
    sources, expected = [], []
    for clip in experiment.clips:
        for component in components or dict.fromkeys(path.parent.name for path in experiment.outputs(clip)):
            for path in experiment.annotation_paths(clip, component):
                expected.append(str(path))
                if path.is_file():
                    sources.append(block.source_at(path, clip, component, "annotation"))
                    break
    if not sources:
        raise InputError(
            f"no annotation file exists at {a_few(dict.fromkeys(expected), 3)}. Check its stated path."
            if expected
            else f"no annotations of {block.component!r} are declared. Give their path in "
            "dataset_properties.toml, under [<dataset>.annotation.components]."
        )
    return sources


_PROPERTIES: Mapping[str, Callable[[Source], object]] = {
    "component": lambda source: source.component,
    "dataset": lambda source: source.clip.dataset,
    "session": lambda source: source.clip.session,
    "sequence": lambda source: source.clip.sequence,
    "subsequence": lambda source: source.clip.subsequence,
    "algorithm": lambda source: source.algorithm,
}


def _filtered(sources: list[Source], block: InputSpec) -> list[Source]:
    for name, value_of in _PROPERTIES.items():
        stated: Names | int = getattr(block, name)
        wanted = [stated] if isinstance(stated, int) else as_name_list(stated)
        if wanted is None:
            continue
        held = dict.fromkeys(map(value_of, sources))
        for value in wanted or [""]:
            if value not in held:
                raise unknown_name(name, value, held)
        sources = [source for source in sources if value_of(source) in wanted]
    return sources


def _marking_shared(truths: list[Source]) -> list[Source]:
    videos = Counter(path for path, _ in {(truth.path, truth.clip.video) for truth in truths})
    return [replace(truth, shared=videos[truth.path] > 1) for truth in truths]
