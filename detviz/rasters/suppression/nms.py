"""Greedy non-maximum suppression, at many thresholds from one search for overlaps.

A shape's fate depends only on stronger shapes, so a score threshold is a prefix of the result.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import Boxes
from detviz.engine.compiled import kernel
from detviz.rasters.neighbours import Rows, Wanted, shape_pairs
from detviz.rasters.settings import MergeSettings
from detviz.rasters.suppression.disambiguation import disambiguated

__all__ = ["suppress", "survivors"]

LANES = 32  # thresholds per pass


def suppress(ranked: Boxes, settings: MergeSettings) -> Boxes:
    """What is left of one raster's predictions, given best first, at the settings' NMS threshold."""
    left, alive = next(survivors(ranked, settings, np.array([settings.nms_threshold])))
    return left.take(np.flatnonzero(alive))


def survivors(
    ranked: Boxes, settings: MergeSettings, thresholds: NDArray[np.float64]
) -> Iterator[tuple[Boxes, NDArray[np.bool_]]]:
    """For each ascending threshold: shapes, and which of them stay.

    `iou` changes no shape and yields `ranked` itself every time, so work on it can be reused.
    """

    def rivals(weaker: Rows, stronger: Rows) -> NDArray[np.bool_]:
        earlier = stronger < weaker
        return earlier & (ranked.label[weaker] == ranked.label[stronger]) if settings.per_class else earlier

    if settings.nms == "iou":
        for alive in _by_iou(ranked, rivals, thresholds):
            yield ranked, alive
    else:
        for left in disambiguated(ranked, rivals, thresholds):
            yield left, np.ones(len(left), bool)


def _by_iou(ranked: Boxes, rivals: Wanted, thresholds: NDArray[np.float64]) -> Iterator[NDArray[np.bool_]]:
    pairs = shape_pairs(ranked, ranked, floor=thresholds[0], wanted=rivals)
    for first in range(0, len(thresholds), LANES):
        levels = thresholds[first : first + LANES]
        suppressed = np.zeros(len(ranked), np.uint32)
        _suppress(pairs.query, pairs.target, pairs.value, levels, suppressed)
        for lane in range(len(levels)):
            yield suppressed & np.uint32(1 << lane) == 0


@kernel
def _suppress(
    weaker: NDArray[np.int32],
    stronger: NDArray[np.int32],
    overlap: NDArray[np.float64],
    thresholds: NDArray[np.float64],
    suppressed: NDArray[np.uint32],
) -> None:
    for pair in range(len(weaker)):
        exceeded = 0
        for lane in range(len(thresholds)):
            # Rounding can put the IoU of equal shapes just above 1.
            exceeded |= (min(overlap[pair], 1.0) > thresholds[lane]) << lane
        suppressed[weaker[pair]] |= exceeded & ~int(suppressed[stronger[pair]])
