"""The pair finder: which boxes of the same image overlap, and by how much."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.threads import in_parallel
from detviz.engine.compiled import kernel
from detviz.engine.overlaps import Overlaps
from detviz.errors import InputError

__all__ = ["find_pairs"]

QUERIES_PER_CHUNK = 1 << 16
FIRST_COLUMN, FIRST_ROW = 1, 2
TARGETS_WORTH_A_GRID = 32  # below this, testing every target is faster than looking up cells
MOST_PAIRS, MOST_PAIRS_PER_BOX = 20_000_000, 50  # added up; a pair takes 16 bytes, and analyses copy some


class _Chunk(NamedTuple):
    first: int  # query
    found: int
    columns: list[NDArray[Any]]  # query, target and value; none if the pairs did not fit


def find_pairs(
    query_xywh: NDArray[np.float64],
    query_image: NDArray[np.int32],
    target_xywh: NDArray[np.float64],
    target_image: NDArray[np.int32],
    *,
    floor: float,
    crowd: NDArray[np.bool_] | None = None,
) -> Overlaps:
    """Every pair of boxes in one image that intersect with an IoU of at least `floor`.

    Both sides are (n, 4) and sorted by image. Against a `crowd` target, the overlap is the intersection over
    the query's area. Raises InputError if there are too many pairs to hold.

    >>> boxes, image = np.array([[0.0, 0, 4, 4], [2, 0, 4, 4]]), np.zeros(2, np.int32)
    >>> find_pairs(boxes[:1], image[:1], boxes, image, floor=0.1).value.round(3)
    array([1.   , 0.333])
    """
    images = int(query_image[-1]) + 1 if len(query_image) else 0
    target_start = np.searchsorted(target_image, np.arange(images + 1, dtype=np.int32))
    crowd = np.zeros(len(target_image), bool) if crowd is None else crowd
    sides = (query_xywh, query_image, target_xywh, target_start, crowd, float(floor))

    limit = MOST_PAIRS + MOST_PAIRS_PER_BOX * (len(query_image) + len(target_image))

    def search(first: int, room: int | None = None) -> _Chunk:
        last = min(first + QUERIES_PER_CHUNK, len(query_image))
        room = 1 + (4 * (last - first) if room is None else room)
        columns = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
        found = _search(first, last, limit, *sides, *columns)
        return _Chunk(first, found, [column[:found] for column in columns] if found < room else [])

    def completed(chunk: _Chunk) -> list[NDArray[Any]]:
        return chunk.columns or search(chunk.first, chunk.found).columns

    # Where pairs are plentiful, the first round only counts them, so that too many are refused unallocated.
    counted = in_parallel(search, range(0, max(len(query_image), 1), QUERIES_PER_CHUNK))
    if sum(chunk.found for chunk in counted) > limit:
        raise _too_many_pairs(query_image, np.diff(target_start), limit)
    is_complete = all(chunk.columns for chunk in counted)
    chunks = [chunk.columns for chunk in counted] if is_complete else in_parallel(completed, counted)
    query, target, value = (np.concatenate(column) for column in zip(*chunks, strict=True))
    return Overlaps(query, target, value, len(query_image), len(target_image))


def _too_many_pairs(query_image: NDArray[np.int32], targets: NDArray[np.intp], limit: int) -> InputError:
    queries = np.bincount(query_image)
    densest = np.argmax(queries * targets)
    return InputError(
        f"Boxes overlap in more than {limit:,} pairs, which is the limit for this many boxes. In the densest "
        f"image, {queries[densest]:,} boxes are compared with {targets[densest]:,}. Apply non-maximum "
        "suppression or a lowest score to the predictions, and check that each box names its own image."
    )


@kernel
def _cells(low: float, high: float, axis: tuple[float, float, int]) -> tuple[int, int]:
    """The range of cells that a span touches on an axis of (origin, cells per pixel, cells)."""
    origin, scale, cells = axis
    first = min(max((low - origin) * scale, 0.0), cells - 1.0)
    last = min(max((high - origin) * scale, 0.0), cells - 1.0)
    return int(first), int(last) + 1


@kernel
def _axis(xywh: NDArray[np.float64], first: int, last: int, dimension: np.int64) -> tuple[float, float, int]:
    """Cells about as large as the boxes, but no more cells in the grid than boxes."""
    if last - first < TARGETS_WORTH_A_GRID:
        return 0.0, 0.0, 1
    low, high, total_size = np.inf, -np.inf, 0.0
    for row in range(first, last):
        low = min(low, xywh[row, dimension])
        high = max(high, xywh[row, dimension] + xywh[row, dimension + 2])
        total_size += xywh[row, dimension + 2]
    cell = max(total_size / (last - first), (high - low) / (last - first) ** 0.5, 1e-9)
    return low, 1 / cell, int((high - low) / cell) + 1


@kernel
def _fill_grid(
    xywh: NDArray[np.float64],
    first: int,
    last: int,
    across: tuple[float, float, int],
    down: tuple[float, float, int],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """List each box in every cell that it touches: cell `c` holds `members[start[c] : start[c + 1]]`.

    A member is the box's row, above two bits that say whether the cell is in its first column and first row.
    """
    start = np.zeros(across[2] * down[2] + 1, np.int64)
    members = start
    for filling in range(2):  # count, then fill each cell from its end
        for row in range(last - 1, first - 1, -1):
            left, right = _cells(xywh[row, 0], xywh[row, 0] + xywh[row, 2], across)
            top, bottom = _cells(xywh[row, 1], xywh[row, 1] + xywh[row, 3], down)
            for y in range(top, bottom):
                for cell in range(y * across[2] + left, y * across[2] + right):
                    start[cell] += -1 if filling else 1
                    if filling:
                        firsts = (cell == y * across[2] + left) * FIRST_COLUMN | (y == top) * FIRST_ROW
                        members[start[cell]] = row << 2 | firsts
        if not filling:
            for cell in range(1, len(start)):
                start[cell] += start[cell - 1]
            members = np.zeros(start[-1], np.int64)
    return start, members


@kernel
def _search(
    first: int,
    last: int,
    limit: int,
    query_xywh: NDArray[np.float64],
    query_image: NDArray[np.int32],
    target_xywh: NDArray[np.float64],
    target_start: NDArray[np.int64],
    crowd: NDArray[np.bool_],
    floor: float,
    query: NDArray[np.int32],
    target: NDArray[np.int32],
    value: NDArray[np.float64],
) -> int:
    """Write as many pairs as fit before the last slot, which is scratch, and return how many there are.

    The search ends early once that is over the limit.
    """
    found, q = 0, first
    while q < last:
        image = query_image[q]
        begin, end = target_start[image], target_start[image + 1]
        across = _axis(target_xywh, begin, end, np.int64(0))
        down = _axis(target_xywh, begin, end, np.int64(1))
        start, members = _fill_grid(target_xywh, begin, end, across, down)
        while q < last and query_image[q] == image:
            x, y, width, height = query_xywh[q, 0], query_xywh[q, 1], query_xywh[q, 2], query_xywh[q, 3]
            left, right = _cells(x, x + width, across)
            top, bottom = _cells(y, y + height, down)
            for cell_y in range(top, bottom):
                for cell_x in range(left, right):
                    cell = cell_y * across[2] + cell_x
                    # Two boxes may share several cells. Their pair belongs to the first of them, which is
                    # in the first column of one or the other, and likewise in a first row.
                    needed = (cell_x > left) * FIRST_COLUMN | (cell_y > top) * FIRST_ROW
                    for place in range(np.uint64(start[cell]), np.uint64(start[cell + 1])):
                        member = members[place]
                        t = np.uint64(member >> 2)  # unsigned, to spare the check for a negative index
                        tx, ty = target_xywh[t, 0], target_xywh[t, 1]
                        tw, th = target_xywh[t, 2], target_xywh[t, 3]
                        shared_width = min(x + width, tx + tw) - max(x, tx)
                        shared_height = min(y + height, ty + th) - max(y, ty)
                        shared = shared_width * shared_height
                        overlap = shared / (width * height if crowd[t] else width * height + tw * th - shared)
                        # Which boxes meet is unpredictable, so every pair is written and only some are kept.
                        slot = min(found, len(value) - 1)
                        query[slot], target[slot], value[slot] = q, t, overlap
                        meet = (shared_width > 0) & (shared_height > 0)
                        found += meet & (overlap >= floor) & (member & needed == needed)
            if found > limit:
                return found
            q += 1
    return found
