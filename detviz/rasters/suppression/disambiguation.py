"""`ioa-disambiguate`: a weaker shape goes if too much of it is covered, and otherwise loses the overlap."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz._support.extras import require
from detviz._support.threads import in_parallel
from detviz.data.tables import Boxes
from detviz.rasters import shapes
from detviz.rasters.neighbours import PAIRS_PER_CHUNK, Rows, Wanted, box_pairs
from detviz.rasters.shapes import Polygons

__all__ = ["disambiguated"]

SLIVER = 1e-9  # less than this share of a shape is a rounding error


class Cut(NamedTuple):
    """What a strong shape does to a weak one. Holding both keeps their ids from being used again."""

    covered: float  # the weak shape's share; infinite if nothing of it can stay
    rest: Any
    weak: Any
    strong: Any


class Cutter:
    """Remembers cuts from one threshold to the next, since most shapes have the same history under both."""

    def __init__(self) -> None:
        self.earlier: dict[tuple[int, int], Cut] = {}
        self.current: dict[tuple[int, int], Cut] = {}

    def next_threshold(self) -> None:
        self.earlier, self.current = self.current, {}

    def __call__(self, weak: Polygons, strong: Polygons) -> tuple[NDArray[np.float64], Polygons]:
        keys = list(zip(map(id, weak), map(id, strong), strict=True))
        new = np.flatnonzero([key not in self.earlier for key in keys])
        chunks = np.array_split(new, len(new) // PAIRS_PER_CHUNK + 1)
        made = (
            cut for cuts in in_parallel(lambda rows: _cuts(weak[rows], strong[rows]), chunks) for cut in cuts
        )
        cuts = [self.earlier.get(key) or next(made) for key in keys]
        self.current.update(zip(keys, cuts, strict=True))
        return np.array([cut.covered for cut in cuts]), as_objects([cut.rest for cut in cuts])


def disambiguated(ranked: Boxes, rivals: Wanted, thresholds: NDArray[np.float64]) -> Iterator[Boxes]:
    """What is left at each threshold. Plain boxes are cut as polygons and come back as their envelopes."""
    meeting = box_pairs(ranked.xywh, ranked.xywh, floor=0, wanted=rivals)
    order = np.lexsort((meeting.target, meeting.query))
    whole, cutter = shapes.polygons_of(ranked), Cutter()
    for threshold in thresholds:
        polygons, alive = _give_way(whole, meeting.query[order], meeting.target[order], threshold, cutter)
        cutter.next_threshold()
        rows = np.flatnonzero(alive)
        changed = np.array([polygons[row] is not whole[row] for row in rows], bool)
        yield shapes.reshaped(ranked.take(rows), changed, polygons[rows[changed]])


def _give_way(
    whole: Polygons, weaker: Rows, stronger: Rows, threshold: float, cut: Cutter
) -> tuple[Polygons, NDArray[np.bool_]]:
    """Each shape meets its stronger neighbours in turn, best first, once they have their final form.

    All shapes whose turn has come take it together, which keeps the loop over shapes inside shapely.
    """
    shapely = require("shapely")
    polygons, alive, bounds = whole.copy(), np.ones(len(whole), bool), shapely.bounds(whole)
    while len(weaker):
        waiting = np.zeros(len(polygons), bool)
        waiting[weaker] = True
        due = np.append(True, weaker[1:] != weaker[:-1]) & ~waiting[stronger]
        rows = weaker[due]
        covered, polygons[rows] = cut(polygons[rows], polygons[stronger[due]])
        alive[rows], bounds[rows] = covered <= threshold, shapely.bounds(polygons[rows])
        remaining = ~due & alive[weaker] & alive[stronger]
        weaker, stronger = weaker[remaining], stronger[remaining]
        # Shapes only shrink, so two that no longer meet never will again.
        a, b = bounds[weaker], bounds[stronger]
        meet = (a[:, 0] < b[:, 2]) & (b[:, 0] < a[:, 2]) & (a[:, 1] < b[:, 3]) & (b[:, 1] < a[:, 3])
        weaker, stronger = weaker[meet], stronger[meet]
    return polygons, alive


def _cuts(weak: Polygons, strong: Polygons) -> list[Cut]:
    shapely = require("shapely")
    rest = shapely.difference(weak, strong)
    area = shapely.area(weak)
    covered = np.divide(area - shapely.area(rest), area, out=np.zeros(len(weak)), where=area > 0)
    apart = covered <= SLIVER
    rest[apart], covered[apart] = weak[apart], 0
    covered[covered >= 1 - SLIVER] = np.inf

    # Of a shape that is split, the largest piece stays if it is over half of what remains.
    split = np.flatnonzero(shapely.get_num_geometries(rest) > np.maximum(shapely.get_num_geometries(weak), 1))
    pieces, owner = shapely.get_parts(rest[split], return_index=True)
    by_size = np.lexsort((-shapely.area(pieces), owner))
    largest = pieces[by_size[np.searchsorted(owner, np.arange(len(split)))]]
    covered[split[shapely.area(largest) <= shapely.area(rest[split]) / 2]] = np.inf
    rest[split] = largest
    return list(map(Cut, covered.tolist(), rest, weak, strong))
