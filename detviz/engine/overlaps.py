"""The sparse table of overlapping pairs, which every geometry fills and every analysis reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel

__all__ = ["Overlaps", "Partners"]


class Partners(NamedTuple):
    """For each row of one side, a row of the other side (-1 for none) and their overlap (0 for none)."""

    row: NDArray[np.int32]
    overlap: NDArray[np.float64]

    def take(self, rows: NDArray[np.int64]) -> "Partners":
        return Partners(self.row[rows], self.overlap[rows])

    def otherwise(self, other: "Partners") -> "Partners":
        """These partners, and the other ones for rows that have none."""
        has = self.row >= 0
        return Partners(np.where(has, self.row, other.row), np.where(has, self.overlap, other.overlap))


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Pairs of a query (usually a prediction) and a target (usually an object), sorted by query."""

    query: NDArray[np.int32]
    target: NDArray[np.int32]
    value: NDArray[np.float64]
    queries: int  # rows on each side, with or without a pair
    targets: int

    @staticmethod
    def concat(parts: Sequence["Overlaps"]) -> "Overlaps":
        """For tables whose rows are put end to end."""
        first = np.cumsum([(0, 0), *((part.queries, part.targets) for part in parts)], axis=0).tolist()
        query = np.concatenate([part.query + rows[0] for part, rows in zip(parts, first, strict=False)])
        target = np.concatenate([part.target + rows[1] for part, rows in zip(parts, first, strict=False)])
        return Overlaps(query, target, np.concatenate([part.value for part in parts]), *first[-1])

    def __len__(self) -> int:
        return len(self.value)

    def where(self, keep: NDArray[np.bool_]) -> "Overlaps":
        pairs = np.flatnonzero(keep)
        return Overlaps(
            self.query.take(pairs),
            self.target.take(pairs),
            self.value.take(pairs),
            self.queries,
            self.targets,
        )

    def best_targets(self) -> Partners:
        """Each query's target of highest overlap; the earlier target wins a tie."""
        return _best(self.query, self.target, self.value, self.queries)

    def best_queries(self) -> Partners:
        """Each target's query of highest overlap; the earlier query wins a tie."""
        return _best(self.target, self.query, self.value, self.targets)


def _best(
    own: NDArray[np.int32], other: NDArray[np.int32], value: NDArray[np.float64], rows: int
) -> Partners:
    best = Partners(np.full(rows, -1, np.int32), np.zeros(rows))
    _keep_best(own, other, value, best.row, best.overlap)
    return best


@kernel
def _keep_best(
    own: NDArray[np.int32],
    other: NDArray[np.int32],
    value: NDArray[np.float64],
    best: NDArray[np.int32],
    best_value: NDArray[np.float64],
) -> None:
    for pair in range(len(own)):
        row = own[pair]
        if value[pair] > best_value[row] or (value[pair] == best_value[row] and other[pair] < best[row]):
            best[row] = other[pair]
            best_value[row] = value[pair]
