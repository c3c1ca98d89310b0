"""Failure modes: boxes that look alike, and fail more than others of their class and size."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.threads import stop_if_abandoned
from detviz.analysis.slices.attributes import size_octaves
from detviz.appearance.embedders import Vectors, unit_length
from detviz.appearance.stored import embeddings_of
from detviz.errors import unknown_name
from detviz.matching.operating_point import View
from detviz.matching.sampling_units import sampling_units

__all__ = ["failure_modes"]

# By what fails, the columns for: the failures, the share that does not fail, and the cost.
COLUMNS = {
    "misses": ("fn", "recall", "objects_lost"),
    "false_alarms": ("fp", "precision", "false_alarms_added"),
}
MOST_MODES, SEEDS = 6, 10
FEWEST_OBJECTS, FEWEST_UNITS, LARGEST_SHARE = 20, 5, 0.4
NEIGHBOURS, DECAY = 120, 40  # a neighbour's weight falls by e over this many ranks
CRITICAL_Z = 1.75  # chance exceeds it in about one report of 25
NAMED_BY = 20  # the most typical failures
CHUNK = 512  # rows of the similarity matrix that are held at once

Floats = NDArray[np.float64]


class Neighbours(NamedTuple):
    """Each object's nearest look-alikes in other units, which are what predicts whether it fails."""

    row: NDArray[np.intp]  # (objects, neighbours)
    weight: Floats

    @staticmethod
    def of(vectors: Vectors, unit: NDArray[np.intp]) -> "Neighbours":
        count, parts = min(NEIGHBOURS, len(unit) - 1), []
        for start in range(0, len(unit), CHUNK):
            stop_if_abandoned()
            chunk = slice(start, start + CHUNK)
            distance = np.where(unit[chunk, None] == unit, np.inf, -vectors[chunk] @ vectors.T)
            near = np.argpartition(distance, count, axis=1)[:, :count]
            parts.append(np.take_along_axis(near, np.take_along_axis(distance, near, 1).argsort(axis=1), 1))
        row = np.vstack(parts)
        return Neighbours(row, np.exp(-np.arange(count) / DECAY) * (unit[row] != unit[:, None]))

    def sums(self, values: Floats) -> Floats:
        """Per object, the weighted sum over its neighbours and over those that have it as a neighbour."""
        given = np.bincount(self.row.ravel(), (self.weight * values[:, None]).ravel(), len(values))
        return (self.weight * values[self.row]).sum(axis=1) + given

    def agreement(self, surprise: Floats, unit: NDArray[np.intp]) -> float:
        """As a z score, how far look-alikes fail together. Each pair of units is one piece of evidence."""
        own, other = unit[:, None], unit[self.row]
        pair = np.minimum(own, other) * (unit.max() + 1) + np.maximum(own, other)
        products = self.weight * surprise[:, None] * surprise[self.row]
        per_pair = np.bincount(pd.factorize(pair.ravel())[0], products.ravel())
        return float(per_pair.sum() / max(np.sqrt(np.square(per_pair).sum()), 1e-9))


@cached
def failure_modes(view: View, of: str = "misses") -> pd.DataFrame:
    """`examples` are the rows of a mode that failed and `members` all of them, the most typical first."""
    if of not in COLUMNS:
        raise unknown_name("kind of failure", of, COLUMNS)
    if of == "misses":
        held, boxes, counted, failures = embeddings_of(view.data), view.data.objects, view.regular, view.fn
    else:
        held, boxes = embeddings_of(view.data, "predictions"), view.data.predictions
        counted, failures = np.append(view.tp, view.fp), view.fp
    held = held.take(np.isin(held.rows, counted) & (held.weights > 0))
    boxes, failed = boxes.take(held.rows), np.isin(held.rows, failures)
    unit = pd.factorize(sampling_units(view.data, view.scope.key).of_image[boxes.image])[0]
    size = size_octaves(boxes)
    stratum, modes = boxes.label * 64 + size, []
    count, rate, cost = COLUMNS[of]
    for inside in _groups(held.vectors, failed, size, stratum, unit):
        examples, weight = inside[failed[inside]], held.weights[inside]
        expected = _stratum_means(failed, stratum, held.weights * ~np.isin(np.arange(len(failed)), inside))
        classes = view.data.class_names[boxes.label[examples[:NAMED_BY]]]
        modes.append(
            {
                "name": _name(held.words[examples[:NAMED_BY]], classes),
                "support": len(inside),
                count: len(examples),
                rate: 1 - np.average(failed[inside], weights=weight),
                cost: weight @ (failed - expected)[inside],
                "examples": held.rows[examples].tolist(),
                "members": held.rows[inside].tolist(),
            }
        )
    types = {"name": str, "support": int, count: int, rate: float, cost: float}
    table = pd.DataFrame(modes, columns=[*types, "examples", "members"]).astype(types)
    table = table.sort_values(cost, ascending=False, kind="stable", ignore_index=True)
    repeat = table.groupby("name").cumcount() + 1
    names = [name if n == 1 else f"{name} ({n})" for name, n in zip(table["name"], repeat, strict=True)]
    return table.assign(name=pd.Series(names, dtype=str))


