"""What readers share when they keep masks or keypoints."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detviz._support.columns import Values, Where, plain
from detviz.engine.masks import LARGEST_FRAME
from detviz.geometry.keypoints import checked_keypoints, extent, stated_joints
from detviz.geometry.mask_parsing import checked_masks, encoded

__all__ = ["SHAPE_KEYS", "boxes_around", "ellipse", "own_shapes", "pasted"]

SHAPE_KEYS = {"mask": "segmentation", "keypoints": "keypoints"}  # COCO's name for each geometry's shapes
ELLIPSE_CORNERS = 72


def boxes_around(
    shapes: Values, where: Where, geometry: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Envelopes for shapes that come without a box, and their areas where those are certain, or else NaN."""
    if geometry == "mask":
        masks = checked_masks(shapes, where)
        return masks.xywh, masks.area
    joints = checked_keypoints(shapes, where, labels=False)
    return extent(joints, stated_joints(joints)), np.full(len(joints), np.nan)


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
    if min(left, top) < 0 or not 0 < width * height <= LARGEST_FRAME:
        raise ValueError("a mask lies outside its image, or the image's size is missing")
    pixels = np.zeros((height, width), bool, order="F")
    window = pixels[top : top + patch.shape[0], left : left + patch.shape[1]]
    window[:] = patch[: window.shape[0], : window.shape[1]]
    return encoded(pixels)
