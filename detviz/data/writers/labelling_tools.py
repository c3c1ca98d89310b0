"""Boxes as CVAT and Label Studio import them."""

from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from detviz.data.joining.images import image_names
from detviz.data.tables import Boxes, EvaluationData, to_corners
from detviz.data.writers.edited import number_text

__all__ = ["as_cvat", "as_label_studio", "label_studio_config"]


def as_cvat(data: EvaluationData, boxes: Boxes) -> bytes:
    """CVAT for images 1.1. Scores and flags are attributes."""
    is_predicted = boxes is data.predictions
    columns = {"score": boxes.score} if is_predicted else {"iscrowd": boxes.crowd, "difficult": boxes.ignore}
    attributes = {name: own.astype(float) for name, own in columns.items() if own is not None and own.any()}
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    labels = SubElement(SubElement(SubElement(root, "meta"), "task"), "labels")
    for name in data.class_names:
        SubElement(SubElement(labels, "label"), "name").text = name
    images = []
    for row, (name, size) in enumerate(zip(image_names(data.named_images), data.images.size, strict=True)):
        sides = {} if np.isnan(size).any() else {"width": f"{size[0]:.0f}", "height": f"{size[1]:.0f}"}
        images.append(SubElement(root, "image", {"id": str(row), "name": str(name), **sides}))
    for row, corners in enumerate(to_corners(boxes.xywh).tolist()):
        stated = {
            key: number_text(value, 8)
            for key, value in zip(("xtl", "ytl", "xbr", "ybr"), corners, strict=True)
        }
        stated |= {"source": "auto" if is_predicted else "manual", "occluded": "0", "z_order": "0"}
        box = SubElement(
            images[boxes.image[row]], "box", {"label": data.class_names[boxes.label[row]], **stated}
        )
        for name, values in attributes.items():
            SubElement(box, "attribute", name=name).text = number_text(values[row], 12)
    return _xml(root, declaration=True)


def as_label_studio(data: EvaluationData, *, labelled: bool) -> list[dict[str, Any]]:
    """A task per image, with its predictions and, if `labelled`, its labels as an annotation."""

    def regions(boxes: Boxes, rows: Any, prefix: str) -> list[list[dict[str, Any]]]:
        by_image: list[list[dict[str, Any]]] = [[] for _ in range(len(data.images))]
        for row in rows:
            size = data.images.size[boxes.image[row]]
            percent = (100 * boxes.xywh[row] / np.tile(size, 2)).tolist()
            value = dict(zip(("x", "y", "width", "height"), percent, strict=True))
            by_image[boxes.image[row]].append(
                {"id": f"{prefix}{row}", "type": "rectanglelabels", "from_name": "label", "to_name": "image"}
                | {"original_width": round(size[0]), "original_height": round(size[1])}
                | {"value": value | {"rotation": 0, "rectanglelabels": [data.class_names[boxes.label[row]]]}}
                | ({} if boxes.score is None else {"score": float(boxes.score[row])})
            )
        return by_image

    labels = regions(data.objects, np.flatnonzero(data.objects.regular), "label")
    proposals = regions(data.predictions, range(len(data.predictions)), "proposal")
    return [
        {
            "data": {"image": f"/data/local-files/?d=images/{quote(str(name))}"},
            "predictions": [{"result": proposed}],
        }
        | ({"annotations": [{"result": own}]} if labelled else {})
        for name, own, proposed in zip(image_names(data.named_images), labels, proposals, strict=True)
    ]


def label_studio_config(data: EvaluationData) -> bytes:
    """The labelling interface that those tasks need."""
    root = Element("View")
    SubElement(root, "Image", name="image", value="$image")
    labels = SubElement(root, "RectangleLabels", name="label", toName="image")
    for name in data.class_names:
        SubElement(labels, "Label", value=name)
    return _xml(root, declaration=False)


def _xml(root: Element, *, declaration: bool) -> bytes:
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=declaration))
