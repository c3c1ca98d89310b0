"""Recall and AP by the values of attributes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.ratios import mean_of_defined, ratio
from detviz.analysis.slices.fields import NOT_STATED, Attribute, attribute
from detviz.analysis.uncertainty import share_interval
from detviz.data.groups import Groups
from detviz.errors import InputError, a_few, unknown_name
from detviz.matching.matches import Matching, Pass
from detviz.matching.operating_point import View
from detviz.matching.sampling_units import sampling_units
from detviz.matching.scopes import Scope

__all__ = ["breakdown", "checked_attributes", "group_ap", "recall_by_group"]

MOST_GROUPS = 2000  # each may take a pass of the matcher

Attributes = tuple[Attribute, ...]
Members = dict[tuple[Any, ...], NDArray[np.int64]]  # by a group of each attribute, the rows of its objects


def checked_attributes(matching: Matching, names: Sequence[Any], bins: Any = None) -> Attributes:
    names = list(names[0]) if len(names) == 1 and isinstance(names[0], list | tuple) else list(names)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"Name one attribute or more, as in breakdown('size'); got {a_few(names)}.")
    if not isinstance(bins, Mapping | None):
        raise InputError(f"bins is {bins!r}; give the edges by attribute, as in {{{names[0]!r}: [25, 40]}}.")
    edges = {}
    for name, given in (bins or {}).items():
        if name not in names:
            raise unknown_name("attribute in bins:", name, names)
        numbers = np.ravel(given)
        if np.ndim(given) != 1 or numbers.dtype.kind not in "iuf" or np.isnan(numbers).any():
            raise InputError(f"The bins of {name!r} are {given!r}; list the numbers at which they begin.")
        edges[name] = tuple(np.unique(numbers[np.isfinite(numbers)]).tolist())
    return tuple(attribute(matching, name, edges.get(name)) for name in dict.fromkeys(names))


def breakdown(view: View, attributes: Attributes) -> pd.DataFrame:
    return recall_by_group(view, attributes).assign(ap=group_ap(view.matching, view.scope, attributes))


def recall_by_group(view: View, attributes: Attributes) -> pd.DataFrame:
    """`support`, `tp`, `fn`, `recall` and its interval, for each combination of groups that has an object."""
    members, found = _members(view.matching, view.scope, attributes), view.point.found
    unit = sampling_units(view.data, view.scope.key).of_image[view.matching.objects.image]
    support = np.array(list(map(len, members.values())), int)
    tp = np.array([found[rows].sum() for rows in members.values()], int)
    low, high = np.reshape([share_interval(unit[rows], found[rows]) for rows in members.values()], (-1, 2)).T
    levels = [pd.Index([key[n] for key in members], name=each.name) for n, each in enumerate(attributes)]
    columns = {"support": support, "tp": tp, "fn": support - tp, "recall": ratio(tp, support)}
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    return pd.DataFrame(columns | {"low": low, "high": high}, index=index)


@cached
def group_ap(matching: Matching, scope: Scope, attributes: Attributes) -> NDArray[np.float64]:
    """Each group's mAP, with all other objects ignored, as for COCO's size ranges.

    A false positive has an image, a class and a size. It has no other attribute, so it counts in every group.
    """

    @lru_cache(maxsize=16)
    def matched(chosen: tuple[tuple[Attribute, Any], ...]) -> Pass:
        if not chosen:
            return matching.map_pass()
        objects = np.logical_and.reduce([each.groups.includes(group) for each, group in chosen])
        predictions = np.ones(len(matching.predictions), bool)
        for each, group in chosen:
            if (own := each.of_predictions) is not None:
                predictions &= own.isna() if group == NOT_STATED else np.asarray(own == group)
        return matching.run(matching.protocol.thresholds, in_range=(objects, predictions))

    def ap(key: tuple[Any, ...]) -> float:
        terms = list(zip(attributes, key, strict=True))
        images = [each.groups.includes(group) for each, group in terms if each.kind == "tag"]
        weights = np.logical_and.reduce([scope.includes, *images]).astype(np.int32)
        scores = matched(tuple(term for term in terms if term[0].kind == "object")).score(weights).ap
        classes = [each.groups.codes[group] for each, group in terms if each.kind == "class"]
        return mean_of_defined(scores[classes[0]] if classes else scores)

    return np.array(list(map(ap, _members(matching, scope, attributes))), float)


@cached
def _members(matching: Matching, scope: Scope, attributes: Attributes) -> Members:
    rows = scope.select(np.flatnonzero(matching.regular), matching.objects.image)
    groups = [each.of_objects(matching) for each in attributes]
    members = dict(islice(_split(rows, groups), MOST_GROUPS + 1))
    if len(members) > MOST_GROUPS:
        raise InputError(
            f"Breaking down by {a_few(each.name for each in attributes)} gives more than the limit of "
            f"{MOST_GROUPS:,} groups. Name fewer attributes, or group report.objects yourself."
        )
    return members


def _split(
    rows: NDArray[np.int64], groups: list[Groups]
) -> Iterator[tuple[tuple[Any, ...], NDArray[np.int64]]]:
    if not groups:
        yield (), rows
        return
    by_cell = pd.Series(rows).groupby(groups[0].cells.codes[rows]).indices
    for group, codes in groups[0].codes.items():
        if places := [by_cell[code] for code in codes if code in by_cell]:
            for key, members in _split(rows[np.concatenate(places)], groups[1:]):
                yield (group, *key), members
