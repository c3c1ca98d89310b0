"""Measuring the network's input from predictions that were left in its pixels.

If a confident prediction and an object of its image are the same thing, they imply an input size. Wrong
pairs scatter, while right ones agree.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.joining.input_pair import Conventions
from detviz.doctor.sample import Sample
from detviz.geometry.box_formats import InputSize, is_normalized, to_xywh

__all__ = ["candidate_input_sizes", "mirrored_image_size", "refine_input_size"]

Floats = NDArray[np.float64]

SIDES = np.union1d(np.arange(96, 4097, 32), [100, 300, 360, 400, 480, 500, 560, 600, 720, 1000, 1080, 1333])
LONGEST_BY_SHORTEST = {800: 1333, 600: 1000}  # the limits that go with a shortest side in the R-CNN family
MOST_PAIRS = 5000
AGREEMENT = 0.06  # the relative difference within which two implied sides count as one
FEWEST_VOTES = 3
USUAL_BONUS = 1.025  # for being square, and for each usual side: such sizes win a close call


def candidate_input_sizes(sample: Sample, given: Conventions) -> Iterator[Conventions]:
    """Yields, for each way of fitting images, roughly the input size that most pairs agree on."""
    box_format = sample.inputs.box_format(given)
    if is_normalized(box_format):  # fractions of a square input mean the same at any size
        yield from (replace(given, input_size=InputSize(640, 640, fit)) for fit in ("letterbox", "top_left"))
        return
    query, target = _pairs(sample)
    box, true = to_xywh(sample.numbers, box_format)[query], sample.objects(given)[target]
    size = sample.inputs.truth.images.size[sample.image[query]]
    with np.errstate(all="ignore"):  # empty boxes and unknown sizes imply NaN, and so do not vote
        growth, reach = box[:, 2:] / true[:, 2:], (box[:, :2] + box[:, 2:]) / (true[:, :2] + true[:, 2:])
        centres = 2 * box[:, :2] + box[:, 2:], 2 * true[:, :2] + true[:, 2:]
        padded = centres[0] - np.sqrt(growth[:, :1] * growth[:, 1:]) * (centres[1] - size)
        in_place = _alike(growth[:, 0], reach[:, 0]) & _alike(growth[:, 1], reach[:, 1])
        in_shape = _alike(growth[:, 0], growth[:, 1])
        stretched = reach * size
        scaled = np.sort(stretched[in_place & in_shape])
        votes = {
            "letterbox": padded[in_shape],
            "stretch": stretched[in_place],
            "top_left": scaled[:, [1, 1]],
            "shortest_side": scaled[:, [0, 0]],
        }
        winners = {fit: _commonest(sides) for fit, sides in votes.items()}
    for fit, winner in winners.items():
        if winner is not None:
            width, height = np.abs(SIDES[:, None] - winner).argmin(axis=0)
            yield replace(given, input_size=_input_size(width, height, fit))


def refine_input_size(sample: Sample, conventions: Conventions) -> tuple[float, Conventions]:
    """Returns (coverage, conventions) for the best input size near a rough one; usual sizes get a bonus."""
    size = conventions.input_size
    assert size is not None
    fit = str(size.fit)
    if is_normalized(sample.inputs.box_format(conventions)):
        return sample.coverage(conventions), conventions
    steps = range(-3, 4)
    width, height = np.searchsorted(SIDES, [size.width, size.height])
    places = [(side + step, side + step) for side in (height, width) for step in steps]
    if fit in ("letterbox", "stretch"):
        places += [(width + across, height + down) for across in steps for down in steps]
    coverages = {
        other: sample.coverage(replace(conventions, input_size=other)) * _bonus(other)
        for a, b in places
        if min(a, b) >= 0 and max(a, b) < len(SIDES)
        for other in [_input_size(a, b, fit)]
    }
    best = max(coverages, key=coverages.__getitem__)
    return coverages[best], replace(conventions, input_size=best)


def mirrored_image_size(sample: Sample, conventions: Conventions) -> Floats:
    """Returns the image size at which predictions would mirror objects; NaN for a side with no such value."""
    query, target = _pairs(sample)
    box, true = sample.boxes(conventions)[query], sample.objects(conventions)[target]
    with np.errstate(all="ignore"):
        centre_sums = (box[:, :2] + true[:, :2] + (box[:, 2:] + true[:, 2:]) / 2)[
            _alike(box[:, 2:], true[:, 2:]).all(axis=1)
        ]
        sides = [_commonest(centre_sums[:, [axis, axis]]) for axis in (0, 1)]
    return np.array([np.nan if side is None else side[0] for side in sides])


def _input_size(across: int, down: int, fit: str) -> InputSize:
    width, height = SIDES[[across, down]].tolist()
    return InputSize(LONGEST_BY_SHORTEST.get(width, width) if fit == "shortest_side" else width, height, fit)


def _bonus(size: InputSize) -> float:
    usual = [side % 128 == 0 or side in (300, 416, 720, 800, 1333) for side in (size.width, size.height)]
    return USUAL_BONUS ** (sum(usual) + (size.width == size.height))


def _pairs(sample: Sample) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Returns the rows of the most confident predictions, each paired with every object of its image."""
    query = np.argsort(-sample.score, kind="stable")[: max(len(sample.object_image) // 2, 20)]
    first, last = (np.searchsorted(sample.object_image, sample.image[query] + step) for step in (0, 1))
    count = last - first
    count[np.cumsum(count) - count > MOST_PAIRS] = 0
    return np.repeat(query, count), np.arange(count.sum()) + np.repeat(
        first - np.cumsum(count) + count, count
    )


def _alike(one: Floats, other: Floats) -> NDArray[np.bool_]:
    return np.abs(one / other - 1) < 2.5 * AGREEMENT


def _commonest(sides: Floats) -> Floats | None:
    """Returns the median of the densest cluster of (n, 2) widths and heights, if it has enough votes."""
    logs = np.log(sides) / AGREEMENT
    usable = (np.minimum(logs[:, 0], logs[:, 1]) > 0) & (logs[:, 0] + logs[:, 1] < np.inf)
    if usable.sum() < FEWEST_VOTES:
        return None
    sides, cells = sides[usable], logs[usable].round().astype(int)
    keys, counts = np.unique(cells[:, 0] << 16 | cells[:, 1], return_counts=True)
    apart = np.abs(cells - divmod(keys[counts.argmax()], 1 << 16))
    cluster = np.sort(sides[np.maximum(apart[:, 0], apart[:, 1]) <= 1], axis=0)
    return cluster[len(cluster) // 2] if len(cluster) >= FEWEST_VOTES else None
