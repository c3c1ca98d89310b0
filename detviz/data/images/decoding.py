"""Measuring and decoding one image. Everything sees it upright, as its EXIF tag asks."""

import math
import struct
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from detviz.data.images.levels import as_picture, levels_of
from detviz.errors import InputError

__all__ = [
    "Content",
    "UnreadableImageError",
    "byte_stream",
    "image_size",
    "image_sizes",
    "is_tiff_content",
    "open_image",
]

Content = Path | IO[bytes] | Image.Image | NDArray[Any]  # a file, or pixels in memory

MOST_PIXELS = 250_000_000  # decoded at once; a gigabyte in colour
_SIDEWAYS = {5, 6, 7, 8}  # EXIF orientations that exchange width and height
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, struct.error, Image.DecompressionBombError)
_PILLOWS_LIMIT = threading.Lock()
_TOO_LARGE = "To view one this large, save it as a TIFF with overviews, and pip install rasterio"


class UnreadableImageError(InputError):
    """An image gives no pixels. The message names no folder, so that it can be shown in a shared report."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name} ", reason, ".")
        self.name, self.reason = name, reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.reason)


def image_size(content: Content) -> tuple[int, int]:
    """Upright width and height, from the header alone. Raises UnreadableImageError."""
    if isinstance(content, np.ndarray):
        height, width = _bands(content).shape[1:]
        return width, height
    with _explained(content):
        try:
            with _opened(content) as image:
                return (image.height, image.width) if _is_sideways(image) else image.size
        except UnidentifiedImageError:
            if not is_tiff_content(content):
                raise
            return _tiff_size(content)


def image_sizes(paths: Iterable[str | Path | None]) -> NDArray[np.float64]:
    """(n, 2) widths and heights; NaN for a file that is missing or damaged."""

    def measure(path: str | Path | None) -> tuple[float, float]:
        try:
            return (np.nan, np.nan) if path is None else image_size(Path(path))
        except UnreadableImageError:
            return np.nan, np.nan

    return np.array([measure(path) for path in paths], float).reshape(-1, 2)


def open_image(content: Content, *, at_least: int | None = None) -> Image.Image:
    """An upright 8-bit RGB image; deeper values are stretched by percentiles. Raises UnreadableImageError.

    With `at_least`, a JPEG may be decoded at a fraction of its size, which is several times faster;
    its long side is then still at least that many pixels.
    """
    if isinstance(content, np.ndarray):
        return _from_array(content)
    if isinstance(content, Image.Image):  # the caller's own, which must stay as it is
        with _explained(content):
            return _as_rgb(ImageOps.exif_transpose(content))
    with _explained(content), _opened(content) as image:
        if at_least is not None and (scale := at_least / max(image.size)) < 1:
            image.draft("RGB", (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        if (pixels := image.width * image.height) > MOST_PIXELS:
            raise UnreadableImageError(_name(content), f"has {pixels / 1e6:,.0f} megapixels. {_TOO_LARGE}")
        # Of 16-bit colours Pillow keeps the upper 8 bits, which a 12-bit sensor leaves almost black.
        is_deep = any(";16" in str(tile[3]) for tile in getattr(image, "tile", ()))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return _from_array(np.asarray(image), stretch=True) if is_deep else _as_rgb(image)


def is_tiff_content(content: Content) -> bool:
    return _first_bytes(content).startswith(tuple(TiffImagePlugin.PREFIXES))


@contextmanager
def _opened(content: Content) -> Iterator[Image.Image]:
    """Only the header is read, which is safe at any size; Pillow would refuse a large image even that."""
    if isinstance(content, Image.Image):
        yield content
        return
    with byte_stream(content) as file:
        with _PILLOWS_LIMIT:
            limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            try:
                image = Image.open(file)
            finally:
                Image.MAX_IMAGE_PIXELS = limit
        yield image


@contextmanager
def byte_stream(content: Any) -> Iterator[IO[bytes]]:
    if isinstance(content, Path):
        with content.open("rb") as file:
            yield file
    else:
        content.seek(0)
        yield content


def _first_bytes(content: Content) -> bytes:
    if isinstance(content, Image.Image | np.ndarray):
        return b""
    with byte_stream(content) as file:
        return file.read(64)


def _tiff_size(content: Content) -> tuple[int, int]:
    """Pillow reads the tags of any TIFF, also where it has no mode for the bands."""
    with byte_stream(content) as file:
        header = file.read(16)
        tags = TiffImagePlugin.ImageFileDirectory_v2(header if header[2] == 43 else header[:8])  # BigTIFF
        file.seek(tags.next)
        tags.load(file)
    if not (TiffImagePlugin.IMAGEWIDTH in tags and TiffImagePlugin.IMAGELENGTH in tags):
        raise ValueError("its header gives no size")
    return tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH]


@contextmanager
def _explained(content: Content) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError:
        raise
    except _DAMAGE as error:
        raise UnreadableImageError(_name(content), _reason(content, error)) from error


def _reason(content: Content, error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"is too large for Pillow. {_TOO_LARGE}"
    if not isinstance(error, UnidentifiedImageError):
        return f"cannot be read as an image: {getattr(error, 'strerror', None) or str(error).rstrip('.')}"
    start = _first_bytes(content)
    if not start:
        return "is an empty file"
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the image. Run git lfs pull"
    if is_tiff_content(content):
        return "is a TIFF whose bands Pillow cannot decode. Install rasterio to view it"
    return "cannot be read as an image: it is damaged, or in a format that Pillow lacks"


def _name(content: Content) -> str:
    return content.name if isinstance(content, Path) else "The image"


def _is_sideways(image: Image.Image) -> bool:
    # Pillow's TIFF size is upright already, and asking a PNG that shows no EXIF decodes all its pixels.
    if image.format == "TIFF" or "exif" not in image.info:
        return False
    return image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _from_array(np.asarray(image))
    # Pillow warns when a palette with transparency goes straight to RGB.
    return (image.convert("RGBA") if image.mode == "P" else image).convert("RGB")


def _bands(array: NDArray[Any]) -> NDArray[Any]:
    """(bands, height, width). The bands come first in a tensor and last in an image, and are the fewest."""
    if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or not array.size:
        raise UnreadableImageError(
            "The image", f"is an array of {array.dtype} with shape {array.shape}; give height x width x bands"
        )
    if array.ndim == 2:
        return array[None]
    is_last = array.shape[2] in (1, 3, 4) or array.shape[2] <= array.shape[0]
    return np.moveaxis(array, 2, 0) if is_last else array


def _from_array(array: NDArray[Any], *, stretch: bool = False) -> Image.Image:
    bands = _bands(array)
    bands = bands[: 3 if len(bands) >= 3 else 1]
    if bands.dtype == np.uint8 and not stretch:
        return as_picture(bands, None)
    is_colour = bands.dtype.kind == "f" and len(bands) == 3 and 0 <= bands.min() <= bands.max() <= 1
    return as_picture(bands, (0, 1) if is_colour else levels_of(bands))
