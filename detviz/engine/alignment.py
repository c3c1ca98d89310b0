"""How well two thumbnails agree once one is moved onto the other.

A warp is a 2 x 3 matrix from a point of the first thumbnail to the same point of the second. Points run from
-0.5 to 0.5 across a thumbnail.
"""

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel

__all__ = ["agreements"]

Floats = NDArray[np.float64]

RADIUS = 0.46  # of the disc that is compared; a tilted copy has blank corners
LEAST_OVERLAP = 0.6  # of that disc
FAINT = 2.0  # grey levels of local contrast, below which detail may be compression noise
PROMISING = 0.7  # the agreement at half size that earns a look at full size
LARGEST_MISFIT = 1.1  # mean squared difference of detail in a patch; unrelated patches have 2 or more
STEPS = 10


@kernel
def agreements(
    thumbnails: NDArray[np.uint8], first: NDArray[np.int64], second: NDArray[np.int64], warps: Floats
) -> Floats:
    """For each pair, the correlation of fine detail under the best warp near the given one.

    It is 0 where no warp fits, or where one patch differs outright, as with new objects in a fixed view.
    """
    out = np.zeros(len(first))
    for pair in range(len(first)):
        warp = warps[pair].copy()
        for shrink in range(2, 0, -1):
            one, other = _detail(thumbnails[first[pair]], shrink), _detail(thumbnails[second[pair]], shrink)
            misfit = np.zeros(one.shape)
            agreement = _align(one, other, warp, misfit)
            if not agreement >= PROMISING:
                break
            if shrink == 1 and _blurred(misfit).max() <= LARGEST_MISFIT:
                out[pair] = agreement
    return out


@kernel
def _detail(thumbnail: NDArray[np.uint8], shrink: int) -> Floats:
    """Each pixel less its surroundings, over their contrast, so that no one strong edge decides a match."""
    side = len(thumbnail) // shrink
    grey = np.zeros((side, side))
    for y in range(side * shrink):
        for x in range(side * shrink):
            grey[y // shrink, x // shrink] += thumbnail[y, x] / shrink**2
    around, contrast = _blurred(grey), np.zeros((side, side))
    for y in range(side):
        for x in range(side):
            grey[y, x] -= around[y, x]
            contrast[y, x] = abs(grey[y, x])
    contrast = _blurred(contrast)
    for y in range(side):
        for x in range(side):
            grey[y, x] /= contrast[y, x] + FAINT
    return grey


@kernel
def _blurred(grey: Floats) -> Floats:
    """The mean of 7 x 7 pixels. Each of the two passes sums along rows, and transposes."""
    side = len(grey)
    for _ in range(2):
        out = np.zeros((side, side))
        for y in range(side):
            total = 4 * grey[y, 0] + grey[y, 1] + grey[y, 2] + grey[y, 3]
            for x in range(side):
                out[x, y] = total / 7
                total += grey[y, min(x + 4, side - 1)] - grey[y, max(x - 3, 0)]
        grey = out
    return grey


@kernel
def _align(one: Floats, other: Floats, warp: Floats, misfit: Floats) -> float:
    """Improves `warp` in place by Gauss-Newton steps (Lucas-Kanade), and returns the best correlation.

    `misfit` receives each pixel's squared difference.
    """
    side, best = len(one), 0.0
    slopes, system = np.zeros(7), np.zeros((6, 7))
    for _ in range(STEPS):
        system[:] = 0
        product, own, others, inside, points = 0.0, 0.0, 0.0, 0, 0
        for row in range(side):
            for column in range(side):
                x, y = (column + 0.5) / side - 0.5, (row + 0.5) / side - 0.5
                if x * x + y * y > RADIUS**2:
                    continue
                points, misfit[row, column] = points + 1, 0
                u = (warp[0, 0] * x + warp[0, 1] * y + warp[0, 2] + 0.5) * side - 0.5
                v = (warp[1, 0] * x + warp[1, 1] * y + warp[1, 2] + 0.5) * side - 0.5
                if not (0 <= u < side - 1 and 0 <= v < side - 1):
                    continue
                left, top = int(u), int(v)
                u, v = u - left, v - top
                upper_rise = other[top, left + 1] - other[top, left]
                lower_rise = other[top + 1, left + 1] - other[top + 1, left]
                upper, lower = other[top, left] + u * upper_rise, other[top + 1, left] + u * lower_rise
                value, wanted = upper + v * (lower - upper), one[row, column]
                product, own, others = product + value * wanted, own + wanted**2, others + value**2
                inside, misfit[row, column] = inside + 1, (wanted - value) ** 2
                across, down = side * (upper_rise + v * (lower_rise - upper_rise)), side * (lower - upper)
                slopes[0], slopes[1], slopes[2] = across * x, across * y, across
                slopes[3], slopes[4], slopes[5], slopes[6] = down * x, down * y, down, wanted - value
                for i in range(6):
                    for j in range(i, 7):
                        system[i, j] += slopes[i] * slopes[j]
        correlation = product / np.sqrt(own * others)
        if inside < LEAST_OVERLAP * points or not correlation > best + 0.002:
            break
        best = correlation
        _solve(system)
        for i in range(6):
            warp[i // 3, i % 3] += 1.5 * system[i, 6]  # fine detail makes a plain step fall short
    return best


@kernel
def _solve(system: Floats) -> None:
    """Solves in place, from a symmetric matrix's upper half. numba's own solver would need SciPy."""
    size = len(system)
    for i in range(size):
        for j in range(i + 1, size):
            factor = system[i, j] / system[i, i]
            for k in range(j, size + 1):
                system[j, k] -= factor * system[i, k]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            system[i, size] -= system[i, j] * system[j, size]
        system[i, size] /= system[i, i]
