"""CVAT's XML export, for images or for video."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from detviz.data.annotations import Annotations
from detviz.data.fields import FRAME, SEQUENCE, TRACK_ID
from detviz.data.readers.drawn import Drawings
from detviz.data.readers.sequences import MOST_FRAMES
from detviz.data.readers.shaped import ellipse, pasted
from detviz.errors import InputError
from detviz.geometry.box_formats import envelope, rotated

__all__ = ["read_cvat"]


def read_cvat(root: Element, path: Path, geometry: str = "box") -> Annotations:
    drawings = Drawings("CVAT", geometry)
    if root.find("track") is not None:
        _add_video(drawings, root, path)
    for number, image in enumerate(root.findall("image"), 1):
        if not (name := image.get("name")):
            raise InputError(f"{path}: image {number} has no name. Export the task again.")
        fields = {"subset": image.get("subset")} if "subset" in image.attrib else {}
        drawings.add_image(f"{path}, image {name}", name, image.get("width"), image.get("height"), fields)
        for shape in image:
            _add_shape(drawings, shape, shape.get("label"), image, {})
    declared = [name.text for name in root.findall("meta//labels/label/name") if name.text]
    return drawings.dataset(declared=declared)


def _add_shape(
    drawings: Drawings, shape: Element, label: str | None, image: Element, fields: dict[str, Any]
) -> None:
    if shape.tag not in ("box", "polygon", "ellipse", "mask"):
        drawings.skipped.append(shape.tag)
        return
    stated: dict[str, Any] = {str(item.get("name")): item.text for item in shape.findall("attribute")}
    stated |= {key: value for key in ("score", "occluded") if (value := shape.get(key))}
    mask = _mask(shape, image) if drawings.geometry == "mask" else None
    corners = _corners(shape)
    if isinstance(corners, np.ndarray):
        stated["poly"], corners = corners.ravel().tolist(), envelope(corners)
    if shape.tag == "polygon" and isinstance(corners, list):
        drawings.polygons.append(_points(shape))
    drawings.add_box(label, corners, stated | fields, mask)


def _add_video(drawings: Drawings, root: Element, path: Path) -> None:
    """CVAT writes a track's shape on every frame, and marks the one after its last as `outside`."""
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise InputError(
            f"{path} holds the tracks of several tasks. Export each task alone, or the project as "
            "'CVAT for images'."
        )
    shown: dict[int, list[tuple[Element, Element]]] = defaultdict(list)
    try:
        for track in root.findall("track"):
            for shape in track:
                if shape.get("outside") != "1":
                    shown[int(shape.get("frame", ""))].append((track, shape))
        first, last = (int(root.findtext(f"meta//{end}_frame") or 0) for end in ("start", "stop"))
        step = int((root.findtext("meta//frame_filter") or "").partition("=")[2] or 1)
        stated = range(first, last + 1, step)
    except ValueError as error:
        raise InputError(f"{path}: a frame's number is unreadable ({error}). Export it again.") from error
    if last - first > MOST_FRAMES * step:
        raise InputError(f"{path} is over the limit of {MOST_FRAMES:,} frames. Export a shorter task.")
    size = {side: root.findtext(f"meta//original_size/{side}", "") for side in ("width", "height")}
    sequence = root.findtext("meta//task/name") or path.stem
    image = Element("image", size)
    for frame in sorted({*stated, *shown}):
        fields = {SEQUENCE: sequence, FRAME: frame}
        drawings.add_image(
            f"{path}, frame {frame}", f"frame_{frame:06d}", size["width"], size["height"], fields
        )
        for track, shape in shown.get(frame, ()):
            own = {TRACK_ID: track.get("id"), "keyframe": shape.get("keyframe")}
            _add_shape(drawings, shape, track.get("label"), image, own)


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
    """The shape's envelope, or a turned box's four corners; its attributes, if they are no numbers."""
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
        return rotated(corners, degrees, (corners[:2] + corners[2:]) / 2)
    except ValueError:
        return shape.attrib
