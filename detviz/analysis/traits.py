"""What each object is like, in named bins: the ways in which results can be split."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.caching import cached
from detviz.analysis.matching import Matching
from detviz.data.tables import Boxes
from detviz.engine.pairs import find_pairs

__all__ = ["OBJECT_TRAITS", "SIZES", "crowding", "image_tags", "neighbour_overlap", "relative_sizes"]

SIZES = ("small", "medium", "large")
SMALL_BELOW, LARGE_ABOVE = 0.005, 0.05  # box area over image area
CROWDING_FROM = {"1": 1, "2–3": 2, "4–7": 4, "8–15": 8, "16–31": 16, "32–99": 32, "100+": 100}
OVERLAP_FROM = {"none": 0, "under 0.1": np.finfo(float).tiny, "0.1–0.3": 0.1, "0.3–0.5": 0.3, "0.5+": 0.5}


@cached
def relative_sizes(matching: Matching) -> tuple[pd.Categorical, pd.Categorical]:
    """Of objects and of predictions; missing where the image has no size."""
    image_area = matching.paired.images.size.prod(axis=1)
    image_area[image_area <= 0] = np.nan

    def sizes(boxes: Boxes) -> pd.Categorical:
        share = boxes.box_area / image_area[boxes.image]
        codes = (share >= SMALL_BELOW).astype(np.int8) + (share > LARGE_ABOVE) - np.isnan(share)
        return pd.Categorical.from_codes(codes, pd.Index(SIZES), validate=False)

    return sizes(matching.objects), sizes(matching.predictions)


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
def image_tags(matching: Matching) -> dict[str, pd.Categorical]:
    """Per image: every tag that results can be split by."""
    return matching.paired.tags


OBJECT_TRAITS: dict[str, Callable[[Matching], pd.Categorical]] = {
    "size": lambda matching: relative_sizes(matching)[0],
    "crowding": crowding,
    "neighbour_overlap": neighbour_overlap,
}


def _binned(values: NDArray[np.number], lower_edges: dict) -> pd.Categorical:
    codes = np.searchsorted(list(lower_edges.values()), values, side="right") - 1
    return pd.Categorical.from_codes(codes, pd.Index(list(lower_edges)))
