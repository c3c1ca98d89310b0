"""The exact area that two quadrilaterals share."""

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel

__all__ = ["envelopes_of", "shared_areas", "turns"]

MOST_CORNERS = 32  # clipping at most half again as many, four times over

Floats = NDArray[np.float64]


def envelopes_of(corners: Floats) -> Floats:
    """(n, 4), the xywh around (n, 4, 2) corners."""
    xywh = np.empty((len(corners), 4))
    _envelopes(corners, xywh)
    return xywh


def turns(corners: Floats) -> Floats:
    """(n, 4): at each corner of (n, 4, 2), twice the signed area of its triangle with its two neighbours."""
    result = np.empty((len(corners), 4))
    _turns(corners, result)
    return result


def shared_areas(
    queries: Floats, query: NDArray[np.int32], targets: Floats, target: NDArray[np.int32]
) -> Floats:
    """For pairs of rows of (n, 4, 2) corners. No outline may cross itself, and each has a positive area.

    >>> square, row = np.array([[[0.0, 0], [2, 0], [2, 2], [0, 2]]]), np.zeros(1, np.int32)
    >>> shared_areas(square, row, square + 1, row)
    array([1.])
    """
    shared = np.empty(len(query))
    _shared_areas(queries, query, targets, target, np.empty((2, MOST_CORNERS, 2)), shared)
    return shared


@kernel
def _envelopes(corners: Floats, xywh: Floats) -> None:
    for row in range(len(corners)):
        for axis in range(2):
            low = high = corners[row, 0, axis]
            for corner in range(1, 4):
                low, high = min(low, corners[row, corner, axis]), max(high, corners[row, corner, axis])
            xywh[row, axis], xywh[row, axis + 2] = low, high - low


@kernel
def _turn(corners: Floats, row: int, corner: int) -> float:
    before, after = (corner + 3) & 3, (corner + 1) & 3
    x, y = corners[row, corner, 0], corners[row, corner, 1]
    return (x - corners[row, before, 0]) * (corners[row, after, 1] - y) - (y - corners[row, before, 1]) * (
        corners[row, after, 0] - x
    )


@kernel
def _turns(corners: Floats, result: Floats) -> None:
    for row in range(len(corners)):
        for corner in range(4):
            result[row, corner] = _turn(corners, row, corner)


@kernel
def _shared_areas(
    queries: Floats,
    query: NDArray[np.int32],
    targets: Floats,
    target: NDArray[np.int32],
    points: Floats,
    shared: Floats,
) -> None:
    """Sutherland and Hodgman's clipping, which needs a convex window: a dented target is two triangles."""
    for pair in range(len(shared)):
        q, t, dent = query[pair], target[pair], -1
        for corner in range(4):
            dent = corner if _turn(targets, t, corner) < 0 else dent
        # Near the origin, large coordinates cost the products no digits.
        left, top, total = targets[t, 0, 0], targets[t, 0, 1], 0.0
        for window in range(1 if dent < 0 else 2):
            first, sides, count, old = (0, 4, 4, 0) if dent < 0 else (dent + 2 * window, 3, 4, 0)
            for corner in range(4):
                points[0, corner, 0], points[0, corner, 1] = (
                    queries[q, corner, 0] - left,
                    queries[q, corner, 1] - top,
                )
            for side in range(sides):
                start, end = (first + side) & 3, (first + (side + 1) % sides) & 3
                x, y = targets[t, start, 0] - left, targets[t, start, 1] - top
                across, down = targets[t, end, 0] - left - x, targets[t, end, 1] - top - y
                kept, new = 0, 1 - old
                x0, y0 = points[old, max(count - 1, 0), 0], points[old, max(count - 1, 0), 1]
                depth0 = across * (y0 - y) - down * (x0 - x)
                for corner in range(count):
                    x1, y1 = points[old, corner, 0], points[old, corner, 1]
                    depth1 = across * (y1 - y) - down * (x1 - x)
                    if (depth0 < 0) != (depth1 < 0):
                        share = depth0 / (depth0 - depth1)
                        points[new, kept, 0], points[new, kept, 1] = (
                            x0 + share * (x1 - x0),
                            y0 + share * (y1 - y0),
                        )
                        kept += 1
                    points[new, kept, 0], points[new, kept, 1] = x1, y1
                    kept += depth1 >= 0
                    x0, y0, depth0 = x1, y1, depth1
                count, old = kept, new
            for corner in range(count):
                after = corner + 1 if corner + 1 < count else 0
                total += (
                    points[old, corner, 0] * points[old, after, 1]
                    - points[old, after, 0] * points[old, corner, 1]
                )
        shared[pair] = max(total / 2, 0.0)
