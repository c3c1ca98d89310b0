"""The stage between joining and matching: sort both sides, and measure their overlaps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.threads import together
from detviz.data.tables import Boxes, EvaluationData
from detviz.engine.ordering import (
    by_descending_score,
    by_image_then_score,
    grouped,
    is_by_image_then_score,
    places_in_image,
)
from detviz.engine.overlaps import Overlaps
from detviz.engine.precision import ClassOrder

__all__ = ["OVERLAP_FLOOR", "Measured", "Ranks", "measure", "overlaps_by_geometry"]

OVERLAP_FLOOR = 0.1  # below this IoU, two shapes have nothing to do with each other


class Ranks(NamedTuple):
    """The predictions' orders."""

    by_score: NDArray[np.int64]
    by_class: ClassOrder
    place_in_class: NDArray[np.int32]  # within the image


@dataclass(frozen=True, eq=False)
class Measured:
    """Objects sorted by image, and predictions by image and then score. Every row number refers to these.

    Overlaps are slow to measure, so they are kept through every change that leaves the shapes as they are.
    """

    data: EvaluationData
    overlaps: Overlaps

    @staticmethod
    def concat(parts: Sequence["Measured"]) -> "Measured":
        """The images of several evaluations in turn."""
        data = EvaluationData.concat([part.data for part in parts])
        return Measured(data, Overlaps.concat([part.overlaps for part in parts]))

    def ranks(self, *, ties_by_id: bool = False) -> Ranks:
        """Equal scores rank by image, or else by their ids, which by default follow the source's order."""
        return _ranks(self.data.predictions, len(self.data.class_names), ties_by_id)

    def take_images(self, includes: NDArray[np.bool_]) -> "Measured":
        """Only the images for which this is true."""
        data = self.data.take_images(np.flatnonzero(includes))
        predictions, objects = includes[self.data.predictions.image], includes[self.data.objects.image]
        kept = self.overlaps.where(predictions[self.overlaps.query])
        query = np.cumsum(predictions, dtype=np.int32)[kept.query] - np.int32(1)
        target = np.cumsum(objects, dtype=np.int32)[kept.target] - np.int32(1)
        return Measured(data, Overlaps(query, target, kept.value, len(data.predictions), len(data.objects)))

    def with_image_order(self, rows: NDArray[np.intp]) -> "Measured":
        """Equal scores rank by image, so this order decides ties."""
        data = self.data.take_images(rows)
        object_order, order = (grouped(side.image, len(rows))[0] for side in (data.objects, data.predictions))
        data = replace(
            data, objects=data.objects.take(object_order), predictions=data.predictions.take(order)
        )
        old = self.overlaps
        query, target = _inverse(order)[old.query], _inverse(object_order)[old.target]
        pairs, _ = grouped(query, old.queries)
        return Measured(data, replace(old, query=query[pairs], target=target[pairs], value=old.value[pairs]))


def overlaps_by_geometry(data: EvaluationData) -> Overlaps:
    sides = data.predictions.instances, data.objects.instances
    return data.geometry.overlaps(*sides, data.images.size, OVERLAP_FLOOR)


def measure(
    data: EvaluationData, overlaps: Callable[[EvaluationData], Overlaps] = overlaps_by_geometry
) -> Measured:
    """`overlaps` is given the sorted data."""
    images = len(data.images)
    objects = data.objects.take(grouped(data.objects.image, images)[0])
    data = replace(data, objects=objects, predictions=_in_matching_order(data.predictions, images))
    # The sort needs one thread and the pair finder scales, so they share the cores.
    found, _ = together(
        lambda: overlaps(data),
        lambda: _ranks(data.predictions, len(data.class_names), False),
        rows=len(data.predictions),
    )
    return Measured(data, found)


@cached
def _ranks(predictions: Boxes, classes: int, ties_by_id: bool) -> Ranks:
    assert predictions.score is not None
    by_score, image, label = by_descending_score(predictions.score), predictions.image, predictions.label
    if ties_by_id and predictions.id is not None:
        by_id = np.argsort(predictions.id, kind="stable")
        by_score = by_id[by_descending_score(predictions.score[by_id])]
    return Ranks(
        by_score, ClassOrder.of(by_score, label, image, classes), places_in_image(image, label, classes)
    )


def _in_matching_order(predictions: Boxes, images: int) -> Boxes:
    assert predictions.score is not None
    columns = (predictions.image, predictions.label, predictions.xywh, predictions.score)
    # Most detectors write them so. Kernels would compile again for read-only or strided columns.
    if all(column.flags.carray for column in columns) and is_by_image_then_score(columns[0], columns[3]):
        return predictions
    return predictions.take(by_image_then_score(predictions.image, predictions.score, images))


def _inverse(order: NDArray[np.integer]) -> NDArray[np.int32]:
    """Where each row goes."""
    return np.argsort(order).astype(np.int32)
