"""The objects to detect, seen from the side: each faces right and stands on the origin."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from detviz.demo.streets.light import Colour, mix, shade
from detviz.demo.streets.pen import Pen, Point

__all__ = ["POLE", "SPRITES", "Sprite"]

PAINT = ("#e4572e", "#f4b63f", "#2a9d8f", "#3a7bd5", "#f3f1ea", "#2f4874", "#c8404f", "#8fcfc4", "#dfe4ea")
CLOTHES = ("#e4572e", "#f4b63f", "#1f9e8f", "#3a7bd5", "#faf6ee", "#d9486e", "#7a5cc4", "#f08a4b")
TROUSERS = ("#26304f", "#35507c", "#3d3a45", "#6b4f3f")
SKIN = ("#f6cfae", "#e5ad82", "#bd7f55", "#87573a")
HAIR = ("#221d26", "#4b2f24", "#221d26", "#a5602c", "#dcb669", "#c9c9cf")
FUR = ("#c98a4b", "#f1e4cf", "#5b4033", "#e0aa5f")
GLASS, RUBBER, STEEL = "#31476b", "#1d2133", "#cfd5df"


def _wheels(pen: Pen, axles: tuple[float, ...], radius: float, paint: Colour) -> None:
    for x in axles:
        pen.disc(x, radius + 0.03, radius + 0.05, shade(paint, 0.75))
        pen.disc(x, radius, radius, RUBBER)
        pen.disc(x, radius, radius * 0.58, STEEL)
        pen.disc(x, radius, radius * 0.4, "#99a2b4")
        pen.disc(x, radius, radius * 0.16, RUBBER)


def _lamps(pen: Pen, half_length: float, y: float) -> None:
    pen.shining.box(half_length - 0.3, y, 0.28, 0.14, "#fff6d6", 0.06)
    pen.shining.box(-half_length, y + 0.06, 0.16, 0.17, "#f0443c", 0.05)


def _glint(pen: Pen, x: float, y: float, height: float) -> None:
    lean = height * 0.45
    corners = [(x, y), (x + 0.2, y), (x + 0.2 + lean, y + height), (x + lean, y + height)]
    pen.shape(corners, mix(GLASS, "#bfe0f5", 0.3))


def _car(pen: Pen, rng: Random) -> None:
    paint = rng.choice(PAINT)
    rear, roof = rng.choice([(-1.65, -0.95), (-2.1, -1.55), (-2.0, -0.85)])  # saloon, estate, fastback
    pen.shape([(rear - 0.05, 0.8), (roof, 1.5), (0.5, 1.5), (1.35, 0.8)], paint, 0.32)
    pen.shape([(-2.15, 0.24), (-2.15, 1.0), (1.1, 1.0), (2.15, 0.84), (2.15, 0.24)], paint, 0.22)
    pen.shape([(rear + 0.3, 0.98), (roof + 0.1, 1.4), (0.42, 1.4), (1.0, 0.98)], GLASS, 0.12)
    _glint(pen, -0.02, 0.99, 0.4)
    pen.box(-0.36, 0.96, 0.09, 0.46, paint)
    pen.box(-2.14, 0.23, 4.28, 0.2, shade(paint, 0.3), 0.1)
    pen.box(-1.9, 0.84, 3.5, 0.025, mix(paint, "#ffffff", 0.35))
    pen.box(-0.325, 0.43, 0.015, 0.53, shade(paint, 0.3))
    for x in -0.2, -1.0:
        pen.box(x, 0.75, 0.18, 0.04, shade(paint, 0.5))
    pen.box(0.74, 0.97, 0.18, 0.12, shade(paint, 0.25), 0.05)
    _lamps(pen, 2.15, 0.66)
    _wheels(pen, (-1.3, 1.35), 0.34, paint)


def _van(pen: Pen, rng: Random) -> None:
    paint, roof = rng.choice((*PAINT, "#f3f1ea", "#f3f1ea")), rng.choice((2.0, 2.15, 2.3))
    pen.shape([(-2.5, 0.27), (-2.5, roof), (1.2, roof), (1.9, 1.25), (2.5, 1.05), (2.5, 0.27)], paint, 0.25)
    pen.shape([(0.45, 1.25), (0.45, 1.85), (1.2, 1.85), (1.7, 1.25)], GLASS, 0.1)
    _glint(pen, 0.7, 1.26, 0.58)
    if rng.random() < 0.45:
        for x in -2.25, -0.93:
            pen.box(x, 1.25, 1.2, 0.6, GLASS, 0.1)
            _glint(pen, x + 0.3, 1.26, 0.58)
    else:
        livery = rng.choice([colour for colour in CLOTHES if colour != paint])
        pen.disc(-1.75, 1.48, 0.28, livery)
        pen.box(-1.32, 1.52, 1.25, 0.15, livery, 0.07)
        pen.box(-1.32, 1.29, 0.8, 0.11, livery, 0.05)
    pen.box(-2.5, 0.26, 5.0, 0.27, shade(paint, 0.45), 0.1)
    pen.box(0.33, 0.53, 0.02, roof - 0.65, shade(paint, 0.25))
    pen.box(0.48, 1.05, 0.2, 0.05, shade(paint, 0.5))
    pen.box(1.48, 1.2, 0.13, 0.24, RUBBER, 0.05)
    _lamps(pen, 2.5, 0.8)
    _wheels(pen, (-1.5, 1.6), 0.37, paint)


def _bus(pen: Pen, rng: Random) -> None:
    paint = rng.choice(("#d9453d", "#f2b035", "#23968a", "#3572c6"))
    inside, glass = (pen.shining, "#f3cf8b") if pen.light.lamps_on else (pen, "#5f86ad")
    pen.box(-3.0, 2.8, 2.4, 0.3, STEEL, 0.12)
    pen.shape([(-4.6, 0.3), (-4.6, 2.92), (4.45, 2.92), (4.6, 1.3), (4.6, 0.3)], paint, 0.3)
    pen.shape([(-4.6, 2.55), (-4.6, 2.92), (4.45, 2.92), (4.49, 2.55)], "#f6f2e8", 0.18)
    pen.box(-4.4, 1.36, 8.85, 1.12, RUBBER, 0.14)
    for seat in range(6):
        x = -4.3 + seat * 1.22
        inside.box(x, 1.45, 1.13, 0.94, glass, 0.08)
    for x in -0.68, 3.2:
        pen.box(x, 0.45, 1.2, 2.03, RUBBER, 0.06)
        inside.box(x + 0.07, 0.62, 0.49, 1.77, glass)
        inside.box(x + 0.64, 0.62, 0.49, 1.77, glass)
    for left, right in (-4.6, -0.7), (0.54, 3.18):
        pen.box(left, 1.08, right - left, 0.1, "#f6f2e8")
    pen.box(-4.58, 0.29, 9.16, 0.2, shade(paint, 0.4), 0.1)
    _lamps(pen, 4.6, 0.68)
    _wheels(pen, (-2.6, 2.2), 0.48, paint)


def _head(pen: Pen, rng: Random, x: float, y: float, skin: Colour) -> None:
    hair = rng.choice(HAIR)
    pen.stroke([(x - 0.02, y - 0.18), (x, y)], 0.09, shade(skin, 0.12))
    if rng.random() < 0.4:
        pen.stroke([(x - 0.07, y), (x - 0.11, y - 0.17)], 0.16, hair)
    pen.disc(x - 0.015, y + 0.025, 0.128, hair)
    pen.disc(x + 0.028, y - 0.018, 0.102, skin)


def _person(pen: Pen, rng: Random) -> None:
    top, legs, skin = rng.choice(CLOTHES), rng.choice(TROUSERS), rng.choice(SKIN)
    stride = rng.uniform(0.08, 0.32)
    pen.stroke([(0, 1.35), (stride * 0.4, 1.1), (stride * 0.95, 0.93)], 0.1, shade(top, 0.3))
    pen.disc(stride, 0.9, 0.05, skin)
    for knee, foot, colour in (-0.25 * stride, -stride, shade(legs, 0.3)), (0.7 * stride, stride, legs):
        pen.stroke([(0, 0.88), (knee, 0.5)], 0.18, colour)
        pen.stroke([(knee, 0.5), (foot, 0.11)], 0.135, colour)
        pen.stroke([(foot - 0.02, 0.045), (foot + 0.12, 0.045)], 0.09, "#f3f1ea" if stride > 0.2 else RUBBER)
    if rng.random() < 0.3:
        pen.box(-0.32, 0.98, 0.24, 0.42, shade(rng.choice(CLOTHES), 0.25), 0.09)
    hem, flare = rng.choice([(0.82, 0.17), (0.82, 0.17), (0.56, 0.25)])
    _head(pen, rng, 0.03, 1.63, skin)
    pen.shape([(-flare, hem), (-0.16, 1.48), (0.16, 1.48), (flare, hem)], top, 0.11)
    pen.disc(-stride * 0.75, 0.84, 0.052, skin)
    pen.stroke([(0, 1.36), (-stride * 0.5, 1.12), (-stride * 0.7, 0.92)], 0.105, shade(top, 0.16))


def _cyclist(pen: Pen, rng: Random) -> None:
    top, frame, legs, skin = (rng.choice(colours) for colours in (CLOTHES, PAINT, TROUSERS, SKIN))
    hip, crank, stem = (-0.24, 1.0), (-0.08, 0.32), (0.38, 0.84)
    pen.stroke([hip, (0.02, 0.62), (-0.17, 0.22)], 0.12, shade(legs, 0.3))
    for x in -0.55, 0.55:
        pen.ring(x, 0.35, 0.35, 0.055, RUBBER)
        pen.ring(x, 0.35, 0.3, 0.02, STEEL)
    pen.stroke([(-0.21, 0.8), (-0.55, 0.35), crank, stem, (-0.21, 0.8), crank], 0.05, frame)
    pen.stroke([(0.55, 0.35), (0.34, 1.02), (0.46, 1.05)], 0.05, frame)
    pen.stroke([hip, (0.14, 0.82), (0.02, 0.46)], 0.15, legs)
    pen.stroke([(0, 0.4), (0.13, 0.39)], 0.08, "#f3f1ea")
    _head(pen, rng, 0.15, 1.62, skin)
    pen.shape([(0.0, 1.65), (0.04, 1.8), (0.26, 1.8), (0.32, 1.66)], rng.choice(CLOTHES), 0.09)
    pen.stroke([(-0.21, 1.08), (0.02, 1.36)], 0.29, top)
    pen.stroke([(0.04, 1.37), (0.21, 1.17), (0.39, 1.08)], 0.095, shade(top, 0.16))
    pen.disc(0.43, 1.06, 0.05, skin)


def _dog(pen: Pen, rng: Random) -> None:
    fur = rng.choice(FUR)
    for x, step, colour in (-0.24, 0.08, shade(fur)), (0.2, -0.07, shade(fur)), (-0.26, -0.1, fur):
        pen.stroke([(x, 0.38), (x + step / 3, 0.2), (x + step, 0.04)], 0.075, colour)
    pen.stroke([(0.22, 0.38), (0.32, 0.04)], 0.075, fur)
    pen.stroke([(-0.3, 0.46), (-0.43, 0.54), (-0.46, 0.68)], 0.06, fur)
    pen.stroke([(-0.22, 0.41), (0.18, 0.4)], 0.25, fur)
    pen.stroke([(0.22, 0.44), (0.34, 0.63)], 0.19, fur)
    pen.stroke([(0.36, 0.62), (0.51, 0.59)], 0.1, fur)
    pen.stroke([(0.21, 0.55), (0.34, 0.49)], 0.04, "#d9453d")
    pen.stroke([(0.3, 0.68), (0.26, 0.58)], 0.08, shade(fur, 0.4))
    pen.disc(0.55, 0.61, 0.026, RUBBER)


def _traffic_light(pen: Pen, rng: Random) -> None:
    pen.box(-0.25, 0, 0.5, 1.2, "#e9c15a", 0.14)
    pen.box(-0.21, 0.04, 0.42, 1.12, RUBBER, 0.11)
    lit = rng.choice((0, 0, 1, 2, 2))
    for lamp, colour in enumerate(("#3fe39a", "#ffc233", "#ff4f45")):
        pen.shining.disc(0, 0.25 + lamp * 0.35, 0.135, colour if lamp == lit else mix(colour, RUBBER, 0.82))


def _pole(pen: Pen, rng: Random) -> None:
    pen.box(-0.045, 0, 0.09, POLE.height, "#343b55")
    pen.box(-0.085, 0, 0.17, 0.6, "#343b55", 0.05)


@dataclass(frozen=True)
class Sprite:
    paint: Callable[[Pen, Random], None]
    length: float  # metres; the drawing stays within length and height
    height: float
    lift: float = 0.0  # metres above the ground
    headlamp: Point | None = None


POLE = Sprite(_pole, 0.3, 2.5)
SPRITES = {
    "car": Sprite(_car, 4.3, 1.5, headlamp=(2.05, 0.73)),
    "person": Sprite(_person, 1.0, 1.8),
    "van": Sprite(_van, 5.0, 2.3, headlamp=(2.4, 0.87)),
    "cyclist": Sprite(_cyclist, 1.8, 1.8),
    "traffic light": Sprite(_traffic_light, 0.5, 1.2, lift=POLE.height),
    "bus": Sprite(_bus, 9.2, 3.1, headlamp=(4.5, 0.75)),
    "dog": Sprite(_dog, 1.2, 0.75),
}
