"""Putting edited labels on disk, in a place where they replace nothing of the original."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from detviz._support.files import PathLike, atomic_write
from detviz.data.writers import WRITERS, Edited
from detviz.errors import InputError, unknown_name

__all__ = ["Exported", "default_format", "export"]

PER_IMAGE = ("YOLO", "text", "VOC", "LabelMe")  # formats with a folder of label files


@dataclass(frozen=True, repr=False)
class Exported:
    """A finished export. It serves as a path, so `evaluate` takes it as ground truth."""

    path: Path
    format: str
    notices: tuple[str, ...]  # what the format could not hold

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return "\n".join([f"Wrote {self.format} labels to {self.path}", *self.notices])


def default_format(original_format: str | None) -> str:
    return original_format if original_format in WRITERS else "COCO"


def export(edited: Edited, path: PathLike, format: Any, *, overwrite: bool) -> Exported:
    target = Path(path).expanduser().resolve()
    is_json = target.suffix.lower() == ".json"
    chosen = ("COCO" if is_json else default_format(edited.original.format)) if format is None else format
    if (name := str(chosen).upper()) not in WRITERS:
        raise unknown_name("format", format, [known.lower() for known in WRITERS])
    _check_apart(target, edited)
    if is_json != (name == "COCO") or target.suffix.lower() in (".csv", ".txt", ".xml", ".yaml", ".zip"):
        raise InputError(
            f"{target}: COCO is one file whose name ends in .json; format='yolo' and 'voc' write a folder."
        )
    files, notices = WRITERS[name](edited)
    try:
        _check_free(target, set(files), overwrite)
        _write(target, files)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}. Choose another place.") from error
    return Exported(target, name, tuple(notices))


def _check_apart(target: Path, edited: Edited) -> None:
    original = edited.original
    if original.path is None:
        return
    parents = {Path(part).parent for part in original.origin.parts} if original.format in PER_IMAGE else ()
    for place in filter(Path.exists, (original.path, *parents)):
        if any(path.exists() and path.samefile(place) for path in (target, *target.parents)):
            raise InputError(
                f"{target} is {'within' if place.is_dir() else 'the file of'} the original labels, which are "
                "never changed. Export to another place."
            )
        if target in place.resolve().parents:
            raise InputError(f"{target} holds the original labels. Export to a new folder.")


def _check_free(target: Path, names: set[str], overwrite: bool) -> None:
    """Even `overwrite` deletes nothing: labels left over from something else would join the export."""
    held = [target] if target.is_file() else [path for path in target.rglob("*") if path.is_file()]
    if held and not overwrite:
        raise InputError(f"{target} already exists. Choose another name, or pass overwrite=True.")
    for path in held:
        name = "" if path == target else path.relative_to(target).as_posix()
        if name not in names and path.suffix.lower() in (".txt", ".xml", ".json", ".yaml"):
            raise InputError(
                f"{target} holds {path.name}, which is no part of this export. Use a new folder."
            )


def _write(target: Path, files: Mapping[str, bytes | Path]) -> None:
    if "" in files or target.exists():
        for name, content in files.items():
            # An image that is there already may be the user's original, behind a link.
            if isinstance(content, bytes) or not (target / name).exists():
                with atomic_write(target / name) as draft:
                    _fill(draft, content)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=target.parent) as scratch:  # whole or not at all
        folder = Path(scratch) / "export"
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            _fill(folder / name, content)
        folder.rename(target)


def _fill(path: Path, content: bytes | Path) -> None:
    path.write_bytes(content if isinstance(content, bytes) else content.read_bytes())
