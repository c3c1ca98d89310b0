"""The same predictions, scored against edited labels."""

from dataclasses import replace

import numpy as np

from detviz.data.tables import Provenance
from detviz.data.writers import Edited
from detviz.matching.matches import Matching
from detviz.matching.measuring import measure
from detviz.results.report import Report
from detviz.review.original import Original

__all__ = ["at_fixed_confidence", "rescored"]


def at_fixed_confidence(report: Report) -> Report:
    """An "auto" confidence would move with the labels, and blur what the edits changed."""
    confidence = report.confidence
    return report.at(
        confidence=confidence if isinstance(confidence, dict) else float(np.nan_to_num(confidence))
    )


def rescored(report: Report, original: Original, edited: Edited) -> Report:
    """With the report's own images, classes, scope and operating point."""
    matching, boxes = report.view.matching, edited.boxes
    image, label = original.report_images[boxes.image], original.report_classes[boxes.label]
    objects = replace(boxes, image=image, label=label, position=np.cumsum(edited.present) - 1)
    if original.in_fractions and (unsized := np.isnan(original.dataset.images.size[:, 0])).any():
        objects = replace(objects, area=np.where(unsized[boxes.image], np.nan, boxes.box_area))
    data = replace(
        matching.data,
        objects=objects.take(np.flatnonzero(edited.present & (image >= 0) & (label >= 0))),
        name=f"{matching.data.name}, revised",
        truth_source=Provenance(matching.data.truth_source.format),  # these labels are in no file
    )
    revised = Report.of(
        Matching(measure(data), matching.settings),
        model=report.model,
        iou_threshold=report.iou_threshold,
        confidence=at_fixed_confidence(report).view.point.setting,
    )
    return revised.within(report.view.scope.key)
