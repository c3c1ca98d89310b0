"""COCO and LVIS data sets and result lists, from parsed JSON or from memory."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import (
    LARGEST_NUMBER,
    Values,
    Where,
    all_none,
    as_boxes,
    as_flags,
    as_name,
    as_numbers,
    as_objects,
    distinct_ids,
    lookup,
    plain,
    refuse,
)
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.readers.common import SCORE_NAMES, as_scores, as_sizes, classes_of, images_of
from detviz.data.readers.shaped import SHAPE_KEYS, boxes_around
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError, a_few
from detviz.geometry.keypoints import Skeleton

__all__ = [
    "RESULTS",
    "Columns",
    "dataset_from_columns",
    "read_document",
    "read_results",
    "results_from_columns",
    "results_from_entries",
]

RESULTS = "COCO results"

Columns = dict[str, Any]  # each field's values, entry by entry; None, or an empty column, where it is absent


class _Records(Columns):
    """Named fields that become a column when they are asked for."""

    def __init__(self, records: Any, origin: Origin) -> None:
        if not isinstance(records, list | tuple):
            refuse(origin.label, f"the {origin.unit} list", records, "it must be a list")
        if not set(map(type, records)) <= {dict}:
            for row, record in enumerate(records):
                if not isinstance(record, Mapping):
                    refuse(origin(row), "this", record, "it must be an object with named fields")
        self.rows = records

    def __missing__(self, name: str) -> list[Any]:
        return [row.get(name) for row in self.rows]


def read_document(document: Mapping[str, Any], request: Request) -> Annotations:
    """A data set: `images`, `annotations` and, usually, `categories`."""
    annotations = _Records(document.get("annotations", []), Origin(request.label, "annotation"))
    return dataset_from_columns(annotations, document.get("images"), document.get("categories"), request)


def dataset_from_columns(
    columns: Columns, listed_images: Any, categories: Any, request: Request
) -> Annotations:
    origin = Origin(request.label, "annotation")
    image, images = images_of(columns["image_id"], origin)
    label, used = distinct_ids(columns["category_id"], "the category_id", origin)
    classes = Classes(used)
    notices: list[str] = []
    boxes = replace(
        _read_boxes(columns, image, label, origin, request.geometry),
        id=_annotation_ids(columns["id"], origin),
    )
    if _is_stated(listed_images):
        named = images.file_name if images.id is None else images.id
        images = _read_images(listed_images, Origin(request.label, "image"))
        assert images.id is not None
        assert named is not None
        boxes = replace(boxes, image=_refer(images.id, named, image, "images", origin, notices))
    if _is_stated(categories):
        classes = _read_categories(categories, Origin(request.label, "category"))
        assert classes.id is not None
        boxes = replace(boxes, label=_refer(classes.id, used, label, "categories", origin, notices))
    if notices:
        kept = np.flatnonzero((boxes.image >= 0) & (boxes.label >= 0))
        boxes, origin = replace(boxes.take(kept), position=kept), replace(origin, number=kept + 1)
    kind = "LVIS" if "neg_category_ids" in images.fields else "COCO"
    dataset = Annotations(images, classes, boxes, notices=tuple(notices), format=kind, origin=origin)
    if request.geometry != "keypoints":
        return dataset
    return replace(dataset, skeleton=Skeleton.of_categories(categories or ()))


def read_results(entries: Sequence[Any], request: Request) -> Annotations:
    """A list of `{image_id, category_id, bbox, score}`."""
    return results_from_entries(_Records(entries, Origin(request.label)), request)


def results_from_entries(columns: Columns, request: Request) -> Annotations:
    origin, unplaced = Origin(request.label), np.zeros(len(columns["image_id"]), np.int32)
    boxes = _read_boxes(columns, unplaced, unplaced, origin, request.geometry, results=True)
    return results_from_columns(columns, boxes, origin)


def results_from_columns(columns: Columns, boxes: Boxes, origin: Origin) -> Annotations:
    """Give the boxes of a result list their images and classes."""

    def filled(name: str) -> Any:
        values = columns[name]
        return values if set(map(type, values)) <= {str, np.str_} and len(values) and all(values) else None

    if max(boxes.xywh.max(initial=0), -boxes.xywh.min(initial=0)) > LARGEST_NUMBER:
        as_boxes(boxes.xywh, origin)  # raises, naming the row
    file_names = filled("file_name")
    by_name = file_names is not None and columns["image_id"][0] is None
    image, images = images_of(file_names if by_name else columns["image_id"], origin)
    if file_names is not None:
        names = np.empty(len(images), object)
        names[image] = as_objects(file_names)
        images = replace(images, file_name=names)
    label, classes = classes_of(columns["category_id"], origin, names=filled("category_name"))
    return Annotations(
        images, classes, replace(boxes, image=image, label=label), format=RESULTS, origin=origin
    )


def _read_boxes(
    columns: Columns,
    image: NDArray[np.int32],
    label: NDArray[np.int32],
    where: Where,
    geometry: str,
    results: bool = False,
) -> Boxes:
    score = next((s for name in SCORE_NAMES if (s := as_scores(columns[name], where)) is not None), None)
    # A detector's `area` and `iscrowd` mean nothing to COCO's protocol.
    scored = results and score is not None
    areas = () if scored else columns["area"]
    xywh, lacking = _stated_boxes(columns["bbox"], len(image), where)
    boxes = Boxes(image, label, xywh, score=score)
    if lacking or not all_none(areas):
        area = boxes.box_area if geometry == "box" or score is not None else np.full(len(boxes), np.nan)
        if lacking:
            xywh[lacking], area[lacking] = _around_shapes(columns, lacking, where, geometry)
        given = as_numbers(areas, "the area", where, optional=True) if not all_none(areas) else area
        boxes = replace(boxes, area=np.where(given >= 0, given, area))
    if geometry != "box":
        boxes = _with_shapes(boxes, columns, geometry)
    if scored:
        return boxes
    stated = {name: columns[name] for name in ("iscrowd", "ignore")}
    flags = [as_flags(values, name, where) for name, values in stated.items() if not all_none(values)]
    raised = [flag for flag in flags if flag is not None]
    return replace(boxes, crowd=np.logical_or.reduce(raised)) if raised else boxes


def _stated_boxes(stated: Values, count: int, where: Where) -> tuple[NDArray[np.float64], list[int]]:
    """The boxes, with zeros where there is none, and those rows."""
    if not len(stated):
        return np.zeros((count, 4)), list(range(count))
    if not isinstance(stated, list):
        return as_boxes(stated, where), []
    lacking = [row for row, box in enumerate(stated) if box is None or (type(box) is list and not box)]
    for row in lacking:
        stated[row] = (0, 0, 0, 0)
    return as_boxes(stated, where), lacking


def _with_shapes(boxes: Boxes, columns: Columns, geometry: str) -> Boxes:
    shapes = _shapes(columns, geometry)
    if geometry == "mask" or boxes.score is not None:
        return replace(boxes, shape=shapes)
    # pycocotools believes this count, and CrowdPose leaves hidden joints out of it.
    unlabelled = np.array([count == 0 for count in columns["num_keypoints"]], bool)
    for row in np.flatnonzero(unlabelled):
        shapes[row] = [] if shapes[row] is None else shapes[row]
    return replace(boxes, shape=shapes, ignore=unlabelled if unlabelled.any() else None)


def _shapes(columns: Columns, geometry: str) -> NDArray[Any]:
    shapes = columns[SHAPE_KEYS[geometry]]
    return shapes if isinstance(shapes, np.ndarray) else as_objects(shapes)


def _around_shapes(
    columns: Columns, rows: list[int], where: Where, geometry: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Boxes and areas for the entries that state no box."""

    def place(row: int) -> str:
        return where(rows[row])

    if geometry != "box":
        return boxes_around(_shapes(columns, geometry)[rows], place, geometry)
    kind = "mask" if _is_filled(columns["segmentation"][rows[0]]) else "keypoints"
    shapes = _shapes(columns, kind)[rows]
    for row, shape in enumerate(shapes):
        if not _is_filled(shape):
            refuse(place(row), "the bbox", None, "give four numbers, or a segmentation to take them from")
    xywh, area = boxes_around(shapes, place, kind)
    return xywh, np.where(np.isnan(area), xywh[:, 2] * xywh[:, 3], area)


