"""Dataset properties: the sequences that a dataset declares, and where their annotations are."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from detviz.errors import InputError
from detviz.pose.files.toml import Placeholders, errors_prefixed
from detviz.pose.inputs.recordings import Clip

__all__ = ["DatasetProperties", "clip_of", "clip_variables", "convert_known_keys"]

Shape = TypeVar("Shape")


class _Component(msgspec.Struct):
    path: str


class _Annotation(msgspec.Struct):
    components: dict[str, _Component] = {}


class _Dataset(msgspec.Struct):
    """The shape of the keys that are read; the rest of a dataset's table is the detectors' business."""

    sequences: list[dict[str, Any]] = []
    template: dict[str, Any] = {}
    sessions: list[str | int] = msgspec.field(default_factory=list, name="session_IDs")
    sequence_ids: list[str | int] = msgspec.field(default_factory=list, name="sequence_IDs")


def convert_known_keys(table: object, shape: type[Shape], file: Path) -> Shape:
    """The part of a table that `shape` names. Other keys pass."""
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{file}: {error}. Correct that table.") from None


def clip_of(dataset: str, entry: dict[str, Any]) -> Clip:
    """The clip that a table describes, under either spelling of the id keys."""
    ids = {key.lower(): str(value) for key, value in entry.items()}
    return Clip(dataset, ids.get("session_id", ""), ids.get("sequence_id", ""))


def clip_variables(clip: Clip, component: str = "") -> dict[str, str]:
    """The placeholders that stand for a clip."""
    named = {"dataset_name": clip.dataset, "component_name": component}
    for suffix in ("id", "ID"):
        named |= {f"session_{suffix}": clip.session, f"sequence_{suffix}": clip.sequence}
    return named | {f"cur_{name}": value for name, value in named.items()}


@dataclass(frozen=True)
class DatasetProperties:
    """A `dataset_properties.toml`, or the copy of one that a detector run saved."""

    file: Path
    datasets: dict[str, dict[str, Any]]
    placeholders: Placeholders

    def clips(self) -> list[Clip]:
        """The sequences that are declared by name."""
        declared = []
        for name, table in self.datasets.items():
            dataset = convert_known_keys(table, _Dataset, self.file)
            declared += [clip_of(name, entry) for entry in dataset.sequences]
            pairs = product(dataset.sessions or [""], dataset.sequence_ids or [""])
            declared += [Clip(name, str(session), str(sequence)) for session, sequence in pairs]
        return [clip for clip in declared if clip.session or clip.sequence]

    def annotation(self, clip: Clip, component: str) -> Path | None:
        """Where the annotations of a clip should be, if that is stated."""
        table = self.datasets.get(clip.dataset, {})
        dataset = convert_known_keys(table, _Dataset, self.file)
        own = [entry for entry in dataset.sequences if clip_of(clip.dataset, entry).video == clip.video]
        settings = table | dataset.template | (own[0] if own else {})
        annotation = settings.get("annotation", {})
        stated = convert_known_keys(annotation, _Annotation, self.file).components.get(component)
        path = stated.path if stated else settings.get("path_to_annotations")
        if not path:
            return None
        with errors_prefixed(self.file):
            return self.placeholders.including(
                settings | annotation | clip_variables(clip, component)
            ).input_path(path)
