"""Labels and areas of interest from GeoPackage, GeoJSON or a GeoDataFrame, brought into raster pixels."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import as_flags, distinct_ids
from detviz._support.extras import require
from detviz.data.annotations import Annotations, Origin
from detviz.data.joining.selection import POOLED_NAME
from detviz.data.readers.headings import CLASS_ID, CLASS_NAME, CLASS_NAME_OR_ID, CROWD, headings_for
from detviz.data.tables import Boxes, Classes
from detviz.errors import InputError, a_few
from detviz.geometry import MASK
from detviz.rasters import shapes
from detviz.rasters.tiles.layout import Layout, Raster

__all__ = ["is_vector", "read_vector_labels", "read_vector_regions"]

SUFFIXES = (".gpkg", ".geojson")


def is_vector(source: Any) -> bool:
    if isinstance(source, dict):
        return str(source.get("type")) == "FeatureCollection"
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "to_crs")
    path = Path(source).expanduser()
    if path.suffix.lower() == ".json" and path.is_file():
        with path.open("rb") as file:
            return b'"FeatureCollection"' in file.read(4096)
    return bool(_files_in(path)) if path.is_dir() else path.suffix.lower() in SUFFIXES


def read_vector_labels(source: Any, layout: Layout) -> Annotations:
    """Each raster's labels are those that belong to its extent. They keep their row number as their id."""
    parts, notices = [], []
    features: dict[str, set[int]] = {}
    for number, where, table, near in _by_raster(source, layout):
        extent = require("shapely").box(*layout.rasters[number].extent)
        own = near[shapes.share_inside(near.to_numpy(), extent)[0] >= shapes.LEAST_INSIDE]
        features.setdefault(where, set()).update(table.index)
        parts.append(_attributes(table, where).loc[own.index].assign(image=number, shape=own, where=where))
    labels = pd.concat(parts)
    for where, rows in features.items():
        outside = len(rows) - labels.index[labels["where"] == where].nunique()
        if outside and outside == len(rows):
            raise InputError(
                f"{where}: no label lies on the tiles of {layout.source}. Check its coordinate system."
            )
        if outside:
            notices.append(
                f"{outside:,} of {len(rows):,} labels in {where} lie outside the tiles and are left out."
            )

    key = next(
        (name for name in ("name", "category_id") if name in labels and labels[name].notna().all()), None
    )
    codes, values = pd.factorize(labels[key] if key else np.full(len(labels), POOLED_NAME), sort=True)
    polygons = labels["shape"].to_numpy(object, copy=True)  # shapely refuses a read-only view
    boxes = Boxes(
        image=labels["image"].to_numpy(np.int32),
        label=codes.astype(np.int32),
        xywh=shapes.envelopes(polygons),
        id=labels.index.to_numpy(),
        crowd=labels["crowd"].to_numpy(bool),
        shape=MASK.parse(shapes.to_coco(polygons), "Label {}".format),
    )
    classes = (
        Classes(id=np.asarray(values)) if key == "category_id" else Classes(name=np.asarray(values, object))
    )
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    name, label = (None, "ground_truth") if path is None else (path.stem, str(path))
    return Annotations(
        layout.raster_images,
        classes,
        boxes,
        notices=tuple(notices),
        format="polygons",
        path=path,
        name=name,
        label=label,
        origin=Origin(label, "feature", boxes.id),
    )


def read_vector_regions(source: Any, layout: Layout) -> dict[int, Any]:
    """By raster: the union of the polygons."""
    found: dict[int, list[Any]] = {}
    for number, _, _, polygons in _by_raster(source, layout):
        found.setdefault(number, []).extend(polygons)
    return {number: require("shapely").union_all(polygons) for number, polygons in found.items()}


def _by_raster(source: Any, layout: Layout) -> Iterator[tuple[int, str, Any, pd.Series]]:
    """Each raster with a file's name, the features that may be its own, and their polygons in its pixels."""
    names = [raster.name for raster in layout.rasters]
    for where, table, meant_for in _tables(source, names):
        if "raster" in table and meant_for is None:
            stated = table["raster"].astype(str)
            owner = stated.map({name: _raster_named(name, names) for name in stated.dropna().unique()})
            if owner.isna().all() and len(table):
                raise InputError(
                    f"{where}: its raster column holds {a_few(table['raster'].unique())}, but the rasters "
                    f"are {a_few(names)}. Correct the column or remove it."
                )
        else:
            owner = pd.Series(-1 if meant_for is None else meant_for, table.index)
            if meant_for is None and len(names) > 1 and table.crs is None and len(table):
                raise InputError(
                    f"{where}: has no coordinate system, so it is unknown which of {len(names):,} rasters "
                    "each shape is on. Set one, or add a raster column with the rasters' names."
                )
        for number in range(len(names)) if meant_for is None else [meant_for]:
            own = table[owner.isin([-1, number])]
            yield number, where, own, _in_pixels(own, layout.rasters[number], where)


