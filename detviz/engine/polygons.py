"""Drawing polygons as runs, on exactly the pixels that pycocotools gives them.

COCO rounds a polygon to a grid five times finer than the pixels, and steps along each edge in its longer
direction. Where a step passes the middle of a pixel column, that column turns from outside to inside or
back. Here those steps are computed, and the others never taken.
"""

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel
from detviz.engine.ragged import Ragged

__all__ = ["draw"]

FINE = 5  # steps per pixel
MIDDLE = 2  # the last step before the middle of a pixel

Integers = NDArray[np.int64]


def draw(polygons: Ragged, size: Integers) -> Ragged:
    """The runs of each mask, which is the union of its rings, on an image of (width, height).

    >>> square = Ragged.of(np.array([[1.0, 1], [3, 1], [3, 3], [1, 3]]), [4])
    >>> draw(Ragged.of(square, [1]), np.array([[4, 4]])).tolist()
    [[5, 7, 9, 11]]
    """
    rings, owner = polygons.flat(), np.repeat(np.arange(len(polygons)), polygons.lengths)
    crossings = np.zeros(len(rings), np.int64)
    _count_crossings(rings.values, rings.span, size[owner], crossings)
    runs = np.empty(crossings.sum(), np.int64)
    _draw(rings.values, rings.span, size[owner], np.zeros(crossings.max(initial=0) + 2, np.int64), runs)
    masks = Ragged.of(runs, np.bincount(owner, crossings, len(polygons)))
    for first, last in masks.span[polygons.lengths > 1].tolist():
        # With starts and ends sorted apart, the runs cover the same pixels, and overlap only their neighbour.
        runs[first:last].reshape(-1, 2).sort(axis=0)
        np.maximum.accumulate(runs[first:last], out=runs[first:last])
    return masks


@kernel
def _fine(coordinate: float) -> int:
    return int(FINE * coordinate + 0.5)


@kernel
def _columns(x0: float, x1: float, width: int) -> tuple[int, int]:
    """The range of pixel columns whose middle lies between two points."""
    left, right = (_fine(min(x0, x1)) + MIDDLE) // FINE, (_fine(max(x0, x1)) + MIDDLE) // FINE
    return min(max(left, 0), width), min(max(right, 0), width)


@kernel
def _count_crossings(points: NDArray[np.float64], span: Integers, size: Integers, count: Integers) -> None:
    for ring in range(len(span)):
        previous = span[ring, 1] - 1
        for point in range(span[ring, 0], span[ring, 1]):
            left, right = _columns(points[previous, 0], points[point, 0], size[ring, 0])
            count[ring] += right - left
            previous = point


@kernel
def _crossing(x0: int, y0: int, x1: int, y1: int, slope: float, is_steep: bool, column: int) -> int:
    """The pixel row at which an edge, which ascends in its longer direction, passes a column's middle."""
    before = FINE * column + MIDDLE
    if is_steep:
        step = min(max(int((before + 0.5 - x0) / slope) - 1, 0), y1 - y0)
        while (int(x0 + slope * (step + 1) + 0.5) > before) != (x1 > x0):
            step += 1
        y = y0 + step
    else:
        y = int(y0 + slope * (before - x0 + (slope < 0)) + 0.5)
    return (y + MIDDLE) // FINE


@kernel
def _draw(
    points: NDArray[np.float64], span: Integers, size: Integers, place: Integers, runs: Integers
) -> None:
    """A counting sort: `place` first counts each column's crossings, then says where its next one goes."""
    filled = 0
    for ring in range(len(span)):
        first, last, width, height = span[ring, 0], span[ring, 1], size[ring, 0], size[ring, 1]
        low, high = np.inf, -np.inf
        for point in range(first, last):
            low, high = min(low, points[point, 0]), max(high, points[point, 0])
        origin, end = _columns(low, high, width)
        for column in range(end - origin + 2):
            place[column] = 0
        for filling in range(2):
            for point in range(first, last):
                previous = point - 1 if point > first else last - 1
                left, right = _columns(points[previous, 0], points[point, 0], width)
                x0, y0 = _fine(points[previous, 0]), _fine(points[previous, 1])
                x1, y1 = _fine(points[point, 0]), _fine(points[point, 1])
                is_steep = abs(y1 - y0) > abs(x1 - x0)
                if (y0 > y1) if is_steep else (x0 > x1):
                    x0, y0, x1, y1 = x1, y1, x0, y0
                slope = (x1 - x0) / (y1 - y0) if is_steep else (y1 - y0) / max(x1 - x0, 1)
                for column in range(left, right):
                    if filling:
                        row = min(max(_crossing(x0, y0, x1, y1, slope, is_steep, column), 0), height)
                        runs[filled + place[column - origin + 1]] = column * height + row
                    place[column - origin + 2 - filling] += 1
            for column in range(2, (end - origin + 2) * (1 - filling)):
                place[column] += place[column - 1]
        for column in range(end - origin):
            _sort(runs, filled + place[column], filled + place[column + 1])
        filled += place[end - origin]


@kernel
def _sort(values: Integers, first: int, last: int) -> None:
    """Shell's sort: a column seldom has many crossings, and numba's own sort takes seconds to compile."""
    gap = last - first
    if gap == 2:
        values[first], values[first + 1] = (
            min(values[first], values[first + 1]),
            max(values[first], values[first + 1]),
        )
        return
    while gap > 1:
        gap = gap // 3 + 1
        for place in range(first + gap, last):
            value, hole = values[place], place
            while hole - gap >= first and values[hole - gap] > value:
                values[hole], hole = values[hole - gap], hole - gap
            values[hole] = value
