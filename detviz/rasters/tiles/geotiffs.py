"""A folder of GeoTIFF tiles: each is placed by its own transform."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.data.images.tiffs import TIFF_SUFFIXES
from detviz.data.tables import Images, to_corners
from detviz.errors import InputError, a_few
from detviz.rasters.tiles.edges import hull
from detviz.rasters.tiles.georeference import DECIMALS, Georeference, read_header
from detviz.rasters.tiles.layout import Layout, Raster

__all__ = ["read_geotiffs"]

# CanopyRS's convention: {product}_tile_{area}_{gr0p045 or sf1p0}_{column}_{row}, the area being optional.
TILE_NAME = re.compile(r"(?P<product>.+)_tile_(?:.+_)?(?:gr|sf)\d+p\d+_(?P<x>-?\d+)_(?P<y>-?\d+)(?:_\d+)*")


def read_geotiffs(folder: Path) -> Layout:
    """Tiles belong to the raster that their name states, or else to one that is named after their folder."""
    paths = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in TIFF_SUFFIXES and not path.name.startswith(".")
    )
    if not paths:
        raise InputError(f"{folder}: holds no .tif file. Pass a folder of GeoTIFF tiles or a table of tiles.")
    stems = pd.Index([path.stem for path in paths], dtype=object)
    if stems.has_duplicates:
        raise InputError(
            f"{folder}: several tiles are named {a_few(stems[stems.duplicated()].unique())}, so predictions "
            "cannot tell them apart. Rename them, or pass each folder as a data set of its own."
        )
    sizes, places = zip(*map(_placed_header, paths), strict=True)
    size, named = np.array(sizes, float), [TILE_NAME.fullmatch(stem) for stem in stems]
    products = [
        name["product"] if name else path.parent.name for name, path in zip(named, paths, strict=True)
    ]
    raster, names = pd.factorize(np.array(products, object))

    window, rasters = np.empty((len(paths), 4)), []
    for number, name in enumerate(names):
        rows = np.flatnonzero(raster == number).astype(np.int32)
        starts = [[int(match["x"]), int(match["y"])] for row in rows if (match := named[row])]
        window[rows], place = _mosaic({paths[row]: places[row] for row in rows}, size[rows], starts)
        rasters.append(Raster(name, rows, hull(to_corners(window[rows])), place, place.pixel_area()))
    file_names = np.array([path.relative_to(folder).as_posix() for path in paths], object)
    return Layout(
        tiles=Images(size, file_name=file_names),
        raster=raster.astype(np.int32),
        window=window,
        rasters=rasters,
        raster_images=Images(np.ceil([each.extent[2:] for each in rasters]), file_name=names + ".tif"),
        source=str(folder),
        folder=folder,
    )


def _placed_header(path: Path) -> tuple[tuple[int, int], Georeference]:
    size, place = read_header(path)
    if place is None:
        raise InputError(
            f"{path}: has no coordinate system or no transform, so its place on the raster is unknown. "
            "Georeference it, or pass a table of the tiles' pixel offsets."
        )
    return size, place


def _mosaic(
    places: dict[Path, Georeference], size: NDArray[np.float64], starts: list[list[int]]
) -> tuple[NDArray[np.float64], Georeference]:
    """The tiles' windows on a grid of the first tile's pixels, and that grid's georeference.

    `starts` holds the column and row that each tile's name states, if the names do.
    """
    (first_path, first), *_ = places.items()
    scale = np.empty((len(places), 2))
    for row, (path, place) in enumerate(places.items()):
        if place.crs != first.crs:
            raise InputError(
                f"{path} is in {place.crs}, but {first_path.name} of the same raster is in {first.crs}. "
                "Reproject the tiles of a raster to one coordinate system."
            )
        relative = np.linalg.solve(first.matrix[:2, :2], place.matrix[:2, :2]).round(9)
        scale[row] = relative.diagonal()
        if relative[0, 1] or relative[1, 0] or scale[row].min() <= 0:
            raise InputError(
                f"{path} is turned or flipped against {first_path.name} of the same raster. "
                "Warp the tiles of a raster to one orientation."
            )
    offset = first.pixels_at(np.array([place.origin for place in places.values()]))
    # The name says where the raster's own pixels begin, which labels in pixels count from. A tile may
    # begin before them, and then has a negative window.
    origin = offset.min(axis=0)
    if len(starts) == len(places):
        origin = np.minimum(origin - np.min(starts, axis=0).clip(max=0), np.negative(starts[0]))
    matrix = first.matrix.copy()
    matrix[:, 2] = first.matrix @ [*origin, 1]
    return np.hstack([(offset - origin).round(DECIMALS), size * scale]), Georeference(first.crs, matrix)
