"""Folders of text labels, with the class names and images that YOLO keeps beside them."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_name, as_objects, refuse
from detviz._support.loading import LARGEST_TEXT, read_bytes, read_text, read_yaml
from detviz.data.annotations import Annotations, Request
from detviz.data.images.files import SUFFIXES, image_sizes, is_image, path_parts
from detviz.data.readers.common import classes_of
from detviz.data.readers.folders import SPLITS, Listing, label_folder
from detviz.data.readers.text_lines import Lines, read_lines
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError, a_few
from detviz.geometry import GEOMETRIES

__all__ = ["find_config", "label_files", "read_config", "read_labels"]

_CONFIGS = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
_NAME_FILES = ("classes.txt", "labels.txt", "_darknet.labels")
_NOT_LABELS = {
    *_NAME_FILES,
    "train.txt",
    "val.txt",
    "valid.txt",
    "test.txt",
    "license.txt",
    "requirements.txt",
}
_BOX_LINE = re.compile(rb"\S+( +[-\d.,e]+){4}")
NAMES_WITHIN = 2  # folders above the labels


@dataclass(frozen=True)
class _Names:
    path: Path
    by_id: dict[int, str]
    keypoint_shape: tuple[int, ...] = ()


def find_config(folder: Path) -> Path | None:
    return next((folder / name for name in _CONFIGS if (folder / name).is_file()), None)


def label_files(listing: Listing) -> Listing:
    """The text files, without the lists and notes that lie among labels. An image may be called test.jpg."""

    def is_label(name: str) -> bool:
        own_name = name.rpartition("/")[2].lower()
        if own_name not in _NOT_LABELS:
            return not own_name.startswith("readme.")
        return _BOX_LINE.match(read_bytes(listing.folder / name, LARGEST_TEXT)) is not None

    return Listing(listing.folder, list(filter(is_label, listing.having(".txt").names)))


def read_config(path: Path, request: Request) -> Annotations:
    """One split of an Ultralytics `data.yaml`: by default the first of val, test and train on disk."""
    config = read_yaml(path)
    if not isinstance(config, dict) or "names" not in config:
        raise InputError(
            f"{path} has no `names`, so it is not a YOLO data.yaml. Pass that file, or the label folder."
        )
    stated = {key: config[key] for key in (*SPLITS, "valid", request.split) if config.get(key)}
    if not stated:  # supervision lists only the classes
        labels = label_files(Listing.of(label_folder(path.parent, request.split)))
        if labels.names:
            return read_labels(labels, request)
    found = {key: place for key, entry in stated.items() if (place := _locate(entry, config, path))}
    wanted = (
        SPLITS.get(request.split, (request.split,)) if request.split else ("val", "valid", "test", "train")
    )
    split = next((key for key in wanted if key in found or isinstance(stated.get(key), list)), None)
    if split is not None and split not in found:
        raise InputError(f"{path}: {split!r} must be one folder or list file on disk. Pass one label folder.")
    if split is None and found:
        raise InputError(
            f"{path}: the images of {request.split!r} were not found; the splits on disk are {a_few(found)}."
        )
    if split is None:
        raise InputError(
            f"{path}: no split's images were found under {config.get('path') or path.parent}. "
            "Set its `path` to the data set's folder, or pass the label folder."
        )
    dataset = _read_split(found[split], _config_names(config, path), request)
    if request.split is not None or list(found) == ["val"]:
        return dataset
    notice = f"Read the {split!r} split of {path}; split= chooses another."
    return replace(dataset, notices=(notice, *dataset.notices))


def read_labels(labels: Listing, request: Request, *, whole_folder: bool = True) -> Annotations:
    """Label files. A whole folder of them also speaks for the images beside it that have none."""
    folder = Path(os.path.normpath(labels.folder.absolute()))
    beside = _swap(folder, "labels", "images")
    image_folder = request.image_folder or (beside if beside.is_dir() else folder)
    images = Listing.of(image_folder).having(*SUFFIXES)
    dataset = _assemble(
        labels, images if whole_folder else images.named_like(labels), _find_names(folder), request
    )
    return replace(dataset, name=_split_name(folder)) if whole_folder and beside.is_dir() else dataset


def _split_name(folder: Path) -> str | None:
    """A split alone is a poor name, which Ultralytics also gives to the run that is scored against it.

    >>> _split_name(Path("/data/cells/labels/val")), _split_name(Path("/data/pets/valid/labels"))
    ('cells-val', 'pets-valid')
    """
    parts = [part for part in folder.parts[1:] if part != "labels"]
    is_split = "labels" in folder.parts[-2:] and parts and any(parts[-1] in same for same in SPLITS.values())
    return "-".join(parts[-2:]) if is_split else None


def _locate(entry: Any, config: dict[str, Any], path: Path) -> Path | None:
    """A split's images. Its path is often from another computer, so leading folders are dropped in turn.

    Ultralytics starts a relative `path` at the working folder or at its own `datasets` folder. Both are
    looked for around the file, so that it means the same from anywhere.
    """
    entry = entry[0] if isinstance(entry, list) and len(entry) == 1 else entry
    if not isinstance(entry, str):
        return None
    home = path.absolute().parent
    root = config["path"] if isinstance(config.get("path"), str) else ""
    parts = path_parts(f"{root}/{entry}")
    starts = [base / inner for base in (home, home.parent) for inner in ("", "datasets") if path_parts(root)]
    places = [home / root / entry, home / entry, *(home.joinpath(*parts[i:]) for i in range(len(parts)))]
    places += [Path(os.path.normpath(start / root / entry)) for start in starts]
    exists = (p for p in places if os.path.exists(p) or os.path.isdir(_swap(p, "images", "labels")))  # noqa: PTH110, PTH112
    # A bare "images" could hold any split.
    place = next((p for p in exists if len(path_parts(entry)) < 2 or p != home / "images"), None)
    return place and Path(os.path.normpath(place))


def _read_split(place: Path, names: _Names, request: Request) -> Annotations:
    if place.is_file():
        images = _listed_images(place)
    else:
        place = place / "images" if (place / "images").is_dir() else place
        images = Listing.of(place).having(*SUFFIXES)
    labels = label_files(Listing.of(_swap(images.folder, "images", "labels")))
    if not labels.names:
        raise InputError(
            f"{labels.folder} holds no label files for {request.label}. Put them there, or pass their folder."
        )
    if place.is_file():
        labels = labels.named_like(images)
    elif request.image_folder is not None:
        images = Listing.of(request.image_folder).having(*SUFFIXES)
    return _assemble(labels, images, names, request, certain=True)


def _listed_images(path: Path) -> Listing:
    """The images that a split's text file lists, one path per line."""
    lines = [line.strip() for line in read_text(path).splitlines() if is_image(line.strip())]
    if not lines:
        raise InputError(f"{path} lists no images. Write one image's path on each line.")
    first = path_parts(lines[0])
    lost = next((i for i in range(len(first)) if path.parent.joinpath(*first[i:]).is_file()), None)
    files = [
        path.parent / line if lost is None else path.parent.joinpath(*path_parts(line)[lost:])
        for line in lines
    ]
    folder = Path(os.path.commonpath([file.parent for file in files]))
    return Listing(folder, sorted({file.relative_to(folder).as_posix() for file in files}))


