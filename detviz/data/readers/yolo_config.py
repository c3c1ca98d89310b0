"""Ultralytics' `data.yaml` and Darknet's lists of names: what the classes are, and where a split lies."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from detviz._support.columns import as_name
from detviz._support.loading import parse_json, read_bytes, read_text, read_yaml
from detviz.data.images.files import path_parts
from detviz.data.readers.folders import SPLITS
from detviz.errors import InputError, Message, a_few, remedy

__all__ = ["NAME_FILES", "Config", "choose_split", "find_config", "nearest_config", "twin_folder"]

NAME_FILES = ("classes.txt", "labels.txt", "_darknet.labels")
NAMES_WITHIN = 2  # folders above the labels
_USUAL_NAMES = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
_SPLIT_KEYS = tuple(key for spellings in SPLITS.values() for key in spellings)
_NULLS = ("", "~", "null", "Null", "NULL", "None")


@dataclass(frozen=True)
class Config:
    """What a data set says of its labels."""

    path: Path
    names: dict[int, str]  # empty if it only counts its classes
    keypoint_shape: tuple[int, ...] = ()
    values: Mapping[str, Any] | None = None  # all that a data.yaml holds

    @staticmethod
    def read(path: Path) -> "Config | None":
        """None for a YAML file that does not describe a data set."""
        content = read_yaml(path)
        if not isinstance(content, dict):
            return None
        values = {key: value for key, value in content.items() if value not in _NULLS}
        return Config.of(values, path) if values.keys() & {"names", "nc"} else None

    @staticmethod
    def of(values: Mapping[str, Any], path: Path) -> "Config":
        names, shape = values.get("names", {}), values.get("kpt_shape", [])
        names = dict(enumerate(names)) if isinstance(names, list) else names
        if not (
            isinstance(names, dict)
            and all(_is_count(key) and isinstance(name, str | int) for key, name in names.items())
        ):
            raise InputError(
                f"{path}: `names` must be a list of class names, or map each class number to its name."
            )
        if shape and not (
            isinstance(shape, list) and all(map(_is_count, shape)) and list(map(int, shape[1:])) in ([2], [3])
        ):
            raise InputError(f"{path}: `kpt_shape` must be the count of keypoints and 2 or 3, as in [17, 3].")
        by_id = dict(sorted((int(key), as_name(name)) for key, name in names.items()))
        return Config(path, by_id, tuple(map(int, shape or ())), values)

    @property
    def splits(self) -> dict[str, Any]:
        return {key: entry for key in _SPLIT_KEYS if (entry := (self.values or {}).get(key))}


def _is_count(value: Any) -> bool:
    return isinstance(value, str | int) and str(value).isdecimal() and len(str(value)) < 10


def find_config(folder: Path) -> Path | None:
    """The folder's `data.yaml`, or else its one YAML file that lists classes and splits."""
    if usual := _usual_config(folder):
        return usual
    found = []
    for path in folder.glob("*.y*ml"):
        with suppress(InputError):
            found += [path] if (config := Config.read(path)) and config.splits else []
    found = [path for path in found if path.stem == folder.name] or found
    return found[0] if len(found) == 1 else None


def _usual_config(folder: Path) -> Path | None:
    return next((folder / name for name in _USUAL_NAMES if (folder / name).is_file()), None)


def nearest_config(labels: Path) -> Config | None:
    """The `data.yaml` or list of names in a folder of labels, or a little above it."""
    for parent in (labels, *labels.parents[:NAMES_WITHIN]):
        if (path := _usual_config(parent)) and (config := Config.read(path)):
            return config
        lists = [parent / name for name in NAME_FILES if (parent / name).is_file()]
        if len(lists := lists or list(parent.glob("*.names"))) == 1:
            return Config(lists[0], dict(enumerate(map(as_name, read_text(lists[0]).strip().splitlines()))))
    return None


def twin_folder(folder: Path, old: str, new: str) -> Path:
    """YOLO keeps labels and images in twin folders that differ in one name."""
    parts = list(folder.parts)
    if old in parts:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def choose_split(config: Config, wanted: str | None) -> tuple[list[Path], tuple[str, ...]]:
    """The folders and lists that hold a split's images, and a notice if the choice was not the user's.

    By default it is the first of val, test and train that is on disk.
    """
    values = config.values or {}
    stated = config.splits | ({wanted: values[wanted]} if wanted and values.get(wanted) else {})
    entries = {key: entry if isinstance(entry, list) else [entry] for key, entry in stated.items()}
    places = {key: [_locate(entry, config) for entry in listed] for key, listed in entries.items()}
    found = [key for key in places if any(places[key])]
    keys = _SPLIT_KEYS if wanted is None else next((s for s in SPLITS.values() if wanted in s), (wanted,))
    if (split := next((key for key in keys if key in found), None)) is None:
        root = values.get("path", config.path.parent)
        raise InputError(
            f"{config.path}: the images of {wanted!r} were not found; the splits on disk are {a_few(found)}."
            if found
            else f"{config.path}: no split's images were found under {root}. "
            "Set its `path` to the data set's folder, or pass the label folder."
        )
    if lost := [entry for entry, place in zip(entries[split], places[split], strict=True) if place is None]:
        raise InputError(f"{config.path}: {a_few(lost)} of {split!r} was not found. Correct or remove it.")
    is_plain = wanted is not None or found in (["val"], ["validation"])
    others = remedy("{split} chooses another.") if len(found) > 1 else "it is the only one on disk."
    notices = () if is_plain else (Message(f"Read the {split!r} split of {config.path}; ", others),)
    return [place for place in places[split] if place], notices


def _locate(entry: Any, config: Config) -> Path | None:
    """A split's images. Its path is often from another computer, so leading folders are dropped in turn.

    Ultralytics starts a relative `path` at the working folder or at its own `datasets` folder. Both are
    first looked for around the file, so that it means the same from anywhere.
    """
    if not isinstance(entry, str):
        return None
    home, root = config.path.absolute().parent, (config.values or {}).get("path")
    root = os.path.expanduser(root) if isinstance(root, str) else ""  # noqa: PTH111
    parts = path_parts(f"{root}/{entry}")
    places = [home / root / entry, home / entry, *(home.joinpath(*parts[i:]) for i in range(len(parts)))]
    if path_parts(root):
        starts = [base / inner for base in (home, home.parent) for inner in ("", "datasets")]
        starts += [Path.cwd(), *_datasets_folder()]
        places += [start / root / each for each in (entry, entry.removeprefix("../")) for start in starts]
    for place in (Path(os.path.normpath(place)) for place in places):
        is_there = os.path.exists(place) or os.path.isdir(twin_folder(place, "images", "labels"))  # noqa: PTH110, PTH112
        if is_there and (len(path_parts(entry)) < 2 or place != home / "images"):  # which could be any split
            return place
    return None


def _datasets_folder() -> list[Path]:
    """Where Ultralytics' settings say that it keeps data sets, if it has been run here."""
    chosen = os.environ.get("YOLO_CONFIG_DIR")
    folder = Path(chosen, "Ultralytics") if chosen else user_config_path("Ultralytics", False, roaming=True)
    with suppress(InputError, KeyError, TypeError):
        return [Path(parse_json(read_bytes(path := folder / "settings.json"), path)["datasets_dir"])]
    return []
