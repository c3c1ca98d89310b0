"""How the time of day and the weather colour a scene."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from PIL import ImageColor

__all__ = ["LAMPLIGHT", "LIGHTS", "RGB", "Colour", "Light", "mix", "shade"]

RGB = tuple[int, ...]
Colour = str | RGB

LAMPLIGHT = "#ffd98a"


@lru_cache(maxsize=4096)
def mix(colour: Colour, other: Colour, share: float) -> RGB:
    """`colour` with a share of `other` stirred in.

    >>> mix("#000000", (200, 100, 0), 0.5)
    (100, 50, 0)
    """
    return tuple(round(a + (b - a) * share) for a, b in zip(_rgb(colour), _rgb(other), strict=True))


def shade(colour: Colour, share: float = 0.2) -> RGB:
    """The colour in shadow, which is blue rather than black."""
    return mix(colour, "#232850", share)


@dataclass(frozen=True, eq=False)
class Light:
    zenith: Colour
    horizon: Colour
    ambient: Colour  # multiplies every surface that gives no light of its own
    haze: Colour
    visibility: float  # metres over which haze takes 63 % of a colour
    lit_windows: float = 0.0  # share of windows with a light on; above 0, lamps are on too

    @property
    def lamps_on(self) -> bool:
        return self.lit_windows > 0

    @cached_property
    def on_street(self) -> "Light":
        """The light on passers-by, whom the street lamps lift out of the dark."""
        return replace(self, ambient=mix(self.ambient, "#fff4ea", 0.5))

    def tone(self, colour: Colour, depth: float, *, shining: bool = False) -> RGB:
        """How a colour looks from `depth` metres away."""
        return _tone(self, colour, round(depth), shining)


@lru_cache(maxsize=16384)
def _tone(light: Light, colour: Colour, depth: int, shining: bool) -> RGB:
    if not shining:
        colour = tuple(a * b // 255 for a, b in zip(_rgb(colour), _rgb(light.ambient), strict=True))
    return mix(colour, light.haze, 1 - math.exp(-max(depth - 9, 0) / light.visibility))


def _rgb(colour: Colour) -> RGB:
    return ImageColor.getrgb(colour) if isinstance(colour, str) else colour


LIGHTS = {
    "day": (
        Light("#5fb0e5", "#e4f3f4", "#ffffff", "#cfe6f0", 210),
        Light("#7fb2e6", "#ffe6cf", "#fff6ea", "#efe0d6", 210),
    ),
    "night": (
        Light("#0b1233", "#6a559a", "#6a6cae", "#3d3c7c", 200, lit_windows=0.5),
        Light("#0a1a38", "#3a6f9f", "#6073ad", "#274878", 200, lit_windows=0.45),
    ),
    "fog": (Light("#b9c6d0", "#e2e7e8", "#e4e9f0", "#d9e0e4", 36, lit_windows=0.16),),
}
