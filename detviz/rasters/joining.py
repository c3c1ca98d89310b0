"""Joining one data set's labelled rasters with the predictions on its tiles."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.data.class_join import TruthClasses, join_classes
from detviz.data.columns import as_objects, lookup
from detviz.data.dataset import Dataset
from detviz.data.image_join import image_keys
from detviz.data.join import join
from detviz.data.selection import POOLED_NAME
from detviz.data.sides import Reading, Sides
from detviz.data.tables import Boxes, Paired
from detviz.doctor import examine
from detviz.engine.ordering import grouped
from detviz.errors import a_few
from detviz.rasters import shapes
from detviz.rasters.labels import raster_rows
from detviz.rasters.layout import Layout
from detviz.rasters.placing import by_raster, stacked
from detviz.rasters.predictions import checked
from detviz.rasters.resolution import check_resolution
from detviz.rasters.surveys import LabelledRaster, Survey
from detviz.rasters.tile_level import cut_into_tiles

__all__ = ["join_survey"]

TILES_EXAMINED = 150  # per raster, by the input doctor


def join_survey(truth: Dataset, sides: Sides, layout: Layout, regions: list[Any], reading: Reading) -> Survey:
    """`sides` holds the tile predictions. Labels without a class match predictions of any."""
    paired, rows = _without_predictions(truth), raster_rows(truth, layout)
    pooled = truth.classes.id is None and paired.class_names.tolist() == [POOLED_NAME]
    # Before the doctor, who would take labels at another resolution for a slip in the predictions.
    as_stated = sides.predicted.written_as(reading.box_format) if reading.box_format else sides.predicted
    check_resolution(truth, rows, as_stated.boxes, layout)
    sides, reading = examine(_on_tiles(truth, rows, sides, layout), reading, class_agnostic=pooled)
    predicted = checked(sides, reading)
    joined = join_classes(sides.classes, predicted.classes, reading.class_map)
    labels = np.minimum(joined.rows, 0) if pooled else joined.rows
    paired = paired if pooled else replace(paired, class_names=as_objects(joined.names))
    boxes = predicted.boxes.take(np.flatnonzero(labels[predicted.boxes.label] >= 0))

    # `paired` has its images in COCO's order, which need not be that of the source.
    raster_of = lookup(rows, lookup(image_keys(truth.images), paired.image_ids))
    rasters = _labelled_rasters(paired, boxes, labels, layout, raster_of, regions)
    used = np.unique(labels[boxes.label])
    remarks = {
        "Predicted classes that the ground truth lacks count as false positives": paired.class_names[
            used[used >= paired.truth_classes]
        ].tolist(),
        "Rasters that the ground truth lacks are skipped": [
            raster.name for raster, row in zip(layout.rasters, rows, strict=True) if row < 0
        ],
        "Rasters without tiles have no predictions, so their objects count as missed": [
            raster.name for raster in rasters if not len(raster.tiles)
        ],
        "Rasters without objects, or outside the area of interest, have no weight in RF1": [
            raster.name
            for raster in rasters
            if not len(raster.objects) or (raster.region is not None and raster.region.is_empty)
        ],
    }
    notices = [*truth.notices, *predicted.notices, *joined.notices]
    notices += [f"{remark}: {a_few(which)}." for remark, which in remarks.items() if which]
    paired = replace(paired, notices=tuple(notices), image_folder=layout.folder or paired.image_folder)
    return Survey(paired.name, predicted.name or "model", layout, paired, rasters)


def _labelled_rasters(
    paired: Paired,
    predictions: Boxes,
    labels: NDArray[np.int32],
    layout: Layout,
    raster_of: NDArray[np.int32],
    regions: list[Any],
) -> list[LabelledRaster]:
    """One for each image, of which `raster_of` is the raster in the layout or -1."""
    split = by_raster(predictions, layout)
    order, start = grouped(paired.objects.image, len(paired.images))
    names = paired.image_ids if paired.images.file_name is None else paired.images.file_name
    none = np.empty(0, np.int32)
    untiled = replace(split[0], boxes=predictions.take(none), windows=np.empty((0, 4)))
    nowhere = None if regions[0] is None else regions[0].difference(regions[0])

    def labelled(image: int, number: int) -> LabelledRaster:
        objects, raster = paired.objects.take(order[start[image] : start[image + 1]]), layout.rasters[number]
        if number < 0:
            return LabelledRaster(str(names[image]), objects, untiled, labels, nowhere, none, np.nan)
        return LabelledRaster(
            raster.name, objects, split[number], labels, regions[number], raster.tiles, raster.pixel_area
        )

    return [labelled(image, number) for image, number in enumerate(raster_of.tolist())]


def _without_predictions(truth: Dataset) -> Paired:
    nothing = replace(truth, boxes=truth.boxes.take(np.arange(0)), stated=None)
    paired = join(Sides.of(truth, nothing))
    return replace(paired, objects=replace(paired.objects, shape=truth.boxes.shape))


def _on_tiles(truth: Dataset, rows: NDArray[np.int32], sides: Sides, layout: Layout) -> Sides:
    """The predictions beside the labelled boxes of some tiles, since a slip shows only in tile pixels."""
    boxes, parts = replace(truth.boxes, shape=None), []
    for raster, row in zip(layout.rasters, rows, strict=True):
        tiles = raster.tiles[:: len(raster.tiles) // TILES_EXAMINED + 1]
        cut = cut_into_tiles(boxes.take(np.flatnonzero(boxes.image == row)), layout.window[tiles])
        tile = tiles[cut.image]
        scale = 1 / layout.scale[tile]
        parts.append(shapes.moved(replace(cut, image=tile), scale, -layout.window[tile, :2] * scale))
    on_tiles = replace(
        sides.truth, classes=truth.classes, boxes=stacked(parts), label=truth.label, format=truth.format
    )
    return replace(sides, truth=on_tiles, classes=TruthClasses.of(truth))
