"""House fronts, shops, trees and street lamps. Each stands on the pen's origin."""

from functools import cache
from random import Random

from PIL import ImageFont

from detviz.demo.streets.light import LAMPLIGHT, Colour, mix, shade
from detviz.demo.streets.pen import Pen

__all__ = ["GLASS", "LAMP_HEIGHT", "SHOP_HEIGHT", "SIGNS", "STOREY", "WALLS", "house", "lamp", "tree"]

WALLS = ("#e8a488", "#f3d9ac", "#c9705c", "#9dbfb6", "#f4e9d8", "#e9bd72", "#93a9c9", "#dcb0a8")
SHOP_FRONTS = ("#23665f", "#b8453e", "#2f4874", "#cf8a2e", "#6b4468")
SIGNS = ("BAKERY", "BOOKS", "COFFEE", "FLOWERS", "MARKET", "RECORDS", "BISTRO", "GALLERY", "TAILOR", "DELI")
LEAVES = ("#5fa56f", "#7db668", "#479678", "#7db668", "#e3a548")
CREAM, IRON, GLASS = "#fbf4e6", "#343b55", "#587ba1"
SHOP_HEIGHT, STOREY, LAMP_HEIGHT = 3.9, 2.6, 4.7


def house(pen: Pen, rng: Random, width: float, storeys: int, wall: Colour, sign: str) -> None:
    """A shop with flats above it, reaching `width` metres to the right."""
    height = SHOP_HEIGHT + storeys * STOREY
    _roof(pen, rng, width, height, wall)
    pen.box(0, 0, width, height, wall)
    pen.box(0, height - 0.3, width, 0.3, shade(wall, 0.16))
    pen.box(-0.15, height - 0.08, width + 0.3, 0.28, CREAM)
    bays = int(width / 1.9)
    arched, balconies = rng.random() < 0.35, rng.random() < 0.45
    for storey in range(storeys):
        for bay in range(bays):
            x, y = width * (bay + 0.5) / bays, SHOP_HEIGHT + storey * STOREY + 0.45
            _window(pen, rng, x, y, wall, arched)
            if balconies and storey == 0:
                _balcony(pen, x, y)
    _shop(pen, rng, width, sign)


def _roof(pen: Pen, rng: Random, width: float, y: float, wall: Colour) -> None:
    style = rng.choice(("mansard", "mansard", "gable", "flat"))
    pen.box(width * 0.75, y, 0.55, 1.0 if style == "flat" else 2.2, shade(wall, 0.25))
    if style == "mansard":
        slate = rng.choice(("#566283", "#a85a4c"))
        pen.shape([(0, y), (0.7, y + 1.6), (width - 0.7, y + 1.6), (width, y)], slate)
        for x in width * 0.3, width * 0.7:
            pen.box(x - 0.4, y + 0.2, 0.8, 1.0, CREAM, 0.2)
            pen.box(x - 0.26, y + 0.34, 0.52, 0.7, GLASS, 0.14)
    elif style == "gable":
        pen.shape([(0, y), (width / 2, y + 2.1), (width, y)], wall)
        pen.stroke([(0, y + 0.1), (width / 2, y + 2.1), (width, y + 0.1)], 0.24, CREAM)
        pen.disc(width / 2, y + 0.95, 0.44, CREAM)
        pen.disc(width / 2, y + 0.95, 0.31, GLASS)


def _window(pen: Pen, rng: Random, x: float, y: float, wall: Colour, arched: bool) -> None:
    lit = rng.random() < pen.light.lit_windows
    pane, glass = (pen.shining, rng.choice((LAMPLIGHT, "#ffc56e", "#ffe9b8"))) if lit else (pen, GLASS)
    frame = mix(wall, CREAM, 0.75)
    if arched:
        pen.disc(x, y + 1.15, 0.55, frame)
    pen.box(x - 0.55, y, 1.1, 1.15 if arched else 1.6, frame)
    if arched:
        pane.disc(x, y + 1.15, 0.44, glass)
    pane.box(x - 0.44, y + 0.1, 0.88, 1.05 if arched else 1.39, glass)
    if not lit:
        pen.shape([(x - 0.44, y + 0.1), (x + 0.44, y + 1.1), (x + 0.44, y + 0.1)], mix(GLASS, CREAM, 0.16))
    pen.box(x - 0.025, y, 0.05, 1.6, frame)
    pen.box(x - 0.5, y + 1.08, 1.0, 0.05, frame)
    pen.box(x - 0.62, y - 0.1, 1.24, 0.1, shade(wall, 0.22))


