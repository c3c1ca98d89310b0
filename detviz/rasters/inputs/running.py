"""Running a function over tiles, which are cut from their raster where they have no files of their own."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import as_objects
from detviz._support.extras import require
from detviz.data.annotations import Annotations
from detviz.data.images.decoding import open_image
from detviz.data.images.tiffs import is_tiff, opened
from detviz.data.joining.images import image_keys
from detviz.data.readers.function import run_over_images
from detviz.errors import InputError, Option
from detviz.rasters.inputs.fields import Fields, fields_of
from detviz.rasters.tiles.layout import Layout

__all__ = ["run_over_tiles"]


def run_over_tiles(
    function: Callable[[Path], Any], layout: Layout, geometry: str
) -> tuple[Annotations, Fields]:
    """Call the function with the path of each tile."""
    name = getattr(function, "__name__", type(function).__name__).replace("<lambda>", "model")
    found: list[pd.DataFrame] = []

    def predict(path: Path) -> Any:
        result = function(path)
        if isinstance(result, list | tuple | pd.DataFrame):
            found.append(pd.DataFrame(fields_of(result), pd.RangeIndex(len(result)), dtype=object))
        return result

    if layout.tiles.file_name is None:
        predicted = _run_on_cuts(predict, layout, name, geometry)
    else:
        predicted = run_over_images(predict, layout.unlabelled(geometry), name)
    fields = fields_of(pd.concat(found)) if found else {}
    if any(len(column) != len(predicted.boxes) for column in fields.values()):
        raise InputError(
            f"{name} returns masks or blended scores, so it must return one dict or row per box."
        )
    return predicted, fields


def _run_on_cuts(predict: Callable[[Path], Any], layout: Layout, name: str, geometry: str) -> Annotations:
    """Only the tile in hand takes room on disk; the others are empty files."""
    if missing := [raster.name for raster in layout.rasters if raster.path is None]:
        raise InputError(
            f"A function needs pixels to run on. Pass the folder that holds {missing[0]!r} as ",
            Option("images", ...),
            ".",
        )
    sources = [layout.rasters[number].path or Path() for number in layout.raster]
    stems = [re.sub(r"[^\w-]", "_", str(key)) for key in image_keys(layout.tiles)]
    stems = (
        stems if len({stem.lower() for stem in stems}) == len(stems) else list(map(str, range(len(stems))))
    )
    names = [
        stem + (".tif" if is_tiff(source) else ".png") for stem, source in zip(stems, sources, strict=True)
    ]
    rows, whole = {file: row for row, file in enumerate(names)}, lru_cache(maxsize=1)(open_image)

    def cut_and_predict(path: Path) -> Any:
        source, (x, y, width, height) = (
            sources[rows[path.name]],
            layout.window[rows[path.name]].round().astype(int).tolist(),
        )
        if is_tiff(source):
            _copy_window(source, x, y, width, height, path)
        else:
            whole(source).crop((x, y, x + width, y + height)).save(path, compress_level=1)
        try:
            return predict(path)
        finally:
            path.write_bytes(b"")

    with TemporaryDirectory(prefix="detviz-tiles-") as folder:
        for file in names:
            Path(folder, file).touch()
        tiles = replace(layout.tiles, file_name=as_objects(names))
        return run_over_images(
            cut_and_predict, replace(layout, tiles=tiles, folder=Path(folder)).unlabelled(geometry), name
        )


def _copy_window(source: Path, x: int, y: int, width: int, height: int, target: Path) -> None:
    """With every band and the georeference; what lies beyond the raster is zero."""
    with opened(source) as raster:
        pixels = np.zeros((raster.count, height, width), raster.dtypes[0])
        left, top, right, bottom = (
            max(x, 0),
            max(y, 0),
            min(x + width, raster.width),
            min(y + height, raster.height),
        )
        pixels[:, top - y : bottom - y, left - x : right - x] = raster.read(
            window=((top, bottom), (left, right))
        )
        a, b, c, d, e, f, *_ = raster.transform
        moved = a, b, c + a * x + b * y, d, e, f + d * x + e * y
        place = {"crs": raster.crs, "transform": require("rasterio").Affine(*moved), "nodata": raster.nodata}
    with opened(
        target, "w", width=width, height=height, count=len(pixels), dtype=pixels.dtype, **place
    ) as tile:
        tile.write(pixels)
