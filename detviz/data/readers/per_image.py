"""What detectors return for one image, gathered in a list or in a dict from image id or file name.

Other libraries' objects are recognised by their attributes, so none of those libraries is imported.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import as_boxes, as_flags, as_numbers, as_objects, plain, refuse
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.readers.common import SCORE_NAMES, as_scores, as_sizes, classes_of, first_of, images_of
from detviz.data.readers.shaped import boxes_around, own_shapes
from detviz.data.readers.table import read_table
from detviz.data.tables import Boxes, Images, to_corners
from detviz.errors import InputError
from detviz.geometry.box_formats import envelope

__all__ = ["Found", "as_found", "gather", "is_one_image", "read_per_image"]

_BOXES = ("boxes", "bboxes")
_LISTS = ("objects", "prediction", "predictions", "instances", "pred_instances")
_SHAPES = {"mask": ("masks", "mask", "segmentation"), "keypoints": ("keypoints",)}
_FORMS = "{'boxes', 'scores', 'labels'}, {'objects': [...]}, supervision Detections or Ultralytics Results"


@dataclass(frozen=True)
class Found:
    """One image's boxes, as plain lists of equal length."""

    boxes: Sequence[Any] = ()
    labels: Sequence[Any] = ()
    scores: Sequence[Any] | None = None
    names: Sequence[Any] | None = None  # where `labels` are ids and the names are known too
    crowd: Sequence[Any] | None = None
    area: Sequence[Any] | None = None
    box_format: str = "xyxy"
    key: Any = None  # the image's id or file name
    size: tuple[Any, Any] = (None, None)
    shapes: Sequence[Any] | None = None  # masks or keypoints, if they were asked for
    has_own_boxes: bool = True  # rather than boxes that were drawn around the shapes


def is_one_image(value: Mapping[Any, Any]) -> bool:
    return first_of((*_BOXES, "masks", *_LISTS), value) is not None


def read_per_image(source: Any, request: Request) -> Annotations:
    if isinstance(getattr(source, "annotations", None), Mapping):  # supervision's DetectionDataset
        return _read_detection_dataset(source, request)
    if (
        hasattr(source, "xyxy")
        or hasattr(source, "orig_shape")
        or (isinstance(source, Mapping) and is_one_image(source))
    ):
        source = [source]
    if isinstance(source, Mapping):
        found = [
            replace(as_found(v, f"{request.label}, image {key!r}", request.geometry), key=key)
            for key, v in source.items()
        ]
    elif isinstance(source, Iterable) and not isinstance(source, bytes) and not hasattr(source, "read"):
        found = [
            as_found(value, f"{request.label}, image {n}", request.geometry)
            for n, value in enumerate(source, 1)
        ]
    else:
        refuse(
            request.label,
            "the type",
            type(source).__name__,
            "give a path, COCO data, a table or boxes per image",
        )
    keys = [str(item.key) if hasattr(item.key, "__fspath__") else plain(item.key) for item in found]
    if all(key is None for key in keys):
        return gather(found, Images(np.empty((len(found), 2))), request.label)
    origin = Origin(request.label, "image")
    rows, images = images_of(keys, origin)
    if len(images) < len(keys):
        row = int(np.argmax(rows != np.arange(len(rows))))
        refuse(origin(row), "the image", keys[row], "it came before. Give each image once")
    return gather(found, images, request.label)


def _read_detection_dataset(source: Any, request: Request) -> Annotations:
    found = {
        path: _from_detections(detections, request.geometry, source.classes)
        for path, detections in source.annotations.items()
    }
    dataset = read_per_image(found, request)
    folders = {Path(path).absolute().parent for path in found}
    if request.image_folder is None and len(folders) == 1 and (folder := folders.pop()).is_dir():
        return dataset.with_image_folder(folder)
    return dataset


