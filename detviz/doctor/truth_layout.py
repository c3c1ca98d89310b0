"""Ground truth whose four numbers are not laid out as its format says."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detviz.data.box_formats import is_normalized, to_xywh
from detviz.data.sides import Reading, Sides
from detviz.doctor.alternatives import MEANINGS
from detviz.doctor.sample import Sample, Trial
from detviz.errors import InputError

__all__ = ["check_truth_fits", "check_truth_scores"]

# Not "yxhw", which changes no IoU and looks like images whose width and height are stated swapped.
LAYOUTS = ("xywh", "xyxy", "cxcywh", "yxyx")
OVERHANG = 0.02  # of the image's side; labelling tools let a box slip over the edge by a little
FEWEST_OUTSIDE, LEAST_SHARE_OUTSIDE = 10, 0.2
MOST_SHARE_MISFIT = 0.01


def check_truth_fits(sample: Sample) -> None:
    """Labels that leave their images unless they are read otherwise.

    If the predictions share the mistake, the score looks sound and only this shows it. Boxes that really go
    on beyond the image, as CrowdHuman's do, fit no other layout either.
    """
    truth, rows = sample.sides.truth, sample.object_rows
    size = (
        np.ones((len(rows), 2)) if is_normalized(truth.box_format) else truth.images.size[sample.object_image]
    )

    def misfits(layout: str) -> int:
        corner, sides = np.hsplit(to_xywh(truth.numbers[rows], layout) / np.tile(size, 2), 2)
        return ((sides < 0) | (corner < -OVERHANG) | (corner + sides > 1 + OVERHANG)).any(axis=1).sum()

    outside = misfits(truth.box_format)
    if outside < max(FEWEST_OUTSIDE, LEAST_SHARE_OUTSIDE * len(rows)):
        return
    for layout in _other_layouts(sample.sides):
        if misfits(layout) <= MOST_SHARE_MISFIT * len(rows):
            evidence = (
                f"{outside:,} of {len(rows):,} boxes leave their image as read, and fit it when read so"
            )
            raise _mislaid(sample.sides, layout, evidence)


def check_truth_scores(sample: Sample, reading: Reading, as_read: Trial, best: Trial) -> None:
    """Labels that are found once they are read otherwise, more than by the `best` reading of predictions."""
    sides = sample.sides
    for layout in _other_layouts(sides):
        if (to_xywh(sides.truth.numbers[sample.object_rows], layout)[:, 2:] >= 0).all():
            other = replace(sides, truth=sides.truth.written_as(layout))
            trial = Sample(other, pooled=sample.pooled).trial(reading)
            if trial.surely_beats(as_read) and trial.outscores(best):
                evidence = f"mAP is {as_read.map:.3f} as read and {trial.map:.3f} when read so"
                raise _mislaid(sides, layout, evidence)


def _other_layouts(sides: Sides) -> Iterator[str]:
    unit = "_normalized" if is_normalized(sides.truth.box_format) else ""
    return (layout + unit for layout in LAYOUTS if layout + unit != sides.truth.box_format)


def _mislaid(sides: Sides, layout: str, evidence: str) -> InputError:
    found, expected = (
        MEANINGS[name.removesuffix("_normalized")] for name in (layout, sides.truth.box_format)
    )
    return InputError(
        f"{sides.truth.label} seems to hold {found}: on a sample, {evidence}. Write its boxes as {expected}, "
        f'or pass box_format="{sides.predicted.box_format}" to score both sides as they are.'
    )
