"""What a detector or a data loader returns for one image, copied into plain lists.

Other libraries' objects are recognised by their attributes, so none of those libraries is imported.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import Values, all_none, plain, refuse
from detviz.data.annotations import Origin
from detviz.data.images.files import is_image
from detviz.data.readers import headings
from detviz.data.readers.box_columns import ROTATED, box_layout, envelopes, flattened, is_scalar
from detviz.data.readers.headings import NamedColumns, column_key, heading_for, headings_for
from detviz.data.readers.processor_labels import RESIZED, scale_of
from detviz.data.readers.shaped import boxes_around, own_shapes
from detviz.data.tables import to_corners
from detviz.errors import InputError, a_few
from detviz.geometry.box_formats import rotated, to_xywh

__all__ = ["Found", "as_found", "is_one_image", "with_image"]

_LISTS: tuple[str, ...] = ("objects", "prediction", "predictions", "detections", "annotations")
_LISTS += ("instances", "predinstances", "gtinstances")
_PLURAL_BOXES = tuple(key for key in headings.BOX if key.endswith("s"))
_HEIGHT_FIRST = ("origsize", "originalsize", "orishape", "origshape", "imageshape", "canvassize")
_OF_THE_IMAGE = {*_HEIGHT_FIRST, *headings.IMAGE, "size", "imagesize", "imgshape", "padshape", "scalefactor"}
_OF_THE_IMAGE |= {column_key(RESIZED)}
NO_PHRASE = "(no label)"
_FORMS = "{'boxes', 'scores', 'labels'}, {'objects': [...]}, supervision Detections or Ultralytics Results"
# What Ultralytics calls an image that came as an array, and the videos whose frames all share one path.
_NO_IMAGE_FILE = re.compile(r"|image\d+\.jpg|.*\.(asf|avi|m4v|mkv|mov|mp4|mpe?g|ts|wmv|webm)", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    """One image's boxes, and what is said of each and of the image."""

    boxes: Values = ()
    columns: Mapping[Any, Values] = field(default_factory=dict)  # by the source's own keys
    box_format: str = "xyxy"
    shapes: Sequence[Any] | None = None  # masks or keypoints, if they were asked for
    has_own_boxes: bool = True  # rather than boxes that were drawn around the shapes
    may_be_fractions: bool = False  # as in a table, the numbers themselves tell their unit
    key: Any = None  # the image's id, or else its file name
    file_name: str | None = None
    size: tuple[Any, Any] = (None, None)
    fields: Mapping[str, Any] = field(default_factory=dict)


def is_one_image(value: Mapping[Any, Any]) -> bool:
    """Whether this holds all the boxes of an image, rather than one box or many images."""
    if len(value) > 100:  # a dict from each image's name, which is not worth a search
        return False
    if heading_for((*_PLURAL_BOXES, "masks", "obbs", "rboxes", *_LISTS), value) is not None:
        return True
    boxes: Any = value.get(heading_for((*headings.BOX, *headings.CORNERS), value))
    return (
        _is_column(boxes)
        and all(_is_column(box) for box in boxes[:1])
        and (len(boxes) > 0 or _all_lists(value))
    )


def as_found(value: Any, place: str, geometry: str = "box", bbox: str = "xyxy") -> Found:
    """Copy one image's boxes out of whatever holds them. `bbox` is the layout of one object's `bbox`."""
    try:
        found = _recognise(value, place, geometry, bbox)
        stated = {**found.columns, **({} if found.shapes is None else {geometry: found.shapes})}
        uneven = {key: len(column) for key, column in stated.items() if len(column) != len(found.boxes)}
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(
            f"{place}: this {type(value).__name__} cannot be read ({error!r}). Give {_FORMS}."
        ) from error
    for key, count in uneven.items():
        raise InputError(f"{place} has {len(found.boxes)} boxes, but {count} in {key!r}. Give one per box.")
    return found


def _recognise(value: Any, place: str, geometry: str, bbox: str = "xyxy") -> Found:
    if value is None or isinstance(value, Found):
        return value or Found()
    if isinstance(value, Mapping):
        return _from_mapping(value, place, geometry, bbox)
    if hasattr(value, "columns") and hasattr(value, "to_dicts"):  # Polars, which Ultralytics' `to_df` gives
        return _from_objects(value.to_dicts(), place, geometry, "xywh")
    if isinstance(value, pd.DataFrame):
        return _from_objects(
            value.astype(object).where(value.notna(), None).to_dict("records"), place, geometry, "xywh"
        )
    if (columns := _as_mapping(value, geometry)) is not None:
        return _from_mapping(columns, place, geometry, bbox)
    if isinstance(value, str | PurePath):
        refuse(place, "this", str(value), "give one file or folder. Evaluate each model, then compare them")
    rows = plain(value)
    if not isinstance(rows, list | tuple):
        refuse(place, "this", value, f"give {_FORMS}")
    if len(rows) == 1 and (
        is_one_image(rows[0]) if isinstance(rows[0], Mapping) else hasattr(rows[0], "boxes")
    ):
        return _recognise(rows[0], place, geometry, bbox)  # a batch of one
    if not rows or isinstance(rows[0], Mapping):
        return _from_objects(rows, place, geometry, bbox)
    return _from_rows(rows, place)


