"""Regions of the images, read on demand and sent through the kernel."""

import io
import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz.data.images.files import find_image, image_size, open_image, stem_of
from detviz.data.tables import EvaluationData
from detviz.errors import InputError
from detviz.rasters.tiles.georeference import is_tiff, opened
from detviz.rasters.tiles.geotiffs import read_geotiffs
from detviz.rasters.tiles.layout import Layout, Raster
from detviz.rasters.tiles.windows import read_mosaic, read_window
from detviz.widgets.shell.recent import Recent

__all__ = ["Pixels", "Region"]

Window = Sequence[float]  # x1, y1, x2, y2 in the annotations' pixels
UNREADABLE = (OSError, ValueError, SyntaxError, InputError, Image.DecompressionBombError)
LARGE = 16e6  # pixels
NO_OVERVIEWS = "Zoom in for detail. Overviews would make the whole view sharp: build them with gdaladdo."
TOO_LARGE = " To view one this large, save it as a TIFF with overviews, and pip install rasterio."


class Region(NamedTuple):
    jpeg: bytes = b""
    window: Window = ()  # what the picture covers
    whole_detail: bool = False  # no closer look would show more
    problem: str = ""  # why there is no picture


class Pixels:
    """The pictures behind an image table. A missing or damaged file spoils only its own regions.

    A large TIFF is read by windows and overviews, and a raster without a file is pieced from its tiles.
    """

    def __init__(self, folder: Path | None, file_names: Sequence[str], sizes: NDArray[np.float64]) -> None:
        self.folder, self.file_names, self.sizes = folder, file_names, sizes
        self._decoded: Recent[Image.Image] = Recent(1)
        self._decoding = threading.Lock()

    @classmethod
    def of(cls, data: EvaluationData) -> "Pixels":
        names = data.image_ids if data.images.file_name is None else data.images.file_name
        return cls(data.image_folder, names.tolist(), data.images.size)

    def region(self, image: int, window: Window | None, long_side: int) -> Region:
        """A window of an image (all of it for None), at most `long_side` pixels long."""
        if self.folder is None:
            return Region(
                problem='No image folder. Pass images="path/to/images" to evaluate() to see the pictures.'
            )
        name = str(self.file_names[image])
        try:
            if (path := find_image(self.folder, name)) is not None:
                return self._read(path, self.sizes[image], window, long_side)
            if (mosaic := self._mosaics.get(stem_of(name))) is not None:
                size = np.fmax(self.sizes[image], mosaic[1].extent[2:])
                return _windowed(partial(read_mosaic, *mosaic), size, size, window, long_side)
            return Region(problem=f"{Path(name).name} is not in the image folder.")
        except UNREADABLE:
            too_large = self.sizes[image].prod() > 10 * LARGE and not is_tiff(Path(name))
            return Region(
                problem=f"{Path(name).name} cannot be read as an image.{TOO_LARGE * bool(too_large)}"
            )

    @cached_property
    def _mosaics(self) -> dict[str, tuple[Layout, Raster]]:
        """By name, the rasters of which the folder holds GeoTIFF tiles."""
        try:
            layout = read_geotiffs(self.folder or Path())
        except (InputError, ImportError):
            return {}
        return {raster.name: (layout, raster) for raster in layout.rasters}

    def _read(self, path: Path, stated: NDArray[np.float64], window: Window | None, long_side: int) -> Region:
        native, by_windows = _measure(path)
        size = stated if (stated > 0).all() else native  # a resized copy is stretched to fit its labels
        if by_windows:
            return _windowed(partial(read_window, path), native, size, window, long_side)
        low, high = _corners(window, size)
        if (high <= low).any():
            return Region()
        scale = min(long_side / ((high - low) * native / size).max(), 1)
        if native.prod() > LARGE and scale > 0.5:
            with self._decoding:  # a gallery asks for many crops of it at once
                picture = self._decoded.get((path, path.stat().st_mtime_ns), lambda: open_image(path))
        else:
            picture = open_image(path, at_least=math.ceil(native.max() * scale))
        # Whole pixels of the decoded picture, so that neighbouring regions and shapes line up exactly.
        per_unit = np.array(picture.size) / size
        first, last = np.floor(low * per_unit), np.minimum(np.ceil(high * per_unit), picture.size)
        picture = picture.crop((*first, *last))
        picture.thumbnail((long_side, long_side), Image.Resampling.BICUBIC)
        return Region(
            _jpeg(picture), [*(first / per_unit).tolist(), *(last / per_unit).tolist()], bool(scale == 1)
        )


def _measure(path: Path) -> tuple[NDArray[np.float64], bool]:
    """A file's size, and whether it is a TIFF that is too large for Pillow or has bands that Pillow lacks."""
    if is_tiff(path):
        with opened(path) as raster:
            if raster.width * raster.height > LARGE or raster.crs or raster.count not in (1, 3):
                return np.array([raster.width, raster.height], float), True
    return np.array(image_size(path), float), False


def _windowed(
    read: Callable[[NDArray[np.int64], float], tuple[Image.Image, bool]],
    native: NDArray[np.float64],
    size: NDArray[np.float64],
    window: Window | None,
    long_side: int,
) -> Region:
    low, high = _corners(window, size) * (native / size)
    if (high <= low).any():
        return Region()
    box = np.append(np.floor(low), np.ceil(np.minimum(high, native))).astype(np.int64)
    scale = min(long_side / (box[2:] - box[:2]).max(), 1)
    picture, coarse = read(box, scale)
    covered = (box * np.tile(size / native, 2)).tolist()
    return Region(_jpeg(picture), covered, bool(scale == 1), NO_OVERVIEWS if coarse else "")


def _corners(window: Window | None, size: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.clip(np.reshape((0, 0, *size) if window is None else window, (2, 2)), 0, size)


def _jpeg(picture: Image.Image) -> bytes:
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=85)
    return encoded.getvalue()
