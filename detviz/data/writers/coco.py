"""COCO. A COCO original is edited in a copy, so that everything untouched stays as it was."""

import json
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw

from detviz._support.columns import plain
from detviz.data.joining.images import image_names
from detviz.data.readers.headings import CORNERS
from detviz.data.tables import to_corners
from detviz.data.writers.edited import Edited, Written
from detviz.data.writers.verbatim import Verbatim, values_under
from detviz.geometry.box_formats import is_normalized

__all__ = ["as_coco", "encoded"]

Record = dict[str, Any]


def as_coco(edited: Edited) -> Written:
    document, notices = _from_boxes(edited) if edited.document is None else _amended(edited, edited.document)
    if not isinstance((edited.document or {}).get("annotations"), Verbatim):
        return Written({"": encoded(document)}, notices)
    # Annotations that are still text pass through msgspec as they are.
    parts: Record = {key: Raw(encoded(part)) for key, part in (document | {"annotations": ()}).items()}
    parts["annotations"] = [one if type(one) is Raw else Raw(encoded(one)) for one in document["annotations"]]
    return Written({"": msgspec.json.encode(parts)}, notices)


def encoded(document: Any) -> bytes:
    """By Python's own encoder, since it keeps the NaN that its decoder accepts."""
    return json.dumps(document, default=_plain).encode()


def _plain(value: Any) -> Any:
    """What a data set in memory may hold: arrays, and pycocotools' masks as bytes."""
    if isinstance(value, bytes):
        return value.decode()
    return plain(value) if hasattr(value, "tolist") else str(value)


def _amended(edited: Edited, document: Mapping[str, Any]) -> tuple[Record, list[str]]:
    boxes, original = edited.boxes, edited.original
    assert boxes.position is not None
    assert boxes.id is not None
    image_ids = _stated_ids(document.get("images"), image_names(original.images), original.images.id)
    class_ids = _stated_ids(document.get("categories"), original.classes.id, original.classes.id)
    class_ids = [class_ids[row] for row in edited.source_classes]
    annotations, changed = document.get("annotations", ()), dict[int, Any]()
    masks = any(one.get("segmentation") for one in annotations)
    joints = next((len(pose) // 3 for pose in values_under("keypoints", annotations) if pose), 0)
    fresh_ids = _fresh_ids(values_under("id", annotations)) if edited.added.any() else iter(())

    def placed(row: int, stated: Record) -> Record:
        old_box = to_corners(original.boxes.xywh[[row]])[0] if stated else None
        shape = edited.shape_of(row, stated, old_box, masks=masks, joints=joints)
        area = {"area": boxes.area[row]} if boxes.area is not None and boxes.area[row] >= 0 else {}
        kept = {key: value for key, value in stated.items() if key not in CORNERS}  # `poly` takes their place
        return kept | _geometry(edited, row) | area | shape

    for row in np.flatnonzero(edited.moved).tolist():
        at = boxes.position[row]
        changed[at] = placed(row, dict(annotations[at]))
    for row in np.flatnonzero(edited.relabelled).tolist():
        at, names = boxes.position[row], {"category_id": class_ids[boxes.label[row]]}
        if "category_name" in annotations[at]:
            names["category_name"] = edited.classes.names[boxes.label[row]]
        changed[at] = {**changed.get(at, annotations[at]), **names}
    changed |= dict.fromkeys(boxes.position[~edited.present & ~edited.added].tolist())
    written = list(annotations.entries if isinstance(annotations, Verbatim) else annotations)
    for at, annotation in changed.items():
        written[at] = annotation
    added = np.flatnonzero(edited.added).tolist()
    for row, id_ in zip(added, fresh_ids, strict=False):
        if edited.present[row]:
            place = {"image_id": image_ids[boxes.image[row]], "category_id": class_ids[boxes.label[row]]}
            written.append({"id": id_, **place, **placed(row, {}), "iscrowd": 0})

    amended = {**document, "annotations": [one for one in written if one is not None]}
    if original.format == "LVIS":
        amended["images"] = _without_denials(edited, document["images"], class_ids)
    return amended, edited.shape_notices(masks=masks, joints=bool(joints))


def _stated_ids(records: Any, fallback: Any, ids: Any) -> list[Any]:
    """Ids exactly as the file has them, since reading turns a mix of numbers and text into text."""
    if records:
        return [record["id"] for record in records]
    return list((fallback if ids is None else ids).tolist())


def _fresh_ids(ids: list[Any]) -> Iterator[Any]:
    """Numbers above all in use, as text if the file's ids are text."""
    numbers = [int(id_) for id_ in ids if isinstance(id_, (int, float)) or str(id_).isdecimal()]
    fresh = count(max(numbers, default=0) + 1)
    return map(str, fresh) if ids and all(isinstance(id_, str) for id_ in ids) else fresh


def _geometry(edited: Edited, row: int) -> Record:
    x, y, width, height = edited.boxes.xywh[row].round(6).tolist()
    corners = {} if edited.rotated is None else {"poly": edited.rotated[row].round(10).tolist()}
    return {"bbox": [x, y, width, height], "area": round(width * height, 6), **corners}


def _without_denials(edited: Edited, images: list[Record], class_ids: list[Any]) -> list[Record]:
    """LVIS lists the classes that an image lacks, which a new label may contradict."""
    images, boxes = list(images), edited.boxes
    for row in np.flatnonzero(edited.present & (edited.added | edited.relabelled)).tolist():
        image = images[boxes.image[row]]
        absent = [id_ for id_ in image.get("neg_category_ids", ()) if id_ != class_ids[boxes.label[row]]]
        images[boxes.image[row]] = {**image, "neg_category_ids": absent}
    return images


def _from_boxes(edited: Edited) -> tuple[Record, list[str]]:
    original, boxes = edited.original, edited.boxes
    if is_normalized(original.box_format):
        edited.require_sizes(original.images.size, "COCO")
    images = list(_image_records(edited))
    names, ids = edited.classes.names, original.classes.id
    class_ids = list(range(1, len(names) + 1)) if ids is None else ids[edited.source_classes].tolist()
    crowd, difficult = edited.crowd, edited.difficult
    annotations = [
        {
            "id": number,
            "image_id": images[boxes.image[row]]["id"],
            "category_id": class_ids[boxes.label[row]],
            **_geometry(edited, row),
            "iscrowd": int(crowd[row]),
            **({"ignore": 1} if difficult[row] else {}),
        }
        for number, row in enumerate(np.flatnonzero(edited.present).tolist(), 1)
    ]
    categories = [{"id": id_, "name": name} for id_, name in zip(class_ids, names, strict=True)]
    notices = edited.left_behind("COCO", image_fields=True)
    if marked := (difficult & edited.present).sum():
        notices.append(
            f"COCO has no difficult flag, so {marked:,} labels have `ignore`: 1. "
            "detviz scores them like crowds, and pycocotools like any other label."
        )
    return {"info": {}, "images": images, "categories": categories, "annotations": annotations}, notices


def _image_records(edited: Edited) -> Iterator[Record]:
    images = edited.original.images
    ids = range(1, len(images) + 1) if images.id is None else images.id.tolist()
    stated = images.fields.stated()
    for row, (id_, name) in enumerate(zip(ids, image_names(images), strict=True)):
        size = {} if np.isnan(images.size[row, 0]) else images.size[row].astype(int).tolist()
        fields = {key: values[row] for key, values in stated.items() if values[row] is not None}
        yield fields | {
            "id": id_,
            "file_name": str(name),
            **dict(zip(("width", "height"), size, strict=False)),
        }