def _as_mapping(value: Any, geometry: str) -> Mapping[str, Any] | None:
    """A library's own object as the dict that it stands for."""
    if hasattr(value, "orig_shape") and hasattr(value, "cls"):
        return _ultralytics_boxes(value, value.orig_shape)
    if hasattr(value, "orig_shape"):
        return _ultralytics_results(value, geometry)
    if hasattr(value, "xyxy"):  # supervision's Detections
        names = ("xyxy", "class_id", "confidence", "tracker_id", "mask")
        return {**getattr(value, "metadata", {}), **getattr(value, "data", {}), **_attributes(value, *names)}
    if hasattr(value, "pred_boxes"):  # Detectron2's Instances
        values = _attributes(value, "pred_boxes", "scores", "pred_classes", "pred_masks", "pred_keypoints")
        return values | {"image_shape": getattr(value, "image_size", None)}
    if hasattr(value, "pred_instances"):  # MMDetection's DetDataSample
        values = _attributes(value, "img_id", "img_path", "ori_shape")
        return values | {"instances": dict(value.pred_instances.items())}
    return None


def _attributes(value: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(value, name, None) for name in names}


def _ultralytics_boxes(boxes: Any, image_shape: Any) -> dict[str, Any]:
    """The `boxes` or the `obb` of Results."""
    values = _attributes(boxes, "xyxy", "xyxyxyxy", "cls", "conf")
    return values | {"track_id": getattr(boxes, "id", None), "orig_shape": image_shape or None}


def _ultralytics_results(results: Any, geometry: str) -> Mapping[str, Any]:
    if (boxes := results.obb if results.boxes is None else results.boxes) is None:
        raise InputError("These Ultralytics Results hold no boxes. Give those of a model that finds objects.")
    values = _ultralytics_boxes(boxes, results.orig_shape)
    values["class_name"] = [results.names[int(id_)] for id_ in plain(boxes.cls)]
    if not _NO_IMAGE_FILE.fullmatch(path := str(getattr(results, "path", None) or "")):
        values["file_name"] = path
    if geometry == "keypoints" and results.keypoints is not None:
        values["keypoints"] = results.keypoints.data
    if geometry == "mask" and (masks := results.masks) is not None:
        # Without retina_masks=True the pixels are the network's, and only the outlines are the image's.
        values["masks"] = masks.data if tuple(masks.data.shape[1:]) == tuple(results.orig_shape) else masks.xy
    return values


def _from_mapping(values: Mapping[Any, Any], place: str, geometry: str, bbox: str) -> Found:
    """A list per key, as torchvision has, or the objects under one key; beside them, facts of the image."""
    others = {key: value for key, value in values.items() if value is not None}
    inner = heading_for(_LISTS, values)
    if inner is not None and heading_for((*_PLURAL_BOXES, "masks"), others) is None:
        found = _recognise(others.pop(inner, None), place, geometry, bbox)
        # MMDetection keeps the ground truth beside the predictions; other lists belong to these boxes.
        beside = _columns_among({k: v for k, v in others.items() if column_key(k) not in _LISTS}, found)
        return with_image(replace(found, columns={**beside, **found.columns}) if beside else found, others)
    columns = NamedColumns(others, place)
    if "logits" in others and columns.find(headings.SCORE) is None:
        raise InputError(
            f"{place} has logits and no scores. Give the output of post_process_object_detection."
        )
    box_headings, layout = box_layout(columns, "xywh" if "bbox" in others else "xyxy")
    if box_headings and hasattr(boxes := others[box_headings[0]], "canvas_size"):  # torchvision's own type
        layout, columns.left["canvas_size"] = boxes.format.name.lower(), boxes.canvas_size
        if layout in ("xywhr", "cxcywhr", "xyxyxyxy"):
            columns.left[box_headings[0]], layout = _torchvision_corners(_listed(boxes), layout), ROTATED
    elif "detection_boxes" in others:  # TensorFlow's object detection API
        layout = "yxyx_normalized"
    found = _boxes_and_shapes(columns, box_headings, layout, geometry)
    found = replace(found, columns={**found.columns, **_columns_among(columns.left, found)})
    if "class_labels" in others and "orig_size" in others:
        found = _as_transformers_target(found, others, place)
    return with_image(found, {k: v for k, v in columns.left.items() if k not in found.columns})


