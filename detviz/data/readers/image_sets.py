"""Pascal VOC's ImageSets: one folder holds every split's annotations, and a text file lists each split."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from detviz._support.loading import read_text
from detviz.data.annotations import Annotations
from detviz.data.images.names import match_names
from detviz.data.readers.folders import SPLITS, Listing
from detviz.data.readers.voc import read_voc
from detviz.errors import InputError, unknown_name

__all__ = ["find_image_sets", "read_image_sets"]


def find_image_sets(folder: Path) -> dict[str, Path]:
    """Each split's list, for a data set's folder, its Annotations or its devkit. cat_test.txt is no split."""
    homes = [folder / "ImageSets", *folder.glob("VOC*/ImageSets")]
    homes += (
        [folder.absolute().parent / "ImageSets"] if folder.absolute().name.lower() == "annotations" else []
    )
    if len(found := [home for home in homes if home.is_dir()]) != 1:
        return {}
    home = found[0]
    lists = {
        path.stem: path for path in sorted(home.glob("Main/[!.]*.txt")) or sorted(home.glob("[!.]*.txt"))
    }
    return {name: path for name, path in lists.items() if not any(name.endswith(f"_{n}") for n in lists)}


def read_image_sets(files: Listing, lists: dict[str, Path], split: str | None) -> Annotations:
    """One split, or else all the annotations. An image that is listed and has no XML file has no objects."""
    if split is not None:
        spellings = SPLITS.get(split, (str(split).lower(),))
        if (name := next((name for name in lists if name.lower() in spellings), None)) is None:
            raise unknown_name("split", split, lists)
        lists = {name: lists[name]}
    stems = [name.rpartition(".")[0] for name in files.names]
    listed = {name: _names_in(path) for name, path in lists.items()}
    rows = {name: match_names(stems, names).rows for name, names in listed.items()}
    labelled = [name for name in lists if (rows[name] >= 0).any()]  # a challenge withholds its test labels
    if split is not None:
        if not labelled:
            raise InputError(f"{files.folder} has no annotations for the split {split!r}. Choose another.")
        wanted = np.sort(rows[labelled[0]])
        files = Listing(files.folder, [files.names[row] for row in wanted[wanted >= 0]])
    bare = [
        image for name in labelled for image, row in zip(listed[name], rows[name], strict=True) if row < 0
    ]
    dataset = read_voc(files.paths, files.names).with_background_images(list(dict.fromkeys(bare)))
    everything = [*(name.rpartition(".")[0] for name in files.names), *dict.fromkeys(bare)]
    members = {name: match_names(everything, listed[name]).rows for name in labelled}
    return replace(dataset, image_sets={name: own[own >= 0] for name, own in members.items()})


def _names_in(path: Path) -> list[str]:
    lines = (line.strip() for line in read_text(path).splitlines())
    return list(dict.fromkeys(filter(None, lines)))
