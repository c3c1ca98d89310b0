"""A report's tables as the widgets list them, and how their rows are pictured."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz.analysis.errors.angles import angle_errors
from detviz.analysis.errors.confusion import confused
from detviz.analysis.errors.error_types import within_supercategory
from detviz.analysis.errors.joints import joint_names, misplaced_joints
from detviz.analysis.label_issues import ranking
from detviz.analysis.metrics.registry import METRICS, OUTCOMES
from detviz.analysis.query import Column, LazyTable
from detviz.analysis.rows import CORNERS, detection_rows, image_columns, image_rows, object_rows
from detviz.data.tables import Boxes
from detviz.geometry import ORIENTED, Geometry
from detviz.matching.operating_point import View
from detviz.results.report import Report
from detviz.widgets.shell.blocks import Field
from detviz.widgets.shell.protocol import Panel, TableLayout
from detviz.widgets.wording import joined

__all__ = ["TableRef", "box_tables", "report_layouts", "report_table"]


class TableRef(NamedTuple):
    """One of a report's tables. In a widget that holds several reports, `owner` says whose."""

    kind: str  # "objects", "detections", "confusions", "images" or "suspects"
    owner: str = ""

    @property
    def name(self) -> str:
        """What filters and layouts call it."""
        return f"{self.kind}_{self.owner}" if self.owner else self.kind


def box_tables(*owners: str) -> dict[str, TableRef]:
    """The objects and the predictions of each owner, by name."""
    tables = (TableRef(kind, owner) for owner in owners for kind in ("objects", "detections"))
    return {table.name: table for table in tables}


def report_table(report: Report, kind: str) -> LazyTable:
    build = {
        "objects": _object_rows,
        "detections": _detection_rows,
        "confusions": _confusion_rows,
        "images": _image_rows,
        "suspects": _suspect_rows,
    }
    return build[kind](report.view)


def _detection_rows(view: View) -> LazyTable:
    table, drawn = detection_rows(view), _drawn_columns(view.data.geometry, view.matching.predictions)
    columns: dict[str, Column] = {
        "within_supercategory": lambda rows: within_supercategory(view.assignment)[rows]
    }
    if view.data.geometry is ORIENTED:
        columns["degrees_off"] = lambda rows: np.abs(angle_errors(view.assignment)[rows])
    return table.with_columns(columns | drawn)


