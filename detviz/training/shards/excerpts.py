"""A few images of each shard as they were read, so that the input doctor examines all shards at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, lookup
from detviz.data.annotations import Annotations, Origin
from detviz.data.fields import Fields
from detviz.data.joining.classes import TruthClasses
from detviz.data.joining.input_pair import InputPair
from detviz.data.tables import Boxes, Classes, Images

__all__ = ["excerpt", "joined_excerpts", "kind_of"]


def excerpt(inputs: InputPair, count: int) -> InputPair:
    """Up to `count` images, those with objects and predictions first, and all classes."""
    truth, images = inputs.truth, np.arange(len(inputs.truth.images))
    is_telling = np.isin(images, inputs.image_rows) & np.isin(images, truth.boxes.image)
    drawn = np.random.default_rng(0).permutation(images)
    rows = np.sort(drawn[np.argsort(~is_telling[drawn], kind="stable")][:count])
    places = lookup(rows, inputs.image_rows)
    sides = _taken(truth, rows), _taken(inputs.predicted, np.flatnonzero(places >= 0))
    return InputPair(*sides, inputs.classes, places[places >= 0], inputs.by_stem)


def kind_of(inputs: InputPair) -> tuple[Any, ...]:
    """Excerpts of one kind can be joined."""
    return tuple(
        (side.format, side.box_format, side.classes.id is None, side.classes.name is None)
        for side in (inputs.truth, inputs.predicted)
    )


def joined_excerpts(parts: Sequence[InputPair]) -> InputPair:
    truth, predicted = _joined([part.truth for part in parts]), _joined([part.predicted for part in parts])
    starts = np.cumsum([0, *(len(part.truth.images) for part in parts)]).tolist()
    rows = np.concatenate([part.image_rows + start for part, start in zip(parts, starts, strict=False)])
    return InputPair(truth, predicted, TruthClasses.of(truth), rows, any(part.by_stem for part in parts))


def _taken(side: Annotations, images: NDArray[np.intp]) -> Annotations:
    rows = np.flatnonzero(np.isin(side.boxes.image, images))
    boxes = replace(side.boxes, shape=None, id=None, fields=Fields()).take(rows)
    return Annotations(
        replace(side.images, fields=Fields()).take(images),
        side.classes,
        replace(boxes, image=lookup(images, boxes.image)),
        format=side.format,
        label=side.label,
        origin=Origin(side.label),
        geometry=side.geometry,
        box_format=side.box_format,
        stated=side.numbers[rows],
    )


def _joined(sides: Sequence[Annotations]) -> Annotations:
    first = sides[0]
    keys = [
        list(zip(_listed(c.id, len(c)), _listed(c.name, len(c)), strict=True))
        for c in (s.classes for s in sides)
    ]
    every = list(dict.fromkeys(key for own in keys for key in own))
    classes = first.classes
    if len(every) > len(classes):
        every.sort(key=lambda key: (isinstance(key[0], str), key))  # as readers sort them
        ids, names = map(list, zip(*every, strict=True))
        are_numbers = all(isinstance(id_, int) for id_ in ids)
        classes = Classes(
            None if classes.id is None else np.array(ids, np.int64 if are_numbers else object),
            None if classes.name is None else as_objects(names),
        )
    row_of, parts, start = {key: row for row, key in enumerate(every)}, [], 0
    for side, own in zip(sides, keys, strict=True):
        labels = np.array([row_of[key] for key in own], np.int32)
        parts.append(replace(side.boxes, image=side.boxes.image + start, label=labels[side.boxes.label]))
        start += len(side.images)
    return replace(
        first,
        images=Images.concat([side.images for side in sides]),
        classes=classes,
        boxes=Boxes.concat(parts),
        stated=np.concatenate([side.numbers for side in sides]),
        label=first.label + " (with the other shards)" * (len(sides) > 1),
    )


def _listed(column: NDArray[Any] | None, count: int) -> list[Any]:
    return [None] * count if column is None else list(column.tolist())
