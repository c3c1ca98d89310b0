"""How results depend on an object's size and on the company it keeps."""

import numpy as np
import pandas as pd

from detviz._support.caching import cached
from detviz._support.threads import in_parallel
from detviz.analysis.errors.error_types import ERROR_TYPES, error_counts
from detviz.analysis.ratios import mean_of_defined, ratio
from detviz.analysis.slices.attributes import SIZES, relative_sizes
from detviz.matching.matches import InRange, Matching, Pass
from detviz.matching.operating_point import View
from detviz.matching.scopes import Scope

__all__ = ["in_relative_sizes", "per_size", "recall_by", "size_ap"]


@cached
def size_ap(matching: Matching, scope: Scope) -> dict[str, float]:
    """mAP within each relative size."""
    passes = _size_passes(matching)
    ap = in_parallel(
        lambda one: mean_of_defined(one.score(scope.weights).ap), passes, rows=len(matching.score)
    )
    return dict(zip(SIZES, ap, strict=True))


@cached
def _size_passes(matching: Matching) -> list[Pass]:
    ranges = in_relative_sizes(matching).values()
    return in_parallel(
        lambda size: matching.run(matching.protocol.thresholds, in_range=size),
        ranges,
        rows=len(matching.score),
    )


def in_relative_sizes(matching: Matching) -> dict[str, InRange]:
    objects, predictions = (sizes.codes for sizes in relative_sizes(matching))
    return {size: (objects == code, predictions == code) for code, size in enumerate(SIZES)}


def per_size(view: View) -> pd.DataFrame:
    """mAP, recall and the count of each error type; a false positive counts under its own box's size."""
    objects, predictions = relative_sizes(view.matching)
    table = recall_by(view, objects, "size")
    table.insert(0, "ap", list(size_ap(view.matching, view.scope).values()))
    table[list(ERROR_TYPES)] = error_counts(
        view.assignment, view.scope, predictions.codes, objects.codes, len(SIZES)
    )
    return table


def recall_by(view: View, attribute: pd.Categorical, name: str) -> pd.DataFrame:
    """`support`, `tp`, `fn` and `recall` for each bin of a trait of the objects."""
    bins = len(attribute.categories)
    support, fn = (
        np.bincount(attribute.codes[rows] + 1, minlength=bins + 1)[1:] for rows in (view.regular, view.fn)
    )
    columns = {"support": support, "tp": support - fn, "fn": fn, "recall": ratio(support - fn, support)}
    return pd.DataFrame(columns, index=pd.Index(attribute.categories, name=name))
