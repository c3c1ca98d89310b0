"""`merge_tiles`: from predictions on tiles to predictions on their rasters."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import as_objects
from detviz.data.annotations import Annotations
from detviz.data.joining.images import image_keys
from detviz.data.joining.input_pair import Conventions
from detviz.data.tables import Boxes
from detviz.geometry.oriented import Quadrilaterals
from detviz.rasters import shapes
from detviz.rasters.inputs.predictions import checked, read_predictions
from detviz.rasters.jobs import run_jobs
from detviz.rasters.settings import MergeSettings
from detviz.rasters.suppression.nms import suppress
from detviz.rasters.tiles.layout import Layout
from detviz.rasters.tiles.placing import RasterPredictions, by_raster
from detviz.rasters.tiles.reading import read_tiles

__all__ = ["merge_tiles"]


def merge_tiles(
    tile_predictions: Any,
    tiles: Any,
    *,
    nms: str = "iou",
    nms_threshold: float = 0.5,
    score_threshold: float = 0.0,
    edge_band: float = 0.05,
    edge_rule: str = "covered",
    per_class: bool = True,
    score_weights: Any = None,
    score_mean: str = "geometric",
    geometry: str = "auto",
    images: Any = None,
    box_format: str | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """Merge predictions on overlapping tiles into a table, in raster pixels, that `evaluate` takes.

    Args:
        tile_predictions: Anything that `evaluate` takes as predictions, with tiles as its images; or a
            function from a tile's path to its predictions.
        tiles: A folder of GeoTIFFs; or a table, list or file with `tile_id`, `raster_image_id` or
            `raster_file_name`, `x`, `y`, `width` and `height`.
        nms: "iou" drops the weaker of two shapes whose IoU is over the threshold. "ioa-disambiguate" drops it
            if more than that share of it is covered, and otherwise cuts the overlap out of it.
        nms_threshold: From 0 to 1.
        score_threshold: The lowest score that is kept.
        edge_band: The band along a tile's sides, as a share of its width. 0 drops nothing.
        edge_rule: "covered" drops a prediction in the band if another tile sees all of it; "strict" always.
        per_class: Only predictions of one class suppress each other.
        score_weights: Weights of `detector_score` and `segmenter_score`, as a dict or a pair, summing to 1.
        score_mean: How they are blended: "geometric", "arithmetic" or "harmonic".
        geometry: "box", "oriented", "mask", or "auto" for the shapes that the predictions have.
        images: The folder of the raster files that a table of tiles names.
        box_format: As in `evaluate`.
        executor: Where the rasters' jobs run; by default on threads.
    """
    settings = MergeSettings(
        nms=nms,
        nms_threshold=nms_threshold,
        score_threshold=score_threshold,
        edge_band=edge_band,
        edge_rule=edge_rule,
        per_class=per_class,
        score_weights=score_weights,
        score_mean=score_mean,
        geometry=geometry,
    )
    reading, layout = Conventions.checked(box_format, None, None), read_tiles(tiles, images)
    predicted = checked(read_predictions(tile_predictions, layout, settings), reading)
    rasters = list(zip(layout.rasters, by_raster(predicted.boxes, layout), strict=True))
    merged = run_jobs([(raster.name, partial(_merge, own, settings)) for raster, own in rasters], executor)
    on_tiles = [
        replace(own, image=raster.tiles[own.image])
        for raster, own in zip(layout.rasters, merged, strict=True)
    ]
    return _table(Boxes.concat(on_tiles), predicted, layout)


def _merge(predictions: RasterPredictions, settings: MergeSettings) -> Boxes:
    return shapes.without_polygons(suppress(predictions.ranked(settings), settings))


def _table(merged: Boxes, predicted: Annotations, layout: Layout) -> pd.DataFrame:
    def named(columns: dict[str, Any], rows: Any) -> dict[str, Any]:
        return {name: values[rows] for name, values in columns.items() if values is not None}

    rasters, classes = layout.raster_images, predicted.classes
    outline = "obb" if isinstance(merged.shape, Quadrilaterals) else "segmentation"
    return pd.DataFrame(
        {
            **named({"image_id": rasters.id, "file_name": rasters.file_name}, layout.raster[merged.image]),
            **named({"category_id": classes.id, "class_name": classes.name}, merged.label),
            **dict(zip(("x", "y", "width", "height"), np.transpose(merged.xywh), strict=True)),
            "score": merged.score,
            **(
                {}
                if merged.shape is None
                else {outline: as_objects(np.asarray(merged.shape.to_coco()).tolist())}
            ),
            "tile_id": image_keys(layout.tiles)[merged.image],
        },
        index=pd.Index(np.asarray(merged.position), name="tile_prediction"),
    )
