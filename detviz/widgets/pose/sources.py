"""The tables of kept frames that a pose widget's numbers open, and the shapes drawn for them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from detviz.analysis.caching import cached
from detviz.analysis.query import Column, LazyTable
from detviz.analysis.rows import CORNERS
from detviz.charts.colors import ORANGE, SKY
from detviz.charts.kinds import Format
from detviz.pose.metrics import DistanceError, MissingPoints
from detviz.widgets.blocks import Field
from detviz.widgets.glossary import Term
from detviz.widgets.pose.drawing import Figure
from detviz.widgets.pose.stills import REACH, Poses, Signals, stills
from detviz.widgets.pose.study import FRAMES, POINTS, Study
from detviz.widgets.protocol import Panel, Source
from detviz.widgets.wording import joined, percent

__all__ = ["Tables", "error_format", "error_text", "how_drawn", "sources", "terms"]

TRUTH, PREDICTED = "true_shapes", "predicted_shapes"
PLACE = (
    "recording",
    "algorithm",
    "component",
    "dataset",
    "session",
    "sequence",
    "subject",
    "camera",
    "frame",
)
PUBLIC = {FRAMES: (*PLACE, "error", "count"), POINTS: (*PLACE, "label", "error")}
MOST_NAMED = 5
NOWHERE = Figure([-1e6] * 4, [], [])  # for a pose without a single joint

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
    "support": Term("Values", "Labels in frames that could be scored."),
    "count": Term("Values", "Labels in frames that could be scored."),
    **{key: Term(key.upper()) for key in ("tp", "fp", "fn", "tn")},
    **{f"q{level:02}": Term(f"{level} %", f"The {level}th percentile.") for level in (5, 25, 75, 95)},
}


def terms(study: Study) -> dict[str, Term]:
    return _COLUMN_TERMS | {
        "error": Term("Error", f"{study.metric.error_title}."),
        "true": Term("Truth (dashed)", color="#dfe3ea"),
        "predicted": Term("Prediction", color=SKY),
        "blamed": Term("Most in error", "What has at least half of the frame's highest error.", ORANGE),
    }


def error_format(study: Study) -> Format:
    return "number" if isinstance(study.metric, DistanceError) else "percent"


def error_text(study: Study, error: float) -> str:
    return study.text(error) if error_format(study) == "number" else percent(error)


def how_drawn(study: Study) -> str:
    coordinates = len(study.result.store.recordings[study.result.choices("recording")[0]].coordinates)
    if coordinates < 2:
        return f"A picture follows one label over {REACH} frames on either side."
    return "Each 3D pose is projected twice, along the two level axes." if coordinates > 2 else ""


def sources(study: Study) -> dict[str, Source]:
    has_truth = study.metric.needs_truth
    overlay = [Panel(objects=TRUTH * has_truth, detections=PREDICTED)]
    beside = {"Side by side": [Panel("Ground truth", TRUTH), Panel("Prediction", detections=PREDICTED)]}
    scenes: dict[str, Any] = {"Overlay": overlay} | (beside if has_truth else {})
    legend = ["true", "predicted", "blamed"][not has_truth :]
    if study.metric == MissingPoints():  # without a truth or a confidence floor, there is no place to mark
        legend = ["predicted"]
    error = Field("error", error_format(study))

    def kept(table: str, named: str) -> Source:
        details = [error, Field(named, "text")]
        shown: dict[str, Any] = {"why": "why", "crops": False, "download": PUBLIC[table], "legend": legend}
        return Source(("example frame", "example frames"), overlay, scenes, "title", details=details, **shown)

    shapes = Source(("shape", "shapes"), overlay, scenes, "class", legend=legend)
    return {
        FRAMES: kept(FRAMES, "camera"),
        POINTS: kept(POINTS, "label"),
        TRUTH: shapes,
        PREDICTED: shapes,
    }


class Tables:
    """Each kept frame is an image of its own. A recording's files are read when one is first drawn."""

    def __init__(self, study: Study) -> None:
        self._study = study

    @cached
    def named(self, name: str) -> LazyTable:
        if name in (TRUTH, PREDICTED):
            return self._shapes(
                {"truth": "true"} if name == TRUTH else {"predicted": "predicted", "errors": "blamed"}
            )
        frames = len(self._study.survey.frames)
        listed = self._kept.drop(columns=["blamed", "frame_error"])
        table = LazyTable.of(listed, name=f"worst_{name[:-1]}", public=PUBLIC[name])
        table = table.with_columns({"why": _each(self._why)})
        return table.take(slice(frames) if name == FRAMES else slice(frames, None))

    @cached_property
    def _kept(self) -> pd.DataFrame:
        survey = self._study.survey
        kept = pd.concat([survey.frames, survey.points], ignore_index=True)
        clip = kept["recording"].map(self._study.clip_of).astype(str)
        place = clip + " · " + kept["subject"].astype(str)
        return kept.assign(
            image=kept.index,
            count=kept["count"].fillna(1).astype(int),
            clip=clip,
            title=[
                f"{name} · frame {time:,.0f}"
                for name, time in zip(kept["algorithm"], kept["time"], strict=True)
            ],
            file_name=place.where(kept["label"].isna(), place + " · " + kept["camera"].astype(str)),
        )

    @cached
    def _stills(self, recording: int) -> Poses | Signals:
        return stills(self._study.result, recording, self._kept[self._kept["recording"] == recording])

    def _why(self, image: int) -> str:
        row = self._kept.iloc[image]
        names, more = row["blamed"][:MOST_NAMED], len(row["blamed"]) - MOST_NAMED
        blamed = joined([*names, *([f"{more} more"] if more > 0 else [])])
        fault = "Missing" if isinstance(self._study.metric, MissingPoints) else "Most in error"
        return f"{fault}: {blamed}. {self._stills(row['recording']).caption}".strip()

    def _shapes(self, outcomes: dict[str, str]) -> LazyTable:
        """Per image, a row for each of these parts of its drawing."""
        parts, kept = list(outcomes), self._kept
        image, part = np.divmod(np.arange(len(kept) * len(parts)), len(parts))
        recording, blamed = kept["recording"].to_numpy(), kept["blamed"].to_numpy()

        def figure(row: int) -> Figure:
            drawing = self._stills(recording[image[row]]).drawing(image[row])
            return getattr(drawing, parts[part[row]]) or NOWHERE

        def name(row: int) -> str:
            first, *others = blamed[image[row]]
            return first if parts[part[row]] == "errors" and not others else ""

        def corner(at: int) -> Column:
            return lambda rows: np.array([figure(row).box[at] for row in rows], float)

        columns: dict[str, Column] = {
            "image": lambda rows: image[rows],
            "class": _each(name),
            "outcome": _each(lambda row: outcomes[parts[part[row]]]),
            "skeleton": _each(lambda row: figure(row).skeleton),
            "outline": _each(lambda row: figure(row).outline),
            **{name: corner(at) for at, name in enumerate(CORNERS)},
        }
        starts = np.arange(len(kept) + 1) * len(parts)
        return LazyTable("shape", np.arange(len(image)), columns, image_start=starts)


def _each(value: Callable[[int], Any]) -> Column:
    return lambda rows: np.fromiter(map(value, rows), object, len(rows))
