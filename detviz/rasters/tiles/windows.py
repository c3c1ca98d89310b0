"""Pictures of a raster that has no file of its own, pieced from its GeoTIFF tiles."""

import math
from functools import cached_property, partial

import numpy as np
from PIL import Image

from detviz.data.images.decoding import UnreadableImageError
from detviz.data.images.files import stem_of
from detviz.data.images.records import ImageTable, image_names
from detviz.data.images.source import Crop, Window, crop_by_windows
from detviz.data.images.stores import FolderImages
from detviz.data.images.tiffs import MOST_DECODED, Box, opened, raster_levels, read_window, scaled
from detviz.data.tables import to_corners
from detviz.errors import InputError
from detviz.rasters.tiles.geotiffs import read_geotiffs
from detviz.rasters.tiles.layout import Layout, Raster

__all__ = ["MosaicImages"]

BLANK = "#2b303b"


class MosaicImages(FolderImages):
    """A folder of images, in which a raster may also lie as its tiles."""

    def crop(
        self, images: ImageTable, row: int, window: Window | None, long_side: int | None = None
    ) -> Crop | None:
        name = str(image_names(images)[row])
        if self._paths(images, row) or (mosaic := self._mosaics.get(stem_of(name))) is None:
            return super().crop(images, row, window, long_side)
        size = np.fmax(images.size[row], mosaic[1].extent[2:])
        try:
            return crop_by_windows(partial(_read_mosaic, *mosaic), size, size, window, long_side or math.inf)
        except InputError as error:
            raise UnreadableImageError(name, "has a tile that is missing or damaged") from error

    @cached_property
    def _mosaics(self) -> dict[str, tuple[Layout, Raster]]:
        try:
            layout = read_geotiffs(self.folder)
        except (InputError, ImportError):
            return {}
        return {raster.name: (layout, raster) for raster in layout.rasters}


def _read_mosaic(layout: Layout, raster: Raster, box: Box, scale: float) -> tuple[Image.Image, bool]:
    """As `read_window`, from the tiles that the box meets."""
    assert layout.folder is not None
    assert layout.tiles.file_name is not None
    canvas = Image.new("RGB", scaled(box, scale), BLANK)
    frames = to_corners(layout.window[raster.tiles])
    seen = np.clip(frames, np.tile(box[:2], 2), np.tile(box[2:], 2))
    places = ((seen - np.tile(box[:2], 2)) * scale).round().astype(int)
    with opened(layout.folder / layout.tiles.file_name[raster.tiles[len(frames) // 2]]) as middle:
        levels = raster_levels(middle)
    blank = np.ones(canvas.size[::-1], bool)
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
            piece, rough = read_window(
                file, within, min(scale * zoom[0], 1), levels, MOST_DECODED / len(needed)
            )
        canvas.paste(piece.resize(size), tuple(places[row, :2]))
        coarse |= rough
    return canvas, coarse
