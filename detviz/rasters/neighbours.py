"""Overlaps within one raster, of boxes or of polygons."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz._support.extras import require
from detviz._support.threads import in_parallel
from detviz.data.tables import Boxes
from detviz.engine.ordering import grouped
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.rasters.shapes import polygons_of

__all__ = ["PAIRS_PER_CHUNK", "Rows", "Wanted", "box_pairs", "polygon_overlaps", "shape_pairs"]

QUERIES_PER_STRIP = 1 << 14
PAIRS_PER_CHUNK = 1 << 11

Rows = NDArray[np.int32]
Wanted = Callable[[Rows, Rows], NDArray[np.bool_]]  # of the rows of queries and of their targets


def shape_pairs(queries: Boxes, targets: Boxes, *, floor: float, wanted: Wanted) -> Overlaps:
    """The wanted pairs with an IoU of at least `floor`: between polygons if both sides have them."""
    if queries.shape is None or targets.shape is None:
        return box_pairs(queries.xywh, targets.xywh, floor=floor, crowd=targets.crowd, wanted=wanted)
    meeting = box_pairs(queries.xywh, targets.xywh, floor=0, wanted=wanted)
    return polygon_overlaps(meeting, queries, targets, floor=floor)


def box_pairs(
    queries: NDArray[np.float64],
    targets: NDArray[np.float64],
    *,
    floor: float,
    wanted: Wanted | None = None,
    crowd: NDArray[np.bool_] | None = None,
) -> Overlaps:
    """`find_pairs` on one image, strip by strip.

    A raster has millions of boxes in one image. A strip's boxes fit the processor's cache, and its unwanted
    pairs are gone before the next strip's are found.
    """
    top, bottom = targets[:, 1].copy(), targets[:, 1] + targets[:, 3]

    def search(rows: NDArray[np.int64]) -> tuple[Rows, Rows, NDArray[np.float64]]:
        strip = queries[rows]
        reach = strip[:, 1].min(initial=np.inf), (strip[:, 1] + strip[:, 3]).max(initial=-np.inf)
        near = np.flatnonzero((bottom > reach[0]) & (top < reach[1]))
        sides = strip, np.zeros(len(rows), np.int32), targets[near], np.zeros(len(near), np.int32)
        found = find_pairs(*sides, floor=floor, crowd=None if crowd is None else crowd[near])
        query, target = rows.astype(np.int32)[found.query], near.astype(np.int32)[found.target]
        kept = slice(None) if wanted is None else np.flatnonzero(wanted(query, target))
        return query[kept], target[kept], found.value[kept]

    strips = np.array_split(np.argsort(queries[:, 1]), len(queries) // QUERIES_PER_STRIP + 1)
    query, target, value = map(np.concatenate, zip(*in_parallel(search, strips), strict=True))
    order, _ = grouped(query, len(queries))
    return Overlaps(query[order], target[order], value[order], len(queries), len(targets))


def polygon_overlaps(meeting: Overlaps, queries: Boxes, targets: Boxes, *, floor: float) -> Overlaps:
    """The exact overlaps of pairs whose boxes meet. Against a crowd, it is over the query's area."""
    shapely = require("shapely")
    ours, theirs = polygons_of(queries), polygons_of(targets)
    own, other = shapely.area(ours)[meeting.query], shapely.area(theirs)[meeting.target]
    crowd = np.zeros(len(meeting), bool) if targets.crowd is None else targets.crowd[meeting.target]

    def overlap(shared: NDArray[np.float64]) -> NDArray[np.float64]:
        return shared / np.maximum(np.where(crowd, own, own + other - shared), np.finfo(float).tiny)

    # Intersecting polygons is slow, and most neighbours cannot reach the floor even at their best.
    a, b = queries.xywh[meeting.query], targets.xywh[meeting.target]
    sides = np.minimum(a[:, :2] + a[:, 2:], b[:, :2] + b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])
    at_most = overlap(np.minimum(sides.prod(axis=1), np.minimum(own, other)))
    possible = np.flatnonzero(at_most >= floor - 1e-9)
    shared = np.zeros(len(meeting))

    def intersect(pairs: NDArray[np.int64]) -> None:
        common = shapely.intersection(ours[meeting.query[pairs]], theirs[meeting.target[pairs]])
        shared[pairs] = shapely.area(common)

    in_parallel(intersect, np.array_split(possible, len(possible) // PAIRS_PER_CHUNK + 1))
    value = overlap(shared)
    return replace(meeting, value=value).where((value >= floor) & (value > 0))
