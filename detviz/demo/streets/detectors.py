"""Simulated detectors. None looks at a picture: each garbles the true boxes in its own way."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from random import Random

from detviz.demo.streets.labels import CATEGORY_IDS, LOOKALIKES, Record
from detviz.demo.streets.pen import WIDTH, Camera
from detviz.demo.streets.scenes import Box, SceneObject, clip
from detviz.demo.streets.sprites import SPRITES

__all__ = ["DETECTORS", "Detector"]

Detection = tuple[str, Box, float]  # class, box, log-odds of the score


@dataclass(frozen=True, kw_only=True)
class Detector:
    weakness: str
    skill: Mapping[str, float]  # by condition: log-odds of the score for a large object in plain view
    jitter: float  # deviation of a box's edges, as a share of its size
    smallest: float = 22  # pixels: objects with a smaller mean side get harder to find
    confusion: Mapping[str, float] = field(default_factory=dict)  # by class: chance of naming its lookalike
    stretch: Mapping[str, float] = field(default_factory=dict)  # by class: factor on the width
    duplicates: float = 0.03

    def predict(self, image: Record, labels: list[SceneObject], rng: Random) -> list[Record]:
        """COCO results for one image."""
        found = [detection for label in labels for detection in self._see(label, image["condition"], rng)]
        found += [_false_alarm(rng) for _ in range(int(rng.expovariate(1 / 3.5)))]
        return [
            {
                "image_id": image["id"],
                "category_id": CATEGORY_IDS[name],
                "bbox": clip(xywh),
                "score": round(_sigmoid(odds), 5),
            }
            for name, xywh, odds in sorted(found, key=lambda detection: -detection[2])
            if _sigmoid(odds) >= 0.02
        ]

    def _see(self, label: SceneObject, condition: str, rng: Random) -> Iterator[Detection]:
        x, y, width, height = label.xywh
        smallness = max(0, math.log2(self.smallest / math.sqrt(width * height)))
        odds = self.skill[condition] - 2.2 * smallness - 3 * (1 - label.visible) + rng.gauss(0, 1)
        if rng.random() > _sigmoid(odds + 1.4):
            return
        extra = width * (self.stretch.get(label.name, 1) - 1)
        xywh = x - extra / 2, y, width + extra, height
        jitter = self.jitter * (1 + 1.5 * _sigmoid(-odds))
        name, lookalike = label.name, LOOKALIKES.get(label.name)
        if lookalike and rng.random() < self.confusion.get(name, 0.04 if name == "cyclist" else 0.015):
            name, odds = lookalike, odds - 1.2
        if rng.random() < 0.04:
            jitter, odds = 0.24, odds - 1.8
        yield name, _shaken(xywh, jitter, rng), odds
        if rng.random() < self.duplicates:
            yield name, _shaken(xywh, 0.07, rng), odds - rng.uniform(0.5, 3)
        if rng.random() < 0.2:  # a faint, loose second guess
            yield rng.choice((name, lookalike or name)), _shaken(xywh, 0.25, rng), rng.gauss(-2.3, 0.9)


def _sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def _shaken(xywh: Box, jitter: float, rng: Random) -> Box:
    x, y, width, height = xywh
    left, top, right, bottom = (rng.gauss(0, jitter) * side for side in (width, height, width, height))
    return x + left, y + top, max(width + right - left, width / 3), max(height + bottom - top, height / 3)


def _false_alarm(rng: Random) -> Detection:
    """A box of a believable size, at a place where such an object could stand."""
    name = rng.choices(list(SPRITES), weights=(6, 9, 2, 2, 3, 0.5, 1.5))[0]
    figure, camera, depth = SPRITES[name], Camera(0), rng.uniform(16, 36)
    width, height = (side * camera.scale(depth) for side in (figure.length, figure.height))
    bottom = camera.project(0, figure.lift, depth)[1]
    xywh = rng.uniform(0, WIDTH - width), bottom - height, width, height
    return name, _shaken(xywh, 0.1, rng), rng.gauss(-2.3, 1.15)


DETECTORS = {
    "sim-hawk": Detector(
        weakness="A simulated detector that is the best overall, but misses many objects at night.",
        skill={"day": 3.2, "fog": 2.4, "night": -0.1},
        jitter=0.038,
    ),
    "sim-owl": Detector(
        weakness="A simulated detector that holds up at night, but mixes up vans and cars and repeats boxes.",
        skill={"day": 2.4, "fog": 2.0, "night": 2.5},
        jitter=0.045,
        confusion={"van": 0.35, "car": 0.12},
        duplicates=0.2,
    ),
    "sim-mole": Detector(
        weakness="A simulated detector that misses small objects and draws cars 8 % too wide.",
        skill={"day": 2.7, "fog": 2.3, "night": 2.1},
        jitter=0.049,
        smallest=62,
        stretch={"car": 1.08},
    ),
}
