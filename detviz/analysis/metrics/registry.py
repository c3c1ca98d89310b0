"""What each metric is called, what it means, how it is written, and which rows it opens.

Widgets, gates, histories and the command line all read this, so a metric is described nowhere else. Its
value comes from the table that has its key as a row or column, such as `Report.summary`.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

from detviz._support.formats import Format

__all__ = ["AP_HEADLINES", "HEADLINES", "KEPT", "METRICS", "OBJECTS", "OUTCOMES", "RATES", "Metric", "RowSet"]

AP_HEADLINES, RATES = ("map", "ap50", "ap75"), ("precision", "recall", "f1")
HEADLINES = (*AP_HEADLINES, *RATES)
OUTCOMES = ("tp", "fp", "fn")


@dataclass(frozen=True)
class RowSet:
    """The objects or predictions with one of these outcomes, and with any further values in `where`."""

    kind: Literal["objects", "detections", "confusions"]
    outcomes: tuple[str, ...]
    noun: tuple[str, str]  # after a count: singular, plural
    where: tuple[tuple[str, Any], ...] = ()

    def count(self, counts: Any) -> Any:
        """How many rows have these outcomes, given a number or a column for each. It is too many for
        a set with `where`, or of confusions, whose rows must be counted themselves.
        """
        return sum(counts[outcome] for outcome in self.outcomes)


OBJECTS = RowSet("objects", ("tp", "fn"), ("object", "objects"))
KEPT = RowSet("detections", ("tp", "fp"), ("kept prediction", "kept predictions"))
FOUND = RowSet("detections", ("tp",), ("found", "found"))
FALSE = RowSet("detections", ("fp",), ("false", "false"))
MISSED = RowSet("objects", ("fn",), ("missed", "missed"))
CONFUSED = RowSet("confusions", ("fn",), ("confused", "confused"))


@dataclass(frozen=True)
class Metric:
    """Gaps in the label and definition, such as `{measure}`, are for the geometry's words."""

    label: str
    definition: str
    rows: RowSet = OBJECTS  # what a click on it opens
    format: Format = "score"
    short: str = ""  # within a sentence or over a narrow column, where that is not the label
    gated: bool = False  # it runs from 0 to 1 and higher is better, so a gate can hold it to a floor
    by_class: str | None = None  # its column in `Report.per_class`

    @property
    def name(self) -> str:
        return self.short or self.label


def _by_size(size: str, share: str) -> Metric:
    return Metric(
        f"AP, {size} in its image",
        f"mAP on objects {share} of their image's area. COCO's AP{size[0]} differs: it goes by pixels.",
        replace(OBJECTS, where=(("size", size),)),
        gated=True,
    )


METRICS = {
    "map": Metric(
        "mAP 50:95",
        "Average precision, averaged over classes and over {measure} thresholds from 0.50 to 0.95.",
        short="mAP",
        gated=True,
        by_class="ap",
    ),
    "ap": Metric(
        "AP", "Area under the precision-recall curve, averaged over {measure} thresholds from 0.50 to 0.95."
    ),
    "ap50": Metric(
        "AP50",
        "Average precision when a {shape} needs an {measure} of 0.50: were the objects found?",
        gated=True,
        by_class="ap50",
    ),
    "ap75": Metric(
        "AP75",
        "Average precision when a {shape} needs an {measure} of 0.75: {exactness}?",
        gated=True,
        by_class="ap75",
    ),
    "ap_at_iou": Metric(
        "AP at this {measure}",
        "Average precision at the {measure} threshold in the header.",
        gated=True,
        by_class="ap_at_iou",
    ),
    "mar": Metric("mAR", "Recall, averaged over classes and over {measure} thresholds from 0.50 to 0.95."),
    "precision": Metric(
        "Precision",
        "The share of kept predictions that are right: TP / (TP + FP).",
        FALSE,
        short="precision",
        gated=True,
        by_class="precision",
    ),
    "recall": Metric(
        "Recall",
        "The share of objects that are found: TP / (TP + FN).",
        MISSED,
        short="recall",
        gated=True,
        by_class="recall",
    ),
    "f1": Metric(
        "F1",
        "The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN).",
        FOUND,
        gated=True,
        by_class="f1",
    ),
    "mean_iou": Metric(
        "Mean {measure}",
        "The mean {measure_in_full} of true positives with their objects.",
        FOUND,
        gated=True,
    ),
    "classification_accuracy": Metric(
        "Classification accuracy",
        "Of the objects located, the share with the right class.",
        CONFUSED,
        gated=True,
    ),
    "calibration": Metric(
        "Calibration",
        "1 minus the expected calibration error of kept predictions; 1 is best.",
        KEPT,
        gated=True,
    ),
    "ap_small": _by_size("small", "under 0.5 %"),
    "ap_medium": _by_size("medium", "from 0.5 % to 5 %"),
    "ap_large": _by_size("large", "over 5 %"),
    "tp": Metric(
        "True positive", "A kept prediction that matches an object of its class.", FOUND, "count", "TP"
    ),
    "fp": Metric("False positive", "A kept prediction that matches no object.", FALSE, "count", "FP"),
    "fn": Metric("False negative", "An object that no kept prediction matches.", MISSED, "count", "FN"),
    "support": Metric(
        "Objects", "Ground-truth objects, without crowds and other ignored ones.", OBJECTS, "count", "objects"
    ),
    "false_alarms_per_image": Metric("False alarms per image", "False positives divided by images.", FALSE),
    "confidence": Metric(
        "Confidence", "Predictions that score at least this are kept.", KEPT, "exact", "confidence"
    ),
}
