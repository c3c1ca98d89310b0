"""The full report of merged predictions, whose counts are those of the search and the benchmark."""

from dataclasses import replace

import numpy as np
import pandas as pd

from detviz._support.columns import as_objects
from detviz.data.fields import REMOVED_IOU, Fields
from detviz.data.joining.images import image_names
from detviz.data.tables import Boxes, EvaluationData, Images
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.geometry import GEOMETRIES
from detviz.matching.matches import Matching
from detviz.matching.measuring import Measured, measure
from detviz.matching.settings import OVERLAP_FLOOR, Settings
from detviz.rasters import shapes
from detviz.rasters.inputs.sites import LabelledRaster, Site, notices_of
from detviz.rasters.neighbours import polygon_overlaps
from detviz.rasters.settings import Choice
from detviz.rasters.suppression.losses import removed_overlaps
from detviz.rasters.suppression.nms import suppress
from detviz.results.report import Report

__all__ = ["joint_report", "merged_report"]


def merged_report(sites: list[Site], choice: Choice, iou_threshold: float | None = None) -> Report:
    """Predictions under the score threshold stay in it, below its confidence, to explain the misses."""
    parts = [_merged(site, choice) for site in sites]
    data = replace(parts[0], geometry=GEOMETRIES[choice.geometry], name=sites[0].name)
    if len(sites) > 1:
        data = _by_data_set(EvaluationData.concat([data, *parts[1:]]), parts, [site.name for site in sites])
        names = as_objects([raster.name for site in sites for raster in site.rasters])
        data = replace(data, images=replace(data.images, file_name=names), notices=tuple(notices_of(sites)))
    measured = measure(data, _exact_overlaps) if data.geometry.keys else measure(data)
    matching = Matching(measured, Settings(max_detections=None))
    iou = choice.iou_thresholds[0] if iou_threshold is None else iou_threshold
    return Report.of(matching, model=sites[0].model, iou_threshold=iou, confidence=choice.score_threshold)


def joint_report(reports: list[Report], datasets: list[str]) -> Report:
    """The images of several data sets' reports in turn."""
    if len(reports) == 1:
        return reports[0]
    measured = Measured.concat([report.view.matching.measured for report in reports])
    data = _by_data_set(measured.data, [report.data for report in reports], datasets)
    matching = Matching(replace(measured, data=data), reports[0].view.matching.settings)
    return Report.of(matching, model=reports[0].model, iou_threshold=0.5, confidence="auto")


def _sides(raster: LabelledRaster, choice: Choice) -> tuple[Boxes, Boxes]:
    merged = suppress(raster.predictions.ranked(replace(choice, score_threshold=0)), choice)
    objects = raster.counted_objects()
    fields = Fields(objects.fields | {REMOVED_IOU: removed_overlaps(raster, choice, merged)})
    merged, inside = shapes.clipped(raster.relabelled(merged), raster.region)
    return replace(objects, fields=fields), replace(merged, id=merged.position).take(np.flatnonzero(inside))


def _merged(site: Site, choice: Choice) -> EvaluationData:
    parts = [
        [
            replace(shapes.without_polygons(side), image=np.full(len(side), image, np.int32))
            for side in _sides(raster, choice)
        ]
        for image, raster in enumerate(site.rasters)
    ]
    objects, predictions = map(Boxes.concat, zip(*parts, strict=True))
    return replace(site.data, objects=objects, predictions=predictions)


def _exact_overlaps(data: EvaluationData) -> Overlaps:
    """Compares masks as exact polygons, as RF1 does."""
    ours, theirs = (
        replace(side, shape=shapes.with_polygons(side).shape) for side in (data.predictions, data.objects)
    )
    meeting = find_pairs(ours.xywh, ours.image, theirs.xywh, theirs.image, floor=0)
    return polygon_overlaps(meeting, ours, theirs, floor=OVERLAP_FLOOR)


def _by_data_set(data: EvaluationData, parts: list[EvaluationData], datasets: list[str]) -> EvaluationData:
    """Numbers the images of several data sets afresh. Each data set is a value of the tag `dataset`."""
    files = [str(name) for part in parts for name in image_names(part.images)]
    rasters = [
        raster and f"{dataset}/{raster}"
        for dataset, part in zip(datasets, parts, strict=True)
        for raster in part.images.fields.get("raster", [None] * len(part.images))
    ]
    fields = {"raster": as_objects(rasters)} if any(rasters) else {}
    return replace(
        data,
        images=Images(data.images.size, None, as_objects(files), Fields(fields)),
        image_ids=np.arange(len(files)),
        tags={"dataset": pd.Categorical(np.repeat(datasets, [len(part.images) for part in parts]))},
        image_source=None,
    )