def _is_filled(shape: Any) -> bool:
    return isinstance(shape, Sized) and len(shape) > 0


def _annotation_ids(values: Values, where: Where) -> NDArray[Any] | None:
    if isinstance(values, np.ndarray) and values.dtype == np.int64:
        return values
    if all_none(values) or type(None) in set(map(type, values)):
        return None
    codes, ids = distinct_ids(values, "the id", where)
    return ids[codes]


def _own_ids(records: _Records, origin: Origin) -> NDArray[Any]:
    codes, ids = distinct_ids(records["id"], "the id", origin)
    if len(ids) < len(codes):
        row = int(np.argmax(codes != np.arange(len(codes))))
        fix = f"{origin.unit} {codes[row] + 1} has it too. Give each {origin.unit} its own id"
        refuse(origin(row), "the id", ids[codes[row]], fix)
    return ids


def _read_images(images: Any, origin: Origin) -> Images:
    records = _Records(images, origin)
    # LVIS names its files only by their address, which ends in the COCO folder and file name.
    names = [_text(r.get("file_name")) or "/".join(_text(r.get("coco_url")).split("/")[-2:]) for r in images]
    return Images(
        size=as_sizes(records["width"], records["height"], origin),
        id=_own_ids(records, origin),
        file_name=as_objects(names) if any(names) else None,
        fields={
            str(key): as_objects(_own_copies(records[key]))
            for key in dict.fromkeys(chain.from_iterable(images))
            if key not in ("id", "file_name", "width", "height")
        },
    )


