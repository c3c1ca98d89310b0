"""The objects that a tile had found, before merging removed the prediction."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.rasters import shapes
from detviz.rasters.inputs.sites import LabelledRaster
from detviz.rasters.neighbours import shape_pairs
from detviz.rasters.settings import MergeSettings
from detviz.rasters.suppression.nms import suppress

__all__ = ["removed_scores"]


def removed_scores(raster: LabelledRaster, settings: MergeSettings, iou: float) -> NDArray[np.float64]:
    """Per counted object, the best score among the removed predictions that fit it; NaN where none does.

    A prediction is removed by NMS or by the edge band.
    """
    settings, objects = replace(settings, score_threshold=0), raster.counted_objects()
    kept = suppress(raster.predictions.ranked(settings), settings)
    every = raster.predictions.ranked(replace(settings, edge_band=0))
    removed = raster.relabelled(
        every.take(np.flatnonzero(~np.isin(np.asarray(every.position), np.asarray(kept.position))))
    )
    removed, _ = shapes.clipped(removed, raster.region)
    pairs = shape_pairs(
        removed, objects, floor=iou, wanted=lambda ours, theirs: removed.label[ours] == objects.label[theirs]
    )
    assert removed.score is not None
    best = np.full(len(objects), np.nan)
    np.fmax.at(best, pairs.target, removed.score[pairs.query])
    return best
