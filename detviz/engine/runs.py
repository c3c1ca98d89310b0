"""Checking and measuring COCO's compressed run lengths, which pycocotools believes without a look.

Runs that do not add up to their image make its routines loop for ever, and a cut-off string makes them read
past its end.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import in_parallel, kernel

__all__ = ["Measured", "measure_runs", "pixels_within"]

MASKS_PER_CHUNK = 1 << 13


class Measured(NamedTuple):
    covered: NDArray[np.int64]  # the pixels that the runs add up to; -1 where the text is not run lengths
    area: NDArray[np.float64]
    xywh: NDArray[np.float64]  # the envelope; zeros for an empty mask


def measure_runs(texts: Sequence[str], height: NDArray[np.int64]) -> Measured:
    """Read each mask's `counts`, whose runs go down the columns of an image of this positive height.

    >>> measure_runs(["52203"], np.array([4]))
    Measured(covered=array([16]), area=array([4.]), xywh=array([[1., 1., 2., 2.]]))
    """
    covered, area, xywh = np.empty(len(texts), np.int64), np.zeros(len(texts)), np.zeros((len(texts), 4))

    def measure(first: int) -> None:
        rows = slice(first, first + MASKS_PER_CHUNK)
        # A tilde is no letter of the code either, and takes one byte.
        chunk = [text if text.isascii() else "~" for text in texts[rows]]
        letters = np.frombuffer("".join(chunk).encode(), np.uint8)
        starts = np.cumsum([0, *map(len, chunk)])
        room = np.empty(np.diff(starts).max(), np.int64)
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
