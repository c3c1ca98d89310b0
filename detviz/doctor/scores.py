"""Scores that rank the wrong way round, do not rank at all, or were cut at a high confidence."""

from dataclasses import replace

import numpy as np
import pandas as pd

from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.doctor.sample import Sample
from detviz.errors import InputError, remedy

__all__ = ["check_score_direction", "score_range_notices"]

CUT_SCORE = 0.1  # evaluation runs keep scores down to 0.001 or 0.05; demos start at 0.25
CUT_EVIDENCE = 20  # predictions
NOTICE_Z, ERROR_Z = 3, 4  # standard deviations of the rank test
ERROR_MAP = 0.1  # a model that stays below this with its scores inverted may simply be poor
LEAST_GAIN = 1.02  # in mAP; classes may differ in their scores without harm to the ranking within each


def check_score_direction(quick: Sample, conventions: Conventions, *, believed: bool) -> list[str]:
    """Raises InputError if low scores mark the right predictions; returns a notice if that is less sure."""
    inputs, score = quick.inputs, quick.inputs.predicted.boxes.score
    if score is None or _ranking_z(quick, conventions) > NOTICE_Z:
        return []
    # The usual sample keeps the highest scores, which would leave out exactly the right predictions.
    sample = Sample(inputs, class_agnostic=quick.class_agnostic, all_predictions=True)
    if (z := _ranking_z(sample, conventions)) > -NOTICE_Z:
        return []
    predicted = replace(inputs.predicted, boxes=replace(inputs.predicted.boxes, score=1 - score))
    inverse = Sample(
        replace(inputs, predicted=predicted), class_agnostic=quick.class_agnostic, all_predictions=True
    )
    as_read, inverted = sample.evaluate(conventions), inverse.evaluate(conventions)
    if inverted.is_near_zero() or inverted.map <= LEAST_GAIN * as_read.map:
        return []
    finding = (
        f"{inputs.predicted.label} seems to hold scores for which lower is better: on a sample, mAP is "
        f"{as_read.map:.3f} as read and {inverted.map:.3f} with 1 - score."
    )
    if believed or z > -ERROR_Z or inverted.map < ERROR_MAP or not inverted.beats(as_read):
        return [finding]
    fix = " Correct them, or pass {box_format} to score them as they are."
    raise InputError(finding, remedy(fix, box_format=inputs.box_format(conventions)))


def _ranking_z(sample: Sample, conventions: Conventions) -> float:
    """Returns Mann and Whitney's z for whether each object's closest prediction outranks the others.

    The matcher is not asked which predictions are right, since it favours high scores.
    """
    closest = sample.same_class_overlaps(conventions).best_queries().row
    right = np.unique(closest[closest >= 0])
    if not (pairs := len(right) * (len(sample) - len(right))):
        return 0.0
    excess = pd.Series(sample.score).rank().to_numpy()[right] - (len(sample) + 1) / 2
    return float(excess.sum() / np.sqrt(pairs * (len(sample) + 1) / 12))


def score_range_notices(inputs: InputPair) -> list[str]:
    score = inputs.predicted.boxes.score
    if score is None or len(score) < CUT_EVIDENCE or not (lowest := np.fmin.reduce(score)) >= CUT_SCORE:
        return []
    if lowest == np.nanmax(score):
        return [f"Every score is {lowest:g}, so AP cannot rank the predictions."]
    return [
        f"No score is below {np.floor(lowest * 100) / 100:.2f}, so the predictions look cut at a confidence, "
        "which lowers AP. Papers keep scores down to about 0.001."
    ]
