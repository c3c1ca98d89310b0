"""Object keypoint similarity (OKS), by pycocotools' rules."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.threads import in_parallel
from detviz.engine.compiled import kernel
from detviz.engine.overlaps import Overlaps

__all__ = ["People", "joint_extents", "joint_similarity", "keypoint_overlaps"]

PAIRS_PER_CHUNK = 1 << 14
NEGLIGIBLE = 50  # a joint whose similarity is below exp(-50) adds nothing that a float could hold
NO_AREA = float(np.spacing(1))

Floats = NDArray[np.float64]


class People(NamedTuple):
    """The labelled side, sorted by image."""

    joints: Floats  # (n, joints, 3): x, y and a flag that is positive if the joint is labelled
    xywh: Floats
    area: Floats
    image: NDArray[np.int32]


def keypoint_overlaps(
    poses: Floats, image: NDArray[np.int32], people: People, sigmas: Floats, *, floor: float
) -> Overlaps:
    """Every pair of a pose and a person in one image with an OKS of at least `floor`.

    Boxes prune nothing: joints can be near enough to match although the boxes around them are apart.
    """
    first = np.searchsorted(people.image, image)
    count = np.searchsorted(people.image, image, side="right") - first
    start = np.cumsum(count) - count

    def measure(rows: NDArray[np.int64]) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
        query = np.repeat(rows, count[rows])
        target = first[query] + np.arange(len(query)) - np.searchsorted(query, query)
        value = np.empty(len(query))
        _similarity(poses, people.joints, people.xywh, people.area, sigmas, query, target, value)
        near = value >= floor
        return query[near].astype(np.int32), target[near].astype(np.int32), value[near]

    chunks = np.split(np.arange(len(image)), np.flatnonzero(np.diff(start // PAIRS_PER_CHUNK)) + 1)
    query, target, value = map(np.concatenate, zip(*in_parallel(measure, chunks), strict=True))
    return Overlaps(query, target, value, len(image), len(people.image))


def joint_extents(joints: Floats, *, placed_only: bool) -> Floats:
    """The box around each row's joints, or around those that are not all zeros; zeros if there are none."""
    xywh = np.zeros((len(joints), 4))
    _extents(joints, placed_only, xywh)
    return xywh


@kernel
def _extents(joints: Floats, placed_only: bool, xywh: Floats) -> None:
    for row in range(len(joints)):
        left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
        for joint in range(joints.shape[1]):
            x, y = joints[row, joint, 0], joints[row, joint, 1]
            if not placed_only or x != 0 or y != 0 or joints[row, joint, 2] > 0:
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        if left <= right:
            xywh[row, 0], xywh[row, 1], xywh[row, 2], xywh[row, 3] = left, top, right - left, bottom - top


@kernel
def joint_similarity(squared_distance: Any, sigma: Any, area: Any) -> Any:
    """One joint's part of OKS, from 0 to 1. It takes numbers, or arrays that broadcast."""
    return np.exp(-(squared_distance / (2 * sigma) ** 2 / (area + NO_AREA) / 2))


@kernel
def _similarity(
    poses: Floats,
    joints: Floats,
    xywh: Floats,
    area: Floats,
    sigmas: Floats,
    query: NDArray[np.int64],
    target: NDArray[np.int64],
    value: Floats,
) -> None:
    for pair in range(len(value)):
        q, t = query[pair], target[pair]
        total, counted = 0.0, 0
        for joint in range(len(sigmas)):
            if joints[t, joint, 2] > 0:
                dx, dy = poses[q, joint, 0] - joints[t, joint, 0], poses[q, joint, 1] - joints[t, joint, 1]
                if dx**2 + dy**2 <= NEGLIGIBLE * 8 * sigmas[joint] ** 2 * (area[t] + NO_AREA):
                    total += joint_similarity(dx**2 + dy**2, sigmas[joint], area[t])
                counted += 1
        if not counted:  # a person without labelled joints excuses poses within a box's length of their box
            left, top, width, height = xywh[t, 0], xywh[t, 1], xywh[t, 2], xywh[t, 3]
            for joint in range(len(sigmas)):
                x, y = poses[q, joint, 0], poses[q, joint, 1]
                dx = max(left - width - x, 0.0) + max(x - (left + 2 * width), 0.0)
                dy = max(top - height - y, 0.0) + max(y - (top + 2 * height), 0.0)
                total += joint_similarity(dx**2 + dy**2, sigmas[joint], area[t])
            counted = len(sigmas)
        value[pair] = total / counted
