"""Appearance as fields of a report's tables, so that it follows their rows into scopes and saved files."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from detviz.data.fields import APPEARANCE, Fields
from detviz.data.tables import Boxes, EvaluationData, Images

__all__ = ["MEASURES", "image_measures", "object_measures", "with_measures"]

Table = TypeVar("Table", Boxes, Images)

MEASURES = ("brightness", "contrast", "sharpness", "noise", "saturation")


def with_measures(data: EvaluationData, of_images: NDArray[Any], of_objects: NDArray[Any]) -> EvaluationData:
    """Each array has a column for each of `MEASURES`."""
    return replace(
        data,
        images=_with(data.images, dict(zip(MEASURES, of_images.T, strict=True))),
        objects=_with(data.objects, dict(zip(MEASURES, of_objects.T, strict=True))),
    )


def object_measures(data: EvaluationData) -> dict[str, NDArray[np.float64]]:
    """Per object, by name. Empty until appearance is measured."""
    return _measures(data.objects.fields, "")


def image_measures(data: EvaluationData) -> dict[str, NDArray[np.float64]]:
    """Per image, by names such as `image_brightness`."""
    return _measures(data.images.fields, "image_")


def _measures(fields: Fields, prefix: str) -> dict[str, NDArray[np.float64]]:
    held = [name for name in MEASURES if APPEARANCE + name in fields]
    return {prefix + name: np.asarray(fields[APPEARANCE + name], float) for name in held}


def _with(table: Table, columns: dict[str, NDArray[Any]]) -> Table:
    return replace(table, fields=Fields(table.fields | {APPEARANCE + n: c for n, c in columns.items()}))
