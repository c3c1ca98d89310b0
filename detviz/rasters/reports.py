"""The full report of merged predictions, whose counts are those of the search and the benchmark."""

from dataclasses import replace

import numpy as np

from detviz.analysis.matching import Matching
from detviz.analysis.settings import Settings
from detviz.data.tables import Boxes
from detviz.rasters import shapes
from detviz.rasters.nms import suppress
from detviz.rasters.placing import stacked
from detviz.rasters.settings import Choice
from detviz.rasters.surveys import LabelledRaster, Survey
from detviz.results.report import Report

__all__ = ["merged_report"]


def merged_report(survey: Survey, choice: Choice, iou_threshold: float | None) -> Report:
    """Predictions under the score threshold stay in it, below its confidence, to explain the misses."""

    def sides(image: int, raster: LabelledRaster) -> tuple[Boxes, Boxes]:
        merged = suppress(raster.predictions.ranked(replace(choice, score_threshold=0)), choice)
        merged, inside = shapes.clipped(raster.relabelled(merged), raster.region)
        merged = replace(merged, image=np.full(len(merged), image, np.int32), id=merged.position)
        return raster.counted_objects(), merged.take(np.flatnonzero(inside))

    objects, predictions = (
        stacked(list(side))
        for side in zip(*(sides(*each) for each in enumerate(survey.rasters)), strict=True)
    )
    paired = replace(survey.paired, objects=objects, predictions=predictions, name=survey.name)
    matching = Matching(paired, Settings(max_detections=None, geometry=choice.geometry))
    iou = choice.iou_thresholds[0] if iou_threshold is None else iou_threshold
    return Report.of(matching, model=survey.model, iou_threshold=iou, confidence=choice.score_threshold)