def _swap(folder: Path, old: str, new: str) -> Path:
    """YOLO keeps labels and images in twin folders that differ in one name."""
    parts = list(folder.parts)
    if old in parts:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def _find_names(folder: Path) -> _Names | None:
    for parent in (folder, *folder.parents[:NAMES_WITHIN]):
        if (
            (path := find_config(parent))
            and isinstance(config := read_yaml(path), dict)
            and "names" in config
        ):
            return _config_names(config, path)
        lists = [parent / name for name in _NAME_FILES if (parent / name).is_file()] or list(
            parent.glob("*.names")
        )
        if len(lists) == 1:
            return _Names(
                lists[0], dict(enumerate(as_name(line) for line in read_text(lists[0]).strip().splitlines()))
            )
    return None


def _config_names(config: dict[str, Any], path: Path) -> _Names:
    names, shape = config["names"], config.get("kpt_shape")
    names = {str(index): name for index, name in enumerate(names)} if isinstance(names, list) else names
    if not (
        isinstance(names, dict)
        and all(key.isdecimal() and len(key) < 10 and isinstance(n, str) for key, n in names.items())
    ):
        raise InputError(
            f"{path}: `names` must be a list of class names, or map each class number to its name."
        )
    is_shape = isinstance(shape, list) and all(isinstance(side, str) and side.isdecimal() for side in shape)
    values = tuple(map(int, config["kpt_shape"])) if is_shape else ()
    return _Names(path, dict(sorted((int(key), as_name(name)) for key, name in names.items())), values)


