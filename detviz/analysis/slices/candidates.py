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
from detviz.matching.matches import Matching
from detviz.matching.scopes import Scope

__all__ = ["FacetValue", "Slices", "describe", "slices_of"]

FEWEST_OBJECTS = 10


class Facet(NamedTuple):
    column: str  # of the objects table
    values: list[Any]  # those with enough objects
    code: NDArray[np.int32]  # per object, an index into `values`, or one past them


class FacetValue(NamedTuple):
    """One value of one facet."""

    facet: Facet
    code: int

    def members(self) -> NDArray[np.bool_]:
        return self.facet.code == self.code

    def condition(self) -> Condition:
        return equals(self.facet.column, self.facet.values[self.code])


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
    value = {term.facet.column: term.facet.values[term.code] for term in terms}
    tags = [f"{name[4:]} = {value.pop(name)}" for name in list(value) if name.startswith("tag:")]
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
        **{name: attribute(matching)[objects] for name, attribute in attributes.OBJECT_ATTRIBUTES.items()},
    }
    facets = []
    for column, values in columns.items():
        count = np.bincount(values.codes[values.codes >= 0], minlength=len(values.categories))
        usable = np.flatnonzero((count >= FEWEST_OBJECTS) & (count < len(objects)))
        recode = np.full(len(count) + 1, len(usable), np.int32)
        recode[usable] = np.arange(len(usable))
        if usable.size:
            facets.append(Facet(column, values.categories[usable].tolist(), recode[values.codes]))
    return facets


def _cross_table(
    codes: list[NDArray[np.int32]], axes: tuple[int, ...], shape: tuple[int, ...]
) -> NDArray[np.int64]:
    if len(axes) == 1:
        return np.bincount(codes[axes[0]], minlength=shape[0])
    return np.bincount(codes[axes[0]] * shape[1] + codes[axes[1]], minlength=shape[0] * shape[1])
