"""From columns with one value per box, whatever held them, to the boxes and what is said of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import Values, Where, as_flags, as_numbers, as_objects, id_from_text
from detviz.data.annotations import Annotations
from detviz.data.readers import headings
from detviz.data.readers.common import as_scores, classes_of
from detviz.data.readers.headings import NamedColumns, column_key, headings_for
from detviz.data.tables import Boxes, Classes
from detviz.errors import InputError, a_few

__all__ = [
    "NO_CLASS",
    "are_fractions",
    "box_layout",
    "described",
    "envelopes",
    "flattened",
    "is_scalar",
    "take_classes",
    "with_rotation",
    "with_values",
]

NO_CLASS = "object"
# Keys whose dict holds more of the object's own values, with what goes before each of their names.
_NESTED = dict.fromkeys((*headings.BOX, "attributes", "otherattributes", "flags", "relativecoordinates"), "")
_NESTED["coordinates"] = "center_"  # Create ML's x and y
# What is commonly said of an object, and is not its class.
_NO_CLASS_KEYS = re.compile(
    r"(ann|annotation|object|obj|instance|box|detection|group|uu|u)?(ids?|index|idx)|unnamed\d+|frame.*"
    r"|(is)?(occlu|trunc|visib|depiction|inside).*|pose|width|height|annotator|source|split|numkeypoints"
)


def flattened(record: Mapping[Any, Any]) -> dict[Any, Any]:
    """An object's values, with those of its `box` or `attributes` beside the rest.

    >>> flattened({"label": "cat", "attributes": {"occluded": True}})
    {'occluded': True, 'label': 'cat'}
    """
    own, inner = {}, {}
    for key, value in record.items():
        if isinstance(value, dict) and (prefix := _NESTED.get(column_key(key))) is not None:
            inner |= {prefix + name if name in ("x", "y") else name: each for name, each in value.items()}
        else:
            own[key] = value
    return inner | own


def box_layout(columns: NamedColumns, usual: str) -> tuple[list[Any], str]:
    """The headings that hold the boxes, if any, and their layout: `usual`, unless the headings say."""
    if found := columns.find_together(headings.BOX_LAYOUTS):
        return list(found.values()), headings.BOX_LAYOUTS[tuple(found)]
    if (heading := columns.find(headings.BOX)) is None:
        return [], usual
    return [heading], next((layout for layout in ("xyxy", "xywh") if layout in column_key(heading)), usual)


def are_fractions(numbers: NDArray[np.float64]) -> bool:
    """Whether boxes are in fractions of their image, which they may overhang a little."""
    return bool(not (np.abs(numbers) >= 1.5).any() and (numbers % 1 > 0).any())


def envelopes(quadrilaterals: Any, where: Where) -> NDArray[np.float64]:
    """(n, 4) corners around rows of x1, y1, ..., x4, y4."""
    numbers = as_numbers(np.ravel(quadrilaterals), "a box coordinate", lambda index: where(index // 8))
    points = numbers.reshape(-1, 4, 2)
    return np.hstack([points.min(axis=1), points.max(axis=1)])


def described(dataset: Annotations, columns: NamedColumns) -> Annotations:
    """Boxes that so far have only their place, with their classes and all else that the columns say."""
    label, classes = take_classes(columns, dataset.origin, len(dataset.boxes))
    if classes is None:
        _check_no_class_is_left(columns)
        notice = f"{columns.label} has no label column, so all its boxes are of one class, {NO_CLASS!r}."
        if alike := _could_be_classes(dataset.images.fields):
            notice += f" If {a_few(alike)} holds the classes, name it label."
        label, classes = classes_of([NO_CLASS] * len(label), dataset.origin)
        dataset = replace(dataset, notices=(*dataset.notices, notice)) if len(label) else dataset
    dataset = replace(dataset, classes=classes, boxes=replace(dataset.boxes, label=label))
    dataset = with_rotation(dataset, columns)
    return replace(dataset, boxes=with_values(dataset.boxes, columns, dataset.origin))


def take_classes(columns: NamedColumns, where: Where, count: int) -> tuple[NDArray[np.int32], Classes | None]:
    """Each box's class, and the class table; None if no column holds classes."""
    ids, names = _merged(columns, headings.CLASS_ID), _merged(columns, headings.CLASS_NAME)
    if (either := _merged(columns, headings.CLASS_NAME_OR_ID)) is not None:
        if ids is None and _are_whole(either):
            ids = either
            either = _merged(columns, headings.CLASS_NAME_OR_ID) if names is None else None
        if names is None and either is not None and not _are_whole(either):
            names = either
    names = columns.take(("name", "names")) if names is None else names
    if ids is not None:
        return classes_of(ids, where, names=names)
    return (np.zeros(count, np.int32), None) if names is None else classes_of(names, where)


