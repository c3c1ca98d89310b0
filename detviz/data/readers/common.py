"""The steps that several readers share: image tables, class tables and scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import (
    Values,
    Where,
    all_none,
    as_name,
    as_numbers,
    as_objects,
    distinct_ids,
    factorize,
    id_from_text,
    refuse,
)
from detviz.data.images.files import is_image
from detviz.data.invalid_boxes import NAN_SCORE
from detviz.data.tables import Classes, Images
from detviz.errors import InputError

__all__ = [
    "as_scores",
    "as_sizes",
    "classes_of",
    "images_of",
    "names_by_image",
    "unknown_sizes",
]


def unknown_sizes(count: int) -> NDArray[np.float64]:
    return np.full((count, 2), np.nan)


def as_sizes(widths: Values, heights: Values, where: Where) -> NDArray[np.float64]:
    """(n, 2) image sizes. Labelling tools write 0 for a size that they do not know."""
    sides = {"the image's width": widths, "the image's height": heights}
    size = np.column_stack([as_numbers(side, what, where, optional=True) for what, side in sides.items()])
    size[~(size >= 1).all(axis=1)] = np.nan
    return size


def as_scores(values: Values, where: Where) -> NDArray[np.float64] | None:
    """Scores, with NaN for those not given; None if no row has one."""
    if all_none(values):
        return None
    scores = as_numbers(values, "the score", where, optional=True, allow_nan=True)
    for row in np.flatnonzero(np.isnan(scores)).tolist():
        if not (values[row] is None or values[row] == ""):
            scores[row] = NAN_SCORE
    return None if np.isnan(scores).all() else scores


def images_of(keys: Values, where: Where) -> tuple[NDArray[np.int32], Images]:
    """Each row's image, and the image table, from a column of ids or of file names."""
    image, ids = distinct_ids(keys, "the image id", where)
    if ids.dtype == object and len(ids) and all(map(is_image, ids)):
        return image, Images(unknown_sizes(len(ids)), file_name=ids)
    return image, Images(unknown_sizes(len(ids)), id=ids)


def names_by_image(files: Values, image: NDArray[np.int32], count: int, where: Where) -> NDArray[np.object_]:
    """Each image's one file name, from a name on every row."""
    stated, names = as_objects(files), np.empty(count, object)
    names[image] = stated
    if (differs := names[image] != stated).any():
        row = int(differs.argmax())
        raise InputError(
            f"{where(row)}: {stated[row]!r} and {names[image[row]]!r} have one image id. Give each its own."
        )
    return names


def classes_of(
    labels: Values, where: Where, *, names: Values | None = None, declared: Sequence[str] = ()
) -> tuple[NDArray[np.int32], Classes]:
    """Each row's class, and the sorted class table, from a column of ids or of names.

    With `names`, rows have both. `declared` lists names that are classes even if no row has them.
    A row without a class gets -1, for `invalid_boxes` to judge.
    """
    cells = labels if isinstance(labels, np.ndarray) else as_objects(labels)
    if 0 < len(rows := np.flatnonzero(~pd.isna(cells))) < len(cells):
        label, names = np.full(len(cells), -1, np.int32), None if names is None else as_objects(names)[rows]
        label[rows], classes = classes_of(
            cells[rows], lambda row: where(rows[row]), names=names, declared=declared
        )
        return label, classes
    label, keys = distinct_ids([*labels, *declared] if declared else labels, "the class", where)
    label = label[: len(labels)]
    if keys.dtype == object:
        merged, keys = distinct_ids([id_from_text(as_name(key)) for key in keys], "the class", where)
        label = merged[label]
    order = np.argsort(keys)
    label, keys = np.argsort(order).astype(np.int32)[label], keys[order]
    if names is None:
        return label, Classes(name=keys) if keys.dtype == object else Classes(id=keys)
    return label, Classes(keys, _names_by_id(names, label, keys, where))


def _names_by_id(names: Values, label: NDArray[np.int32], ids: NDArray[Any], where: Where) -> NDArray[Any]:
    """Each class's one name. Rows may leave it out, and a class that none of them names goes by its id."""
    codes, distinct = factorize(names)
    merged, spelt = pd.factorize(
        as_objects(["" if pd.isna(name) is True else as_name(name) for name in distinct])
    )
    codes = merged.astype(np.int32)[codes]
    rows = np.flatnonzero((spelt != "")[codes])
    first = np.full(len(ids), -1)
    first[label[rows[::-1]]] = rows[::-1]
    if (differs := codes[rows] != codes[first[label[rows]]]).any():
        row = int(rows[differs.argmax()])
        other = int(first[label[row]])
        fix = f"{where(other)} calls that id {spelt[codes[other]]!r}. Give each id one name"
        refuse(where(row), f"the name of class {ids[label[row]]}", spelt[codes[row]], fix)
    return as_objects(
        [str(id_) if row < 0 else spelt[codes[row]] for id_, row in zip(ids, first, strict=True)]
    )
