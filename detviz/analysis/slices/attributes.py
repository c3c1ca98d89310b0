"""What each object is like, in named bins: the ways in which results can be split."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from detviz._support.caching import cached
from detviz.analysis.query import as_value
from detviz.data.fields import FRAME
from detviz.data.groups import as_categorical, groups_of
from detviz.data.tables import Boxes
from detviz.engine.pairs import find_pairs
from detviz.matching.matches import Matching
from detviz.matching.scopes import tag_groups

__all__ = [
    "OBJECT_ATTRIBUTES",
    "SIZES",
    "crowding",
    "image_tags",
    "neighbour_overlap",
    "relative_sizes",
    "size_octaves",
]

SIZES = ("small", "medium", "large")
SMALL_BELOW, LARGE_ABOVE = 0.005, 0.05  # box area over image area
CROWDING_FROM = {"1": 1, "2–3": 2, "4–7": 4, "8–15": 8, "16–31": 16, "32–99": 32, "100+": 100}
OVERLAP_FROM = {"none": 0, "under 0.1": np.finfo(float).tiny, "0.1–0.3": 0.1, "0.3–0.5": 0.3, "0.5+": 0.5}
ASPECTS = ("tall", "squarish", "wide")
ELONGATED_FROM = 2  # one side over the other
BORDER_BAND = 0.01  # of the image's width or height
MOST_FIELD_VALUES, MOST_FIELDS = 20, 12  # for image fields that nobody named as tags
BOOKKEEPING_FIELDS = ("license", "date_captured", "neg_category_ids", "not_exhaustive_category_ids", FRAME)
FRACTIONS = ("floating", "mixed-integer-float")
PLAIN_VALUES = ("string", "boolean", "integer", *FRACTIONS)


@cached
def relative_sizes(matching: Matching) -> tuple[pd.Categorical, pd.Categorical]:
    """Of objects and of predictions; missing where the image has no size."""
    image_area = matching.data.images.size.prod(axis=1)
    image_area[image_area <= 0] = np.nan

    def sizes(boxes: Boxes) -> pd.Categorical:
        share = boxes.box_area / image_area[boxes.image]
        codes = (share >= SMALL_BELOW).astype(np.int8) + (share > LARGE_ABOVE) - np.isnan(share)
        return _named(codes, SIZES)

    return sizes(matching.objects), sizes(matching.predictions)


def size_octaves(boxes: Boxes) -> NDArray[np.int64]:
    """Per box, a number that rises by one as its sides double."""
    return np.log2(np.sqrt(boxes.box_area.clip(1))).astype(np.int64)


@cached
def crowding(matching: Matching) -> pd.Categorical:
    """Per object: how many objects its image holds."""
    image = matching.objects.image
    return _binned(np.bincount(image[matching.regular], minlength=matching.images)[image], CROWDING_FROM)


@cached
def neighbour_overlap(matching: Matching) -> pd.Categorical:
    """Per object: its highest box IoU with another object of any class."""
    objects = matching.objects
    pairs = find_pairs(objects.xywh, objects.image, objects.xywh, objects.image, floor=0)
    others = pairs.where((pairs.query != pairs.target) & matching.regular[pairs.target])
    return _binned(others.best_targets().overlap, OVERLAP_FROM)


@cached
def aspect(matching: Matching) -> pd.Categorical:
    """Per object: whether one side of its box is at least twice the other."""
    width, height = matching.objects.xywh[:, 2:].T
    codes = 1 + (width >= ELONGATED_FROM * height).astype(np.int8) - (height >= ELONGATED_FROM * width)
    return _named(codes, ASPECTS)


@cached
def border(matching: Matching) -> pd.Categorical:
    """Per object: whether its box reaches the edge of the image; missing where the image has no size."""
    xywh, size = matching.objects.xywh, matching.data.images.size[matching.objects.image]
    clearance = np.minimum(xywh[:, :2], size - xywh[:, :2] - xywh[:, 2:])
    touching = (clearance <= BORDER_BAND * size).any(axis=1)
    codes = np.where((size > 0).all(axis=1), touching, -1)
    return _named(codes, ["inside", "touching"])


@cached
def image_tags(matching: Matching) -> dict[str, pd.Categorical]:
    """Per image: the user's tags, then other image fields that take a few recurring values.

    Values are as filters name them, so a date is its text, and a continuous number is its bin.
    """
    data, found = matching.data, dict[str, pd.Categorical]()
    for name, values in data.images.fields.stated().items():
        if name in data.tags or name in BOOKKEEPING_FIELDS or len(found) == MOST_FIELDS:
            continue
        kind, most = infer_dtype(values), min(MOST_FIELD_VALUES, matching.images / 2)
        is_measure = kind in FRACTIONS and pd.Series(values, dtype=float).mod(1).any()
        is_plain = kind in PLAIN_VALUES and pd.Series(values, dtype=object).nunique() <= most
        if is_measure or is_plain or kind == "mixed":
            groups = groups_of(name, as_categorical(values))
            if 2 <= len(groups.codes) <= most:
                found[name] = groups.cells
    tags = {name: tag_groups(data, name).cells for name in data.tags} | found
    return {name: values.rename_categories(as_value) for name, values in tags.items()}


OBJECT_ATTRIBUTES: dict[str, Callable[[Matching], pd.Categorical]] = {
    "size": lambda matching: relative_sizes(matching)[0],
    "crowding": crowding,
    "neighbour_overlap": neighbour_overlap,
    "aspect": aspect,
    "border": border,
}


def _binned(values: NDArray[np.number], lower_edges: dict) -> pd.Categorical:
    codes = np.searchsorted(list(lower_edges.values()), values, side="right") - 1
    return _named(codes, list(lower_edges))


def _named(codes: NDArray[Any], names: Any) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(names), validate=False)
