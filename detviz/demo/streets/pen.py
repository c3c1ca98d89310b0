"""A pinhole camera, and drawing in metres with it.

World coordinates are x to the right, y up from the road and depth away from the camera.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw

from detviz.demo.streets.light import Colour, Light, mix

__all__ = ["BEAM", "FOCAL_LENGTH", "HALO", "HEIGHT", "SHADOW", "WIDTH", "Camera", "Pen", "Point", "spray"]

Point = tuple[float, float]

WIDTH, HEIGHT = 768, 480
FOCAL_LENGTH = 600
HORIZON = 268
EYE_HEIGHT = 3.5


@dataclass(frozen=True)
class Camera:
    centre: float  # pixel column of the vanishing point
    zoom: int = 1  # canvas pixels per image pixel: Pillow does not antialias, so we draw large and shrink

    def scale(self, depth: float) -> float:
        """Canvas pixels per metre."""
        return self.zoom * FOCAL_LENGTH / depth

    def project(self, x: float, y: float, depth: float) -> Point:
        scale = self.scale(depth)
        return self.zoom * self.centre + x * scale, self.zoom * HORIZON + (EYE_HEIGHT - y) * scale


@dataclass(frozen=True)
class Pen:
    """Draws on an upright plane that faces the camera, in metres from `origin`, under the scene's light."""

    draw: ImageDraw.ImageDraw
    light: Light
    origin: Point
    scale: float
    depth: float
    facing: int = 1  # -1 mirrors the drawing
    shines: bool = False

    @property
    def shining(self) -> "Pen":
        """The same pen for things that give their own light."""
        return replace(self, shines=True)

    def pixel(self, x: float, y: float) -> Point:
        return self.origin[0] + x * self.scale * self.facing, self.origin[1] - y * self.scale

    def ink(self, colour: Colour) -> tuple[int, ...]:
        return self.light.tone(colour, self.depth, shining=self.shines)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour, radius: float = 0) -> None:
        corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        if radius:
            self.shape(corners, colour, radius)
        else:
            self.draw.rectangle(self._bounds(corners[0], corners[2]), self.ink(colour))

    def shape(self, corners: Sequence[Point], colour: Colour, radius: float = 0) -> None:
        outline = _rounded(corners, radius) if radius else corners
        self.draw.polygon([self.pixel(x, y) for x, y in outline], self.ink(colour))

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self.draw.ellipse(self._bounds((x - radius, y - radius), (x + radius, y + radius)), self.ink(colour))

    def ring(self, x: float, y: float, radius: float, width: float, colour: Colour) -> None:
        bounds = self._bounds((x - radius, y - radius), (x + radius, y + radius))
        self.draw.ellipse(bounds, outline=self.ink(colour), width=max(1, round(width * self.scale)))

    def stroke(self, points: Sequence[Point], width: float, colour: Colour) -> None:
        """A line with round ends and joints."""
        pixels = [self.pixel(x, y) for x, y in points]
        self.draw.line(pixels, self.ink(colour), max(1, round(width * self.scale)))
        if width * self.scale > 3:
            for x, y in points:
                self.disc(x, y, width / 2 - 0.5 / self.scale, colour)

    def _bounds(self, corner: Point, opposite: Point) -> tuple[float, float, float, float]:
        (x1, y1), (x2, y2) = self.pixel(*corner), self.pixel(*opposite)
        return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


def _rounded(corners: Sequence[Point], radius: float) -> list[Point]:
    """Replace each corner by a quadratic curve that starts `radius` before it."""
    outline = []
    for index, (x, y) in enumerate(corners):
        ends = []
        for next_x, next_y in corners[index - 1], corners[(index + 1) % len(corners)]:
            reach = min(0.5, radius / math.hypot(next_x - x, next_y - y))
            ends.append(((next_x - x) * reach, (next_y - y) * reach))
        (ax, ay), (bx, by) = ends
        for a, b in (1, 0), (9 / 16, 1 / 16), (1 / 4, 1 / 4), (1 / 16, 9 / 16), (0, 1):
            outline.append((x + a * ax + b * bx, y + a * ay + b * by))
    return outline


def spray(
    image: Image.Image, stencil: Image.Image, centre: Point, radii: Point, colour: Colour, opacity: float
) -> None:
    """Airbrush a colour through a soft stencil, in pixels. A negative x radius mirrors the stencil."""
    width, height = max(2, round(2 * abs(radii[0]))), max(2, round(2 * radii[1]))
    if radii[0] < 0:
        stencil = stencil.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    faded = stencil.point((np.arange(256) * opacity).astype(int).tolist())
    corner = round(centre[0] - width / 2), round(centre[1] - height / 2)
    image.paste(mix(colour, colour, 0), corner, faded.resize((width, height), Image.Resampling.BILINEAR))


def _stencil(opacity: np.ndarray) -> Image.Image:
    return Image.fromarray((255 * opacity.clip(0, 1)).astype(np.uint8))


_Y, _X = np.mgrid[-1:1:96j, -1:1:96j]
_ALONG = (_X + 1) / 2
HALO = _stencil((1 - np.hypot(_X, _Y)).clip(0) ** 2)
SHADOW = _stencil(3 * (1 - np.hypot(_X, _Y)))
BEAM = _stencil((2 - 2 * abs(_Y) / (0.1 + 0.9 * _ALONG)).clip(0, 1) * (1 - _ALONG) ** 1.5)
