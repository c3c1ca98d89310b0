"""The AP routine: the mean interpolated precision over recalls, for any weights on the images."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.threads import in_parallel
from detviz.engine.compiled import kernel
from detviz.engine.ordering import grouped

__all__ = ["ClassOrder", "ClassScores", "Ranking", "recall_grid"]

ALWAYS_FALSE, LISTED = 1, 2
LISTED_PER_CHUNK = 1 << 17


def recall_grid(points: int | None) -> NDArray[np.float64]:
    """Where a curve of precision is given. AP over every recall has its curve at each hundredth."""
    return np.linspace(0, 1, points or 101)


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
    curve: NDArray[np.float64]  # (classes, grid), the first lane's precision along `recall_grid`


@dataclass(frozen=True, eq=False)
class Ranking:
    """Outcomes in ranked order, ready to be scored under many weightings.

    Most predictions are false in every lane and only need counting, so only their images are kept. The few
    others are listed apart, and those that count in no lane are dropped.
    """

    lanes: int
    start: NDArray[np.int64]  # (classes + 1, 2): where each class starts in `false_image` and in `listed`
    false_image: NDArray[np.int32]
    listed: NDArray[np.int32]  # (n, 4): image, true lanes, false lanes, and how many of the false come before

    @classmethod
    def of(
        cls, order: ClassOrder, true: NDArray[np.uint16], false: NDArray[np.uint16], lanes: int
    ) -> "Ranking":
        """`true` and `false` are lane masks per prediction; in a lane of neither it does not count."""
        always_false = false == (1 << lanes) - 1
        is_listed = ((true | false) != 0) & ~always_false
        # One byte per prediction stays in the processor's cache while the ranking reads it at random.
        kind = always_false * np.uint8(ALWAYS_FALSE) | is_listed * np.uint8(LISTED)
        start = np.zeros((len(order.start), 2), np.int64)
        false_image = np.empty(np.count_nonzero(always_false) + 1, np.int32)
        listed = np.empty((np.count_nonzero(is_listed), 4), np.int32)
        _split(*order, kind, true, false, start, false_image, listed)
        return cls(lanes, start, false_image, listed)

    @property
    def classes(self) -> int:
        return len(self.start) - 1

    def score(
        self, weights: NDArray[np.int32], support: NDArray[np.float64], points: int | None
    ) -> ClassScores:
        """Score with image `i` counted `weights[i]` times, against `support` objects under those weights.

        `support` is (classes,), or (classes, lanes) where lanes differ. Precision is averaged over so many
        evenly spaced `points` of recall, or for None over every recall.
        """
        grid = recall_grid(points)
        per_lane = np.empty((self.classes, self.lanes))
        per_lane[:] = support[:, None] if support.ndim == 1 else support
        ap, recall = np.full_like(per_lane, np.nan), np.full_like(per_lane, np.nan)
        curve = np.zeros((self.classes, len(grid)))
        curve[per_lane[:, 0] <= 0] = np.nan

        def score_classes(span: tuple[int, int]) -> None:
            part, start = slice(*span), self.start[span[0] : span[1] + 1]
            scores = (ap[part], recall[part], curve[part])
            steps = len(grid) if points else int(per_lane[part].max(initial=0)) + 1
            best = np.zeros((self.lanes, steps))
            _score(
                start, self.false_image, self.listed, weights, per_lane[part], grid, not points, best, *scores
            )

        cuts = np.searchsorted(self.start[:, 1], range(LISTED_PER_CHUNK, len(self.listed), LISTED_PER_CHUNK))
        in_parallel(score_classes, pairwise([0, *cuts.tolist(), self.classes]))
        return ClassScores(ap, recall, curve)


@kernel
def _split(
    rows: NDArray[np.int64],
    class_start: NDArray[np.int64],
    image: NDArray[np.int32],
    kind: NDArray[np.uint8],
    true: NDArray[np.uint16],
    false: NDArray[np.uint16],
    start: NDArray[np.int64],
    false_image: NDArray[np.int32],
    listed: NDArray[np.int32],
) -> None:
    falses = entries = 0
    for c in range(1, len(class_start)):
        for rank in range(class_start[c - 1], class_start[c]):
            row = np.uint64(rows[rank])  # unsigned, to spare the checks for a negative index
            false_image[falses] = image[rank]  # always written, sometimes kept: a branch would mispredict
            falses += kind[row] == ALWAYS_FALSE
            if kind[row] == LISTED:
                listed[entries, 0], listed[entries, 1] = image[rank], true[row]
                listed[entries, 2], listed[entries, 3] = false[row], falses
                entries += 1
        start[c, 0], start[c, 1] = falses, entries


@kernel
def _score(
    start: NDArray[np.int64],
    false_image: NDArray[np.int32],
    listed: NDArray[np.int32],
    weights: NDArray[np.int32],
    support: NDArray[np.float64],
    grid: NDArray[np.float64],
    every_recall: bool,
    best: NDArray[np.float64],
    ap: NDArray[np.float64],
    recall: NDArray[np.float64],
    curve: NDArray[np.float64],
) -> None:
    """`best` is scratch: per lane, the best precision at each point of the grid, or at each count of hits."""
    classes, lanes = support.shape
    points = len(grid)
    tp, fp, reached = np.zeros(lanes, np.int64), np.zeros(lanes, np.int64), np.zeros(lanes, np.int64)
    for c in range(classes):
        counted, shared_fp = start[c, 0], 0
        for entry in range(start[c, 1], start[c + 1, 1]):
            weight, true, false = weights[listed[entry, 0]], listed[entry, 1], listed[entry, 2]
            if weight == 0:
                continue
            if false:
                for lane in range(lanes):
                    fp[lane] += weight * ((false >> lane) & 1)
            if not true:
                continue
            while counted < listed[entry, 3]:
                shared_fp += weights[false_image[counted]]
                counted += 1
            for lane in range(lanes):
                if (true >> lane) & 1:
                    tp[lane] += weight
                    found, point = tp[lane] / support[c, lane], reached[lane]
                    while point + 1 < points and grid[point + 1] <= found:
                        point += 1
                    reached[lane], step = point, tp[lane] if every_recall else point
                    best[lane, step] = max(best[lane, step], tp[lane] / (tp[lane] + fp[lane] + shared_fp))
        for lane in range(lanes):
            if support[c, lane] > 0:
                envelope, total, point = 0.0, 0.0, reached[lane]
                for step in range(tp[lane] if every_recall else point, -1, -1):
                    envelope = max(envelope, best[lane, step])
                    best[lane, step] = 0.0
                    total += envelope if step or not every_recall else 0.0
                    # The points of the grid that lie above the step before this one.
                    below = (step - 1) / support[c, lane]
                    while (
                        lane == 0 and point >= 0 and (grid[point] > below if every_recall else point == step)
                    ):
                        curve[c, point], point = envelope, point - 1
                ap[c, lane] = total / (support[c, lane] if every_recall else points)
                recall[c, lane] = tp[lane] / support[c, lane]
            tp[lane] = fp[lane] = reached[lane] = 0
