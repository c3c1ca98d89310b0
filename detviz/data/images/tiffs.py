"""TIFFs through rasterio, which reads any depth and number of bands, and a large one window by window."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz._support.extras import require
from detviz.data.images.levels import Levels, as_picture, levels_of
from detviz.errors import InputError

__all__ = [
    "MOST_DECODED",
    "TIFF_SUFFIXES",
    "Box",
    "is_tiff",
    "opened",
    "raster_levels",
    "read_window",
    "scaled",
]

TIFF_SUFFIXES = (".tif", ".tiff")
MOST_DECODED = 200e6  # pixels for one picture, which take a few seconds
_FILTERS = threading.Lock()  # warning filters are shared between threads

Box = NDArray[np.int64]  # x1, y1, x2, y2 in whole pixels


def is_tiff(path: PurePath) -> bool:
    """Whether rasterio is to read this file. Without rasterio, a TIFF is a picture like any other."""
    return path.suffix.lower() in TIFF_SUFFIXES and find_spec("rasterio") is not None


@contextmanager
def opened(file: Path | IO[bytes], mode: str = "r", **profile: Any) -> Iterator[Any]:
    """A TIFF as rasterio's data set. No other driver is tried, since some follow links to other files."""
    rasterio = require("rasterio")
    try:
        with _FILTERS, warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            dataset = rasterio.open(file, mode, driver="GTiff", **profile)
        with dataset as raster:
            yield raster
    except rasterio.errors.RasterioIOError as error:
        raise InputError(f"{file}: cannot be read as a TIFF ({error}). Replace or remove it.") from error


def read_window(
    raster: Any, box: Box, scale: float, levels: Levels | None, budget: float = MOST_DECODED
) -> tuple[Image.Image, bool]:
    """The box at this scale, from the nearest overview; and whether the lack of one left it coarse."""
    values, coarse = _values(raster, box, scale, budget)
    return as_picture(values, levels), coarse


def raster_levels(raster: Any) -> Levels | None:
    """Those of the whole raster, so that all its windows look alike. None for 8 bits, which need none."""
    if raster.dtypes[0] == "uint8":
        return None
    path = Path(raster.name)
    return _file_levels(path, path.stat().st_mtime_ns) if path.is_file() else _sampled_levels(raster)


def scaled(box: Box, scale: float) -> tuple[int, int]:
    """The box's width and height at this scale, each at least one pixel."""
    width, height = np.maximum(((box[2:] - box[:2]) * scale).round(), 1).astype(int).tolist()
    return width, height


@lru_cache(maxsize=64)
def _file_levels(path: Path, _modified: int) -> Levels:
    with opened(path) as raster:
        return _sampled_levels(raster)


def _sampled_levels(raster: Any) -> Levels:
    whole = np.array([0, 0, raster.width, raster.height])
    return levels_of(_values(raster, whole, min(256 / whole.max(), 1), MOST_DECODED / 4)[0].compressed())


def _values(raster: Any, box: Box, scale: float, budget: float) -> tuple[np.ma.MaskedArray, bool]:
    """Red, green and blue, or one grey band."""
    enums = require("rasterio.enums")
    colors = [enums.ColorInterp[name] for name in ("red", "green", "blue")]
    named = [raster.colorinterp.index(color) + 1 for color in colors if color in raster.colorinterp]
    bands = named if len(named) == 3 else [1, 2, 3] if raster.count >= 3 else [1]
    factor = max([1, *(each for each in raster.overviews(1) if each * scale <= 1)])
    area = float(np.prod(np.maximum(box[2:] - box[:2], 1), dtype=float))
    coarse = area / factor**2 > budget
    if coarse:  # sample so sparsely that few blocks are touched: one per pixel, or one strip per row
        rows, columns = raster.block_shapes[0]
        blocks = budget / (rows * columns)
        scale = min(scale, blocks / (box[3] - box[1]) if columns == raster.width else (blocks / area) ** 0.5)
    width, height = scaled(box, scale)
    values = raster.read(
        bands,
        window=((box[1], max(box[3], box[1] + 1)), (box[0], max(box[2], box[0] + 1))),
        out_shape=(len(bands), height, width),
        resampling=enums.Resampling.nearest if coarse else enums.Resampling.average,
    )
    return np.ma.MaskedArray(values, values == raster.nodata), bool(coarse)
