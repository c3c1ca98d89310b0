"""Merged predictions as a GeoPackage."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.extras import require
from detviz._support.files import PathLike, atomic_write
from detviz.data.readers import read
from detviz.errors import InputError
from detviz.rasters import shapes
from detviz.rasters.inputs.fields import fields_of, with_shapes
from detviz.rasters.inputs.labels import raster_rows
from detviz.rasters.tiles.reading import read_tiles

__all__ = ["to_geopackage"]

LAYER = "detviz_predictions"
IN_PIXELS = ["x", "y", "width", "height", "segmentation", "obb", "image_id", "file_name"]


def to_geopackage(
    merged: pd.DataFrame, tiles: Any, path: PathLike, *, images: Any = None, crs: Any = None
) -> Path:
    """Write a table of `merge_tiles` on the map, in `crs` or else in the first raster's coordinate system."""
    geopandas, target = require("geopandas"), Path(path).expanduser()
    _check_target(target)
    layout = read_tiles(tiles, images)
    places = [raster.located("its predictions have no place on a map") for raster in layout.rasters]
    predicted = with_shapes(read(merged), fields_of(merged), "auto")
    polygons = shapes.polygons_of(shapes.with_polygons(predicted.boxes))
    rows = raster_rows(predicted, layout) if len(merged) else np.full(len(places), -1)
    if len(unknown := np.setdiff1d(predicted.boxes.image, rows)):
        raise InputError(
            f"{len(unknown):,} rasters of the table have no tile in {layout.source}. Pass the same tiles."
        )
    layers = []
    for raster, place, row in zip(layout.rasters, places, rows, strict=True):
        own = np.flatnonzero(predicted.boxes.image == row)
        at = own if predicted.boxes.position is None else predicted.boxes.position[own]
        columns = merged.iloc[at].drop(columns=IN_PIXELS, errors="ignore").reset_index(drop=True)
        geometry = place.to_map(polygons[own]).to_crs(crs or places[0].crs)
        layers.append(geopandas.GeoDataFrame(columns.assign(raster=raster.name), geometry=geometry))
    with atomic_write(target) as draft:
        pd.concat(layers, ignore_index=True).to_file(draft, layer=LAYER, driver="GPKG")
    return target


def _check_target(path: Path) -> None:
    """An earlier export may be replaced, but not somebody's labels."""
    if path.suffix.lower() != ".gpkg":
        raise InputError(f"{path}: the name of a GeoPackage ends in .gpkg.")
    try:
        ours = not path.exists() or require("geopandas").list_layers(path)["name"].tolist() == [LAYER]
    except require("pyogrio.errors").DataSourceError:
        ours = False
    if not ours:
        raise InputError(
            f"{path} exists and is not an export of detviz's. Choose another name, or remove it."
        )
