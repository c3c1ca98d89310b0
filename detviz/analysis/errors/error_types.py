"""What kind of mistake each false positive is, and how much AP each kind costs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.threads import in_parallel, together
from detviz.analysis.ratios import mean_of_defined, ratio
from detviz.data.joining.relabelling import supercategories
from detviz.engine.overlaps import Partners
from detviz.engine.precision import ClassOrder, Ranking
from detviz.matching.matches import Matching
from detviz.matching.operating_point import Assignment
from detviz.matching.scopes import Scope

__all__ = [
    "ERROR_TYPES",
    "MISSED",
    "class_errors",
    "diagnose",
    "error_counts",
    "error_table",
    "nearest_objects",
    "within_supercategory",
]

ERROR_TYPES = ("classification", "localization", "both", "duplicate", "background", "missed")
CLASSIFICATION, LOCALIZATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(len(ERROR_TYPES))

# AP is scored once, with a lane for each set of fixed types: none, each alone, then each with all before it.
FIXES = [set(), *({kind} for kind in range(6)), *(set(range(kind + 1)) for kind in range(6))]
ALL_LANES = (1 << len(FIXES)) - 1
LANES_FIXING = np.array(
    [sum(1 << lane for lane, fixed in enumerate(FIXES) if kind in fixed) for kind in range(6)], np.uint16
)


class Diagnosis(NamedTuple):
    kind: NDArray[np.int8]  # per prediction, an index into ERROR_TYPES; -1 unless it is a false positive
    aiming: NDArray[
        np.int64
    ]  # rows of the classification and localization errors that aim at an unmatched object
    aim: NDArray[np.int32]  # and those objects
    missed: NDArray[np.bool_]  # per object: unmatched, and no error aims at it


@cached
def nearest_objects(matching: Matching) -> tuple[Partners, Partners]:
    """Each prediction's best regular object of its own class, and of any other class."""
    regular = matching.regular.take(matching.overlaps.target)
    own, other = in_parallel(
        lambda pairs: matching.overlaps.where(regular & pairs).best_targets(),
        [matching.same_class, ~matching.same_class],
        rows=len(regular),
    )
    return own, other


@cached
def diagnose(assignment: Assignment) -> Diagnosis:
    matching, threshold = assignment.matching, assignment.reach
    own, other = nearest_objects(matching)
    wrong_class = (other.overlap >= threshold, CLASSIFICATION)
    loose = ((own.row >= 0) & (own.overlap < threshold), LOCALIZATION)
    rules = [
        (~assignment.false, -1),
        *([loose, wrong_class] if matching.settings.error_order == "tide" else [wrong_class, loose]),
        (own.overlap >= threshold, DUPLICATE),  # had that object been free, it would have been taken
        (other.row < 0, BACKGROUND),
    ]
    kind = np.full(len(own.row), BOTH, np.int8)
    for holds, code in reversed(rules):  # the first that holds wins; `np.select` branches on every row
        kind += holds * (np.int8(code) - kind)

    unmatched = matching.regular.copy()
    unmatched[assignment.object_of.row[assignment.true]] = False
    rows = np.flatnonzero((kind == CLASSIFICATION) | (kind == LOCALIZATION))
    aim = np.where(kind[rows] == CLASSIFICATION, other.row[rows], own.row[rows])
    rows, aim = rows[unmatched[aim]], aim[unmatched[aim]]
    unmatched[aim] = False
    return Diagnosis(kind, rows, aim, missed=unmatched)


@cached
def within_supercategory(assignment: Assignment) -> NDArray[np.float64]:
    """Per prediction: 1 for a classification error within one supercategory, 0 for one across, else NaN."""
    matching = assignment.matching
    within = np.full(len(matching.predictions), np.nan)
    if any(group := supercategories(matching.data)):
        rows = np.flatnonzero(diagnose(assignment).kind == CLASSIFICATION)
        true = group[matching.objects.label[nearest_objects(matching)[1].row[rows]]]
        within[rows] = pd.notna(true) & (true == group[matching.predictions.label[rows]])
    return within


