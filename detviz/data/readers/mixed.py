"""A folder with several kinds of label file, as labelImg leaves it when its format is switched midway."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from detviz._support.columns import as_objects, lookup
from detviz.data.annotations import Annotations, Origin
from detviz.data.images.names import match_names
from detviz.data.readers.folders import Listing
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError, a_few

__all__ = ["holds_labels", "read_kinds"]

# How a label file starts, which tells it from the notes and settings that lie among them.
_STARTS = {
    ".xml": re.compile(rb"<annotation[\s>]"),
    ".json": re.compile(rb'"shapes"\s*:'),
    ".txt": re.compile(rb"\A\s*\S+([ \t]+[-\d.,e]+){4}"),
}
GLANCE = 4096  # bytes


def read_kinds(
    kinds: dict[str, Listing], main: str, read: Callable[[str, Listing], Annotations]
) -> Annotations:
    """Every image's labels, from the files by suffix. Where an image has two, the `main` kind counts."""
    chosen, notices = {main: kinds[main]}, []
    described = {_stem(name): (main, name) for name in kinds[main].names}
    for suffix in (suffix for suffix in kinds if suffix != main):
        folder = kinds[suffix].folder
        own: list[str] = []
        twins: list[str] = []
        for name in kinds[suffix].names:
            if not holds_labels(folder / name, suffix):
                continue
            kind, twin = described.setdefault(_stem(name), (suffix, name))
            # An empty text file is no rival to one that holds labels.
            is_rival = twin != name and (kind != ".txt" or holds_labels(folder / twin, kind))
            (twins if is_rival else own).append(name)
        if own:
            chosen[suffix] = Listing(folder, own)
        if twins:
            notices.append(
                f"Passed over {len(twins):,} {suffix} files, such as {twins[0]}, whose images also have "
                "a label file of another kind."
            )
    parts = [read(suffix, chosen[suffix]) for suffix in _STARTS if suffix in chosen]
    dataset = parts[0] if len(parts) == 1 else _merged(parts, kinds[main].folder, list(chosen))
    return replace(dataset, notices=(*dataset.notices, *notices))


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def holds_labels(path: Path, suffix: str) -> bool:
    """Whether a file starts like one image's labels."""
    with path.open("rb") as file:
        return _STARTS[suffix].search(file.read(GLANCE).removeprefix(b"\xef\xbb\xbf")) is not None


def _merged(parts: list[Annotations], folder: Path, suffixes: list[str]) -> Annotations:
    """In pixels and by class name. Text labels come last, and list every image in the folder."""
    for part in parts:
        lacking = "the class names of its text files (classes.txt)" if part.classes.name is None else ""
        lacking = "the images of its text files" if np.isnan(part.boxes.xywh).any() else lacking
        if len(part.boxes) and (lacking or part.boxes.shape is not None):
            raise InputError(
                f"{folder} mixes {a_few(suffixes)} label files, which can be read together only as boxes"
                + (f" and with {lacking}. Add them, or keep" if lacking else ". Keep")
                + " one kind of file."
            )
    classes = _all_classes(parts)
    images, boxes = parts[0].images.take(np.arange(0)), []
    for part in parts:
        rows = match_names(_names(images), _names(part.images)).rows
        new = np.flatnonzero(rows < 0)
        rows[new] = len(images) + np.arange(len(new))
        images = Images.concat([images, part.images.take(new)])
        labels = lookup(as_objects(classes.keys()), as_objects(list(map(str, part.classes.keys()))))
        boxes.append(replace(part.boxes, image=rows[part.boxes.image], label=labels[part.boxes.label]))
    places = tuple(part.origin(row).rpartition(", ")[0] for part in parts for row in range(len(part.boxes)))
    codes, files = pd.factorize(as_objects(places))
    merged = Annotations(
        images,
        classes,
        Boxes.concat([each for each in boxes if len(each)] or boxes),
        notices=tuple(notice for part in parts for notice in part.notices),
        format="mixed",
        origin=Origin.of_parts(list(files), np.bincount(codes).tolist(), "object"),
    )
    return merged if (source := parts[-1].image_source) is None else merged.with_image_source(source)


def _names(images: Images) -> list[str]:
    return [] if images.file_name is None else images.file_name.tolist()


def _all_classes(parts: list[Annotations]) -> Classes:
    """The text labels' classes keep their numbers, which a model that was trained on them predicts."""
    numbered = parts[-1].classes
    named = (part.classes.keys() for part in reversed(parts))
    names = as_objects(list(dict.fromkeys(str(name) for keys in named for name in keys)))
    if numbered.id is None or len(set(numbered.keys())) != len(numbered) or not len(numbered):
        return Classes(name=names)
    added = numbered.id.max() + 1 + np.arange(len(names) - len(numbered))
    return Classes(np.append(numbered.id, added), names)
