"""The property behind every public table."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, TypeVar

import pandas as pd

from detviz._support.caching import cached

__all__ = ["table"]

Table = TypeVar("Table", pd.DataFrame, pd.Series)


class table(property, Generic[Table]):  # noqa: N801 - used as a decorator
    """Computed on first use and cached. Each access returns a copy, so editing one damages nothing."""

    def __init__(self, compute: Callable[[Any], Table]) -> None:
        remembered = cached(compute)
        # A shallow copy would share its values in pandas 2, which does not copy on write.
        super().__init__(wraps(compute)(lambda owner: remembered(owner).copy()))
        self.__doc__ = compute.__doc__

    def __get__(self, owner: Any, owner_type: type | None = None) -> Table:  # type: ignore[override]
        return super().__get__(owner, owner_type)
