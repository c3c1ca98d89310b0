"""Zipped exports. The label files are unpacked for the readers, and the images are read from the zip file."""

import atexit
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from detviz._support.loading import LARGEST_FILE
from detviz.data.annotations import Annotations
from detviz.data.images.files import MOST_FILES, is_hidden, is_image
from detviz.data.images.stores import ZipImages, member_path
from detviz.errors import InputError, Message

__all__ = ["read_archive", "unpacked", "zip_around"]

MOST_EXPANSION = 200
SMALL = 100e6  # bytes, which may expand by any factor
_TEXT_SUFFIXES = (".json", ".jsonl", ".ndjson", ".xml", ".txt", ".yaml", ".yml", ".csv", ".tsv")
_LABEL_SUFFIXES = (*_TEXT_SUFFIXES, ".parquet", ".pq", ".gz", ".names", ".labels", ".data")


def zip_around(path: Path) -> Path | None:
    """The zip file that a path is, or leads into, as export.zip/valid does."""
    return next((p for p in (path, *path.parents) if p.suffix.lower() == ".zip" and os.path.isfile(p)), None)  # noqa: PTH113


def unpacked(path: Path) -> Path:
    """Where the label files that a path means lie on disk: at the path itself, unless it is zipped."""
    if (archive := zip_around(path)) is None:
        return path
    place = _root(archive) / path.relative_to(archive)
    while place.is_dir() and len(entries := list(place.iterdir())) == 1 and entries[0].is_dir():
        place = entries[0]
    return place


def read_archive(path: Path, archive: Path, read: Callable[[Path], Annotations]) -> Annotations:
    """What `read` makes of the unpacked files, as if they lay inside the zip file."""
    archive, root = archive.absolute(), _root(archive)

    def as_given(message: object) -> Message:
        parts = Message(message).parts
        return Message(*(p.replace(str(root), str(archive)) if isinstance(p, str) else p for p in parts))

    try:
        dataset = read(unpacked(path))
    except InputError as error:
        error.args = (as_given(error),)
        raise
    dataset = replace(
        dataset,
        label=str(path),
        path=path.absolute(),
        name=dataset.name and dataset.name.replace(archive.name, archive.stem),
        notices=tuple(map(as_given, dataset.notices)),
    )
    if (source := dataset.image_source) is None:
        has_images = any(is_image(file.name) for file in root.rglob("*"))
        return dataset.with_image_source(ZipImages(archive)) if has_images else dataset
    if source.folder is None or not source.folder.is_relative_to(root):
        return dataset
    return dataset.with_image_source(ZipImages(archive, "/".join(source.folder.relative_to(root).parts)))


def _root(archive: Path) -> Path:
    status = archive.stat()
    return _unpacked(archive.absolute(), status.st_mtime_ns, status.st_size)


@cache
def _unpacked(archive: Path, _modified: int, _size: int) -> Path:
    """Each image becomes an empty file, which tells the readers that it exists."""
    folder = TemporaryDirectory(prefix="detviz-unpacked-")
    root = Path(folder.name, archive.name)
    try:
        root.mkdir()
        with zipfile.ZipFile(archive) as zipped:
            named = ((member_path(member), member) for member in zipped.infolist() if not member.is_dir())
            members = {path: member for path, member in named if not is_hidden(path)}
            labels = {path: each for path, each in members.items() if path.lower().endswith(_LABEL_SUFFIXES)}
            _check_limits(archive, len(members), list(labels.values()))
            for path in (*labels, *filter(is_image, members)):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                with (root / path).open("wb") as target:
                    if path in labels:
                        with zipped.open(labels[path]) as file:
                            shutil.copyfileobj(file, target)
    except BaseException as error:
        folder.cleanup()
        if isinstance(error, OSError | EOFError | RuntimeError | zipfile.BadZipFile | zlib.error):
            raise InputError(
                f"{archive} cannot be unpacked ({error}). Fetch it again, or unpack it."
            ) from error
        raise
    atexit.register(folder.cleanup)  # not before, since a review goes back to the label files
    return root


def _check_limits(archive: Path, files: int, labels: list[zipfile.ZipInfo]) -> None:
    size, packed = sum(label.file_size for label in labels), sum(label.compress_size for label in labels)
    if files > MOST_FILES or size > min(LARGEST_FILE, max(SMALL, MOST_EXPANSION * packed)):
        raise InputError(
            f"{archive} unpacks to {files:,} files with {size / 1e9:.1f} GB of labels, over the limit. "
            "Unpack it yourself, and pass the part that is meant."
        )
