"""COCO and LVIS data sets and result lists, from parsed JSON or from memory."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from typing import Any, Generic, TypedDict, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from detviz.data.columns import (
    LARGEST_NUMBER,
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
from detviz.data.dataset import Dataset, Origin, Request
from detviz.data.keypoints import Skeleton
from detviz.data.readers.common import SCORE_NAMES, as_scores, as_sizes, classes_of, images_of
from detviz.data.readers.shaped import SHAPE_KEYS, boxes_around
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError, a_few

__all__ = ["RESULTS", "decode_typed", "read_document", "read_results", "results_from_columns"]

RESULTS = "COCO results"


class _Annotation(msgspec.Struct, gc=False, rename={"confidence_model": "confidence-model"}):
    """The fields that boxes need. Passing over the outlines is most of the speed of reading."""

    bbox: tuple[float, float, float, float]
    id: Any = None
    image_id: Any = None
    category_id: Any = None
    area: Any = None
    iscrowd: Any = None
    ignore: Any = None
    score: Any = None
    scores: Any = None
    confidence: Any = None
    confidence_model: Any = None
    conf: Any = None


class _Runs(TypedDict):
    size: tuple[int, int]
    counts: str | list[int]


class _Shaped(_Annotation):
    """The fields that masks and keypoints need, in a data set or in a list of results."""

    bbox: tuple[float, float, float, float] | None = None  # type: ignore[assignment]
    segmentation: _Runs | list[list[float]] | None = None
    keypoints: list[float] | None = None
    num_keypoints: Any = None
    file_name: Any = None
    category_name: Any = None


Entry = TypeVar("Entry")


class _Document(msgspec.Struct, Generic[Entry], gc=False):
    annotations: list[Entry]
    images: Any = None
    categories: Any = None


def decode_typed(data: bytes, request: Request) -> Dataset | None:
    """A regular COCO file, or None for anything else; the general reader then takes it or names the fault."""
    form: Any = _Document[_Annotation] if request.geometry == "box" else _Document[_Shaped] | list[_Shaped]
    try:
        content = msgspec.json.decode(data, type=form)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return None
    if not isinstance(content, list):
        return read_document(msgspec.structs.asdict(content), request)
    first = content[0] if content else _Shaped()
    is_result = first.category_id is not None and (first.segmentation or first.keypoints)
    return read_results(content, request) if is_result else None


def read_document(document: Mapping[str, Any], request: Request) -> Dataset:
    """A data set: `images`, `annotations` and, usually, `categories`."""
    origin = Origin(request.label, "annotation")
    rows = _records(document.get("annotations", []), origin)
    image, images = images_of(_column(rows, "image_id"), origin)
    label, used = distinct_ids(_column(rows, "category_id"), "the category_id", origin)
    classes = Classes(used)
    notices: list[str] = []
    boxes = replace(
        _read_boxes(rows, image, label, origin, request.geometry), id=_annotation_ids(rows, origin)
    )
    if document.get("images"):
        named = images.file_name if images.id is None else images.id
        images = _read_images(document["images"], Origin(request.label, "image"))
        assert images.id is not None
        assert named is not None
        boxes = replace(boxes, image=_refer(images.id, named, image, "images", origin, notices))
    if document.get("categories"):
        classes = _read_categories(document["categories"], Origin(request.label, "category"))
        assert classes.id is not None
        boxes = replace(boxes, label=_refer(classes.id, used, label, "categories", origin, notices))
    if notices:
        kept = np.flatnonzero((boxes.image >= 0) & (boxes.label >= 0))
        boxes, origin = replace(boxes.take(kept), position=kept), replace(origin, number=kept + 1)
    kind = "LVIS" if "neg_category_ids" in images.fields else "COCO"
    dataset = Dataset(images, classes, boxes, notices=tuple(notices), format=kind, origin=origin)
    if request.geometry != "keypoints":
        return dataset
    return replace(dataset, skeleton=Skeleton.of_categories(document.get("categories") or ()))


def read_results(entries: Sequence[Any], request: Request) -> Dataset:
    """A list of `{image_id, category_id, bbox, score}`."""
    origin = Origin(request.label)
    rows = _records(entries, origin)
    columns = {
        name: _column(rows, name) for name in ("image_id", "category_id", "file_name", "category_name")
    }
    unplaced = np.zeros(len(rows), np.int32)
    boxes = _read_boxes(rows, unplaced, unplaced, origin, request.geometry, results=True)
    return results_from_columns(columns, boxes, origin)


def results_from_columns(columns: Mapping[str, Any], boxes: Boxes, origin: Origin) -> Dataset:
    """Give the boxes of a result list their images and classes."""

    def filled(name: str) -> Any:
        values = columns.get(name, ())
        return values if len(values) and all(isinstance(value, str) and value for value in values) else None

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
    return Dataset(images, classes, replace(boxes, image=image, label=label), format=RESULTS, origin=origin)


def _records(records: Any, origin: Origin) -> Sequence[Any]:
    if not isinstance(records, list | tuple):
        refuse(origin.label, f"the {origin.unit} list", records, "it must be a list")
    if not set(map(type, records)) <= {dict, _Annotation, _Shaped}:
        for row, record in enumerate(records):
            if not isinstance(record, Mapping):
                refuse(origin(row), "this", record, "it must be an object with named fields")
    return records


def _column(rows: Sequence[Any], name: str) -> list[Any]:
    if rows and isinstance(rows[0], _Annotation):
        return list(map(attrgetter(name.replace("-", "_")), rows))
    return [row.get(name) for row in rows]


def _read_boxes(
    rows: Sequence[Any],
    image: NDArray[np.int32],
    label: NDArray[np.int32],
    where: Where,
    geometry: str,
    results: bool = False,
) -> Boxes:
    score = next(
        (s for name in SCORE_NAMES if (s := as_scores(_column(rows, name), where)) is not None), None
    )
    stated = _column(rows, "bbox")
    # A detector's `area` and `iscrowd` mean nothing to COCO's protocol.
    scored = results and score is not None
    areas = [None] * len(rows) if scored else _column(rows, "area")
    is_parsed = not (rows and type(rows[0]) is _Annotation)
    lacking = (
        [n for n, box in enumerate(stated) if box is None or (type(box) is list and not box)]
        if is_parsed
        else []
    )
    for row in lacking:
        stated[row] = (0, 0, 0, 0)
    boxes = Boxes(image, label, as_boxes(stated, where), score=score)
    if lacking or not all_none(areas):
        area = boxes.box_area if geometry == "box" or score is not None else np.full(len(rows), np.nan)
        if lacking:
            boxes.xywh[lacking], area[lacking] = _around_shapes(
                [rows[row] for row in lacking], lambda row: where(lacking[row]), geometry
            )
        given = as_numbers(areas, "the area", where, optional=True) if not all_none(areas) else area
        boxes = replace(boxes, area=np.where(given >= 0, given, area))
    if geometry != "box":
        boxes = _with_shapes(boxes, rows, geometry)
    if scored:
        return boxes
    columns = {name: _column(rows, name) for name in ("iscrowd", "ignore")}
    flags = [as_flags(values, name, where) for name, values in columns.items() if not all_none(values)]
    raised = [flag for flag in flags if flag is not None]
    return replace(boxes, crowd=np.logical_or.reduce(raised)) if raised else boxes


def _with_shapes(boxes: Boxes, rows: Sequence[Any], geometry: str) -> Boxes:
    shapes = _column(rows, SHAPE_KEYS[geometry])
    if geometry == "mask" or boxes.score is not None:
        return replace(boxes, shape=as_objects(shapes))
    # pycocotools believes this count, and CrowdPose leaves hidden joints out of it.
    unlabelled = [count == 0 for count in _column(rows, "num_keypoints")]
    shapes = [[] if shape is None and none else shape for shape, none in zip(shapes, unlabelled, strict=True)]
    return replace(boxes, shape=as_objects(shapes), ignore=np.array(unlabelled, bool))


def _around_shapes(
    rows: Sequence[Any], where: Where, geometry: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Boxes and areas for entries that state no box."""
    if geometry != "box":
        return boxes_around(_column(rows, SHAPE_KEYS[geometry]), where, geometry)
    kind = "mask" if _is_filled(rows[0].get("segmentation")) else "keypoints"
    shapes = _column(rows, SHAPE_KEYS[kind])
    for row, shape in enumerate(shapes):
        if not _is_filled(shape):
            refuse(where(row), "the bbox", None, "give four numbers, or a segmentation to take them from")
    xywh, area = boxes_around(shapes, where, kind)
    return xywh, np.where(np.isnan(area), xywh[:, 2] * xywh[:, 3], area)


