"""A report that follows the reader's state, and how its tables are shown, for every widget on reports."""

from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis import labels
from detviz.analysis.confusion import confused
from detviz.analysis.outcomes import View
from detviz.analysis.query import LazyTable
from detviz.analysis.rows import CORNERS, detection_rows, image_columns, image_rows, object_rows
from detviz.analysis.settings import checked_confidence
from detviz.results.report import Report
from detviz.results.revision import Revision
from detviz.widgets.blocks import Field
from detviz.widgets.pixels import Pixels
from detviz.widgets.protocol import Dial, Panel, Source, State, encode
from detviz.widgets.recent import Recent
from detviz.widgets.shapes import drawn_columns
from detviz.widgets.wording import plural

__all__ = ["Live", "LiveReport", "describe_data", "pixels_of", "report_sources"]

Result = TypeVar("Result", Report, Revision)


class Live(Generic[Result]):
    """Remembers the last few operating points, so that each control recomputes only what it changes."""

    def __init__(self, result: Result, report: Report) -> None:
        """`report` is the result itself, or one of those that it holds."""
        self.base: Result = result
        self._report = report
        # A result that is itself a scope stays within it.
        self.scopes: list[tuple[str, Any]] = result.scopes if report.view.scope.key is None else []
        self._by_iou: Recent[Result] = Recent(3)
        self._by_confidence: Recent[Result] = Recent(3)
        self._by_scope: Recent[Result] = Recent(6)
        self._by_iou.get(report.iou_threshold, lambda: result)

    def at(self, state: State) -> Result:
        iou, point = state.iou_threshold, encode([state.iou_threshold, state.confidence])

        def at_confidence() -> Result:
            matched = self._by_iou.get(iou, lambda: self.base.at(iou_threshold=iou))
            return matched.at(confidence=self._setting(matched, state.confidence))

        def in_scope() -> Result:
            result = self._by_confidence.get(point, at_confidence)
            return result if state.scope is None else result.within(self.scopes[state.scope])

        return self._by_scope.get((point, state.scope), in_scope)

    def scope_images(self, scope: int) -> NDArray[np.int64]:
        return np.flatnonzero(self._report.within(self.scopes[scope]).view.scope.includes)

    def _setting(self, matched: Result, confidence: Any) -> Any:
        return confidence


class LiveReport(Live[Report]):
    def __init__(self, report: Report) -> None:
        super().__init__(report, report)
        self._tables: Recent[LazyTable] = Recent(8)

    def start(self, section: str) -> State:
        """The report's own operating point."""
        iou = self.base.iou_threshold
        return State(section, None, iou, self.checked_confidence(self.base.view.point.setting, iou))

    def _setting(self, matched: Report, confidence: Any) -> Any:
        """A report that chose its own confidence still says so while the slider is there."""
        is_best = confidence == matched.view.assignment.best_confidence
        return "auto" if is_best and self.base.view.point.setting == "auto" else confidence

    def table(self, state: State, kind: str) -> LazyTable:
        """`objects`, `detections`, `images` or `suspects`."""
        report = self.at(state)
        build = {
            "objects": _object_rows,
            "detections": _detection_rows,
            "images": _image_rows,
            "suspects": _suspect_rows,
        }
        return self._tables.get((report, kind), lambda: build[kind](report.view))

    def checked_confidence(self, confidence: Any, iou_threshold: float | None) -> float | dict[str, float]:
        """The setting "auto" becomes its value, so that the trait can be linked to a slider."""
        setting = checked_confidence(confidence)
        if isinstance(setting, float):
            return setting
        resolved = self.at(State(iou_threshold=iou_threshold, confidence=setting)).confidence
        return setting if isinstance(setting, dict) else float(np.nan_to_num(resolved))  # type: ignore[arg-type]

    def dial(self, state: State) -> Dial:
        report = self.at(state)
        best = report.view.assignment.best_confidence
        if isinstance(report.confidence, dict):
            return Dial(text="per class", best=best)
        return Dial(report.confidence, best=best, is_best=report.confidence == best)

    def images_by_interest(self, state: State) -> list[int]:
        """The hardest images and those of the top suspects in turn, then the rest."""
        hardest = self.table(state, "images").sort("hardness").rows
        suspect = pd.unique(np.asarray(self.table(state, "suspects")["image"]))
        place = np.concatenate([np.arange(len(hardest)), np.arange(len(suspect))])
        return pd.unique(np.concatenate([hardest, suspect])[np.argsort(place, kind="stable")]).tolist()


