"""From columns with one value per box, whatever held them, to the boxes and what is said of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import (
    Values,
    Where,
    all_none,
    as_flags,
    as_numbers,
    as_objects,
    factorize,
    id_from_text,
)
from detviz.data.annotations import Annotations
from detviz.data.fields import Fields, has_values
from detviz.data.readers import headings
from detviz.data.readers.common import as_scores, classes_of
from detviz.data.readers.headings import NamedColumns, column_key, heading_for, headings_for
from detviz.data.tables import Classes, to_corners
from detviz.errors import InputError, a_few
from detviz.geometry import ORIENTED
from detviz.geometry.oriented import Quadrilaterals

__all__ = [
    "NO_CLASS",
    "ROTATED",
    "are_fractions",
    "as_fields",
    "box_layout",
    "described",
    "envelopes",
    "flattened",
    "is_scalar",
    "take_flags",
    "take_scores",
    "with_rotation",
]

NO_CLASS = "object"
ROTATED = "rotated"  # the layout of corners or angles, whose boxes are `envelopes`
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?(e[-+]?\d+)?", re.ASCII)
FEW_CLASSES = 20  # more values than this, with none twice, are ids
# Keys whose dict holds more of the object's own values, with what goes before each of their names.
_NESTED = dict.fromkeys((*headings.BOX, "attributes", "otherattributes", "flags", "relativecoordinates"), "")
_NESTED["coordinates"] = "center_"  # Create ML's x and y
# What is commonly said of an object, and is not its class.
_NO_CLASS_KEYS = re.compile(
    r"(ann|annotation|object|obj|instance|box|detection|group|uu|u)?(ids?|index|idx)|unnamed\d+|frame.*"
    r"|(is)?(occlu|trunc|visib|depiction|inside).*|pose|width|height|annotator|source|split|numkeypoints|geometry"
)


def flattened(record: Mapping[Any, Any]) -> dict[Any, Any]:
    """An object's values, with those of its `box` or `attributes` beside the rest.

    >>> flattened({"label": "cat", "attributes": {"occluded": True}})
    {'occluded': True, 'label': 'cat'}
    """
    own, inner = {}, dict[Any, Any]()
    for key, value in record.items():
        if isinstance(value, dict) and (prefix := _NESTED.get(column_key(key))) is not None:
            inner |= {prefix + name if name in ("x", "y") else name: each for name, each in value.items()}
        else:
            own[key] = value
    return inner | own


def box_layout(columns: NamedColumns, usual: str) -> tuple[list[Any], str]:
    """The headings that hold the boxes, if any, and their layout: `usual`, unless the headings say."""
    if found := columns.find_together(headings.BOX_LAYOUTS):
        return list(found.values()), ROTATED if len(found) == 8 else headings.BOX_LAYOUTS[tuple(found)]
    if (heading := columns.find(headings.BOX)) is None:
        corners = columns.find(headings.CORNERS)
        return ([], usual) if corners is None else ([corners], ROTATED)
    return [heading], next((layout for layout in ("xyxy", "xywh") if layout in column_key(heading)), usual)


def are_fractions(numbers: NDArray[np.float64]) -> bool:
    """Whether boxes are in fractions of their image, which they may overhang a little."""
    return bool(not (np.abs(numbers) >= 1.5).any() and (numbers % 1 > 0).any())


def envelopes(quadrilaterals: Any, where: Where) -> NDArray[np.float64]:
    """(n, 4), the left, top, right and bottom of rotated boxes."""
    return to_corners(ORIENTED.parse(quadrilaterals, where).xywh)


def described(dataset: Annotations, columns: NamedColumns) -> Annotations:
    """Boxes that so far have only their place, with their classes and all else that the columns say."""
    for heading in headings_for(tuple(chain(*headings.SHAPES.values())), columns.left):
        del columns.left[heading]  # those of another geometry
    label, classes = _take_classes(columns, dataset.origin, len(dataset.boxes))
    if classes is None:
        _check_no_class_is_left(columns)
        notice = f"{columns.label} has no label column, so all its boxes are of one class, {NO_CLASS!r}."
        if alike := _could_be_classes(dataset.images.fields):
            notice += f" If {a_few(alike)} holds the classes, name it label."
        label, classes = classes_of([NO_CLASS] * len(label), dataset.origin)
        dataset = replace(dataset, notices=(*dataset.notices, notice)) if len(label) else dataset
    boxes = replace(dataset.boxes, label=label)
    if (scores := _merged(columns, headings.SCORE)) is not None:
        boxes = replace(boxes, score=as_scores(scores, dataset.origin))
    if (areas := _merged(columns, headings.AREA)) is not None:
        area = as_numbers(areas, "the area", dataset.origin, optional=True)
        boxes = replace(boxes, area=np.where(area >= 0, area, boxes.coco_area))
    boxes = replace(
        boxes,
        crowd=take_flags(columns, headings.CROWD, dataset.origin),
        ignore=take_flags(columns, headings.DIFFICULT, dataset.origin),
        fields=as_fields(columns),
    )
    return with_rotation(replace(dataset, classes=classes, boxes=boxes))


def _take_classes(
    columns: NamedColumns, where: Where, count: int
) -> tuple[NDArray[np.int32], Classes | None]:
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


def take_scores(columns: NamedColumns, where: Where) -> NDArray[np.float64] | None:
    """Among a labelling tool's attributes, where a `confidence` may as well be "high" or "low"."""
    stated = columns.left.get(columns.find(headings.SCORE), ())
    if all(value is None or (isinstance(value, str) and not re.search(r"\d", value)) for value in stated):
        return None
    return as_scores(columns.left.pop(columns.find(headings.SCORE)), where)


