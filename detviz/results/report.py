"""The result of evaluating one model."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL.Image import Image

from detviz._support.files import PathLike
from detviz._support.plain_text import escape_surrogates, printable
from detviz.analysis.comparison import resampled_metrics
from detviz.analysis.errors import angles, bias, confusion, error_types, joints, misses
from detviz.analysis.label_issues import ranking
from detviz.analysis.metrics import average_precision, benchmarks, calibration, counts, miss_rate
from detviz.analysis.metrics.calibrator import Calibrator, fit_calibrator
from detviz.analysis.metrics.thresholds import thresholds
from detviz.analysis.ratios import mean_of_defined
from detviz.analysis.rows import detection_rows, object_rows
from detviz.analysis.slices import attributes, sizes, weaknesses
from detviz.analysis.slices.breakdown import breakdown, checked_attributes
from detviz.analysis.slices.failure_modes import failure_modes
from detviz.analysis.tracks import track_table
from detviz.appearance.embedders import embedder_for
from detviz.appearance.embedding import checked_count, embedded
from detviz.appearance.measures import measured
from detviz.data.images.stores import ImagesLike
from detviz.data.tables import EvaluationData
from detviz.data.writers import Exported
from detviz.errors import NoSuchTableError
from detviz.geometry import ORIENTED
from detviz.matching.matches import Matching
from detviz.matching.notices import describe_left_out, notices
from detviz.matching.operating_point import View
from detviz.matching.protocols import COCO
from detviz.matching.scopes import scope_name
from detviz.results import leaks, logs, pictures
from detviz.results.exporting import export_rows
from detviz.results.figures import Plottable
from detviz.results.gates.result import GateResult, check
from detviz.results.latex import latex_table
from detviz.results.scoped import ScopedResult
from detviz.results.similarity import similar
from detviz.results.storage import reports
from detviz.results.tables import table

__all__ = ["Report", "load"]


class Report(ScopedResult, Plottable):
    """One model on one data set, at one operating point. In a notebook it shows as a `ReportWidget`.

    Tables are computed on first use. Scores run from 0 to 1, and what is undefined is NaN.
    """

    _widget_class = "report.ReportWidget"

    def __init__(self, view: View, model: str, version: str | None = None) -> None:
        self.view = view  # the arrays behind the tables, for detviz's own use
        self.model = escape_surrogates(model)
        self.version = version  # as it was recorded; None unless it is a history's entry

    @classmethod
    def of(cls, matching: Matching, *, model: str, iou_threshold: Any, confidence: Any) -> "Report":
        return cls(View.of(matching, iou_threshold, confidence), model)

    def __repr__(self) -> str:
        scope = "" if self.view.scope.key is None else f" ({scope_name(self.view.scope.key)})"
        score = "n/a" if np.isnan(self.summary["map"]) else f"{self.summary['map']:.3f}"
        return printable(
            f"<Report: {self.model} on {self.data.name}{scope}, mAP {score}{describe_left_out(self.data)}>"
        )

    @property
    def data(self) -> EvaluationData:
        """The joined tables of images, objects and predictions, for detviz's own use."""
        return self.view.data

    # The operating point and the scope

    @property
    def iou_threshold(self) -> float:
        return round(self.view.assignment.iou_threshold, 12)

    @property
    def confidence(self) -> float | dict[str, float]:
        """The confidence in use: one number, or one per class name."""
        confidence = self.view.point.confidence
        if isinstance(confidence, np.ndarray):
            return dict(zip(self.data.class_names, confidence.tolist(), strict=True))
        return confidence

    @property
    def _views(self) -> dict[str, View]:
        return {self.model: self.view}

    def _mapped(self, change: Callable[[View], View]) -> "Report":
        return Report(change(self.view), self.model, self.version)

    @property
    def notices(self) -> list[str]:
        """What was skipped, assumed or capped, and whether images are copies of training images."""
        return [*leaks.leak_notices(self.view), *notices(self.view.point)]

    def without_leaks(self, audit: leaks.KnowsLeaks | None = None) -> "Report":
        """The report on the images that have no copy in an earlier split, at the same confidence.

        `audit` is what `detviz.audit` returned. Without it, only files of a YOLO training split are left out.
        """
        return self._mapped(lambda view: leaks.without_leaks(view, audit))

    @table
    def left_out(self) -> pd.DataFrame:
        """The images that were to be scored and could not be: `file_name` and `reason`. Gates fail on any."""
        return pd.DataFrame(list(self.data.left_out.items()), columns=["file_name", "reason"], dtype=str)

    # Deciding and keeping

    def check(self, gates: Any = None, *, baseline: "Report | None" = None) -> GateResult:
        """Hold the metrics to gates, from a dict or a YAML file; by default, floors on `map` and `map_50`.

        With a `baseline`, a drop beyond chance fails too. The result's `status` is "pass", "warn" or "fail".
        """
        return check(self, gates, baseline)

    def export(
        self, rows: Any, path: PathLike, format: str | None = None, *, overwrite: bool = False
    ) -> Exported:
        """Write these rows' images, labels and predictions as "coco", "yolo", "cvat" or "label_studio"."""
        return export_rows(self.view, rows, path, format, overwrite=overwrite)

    def to_latex(
        self, *, columns: Sequence[str] | None = None, digits: int = 1, intervals: bool = True
    ) -> str:
        """`protocol_stats` as a booktabs table, in per cent; by default its AP columns."""
        return latex_table({self.model: self.view}, columns, digits, intervals=intervals)

    def save(self, path: PathLike) -> Path:
        """Write one file, such as `report.detviz`, from which `detviz.load` restores the whole report.

        It replaces an earlier saved report, but no other file. Images are referred to by where they are.
        """
        return reports.save(self.view, self.model, path)

    @property
    def metadata(self) -> dict[str, Any]:
        """The facts about the run that `evaluate` was given."""
        return dict(self.data.metadata)

    def log(
        self,
        to: Any,
        step: int | None = None,
        *,
        figures: Sequence[str] | None = None,
        html: bool = True,
        prefix: str = "detviz",
    ) -> None:
        """Send the scores, figures, a grid of the worst images and the HTML report to an experiment tracker.

        Args:
            to: "mlflow" for its active run, a TensorBoard `SummaryWriter`, or a W&B run.
            step: Such as the epoch.
            figures: Some of `figure_names`. By default five of them, which need the `figures` extra.
            html: False leaves out the HTML report.
            prefix: What every name starts with.
        """
        logs.log(self, to, step, figures, html, prefix)

    # How good it is

    @table
    def summary(self) -> pd.Series:
        """The headline metrics."""
        return counts.summary(self.view)

    def intervals(self, resamples: int = 1000, seed: int = 0, group_by: str | None = None) -> pd.DataFrame:
        """By metric: its `value`, and the `low` and `high` of a 95 % interval from resampling the images."""
        return resampled_metrics.intervals(self.view, resamples, seed, group_by)

    @table
    def coco_stats(self) -> pd.Series:
        """pycocotools' statistics, always by COCO's protocol."""
        return benchmarks.protocol_stats(self.view.matching, self.view.scope, COCO).rename("coco_stats")

    @table
    def protocol_stats(self) -> pd.Series:
        """The protocol's own table: COCO's; LVIS's, with `APr`, `APc` and `APf`; or `mAP` alone."""
        matching = self.view.matching
        return benchmarks.protocol_stats(matching, self.view.scope, matching.protocol).rename(
            "protocol_stats"
        )

    @property
    def benchmark_scores(self) -> dict[str, float]:
        """For ground truth in the format of VOC, DOTA or Open Images, that benchmark's mAP, by its title."""
        return benchmarks.benchmark_scores(self.view.matching, self.view.scope)

    @table
    def miss_rate_curve(self) -> pd.DataFrame:
        """The miss rate against false alarms per image, by falling confidence."""
        return miss_rate.miss_rate_curve(self.view.assignment, self.view.scope)

    @property
    def log_average_miss_rate(self) -> float:
        """The geometric mean of the miss rate from 0.01 to 1 false alarm per image. Lower is better."""
        return miss_rate.log_average_miss_rate(self.view.assignment, self.view.scope)

    @table
    def per_class(self) -> pd.DataFrame:
        """AP, counts and rates by class name."""
        return counts.per_class(self.view)

    @table
    def per_image(self) -> pd.DataFrame:
        """Counts, rates and tags by image id."""
        return counts.per_image(self.view)

    @table
    def pr_curves(self) -> pd.DataFrame:
        """Interpolated precision by recall, one column per class."""
        return average_precision.pr_curves(self.view)

    @table
    def confidence_curve(self) -> pd.DataFrame:
        """Counts and rates by confidence."""
        return calibration.confidence_curve(self.view)

    @table
    def iou_curve(self) -> pd.DataFrame:
        """Counts and rates by IoU threshold."""
        return calibration.iou_curve(self.view)

    @table
    def reliability(self) -> pd.DataFrame:
        """All predictions in ten bins of score, with how many of each bin are right."""
        return calibration.reliability(self.view.assignment, self.view.scope)

    def thresholds(
        self,
        *,
        precision: float | Mapping[str, float] | None = None,
        recall: float | Mapping[str, float] | None = None,
        false_alarms_per_image: float | Mapping[str, float] | None = None,
        per_class: bool = False,
        certainty: float | None = None,
    ) -> pd.DataFrame:
        """The confidence that meets a requirement, or else gives the best F1: one row, or one per class.

        A requirement is a number, or a dict of them by class. With `certainty`, such as 0.95, it holds that
        often on as many new images. The `held_out_` columns give what such a choice does on other images.
        """
        options = {"precision": precision, "recall": recall, "false_alarms_per_image": false_alarms_per_image}
        return thresholds(self.view, options, per_class, certainty)

    def calibrator(self, *, per_class: bool = False) -> Calibrator:
        """Turns scores into the chance of being right. With `per_class`, common classes get their own fit."""
        return fit_calibrator(self.view, per_class)

    # Why it fails

    def weak_slices(self) -> pd.DataFrame:
        """Groups of objects with reliably low recall, by tag, class, shape and appearance; worst first."""
        return weaknesses.weak_slices(self.view).copy()

    def breakdown(self, *fields: str, bins: Mapping[str, Sequence[float]] | None = None) -> pd.DataFrame:
        """`support`, `tp`, `fn`, `recall` with its 95 % interval, and `ap`, by the values of attributes.

        Args:
            fields: Attributes of the objects, tags, "class", "size", "height", "crowding" and the like.
            bins: By field, the numbers at which its bins begin. Otherwise they are about equally full.
        """
        return breakdown(self.view, checked_attributes(self.view.matching, fields, bins))

    @table
    def tracks(self) -> pd.DataFrame:
        """One row per ground-truth track: its frames, the share found, how soon, and its longest gap."""
        return track_table(self.view)

    @table
    def box_bias(self) -> pd.DataFrame:
        """By class, how far true positives are off on average: a `width` of 0.08 is 8 % too wide."""
        if not self.data.geometry.has_edges:
            raise NoSuchTableError("Keypoints draw no boxes that could be biased. See per_joint instead.")
        return bias.box_bias(self.view)

    @table
    def per_joint(self) -> pd.DataFrame:
        """For keypoints: by joint, how far true positives are off, in pixels and by the joint's own OKS."""
        if not joints.joint_names(self.data):
            raise NoSuchTableError("Only keypoints have joints. Evaluate with geometry='keypoints'.")
        return joints.per_joint(self.view)

    @table
    def angle_error(self) -> pd.DataFrame:
        """For oriented boxes: by class, how many degrees true positives are turned from their objects."""
        if self.data.geometry is not ORIENTED:
            raise NoSuchTableError("Only oriented boxes have angles.")
        return angles.per_class_angles(self.view)

    @table
    def errors(self) -> pd.DataFrame:
        """The six error types over all predictions, and the AP gained by fixing each."""
        return error_types.error_table(self.view.assignment, self.view.scope)

    @table
    def class_errors(self) -> pd.DataFrame:
        """The count of each error type by class."""
        return error_types.class_errors(self.view.assignment, self.view.scope)

    @property
    def errors_within_supercategory(self) -> float:
        """The share of the classification errors that name a class of the object's own supercategory."""
        within = error_types.within_supercategory(self.view.assignment)[
            self.view.scope.includes[self.data.predictions.image]
        ]
        return mean_of_defined(within)

    @table
    def confusion(self) -> pd.DataFrame:
        """Counts with true classes as rows and predicted classes as columns."""
        return confusion.confusion(self.view)

    @table
    def confused_pairs(self) -> pd.DataFrame:
        """Pairs of classes, most often confused first."""
        return confusion.confused_pairs(self.view)

    @table
    def miss_reasons(self) -> pd.DataFrame:
        """The false negatives by the reason they were missed."""
        return misses.miss_reasons(self.view)

    @table
    def per_size(self) -> pd.DataFrame:
        """mAP, recall and error counts by relative size."""
        return sizes.per_size(self.view)

    @table
    def recall_by_crowding(self) -> pd.DataFrame:
        """Recall by the number of objects in the image."""
        return sizes.recall_by(self.view, attributes.crowding(self.view.matching), "crowding")

    @table
    def recall_by_overlap(self) -> pd.DataFrame:
        """Recall by an object's highest IoU with another object."""
        return sizes.recall_by(
            self.view, attributes.neighbour_overlap(self.view.matching), "neighbour_overlap"
        )

    # What the pixels add

    def with_appearance(self, embedder: Any = None, *, sample: int | None = None) -> "Report":
        """The same report, with brightness, contrast, sharpness, noise and saturation measured on the pixels.

        They become columns of `objects`, names for `breakdown`, and candidates for `weak_slices`.

        Args:
            embedder: For `failure_modes` and `similar`: True for the default model, which is downloaded once;
                a model's name or folder; or a function from a list of PIL images to their vectors.
            sample: The most objects to embed. By default 2,000 for a model on a CPU, and otherwise 20,000.
        """
        chosen = None if embedder is None or embedder is False else embedder_for(embedder)
        sample = None if sample is None else checked_count("sample", sample)
        report = self._mapped(lambda view: _with_data(view, measured(view.data)))
        if chosen is None:
            return report
        doubted = ranking.worth_embedding(report.view.matching)
        return report._mapped(lambda view: _with_data(view, embedded(view, chosen, sample, doubted)))

    def failure_modes(self, of: str = "misses") -> pd.DataFrame:
        """Groups that look alike and reliably fail more, of "misses" or "false_alarms"; the costliest first.

        `examples` index the failures among `objects` or `detections`, and `members` all; most typical first.
        """
        return failure_modes(self.view, of).copy()

    def similar(self, query: Any, pool: PathLike | None = None, count: int = 50) -> pd.DataFrame:
        """The `objects` most like these rows, indexes of objects or words, with their `similarity`.

        With `pool`, a folder of unlabelled images, it ranks those instead, and leaves out near repeats.
        """
        return similar(self.view, query, pool, count)

    # On which objects

    @table
    def detections(self) -> pd.DataFrame:
        """One row per prediction; `partner` is an index of `objects`, or -1."""
        return detection_rows(self.view).frame()

    @table
    def objects(self) -> pd.DataFrame:
        """One row per ground-truth object; `partner` is an index of `detections`, or -1."""
        return object_rows(self.view).frame()

    @table
    def annotation_issues(self) -> pd.DataFrame:
        """Labels that the predictions call into question, most suspect first."""
        suspects = ranking.suspects(self.view.matching)
        in_scope = self.view.scope.includes[suspects["image"].to_numpy()]
        return suspects.loc[in_scope, list(ranking.PUBLIC_COLUMNS)].rename_axis("suspect")

    def draw(self, image_id: Any, *, size: int | None = None, labels: bool = True) -> Image:
        """An image, by id or file name, with its hits, false alarms and misses. `size` is its long side."""
        return pictures.draw(self.view, image_id, size, labels=labels)

    def crops(self, rows: Any, *, size: int = 256, outline: bool = True) -> list[Image]:
        """A picture of each of these rows of `objects`, `detections` or any table with `image_id`."""
        return pictures.crops(self.view, rows, size, outline=outline)


def _with_data(view: View, data: EvaluationData) -> View:
    matching = view.matching.with_data(data)
    return View.of(matching, view.assignment.iou_threshold, view.point.setting, view.scope.key)


def load(path: PathLike, images: ImagesLike | None = None) -> Report:
    """Restore a report that `Report.save` wrote. The annotation files are not needed.

    Args:
        path: The saved file.
        images: As for `evaluate`, if they are neither where they were nor have moved along with the file.

    Raises:
        InputError: The file is no saved report, is damaged or too large, or needs a newer detviz.
    """
    return Report(*reports.restore(path, images))
