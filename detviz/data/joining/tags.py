"""Facts about images, such as weather or camera, from image fields, a table, a file or a function."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_objects, id_from_text
from detviz._support.loading import parse_json, read_bytes, suffix_of
from detviz.data.annotations import Origin
from detviz.data.groups import as_categorical, is_simple
from detviz.data.images.files import is_image
from detviz.data.images.records import image_keys, image_names, image_record
from detviz.data.joining.classes import loose_name
from detviz.data.joining.images import find_images
from detviz.data.readers.common import images_of
from detviz.data.readers.frames import read_frame, with_decimals
from detviz.data.readers.headings import FILE_NAME, IMAGE, column_key
from detviz.data.tables import EvaluationData, Images
from detviz.errors import InputError, Option, a_few, remedy, unknown_name

__all__ = ["with_tags"]

Columns = dict[str, NDArray[np.object_]]
_KEY_COLUMNS = (*IMAGE, "id", "stem", "name")
_NAME_COLUMNS = (*FILE_NAME, "stem")


def with_tags(data: EvaluationData, tags: Any, split_by: Any, all_images: Images) -> EvaluationData:
    """Attach `tags`, and the image fields named in `split_by`, whose values become scopes.

    `all_images` is the ground truth's table, since tags may describe images that are not evaluated.
    """
    notices: list[str] = []
    given = {} if tags is None else _read_tags(tags, all_images, notices)
    if given:
        rows = pd.Index(image_keys(all_images)).get_indexer(pd.Index(data.image_ids))
        given = {name: column[rows] for name, column in given.items()}
    names = _names(split_by, default=given)
    available = data.images.fields | given
    for name in names:
        if name not in available:
            raise unknown_name("tag", name, available)
    columns = {name: _categorical(name, available[name]) for name in (*names, *given)}
    for name in names:
        if untagged := int(columns[name].isna().sum()):
            notices.append(f"{untagged:,} images have no {name!r} tag and are in none of its scopes.")
        if alike := _spelt_alike(columns[name].categories):
            notices.append(
                f"The {name!r} tag has separate values that differ only in spelling: {a_few(alike)}."
            )
    return replace(data, tags=columns, split_by=names, notices=(*data.notices, *notices))


def _names(split_by: Any, default: Iterable[str]) -> tuple[str, ...]:
    names = default if split_by is None else [split_by] if isinstance(split_by, str) else split_by
    listed = list(names) if np.iterable(names) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise InputError(
            Option("split_by"),
            f" is {split_by!r}; ",
            remedy("give a tag's name or a list of names, and values as {tags}."),
        )
    return tuple(dict.fromkeys(listed))


def _spelt_alike(values: Iterable[Any]) -> list[str]:
    """Such as "North" and "north". Values with digits are passed over, as "-5" is not "5"."""
    keys = {value: loose_name(value) for value in values if isinstance(value, str)}
    uses = Counter(keys.values())
    return [value for value, key in keys.items() if uses[key] > 1 and key.isalpha()]


def _categorical(name: str, column: NDArray[Any]) -> pd.Categorical:
    values = as_categorical(column)
    if nested := [value for value in column[values.isna()] if not is_simple(value)]:
        raise InputError(
            f"The tag {name!r} holds a {type(nested[0]).__name__}; give each image a value or a list."
        )
    return values


def _read_tags(tags: Any, images: Images, notices: list[str]) -> Columns:
    label = "tags"
    if isinstance(tags, str | os.PathLike):
        path, label = Path(tags).expanduser(), str(tags)
        tags = parse_json(read_bytes(path), path) if suffix_of(path) == ".json" else _read_table(path)
    if callable(tags):
        return _from_function(tags, images)
    if isinstance(tags, pd.Series):
        tags = tags.to_frame(tags.name or "tag")
    if isinstance(tags, list) and all(isinstance(row, Mapping) for row in tags):
        tags = pd.DataFrame(tags, dtype=object)
    if isinstance(tags, Mapping) and any(column_key(name) in _KEY_COLUMNS for name in tags):
        tags = pd.DataFrame({name: pd.Series(column, dtype=object) for name, column in tags.items()})
    if isinstance(tags, Mapping):
        return _from_mapping(tags, images, label, notices)
    if isinstance(tags, pd.DataFrame):
        return _from_table(tags, images, label, notices)
    raise InputError(f"{label} must be a table, a file, a dict or a function of an image's record.")


def _read_table(path: Path) -> pd.DataFrame:
    table = read_frame(path, _KEY_COLUMNS, needed=1).astype(object)
    for name in table:
        if column_key(name) not in _KEY_COLUMNS:
            table[name] = pd.Series(with_decimals(table[name].to_numpy(object)), table.index, object)
    typed = table.map(lambda cell: id_from_text(cell) if isinstance(cell, str) else cell)
    return typed.where(
        np.broadcast_to([column_key(name) not in _NAME_COLUMNS for name in table], table.shape), table
    )


def _from_function(function: Callable[[dict[str, Any]], Any], images: Images, name: str = "tag") -> Columns:
    keys, rows = image_keys(images), []
    for row, key in enumerate(keys.tolist()):
        record = image_record(images, keys, row)
        try:
            answer = function(record)
        except Exception as error:
            raise InputError(
                f"The tags function failed on image {key!r} with {error!r}. A record has {a_few(record, 12)}."
            ) from error
        rows.append(answer if isinstance(answer, Mapping) else {} if answer is None else {name: answer})
    return _by_column(rows)


def _by_column(rows: list[Mapping[Any, Any]]) -> Columns:
    names = dict.fromkeys(name for row in rows for name in row)
    return {str(name): as_objects([row.get(name) for row in rows]) for name in names}


def _from_mapping(tags: Mapping[Any, Any], images: Images, label: str, notices: list[str]) -> Columns:
    """Either `{image: {tag: value}}`, or `{tag: {image: value}}` with functions allowed as inner dicts."""
    if not tags:
        return {}
    if not all(isinstance(inner, Mapping | pd.Series) or callable(inner) for inner in tags.values()):
        raise InputError(f"{label}: write a dict of tags as {{'weather': {{image: 'fog', ...}}}}.")
    if (
        all(isinstance(inner, Mapping) for inner in tags.values())
        and ((rows := _rows(list(tags), images, label)) >= 0).any()
    ):
        return _spread(list(tags), rows, _by_column(list(tags.values())), images, label, notices)
    columns: Columns = {}
    for name, inner in tags.items():
        if callable(inner):
            columns |= _from_function(inner, images, str(name))
        else:
            values = {str(name): as_objects([value for _, value in inner.items()])}
            keys = list(inner.keys())
            columns |= _spread(keys, _rows(keys, images, label), values, images, label, notices)
    return columns


def _from_table(table: pd.DataFrame, images: Images, label: str, notices: list[str]) -> Columns:
    """Rows are found by a column of file names, else by one of ids, else by the index."""
    if table.columns.has_duplicates:
        raise InputError(f"{label} repeats a heading among {a_few(table.columns, 12)}. Keep one of each.")
    keys = [name for name in table.columns if column_key(name) in _KEY_COLUMNS]
    if not keys and isinstance(table.index, pd.RangeIndex) and table.index.name is None:
        raise InputError(f"{label} has {a_few(table.columns)}; add an image_id or file_name column.")
    names = [name for name in keys if _holds_file_names(name, table[name])]
    certain = [name for name in keys if column_key(name) != "name" or name in names] or keys
    choices: dict[Any, list[Any]] = {name: table[name].tolist() for name in certain}
    choices = choices or {table.index.name: table.index.tolist()}
    by_name = images.file_name is not None
    if by_name and names:  # a plain "id" beside them is as likely the sheet's own row number
        choices = {
            name: values for name, values in choices.items() if column_key(name) != "id" or name in names
        }
    rows = {
        name: _rows(values, images, label, by_name=by_name and _holds_file_names(name, values))
        for name, values in choices.items()
    }
    found = {name: int((each >= 0).sum()) for name, each in rows.items()}
    best = max(choices, key=lambda name: (by_name and name in names and found[name] > 0, found[name]))
    columns = {str(name): as_objects(table[name].tolist()) for name in table.columns if name not in certain}
    return _spread(choices[best], rows[best], columns, images, label, notices)


def _holds_file_names(heading: Any, values: Iterable[Any]) -> bool:
    return column_key(heading) in _NAME_COLUMNS or all(isinstance(v, str) and is_image(v) for v in values)


def _rows(keys: list[Any], images: Images, label: str, *, by_name: bool = False) -> NDArray[np.int32]:
    """Each key's row among the images, or -1. With `by_name`, a bare number is a file's stem and no id."""
    if by_name:
        images = replace(images, id=None)
    else:
        keys = [id_from_text(key) if isinstance(key, str) else key for key in keys]
    codes, named = images_of(keys, Origin(label, "row"))
    return find_images(images, named, label)[0][codes]


def _spread(
    keys: list[Any], rows: NDArray[np.int32], columns: Columns, images: Images, label: str, notices: list[str]
) -> Columns:
    """From one value per key to one per image. `rows` are the keys' images."""
    known = rows >= 0
    if not known.any():
        raise InputError(
            f"{label} names none of the ground truth's images: it has {a_few(keys, 3)}, and the ground "
            f"truth has {a_few(image_names(images).tolist(), 3)}. Name images by id or by file name."
        )
    if not known.all():
        notices.append(f"Skipped the tags of {(~known).sum():,} images that the ground truth lacks.")
    spread = {name: np.full(len(images), None, object) for name in columns}
    for name, values in columns.items():
        spread[name][rows[known]] = values[known]
        for index in np.flatnonzero(known).tolist():
            if str(value := values[index]) != str(other := spread[name][rows[index]]):
                raise InputError(
                    f"{label}: image {keys[index]!r} has both {value!r} and {other!r} as {name!r}. Keep one."
                )
    return spread
