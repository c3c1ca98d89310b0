"""Put actors on a street, and box the pixels of each that stay visible."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np
from PIL import Image, ImageDraw

from detviz.demo.streets.light import Light
from detviz.demo.streets.pen import BEAM, HALO, HEIGHT, SHADOW, WIDTH, Camera, Pen, spray
from detviz.demo.streets.sprites import POLE, SPRITES, Sprite
from detviz.demo.streets.street import PANORAMA_WIDTH
from detviz.demo.streets.traffic import Actor, populate

__all__ = ["Box", "SceneObject", "clip", "draw_scene"]

Box = tuple[float, float, float, float]  # x, y, width, height in pixels

SUPERSAMPLING = 3
LEAST_VISIBLE = 0.4  # an actor showing a smaller share is not drawn, so all that is drawn has a fair label


@dataclass(frozen=True)
class SceneObject:
    name: str
    xywh: Box
    visible: float  # share of the figure that is neither hidden nor outside the image


@dataclass(frozen=True)
class _Sprite:
    actor: Actor
    figure: Sprite
    image: Image.Image
    corner: tuple[int, int]


def draw_scene(street: Image.Image, light: Light, rng: Random) -> tuple[Image.Image, list[SceneObject]]:
    left = rng.randint(0, PANORAMA_WIDTH - WIDTH)
    image, camera = street.crop((left, 0, left + WIDTH, HEIGHT)), Camera(PANORAMA_WIDTH / 2 - left)
    covered = np.zeros((HEIGHT, WIDTH), bool)
    sprites, labels = [], []
    for actor in sorted(populate(camera, rng), key=lambda actor: actor.depth):
        sprite = _sprite(actor, SPRITES[actor.name], camera, light, rng)
        if label := _claim(sprite, covered, LEAST_VISIBLE):
            labels.append(label)
            sprites.append(sprite)
            if sprite.figure.lift:
                sprites.append(_sprite(actor, POLE, camera, light, rng))
                _claim(sprites[-1], covered, 0)
    for sprite in reversed(sprites):
        _paste(image, sprite, camera, light)
    return image, labels


def clip(xywh: Box) -> Box:
    """The part of a box inside the image, at least a pixel wide and high."""
    x, y, width, height = xywh
    x1, y1 = round(min(max(x, 0), WIDTH - 1), 2), round(min(max(y, 0), HEIGHT - 1), 2)
    x2, y2 = min(max(x + width, x1 + 1), WIDTH), min(max(y + height, y1 + 1), HEIGHT)
    return x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)


def _sprite(actor: Actor, figure: Sprite, camera: Camera, light: Light, rng: Random) -> _Sprite:
    scale = camera.scale(actor.depth) * actor.size
    x, y = camera.project(actor.x, figure.lift, actor.depth)
    half_width, height = math.ceil(figure.length / 2 * scale) + 2, math.ceil(figure.height * scale) + 2
    canvas = Image.new("RGBA", (2 * half_width * SUPERSAMPLING, (height + 2) * SUPERSAMPLING))
    origin = half_width * SUPERSAMPLING, height * SUPERSAMPLING
    pen = Pen(
        ImageDraw.Draw(canvas), light.on_street, origin, scale * SUPERSAMPLING, actor.depth, actor.facing
    )
    figure.paint(pen, rng)
    return _Sprite(actor, figure, canvas.reduce(SUPERSAMPLING), (round(x) - half_width, round(y) - height))


def _claim(sprite: _Sprite, covered: np.ndarray, least_visible: float) -> SceneObject | None:
    """Mark the sprite's pixels as covered and label them, unless too few are still free."""
    rows, columns = np.nonzero(np.asarray(sprite.image.getchannel("A")) >= 96)
    x, y = columns + sprite.corner[0], rows + sprite.corner[1]
    inside = (x >= 0) & (x < WIDTH) & (y >= 0) & (y < HEIGHT)
    x, y = x[inside], y[inside]
    free = ~covered[y, x]
    x, y = x[free], y[free]
    if x.size <= least_visible * rows.size:
        return None
    covered[y, x] = True
    xywh = int(x.min()), int(y.min()), int(np.ptp(x)) + 1, int(np.ptp(y)) + 1
    return SceneObject(sprite.actor.name, xywh, x.size / rows.size)


def _paste(image: Image.Image, sprite: _Sprite, camera: Camera, light: Light) -> None:
    actor, figure = sprite.actor, sprite.figure
    scale = camera.scale(actor.depth) * actor.size
    x, y = camera.project(actor.x, 0, actor.depth)
    if not figure.lift:
        radii = 0.58 * figure.length * scale, (0.08 + 0.025 * figure.length) * scale
        spray(image, SHADOW, (x, y - 1), radii, light.tone("#161a36", actor.depth), 0.38)
    image.paste(sprite.image, sprite.corner, sprite.image)
    if light.lamps_on and figure.headlamp:
        ahead, y_lamp = actor.facing * scale, y - figure.headlamp[1] * scale
        reach = figure.headlamp[0] * ahead
        spray(image, BEAM, (x + reach + 2.4 * ahead, y_lamp), (2.4 * ahead, 0.85 * scale), "#ffedb8", 0.55)
        spray(image, HALO, (x + reach + 2.2 * ahead, y), (2.8 * scale, 0.45 * scale), "#ffedb8", 0.4)
        spray(image, HALO, (x + reach, y_lamp), (0.6 * scale, 0.6 * scale), "#fffbe8", 0.9)
        spray(image, HALO, (x - reach, y_lamp), (0.6 * scale, 0.6 * scale), "#ff4f45", 0.6)
