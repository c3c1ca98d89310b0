"""CSV that is safe to open in a spreadsheet: users' text never runs as a formula."""

import re
from typing import Any

import pandas as pd

from detviz._support.files import PathLike, atomic_write

__all__ = ["csv_text", "write_csv"]

# A signed number such as "-1" is left alone: it cannot run, and it may be an id that is read back.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def csv_text(table: pd.DataFrame, *, index: bool = True) -> str:
    """The table as CSV, with an apostrophe before any cell or heading that would start a formula.

    >>> csv_text(pd.DataFrame({"class": ["=1+1"], "change": [-2]}), index=False).split()
    ['class,change', "'=1+1,-2"]
    """
    safe = table.rename(index=_as_text, columns=_as_text)
    safe = safe.rename_axis(
        index=[_as_text(name) for name in table.index.names],
        columns=[_as_text(name) for name in table.columns.names],
    )
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [_as_text(cell) for cell in table.iloc[:, position]]
            safe.isetitem(position, pd.array(cells, dtype=object))
    # With both characters in the line ending, a cell that holds either is quoted and stays one cell.
    return safe.to_csv(index=index, lineterminator="\r\n")


def write_csv(table: pd.DataFrame, path: PathLike, *, index: bool = True) -> None:
    """Write `csv_text` atomically, in UTF-8."""
    with atomic_write(path) as draft:
        draft.write_text(csv_text(table, index=index), encoding="utf-8", newline="")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