def _from_objects(objects: Sequence[Mapping[Any, Any]], place: str, geometry: str, bbox: str) -> Found:
    """A dict per box. A bare list of four numbers holds corners, unless the keys are COCO's."""
    if not objects:
        return Found()
    first = objects[0]
    is_nested = dict in set(map(type, chain.from_iterable(item.values() for item in objects)))
    records = list(map(flattened, objects)) if is_nested else objects
    keys = dict.fromkeys(chain.from_iterable(records))
    columns = NamedColumns({key: [record.get(key) for record in records] for key in keys}, place)
    is_coco = heading_for(("categoryid", "category"), first) is not None and "bbox" in first
    box_headings, layout = box_layout(columns, "xywh" if is_coco else (bbox if "bbox" in first else "xyxy"))
    if first.keys() >= {"class", "confidence", "x", "width"} and bbox == "xyxy":  # Roboflow's inference
        layout = "cxcywh"
        columns.left.pop("class_id", None)  # the project's own numbering, which no export of it shares
    if modes := columns.left.pop("bbox_mode", None):  # Detectron2's data sets
        if len(set(modes)) > 1 or modes[0] not in (0, 1):
            refuse(place, "bbox_mode", modes, "give every box as XYXY_ABS or as XYWH_ABS")
        layout = ("xyxy", "xywh")[modes[0]]
    found = _boxes_and_shapes(columns, box_headings, layout, geometry)
    image_keys = headings_for((*headings.IMAGE, *chain(*headings.IMAGE_SIZES[:-2])), columns.left)
    of_image = {key: columns.left.pop(key)[0] for key in image_keys}
    stated = {**found.columns, **_columns_among(columns.left, found)}
    return with_image(replace(found, columns=stated, may_be_fractions=len(box_headings) > 1), of_image)


def _boxes_and_shapes(columns: NamedColumns, box_headings: list[Any], layout: str, geometry: str) -> Found:
    origin = Origin(columns.label, "box")
    kind = "mask" if geometry == "box" and not box_headings else geometry
    stated = columns.left.pop(columns.find(headings.SHAPES.get(kind, ())), None)
    stated = getattr(stated, "tensor", stated)
    shapes = None if stated is None else own_shapes([_as_points(shape, kind) for shape in stated], kind)
    if not box_headings:
        if shapes is None:
            raise InputError(f"{columns.label} has no boxes among {a_few(columns.left, 12)}. Give {_FORMS}.")
        boxes = to_corners(boxes_around(shapes, origin, kind)[0]).tolist()
        return Found(boxes, shapes=None if geometry == "box" else shapes, has_own_boxes=False)
    parts = [_listed(columns.left.pop(heading)) for heading in box_headings]
    boxes = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))
    if layout == ROTATED:
        return Found(envelopes(boxes, origin).tolist(), {"poly": boxes}, "xyxy", shapes)
    return Found(boxes, {}, layout, shapes)


def _torchvision_corners(rows: list[Any], layout: str) -> list[Any]:
    """It turns a box counter-clockwise by degrees: about its centre, or in XYWHR about its first corner."""
    if layout == "xyxyxyxy":
        return rows
    boxes = [(to_xywh(np.array([row[:4]], float), layout[:-1]), row[4], row[:2]) for row in rows]
    return [rotated(to_corners(xywh)[0], -degrees, pivot).tolist() for xywh, degrees, pivot in boxes]


def _as_points(shape: Any, geometry: str) -> Any:
    """Ultralytics' `summary()` has a list of x and a list of y."""
    if not (isinstance(shape, dict) and "x" in shape):
        return shape
    points = np.column_stack([shape[key] for key in ("x", "y", "visible") if key in shape])
    return [points.ravel().tolist()] if geometry == "mask" else points


def _listed(values: Any) -> list[Any]:
    values = getattr(values, "tensor", values)  # Detectron2 and MMDetection wrap their boxes
    if hasattr(values, "tolist"):
        return list(values.tolist())
    is_plain = set(map(type, values)) <= {str, int, float, list}
    return list(values if is_plain else map(plain, values))