def _tables(source: Any, names: list[str]) -> Iterator[tuple[str, Any, int | None]]:
    """Each table, and the raster that its file is named after if it is one of a folder."""
    if not isinstance(source, str | os.PathLike):
        yield "the GeoDataFrame", _checked(_frame(source), "the GeoDataFrame"), None
        return
    path = Path(source).expanduser()
    if not path.is_dir():
        yield str(path), _checked(_read(path), str(path)), None
        return
    files = [(file, _raster_named(file.stem, names)) for file in _files_in(path)]
    for number, name in enumerate(names):
        own = [file for file, owner in files if owner == number]
        if len(own) != 1:
            raise InputError(
                f"{path}: needs one file whose name begins with {name!r}, for the raster of that name; "
                f"it has {a_few(file.name for file in own)}."
            )
        yield str(own[0]), _checked(_read(own[0]), str(own[0])), number


def _read(path: Path) -> Any:
    geopandas, errors = require("geopandas"), require("pyogrio.errors")
    # Naming the driver keeps GDAL from taking the file for a format that links to other files.
    located = f'GPKG:"{path.absolute()}"' if path.suffix.lower() == ".gpkg" else f"GeoJSON:{path.absolute()}"
    try:
        layers = geopandas.list_layers(located).dropna()["name"].tolist()
        if len(layers) != 1:
            raise InputError(
                f"{path}: has the layers {a_few(layers)}. Pass one: geopandas.read_file(path, layer=...)."
            )
        table = geopandas.read_file(located, layer=layers[0], on_invalid="fix")
    except (errors.DataSourceError, errors.DataLayerError, errors.FeatureError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read as a GeoPackage or GeoJSON file: {error}") from error
    return table if path.suffix.lower() == ".gpkg" else _without_assumed_crs(table)


def _frame(source: Any) -> Any:
    if not isinstance(source, dict):
        return source.to_frame("geometry") if isinstance(source, pd.Series) else source
    from_features = require("geopandas").GeoDataFrame.from_features
    try:
        crs = (source.get("crs") or {}).get("properties", {}).get("name", 4326)
        return _without_assumed_crs(from_features(source, crs=crs))
    except Exception as error:  # geopandas checks nothing, and fails wherever a part has another form
        raise InputError(f"The FeatureCollection is not valid GeoJSON ({error!r}). Correct it.") from error


def _without_assumed_crs(table: Any) -> Any:
    """GeoJSON is in degrees unless it says otherwise, but slide viewers write pixels in it."""
    beyond_degrees = (np.abs(table.total_bounds) > [360, 90, 360, 90]).any()
    return table.set_crs(None, allow_override=True) if table.crs.is_geographic and beyond_degrees else table


def _checked(table: Any, where: str) -> Any:
    table = table.reset_index(drop=True)
    flat = ~(require("shapely").get_dimensions(table.geometry.to_numpy()) == 2) | table.geometry.is_empty
    if flat.any():
        row = flat.idxmax()
        raise InputError(
            f"{where}: feature {row} is {table.geometry[row] or 'empty'}, not a polygon"
            f" ({flat.sum():,} of {len(table):,} are not). Remove those features."
        )
    return table


def _in_pixels(table: Any, raster: Raster, where: str) -> pd.Series:
    """The polygons that may lie on the raster, under their rows' index."""
    if table.crs is None and raster.georeference is not None:
        raise InputError(
            f"{where}: has no coordinate system, but raster {raster.name!r} is in {raster.georeference.crs}. "
            "State the file's, for example with GeoDataFrame.set_crs()."
        )
    if table.crs is None or table.empty:
        return pd.Series(shapes.repaired(table.geometry.to_numpy()), table.index, object)
    place = raster.located(f"the shapes of {where}, which are in {table.crs.name}, cannot be placed on it")
    # Only what is near is reprojected: a projection means nothing far from where it was made for.
    left, top, right, bottom = raster.extent
    outline = require("shapely").box(left, top, right, bottom).segmentize((right - left + bottom - top) / 40)
    reach = place.to_map([outline]).to_crs(table.crs).envelope[0]
    near = table.iloc[np.sort(table.sindex.query(reach))]
    return pd.Series(shapes.repaired(place.to_pixels(near.geometry)), near.index, object)


def _attributes(table: Any, where: str) -> pd.DataFrame:
    found = pd.DataFrame({"crowd": False}, table.index)
    origin = Origin(where, "feature", table.index.to_numpy())
    for name in headings_for(CROWD, table.columns):
        if (flags := as_flags(table[name].to_numpy(object, na_value=0), name, origin)) is not None:
            found["crowd"] |= flags
    for name in headings_for((*CLASS_NAME_OR_ID, *CLASS_NAME, *CLASS_ID), table.columns):
        if table[name].notna().any():
            codes, classes = distinct_ids(table[name].to_numpy(object, na_value=None), name, origin)
            return found.assign(**{"category_id" if classes.dtype.kind == "i" else "name": classes[codes]})
    return found


def _raster_named(text: str, names: list[str]) -> int | None:
    """The raster with the longest name that the text begins with, up to a break between words."""
    stems = [re.sub(r"\.(tiff?|png|jpe?g)$", "", name, flags=re.IGNORECASE) for name in names]
    fitting = [number for number, stem in enumerate(stems) if re.match(re.escape(stem) + r"(\W|_|$)", text)]
    return max(fitting, key=lambda number: len(stems[number]), default=None)


def _files_in(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != "."
    )