def _object_rows(view: View) -> LazyTable:
    table = object_rows(view)
    drawn = _drawn_columns(view.data.geometry, view.matching.objects)
    joints = _joint_columns(view) if joint_names(view.data) else {}

    def found_from(rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """The highest confidence at which an object is found, or -1."""
        match = view.assignment.prediction_of.row[rows]
        return np.where(
            np.append(view.assignment.true, False)[match], np.append(view.matching.score, 0)[match], -1
        )

    scores = {"partner_score": _scores(view, table.columns["partner"]), "found_from": found_from}
    return table.with_columns(scores | drawn | joints)


def _confusion_rows(view: View) -> LazyTable:
    """Each confused object beside the prediction that took it for another class.

    As one of `objects`, its partner may instead be a prediction of its own class under the confidence.
    """
    table, (prediction, iou) = _object_rows(view), confused(view.point).prediction_of

    def pairs(rows: NDArray[np.int64]) -> NDArray[np.object_]:
        classes = zip(table.columns["class"](rows), table.columns["predicted_class"](rows), strict=True)
        return as_objects([f"{true} → {predicted}" for true, predicted in classes])

    columns: dict[str, Any] = {
        "partner": prediction.take,
        "partner_score": _scores(view, prediction.take),
        "iou": iou.take,
    }
    table = table.with_columns(columns | {"pair": pairs}).take(prediction[table.rows] >= 0)
    return dataclasses.replace(table, name="confused_object")


def _scores(view: View, predictions: Column) -> Column:
    def scores(rows: NDArray[np.int64]) -> NDArray[np.float64]:
        found, values = np.asarray(predictions(rows)), np.full(len(rows), np.nan)
        values[found >= 0] = view.matching.score[found[found >= 0]]
        return values

    return scores


def _joint_columns(view: View) -> dict[str, Column]:
    """`misplaced` holds a line from each misplaced joint to its prediction, and `why` names them."""

    def column(describe: Callable[[dict[str, list[float]]], Any]) -> Column:
        return lambda rows: as_objects([describe(misplaced_joints(view.point, row)) for row in rows])

    return {
        "misplaced": column(lambda joints: list(joints.values())),
        "why": column(lambda joints: f"Misplaced, and ringed: {joined(list(joints))}." if joints else ""),
    }


def _image_rows(view: View) -> LazyTable:
    table = image_rows(view)
    f1, mistakes = table.columns["f1"], table.columns["mistakes"]
    # F1, with ties going to the image with more mistakes.
    return table.with_columns(
        {"hardness": lambda rows: np.asarray(f1(rows)) - 1e-12 * np.asarray(mistakes(rows))}
    )


def _suspect_rows(view: View) -> LazyTable:
    suspects = ranking.suspects(view.matching)
    image = suspects["image"].to_numpy()
    table = LazyTable.of(suspects, name="suspect", public=ranking.PUBLIC_COLUMNS)
    return table.with_columns(image_columns(view.matching, image)).take(view.scope.includes[image])


def report_layouts(owner: str = "", title: str = "Predictions") -> dict[str, TableLayout]:
    """How to show one report's tables, by name."""
    objects, detections = box_tables(owner)

    def scenes(focus_object: str = "", focus_detection: str = "") -> dict[str, Sequence[Panel]]:
        return {
            "Overlay": [Panel("", objects, detections, focus_object, focus_detection)],
            "Side by side": [
                Panel("Ground truth", objects=objects, focus_object=focus_object),
                Panel(title, detections=detections, focus_detection=focus_detection),
            ],
        }

    def boxes(noun: str, layouts: dict[str, Sequence[Panel]], **shown: Any) -> TableLayout:
        return TableLayout((noun, f"{noun}s"), layouts["Overlay"], layouts, "class", **shown)

    verdict = ("outcome", "reason", "partner", "iou")
    suspect_scenes = scenes("object", "detection")
    shown = {
        objects: boxes(
            "object",
            scenes("row", "partner"),
            badges=("reason", "outcome"),
            details=[Field("partner_score", label="Score"), Field("iou")],
            why="why",
            download=(
                "image_id",
                "file_name",
                "annotation_id",
                "class",
                *CORNERS,
                *verdict,
                "predicted_class",
            ),
        ),
        detections: boxes(
            "prediction",
            scenes("partner", "row"),
            badges=("reason", "outcome"),
            details=[Field("score"), Field("iou")],
            sort="score",
            descending=True,
            download=(
                "image_id",
                "file_name",
                "prediction_id",
                "class",
                "score",
                *CORNERS,
                *verdict,
                "true_class",
            ),
        ),
        TableRef("images", owner).name: _image_layout(scenes()["Overlay"], scenes()),
        TableRef("suspects", owner).name: boxes(
            "suspect",
            {name: suspect_scenes[name] for name in ("Side by side", "Overlay")},
            badges=("issue",),
            details=[Field("priority"), Field("score")],
            why="why",
            download=ranking.PUBLIC_COLUMNS,
        ),
    }
    nouns = ("confused object", "confused objects")
    return shown | {
        TableRef("confusions", owner).name: replace(shown[objects], noun=nouns, title="pair", badges=())
    }


def _image_layout(tile: Sequence[Panel], scenes: dict[str, Sequence[Panel]]) -> TableLayout:
    counts = [Field(outcome, "count", METRICS[outcome].name) for outcome in OUTCOMES]
    download = ("image_id", "file_name", "tp", "fp", "fn", "precision", "recall", "f1")
    return TableLayout(
        ("image", "images"),
        tile,
        scenes,
        "file_name",
        details=[Field("f1"), *counts],
        crops=False,
        download=download,
    )


def _drawn_columns(geometry: Geometry, boxes: Boxes) -> dict[str, Column]:
    """The lines that the front end draws in place of boxes, if the geometry has any."""
    name = geometry.drawn_as
    return {} if name is None else {name: lambda rows: geometry.outlines(boxes.take(rows).instances)}
