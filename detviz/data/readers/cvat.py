"""CVAT's XML export for images."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from detviz.data.box_formats import envelope, rotated
from detviz.data.dataset import Dataset
from detviz.data.readers.drawn import Drawings
from detviz.errors import InputError

__all__ = ["read_cvat"]


def read_cvat(root: Element, path: Path) -> Dataset:
    if root.find("track") is not None:
        raise InputError(f"{path} holds video tracks. Export the task as 'CVAT for images' instead.")
    drawings = Drawings("CVAT")
    for number, image in enumerate(root.findall("image"), 1):
        if not (name := image.get("name")):
            raise InputError(f"{path}: image {number} has no name. Export the task again.")
        fields = {"subset": image.get("subset")} if "subset" in image.attrib else {}
        drawings.add_image(f"{path}, image {name}", name, image.get("width"), image.get("height"), fields)
        for shape in image:
            if shape.tag not in ("box", "polygon", "ellipse", "mask"):
                drawings.skipped.append(shape.tag)
                continue
            stated = {item.get("name"): item.text for item in shape.findall("attribute")}
            score = shape.get("score") or stated.get("score") or stated.get("confidence")
            drawings.add_box(shape.get("label"), _corners(shape), score, stated.get("difficult"))
    declared = [name.text for name in root.findall("meta//labels/label/name") if name.text]
    return drawings.dataset(declared=declared)


def _corners(shape: Element) -> Any:
    """The shape's envelope; its attributes, for the message, if they are not numbers."""

    def numbers(*names: str) -> Any:
        return np.array([float(shape.get(name, "")) for name in names])

    try:
        degrees = float(shape.get("rotation", 0))
        if shape.tag == "polygon":
            return envelope([point.split(",") for point in shape.get("points", "").split(";")])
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
