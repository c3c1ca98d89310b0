"""Reading the tiles of a data set: a table, a file of one, or a folder of GeoTIFFs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_numbers, as_objects, distinct_ids, id_from_text, refuse
from detviz._support.loading import parse_json, read_bytes, suffix_of
from detviz.data.annotations import Origin
from detviz.data.images.decoding import image_sizes
from detviz.data.images.stores import FolderImages
from detviz.data.images.tiffs import is_tiff
from detviz.data.joining.images import find_images, image_keys
from detviz.data.readers import read
from detviz.data.readers.frames import TABLE_SUFFIXES, read_frame
from detviz.data.readers.headings import heading_for
from detviz.data.tables import Images, to_corners
from detviz.engine.ordering import grouped
from detviz.errors import InputError, Option, a_few
from detviz.rasters.tiles.edges import hull
from detviz.rasters.tiles.georeference import read_header
from detviz.rasters.tiles.geotiffs import read_geotiffs
from detviz.rasters.tiles.layout import Layout, Raster

__all__ = ["read_tiles", "tile_rows"]

HEADINGS = {
    "tile_id": ("tileid", "id", "imageid"),
    "file_name": ("filename", "tilefilename", "tilepath", "path"),
    "raster_image_id": ("rasterimageid", "rasterid"),
    "raster_file_name": ("rasterfilename", "rastername", "rasterpath", "raster"),
    "x": ("x", "xoff", "coloff", "left"),
    "y": ("y", "yoff", "rowoff", "top"),
    "width": ("width", "w"),
    "height": ("height", "h"),
    "raster_width": ("rasterwidth",),
    "raster_height": ("rasterheight",),
    "ground_resolution": ("groundresolution", "gsd"),
}
WINDOW = ("x", "y", "width", "height")
NEEDED = (("tile_id", "file_name"), ("raster_image_id", "raster_file_name"), *zip(WINDOW, strict=True))


def read_tiles(source: Any, images: Any = None) -> Layout:
    """`images` is the folder of the raster or tile files that a table names; by default, the table's own."""
    if images is not None and not (
        isinstance(images, str | os.PathLike) and Path(images).expanduser().is_dir()
    ):
        raise InputError(
            Option("images", str(images)), " is not a folder. Pass the folder that holds the rasters."
        )
    folder = None if images is None else Path(images).expanduser().absolute()
    if not isinstance(source, str | os.PathLike):
        return _from_table(_frame(source, "tiles"), "tiles", folder)
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path; the working folder is {Path.cwd()}.")
    if path.is_dir():
        return _with_coco_ids(read_geotiffs(path.absolute()))
    if suffix_of(path) in TABLE_SUFFIXES:
        frame = read_frame(path, {key for keys in HEADINGS.values() for key in keys}, needed=3)
    elif suffix_of(path) == ".json":
        frame = _frame(parse_json(read_bytes(path), path), str(path))
    else:
        raise InputError(
            f"{path}: give the tiles as a .json, .csv or .parquet table, or a folder of GeoTIFFs."
        )
    return _from_table(frame, str(path), folder or path.absolute().parent)


def tile_rows(images: Images, layout: Layout, label: str) -> tuple[NDArray[np.int32], bool]:
    """Each image's row among the tiles, and whether its id served as a file's stem."""
    rows, by_stem = find_images(layout.tiles, images, label)
    if (rows < 0).any():
        by_name = images.file_name is not None and layout.tiles.file_name is not None
        unknown, known = (side.file_name if by_name else image_keys(side) for side in (images, layout.tiles))
        assert unknown is not None
        assert known is not None
        raise InputError(
            f"{label} names unknown tiles: {a_few(unknown[rows < 0].tolist(), 3)}. The tiles of "
            f"{layout.source} are {a_few(known.tolist(), 3)}. Pass the tiles that the model ran on."
        )
    return rows, by_stem


def _frame(source: Any, label: str) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source.reset_index() if source.index.name not in (None, *source.columns) else source
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        return pd.DataFrame(source, dtype=object)
    raise InputError(
        f"{label} must be a folder of GeoTIFFs, or a table or list of tiles with tile_id, raster_file_name, "
        f"x, y, width and height; got a {type(source).__name__}."
    )


