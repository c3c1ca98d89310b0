"""Grouping tracks and aggregating their values, with the results that pandas gives on a row per value."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.errors import InputError, unknown_name

__all__ = [
    "DIMENSIONS",
    "MOMENTS",
    "Aggregations",
    "GroupBy",
    "aggregate",
    "aggregation_columns",
    "dimensions_named",
    "moments",
    "quantiles",
]

GroupBy = str | Sequence[str]
Aggregations = str | Sequence[str | Mapping[str, str]]

DIMENSIONS = ("dataset", "session", "sequence", "subject", "camera", "label")
_OTHER_DIMENSIONS = ("algorithm", "component", "subsequence")

MOMENTS = ("count", "sum", "squares", "min", "max")  # `squares` are of the distances from the mean
_QUANTILES = {"median": 0.5, "q25": 0.25, "q75": 0.75, "q90": 0.9}
_FUNCTIONS = ("mean", "std", "min", "max", "sum", "count", *_QUANTILES, "cv", "one_minus_mean")


def dimensions_named(group_by: GroupBy) -> list[str]:
    """Check a grouping. `"*"` stands for all of DIMENSIONS."""
    listed = list(group_by) if isinstance(group_by, list | tuple) else [group_by]
    for name in listed:
        if name not in ("*", *DIMENSIONS, *_OTHER_DIMENSIONS):
            raise unknown_name("dimension", name, (*DIMENSIONS, *_OTHER_DIMENSIONS))
    return list(
        dict.fromkeys(str(each) for name in listed for each in (DIMENSIONS if name == "*" else [name]))
    )


def aggregation_columns(aggregations: Aggregations) -> dict[str, str]:
    """Check aggregations, and return each column's function.

    >>> aggregation_columns(["std", {"name": "pck", "fn": "mean"}])
    {'std': 'std', 'pck': 'mean'}
    """
    columns: dict[str, str] = {}
    entries: list[Any] = list(aggregations) if isinstance(aggregations, list | tuple) else [aggregations]
    for entry in entries:
        named = entry if isinstance(entry, Mapping) else {"name": entry, "fn": entry}
        for key in named.keys() - {"name", "fn"}:
            raise unknown_name("aggregation key", key, ["name", "fn"])
        if named.get("fn") not in _FUNCTIONS:
            raise unknown_name("aggregation", named.get("fn"), _FUNCTIONS)
        name = str(named.get("name", named["fn"]))
        if name in (*columns, *DIMENSIONS, *_OTHER_DIMENSIONS):
            raise InputError(f"Two columns would be called {name!r}. Give the aggregation another name.")
        columns[name] = named["fn"]
    if not columns:
        raise InputError("The list of aggregations is empty. Name one, such as 'mean'.")
    return columns


def moments(track: NDArray[np.floating]) -> tuple[float, ...]:
    """The MOMENTS of a track, skipping NaN. Any group's mean and spread follow from its tracks'."""
    values = track[~np.isnan(track)].astype(np.float64, copy=False)
    if not values.size:
        return 0, 0, 0, np.nan, np.nan
    total, low, high = values.sum(), values.min(), values.max()
    values -= total / values.size
    return values.size, total, np.square(values, out=values).sum(), low, high


def quantiles(values: NDArray[np.floating], levels: Mapping[str, float]) -> dict[str, float]:
    found = pd.Series(values, dtype=np.float64, copy=False).quantile(list(levels.values()))
    return dict(zip(levels, found, strict=True))


def aggregate(
    tracks: pd.DataFrame,
    keys: list[str],
    columns: Mapping[str, str],
    values_of: Callable[[pd.DataFrame], NDArray[np.floating]],
) -> pd.DataFrame:
    """A row per group, in order of appearance. Only quantiles call `values_of` on a group's tracks."""
    groups = tracks.groupby(keys, sort=False)
    group_mean = groups["sum"].transform("sum") / groups["count"].transform("sum")
    between = tracks["count"] * (tracks["sum"] / tracks["count"] - group_mean) ** 2
    table = (
        tracks.assign(squares=tracks["squares"] + between)
        .groupby(keys, sort=False)
        .agg({"count": "sum", "sum": "sum", "squares": "sum", "min": "min", "max": "max"})
        .astype({"count": np.int64})
    )
    table["mean"] = table["sum"] / table["count"]
    table["std"] = np.sqrt(table["squares"] / (table["count"] - 1)).where(table["count"] > 1)
    table["cv"] = table["std"] / table["mean"]
    table["one_minus_mean"] = 1 - table["mean"]
    if levels := {name: level for name, level in _QUANTILES.items() if name in columns.values()}:
        rows = [quantiles(values_of(group), levels) for _, group in groups]
        table[list(levels)] = pd.DataFrame(rows, index=table.index)
    return pd.DataFrame({name: table[function] for name, function in columns.items()}).reset_index()
