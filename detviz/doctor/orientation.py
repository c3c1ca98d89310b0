"""Boxes in another coordinate system than the image's: flipped, turned or with another origin."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.data.joining.input_pair import Conventions
from detviz.doctor.alternatives import CLEAR_GAIN, candidate_layouts, unbiased_coverage
from detviz.doctor.input_size import mirrored_image_size
from detviz.doctor.sample import Sample, SampleScore

__all__ = ["Orientation", "best_orientation"]

Floats = NDArray[np.float64]

MIRRORS = 2  # the first corrections, whose mistakes can pass for a good model where objects are central


class Orientation(NamedTuple):
    meaning: str
    correction: str
    conventions: Conventions
    scored: SampleScore


def best_orientation(
    sample: Sample, conventions: Conventions, as_read: SampleScore, *, other_layouts: bool
) -> Orientation | None:
    """Returns the correction that covers the objects best, if it scores clearly higher than the input."""
    tries_layouts = other_layouts and as_read.is_near_zero()
    best, least = None, CLEAR_GAIN * sample.coverage(conventions)
    for layout in candidate_layouts(sample, conventions, as_read) if tries_layouts else [conventions]:
        size = sample.inputs.sizes(layout)[sample.image]
        if np.isnan(size).any() and not as_read.is_good():
            size = np.where(np.isnan(size), mirrored_image_size(sample, layout), size)
        corrections = _corrections(sample.boxes(layout), size)
        for meaning, correction, columns in corrections[: MIRRORS if as_read.is_good() else None]:
            corrected = sample.with_boxes(np.column_stack(columns))
            if (coverage := corrected.coverage(layout)) > least:
                best, least = (meaning, correction, layout, corrected), coverage
    if best is None:
        return None
    meaning, correction, layout, corrected = best
    if least < CLEAR_GAIN * unbiased_coverage(sample, conventions, corrected.overlaps(layout)):
        return None
    scored = corrected.evaluate(layout)
    return Orientation(meaning, correction, layout, scored) if scored.beats(as_read) else None


def _corrections(xywh: Floats, image_size: Floats) -> list[tuple[str, str, tuple[Floats, ...]]]:
    """Returns what the boxes may hold, its correction in words, and the corrected x, y, w and h."""
    (x, y, w, h), (width, height) = xywh.T, image_size.T
    right, bottom = width - x - w, height - y - h
    return [
        ("y measured up from the bottom", "y = height - y - h", (x, bottom, w, h)),
        ("x measured from the right", "x = width - x - w", (right, y, w, h)),
        ("top edges measured up from the bottom", "y = height - y", (x, height - y, w, h)),
        ("lower edges as y", "y = y - h", (x, y - h, w, h)),
        ("coordinates from the image's centre", "the origin moved", (x + width / 2, y + height / 2, w, h)),
        ("boxes on images turned by 180°", "them turned back", (right, bottom, w, h)),
        ("boxes on images turned clockwise", "them turned back", (y, height - x - w, h, w)),
        ("boxes on images turned anticlockwise", "them turned back", (width - y - h, x, h, w)),
    ]
