"""CSV and Parquet files as DataFrames, with the untidiness of spreadsheets removed."""

import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import refuse
from detviz._support.loading import LARGEST_FILE, connect, literal_path, read_text, suffix_of
from detviz.data.readers.headings import column_key
from detviz.data.readers.other_formats import check_is_not_other_text
from detviz.errors import InputError, a_few

__all__ = ["TABLE_SUFFIXES", "as_pandas", "has_header", "read_frame", "with_decimals"]

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")
HEADER_WITHIN = 30  # lines
MOST_ROWS = 200_000_000
_GROUPED = re.compile(r"-?(?:[1-9]\d{0,2}(?:\.\d{3})*|0)(?:,\d+)?")
_DECIMAL_POINT = re.compile(r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"^-?(0,\d+|\d+,(\d\d?|\d{4,}))$", re.MULTILINE)
_NO_VALUE = re.compile(r"|nan|n/?a|null|none|-|#[a-z/0]+[!?]?", re.IGNORECASE)
_NUMBER_WITH = {  # by its decimal mark; the other mark or a space may part its thousands
    mark: re.compile(
        rf"[-+]?(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{other}\s]\d{{3}})+)(?:[{mark}]\d+)?(?:[eE][-+]\d+)?"
    )
    for mark, other in (".,", ",.")
}


def with_decimals(column: NDArray[np.object_]) -> NDArray[np.object_]:
    """Cells of text as numbers if they are measurements, so that they sort and go into bins.

    Whole numbers, versions such as 1.1 beside 1.10, and commas that could mark thousands stay as they are.

    >>> [with_decimals(np.array(cells, object)).tolist() for cells in (["1 200,5", "n/a"], ["1,200", "8"])]
    [[1200.5, None], ['1,200', '8']]
    """
    if pd.api.types.infer_dtype(column) != "string":
        return column
    texts = {cell for cell in column.tolist() if isinstance(cell, str) and not _NO_VALUE.fullmatch(cell)}
    marks = [mark for mark, number in _NUMBER_WITH.items() if all(map(number.fullmatch, texts))]
    if not marks or not any(marks[0] in text for text in texts):
        return column
    numbers = {text: float(re.sub(rf"[^-+\deE{marks[0]}]", "", text).replace(",", ".")) for text in texts}
    if len(set(numbers.values())) < len(texts):
        return column
    return np.array([numbers.get(cell) for cell in column.tolist()], object)


def as_pandas(source: Any) -> Any:
    """A Polars or Arrow table as a DataFrame; anything else as it is."""
    return source.to_pandas() if hasattr(source, "columns") and hasattr(source, "to_pandas") else source


def read_frame(path: Path, expected: Collection[str], *, needed: int) -> pd.DataFrame:
    """A table file. A CSV's cells stay text, and its index is the line number.

    Its header is the first line with at least `needed` of the `expected` column keys.
    """
    if suffix_of(path) in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix_of(path) in (".xlsx", ".xls", ".xlsm", ".ods", ".numbers"):
        raise InputError(f"{path} is a workbook, which detviz does not read. Save its sheet as CSV.")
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
    return _without_thousands_points(rows, expected, separator, path)


def has_header(path: Path, expected: Collection[str], *, needed: int) -> bool:
    """Whether a text file is a table, as `read_frame` would find."""
    return _header_in(read_text(path, LARGEST_FILE), expected, needed) is not None


def _without_thousands_points(
    rows: pd.DataFrame, expected: Collection[str], separator: str, path: Path
) -> pd.DataFrame:
    """Spreadsheets in much of Europe write 1200 as 1.200. The rest of the file must show that it is one."""
    sample = {str(heading): "\n".join(cells) for heading, cells in rows.head(1000).items()}
    grouped = [
        heading
        for heading, text in sample.items()
        if not _DECIMAL_POINT.search(text)
        and all(_GROUPED.fullmatch(cell) for cell in text.split())
        and rows[heading].str.contains(".", regex=False).any()
        and (rows[heading].str.fullmatch(_GROUPED.pattern) | (rows[heading] == "")).all()
    ]
    if not grouped:
        return rows

    def found(pattern: str, heading: str) -> pd.Series:
        return rows[heading].str.fullmatch(pattern)

    mixed = [heading for heading in grouped if found(r"-?\d+", heading).any()]
    # A program that writes decimals either pads all of them with zeros, or none.
    is_certain = separator != "," and bool(mixed) and any(found(r".*\.\d\d0", h).any() for h in grouped)
    is_certain |= any(found(r".*(,\d+|\.\d+\.\d+)", heading).any() for heading in grouped)
    if is_certain or any(_DECIMAL_COMMA.search(text) for text in sample.values()):
        return rows.assign(**{h: rows[h].str.replace(".", "", regex=False) for h in grouped})
    has_decimals = any(_DECIMAL_POINT.search(text) for text in sample.values())
    for heading in grouped if separator == ";" and not has_decimals else mixed:
        if column_key(heading) in expected and not found(r"-?\d{3}\..*", heading).any():
            line: Any = rows[heading].str.contains(".", regex=False).idxmax()
            fix = "its point could mark decimals or thousands. Write numbers as 1234 or 1.2345"
            refuse(f"{path}, line {line}", heading, rows[heading][line], fix)
    return rows


def _header_in(text: str, expected: Collection[str], needed: int) -> tuple[int, str] | None:
    """The lines before the header, and the separator."""
    lines = re.split(r"\r\n?|\n", text[:1_000_000], maxsplit=HEADER_WITHIN)[:HEADER_WITHIN]
    for number, line in enumerate(lines):
        separator = max(",;\t|", key=line.count)
        if sum(column_key(cell) in expected for cell in line.split(separator)) >= needed:
            return number, separator
    return None


def _find_header(text: str, expected: Collection[str], needed: int, path: Path) -> tuple[int, str]:
    if (found := _header_in(text, expected, needed)) is not None:
        return found
    check_is_not_other_text(text, path)
    first_line = (text[:80].splitlines() or [""])[0]
    raise InputError(
        f"{path} starts with {first_line!r} and has no header that names its columns. "
        "Add one, such as file_name,xmin,ymin,xmax,ymax,label for boxes or file_name,weather for tags."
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
