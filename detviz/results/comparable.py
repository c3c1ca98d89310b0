"""Whether reports measure the same thing, and if not, what differs and how to fix it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from detviz.errors import ComparisonError, Message, Option, Phrase, a_few, remedy
from detviz.matching.fingerprints import (
    images_fingerprint,
    predictions_fingerprint,
    truth_classes,
)
from detviz.matching.notices import describe_cap
from detviz.matching.same_labels import label_difference
from detviz.matching.scopes import scope_name
from detviz.results.report import Report

__all__ = [
    "as_named",
    "check_same_classes",
    "check_same_images",
    "check_same_scope",
    "check_same_settings",
    "comparable_reports",
]

Named = Mapping[str, Report]  # by what a message calls each report


def comparable_reports(given: tuple[Any, ...], *, caller: str) -> dict[str, Report]:
    """Two or more reports, given one by one, as a list or by name, checked and keyed by distinct names."""
    if len(given) == 1 and isinstance(given[0], Iterable) and not isinstance(given[0], str | bytes):
        given = tuple(as_named(given[0]) if isinstance(given[0], Mapping) else given[0])
    for position, report in enumerate(given, 1):
        if not isinstance(report, Report):
            raise ComparisonError(
                f"{caller}() takes reports, but number {position} is a {type(report).__name__}. "
                "Pass what evaluate() or load() returns."
            )
    if len(given) < 2:
        raise ComparisonError(
            Phrase(f"{caller}()", caller),
            f" needs two or more reports; got {len(given)}.",
            Phrase("", " Give the ground truth first, and then each model's predictions."),
        )
    reports = dict(zip(_distinct(_with_versions(given)), given, strict=True))
    check_same_images(reports)
    check_same_classes(reports)
    _check_same_objects(reports)
    # Each version of a model ships at its own confidence, and a history keeps that.
    are_entries = caller == "compare" and all(report.version is not None for report in given)
    check_same_settings(reports, ignore=["confidence"] * are_entries)
    check_same_scope(reports)
    _check_none_twice(given)
    return reports


def as_named(reports: Mapping[Any, Any]) -> list[Any]:
    """Each report under its key; the user's own keeps its name. What is no report is left to be refused."""
    return [
        Report(one.view, str(key), one.version) if isinstance(one, Report) else one
        for key, one in reports.items()
    ]


def check_same_images(reports: Named) -> None:
    if names := _first_difference(reports, lambda report: images_fingerprint(report.view.matching)):
        ids = {name: reports[name].data.image_ids.tolist() for name in names}
        raise ComparisonError(
            f"{_both(names)} were evaluated on different images: {_unshared(ids)}. ",
            remedy("Evaluate both on the same ground truth, without {only_predicted_images}."),
        )


def check_same_classes(reports: Named) -> None:
    if names := _first_difference(reports, lambda report: truth_classes(report.view.matching)):
        classes = {name: truth_classes(reports[name].view.matching) for name in names}
        raise ComparisonError(
            f"{_both(names)} have different ground truth classes: {_unshared(classes)}. ",
            remedy("Evaluate both on the same ground truth, with the same {classes} and {class_agnostic}."),
        )


def _check_same_objects(reports: Named) -> None:
    first, *others = reports
    for name in others:
        if how := label_difference(reports[first].view.matching, reports[name].view.matching):
            raise ComparisonError(
                f"{_both((first, name))} were evaluated on different ground truth ({how}). Evaluate both on "
                "the same labels; to measure a change of labels for one model, use compare_revisions()."
            )


