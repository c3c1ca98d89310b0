"""Slices of Parquet tables, which each worker reads for itself."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from detviz._support.files import PathLike
from detviz._support.loading import connect, literal_path
from detviz.data.readers.headings import FILE_NAME, IMAGE_ID, heading_for
from detviz.errors import InputError

__all__ = ["ParquetSlice", "parquet_shards"]


@dataclass(frozen=True)
class ParquetSlice:
    """The rows whose image is from `low` and below `high`. None leaves that end open."""

    path: Path
    column: str
    low: Any = None
    high: Any = None

    def read(self) -> pd.DataFrame:
        """Indexed by the rows' places in the file."""
        image, limits = duckdb.SQLExpression(_quoted(self.column)), duckdb.ConstantExpression(True)
        if self.low is not None:
            limits &= image >= duckdb.ConstantExpression(self.low)
        if self.high is not None:
            below = image < duckdb.ConstantExpression(self.high)
            # Rows without an image go to the first slice, whose reader names them.
            limits &= below | image.isnull() if self.low is None else below
        with connect() as connection:
            return (
                _table(connection, self.path)
                .filter(limits)
                .df()
                .set_index("file_row_number")
                .rename_axis(None)
            )


def parquet_shards(
    ground_truth: PathLike, predictions: PathLike, count: int
) -> list[tuple[ParquetSlice, ParquetSlice]]:
    """Cut two Parquet files into `count` pairs for `evaluate_shards`, each with about as many images.

    Only the ground truth's column of images is read here. In files that are sorted by image, a worker reads
    only its own part.
    """
    if not isinstance(count, int) or count < 1:
        raise InputError(f"count must be a whole number from 1; got {count!r}.")
    paths = [Path(path).expanduser().absolute() for path in (ground_truth, predictions)]
    with connect() as connection:
        tables = [_table(connection, path) for path in paths]
        for key in (*IMAGE_ID, *FILE_NAME):
            if all(columns := [heading_for((key,), table.columns) for table in tables]):
                break
        else:
            raise InputError(f"{paths[0]} and {paths[1]} share no column of images. Give both an image_id.")
        ids = [table.select(_quoted(column)) for table, column in zip(tables, columns, strict=True)]
        if len({str(each.types[0]) == "VARCHAR" for each in ids}) > 1:
            raise InputError(
                f"{columns[0]} is text in only one of {paths[0]} and {paths[1]}. Give both one type."
            )
        known = ids[0].distinct().df().iloc[:, 0].dropna().sort_values().tolist()
    cuts = [known[row] for row in sorted({len(known) * part // count for part in range(count)} - {0})]
    truth, found = map(ParquetSlice, paths, columns)
    return [
        (replace(truth, low=low, high=high), replace(found, low=low, high=high))
        for low, high in pairwise([None, *cuts, None])
    ]


def _table(connection: duckdb.DuckDBPyConnection, path: Path) -> duckdb.DuckDBPyRelation:
    try:
        return connection.read_parquet(literal_path(path), hive_partitioning=False, file_row_number=True)
    except duckdb.Error as error:
        raise InputError(
            f"{path} cannot be read as Parquet: {error}. Check the path, or export it again."
        ) from error


def _quoted(column: str) -> str:
    return '"{}"'.format(column.replace('"', '""'))
