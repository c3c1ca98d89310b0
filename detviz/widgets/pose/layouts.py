"""What a pose widget calls its columns, and how it pictures frames and points."""

from typing import Any

from msgspec.structs import replace

from detviz.charts.colors import COLORS, MUTED, ORANGE, SKY
from detviz.pose.metrics.definitions import Decision, MissingPoints, Pck
from detviz.widgets.glossary import TERMS, Term
from detviz.widgets.pose.analysis import FRAMES, POINTS, PoseAnalysis
from detviz.widgets.pose.drawers import REACH
from detviz.widgets.shell.blocks import Field
from detviz.widgets.shell.protocol import Panel, TableLayout

__all__ = ["OUTCOME_TERMS", "PLACE", "PREDICTED", "PUBLIC", "TRUTH", "how_drawn", "layouts", "terms"]

TRUTH, PREDICTED = "true_shapes", "predicted_shapes"
PLACE = ("recording", "algorithm", "component", "dataset", "session", "sequence", "subject", "camera")
PUBLIC = {FRAMES: (*PLACE, "frame", "error", "count"), POINTS: (*PLACE, "frame", "label", "error")}

OUTCOME_TERMS = {
    "tp": replace(TERMS["tp"], hint="A yes that is right."),
    "fp": replace(TERMS["fp"], hint="A yes where the truth is no."),
    "fn": replace(TERMS["fn"], hint="A no where the truth is yes."),
    "tn": Term("True negative", "A no that is right.", MUTED),
    "correct": Term("Correct", "Predicted within the threshold of the truth.", COLORS["tp"]),
    "wrong": Term(
        "Wrong", "Predicted further from the truth than the threshold, or not at all.", COLORS["fp"]
    ),
    "present": Term("Present", "A point that is predicted.", COLORS["tp"]),
    "missing": Term("Missing", "A point that is not predicted, or under the confidence.", COLORS["fn"]),
}
_COLUMN_TERMS = {
    "time": Term("Frame"),
    "pck": Term("PCK", "The share of true points with a prediction within the threshold."),
    "detection_rate": Term("Detection rate", "The share of points that are predicted."),
    "cv": Term("Variation", "A bone's standard deviation over its mean length, averaged over bones."),
    "auc": Term("AUC", "The area under the ROC curve; guessing gives 0.5."),
    "ap": Term("AP", "The area under the precision-recall curve."),
    "optimal_threshold": Term("Best threshold"),
    "prevalence": Term("Prevalence", "The share of true answers that are yes."),
    "precision": Term("Precision", "The share of predicted yeses that are right."),
    "recall": Term("Recall", "The share of true yeses that are predicted."),
    "accuracy": Term("Accuracy", "The share of decisions that are right."),
    **dict.fromkeys(("support", "count"), Term("Points", "Labels in frames that could be scored.")),
    **{f"q{level:02}": Term(f"{level} %", f"The {level}th percentile.") for level in (5, 25, 75, 95)},
}
_SHAPE_TERMS = {
    "truth": Term("Truth (dashed)", color="#dfe3ea"),
    "predicted": Term("Prediction", color=SKY),
    "errors": Term("Most in error", "What has at least half of the frame's highest error.", ORANGE),
}


def terms(analysis: PoseAnalysis) -> dict[str, Term]:
    error = Term("Error", f"{analysis.metric.error_title}.")
    return OUTCOME_TERMS | _COLUMN_TERMS | _SHAPE_TERMS | {"error": error}


def how_drawn(analysis: PoseAnalysis) -> str:
    coordinates = len(analysis.result.store.recordings[analysis.result.choices("recording")[0]].coordinates)
    if coordinates < 2:
        return f"A picture follows one label over {REACH} frames on either side."
    return "Each 3D pose is projected twice, along the two level axes." if coordinates > 2 else ""


def layouts(analysis: PoseAnalysis) -> dict[str, TableLayout]:
    metric = analysis.metric
    overlay = [Panel(objects=TRUTH * metric.needs_truth, detections=PREDICTED)]
    beside = {"Side by side": [Panel("Ground truth", TRUTH), Panel("Prediction", detections=PREDICTED)]}
    scenes: dict[str, Any] = {"Overlay": overlay} | (beside if metric.needs_truth else {})
    legend = ["truth", "predicted", "errors"][not metric.needs_truth :]
    if metric == MissingPoints():  # without a truth or a confidence floor, there is no place to mark
        legend = ["predicted"]
    error = Field("error", analysis.error_format)

    def listed(table: str, details: list[Field]) -> TableLayout:
        noun = f"example {table}" if analysis.examples else table
        return TableLayout(
            (noun[:-1], noun),
            overlay,
            scenes,
            "title",
            ["outcome"],
            details,
            why="why",
            crops=False,
            sort="error",
            descending=True,
            download=PUBLIC[table],
            legend=legend,
            place="file_name",
        )

    has_badge = metric.is_flag or isinstance(metric, Decision)
    frames = listed(FRAMES, [error])
    distance = [Field("severity", "number", "Off by")] if isinstance(metric, Pck) else []
    points = listed(POINTS, [*(distance if has_badge else [error]), Field("label", "text")])
    shapes = TableLayout(("shape", "shapes"), overlay, scenes, "class", legend=legend)
    return {FRAMES: frames, POINTS: points, TRUTH: shapes, PREDICTED: shapes}
