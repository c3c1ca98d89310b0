"""Labels that the model's confident predictions call into question, and those that nothing could match."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.columns import as_objects
from detviz._support.threads import together
from detviz.analysis.errors.error_types import nearest_objects
from detviz.analysis.label_issues.crop_evidence import (
    imprecise_boxes_by_looks,
    missing_labels_by_looks,
    wrong_classes_by_looks,
)
from detviz.analysis.label_issues.evidence import (
    PLAUSIBLE,
    Evidence,
    impossible_boxes,
    imprecise_boxes,
    missing_labels,
    wrong_classes,
)
from detviz.analysis.label_issues.looks import why_another_class
from detviz.analysis.label_issues.objectness import Objectness
from detviz.appearance.stored import Doubted, has_embeddings
from detviz.data.tables import Boxes, to_corners
from detviz.matching.matches import Matching
from detviz.matching.operating_point import Assignment

__all__ = ["ISSUES", "PUBLIC_COLUMNS", "suspects", "worth_embedding"]

ISSUES = ("missing_label", "wrong_class", "imprecise_box", "impossible_box")
PUBLIC_COLUMNS = (
    "issue", "image_id", "annotation_id", "labelled_class", "class", "x1", "y1", "x2", "y2",
    "score", "priority", "why",
)  # fmt: skip
MATCH_FROM = 0.5  # IoU; suspects do not move with the report's own thresholds
HUNDREDTHS = np.array([f"{number / 100:.2f}" for number in range(101)], object)


@cached
def suspects(matching: Matching) -> pd.DataFrame:
    """Most suspect first. Beside PUBLIC_COLUMNS: the rows `image`, `detection` and `object` (-1 for none)."""
    objectness, (missing, wrong, imprecise, impossible) = _without_looks(matching)
    if has_embeddings(matching.data):
        missing = missing_labels_by_looks(objectness, missing)
        wrong = wrong_classes_by_looks(objectness.assignment, wrong)
        imprecise = imprecise_boxes_by_looks(matching, imprecise)
    found = [missing, wrong, imprecise, impossible]
    kind = np.repeat(np.arange(len(ISSUES)), [len(evidence.priority) for evidence in found])
    evidence = Evidence.concat(found)
    order = _strongest(evidence)
    return _table(matching, kind[order], evidence.take(order))


def worth_embedding(matching: Matching) -> Doubted:
    """The boxes whose looks could settle a doubt."""
    missing, wrong, imprecise, _ = (each.take(_strongest(each)) for each in _without_looks(matching)[1])
    return Doubted(wrong.object, missing.detection, imprecise.object, imprecise.detection)


def _without_looks(matching: Matching) -> tuple[Objectness, list[Evidence]]:
    """The evidence in the order of ISSUES."""
    assignment = Assignment(matching, MATCH_FROM)
    nearest_objects(matching)  # once, before two threads ask for it
    objectness, imprecise = together(
        lambda: Objectness.learn(assignment, _confident(assignment)),
        lambda: imprecise_boxes(matching),
        rows=len(matching.score),
    )
    missing, wrong = together(
        lambda: missing_labels(objectness), lambda: wrong_classes(objectness), rows=len(matching.score)
    )
    return objectness, [missing, wrong, imprecise, impossible_boxes(matching)]


def _confident(assignment: Assignment) -> NDArray[np.int64]:
    """Rows of the predictions worth hearing: the best-scored, two for each object, with their ties."""
    matching = assignment.matching
    best = matching.by_score[: 2 * len(matching.objects) + 100]
    floor = matching.score[best[-1]] if best.size else 0
    return np.flatnonzero((matching.score >= floor) & (assignment.true | assignment.false))


def _strongest(evidence: Evidence) -> NDArray[np.int64]:
    """The plausible suspects by priority, with at most one for a prediction and one for a label."""
    order = np.flatnonzero(evidence.priority >= PLAUSIBLE)
    order = order[np.argsort(-evidence.priority[order], kind="stable")]
    order = order[~pd.Index(evidence.detection[order]).duplicated() | (evidence.detection[order] < 0)]
    return order[~pd.Index(evidence.object[order]).duplicated() | (evidence.object[order] < 0)]


def _table(matching: Matching, kind: NDArray[np.int64], evidence: Evidence) -> pd.DataFrame:
    assert matching.objects.id is not None
    boxes, names = _shown_boxes(matching, evidence), matching.data.class_names
    label = np.append(matching.objects.label, -1)[evidence.object]
    score = np.full(len(kind), np.nan)
    score[evidence.detection >= 0] = matching.score[evidence.detection[evidence.detection >= 0]]
    why = _reasons(matching, kind, evidence, label, score)
    is_unproposed = (evidence.detection < 0) & (kind == ISSUES.index("wrong_class"))
    for row in np.flatnonzero(is_unproposed | (evidence.looks != 0)):
        proposed, looks = names[evidence.proposed[row]], evidence.looks[row]
        if is_unproposed[row]:
            why[row] = why_another_class(names[label[row]], proposed, by_looks=looks > 0)
        elif ISSUES[kind[row]] == "imprecise_box":
            why[row] += f" By its colours, the {'prediction' if looks > 0 else 'label'} stands out better."
        else:
            why[row] += f" Its crop looks {'like' if looks > 0 else 'little like'} '{proposed}'."
    issues = ISSUES if matching.impossible.any() else ISSUES[:-1]  # sound labels are not told of the last
    return pd.DataFrame(
        {
            "issue": pd.Categorical.from_codes(kind, pd.Index(issues)),
            "image_id": matching.data.image_ids[boxes.image],
            "annotation_id": pd.array(matching.objects.id).take(evidence.object, allow_fill=True),
            "labelled_class": pd.Series(names, dtype=str).array.take(label, allow_fill=True),
            "class": pd.Series(names, dtype=str).array.take(evidence.proposed),
            **dict(zip(("x1", "y1", "x2", "y2"), to_corners(boxes.xywh).T, strict=True)),
            "score": score,
            "priority": evidence.priority,
            "why": pd.Series(why, dtype=str),
            "image": boxes.image,
            "detection": evidence.detection,
            "object": evidence.object,
        }
    )


def _shown_boxes(matching: Matching, evidence: Evidence) -> Boxes:
    """Returns each suspect's prediction, or its label where no prediction is involved."""
    proposed = evidence.detection >= 0
    parts = (
        matching.predictions.take(evidence.detection[proposed]),
        matching.objects.take(evidence.object[~proposed]),
    )
    boxes = Boxes.concat([Boxes(part.image, part.label, part.xywh) for part in parts])
    return boxes.take(np.argsort(np.argsort(~proposed, kind="stable")))


