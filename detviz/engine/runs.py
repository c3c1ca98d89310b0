"""Checking, measuring and intersecting COCO's compressed run lengths.

pycocotools believes them without a look: runs that do not add up to their image make its routines loop for
ever, and a cut-off string makes them read past its end.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.threads import in_parallel
from detviz.engine.compiled import kernel

__all__ = ["Measured", "Runs", "measure_runs", "pixels_within", "run_overlaps"]

MASKS_PER_CHUNK = 1 << 13


class Measured(NamedTuple):
    covered: NDArray[np.int64]  # the pixels that the runs add up to; -1 where the text is not run lengths
    area: NDArray[np.float64]
    xywh: NDArray[np.float64]  # the envelope; zeros for an empty mask


class Runs(NamedTuple):
    """Valid masks, unpacked. Pixels are numbered down the columns, and every second run is filled."""

    ends: NDArray[np.int32]  # the first pixel after each run
    start: NDArray[np.int64]  # (n + 1,), into `ends`
    area: NDArray[np.float64]

    @staticmethod
    def of(texts: Sequence[str]) -> "Runs":
        """From each mask's `counts`.

        >>> Runs.of(["52203"])
        Runs(ends=array([ 5,  7,  9, 11, 16], dtype=int32), start=array([0, 5]), area=array([4.]))
        """
        letters, starts, room = _letters(texts)
        runs = Runs(np.empty(len(letters), np.int32), np.zeros_like(starts), np.zeros(len(texts)))
        _unpack(letters, starts, room, *runs)
        return runs._replace(ends=runs.ends[: runs.start[-1]])


def run_overlaps(
    queries: Runs,
    query: NDArray[np.int64],
    targets: Runs,
    target: NDArray[np.int64],
    crowd: NDArray[np.bool_],
    *,
    floor: float,
) -> NDArray[np.float64]:
    """Each pair's IoU, or with a crowd its intersection over the query; 0 if it cannot reach `floor`."""
    ours, theirs = queries.area[query], targets.area[target]

    def overlap(shared: NDArray[np.float64]) -> NDArray[np.float64]:
        return shared / np.where(crowd, ours, ours + theirs - shared).clip(1)

    shared, possible = np.zeros(len(query)), np.flatnonzero(overlap(np.minimum(ours, theirs)) >= floor)
    _intersect(queries.ends, queries.start, query, targets.ends, targets.start, target, possible, shared)
    return overlap(shared)


def measure_runs(texts: Sequence[str], height: NDArray[np.int64]) -> Measured:
    """Read each mask's `counts`, whose runs go down the columns of an image of this positive height.

    >>> measure_runs(["52203"], np.array([4]))
    Measured(covered=array([16]), area=array([4.]), xywh=array([[1., 1., 2., 2.]]))
    """
    covered, area, xywh = np.empty(len(texts), np.int64), np.zeros(len(texts)), np.zeros((len(texts), 4))

    def measure(first: int) -> None:
        rows = slice(first, first + MASKS_PER_CHUNK)
        letters, starts, room = _letters(texts[rows])
        _measure(letters, starts, height[rows], room, covered[rows], area[rows], xywh[rows])

    in_parallel(measure, range(0, len(texts), MASKS_PER_CHUNK))
    return Measured(covered, area, xywh)


def pixels_within(text: str, height: int, xywh: Sequence[int]) -> NDArray[np.bool_]:
    """A window of a valid mask, without unpacking the columns beside it.

    >>> pixels_within("52203", 4, [1, 0, 2, 2]).astype(int).tolist()
    [[0, 0], [1, 1]]
    """
    left, top, columns, rows = xywh
    runs = np.empty(len(text), np.int64)
    count = _read(np.frombuffer(text.encode(), np.uint8), runs)
    ends = runs[:count].cumsum().clip(left * height, (left + columns) * height)
    strip = np.repeat(np.arange(count) % 2 == 1, np.diff(ends, prepend=left * height))
    return strip.reshape(columns, height)[:, top : top + rows].T


