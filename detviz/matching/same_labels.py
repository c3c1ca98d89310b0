"""Whether two evaluations hold the same labels, and which row is which.

Labels that pass through a data loader become corners, often in float32, and come back a few bits from those
in the file. A fingerprint is exact, so it cannot tell that they are the same.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.matching.fingerprints import (
    canonical_objects,
    images_fingerprint,
    truth_classes,
    truth_fingerprint,
)
from detviz.matching.matches import Matching

__all__ = ["label_difference", "same_objects"]

_CORNERS = ["x1", "y1", "x2", "y2"]
_ROUNDING = 1e-6  # as a share of a box's coordinates: several steps of float32


def label_difference(one: Matching, other: Matching) -> str | None:
    """In words, how the ground truths differ by more than rounding. None if they do not."""
    if truth_fingerprint(one) == truth_fingerprint(other):
        return None
    if images_fingerprint(one) != images_fingerprint(other) or truth_classes(one) != truth_classes(other):
        return "other images or classes"
    if len(one.objects) != len(other.objects):
        return f"{len(one.objects):,} and {len(other.objects):,} objects"
    if one.objects.shape is not None or other.objects.shape is not None:
        return "objects differ in shape, area, class or flags"
    ours, theirs = _in_order(one), _in_order(other)
    gaps = (ours - theirs).abs()
    slack = _ROUNDING * ours[_CORNERS].abs().sum(axis=1)
    if gaps[["image", "class"]].any(axis=None) or (gaps[_CORNERS].max(axis=1) > slack).any():
        return "objects differ in box or class"
    if gaps[["crowd", "regular"]].any(axis=None):
        return "the same boxes, but other crowds or ignored objects"
    if (gaps["area"] > slack * (ours["x2"] - ours["x1"] + ours["y2"] - ours["y1"]).abs()).any():
        return "the same boxes, but another `area`, which decides COCO's sizes"
    return None


def same_objects(matching: Matching, other: Matching) -> NDArray[np.int64]:
    """For each object row of `matching`, its row in `other`, which has the same labels."""
    order = canonical_objects if truth_fingerprint(matching) == truth_fingerprint(other) else _by_place
    rows = np.empty(len(matching.objects), np.int64)
    rows[order(matching)] = order(other)
    return rows


@cached
def _table(matching: Matching) -> pd.DataFrame:
    """A row of numbers for each object. A class is the rank of its name."""
    objects = matching.objects
    x, y, width, height = objects.xywh.T
    rank = np.searchsorted(truth_classes(matching), matching.data.class_names.astype(str))
    columns = {"image": objects.image, "class": rank[objects.label]}
    columns |= dict(zip(_CORNERS, (x, y, x + width, y + height), strict=True))
    columns |= {"crowd": matching.crowd, "regular": objects.regular}
    return pd.DataFrame(
        columns | {"area": objects.box_area if objects.area is None else objects.area}, dtype=float
    )


@cached
def _by_place(matching: Matching) -> NDArray[np.int64]:
    """Object rows by image, class and corners. In float32, corners that tie do so on both sides."""
    table = _table(matching).astype(dict.fromkeys(_CORNERS, np.float32))
    return table.sort_values(list(table.columns)).index.to_numpy()


def _in_order(matching: Matching) -> pd.DataFrame:
    return _table(matching).take(_by_place(matching)).reset_index(drop=True)
