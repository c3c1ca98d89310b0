"""How much of a difference between models is chance: resample the images, the same ones for every model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.jobs import progress
from detviz._support.threads import in_parallel
from detviz.analysis.ratios import ratio
from detviz.analysis.uncertainty import Z_95
from detviz.matching.fingerprints import truth_classes
from detviz.matching.matches import Matching

__all__ = [
    "TAIL",
    "TIE",
    "class_rows",
    "class_scores",
    "draw",
    "intervals",
    "mean_over_classes",
    "resample",
    "widened",
]

TIE = 1e-9  # scores this close are equal
TAIL = 0.025  # the share of resamples beyond each end of an interval

Scores = NDArray[np.float64]


def draw(units: NDArray[np.int64], seed: int, number: int) -> NDArray[np.int32]:
    """How often each image occurs in one resample. Each has its own stream, so threads change nothing."""
    count = units.max() + 1
    drawn = np.random.default_rng([seed, number]).integers(count, size=count)
    return np.bincount(drawn, minlength=count + 1).astype(np.int32)[units]  # the spare zero is unit -1's


def class_scores(matchings: Sequence[Matching], weights: NDArray[np.int32]) -> Scores:
    """(models, classes) AP under weights on the images; classes are the ground truth's, sorted by name."""
    return np.array(
        [matching.map_pass().score(weights).ap.mean(axis=1)[class_rows(matching)] for matching in matchings]
    )


def resample(
    matchings: Sequence[Matching],
    units: NDArray[np.int64],
    resamples: int,
    seed: int,
    scored: dict[int, Scores] | None = None,
) -> Scores:
    """(resamples, models, classes) AP. It is NaN for a class with no object in that resample.

    `scored` collects the resamples by number, so that a call that was cancelled can be resumed.
    """
    done = {} if scored is None else scored
    for matching in matchings:
        matching.map_pass()  # before the threads, each of which would otherwise match for itself

    with progress("Resampling", resamples) as stage:
        missing = [number for number in range(resamples) if number not in done]
        stage.advance(resamples - len(missing))

        def score(number: int) -> None:
            done[number] = class_scores(matchings, draw(units, seed, number))
            stage.advance()

        in_parallel(score, missing)
    stacked = np.array([done[number] for number in range(resamples)])
    done.update(enumerate(stacked))  # as views, so that they are not held twice
    return stacked


def mean_over_classes(ap: Scores) -> Scores:
    return ratio(np.nansum(ap, axis=-1), np.count_nonzero(~np.isnan(ap), axis=-1))


def widened(resampled: Scores, class_units: NDArray[np.int64], units: int) -> Scores:
    """(resamples, models) scores, spread out to vary as new test sets would; none where nothing can vary.

    Resamples of a class that lies in k units show only (k - 1) / k of its variance, which weighs 1 / k in
    the mean's. The spread is also only an estimate, which Student's t allows for.
    """
    drawn, varied = resampled[~np.isnan(resampled[:, 0])], class_units[class_units > 1]
    if units < 2 or not len(drawn):
        return drawn[:0]
    bessel = np.sqrt(np.sum(1 / (varied - 1)) / np.sum(1 / varied)) if len(varied) else 1
    student = 1 + (Z_95**2 + 1) / (4 * (units - 1))  # t over z, to first order
    return drawn.mean(axis=0) + bessel * student * (drawn - drawn.mean(axis=0))


def intervals(observed: Scores, drawn: Scores) -> dict[str, Scores]:
    """Percentile intervals of each model's score, and of its distance from the model that scored best.

    `observed` is (models,) and `drawn` (resamples, models), as `widened` returns them.
    """
    best = np.argmax(observed)
    low = high = delta_low = delta_high = p_best = np.full(len(observed), np.nan)
    if len(drawn):
        # A resample holds fewer distinct objects, which flatters AP: keep the spread, but centre it on what
        # was observed. Both models are flattered alike, so a difference needs no such correction.
        low, middle, high = np.quantile(drawn, [TAIL, 0.5, 1 - TAIL], axis=0)
        low, high = np.clip(observed + np.array([low - middle, high - middle]), 0, 1)
        delta_low, delta_high = np.quantile(drawn - drawn[:, [best]], [TAIL, 1 - TAIL], axis=0).clip(-1, 1)
        on_top = drawn >= drawn.max(axis=1, keepdims=True) - TIE
        p_best = (on_top / on_top.sum(axis=1, keepdims=True)).mean(axis=0)
    return {
        "low": low,
        "high": high,
        "delta": observed - observed[best],
        "delta_low": delta_low,
        "delta_high": delta_high,
        "p_best": p_best,
    }


@cached
def class_rows(matching: Matching) -> NDArray[np.intp]:
    """Where this evaluation keeps each of the ground truth's classes."""
    return pd.Index(matching.data.class_names).get_indexer(pd.Index(truth_classes(matching)))
