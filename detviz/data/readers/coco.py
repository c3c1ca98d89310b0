"""COCO and LVIS data sets and result lists, from parsed JSON or from memory."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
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
    as_name,
    as_numbers,
    as_objects,
    distinct_ids,
    lookup,
    refuse,
)
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.fields import Fields
from detviz.data.readers import headings
from detviz.data.readers.box_columns import envelopes, take_flags, take_scores, with_rotation
from detviz.data.readers.common import as_scores, as_sizes, classes_of, images_of, unknown_sizes
from detviz.data.readers.headings import NamedColumns, heading_for, headings_for
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError, a_few
from detviz.geometry import GEOMETRIES, KEYPOINTS, MASK, Geometry, Shapes
from detviz.geometry.box_formats import to_xywh
from detviz.geometry.keypoints import Poses
from detviz.geometry.skeleton import Skeleton

__all__ = [
    "RESULTS",
    "SHAPE_KEYS",
    "Columns",
    "coco_document",
    "dataset_from_columns",
    "read_document",
    "read_results",
    "results_from_columns",
]

RESULTS = "COCO results"

SHAPE_KEYS = tuple(geometry.keys[0] for geometry in GEOMETRIES.values() if geometry.keys)
# The keys that become columns of `Boxes`. Any other is kept as a field.
_READ_KEYS = {"id", "image_id", "category_id", "bbox", "area", "iscrowd", "ignore", "num_keypoints"}
_READ_KEYS |= {"score", *SHAPE_KEYS}
_READ_KEYS |= {"_ignore"}  # no flag: COCOeval leaves it on each annotation outside its last range of sizes


class Columns(Fields):
    """Each key's values, entry by entry. A key that no entry has gives an empty column."""

    def __missing__(self, name: str) -> Any:
        return ()

    def others(self) -> Fields:
        return Fields({name: column for name, column in self.items() if name not in _READ_KEYS}).unnested()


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

    def __missing__(self, name: str) -> Any:
        return [row.get(name) for row in self.rows]

    def others(self) -> Fields:
        return Fields.of_records(self.rows, without=_READ_KEYS).unnested()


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
        _read_boxes(columns, len(image), origin, GEOMETRIES[request.geometry]),
        image=image,
        label=label,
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
        _check_names(boxes, classes, origin)
    elif (names := _stated_texts(boxes.fields, headings.CLASS_NAME)) is not None:
        label, classes = classes_of(columns["category_id"], origin, names=names)
        boxes = replace(boxes, label=label)
    if boxes.id is not None and (repeats := int(pd.Index(boxes.id).duplicated().sum())):
        notices.append(
            f"{repeats:,} annotations repeat the id of another. Each is scored, whereas pycocotools would "
            "take the last of them in place of the others."
        )
    kind = "LVIS" if "neg_category_ids" in images.fields else "COCO"
    if isinstance(boxes.shape, Poses):
        boxes = replace(boxes, shape=replace(boxes.shape, skeleton=Skeleton.of_categories(categories or ())))
    dataset = Annotations(images, classes, boxes, notices=tuple(notices), format=kind, origin=origin)
    dataset = _turned(dataset, columns)
    if not notices:
        return dataset
    kept = np.flatnonzero((boxes.image >= 0) & (boxes.label >= 0))
    boxes = replace(dataset.boxes.take(kept), position=kept)
    return replace(dataset, boxes=boxes, origin=replace(origin, number=kept + 1))


def coco_document(source: Any) -> Any:
    """The document in a `pycocotools.COCO`, or the part of it that torchvision's `CocoDetection` serves."""
    if isinstance(getattr(source, "dataset", None), Mapping):
        return source.dataset
    rows = None
    while hasattr(source, "indices") and hasattr(source, "dataset"):  # torch's Subset
        rows, source = [int(source.indices[row]) for row in rows or range(len(source))], source.dataset
    if not (hasattr(source, "coco") and hasattr(source, "ids")):
        return None
    document, ids = source.coco.dataset, set(source.ids if rows is None else (source.ids[r] for r in rows))
    return document | {
        "images": [image for image in document["images"] if image["id"] in ids],
        "annotations": [each for each in document.get("annotations", ()) if each["image_id"] in ids],
    }


