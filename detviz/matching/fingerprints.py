"""Fingerprints of what was evaluated: of its content, not of its path, order or annotation ids.

Users store these, so every step is spelt out here in fixed-width, little-endian terms and must never change.
"""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detviz._support.caching import cached
from detviz.data.tables import Boxes
from detviz.matching.matches import Matching

__all__ = [
    "canonical_objects",
    "images_fingerprint",
    "predictions_fingerprint",
    "truth_classes",
    "truth_fingerprint",
]

Keys = NDArray[np.uint64]


@cached
def images_fingerprint(matching: Matching) -> str:
    """Of the image ids. Evaluations that share it number their image rows alike.

    File names and sizes are left out: a revision may rename its files, and sizes may come from `images=`.
    """
    return _digest(_image_keys(matching))


@cached
def truth_fingerprint(matching: Matching) -> str:
    """Of the images, the ground truth's classes, and each object's class, box, area, flags and shape."""
    classes = _text_keys(truth_classes(matching))
    return _digest(_image_keys(matching), classes, np.sort(_object_keys(matching)))


@cached
def predictions_fingerprint(matching: Matching) -> str:
    """Of each prediction's image, class, box, score and shape, whatever the ground truth's objects are."""
    return _digest(np.sort(_row_keys(matching, matching.predictions, matching.score, matching.excused)))


def truth_classes(matching: Matching) -> list[str]:
    """The ground truth's class names, sorted."""
    return sorted(map(str, matching.data.class_names[: matching.data.truth_classes]))


@cached
def canonical_objects(matching: Matching) -> NDArray[np.int64]:
    """Object rows, in an order that every listing of the same ground truth shares."""
    return np.argsort(_object_keys(matching), kind="stable")


@cached
def _image_keys(matching: Matching) -> Keys:
    return _text_keys(matching.data.image_ids)


@cached
def _object_keys(matching: Matching) -> Keys:
    objects = matching.objects
    area = objects.box_area if objects.area is None else objects.area
    return _row_keys(matching, objects, area, matching.crowd, objects.regular)


def _row_keys(matching: Matching, boxes: Boxes, *numbers: ArrayLike) -> Keys:
    """One number per row: sorting these is many times faster than sorting rows by every column."""
    keys = _mixed(_image_keys(matching)[boxes.image])
    keys = _mixed(keys ^ _text_keys(matching.data.class_names)[boxes.label])
    for column in (*boxes.xywh.T, *numbers):
        keys = _mixed(keys ^ _bits(column))
    if boxes.shape is not None:
        keys = _mixed(keys ^ _byte_keys(_shape_bytes(shape) for shape in boxes.shape.to_coco()))
    return keys


def _mixed(keys: Keys) -> Keys:
    """SplitMix64's finalizer: one to one, and every bit of the input reaches every bit of the output."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def _bits(numbers: ArrayLike) -> Keys:
    """The bits of float64 values, with one spelling each for zero and for NaN."""
    values = np.asarray(numbers, np.float64) + 0.0
    return np.where(np.isnan(values), np.uint64(0x7FF8 << 48), values.view(np.uint64))


def _shape_bytes(shape: Any) -> bytes:
    if isinstance(shape, str):
        return shape.encode()
    if isinstance(shape, Mapping):  # a run-length encoded mask
        return _shape_bytes([shape["size"], shape["counts"]])
    if isinstance(shape, list | tuple) and not all(isinstance(part, int | float) for part in shape):
        return b"".join(sha256(_shape_bytes(part)).digest() for part in shape)
    return _bits(np.ravel(shape)).astype("<u8").tobytes()


def _text_keys(values: Iterable[Any]) -> Keys:
    return _byte_keys(str(value).encode(errors="surrogatepass") for value in values)


def _byte_keys(values: Iterable[bytes]) -> Keys:
    return np.frombuffer(b"".join(sha256(value).digest()[:8] for value in values), "<u8")


def _digest(*parts: Keys) -> str:
    return sha256(b"".join(sha256(part.astype("<u8").tobytes()).digest() for part in parts)).hexdigest()