def _is_filled(shape: Any) -> bool:
    return isinstance(shape, Sized) and len(shape) > 0


def _annotation_ids(rows: Sequence[Any], where: Where) -> NDArray[Any] | None:
    values = _column(rows, "id")
    if type(None) in set(map(type, values)):
        return None
    codes, ids = distinct_ids(values, "the id", where)
    return ids[codes]


def _own_ids(records: Sequence[Any], origin: Origin) -> NDArray[Any]:
    codes, ids = distinct_ids(_column(records, "id"), "the id", origin)
    if len(ids) < len(codes):
        row = int(np.argmax(codes != np.arange(len(codes))))
        fix = f"{origin.unit} {codes[row] + 1} has it too. Give each {origin.unit} its own id"
        refuse(origin(row), "the id", ids[codes[row]], fix)
    return ids


def _read_images(images: Any, origin: Origin) -> Images:
    records = _records(images, origin)
    # LVIS names its files only by their address, which ends in the COCO folder and file name.
    names = [r.get("file_name") or "/".join(str(r.get("coco_url") or "").split("/")[-2:]) for r in records]
    keys = dict.fromkeys(chain.from_iterable(records))
    return Images(
        size=as_sizes(_column(records, "width"), _column(records, "height"), origin),
        id=_own_ids(records, origin),
        file_name=as_objects([str(name) for name in names]) if any(names) else None,
        fields={
            str(key): as_objects(_own_copies(_column(records, key)))
            for key in keys
            if key not in ("id", "file_name", "width", "height")
        },
    )


def _own_copies(values: list[Any]) -> list[Any]:
    if set(map(type, values)) <= {str, int, float, type(None)}:
        return values
    return [value.copy() if isinstance(value, list | dict) else plain(value) for value in values]


def _read_categories(categories: Any, origin: Origin) -> Classes:
    records = _records(categories, origin)
    ids, names = _own_ids(records, origin), _column(records, "name")
    if all(name is None for name in names):
        return Classes(ids)
    pairs = zip(ids, names, strict=True)
    return Classes(ids, as_objects([as_name(id_ if name in (None, "") else name) for id_, name in pairs]))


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
