"""A torchmetrics `Metric` that stands where torchmetrics' own `MeanAveragePrecision` stood."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import torch
from torchmetrics import Metric

from detviz.errors import InputError, unknown_name
from detviz.matching.protocols import COCO
from detviz.results.report import Report
from detviz.training.adapters.coco_keys import coco_scores
from detviz.training.evaluator import Evaluator

__all__ = ["MeanAveragePrecision"]

Batch = Sequence[Mapping[str, Any]]

_GEOMETRIES = {"bbox": "auto", "segm": "mask"}
_OF_A_METRIC = (
    "sync_on_compute",
    "process_group",
    "dist_sync_on_step",
    "compute_on_cpu",
    "compute_with_cache",
)
# torchmetrics' settings that COCO's protocol fixes.
_FIXED = {
    "iou_thresholds": None,
    "rec_thresholds": None,
    "max_detection_thresholds": [1, 10, 100],
    "extended_summary": False,
    "average": "macro",
}


class MeanAveragePrecision(Metric):
    """Takes the same batches and gives the same keys as torchmetrics' own, and keeps the whole `report`.

    Args:
        box_format: The layout of the predictions' and of the targets' boxes.
        iou_type: "bbox", "segm", or a tuple of both, for which `report` is the first one's.
        class_metrics: Whether `map_per_class` and `mar_100_per_class` are filled.
        backend: Has no effect.
        **options: Those of `Evaluator`, such as `class_names`, and of a `Metric`, such as `sync_on_compute`.
    """

    is_differentiable, higher_is_better = False, True
    plot_lower_bound, plot_upper_bound = 0.0, 1.0

    def __init__(
        self,
        box_format: str = "xyxy",
        iou_type: str | Sequence[str] = "bbox",
        *,
        class_metrics: bool = False,
        backend: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**{name: options.pop(name) for name in _OF_A_METRIC if name in options})
        for name, fixed in _FIXED.items():
            if options.pop(name, None) not in (None, fixed):
                raise InputError(
                    f"{name} cannot be changed: the keys of compute() are COCO's. Leave it out, and take "
                    "other scores from the metric's report, which follows iou_threshold, max_detections and "
                    "protocol."
                )
        self.class_metrics = class_metrics
        self.report: Report | None = None  # of the last compute(); reset() keeps it
        # The batches are no torchmetrics state, which must be tensors on the model's device.
        self._evaluators = {}
        for kind in [iou_type] if isinstance(iou_type, str) else iou_type:
            if kind not in _GEOMETRIES:
                raise unknown_name("iou_type", kind, _GEOMETRIES)
            layout = None if box_format == "xyxy" or kind == "segm" else box_format
            own = {"geometry": _GEOMETRIES[kind], "box_format": layout, "target_box_format": layout}
            self._evaluators[kind] = Evaluator(**(own | options))

    def update(self, preds: Batch, target: Batch) -> None:
        for kind, evaluator in self._evaluators.items():
            evaluator.update(_for(kind, preds), _for(kind, target))

    def compute(self) -> dict[str, torch.Tensor]:
        reports = self._reports(self._evaluators, synced=self.sync_on_compute)
        self.report = next(iter(reports.values()))
        return self._scores(reports)

    def forward(self, preds: Batch, target: Batch) -> dict[str, torch.Tensor]:
        """Adds a batch, and returns the scores of that batch alone."""
        self.update(preds, target)
        alone = {kind: copy(evaluator) for kind, evaluator in self._evaluators.items()}
        for kind, evaluator in alone.items():
            evaluator.reset()
            evaluator.update(_for(kind, preds), _for(kind, target))
        return self._scores(self._reports(alone, synced=self.dist_sync_on_step))

    def reset(self) -> None:
        super().reset()
        for evaluator in self._evaluators.values():
            evaluator.reset()

    def _reports(self, evaluators: dict[str, Evaluator], *, synced: bool) -> dict[str, Report]:
        return {
            kind: (evaluator.all_gather(self.process_group) if synced else evaluator).compute()
            for kind, evaluator in evaluators.items()
        }

    def _scores(self, reports: dict[str, Report]) -> dict[str, torch.Tensor]:
        scores: dict[str, torch.Tensor] = {}
        for kind, report in reports.items():
            labels, rows = _classes_in_use(report)
            by_class = _by_class(report)[:, rows] if self.class_metrics else (-1, -1)
            values = coco_scores(report) | {"map_per_class": by_class[0], "mar_100_per_class": by_class[1]}
            prefix = f"{kind}_" * (len(reports) > 1)
            scores |= {
                prefix + key: torch.tensor(value, dtype=torch.float32) for key, value in values.items()
            }
        return scores | {"classes": torch.tensor(labels, dtype=torch.int32)}


def _for(kind: str, images: Batch) -> Batch:
    """torchmetrics sizes a mask by its pixels, whatever box comes with it."""
    if kind != "segm":
        return images
    return [{key: value for key, value in image.items() if key != "boxes"} for image in images]


def _classes_in_use(report: Report) -> tuple[list[int], list[int]]:
    """Returns (labels, rows of the class table) that either side has, by ascending label."""
    data = report.data
    ids = data.class_fields.get("id", np.full(len(data.class_names), None))

    def label(row: int) -> int:
        text = str(data.class_names[row] if ids[row] is None else ids[row]).removeprefix("id ")
        return int(text) if text.removeprefix("-").isdecimal() else row

    rows = sorted(np.union1d(data.objects.label, data.predictions.label).tolist(), key=label)
    return list(map(label, rows)), rows


def _by_class(report: Report) -> Any:
    """(2, classes): AP and recall by COCO's rules."""
    scores = report.view.matching.under(COCO).map_pass().score(report.view.scope.weights)
    return np.nan_to_num([scores.ap.mean(axis=1), scores.recall.mean(axis=1)], nan=-1)
