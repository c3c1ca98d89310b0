"""The pictures of several data sets' rasters, and of their tiles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import Images
from detviz.rasters.surveys import Survey
from detviz.rasters.tiles import tile_rows
from detviz.widgets.pixels import Pixels, Region, Window

__all__ = ["SurveyPixels"]

NO_PICTURES = "No pictures. Pass the folder that holds the rasters as images=."


class Place(NamedTuple):
    pixels: Pixels | None
    row: int
    corner: NDArray[np.float64] | None = None  # of a tile that is a window of that image


class SurveyPixels(Pixels):
    """The rasters of each data set in turn, then any `tiles` of each. A data set has its own folder."""

    def __init__(self, surveys: list[Survey], tiles: Sequence[Images] = ()) -> None:
        parts = [Pixels.of(survey.paired) for survey in surveys]
        self._places = [Place(part, row) for part in parts for row in range(len(part.sizes))]
        self.rasters = len(self._places)
        sizes = [part.sizes for part in parts]
        for survey, part, images in zip(surveys, parts, tiles, strict=False):
            rows, _ = tile_rows(images, survey.layout, "tile_ground_truth")
            places = _tile_places(survey, part)
            self._places += [places.get(row, Place(None, row)) for row in rows.tolist()]
            sizes.append(survey.layout.tiles.size[rows])
        folder = next((part.folder for part in parts if part.folder), None)
        super().__init__(folder, [name for part in parts for name in part.file_names], np.vstack(sizes))

    def region(self, image: int, window: Window | None, long_side: int) -> Region:
        pixels, row, corner = self._places[image]
        if pixels is None or pixels.folder is None:
            return Region(problem=NO_PICTURES)
        if corner is None:
            return pixels.region(row, window, long_side)
        shift, whole = np.tile(corner, 2), np.tile(self.sizes[image], 2)
        within = whole * [0, 0, 1, 1] if window is None else np.clip(window, 0, whole)
        region = pixels.region(row, (within + shift).tolist(), long_side)
        return region._replace(window=(region.window - shift).tolist()) if region.window else region


def _tile_places(survey: Survey, rasters: Pixels) -> dict[int, Place]:
    """By the layout's rows: a tile's own file, or else its window of the raster."""
    layout = survey.layout
    if layout.tiles.file_name is not None:
        files = Pixels(layout.folder, layout.tiles.file_name.tolist(), layout.tiles.size)
        return {row: Place(files, row) for row in range(len(layout.tiles))}
    return {
        tile: Place(rasters, image, layout.window[tile, :2])
        for image, raster in enumerate(survey.rasters)
        for tile in raster.tiles.tolist()
    }
