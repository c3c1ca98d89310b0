"""The steps that several readers share: image tables, class tables and scores."""

from collections.abc import Collection, Sequence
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
    id_from_text,
)
from detviz.data.images.files import is_image
from detviz.data.tables import Classes, Images

__all__ = ["SCORE_NAMES", "as_scores", "as_sizes", "classes_of", "first_of", "images_of", "unknown_sizes"]

SCORE_NAMES = ("score", "scores", "confidence", "confidence-model", "conf")


def first_of(names: Sequence[str], present: Collection[Any]) -> str | None:
    return next((name for name in names if name in present), None)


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
    scores = as_numbers(values, "the score", where, optional=True)
    return None if np.isnan(scores).all() else scores


def images_of(keys: Values, where: Where) -> tuple[NDArray[np.int32], Images]:
    """Each row's image, and the image table, from a column of ids or of file names."""
    image, ids = distinct_ids(keys, "the image id", where)
    if ids.dtype == object and len(ids) and all(map(is_image, ids)):
        return image, Images(unknown_sizes(len(ids)), file_name=ids)
    return image, Images(unknown_sizes(len(ids)), id=ids)


def classes_of(
    labels: Values, where: Where, *, names: Values | None = None, declared: Sequence[str] = ()
) -> tuple[NDArray[np.int32], Classes]:
    """Each row's class, and the sorted class table, from a column of ids or of names.

    With `names`, rows have both. `declared` lists names that are classes even if no row has them.
    """
    label, keys = distinct_ids([*labels, *declared] if declared else labels, "the class", where)
    label = label[: len(labels)]
    if keys.dtype == object:
        merged, keys = distinct_ids([id_from_text(as_name(key)) for key in keys], "the class", where)
        label = merged[label]
    order = np.argsort(keys)
    label, keys = np.argsort(order).astype(np.int32)[label], keys[order]
    if names is None:
        return label, Classes(name=keys) if keys.dtype == object else Classes(id=keys)
    named = pd.Series(as_objects(names), dtype=object).groupby(label).first()
    return label, Classes(keys, as_objects([as_name(name) for name in named]))
