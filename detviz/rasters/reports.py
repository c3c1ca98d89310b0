"""The full report of merged predictions, whose counts are those of the search and the benchmark."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.matching import Matching
from detviz.analysis.settings import OVERLAP_FLOOR, Settings
from detviz.data.columns import as_objects, lookup
from detviz.data.image_join import image_names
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

__all__ = ["joint_report", "merged_report"]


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
    paired = replace(surveys[0].paired, name=surveys[0].name)
    if len(surveys) > 1:
        paired = _together([survey.paired for survey in surveys], [survey.name for survey in surveys])
        names = as_objects([raster.name for survey in surveys for raster in survey.rasters])
        paired = replace(
            paired, images=replace(paired.images, file_name=names), notices=tuple(notices_of(surveys))
        )
    parts: list[list[Boxes]] = []
    for survey in surveys:
        labels = lookup(paired.class_names, survey.paired.class_names)
        for raster in survey.rasters:
            sides = map(shapes.with_coco_masks, _sides(raster, choice))
            parts.append([_renumbered(side, np.full(len(side), len(parts)), labels) for side in sides])
    settings = Settings(max_detections=None, geometry=choice.geometry)
    matching = (Matching if choice.geometry == "box" else PolygonMatching)(_filled(paired, parts), settings)
    iou = choice.iou_thresholds[0] if iou_threshold is None else iou_threshold
    return Report.of(matching, model=surveys[0].model, iou_threshold=iou, confidence=choice.score_threshold)


def joint_report(reports: list[Report], datasets: list[str]) -> Report:
    """The images of several data sets' reports in turn."""
    if len(reports) == 1:
        return reports[0]
    own = [report.view.matching.paired for report in reports]
    paired, parts, first = _together(own, datasets), [], 0
    for part in own:
        labels = lookup(paired.class_names, part.class_names)
        parts.append(
            [_renumbered(side, first + side.image, labels) for side in (part.objects, part.predictions)]
        )
        first += len(part.images)
    matching = Matching(_filled(paired, parts), reports[0].view.matching.settings)
    return Report.of(matching, model=reports[0].model, iou_threshold=0.5, confidence="auto")


def _sides(raster: LabelledRaster, choice: Choice) -> tuple[Boxes, Boxes]:
    merged = suppress(raster.predictions.ranked(replace(choice, score_threshold=0)), choice)
    merged, inside = shapes.clipped(raster.relabelled(merged), raster.region)
    return raster.counted_objects(), replace(merged, id=merged.position).take(np.flatnonzero(inside))


def _renumbered(boxes: Boxes, image: NDArray[np.integer], labels: NDArray[np.int32]) -> Boxes:
    """On the report's tables, and with every column that another data set might have."""
    unflagged = np.zeros(len(boxes), bool)
    return replace(
        boxes,
        image=image.astype(np.int32),
        label=labels[boxes.label],
        area=boxes.coco_area,
        crowd=unflagged if boxes.crowd is None else boxes.crowd,
        ignore=unflagged if boxes.ignore is None else boxes.ignore,
    )


def _filled(paired: Paired, parts: list[list[Boxes]]) -> Paired:
    """Each part holds objects, then predictions."""
    objects, predictions = (stacked(list(side)) for side in zip(*parts, strict=True))
    return replace(paired, objects=objects, predictions=predictions)


def _together(parts: list[Paired], datasets: list[str]) -> Paired:
    """The images and classes of several data sets, each of which is a value of the tag `dataset`."""
    labelled = dict.fromkeys(name for part in parts for name in part.class_names[: part.truth_classes])
    names = labelled | dict.fromkeys(name for part in parts for name in part.class_names)
    files = [str(name) for part in parts for name in image_names(part.images)]
    return replace(
        parts[0],
        images=Images(np.vstack([part.images.size for part in parts]), file_name=as_objects(files)),
        image_ids=np.arange(len(files)),
        class_names=as_objects(list(names)),
        truth_classes=len(labelled),
        tags={"dataset": pd.Categorical(np.repeat(datasets, [len(part.images) for part in parts]))},
        image_folder=None,
    )
