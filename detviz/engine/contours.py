"""The outline of a run-length mask, for drawing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel
from detviz.engine.runs import pixels_within

__all__ = ["outline"]

TOLERANCE = 0.55  # pixels; just enough to straighten the stairs of a slanting edge


def outline(rle: dict[str, Any], envelope: NDArray[np.float64]) -> list[list[float]]:
    """Rings of [x, y, x, y, ...] between the mask's pixels and the others, holes included.

    >>> outline({"size": [4, 4], "counts": "52203"}, np.array([1.0, 1, 2, 2]))
    [[1.0, 1.5, 1.5, 1.0, 2.5, 1.0, 3.0, 1.5, 3.0, 2.5, 2.5, 3.0, 1.5, 3.0, 1.0, 2.5]]
    """
    from contourpy import contour_generator  # only a view of masks needs it

    height, width = rle["size"]
    corner = envelope[:2].clip(0, (width, height)).astype(int)
    extent = np.minimum(envelope[2:], (width, height) - corner).astype(int)
    if not extent.all():
        return []
    pixels = np.zeros(extent[::-1] + 2)  # with a margin, so that every ring closes
    pixels[1:-1, 1:-1] = pixels_within(rle["counts"], height, [*corner, *extent])
    rings: Any = contour_generator(z=pixels, line_type="Separate").lines(0.5)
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
