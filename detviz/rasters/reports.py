"""The full report of merged predictions, whose counts are those of the search and the benchmark."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.matching import Matching
from detviz.analysis.settings import OVERLAP_FLOOR, Settings
from detviz.data.columns import as_objects, lookup
from detviz.data.tables import Boxes, Images, Paired
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.rasters import shapes
from detviz.rasters.neighbours import polygon_overlaps
from detviz.rasters.nms import suppress
from detviz.rasters.placing import stacked
from detviz.rasters.settings import Choice
from detviz.rasters.surveys import LabelledRaster, Survey, notices_of
from detviz.results.report import Report

__all__ = ["merged_report"]


class PolygonMatching(Matching):
    """Compares masks as exact polygons, as RF1 does, and never draws them at the size of their raster."""

    def _find_overlaps(self) -> Overlaps:
        ours, theirs = (
            replace(side, shape=shapes.with_polygons(side).shape) for side in (self.predictions, self.objects)
        )
        meeting = find_pairs(ours.xywh, ours.image, theirs.xywh, theirs.image, floor=0)
        return polygon_overlaps(meeting, ours, theirs, floor=OVERLAP_FLOOR)


def merged_report(surveys: list[Survey], choice: Choice, iou_threshold: float | None = None) -> Report:
    """Predictions under the score threshold stay in it, below its confidence, to explain the misses."""
    paired = replace(surveys[0].paired, name=surveys[0].name) if len(surveys) == 1 else _together(surveys)
    parts: list[list[Boxes]] = []
    for survey in surveys:
        labels = lookup(paired.class_names, survey.paired.class_names)
        for raster in survey.rasters:
            parts.append([_renumbered(side, len(parts), labels) for side in _sides(raster, choice)])
    objects, predictions = (stacked(list(side)) for side in zip(*parts, strict=True))
    paired = replace(paired, objects=objects, predictions=predictions)
    settings = Settings(max_detections=None, geometry=choice.geometry)
    matching = (Matching if choice.geometry == "box" else PolygonMatching)(paired, settings)
    iou = choice.iou_thresholds[0] if iou_threshold is None else iou_threshold
    return Report.of(matching, model=surveys[0].model, iou_threshold=iou, confidence=choice.score_threshold)


def _sides(raster: LabelledRaster, choice: Choice) -> tuple[Boxes, Boxes]:
    merged = suppress(raster.predictions.ranked(replace(choice, score_threshold=0)), choice)
    merged, inside = shapes.clipped(raster.relabelled(merged), raster.region)
    return raster.counted_objects(), replace(merged, id=merged.position).take(np.flatnonzero(inside))


def _renumbered(boxes: Boxes, image: int, labels: NDArray[np.int32]) -> Boxes:
    """On the report's tables, and with every column that another data set might have."""
    boxes, unflagged = shapes.with_coco_masks(boxes), np.zeros(len(boxes), bool)
    return replace(
        boxes,
        image=np.full(len(boxes), image, np.int32),
        label=labels[boxes.label],
        area=boxes.coco_area,
        crowd=unflagged if boxes.crowd is None else boxes.crowd,
        ignore=unflagged if boxes.ignore is None else boxes.ignore,
    )


def _together(surveys: list[Survey]) -> Paired:
    """The images and classes of several data sets, each of which is a value of the tag `dataset`."""
    parts = [survey.paired for survey in surveys]
    labelled = dict.fromkeys(name for part in parts for name in part.class_names[: part.truth_classes])
    names = labelled | dict.fromkeys(name for part in parts for name in part.class_names)
    datasets, rasters = zip(
        *((survey.name, raster.name) for survey in surveys for raster in survey.rasters), strict=True
    )
    return replace(
        parts[0],
        images=Images(np.vstack([part.images.size for part in parts]), file_name=as_objects(rasters)),
        image_ids=np.arange(len(rasters)),
        class_names=as_objects(list(names)),
        truth_classes=len(labelled),
        tags={"dataset": pd.Categorical(datasets)},
        image_folder=None,
        notices=tuple(notices_of(surveys)),
    )
