"""A column whose rows differ in length, kept flat so that kernels can read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Ragged"]


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row `i` is `values[span[i, 0] : span[i, 1]]`, so choosing rows copies no values.

    >>> column = Ragged.of(np.arange(5), [2, 0, 3]).take(np.array([2, 0]))
    >>> column.tolist(), column.flat()
    ([[2, 3, 4], [0, 1]], array([2, 3, 4, 0, 1]))
    """

    values: Any  # an array, or another Ragged
    span: NDArray[np.int64]  # (n, 2)

    @staticmethod
    def of(values: Any, lengths: ArrayLike) -> "Ragged":
        """From the values of all rows in turn."""
        counts = np.asarray(lengths, np.int64)
        ends = np.cumsum(counts)
        if counts.min(initial=0) < 0 or counts.sum() != len(values):
            raise ValueError("the rows' lengths do not add up to their values")
        return Ragged(values, np.column_stack([ends - counts, ends]))

    @staticmethod
    def concat(parts: Sequence["Ragged"]) -> "Ragged":
        values = [part.flat() for part in parts]
        joined = Ragged.concat(values) if isinstance(values[0], Ragged) else np.concatenate(values)
        return Ragged.of(joined, np.concatenate([part.lengths for part in parts]))

    def __len__(self) -> int:
        return len(self.span)

    def __getitem__(self, row: int) -> Any:
        return self.values[slice(*self.span[row])]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.span[:, 1] - self.span[:, 0]

    def take(self, rows: NDArray[np.integer], axis: int = 0) -> "Ragged":
        return Ragged(self.values, self.span.take(rows, axis))

    def flat(self) -> Any:
        """The values of all rows in turn."""
        if isinstance(self.values, Ragged):
            return Ragged(self.values.values, Ragged(self.values.span, self.span).flat())
        first, last = self.span[self.lengths > 0].T
        breaks = np.flatnonzero(first[1:] != last[:-1])  # rows that lie end to end are copied as one
        stretches = zip(
            np.append(first[:1], first[breaks + 1]), np.append(last[breaks], last[-1:]), strict=True
        )
        parts = [self.values[start:end] for start, end in stretches]
        return parts[0] if len(parts) == 1 else np.concatenate([self.values[:0], *parts])

    def tolist(self) -> list[Any]:
        values, span = self.flat().tolist(), Ragged.of(self.flat(), self.lengths).span
        return [values[first:last] for first, last in span.tolist()]
