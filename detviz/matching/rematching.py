"""Matching the same shapes again without measuring them again.

Overlaps are slow to measure, and depend on how: a raster's masks are exact polygons, and others are pixels.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import Boxes, EvaluationData
from detviz.engine.ordering import grouped
from detviz.engine.overlaps import Overlaps
from detviz.matching.matches import Matching
from detviz.matching.settings import Settings

__all__ = ["MeasuredMatching", "rematched", "with_image_order"]


class MeasuredMatching(Matching):
    """Of rows that are sorted already, and whose overlaps are known."""

    def __init__(self, data: EvaluationData, settings: Settings, overlaps: Overlaps) -> None:
        self.overlaps = overlaps
        super().__init__(data, settings)

    def _find_overlaps(self) -> Overlaps:
        return self.overlaps


def rematched(
    matching: Matching, *, data: EvaluationData | None = None, settings: Settings | None = None
) -> Matching:
    """With other tags, excuses or another cap. The shapes and their order must be the same."""
    return MeasuredMatching(data or matching.data, settings or matching.settings, matching.overlaps)


def with_image_order(matching: Matching, rows: NDArray[np.intp], image_ids: NDArray[np.generic]) -> Matching:
    """With its images in the order of `rows`, under new ids."""
    data, place = matching.data, _inverse(rows)

    def regrouped(boxes: Boxes) -> tuple[Boxes, NDArray[np.int32]]:
        order, _ = grouped(image := place[boxes.image], len(rows))
        return replace(boxes, image=image).take(order), _inverse(order)

    (objects, object_row), (predictions, prediction_row) = map(regrouped, (data.objects, data.predictions))
    data = replace(
        data,
        images=data.images.take(rows),
        image_ids=image_ids,
        objects=objects,
        predictions=predictions,
        tags={tag: values[rows] for tag, values in data.tags.items()},
    )
    old = matching.overlaps
    pairs, _ = grouped(query := prediction_row[old.query], old.queries)
    overlaps = replace(old, query=query[pairs], target=object_row[old.target[pairs]], value=old.value[pairs])
    return MeasuredMatching(data, matching.settings, overlaps)


def _inverse(order: NDArray[np.integer]) -> NDArray[np.int32]:
    """Where each row goes."""
    return np.argsort(order).astype(np.int32)
