"""Facts about a run, such as its latency or learning rate, which a report keeps."""

import math
import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from detviz._support.columns import plain
from detviz._support.plain_text import escape_surrogates
from detviz.errors import InputError, Option

__all__ = ["Metadata", "checked_metadata", "metadata_table"]

Metadata = dict[str, bool | int | float | str]


def checked_metadata(given: Any) -> Metadata:
    """A flat copy, in which lists are text. None and numbers that are not finite are left out.

    >>> checked_metadata({"lr": 0.01, "optimizer": {"betas": (0.9, 0.99)}, "loss": float("nan")})
    {'lr': 0.01, 'optimizer.betas': '(0.9, 0.99)'}
    """
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(Option("metadata"), f" must be a dict, such as {{'latency_ms': 12}}; got {given!r}.")
    flat: Metadata = {}
    for key, stated in given.items():
        name, value = escape_surrogates(str(key)), plain(stated)
        if isinstance(value, Mapping):
            flat |= {f"{name}.{inner}": each for inner, each in checked_metadata(value).items()}
        elif isinstance(value, str | list | tuple | os.PathLike):
            flat[name] = escape_surrogates(str(value))
        elif isinstance(value, int | float):
            flat |= {name: value} if math.isfinite(value) else {}
        elif value is not None:
            raise InputError(
                Option("metadata"), f" has a {type(value).__name__} for {name!r}; give a number or text."
            )
    return flat


def metadata_table(runs: Mapping[Any, Metadata]) -> pd.DataFrame:
    """A row for each run, and a column for each name that any of them has."""
    return pd.DataFrame(list(runs.values()), index=list(runs))
