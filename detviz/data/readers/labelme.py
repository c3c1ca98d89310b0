"""LabelMe: one JSON file per image."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from detviz.data.box_formats import envelope
from detviz.data.dataset import Dataset
from detviz.data.image_files import path_parts
from detviz.data.readers.drawn import Drawings
from detviz.errors import InputError

__all__ = ["read_labelme"]

_OPEN_SHAPES = ("point", "points", "line", "linestrip")


def read_labelme(documents: Iterable[tuple[str, str | None, Any]]) -> Dataset:
    """From each file's path, its name within a folder (if it is read as part of one) and its content."""
    drawings = Drawings("LabelMe")
    for path, name, document in documents:
        if not (isinstance(document, Mapping) and isinstance(document.get("shapes"), list)):
            raise InputError(
                f"{path} has no list of `shapes`, so it is not LabelMe's. Pass one file, not its folder."
            )
        stated = "/".join(path_parts(str(document.get("imagePath") or "")))
        flags = document.get("flags")
        fields = dict(flags) if isinstance(flags, Mapping) else {}
        drawings.add_file(path, name, stated, document.get("imageWidth"), document.get("imageHeight"), fields)
        try:
            _add_shapes(drawings, document["shapes"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}: a shape lacks its label or its points ({error!r}). Correct or remove it."
            ) from error
    return drawings.dataset()


def _add_shapes(drawings: Drawings, shapes: list[Any]) -> None:
    """Polygons with one label and group are the visible parts of one object."""
    objects: dict[Any, tuple[Any, list[Any]]] = {}
    for index, shape in enumerate(shapes):
        kind = shape.get("shape_type") or "polygon"
        if kind in _OPEN_SHAPES:
            drawings.skipped.append(kind)
            continue
        points = np.array(shape["points"], float)
        if kind == "circle":
            centre, rim = points
            points = centre + np.linalg.norm(rim - centre) * np.array([[-1], [1]])
        grouped = kind == "polygon" and shape.get("group_id") is not None
        key = (shape["label"], shape["group_id"]) if grouped else index
        objects.setdefault(key, (shape, []))[1].append(points)
    for shape, parts in objects.values():
        drawings.add_box(
            shape["label"], envelope(np.vstack(parts)), shape.get("score"), shape.get("difficult")
        )
