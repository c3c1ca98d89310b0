"""Putting a data set on disk, whole or not at all, in a place where it disturbs nothing of the original."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from detviz._support.files import PathLike, atomic_write, check_replaceable
from detviz._support.jobs import progress
from detviz._support.plain_text import printable
from detviz.data.annotations import Annotations
from detviz.data.writers.coco import as_coco
from detviz.data.writers.edited import Content, Edited, Written
from detviz.data.writers.voc import as_voc
from detviz.data.writers.yolo import as_yolo
from detviz.errors import InputError, unknown_name

__all__ = [
    "FILE_SUFFIXES",
    "WRITERS",
    "ExportExistsError",
    "Exported",
    "check_apart",
    "default_format",
    "export",
    "put",
]

# Each is given the splits of a data set. A format without splits writes the first.
WRITERS: dict[str, Callable[[Sequence[Edited]], Written]] = {
    "COCO": lambda splits: as_coco(splits[0]),
    "YOLO": as_yolo,
    "VOC": lambda splits: as_voc(splits[0]),
}
PER_IMAGE = ("YOLO", "text", "VOC", "LabelMe")  # formats with a folder of label files
FILE_SUFFIXES = (".json", ".csv", ".txt", ".xml", ".yaml", ".zip")  # which no folder's name ends in
LABEL_SUFFIXES = (".txt", ".xml", ".json", ".yaml")


class ExportExistsError(InputError):
    """The place is taken, and `overwrite` would replace what is there."""


@dataclass(frozen=True, repr=False)
class Exported:
    """A finished export. It serves as a path, so `evaluate` takes it as ground truth."""

    path: Path
    format: str
    notices: tuple[str, ...]  # what the format could not hold
    predictions: Path | None = None  # of an export that has them

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return "\n".join(map(printable, [f"Wrote {self.format} labels to {self.path}", *self.notices]))


def default_format(original_format: str | None) -> str:
    return original_format if original_format in WRITERS else "COCO"


def export(
    splits: Sequence[Edited], path: PathLike, format: Any, *, overwrite: bool, predictions: Path | None = None
) -> Exported:
    """Write a data set in one of WRITERS: by default COCO for a .json file, else the original's format."""
    target = Path(path).expanduser().resolve()
    is_json = target.suffix.lower() == ".json"
    chosen = ("COCO" if is_json else default_format(splits[0].original.format)) if format is None else format
    if (name := str(chosen).upper()) not in WRITERS:
        raise unknown_name("format", format, [known.lower() for known in WRITERS])
    for edited in splits:
        check_apart(target, edited.original, predictions, is_file=is_json)
    if is_json != (name == "COCO") or target.suffix.lower() in FILE_SUFFIXES[1:]:
        raise InputError(f"{target}: COCO is one file whose name ends in .json; YOLO and VOC write a folder.")
    files, notices = WRITERS[name](splits)
    put(target, files, overwrite)
    return Exported(target, name, tuple(notices))


def put(target: Path, files: Mapping[str, Content], overwrite: bool) -> None:
    try:
        _check_free(target, set(files), overwrite)
        if isinstance(content := files.get(""), bytes):
            with atomic_write(target) as draft:
                draft.write_bytes(content)
        else:
            _write_folder(target, files)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}. Choose another place.") from error


def check_apart(target: Path, original: Annotations, predictions: Path | None, *, is_file: bool) -> None:
    """What lies among the original's files would be read as a part of it."""
    is_per_image = original.format in PER_IMAGE and all(map(os.path.isfile, original.origin.parts[:1]))
    folders = {Path(part).parent for part in original.origin.parts} if is_per_image and original.path else ()
    places = dict.fromkeys([original.path, *folders], "labels")
    if is_per_image or not is_file:  # one file of labels is often kept among its images
        places.setdefault(original.image_source and original.image_source.folder, "images")
    for place, what in places.items():
        if place is None or not place.exists():
            continue
        if any(path.exists() and path.samefile(place) for path in (target, *target.parents)):
            raise InputError(
                f"{target} is {'within the folder' if place.is_dir() else 'the file'} of the original "
                f"{what}, which are never changed. Export to another place."
            )
        if target in place.resolve().parents:
            raise InputError(f"{target} holds the original {what}. Export to a new folder.")
    if predictions and (
        predictions.resolve().is_relative_to(target) or target.is_relative_to(predictions.resolve())
    ):
        raise InputError(f"{target} would disturb the predictions in {predictions}. Export to another place.")


def _check_free(target: Path, names: set[str], overwrite: bool) -> None:
    """Even `overwrite` deletes nothing: labels left over from something else would join the export."""
    if Path.cwd().is_relative_to(target):
        raise InputError(
            f"{target} holds the working folder, which an export would replace. Use a new folder."
        )
    held = {"": target} if target.is_file() else dict(_entries(target))
    for name, path in held.items():
        if name not in names and (not name or path.suffix.lower() in LABEL_SUFFIXES):
            raise InputError(
                f"{target} holds {path.name}, which is no part of this export. Use a new folder."
            )
    if "" in held:
        check_replaceable(target, rb"(\xef\xbb\xbf)?\s*\{", "a COCO data set")
    if held and not overwrite:
        raise ExportExistsError(f"{target} already exists. Choose another name, or pass overwrite=True.")


def _entries(folder: Path) -> Iterator[tuple[str, Path]]:
    """The files and links within a folder, by their POSIX path in it."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return ((path.relative_to(folder).as_posix(), path) for path in paths)


def _write_folder(target: Path, files: Mapping[str, Content]) -> None:
    """The folder is filled under a hidden name, and takes the target's place only when it is whole."""
    # Ultralytics knows its cache by the sizes of the files, so it would miss a changed class.
    kept = {name: path for name, path in _entries(target) if path.suffix != ".cache"}
    contents = {**files, **kept, **{name: text for name, text in files.items() if isinstance(text, bytes)}}
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=target.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        for folder in {new, *((new / name).parent for name in contents)}:
            folder.mkdir(parents=True, exist_ok=True)
        with progress("Writing", len(contents)) as stage:
            for name, content in contents.items():
                _place(new / name, content)
                stage.advance()
        try:
            if target.exists():
                shutil.copymode(target, new)
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def _place(path: Path, content: Content) -> None:
    """A hard link lasts when either side is moved or deleted, but cannot reach another file system."""
    if not isinstance(content, Path):
        path.write_bytes(content() if callable(content) else content)
        return
    for link in (os.link, os.symlink):
        with suppress(OSError):
            link(content.resolve(), path)
            return
    shutil.copyfile(content, path)
