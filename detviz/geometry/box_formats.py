"""The ways of writing a box as four numbers, and their conversion to left, top, width and height."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detviz._support.columns import plain
from detviz.errors import InputError, Message, Option, unknown_name

__all__ = ["BOX_FORMATS", "FITS", "LAYOUTS", "InputSize", "envelope", "is_normalized", "rotated", "to_xywh"]

LAYOUTS = ("xywh", "xyxy", "cxcywh", "yxyx", "yxhw")
BOX_FORMATS = (*LAYOUTS, *(f"{layout}_normalized" for layout in LAYOUTS))
FITS = ("letterbox", "stretch", "top_left", "shortest_side")

Floats = NDArray[np.float64]


def is_normalized(box_format: str) -> bool:
    return box_format.endswith("_normalized")


def to_xywh(numbers: Floats, box_format: str) -> Floats:
    """Rearrange (n, 4) numbers, keeping their unit. Numbers that are xywh already are not copied.

    >>> to_xywh(np.array([[20.0, 10, 60, 40]]), "yxyx").tolist()
    [[10.0, 20.0, 30.0, 40.0]]
    """
    layout = box_format.removesuffix("_normalized")
    if layout == "xywh":
        return numbers
    xywh = numbers.take([1, 0, 3, 2], axis=1) if layout.startswith("yx") else numbers.copy()
    if layout == "cxcywh":
        xywh[:, :2] -= xywh[:, 2:] / 2
    elif layout != "yxhw":
        xywh[:, 2:] -= xywh[:, :2]
    return xywh


def envelope(points: ArrayLike) -> list[float]:
    """The corners x1, y1, x2, y2 around points given as pairs or as x, y, x, y, ..."""
    xy = np.asarray(points, float).reshape(-1, 2)
    return [*xy.min(axis=0).tolist(), *xy.max(axis=0).tolist()]


def rotated(corners: ArrayLike, degrees: float, pivot: ArrayLike) -> Floats:
    """The four corners of the box x1, y1, x2, y2, turned clockwise on screen about a point."""
    points = np.asarray(corners, float)[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    centre = np.asarray(pivot, float)
    with np.errstate(invalid="ignore"):  # infinite input becomes NaN, which the readers report
        return (points - centre) @ np.array([[cos, sin], [-sin, cos]]) + centre


@dataclass(frozen=True)
class InputSize:
    """The canvas that a network saw, and how each image was fitted on it (None while that is unknown)."""

    width: float
    height: float
    fit: str | None = None

    @staticmethod
    def parse(value: Any) -> "InputSize":
        """From `640` or `(640, 480)`, either optionally followed by a fit: `(640, "stretch")`."""
        sides = list(map(plain, given)) if isinstance(given := plain(value), tuple | list) else [given]
        fit = sides.pop() if len(sides) > 1 and isinstance(sides[-1], str) else None
        if len(sides) not in (1, 2) or not all(isinstance(s, int | float) and 1 < s < 1e15 for s in sides):
            raise InputError(
                Option("input_size"), f" is {value!r}; give the network's pixels as 640 or (width, height)."
            )
        if fit is not None and fit not in FITS:
            raise unknown_name(Message("fit in ", Option("input_size")), fit, FITS)
        return InputSize(float(sides[0]), float(sides[-1]), fit)

    def as_option(self) -> tuple[Any, ...]:
        """The value of `input_size=` that `parse` reads as this."""
        sides = (int(side) if side == int(side) else float(side) for side in (self.width, self.height))
        return (*dict.fromkeys(sides), self.fit)

    def to_image(self, xywh: Floats, image_size: Floats) -> Floats:
        """Move boxes from the canvas to their images, whose (n, 2) sizes are given."""
        canvas = np.array([self.width, self.height])
        scale = canvas / image_size
        if self.fit == "shortest_side":  # two different sides are limits for the shortest and the longest
            limits = np.sort(canvas) if self.width != self.height else [self.width, np.inf]
            scale = limits / np.sort(image_size)
        if self.fit != "stretch":
            scale = scale.min(axis=1, keepdims=True)
        margin = (canvas - image_size * scale) / 2 if self.fit == "letterbox" else 0
        return np.hstack([(xywh[:, :2] - margin) / scale, xywh[:, 2:] / scale])
