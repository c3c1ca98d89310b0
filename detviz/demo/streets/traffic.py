"""Who is on the street, and where."""

from dataclasses import dataclass
from random import Random

from detviz.demo.streets.pen import FOCAL_LENGTH, WIDTH, Camera
from detviz.demo.streets.sprites import SPRITES
from detviz.demo.streets.street import AVENUE

__all__ = ["Actor", "populate"]

LANES = ((23.6, -1), (20.4, -1), (17.0, 1), (14.0, 1))  # depth in metres, direction of travel
CYCLE_LANES = ((26.2, -1), (13.0, 1))
PAVEMENTS = ((27.9, 29.2), (10.2, 12.0))


@dataclass(frozen=True)
class Actor:
    name: str
    x: float
    depth: float
    facing: int = 1
    size: float = 1.0


def populate(camera: Camera, rng: Random) -> list[Actor]:
    """The actors of one image: usually a handful, sometimes a crowd, now and then none."""
    bustle = rng.choices((0, 0.7, 1, 2.6), weights=(3, 27, 55, 15))[0]
    if not bustle:
        return []
    actors = _vehicles(camera, rng, bustle) + _pedestrians(camera, rng, bustle)
    for depth, facing in CYCLE_LANES:
        if rng.random() < 0.36 * bustle:
            actors.append(Actor("cyclist", rng.uniform(*_view(camera, depth)), depth, facing))
    for x, depth in (-AVENUE - 0.5, 27.7), (AVENUE + 0.5, 27.7), (rng.choice((-2.6, 2.6)), 12.2):
        if rng.random() < 0.3:
            actors.append(Actor("traffic light", x, depth))
    return actors


def _view(camera: Camera, depth: float) -> tuple[float, float]:
    """The range of x that is in the picture."""
    return -camera.centre * depth / FOCAL_LENGTH, (WIDTH - camera.centre) * depth / FOCAL_LENGTH


def _vehicles(camera: Camera, rng: Random, bustle: float) -> list[Actor]:
    actors = []
    for depth, facing in LANES:
        left, right = _view(camera, depth)
        x = left - 3
        while (x := x + 0.8 + rng.expovariate(bustle / 19)) < right:
            name = rng.choices(("car", "van", "bus"), weights=(66, 24, 10))[0]
            size = rng.uniform(0.94, 1.08)
            length = SPRITES[name].length * size
            actors.append(Actor(name, x + length / 2, depth, facing, size))
            x += length
    return actors


def _pedestrians(camera: Camera, rng: Random, bustle: float) -> list[Actor]:
    actors = []
    for _ in range(round(rng.uniform(0.5, 3.8) * bustle)):
        depths, facing = rng.choice(PAVEMENTS), rng.choice((-1, 1))
        x = rng.uniform(*_view(camera, depths[0]))
        if rng.random() < 0.1:  # crossing the avenue, far away
            x, depths = rng.uniform(-3, 3), (36, 52)
        for _ in range(rng.choice((1, 1, 2, 4) if bustle > 1 else (1, 1, 1, 2))):
            x += facing * rng.uniform(0.35, 0.9)
            actors.append(Actor("person", x, rng.uniform(*depths), facing, rng.uniform(0.88, 1.06)))
        if rng.random() < 0.14:
            actors.append(Actor("dog", x + facing * 1.1, actors[-1].depth, facing, rng.uniform(0.85, 1.15)))
    return actors
