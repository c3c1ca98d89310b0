"""Folders of text labels, with the class names and images that YOLO keeps beside them."""

import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, refuse
from detviz._support.loading import LARGEST_TEXT, read_bytes, read_text
from detviz.data.annotations import Annotations, Request
from detviz.data.fields import Fields
from detviz.data.images.decoding import image_sizes
from detviz.data.images.files import SUFFIXES, is_image, path_parts
from detviz.data.images.names import match_names
from detviz.data.readers.common import classes_of
from detviz.data.readers.folders import SPLITS, Listing, label_folder
from detviz.data.readers.text_lines import LabelLines, read_lines
from detviz.data.readers.yolo_config import (
    NAME_FILES,
    Config,
    choose_split,
    find_config,
    nearest_config,
    twin_folder,
)
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError
from detviz.geometry import GEOMETRIES

__all__ = ["find_config", "from_lines", "label_files", "read_config", "read_labels", "training_images"]

_NOT_LABELS = {
    *NAME_FILES,
    "train.txt",
    "val.txt",
    "valid.txt",
    "test.txt",
    "license.txt",
    "requirements.txt",
}
_BOX_LINE = re.compile(rb"\S+( +[-\d.,e]+){4}")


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
    if (config := Config.read(path)) is None:
        raise InputError(
            f"{path} has no `names`, so it is not a YOLO data.yaml. Pass that file, or the label folder."
        )
    if not config.splits and request.split not in (config.values or ()):  # supervision lists only the classes
        labels = label_files(Listing.of(label_folder(path.parent, request.split)))
        if labels.names:
            return read_labels(labels, request)
    places, notices = choose_split(config, request.split)
    dataset = _read_split(places, config, request)
    return replace(dataset, notices=(*notices, *dataset.notices))


def read_labels(labels: Listing, request: Request, *, whole_folder: bool = True) -> Annotations:
    """Label files. A whole folder of them also speaks for the images beside it that have none."""
    folder = Path(os.path.normpath(labels.folder.absolute()))
    beside = twin_folder(folder, "labels", "images")
    image_folder = request.image_folder or (beside if beside.is_dir() else folder)
    images = Listing.of(image_folder).having(*SUFFIXES)
    stems = dict(zip(labels.paths, map(_image_stem, labels.names), strict=True))
    images = images if whole_folder else images.named_like(labels)
    dataset = _assemble(stems, folder.name, images, nearest_config(folder), request)
    return replace(dataset, name=_split_name(folder)) if whole_folder and beside.is_dir() else dataset


def training_images(source: Path) -> list[str]:
    """The image files of the training split that goes with a `data.yaml` or a folder, if it lists one."""
    config = nearest_config(source) if source.is_dir() else Config.read(source)
    if config is None or "train" not in config.splits:
        return []
    files: list[str] = []
    for place in choose_split(config, "train")[0]:
        files += _listed_images(place) if place.is_file() else Listing.of(place).having(*SUFFIXES).paths
    return files


def _image_stem(label: str) -> str:
    """Some tools keep the image's suffix in its label file's name."""
    return label[:-4].rpartition(".")[0] if is_image(label[:-4]) else label[:-4]


def _split_name(folder: Path) -> str | None:
    """A split alone is a poor name, which Ultralytics also gives to the run that is scored against it.

    >>> _split_name(Path("/data/cells/labels/val")), _split_name(Path("/data/pets/valid/labels"))
    ('cells-val', 'pets-valid')
    """
    parts = [part for part in folder.parts[1:] if part != "labels"]
    is_split = "labels" in folder.parts[-2:] and parts and any(parts[-1] in same for same in SPLITS.values())
    return "-".join(parts[-2:]) if is_split else None


def _read_split(places: list[Path], config: Config, request: Request) -> Annotations:
    """Each image has its labels in the twin of its own folder, so a split may be spread over many."""
    images: set[str] = set()
    stems: dict[str, str] = {}  # from each label file to its image's path without the suffix
    folders: list[str] = []
    for place in places:
        if place.is_file():
            listed = _listed_images(place)
            folders += {image.rpartition("/")[0] for image in listed}
        else:
            place = place / "images" if (place / "images").is_dir() else place
            listed = [f"{place.as_posix()}/{name}" for name in Listing.of(place).having(*SUFFIXES).names]
            labels = label_files(Listing.of(_label_folder(place)))  # among them those whose image is lost
            inside = labels.folder.as_posix()
            stems |= {f"{inside}/{name}": f"{place.as_posix()}/{_image_stem(name)}" for name in labels.names}
            folders.append(place.as_posix())
        images.update(listed)
    twin = cache(lambda folder: _label_folder(Path(folder)).as_posix())
    for image in images:
        folder, _, name = (stem := image.rpartition(".")[0]).rpartition("/")
        if (label := f"{twin(folder)}/{name}.txt") in stems or os.path.isfile(label):  # noqa: PTH113
            stems[label] = stem
    if not stems:
        raise InputError(
            f"{twin(folders[0])} holds no label files for {request.label}. "
            "Put them there, or pass their folder."
        )
    root = Path(os.path.commonpath(folders))
    start = len(root.as_posix().rstrip("/")) + 1
    files = Listing(root, sorted(image[start:] for image in images))
    if request.image_folder is not None and not any(place.is_file() for place in places):
        files = Listing.of(request.image_folder).having(*SUFFIXES)
    relative = {label: stems[label][start:] for label in sorted(stems)}
    return _assemble(relative, root.name, files, config, request, certain=True)


def _label_folder(images: Path) -> Path:
    """Where the folder of images is a link, Ultralytics looks beside what it leads to."""
    twins = [twin_folder(folder, "images", "labels") for folder in (images, Path(os.path.realpath(images)))]
    return next((twin for twin in twins if twin != images and os.path.isdir(twin)), twins[0])  # noqa: PTH112


