"""Which splits a data set on disk has."""

from contextlib import suppress
from pathlib import Path

from detviz._support.loading import suffix_of
from detviz.data.readers.archives import unpacked
from detviz.data.readers.folders import SPLITS, label_folder
from detviz.data.readers.yolo_config import Config, find_config
from detviz.errors import InputError

__all__ = ["config_of", "splits_of"]


def config_of(source: Path) -> Config | None:
    """The YOLO data.yaml that a source is or holds."""
    source = unpacked(source)
    is_yaml = suffix_of(source) in (".yaml", ".yml")
    path = find_config(source) if source.is_dir() else source if is_yaml else None
    return None if path is None else Config.read(path)


def splits_of(source: Path) -> list[str]:
    """Those of "val", "test" and "train" that its data.yaml lists, or else that have a folder."""
    if suffix_of(source) == ".ndjson":  # only its lines say which it has
        return list(SPLITS)
    if (config := config_of(source)) and config.splits:
        return [split for split, spellings in SPLITS.items() if config.splits.keys() & set(spellings)]
    splits = []
    for split in SPLITS:
        with suppress(InputError):
            label_folder(config.path.parent if config else unpacked(source), split)
            splits.append(split)
    return splits
