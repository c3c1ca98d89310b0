"""Hugging Face's detection data sets: a row per image, with its picture and its `objects`."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from detviz._support.columns import as_name, as_objects, lookup, refuse
from detviz._support.loading import connect, literal_path, parse_json_lines, read_bytes
from detviz.data.annotations import Annotations, Request
from detviz.data.images.stores import FolderImages, FunctionImages
from detviz.data.readers import headings
from detviz.data.readers.box_columns import is_scalar
from detviz.data.readers.folders import SPLITS, Listing
from detviz.data.readers.outputs import as_found, is_one_image
from detviz.data.readers.per_image import gather, named_images
from detviz.data.readers.table import read_table
from detviz.data.tables import Classes
from detviz.errors import InputError, Message, a_few, remedy

__all__ = [
    "has_row_per_image",
    "holds_many_boxes",
    "is_dataset",
    "read_dataset",
    "read_folder",
    "read_frame_of_images",
    "read_parquet",
    "read_rows",
]

PICTURES_AT_ONCE = 100  # the rows in one group of the Hub's Parquet files
_SHARD = re.compile(r"(?:.*/)?(\w+)-\d+-of-\d+[^/]*\.parquet")

Picture = Callable[[int], Any]  # from a row to its file's bytes or path


def is_dataset(source: Any) -> bool:
    """Whether this is a `Dataset` of Hugging Face's, or a `DatasetDict` of them."""
    return hasattr(source, "column_names") and hasattr(source, "with_format")


def read_dataset(source: Any, request: Request) -> Annotations:
    if isinstance(source, Mapping):
        split, notices = _choose_split(list(source), request)
        dataset = read_dataset(source[split], replace(request, split=None))
        return replace(dataset, notices=(*notices, *dataset.notices))
    if request.split is not None or not hasattr(source, "num_rows"):
        fix = (
            remedy("Give {split} only with a DatasetDict")
            if request.split
            else "Load it without streaming=True"
        )
        raise InputError(f"{request.label} cannot be read as it is. ", fix, ".")
    table, features = source.with_format("arrow")[:], source.features.to_dict()  # this copies no picture
    column = next((name for name, kind in features.items() if _is_picture(kind)), None)
    rows = table.drop_columns([column] if column else []).to_pylist()
    if rows and not holds_many_boxes(rows[0]):
        return read_table(pd.DataFrame(rows, dtype=object), request)
    if column is None:
        return read_rows(rows, request, features)

    def picture(row: int) -> Any:
        stored = table[column][row].as_py()
        return stored["bytes"] or stored["path"]

    paths = table.select([column]).flatten()[f"{column}.path"].to_pylist()
    return read_rows(_with_paths(rows, paths), request, features, picture)


def holds_many_boxes(row: Mapping[Any, Any]) -> bool:
    """Whether a table's row is an image with its objects. One object's row may have a `masks` or `boxes`."""
    return is_one_image({key: cell for key, cell in row.items() if _is_nested(cell)})


def _is_nested(cell: Any) -> bool:
    if isinstance(cell, Mapping):
        return headings.heading_for(headings.BOX, cell) is not None
    return isinstance(cell, list | np.ndarray) and not any(map(is_scalar, cell[:1]))


def read_frame_of_images(frame: pd.DataFrame, request: Request) -> Annotations:
    """What `to_pandas` or `read_parquet` makes of such a data set."""
    rows = frame.to_dict("records")
    column = next((key for key, cell in rows[0].items() if isinstance(cell, dict) and "bytes" in cell), None)
    if column is None:
        return read_rows(rows, request)
    stored = [row.pop(column) or {} for row in rows]
    rows = _with_paths(rows, [each.get("path") for each in stored])
    return read_rows(
        rows, request, picture=(lambda row: stored[row]["bytes"]) if stored[0]["bytes"] else None
    )


