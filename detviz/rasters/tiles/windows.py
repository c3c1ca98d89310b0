"""Pictures of parts of a raster that is never read whole: one large TIFF, or its GeoTIFF tiles."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz._support.extras import require
from detviz.data.tables import to_corners
from detviz.rasters.tiles.georeference import opened
from detviz.rasters.tiles.layout import Layout, Raster

__all__ = ["read_mosaic", "read_window"]

MOST_DECODED = 200e6  # pixels for one picture, which take a few seconds
BLANK = "#2b303b"

Box = NDArray[np.int64]  # x1, y1, x2, y2 in whole pixels


def read_window(path: Path, box: Box, scale: float, budget: float = MOST_DECODED) -> tuple[Image.Image, bool]:
    """The box at this scale, from the nearest overview; and whether the lack of one left it coarse."""
    with opened(path) as raster:
        return _read(raster, box, scale, budget, _range_of(path, path.stat().st_mtime_ns))


def read_mosaic(layout: Layout, raster: Raster, box: Box, scale: float) -> tuple[Image.Image, bool]:
    """As `read_window`, from the tiles that the box meets."""
    assert layout.folder is not None
    assert layout.tiles.file_name is not None
    canvas = Image.new("RGB", _scaled(box, scale), BLANK)
    frames = to_corners(layout.window[raster.tiles])
    seen = np.clip(frames, np.tile(box[:2], 2), np.tile(box[2:], 2))
    places = ((seen - np.tile(box[:2], 2)) * scale).round().astype(int)
    first = layout.folder / layout.tiles.file_name[raster.tiles[len(frames) // 2]]
    levels, blank = _range_of(first, first.stat().st_mtime_ns), np.ones(canvas.size[::-1], bool)
    # Overlapping tiles repeat each other, so only those that fill a blank are read.
    needed = []
    for row in np.argsort(-(places[:, 2:] - places[:, :2]).prod(axis=1), kind="stable"):
        left, top, right, bottom = places[row]
        if blank[top:bottom, left:right].any():
            blank[top:bottom, left:right] = False
            needed.append(row)
    coarse = False
    for row in needed:
        tile, size = raster.tiles[row], tuple(places[row, 2:] - places[row, :2])
        zoom = layout.window[tile, 2:] / layout.tiles.size[tile]
        within = ((seen[row] - np.tile(frames[row, :2], 2)) / np.tile(zoom, 2)).round().astype(int)
        with opened(layout.folder / layout.tiles.file_name[tile]) as file:
            piece, rough = _read(file, within, min(scale * zoom[0], 1), MOST_DECODED / len(needed), levels)
        canvas.paste(piece.resize(size), tuple(places[row, :2]))
        coarse |= rough
    return canvas, coarse


def _read(
    raster: Any, box: Box, scale: float, budget: float, levels: tuple[float, float] | None
) -> tuple[Image.Image, bool]:
    values, coarse = _values(raster, box, scale, budget)
    if levels is not None:
        low, high = levels
        values = np.nan_to_num((np.ma.filled(values.astype(float), low) - low) * (255 / (high - low))).clip(
            0, 255
        )
    bands = [Image.fromarray(band) for band in np.asarray(values, np.uint8)]
    return Image.merge("RGB", (bands * 3)[:3]), coarse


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
    width, height = _scaled(box, scale)
    values = raster.read(
        bands,
        window=((box[1], max(box[3], box[1] + 1)), (box[0], max(box[2], box[0] + 1))),
        out_shape=(len(bands), height, width),
        resampling=enums.Resampling.nearest if coarse else enums.Resampling.average,
    )
    return np.ma.MaskedArray(values, values == raster.nodata), bool(coarse)


@lru_cache(maxsize=64)
def _range_of(path: Path, _modified: int) -> tuple[float, float] | None:
    """The values shown as black and white, alike in every window; None for 8 bits, which need none."""
    with opened(path) as raster:
        if raster.dtypes[0] == "uint8":
            return None
        whole = np.array([0, 0, raster.width, raster.height])
        sample = _values(raster, whole, min(256 / whole.max(), 1), MOST_DECODED / 4)[0].compressed()
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, [1, 99]) if sample.size else (0, 1)
    return float(low), float(high if high > low else low + 1)


def _scaled(box: Box, scale: float) -> tuple[int, int]:
    width, height = np.maximum(((box[2:] - box[:2]) * scale).round(), 1).astype(int).tolist()
    return width, height
