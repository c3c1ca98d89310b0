"""An empty street: sky, skyline, an avenue running to the horizon, shops and the road in front of them."""

from itertools import cycle, pairwise
from random import Random

import numpy as np
from PIL import Image, ImageDraw

from detviz.demo.streets import buildings
from detviz.demo.streets.buildings import GLASS, LAMP_HEIGHT, SHOP_HEIGHT, SIGNS, STOREY, WALLS
from detviz.demo.streets.light import LAMPLIGHT, Colour, Light, mix, shade
from detviz.demo.streets.pen import HALO, HEIGHT, SHADOW, Camera, Pen, spray

__all__ = ["AVENUE", "PANORAMA_WIDTH", "draw_street"]

PANORAMA_WIDTH = 1216
NEAR_KERB, FAR_KERB, SHOPS = 12.6, 27.5, 33.0  # depths in metres
AVENUE, CORNER, EDGE = 4.2, 7.0, 36.0  # metres from the avenue's middle to its kerb, its houses, out of view
ASPHALT, PAVING, MARKING = "#69728c", "#dcd3ca", "#eeeae0"

Span = tuple[float, float]


def draw_street(light: Light, rng: Random) -> Image.Image:
    """A panorama with the avenue in its middle, from which several images are cut."""
    street = _Street(light, rng)
    street.sky()
    street.skyline()
    street.ground()
    street.markings()
    park = rng.choice((-1, 1, 0, 0))
    for side in -1, 1:
        street.avenue(side)
        street.shops(side, after_park=side == park)
    lamps = street.furniture()
    image = street.canvas.reduce(street.camera.zoom)
    if light.lamps_on:
        _light_lamps(image, lamps)
    return image


