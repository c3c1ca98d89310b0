"""The AP routine: COCO's 101-point interpolated precision, for any weights on the images."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel
from detviz.engine.ordering import grouped

__all__ = ["RECALL_GRID", "ClassOrder", "ClassScores", "Ranking"]

RECALL_GRID = np.linspace(0, 1, 101)


class ClassOrder(NamedTuple):
    """Predictions class by class, best first."""

    rows: NDArray[np.int64]
    start: NDArray[np.int64]  # (classes + 1,), into `rows`
    image: NDArray[np.int32]  # of each of `rows`

    @classmethod
    def of(
        cls, by_score: NDArray[np.int64], label: NDArray[np.int32], image: NDArray[np.int32], classes: int
    ) -> "ClassOrder":
        rows, start = grouped(label, classes, by_score)
        return cls(rows, start, image[rows])


class ClassScores(NamedTuple):
    """NaN for a class without objects."""

    ap: NDArray[np.float64]  # (classes, lanes)
    recall: NDArray[np.float64]  # (classes, lanes)
    curve: NDArray[np.float64]  # (classes, 101), the first lane's precision along RECALL_GRID


@dataclass(frozen=True, eq=False)
class Ranking:
    """Outcomes in ranked order, ready to be scored under many weightings.

    Most predictions are false in every lane and only need counting. The few others are listed apart.
    """

    order: ClassOrder
    lanes: int
    always_false: NDArray[np.bool_]  # per ranked prediction
    position: NDArray[np.int64]  # of the listed predictions, in the ranking
    true: NDArray[np.uint16]  # their lanes as true positives
    false: NDArray[np.uint16]  # and as false positives

    @classmethod
    def of(
        cls, order: ClassOrder, true: NDArray[np.uint16], false: NDArray[np.uint16], lanes: int
    ) -> "Ranking":
        """`true` and `false` are lane masks per prediction; in a lane of neither it does not count."""
        always_false = false == (1 << lanes) - 1
        listed = ((true | false) != 0) & ~always_false
        kind = (always_false + listed * np.uint8(2)).take(order.rows)  # one pass of random reads, not two
        position = np.flatnonzero(kind == 2)
        rows = order.rows[position]
        return cls(order, lanes, kind == 1, position, true[rows], false[rows])

    def score(self, weights: NDArray[np.int32], support: NDArray[np.float64]) -> ClassScores:
        """Score with image `i` counted `weights[i]` times, against `support` objects under those weights.

        `support` is (classes,), or (classes, lanes) where lanes differ.
        """
        classes = len(support)
        per_lane = np.empty((classes, self.lanes))
        per_lane[:] = support[:, None] if support.ndim == 1 else support
        scores = ClassScores(
            *(np.full((classes, n), np.nan) for n in (self.lanes, self.lanes, len(RECALL_GRID)))
        )
        ranked = (self.order.start, self.order.image, self.always_false)
        listed = (np.searchsorted(self.position, self.order.start), self.position, self.true, self.false)
        _score(*ranked, *listed, weights, per_lane, RECALL_GRID, *scores)
        return scores


@kernel
def _score(
    class_start: NDArray[np.int64],
    image: NDArray[np.int32],
    always_false: NDArray[np.bool_],
    listed_start: NDArray[np.int64],
    position: NDArray[np.int64],
    true: NDArray[np.uint16],
    false: NDArray[np.uint16],
    weights: NDArray[np.int32],
    support: NDArray[np.float64],
    grid: NDArray[np.float64],
    ap: NDArray[np.float64],
    recall: NDArray[np.float64],
    curve: NDArray[np.float64],
) -> None:
    classes, lanes = support.shape
    points = len(grid)
    tp, fp, reached = np.zeros(lanes, np.int64), np.zeros(lanes, np.int64), np.zeros(lanes, np.int64)
    best = np.zeros(lanes * points, np.float64)  # per lane, the best precision seen at each recall step
    for c in range(classes):
        counted, shared_fp = class_start[c], 0
        for entry in range(listed_start[c], listed_start[c + 1]):
            weight = weights[image[position[entry]]]
            if weight == 0:
                continue
            if false[entry]:
                for lane in range(lanes):
                    fp[lane] += weight * ((false[entry] >> lane) & 1)
            if not true[entry]:
                continue
            for earlier in range(counted, position[entry]):
                shared_fp += weights[image[earlier]] * always_false[earlier]
            counted = position[entry]
            for lane in range(lanes):
                if (true[entry] >> lane) & 1:
                    tp[lane] += weight
                    while (
                        reached[lane] + 1 < points and grid[reached[lane] + 1] <= tp[lane] / support[c, lane]
                    ):
                        reached[lane] += 1
                    step = lane * points + reached[lane]
                    best[step] = max(best[step], tp[lane] / (tp[lane] + fp[lane] + shared_fp))
        for lane in range(lanes):
            if support[c, lane] > 0:
                envelope, total = 0.0, 0.0
                for point in range(points - 1, -1, -1):
                    envelope = max(envelope, best[lane * points + point])
                    best[lane * points + point] = 0.0
                    total += envelope
                    if lane == 0:
                        curve[c, point] = envelope
                ap[c, lane], recall[c, lane] = total / points, tp[lane] / support[c, lane]
            tp[lane] = fp[lane] = reached[lane] = 0
