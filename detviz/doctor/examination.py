"""The order of the doctor's checks, and its verdict on the conventions of boxes and class ids."""

from dataclasses import replace
from typing import Any

import numpy as np

from detviz.data.class_join import join_classes
from detviz.data.sides import Reading, Sides
from detviz.doctor.alternatives import class_readings, describe, layout_readings, scale_readings, spell
from detviz.doctor.sample import SOUND_MAP, Sample, Trial
from detviz.doctor.settling import settle_class_keys, settle_class_offset, settle_fit, settle_order
from detviz.doctor.synonyms import check_synonyms
from detviz.errors import InputError

__all__ = ["examine"]

BROKEN_MAP = 0.05  # below this, every reading is worth the time of a trial
CLEAR_GAIN = 1.08
CUT_SCORE = 0.1  # evaluation runs keep scores down to 0.001 or 0.05; demos start at 0.25
CUT_EVIDENCE = 20  # predictions


def examine(
    sides: Sides, given: Reading, *, classes: list[Any] | None = None, class_agnostic: bool = False
) -> tuple[Sides, Reading]:
    """Settle what the formats leave open, and raise InputError if another reading is decisively better.

    Options in `given` are believed. The sides come back with notices of what was assumed.
    """
    sides, reading = settle_fit(*settle_order(sides, given))
    if not class_agnostic:
        sides, reading = settle_class_offset(*settle_class_keys(sides, reading))
    sides = _check_conventions(Sample(sides, pooled=class_agnostic), reading, given)
    if not class_agnostic and given.class_map != {}:
        check_synonyms(sides, reading, classes)
    return _note_cut_scores(sides), reading


def _check_conventions(sample: Sample, reading: Reading, given: Reading) -> Sides:
    sides = sample.sides
    if not len(sample):
        return sides
    as_read = sample.trial(reading)
    # Boxes first, whatever their classes, so that two mistakes at once cannot hide each other.
    best = reading if given.box_format else _closest_boxes(sides, reading, as_read)
    trial = as_read if best == reading else sample.trial(best)
    if given.class_map is None:
        others = list(class_readings(sample, best))
        if trial.map >= BROKEN_MAP and _all_classes_known(sides, reading):
            others = [other for other in others if trial.map < SOUND_MAP and _all_classes_known(sides, other)]
        trials = [(sample.trial(other), other) for other in others]
        renumbered = max(trials, key=lambda pair: pair[0].map, default=None)
        if renumbered is not None and renumbered[0].outscores(trial):
            trial, best = renumbered
    if not trial.outscores(as_read):
        return _check_units(sample, reading) if as_read.map == 0 else sides
    finding = (
        f"{sides.predicted.label} seems to hold {describe(best, reading)}: on a sample, mAP is "
        f"{as_read.map:.3f} as read and {trial.map:.3f} with {spell(best, reading)}."
    )
    if trial.surely_beats(as_read):
        raise InputError(f"{finding} Pass that, or {_insisting(sides, best, reading)} to score it as it is.")
    is_worth_a_word = as_read.map == 0 or trial.map > as_read.map + SOUND_MAP
    return sides.noting(f"{finding} There are too few objects to be sure.") if is_worth_a_word else sides


def _closest_boxes(sides: Sides, reading: Reading, as_read: Trial) -> Reading:
    """Of dozens of candidates, the one that deserves a full trial. A better score tries fewer."""
    is_broken = as_read.map < BROKEN_MAP
    sample = Sample(sides, share=1 if is_broken else 0.25)
    if not len(sample):
        return reading
    layouts = layout_readings(sample, reading)
    scales: list[Reading] = []
    if reading.input_size is None and not as_read.is_sound():
        for layout in layouts if is_broken else [reading]:
            scales += scale_readings(sample, layout, slack=2.2 if is_broken else 1.45)
    best, closeness = reading, sample.closeness(reading)
    for other in layouts + scales:
        # Simpler readings come first, and only a clear gain replaces one.
        if other != reading and (gained := sample.closeness(other)) > CLEAR_GAIN * closeness:
            best, closeness = other, gained
    return best


def _all_classes_known(sides: Sides, reading: Reading) -> bool:
    joined = join_classes(sides.classes, sides.predicted.classes, reading.class_map)
    return len(joined.names) == len(sides.classes.names)


def _insisting(sides: Sides, better: Reading, reading: Reading) -> str:
    """The options that keep the current reading."""
    options = []
    if replace(better, class_map=reading.class_map) != reading:
        options.append(f'box_format="{sides.box_format(reading)}"')
    if better.class_map != reading.class_map:
        options.append(spell(Reading(class_map=reading.class_map or {}), Reading()))
    return ", ".join(options)


def _check_units(sample: Sample, reading: Reading) -> Sides:
    """Fractions against pixels, which no reading mends if sizes are unknown or the truth is at fault."""
    sides = sample.sides
    ours = np.nan_to_num(sides.truth_boxes(reading, sample.object_rows)).max(initial=0)
    theirs = sample.boxes(reading).max()
    if reading.box_format is None and 0 < min(ours, theirs) <= 1.5 and max(ours, theirs) > 20:
        fix = "Give the ground truth in pixels."
        if theirs < ours:
            fix = (
                'Pass box_format="xywh_normalized", or the layout that applies, and images= for their sizes.'
            )
        raise InputError(
            f"Coordinates reach {ours:g} in {sides.truth.label} and {theirs:g} in {sides.predicted.label}, "
            f"so one side seems to hold fractions of the image and the other pixels. {fix}"
        )
    return sides


def _note_cut_scores(sides: Sides) -> Sides:
    score = sides.predicted.boxes.score
    if score is None or len(score) < CUT_EVIDENCE:
        return sides
    lowest = np.fmin.reduce(score)
    if not CUT_SCORE <= lowest < np.nanmax(score):
        return sides
    return sides.noting(
        f"No score is below {np.floor(lowest * 100) / 100:.2f}, so the predictions look cut at a confidence, "
        "which lowers AP. Papers keep scores down to about 0.001."
    )