class _Street:
    def __init__(self, light: Light, rng: Random) -> None:
        self.light, self.rng = light, rng
        self.camera = Camera(PANORAMA_WIDTH / 2, zoom=2)
        self.canvas = Image.new("RGB", (PANORAMA_WIDTH * self.camera.zoom, HEIGHT * self.camera.zoom))
        self.draw = ImageDraw.Draw(self.canvas)
        self.signs = cycle(rng.sample(SIGNS, len(SIGNS)))

    def pen(self, x: float, depth: float) -> Pen:
        return Pen(self.draw, self.light, self.camera.project(x, 0, depth), self.camera.scale(depth), depth)

    def floor(self, x: Span, depths: Span, colour: Colour) -> None:
        """A patch of ground, in strips so that the haze thickens along it."""
        ratio = depths[1] / depths[0]
        strips = min(60, 1 + int(30 * (ratio - 1)))
        for near, far in pairwise(depths[0] * ratio ** (strip / strips) for strip in range(strips + 1)):
            corners = [(x[0], near), (x[1], near), (x[1], far), (x[0], far)]
            pixels = [self.camera.project(across, 0, depth) for across, depth in corners]
            self.draw.polygon(pixels, self.light.tone(colour, near))

    def wall(self, x: float, y: Span, depths: Span, colour: Colour, *, shining: bool = False) -> None:
        """An upright patch that runs away from the camera."""
        corners = [(y[0], depths[0]), (y[1], depths[0]), (y[1], depths[1]), (y[0], depths[1])]
        pixels = [self.camera.project(x, height, depth) for height, depth in corners]
        self.draw.polygon(pixels, self.light.tone(colour, depths[0], shining=shining))

    def sky(self) -> None:
        rng, light, width = self.rng, self.light, self.canvas.width
        for row in range(0, 600, 4):
            colour = mix(light.zenith, light.horizon, min(1, row / 440))
            self.draw.rectangle((0, row, width, row + 3), colour)
        if light.visibility < 100:
            return
        x, y = width / 2 + rng.uniform(-260, 260), rng.uniform(70, 130)
        spray(self.canvas, HALO, (x, y), (220, 220), "#fffbe8", 0.3 if light.lamps_on else 0.8)
        self.draw.circle((x, y), 26, "#fffbe8")
        if light.lamps_on:
            for _ in range(140):
                star = mix(light.horizon, "#ffffff", rng.choice((0.3, 0.5, 0.8)))
                self.draw.circle((rng.uniform(0, width), rng.uniform(0, 300)), rng.choice((1, 1, 2)), star)
            return
        for x in range(0, width, 400):
            origin = x + rng.uniform(0, 240), rng.uniform(70, 220)
            cloud = Pen(self.draw, light, origin, rng.uniform(22, 42), 60, rng.choice((-1, 1)))
            cloud.stroke([(-2.2, 0.4), (2.4, 0.4)], 0.8, "#ffffff")
            for puff, radius in (-1.1, 0.7), (0, 1.0), (1.2, 0.65):
                cloud.disc(puff, radius + 0.02, radius, "#ffffff")

    def skyline(self) -> None:
        rng = self.rng
        for depth, tallest in (420, 135), (250, 62):
            x = -1.1 * depth
            while x < 1.1 * depth:
                width, height = depth * rng.uniform(0.04, 0.085), tallest * rng.uniform(0.45, 1)
                self.tower(self.pen(x, depth), width, height)
                x += width * rng.uniform(0.9, 1.25)

    def tower(self, pen: Pen, width: float, height: float) -> None:
        pen.box(0, 0, width, height, "#6f8fbd")
        pen.box(width * 0.75, 0, width * 0.25, height, "#5a76a6")
        if self.rng.random() < 0.4:
            pen.box(width * 0.2, height, width * 0.6, 4, "#6f8fbd")
            pen.box(width * 0.48, height, width * 0.03, 13, "#6f8fbd")
        shining = pen.shining
        for y in range(int(height) - 5, 12, -5):
            if not self.light.lamps_on:
                pen.box(width * 0.1, y, width * 0.55, 1.4, "#a9c3de")
            elif self.rng.random() < 0.8:
                shining.box(width * self.rng.choice((0.12, 0.32, 0.52)), y, width * 0.13, 1.5, LAMPLIGHT)

    def ground(self) -> None:
        self.floor((-400, 400), (FAR_KERB, 420), PAVING)
        self.floor((-AVENUE, AVENUE), (FAR_KERB - 1, 420), ASPHALT)
        self.floor((-EDGE, EDGE), (NEAR_KERB, FAR_KERB), ASPHALT)
        self.floor((-EDGE, EDGE), (9, NEAR_KERB), PAVING)
        self.floor((-EDGE, EDGE), (NEAR_KERB - 0.25, NEAR_KERB), "#f1ebe2")
        for x in np.arange(-15, 15, 1.2).tolist():
            self.floor((x, x + 0.015), (9, NEAR_KERB - 0.25), shade(PAVING, 0.09))
        for depth in 10.3, 11.3, NEAR_KERB - 0.27:
            self.floor((-EDGE, EDGE), (depth, depth + 0.02), shade(PAVING, 0.09))
        for side in -1, 1:
            self.floor((side * CORNER, side * EDGE), (SHOPS - 1.6, SHOPS), shade(PAVING, 0.14))
            self.floor((side * AVENUE, side * EDGE), (25.2, FAR_KERB), mix(ASPHALT, "#5fae9a", 0.5))
            self.pen(0, FAR_KERB).box(side * AVENUE, -0.06, side * EDGE, 0.14, shade(PAVING, 0.25))

    def markings(self) -> None:
        for x in np.arange(4.5, EDGE, 3.4).tolist():
            for side in -1, 1:
                for depth in 15.6, 22.0:
                    self.floor((side * x, side * (x + 1.6)), (depth, depth + 0.14), MARKING)
        for side in -1, 1:
            self.floor((side * AVENUE, side * EDGE), (18.6, 18.78), "#f0cd74")
            self.floor((side * AVENUE, side * EDGE), (25.1, 25.25), MARKING)
        for depth in np.arange(13.1, 26, 1.5).tolist():
            self.floor((-1.9, 1.9), (depth, depth + 0.75), mix(MARKING, ASPHALT, 0.12))
        for depth in range(31, 90, 7):
            self.floor((-0.08, 0.08), (depth, depth + 3), MARKING)

    def flank(self, x: float, height: float, depths: Span, colour: Colour) -> None:
        """The side of a house, with its windows."""
        self.wall(x, (0, height), depths, shade(colour, 0.3 if x < 0 else 0.1))
        self.wall(x, (height - 0.2, height + 0.15), depths, shade(MARKING, 0.15))
        for y in np.arange(1.7, height - 2, STOREY).tolist():
            for depth in np.arange(depths[0] + 1, depths[1] - 1.5, 2.8).tolist():
                lit = self.rng.random() < self.light.lit_windows
                self.wall(x, (y, y + 1.5), (depth, depth + 1.3), LAMPLIGHT if lit else GLASS, shining=lit)

    def avenue(self, side: int) -> None:
        for depth in np.arange(SHOPS + 120, SHOPS, -12).tolist():
            colour, height = self.rng.choice(WALLS), SHOP_HEIGHT + STOREY * self.rng.randint(2, 4)
            pen = self.pen(side * CORNER, depth)
            pen.box(0, 0, side * 8, height, colour)
            for y in np.arange(1.7, height - 2, STOREY).tolist():
                for x in 1, 3.5, 6:
                    lit = self.rng.random() < self.light.lit_windows
                    (pen.shining if lit else pen).box(side * x, y, side, 1.5, LAMPLIGHT if lit else GLASS)
            self.flank(side * CORNER, height, (depth, depth + 12), colour)
        for depth in 130, 104, 84, 68, 55:
            buildings.tree(self.pen(side * (AVENUE + 1.1), depth), self.rng)

    def shops(self, side: int, *, after_park: bool) -> None:
        rng, x, row = self.rng, CORNER, []
        for colour in rng.sample(WALLS, 6):
            width = rng.uniform(5.8, 8.4)
            row.append((x, width, rng.choice((1, 2, 2, 3)), colour))
            x += width
        if after_park:
            self.park(side, *row.pop(1)[:2])
        for x, width, storeys, colour in reversed(row):  # inner houses hide the flanks of outer ones
            if x < EDGE:
                self.flank(side * x, SHOP_HEIGHT + storeys * STOREY, (SHOPS, SHOPS + 12), colour)
                pen = self.pen(x if side > 0 else -x - width, SHOPS)
                buildings.house(pen, rng, width, storeys, colour, next(self.signs))

    def park(self, side: int, x: float, width: float) -> None:
        self.floor((side * x, side * 3 * EDGE), (SHOPS, 120), "#8fbf7f")
        for depth in 70, 58, 50:
            buildings.tree(self.pen(side * (x + width * self.rng.random()) * depth / 38, depth), self.rng)

    def furniture(self) -> list[float]:
        """Plant trees and lamps along the far pavement, and return where the lamps stand."""
        lamps = []
        for side in -1, 1:
            for x in 6.4, 16.4, 26.4:
                lamps.append(side * x)
                buildings.lamp(self.pen(side * x, FAR_KERB + 2))
                if self.rng.random() < 0.8:
                    pen = self.pen(side * (x + self.rng.uniform(3.5, 6.5)), FAR_KERB + 2.4)
                    spray(self.canvas, SHADOW, pen.pixel(0.4, 0), (1.6 * pen.scale, 7), "#232850", 0.2)
                    buildings.tree(pen, self.rng)
        return lamps


def _light_lamps(image: Image.Image, lamps: list[float]) -> None:
    camera = Camera(PANORAMA_WIDTH / 2)
    for x in lamps:
        lantern = camera.project(x, LAMP_HEIGHT, FAR_KERB + 2)
        spray(image, HALO, lantern, (70, 70), LAMPLIGHT, 0.5)
        spray(image, HALO, lantern, (18, 18), "#fffbe8", 0.95)
        spray(image, HALO, camera.project(x, 0, FAR_KERB), (130, 26), LAMPLIGHT, 0.5)
        spray(image, HALO, (lantern[0], 385), (34, 90), LAMPLIGHT, 0.14)