def has_row_per_image(path: Path) -> bool:
    """Whether a Parquet file's rows hold many boxes each."""
    try:
        with connect() as connection:
            table = _open(connection, [path])
            kinds = dict(zip(table.columns, map(str, table.types), strict=True))
    except duckdb.Error:
        return False
    nested: dict[str, Any] = {
        name: [[]] for name, kind in kinds.items() if re.search(r"(\]|\))\[\d*\]$|^STRUCT.*\]\[", kind)
    }
    return is_one_image(nested)


def read_folder(listing: Listing, request: Request) -> Annotations | None:
    """One split's Parquet files, named as on the Hub, or pictures with their `metadata`; else None."""
    if {"state.json", "dataset_dict.json"} & set(listing.names) and listing.having(".arrow").names:
        raise InputError(f"{listing.folder} is from save_to_disk. Pass what datasets.load_from_disk returns.")
    if "metadata.jsonl" in listing.names:
        path = listing.folder / "metadata.jsonl"
        rows = parse_json_lines(read_bytes(path), path)
        if rows and isinstance(rows[0], Mapping) and is_one_image(rows[0]):
            return read_rows(rows, replace(request, label=str(path))).with_image_source(
                FolderImages(path.parent)
            )
    by_split: dict[str, list[Path]] = {}
    for name in listing.having(".parquet").names:
        if named := _SHARD.fullmatch(name):
            by_split.setdefault(named[1], []).append(listing.folder / name)
    if not by_split:
        return None
    split, notices = _choose_split(list(by_split), request)
    dataset = read_parquet(by_split[split], request)
    return replace(dataset, notices=(*notices, *dataset.notices))


def read_parquet(paths: Sequence[Path], request: Request) -> Annotations:
    """The pictures stay in the files until they are shown. A path in place of a picture is only a name."""
    try:
        with connect() as connection:
            table = _open(connection, paths)
            kinds = zip(table.columns, map(str, table.types), strict=True)
            column = next((name for name, kind in kinds if kind.startswith("STRUCT(bytes BLOB")), None)
            names = [name for name in table.columns if name != column]
            values = table.select(*map(_quoted_column, names)).fetchall()
            stored = [] if column is None else table.select(f"{_quoted_column(column)}.path").fetchall()
            features = _features(connection, paths[0])
        rows = [dict(zip(names, row, strict=True)) for row in values]
        picture = None if column is None or not rows else _parquet_pictures(paths, column)
        picture = picture if picture and picture(0) else None
    except duckdb.Error as error:
        raise InputError(f"{request.label} cannot be read as Parquet: {error}. Export it again.") from error
    return read_rows(_with_paths(rows, [path for (path,) in stored]), request, features, picture)


def read_rows(
    rows: Sequence[Any], request: Request, features: Any = None, picture: Picture | None = None
) -> Annotations:
    """A `bbox` is left, top, width and height. `features` may name the classes."""
    found = [
        as_found(row, f"{request.label}, row {number}", request.geometry, bbox="xywh")
        for number, row in enumerate(rows, 1)
    ]
    images = named_images(found, request.label)
    if images.id is None and images.file_name is None:
        images = replace(images, id=np.arange(len(images)))
    dataset = replace(gather(found, images, request.label, request.geometry), format="Hugging Face")
    if (names := _class_names(features)) and dataset.classes.name is None:
        dataset = _with_classes(dataset, names)
    if picture is None or request.image_source is not None:
        return dataset
    key = "file_name" if dataset.images.id is None else "id"
    row_of = {name: row for row, name in enumerate(getattr(dataset.images, key).tolist())}
    return dataset.with_image_source(FunctionImages(lambda record: picture(row_of[record[key]])))


