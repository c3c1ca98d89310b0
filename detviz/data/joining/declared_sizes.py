"""Sizes that the labels declare and the image files contradict. Where the boxes lie shows which is right."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.annotations import Annotations
from detviz.data.images.records import image_names
from detviz.data.joining.input_pair import Conventions
from detviz.geometry.box_formats import is_normalized

__all__ = ["with_checked_sizes"]

SAMPLE = 16  # files that are measured to learn whether all must be
SLACK = 1.03  # labels overhang their image a little
ENOUGH_BOXES = 20


def with_checked_sizes(truth: Annotations, predicted: Annotations, conventions: Conventions) -> Annotations:
    """With the files' sizes where the declared ones are wrong, and a notice wherever the two differ.

    Where the sizes place the predictions, every file is measured. Otherwise a few are, at first.
    """
    source, declared = truth.image_source, truth.images.size
    if source is None or is_normalized(truth.box_format) or truth.geometry == "mask":
        return truth
    scores_need_them = bool(conventions.input_size) or is_normalized(
        conventions.box_format or predicted.box_format
    )
    stated = np.flatnonzero(~np.isnan(declared[:, 0]) & ~np.isin(np.arange(len(declared)), truth.measured))
    if not len(stated) or not (scores_need_them or source.is_local):
        return truth
    reach = np.zeros_like(declared)
    for axis in (0, 1):
        np.fmax.at(
            reach[:, axis], truth.boxes.image, truth.boxes.xywh[:, axis] + truth.boxes.xywh[:, axis + 2]
        )
    if not scores_need_them:
        overhanging = stated[~_within(reach, declared)[stated]]
        sample = np.append(stated[:: -(-len(stated) // SAMPLE)], overhanging[:SAMPLE])
        if not _differ(source.sizes(truth.images, sample.tolist()), declared[sample]).any():
            return truth
    actual = declared.copy()
    actual[stated] = source.sizes(truth.images, stated.tolist())
    differing = _differ(actual, declared)
    swapped = differing & (actual == declared[:, ::-1]).all(axis=1)
    fits_declared, fits_file = _within(reach, declared), _within(reach, actual)
    wrong = np.zeros(len(declared), bool)
    for group in (swapped, differing & ~swapped):
        for_file, against = (
            (group & fits_file & ~fits_declared).sum(),
            (group & fits_declared & ~fits_file).sum(),
        )
        # In a copy that was made smaller, some of many boxes would lie outside.
        is_smaller = (actual[group] < declared[group]).any() and group[
            truth.boxes.image
        ].sum() >= ENOUGH_BOXES
        if for_file > against or (not against and (group is swapped or is_smaller)):
            wrong |= group & (fits_file | ~fits_declared)
    outcomes = {
        "The boxes fit the files, so the files' sizes were used.": wrong,
        "The labels were drawn on it turned the other way, so its picture will not line up.": swapped
        & ~wrong,
        "The boxes fit the declared sizes, so the files were taken to be resized copies.": differing
        & ~swapped
        & ~wrong,
    }
    notices = [
        f"{_contradiction(truth, actual, rows)} {said}" for said, rows in outcomes.items() if rows.any()
    ]
    checked = truth.with_sizes(np.where(wrong[:, None], actual, declared))
    return replace(checked, notices=(*truth.notices, *notices))


def _within(reach: NDArray[np.float64], size: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.all(reach <= size * SLACK + 1, axis=1)


def _differ(actual: NDArray[np.float64], declared: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.any(np.abs(actual - declared) >= 1, axis=1)  # False for a file that is missing


def _contradiction(truth: Annotations, actual: NDArray[np.float64], which: NDArray[np.bool_]) -> str:
    row = int(which.argmax())
    declared, file = ("{:g} × {:g}".format(*size[row]) for size in (truth.images.size, actual))
    return (
        f"The declared size of {which.sum():,} of {len(which):,} images is not their file's: "
        f"{image_names(truth.images)[row]} is declared as {declared} and is {file}."
    )