def _turned(dataset: Annotations, columns: Columns) -> Annotations:
    """CVAT keeps a rotated box unturned, with degrees in its `attributes`. A mask's box encloses it."""
    if heading_for(headings.ROTATION, dataset.boxes.fields) is None:
        return dataset
    is_cvats = any(isinstance(each, Mapping) and "rotation" in each for each in columns["attributes"])
    outlined = [_is_filled(shape) for shape in columns["segmentation"]] if dataset.boxes.shape is None else []
    enclosing = outlined or dataset.boxes.shape is not None
    return with_rotation(dataset, "deg" if is_cvats else None, enclosing)


def _stated_texts(fields: Fields, keys: tuple[str, ...]) -> Any:
    """The preferred one of these fields that has text for every entry, or None."""
    columns = (fields[key] for key in headings_for(keys, fields))
    return next((c for c in columns if set(map(type, c)) <= {str, np.str_} and len(c) and all(c)), None)


def _check_names(boxes: Boxes, classes: Classes, origin: Origin) -> None:
    """An annotation that names another of the categories than its id does."""
    names = _stated_texts(boxes.fields, (*headings.CLASS_NAME, *headings.CLASS_NAME_OR_ID))
    if names is None or classes.name is None:
        return
    by_id = classes.name[boxes.label]
    if (
        differs := (names != by_id) & pd.Series(names).isin(classes.name).to_numpy() & (boxes.label >= 0)
    ).any():
        row = int(differs.argmax())
        fix = f"its category_id is that of {by_id[row]!r}. Correct one of them"
        refuse(origin(row), "the class name", names[row], fix)


def read_results(entries: Sequence[Any], request: Request) -> Annotations:
    """A list of `{image_id, category_id, bbox, score}`."""
    origin = Origin(request.label)
    return results_from_columns(_Records(entries, origin), origin, request.geometry)


def results_from_columns(columns: Columns, origin: Origin, geometry: str) -> Annotations:
    boxes = _read_boxes(columns, len(columns["image_id"]), origin, GEOMETRIES[geometry], results=True)
    file_names = _stated_texts(boxes.fields, headings.FILE_NAME)
    by_name = file_names is not None and columns["image_id"][0] is None
    image, images = images_of(file_names if by_name else columns["image_id"], origin)
    if file_names is not None:
        names = np.empty(len(images), object)
        names[image] = file_names
        if (names[image] != file_names).any():  # Ultralytics gives 1.jpg and 01.jpg one id
            image, names = distinct_ids(file_names, "the file name", origin)
            images = Images(unknown_sizes(len(names)))
        images = replace(images, file_name=names)
    class_names = _stated_texts(boxes.fields, (*headings.CLASS_NAME, *headings.CLASS_NAME_OR_ID))
    label, classes = classes_of(columns["category_id"], origin, names=class_names)
    fields = Fields({k: v for k, v in boxes.fields.items() if v is not file_names and v is not class_names})
    boxes = replace(boxes, image=image, label=label, fields=fields)
    return _turned(Annotations(images, classes, boxes, format=RESULTS, origin=origin), columns)


def _read_boxes(
    columns: Columns, count: int, where: Where, geometry: Geometry, results: bool = False
) -> Boxes:
    """Every column but the image, the class and the id."""
    others = NamedColumns(columns.others(), where(0) if count else "")
    if (score := as_scores(columns["score"], where)) is None:
        score = take_scores(others, where)
    # A detector's `area` and `iscrowd` mean nothing to COCO's protocol.
    scored = results and score is not None
    areas = () if scored else columns["area"]
    xywh, lacking = _stated_boxes(columns["bbox"], count, where)
    if len(lacking) == count and (corners := others.find(headings.CORNERS)):
        xywh, lacking = to_xywh(envelopes(others.left[corners], where), "xyxy"), []
    crowd = None
    if not scored:
        others.left |= {name: flags for name in ("iscrowd", "ignore") if not all_none(flags := columns[name])}
        crowd = take_flags(others, headings.CROWD, where)
    unplaced = np.zeros(count, np.int32)
    boxes = Boxes(unplaced, unplaced, xywh, score=score, crowd=crowd, fields=Fields(others.left))
    if geometry.keys:
        boxes = _with_shapes(boxes, columns, where, geometry)
    if lacking or not all_none(areas):
        area = np.full(count, np.nan) if geometry.keys and score is None else boxes.box_area
        if lacking and boxes.shape is not None:
            xywh[lacking], area[lacking] = geometry.envelopes(boxes.shape.take(np.array(lacking)))
        elif lacking:
            xywh[lacking], area[lacking] = _around_shapes(columns, lacking, where)
        given = as_numbers(areas, "the area", where, optional=True) if not all_none(areas) else area
        boxes = replace(boxes, area=np.where(given >= 0, given, area))
    return boxes


