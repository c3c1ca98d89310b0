"""Masks as people write them, checked and brought to the two forms that the engine reads."""

import ast
import warnings
from collections.abc import Mapping
from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from detviz._support.columns import Values, Where, as_numbers, as_objects, plain, refuse
from detviz.engine.masks import LARGEST_FRAME
from detviz.engine.runs import measure_runs

__all__ = ["CheckedMasks", "checked_masks", "encoded", "parsed_cell"]

LONGEST_OUTLINE = 4e6  # pixels; pycocotools walks along a polygon in fifths of one
FARTHEST_POINT = 1e8
_FORMS = "give polygons as [[x, y, x, y, ...], ...] or RLE as {'size': [height, width], 'counts': ...}"


class CheckedMasks(NamedTuple):
    shape: NDArray[np.object_]  # lists of polygons of three points or more, or RLE with its counts as text
    xywh: NDArray[np.float64]  # envelopes; zeros for an empty mask
    area: NDArray[np.float64]  # of RLE; NaN for polygons, whose pixels depend on their image
    size: NDArray[np.float64]  # (n, 2), the width and height that RLE states; NaN for polygons


def checked_masks(values: Values, where: Where, *, scale: NDArray[np.float64] | None = None) -> CheckedMasks:
    """Copies that share nothing with the source. `scale`, (n, 2), turns polygons' fractions into pixels."""
    masks = [value if type(value) in (dict, list) else _plain_mask(value) for value in values]
    is_rle = np.fromiter((type(mask) is dict for mask in masks), bool, len(masks))
    runs, polygons = np.flatnonzero(is_rle), np.flatnonzero(~is_rle)
    result = CheckedMasks(
        as_objects(masks),
        np.zeros((len(masks), 4)),
        np.full(len(masks), np.nan),
        np.full((len(masks), 2), np.nan),
    )
    checked = _checked_runs(result.shape[runs].tolist(), lambda row: where(runs[row]))
    for column, part in zip(result, checked, strict=True):
        column[runs] = part
    result.shape[polygons], result.xywh[polygons] = _checked_polygons(
        result.shape[polygons].tolist(),
        lambda row: where(polygons[row]),
        None if scale is None else scale[polygons],
    )
    return result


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
        with warnings.catch_warnings(action="ignore"):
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


def _checked_runs(masks: list[dict[str, Any]], where: Where) -> CheckedMasks:
    size = _rle_sizes([mask.get("size") for mask in masks], where)
    texts = [mask.get("counts") for mask in masks]
    for row in [row for row, text in enumerate(texts) if type(text) is not str]:
        texts[row] = _compressed(texts[row], size[row].tolist(), where(row))
    covered, area, xywh = measure_runs(texts, size[:, 0].copy())  # type: ignore[arg-type]
    if (wrong := covered != size.prod(axis=1)).any():
        row = int(wrong.argmax())
        _refuse_counts(texts[row], covered[row], size[row].tolist(), where(row))
    # Masks of one size share its list, which spares the garbage collector half a million of them.
    keys = (size[:, 0] << 32) + size[:, 1]
    sizes = {key: list(divmod(key, 1 << 32)) for key in np.unique(keys).tolist()}
    shapes = [{"size": sizes[key], "counts": text} for key, text in zip(keys.tolist(), texts, strict=True)]
    return CheckedMasks(as_objects(shapes), xywh, area, size[:, ::-1].astype(float))


