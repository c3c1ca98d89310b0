"""The edge band: predictions that a tile's border may have cut short."""

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import to_corners
from detviz.rasters.neighbours import box_pairs
from detviz.rasters.settings import MergeSettings

__all__ = ["clear_of_edges", "hull"]


def clear_of_edges(
    xywh: NDArray[np.float64],
    tile: NDArray[np.int32],
    windows: NDArray[np.float64],
    extent: NDArray[np.float64],
    settings: MergeSettings,
) -> NDArray[np.bool_]:
    """Which boxes stay. Each is from the tile at `windows[tile]`; `extent` is the raster's corners."""
    if settings.edge_band == 0:
        return np.ones(len(xywh), bool)
    outer = to_corners(windows)
    band = settings.edge_band * windows[:, [2]] * [1, 1, -1, -1]
    if settings.edge_rule == "covered":
        band[(outer - extent) * [1, 1, -1, -1] < 1e-6] = 0  # sides on or beyond the raster's border
    insets, boxes = outer + band, to_corners(xywh)
    stays = _within(boxes, insets[tile])
    if settings.edge_rule == "strict":
        return stays

    # An inset that holds a box meets the pixel around its centre, even if the box has no area.
    doubtful = np.flatnonzero(~stays)
    centres = np.column_stack(
        [xywh[doubtful, :2] + xywh[doubtful, 2:] / 2 - 0.5, np.ones((len(doubtful), 2))]
    )
    holding = box_pairs(
        centres, windows, floor=0, wanted=lambda box, other: _within(boxes[doubtful[box]], insets[other])
    )
    stays[doubtful] = True
    stays[doubtful[holding.query]] = False
    return stays


def hull(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The corners around all of (n, 4) corners."""
    return np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))


def _within(inner: NDArray[np.float64], outer: NDArray[np.float64]) -> NDArray[np.bool_]:
    (x1, y1, x2, y2), (left, top, right, bottom) = inner.T, outer.T
    return (x1 >= left) & (y1 >= top) & (x2 <= right) & (y2 <= bottom)
