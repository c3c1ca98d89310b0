"""The AP routine: the mean interpolated precision over recalls, for any weights on the images."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.threads import in_parallel
from detviz.engine.compiled import kernel
from detviz.engine.ordering import grouped

__all__ = ["ClassOrder", "ClassScores", "Ranking", "recall_grid", "weight_by_class"]

ALWAYS_FALSE, LISTED = 1, 2
LISTED_PER_CHUNK = 1 << 17
CURVE_POINTS = 101


def recall_grid(points: int | None) -> NDArray[np.float64]:
    """Where a curve of precision is given. AP over every recall has its curve at each hundredth."""
    return np.linspace(0, 1, points or CURVE_POINTS)


def weight_by_class(
    label: NDArray[np.int32], image: NDArray[np.int32], weights: NDArray[np.int32], classes: int
) -> NDArray[np.float64]:
    """How many rows each class has, with image `i` counted `weights[i]` times."""
    totals = np.zeros(classes, np.int64)
    _add_weights(label, image, weights, totals)
    return totals.astype(np.float64)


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
        return cls(rows, start, image.take(rows))


class ClassScores(NamedTuple):
    """NaN for a class without objects."""

    ap: NDArray[np.float64]  # (classes, lanes)
    recall: NDArray[np.float64]  # (classes, lanes)
    curve: NDArray[np.float64]  # (classes, grid), the first lane's precision by recall, if asked for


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
        self,
        weights: NDArray[np.int32],
        support: NDArray[np.float64],
        points: int | None,
        *,
        curves: bool = False,
    ) -> ClassScores:
        """Score with image `i` counted `weights[i]` times, against `support` objects under those weights.

        `support` is (classes,), or (classes, lanes) where lanes differ. Precision is averaged over so many
        evenly spaced `points` of recall, or for None over every recall.
        """
        per_lane = np.empty((self.classes, self.lanes))
        per_lane[:] = support[:, None] if support.ndim == 1 else support
        ap, recall = np.full_like(per_lane, np.nan), np.full_like(per_lane, np.nan)
        curve = np.zeros((self.classes, len(recall_grid(points)) if curves else 0))
        curve[per_lane[:, 0] <= 0] = np.nan

        def score_classes(span: tuple[int, int]) -> None:
            part, start = slice(*span), self.start[span[0] : span[1] + 1]
            scores = (ap[part], recall[part], curve[part])
            _score(
                start,
                self.false_image,
                self.listed,
                weights,
                per_lane[part],
                points or CURVE_POINTS,
                not points,
                *scores,
            )

        cuts = np.searchsorted(self.start[:, 1], range(LISTED_PER_CHUNK, len(self.listed), LISTED_PER_CHUNK))
        in_parallel(score_classes, pairwise([0, *cuts.tolist(), self.classes]))
        return ClassScores(ap, recall, curve)


@kernel
def _add_weights(
    label: NDArray[np.int32], image: NDArray[np.int32], weights: NDArray[np.int32], totals: NDArray[np.int64]
) -> None:
    for row in range(len(label)):
        totals[np.uint32(label[row])] += weights[np.uint32(image[row])]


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
    points: int,
    every_recall: bool,
    ap: NDArray[np.float64],
    recall: NDArray[np.float64],
    curve: NDArray[np.float64],
) -> None:
    """Outcomes cannot be foreseen, so no loop here branches on one: it writes every row, and keeps some."""
    classes, lanes = support.shape
    most_false = most_listed = 0
    for c in range(classes):
        most_false = max(most_false, start[c + 1, 0] - start[c, 0])
        most_listed = max(most_listed, start[c + 1, 1] - start[c, 1])
    false_so_far, drawn = np.zeros(most_false + 1, np.int64), np.empty((most_listed + 1, 4), np.int64)
    tp, precision, reached = np.zeros(most_listed + 2), np.zeros(most_listed + 2), np.zeros(most_listed + 2)
    for c in range(classes):
        falses, entries = false_image[start[c, 0] : start[c + 1, 0]], listed[start[c, 1] : start[c + 1, 1]]
        rows = _weigh(falses, entries, start[c, 0], weights, false_so_far, drawn)
        for lane in range(lanes):
            if not support[c, lane] > 0:
                continue
            hits = _count_hits(drawn, rows, lane, tp, precision)
            _place_on_grid(hits, support[c, lane], points, tp, precision, reached)
            steps, envelope, total = tp if every_recall else reached, 0.0, 0.0
            for later in range(hits):
                hit, before = np.uint64(hits - later), np.uint64(hits - later - 1)
                envelope = precision[hit] = max(envelope, precision[hit])
                total += envelope * (steps[hit] - steps[before])
            for row in range(hits if lane == 0 and curve.size else 0):
                for point in range(int(reached[row]), int(reached[row + 1])):
                    curve[c, point] = precision[row + 1]
            ap[c, lane] = total / (support[c, lane] if every_recall else points)
            recall[c, lane] = tp[hits] / support[c, lane]


@kernel
def _weigh(
    false_image: NDArray[np.int32],
    listed: NDArray[np.int32],
    first_false: int,
    weights: NDArray[np.int32],
    false_so_far: NDArray[np.int64],
    drawn: NDArray[np.int64],
) -> int:
    """Copies one class's listed rows that have weight, and returns how many those are.

    A row of `drawn` holds the weight, the true lanes, the lanes in which it counts, and the weight of the
    always false before it.
    """
    total = rows = 0
    for place in range(listed[-1, 3] - first_false if len(listed) else 0):
        total += weights[np.uint32(false_image[place])]
        false_so_far[place + 1] = total
    for entry in range(len(listed)):
        weight, row = weights[np.uint32(listed[entry, 0])], np.uint64(rows)
        drawn[row, 0], drawn[row, 1] = weight, listed[entry, 1]
        drawn[row, 2] = listed[entry, 1] | listed[entry, 2]
        drawn[row, 3] = false_so_far[np.uint64(listed[entry, 3] - first_false)]
        rows += weight != 0
    return rows


@kernel
def _count_hits(
    drawn: NDArray[np.int64], rows: int, lane: int, tp: NDArray[np.float64], ranked: NDArray[np.float64]
) -> int:
    """From place 1, the true positives and all predictions up to each hit. Returns the number of hits."""
    hits = true = counted = 0
    for row in range(rows):
        is_hit, place = (drawn[row, 1] >> lane) & 1, np.uint64(hits + 1)
        true += drawn[row, 0] * is_hit
        counted += drawn[row, 0] * ((drawn[row, 2] >> lane) & 1)
        tp[place], ranked[place] = true, counted + drawn[row, 3]
        hits += is_hit
    return hits


@kernel
def _place_on_grid(
    hits: int,
    support: float,
    points: int,
    tp: NDArray[np.float64],
    ranked: NDArray[np.float64],
    reached: NDArray[np.float64],
) -> None:
    """Turns `ranked` into precision, and counts the points of `recall_grid` up to each hit's recall."""
    spacing = 1 / (points - 1)
    for row in range(hits):
        hit = np.uint64(row + 1)
        ranked[hit], found = tp[hit] / ranked[hit], min(tp[hit] / support, 1.0)
        nearest = np.rint(found * (points - 1))
        reached[hit] = nearest + (nearest * spacing <= found)  # rounded as `linspace` rounds that point
