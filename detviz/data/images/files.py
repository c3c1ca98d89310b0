"""The names of image files, and listing a folder's files."""

import os
import re
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from detviz.data.images.decoding import image_sizes
from detviz.errors import InputError

__all__ = [
    "SUFFIXES",
    "find_image",
    "image_sizes",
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
_SPELT_OUT = re.compile("%[89A-F][0-9A-F]")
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


def find_image(folder: Path, file_name: str) -> Path | None:
    """The file in `folder` that a data set's `file_name` means, or None.

    The name may be a bare stem, or a path from another computer: its leading folders are dropped one by one.
    Only plain names are ever appended to `folder`, so a name cannot lead out of it, while the links that
    the folder's owner has put inside it are followed.
    """
    parts = [part for part in path_parts(file_name) if not os.path.splitdrive(part)[0]]
    if not parts:
        return None
    stem = stem_of(parts[-1])
    stems = dict.fromkeys([stem, normalize("NFD", stem)])  # macOS stores accents apart from their letters
    suffixes = [case for suffix in SUFFIXES for case in (suffix, suffix.upper())]
    for names in ([parts[-1]], [stem + suffix for stem in stems for suffix in suffixes]):
        for first in range(len(parts)):
            parent = os.path.join(folder, *parts[first:-1])  # noqa: PTH118
            for name in names:
                # Unlike Path.is_file, this is False for names that the system refuses, such as overlong ones.
                if os.path.isfile(path := f"{parent}{os.sep}{name}"):  # noqa: PTH113
                    return Path(path)
    on_disk = _SPELT_OUT.sub(lambda byte: unquote(byte[0], errors="surrogateescape"), file_name)
    return None if on_disk == file_name else find_image(folder, on_disk)