def gather(found: Sequence[Found], images: Images, label: str) -> Annotations:
    """One Dataset from each of these images' boxes."""
    counts = [len(item.boxes) for item in found]
    places = [
        f"{label}, image {n if item.key is None else repr(plain(item.key))}"
        for n, item in enumerate(found, 1)
    ]
    origin = Origin.of_parts(places, counts, "box")
    filled = [item for item in found if len(item.boxes)]

    def column(name: str) -> list[Any]:
        return [value for item in filled for value in getattr(item, name) or [None] * len(item.boxes)]

    if len(formats := {item.box_format for item in filled} or {"xyxy"}) > 1:
        raise InputError(
            f"{label} mixes {' and '.join(sorted(formats))} boxes. Give every image in one form."
        )
    named = filled and all(item.names for item in filled)
    classes_rows, classes = classes_of(column("labels"), origin, names=column("names") if named else None)
    boxes = Boxes(
        np.repeat(np.arange(len(found), dtype=np.int32), np.array(counts, int)),
        classes_rows,
        as_boxes(column("boxes"), origin),
        score=as_scores(column("scores"), origin),
        crowd=as_flags(column("crowd"), "iscrowd", origin) if any(item.crowd for item in filled) else None,
        area=as_numbers(column("area"), "the area", origin)
        if filled and all(i.area for i in filled)
        else None,
    )
    if any(item.shapes for item in filled):
        boxes = replace(boxes, shape=as_objects(column("shapes")))
        if boxes.area is None and not all(item.has_own_boxes for item in filled):
            boxes = replace(boxes, area=np.full(len(boxes), np.nan))
    size = as_sizes([item.size[0] for item in found], [item.size[1] for item in found], places.__getitem__)
    dataset = Annotations(replace(images, size=size), classes, boxes, format="boxes per image", origin=origin)
    return dataset.written_as(formats.pop())


def as_found(value: Any, place: str, geometry: str = "box") -> Found:
    """Copy one image's boxes out of whatever holds them."""
    try:
        found = _recognise(value, place, geometry)
        columns = (found.labels, found.scores, found.names, found.crowd, found.area, found.shapes)
        lengths = [len(found.boxes), *(len(column) for column in columns if column is not None)]
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(
            f"{place}: this {type(value).__name__} cannot be read ({error!r}). Give {_FORMS}."
        ) from error
    if len(set(lengths)) > 1:
        raise InputError(
            f"{place} has {lengths[0]} boxes, but {lengths[1:]} labels, scores and so on. Give one per box."
        )
    return found


def _recognise(value: Any, place: str, geometry: str) -> Found:
    if value is None or isinstance(value, Found):
        return value or Found()
    if isinstance(value, pd.DataFrame):
        return _from_table(value, place, geometry)
    if hasattr(value, "orig_shape") and hasattr(value, "cls"):  # the `boxes` of Ultralytics' Results
        return Found(plain(value.xyxy), plain(value.cls), plain(value.conf))
    if hasattr(value, "orig_shape"):
        return _from_ultralytics(value, geometry)
    if hasattr(value, "xyxy"):
        return _from_detections(value, geometry)
    if hasattr(value, "pred_boxes"):  # Detectron2's Instances
        fields = {"scores": value.scores, "labels": value.pred_classes, "boxes": value.pred_boxes.tensor}
        value = fields | {key: getattr(value, f"pred_{key}", None) for key in ("masks", "keypoints")}
    elif hasattr(value, "pred_instances"):  # MMDetection's DetDataSample
        value = dict(value.pred_instances.items()) | {"file_name": getattr(value, "img_path", None)}
    if isinstance(value, Mapping) and first_of((*_BOXES, "masks"), value):
        return _from_columns(value, place, geometry)
    if isinstance(value, Mapping) and (key := first_of(_LISTS, value)):
        named = value.get(first_of(("image_id", "sample_id", "img_id"), value))
        return replace(_recognise(value[key], place, geometry), key=named)
    if isinstance(value, str | PurePath):
        refuse(place, "this", str(value), "give one file or folder. Evaluate each model, then compare them")
    rows = plain(value)
    if not isinstance(rows, list | tuple):
        refuse(place, "this", value, f"give {_FORMS}")
    if len(rows) == 1 and (
        is_one_image(rows[0]) if isinstance(rows[0], Mapping) else hasattr(rows[0], "boxes")
    ):
        return _recognise(rows[0], place, geometry)  # a batch of one
    return (
        _from_objects(rows, place, geometry)
        if not rows or isinstance(rows[0], Mapping)
        else _from_rows(rows, place)
    )