def _detection_rows(view: View) -> LazyTable:
    return detection_rows(view).with_columns(drawn_columns(view.matching, view.matching.predictions))


def _object_rows(view: View) -> LazyTable:
    table, score = object_rows(view), view.matching.score

    def partner_score(rows: NDArray[np.int64]) -> NDArray[np.float64]:
        partner, scores = np.asarray(table.columns["partner"](rows)), np.full(len(rows), np.nan)
        scores[partner >= 0] = score[partner[partner >= 0]]
        return scores

    def misclassified(rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        return confused(view.point).prediction_of.row[rows] >= 0

    drawn = drawn_columns(view.matching, view.matching.objects)
    return table.with_columns({"partner_score": partner_score, "misclassified": misclassified, **drawn})


def _image_rows(view: View) -> LazyTable:
    table = image_rows(view)
    f1, mistakes = table.columns["f1"], table.columns["mistakes"]
    # F1, with ties going to the image with more mistakes.
    return table.with_columns(
        {"hardness": lambda rows: np.asarray(f1(rows)) - 1e-12 * np.asarray(mistakes(rows))}
    )


def _suspect_rows(view: View) -> LazyTable:
    suspects = labels.suspects(view.matching)
    image = suspects["image"].to_numpy()
    table = LazyTable.of(suspects, name="suspect", public=labels.PUBLIC_COLUMNS)
    return table.with_columns(image_columns(view.matching, image)).take(view.scope.includes[image])


def describe_data(report: Report) -> str:
    """A widget's subtitle."""
    scope = report.view.scope
    within = [] if scope.key is None else ["{}: {}".format(*scope.key)]
    return " · ".join([report.view.matching.paired.name, *within, plural(scope.includes.sum(), "image")])


def pixels_of(reports: Iterable[Report]) -> Pixels:
    """The pictures of reports on the same images, from the first that has a folder."""
    sides = [report.view.matching.paired for report in reports]
    return Pixels.of(next((paired for paired in sides if paired.image_folder), sides[0]))


def report_sources(suffix: str = "", title: str = "Predictions") -> dict[str, Source]:
    """How to show one report's tables, which are named `objects{suffix}` and so on."""
    objects, detections = f"objects{suffix}", f"detections{suffix}"

    def scenes(focus_object: str = "", focus_detection: str = "") -> dict[str, Sequence[Panel]]:
        return {
            "Overlay": [Panel("", objects, detections, focus_object, focus_detection)],
            "Side by side": [
                Panel("Ground truth", objects=objects, focus_object=focus_object),
                Panel(title, detections=detections, focus_detection=focus_detection),
            ],
        }

    def boxes(noun: str, layouts: dict[str, Sequence[Panel]], **shown: Any) -> Source:
        return Source((noun, f"{noun}s"), layouts["Overlay"], layouts, "class", **shown)

    verdict = ("outcome", "reason", "partner", "iou")
    suspect_scenes = scenes("object", "detection")
    return {
        objects: boxes(
            "object",
            scenes("row", "partner"),
            badges=("reason", "outcome"),
            details=[Field("partner_score", label="Score"), Field("iou")],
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
        f"images{suffix}": _image_source(scenes()["Overlay"], scenes()),
        f"suspects{suffix}": boxes(
            "suspect",
            {name: suspect_scenes[name] for name in ("Side by side", "Overlay")},
            badges=("issue",),
            details=[Field("priority"), Field("score")],
            why="why",
            download=labels.PUBLIC_COLUMNS,
        ),
    }


def _image_source(tile: Sequence[Panel], scenes: dict[str, Sequence[Panel]]) -> Source:
    counts = [Field(outcome, "count", outcome.upper()) for outcome in ("tp", "fp", "fn")]
    download = ("image_id", "file_name", "tp", "fp", "fn", "precision", "recall", "f1")
    return Source(
        ("image", "images"),
        tile,
        scenes,
        "file_name",
        details=[Field("f1"), *counts],
        crops=False,
        download=download,
    )