def _stated_boxes(stated: Values, count: int, where: Where) -> tuple[NDArray[np.float64], list[int]]:
    """The boxes, with zeros where there is none, and those rows."""
    if not len(stated):
        return np.zeros((count, 4)), list(range(count))
    if not isinstance(stated, list):  # a new array of floats, which needs no copy
        is_sound = -LARGEST_NUMBER <= np.min(stated) <= np.max(stated) <= LARGEST_NUMBER
        return np.asarray(stated) if is_sound else as_boxes(stated, where), []
    lacking = [row for row, box in enumerate(stated) if box is None or (type(box) is list and not box)]
    for row in lacking:
        stated[row] = (0, 0, 0, 0)
    return as_boxes(stated, where), lacking


def _with_shapes(boxes: Boxes, columns: Columns, where: Where, geometry: Geometry) -> Boxes:
    """Without a column of shapes if no entry has any."""
    stated: Any = columns[geometry.keys[0]]
    if not isinstance(stated, Shapes) and all_none(stated) and len(boxes):
        return boxes
    if geometry is KEYPOINTS and boxes.score is None and not all_none(counts := columns["num_keypoints"]):
        # pycocotools believes this count, and CrowdPose leaves hidden joints out of it.
        unlabelled = np.array([count == 0 for count in counts], bool)
        if isinstance(stated, list):
            stated = [
                [] if own is None and none else own for own, none in zip(stated, unlabelled, strict=True)
            ]
        boxes = replace(boxes, ignore=unlabelled if unlabelled.any() else None)
    return replace(boxes, shape=stated if isinstance(stated, Shapes) else geometry.parse(stated, where))


def _around_shapes(
    columns: Columns, rows: list[int], where: Where
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns (xywh, area) for the entries that state no box."""
    stated: dict[Geometry, Any] = {geometry: columns[geometry.keys[0]] for geometry in (MASK, KEYPOINTS)}
    geometry = next(
        (one for one, column in stated.items() if len(column) and _is_filled(column[rows[0]])), MASK
    )
    shapes = [stated[geometry][row] if len(stated[geometry]) else None for row in rows]
    for row, shape in zip(rows, shapes, strict=True):
        if not _is_filled(shape):
            refuse(where(row), "the bbox", None, "give four numbers, or a segmentation to take them from")
    xywh, area = geometry.envelopes(geometry.parse(shapes, lambda row: where(rows[row])))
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
    keys = NamedColumns(dict.fromkeys(images[0]), origin.label)
    name = "file_name" if "file_name" in keys.left else keys.find(headings.FILE_NAME) or "file_name"
    # LVIS names its files only by their address, which ends in the COCO folder and file name.
    names = [_text(r.get(name)) or "/".join(_text(r.get("coco_url")).split("/")[-2:]) for r in images]
    sizes = [("width", "height"), *headings.IMAGE_SIZES]
    width, height = keys.find_together(sizes).values() or ("width", "height")
    return Images(
        size=as_sizes(records[width], records[height], origin),
        id=_own_ids(records, origin),
        file_name=as_objects(names) if any(names) else None,
        fields=Fields.of_records(images, without=("id", name, width, height)),
    )


def _is_stated(listed: Any) -> bool:
    """Tables and arrays have no truth value. They count as stated, and are refused as no list."""
    return hasattr(listed, "shape") or listed is pd.NA or bool(listed)


def _text(value: Any) -> str:
    return "" if value is None or value is pd.NA else str(value)


def _read_categories(categories: Any, origin: Origin) -> Classes:
    records = _Records(categories, origin)
    ids, names = _own_ids(records, origin), records["name"]
    fields = Fields.of_records(categories, without=("id", "name", "keypoints", "skeleton"))
    if all(name is None for name in names):
        return Classes(ids, fields=fields)
    pairs = zip(ids, names, strict=True)
    return Classes(ids, as_objects([as_name(_text(name) or id_) for id_, name in pairs]), fields)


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