def _balcony(pen: Pen, x: float, y: float) -> None:
    pen.box(x - 0.72, y - 0.1, 1.44, 0.1, IRON)
    pen.box(x - 0.72, y + 0.55, 1.44, 0.04, IRON)
    for bar in range(7):
        pen.box(x - 0.72 + bar * 0.235, y, 0.02, 0.55, IRON)


def _shop(pen: Pen, rng: Random, width: float, sign: str) -> None:
    front = rng.choice(SHOP_FRONTS)
    inside, glass = (pen.shining, "#eebf7a") if pen.light.lamps_on else (pen, "#a9c8d6")
    pen.box(0.3, 0, width - 0.6, 3.6, front)
    pen.box(0.15, 3.55, width - 0.3, 0.14, CREAM)
    inside.box(width - 1.6, 0.25, 0.95, 2.3, glass)
    pen.box(width - 1.6, 0.95, 0.95, 0.07, front)
    pane = (width - 2.4) / 2
    for x in 0.6, 0.6 + pane:
        inside.box(x, 0.65, pane - 0.14, 1.9, glass)
        for item in range(int(pane / 0.5)):
            goods = mix(glass, rng.choice(SHOP_FRONTS), 0.4)
            inside.box(x + 0.1 + item * 0.46, 0.65, 0.3, rng.uniform(0.25, 0.7), goods)
    if rng.random() < 0.65:
        _awning(pen, width, mix(front, "#ff9d7a", 0.12))
    font = _font(round(0.55 * pen.scale))
    pen.draw.text(pen.pixel(width / 2, 3.16), sign, pen.shining.ink(CREAM), font, anchor="mm")


def _awning(pen: Pen, width: float, colour: Colour) -> None:
    stripes = int(width) * 2 + 1
    step, top_step = (width - 0.2) / stripes, (width - 0.7) / stripes
    for stripe in range(stripes):
        cloth = CREAM if stripe % 2 else colour
        x, top_x = 0.1 + stripe * step, 0.35 + stripe * top_step
        pen.disc(x + step / 2, 2.2, step / 2, shade(cloth, 0.14))
        pen.shape([(x, 2.2), (top_x, 2.76), (top_x + top_step, 2.76), (x + step, 2.2)], cloth)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def tree(pen: Pen, rng: Random) -> None:
    leaves, size = rng.choice(LEAVES), rng.uniform(0.85, 1.15)
    centres = [(-0.75, 3.5, 0.9), (0.75, 3.6, 0.95), (0, 3.4, 0.9), (-0.4, 4.4, 0.95), (0.35, 4.7, 0.95)]
    clumps = [((x + rng.uniform(-0.15, 0.15)) * size, y * size, radius * size) for x, y, radius in centres]
    for x, y, radius in clumps:
        pen.disc(x, y, radius, shade(leaves, 0.2))
    for x, y, radius in clumps:
        pen.disc(x - 0.12, y + 0.16, radius * 0.82, leaves)
    for x, y, radius in clumps[3:]:
        pen.disc(x - 0.25, y + 0.3, radius * 0.48, mix(leaves, "#f4f0a8", 0.25))
    pen.shape([(-0.13, 0), (-0.04, 3.7 * size), (0.04, 3.7 * size), (0.13, 0)], "#5d4744")
    pen.stroke([(0, 2.5 * size), (0.55, 3.3 * size)], 0.08, "#5d4744")
    pen.stroke([(0, 2.8 * size), (-0.45, 3.45 * size)], 0.07, "#5d4744")


def lamp(pen: Pen) -> None:
    y = LAMP_HEIGHT
    pen.box(-0.04, 0, 0.08, y - 0.2, IRON)
    pen.box(-0.1, 0, 0.2, 0.8, IRON, 0.06)
    lantern = [(-0.13, y - 0.25), (-0.23, y + 0.22), (0.23, y + 0.22), (0.13, y - 0.25)]
    (pen.shining if pen.light.lamps_on else pen).shape(lantern, "#fff4d2")
    pen.shape([(-0.32, y + 0.2), (0, y + 0.46), (0.32, y + 0.2)], IRON)
    pen.box(-0.15, y - 0.3, 0.3, 0.07, IRON)
