"""Stable orders: by score, by group, and positions within groups."""

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel

__all__ = [
    "by_descending_score",
    "by_image_then_score",
    "grouped",
    "is_by_image_then_score",
    "places_in_image",
]


def by_descending_score(score: NDArray[np.float64]) -> NDArray[np.int64]:
    """The stable order of non-negative scores, best first.

    >>> by_descending_score(np.array([0.5, 0.9, 0.5, 0.5 + 1e-12]))
    array([1, 3, 0, 2])
    """
    # NumPy sorts integers with SIMD, ten times faster than it argsorts floats. Each key packs a row under
    # its score's float32 bits, which leaves only scores closer than float32 for the exact sort to settle.
    keys = (~np.abs(score.astype(np.float32)).view(np.uint32)).astype(np.uint64)
    keys <<= np.uint64(32)
    keys |= np.arange(len(score), dtype=np.uint64)
    keys.sort()
    keys &= np.uint64(0xFFFFFFFF)
    order = keys.view(np.int64)
    ranked = score.take(order)
    return order[np.argsort(-ranked, kind="stable")] if (ranked[1:] > ranked[:-1]).any() else order


def grouped(
    group: NDArray[np.int32], groups: int, order: NDArray[np.int64] | None = None
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Rows by ascending group, keeping `order` within each, and where each group starts (plus the end).

    >>> grouped(np.array([1, 0, 1], np.int32), 2)
    (array([1, 0, 2]), array([0, 1, 3]))
    """
    order = np.arange(len(group)) if order is None else order
    rows, start = np.empty(len(order), np.int64), np.zeros(groups + 2, np.int64)
    _counting_sort(group.take(order), order, rows, start)
    return rows, start[:-1]


def by_image_then_score(
    image: NDArray[np.int32], score: NDArray[np.float64], images: int
) -> NDArray[np.int64]:
    """The order in which predictions are matched."""
    order, _ = grouped(image, images)
    if not is_by_image_then_score(image[order], score[order]):
        order, _ = grouped(image, images, by_descending_score(score))
    return order


def is_by_image_then_score(image: NDArray[np.int32], score: NDArray[np.float64]) -> bool:
    same_image = image[1:] == image[:-1]
    return bool(((image[1:] > image[:-1]) | (same_image & (score[1:] <= score[:-1]))).all())


def places_in_image(image: NDArray[np.int32], label: NDArray[np.int32], classes: int) -> NDArray[np.int32]:
    """For rows sorted by image: how many earlier rows have the same image and label.

    >>> places_in_image(np.array([0, 0, 0, 1], np.int32), np.array([1, 0, 1, 1], np.int32), 2)
    array([0, 0, 1, 0], dtype=int32)
    """
    place = np.empty(len(image), np.int32)
    _count_places(image, label, np.full(classes, -1, np.int32), np.zeros(classes, np.int32), place)
    return place


@kernel
def _counting_sort(
    group: NDArray[np.int32], order: NDArray[np.int64], rows: NDArray[np.int64], start: NDArray[np.int64]
) -> None:
    # Counts sit two places up, so that filling leaves each group's start in its own place.
    for i in range(len(group)):
        start[group[i] + 2] += 1
    for g in range(2, len(start)):
        start[g] += start[g - 1]
    for i in range(len(group)):
        rows[start[group[i] + 1]] = order[i]
        start[group[i] + 1] += 1


@kernel
def _count_places(
    image: NDArray[np.int32],
    label: NDArray[np.int32],
    last_image: NDArray[np.int32],
    seen: NDArray[np.int32],
    place: NDArray[np.int32],
) -> None:
    for i in range(len(image)):
        place[i] = seen[label[i]] * (last_image[label[i]] == image[i])
        last_image[label[i]] = image[i]
        seen[label[i]] = place[i] + 1
