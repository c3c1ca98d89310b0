"""The order of the doctor's checks, and its verdict on the conventions of boxes and class ids."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.doctor.alternatives import best_conventions, describe, differing_options
from detviz.doctor.ambiguities import infer_class_keys, infer_class_offset, infer_fit, infer_images
from detviz.doctor.numbering import FEWEST_FOUND, check_class_order, check_image_offset
from detviz.doctor.orientation import Orientation, best_orientation
from detviz.doctor.sample import GOOD_MAP, Sample, SampleScore
from detviz.doctor.scores import check_score_direction, score_range_notices
from detviz.doctor.synonyms import check_synonyms
from detviz.doctor.truth_layout import check_truth_fits, check_truth_scores
from detviz.errors import InputError, Message, Option, option_list, remedy

__all__ = ["examine", "infer"]

QUICK_SHARE = 0.25  # of the full sample, which is drawn only if this part raises a doubt
CHANCE_MAP = 0.005


def examine(
    inputs: InputPair,
    given: Conventions,
    *,
    classes: list[Any] | None = None,
    class_agnostic: bool = False,
    on_mistake: Callable[[str], None] | None = None,
) -> tuple[InputPair, Conventions]:
    """Returns the inputs, with notices of what was assumed, and the conventions to read them by.

    Raises InputError if other conventions score decisively better. Options in `given` are believed.
    With `on_mistake`, that gets the error's message instead, and the inputs stay as they were read.
    """
    inputs, conventions = infer(*infer_images(inputs, given), class_agnostic=class_agnostic)
    try:
        notices = _check(inputs, conventions, given, classes, class_agnostic)
    except InputError as mistake:
        if on_mistake is None:
            raise
        on_mistake(mistake.args[0])
        notices = [mistake.args[0]]
    return inputs.noting(*notices, *score_range_notices(inputs)), conventions


def infer(inputs: InputPair, given: Conventions, *, class_agnostic: bool) -> tuple[InputPair, Conventions]:
    """Settles what the formats leave open about boxes and classes, and accuses nothing."""
    inputs, conventions = infer_fit(inputs, given)
    return (
        (inputs, conventions)
        if class_agnostic
        else infer_class_keys(*infer_class_offset(inputs, conventions))
    )


def _check(
    inputs: InputPair,
    conventions: Conventions,
    given: Conventions,
    classes: list[Any] | None,
    class_agnostic: bool,
) -> list[str]:
    """Raises InputError for a sure mistake; returns notices of the less sure ones."""
    quick = Sample(inputs, class_agnostic=class_agnostic, share=QUICK_SHARE)
    # Inverted scores hide the right boxes from the other checks, so they come first.
    notices = check_score_direction(quick, conventions, believed=given.box_format is not None)
    notices += _check_conventions(quick, conventions, given)
    if not class_agnostic and given.class_map != {}:
        check_synonyms(inputs, conventions, classes)
    if not class_agnostic and given.class_map is None:
        notices += check_class_order(quick, conventions)
    return notices


def _check_conventions(quick: Sample, conventions: Conventions, given: Conventions) -> list[str]:
    """Raises InputError for a sure mistake in boxes or ids; returns notices of the less sure ones."""
    inputs, notices = quick.inputs, []
    checks_truth = given.box_format != inputs.predicted.box_format
    if len(quick):
        notices = check_truth_fits(quick) if checks_truth else []
        if not _raises_doubt(quick, conventions, given):
            return notices
    sample = Sample(inputs, class_agnostic=quick.class_agnostic)
    if not len(sample):
        return notices
    as_read = sample.evaluate(conventions)
    best, scored = best_conventions(sample, conventions, given, as_read)
    turned = best_orientation(sample, conventions, as_read, other_layouts=given.box_format is None)
    if turned is not None and turned.scored.map > scored.map:
        return notices + _report_orientation(inputs, turned, conventions, given, as_read)
    if as_read.is_near_zero() and checks_truth:
        check_truth_scores(sample, conventions, as_read, scored)
        check_image_offset(sample, conventions, as_read)
    if scored.beats(as_read):
        finding = _finding(
            inputs, describe(best, conventions), differing_options(best, conventions), as_read, scored
        )
        fix = Message("Pass that, or ", _options_to_keep(inputs, best, conventions), " to score it as it is.")
        return notices + _report(finding, fix, as_read, scored)
    if as_read.map == 0:
        _check_units(sample, conventions)
    if as_read.map < CHANCE_MAP and len(as_read.hits) >= FEWEST_FOUND:
        notices.append(
            "Hardly any prediction lies on an object of its class, and no other convention does better. "
            "Unless the model is untrained, check that both sides mean the same images and classes."
        )
    return notices


def _raises_doubt(sample: Sample, conventions: Conventions, given: Conventions) -> bool:
    as_read = sample.evaluate(conventions)
    return (
        as_read.is_near_zero()
        or best_conventions(sample, conventions, given, as_read)[0] != conventions
        or best_orientation(sample, conventions, as_read, other_layouts=False) is not None
    )


def _report_orientation(
    inputs: InputPair, turned: Orientation, conventions: Conventions, given: Conventions, as_read: SampleScore
) -> list[str]:
    meaning = " and ".join(filter(None, [describe(turned.conventions, conventions), turned.meaning]))
    finding = _finding(inputs, meaning, turned.correction, as_read, turned.scored)
    if given.box_format is not None and turned.scored.significantly_beats(as_read):
        return [finding]  # the layout is believed, but says nothing of the origin
    fix = "Correct the boxes, or pass {box_format} to score them as they are."
    return _report(finding, remedy(fix, box_format=inputs.box_format(conventions)), as_read, turned.scored)


def _finding(
    inputs: InputPair, meaning: str, change: str, as_read: SampleScore, better: SampleScore
) -> Message:
    scores = f"mAP is {as_read.map:.3f} as read and {better.map:.3f} with "
    return Message(f"{inputs.predicted.label} seems to hold {meaning}: on a sample, {scores}", change, ".")


def _report(finding: Message, fix: Message, as_read: SampleScore, better: SampleScore) -> list[str]:
    """Raises InputError if the gain is beyond chance; otherwise returns a notice if the gain is large."""
    if better.significantly_beats(as_read):
        raise InputError(finding, " ", fix)
    is_large = better.map > as_read.map + (GOOD_MAP if as_read.map else GOOD_MAP / 2)
    return [Message(finding, " There are too few objects to be sure.")] if is_large else []


def _options_to_keep(inputs: InputPair, better: Conventions, conventions: Conventions) -> Message:
    """Returns the options that make the doctor accept the current conventions."""
    options = []
    if replace(better, class_map=conventions.class_map) != conventions:
        options.append(Option("box_format", inputs.box_format(conventions)))
    if better.class_map != conventions.class_map:
        options.append(Option("class_map", conventions.class_map or {}))
    return option_list(options)


def _check_units(sample: Sample, conventions: Conventions) -> None:
    """Raises InputError if one side holds fractions and the other pixels, even where sizes are unknown."""
    inputs = sample.inputs
    ours = np.nan_to_num(inputs.truth_boxes(conventions, sample.object_rows)).max(initial=0)
    theirs = sample.boxes(conventions).max()
    if conventions.box_format is None and 0 < min(ours, theirs) <= 1.5 and max(ours, theirs) > 20:
        fix = "Give the ground truth in pixels."
        if theirs < ours:
            fix = remedy(
                "Pass {box_format}, or the layout that applies, and {images} for their sizes.",
                box_format="xywh_normalized",
            )
        raise InputError(
            f"Coordinates reach {ours:g} in {inputs.truth.label} and {theirs:g} in {inputs.predicted.label}, "
            f"so one side seems to hold fractions of the image and the other pixels. ",
            fix,
        )
