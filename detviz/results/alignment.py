"""Puts two reports on one footing, so that only their labels differ, or says what else does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.data.images.names import match_names
from detviz.data.tables import EvaluationData
from detviz.errors import ComparisonError, Phrase, a_few
from detviz.matching.fingerprints import predictions_fingerprint, truth_classes
from detviz.matching.matches import Matching
from detviz.matching.operating_point import Assignment, OperatingPoint, View
from detviz.matching.scopes import Scope
from detviz.matching.settings import Confidence
from detviz.results.comparable import (
    check_same_classes,
    check_same_images,
    check_same_scope,
    check_same_settings,
)
from detviz.results.report import Report

__all__ = ["Versions", "align_reports", "check_fixed_confidence"]

FORMATS_THAT_LIST_CLASSES = ("COCO", "LVIS", "YOLO")  # the others know a class only by its objects


class Versions(NamedTuple):
    """One model's reports, over the same image rows, tags and cap."""

    original: Report
    revised: Report
    notices: tuple[str, ...] = ()  # what it took to get there

    @property
    def named(self) -> dict[str, Report]:
        return {"original": self.original, "revised": self.revised}


def align_reports(original: Report, revised: Report) -> Versions:
    """Neither report is changed; one that needs other image rows, tags or a cap is matched again."""
    versions = _with_one_image_order(Versions(original, revised))
    check_same_images(versions.named)
    _check_classes(versions)
    versions = _with_one_cap(versions)
    check_same_settings(versions.named, ignore=["confidence"])
    _check_predictions(versions)
    check_same_scope(versions.named)
    check_fixed_confidence(versions)
    return _with_one_set_of_tags(versions)


def check_fixed_confidence(versions: Versions) -> None:
    for side, report in versions.named.items():
        setting = report.view.point.setting
        if setting == "auto" or (isinstance(setting, dict) and set(_predicted(report)) - set(setting)):
            extent = "" if setting == "auto" else " for some classes"
            raise ComparisonError(
                f"The {side} report's confidence is 'auto'{extent}, "
                "which follows the labels and would hide part of the change. "
                "Fix one value for both with .at(confidence=...), such as the original's own."
            )
    if _confidences(versions.original) != _confidences(versions.revised):
        check_same_settings(versions.named)


def _predicted(report: Report) -> list[str]:
    matching = report.view.matching
    return matching.data.class_names[np.unique(matching.predictions.label)].tolist()


def _confidences(report: Report) -> Confidence:
    """A class without predictions needs none, and may exist on one side only."""
    setting = report.view.point.setting
    return {name: setting[name] for name in _predicted(report)} if isinstance(setting, dict) else setting


def _check_classes(versions: Versions) -> None:
    """Labels may bring a class or take the last of one away. Any other difference is one of settings."""
    old, new = (report.view.matching for report in versions.named.values())
    for own, other in ((old, new), (new, old)):
        unused = set(truth_classes(own)) - set(own.data.class_names[np.unique(own.objects.label)])
        if other.data.truth_source.format in FORMATS_THAT_LIST_CLASSES and unused - set(
            other.data.class_names
        ):
            check_same_classes(versions.named)
    if set(_predicted(versions.original)) != set(_predicted(versions.revised)):
        check_same_classes(versions.named)


def _check_predictions(versions: Versions) -> None:
    old, new = (report.view.matching for report in versions.named.values())
    if predictions_fingerprint(_without_excuses(old)) != predictions_fingerprint(_without_excuses(new)):
        one, other = len(old.predictions), len(new.predictions)
        how = f"{one:,} and {other:,}" if one != other else "they differ in image, class, box or score"
        raise ComparisonError(
            f"The two reports have different predictions ({how}). A revision scores the same predictions "
            "against two sets of labels; to compare models on one set, use ",
            Phrase("compare()", "compare"),
            ".",
        )


