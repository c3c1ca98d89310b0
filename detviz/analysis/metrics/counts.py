"""The headline numbers, and the same counts by class and by image."""

from typing import Any

import numpy as np
import pandas as pd

from detviz._support.threads import together
from detviz.analysis.errors.confusion import confused
from detviz.analysis.metrics.average_precision import class_ap
from detviz.analysis.metrics.calibration import calibration
from detviz.analysis.ratios import mean_of_defined, rates, ratio
from detviz.analysis.slices.sizes import size_ap
from detviz.matching.operating_point import View

__all__ = ["counts_by", "per_class", "per_image", "summary"]


def summary(view: View) -> pd.Series:
    overall, by_size = together(lambda: _over_all_sizes(view), lambda: size_ap(view.matching, view.scope))
    values = overall | {f"ap_{size}": value for size, value in by_size.items()}
    return pd.Series({name: float(value) for name, value in values.items()}, name="summary")


def _over_all_sizes(view: View) -> dict[str, Any]:
    ap = {name: mean_of_defined(values) for name, values in class_ap(view).items()}
    tp, fp, fn = len(view.tp), len(view.fp), len(view.fn)
    confidence = view.point.confidence
    return {
        "map": ap.pop("ap"),
        **ap,
        **rates(tp, fp, fn),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "confidence": np.nan if isinstance(confidence, np.ndarray) else confidence,
        "mean_iou": mean_of_defined(view.assignment.object_of.overlap[view.tp]),
        "classification_accuracy": ratio(
            tp, tp + (confused(view.point).prediction_of.row[view.fn] >= 0).sum()
        ),
        "calibration": calibration(view),
    }


def counts_by(view: View, column: str) -> dict[str, Any]:
    """`tp`, `fp` and `fn` for each value of the boxes' `"label"` or `"image"` column."""
    matching = view.matching
    groups = matching.classes if column == "label" else matching.images
    of_predictions, of_objects = getattr(matching.predictions, column), getattr(matching.objects, column)
    members = {"tp": of_predictions[view.tp], "fp": of_predictions[view.fp], "fn": of_objects[view.fn]}
    return {outcome: np.bincount(group, minlength=groups) for outcome, group in members.items()}


def per_class(view: View) -> pd.DataFrame:
    counts = counts_by(view, "label")
    return pd.DataFrame(
        {**class_ap(view), **counts, "support": counts["tp"] + counts["fn"], **rates(**counts)},
        index=pd.Index(view.data.class_names, name="class"),
    )


def per_image(view: View) -> pd.DataFrame:
    data, counts = view.data, counts_by(view, "image")
    columns = {"file_name": data.images.file_name, **counts, **rates(**counts)}
    tags = {f"tag_{tag}" if tag in columns else tag: values for tag, values in data.tags.items()}
    table = pd.DataFrame(columns | tags, index=pd.Index(data.image_ids, name="image_id"))
    return table if view.scope.key is None else table[view.scope.includes]
