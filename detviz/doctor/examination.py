"""The order of the doctor's checks, and its verdict on the conventions of boxes and class ids."""

from dataclasses import replace
from typing import Any

import numpy as np

from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.doctor.alternatives import class_readings, describe, layout_readings, spell
from detviz.doctor.ambiguities import settle_class_keys, settle_class_offset, settle_fit, settle_images
from detviz.doctor.input_size import canvas_readings, refined
from detviz.doctor.numbering import FEWEST_FOUND, check_class_order, check_image_offset
from detviz.doctor.sample import SOUND_MAP, Sample, Trial
from detviz.doctor.synonyms import check_synonyms
from detviz.doctor.truth_layout import check_truth_fits, check_truth_scores
from detviz.errors import InputError, Message, Option, option_list, remedy

__all__ = ["examine"]

GLANCE = 0.25  # of the sample
CLEAR_GAIN = 1.08
CHANCE_MAP = 0.005
CUT_SCORE = 0.1  # evaluation runs keep scores down to 0.001 or 0.05; demos start at 0.25
CUT_EVIDENCE = 20  # predictions


def examine(
    inputs: InputPair, given: Conventions, *, classes: list[Any] | None = None, class_agnostic: bool = False
) -> tuple[InputPair, Conventions]:
    """Settle what the formats leave open, and raise InputError if another reading is decisively better.

    Options in `given` are believed. The sides come back with notices of what was assumed.
    """
    inputs, conventions = settle_fit(*settle_images(inputs, given))
    if not class_agnostic:
        inputs, conventions = settle_class_keys(*settle_class_offset(inputs, conventions))
    glance = Sample(inputs, pooled=class_agnostic, share=GLANCE)
    inputs = _check_conventions(glance, conventions, given)
    if not class_agnostic and given.class_map != {}:
        check_synonyms(inputs, conventions, classes)
    if not class_agnostic and given.class_map is None:
        inputs = inputs.noting(*check_class_order(glance, conventions))
    return _note_scores(inputs), conventions


def _check_conventions(glance: Sample, conventions: Conventions, given: Conventions) -> InputPair:
    inputs = glance.inputs
    insists = given.box_format == inputs.predicted.box_format
    if len(glance):
        if not insists:
            inputs = inputs.noting(*check_truth_fits(glance))
        as_read = glance.trial(conventions)
        if not as_read.is_broken() and _best_reading(glance, conventions, given, as_read)[0] == conventions:
            return inputs
    sample = Sample(inputs, pooled=glance.pooled)
    if not len(sample):
        return inputs
    as_read = sample.trial(conventions)
    best, trial = _best_reading(sample, conventions, given, as_read)
    if as_read.is_broken() and not insists:
        check_truth_scores(sample, conventions, as_read, trial)
        check_image_offset(sample, conventions, as_read)
    if not trial.outscores(as_read):
        if as_read.map == 0:
            _check_units(sample, conventions)
        return _note_nothing_found(inputs, as_read)
    finding = Message(
        f"{inputs.predicted.label} seems to hold {describe(best, conventions)}: on a sample, mAP is "
        f"{as_read.map:.3f} as read and {trial.map:.3f} with ",
        spell(best, conventions),
        ".",
    )
    if trial.surely_beats(as_read):
        raise InputError(
            finding, " Pass that, or ", _insisting(inputs, best, conventions), " to score it as it is."
        )
    is_worth_a_word = trial.map > as_read.map + (SOUND_MAP if as_read.map else SOUND_MAP / 2)
    doubt = Message(finding, " There are too few objects to be sure.")
    return inputs.noting(doubt) if is_worth_a_word else inputs


def _best_reading(
    sample: Sample, conventions: Conventions, given: Conventions, as_read: Trial
) -> tuple[Conventions, Trial]:
    # Boxes first, whatever their classes, so that two mistakes at once cannot hide each other.
    best = conventions if given.box_format else _closest_boxes(sample, conventions, as_read)
    trial = as_read if best == conventions else sample.trial(best)
    others = class_readings(sample, best, trial) if given.class_map is None else ()
    trials = [(other, sample.trial(other)) for other in others]
    renumbered = max(trials, key=lambda pair: pair[1].map, default=None)
    return renumbered if renumbered is not None and renumbered[1].outscores(trial) else (best, trial)


def _closest_boxes(sample: Sample, conventions: Conventions, as_read: Trial) -> Conventions:
    """The candidate that deserves a full trial. A better score tries fewer."""
    layouts = layout_readings(sample, conventions, as_read)
    best, closeness = conventions, sample.closeness(conventions)
    # Simpler readings come first, and only a clear gain replaces one.
    for other in layouts:
        if (gained := sample.closeness(other)) > CLEAR_GAIN * closeness:
            best, closeness = other, gained
    if conventions.input_size is not None or as_read.is_sound():
        return best
    bar = CLEAR_GAIN * closeness
    for layout in layouts if as_read.is_broken() else [conventions]:
        for rough in canvas_readings(sample, layout):
            if sample.closeness(rough) > bar:
                gained, other = refined(sample, rough)
                if gained > CLEAR_GAIN * closeness:
                    best, closeness = other, gained
    return best


def _insisting(inputs: InputPair, better: Conventions, conventions: Conventions) -> Message:
    """The options that keep the current reading."""
    options = []
    if replace(better, class_map=conventions.class_map) != conventions:
        options.append(Option("box_format", inputs.box_format(conventions)))
    if better.class_map != conventions.class_map:
        options.append(Option("class_map", conventions.class_map or {}))
    return option_list(options)


def _check_units(sample: Sample, conventions: Conventions) -> None:
    """Fractions against pixels, which no reading mends if sizes are unknown or the truth is at fault."""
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


def _note_nothing_found(inputs: InputPair, as_read: Trial) -> InputPair:
    if as_read.map >= CHANCE_MAP or len(as_read.quality) < FEWEST_FOUND:
        return inputs
    return inputs.noting(
        "Hardly any prediction lies on an object of its class, and no other convention does better. Unless "
        "the model is untrained, check that both sides mean the same images and classes."
    )


def _note_scores(inputs: InputPair) -> InputPair:
    score = inputs.predicted.boxes.score
    if score is None or len(score) < CUT_EVIDENCE:
        return inputs
    lowest = np.fmin.reduce(score)
    if not lowest >= CUT_SCORE:
        return inputs
    if lowest == np.nanmax(score):
        return inputs.noting(f"Every score is {lowest:g}, so AP cannot rank the predictions.")
    return inputs.noting(
        f"No score is below {np.floor(lowest * 100) / 100:.2f}, so the predictions look cut at a confidence, "
        "which lowers AP. Papers keep scores down to about 0.001."
    )
