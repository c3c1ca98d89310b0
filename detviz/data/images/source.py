"""`ImageSource`: the pixels behind an image table, wherever they are kept."""

import math
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz.data.images import tiffs
from detviz.data.images.decoding import Content, UnreadableImageError, image_size, is_tiff_content, open_image
from detviz.data.images.files import is_image, path_parts, stem_of
from detviz.data.images.records import ImageTable, image_names
from detviz.errors import InputError

__all__ = ["Crop", "ImageSource", "Window", "crop_by_windows"]

Window = Sequence[float]  # x1, y1, x2, y2 in the labels' pixels
LARGE = 16e6  # pixels
_DECODING = threading.Lock()


class Crop(NamedTuple):
    picture: Image.Image  # 8-bit RGB
    window: list[float]  # what it covers: the window asked for, within the image and out to whole pixels
    whole_detail: bool  # no closer look would show more
    coarse: bool = False  # it is sampled sparsely, because a very large TIFF has no overviews


class ImageSource(ABC):
    """Gives the pixels and the size of a row of an image table. `image_source` makes one from `images=`.

    An image that is missing or damaged raises UnreadableImageError, which says why, and spoils no other.
    Every method may be called from several threads.
    """

    folder: Path | None = None  # if the images are files on this computer
    is_local = False  # so that measuring a few of them costs next to nothing
    _last_large: tuple[Any, Image.Image] | None = None

    @property
    def address(self) -> Path | str | None:
        """What a saved report keeps: a path, or a URL without its credentials. None for a function."""
        return None

    @abstractmethod
    def content(self, images: ImageTable, row: int) -> AbstractContextManager[Content]:
        """The image as it is kept: a path, an open file, or pixels in memory."""

    def missing(self, images: ImageTable) -> list[int]:
        """The rows that are known to have no image here, without reading any."""
        return []

    def others(self, images: ImageTable) -> list[str]:
        """The images that lie among the table's and are not in it, named as the table would name them."""
        return []

    def size(self, images: ImageTable, row: int) -> tuple[int, int]:
        """The upright width and height of the image itself, whatever the table says."""
        with self._named(images, row) as content:
            return image_size(content)

    def sizes(self, images: ImageTable, rows: Iterable[int]) -> NDArray[np.float64]:
        """(n, 2), as `size`; NaN for an image that is missing or damaged."""

        def measure(row: int) -> tuple[float, float]:
            try:
                return self.size(images, row)
            except UnreadableImageError:
                return np.nan, np.nan

        return np.array(self._map(measure, rows), float).reshape(-1, 2)

    def picture(self, images: ImageTable, row: int, long_side: int | None = None) -> Image.Image:
        """The whole image in 8-bit RGB, at its own size or shrunk to at most `long_side` pixels."""
        whole = self.crop(images, row, None, long_side)
        assert whole is not None
        return whole.picture

    def crop(
        self, images: ImageTable, row: int, window: Window | None, long_side: int | None = None
    ) -> Crop | None:
        """A window of an image (all of it for None), shrunk like `picture`. None if it lies outside.

        The window is in the labels' pixels, to which a resized copy of the image is stretched.
        """
        longest = long_side or math.inf
        with self._named(images, row) as content:
            native = np.array(image_size(content), float)
            size = images.size[row] if (images.size[row] > 0).all() else native
            if is_tiff_content(content) and find_spec("rasterio"):
                with _as_raster(content) as raster:
                    if _needs_rasterio(raster):
                        levels = tiffs.raster_levels(raster)
                        return crop_by_windows(
                            lambda box, scale: tiffs.read_window(raster, box, scale, levels),
                            *(native, size, window, longest),
                        )
            low, high = _corners(window, size)
            if (high <= low).any():
                return None
            scale = min(longest / ((high - low) * native / size).max(), 1)
            if native.prod() > LARGE and scale > 0.5:
                picture = self._large(content, (images, row))
            else:
                picture = open_image(content, at_least=math.ceil(native.max() * scale))
        # Whole pixels of the decoded picture, so that neighbouring crops and shapes line up exactly.
        per_unit = np.array(picture.size) / size
        first, last = np.floor(low * per_unit), np.minimum(np.ceil(high * per_unit), picture.size)
        box = np.append(first, last).astype(np.int64)
        shrunk = tiffs.scaled(box, min(longest / (last - first).max(), 1))
        picture = picture.resize(
            shrunk, Image.Resampling.BICUBIC, (box[0], box[1], box[2], box[3]), reducing_gap=2
        )
        return Crop(picture, (box / np.tile(per_unit, 2)).tolist(), bool(scale == 1))

    @contextmanager
    def local_file(self, images: ImageTable, row: int) -> Iterator[Path]:
        """The image as a file on this computer. One that is kept elsewhere is there only within the block."""
        with self.content(images, row) as content:
            if isinstance(content, Path):
                yield content
                return
            with TemporaryDirectory(prefix="detviz-image-") as folder:
                name = self._file_name(images, row)
                if isinstance(content, Image.Image | np.ndarray):
                    open_image(content).save(path := Path(folder, f"{stem_of(name)}.png"), compress_level=1)
                else:
                    with (path := Path(folder, name if is_image(name) else f"{name}.jpg")).open("wb") as file:
                        shutil.copyfileobj(content, file)
                yield path

    def _file_name(self, images: ImageTable, row: int) -> str:
        return (path_parts(str(image_names(images)[row])) or ["image"])[-1]

    def _map(self, function: Callable[[int], Any], rows: Iterable[int]) -> list[Any]:
        return [function(row) for row in rows]

    @contextmanager
    def _named(self, images: ImageTable, row: int) -> Iterator[Content]:
        try:
            with self.content(images, row) as content:
                yield content
        except UnreadableImageError as error:
            raise UnreadableImageError(self._file_name(images, row), error.reason) from error.__cause__

    def _large(self, content: Content, key: Any) -> Image.Image:
        """A gallery asks for many crops of one large image at once, so the last one stays decoded."""
        with suppress(AttributeError):
            key = content, content.stat().st_mtime_ns  # type: ignore[union-attr]
        with _DECODING:
            if self._last_large is None or self._last_large[0] != key:
                self._last_large = key, open_image(content)
            return self._last_large[1]


