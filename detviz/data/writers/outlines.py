"""An evaluation's masks and oriented boxes in the forms that labelling tools hold."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.engine.contours import outline
from detviz.geometry.oriented import Quadrilaterals

__all__ = ["Rectangle", "polygons", "rectangles"]

Points = NDArray[np.float64]  # (n, 2)

SQUARENESS = 0.01  # pixels by which a rectangle's corners may be off, from rounding


class Rectangle(NamedTuple):
    corner: Points  # the first one, about which it is turned
    size: Points
    degrees: float  # clockwise on screen, from 0 to under 360
    centre: Points


def polygons(shapes: Any) -> list[Points]:
    """One polygon for each mask or oriented box. A mask's parts and holes are joined by lines of no width."""
    if isinstance(shapes, Quadrilaterals):
        return list(shapes.corners)
    return [
        _joined(outline(*shapes.pixels(row)) if isinstance(mask, dict) else mask)
        for row, mask in enumerate(shapes.to_coco())
    ]


def rectangles(shapes: Any) -> list[Rectangle] | None:
    """None unless these are oriented boxes, all with right angles."""
    if not isinstance(shapes, Quadrilaterals):
        return None
    a, b, c, d = (shapes.corners[..., 0] + 1j * shapes.corners[..., 1]).T
    if (np.abs([a + c - b - d, np.abs(c - a) - np.abs(d - b)]) > SQUARENESS).any():
        return None
    sizes, degrees = np.abs([b - a, d - a]).T, np.angle(b - a, deg=True).round(10) % 360
    return list(map(Rectangle, shapes.corners[:, 0], sizes, degrees.tolist(), shapes.corners.mean(axis=1)))


def _joined(rings: list[list[float]]) -> Points:
    whole, *others = [np.reshape(ring, (-1, 2)).astype(float) for ring in rings] or [np.zeros((3, 2))]
    for ring in others:
        nearest = int(np.square(whole - ring[0]).sum(axis=1).argmin())
        whole = np.vstack([whole[: nearest + 1], ring, ring[:1], whole[nearest:]])
    return whole
