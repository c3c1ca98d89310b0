"""The report in plain sentences: how good, what costs most, and where."""

import numpy as np
import pandas as pd

from detviz._support.formats import percent, score
from detviz.analysis.metrics.rounding import confidence_text
from detviz.analysis.query import Filter, equals
from detviz.results.report import Report
from detviz.widgets.glossary import words_for
from detviz.widgets.marks import error_filter, metric_filter, objects_filter, threshold
from detviz.widgets.shell.blocks import Lead, Span
from detviz.widgets.wording import ENOUGH_OBJECTS, counted, plural

__all__ = ["costliest_error", "scores_all_tie", "slice_misses", "verdict", "weakest_on"]

Parts = list[str | Span]

ERROR_NOUNS = {  # the gap is for the geometry's word
    "classification": "{} with the wrong class",
    "localization": "loose {}",
    "both": "loose {} with the wrong class",
    "duplicate": "duplicate {}",
    "background": "{} on background",
    "missed": "{} that no prediction aims at",
}


def verdict(report: Report) -> Lead:
    summary = report.summary
    if summary["tp"] + summary["fn"] == 0:
        alarms = counted(summary["fp"], "false positive", metric_filter("fp"))
        return Lead(
            ["There are no ground-truth objects here, so AP and recall are undefined. ", *_raises(alarms)]
        )
    if not report.view.scope.includes[report.view.matching.predictions.image].any():
        missed = counted(summary["fn"], "object", metric_filter("fn"))
        return Lead([f"{report.model} predicts nothing here, so it misses ", missed, " and its mAP is 0."])
    return Lead([*_how_good(report), *costliest_error(report), *_where(report)])


def scores_all_tie(report: Report) -> bool:
    matching = report.view.matching
    ranked = matching.by_score
    return len(ranked) > 1 and matching.score[ranked[0]] == matching.score[ranked[-1]]


def _raises(alarms: Span) -> Parts:
    return ["The model raises ", alarms, "."]


def _how_good(report: Report) -> Parts:
    summary = report.summary
    objects = counted(summary["tp"] + summary["fn"], "object", objects_filter())
    finds: Parts = ["finds ", Span(percent(summary["recall"])), " of ", objects]
    if np.isnan(summary["precision"]):
        finds.append(". ")
    else:
        finds += [", and ", Span(percent(summary["precision"])), " of its predictions are right. "]
    if scores_all_tie(report):
        return [
            f"{report.model} ",
            *finds,
            "All its scores are equal, so AP cannot rank them and says little. ",
        ]
    at = (
        "its per-class confidences"
        if np.isnan(summary["confidence"])
        else f"confidence {confidence_text(report.view.matching, summary['confidence'])}"
    )
    return [f"{report.model} reaches ", Span(f"mAP {score(summary['map'])}"), f". At {at} it ", *finds]


def costliest_error(report: Report) -> Parts:
    errors = report.errors
    gains = errors["ap_gain"].where(errors["count"] > 0).dropna()
    if errors["count"].sum() == 0:
        return [f"It makes no mistake at {threshold(report)}. "]
    if gains.empty or gains.max() < 0.0005:
        return [f"No one type of error costs it any AP at {threshold(report)}. "]
    worst = str(gains.idxmax())
    words = words_for(report)
    things = ("object", "objects") if worst == "missed" else (words.shape, words.shapes)
    before, after = ERROR_NOUNS[worst].split("{}")  # a link cannot break over lines, so it ends at the noun
    noun, nouns = (before + thing for thing in things)
    return [
        "Over all scores, the costliest error is ",
        counted(errors["count"][worst], noun, error_filter(worst), nouns),
        f"{after}, worth {score(gains[worst])} of AP at {threshold(report)}. ",
    ]


def slice_misses(found: pd.Series) -> Filter:
    return metric_filter("fn").narrowed(*found["where"])


def weakest_on(found: pd.Series) -> Parts:
    """The rest of the sentence, for a row of `weak_slices`."""
    return [
        Span(found["slice"]),
        ", where it has ",
        counted(found["fn"], "miss", slice_misses(found), "misses"),
        f" and recall is {percent(found['recall'])} against {percent(found['baseline_recall'])} elsewhere.",
    ]


def _where(report: Report) -> Parts:
    slices = report.weak_slices()
    if len(slices):
        return ["It is weakest on ", *weakest_on(slices.iloc[0])]
    classes = report.per_class.query(f"support >= {ENOUGH_OBJECTS} and fn > 0")
    if len(classes) < 2:
        return []
    name = str(classes["ap"].idxmin())
    support, opens = classes["support"][name], objects_filter().narrowed(equals("class", name))
    return [
        "Among common classes, ",
        Span(name),
        f" is weakest, with AP {score(classes['ap'][name])} on ",
        Span(plural(support, "object"), opens, int(support)),
        ".",
    ]
