"""Showing values that are not 8-bit colours: deep, thermal and many-band images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

__all__ = ["Levels", "as_picture", "levels_of"]

Levels = tuple[float, float]  # the values shown as black and as white
PERCENTILES = (1, 99)
SAMPLE = 250_000  # values that settle the levels


def levels_of(values: NDArray[Any]) -> Levels:
    """By percentiles: a sensor seldom fills its range, and one dead or hot pixel would set the extremes."""
    sample = values.ravel()[:: values.size // SAMPLE | 1]
    sample = sample[np.isfinite(sample)].astype(float)
    if not sample.size:
        return 0, 1
    low, high = np.percentile(sample, PERCENTILES, method="nearest")
    if low == high:  # a few bright spots on an even ground
        low, high = sample.min(), sample.max()
    return float(low), float(high if high > low else low + 1)


def as_picture(bands: NDArray[Any], levels: Levels | None) -> Image.Image:
    """An RGB image from one or three bands, (bands, height, width). Without levels, they are 8-bit."""
    if levels is not None:
        low, high = levels
        scaled = (np.ma.filled(bands.astype(float), low) - low) * (255 / (high - low))
        bands = np.nan_to_num(scaled).clip(0, 255).round()
    return Image.merge("RGB", ([Image.fromarray(band) for band in np.asarray(bands, np.uint8)] * 3)[:3])
