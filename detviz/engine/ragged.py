"""A column whose rows differ in length, kept flat so that kernels can read it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detviz.engine.compiled import kernel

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
        if len(self) and (self.span[1:, 0] == self.span[:-1, 1]).all():  # the rows lie end to end
            return self.values[self.span[0, 0] : self.span[-1, 1]]
        flat = np.empty((self.lengths.sum(), *self.values.shape[1:]), self.values.dtype)
        # As bytes, so that one compiled kernel serves every type.
        source, target = (array.reshape(-1).view(np.uint8) for array in (self.values, flat))
        _gather(source, self.span * flat.itemsize * math.prod(flat.shape[1:]), target)
        return flat

    def tolist(self) -> list[Any]:
        values, ends = self.flat().tolist(), np.cumsum(self.lengths).tolist()
        return [values[first:last] for first, last in pairwise([0, *ends])]


@kernel
def _gather(source: NDArray[np.uint8], span: NDArray[np.int64], target: NDArray[np.uint8]) -> None:
    filled = 0
    for row in range(len(span)):
        for place in range(span[row, 0], span[row, 1]):
            target[np.uint64(filled)] = source[np.uint64(place)]
            filled += 1
