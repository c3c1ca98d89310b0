"""The headline numbers, and the same counts by class and by image."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.threads import together
from detviz.analysis.errors.confusion import confused
from detviz.analysis.metrics.average_precision import class_ap
from detviz.analysis.metrics.calibration import calibration
from detviz.analysis.ratios import mean_of_defined, rates, ratio
from detviz.analysis.slices.sizes import size_ap
from detviz.appearance.stored import image_measures
from detviz.matching.operating_point import View

__all__ = [
    "class_table",
    "counts_by",
    "headlines",
    "image_table",
    "per_class",
    "per_image",
    "summary",
    "summary_table",
]

Columns = dict[str, Any]


def summary(view: View) -> pd.Series:
    overall, by_size = together(
        lambda: _over_all_sizes(view),
        lambda: size_ap(view.matching, view.scope),
        rows=len(view.matching.score),
    )
    return summary_table(overall, by_size)


def summary_table(overall: dict[str, Any], by_size: dict[str, float]) -> pd.Series:
    values = overall | {f"ap_{size}": value for size, value in by_size.items()}
    return pd.Series(np.array(list(values.values()), float), _index(tuple(values)), name="summary")


@cache
def _index(names: tuple[str, ...]) -> pd.Index:
    """Making one takes as long as scoring a small scope."""
    return pd.Index(names)


def _over_all_sizes(view: View) -> dict[str, Any]:
    return headlines(
        class_ap(view),
        tp=len(view.tp),
        fp=len(view.fp),
        fn=len(view.fn),
        confidence=view.point.confidence,
        mean_iou=mean_of_defined(view.assignment.object_of.overlap[view.tp]),
        confused=int((confused(view.point).prediction_of.row[view.fn] >= 0).sum()),
        calibration=calibration(view),
    )


def headlines(
    by_class: Columns,
    *,
    tp: int,
    fp: int,
    fn: int,
    confidence: Any,
    mean_iou: Any,
    confused: int,
    calibration: float,
) -> dict[str, Any]:
    """`by_class` holds the columns of AP, and `confused` counts the objects taken for another class."""
    ap = {name: mean_of_defined(values) for name, values in by_class.items()}
    return {
        "map": ap.pop("ap"),
        **ap,
        **rates(tp, fp, fn),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "confidence": np.nan if isinstance(confidence, np.ndarray) else confidence,
        "mean_iou": mean_iou,
        "classification_accuracy": ratio(tp, tp + confused),
        "calibration": calibration,
    }


def counts_by(view: View, column: str) -> dict[str, Any]:
    """`tp`, `fp` and `fn` for each value of the boxes' `"label"` or `"image"` column."""
    matching = view.matching
    groups = matching.classes if column == "label" else matching.images
    of_predictions, of_objects = getattr(matching.predictions, column), getattr(matching.objects, column)
    members = {"tp": of_predictions[view.tp], "fp": of_predictions[view.fp], "fn": of_objects[view.fn]}
    return {outcome: np.bincount(group, minlength=groups) for outcome, group in members.items()}


def per_class(view: View) -> pd.DataFrame:
    return class_table(view.data.class_names, class_ap(view), counts_by(view, "label"))


def class_table(names: Any, ap: Columns, counts: Columns) -> pd.DataFrame:
    columns = {**ap, **counts, "support": counts["tp"] + counts["fn"], **rates(**counts)}
    return pd.DataFrame(columns, index=pd.Index(names, name="class"))


def per_image(view: View) -> pd.DataFrame:
    data = view.data
    facts = image_measures(data) | data.tags
    table = image_table(data.image_ids, data.images.file_name, facts, counts_by(view, "image"))
    return table if view.scope.key is None else table[view.scope.includes]


def image_table(ids: Any, file_names: Any, tags: Columns, counts: Columns) -> pd.DataFrame:
    columns = {"file_name": file_names, **counts, **rates(**counts)}
    tags = {f"tag_{tag}" if tag in columns else tag: values for tag, values in tags.items()}
    return pd.DataFrame(columns | tags, index=pd.Index(ids, name="image_id"))