def with_values(boxes: Boxes, columns: NamedColumns, where: Where) -> Boxes:
    """With the scores, flags and areas among the columns, and all the others as fields."""
    if (scores := _merged(columns, headings.SCORE)) is not None:
        boxes = replace(boxes, score=as_scores(scores, where))
    for name, keys in (("crowd", headings.CROWD), ("ignore", headings.DIFFICULT)):
        stated = [as_flags(columns.left.pop(key), key, where) for key in headings_for(keys, columns.left)]
        if raised := [flags for flags in (getattr(boxes, name), *stated) if flags is not None]:
            boxes = replace(boxes, **{name: np.logical_or.reduce(raised)})
    if (areas := _merged(columns, headings.AREA)) is not None:
        area = as_numbers(areas, "the area", where, optional=True)
        boxes = replace(boxes, area=np.where(area >= 0, area, boxes.coco_area))
    return boxes


def with_rotation(dataset: Annotations, columns: NamedColumns, unit: str | None = None) -> Annotations:
    """Boxes that are turned about their centre become their envelopes.

    `unit` is for a format that is known to turn them so. Elsewhere, an angle beside corners may as well
    describe a box that encloses the object already.
    """
    if (heading := columns.find(headings.ROTATION)) is None:
        return dataset
    try:
        angle = np.nan_to_num(as_numbers(columns.left[heading], heading, dataset.origin, optional=True))
    except InputError:  # words, such as "front" and "side"
        return dataset
    if not angle.any():
        return dataset
    named = re.search("deg|rad", column_key(heading))
    if unit is None and named is None and not dataset.box_format.startswith("cxcywh"):
        raise InputError(
            f"{dataset.origin(int(np.flatnonzero(angle)[0]))}: {heading!r} may turn the box. If boxes turn "
            "about their centre, name it degrees or radians; if they enclose their objects already, name "
            "it otherwise."
        )
    if (unit := unit or (named[0] if named else "deg" if np.abs(angle).max() > 2 * np.pi else None)) is None:
        raise InputError(f"{columns.label}: {heading!r} could be in degrees or radians. Name it by its unit.")
    xywh = dataset.boxes.xywh
    if np.isnan(xywh).any() and np.isnan(dataset.images.size).any():
        raise InputError(
            f"{columns.label}: fractions of an image cannot be turned by {heading!r} without its size. "
            "Add image_width and image_height."
        )
    angle = np.radians(angle) if unit == "deg" else angle
    size = np.abs(np.cos(angle))[:, None] * xywh[:, 2:] + np.abs(np.sin(angle))[:, None] * xywh[:, :1:-1]
    turned = np.hstack([xywh[:, :2] + (xywh[:, 2:] - size) / 2, size])
    return replace(dataset, boxes=replace(dataset.boxes, xywh=turned), box_format="xywh", stated=None)


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float | None) or pd.api.types.is_scalar(value)


def _merged(columns: NamedColumns, keys: tuple[str, ...]) -> Values | None:
    """The preferred column, with its gaps filled from the next: images need not all use one key."""
    values = columns.take(keys)
    while values is not None and columns.find(keys) is not None and any(value is None for value in values):
        if (other := columns.take(keys)) is not None:
            values = [theirs if ours is None else ours for ours, theirs in zip(values, other, strict=True)]
    return values


def _are_whole(cells: Values) -> bool:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        return True
    try:
        distinct = set(cells)
    except TypeError:  # such as labels in a column of their own, [[1], [2]]
        return True
    return all(not isinstance(cell, str) or isinstance(id_from_text(cell), int) for cell in distinct)


def _could_be_classes(columns: Mapping[Any, Values]) -> list[Any]:
    def is_categorical(values: Sequence[Any]) -> bool:
        kind = pd.api.types.infer_dtype(values)
        if kind == "string":  # a CSV's numbers are text too
            return not any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", text) for text in set(values) if text)
        return kind == "integer" or (kind == "floating" and not (np.array(values, float) % 1).any())

    return [
        heading
        for heading, values in columns.items()
        if (key := column_key(heading)) not in headings.OF_A_BOX
        and not _NO_CLASS_KEYS.fullmatch(key)
        and is_categorical(as_objects(values).tolist())
    ]


def _check_no_class_is_left(columns: NamedColumns) -> None:
    if alike := _could_be_classes(columns.left):
        raise InputError(
            f"{columns.label} has no label column, and {a_few(alike)} could hold the classes. Name that "
            f"one label, or give every box the label {NO_CLASS!r} if there is only one class."
        )