def _choose_split(present: list[str], request: Request) -> tuple[str, tuple[str, ...]]:
    if request.split is not None:
        spellings = next((same for same in SPLITS.values() if request.split in same), ())
        if split := next((name for name in (request.split, *spellings) if name in present), None):
            return split, ()
        raise InputError(f"{request.label} has no split {request.split!r}; it has {a_few(present)}.")
    split = next((name for same in SPLITS.values() for name in same if name in present), present[0])
    notice = Message(f"Read the {split!r} split of {request.label}; ", remedy("{split} chooses another."))
    return split, (notice,) if len(present) > 1 else ()


def _is_picture(feature: Any) -> bool:
    return isinstance(feature, dict) and feature.get("_type") == "Image"


def _with_paths(rows: list[Any], paths: list[Any]) -> list[Any]:
    """A picture's own path names it, unless the row has a name or the paths do not tell the rows apart."""
    if not paths or not all(paths) or len(set(paths)) < len(paths):
        return rows
    return [{**row, "path": row.get("path", path)} for row, path in zip(rows, paths, strict=True)]


def _class_names(feature: Any, key: str = "") -> list[str] | None:
    """The names of the `ClassLabel` that holds the objects' classes, wherever in the features it is."""
    if isinstance(feature, list):
        return _class_names(feature[0], key) if feature else None
    if not isinstance(feature, dict):
        return None
    if feature.get("_type") == "ClassLabel":
        return feature.get("names") if headings.column_key(key) in headings.CLASS else None
    if isinstance(feature.get("_type"), str):
        return _class_names(feature.get("feature"), key)
    # A label of the whole image is no list, and the preferred key is the one that was read.
    keys = [
        name for name in feature if key or not isinstance(feature[name], dict) or "names" not in feature[name]
    ]
    ordered = [*headings.headings_for((*headings.CLASS_ID, *headings.CLASS), keys)[:1]]
    ordered += [name for name in keys if headings.column_key(name) not in headings.CLASS]
    return next(filter(None, (_class_names(feature[name], name) for name in ordered)), None)


def _with_classes(dataset: Annotations, names: list[str]) -> Annotations:
    ids = np.arange(len(names))
    stated = np.empty(0, np.int64) if dataset.classes.id is None else dataset.classes.id
    label = lookup(ids, stated)[dataset.boxes.label]
    if (label < 0).any():
        row = int(label.argmin())
        fix = f"the data set names {len(names)} classes, counted from 0. Correct it"
        refuse(dataset.origin(row), "the class", stated[dataset.boxes.label[row]], fix)
    classes = Classes(ids, as_objects([as_name(name) for name in names]))
    return replace(dataset, classes=classes, boxes=replace(dataset.boxes, label=label))


def _open(connection: Any, paths: Sequence[Path], **options: bool) -> Any:
    files = [literal_path(path.absolute()) for path in paths]
    return connection.read_parquet(files, hive_partitioning=False, **options)


def _quoted_column(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _features(connection: Any, path: Path) -> Any:
    query = "SELECT value FROM parquet_kv_metadata($path) WHERE key = 'huggingface'::BLOB"
    stated = connection.execute(query, {"path": literal_path(path.absolute())}).fetchone()
    try:
        return json.loads(stated[0])["info"]["features"]
    except (KeyError, TypeError, ValueError):
        return None


def _parquet_pictures(paths: Sequence[Path], column: str) -> Picture:
    with connect() as connection:
        ends = np.cumsum([_open(connection, [path]).shape[0] for path in paths])

    @lru_cache(maxsize=2)
    def group(file: int, first: int) -> list[tuple[Any]]:
        with connect() as connection:
            table = _open(connection, [paths[file]], file_row_number=True)
            wanted = table.filter(f"file_row_number BETWEEN {first} AND {first + PICTURES_AT_ONCE - 1}")
            return list(wanted.select(f"{_quoted_column(column)}.bytes").fetchall())

    def picture(row: int) -> Any:
        file = int(np.searchsorted(ends, row, "right"))
        place = row - int(ends[file - 1] if file else 0)
        return group(file, place - place % PICTURES_AT_ONCE)[place % PICTURES_AT_ONCE][0]

    return picture
