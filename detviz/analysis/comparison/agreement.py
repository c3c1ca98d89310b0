"""Suspect labels, ranked by how far several models agree on them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.comparison.bootstrap import class_scores, mean_over_classes
from detviz.analysis.label_issues import ranking
from detviz.analysis.label_issues.evidence import GOOD_BOX_FROM
from detviz.engine.pairs import find_pairs
from detviz.matching.matches import Matching
from detviz.matching.operating_point import Assignment
from detviz.matching.same_labels import same_objects

__all__ = ["PUBLIC_COLUMNS", "agreed_suspects"]

PUBLIC_COLUMNS = (*ranking.PUBLIC_COLUMNS, "votes", "model")
HALVING_DEFENCE = 0.1  # the weight of models behind a label that halves the priority of doubting it
SAME_OBJECT_IOU = 0.5  # two proposals for a missing label speak of one object from this IoU


def agreed_suspects(matchings: Mapping[str, Matching]) -> pd.DataFrame:
    """The columns of `ranking.suspects`, with `votes` and the `model` whose proposal is shown.

    A suspect's priority is the mean of the models' priorities, weighted by their mAP, with 0 for a model
    that does not raise it. It falls where models confirm the label. `object` and `detection` are rows
    of `model`.
    """
    first = next(iter(matchings.values()))
    skill = np.nan_to_num(
        mean_over_classes(class_scores(list(matchings.values()), np.ones(first.images, "i4")))
    )
    weights = skill / skill.sum() if skill.any() else np.full(len(skill), 1 / len(skill))
    votes = pd.concat(
        [
            _votes(matching, first).assign(model=name, weight=weight)
            for (name, matching), weight in zip(matchings.items(), weights, strict=True)
        ],
        ignore_index=True,
    )
    votes["priority"] *= votes.pop("weight")
    votes = votes.sort_values("priority", ascending=False, kind="stable", ignore_index=True)
    missing = (votes["object"] < 0).to_numpy()
    votes.loc[missing, "subject"] = _same_places(votes[missing])
    claim = ["issue", "subject", "class"]
    votes = votes.drop_duplicates([*claim, "model"])
    together = votes.groupby(claim, observed=True, dropna=False)["priority"]
    votes = votes.assign(priority=together.transform("sum"), votes=together.transform("size"))
    agreed = votes.sort_values("priority", ascending=False, kind="stable").drop_duplicates(
        ["issue", "subject"]
    )
    defence = weights @ [_defence(matching, first, agreed) for matching in matchings.values()]
    agreed["priority"] *= HALVING_DEFENCE / (HALVING_DEFENCE + defence)
    agreed = agreed.sort_values("priority", ascending=False, kind="stable")
    said = "Raised by " + agreed["votes"].astype(str) + f" of {len(matchings)} models. "
    agreed["why"] = said + agreed["model"].astype(str) + ": " + agreed["why"].astype(str)
    return agreed.drop(columns="subject").reset_index(drop=True)


def _votes(matching: Matching, first: Matching) -> pd.DataFrame:
    """One model's suspects; the `subject` is an object row of the first model, or -1."""
    suspects = ranking.suspects(matching)
    return suspects.assign(subject=np.append(same_objects(matching, first), -1)[suspects["object"]])


def _defence(matching: Matching, first: Matching, suspects: pd.DataFrame) -> NDArray[np.float64]:
    """How firmly one model confirms each doubted label, from 0 to 1: its class by score, its box by fit."""
    defence, labelled = np.zeros(len(suspects)), (suspects["object"] >= 0).to_numpy()
    doubted = suspects[labelled]
    rows = same_objects(first, matching)[doubted["subject"].to_numpy(int)]
    match = Assignment(matching, ranking.MATCH_FROM).prediction_of
    score, fits = np.append(matching.score, 0)[match.row[rows]], match.overlap[rows] >= GOOD_BOX_FROM
    defence[labelled] = np.where(doubted["issue"] == "wrong_class", score, fits)
    return defence


def _same_places(proposals: pd.DataFrame) -> NDArray[np.int64]:
    """Number the proposed boxes, given strongest first, so that those on one object share a number."""
    order = np.argsort(proposals["image"].to_numpy(), kind="stable")
    image = proposals["image"].to_numpy(np.int32)[order]
    corners = proposals[["x1", "y1", "x2", "y2"]].to_numpy(float)[order]
    xywh = np.ascontiguousarray(np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]))
    pairs = find_pairs(xywh, image, xywh, image, floor=SAME_OBJECT_IOU)
    strongest = np.arange(len(order))
    np.minimum.at(strongest, pairs.query, pairs.target)
    place = np.empty(len(order), np.int64)
    place[order] = strongest
    return place