def take_flags(columns: NamedColumns, keys: tuple[str, ...], where: Where) -> NDArray[np.bool_] | None:
    """The rows that any of these columns flags, or None if there are none."""
    stated = [as_flags(columns.left.pop(key), key, where) for key in headings_for(keys, columns.left)]
    raised = [flags for flags in stated if flags is not None]
    return np.logical_or.reduce(raised) if raised else None


def as_fields(columns: NamedColumns) -> Fields:
    """The columns that are left, with `track_id` under that name, and numbers that were text as numbers."""
    if (tracks := columns.take(headings.TRACK)) is not None:
        columns.left["track_id"] = [
            int(id_) if isinstance(id_, float) and not id_ % 1 else id_ for id_ in tracks
        ]
    return Fields({str(key): _typed(values) for key, values in columns.left.items() if not all_none(values)})


def _typed(values: Values) -> NDArray[Any]:
    """Leading zeros mark a name, which stays text."""
    column = values if isinstance(values, np.ndarray) else as_objects(values)
    if column.ndim > 1 or pd.api.types.infer_dtype(column) != "string":
        return column
    codes, texts = factorize(column)
    if not all(_NUMBER.fullmatch(text) for text in texts if isinstance(text, str)):
        return column
    return pd.to_numeric(pd.Series(texts, dtype=object).str.replace(",", ".")).to_numpy()[codes]


def with_rotation(dataset: Annotations, unit: str | None = None, enclosing: Any = False) -> Annotations:
    """Boxes that a field turns about their centre become envelopes with corners, except `enclosing` rows.

    `unit` is for a format that is known to turn them so. Elsewhere, an angle beside corners may as well
    describe a box that encloses the object already.
    """
    fields = Fields(dataset.boxes.fields)
    if (heading := heading_for(headings.ROTATION, fields)) is None:
        return dataset
    try:
        angle = as_numbers(fields.pop(heading), heading, dataset.origin, optional=True)
    except InputError:  # words, such as "front" and "side"
        return dataset
    for corners in headings_for(headings.CORNERS, fields):
        enclosing = enclosing | has_values(fields[corners])
    if not (angle := np.where(enclosing, 0, np.nan_to_num(angle))).any():
        return dataset
    named = re.search("deg|rad", column_key(heading))
    key = "xyxyxyxy" if unit or named else headings.UNSURE_CORNERS
    if unit is None and named is None and not dataset.box_format.startswith("cxcywh"):
        raise InputError(
            f"{dataset.origin(int(np.flatnonzero(angle)[0]))}: {heading!r} may turn the box. If boxes turn "
            "clockwise about their centre, name it degrees or radians; if they enclose their objects "
            "already, name it otherwise."
        )
    if (unit := unit or (named[0] if named else "deg" if np.abs(angle).max() > 2 * np.pi else None)) is None:
        raise InputError(
            f"{dataset.origin(0)}: {heading!r} could be in degrees or radians. Name it by its unit."
        )
    xywh = dataset.boxes.xywh
    if np.isnan(xywh).any() and np.isnan(dataset.images.size).any():
        raise InputError(
            f"{dataset.origin(0)}: fractions of an image cannot be turned by {heading!r} without its size. "
            "Add image_width and image_height."
        )
    angle = np.radians(angle) if unit == "deg" else angle
    turned = Quadrilaterals.turned(xywh, -angle if column_key(heading).endswith("ccw") else angle)
    fields[key] = np.where(angle == 0, np.array(None), as_objects(turned.to_coco().tolist()))
    boxes = replace(dataset.boxes, xywh=np.where(angle[:, None] == 0, xywh, turned.xywh), fields=fields)
    return replace(dataset, boxes=boxes, box_format="xywh", stated=None)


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
        if kind not in ("string", "integer", "floating") or FEW_CLASSES < len(set(values)) == len(values):
            return False
        if kind == "string":  # a CSV's numbers are text too
            return not any(
                re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", text) for text in set(values) if isinstance(text, str)
            )
        return kind == "integer" or not (np.array(values, float) % 1 > 0).any()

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
