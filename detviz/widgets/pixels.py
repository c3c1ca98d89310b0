"""Regions of the images, read on demand and sent through the kernel."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz.data.image_files import find_image, image_size, open_image
from detviz.data.tables import Paired
from detviz.errors import InputError

__all__ = ["Pixels", "Region"]

Window = Sequence[float]  # x1, y1, x2, y2 in the annotations' pixels
UNREADABLE = (OSError, ValueError, SyntaxError, InputError, Image.DecompressionBombError)


class Region(NamedTuple):
    jpeg: bytes = b""
    window: Window = ()  # what the picture covers
    whole_detail: bool = False  # no closer look would show more
    problem: str = ""  # why there is no picture


class Pixels:
    """The pictures behind an image table. A missing or damaged file spoils only its own regions."""

    def __init__(self, folder: Path | None, file_names: Sequence[str], sizes: NDArray[np.float64]) -> None:
        self.folder, self.file_names, self.sizes = folder, file_names, sizes

    @classmethod
    def of(cls, paired: Paired) -> "Pixels":
        names = paired.image_ids if paired.images.file_name is None else paired.images.file_name
        return cls(paired.image_folder, names.tolist(), paired.images.size)

    def region(self, image: int, window: Window | None, long_side: int) -> Region:
        """A window of an image (all of it for None), at most `long_side` pixels long."""
        if self.folder is None:
            return Region(
                problem='No image folder. Pass images="path/to/images" to evaluate() to see the pictures.'
            )
        name = str(self.file_names[image])
        try:
            path = find_image(self.folder, name)
            if path is None:
                return Region(problem=f"{Path(name).name} is not in the image folder.")
            return self._read(path, self.sizes[image], window, long_side)
        except UNREADABLE:
            return Region(problem=f"{Path(name).name} cannot be read as an image.")

    def _read(self, path: Path, stated: NDArray[np.float64], window: Window | None, long_side: int) -> Region:
        native = np.array(image_size(path), float)
        size = stated if (stated > 0).all() else native  # a resized copy is stretched to fit its labels
        low, high = np.clip(np.reshape((0, 0, *size) if window is None else window, (2, 2)), 0, size)
        if (high <= low).any():
            return Region()
        scale = min(long_side / ((high - low) * native / size).max(), 1)
        picture = open_image(path, at_least=math.ceil(native.max() * scale))
        # Whole pixels of the decoded picture, so that neighbouring regions and shapes line up exactly.
        per_unit = np.array(picture.size) / size
        first, last = np.floor(low * per_unit), np.minimum(np.ceil(high * per_unit), picture.size)
        picture = picture.crop((*first, *last))
        picture.thumbnail((long_side, long_side), Image.Resampling.BICUBIC)
        return Region(
            _jpeg(picture), [*(first / per_unit).tolist(), *(last / per_unit).tolist()], bool(scale == 1)
        )


def _jpeg(picture: Image.Image) -> bytes:
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=85)
    return encoded.getvalue()
