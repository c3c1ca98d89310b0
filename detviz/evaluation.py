"""`evaluate`: read both sides, join them and return a report."""

from pathlib import Path
from typing import Any

from detviz.analysis.matching import Matching
from detviz.analysis.settings import Settings
from detviz.data.dataset import Dataset
from detviz.data.join import join
from detviz.results.report import Report

__all__ = ["evaluate"]


def evaluate(
    ground_truth: Any,
    predictions: Any,
    *,
    images: Any = None,
    model: str | None = None,
    iou_threshold: float = 0.5,
    max_detections: Any = "auto",
    confidence: Any = "auto",
    split_by: Any = None,
    geometry: str = "box",
    error_order: str = "classification_first",
) -> Report:
    """Score predictions against ground truth."""
    settings = Settings(max_detections=max_detections, geometry=geometry, error_order=error_order)
    truth, predicted = Dataset.read(ground_truth), Dataset.read(predictions)
    paired = join(
        truth,
        predicted,
        image_folder=Path(images).absolute() if images else None,
        split_by=[split_by] if isinstance(split_by, str) else split_by or (),
    )
    model = model or (predicted.path.stem if predicted.path else "model")
    return Report.of(Matching(paired, settings), model=model, iou_threshold=iou_threshold, confidence=confidence)
