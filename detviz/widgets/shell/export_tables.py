"""The tables of an exported file, column by column. js/src/data/columns.ts reads them."""

import base64
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.query import LazyTable, Values
from detviz.widgets.shell.protocol import StoredColumn, listed

__all__ = ["ColumnPacker"]

COORDINATES = {"x1", "y1", "x2", "y2"}  # kept to a hundredth of a pixel
SHAPES = {"outline", "skeleton", "misplaced"}
INTEGER_TYPES = [np.dtype(name) for name in ("<i1", "<i2", "<i4")]
SAMPLE_BYTES = 1 << 14


class ColumnPacker:
    """Stores numbers as byte planes: the first byte of every number, then the second, and so on.

    High bytes hardly vary and low bytes are noise, so planes deflate better and far quicker than numbers do.
    """

    def __init__(self) -> None:
        self.planes: dict[bytes, int] = {}  # deflated and in base64, with the position that columns refer to

    def table(self, table: LazyTable) -> dict[str, StoredColumn]:
        return {name: self._column(name, table[name]) for name in ("row", *table.columns)}

    def _column(self, name: str, values: Values) -> StoredColumn:
        if name in SHAPES:
            return StoredColumn(values=listed(values))
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            if name in COORDINATES and _fits(hundredths := np.rint(values * 100), INTEGER_TYPES[-1]):
                return self._integers(hundredths, divisor=100)
            return StoredColumn("float64", self._add(values.astype("<f8", copy=False)))
        if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and _fits(values, INTEGER_TYPES[-1]):
            return self._integers(values)
        codes, distinct = pd.factorize(values)
        return self._integers(codes, values=listed(distinct))

    def _integers(self, numbers: NDArray[Any], **meaning: Any) -> StoredColumn:
        kind: Any = next(kind for kind in INTEGER_TYPES if _fits(numbers, kind))
        return StoredColumn(kind.name, self._add(numbers.astype(kind, copy=False)), **meaning)

    def _add(self, numbers: NDArray[Any]) -> list[int]:
        planes = np.ascontiguousarray(numbers).view(np.uint8).reshape(-1, numbers.itemsize).T
        return [self.planes.setdefault(_deflated(plane.tobytes()), len(self.planes)) for plane in planes]


def _fits(whole_numbers: NDArray[Any], kind: np.dtype[Any]) -> bool:
    """False if one of them is NaN."""
    limits = np.iinfo(kind)
    return (
        limits.min <= float(whole_numbers.min(initial=0)) <= float(whole_numbers.max(initial=0)) <= limits.max
    )


def _deflated(plane: bytes) -> bytes:
    sample = plane[:SAMPLE_BYTES]
    is_noise = len(zlib.compress(sample, 1)) > 0.6 * len(sample)  # the slowest to deflate, for the least gain
    return base64.b64encode(zlib.compress(plane, 0 if is_noise else 1))
