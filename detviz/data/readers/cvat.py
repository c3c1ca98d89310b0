"""CVAT's XML export for images."""

from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from detviz.data.annotations import Annotations
from detviz.data.readers.drawn import Drawings
from detviz.data.readers.shaped import ellipse, pasted
from detviz.errors import InputError
from detviz.geometry.box_formats import envelope, rotated

__all__ = ["read_cvat"]


def read_cvat(root: Element, path: Path, geometry: str = "box") -> Annotations:
    if root.find("track") is not None:
        raise InputError(f"{path} holds video tracks. Export the task as 'CVAT for images' instead.")
    drawings = Drawings("CVAT", geometry)
    for number, image in enumerate(root.findall("image"), 1):
        if not (name := image.get("name")):
            raise InputError(f"{path}: image {number} has no name. Export the task again.")
        fields = {"subset": image.get("subset")} if "subset" in image.attrib else {}
        drawings.add_image(f"{path}, image {name}", name, image.get("width"), image.get("height"), fields)
        for shape in image:
            if shape.tag not in ("box", "polygon", "ellipse", "mask"):
                drawings.skipped.append(shape.tag)
                continue
            stated = {str(item.get("name")): item.text for item in shape.findall("attribute")}
            stated |= {key: value for key in ("score", "occluded") if (value := shape.get(key))}
            mask = _mask(shape, image) if geometry == "mask" else None
            drawings.add_box(shape.get("label"), _corners(shape), stated, mask)
    declared = [name.text for name in root.findall("meta//labels/label/name") if name.text]
    return drawings.dataset(declared=declared)


def _numbers(element: Element, *names: str) -> Any:
    return np.array([float(element.get(name, "")) for name in names])


def _points(polygon: Element) -> Any:
    return np.array([point.split(",") for point in polygon.get("points", "").split(";")], float)


def _mask(shape: Element, image: Element) -> Any:
    """None for a box; the shape's attributes, as text for the message, if they make no mask."""
    try:
        if shape.tag == "polygon":
            return [_points(shape).ravel().tolist()]
        if shape.tag == "ellipse":
            degrees = float(shape.get("rotation", 0))
            return ellipse(_numbers(shape, "cx", "cy"), _numbers(shape, "rx", "ry"), degrees)
        if shape.tag == "mask":  # its runs go along the rows of its own box
            runs, size = np.array(shape.get("rle", "").split(","), int), _numbers(image, "width", "height")
            width, height = _numbers(shape, "width", "height").astype(int)
            if runs.sum() != width * height or width * height > size.prod():
                raise ValueError("the runs do not fill the box")
            patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
            return pasted(patch, _numbers(shape, "left", "top"), size)
    except (ValueError, OverflowError):
        return f"<{shape.tag} {shape.attrib}>"
    return None


def _corners(shape: Element) -> Any:
    """The shape's envelope; its attributes, for the message, if they are not numbers."""
    numbers = partial(_numbers, shape)
    try:
        degrees = float(shape.get("rotation", 0))
        if shape.tag == "polygon":
            return envelope(_points(shape))
        if shape.tag == "mask":
            return [*(corner := numbers("left", "top")), *(corner + numbers("width", "height"))]
        if shape.tag == "ellipse":
            centre, (rx, ry), angle = numbers("cx", "cy"), numbers("rx", "ry"), np.radians(degrees)
            reach = np.hypot(np.array([rx, ry]) * np.cos(angle), np.array([ry, rx]) * np.sin(angle))
            return envelope([centre - reach, centre + reach])
        if not degrees:
            return [shape.get(name) for name in ("xtl", "ytl", "xbr", "ybr")]
        corners = numbers("xtl", "ytl", "xbr", "ybr")
        return envelope(rotated(corners, degrees, (corners[:2] + corners[2:]) / 2))
    except ValueError:
        return shape.attrib
