"""Which thumbnails look alike at a glance, and under which warp, without comparing every pair.

A thumbnail is described by its lowest spatial frequencies, as a whole and in several tilted and cropped
views. Descriptions are sorted into cells, and a view is compared only with those in its nearest cells.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel

__all__ = ["Lookalikes", "ThumbnailIndex"]

Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]

FREQUENCIES = 7  # along each axis
ALIKE = 0.6  # the cosine from which a pair is worth aligning
KEPT = 4  # lookalikes of an image within its own group, and as many in the others
CELL_SIZE, PROBES = 768, 6
UPRIGHT_MARGIN = 0.2
BLOCK = 2048  # rows in one matrix product


def _view(degrees: float = 0, zoom: float = 1, x: float = 0, y: float = 0) -> list[list[float]]:
    cos, sin = zoom * np.cos(np.radians(degrees)), zoom * np.sin(np.radians(degrees))
    return [[cos, -sin, x], [sin, cos, y], [0, 0, 1]]


VIEWS = np.array(
    [
        _view(),
        *(_view(degrees) for degrees in (-36, -23, -11, 11, 23, 36)),
        *(_view(zoom=zoom) for zoom in (0.87, 0.72)),
        *(_view(0, 0.9, x, y) for x, y in ((-0.05, 0), (0.05, 0), (0, -0.05), (0, 0.05))),
        *(_view(0, 0.8, x, y) for x, y in product((-0.06, 0.06), repeat=2)),
    ]
)
_FLIPS = list(product((1, -1), (1, -1), (False, True)))  # the eight mirrorings and quarter turns
ORIENTATIONS = np.array([np.diag([x, y, 1])[:, [1, 0, 2] if swap else [0, 1, 2]] for x, y, swap in _FLIPS])


class Lookalikes(NamedTuple):
    whole: Rows
    viewed: Rows
    warp: NDArray[np.float64]  # (n, 2, 3), from a point of `whole` to the same point of `viewed`
    cosine: Vectors


class ThumbnailIndex:
    """Square grey thumbnails, each in a group such as its split."""

    def __init__(self, thumbnails: NDArray[np.uint8], group: Rows) -> None:
        self.thumbnails, self.group = thumbnails, group
        blocks = np.array_split(thumbnails, len(thumbnails) // BLOCK + 1)
        described = np.concatenate([_described(block, 1) for block in blocks])
        # A view is looked up in its most upright orientation. A copy may tip another way, if it is close.
        uprightness = _uprightness(described)
        is_close = uprightness >= uprightness.max(axis=1, keepdims=True) - UPRIGHT_MARGIN
        image, orientation = np.nonzero(is_close & described.any(axis=1, keepdims=True))
        vectors = _oriented(described[image], orientation)
        self.centres = _centres(vectors)
        cell = _nearest(vectors, self.centres, 1)[:, 0]
        order = np.argsort(cell, kind="stable")
        self.vectors, self.image, self.orientation = vectors[order], image[order], orientation[order]
        self.starts = np.searchsorted(cell[order], np.arange(len(self.centres) + 1))

    def lookalikes(self, images: Rows) -> Lookalikes:
        """The images that look most like some view of each of these."""
        described = _described(self.thumbnails[images], len(VIEWS))
        upright = _uprightness(described).argmax(axis=1)
        queries, probes = _oriented(described, upright), min(PROBES, len(self.centres))
        cells = _nearest(queries, self.centres, probes).ravel()
        order = np.argsort(cells, kind="stable")
        bounds = np.searchsorted(cells[order], np.arange(len(self.centres) + 1))
        cosine = np.full((len(images), 2, KEPT), ALIKE, np.float32)
        query, entry = np.full(cosine.shape, -1), np.full(cosine.shape, -1)
        for cell, start in enumerate(self.starts[:-1]):
            members = self.vectors[start : self.starts[cell + 1]]
            for first in range(bounds[cell], bounds[cell + 1], BLOCK):
                asking = order[first : min(first + BLOCK, bounds[cell + 1])] // probes
                block = queries[asking] @ members.T
                _keep_best(block, asking, start, images, self.image, self.group, cosine, query, entry)
        found = entry >= 0
        query, entry = query[found], entry[found]
        turn = ORIENTATIONS[upright[query]] @ ORIENTATIONS[self.orientation[entry]].transpose(0, 2, 1)
        warp = (VIEWS[query % len(VIEWS)] @ turn)[:, :2]
        return Lookalikes(self.image[entry], images[query // len(VIEWS)], warp, cosine[found])


@kernel
def _keep_best(
    block: Vectors,
    asking: Rows,
    start: int,
    images: Rows,
    image_of: Rows,
    group: Rows,
    cosine: Vectors,
    query: Rows,
    entry: Rows,
) -> None:
    """Updates each image's two lists, of its own group and of the others. A list holds an image once."""
    for row in range(len(asking)):
        own = asking[row] // len(VIEWS)
        for column in range(block.shape[1]):
            if block[row, column] <= ALIKE or image_of[start + column] == images[own]:
                continue
            other = image_of[start + column]
            side = 0 if group[other] == group[images[own]] else 1
            slot = 0
            for place in range(KEPT):
                if entry[own, side, place] >= 0 and image_of[entry[own, side, place]] == other:
                    slot = place
                    break
                if cosine[own, side, place] < cosine[own, side, slot]:
                    slot = place
            if block[row, column] > cosine[own, side, slot]:
                cosine[own, side, slot] = block[row, column]
                query[own, side, slot], entry[own, side, slot] = asking[row], start + column


