"""Every slice of the objects that is worth testing: one value of a trait, or one each of two traits."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.query import Condition, equals
from detviz.analysis.slices import attributes
from detviz.analysis.slices.fields import NOT_STATED, attribute, group_column, telling_fields
from detviz.data.groups import Groups, groups_of
from detviz.matching.matches import Matching
from detviz.matching.scopes import Scope

__all__ = ["FacetValue", "Slices", "describe", "slices_of"]

FEWEST_OBJECTS = 10
MOST_JOINT_VALUES = 16  # of one tag or attribute that may hold several


class Facet(NamedTuple):
    column: str  # of the objects table
    values: list[Any]  # those with enough objects
    code: NDArray[np.int32]  # per object, an index into `values`, or one past them
    groups: Groups


class FacetValue(NamedTuple):
    """One value of one facet."""

    facet: Facet
    code: int

    def members(self) -> NDArray[np.bool_]:
        return self.facet.code == self.code

    def condition(self) -> Condition:
        facet, value = self.facet, self.facet.values[self.code]
        name, cells = facet.column.partition(":")[2], facet.groups.cells_in(value)
        is_plain = cells == [value] and facet.column != group_column(name)
        return equals(facet.column, *cells, label="" if is_plain else f"{name}: {value}")


class CrossTable(NamedTuple):
    """The slices of one facet or two, as cells of their cross table."""

    axes: tuple[int, ...]  # indices of the facets
    shape: tuple[int, ...]
    cells: NDArray[np.int64]  # those with enough objects, flattened


@dataclass(frozen=True, eq=False)
class Slices:
    """Single slices, then pairs. Arrays per object follow `objects`."""

    objects: NDArray[np.int64]  # rows of the scope's objects that count
    facets: list[Facet]
    grids: list[CrossTable]
    support: NDArray[np.int64]
    terms: list[FacetValue]  # of the single slices
    parents: NDArray[np.int64]  # (slices, 2): the single slices that a pair narrows; a single one, twice

    def count(self, marked: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Per slice, how many of its objects are marked."""
        rows = np.flatnonzero(marked)
        codes = [facet.code[rows] for facet in self.facets]
        counts = [_cross_table(codes, grid.axes, grid.shape)[grid.cells] for grid in self.grids]
        return np.concatenate([self.support[:0], *counts])

    def terms_of(self, index: int) -> list[FacetValue]:
        return [self.terms[parent] for parent in dict.fromkeys(self.parents[index].tolist())]


@cached
def slices_of(matching: Matching, scope: Scope) -> Slices:
    objects = scope.select(np.flatnonzero(matching.regular), matching.objects.image)
    facets = _facets(matching, objects)
    codes, numbers = [facet.code for facet in facets], range(len(facets))
    first_term = np.cumsum([0, *(len(facet.values) for facet in facets)])
    grids, support, parents = [], [np.empty(0, np.int64)], [np.empty((0, 2), np.int64)]
    for axes in [*combinations(numbers, 1), *combinations(numbers, 2)]:
        shape = tuple(len(facets[axis].values) + 1 for axis in axes)
        counts = _cross_table(codes, axes, shape)
        place = np.nonzero(counts.reshape(shape)[(slice(-1),) * len(axes)] >= FEWEST_OBJECTS)
        grids.append(CrossTable(axes, shape, np.ravel_multi_index(place, shape)))
        support.append(counts[grids[-1].cells])
        parents.append(np.column_stack([first_term[axes[side]] + place[side] for side in (0, -1)]))
    terms = [FacetValue(facet, code) for facet in facets for code in range(len(facet.values))]
    return Slices(objects, facets, grids, np.concatenate(support), terms, np.concatenate(parents))


def describe(terms: list[FacetValue]) -> str:
    """A phrase such as "small person" or "objects at the border, condition = night"."""
    named = [(term.facet.column, term.facet.values[term.code]) for term in terms]
    value = {column: each for column, each in named if ":" not in column}
    tags = [f"{column.partition(':')[2]} = {each}" for column, each in named if ":" in column]
    if not value:
        return ", ".join(tags)
    words = [value.get("size"), value.get("aspect"), value.get("class", "objects")]
    if overlap := value.get("neighbour_overlap"):
        words.append("without overlap" if overlap == "none" else f"overlapping a neighbour (IoU {overlap})")
    if border := value.get("border"):
        words.append("at the border" if border == "touching" else "away from the border")
    if crowding := value.get("crowding"):
        words.append("alone in the image" if crowding == "1" else f"in images with {crowding} objects")
    return ", ".join([" ".join(word for word in words if word), *tags])


def _facets(matching: Matching, objects: NDArray[np.int64]) -> list[Facet]:
    image, label = matching.objects.image[objects], matching.objects.label[objects]
    columns = {
        **{f"tag:{tag}": values[image] for tag, values in attributes.image_tags(matching).items()},
        "class": pd.Categorical.from_codes(label, pd.Index(matching.data.class_names)),
        **{name: measure(matching)[objects] for name, measure in attributes.OBJECT_ATTRIBUTES.items()},
        **{group_column(n): attribute(matching, n).groups.cells[objects] for n in telling_fields(matching)},
    }
    facets = []
    for column, cells in columns.items():
        groups = groups_of(column, cells)
        count = np.bincount(cells.codes[cells.codes >= 0], minlength=len(cells.categories))
        support = {group: count[codes].sum() for group, codes in groups.codes.items() if group != NOT_STATED}
        usable = [group for group, n in support.items() if FEWEST_OBJECTS <= n < len(objects)]
        # An object has one value of a facet, so values that go together are each a facet of their own.
        commonest = sorted(usable, key=support.__getitem__, reverse=True)[:MOST_JOINT_VALUES]
        for values in [[group] for group in commonest] if groups.overlap else filter(None, [usable]):
            recode = np.full(len(count) + 1, len(values), np.int32)
            for code, group in enumerate(values):
                recode[groups.codes[group]] = code
            facets.append(Facet(column, values, recode[cells.codes], groups))
    return facets


def _cross_table(
    codes: list[NDArray[np.int32]], axes: tuple[int, ...], shape: tuple[int, ...]
) -> NDArray[np.int64]:
    if len(axes) == 1:
        return np.bincount(codes[axes[0]], minlength=shape[0])
    return np.bincount(codes[axes[0]] * shape[1] + codes[axes[1]], minlength=shape[0] * shape[1])
