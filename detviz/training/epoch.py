"""The batches of one pass over the data, and the two sides that they make."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import distinct_ids
from detviz.data.annotations import Annotations, Origin
from detviz.data.fields import Fields
from detviz.data.readers import headings
from detviz.data.readers.batches import Batch, ImageFacts
from detviz.data.readers.common import unknown_sizes
from detviz.data.readers.headings import heading_for
from detviz.data.readers.per_image import gather_batch, image_key, named_images
from detviz.data.tables import Images
from detviz.engine.ordering import grouped
from detviz.errors import InputError
from detviz.training.repairs import Tell, without_overflow

__all__ = ["Epoch"]


@dataclass
class Epoch:
    predictions: Batch = field(default_factory=Batch)
    targets: Batch = field(default_factory=Batch)
    target_of: list[int] = field(default_factory=list)  # for each image of the predictions
    is_merged: bool = False  # then the order of arrival depends on how the work was shared out

    def add(self, predictions: Batch, targets: Batch) -> None:
        _check_order(predictions, targets)
        places = _places(predictions, targets)
        if targets.images and targets.images[0].key is None and predictions.images[0].key is not None:
            targets.images = [
                target._replace(key=image.key, file_name=image.file_name)
                for target, image in zip(targets.images, predictions.images, strict=True)
            ]
        self._extend(predictions, targets, places)

    def merge(self, other: "Epoch") -> None:
        self.is_merged |= other.is_merged or bool(self.targets and other.targets)
        self._extend(other.predictions, other.targets, other.target_of)

    def _extend(self, predictions: Batch, targets: Batch, places: Any) -> None:
        before = len(self.targets)
        self.target_of += [before + place for place in places]
        self.predictions.extend(predictions)
        self.targets.extend(targets)

    def sides(
        self, geometry: str, target_box_format: str | None, tell: Tell
    ) -> tuple[Annotations, Annotations]:
        """Returns (ground truth, predictions), over the same images, with each image once."""
        truth = _gathered(self.targets, "targets", geometry)
        truth = truth if target_box_format is None else truth.written_as(target_box_format)
        predicted = _on_targets(
            _gathered(without_overflow(self.predictions), "predictions", geometry),
            self.target_of,
            len(self.targets),
        )
        facts = self.targets.images
        if any(image.key is not None for image in facts):
            codes, keys = distinct_ids(
                list(map(image_key, facts)), "the image id", Origin("targets", "image")
            )
            first = np.unique(codes, return_index=True)[1]
            if len(first) < len(facts):
                _check_repeats(truth, predicted, first[codes], facts, tell)
            if self.is_merged or len(first) < len(facts):
                rows = first[np.argsort(keys, kind="stable")] if self.is_merged else np.sort(first)
                truth, predicted = _take_images(truth, rows), _take_images(predicted, rows)
                facts = [facts[row] for row in rows.tolist()]
        named = named_images(facts, "targets")
        truth = replace(truth, images=replace(truth.images, id=named.id, file_name=named.file_name))
        file_name = named.file_name if named.id is None else None
        images = replace(predicted.images, id=named.id, file_name=file_name)
        if not facts:
            truth = replace(truth, notices=("No batch was given, so nothing is scored.",))
        return truth, replace(predicted, images=images, tolerates_faults=True)


def _check_order(predictions: Batch, targets: Batch) -> None:
    """At the first batch, rather than after an epoch. Labels may have a score, if it is always the same."""
    ours, theirs = (
        [
            part.columns[key]
            for part in side.parts
            if (key := heading_for(headings.SCORE, part.columns)) is not None
        ]
        for side in (predictions, targets)
    )
    if not ours and any(predictions.counts) and len({str(one) for part in theirs for one in part}) > 1:
        raise InputError(
            "The targets have scores and the predictions have none, so they look swapped. "
            "Call update(predictions, targets)."
        )


def _places(predictions: Batch, targets: Batch) -> Any:
    """Each predicted image's place among the targets: by its id if they have that, or else its own place."""
    if predictions.images and predictions.images[0].key is not None:
        ours, theirs = ([str(image_key(image)) for image in side.images] for side in (predictions, targets))
        place = {key: n for n, key in reversed(list(enumerate(theirs)))}
        if ours != theirs and len(set(ours)) == len(ours) and place.keys() >= set(ours):
            return [place[key] for key in ours]
    if len(predictions) != len(targets):
        raise InputError(
            f"This batch has predictions for {len(predictions)} images and targets for {len(targets)}. "
            "Give update the predictions first and the targets second, with one of each for every image."
        )
    return range(len(targets))


def _gathered(batch: Batch, label: str, geometry: str) -> Annotations:
    side = gather_batch(batch, Images(unknown_sizes(len(batch))), label, geometry)
    return replace(side, label=label, geometry=geometry)


def _on_targets(predicted: Annotations, target_of: list[int], count: int) -> Annotations:
    """With a row of the image table for each target."""
    if target_of == list(range(count)):
        return predicted
    size, rows = unknown_sizes(count), np.array(target_of, np.int32)
    size[rows] = predicted.images.size
    boxes = replace(predicted.boxes, image=rows[predicted.boxes.image])
    return replace(predicted, images=Images(size, fields=Fields()), boxes=boxes)


def _take_images(side: Annotations, rows: NDArray[np.intp]) -> Annotations:
    place = np.full(len(side.images), len(rows), np.int32)
    place[rows] = np.arange(len(rows))
    order, start = grouped(place[side.boxes.image], len(rows) + 1)
    side = side.take_boxes(order[: start[len(rows)]])
    return replace(
        side, images=side.images.take(rows), boxes=replace(side.boxes, image=place[side.boxes.image])
    )


def _check_repeats(
    truth: Annotations, predicted: Annotations, first: NDArray[np.intp], facts: list[ImageFacts], tell: Tell
) -> None:
    """`first` is where each image first came. A sampler's repeats have the same labels, and are few."""

    def differs(side: Annotations) -> NDArray[np.bool_]:
        sums = np.nansum(side.numbers, axis=1) + side.boxes.label
        sums = sums if side.boxes.score is None else sums + side.boxes.score.clip(0)
        totals = np.bincount(side.boxes.image, sums, len(first))
        return totals != totals[first]

    if (other_labels := differs(truth)).any():
        raise InputError(
            f"The image {image_key(facts[other_labels.argmax()])!r} came twice with different targets. "
            "Give each image an id of its own, or none; between epochs, call reset()."
        )
    if 2 * np.count_nonzero(differs(predicted)) >= len(np.unique(first)):
        tell(
            "repeats",
            "Most images came again with other predictions, and only the first count. "
            "Call reset() between epochs.",
        )
