"""The pictures of a data set's rasters, and of their tiles."""

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import Images
from detviz.rasters.inputs.sites import Site
from detviz.rasters.tiles.reading import tile_rows
from detviz.widgets.pixels import Pixels, Region, Window

__all__ = ["raster_pixels", "tile_pixels"]

NO_PICTURES = Region(problem="No pictures. Pass the folder that holds the rasters as images=.")


class _Files(Pixels):
    without_source = NO_PICTURES.problem


class _Windows(Pixels):
    """Tiles without files of their own, which are cut from their rasters."""

    def __init__(self, site: Site, rows: NDArray[np.int32]) -> None:
        self._rasters, self._corners = raster_pixels(site), site.layout.window[rows, :2]
        raster_of = np.full(len(site.layout.tiles), -1)
        for image, raster in enumerate(site.rasters):
            raster_of[raster.tiles] = image
        self._raster_of = raster_of[rows].tolist()
        super().__init__(self._rasters.source, (), site.layout.tiles.size[rows])

    def region(self, image: int, window: Window | None, long_side: int) -> Region:
        if self._raster_of[image] < 0:
            return NO_PICTURES
        shift, whole = np.tile(self._corners[image], 2), np.tile(self.sizes[image], 2)
        within = whole * [0, 0, 1, 1] if window is None else np.clip(window, 0, whole)
        region = self._rasters.region(self._raster_of[image], (within + shift).tolist(), long_side)
        return region._replace(window=(region.window - shift).tolist()) if region.window else region


def raster_pixels(site: Site) -> Pixels:
    return _Files.of(site.data)


def tile_pixels(site: Site, images: Images) -> Pixels:
    """In the order of `images`, the tiles of a tile-level report."""
    tiles, (rows, _) = site.layout.tiles, tile_rows(images, site.layout, "tile_ground_truth")
    if tiles.file_name is None:
        return _Windows(site, rows)
    return _Files(site.layout.image_source, tiles.file_name[rows].tolist(), tiles.size[rows])
