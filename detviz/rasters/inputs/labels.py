"""A raster's labels and its area of interest, from COCO or any other source in pixels, or from map files."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import refuse
from detviz._support.extras import require
from detviz.data.annotations import Annotations
from detviz.data.joining.images import find_images, image_keys
from detviz.data.readers import read
from detviz.errors import InputError, Option, a_few, remedy
from detviz.geometry.mask_column import Masks
from detviz.rasters import shapes
from detviz.rasters.inputs.fields import fields_of, with_shapes
from detviz.rasters.inputs.resolution import at_stated_sizes
from detviz.rasters.inputs.vectors import is_vector, read_vector_labels, read_vector_regions
from detviz.rasters.tiles.layout import Layout

__all__ = ["raster_rows", "read_labels", "read_regions"]


def read_labels(source: Any, layout: Layout, geometry: str, role: str = "ground_truth") -> Annotations:
    """In raster pixels, with masks as `with_shapes` gives them."""
    if is_vector(source):
        return with_shapes(read_vector_labels(source, layout), {}, geometry)
    truth = read(source, geometry="mask" if geometry == "mask" else "box", role=role)
    rows, size = raster_rows(truth, layout), truth.images.size.copy()
    lacking = (rows >= 0) & np.isnan(size[rows, 0])
    size[rows[lacking]] = layout.raster_images.size[lacking]
    truth = with_shapes(truth.with_sizes(size), {} if geometry == "box" else fields_of(source), geometry)
    if (
        isinstance(masks := truth.boxes.shape, Masks)
        and (lacking := ~masks.is_rle & (masks.polygons.lengths == 0)).any()
    ):
        fix = remedy("outline every label, or pass {geometry}", geometry="box")
        refuse(truth.origin(int(lacking.argmax())), "the segmentation", None, fix)
    return at_stated_sizes(truth, rows, layout)


def raster_rows(truth: Annotations, layout: Layout) -> NDArray[np.int32]:
    """Each raster's row among the labelled images, or -1."""
    rows, _ = find_images(truth.images, layout.raster_images, layout.source)
    if (rows < 0).all():
        known = image_keys(truth.images) if truth.images.file_name is None else truth.images.file_name
        raise InputError(
            f"{truth.label} is of the images {a_few(known.tolist(), 3)}, but the tiles are of the rasters "
            f"{a_few((raster.name for raster in layout.rasters), 3)}. Give labels of whole rasters, "
            "named alike."
        )
    return rows


def read_regions(source: Any, layout: Layout) -> list[Any]:
    """Each raster's area of interest in its pixels, which may be empty; None throughout without a source."""
    if source is None:
        return [None] * len(layout.rasters)
    shapely = require("shapely")
    if is_vector(source):
        found = read_vector_regions(source, layout)
    else:
        areas = read_labels(source, layout, "auto", "area_of_interest")
        polygons = shapes.polygons_of(shapes.with_polygons(replace(areas.boxes, area=None)))
        rows = enumerate(raster_rows(areas, layout))
        found = {number: shapely.union_all(polygons[areas.boxes.image == row]) for number, row in rows}
    regions = [found.get(number, shapely.Polygon()) for number in range(len(layout.rasters))]
    if not shapely.intersects(regions, [shapely.box(*raster.extent) for raster in layout.rasters]).any():
        raise InputError(
            Option("area_of_interest"),
            f" meets none of the tiles of {layout.source}. Check its coordinate system.",
        )
    return regions
