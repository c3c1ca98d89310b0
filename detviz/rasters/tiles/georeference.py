"""Where a raster's pixels lie on the Earth."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.extras import require
from detviz.data.images.tiffs import opened

__all__ = ["DECIMALS", "Georeference", "read_header"]

DECIMALS = 6  # of a pixel; what lies beyond is the rounding of map coordinates in the millions


@dataclass(frozen=True, eq=False)
class Georeference:
    crs: Any  # rasterio's
    matrix: NDArray[np.float64]  # (3, 3), from (column, row, 1) to map coordinates

    def to_map(self, polygons: Any) -> Any:
        """Geometries in pixels as a GeoSeries."""
        placed = require("shapely").transform(polygons, lambda xy: xy @ self.matrix[:2, :2].T + self.origin)
        return require("geopandas").GeoSeries(placed, crs=self.crs)

    def to_pixels(self, series: Any) -> NDArray[np.object_]:
        """A GeoSeries in any coordinate system as geometries in pixels."""
        return require("shapely").transform(series.to_crs(self.crs).to_numpy(), self.pixels_at)

    def pixels_at(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        # A point that the projection cannot reach is infinite; far away serves as well and is a number.
        offsets = np.clip(points - self.origin, -1e12, 1e12)
        return (offsets @ np.linalg.inv(self.matrix[:2, :2]).T).round(DECIMALS)

    @property
    def origin(self) -> NDArray[np.float64]:
        return self.matrix[:2, 2]

    def pixel_area(self) -> float:
        """In square metres on the ground; NaN in a coordinate system that is not of the Earth."""
        if not (self.crs.is_projected or self.crs.is_geographic):
            return np.nan
        sample = self.to_map([require("shapely").box(0, 0, 100, 100)]).to_crs(4326)
        on_ground = abs(sample.crs.get_geod().geometry_area_perimeter(sample[0])[0]) / 100**2
        if self.crs.is_geographic:
            return on_ground
        # A local projection's own metres are what its users measure in; Web Mercator's are not.
        on_map = abs(np.linalg.det(self.matrix[:2, :2])) * self.crs.linear_units_factor[1] ** 2
        return float(on_map if abs(on_map / on_ground - 1) < 0.01 else on_ground)


def read_header(path: Path) -> tuple[tuple[int, int], Georeference | None]:
    """A TIFF's width and height, and its georeference if it has one."""
    with opened(path) as dataset:
        placed = dataset.crs and not dataset.transform.is_identity
        matrix = np.array(tuple(dataset.transform)).reshape(3, 3)
        return (dataset.width, dataset.height), Georeference(dataset.crs, matrix) if placed else None