def _without_excuses(matching: Matching) -> Matching:
    """Which false alarms LVIS excuses follows from the labels, so it is no part of the predictions here."""
    if not matching.excused.any():
        return matching
    predictions = replace(matching.predictions, ignore=None)
    return matching.with_data(replace(matching.data, predictions=predictions))


def _with_one_image_order(versions: Versions) -> Versions:
    """Images are the same by file name where all names agree, since another export renumbers them."""
    old, new = (report.data for report in versions.named.values())
    rows = _rows_by_name(old, new)
    if rows is None or (
        (rows == np.arange(len(rows))).all() and old.image_ids.tolist() == new.image_ids.tolist()
    ):
        return versions
    view = versions.revised.view
    scope = Scope(view.scope.key, view.scope.includes[rows])
    measured = view.matching.measured.with_image_order(rows)
    measured = replace(measured, data=replace(measured.data, image_ids=old.image_ids))
    revised = _rebuilt(versions.revised, Matching(measured, view.matching.settings), scope)
    notice = "The image ids differ, so images are paired by file name and go by the original's ids."
    return Versions(versions.original, revised, (*versions.notices, notice))


def _rows_by_name(old: EvaluationData, new: EvaluationData) -> NDArray[np.intp] | None:
    """For each original image, the revised one of its name; None unless they pair off."""
    if old.images.file_name is None or new.images.file_name is None or len(old.images) != len(new.images):
        return None
    rows = match_names(new.images.file_name.tolist(), old.images.file_name.tolist()).rows
    return rows.astype(np.intp) if (rows >= 0).all() else None


def _with_one_cap(versions: Versions) -> Versions:
    """Labels settle an "auto" cap. Where they lift it on one side, it is lifted on both."""
    matchings = [report.view.matching for report in versions.named.values()]
    automatic = all(matching.settings.max_detections == "auto" for matching in matchings)
    caps = [matching.cap for matching in matchings if matching.cap]
    if not automatic or len(caps) != 1:
        return versions
    original, revised = (
        report
        if matching.cap is None
        else _rebuilt(report, Matching(matching.measured, replace(matching.settings, max_detections=None)))
        for report, matching in zip(versions.named.values(), matchings, strict=True)
    )
    capped = "original" if matchings[0].cap else "revised"
    notice = (
        f"Only one set of labels has over {caps[0].limit} objects of a class in an image. Both are "
        f"scored without a cap, so the {capped} numbers can differ from that report's own."
    )
    return Versions(original, revised, (*versions.notices, notice))


def _with_one_set_of_tags(versions: Versions) -> Versions:
    """A scope must hold the same images on both sides, so each gets all tags, and the original's prevail."""
    old, new = (report.data for report in versions.named.values())
    tags, split_by = new.tags | old.tags, tuple(dict.fromkeys([*old.split_by, *new.split_by]))
    differing = [tag for tag in new.tags if not _plain(tags[tag]).equals(_plain(new.tags[tag]))]
    scope = versions.original.view.scope

    def tagged(report: Report, stale: bool) -> Report:
        matching = report.view.matching
        if stale or matching.data.split_by != split_by or matching.data.tags.keys() != tags.keys():
            matching = matching.with_data(replace(matching.data, tags=tags, split_by=split_by))
        return _rebuilt(report, matching, scope)

    notice = f"The revision changes the tags {a_few(differing)}; scopes follow the original's."
    notices = (*versions.notices, notice) if differing else versions.notices
    return Versions(tagged(versions.original, False), tagged(versions.revised, bool(differing)), notices)


def _plain(tag: pd.Categorical) -> pd.Series:
    return pd.Series(tag).astype(object)


def _rebuilt(report: Report, matching: Matching, scope: Scope | None = None) -> Report:
    point = report.view.point
    if matching is not point.matching:
        point = OperatingPoint(Assignment(matching, point.assignment.iou_threshold), point.setting)
    return Report(View(point, scope or report.view.scope), report.model)
