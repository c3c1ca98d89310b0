"""Overlaps and areas of masks, by pycocotools' routines.

A mask is a list of polygons, each [x, y, x, y, ...], or compressed run lengths, {"size", "counts"}.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.errors import InputError

__all__ = ["LARGEST_FRAME", "Masks", "frame_sizes", "mask_overlaps", "polygon_areas"]

LARGEST_FRAME = 2**30  # pixels; pycocotools counts them in 32 bits, and reserves 4 bytes each to merge parts
QUERIES_PER_BATCH = 256  # pycocotools fills a dense matrix
SPILL = 1.0  # how far a polygon's pixels may reach beyond its envelope

Frame = tuple[int, int, int, int]  # the left, top, width and height of the pixels that polygons are drawn on


class Masks(NamedTuple):
    shape: NDArray[np.object_]
    xywh: NDArray[np.float64]  # their envelopes
    image: NDArray[np.int32]


def frame_sizes(size: NDArray[np.float64], *sides: Masks) -> NDArray[np.int64]:
    """Each image's size in whole pixels; where it is unknown, one that holds all its masks."""
    unknown = np.isnan(size.sum(axis=1))
    frames = np.where(unknown[:, None], 1, size)
    for masks in sides:
        rows = np.flatnonzero(unknown[masks.image])
        np.maximum.at(frames, masks.image[rows], masks.xywh[rows, :2] + masks.xywh[rows, 2:] + SPILL)
    return np.ceil(frames).astype(np.int64)


def mask_overlaps(
    queries: Masks, targets: Masks, size: NDArray[np.float64], *, floor: float, crowd: NDArray[np.bool_]
) -> Overlaps:
    """Every pair in one image with an IoU of at least `floor`, as `find_pairs` gives it for boxes."""
    reach = targets.xywh + 2 * SPILL * np.array([-1, -1, 2, 2])
    meeting = find_pairs(queries.xywh, queries.image, reach, targets.image, floor=0)
    frames, value = frame_sizes(size, queries, targets), np.zeros(len(meeting))
    for batch in _batches(meeting, queries.image, frames):
        query, target = meeting.query[batch], meeting.target[batch]
        ours, theirs = np.unique(query), np.unique(target)
        frame = _frame(frames[queries.image[ours[0]]], queries.xywh[ours], targets.xywh[theirs])
        drawn = (
            [_runs(mask, frame) for mask in side] for side in (queries.shape[ours], targets.shape[theirs])
        )
        value[batch] = coco_mask.iou(*drawn, crowd[theirs])[
            ours.searchsorted(query), theirs.searchsorted(target)
        ]
    return replace(meeting, value=value).where(value >= floor)


def polygon_areas(masks: Masks, size: NDArray[np.float64]) -> NDArray[np.float64]:
    """The pixels that each list of polygons covers in its image."""
    frames = frame_sizes(size, masks)[masks.image]
    rows = zip(masks.shape, frames, masks.xywh[:, None], strict=True)
    return np.array([coco_mask.area(_runs(mask, _frame(frame, box))) for mask, frame, box in rows], float)


def _batches(pairs: Overlaps, image: NDArray[np.int32], frames: NDArray[np.int64]) -> Iterator[slice]:
    """Pairs that share a frame: those of some queries of an image, or of one query if the image is vast."""
    in_image = np.arange(len(image)) - np.searchsorted(image, image)
    is_vast = frames.prod(axis=1) > LARGEST_FRAME
    batch = np.cumsum((in_image % QUERIES_PER_BATCH == 0) | is_vast[image])[pairs.query]
    starts = np.flatnonzero(np.diff(batch, prepend=0)).tolist()
    return (slice(*ends) for ends in pairwise([*starts, len(pairs)]))


def _frame(size: NDArray[np.int64], *envelopes: NDArray[np.float64]) -> Frame:
    """The whole image, as pycocotools has it; of a vast one, only the part around these masks."""
    width, height = size.tolist()
    if width * height <= LARGEST_FRAME:
        return 0, 0, width, height
    xywh = np.vstack(envelopes)
    corner = np.clip(xywh[:, :2].min(axis=0) - SPILL, 0, size - 1).astype(int)
    far = np.clip((xywh[:, :2] + xywh[:, 2:]).max(axis=0) + 2 * SPILL, corner + 1, size).astype(int)
    (left, top), (width, height) = corner.tolist(), (far - corner).tolist()
    if width * height > LARGEST_FRAME:
        raise InputError(
            f"Masks at x={left:,}, y={top:,} span {width:,} × {height:,} pixels, over the limit of "
            f"{LARGEST_FRAME:,} for masks that meet. Split the largest, or scale the image down."
        )
    return left, top, width, height


def _runs(mask: Any, frame: Frame) -> dict[str, Any]:
    if isinstance(mask, dict):
        return mask
    left, top, width, height = frame
    if not mask:
        return coco_mask.frPyObjects({"size": [height, width], "counts": [height * width]}, height, width)
    if left or top:
        mask = [(np.reshape(polygon, (-1, 2)) - (left, top)).ravel() for polygon in mask]
    parts = coco_mask.frPyObjects(mask, height, width)
    return parts[0] if len(parts) == 1 else coco_mask.merge(parts)
