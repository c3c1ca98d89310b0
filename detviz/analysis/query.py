"""Declarative filters over tables whose columns are computed only for the rows asked for.

js/src/data/query.ts gives an exported page the same semantics; both run tests/fixtures/queries.json.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.errors import unknown_name

__all__ = [
    "LARGEST_EXACT_INTEGER",
    "Column",
    "Condition",
    "Filter",
    "LazyTable",
    "Value",
    "Values",
    "as_value",
    "between",
    "equals",
    "select",
]

Value = Annotated[Any, "string | number | boolean | null"]  # one cell
LARGEST_EXACT_INTEGER = 2**53  # in JavaScript

Values = NDArray[Any] | pd.Categorical
Column = Callable[[NDArray[np.int64]], Values]


class Condition(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A column is one of `values`, or lies in [low, high). A missing value meets no condition."""

    column: str
    values: tuple[Value, ...] | None = None
    low: float | None = None
    high: float | None = None
    ordered: bool = False  # rows come in the order of `values`, whatever else the query sorts by
    label: str = ""  # for a reader, where the column and its values would not say it


class Filter(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The rows of a named table that meet every condition: what a number opens."""

    table: str
    where: tuple[Condition, ...] = ()

    def narrowed(self, *conditions: Condition) -> "Filter":
        return Filter(self.table, (*self.where, *conditions))


def as_value(value: Any) -> Value:
    """What stands for a value in a filter, which travels as JSON: the value itself, or else its text.

    >>> as_value(np.int64(3)), as_value(pd.Timestamp("2024-05-01")), as_value(2**60)
    (3, '2024-05-01 00:00:00', '1152921504606846976')
    """
    if type(value) is str:  # by far the commonest
        return value
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    is_exact = isinstance(value, int) and abs(value) <= LARGEST_EXACT_INTEGER
    return value if is_exact or value is None or isinstance(value, str | float) else str(value)


def equals(column: str, *values: Any, label: str = "") -> Condition:
    return Condition(column, tuple(map(as_value, values)), label=label)


def between(column: str, low: float | None, high: float | None = None, *, label: str = "") -> Condition:
    low, high = (None if end is None else float(end) for end in (low, high))
    return Condition(column, low=low, high=high, label=label)


def select(table: str, **wanted: Any) -> Filter:
    """A filter by equality; a list stands for any of its values.

    >>> select("objects", outcome=["tp", "fn"]).where[0].values
    ('tp', 'fn')
    """
    listed = {column: value if isinstance(value, list) else [value] for column, value in wanted.items()}
    return Filter(table, tuple(equals(column, *values) for column, values in listed.items()))


@dataclass(frozen=True, eq=False)
class LazyTable:
    """Some rows of a table, in some order. The column `row` holds their numbers."""

    name: str  # of one row, and of the index of `frame`
    rows: NDArray[np.int64]
    columns: Mapping[str, Column]
    public: Sequence[str] = ()  # what `frame` returns by default; all columns if empty
    image_start: NDArray[np.int64] | None = None  # where each image starts, while `rows` are in that order

    @classmethod
    def of(cls, frame: pd.DataFrame, *, name: str = "row", public: Sequence[str] = ()) -> "LazyTable":
        def column(values: pd.Series) -> Column:
            array: Any = values.array if isinstance(values.dtype, pd.CategoricalDtype) else values.to_numpy()
            return lambda rows: array[rows]

        return cls(
            name, np.arange(len(frame)), {str(key): column(values) for key, values in frame.items()}, public
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> Values:
        if column == "row":
            return self.rows
        if column not in self.columns:
            raise unknown_name("column", column, self.columns)
        return self.columns[column](self.rows)

    def take(self, positions: Any) -> "LazyTable":
        return replace(self, rows=self.rows[positions], image_start=None)

    def with_columns(self, columns: Mapping[str, Column]) -> "LazyTable":
        return replace(self, columns={**self.columns, **columns})

    def where(self, conditions: Iterable[Condition]) -> "LazyTable":
        table = self
        for condition in conditions:
            if (
                condition.column == "image"
                and table.image_start is not None
                and len(condition.values or ()) == 1
            ):
                # Every tile of a gallery asks for one image, which must not cost a scan.
                image = (condition.values or ())[0]
                ends = table.image_start.take([image, image + 1], mode="clip")  # no such image: no rows
                bounds = np.searchsorted(table.rows, ends)
                table = table.take(slice(*bounds))
            else:
                table = table.take(_meets(table[condition.column], condition))
        return table

    def search(self, text: str, columns: Sequence[str]) -> "LazyTable":
        """Rows in which one of the columns contains the text, whatever its case."""
        found = np.zeros(len(self), bool)
        for column in columns:
            codes, distinct = pd.factorize(self[column])
            found |= np.array([*(text.lower() in str(value).lower() for value in distinct), False])[codes]
        return self.take(found)

    def in_order_of(self, condition: Condition) -> "LazyTable":
        places = pd.Index(list(dict.fromkeys(condition.values or ())))
        return self.take(np.argsort(places.get_indexer(pd.Index(self[condition.column])), kind="stable"))

    def sort(self, column: str, *, descending: bool = False) -> "LazyTable":
        """A stable sort with missing values last."""
        values = pd.Series(np.asarray(self[column]))
        return self.take(values.sort_values(ascending=not descending, kind="stable").index.to_numpy())

    def frame(self, columns: Sequence[str] = ()) -> pd.DataFrame:
        names = columns or self.public or self.columns
        return pd.DataFrame({name: self[name] for name in names}, index=pd.Index(self.rows, name=self.name))


def _meets(values: Values, condition: Condition) -> NDArray[np.bool_]:
    if condition.values is None:
        low, high = condition.low, condition.high
        numbers = np.asarray(values, float)
        return (numbers >= (-np.inf if low is None else low)) & (numbers < (np.inf if high is None else high))
    if isinstance(values, pd.Categorical):
        return np.append(values.categories.isin(condition.values), False)[values.codes]
    return pd.Index(values, copy=False).isin(condition.values) & ~pd.isna(values)