def _groups(
    vectors: Vectors, failed: NDArray[np.bool_], size: NDArray[Any], stratum: NDArray[Any], unit: NDArray[Any]
) -> Iterator[NDArray[np.intp]]:
    """One group after another, most typical object first, while the rest still fail by their looks."""
    left = np.ones(len(failed), bool)
    if LARGEST_SHARE * len(failed) < 2 * FEWEST_OBJECTS:
        return
    # Small crops all look blurred, and size is already allowed for.
    vectors = unit_length(vectors - pd.DataFrame(vectors).groupby(size).transform("mean").to_numpy())
    neighbours = Neighbours.of(vectors, unit)
    for _ in range(MOST_MODES):
        surprise = (failed - _stratum_means(failed, stratum, left)) * left
        if LARGEST_SHARE * left.sum() <= FEWEST_OBJECTS or neighbours.agreement(surprise, unit) < CRITICAL_Z:
            return
        risk = (neighbours.sums(surprise) + surprise).clip(0) ** 2 * (failed & left)
        inside = np.flatnonzero(left)[_weakest_region(vectors[left], surprise[left], risk[left])]
        if len(np.unique(unit[inside[failed[inside]]])) < FEWEST_UNITS or surprise[inside].sum() <= 0:
            return
        typical = neighbours.sums(risk * np.isin(np.arange(len(risk)), inside))
        yield inside[np.argsort(-typical[inside], kind="stable")]
        left[inside] = False


def _weakest_region(vectors: Vectors, surprise: Floats, risk: Floats) -> NDArray[np.intp]:
    """Around the failures most at risk, the neighbourhood whose excess of them stands out most."""
    sizes = np.arange(FEWEST_OBJECTS, int(LARGEST_SHARE * len(vectors)) + 1)
    seeds = vectors[np.argsort(-risk, kind="stable")[:SEEDS]]
    near = np.argsort(-seeds @ vectors.T, axis=1)[:, :DECAY]
    centres = unit_length((vectors[near] * risk[near, None]).sum(axis=1))
    order = np.argsort(-centres @ vectors.T, axis=1)
    standing = np.cumsum(surprise[order], axis=1)[:, sizes - 1] / np.sqrt(sizes * (1 - sizes / len(vectors)))
    centre, size = np.unravel_index(standing.argmax(), standing.shape)
    return order[centre, : sizes[size]]


def _stratum_means(values: NDArray[Any], stratum: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
    """Per object, its stratum's weighted mean; or the overall one, where the stratum has no weight."""
    code = pd.factorize(stratum)[0]
    total, weight = np.bincount(code, values * weights), np.bincount(code, weights)
    return np.where(weight > 0, total / weight.clip(1e-9), total.sum() / max(weight.sum(), 1e-9))[code]


def _name(words: NDArray[np.object_], classes: NDArray[np.object_]) -> str:
    """The embedder's commonest words, as a guess; without any, the commonest classes."""
    counts = Counter(words if words.all() else classes).most_common(2)
    names = [name for name, count in counts if 2 * count >= counts[0][1]]
    return f"perhaps {' or '.join(names)}" if words.all() else f"mostly {' and '.join(names)}"
