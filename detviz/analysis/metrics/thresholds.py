"""The confidence that meets a requirement, what it costs, and what it gives on images held out."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.metrics.requirements import (
    BEST_F1,
    FALSE_ALARMS,
    Requirement,
    checked_certainty,
    requirements,
)
from detviz.analysis.metrics.rounding import rounded_confidence
from detviz.analysis.metrics.scored import Folded, Scored, scored
from detviz.analysis.metrics.threshold_fitting import Chooser, Cutoff, reached
from detviz.analysis.ratios import rates, ratio
from detviz.analysis.uncertainty import bunching, design_effect, rate_interval, share_interval
from detviz.errors import InputError
from detviz.matching.operating_point import View

__all__ = ["thresholds"]

MEASURES = ("precision", "recall", "f1", FALSE_ALARMS)
COLUMNS: dict[str, Any] = {
    "confidence": float,
    "met": bool,
    **dict.fromkeys(("low", "high", *MEASURES), float),
    **dict.fromkeys(("tp", "fp", "fn"), "Int64"),
    **{f"held_out_{measure}": float for measure in MEASURES},
    "borrowed": bool,
    "note": str,
}


def thresholds(view: View, options: Mapping[str, Any], per_class: Any, certainty: Any) -> pd.DataFrame:
    """One row for all classes pooled, or one per class. `attrs["held_out"]` has the rates of all together."""
    asked = requirements(options, view.data.class_names.tolist(), per_class)
    by_class = isinstance(asked, dict)
    wanted = asked if isinstance(asked, dict) else {"all": asked}
    if certainty is not None and set(wanted.values()) == {BEST_F1}:
        raise InputError("certainty needs a requirement to be certain of, such as precision=0.9.")
    (pooled,), groups = (
        scored(view.assignment, view.scope, False),
        scored(view.assignment, view.scope, by_class),
    )
    cautions = {each: _caution(pooled, each, checked_certainty(certainty)) for each in set(wanted.values())}

    def choose(everything: Scored, parts: Sequence[Scored]) -> list[tuple[Chooser, Cutoff]]:
        choosers = {each: Chooser(everything, parts, each, caution) for each, caution in cautions.items()}
        return [
            (chooser, chooser.for_class(part) if by_class else chooser.together)
            for chooser, part in zip(map(choosers.__getitem__, wanted.values()), parts, strict=True)
        ]

    held_out = np.zeros((len(groups), 3)) if pooled.folds else np.full((len(groups), 3), np.nan)
    for fold in pooled.folds:
        parts = [group.split(fold) for group in groups]
        fitted = choose(pooled.split(fold)[0] if by_class else parts[0][0], [rest for rest, _ in parts])
        for row, ((_, choice), (_, held)) in enumerate(zip(fitted, parts, strict=True)):
            held_out[row] += list(held.counts(choice.confidence).values())

    chosen = choose(pooled, groups)
    rows = [_row(view, group, *made) for group, made in zip(groups, chosen, strict=True)]
    table = pd.DataFrame(rows, pd.Index(list(wanted), name="class"), list(COLUMNS))
    for prefix, counts in (("", table[["tp", "fp", "fn"]].to_numpy(float)), ("held_out_", held_out)):
        for name, values in _measures(counts, pooled.images).items():
            table[prefix + name] = values
    if not by_class and not table["met"].item():
        table = table[["met", "borrowed", "note"]].reindex(columns=list(COLUMNS))
    table = table.astype(COLUMNS)
    overall = _measures(held_out.sum(axis=0), pooled.images)
    table.attrs["held_out"] = {name: float(value) for name, value in overall.items()}
    return table


def _measures(counts: NDArray[np.float64], images: int) -> dict[str, Any]:
    tp, fp, fn = counts.T
    return {**rates(tp, fp, fn), FALSE_ALARMS: ratio(fp, images)}


def _caution(pooled: Folded, requirement: Requirement, certainty: float) -> float:
    """A new set of as many images varies as much as this one does, which doubles the variance."""
    if certainty == 0.5 or requirement == BEST_F1:
        return 0
    chooser = Chooser(pooled, (), requirement)
    confidence = chooser.together.confidence
    if requirement.metric == FALSE_ALARMS:
        effect = bunching(pooled.false_unit[pooled.false >= confidence], pooled.unit_images)
    else:
        effect = design_effect(*_trials(pooled, requirement.metric, confidence))
    return float(NormalDist().inv_cdf(certainty) * np.sqrt(2 * effect))


def _trials(sample: Folded, metric: str, confidence: float) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Returns (unit, success) of each kept prediction for precision, or of each object for recall."""
    hits = sample.true_unit[np.searchsorted(sample.true, confidence) :]
    if metric == "precision":
        unit = np.append(hits, sample.false_unit[np.searchsorted(sample.false, confidence) :])
        return unit, np.arange(len(unit)) < len(hits)
    unit, hits = np.sort(sample.object_unit), np.sort(hits)
    place_in_unit = np.arange(len(unit)) - np.searchsorted(unit, unit)
    return unit, place_in_unit < np.searchsorted(hits, unit, "right") - np.searchsorted(hits, unit)


def _row(view: View, sample: Folded, chooser: Chooser, choice: Cutoff) -> dict[str, Any]:
    requirement, confidence = chooser.requirement, choice.confidence
    metric, counts = requirement.metric, sample.counts(confidence)
    tp, fp = counts["tp"], counts["fp"]
    met = bool(choice.is_found and tp + fp and chooser.margin(sample, confidence) >= 0)
    row = {"confidence": confidence, "met": met, "borrowed": choice.is_borrowed, **counts}
    if metric == FALSE_ALARMS and tp + fp:
        row["low"], row["high"] = rate_interval(
            sample.false_unit[len(sample.false) - fp :], sample.unit_images
        )
    elif metric in ("precision", "recall"):
        row["low"], row["high"] = share_interval(*_trials(sample, metric, confidence))

    if metric == "recall" and not sample.objects:
        return row | {"note": "There are no objects, so recall is undefined."}
    if not len(sample.true) + len(sample.false):
        return row | {"note": "There are no predictions to choose a confidence from."}
    if not choice.is_found:
        return row | {"note": _out_of_reach(view, sample, chooser)}
    note = f"Confidence {rounded_confidence(view.matching, confidence)} keeps nothing here."
    if tp + fp:
        note = (
            f"Confidence {rounded_confidence(view.matching, confidence)} gives "
            f"{requirement.describe(float(ratio(*reached(metric, sample, confidence))))}: "
            f"it finds {tp:,} of {sample.objects:,} objects, with {fp:,} false alarm{'s' * int(fp != 1)}."
        )
    if choice.is_borrowed:
        short = ", and here falls short" * bool(tp + fp and chooser.margin(sample, confidence, 0) < 0)
        note += f" With so few boxes, it leans on the other classes{short}."
    return row | {"note": note}


def _out_of_reach(view: View, sample: Folded, chooser: Chooser) -> str:
    requirement = chooser.requirement
    if requirement == BEST_F1:
        return "No prediction is right, so F1 is 0 at every confidence."
    scores = np.union1d(sample.true, sample.false[-1:])
    values = ratio(*reached(requirement.metric, sample, scores))
    margin = requirement.margin(values)
    best = np.flatnonzero(margin == margin.max())[-1]
    reliably = " on enough boxes to rely on" * bool(margin[best] >= 0)
    return (
        f"No confidence reaches {requirement.describe(requirement.value)}{reliably}. The best is "
        f"{requirement.describe(values[best])}, at {rounded_confidence(view.matching, scores[best])}."
    )