def crop_by_windows(
    read: Callable[[tiffs.Box, float], tuple[Image.Image, bool]],
    native: NDArray[np.float64],
    size: NDArray[np.float64],
    window: Window | None,
    long_side: float,
) -> Crop | None:
    """As `ImageSource.crop`, for a raster of `native` size that is never read whole."""
    low, high = _corners(window, size) * (native / size)
    if (high <= low).any():
        return None
    box = np.append(np.floor(low), np.ceil(np.minimum(high, native))).astype(np.int64)
    scale = min(long_side / (box[2:] - box[:2]).max(), 1)
    picture, coarse = read(box, scale)
    return Crop(picture, (box * np.tile(size / native, 2)).tolist(), bool(scale == 1), coarse)


@contextmanager
def _as_raster(content: Any) -> Iterator[Any]:
    if not isinstance(content, Path):
        content.seek(0)
    try:
        with tiffs.opened(content) as raster:
            yield raster
    except InputError as error:
        raise UnreadableImageError("The image", "cannot be read as an image: the TIFF is damaged") from error


def _needs_rasterio(raster: Any) -> bool:
    """Whether a TIFF is too large for Pillow, or has bands that Pillow lacks."""
    is_plain = raster.count in (1, 3) and raster.dtypes[0] == "uint8" and not raster.crs
    return not is_plain or raster.width * raster.height > LARGE


def _corners(window: Window | None, size: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.clip(np.reshape((0, 0, *size) if window is None else window, (2, 2)), 0, size)
