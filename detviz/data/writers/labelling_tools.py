"""Boxes, oriented boxes and masks as CVAT and Label Studio import them."""

from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from detviz.data.joining.images import image_names
from detviz.data.tables import Boxes, EvaluationData, to_corners
from detviz.data.writers.edited import number_text
from detviz.data.writers.outlines import polygons, rectangles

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
    for row, (tag, stated) in enumerate(_cvat_shapes(boxes)):
        stated |= {"source": "auto" if is_predicted else "manual", "occluded": "0", "z_order": "0"}
        box = SubElement(
            images[boxes.image[row]], tag, {"label": data.class_names[boxes.label[row]], **stated}
        )
        for name, values in attributes.items():
            SubElement(box, "attribute", name=name).text = number_text(values[row], 12)
    return _xml(root, declaration=True)


def _cvat_shapes(boxes: Boxes) -> list[tuple[str, dict[str, str]]]:
    """Each one's tag and attributes."""

    def box(corners: Any, **others: str) -> tuple[str, dict[str, str]]:
        numbers = (number_text(value, 8) for value in corners)
        return "box", dict(zip(("xtl", "ytl", "xbr", "ybr"), numbers, strict=True)) | others

    def polygon(points: Any) -> tuple[str, dict[str, str]]:
        return "polygon", {"points": ";".join(f"{number_text(x, 8)},{number_text(y, 8)}" for x, y in points)}

    def mask(pixels: Any, corner: Any) -> tuple[str, dict[str, str]]:
        """Its runs go along the rows of its own box, and start outside it."""
        starts = np.flatnonzero(np.diff(pixels.ravel(), prepend=False))
        runs = np.diff(starts, prepend=0, append=pixels.size).tolist()
        place = zip(("left", "top", "height", "width"), map(str, (*corner, *pixels.shape)), strict=True)
        return "mask", {"rle": ", ".join(map(str, runs)), **dict(place)}

    shapes: Any = boxes.shape
    if shapes is None:
        return list(map(box, to_corners(boxes.xywh).tolist()))
    if (turned := rectangles(shapes)) is not None:
        return [
            box([*(centre - size / 2), *(centre + size / 2)], rotation=number_text(degrees, 8))
            for _, size, degrees, centre in turned
        ]
    is_rle = getattr(shapes, "is_rle", np.zeros(len(boxes), bool))
    drawn = iter(polygons(shapes.take(np.flatnonzero(~is_rle))))
    return [mask(*shapes.pixels(row)) if is_rle[row] else polygon(next(drawn)) for row in range(len(boxes))]


def as_label_studio(data: EvaluationData, *, labelled: bool) -> list[dict[str, Any]]:
    """A task per image, with its predictions and, if `labelled`, its labels as an annotation."""
    kind = _control(data).lower()

    def regions(boxes: Boxes, rows: Any, prefix: str) -> list[list[dict[str, Any]]]:
        by_image: list[list[dict[str, Any]]] = [[] for _ in range(len(data.images))]
        turned = rectangles(boxes.shape)
        drawn = polygons(boxes.shape) if kind == "polygonlabels" and len(boxes) else []
        for row in rows:
            size = data.images.size[boxes.image[row]]
            value: dict[str, Any]
            if drawn:
                value = {"points": (100 * drawn[row] / size).tolist(), "closed": True}
            else:
                xywh = np.append(turned[row].corner, turned[row].size) if turned else boxes.xywh[row]
                percent = (100 * xywh / np.tile(size, 2)).tolist()
                value = dict(zip(("x", "y", "width", "height"), percent, strict=True))
                value["rotation"] = turned[row].degrees if turned else 0
            by_image[boxes.image[row]].append(
                {"id": f"{prefix}{row}", "type": kind, "from_name": "label", "to_name": "image"}
                | {"original_width": round(size[0]), "original_height": round(size[1])}
                | {"value": value | {kind: [data.class_names[boxes.label[row]]]}}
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
    labels = SubElement(root, _control(data), name="label", toName="image")
    for name in data.class_names:
        SubElement(labels, "Label", value=name)
    return _xml(root, declaration=False)


def _control(data: EvaluationData) -> str:
    sides = data.objects.shape, data.predictions.shape
    are_boxes = all(shapes is None or rectangles(shapes) is not None for shapes in sides)
    return "RectangleLabels" if are_boxes else "PolygonLabels"


def _xml(root: Element, *, declaration: bool) -> bytes:
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=declaration))