def check_same_settings(reports: Named, *, ignore: Iterable[str] = ()) -> None:
    """Geometry, error order, cap, IoU and confidence, but for the options named in `ignore`."""
    problems: list[object] = []
    for option, (title, read) in _SETTINGS.items():
        if option not in ignore and (names := _first_difference(reports, read)):
            values = " but ".join(f"{_shown(read(reports[name]))} for {name!r}" for name in names)
            live = option in ("iou_threshold", "confidence")
            fix: object = (
                Phrase(
                    f"Call .at({option}=...) on each report",
                    f"Pass --{option.replace('_', '-')} to set it for all",
                )
                if live
                else Message("Evaluate each with the same ", Option(option, ...))
            )
            if option == "confidence":
                fix = Message(fix, remedy("; {confidence} gives each its own best F1", confidence="auto"))
            problems += [" " if problems else "", f"The {title} differs: {values}. ", fix, "."]
    if problems:
        raise ComparisonError(*problems)


def check_same_scope(reports: Named) -> None:
    """For reports that have the same images."""
    if names := _first_difference(reports, lambda report: np.packbits(report.view.scope.includes).tobytes()):
        scopes = " but ".join(f"{_describe_scope(reports[name])} for {name!r}" for name in names)
        raise ComparisonError(
            f"The scope holds different images: {scopes}. "
            "Compare the whole reports, evaluated with the same tags, and ",
            Phrase("call .scope() on the result", "pass --scope"),
            ".",
        )


_SETTINGS: dict[str, tuple[str, Callable[[Report], Any]]] = {
    "geometry": ("geometry", lambda report: report.data.geometry.name),
    "protocol": ("protocol", lambda report: report.view.matching.protocol.name),
    "keypoint_sigmas": (
        "set of sigmas",
        lambda report: report.data.geometry.options().get("keypoint_sigmas"),
    ),
    "error_order": ("error order", lambda report: report.view.matching.settings.error_order),
    "max_detections": ("cap on detections", lambda report: describe_cap(report.view.matching)),
    "iou_threshold": ("IoU threshold", lambda report: report.iou_threshold),
    "confidence": ("confidence", lambda report: report.view.point.setting),
}


def _check_none_twice(reports: Iterable[Report]) -> None:
    for one, other in combinations(reports, 2):
        matchings = one.view.matching, other.view.matching
        if one.model == other.model and len(set(map(predictions_fingerprint, matchings))) == 1:
            raise ComparisonError(
                f"The report for {one.model!r} is given twice: the same name and the same predictions. ",
                remedy("Leave one out, or evaluate it under another name with {model}."),
            )


def _with_versions(reports: Sequence[Report]) -> list[str]:
    """The models' names, with the recorded version after those that repeat."""
    uses = Counter(report.model for report in reports)
    return [f"{r.model} {r.version}" if r.version and uses[r.model] > 1 else r.model for r in reports]


def _distinct(names: list[str]) -> list[str]:
    """Number the names that repeat, in the order given.

    >>> _distinct(["run", "run (1)", "run"])
    ['run (2)', 'run (1)', 'run (3)']
    """
    uses, distinct = Counter(names), []
    for name in names:
        numbered = (f"{name} ({number})" for number in range(1, 2 * len(names) + 1))
        free = (other for other in numbered if other not in uses and other not in distinct)
        distinct.append(name if uses[name] == 1 else next(free))
    return distinct


def _first_difference(reports: Named, read: Callable[[Report], Any]) -> tuple[str, str] | None:
    first, *others = reports
    expected = read(reports[first])
    return next(((first, name) for name in others if read(reports[name]) != expected), None)


def _both(names: tuple[str, str]) -> str:
    return "{!r} and {!r}".format(*names)


def _unshared(members: Mapping[str, list[Any]]) -> str:
    one, other = map(set, members.values())
    own = {
        name: [member for member in listed if member not in one or member not in other]
        for name, listed in members.items()
    }
    return "; ".join(f"only {name!r} has {a_few(listed)}" for name, listed in own.items() if listed)


def _describe_scope(report: Report) -> str:
    key, images = report.view.scope.key, np.count_nonzero(report.view.scope.includes)
    return f"all {images:,} images" if key is None else f"{scope_name(key, ' = ')} ({images:,} images)"


def _shown(setting: Any) -> str:
    return f"per class ({a_few(setting.items(), 3)})" if isinstance(setting, dict) else str(setting)
