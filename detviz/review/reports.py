"""The same predictions, scored against edited labels."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.analysis.comparison.label_changes import known_label_changes
from detviz.data.tables import Provenance
from detviz.data.writers import Edited
from detviz.matching.federated import inherited
from detviz.matching.matches import Matching
from detviz.results.alignment import align_reports
from detviz.results.report import Report
from detviz.results.revision import Revision
from detviz.review.original import Original
from detviz.review.replay import CHANGES
from detviz.review.shapes import scored_labels

__all__ = ["changes_in_report", "rescored", "revision_of"]


def changes_in_report(original: Original, edited: Edited) -> NDArray[np.int8]:
    """Each row's index into CHANGES, as a report that filters or pools classes sees it.

    A label that is given a class which the report leaves out is deleted from the report, for example.
    """
    before, after = np.full((2, len(edited.boxes)), -1)
    before[original.object_rows] = original.report_labels(original.boxes)[original.object_rows]
    rows = _revised_rows(original, edited)
    after[rows] = original.report_labels(edited.boxes)[rows]
    rules = {
        "added": (before < 0) & (after >= 0),
        "deleted": (before >= 0) & (after < 0),
        "relabelled": before != after,
        "moved": edited.moved & (after >= 0),
    }
    return np.select(list(rules.values()), [np.int8(CHANGES.index(name)) for name in rules], np.int8(0))


def revision_of(report: Report, original: Original, edited: Edited) -> Revision:
    """Its label changes are the edits themselves, where two files' labels could only be paired by overlap."""
    versions = align_reports(_at_fixed_confidence(report), rescored(report, original, edited))
    before, after = np.full((2, len(edited.boxes)), -1)
    own = _own_rows(report)
    before[original.object_rows[own]] = own
    rows = _revised_rows(original, edited)
    after[rows] = _own_rows(versions.revised)
    codes = changes_in_report(original, edited)
    changed = np.flatnonzero(codes)
    names = ["removed" if CHANGES[code] == "deleted" else CHANGES[code] for code in codes[changed]]
    sides = (side.view.matching for side in versions.named.values())
    changes = known_label_changes(*sides, change=names, before=before[changed], after=after[changed])
    return Revision({report.model: versions}, report.model, changes=changes)


def _own_rows(report: Report) -> NDArray[np.intp]:
    """The report's objects, without the copies that a class hierarchy adds."""
    return np.flatnonzero(~inherited(report.data.objects))


def _revised_rows(original: Original, edited: Edited) -> NDArray[np.int64]:
    """The labels that the revised report holds, in its order."""
    image, label = original.report_images[edited.boxes.image], original.report_labels(edited.boxes)
    rows = np.flatnonzero(edited.present & (image >= 0) & (label >= 0))
    return rows[np.argsort(image[rows], kind="stable")]


def _at_fixed_confidence(report: Report) -> Report:
    """An "auto" confidence would move with the labels, and blur what the edits changed."""
    confidence = report.confidence
    return report.at(
        confidence=confidence if isinstance(confidence, dict) else float(np.nan_to_num(confidence))
    )


def rescored(report: Report, original: Original, edited: Edited) -> Report:
    """The report against the edited labels, with its own images, classes, scope and operating point."""
    matching, rows = report.view.matching, _revised_rows(original, edited)
    labels = scored_labels(original, edited, rows)
    image, label = original.report_images[labels.image], original.report_labels(edited.boxes)[rows]
    objects = replace(labels, image=image, label=label, position=np.cumsum(edited.present)[rows] - 1)
    if original.in_fractions and (unsized := np.isnan(original.dataset.images.size[:, 0])).any():
        objects = replace(objects, area=np.where(unsized[labels.image], np.nan, labels.coco_area))
    data = replace(
        matching.data,
        objects=objects,
        name=f"{matching.data.name}, revised",
        truth_source=Provenance(matching.data.truth_source.format),  # these labels are in no file
    )
    if matching.protocol.counts_groups:  # its copies follow the labels; LVIS's excuses stay as they were
        data = replace(matching.protocol.applied(data), notices=data.notices)
    revised = Report.of(
        Matching.of(data, matching.settings),
        model=report.model,
        iou_threshold=report.iou_threshold,
        confidence=_at_fixed_confidence(report).view.point.setting,
    )
    return revised.within(report.view.scope.key)