def _listed(values: Any) -> list[Any] | None:
    return None if values is None else list(plain(values))


def _shapes_in(item: Mapping[str, Any], geometry: str) -> Any:
    return item.get(first_of(_SHAPES.get(geometry, ()), item) or "")


def _corners_around(shapes: list[Any], place: str, geometry: str) -> list[Any]:
    xywh, _ = boxes_around(shapes, Origin(place, "box"), geometry)
    return to_corners(xywh).tolist()


def _from_columns(columns: Mapping[str, Any], place: str, geometry: str) -> Found:
    """torchvision's and torchmetrics' dict."""
    shapes = own_shapes(_shapes_in(columns, geometry), geometry)
    if stated := first_of(_BOXES, columns):
        boxes = _listed(columns[stated]) or []
    else:
        boxes = _corners_around(shapes or own_shapes(columns["masks"], "mask") or [], place, "mask")
    labels = first_of(("labels", "classes", "class_ids", "label"), columns)
    return Found(
        boxes,
        ["object"] * len(boxes) if labels is None else _listed(columns[labels]) or [],
        _listed(columns.get(first_of(SCORE_NAMES, columns) or "score")),
        crowd=_listed(columns.get("iscrowd")),
        area=_listed(columns.get("area")),
        key=columns.get("image_id", columns.get("file_name")),
        shapes=shapes,
        has_own_boxes=stated is not None,
    )


def _from_objects(objects: Sequence[Mapping[str, Any]], place: str, geometry: str) -> Found:
    """A dict per box: Evaluar's and transformers' have corners; with a `category_id` it is COCO's."""
    if not objects:
        return Found()
    if objects[0].keys() >= {"name", "class", "confidence", "box"}:
        return _from_summary(objects, geometry)
    if objects[0].keys() >= {"class", "confidence", "x", "width"}:
        return _from_roboflow(objects, geometry)
    coco = "category_id" in objects[0]
    shapes = own_shapes([_shapes_in(item, geometry) for item in objects], geometry) or []
    has_own_boxes = geometry == "box" or first_of(("bbox", "box"), objects[0]) is not None
    if has_own_boxes:
        boxes = [plain(item["bbox"] if "bbox" in item else item["box"]) for item in objects]
    else:
        boxes = _corners_around(shapes, place, geometry)
    return Found(
        [
            [box[side] for side in ("xmin", "ymin", "xmax", "ymax")] if isinstance(box, Mapping) else box
            for box in boxes
        ],
        [plain(item["category_id" if coco else "label"]) for item in objects],
        [plain(item.get(first_of(SCORE_NAMES, item) or "score")) for item in objects],
        box_format="xywh" if coco and has_own_boxes else "xyxy",
        shapes=None if geometry == "box" else shapes,
        has_own_boxes=has_own_boxes,
    )


