"""Labels that no prediction could match, and what pycocotools makes of predictions with NaN."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import EvaluationData
from detviz.geometry import BOX
from detviz.matching.measuring import Measured

__all__ = ["are_many_outside", "impossible_labels", "lies_outside", "with_nan_overlaps", "without_area"]

MANY_OUTSIDE, MANY_OUTSIDE_SHARE = 10, 0.1  # beyond both, the images' sizes are in doubt, not the labels


def impossible_labels(data: EvaluationData) -> NDArray[np.bool_]:
    """Returns a flag per object: whether it would count, but has no area or lies wholly outside its image."""
    outside = lies_outside(data.objects.xywh, data.images.size.take(data.objects.image, axis=0))
    doubted = data.sizes_in_doubt
    if are_many_outside(int(outside.sum()), len(outside)) if doubted is None else doubted:
        outside[:] = False
    return (outside | without_area(data)) & data.objects.regular


def are_many_outside(count: int, labels: int) -> bool:
    return bool(count > max(MANY_OUTSIDE, MANY_OUTSIDE_SHARE * labels))


def lies_outside(xywh: NDArray[np.float64], size: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Returns a flag per box: whether no part of it is within its image, where that has a known size."""
    (x, y, w, h), (width, height) = xywh.T, size.T
    return ((x >= width) | (y >= height) | (x + w <= 0) | (y + h <= 0)) & (width > 0)


def without_area(data: EvaluationData) -> NDArray[np.bool_]:
    """Returns a flag per object. Keypoints on one line have a flat box, but may state an area."""
    flat = data.objects.box_area <= 0
    return flat if data.geometry is BOX else flat & ~(data.objects.coco_area > 0)


def with_nan_overlaps(measured: Measured) -> Measured:
    """Returns the same, but each prediction with NaN overlaps every object of its image perfectly.

    pycocotools rejects a pair if its IoU is below the threshold, which NaN never is.
    """
    data, overlaps = measured.data, measured.overlaps
    rows = np.flatnonzero(np.isinf(data.predictions.coco_area)).astype(np.int32)
    first, last = (
        np.searchsorted(data.objects.image, data.predictions.image[rows] + step) for step in (0, 1)
    )
    query = np.concatenate([overlaps.query, np.repeat(rows, last - first)])
    target = np.concatenate([overlaps.target, *map(np.arange, first, last)]).astype(np.int32)
    value, order = (
        np.append(overlaps.value, np.ones(len(query) - len(overlaps))),
        np.argsort(query, kind="stable"),
    )
    return Measured(data, replace(overlaps, query=query[order], target=target[order], value=value[order]))