def _rle_sizes(sizes: list[Any], where: Where) -> NDArray[np.int64]:
    """(n, 2), height first."""
    if not (set(map(type, sizes)) <= {list, tuple} and set(map(len, sizes)) <= {2}):
        sizes = [plain(size) for size in sizes]
        for row, size in enumerate(sizes):
            if not isinstance(size, list | tuple) or len(size) != 2:
                refuse(where(row), "the RLE's size", size, "it must be [height, width]")
    flat = list(chain.from_iterable(sizes))
    size = as_numbers(flat, "a side of the RLE's size", lambda index: where(index // 2)).reshape(-1, 2)
    wrong = ((size < 1) | (size % 1 != 0)).any(axis=1) | (size.clip(0, 1e10).prod(axis=1) > LARGEST_FRAME)
    if wrong.any():
        fix = f"it must be the image's [height, width], of {LARGEST_FRAME:,} pixels at most. Or give polygons"
        refuse(where(row := int(wrong.argmax())), "the RLE's size", sizes[row], fix)
    return size.astype(np.int64)


def _compressed(counts: Any, size: list[int], place: str) -> str:
    if isinstance(counts, bytes):
        return counts.decode("latin-1")
    if not isinstance(counts := plain(counts), list | tuple):
        refuse(place, "the RLE's counts", counts, "it must be text, or a list of run lengths")
    runs = as_numbers(counts, "a run length", lambda _: place)
    covered = -1 if ((runs < 0) | (runs % 1 != 0) | (runs > LARGEST_FRAME)).any() else int(runs.sum())
    if covered != size[0] * size[1]:
        _refuse_counts(counts, covered, size, place)
    return coco_mask.frPyObjects({"size": size, "counts": runs}, *size)["counts"].decode()


def _refuse_counts(counts: Any, covered: int, size: list[int], place: str) -> None:
    height, width = size
    problem = f"its runs cover {covered:,} pixels, but its size of {height} × {width} has {height * width:,}"
    problem = "these are not run lengths" if covered < 0 else problem
    fix = "Encode the mask again with pycocotools.mask.encode, and save its counts with .decode()"
    refuse(place, "the RLE's counts", counts, f"{problem}. {fix}")


def _checked_polygons(
    masks: list[Any], where: Where, scale: NDArray[np.float64] | None
) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    parts = [_parts(mask, where, row) for row, mask in enumerate(masks)]
    rings = list(chain.from_iterable(parts))
    ring_start = np.cumsum([0, *map(len, rings)]) // 2  # in points
    first_ring = np.cumsum([0, *map(len, parts)])
    start = ring_start[first_ring]

    def place(index: int) -> str:
        return where(int(np.searchsorted(start, index // 2, "right")) - 1)

    points = as_numbers(list(chain.from_iterable(rings)), "a polygon's coordinate", place).reshape(-1, 2)
    if scale is not None:
        points *= np.repeat(scale, np.diff(start), axis=0)
    xywh, filled = np.zeros((len(masks), 4)), np.flatnonzero(np.diff(start))
    if filled.size:
        _check_reach(points, ring_start, place)
        low, high = (extreme.reduceat(points, start[filled]) for extreme in (np.minimum, np.maximum))
        xywh[filled] = np.hstack([low, high - low])
    flat = points.ravel().tolist()
    rings = [flat[first:last] for first, last in pairwise((2 * ring_start).tolist())]
    return as_objects([rings[first:last] for first, last in pairwise(first_ring.tolist())]), xywh


def _parts(mask: Any, where: Where, row: int) -> list[list[Any]]:
    """Flat polygons, without those too short to enclose anything. Points may come as pairs."""
    if type(mask) is not list:
        refuse(where(row), "the segmentation", mask, f"{_FORMS}. Or pass geometry='box'")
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


def _check_reach(points: NDArray[np.float64], ring_start: NDArray[np.int64], place: Where) -> None:
    steps = np.abs(np.diff(points.clip(-FARTHEST_POINT, FARTHEST_POINT), axis=0, prepend=0))
    steps = np.maximum(steps[:, 0], steps[:, 1])
    steps[ring_start[:-1]] = 0
    far = np.maximum.reduceat(np.abs(points).ravel(), 2 * ring_start[:-1]) > FARTHEST_POINT
    if (wrong := far | (np.add.reduceat(steps, ring_start[:-1]) > LONGEST_OUTLINE)).any():
        first, last = ring_start[wrong.argmax() :][:2]
        fix = (
            f"an outline may be {LONGEST_OUTLINE:,.0f} pixels long and {FARTHEST_POINT:,.0f} from the "
            "origin at most. Give it in its image's pixels"
        )
        refuse(place(2 * first), "a polygon", points[first:last].ravel(), fix)
