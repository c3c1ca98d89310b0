"""Overlaps and areas of masks. Polygons are drawn by pycocotools, so that they cover its pixels.

A mask is a list of polygons, each [x, y, x, y, ...], or compressed run lengths, {"size", "counts"}.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from detviz._support.threads import in_parallel
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.engine.runs import Runs, run_overlaps
from detviz.errors import InputError

__all__ = ["LARGEST_FRAME", "Masks", "mask_overlaps", "polygon_areas"]

LARGEST_FRAME = 2**30  # pixels; pycocotools counts them in 32 bits, and reserves 4 bytes each to merge parts
PAIRS_PER_CHUNK = 1 << 13
SPILL = 1.0  # how far a polygon's pixels may reach beyond its envelope

Frames = NDArray[np.int64]  # (n, 4): the left, top, width and height of the pixels that polygons are drawn on


class Masks(NamedTuple):
    shape: NDArray[np.object_]
    xywh: NDArray[np.float64]  # their envelopes
    image: NDArray[np.int32]


def mask_overlaps(
    queries: Masks, targets: Masks, size: NDArray[np.float64], *, floor: float, crowd: NDArray[np.bool_]
) -> Overlaps:
    """Every pair in one image with an IoU of at least `floor`, as `find_pairs` gives it for boxes."""
    reach = targets.xywh + 2 * SPILL * np.array([-1, -1, 2, 2])
    meeting = find_pairs(queries.xywh, queries.image, reach, targets.image, floor=0)
    whole, value = _whole_sizes(size, queries, targets), np.empty(len(meeting))

    def measure(first: int) -> None:
        pairs = slice(first, first + PAIRS_PER_CHUNK)
        query, target = meeting.query[pairs], meeting.target[pairs]
        frames = _frames(whole[queries.image[query]], queries.xywh[query], targets.xywh[target])
        value[pairs] = run_overlaps(
            *_drawn(queries, query, frames), *_drawn(targets, target, frames), crowd[target], floor=floor
        )

    in_parallel(measure, range(0, len(meeting), PAIRS_PER_CHUNK))
    return replace(meeting, value=value).where(value >= floor)


def polygon_areas(masks: Masks, size: NDArray[np.float64]) -> NDArray[np.float64]:
    """The pixels that each list of polygons covers in its image."""
    frames = _frames(_whole_sizes(size, masks)[masks.image], masks.xywh)
    return Runs.of(list(map(_counts, masks.shape, frames))).area


def _whole_sizes(size: NDArray[np.float64], *sides: Masks) -> NDArray[np.int64]:
    """Each image's size in whole pixels; where it is unknown, one that holds all its masks."""
    unknown = np.isnan(size.sum(axis=1))
    whole = np.where(unknown[:, None], 1, size)
    for masks in sides:
        rows = np.flatnonzero(unknown[masks.image])
        np.maximum.at(whole, masks.image[rows], masks.xywh[rows, :2] + masks.xywh[rows, 2:] + SPILL)
    return np.ceil(whole).astype(np.int64)


def _frames(size: NDArray[np.int64], *envelopes: NDArray[np.float64]) -> Frames:
    """Per row, the whole image, as pycocotools has it; of a vast one, only the part around these masks."""
    frames = np.hstack([np.zeros_like(size), size])
    vast = np.flatnonzero(size.prod(axis=1, dtype=float) > LARGEST_FRAME)
    xywh = np.stack([boxes[vast] for boxes in envelopes])
    corner = np.clip(xywh[..., :2].min(axis=0) - SPILL, 0, size[vast] - 1).astype(int)
    far = np.clip((xywh[..., :2] + xywh[..., 2:]).max(axis=0) + 2 * SPILL, corner + 1, size[vast]).astype(int)
    frames[vast] = np.hstack([corner, far - corner])
    if (too_large := frames[vast, 2:].prod(axis=1, dtype=float) > LARGEST_FRAME).any():
        left, top, width, height = frames[vast[too_large.argmax()]]
        raise InputError(
            f"Masks at x={left:,}, y={top:,} span {width:,} × {height:,} pixels, over the limit of "
            f"{LARGEST_FRAME:,} for masks that meet. Split the largest, or scale the image down."
        )
    return frames


def _drawn(masks: Masks, rows: NDArray[np.int32], frames: Frames) -> tuple[Runs, NDArray[np.int64]]:
    """The masks of these rows, drawn once for each frame that they are needed on, and each row's drawing."""
    order = np.argsort(rows, kind="stable")
    is_new = np.diff(rows[order], prepend=-1) != 0
    is_new[1:] |= (np.diff(frames[order], axis=0) != 0).any(axis=1)
    drawing = np.empty(len(rows), np.int64)
    drawing[order] = np.cumsum(is_new) - 1
    first = order[is_new]
    return Runs.of(list(map(_counts, masks.shape[rows[first]], frames[first]))), drawing


def _counts(mask: Any, frame: NDArray[np.int64]) -> str:
    if isinstance(mask, dict):
        return mask["counts"]
    if not mask:
        return ""
    left, top, width, height = frame.tolist()
    if left or top:
        mask = [(np.reshape(polygon, (-1, 2)) - (left, top)).ravel() for polygon in mask]
    parts = coco_mask.frPyObjects(mask, height, width)
    return (parts[0] if len(parts) == 1 else coco_mask.merge(parts))["counts"].decode()
