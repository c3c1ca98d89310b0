"""Joining one data set's labelled rasters with the predictions on its tiles."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, lookup
from detviz.data.annotations import Annotations
from detviz.data.joining.classes import TruthClasses, join_classes
from detviz.data.joining.images import image_keys
from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.data.joining.join import join
from detviz.data.joining.selection import POOLED_NAME
from detviz.data.tables import Boxes, EvaluationData
from detviz.doctor import examine
from detviz.engine.ordering import grouped
from detviz.errors import a_few
from detviz.rasters import shapes
from detviz.rasters.inputs.labels import raster_rows
from detviz.rasters.inputs.predictions import checked
from detviz.rasters.inputs.resolution import check_resolution
from detviz.rasters.inputs.sites import LabelledRaster, Site
from detviz.rasters.metrics.tile_level import cut_into_tiles
from detviz.rasters.tiles.layout import Layout
from detviz.rasters.tiles.placing import by_raster

__all__ = ["join_site"]

TILES_EXAMINED = 150  # per raster, by the input doctor


def join_site(
    truth: Annotations, inputs: InputPair, layout: Layout, regions: list[Any], conventions: Conventions
) -> Site:
    """`inputs` holds the tile predictions. Labels without a class match predictions of any."""
    data, rows = _without_predictions(truth), raster_rows(truth, layout)
    pooled = truth.classes.id is None and data.class_names.tolist() == [POOLED_NAME]
    # Before the doctor, who would take labels at another resolution for a slip in the predictions.
    as_stated = (
        inputs.predicted.written_as(conventions.box_format) if conventions.box_format else inputs.predicted
    )
    check_resolution(truth, rows, as_stated.boxes, layout)
    inputs, conventions = examine(_on_tiles(truth, rows, inputs, layout), conventions, class_agnostic=pooled)
    predicted = checked(inputs, conventions)
    joined = join_classes(inputs.classes, predicted.classes, conventions.class_map)
    labels = np.minimum(joined.rows, 0) if pooled else joined.rows
    data = data if pooled else replace(data, class_names=as_objects(joined.names))
    boxes = predicted.boxes.take(np.flatnonzero(labels[predicted.boxes.label] >= 0))

    # `data` has its images in COCO's order, which need not be that of the source.
    raster_of = lookup(rows, lookup(image_keys(truth.images), data.image_ids))
    rasters = _labelled_rasters(data, boxes, labels, layout, raster_of, regions)
    used = np.unique(labels[boxes.label])
    remarks = {
        "Predicted classes that the ground truth lacks count as false positives": data.class_names[
            used[used >= data.truth_classes]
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
    data = replace(data, notices=tuple(notices), image_source=layout.image_source or data.image_source)
    return Site(data.name, predicted.name or "model", layout, data, rasters)


def _labelled_rasters(
    data: EvaluationData,
    predictions: Boxes,
    labels: NDArray[np.int32],
    layout: Layout,
    raster_of: NDArray[np.int32],
    regions: list[Any],
) -> list[LabelledRaster]:
    """One for each image, of which `raster_of` is the raster in the layout or -1."""
    split = by_raster(predictions, layout)
    order, start = grouped(data.objects.image, len(data.images))
    names = data.image_ids if data.images.file_name is None else data.images.file_name
    none = np.empty(0, np.int32)
    untiled = replace(split[0], boxes=predictions.take(none), windows=np.empty((0, 4)))
    nowhere = None if regions[0] is None else regions[0].difference(regions[0])

    def labelled(image: int, number: int) -> LabelledRaster:
        objects, raster = data.objects.take(order[start[image] : start[image + 1]]), layout.rasters[number]
        if number < 0:
            return LabelledRaster(str(names[image]), objects, untiled, labels, nowhere, none, np.nan)
        return LabelledRaster(
            raster.name, objects, split[number], labels, regions[number], raster.tiles, raster.pixel_area
        )

    return [labelled(image, number) for image, number in enumerate(raster_of.tolist())]


def _without_predictions(truth: Annotations) -> EvaluationData:
    nothing = replace(truth, boxes=truth.boxes.take(np.arange(0)), stated=None)
    data = join(InputPair.of(truth, nothing))
    return replace(data, objects=replace(data.objects, shape=truth.boxes.shape))


def _on_tiles(truth: Annotations, rows: NDArray[np.int32], inputs: InputPair, layout: Layout) -> InputPair:
    """The predictions beside the labelled boxes of some tiles, since a slip shows only in tile pixels."""
    boxes, parts = replace(truth.boxes, shape=None), []
    for raster, row in zip(layout.rasters, rows, strict=True):
        tiles = raster.tiles[:: len(raster.tiles) // TILES_EXAMINED + 1]
        cut = cut_into_tiles(boxes.take(np.flatnonzero(boxes.image == row)), layout.window[tiles])
        tile = tiles[cut.image]
        scale = 1 / layout.scale[tile]
        parts.append(shapes.moved(replace(cut, image=tile), scale, -layout.window[tile, :2] * scale))
    on_tiles = replace(
        inputs.truth, classes=truth.classes, boxes=Boxes.concat(parts), label=truth.label, format=truth.format
    )
    return replace(inputs, truth=on_tiles, classes=TruthClasses.of(truth))
