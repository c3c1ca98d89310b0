"""The names of image files, and listing a folder's files."""

import os
from pathlib import Path
from unicodedata import normalize

from detviz.errors import InputError

__all__ = [
    "SUFFIXES",
    "is_hidden",
    "is_image",
    "list_files",
    "path_parts",
    "plain_path",
    "stem_of",
]

SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".tif",
    ".tiff",
    ".bmp",
    ".webp",
    ".gif",
    ".avif",
    ".jfif",
    ".jp2",
    ".mpo",
    ".pgm",
    ".ppm",
    ".pfm",
    ".dng",
    ".heic",
    ".heif",
)
MOST_FILES = 5_000_000
_HIDDEN = (".", "__MACOSX")


def is_image(file_name: str) -> bool:
    return file_name.lower().endswith(SUFFIXES)


def path_parts(file_name: str) -> list[str]:
    """The folders and name of a POSIX or Windows path, without the steps that lead up or nowhere."""
    return [part for part in file_name.replace("\\", "/").split("/") if part not in ("", ".", "..")]


def stem_of(file_name: str) -> str:
    r"""A file's name without folders or an image suffix. Other dots belong to the stem.

    >>> stem_of("C:\\data\\cat.rf.12ab.JPG"), stem_of("cat.rf.12ab")
    ('cat.rf.12ab', 'cat.rf.12ab')
    """
    name = normalize("NFC", file_name).replace("\\", "/").rpartition("/")[2]
    return name.rpartition(".")[0] if is_image(name) else name


def plain_path(file_name: str) -> str:
    """A name as a relative POSIX path that cannot lead out of the folder that it is appended to."""
    return "/".join(part for part in path_parts(file_name) if not os.path.splitdrive(part)[0])


def is_hidden(path: str) -> bool:
    """Whether a POSIX path is one of those that tools and systems leave behind."""
    return any(part.startswith(_HIDDEN) for part in path.split("/"))


def list_files(folder: Path) -> list[str]:
    """The sorted POSIX paths of every file in the folder and below it, except the hidden ones."""
    names: list[str] = []
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else [name for name in folders if not name.startswith(_HIDDEN)]
        if real not in seen:
            prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
            names += [prefix + name for name in files if not name.startswith(_HIDDEN)]
        seen.add(real)
        if len(names) > MOST_FILES:
            raise InputError(f"{folder} is over the limit of {MOST_FILES:,} files. Pass a folder inside it.")
    return sorted(names)