def _from_table(frame: pd.DataFrame, label: str, folder: Path | None) -> Layout:
    columns = _columns(frame, label)
    where = (
        Origin(label, "line", frame.index.to_numpy()) if frame.index.name == "line" else Origin(label, "tile")
    )
    window = np.column_stack([as_numbers(columns[name], name, where) for name in WINDOW])
    if (flat := (window[:, 2:] <= 0).any(axis=1)).any():
        refuse(where(int(flat.argmax())), "the size", window[flat.argmax(), 2:], "it must be positive")
    tile, tiles = _named_images(columns, "tile_id", "file_name", where)
    if len(tiles) < len(tile):
        row = int(np.argmax(tile != np.arange(len(tile))))
        refuse(
            where(row), "the tile", image_keys(tiles)[tile[row]], "it came before. Give each tile its own id"
        )

    raster, images = _named_images(columns, "raster_image_id", "raster_file_name", where)
    size = np.column_stack([_per_raster(columns, f"raster_{side}", raster, where) for side in WINDOW[2:]])
    resolution = _per_raster(columns, "ground_resolution", raster, where)
    rows, start = grouped(raster, len(images))
    rasters, paths = [], [None] * len(images) if folder is None else FolderImages(folder).paths(images)
    for number, name in enumerate(image_keys(images) if images.file_name is None else images.file_name):
        own = rows[start[number] : start[number + 1]].astype(np.int32)
        stated = not np.isnan(size[number]).any()
        extent = np.append([0, 0], size[number]) if stated else hull(to_corners(window[own]))
        placed = Raster(str(name), own, extent, pixel_area=resolution[number] ** 2, size_is_stated=stated)
        rasters.append(_with_file(placed, paths[number]))
    # The tiles may cover only a part of the file that is shown under their predictions.
    whole = np.where(np.isnan(size), [_file_size(each.path) for each in rasters], size)
    images = replace(images, size=np.where(np.isnan(whole), [each.extent[2:] for each in rasters], whole))
    return Layout(replace(tiles, size=window[:, 2:].copy()), raster, window, rasters, images, label, folder)


def _columns(frame: pd.DataFrame, label: str) -> dict[str, NDArray[np.object_]]:
    if frame.empty:
        raise InputError(f"{label} lists no tile.")
    present = {name: heading_for(keys, frame) for name, keys in HEADINGS.items()}
    columns = {
        name: np.where(frame[heading].isna(), np.array(None), frame[heading].to_numpy(object))
        for name, heading in present.items()
        if heading is not None
    }
    for name in columns.keys() & {"file_name", "raster_file_name"}:
        columns[name] = as_objects([str(cell) if isinstance(cell, Path) else cell for cell in columns[name]])
    for names in NEEDED:
        if not columns.keys() & set(names):
            raise InputError(f"{label} has no {' or '.join(names)} among {a_few(frame.columns, 12)}. Add it.")
    return columns


def _named_images(
    columns: dict[str, NDArray[np.object_]], ids: str, names: str, where: Origin
) -> tuple[NDArray[np.int32], Images]:
    """Each row's image, and the images, from a column of ids, of file names or both."""
    keys = [id_from_text(key) if isinstance(key, str) else key for key in columns.get(ids, ())]
    row, distinct = distinct_ids(keys or columns[names], ids if keys else names, where)
    images = Images(np.full((len(distinct), 2), np.nan), id=distinct if keys else None)
    if names not in columns:
        return row, images
    code, file_names = distinct_ids(columns[names], names, where)
    first = code[np.unique(row, return_index=True)[1]]
    if (differs := first[row] != code).any():
        at = int(differs.argmax())
        refuse(
            where(at),
            names,
            columns[names][at],
            f"an earlier row gives its {ids} another. Give each its own {ids}",
        )
    return row, replace(images, file_name=as_objects([str(name) for name in file_names[first]]))


def _per_raster(
    columns: dict[str, NDArray[np.object_]], name: str, raster: NDArray[np.int32], where: Origin
) -> NDArray[np.float64]:
    """A positive number that a raster's tiles may state; NaN where none does."""
    stated = as_numbers(columns.get(name, [None] * len(raster)), name, where, optional=True)
    values = np.asarray(pd.Series(stated).groupby(raster).first(), np.float64)
    if (wrong := (stated <= 0) | (np.abs(stated - values[raster]) > 0)).any():
        row = int(wrong.argmax())
        refuse(where(row), name, stated[row], "it must be positive, and the same for all tiles of a raster")
    return values


def _with_file(raster: Raster, path: Path | None) -> Raster:
    """With its own file, and with that file's georeference if it is a GeoTIFF."""
    place = read_header(path)[1] if path and is_tiff(path) else None
    area = place.pixel_area() if place and np.isnan(raster.pixel_area) else raster.pixel_area
    return replace(raster, path=path, georeference=place, pixel_area=area)


def _file_size(path: Path | None) -> Any:
    return read_header(path)[0] if path and is_tiff(path) else image_sizes([path])[0]


def _with_coco_ids(layout: Layout) -> Layout:
    """Number GeoTIFF tiles as does the COCO file that lies among them, if it lists them all."""
    assert layout.folder is not None
    files = [path for path in layout.folder.glob("*.json") if b'"images"' in read_bytes(path)]
    if len(files) != 1:
        return layout
    listed = read(files[0]).images
    if listed.id is None or listed.file_name is None:
        return layout
    rows, _ = find_images(listed, layout.tiles, layout.source)
    return layout if (rows < 0).any() else replace(layout, tiles=replace(layout.tiles, id=listed.id[rows]))
