"""Finding, measuring and opening image files. Everything sees an image upright, as its EXIF tag asks."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from detviz.errors import InputError

__all__ = ["find_image", "image_size", "image_sizes", "is_image", "open_image", "path_parts", "stem_of"]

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
)
_SIDEWAYS = {5, 6, 7, 8}  # EXIF orientations that exchange width and height
_SPELT_OUT = re.compile("%[89A-F][0-9A-F]")  # a byte that is not UTF-8, as `escape_surrogates` writes it
_DAMAGE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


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


def image_size(path: str | Path) -> tuple[int, int]:
    """Upright width and height, from the header alone. A damaged file raises InputError."""
    try:
        with Image.open(path) as image:
            width, height = image.size
            return (height, width) if _is_sideways(image) else (width, height)
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as an image: {error}") from error


def image_sizes(paths: Iterable[str | Path | None]) -> NDArray[np.float64]:
    """(n, 2) widths and heights; NaN for a file that is missing or damaged."""

    def measure(path: str | Path | None) -> tuple[float, float]:
        try:
            return (np.nan, np.nan) if path is None else image_size(path)
        except InputError:
            return np.nan, np.nan

    return np.array([measure(path) for path in paths], float).reshape(-1, 2)


def open_image(path: str | Path, *, at_least: int | None = None) -> Image.Image:
    """An upright 8-bit RGB image. A damaged file raises InputError.

    With `at_least`, a JPEG may be decoded at a fraction of its size, which is several times faster;
    its long side is then still at least that many pixels.
    """
    try:
        with Image.open(path) as image:
            if at_least is not None and (scale := at_least / max(image.size)) < 1:
                image.draft("RGB", (int(np.ceil(image.width * scale)), int(np.ceil(image.height * scale))))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _as_rgb(image)
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as an image: {error}") from error


def _is_sideways(image: Image.Image) -> bool:
    # Pillow's TIFF size is upright already, and asking a PNG that shows no EXIF decodes all its pixels.
    if image.format == "TIFF" or "exif" not in image.info:
        return False
    return image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Deep images seldom fill their range (a 12-bit sensor in a 16-bit file), so stretch what they use.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        values -= values.min()
        image = Image.fromarray((values * (255 / (values.max() or 1))).round().astype(np.uint8))
    elif image.mode == "P":
        image = image.convert("RGBA")  # Pillow warns when a palette with transparency goes straight to RGB
    return image.convert("RGB")
