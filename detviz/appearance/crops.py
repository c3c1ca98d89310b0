"""The square pictures that an embedder is shown."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz.appearance.embedders import CROP_SIDE
from detviz.data.images.decoding import UnreadableImageError
from detviz.data.images.records import ImageTable
from detviz.data.images.source import ImageSource

__all__ = ["square_crops"]

MARGIN, LEAST_SIDE = 0.1, 32  # of a box's side, on each side of it; in the labels' pixels
MOST_DECODED_WHOLE = 16e6  # pixels


def square_crops(
    source: ImageSource, images: ImageTable, row: int, xywh: NDArray[np.float64]
) -> list[Image.Image | None]:
    """Each box of one image with a margin, stretched to a square. None where there are no pixels to see."""
    centre, reach = xywh[:, :2] + xywh[:, 2:] / 2, np.maximum(xywh[:, 2:] * (0.5 + MARGIN), LEAST_SIDE / 2)
    windows = np.hstack([centre - reach, centre + reach])
    try:
        if np.prod(source.size(images, row)) > MOST_DECODED_WHOLE:
            crops = [source.crop(images, row, window, 2 * CROP_SIDE) for window in windows.tolist()]
            return [crop and _square(crop.picture, np.array([0, 0, *crop.picture.size])) for crop in crops]
        whole = source.crop(images, row, None)
    except UnreadableImageError:
        return [None] * len(xywh)
    assert whole is not None
    size = np.tile(whole.picture.size, 2)
    boxes = np.clip(windows * size / np.tile(whole.window[2:], 2), 0, size)
    return [_square(whole.picture, box) if (box[2:] > box[:2]).all() else None for box in boxes]


def _square(picture: Image.Image, box: NDArray[np.float64]) -> Image.Image:
    return picture.resize((CROP_SIDE, CROP_SIDE), Image.Resampling.BICUBIC, (box[0], box[1], box[2], box[3]))
