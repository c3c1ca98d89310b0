"""Long lists of COCO results, straight into columns: no Python object is made for a row."""

import mmap
import os
import re
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import get_ident
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_boxes, as_numbers, refuse
from detviz._support.loading import LARGEST_FILE, MEGABYTE, connect, literal_path
from detviz._support.threads import in_parallel
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.readers.coco import Columns, results_from_columns
from detviz.data.readers.long_lists import Span, as_list, spans
from detviz.data.tables import Boxes

__all__ = ["read_result_array", "read_result_file"]

WORTHWHILE = MEGABYTE // 4  # a shorter file is parsed before DuckDB has planned its query
PIECE = 8 * MEGABYTE
_FLAG_AS_ID = re.compile(rb'_id"\s*:\s*[tf]')
_QUERY = """
    SELECT * EXCLUDE bbox, bbox[1] AS x, bbox[2] AS y, bbox[3] AS w, bbox[4] AS h
    FROM read_json($path, format = 'array', columns = $columns, hive_partitioning = false)
"""


def read_result_file(path: Path, request: Request) -> Annotations | None:
    """The file's results, or None unless every entry is regular; the general reader then names the fault."""
    try:
        types = _column_types(path)
        if types is None:
            return None
        pieces = _read_pieces(path, types)
    except (duckdb.Error, OSError, ValueError):
        return None
    names = list(pieces[0])
    joined = in_parallel(lambda name: np.concatenate([piece.pop(name) for piece in pieces]), names)
    columns = dict(zip(names, joined, strict=True))
    return _from_arrays(columns, columns.pop("bbox"), columns.pop("score"), Origin(request.label))


def read_result_array(array: NDArray[Any], request: Request) -> Annotations:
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


def _from_arrays(columns: Columns, xywh: NDArray[Any], score: NDArray[Any], origin: Origin) -> Annotations:
    if not (np.isfinite(xywh).all() and np.isfinite(score).all()):
        as_boxes(xywh, origin)  # one of these two raises, naming the row
        as_numbers(score, "the score", origin)
    unplaced = np.zeros(len(xywh), np.int32)
    return results_from_columns(
        defaultdict(tuple, columns), Boxes(unplaced, unplaced, xywh, score=score), origin
    )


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
    """DuckDB gives one JSON list one thread, so a long one is copied out as shorter lists."""
    with _mapped(path) as text:
        pieces = spans(text, min(PIECE, max(len(text) // 2, MEGABYTE)))
        if len(pieces) == 1:
            _check_no_flags(text, pieces[0])
            return [_query(path, types)]

    def read_piece(span: Span) -> Columns:
        piece = Path(scratch) / f"{get_ident()}.json"  # overwriting a file is quicker than making one
        piece.touch()
        # Mapped afresh, so that the pages already copied do not count as this process's memory.
        with _mapped(path) as text, memoryview(text) as view, piece.open("r+b") as copy:
            _check_no_flags(text, span)
            copy.writelines(as_list(view, span))
            copy.truncate()
        return _query(piece, types)

    with TemporaryDirectory(prefix="detviz-") as scratch:
        return in_parallel(read_piece, pieces)


def _check_no_flags(text: mmap.mmap, span: Span) -> None:
    """DuckDB would read `true` as 1. The quicker searches nearly always spare the slower ones."""
    for letter, word in ((b"u", b"true"), (b"l", b"false")):
        if text.find(letter, *span) >= 0 and text.find(word, *span) >= 0 and _FLAG_AS_ID.search(text, *span):
            raise ValueError("an id is true or false")


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _query(path: Path, types: dict[str, str]) -> Columns:
    with connect() as connection:
        query = connection.execute(_QUERY, {"path": literal_path(path.absolute()), "columns": types})
        columns: dict[str, Any] = query.fetchnumpy()
    if any(np.ma.is_masked(column) for column in columns.values()):
        raise ValueError("an entry lacks a field")
    for name in (name for name in ("image_id", "category_id") if types[name] == "DOUBLE"):
        ids = columns[name]
        if not (-(2**53) < ids.min() <= ids.max() < 2**53 and (ids == np.trunc(ids)).all()):
            raise ValueError("an id is a fraction, or too large for a float")
        columns[name] = ids.astype(np.int64)
    columns["bbox"] = np.stack([columns.pop(name) for name in "xywh"], axis=1)
    return columns
