"""CSV and Parquet files as DataFrames, with the untidiness of spreadsheets removed."""

import io
import re
from collections.abc import Collection
from pathlib import Path

import duckdb
import pandas as pd

from detviz._support.loading import LARGEST_FILE, connect, literal_path, read_text, suffix_of
from detviz.data.readers.headings import column_key
from detviz.errors import InputError, a_few

__all__ = ["TABLE_SUFFIXES", "read_frame"]

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")
HEADER_WITHIN = 30  # lines
MOST_ROWS = 200_000_000


def read_frame(path: Path, expected: Collection[str], *, needed: int) -> pd.DataFrame:
    """A table file. A CSV's cells stay text, and its index is the line number.

    Its header is the first line with at least `needed` of the `expected` column keys.
    """
    if suffix_of(path) in (".parquet", ".pq"):
        return _read_parquet(path)
    text = read_text(path, LARGEST_FILE)
    skipped, separator = _find_header(text, expected, needed, path)
    try:
        cells = pd.read_csv(
            io.StringIO(text, newline=None),
            sep=separator,
            header=None,
            skiprows=skipped,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except ValueError as error:
        raise InputError(f"{path}: {str(error).strip()}. Quote values that hold {separator!r}.") from error
    cells = cells.fillna("").apply(lambda column: column.str.strip())
    cells.index = pd.RangeIndex(skipped + 1, skipped + 1 + len(cells), name="line")
    header = cells.iloc[0]
    # Files that were joined end to end repeat their header.
    rows = cells[(cells != "").any(axis=1) & (cells != header).any(axis=1)]
    rows = rows.set_axis(header.tolist(), axis=1).loc[:, (header != "").to_numpy()]
    if rows.columns.has_duplicates:
        raise InputError(
            f"{path} has two columns called {a_few(rows.columns[rows.columns.duplicated()])}. Keep one."
        )
    return rows


def _find_header(text: str, expected: Collection[str], needed: int, path: Path) -> tuple[int, str]:
    lines = re.split(r"\r\n?|\n", text[:1_000_000], maxsplit=HEADER_WITHIN)[:HEADER_WITHIN]
    for number, line in enumerate(lines):
        separator = max(",;\t|", key=line.count)
        if sum(column_key(cell) in expected for cell in line.split(separator)) >= needed:
            return number, separator
    raise InputError(
        f"{path} starts with {lines[0][:80]!r} and has no header that names its columns. Add one, "
        "such as file_name,xmin,ymin,xmax,ymax,label for boxes or file_name,weather for tags."
    )


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with connect() as connection:
            table = connection.read_parquet(literal_path(path.absolute()), hive_partitioning=False)
            if table.shape[0] > MOST_ROWS:
                raise InputError(f"{path} is over the limit of {MOST_ROWS:,} rows. Split it.")
            return table.df()
    except duckdb.Error as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}. Export it again.") from error
