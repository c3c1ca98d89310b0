"""mAP and mAR tile by tile, on predictions that are not merged."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.extras import require
from detviz.analysis.ratios import mean_of_defined, ratio
from detviz.data.tables import Boxes, to_corners
from detviz.geometry.box_formats import to_xywh
from detviz.matching.matches import Pass
from detviz.rasters import shapes
from detviz.rasters.metrics.rf1 import SIZES, size_bins
from detviz.rasters.neighbours import box_pairs
from detviz.results.report import Report

__all__ = ["TILE_SCORES", "cut_into_tiles", "tile_scores"]

TILE_SCORES = ("map", "ap50", "ap75", "mar")


def cut_into_tiles(objects: Boxes, windows: NDArray[np.float64]) -> Boxes:
    """Each object on every tile that it belongs to, clipped, still in raster pixels; `image` is the tile."""
    pairs = box_pairs(objects.xywh, windows, floor=0)
    pieces, frames = replace(objects.take(pairs.query), image=pairs.target), to_corners(windows)[pairs.target]
    if pieces.shape is None:
        outline = np.clip(to_corners(pieces.xywh), np.tile(frames[:, :2], 2), np.tile(frames[:, 2:], 2))
        xywh = to_xywh(outline, "xyxy")
        share = ratio(xywh[:, 2] * xywh[:, 3], pieces.box_area).round(9)
        pieces = replace(pieces, xywh=xywh)
    else:
        share, parts = shapes.share_inside(shapes.polygons_of(pieces), require("shapely").box(*frames.T))
        pieces = shapes.reshaped(pieces, share < 1, parts[share < 1])
    # Any piece of a crowd still excuses the predictions on it.
    belongs = share >= np.where(False if pieces.crowd is None else pieces.crowd, 1e-9, shapes.LEAST_INSIDE)
    return replace(pieces, area=None, id=None).take(np.flatnonzero(belongs))


def tile_scores(report: Report, pixel_area: NDArray[np.float64]) -> pd.DataFrame:
    """`objects` and TILE_SCORES for all sizes, then for each; `pixel_area` is per image of the report."""
    matching, weights = report.view.matching, report.view.scope.weights

    def sizes(boxes: Boxes) -> NDArray[np.int64]:
        area = boxes.box_area if boxes.shape is None else boxes.coco_area
        return size_bins(area * pixel_area[boxes.image])

    def row(scored: Pass) -> list[float]:
        ap, recall, _ = scored.score(weights)
        return [len(scored.object_label), *map(mean_of_defined, (ap, ap[:, 0], ap[:, 5], recall))]

    objects, predictions = sizes(matching.objects), sizes(matching.predictions)
    passes = (
        matching.run(matching.protocol.thresholds, in_range=(objects == n, predictions == n))
        for n in range(len(SIZES))
    )
    rows = [row(matching.map_pass()), *map(row, passes)]
    return pd.DataFrame(rows, ["all", *SIZES], ["objects", *TILE_SCORES])
