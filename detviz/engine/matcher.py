"""The greedy matcher, by pycocotools' rules, for up to sixteen thresholds at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detviz.engine.compiled import kernel
from detviz.engine.overlaps import Overlaps

__all__ = ["COCO_THRESHOLDS", "HIGHEST_THRESHOLD", "Matches", "lanes_set", "match"]

COCO_THRESHOLDS = np.linspace(0.5, 0.95, 10)
HIGHEST_THRESHOLD = 1 - 1e-10  # as in pycocotools, so that rounding cannot keep equal boxes apart
_BITS_SET = np.array([byte.bit_count() for byte in range(256)], np.uint8)


@dataclass(frozen=True, eq=False)
class Matches:
    """Each value is a bit mask with one lane per threshold: bit `i` speaks for threshold `i`."""

    pair: NDArray[np.uint16]  # per candidate pair: where it is a match
    hit: NDArray[np.uint16]  # per query: where it took a regular target
    ignored: NDArray[np.uint16]  # per query: where it took an ignored target
    lanes: int


def lanes_set(masks: NDArray[np.uint16]) -> NDArray[np.uint8]:
    """The number of thresholds at which each mask is set.

    >>> lanes_set(np.array([0, 0b101, 0xFFFF], np.uint16)).tolist()
    [0, 2, 16]
    """
    return _BITS_SET[masks & 0xFF] + _BITS_SET[masks >> 8]


def match(
    candidates: Overlaps,
    thresholds: ArrayLike,
    *,
    ignored: NDArray[np.bool_] | None = None,
    crowd: NDArray[np.bool_] | None = None,
) -> Matches:
    """Let each query in turn take its free target of highest overlap; the later target wins a tie.

    Queries go in row order, so rows must descend by score within an image. `candidates` holds only the pairs
    that may match, such as those of one class. A regular target beats one that is `ignored` or a `crowd`.
    A crowd is never used up; unless it is ignored, its first query is a hit and the others are ignored.

    >>> rows = np.array([0, 1], np.int32), np.array([0, 0], np.int32)
    >>> match(Overlaps(*rows, np.array([0.6, 0.9]), 2, 1), [0.5, 0.75]).hit
    array([1, 2], dtype=uint16)
    """
    levels = np.minimum(np.asarray(thresholds, float), HIGHEST_THRESHOLD)
    if len(levels) > 16:
        raise ValueError(f"At most 16 thresholds fit one pass; got {len(levels)}.")
    none = np.zeros(candidates.targets, bool)
    pair, hit, on_ignored, taken = (
        np.zeros(size, np.uint16)
        for size in (len(candidates), candidates.queries, candidates.queries, candidates.targets)
    )
    targets = (none if ignored is None else ignored, none if crowd is None else crowd, taken)
    _match(candidates.query, candidates.target, candidates.value, levels, *targets, pair, hit, on_ignored)
    return Matches(pair, hit, on_ignored, len(levels))


@kernel
def _match(
    query: NDArray[np.int32],
    target: NDArray[np.int32],
    value: NDArray[np.float64],
    thresholds: NDArray[np.float64],
    is_ignored: NDArray[np.bool_],
    is_crowd: NDArray[np.bool_],
    taken: NDArray[np.uint16],
    pair_lanes: NDArray[np.uint16],
    hit: NDArray[np.uint16],
    ignored: NDArray[np.uint16],
) -> None:
    first = 0
    while first < len(query):
        q, last = query[first], first + 1
        while last < len(query) and query[last] == q:
            last += 1
        # The best target that is free in some open lane is the best in each of those lanes.
        for _ in range(last - first):
            best, best_lanes, best_key = -1, 0, (False, 0.0, target[first])
            for pair in range(first, last):
                t, reached = target[pair], 0
                for lane in range(len(thresholds)):
                    reached |= (value[pair] >= thresholds[lane]) << lane
                lanes = reached & ~int(taken[t] * (not is_crowd[t]) | hit[q] | ignored[q])
                key = (not (is_ignored[t] | is_crowd[t]), value[pair], t)
                if lanes and (best < 0 or key > best_key):
                    best, best_lanes, best_key = pair, lanes, key
            if best < 0:
                break
            t = target[best]
            pair_lanes[best] = best_lanes
            found = 0 if is_ignored[t] else best_lanes & ~int(taken[t])
            hit[q] |= found
            ignored[q] |= best_lanes & ~found
            taken[t] |= best_lanes
        first = last
