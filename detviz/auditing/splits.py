"""Reading every split of a data set, and laying them end to end."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_objects, lookup
from detviz.data.annotations import Annotations
from detviz.data.images.records import image_keys, image_names
from detviz.data.readers import hugging_face, read
from detviz.data.readers.archives import unpacked, zip_around
from detviz.data.readers.coco import RESULTS, coco_document
from detviz.data.readers.folders import SPLITS
from detviz.data.readers.image_sets import find_image_sets
from detviz.data.readers.splits import config_of, splits_of
from detviz.data.readers.yolo_config import choose_split
from detviz.data.tables import Boxes
from detviz.errors import InputError, Message, unknown_name

__all__ = ["AllSplits", "Split", "read_splits"]

ORDER = ("train", "val", "test")
WHOLE = "all"  # the one split of a data set that has none


class Split(NamedTuple):
    source: Any  # with `name`, what `evaluate` takes to read it again
    name: str | None
    labels: Annotations


@dataclass(frozen=True, eq=False)
class AllSplits:
    """One table of images and one of labels, over classes that are matched by name."""

    names: list[str]
    split: NDArray[np.int64]  # per image, a position in `names`
    image_ids: NDArray[np.object_]
    file_names: NDArray[np.object_]
    size: NDArray[np.float64]  # as the labels declare it
    class_names: NDArray[np.object_]
    objects: Boxes  # sorted by image; a label without a class has -1

    @staticmethod
    def of(splits: Mapping[str, Split]) -> "AllSplits":
        parts = [split.labels for split in splits.values()]
        own_classes = [as_objects(list(map(str, part.classes.keys()))) for part in parts]
        class_names = as_objects(list(dict.fromkeys(np.concatenate(own_classes))))
        counts, boxes = [len(part.images) for part in parts], []
        for part, names, first in zip(parts, own_classes, np.cumsum([0, *counts]).tolist(), strict=False):
            own = part.boxes
            position = np.arange(len(own)) if own.position is None else own.position
            label = np.append(lookup(class_names, names), -1)[own.label].astype(np.int32)
            ids = (position if own.id is None else own.id).astype(object)
            boxes.append(Boxes(own.image + first, label, own.xywh, id=ids, crowd=~own.regular))
        objects = Boxes.concat(boxes)
        return AllSplits(
            list(splits),
            np.repeat(np.arange(len(parts)), counts),
            np.concatenate([image_keys(part.images).astype(object) for part in parts]),
            as_objects([str(name) for part in parts for name in image_names(part.images)]),
            np.concatenate([part.images.size for part in parts]),
            class_names,
            objects.take(np.argsort(objects.image, kind="stable")),
        )

    def columns(self, image: NDArray[np.integer], prefix: str = "") -> dict[str, Any]:
        """The `split`, `file_name` and `image` (its row) of these images."""
        return {
            f"{prefix}split": pd.Categorical.from_codes(self.split[image], pd.Index(self.names)),
            f"{prefix}file_name": pd.array(self.file_names[image], dtype=str),
            f"{prefix}image": image,
        }


def read_splits(source: Any, images: Any) -> tuple[dict[str, Split], list[str]]:
    """Returns (the splits: train, val and test, then any others; notices of those that were skipped)."""
    is_named = isinstance(source, Mapping) and len(source) > 0 and all(map(_is_source, source.values()))
    places = {str(name): (own, None) for name, own in source.items()} if is_named else _places(source)
    if isinstance(images, Mapping) and (unknown := [name for name in images if name not in places]):
        raise unknown_name("split in images:", unknown[0], places)
    splits, notices = {}, list[str]()
    for name in sorted(places, key=_rank):
        own, chosen = places[name]
        try:
            labels = read(own, images=_images_of(images, name), split=chosen, role="ground_truth")
            splits[name] = Split(own, chosen, labels)
        except InputError as error:
            # A data.yaml often lists splits that were not handed out, and test labels are often withheld.
            is_absent = not is_named and (name == "test" or _is_only_listed(own, name))
            if not is_absent or len(notices) == len(places) - 1:
                raise
            notices.append(Message(f"The {name} split was not audited. ", error))
    for labels in (split.labels for split in splits.values()):
        if labels.format == RESULTS and labels.boxes.score is not None:
            raise InputError(
                f"{labels.label} holds scored predictions, and an audit is of labels. Pass the ground truth."
            )
    return splits, notices


def _is_only_listed(source: Any, split: str) -> bool:
    if split == WHOLE:
        return False
    if (config := config_of(path := Path(source).expanduser())) is None:
        return path.suffix == ".ndjson"
    try:
        choose_split(config, split)
    except InputError:
        return bool(config.splits)
    return False


def _is_source(value: Any) -> bool:
    return (
        isinstance(value, str | os.PathLike | Annotations | pd.DataFrame)
        or hugging_face.is_dataset(value)
        or coco_document(value) is not None
        or (isinstance(value, Mapping) and {"images", "annotations"} <= value.keys())
    )


def _places(source: Any) -> dict[str, tuple[Any, str | None]]:
    """By split, the source and the `split=` that read it."""
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).exists():
        return {WHOLE: (source, None)}
    folder = unpacked(path)
    if folder.is_dir() and config_of(path) is None:
        if listed := [name for name in find_image_sets(folder) if _rank(name) < len(ORDER)]:
            return {ORDER[_rank(name)]: (source, name) for name in listed}
        if own := {name: inner for name in ORDER if (inner := _subfolder(folder, name))}:
            return {name: (_as_given(inner, path), None) for name, inner in own.items()}
    found: dict[str, tuple[Any, str | None]] = {name: (source, name) for name in splits_of(path)}
    return found or {WHOLE: (source, None)}


def _as_given(inner: Path, path: Path) -> Path:
    """A folder of unpacked labels by its place in the zip file, where its images are."""
    if (archive := zip_around(path)) is None:
        return inner
    return archive.joinpath(*inner.parts[inner.parts.index(archive.name) + 1 :])


def _images_of(images: Any, split: str) -> Any:
    """Splits may reuse file names, so a folder with a subfolder for each is taken apart."""
    if isinstance(images, Mapping):
        return images.get(split)
    is_path = isinstance(images, str | os.PathLike)
    return (is_path and _subfolder(Path(images).expanduser(), split)) or images


def _subfolder(folder: Path, split: str) -> Path | None:
    return next((folder / name for name in SPLITS.get(split, (split,)) if (folder / name).is_dir()), None)


def _rank(split: str) -> int:
    """
    >>> sorted(["extra", "test-dev", "Valid", "train2017"], key=_rank)
    ['train2017', 'Valid', 'test-dev', 'extra']
    """
    name = split.lower()
    return next(
        (at for at, one in enumerate(ORDER) if name.startswith(one) and name != "trainval"), len(ORDER)
    )
