"""The `labels` that an image processor of transformers makes.

Their boxes are centred fractions of the network's input, padding included, and `size` is that input's.
Only the batch's `pixel_mask` tells an image that was padded from one that was stretched.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import plain
from detviz.errors import InputError

__all__ = ["RESIZED", "is_processor_batch", "labels_of", "scale_of"]

RESIZED = "resized_size"  # height and width in the network's pixels, before padding


def is_processor_batch(value: Any) -> bool:
    return isinstance(value, Mapping) and "pixel_values" in value and "labels" in value


def labels_of(batch: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each image's labels, with the size that it had before padding."""
    labels, masks = batch["labels"], batch.get("pixel_mask")
    if isinstance(labels, Mapping):  # one item of a data set
        labels, masks = [labels], None if masks is None else [masks]
    sizes = [None] * len(labels) if masks is None else [(m[:, 0].sum(), m[0].sum()) for m in masks]
    return [
        {**own, RESIZED: own.get("size") if size is None else list(map(int, size))}
        for own, size in zip(labels, sizes, strict=True)
    ]


def scale_of(target: Mapping[str, Any], place: str) -> tuple[NDArray[np.float64], float]:
    """Returns the factors from its fractions to those of the image, and from its areas to the image's."""
    original = np.array(plain(target["orig_size"]), float)
    canvas = np.array(plain(target.get("size", original)), float)
    resized = np.array(plain(target.get(RESIZED, canvas)), float)
    # Resizing rounds a side by up to a pixel.
    if RESIZED not in target and np.ptp(canvas / original) * original.min() > 1.5:
        shapes = ("{1:g} × {0:g}".format(*size) for size in (original, canvas))
        raise InputError(
            f"{place} went from {' to '.join(shapes)} pixels, and its labels do not say whether it was "
            "padded or stretched. Give the image processor's whole batch, with pixel_values and any "
            "pixel_mask, in place of its labels."
        )
    # A batch may have been padded again after its labels were made.
    stretch = np.tile(np.maximum(canvas / resized, 1)[::-1], 2)
    return stretch, original.prod() / np.minimum(canvas, resized).prod()