def error_counts(
    assignment: Assignment,
    scope: Scope,
    of_predictions: NDArray[np.integer],
    of_objects: NDArray[np.integer],
    groups: int,
) -> NDArray[np.int64]:
    """(groups, 6) counts, with false positives and misses in the given groups; -1 is left out."""
    matching, diagnosis = assignment.matching, diagnose(assignment)
    false = scope.select(np.flatnonzero(assignment.false), matching.predictions.image)
    missed = scope.select(np.flatnonzero(diagnosis.missed), matching.objects.image)
    cell = (of_predictions.take(false).astype(np.int64) + 1) * 6 + diagnosis.kind.take(false)
    counts = np.bincount(cell, minlength=(groups + 1) * 6).reshape(-1, 6)
    counts[:, MISSED] = np.bincount(of_objects[missed] + 1, minlength=groups + 1)
    return counts[1:]


@cached
def class_errors(assignment: Assignment, scope: Scope) -> pd.DataFrame:
    """Counts by type: false positives under their predicted class, misses under their true class."""
    matching = assignment.matching
    counts = error_counts(
        assignment, scope, matching.predictions.label, matching.objects.label, matching.classes
    )
    return pd.DataFrame(counts, pd.Index(matching.data.class_names, name="class"), list(ERROR_TYPES))


@cached
def error_table(assignment: Assignment, scope: Scope) -> pd.DataFrame:
    diagnose(assignment)  # once, before two threads ask for it
    ranking, by_class = together(
        lambda: _fixed_ranking(assignment), lambda: class_errors(assignment, scope), rows=len(assignment.true)
    )
    counts = by_class.to_numpy()
    fixes_misses = np.array([MISSED in fixed for fixed in FIXES])
    support = assignment.scored.support(scope.weights)[:, None] - counts[:, [MISSED]] * fixes_misses
    scores = ranking.score(scope.weights, support, assignment.scored.recall_points)
    ap = np.array([mean_of_defined(lane) for lane in scores.ap.T])
    count, gain = counts.sum(axis=0), ap[1:] - ap[0]
    return pd.DataFrame(
        {
            "count": count,
            "share": ratio(count, count.sum()),
            "ap_gain": gain[:6],
            "cumulative_ap_gain": gain[6:],
        },
        index=pd.Index(ERROR_TYPES, name="error"),
    )


@cached
def _fixed_ranking(assignment: Assignment) -> Ranking:
    """The ranking under each of FIXES: a fixed error is deleted, or promoted to a true positive."""
    matching, diagnosis = assignment.matching, diagnose(assignment)
    predictions = matching.predictions
    # Rows descend by score within an image, so the first to aim at an object is its best.
    objects, first = np.unique(diagnosis.aim, return_index=True)
    in_row_order = np.argsort(first)
    promoted, objects = diagnosis.aiming[first[in_row_order]], objects[in_row_order]

    # A promoted prediction is ranked twice: as itself, and right beside that as a hit in its object's class.
    is_promoted = np.zeros(len(predictions), bool)
    is_promoted[promoted] = True
    places = np.flatnonzero(is_promoted[matching.by_score])
    twins = len(predictions) + np.searchsorted(promoted, matching.by_score[places])
    order = ClassOrder.of(
        np.insert(matching.by_score, places, twins),
        np.append(predictions.label, matching.objects.label[objects]),
        np.append(predictions.image, predictions.image[promoted]),
        matching.classes,
    )
    true = np.append(assignment.true * np.uint16(ALL_LANES), LANES_FIXING[diagnosis.kind[promoted]])
    false = (LANES_FIXING ^ np.uint16(ALL_LANES))[diagnosis.kind] * assignment.false
    return Ranking.of(order, true, np.append(false, np.zeros(len(promoted), np.uint16)), len(FIXES))