def _is_column(value: Any) -> bool:
    if hasattr(value, "tolist"):
        return bool(getattr(value, "ndim", 1))
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _all_lists(values: Mapping[Any, Any]) -> bool:
    return all(_is_column(values[key]) for key in values if column_key(key) in headings.OF_A_BOX)


def _columns_among(values: Mapping[Any, Any], found: Found) -> dict[Any, list[Any]]:
    """The lists that bear on the score, and any others that hold one plain value per box."""
    columns = {}
    for key, column in values.items():
        name = column_key(key)
        if not _is_column(column) or name in _OF_THE_IMAGE:
            continue
        if name in headings.OF_A_BOX or name in headings.CORNERS:
            columns[key] = _listed(column)
        elif getattr(column, "ndim", 1) == 1 and _is_flat(listed := plain(column), len(found.boxes)):
            columns[key] = _listed(listed)
    if not all_none(phrases := columns.get("text_labels", ())):
        # An open-vocabulary model may be sure of a box and of no word in the prompt.
        columns["text_labels"] = [phrase or NO_PHRASE for phrase in phrases]
        columns.pop("labels", None)  # places in this image's prompt, which the next image need not share
    return columns


def _is_flat(column: Sequence[Any], count: int) -> bool:
    return len(column) == count and all(
        is_scalar(value) or getattr(value, "ndim", 1) == 0 for value in column
    )


def with_image(found: Found, values: Mapping[Any, Any]) -> Found:
    """With the image's name, size and other facts, where the boxes themselves did not come with them."""
    if not values:
        return found
    facts = {}
    size, picture = found.size, None
    for key, value in values.items():
        if column_key(key) in _HEIGHT_FIRST:
            size = tuple(plain(value)[1::-1])
        elif hasattr(value, "getbands"):  # a PIL image
            picture = value
        elif isinstance(value, Mapping) and {"width", "height"} <= value.keys():
            size = value["width"], value["height"]
        elif isinstance(value, PurePath):
            facts[key] = str(value)
        elif is_scalar(value) or getattr(value, "shape", None) == () or _is_wrapped_id(key, value):
            facts[key] = plain(value)
    columns = NamedColumns({key: value for key, value in facts.items() if value is not None}, "")
    if sides := columns.find_together(headings.IMAGE_SIZES):
        size = tuple(columns.left.pop(heading) for heading in sides.values())
    elif picture is not None and size[0] is None:
        size = picture.size
    file_name = columns.left.pop(columns.find(headings.FILE_NAME), None)
    for key in headings_for(("image", "img", "name"), columns.left):
        if file_name is None and is_image(str(columns.left[key])):
            file_name = columns.left.pop(key)
    id_ = columns.left.pop(columns.find((*headings.IMAGE_ID, "id")), None)
    file_name = found.file_name if file_name is None else str(file_name)
    key = next((key for key in (id_, found.key, file_name) if key is not None), None)
    fields = {**found.fields, **{str(name): value for name, value in columns.left.items()}}
    return replace(found, key=key, file_name=file_name, size=(size[0], size[1]), fields=fields)


def _is_wrapped_id(key: Any, value: Any) -> bool:
    return column_key(key) in headings.IMAGE_ID[:3] and _is_column(value) and len(value) == 1


def _as_transformers_target(found: Found, target: Mapping[str, Any], place: str) -> Found:
    """What an image processor makes of labels: centred fractions, and areas in the network's pixels."""
    if not all(0 <= number <= 1.5 for box in found.boxes for number in box):
        return found
    stretch, scale = scale_of(target, place)
    boxes = (np.reshape(found.boxes, (-1, 4)) * stretch).tolist()
    areas = {"area": [area * scale for area in found.columns["area"]]} if "area" in found.columns else {}
    return replace(found, boxes=boxes, box_format="cxcywh_normalized", columns={**found.columns, **areas})


def _from_rows(rows: Sequence[Any], place: str) -> Found:
    """YOLO's N x 6 output, or pycocotools' N x 7."""
    width = len(rows[0])
    if width not in (6, 7) or any(len(row) != width for row in rows):
        refuse(place, "a row", rows[0], "give x1, y1, x2, y2, score, class")
    # A tracker's rows have seven numbers too, but start with a corner instead of this image's id.
    if width == 7 and any(row[0] != rows[0][0] or (isinstance(row[0], float) and row[0] % 1) for row in rows):
        refuse(place, "a row", rows[0], "give x1, y1, x2, y2, score, class, without a track id")
    boxes, scores, labels = ([row[part] for row in rows] for part in (slice(-6, -2), -2, -1))
    return Found(boxes, {"score": scores, "label": labels}, "xyxy" if width == 6 else "xywh")
