"""Listing folders of label files and of images."""

import os
from dataclasses import dataclass
from pathlib import Path

from detviz.data.images.files import list_files
from detviz.errors import InputError, a_few, remedy

__all__ = ["SPLITS", "Listing", "label_folder"]

SPLITS = {"val": ("val", "valid", "validation"), "test": ("test",), "train": ("train",)}
_LABEL_FOLDERS: tuple[str, ...] = ("labels", "Annotations", "annotations", "obj_train_data")
_LABEL_FOLDERS += ("label_2", "label_02", "training/label_2", "training/label_02")  # KITTI


@dataclass(frozen=True)
class Listing:
    folder: Path
    names: list[str]  # sorted POSIX paths below the folder

    @staticmethod
    def of(folder: Path) -> "Listing":
        """Every file in the folder and below it, except the hidden ones that tools leave behind."""
        return Listing(folder, list_files(folder))

    def having(self, *suffixes: str) -> "Listing":
        return Listing(self.folder, [name for name in self.names if name.lower().endswith(suffixes)])

    def named_like(self, other: "Listing") -> "Listing":
        """The files that have a twin, with another suffix, in the other listing."""
        stems = {name.rpartition(".")[0] for name in other.names}
        return Listing(self.folder, [name for name in self.names if name.rpartition(".")[0] in stems])

    @property
    def paths(self) -> list[str]:
        return [f"{self.folder}{os.sep}{name}" for name in self.names]


def label_folder(folder: Path, split: str | None) -> Path:
    """Step down from a data set's root to the labels of one split."""
    inner = next((folder / name for name in _LABEL_FOLDERS if (folder / name).is_dir()), None)
    if inner is None and len(years := list(folder.glob("VOC*/Annotations"))) == 1:  # as in VOCdevkit
        inner = years[0]
    if inner is not None:
        return label_folder(inner, split)
    present = [name for names in SPLITS.values() for name in names if (folder / name).is_dir()]
    if split is None and len(present) < 2:
        return label_folder(folder / present[0], None) if present else folder
    if split is not None:
        for name in SPLITS.get(split, (str(split),)):
            if (folder / name).is_dir():
                return label_folder(folder / name, None)
    raise InputError(
        f"{folder} has the splits {a_few(present)}. ",
        remedy("Pass one split's folder, or its name as {split}."),
    )