def _letters(texts: Sequence[str]) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]:
    """All texts in one array, where each starts, and room for the runs of any one."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    joined = "".join(texts)
    # A tilde is no letter of the code either, and takes one byte.
    joined = joined if joined.isascii() else re.sub(r"[^\0-~]", "~", joined)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    return np.frombuffer(joined.encode(), np.uint8), starts, np.empty(lengths.max(initial=0), np.int64)


@kernel
def _read(letters: NDArray[np.uint8], runs: NDArray[np.int64]) -> int:
    """Fill in the runs and count them, or give -1.

    A letter from "0" holds five bits and a flag for more. From the fourth on, a number is a difference.
    """
    count = number = shift = 0
    for letter in letters:
        code: Any = np.int64(letter) - 48  # signed, where int() would not be
        if not 0 <= code < 64 or shift > 30:
            return -1
        number |= (code & 31) << shift
        shift += 5
        if not code & 32:
            runs[count] = number - ((code & 16) << (shift - 4)) + (runs[count - 2] if count > 2 else 0)
            if runs[count] < 0:
                return -1
            count, number, shift = count + 1, 0, 0
    return -1 if shift else count


@kernel
def _measure(
    letters: NDArray[np.uint8],
    starts: NDArray[np.int64],
    heights: NDArray[np.int64],
    runs: NDArray[np.int64],
    covered: NDArray[np.int64],
    area: NDArray[np.float64],
    xywh: NDArray[np.float64],
) -> None:
    for mask in range(len(heights)):
        height, count = heights[mask], _read(letters[starts[mask] : starts[mask + 1]], runs)
        x = y = filled = right = bottom = 0
        left, top = -1, height
        for number in range(count):
            run = runs[number]
            if number & 1 and run:
                filled += run
                left = x if left < 0 else left
                if y + run <= height:
                    right, top, bottom = x + 1, min(top, y), max(bottom, y + run)
                else:
                    right, top, bottom = x + 1 + (y + run - 1) // height, 0, height
            y += run
            if y >= height:  # most runs end in the next column, which needs no division
                columns = 1 if y < 2 * height else y // height
                x, y = x + columns, y - columns * height
        covered[mask] = -1 if count < 0 else x * height + y
        if filled:
            area[mask] = filled
            xywh[mask, 0], xywh[mask, 1], xywh[mask, 2], xywh[mask, 3] = left, top, right - left, bottom - top


@kernel
def _unpack(
    letters: NDArray[np.uint8],
    starts: NDArray[np.int64],
    runs: NDArray[np.int64],
    ends: NDArray[np.int32],
    start: NDArray[np.int64],
    area: NDArray[np.float64],
) -> None:
    for mask in range(len(area)):
        count = _read(letters[starts[mask] : starts[mask + 1]], runs)
        first, pixel, filled = start[mask], 0, 0
        for number in range(count):
            pixel += runs[number]
            filled += runs[number] * (number & 1)
            ends[first + number] = pixel
        start[mask + 1], area[mask] = first + count, filled


@kernel
def _intersect(
    query_ends: NDArray[np.int32],
    query_start: NDArray[np.int64],
    query: NDArray[np.int64],
    target_ends: NDArray[np.int32],
    target_start: NDArray[np.int64],
    target: NDArray[np.int64],
    pairs: NDArray[np.int64],
    shared: NDArray[np.float64],
) -> None:
    for pair in pairs:
        ours = query_ends[query_start[query[pair]] : query_start[query[pair] + 1]]
        theirs = target_ends[target_start[target[pair]] : target_start[target[pair] + 1]]
        i, j, pixels = 1, 1, 0  # a filled run of each; the one that ends first gives way to its next
        while i < len(ours) and j < len(theirs):
            pixels += max(min(ours[i], theirs[j]) - max(ours[i - 1], theirs[j - 1]), 0)
            if ours[i] < theirs[j]:
                i += 2
            else:
                j += 2
        shared[pair] = pixels
