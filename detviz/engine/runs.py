"""Checking, measuring and intersecting masks as run lengths.

A mask's pixels are numbered down the columns of its image. Its *runs* are the first pixel of each filled
stretch and the first pixel after it, in turn. Its *counts* are the same as COCO's compressed text.

pycocotools believes counts without a look: runs that do not add up to their image make its routines loop for
ever, and a cut-off string makes them read past its end.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.threads import in_parallel
from detviz.engine.compiled import kernel
from detviz.engine.ragged import Ragged

__all__ = ["RunSizes", "as_counts", "decode", "measure_counts", "pixels_within", "run_areas", "shared_pixels"]

MASKS_PER_CHUNK = 1 << 14

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


class RunSizes(NamedTuple):
    covered: Integers  # the pixels that the runs add up to; -1 where the text is not run lengths
    area: Floats
    xywh: Floats  # the envelope; zeros for an empty mask


def as_counts(texts: Sequence[str]) -> Ragged:
    """The letters of each mask's `counts`, as bytes."""
    joined = "".join(texts)
    # A tilde is no letter of the code either, and takes one byte.
    joined = joined if joined.isascii() else re.sub(r"[^\0-~]", "~", joined)
    letters = np.frombuffer(bytearray(joined, "ascii"), np.uint8)
    return Ragged.of(letters, np.fromiter(map(len, texts), np.int64, len(texts)))


def measure_counts(counts: Ragged, height: Integers) -> RunSizes:
    """The size of each mask, on an image of this positive height.

    >>> measure_counts(as_counts(["52203"]), np.array([4]))
    RunSizes(covered=array([16]), area=array([4.]), xywh=array([[1., 1., 2., 2.]]))
    """
    sizes = RunSizes(np.empty(len(counts), np.int64), np.zeros(len(counts)), np.zeros((len(counts), 4)))
    longest = counts.lengths.max(initial=0)

    def measure(first: int) -> None:
        rows = slice(first, first + MASKS_PER_CHUNK)
        scratch = np.empty(longest, np.int64)
        found = sizes.covered[rows], sizes.area[rows], sizes.xywh[rows]
        _measure(counts.values, counts.span[rows], height[rows], scratch, *found)

    in_parallel(measure, range(0, len(counts), MASKS_PER_CHUNK))
    return sizes


def decode(counts: Ragged) -> Ragged:
    """The runs of valid masks.

    >>> decode(as_counts(["52203"])).tolist()
    [[5, 7, 9, 11]]
    """
    runs = Ragged(np.empty(counts.lengths.sum(), np.int64), np.empty_like(counts.span))
    _decode_all(counts.values, counts.span, runs.values, runs.span)
    return runs


def run_areas(runs: Ragged) -> Floats:
    first = np.arange(len(runs))
    return shared_pixels(runs, first, runs, first)


def shared_pixels(queries: Ragged, query: Integers, targets: Ragged, target: Integers) -> Floats:
    """How many pixels each pair of a `query` row and a `target` row has in common."""
    shared = np.empty(len(query))
    _intersect(queries.values, queries.span[query], targets.values, targets.span[target], shared)
    return shared


def pixels_within(runs: Integers, height: int, xywh: Sequence[int]) -> NDArray[np.bool_]:
    """A window of one mask, without unpacking the columns beside it.

    >>> pixels_within(np.array([5, 7, 9, 11]), 4, [1, 0, 2, 2]).astype(int).tolist()
    [[0, 0], [1, 1]]
    """
    left, top, columns, rows = xywh
    first, last = left * height, (left + columns) * height
    lengths = np.diff(runs.clip(first, last), prepend=first, append=last)
    strip = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return strip.reshape(columns, height)[:, top : top + rows].T


@kernel
def _decode(letters: NDArray[np.uint8], ends: Integers) -> int:
    """Fill in where each stretch of pixels ends, empty or filled, and count them; -1 for invalid text.

    A letter from "0" holds five bits and a flag for more. From the fourth on, a number is a difference.
    """
    count = place = end = last = before_last = 0
    while place < len(letters):
        code: Any = np.int64(letters[np.uint64(place)]) - 48  # an unsigned index needs no check for a sign
        number, shift, place = code & 31, 5, place + 1
        while code >> 5:  # seldom, as most numbers take one letter
            if code >> 5 != 1 or place == len(letters) or shift > 30:
                return -1
            code = np.int64(letters[np.uint64(place)]) - 48
            number, shift, place = number | (code & 31) << shift, shift + 5, place + 1
        length = number - ((code & 16) << (shift - 4)) + (before_last if count > 2 else 0)
        if length < 0:
            return -1
        end, before_last, last = end + length, last, length
        ends[np.uint64(count)] = end
        count += 1
    return count


@kernel
def _decode_all(letters: NDArray[np.uint8], letter_span: Integers, runs: Integers, span: Integers) -> None:
    first = 0
    for mask in range(len(span)):
        count = _decode(letters[letter_span[mask, 0] : letter_span[mask, 1]], runs[first:])
        span[mask, 0], span[mask, 1] = first, first + count - count % 2
        first = span[mask, 1]


@kernel
def _measure(
    letters: NDArray[np.uint8],
    span: Integers,
    heights: Integers,
    ends: Integers,
    covered: Integers,
    area: Floats,
    xywh: Floats,
) -> None:
    for mask in range(len(heights)):
        height, count = heights[mask], _decode(letters[span[mask, 0] : span[mask, 1]], ends)
        covered[mask] = ends[count - 1] if count > 0 else count
        column = filled = first = last = bottom = 0  # `column` is the first pixel of the latest run's column
        top = height
        for run in range(count // 2):
            start, end = ends[np.uint64(2 * run)], ends[np.uint64(2 * run + 1)]
            if start == end:
                continue
            column += height  # most runs start in the next column, which needs no division
            if not column <= start < column + height:
                column = start - start % height
            wraps = end > column + height
            top, bottom = min(top, 0 if wraps else start - column), max(bottom, min(end - column, height))
            first, last, filled = first if filled else start, end, filled + end - start
        if filled:
            area[mask], left = filled, first // height
            xywh[mask, 0], xywh[mask, 2] = left, (last - 1) // height + 1 - left
            xywh[mask, 1], xywh[mask, 3] = top, bottom - top


@kernel
def _intersect(
    ours: Integers, our_span: Integers, theirs: Integers, their_span: Integers, shared: Floats
) -> None:
    for pair in range(len(shared)):
        i, our_end, j, their_end = (
            our_span[pair, 0],
            our_span[pair, 1],
            their_span[pair, 0],
            their_span[pair, 1],
        )
        pixels = 0
        while i < our_end and j < their_end:
            start = max(ours[np.uint64(i)], theirs[np.uint64(j)])
            our_stop, their_stop = ours[np.uint64(i + 1)], theirs[np.uint64(j + 1)]
            pixels += max(min(our_stop, their_stop) - start, 0)
            # Mostly each mask has one run in a column. A branch that says so is foreseen, and so is quick.
            if (
                i + 2 < our_end
                and j + 2 < their_end
                and ours[np.uint64(i + 2)] >= their_stop
                and theirs[np.uint64(j + 2)] >= our_stop
            ):
                i, j = i + 2, j + 2
            elif our_stop <= their_stop:  # the run that ends first gives way to its next
                i += 2
            else:
                j += 2
        shared[pair] = pixels
