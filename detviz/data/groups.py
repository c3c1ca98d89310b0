"""The groups that a tag or an attribute sorts its rows into: one per value, or per range of numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_name, as_objects, plain

__all__ = ["SEPARATOR", "Groups", "as_categorical", "groups_of", "in_range", "is_identifier", "is_simple"]

# Between the values of a row that has several. People type a plain space after a comma, never this one.
SEPARATOR = ",\N{NO-BREAK SPACE}"
BINS = 5
MOST_FRACTIONS, MOST_WHOLE_NUMBERS = 12, 40  # distinct values, beyond which numbers go into bins
COMMON = 0.3  # the share of rows from which the lowest value, such as a truncation of 0, has its own bin
_IDENTIFIER = re.compile(r"(?:^|[\W_])(?i:(?:uu)?ids?)$|[a-z]I[dD]$")
_SEVERAL = list | tuple | set | frozenset


class Bins(NamedTuple):
    names: list[str]
    edges: list[float]  # where each bin but the first begins

    def of(self, numbers: NDArray[np.float64]) -> "pd.Categorical[Any]":
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers, side="right"))
        return pd.Categorical.from_codes(codes, pd.Index(self.names))


@dataclass(frozen=True, eq=False)
class Groups:
    cells: pd.Categorical  # per row: its value, its bin, or its several values as one text
    codes: dict[Any, list[int]]  # by group, the categories of `cells` that are in it
    bins: Bins | None = None

    @property
    def overlap(self) -> bool:
        return sum(map(len, self.codes.values())) > len(self.cells.categories)

    def includes(self, group: Any) -> NDArray[np.bool_]:
        wanted = np.zeros(len(self.cells.categories) + 1, bool)
        wanted[self.codes[group]] = True
        return wanted[self.cells.codes]

    def cells_in(self, group: Any) -> list[Any]:
        return self.cells.categories[self.codes[group]].tolist()

    def in_use(self, rows: Any = slice(None)) -> list[Any]:
        """The groups that have one of these rows."""
        used = set(np.unique(self.cells.codes[rows]).tolist())
        return [group for group, codes in self.codes.items() if not used.isdisjoint(codes)]


def groups_of(name: str, values: pd.Categorical, edges: Sequence[float] | None = None) -> Groups:
    """Numbers with many values go into about five equally full bins, or those that begin at `edges`.

    >>> list(groups_of("depth", pd.Categorical(np.arange(100) / 10)).codes)
    ['under 2', '2–4', '4–6', '6–8', '8+']
    >>> groups_of("weather", as_categorical([["fog", "night"], "fog", "sun"])).includes("fog").tolist()
    [True, True, False]
    """
    bins = _bins_for(values, edges) if edges is not None or _is_continuous(name, values.categories) else None
    values = values if bins is None else bins.of(np.asarray(values, float))
    codes: dict[Any, list[int]] = {}
    for code, cell in enumerate(values.categories.tolist()):
        for group in cell.split(SEPARATOR) if isinstance(cell, str) else [cell]:
            codes.setdefault(group, []).append(code)
    groups = Groups(values, codes, bins)
    return (
        Groups(values, {group: codes[group] for group in sorted(codes, key=str)})
        if groups.overlap
        else groups
    )


def in_range(numbers: NDArray[np.float64], name: str) -> NDArray[np.bool_]:
    """Which numbers are in a range that is named like a bin; none if it is not.

    >>> [in_range(np.array([0.5, 2, 3]), name).tolist() for name in ("under 2", "2–3", "fog")]
    [[True, False, False], [False, True, False], [False, False, False]]
    """
    text = re.sub("^under ", "-inf–", name.replace("−", "-").replace(" to ", "–").replace("+", "–inf"))
    low, _, high = text.partition("–")
    try:
        holds_end = not high or (low != "-inf" and not np.nan_to_num(numbers % 1).any())
        return (numbers >= float(low)) & (np.less_equal if holds_end else np.less)(
            numbers, float(high or low)
        )
    except ValueError:
        return np.zeros(len(numbers), bool)


def is_identifier(name: str) -> bool:
    """Whether the name says that its numbers only tell things apart, as `track_id` and `cameraId` do."""
    return _IDENTIFIER.search(name) is not None


def is_simple(value: Any) -> bool:
    """Whether it is one value or a list of them, unlike a dict or a list of lists."""
    value = plain(value)
    return not any(map(pd.api.types.is_list_like, value if isinstance(value, _SEVERAL) else [value]))


def as_categorical(values: Any) -> "pd.Categorical[Any]":
    """Text without outer spaces, and lists as one text. What is empty or not `is_simple` is missing."""
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        return pd.Categorical(values)
    column = as_objects(values)
    if set(map(type, column)) <= {str, type(None)}:  # the usual case: look at each distinct value once
        codes, distinct = pd.factorize(column)
        return _of_values(distinct).take(codes, allow_fill=True)
    return _of_values(column)


def _of_values(column: NDArray[np.object_]) -> "pd.Categorical[Any]":
    is_plain = set(map(type, column)) <= {int, float, bool, type(None)}
    values = column.tolist() if is_plain else list(map(_cell, column))
    if len({isinstance(value, int | float) for value in values if value is not None}) > 1:
        values = [None if value is None else str(value) for value in values]  # numbers and text do not sort
    return pd.Categorical(values)


def _cell(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, str):
        return as_name(value) or None
    if not is_simple(value):
        return None
    if isinstance(value, _SEVERAL):
        return SEPARATOR.join(sorted({str(cell) for cell in map(_cell, value) if cell is not None})) or None
    return None if pd.isna(value) else value


def _is_continuous(name: str, distinct: pd.Index) -> bool:
    if distinct.dtype.kind not in "iuf" or len(distinct) <= MOST_FRACTIONS or is_identifier(name):
        return False
    numbers = distinct.to_numpy(float)
    return len(distinct) > MOST_WHOLE_NUMBERS or bool((numbers != numbers.round()).any())


def _bins_for(values: pd.Categorical, edges: Sequence[float] | None) -> Bins:
    numbers = np.asarray(values, float)
    numbers = numbers[np.isfinite(numbers)]
    lowest = numbers.min(initial=np.inf)
    alone = edges is None and COMMON * len(numbers) <= int((numbers == lowest).sum()) < len(numbers)
    if edges is None:
        edges = _round_quantiles(numbers[numbers > lowest] if alone else numbers, BINS - alone)
    are_whole = all((each == np.round(each)).all() for each in (numbers, np.array(edges)))
    names = [_text(lowest)] * alone + _bin_names(list(edges), are_whole)
    return Bins(names, [np.nextafter(lowest, np.inf)] * alone + list(edges))


def _round_quantiles(numbers: NDArray[np.float64], bins: int) -> list[float]:
    if not len(numbers):
        return []
    shares = np.arange(1, bins)[:, None] / bins + [-0.05, 0, 0.05]
    edges = {_roundest(*near) for near in np.quantile(numbers, shares, method="higher").tolist()}
    return sorted(edge for edge in edges if edge > numbers.min())


def _roundest(low: float, middle: float, high: float) -> float:
    """The middle, rounded as far as it stays between the others."""
    rounded = (round(middle, digits) for digits in range(-15, 16))
    return next((edge + 0.0 for edge in rounded if low <= edge <= high), middle)  # adding 0 unsigns a zero


def _bin_names(edges: list[float], are_whole: bool) -> list[str]:
    """A bin holds its lower edge and not its upper one."""
    if not edges:
        return ["any"]
    dash = " to " if edges[0] < 0 else "–"
    inner = (dict.fromkeys([_text(low), _text(high - are_whole)]) for low, high in pairwise(edges))
    return [f"under {_text(edges[0])}", *map(dash.join, inner), f"{_text(edges[-1])}+"]


def _text(number: float) -> str:
    return np.format_float_positional(float(number), trim="-").replace("-", "−")
