"""Reading masks as people write them."""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from detviz._support.columns import Values, Where, as_numbers, plain, refuse
from detviz.engine.ragged import Ragged
from detviz.engine.runs import as_counts
from detviz.errors import Message, Option
from detviz.geometry.mask_column import LARGEST_RLE, Masks, check_rle_sizes, refuse_counts

__all__ = ["encoded", "parse_masks", "parsed_cell"]

_FORMS = "give polygons as [[x, y, x, y, ...], ...] or RLE as {'size': [height, width], 'counts': ...}"


def parse_masks(values: Values, where: Where) -> Masks:
    masks = [value if type(value) in (dict, list) else _plain_mask(value) for value in values]
    rle = [row for row, mask in enumerate(masks) if type(mask) is dict]
    size, texts = np.zeros((len(masks), 2), np.int64), [""] * len(masks)
    size[rle] = _rle_sizes([masks[row].get("size") for row in rle], lambda row: where(rle[row]))
    for row in rle:
        text, masks[row] = masks[row].get("counts"), []
        texts[row] = text if type(text) is str else _compressed(text, size[row], where(row))
    checked = Masks.checked(as_counts(texts), size, _polygons(masks, where), where)
    return replace(checked, is_absent=checked.is_absent & np.array([not mask for mask in masks], bool))


def encoded(pixels: Any) -> dict[str, Any]:
    """RLE from an array or tensor of height x width, or of 1 x height x width, that is over 0.5 inside."""
    pixels = pixels.detach().cpu() if hasattr(pixels, "detach") else pixels
    inside = np.asarray(pixels > 0.5 if hasattr(pixels, "ndim") else np.array(pixels) > 0.5)
    inside = inside[0] if inside.ndim == 3 and len(inside) == 1 else inside
    if inside.ndim != 2 or not inside.size:
        raise ValueError(f"a mask has the shape {inside.shape}, not height x width")
    rle = coco_mask.encode(np.asfortranarray(inside, np.uint8))
    return {"size": list(inside.shape), "counts": rle["counts"].decode()}


def parsed_cell(text: str) -> Any:
    """The list or dict that a CSV cell spells; the text itself, for the message, if it spells none."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # pandas writes a dict as Python does, which JSON's parser cannot read.
            return ast.literal_eval(text) if "'" in text else msgspec.json.decode(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def _plain_mask(value: Any) -> Any:
    if isinstance(value, str):
        return parsed_cell(value)
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype in (bool, np.uint8) and value.size:
        return encoded(value)
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, tuple) else plain(value)


def _rle_sizes(sizes: list[Any], where: Where) -> NDArray[np.int64]:
    """(n, 2), width first."""
    if not (set(map(type, sizes)) <= {list, tuple} and set(map(len, sizes)) <= {2}):
        sizes = [plain(size) for size in sizes]
        for row, size in enumerate(sizes):
            if not isinstance(size, list | tuple) or len(size) != 2:
                refuse(where(row), "the RLE's size", size, "it must be [height, width]")
    flat = list(chain.from_iterable(sizes))
    size = as_numbers(flat, "a side of the RLE's size", lambda index: where(index // 2)).reshape(-1, 2)
    check_rle_sizes(size[:, ::-1], where)
    return size[:, ::-1].astype(np.int64)


def _compressed(counts: Any, size: NDArray[np.int64], place: str) -> str:
    if isinstance(counts, bytes):
        return counts.decode("latin-1")
    if not isinstance(counts := plain(counts), list | tuple):
        refuse(place, "the RLE's counts", counts, "it must be text, or a list of run lengths")
    runs = as_numbers(counts, "a run length", lambda _: place)
    covered = -1 if ((runs < 0) | (runs % 1 != 0) | (runs > LARGEST_RLE)).any() else int(runs.sum())
    if covered != size[0] * size[1]:
        refuse_counts(counts, covered, size, place)
    width, height = size.tolist()
    return coco_mask.frPyObjects({"size": [height, width], "counts": runs}, height, width)["counts"].decode()


def _polygons(masks: list[Any], where: Where) -> Ragged:
    parts = [mask if _is_one_ring(mask) else _parts(mask, where, row) for row, mask in enumerate(masks)]
    rings = list(chain.from_iterable(parts))
    lengths, counts = (np.fromiter(map(len, lists), np.int64, len(lists)) for lists in (rings, parts))

    def place(index: int) -> str:
        ring = np.searchsorted(np.cumsum(lengths), index, "right")
        return where(int(np.searchsorted(np.cumsum(counts), ring, "right")))

    numbers: list[Any] = []
    for ring in rings:
        numbers += ring
    points = as_numbers(numbers, "a polygon's coordinate", place).reshape(-1, 2)
    return Ragged.of(Ragged.of(points, lengths // 2), counts)


def _is_one_ring(mask: Any) -> bool:
    """The usual mask, which needs no closer look."""
    ring = mask[0] if type(mask) is list and len(mask) == 1 else None
    return type(ring) is list and len(ring) >= 6 and not len(ring) % 2 and type(ring[0]) in (float, int)


def _parts(mask: Any, where: Where, row: int) -> list[list[Any]]:
    """Flat polygons, without those too short to enclose anything. Points may come as pairs."""
    if type(mask) is not list:
        fix = Message(f"{_FORMS}. Or pass ", Option("geometry", "box"))
        refuse(where(row), "the segmentation", mask, fix)
    if not all(type(part) is list and len(part) > 2 and type(part[0]) in (float, int) for part in mask):
        parts = [plain(part) for part in mask]
        is_one = all(not isinstance(part, list | tuple) or len(part) == 2 for part in parts)
        try:
            arrays = [np.array(part, float) for part in ([parts] if is_one else parts)]
        except (TypeError, ValueError, OverflowError):
            refuse(where(row), "the segmentation", mask, _FORMS)
        if any(array.ndim > 1 and array.shape[-1] != 2 for array in arrays):
            refuse(where(row), "the segmentation", mask, _FORMS)
        mask = [array.ravel().tolist() for array in arrays]
    for part in mask:
        if len(part) % 2:
            refuse(where(row), "a polygon", part, f"its {len(part)} numbers are not pairs of x and y")
    return [part for part in mask if len(part) >= 6]