def _reasons(
    matching: Matching,
    kind: NDArray[np.int64],
    evidence: Evidence,
    label: NDArray[np.integer],
    score: NDArray[np.float64],
) -> NDArray[np.object_]:
    """`_why` for each suspect. In crowded images many share their words, which are then written once."""
    figures = (np.rint(100 * np.nan_to_num(values)).astype(int) for values in (score, evidence.detail))
    names, classes = matching.data.class_names, max(matching.classes, 1)
    sizes = len(ISSUES), classes, classes, len(HUNDREDTHS), len(HUNDREDTHS)
    # A missing label has the class -1, which wraps round and which its sentence does not use.
    facts = np.ravel_multi_index((kind, evidence.proposed, label, *figures), sizes, "wrap")
    code, distinct = pd.factorize(facts)
    kinds, proposed, labelled, scores, details = np.unravel_index(distinct, sizes)
    words = kinds.tolist(), names[proposed], names[labelled], HUNDREDTHS[scores], HUNDREDTHS[details]
    return as_objects(list(map(partial(_why, matching.data.geometry.words.measure), *words)))[code]


def _why(measure: str, kind: int, proposed: str, labelled: str, score: str, detail: str) -> str:
    if ISSUES[kind] == "missing_label":
        return (
            f"The model sees '{proposed}' (score {score}) and no label matches, "
            f"though a prediction like this has one with probability {detail}."
        )
    if ISSUES[kind] == "impossible_box":
        fault = "has no area" if float(detail) else "lies wholly outside its image"
        return f"This '{labelled}' label {fault}, so it does not count as missed."
    if ISSUES[kind] == "wrong_class":
        return f"Labelled '{labelled}' (score {detail}), but the model sees '{proposed}' (score {score})."
    return (
        f"The label and the prediction (score {score}) overlap by only {detail} {measure}, "
        "and the model seldom errs like this at that score and size."
    )
