"""Axis-aligned boxes."""

import numpy as np
from numpy.typing import NDArray

from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.geometry.base import Geometry, Instances, Words

__all__ = ["BoxGeometry"]


class BoxGeometry(Geometry):
    name = "box"
    plural = "boxes"
    words = Words("box", "boxes", "are the boxes tight")

    def overlaps(
        self, predictions: Instances, objects: Instances, size: NDArray[np.float64], floor: float
    ) -> Overlaps:
        boxes = predictions.xywh, predictions.image, objects.xywh, objects.image
        return find_pairs(*boxes, floor=floor, crowd=objects.crowd)
