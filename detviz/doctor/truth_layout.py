"""Ground truth whose four numbers are not laid out as its format says."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.doctor.alternatives import CLEAR_GAIN, MEANINGS, unbiased_coverage
from detviz.doctor.sample import Sample, SampleScore
from detviz.errors import InputError, remedy
from detviz.geometry.box_formats import is_normalized, to_xywh

__all__ = ["check_truth_fits", "check_truth_scores"]

# Not "yxhw", which changes no IoU and looks like images whose width and height are stated swapped.
LAYOUTS = ("xywh", "xyxy", "cxcywh", "yxyx")
OVERHANG = 0.02  # of the image's side; labelling tools let a box slip over the edge by a little
FEWEST_OUTSIDE, LEAST_SHARE_OUTSIDE = 10, 0.2
MOST_SHARE_MISFIT, LEAST_SHARE_MIXED = 0.01, 0.1


def check_truth_fits(sample: Sample) -> list[str]:
    """Raises InputError if labels leave their images but fit in another layout; returns a notice if unsure.

    If the predictions share the mistake, the score looks sound and only this shows it. Boxes that really go
    on beyond the image, as CrowdHuman's do, seldom fit another layout. Where they do, as large and central
    ones may, they still fit with each other's last two numbers, so the fit proves nothing.
    """
    truth, rows = sample.inputs.truth, sample.object_rows
    size = np.ones(2) if is_normalized(truth.box_format) else truth.images.size[sample.object_image]
    scale, stated = np.tile(size, 2), truth.numbers[rows]

    def misfits(numbers: NDArray[np.float64], layout: str) -> int:
        corner, sides = np.hsplit(to_xywh(numbers, layout) / scale, 2)
        return ((sides < 0) | (corner < -OVERHANG) | (corner + sides > 1 + OVERHANG)).any(axis=1).sum()

    outside = misfits(stated, truth.box_format)
    if outside < max(FEWEST_OUTSIDE, LEAST_SHARE_OUTSIDE * len(rows)):
        return []
    evidence = f"{outside:,} of {len(rows):,} boxes leave their image as read"
    mixed = np.hstack([stated[:, :2], (np.roll(stated / scale, len(rows) // 2, axis=0) * scale)[:, 2:]])
    for layout in _other_layouts(sample.inputs):
        if misfits(stated, layout) > MOST_SHARE_MISFIT * len(rows):
            continue
        if misfits(mixed, layout) >= max(FEWEST_OUTSIDE, LEAST_SHARE_MIXED * len(rows)):
            raise _wrong_layout(sample.inputs, layout, f"{evidence}, and fit it when read so")
        return [f"In a sample of {truth.label}, {evidence}. They would fit it as {_meaning(layout)}."]
    return []


def check_truth_scores(
    sample: Sample, conventions: Conventions, as_read: SampleScore, best: SampleScore
) -> None:
    """Raises InputError if another layout of the labels beats the `best` conventions for the predictions."""
    inputs = sample.inputs
    for layout in _other_layouts(inputs):
        if (to_xywh(inputs.truth.numbers[sample.object_rows], layout)[:, 2:] >= 0).all():
            other = Sample(
                replace(inputs, truth=inputs.truth.written_as(layout)), class_agnostic=sample.class_agnostic
            )
            scored = other.evaluate(conventions)
            if not (scored.significantly_beats(as_read) and scored.beats(best)):
                continue
            bias = unbiased_coverage(sample, conventions, other.overlaps(conventions))
            if CLEAR_GAIN * other.coverage(conventions) > bias:
                evidence = f"mAP is {as_read.map:.3f} as read and {scored.map:.3f} when read so"
                raise _wrong_layout(inputs, layout, evidence)


def _other_layouts(inputs: InputPair) -> Iterator[str]:
    unit = "_normalized" if is_normalized(inputs.truth.box_format) else ""
    return (layout + unit for layout in LAYOUTS if layout + unit != inputs.truth.box_format)


def _meaning(layout: str) -> str:
    return MEANINGS[layout.removesuffix("_normalized")]


def _wrong_layout(inputs: InputPair, layout: str, evidence: str) -> InputError:
    found, expected = _meaning(layout), _meaning(inputs.truth.box_format)
    return InputError(
        f"{inputs.truth.label} seems to hold {found}: on a sample, {evidence}. Write its boxes as "
        f"{expected}, ",
        remedy(
            "or pass {box_format} to score both sides as they are.", box_format=inputs.predicted.box_format
        ),
    )
