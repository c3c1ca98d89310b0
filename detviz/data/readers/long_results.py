"""Long lists of COCO results, straight into columns: no Python object is made for a row."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from detviz.data.columns import as_boxes, as_numbers, refuse
from detviz.data.dataset import Dataset, Origin, Request
from detviz.data.loading import LARGEST_FILE, MEGABYTE, connect, literal_path
from detviz.data.readers.coco import results_from_columns
from detviz.data.tables import Boxes

__all__ = ["read_result_array", "read_result_file"]

WORTHWHILE = MEGABYTE // 2  # a shorter file is parsed before DuckDB has started
PIECE = 12 * MEGABYTE
MOST_THREADS = 8
_BETWEEN_ENTRIES = re.compile(rb'\}\s*(,)\s*\{\s*"')
_QUERY = """
    SELECT * EXCLUDE bbox, bbox[1] AS x, bbox[2] AS y, bbox[3] AS w, bbox[4] AS h
    FROM read_json($path, format = 'array', columns = $columns, hive_partitioning = false)
"""

Columns = dict[str, NDArray[Any]]


def read_result_file(path: Path, request: Request) -> Dataset | None:
    """The file's results, or None unless every entry is regular; the general reader then names the fault."""
    try:
        types = _column_types(path)
        if types is None:
            return None
        pieces = _read_pieces(path, types)
    except (duckdb.Error, OSError, ValueError):
        return None
    columns = {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}
    return _from_arrays(columns, columns.pop("bbox"), columns.pop("score"), Origin(request.label))


def read_result_array(array: NDArray[Any], request: Request) -> Dataset:
    """pycocotools' rows of image id, x, y, width, height, score and class id."""
    origin = Origin(request.label, "row")
    array = array.reshape(0, 7) if array.size == 0 else array
    if array.shape[1:] != (7,) or array.dtype.kind not in "fiu":
        fix = "give N x 7 numbers: image_id, x, y, width, height, score, category_id"
        refuse(request.label, "the array's shape", array.shape, fix)
    if array.dtype in (np.float16, np.float32) and (array[:, 0] > 2 << np.finfo(array.dtype).nmant).any():
        fix = "it cannot hold image ids this large exactly. Use float64, or a DataFrame with integer ids"
        refuse(request.label, "the array's type", str(array.dtype), fix)
    columns = {"image_id": array[:, 0], "category_id": array[:, 6]}
    return _from_arrays(columns, np.array(array[:, 1:5], float, order="C"), array[:, 5].astype(float), origin)


def _from_arrays(columns: Columns, xywh: NDArray[Any], score: NDArray[Any], origin: Origin) -> Dataset:
    if not (np.isfinite(xywh).all() and np.isfinite(score).all()):
        as_boxes(xywh, origin)  # one of these two raises, naming the row
        as_numbers(score, "the score", origin)
    unplaced = np.zeros(len(xywh), np.int32)
    return results_from_columns(columns, Boxes(unplaced, unplaced, xywh, score=score), origin)


def _column_types(path: Path) -> dict[str, str] | None:
    """DuckDB's types for the file, if it looks like a long and complete list of results."""
    if not WORTHWHILE < path.stat().st_size <= LARGEST_FILE:
        return None
    with path.open("rb") as file:
        head = file.read(65536)
        file.seek(-256, os.SEEK_END)
        tail = file.read()
    # DuckDB accepts a list that is cut off between two entries.
    if not (re.match(rb"\s*\[\s*\{", head) and b'"bbox"' in head and re.search(rb"\}\s*\]\s*$", tail)):
        return None
    types = {"bbox": "DOUBLE[4]", "score": "DOUBLE"}
    for name in ("image_id", "category_id"):
        # Numbers are read as floats, because DuckDB would round an id of 1.6 to an integer.
        types[name] = "VARCHAR" if re.search(rb'"%b"\s*:\s*"' % name.encode(), head) else "DOUBLE"
    return types | {
        name: "VARCHAR" for name in ("file_name", "category_name") if f'"{name}"'.encode() in head
    }


def _read_pieces(path: Path, types: dict[str, str]) -> list[Columns]:
    """DuckDB gives one JSON list one thread, so a long one is copied out as shorter lists, a few at a time.

    A cut that only seems to lie between two entries leaves a piece that is not JSON, and so raises.
    """
    cuts = _cuts(path)
    with connect() as connection:
        if len(cuts) == 1:
            return [_query(connection, path, types)]

        def read_piece(start: int, end: int | None) -> Columns:
            piece = Path(scratch) / f"{start}.json"
            _copy_as_list(path, start, end, piece)
            with connection.cursor() as cursor:
                columns = _query(cursor, piece, types)
            piece.unlink()
            return columns

        threads = min(os.cpu_count() or 1, MOST_THREADS)
        with TemporaryDirectory(prefix="detviz-") as scratch, ThreadPoolExecutor(threads) as pool:
            return list(pool.map(read_piece, cuts, [*cuts[1:], None]))


def _cuts(path: Path) -> list[int]:
    """Where pieces start: at 0, and at commas between entries."""
    size, cuts = path.stat().st_size, [0]
    with path.open("rb") as file:
        while (start := cuts[-1] + PIECE) < size - PIECE // 4:
            file.seek(start)
            if not (found := _BETWEEN_ENTRIES.search(file.read(65536))):
                break
            cuts.append(start + found.start(1))
    return cuts


def _copy_as_list(source: Path, start: int, end: int | None, target: Path) -> None:
    with source.open("rb") as file, target.open("wb") as copy:
        if start:
            file.seek(start + 1)
            copy.write(b"[")
        while block := file.read(MEGABYTE if end is None else min(MEGABYTE, end - file.tell())):
            copy.write(block)
        if end is not None:
            copy.write(b"]")


def _query(connection: duckdb.DuckDBPyConnection, path: Path, types: dict[str, str]) -> Columns:
    query = connection.execute(_QUERY, {"path": literal_path(path.absolute()), "columns": types})
    columns: dict[str, Any] = query.fetchnumpy()
    if any(np.ma.is_masked(column) for column in columns.values()):
        raise ValueError("an entry lacks a field")
    ids = [columns[name] for name in ("image_id", "category_id") if types[name] == "DOUBLE"]
    if not all(-(2**53) < column.min() <= column.max() < 2**53 for column in ids):
        raise ValueError("an id is too large for a float")
    columns["bbox"] = np.stack([columns.pop(name) for name in "xywh"], axis=1)
    return columns
