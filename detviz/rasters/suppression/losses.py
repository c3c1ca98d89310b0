"""The objects that a tile had found, before merging removed the prediction."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import Boxes
from detviz.engine.overlaps import Overlaps
from detviz.matching.settings import OVERLAP_FLOOR
from detviz.rasters import shapes
from detviz.rasters.inputs.sites import LabelledRaster
from detviz.rasters.neighbours import shape_pairs
from detviz.rasters.settings import MergeSettings
from detviz.rasters.suppression.nms import suppress

__all__ = ["removed_overlaps", "removed_scores"]


def removed_scores(raster: LabelledRaster, settings: MergeSettings, iou: float) -> NDArray[np.float64]:
    """Per counted object, the best score among the removed predictions that fit it; NaN where none does.

    A prediction is removed by NMS or by the edge band.
    """
    settings = replace(settings, score_threshold=0)
    removed, pairs = _removed(raster, settings, suppress(raster.predictions.ranked(settings), settings), iou)
    assert removed.score is not None
    best = np.full(pairs.targets, np.nan)
    np.fmax.at(best, pairs.target, removed.score[pairs.query])
    return best


def removed_overlaps(raster: LabelledRaster, settings: MergeSettings, kept: Boxes) -> NDArray[np.float64]:
    """Per counted object, the best IoU of a prediction of its class that is not among the `kept`."""
    return (
        _removed(raster, replace(settings, score_threshold=0), kept, OVERLAP_FLOOR)[1].best_queries().overlap
    )


def _removed(
    raster: LabelledRaster, settings: MergeSettings, kept: Boxes, iou: float
) -> tuple[Boxes, Overlaps]:
    objects, every = raster.counted_objects(), raster.predictions.ranked(replace(settings, edge_band=0))
    removed = raster.relabelled(
        every.take(np.flatnonzero(~np.isin(np.asarray(every.position), np.asarray(kept.position))))
    )
    removed, _ = shapes.clipped(removed, raster.region)
    return removed, shape_pairs(
        removed, objects, floor=iou, wanted=lambda ours, theirs: removed.label[ours] == objects.label[theirs]
    )
