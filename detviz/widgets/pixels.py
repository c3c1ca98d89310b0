"""Regions of the images, read on demand and sent through the kernel as JPEGs."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz.data.images.records import image_names
from detviz.data.images.source import ImageSource, Window
from detviz.data.tables import EvaluationData, Images
from detviz.errors import InputError
from detviz.rasters.tiles.windows import MosaicImages

__all__ = ["Pixels", "Region", "Window"]

NO_OVERVIEWS = "Zoom in for detail. Overviews would make the whole view sharp: build them with gdaladdo."


class Region(NamedTuple):
    jpeg: bytes = b""
    window: Window = ()  # what the picture covers
    whole_detail: bool = False  # no closer look would show more
    problem: str = ""  # why there is no picture


class Pixels:
    """The pictures of an image table, as the front end asks for them."""

    without_source = 'No image folder. Pass images="path/to/images" to evaluate() to see the pictures.'

    def __init__(
        self, source: ImageSource | None, file_names: Sequence[str], sizes: NDArray[np.float64]
    ) -> None:
        self.source = MosaicImages(source.folder) if source and source.folder else source
        self.file_names, self.sizes = file_names, sizes
        self._images = Images(sizes, file_name=as_objects(list(map(str, file_names))))

    @classmethod
    def of(cls, data: EvaluationData) -> "Pixels":
        return cls.of_images(data.image_source, data.named_images)

    @classmethod
    def of_images(cls, source: ImageSource | None, images: Images) -> "Pixels":
        pixels = cls(source, (), images.size)
        pixels.file_names, pixels._images = image_names(images).tolist(), images
        return pixels

    def region(self, image: int, window: Window | None, long_side: int) -> Region:
        """A window of an image (all of it for None), at most `long_side` pixels long."""
        if self.source is None:
            return Region(problem=self.without_source)
        try:
            crop = self.source.crop(self._images, image, window, long_side)
        except InputError as error:
            return Region(problem=str(error))
        if crop is None:
            return Region()
        encoded = io.BytesIO()
        crop.picture.info = {}  # Pillow would copy the file's comment, and an export would then share it
        crop.picture.save(encoded, "JPEG", quality=85)
        return Region(encoded.getvalue(), crop.window, crop.whole_detail, NO_OVERVIEWS if crop.coarse else "")