@cache
def _filters(side: int) -> Vectors:
    """(views x frequencies², pixels): cosine waves over a disc that fades out, each blind to brightness."""
    along = (np.arange(side) + 0.5) / side - 0.5
    points = np.stack([*np.meshgrid(along, along), np.ones((side, side))]).reshape(3, -1)
    x, y, _ = (np.linalg.inv(VIEWS) @ points).transpose(1, 0, 2)[:, :, None]
    window = np.clip((0.48 - np.hypot(x, y)) / 0.2, 0, 1)
    frequency = np.arange(FREQUENCIES)
    across, down = (np.cos(np.pi * frequency[:, None] * (place + 0.5)) for place in (x, y))
    waves = (down[:, :, None] * across[:, None]).reshape(len(VIEWS), FREQUENCIES**2, -1) * window
    waves -= window * waves.sum(axis=2, keepdims=True) / window.sum(axis=2, keepdims=True)
    # Photographs are mostly their lowest frequencies, which would make them all look alike.
    waves *= np.hypot(frequency, frequency[:, None]).reshape(-1, 1)
    return waves.reshape(-1, side**2).astype(np.float32)


def _described(thumbnails: NDArray[np.uint8], views: int) -> Vectors:
    """A unit vector for each of the first views of each thumbnail; zeros for a blank one."""
    side = thumbnails.shape[1]
    pixels = thumbnails.reshape(-1, side**2).astype(np.float32)
    pixels -= pixels.mean(axis=1, keepdims=True)
    return _unit((pixels @ _filters(side)[: views * FREQUENCIES**2].T).reshape(-1, FREQUENCIES**2))


def _unit(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-6))


def _oriented(vectors: Vectors, orientation: Rows) -> Vectors:
    """Mirroring changes the sign of the odd frequencies, and a quarter turn also exchanges the axes."""
    out, frequency = np.empty_like(vectors), np.arange(FREQUENCIES)
    for number, (x, y, swap) in enumerate(_FLIPS):
        rows = orientation == number
        grid = vectors[rows].reshape(-1, FREQUENCIES, FREQUENCIES) * np.outer(y**frequency, x**frequency)
        out[rows] = (grid.transpose(0, 2, 1) if swap else grid).reshape(-1, FREQUENCIES**2)
    return out


def _uprightness(vectors: Vectors) -> Vectors:
    """(n, 8): in each orientation, how much brighter it is at the top and, less so, at the left."""
    across, down = vectors[:, 1], vectors[:, FREQUENCIES]
    slopes = [(x * across, y * down) if swap else (y * down, x * across) for x, y, swap in _FLIPS]
    return np.column_stack([vertical + 0.5 * horizontal for vertical, horizontal in slopes])


def _centres(vectors: Vectors) -> Vectors:
    """The cells' centres, by a few rounds of k-means on a sample. A small set is one cell."""
    if (count := len(vectors) // CELL_SIZE) <= PROBES:
        return np.zeros((1, vectors.shape[1]), np.float32)
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: 64 * count]]
    centres = sample[:count]
    for _ in range(5):
        sums = np.zeros_like(centres)
        np.add.at(sums, _nearest(sample, centres, 1)[:, 0], sample)
        centres = _unit(sums)
    return centres


def _nearest(vectors: Vectors, centres: Vectors, count: int) -> Rows:
    """(n, count), each vector's nearest centres."""
    nearest = np.empty((len(vectors), count), np.int64)
    for first in range(0, len(vectors), BLOCK):
        cosines = vectors[first : first + BLOCK] @ centres.T
        for place in range(count):
            nearest[first : first + BLOCK, place] = best = cosines.argmax(axis=1)
            cosines[np.arange(len(best)), best] = -np.inf
    return nearest
