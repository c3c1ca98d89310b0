"""The full report of merged predictions, whose counts are those of the search and the benchmark."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_objects, lookup
from detviz.data.joining.images import image_names
from detviz.data.tables import Boxes, EvaluationData, Images
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.matching.matches import Matching
from detviz.matching.settings import OVERLAP_FLOOR, Settings
from detviz.rasters import shapes
from detviz.rasters.inputs.sites import LabelledRaster, Site, notices_of
from detviz.rasters.neighbours import polygon_overlaps
from detviz.rasters.settings import Choice
from detviz.rasters.suppression.nms import suppress
from detviz.rasters.tiles.placing import stacked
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


def merged_report(sites: list[Site], choice: Choice, iou_threshold: float | None = None) -> Report:
    """Predictions under the score threshold stay in it, below its confidence, to explain the misses."""
    data = replace(sites[0].data, name=sites[0].name)
    if len(sites) > 1:
        data = _together([site.data for site in sites], [site.name for site in sites])
        names = as_objects([raster.name for site in sites for raster in site.rasters])
        data = replace(data, images=replace(data.images, file_name=names), notices=tuple(notices_of(sites)))
    parts: list[list[Boxes]] = []
    for site in sites:
        labels = lookup(data.class_names, site.data.class_names)
        for raster in site.rasters:
            sides = map(shapes.with_coco_masks, _sides(raster, choice))
            parts.append([_renumbered(side, np.full(len(side), len(parts)), labels) for side in sides])
    settings = Settings(max_detections=None, geometry=choice.geometry)
    matching = (Matching if choice.geometry == "box" else PolygonMatching)(_filled(data, parts), settings)
    iou = choice.iou_thresholds[0] if iou_threshold is None else iou_threshold
    return Report.of(matching, model=sites[0].model, iou_threshold=iou, confidence=choice.score_threshold)


def joint_report(reports: list[Report], datasets: list[str]) -> Report:
    """The images of several data sets' reports in turn."""
    if len(reports) == 1:
        return reports[0]
    own = [report.data for report in reports]
    data, parts, first = _together(own, datasets), [], 0
    for part in own:
        labels = lookup(data.class_names, part.class_names)
        parts.append(
            [_renumbered(side, first + side.image, labels) for side in (part.objects, part.predictions)]
        )
        first += len(part.images)
    matching = Matching(_filled(data, parts), reports[0].view.matching.settings)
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


def _filled(data: EvaluationData, parts: list[list[Boxes]]) -> EvaluationData:
    """Each part holds objects, then predictions."""
    objects, predictions = (stacked(list(side)) for side in zip(*parts, strict=True))
    return replace(data, objects=objects, predictions=predictions)


def _together(parts: list[EvaluationData], datasets: list[str]) -> EvaluationData:
    """The images and classes of several data sets, each of which is a value of the tag `dataset`."""
    labelled = dict.fromkeys(name for part in parts for name in part.class_names[: part.truth_classes])
    names = labelled | dict.fromkeys(name for part in parts for name in part.class_names)
    files = [str(name) for part in parts for name in image_names(part.images)]
    rasters = [
        raster and f"{dataset}/{raster}"
        for dataset, part in zip(datasets, parts, strict=True)
        for raster in part.images.fields.get("raster", [None] * len(part.images))
    ]
    fields = {"raster": as_objects(rasters)} if any(rasters) else {}
    return replace(
        parts[0],
        images=Images(np.vstack([part.images.size for part in parts]), None, as_objects(files), fields),
        image_ids=np.arange(len(files)),
        class_names=as_objects(list(names)),
        truth_classes=len(labelled),
        tags={"dataset": pd.Categorical(np.repeat(datasets, [len(part.images) for part in parts]))},
        image_folder=None,
    )
