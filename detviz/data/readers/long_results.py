"""Long lists of COCO results, straight into columns: no Python object is made for a row."""

import re
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from detviz.data.columns import as_boxes, as_numbers, refuse
from detviz.data.dataset import Dataset, Origin, Request
from detviz.data.loading import LARGEST_FILE, connect, literal_path
from detviz.data.readers.coco import results_from_columns
from detviz.data.tables import Boxes

__all__ = ["read_result_array", "read_result_file"]

WORTHWHILE = 500_000  # bytes; a shorter file is parsed before DuckDB has started
_QUERY = """
    SELECT * EXCLUDE bbox, bbox[1] AS x, bbox[2] AS y, bbox[3] AS w, bbox[4] AS h
    FROM read_json($path, format = 'array', columns = $columns, hive_partitioning = false)
"""


def read_result_file(path: Path, request: Request) -> Dataset | None:
    """The file's results, or None unless every entry is regular; the general reader then says what is not."""
    types = _column_types(path)
    if types is None:
        return None
    try:
        with connect() as connection:
            query = connection.execute(_QUERY, {"path": literal_path(path.absolute()), "columns": types})
            columns: dict[str, Any] = query.fetchnumpy()
    except duckdb.Error:
        return None
    if any(np.ma.is_masked(column) for column in columns.values()):
        return None
    # Ids are read as floats, because DuckDB would round 1.6 to an integer.
    ids = [columns[name] for name in ("image_id", "category_id") if types[name] == "DOUBLE"]
    if not all(-(2**53) < column.min() <= column.max() < 2**53 for column in ids):
        return None
    xywh = np.stack([columns.pop(name) for name in "xywh"], axis=1)
    return _from_arrays(columns, xywh, columns.pop("score"), Origin(request.label))


def read_result_array(array: NDArray[Any], request: Request) -> Dataset:
    """pycocotools' rows of image id, x, y, width, height, score and class id."""
    origin = Origin(request.label, "row")
    array = array.reshape(0, 7) if array.size == 0 else array
    if array.shape[1:] != (7,) or array.dtype.kind not in "fiu":
        fix = "give N x 7 numbers: image_id, x, y, width, height, score, category_id"
        refuse(request.label, "the array's shape", array.shape, fix)
    if array.dtype.kind == "f" and (np.abs(array[:, 0]) > 2.0 ** (np.finfo(array.dtype).nmant + 1)).any():
        fix = "it cannot hold image ids this large exactly. Use float64, or a DataFrame with integer ids"
        refuse(request.label, "the array's type", str(array.dtype), fix)
    columns = {"image_id": array[:, 0], "category_id": array[:, 6]}
    return _from_arrays(columns, np.array(array[:, 1:5], float, order="C"), array[:, 5].astype(float), origin)


def _from_arrays(columns: dict[str, Any], xywh: NDArray[Any], score: NDArray[Any], origin: Origin) -> Dataset:
    if not (np.isfinite(xywh).all() and np.isfinite(score).all()):
        as_boxes(xywh, origin)  # one of these two raises, naming the row
        as_numbers(score, "the score", origin)
    unplaced = np.zeros(len(xywh), np.int32)
    return results_from_columns(columns, Boxes(unplaced, unplaced, xywh, score=score), origin)


def _column_types(path: Path) -> dict[str, str] | None:
    """DuckDB's types for the file, if it looks like a long and complete list of results."""
    try:
        if not WORTHWHILE < path.stat().st_size <= LARGEST_FILE:
            return None
        with path.open("rb") as file:
            head = file.read(4096)
            file.seek(-256, 2)
            tail = file.read()
    except OSError:
        return None
    # DuckDB accepts a list that is cut off between two entries.
    if not (re.match(rb"\s*\[\s*\{", head) and b'"bbox"' in head and re.search(rb"\}\s*\]\s*$", tail)):
        return None
    types = {"bbox": "DOUBLE[4]", "score": "DOUBLE"}
    for name in ("image_id", "category_id"):
        types[name] = "VARCHAR" if re.search(rb'"%b"\s*:\s*"' % name.encode(), head) else "DOUBLE"
    return types | {
        name: "VARCHAR" for name in ("file_name", "category_name") if f'"{name}"'.encode() in head
    }
