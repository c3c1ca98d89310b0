"""What readers share when they keep masks or keypoints."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detviz._support.columns import Values, Where, plain
from detviz.geometry import GEOMETRIES
from detviz.geometry.mask_column import LARGEST_RLE
from detviz.geometry.mask_parsing import encoded

__all__ = ["SHAPE_KEYS", "boxes_around", "ellipse", "own_shapes", "pasted"]

SHAPE_KEYS = {name: geometry.keys[0] for name, geometry in GEOMETRIES.items() if geometry.keys}  # COCO's
ELLIPSE_CORNERS = 72


def boxes_around(
    shapes: Values, where: Where, geometry: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Envelopes for shapes that come without a box, and their areas where those are certain, or else NaN."""
    return GEOMETRIES[geometry].envelopes(GEOMETRIES[geometry].parse(shapes, where))


def own_shapes(shapes: Any, geometry: str) -> list[Any] | None:
    """A model's masks or keypoints for one image, copied. Arrays of pixels shrink to RLE at once."""
    if shapes is None:
        return None

    def is_pixels(shape: Any) -> bool:
        return geometry == "mask" and getattr(shape, "ndim", 0) >= 2 and shape.shape[-1] > 2

    return [encoded(shape) if is_pixels(shape) else plain(shape) for shape in shapes]


def ellipse(centre: ArrayLike, radii: ArrayLike, degrees: float = 0) -> list[list[float]]:
    """As a mask of one polygon, turned clockwise on screen."""
    angles, (rx, ry) = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS, endpoint=False), np.asarray(radii)
    rim = (rx * np.cos(angles) + 1j * ry * np.sin(angles)) * np.exp(1j * np.radians(degrees))
    return [(np.column_stack([rim.real, rim.imag]) + centre).ravel().tolist()]


def pasted(patch: NDArray[Any], corner: ArrayLike, size: ArrayLike) -> dict[str, Any]:
    """RLE for a mask that a tool keeps as a patch, with its left and top, in an image of (width, height)."""
    (left, top), (width, height) = np.asarray(corner, float).astype(int), np.asarray(size, float).astype(int)
    if min(left, top) < 0 or not 0 < width * height <= LARGEST_RLE:
        raise ValueError("a mask lies outside its image, or the image's size is missing")
    pixels = np.zeros((height, width), bool, order="F")
    window = pixels[top : top + patch.shape[0], left : left + patch.shape[1]]
    window[:] = patch[: window.shape[0], : window.shape[1]]
    return encoded(pixels)