def _listed_images(path: Path) -> list[str]:
    """The images that a split's text file lists, one path per line, perhaps from another computer."""
    lines = [
        line.strip().replace("\\", "/") for line in read_text(path).splitlines() if is_image(line.strip())
    ]
    if not lines:
        raise InputError(f"{path} lists no images. Write one image's path on each line.")

    folders: dict[str, str] = {}
    for stated, _, name in (line.rpartition("/") for line in lines):
        if stated not in folders:
            parts = path_parts(stated)
            near = (path.parent.joinpath(*parts[first:]) for first in range(len(parts) + 1))
            choices = [path.parent / stated, *near, Path(stated).absolute()]
            holding = (folder for folder in choices if os.path.isfile(folder / name))  # noqa: PTH113
            labelled = (f for f in choices if (twin := _label_folder(f)) != f and os.path.isdir(twin))  # noqa: PTH112
            folder = next(holding, None) or next(labelled, choices[0])
            folders[stated] = Path(os.path.normpath(folder)).as_posix()
    return [f"{folders[stated]}/{name}" for stated, _, name in (line.rpartition("/") for line in lines)]


def _assemble(
    stems: dict[str, str],
    split_folder: str,
    files: Listing,
    config: Config | None,
    request: Request,
    certain: bool = False,
) -> Annotations:
    """From each label file's path and its image's stem, and the image files."""
    keypoint_shape = (config.keypoint_shape if config else ()) or request.keypoint_shape
    lines = read_lines(list(stems), keypoint_shape=keypoint_shape, geometry=request.geometry)
    images, rows = _image_table(list(stems.values()), split_folder, files)
    dataset = from_lines(lines, images, rows, config, request, certain=certain)
    return dataset.with_images_in(files.folder) if files.names else dataset


def from_lines(
    lines: LabelLines,
    images: Images,
    rows: NDArray[np.int32],
    config: Config | None,
    request: Request,
    *,
    certain: bool,
) -> Annotations:
    """`rows` gives each file's image. Lines overrule a `config` that is not `certain` to be theirs."""
    notices = [f"{request.label} was read with {' and '.join(lines.assumed)}."] if lines.assumed else []
    label, classes = _classes(lines, config, certain, notices)
    shapes = None if lines.shapes is None else GEOMETRIES[request.geometry].parse(lines.shapes, lines.origin)
    stated = {"track_id": lines.track, "poly": lines.corners}
    boxes = Boxes(
        rows[lines.origin.part],
        label,
        lines.numbers,
        lines.score,
        ignore=lines.difficult,
        shape=shapes,
        fields=Fields({name: column for name, column in stated.items() if column is not None}),
    )
    return Annotations(
        images,
        classes,
        replace(boxes, area=np.full(len(boxes), np.nan)) if request.geometry == "mask" else boxes,
        notices=tuple(notices),
        format="YOLO" if classes.id is not None else "text",
        origin=lines.origin,
        keypoint_shape=lines.keypoint_shape,
    ).written_as(lines.box_format)


def _image_table(stems: list[str], split_folder: str, files: Listing) -> tuple[Images, NDArray[np.int32]]:
    """All the images, since one without objects needs no label file; and each label file's row among them."""
    by_stem: dict[str, str] = {}
    for name in files.names:
        if (other := by_stem.setdefault(name.rpartition(".")[0], name)) != name:
            raise InputError(
                f"{files.folder} has {other!r} and {name!r}, which would share one label file. Rename one."
            )
    if by_stem and stems and by_stem.keys().isdisjoint(stems):  # images= names a folder further up
        prefix = f"{split_folder}/"
        stems = (
            [prefix + stem for stem in stems] if any(prefix + stem in by_stem for stem in stems) else stems
        )
        by_stem = {stem: name for stem, name in by_stem.items() if stem.startswith(prefix)}
    # A label file may spell its image's name in another case or Unicode form.
    spare, lost = sorted(by_stem.keys() - set(stems)), sorted(set(stems) - by_stem.keys())
    rows = match_names(spare, lost).rows.tolist() if spare and lost else []
    respelt = {stem: spare[row] for stem, row in zip(lost, rows, strict=False) if row >= 0}
    stems = [respelt.get(stem, stem) for stem in stems]
    row_of = {stem: row for row, stem in enumerate(sorted({*by_stem, *stems}))}
    size = image_sizes(f"{files.folder}/{by_stem[s]}" if s in by_stem else None for s in row_of)
    images = Images(size, file_name=as_objects([by_stem.get(stem, stem) for stem in row_of]))
    return images, np.array([row_of[stem] for stem in stems], np.int32)


def _classes(
    lines: LabelLines, config: Config | None, certain: bool, notices: list[str]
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
    if config is None or not config.names or classes.id is None:
        return label, classes
    known = {id_: row for row, id_ in enumerate(config.names)}
    rows = np.array([known.get(id_, -1) for id_ in classes.id.tolist()], np.int32)[label]
    if (rows < 0).any():
        row = int(rows.argmin())
        if certain:
            fix = (
                f"{config.path} names {len(known)} classes, counted from 0. Correct the line, or add the name"
            )
            refuse(lines.origin(row), "the class", lines.labels[row], fix)
        notices.append(
            f"{config.path} was not used for class names: {lines.origin(row)} has a class that it lacks."
        )
        return label, classes
    if not certain:
        notices.append(f"Class names were taken from {config.path}.")
    named = as_objects([name or str(id_) for id_, name in config.names.items()])
    return rows, Classes(np.array(list(known), np.int64), named)
