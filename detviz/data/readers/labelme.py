"""LabelMe: one JSON file per image."""

from base64 import b64decode
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from detviz.data.annotations import Annotations
from detviz.data.images.files import path_parts
from detviz.data.readers.box_columns import flattened, is_scalar
from detviz.data.readers.drawn import Drawings
from detviz.data.readers.shaped import ellipse, pasted
from detviz.errors import InputError
from detviz.geometry.box_formats import envelope

__all__ = ["read_labelme"]

_DRAWING = ("label", "points", "shape_type", "mask", "description", "direction", "kie_linking")
_ROTATED = ("oriented_rectangle", "rotation")  # LabelMe's name, and X-AnyLabeling's
_OPEN_SHAPES = ("point", "points", "line", "linestrip")


def read_labelme(documents: Iterable[tuple[str, str | None, Any]], geometry: str = "box") -> Annotations:
    """From each file's path, its name within a folder (if it is read as part of one) and its content."""
    drawings = Drawings("LabelMe", geometry)
    for path, name, document in documents:
        if not (isinstance(document, Mapping) and isinstance(document.get("shapes"), list)):
            raise InputError(
                f"A folder of JSON files is read as LabelMe's, one for each image, but {path} has no list "
                "of `shapes`. Pass one file, not its folder."
            )
        stated = "/".join(path_parts(str(document.get("imagePath") or "")))
        flags = document.get("flags")
        fields = dict(flags) if isinstance(flags, Mapping) else {}
        drawings.add_file(path, name, stated, document.get("imageWidth"), document.get("imageHeight"), fields)
        try:
            _add_shapes(drawings, document["shapes"])
        except (
            AttributeError,
            KeyError,
            OSError,
            TypeError,
            ValueError,
            Image.DecompressionBombError,
        ) as error:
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
        corners = envelope(np.vstack(parts))
        mask = _mask(shape, parts, drawings.images[-1][1:]) if drawings.geometry == "mask" else None
        stated = {key: v for key, v in flattened(shape).items() if key not in _DRAWING and is_scalar(v)}
        if shape.get("shape_type") in _ROTATED:
            stated["poly"] = parts[0].ravel().tolist()
        drawings.add_box(shape["label"], corners, stated, mask)


def _mask(shape: Mapping[str, Any], parts: list[Any], image_size: Any) -> Any:
    """None for a rectangle. A circle's points are by now the corners around it."""
    kind = shape.get("shape_type")
    if kind == "circle":
        return ellipse(parts[0].mean(axis=0), np.ptp(parts[0], axis=0) / 2)
    if kind == "mask":
        with Image.open(BytesIO(b64decode(shape["mask"])), formats=["PNG"]) as patch:
            return pasted(np.asarray(patch.convert("L")) > 0, parts[0].min(axis=0), image_size)
    return None if kind == "rectangle" else [part.ravel().tolist() for part in parts]