def _assemble(
    labels: Listing, files: Listing, names: _Names | None, request: Request, certain: bool = False
) -> Annotations:
    keypoint_shape = () if names is None else names.keypoint_shape
    lines = read_lines(labels.paths, keypoint_shape=keypoint_shape, geometry=request.geometry)
    images, rows = _image_table(labels, files)
    notices = [f"{request.label} was read with {' and '.join(lines.assumed)}."] if lines.assumed else []
    label, classes = _classes(lines, names, certain, notices)
    shapes = None if lines.shapes is None else GEOMETRIES[request.geometry].parse(lines.shapes, lines.origin)
    boxes = Boxes(rows[lines.file], label, lines.numbers, lines.score, ignore=lines.difficult, shape=shapes)
    return Annotations(
        images,
        classes,
        replace(boxes, area=np.full(len(boxes), np.nan)) if request.geometry == "mask" else boxes,
        notices=tuple(notices),
        format="YOLO" if classes.id is not None else "text",
        image_folder=files.folder if files.names else None,
        origin=lines.origin,
    ).written_as(lines.box_format)


def _image_table(labels: Listing, files: Listing) -> tuple[Images, NDArray[np.int32]]:
    """All the images, since one without objects needs no label file; and each label file's row among them."""
    stems = [name[:-4].rpartition(".")[0] if is_image(name[:-4]) else name[:-4] for name in labels.names]
    by_stem: dict[str, str] = {}
    for name in files.names:
        if (other := by_stem.setdefault(name.rpartition(".")[0], name)) != name:
            raise InputError(
                f"{files.folder} has {other!r} and {name!r}, which would share one label file. Rename one."
            )
    if by_stem and stems and by_stem.keys().isdisjoint(stems):  # images= names a folder further up
        prefix = f"{labels.folder.absolute().name}/"
        stems = (
            [prefix + stem for stem in stems] if any(prefix + stem in by_stem for stem in stems) else stems
        )
        by_stem = {stem: name for stem, name in by_stem.items() if stem.startswith(prefix)}
    row_of = {stem: row for row, stem in enumerate(sorted({*by_stem, *stems}))}
    size = image_sizes(f"{files.folder}/{by_stem[s]}" if s in by_stem else None for s in row_of)
    images = Images(size, file_name=as_objects([by_stem.get(stem, stem) for stem in row_of]))
    return images, np.array([row_of[stem] for stem in stems], np.int32)


def _classes(
    lines: Lines, names: _Names | None, certain: bool, notices: list[str]
) -> tuple[NDArray[np.int32], Classes]:
    label, classes = classes_of(lines.labels, lines.origin)
    if classes.name is not None:
        numbered = np.array([name.replace(".", "").lstrip("-").isdigit() for name in classes.name], bool)[
            label
        ]
        if numbered.mean() > 0.5:  # names are the exception here, so they are slips
            row = int(np.argmin([text.isdigit() for text in lines.labels]))
            refuse(
                lines.origin(row),
                "the class",
                lines.labels[row],
                "it must be a whole number, like the others",
            )
    if names is None or classes.id is None:
        return label, classes
    known = {id_: row for row, id_ in enumerate(names.by_id)}
    rows = np.array([known.get(id_, -1) for id_ in classes.id.tolist()], np.int32)[label]
    if (rows < 0).any():
        row = int(rows.argmin())
        if certain:
            fix = (
                f"{names.path} names {len(known)} classes, counted from 0. Correct the line, or add the name"
            )
            refuse(lines.origin(row), "the class", lines.labels[row], fix)
        notices.append(
            f"{names.path} was not used for class names: {lines.origin(row)} has a class that it lacks."
        )
        return label, classes
    if not certain:
        notices.append(f"Class names were taken from {names.path}.")
    named = as_objects([name or str(id_) for id_, name in names.by_id.items()])
    return rows, Classes(np.array(list(known), np.int64), named)
