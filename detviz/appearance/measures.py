"""Brightness, contrast, sharpness, noise and saturation, of whole images and of boxes.

Each is built from squares of a few pixels, and no box is resized, which would blur the small ones. Contrast
and sharpness are ratios, so that a picture that is only darker does not also count as flat or blurred.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz._support.jobs import progress
from detviz._support.threads import in_parallel
from detviz.appearance.stored import MEASURES, with_measures
from detviz.data.images.decoding import UnreadableImageError
from detviz.data.tables import EvaluationData, to_corners
from detviz.errors import InputError, remedy

__all__ = ["LONG_SIDE", "measured", "measures_of", "rows_by_image"]

LONG_SIDE = 1333  # larger images are shrunk, as most detectors shrink them
CELL = 4  # pixels
LEAST_CELLS = 4  # across a box; a smaller one is measured with its surroundings
FEWEST_FOR_TREND = 50  # objects
UNREAD = "Appearance was not measured on"


def measured(data: EvaluationData) -> EvaluationData:
    """The same data with the measures as fields. They are NaN where an image cannot be read."""
    if (source := data.image_source) is None:
        raise InputError(remedy("There are no images to look at. Pass their folder as {images}."))
    images, corners = data.named_images, to_corners(data.objects.xywh)
    of_images, of_objects = (np.full((len(table), len(MEASURES)), np.nan) for table in (images, corners))
    objects = rows_by_image(data.objects.image, len(images))

    def measure(row: int) -> str:
        try:
            whole = source.crop(images, row, None, LONG_SIDE)
        except UnreadableImageError as error:
            return str(error)
        finally:
            stage.advance()
        assert whole is not None
        boxes = np.vstack([whole.window, corners[objects[row]]]) / np.tile(whole.window[2:], 2)
        values = measures_of(whole.picture, boxes)
        of_images[row], of_objects[objects[row]] = values[0], values[1:]
        return ""

    with progress("Measuring appearance", len(images)) as stage:
        problems = list(filter(None, in_parallel(measure, range(len(images)))))
    if problems and len(problems) == len(images):
        raise InputError(remedy("None of the images can be read, so check {images}. "), problems[0])
    notices = [notice for notice in data.notices if not notice.startswith(UNREAD)]
    notices += [f"{UNREAD} {len(problems):,} of {len(images):,} images. {first}" for first in problems[:1]]
    of_objects = _without_size_trend(of_objects, data.objects.box_area)
    return replace(with_measures(data, of_images.round(4), of_objects.round(4)), notices=tuple(notices))


def _without_size_trend(values: NDArray[np.float64], area: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each measure but brightness as it would be at the typical size: a small box is mostly edges."""
    known = (values > 0).all(axis=1)
    size = np.log(area.clip((CELL * LEAST_CELLS) ** 2))
    if known.sum() < FEWEST_FOR_TREND or np.ptp(size[known]) < 1:
        return values
    slopes = np.polyfit(size[known], np.log(values[known]), 1)[0] * (np.array(MEASURES) != "brightness")
    return values / np.exp(np.outer(size - np.median(size[known]), slopes))


def rows_by_image(image: NDArray[np.integer], images: int) -> list[NDArray[np.intp]]:
    return np.split(np.argsort(image, kind="stable"), np.cumsum(np.bincount(image, minlength=images))[:-1])


def measures_of(picture: Image.Image, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """(boxes, 5) in the order of `MEASURES`, for corners from 0 to 1. NaN for a box outside the picture."""
    cells = _cells(picture)
    shape = np.array(cells.shape[:0:-1])
    low, high = boxes[:, :2].clip(0, 1) * shape, boxes[:, 2:].clip(0, 1) * shape
    spare = np.maximum(LEAST_CELLS - (high - low), 0) / 2
    first, last = np.rint(low - spare).clip(0).astype(int), np.rint(high + spare).astype(int)
    values = np.full((len(boxes), len(MEASURES)), np.nan)
    for row in np.flatnonzero((high > low).all(axis=1)):
        inside = cells[:, first[row, 1] : last[row, 1], first[row, 0] : last[row, 0]].reshape(len(cells), -1)
        light, near, far, _, colour, top = inside.mean(axis=1, dtype=float)
        # Over 4 pixels, a slow ramp changes 4 times as much as over one, and a sharp edge twice as much.
        sharpness = np.clip(4 * np.sqrt(near / far) - 1, 0, None) if far else np.nan
        quiet = np.partition(inside[3], inside.shape[1] // 4)[inside.shape[1] // 4]  # texture is not noise
        values[row] = light / 255, np.sqrt(far) / max(light, 1), sharpness, quiet, colour / max(top, 1)
    return values


def _cells(picture: Image.Image) -> NDArray[np.float32]:
    """(6, rows, columns): per cell, the mean grey level, squared change over 1 and over 4 pixels, noise,
    chroma and strongest channel."""
    grey = np.asarray(picture.convert("L"), np.float32)
    padded = np.pad(grey, 2, mode="edge")
    near = np.square(padded[2:-2, 3:-1] - grey) + np.square(padded[3:-1, 2:-2] - grey)
    far = np.square(padded[2:-2, 4:] - padded[2:-2, :-4]) + np.square(padded[4:, 2:-2] - padded[:-4, 2:-2])
    # Immerkær's estimate of the noise's standard deviation, which cancels straight edges and ramps.
    noise = np.abs(np.diff(np.diff(padded[1:-1, 1:-1], 2, axis=0), 2, axis=1)) * (np.pi / 72) ** 0.5
    planes = [np.asarray(Image.fromarray(plane).reduce(CELL)) for plane in (grey, near, far, noise)]
    colours = np.moveaxis(np.asarray(picture.reduce(CELL), np.float32), 2, 0).copy()
    return np.stack([*planes, np.ptp(colours, axis=0), colours.max(axis=0)])
