"""An experiment folder: `<clip>/<component>/<algorithm>.npz`, and the sequence that each clip belongs to."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from detviz.errors import InputError, a_few
from detviz.pose.files.toml import PLACEHOLDER, Placeholders, project_placeholders, read_toml
from detviz.pose.inputs.dataset_properties import (
    DatasetProperties,
    clip_of,
    clip_variables,
    convert_known_keys,
)
from detviz.pose.inputs.recordings import Clip

__all__ = ["Experiment", "without_frame_range"]

_FRAME_RANGE = re.compile(r"_s[\d:.-]+_l[\d:.-]+$")


class _Folders(msgspec.Struct):
    out_sub_folder: str = ""
    out_sub_folder_name: str = ""


class _Clips(msgspec.Struct):
    sequences: list[dict[str, Any]] = []
    videos: list[dict[str, Any]] = []


class _Run(msgspec.Struct):
    io: _Folders = msgspec.field(default_factory=_Folders)
    run: dict[str, _Clips | str | float | bool | list[Any]] = {}  # by dataset, among other settings


class _SavedRun(msgspec.Struct):
    """The keys that are read of the `config_*.toml` that a detector run leaves."""

    run_config: _Run = msgspec.field(default_factory=_Run)
    dataset_config: dict[str, Any] = {}


def without_frame_range(folder: str) -> str:
    """A clip folder's name without the start and length that end it.

    >>> without_frame_range("lab_walk_s0_l-1")
    'lab_walk'
    """
    return _FRAME_RANGE.sub("", folder)


class Experiment:
    """The detector outputs in one folder."""

    def __init__(self, folder: Path, placeholders: Placeholders, properties_file: Path | None = None) -> None:
        if not folder.is_dir():
            raise InputError(f"the experiment folder {folder} does not exist. Check its path.")
        self.folder = folder
        self.notices: list[str] = []
        runs = sorted(folder.glob("config_*.toml"))
        saved = convert_known_keys(read_toml(runs[-1]), _SavedRun, runs[-1]) if runs else _SavedRun()
        self._properties = _stated_properties(folder, placeholders, properties_file)
        if saved.dataset_config:
            self._properties.append(DatasetProperties(runs[-1], _tables(saved.dataset_config), placeholders))
        self.clips = self._find_clips(dict(_clips_of_run(saved.run_config)))

    def outputs(self, clip: Clip) -> list[Path]:
        """The NPZ files of a clip; each one's folder is its component and its stem its algorithm."""
        return _outputs(self.folder / clip.folder)

    def annotation_paths(self, clip: Clip, component: str) -> Iterator[Path]:
        """Where a clip's annotations are said to be: today's properties first, then the saved ones."""
        return filter(None, (properties.annotation(clip, component) for properties in self._properties))

    def _find_clips(self, of_last_run: dict[str, Clip]) -> list[Clip]:
        folders = [folder.name for folder in sorted(self.folder.iterdir()) if _outputs(folder)]
        if not folders and _outputs(self.folder):
            return [self._recognize(self.folder.name)]
        if not folders:
            raise InputError(
                f"{self.folder} has no outputs. They belong in <sequence>/<component>/<algorithm>.npz."
            )
        clips = [replace(clip, folder=name) for name, clip in of_last_run.items() if name in folders]
        if clips and (earlier := [name for name in folders if name not in of_last_run]):
            self.notices.append(f"Left out, as they are not of the last detector run: {a_few(earlier)}.")
        return _numbered(clips or [replace(self._recognize(name), folder=name) for name in folders])

    def _recognize(self, folder: str) -> Clip:
        """Tell the dataset, session and sequence from a folder's name, in which `_` joins them."""
        name = re.sub("_+", "_", without_frame_range(folder)).rstrip("_")
        declared = list(dict.fromkeys(clip for properties in self._properties for clip in properties.clips()))
        for parts in (slice(0, 3), slice(0, 3, 2), slice(0, 2), slice(2, 3)):
            named = [
                clip for clip in declared if re.sub("_+", "_", "_".join(clip.video[parts])).strip("_") == name
            ]
            if len(named) == 1:
                return named[0]
        datasets = list(
            dict.fromkeys(name for properties in self._properties for name in properties.datasets)
        )
        whole = without_frame_range(folder)
        if prefixes := [dataset for dataset in datasets if whole.startswith(f"{dataset}_")]:
            dataset = max(prefixes, key=len)
            return Clip(dataset, sequence=whole.removeprefix(dataset).lstrip("_"))
        return Clip(datasets[0] if len(datasets) == 1 else "", sequence=whole)


def _outputs(folder: Path) -> list[Path]:
    # Hidden files are copies' resource forks and other programs' drafts.
    return [path for path in sorted(folder.glob("*/*.npz")) if not path.name.startswith(".")]


def _tables(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: table for name, table in document.items() if isinstance(table, dict)}


def _stated_properties(
    experiment: Path, placeholders: Placeholders, file: Path | None
) -> list[DatasetProperties]:
    folders = [
        placeholders.folder,
        placeholders.output_path("<configs_folder_path>"),
        experiment,
        experiment.parent,
    ]
    found = [path for folder in folders if (path := folder / "dataset_properties.toml").is_file()]
    if not (file := file or next(iter(found), None)):
        return []
    document = read_toml(file)
    own = project_placeholders(file.parent)
    return [DatasetProperties(file, _tables(document), own.including({**placeholders.variables, **document}))]


def _clips_of_run(run: _Run) -> Iterator[tuple[str, Clip]]:
    """The folder name and clip of everything that a saved run lists."""
    pattern = re.split(r"[/\\]", run.io.out_sub_folder)[-1]
    if pattern == "<out_sub_folder_name>":
        pattern = run.io.out_sub_folder_name
    for dataset, clips in run.run.items():
        for entry in clips.sequences or clips.videos if isinstance(clips, _Clips) else ():
            clip = clip_of(dataset, entry)
            known = {f"cur_{key}": value for key, value in entry.items()} | clip_variables(clip)
            yield _fill(pattern, known), clip


def _fill(pattern: str, known: dict[str, Any]) -> str:
    return PLACEHOLDER.sub(lambda found: str(known.get(found[1], found[0])), pattern)


def _numbered(clips: list[Clip]) -> list[Clip]:
    seen: Counter[str] = Counter()
    numbered = []
    for clip in clips:
        numbered.append(replace(clip, subsequence=seen[clip.dataset]))
        seen[clip.dataset] += 1
    return numbered