def _is_stated(listed: Any) -> bool:
    """Tables and arrays have no truth value. They count as stated, and are refused as no list."""
    return hasattr(listed, "shape") or listed is pd.NA or bool(listed)


def _text(value: Any) -> str:
    return "" if value is None or value is pd.NA else str(value)


def _own_copies(values: list[Any]) -> list[Any]:
    if set(map(type, values)) <= {str, int, float, type(None)}:
        return values
    return [value.copy() if isinstance(value, list | dict) else plain(value) for value in values]


def _read_categories(categories: Any, origin: Origin) -> Classes:
    records = _Records(categories, origin)
    ids, names = _own_ids(records, origin), records["name"]
    if all(name is None for name in names):
        return Classes(ids)
    pairs = zip(ids, names, strict=True)
    return Classes(ids, as_objects([as_name(_text(name) or id_) for id_, name in pairs]))


def _refer(
    listed: NDArray[Any],
    ids: NDArray[Any],
    codes: NDArray[np.int32],
    key: str,
    origin: Origin,
    notices: list[str],
) -> NDArray[np.int32]:
    """Each annotation's row in `images` or `categories`, or -1. Subsets are often made by trimming those."""
    rows = lookup(listed, ids)
    if (rows < 0).any():
        absent = f"that `{key}` does not list ({a_few(ids[rows < 0].tolist())})"
        if (rows < 0).all():
            raise InputError(
                f"{origin.label}: every annotation has an id {absent}; it lists {a_few(listed.tolist())}. "
                "Correct the ids."
            )
        notices.append(
            f"Skipped {(rows < 0)[codes].sum():,} annotations in {origin.label} with an id {absent}."
        )
    return rows[codes]
