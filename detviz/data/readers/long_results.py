"""Long lists of COCO results, straight into columns: no Python object is made for a row."""

import json
import mmap
import re
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import get_ident
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, refuse
from detviz._support.loading import LARGEST_FILE, MEGABYTE, connect, literal_path
from detviz._support.threads import in_parallel
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.readers.coco import SHAPE_KEYS, Columns, results_from_columns
from detviz.data.readers.headings import CORNERS
from detviz.data.readers.long_lists import Span, as_lines, spans
from detviz.engine.ragged import Ragged
from detviz.geometry import GEOMETRIES, MASK, Geometry, Shapes
from detviz.geometry.mask_column import Masks, check_rle_sizes

__all__ = ["read_result_array", "read_result_file"]

WORTHWHILE = MEGABYTE // 4  # a shorter file is parsed before DuckDB has planned its query
PIECE = 8 * MEGABYTE
LONGEST_ENTRY = MEGABYTE // 4
_SQL_TYPES = {bool: "BOOLEAN", int: "DOUBLE", float: "DOUBLE", str: "VARCHAR"}
# DuckDB would read an id of `true` as 1 and round one of 1.6, so an id comes as text and is cast to a float.
_NUMERIC_ID = "TEXT"
_BOX = "DOUBLE[4]"
_RLE = "STRUCT(size DOUBLE[2], counts VARCHAR)"
_GATHERED = {
    _NUMERIC_ID: ["list({0}::DOUBLE)"],
    "[]": ["flatten(list({0}::DOUBLE[]))"],
    _RLE: [
        "list({0}.size[2])",
        "list({0}.size[1])",
        "list(strlen({0}.counts))",
        "encode(string_agg({0}.counts, ''))",
    ],
}


def read_result_file(path: Path, request: Request) -> Annotations | None:
    """The file's results, or None unless all entries are alike; the general reader then names the fault."""
    try:
        pieces = _read_pieces(path, GEOMETRIES[request.geometry])
        if any(piece.keys() != pieces[0].keys() for piece in pieces):
            return None
        names = list(pieces[0])
        joined = in_parallel(
            lambda name: _joined([piece.pop(name) for piece in pieces]),
            names,
            rows=sum(len(piece["score"]) for piece in pieces),
        )
    except (duckdb.Error, OSError, ValueError, RecursionError):
        return None
    return results_from_columns(
        Columns(zip(names, joined, strict=True)), Origin(request.label), request.geometry
    )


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
    numbers = {"bbox": np.array(array[:, 1:5], float, order="C"), "score": array[:, 5]}
    return results_from_columns(
        Columns(numbers, image_id=array[:, 0], category_id=array[:, 6]), origin, request.geometry
    )


def _read_pieces(path: Path, geometry: Geometry) -> list[dict[str, Any]]:
    """DuckDB gives one JSON list one thread, and reads lines quicker, so pieces are copied out as lines."""
    with _mapped(path) as text:
        is_whole = re.match(rb"\s*\[\s*\{", text[:256]) and re.search(rb"\}\s*\]\s*$", text[-256:])
        if not (is_whole and WORTHWHILE < len(text) <= LARGEST_FILE):
            raise ValueError("this is no long list")
        pieces = spans(text, min(PIECE, max(len(text) // 2, MEGABYTE)))

    def read_piece(span: Span) -> dict[str, Any]:
        piece = Path(scratch) / f"{get_ident()}.json"  # overwriting a file is quicker than making one
        piece.touch()
        text = _mapped(path)  # afresh, so that the pages already copied do not count as this process's memory
        types = _column_types(text, span, geometry)
        with piece.open("r+b") as copy:
            copy.writelines(as_lines(text, span))
            copy.truncate()
        return _query(piece, types, geometry)

    with TemporaryDirectory(prefix="detviz-") as scratch:
        return in_parallel(read_piece, pieces)


def _column_types(text: mmap.mmap, span: Span, geometry: Geometry) -> dict[str, str]:
    """DuckDB's types for the keys of a piece's first entry, which the others must have too."""
    start = text.find(b"{", *span)
    entry, _ = json.JSONDecoder().raw_decode(text[start : start + LONGEST_ENTRY].decode(errors="ignore"))
    types = {}
    for key, value in entry.items():
        if key in SHAPE_KEYS and key not in geometry.keys:
            continue
        if isinstance(value, list) and value and all(type(number) in (int, float) for number in value):
            types[key] = f"DOUBLE[{len(value)}]"
        elif key.endswith("_id") and type(value) in (int, float):
            types[key] = _NUMERIC_ID
        else:
            types[key] = (
                _RLE if key in MASK.keys and isinstance(value, dict) else _SQL_TYPES.get(type(value), "")
            )
    needed = {"image_id", "category_id", "score", *(geometry.keys[:1] or types.keys() & CORNERS or ["bbox"])}
    if not (needed <= types.keys() and all(types.values()) and types.get("bbox", _BOX) == _BOX):
        raise ValueError("the entries are not plain results")
    return types


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _query(path: Path, types: dict[str, str], geometry: Geometry) -> dict[str, Any]:
    """Each column comes as one list, since a list or text for each entry would be a Python object.

    The database has one thread, so its aggregates keep the file's order.
    """
    parts = {
        key: _GATHERED.get("[]" if kind.endswith("]") else kind, ["list({0})"]) for key, kind in types.items()
    }
    selected = [part.format(f"(#{number})") for number, own in enumerate(parts.values(), 1) for part in own]
    query = f"""
        SELECT count(*), {", ".join(f"{part} AS c{number}" for number, part in enumerate(selected))}
        FROM read_json($path, format = 'newline_delimited', columns = $columns, hive_partitioning = false)
    """
    with connect() as connection:
        arguments = {"path": literal_path(path.absolute()), "columns": types}
        columns: Any = connection.execute(query, arguments).fetchnumpy()
    count, *fetched = (rows[0] for rows in columns.values())
    if any(np.ma.is_masked(column) for column in fetched):
        raise ValueError("an entry lacks a key")
    remaining = iter(fetched)
    return {
        key: _column(key, types[key], list(islice(remaining, len(own))), count, geometry)
        for key, own in parts.items()
    }


def _column(key: str, kind: str, parts: list[Any], count: int, geometry: Geometry) -> Any:
    if kind == _RLE:
        width, height, lengths, letters = parts
        check_rle_sizes(size := np.column_stack([width, height]), str)
        counts = Ragged.of(np.require(np.frombuffer(letters, np.uint8), requirements="W"), lengths)
        return Masks.of_rle(counts, size.astype(np.int64), str)
    if not kind.endswith("]"):
        return _whole(parts[0]) if kind == _NUMERIC_ID else parts[0]
    rows = parts[0].reshape(count, int(kind[len("DOUBLE[") : -1]))  # which fails if an entry lacks its list
    if key in geometry.keys:
        return geometry.parse(rows, str)
    return rows if key in ("bbox", *CORNERS) else as_objects(rows.tolist())


def _whole(ids: NDArray[Any]) -> NDArray[np.int64]:
    if not (-(2**53) < ids.min() <= ids.max() < 2**53 and (ids == np.trunc(ids)).all()):
        raise ValueError("an id is a fraction, or too large for a float")
    return ids.astype(np.int64)


def _joined(parts: list[Any]) -> Any:
    return parts[0].concat(*parts[1:]) if isinstance(parts[0], Shapes) else np.concatenate(parts)
