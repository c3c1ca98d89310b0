"""Rasters, and where each tile lies on its raster."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detviz.data.annotations import Annotations
from detviz.data.images.stores import FolderImages
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError, remedy
from detviz.rasters.tiles.georeference import Georeference

__all__ = ["Layout", "Raster"]


@dataclass(frozen=True, eq=False)
class Raster:
    name: str
    tiles: NDArray[np.int32]  # rows of the layout's tiles
    extent: NDArray[np.float64]  # left, top, right and bottom in pixels: as stated, or else of its tiles
    georeference: Georeference | None = None
    pixel_area: float = np.nan  # square metres
    path: Path | None = None  # of the whole raster, if there is such a file
    size_is_stated: bool = False

    def located(self, need: str) -> Georeference:
        """The georeference, or the error that says what cannot be done without one."""
        if self.georeference is None:
            raise InputError(
                f"Raster {self.name!r} has no coordinate system, so {need}. ",
                remedy(
                    "Pass the tiles as a folder of GeoTIFFs, or pass {images} with the folder that holds "
                    "the raster as a GeoTIFF."
                ),
            )
        return self.georeference


@dataclass(frozen=True, eq=False)
class Layout:
    """The tiles of one data set."""

    tiles: Images  # their ids, file names and sizes in their own pixels
    raster: NDArray[np.int32]  # per tile, an index into `rasters`
    window: NDArray[np.float64]  # (tiles, 4): x, y, width and height in the raster's pixels
    rasters: list[Raster]
    raster_images: Images  # the same rasters, as ground truth knows them
    source: str  # for messages
    folder: Path | None = None  # that file names are relative to

    @property
    def scale(self) -> NDArray[np.float64]:
        """(tiles, 2): raster pixels per tile pixel."""
        return self.window[:, 2:] / self.tiles.size

    @property
    def image_source(self) -> FolderImages | None:
        return None if self.folder is None else FolderImages(self.folder)

    def unlabelled(self, geometry: str = "box") -> Annotations:
        """The tiles as a data set without boxes."""
        none = Boxes(np.empty(0, np.int32), np.empty(0, np.int32), np.empty((0, 4)))
        return Annotations(
            self.tiles, Classes(), none, image_source=self.image_source, label=self.source, geometry=geometry
        )
