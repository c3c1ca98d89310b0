"""Masks and poses for labels that were edited as boxes, as fields of a COCO annotation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pycocotools import mask as rle_tools

from detviz._support.columns import as_objects
from detviz.engine.contours import outline
from detviz.geometry.mask_parsing import parse_masks

__all__ = ["filled_in", "largest_outline", "mask_area", "stretched"]

Corners = NDArray[np.float64]  # x1, y1, x2, y2
Fields = dict[str, Any]


def stretched(fields: Mapping[str, Any], old: Corners, new: Corners) -> Fields:
    """The fields that change with a label's box. A mask is stretched with it; joints stay where they are.

    >>> stretched({"segmentation": [[0, 0, 2, 0, 0, 2]]}, np.array([0, 0, 2, 2]), np.array([1, 1, 5, 3]))
    {'segmentation': [[1.0, 1.0, 5.0, 1.0, 1.0, 3.0]]}
    """
    if not (mask := fields.get("segmentation")):
        return {}
    if np.allclose(old, new, rtol=0):
        return {}
    if (old[2:] <= old[:2]).any():
        return {"segmentation": [_rectangle(new)]}
    if isinstance(mask, Mapping):
        return {"segmentation": _stretched_rle(mask, old, new)}
    scale = (new[2:] - new[:2]) / (old[2:] - old[:2])
    rings = ((np.reshape(ring, (-1, 2)) - old[:2]) * scale + new[:2] for ring in _rings(mask))
    return {"segmentation": [ring.round(10).ravel().tolist() for ring in rings]}


def filled_in(fields: Mapping[str, Any], box: Corners, *, masks: bool, joints: int) -> Fields:
    """What a label lacks among labels that have masks or joints: its box as a mask, and unlabelled joints."""
    lacking: Fields = {}
    if masks and not fields.get("segmentation"):
        lacking["segmentation"] = [_rectangle(box)]
    if joints and "keypoints" not in fields:
        lacking |= {"keypoints": [0] * (3 * joints), "num_keypoints": 0}
    return lacking


def mask_area(mask: Any) -> float:
    """In pixels."""
    if isinstance(mask, Mapping):
        return float(rle_tools.area(_compressed(mask)))
    rings = (np.reshape(ring, (-1, 2)).T for ring in _rings(mask))
    return round(sum(abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2 for x, y in rings), 6)


def largest_outline(mask: Any) -> list[float]:
    """[x, y, x, y, ...], for a format that holds one polygon per label. Empty for an empty mask."""
    rings = mask
    if isinstance(mask, Mapping):
        rings = outline(*parse_masks(as_objects([mask]), lambda _: "The mask").pixels(0))
    return max(_rings(rings), key=lambda ring: mask_area([ring]), default=[])


def _rings(polygons: Any) -> Any:
    """Some tools write a single polygon without the list around it."""
    return [polygons] if len(polygons) and np.isscalar(polygons[0]) else polygons


def _rectangle(box: Corners) -> list[float]:
    x1, y1, x2, y2 = box.round(10).tolist()
    return [x1, y1, x2, y1, x2, y2, x1, y2]


def _compressed(rle: Mapping[str, Any]) -> Any:
    is_listed = not isinstance(rle["counts"], str | bytes)
    return _as_text(rle_tools.frPyObjects(dict(rle), *rle["size"]) if is_listed else rle)


def _as_text(rle: Any) -> Fields:
    counts = rle["counts"]
    return {"size": list(rle["size"]), "counts": counts.decode() if isinstance(counts, bytes) else counts}


def _stretched_rle(rle: Mapping[str, Any], old: Corners, new: Corners) -> Fields:
    height, width = rle["size"]
    pixels = Image.fromarray(rle_tools.decode([_compressed(rle)])[..., 0])
    across, down = (old[2:] - old[:2]) / (new[2:] - new[:2])
    to_old = (across, 0, old[0] - across * new[0], 0, down, old[1] - down * new[1])
    moved = pixels.transform((width, height), Image.Transform.AFFINE, to_old)
    return _as_text(rle_tools.encode(np.asfortranarray(moved)))