def _from_summary(objects: Sequence[Mapping[str, Any]], geometry: str) -> Found:
    """Ultralytics' `Results.summary()`, where a box has two corners, or four if it is rotated."""
    _require_boxes(geometry, "a summary", "Give the Results themselves")
    keys = [f"{axis}{corner}" for corner in range(1, len(objects[0]["box"]) // 2 + 1) for axis in "xy"]
    boxes = [envelope([item["box"][key] for key in keys]) for item in objects]
    ids, scores, names = ([item[key] for item in objects] for key in ("class", "confidence", "name"))
    return Found(boxes, ids, scores, names)


def _from_roboflow(objects: Sequence[Mapping[str, Any]], geometry: str) -> Found:
    """The predictions in a response of Roboflow's inference, whose `x` and `y` are a box's centre."""
    _require_boxes(geometry, "Roboflow's response", "Convert it with supervision's Detections.from_inference")
    boxes = [[item[key] for key in ("x", "y", "width", "height")] for item in objects]
    labels, scores = ([item[key] for item in objects] for key in ("class", "confidence"))
    return Found(boxes, labels, scores, box_format="cxcywh")


def _require_boxes(geometry: str, form: str, fix: str) -> None:
    if geometry != "box":
        raise InputError(f"Only boxes are read from {form}. {fix}.")


def _from_rows(rows: Sequence[Any], place: str) -> Found:
    """YOLO's N x 6 output, or pycocotools' N x 7."""
    width = len(rows[0])
    if width not in (6, 7) or any(len(row) != width for row in rows):
        refuse(place, "a row", rows[0], "give x1, y1, x2, y2, score, class")
    # A tracker's rows have seven numbers too, but start with a corner instead of this image's id.
    if width == 7 and any(row[0] != rows[0][0] or (isinstance(row[0], float) and row[0] % 1) for row in rows):
        refuse(place, "a row", rows[0], "give x1, y1, x2, y2, score, class, without a track id")
    boxes, scores, labels = ([row[part] for row in rows] for part in (slice(-6, -2), -2, -1))
    return Found(boxes, labels, scores, box_format="xyxy" if width == 6 else "xywh")


def _from_detections(detections: Any, geometry: str, classes: Sequence[str] = ()) -> Found:
    """supervision's Detections."""
    boxes, ids = plain(detections.xyxy), _listed(detections.class_id)
    names = _listed(getattr(detections, "data", {}).get("class_name"))
    names = names or ([classes[id_] for id_ in ids] if classes and ids else None)
    labels = ids or names or ["object"] * len(boxes)
    shapes = own_shapes(getattr(detections, "mask", None), geometry) if geometry == "mask" else None
    return Found(boxes, labels, _listed(detections.confidence), ids and names, shapes=shapes)


def _from_ultralytics(results: Any, geometry: str) -> Found:
    boxes = results.obb if results.boxes is None else results.boxes
    ids = [int(id_) for id_ in plain(boxes.cls)]
    height, width = results.orig_shape
    # Images that were passed as arrays are called image0.jpg, image1.jpg, ...
    path = str(getattr(results, "path", None) or "")
    unnamed = not path or (
        path.removeprefix("image").removesuffix(".jpg").isdigit() and path.startswith("image")
    )
    names = [results.names[id_] for id_ in ids]
    key, shapes = None if unnamed else path, _ultralytics_shapes(results, geometry)
    return Found(
        plain(boxes.xyxy), ids, plain(boxes.conf), names, key=key, size=(width, height), shapes=shapes
    )


def _ultralytics_shapes(results: Any, geometry: str) -> list[Any] | None:
    shapes = None if geometry == "box" else getattr(results, _SHAPES[geometry][0], None)
    if shapes is None:
        return None
    # Without retina_masks=True the pixels are the network's, and only the outlines are the image's.
    is_resized = geometry == "mask" and tuple(shapes.data.shape[1:]) != tuple(results.orig_shape)
    return own_shapes(shapes.xy if is_resized else shapes.data, geometry)


def _from_table(frame: pd.DataFrame, place: str, geometry: str) -> Found:
    if frame.empty:
        return Found()
    table = read_table(frame.assign(image_id=0), Request(place, geometry=geometry))
    boxes, classes = table.boxes, table.classes
    keys = [column[boxes.label].tolist() for column in (classes.id, classes.name) if column is not None]
    names = keys[1] if len(keys) == 2 else None
    found = Found(table.numbers.tolist(), keys[0], _listed(boxes.score), names, box_format=table.box_format)
    return replace(found, shapes=_listed(boxes.shape), has_own_boxes=boxes.area is None)
