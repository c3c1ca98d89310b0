"""The outline of a mask, for drawing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel

__all__ = ["outline"]

TOLERANCE = 0.55  # pixels; just enough to straighten the stairs of a slanting edge


def outline(pixels: NDArray[np.bool_], corner: NDArray[np.int64]) -> list[list[float]]:
    """Rings of [x, y, x, y, ...] around a patch's filled pixels, holes included.

    >>> outline(np.ones((2, 2), bool), np.array([1, 1]))
    [[1.0, 1.5, 1.5, 1.0, 2.5, 1.0, 3.0, 1.5, 3.0, 2.5, 2.5, 3.0, 1.5, 3.0, 1.0, 2.5]]
    """
    from contourpy import contour_generator  # only a view of masks needs it

    padded = np.zeros(np.add(pixels.shape, 2))  # so that every ring closes
    padded[1:-1, 1:-1] = pixels
    rings: Any = contour_generator(z=padded, line_type="Separate").lines(0.5)
    return [(_simplified(ring) + corner - 0.5).ravel().tolist() for ring in rings]


def _simplified(ring: NDArray[np.float64]) -> NDArray[np.float64]:
    kept = np.full(len(ring), len(ring) <= 16)  # a speck would vanish
    _keep_corners(ring, kept, np.empty(len(ring), np.int64))
    return ring[:-1][kept[:-1]]


@kernel
def _keep_corners(points: NDArray[np.float64], kept: NDArray[np.bool_], waiting: NDArray[np.int64]) -> None:
    """Douglas and Peucker's method: split each stretch at its farthest point until none is far."""
    first, depth = 0, 1
    waiting[0], kept[0] = len(points) - 1, True
    while depth:
        last = waiting[depth - 1]
        dx, dy = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
        squared_length = max(dx**2 + dy**2, 1e-12)
        farthest, most = -1, TOLERANCE**2
        for point in range(first + 1, last):
            x, y = points[point, 0] - points[first, 0], points[point, 1] - points[first, 1]
            along = min(max((x * dx + y * dy) / squared_length, 0.0), 1.0)
            squared = (x - along * dx) ** 2 + (y - along * dy) ** 2
            if squared > most:
                farthest = point
                most = squared
        if farthest < 0:
            first, depth = last, depth - 1
        else:
            waiting[depth], kept[farthest] = farthest, True
            depth += 1
