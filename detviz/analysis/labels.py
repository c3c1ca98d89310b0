"""Labels that the model's confident predictions call into question."""

import numpy as np
import pandas as pd

from detviz.analysis.caching import cached
from detviz.analysis.errors import nearest_objects
from detviz.analysis.matching import Matching

__all__ = ["ISSUES", "PUBLIC_COLUMNS", "suspects"]

ISSUES = ("missing_label", "wrong_class", "imprecise_box")
PUBLIC_COLUMNS = (
    "issue", "image_id", "annotation_id", "labelled_class", "class", "x1", "y1", "x2", "y2",
    "score", "priority", "why",
)  # fmt: skip


@cached
def suspects(matching: Matching) -> pd.DataFrame:
    """Most suspect first. Beside PUBLIC_COLUMNS: the rows `image`, `detection` and `object` (-1 for none)."""
    own, other = nearest_objects(matching)
    rows = np.flatnonzero((matching.score >= 0.5) & (own.overlap < 0.6))
    rows = rows[np.argsort(-matching.score[rows], kind="stable")]
    kind = np.select([other.overlap[rows] >= 0.6, own.overlap[rows] >= 0.3], [1, 2], 0)
    target = np.choose(kind, [-1, other.row[rows], own.row[rows]])
    proposed, names = matching.predictions.take(rows), matching.paired.class_names
    assert matching.objects.id is not None
    return pd.DataFrame(
        {
            "issue": pd.Categorical.from_codes(kind, pd.Index(ISSUES)),
            "image_id": matching.paired.image_ids[proposed.image],
            "annotation_id": pd.array(matching.objects.id).take(target, allow_fill=True),
            "labelled_class": np.append(names[matching.objects.label], [None])[target],
            "class": names[proposed.label],
            **dict(zip(("x1", "y1"), proposed.xywh[:, :2].T, strict=True)),
            **dict(zip(("x2", "y2"), (proposed.xywh[:, :2] + proposed.xywh[:, 2:]).T, strict=True)),
            "score": proposed.score,
            "priority": proposed.score,
            "why": "The model is confident and the labels disagree.",
            "image": proposed.image,
            "detection": rows,
            "object": target,
        }
    )
