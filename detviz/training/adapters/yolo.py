"""A callback for Ultralytics' `train` and `val`."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from detviz._support.files import PathLike
from detviz.data.readers.tensor_masks import run_lengths
from detviz.errors import InputError
from detviz.evaluation import checked_options
from detviz.results.history import History
from detviz.results.report import Report
from detviz.training.evaluator import Evaluator

__all__ = ["UltralyticsCallback"]

_TASKS = {"mask": "segment", "keypoints": "pose"}
MASKS_AT_ONCE = 16  # each is enlarged to its image, in floats


class UltralyticsCallback:
    """Makes a `report` of every validation of a model, from the shapes that Ultralytics itself scores.

    Args:
        yolo: The `YOLO` model, to which this adds itself.
        history: A `History` or its folder. Each epoch is recorded under its number, from 1.
        **options: Those of `evaluate`. With `geometry`, a model's masks or keypoints are scored.
    """

    def __init__(self, yolo: Any, history: History | PathLike | None = None, **options: Any) -> None:
        self._geometry = checked_options(options).read_as
        if (task := _TASKS.get(self._geometry, yolo.task)) != yolo.task:
            raise InputError(
                f"geometry={self._geometry!r} needs a {task} model, and this one's task is {yolo.task}."
            )
        if yolo.task not in ("detect", "obb", *_TASKS.values()):
            raise InputError(f"A model whose task is {yolo.task} finds no objects, so it cannot be scored.")
        self.report: Report | None = None  # of the last validation
        self.history = history if history is None or isinstance(history, History) else History(history)
        self._options = {"model": Path(str(yolo.model_name)).stem} | options
        self._evaluator: Evaluator | None = None
        self._epoch: int | None = None
        self._folder = ""  # of the validation images
        yolo.add_callback("on_train_epoch_end", self._note_epoch)
        yolo.add_callback("on_val_start", self._start)
        yolo.add_callback("on_val_end", self._finish)

    def _note_epoch(self, trainer: Any) -> None:
        self._epoch = trainer.epoch + 1

    def _start(self, validator: Any) -> None:
        if getattr(validator.update_metrics, "keywords", {}).get("owner") is not self:
            # No callback is given the batches, so they are taken on their way to Ultralytics' own metrics.
            validator.update_metrics = partial(_add_batch, validator, validator.update_metrics, owner=self)
            self._folder = os.path.commonpath(
                [Path(f).absolute().parent for f in validator.dataloader.dataset.im_files]
            )
            self._evaluator = None
        if self._evaluator is not None:
            self._evaluator.reset()

    def _add(self, validator: Any, predictions: Any, batch: Any) -> None:
        if self._evaluator is None:  # the validator learns the names only after it has started
            defaults: dict[str, Any] = {"images": self._folder}
            if self._geometry == "keypoints":
                defaults["keypoint_sigmas"] = validator.sigma.tolist()
            self._evaluator = Evaluator(validator.names, **(defaults | self._options))
        key = "obb" if validator.args.task == "obb" else "boxes"
        found, targets = [], []
        for number, output in enumerate(predictions):
            labels = validator._prepare_batch(number, batch)
            name = Path(labels["im_file"]).absolute().relative_to(self._folder).as_posix()
            found.append({key: _unscaled(output, labels), "labels": output["cls"], "scores": output["conf"]})
            targets.append(
                {
                    key: _unscaled(labels, labels),
                    "labels": labels["cls"],
                    "file_name": name,
                    "orig_size": labels["ori_shape"],
                }
            )
            for image, side in ((found[-1], output), (targets[-1], labels)):
                if self._geometry == "mask":
                    image["masks"] = _masks(side["masks"], labels)
                elif self._geometry == "keypoints":
                    image["keypoints"] = _keypoints(side["keypoints"], labels)
        self._evaluator.update(found, targets)

    def _finish(self, validator: Any) -> None:
        if self._evaluator is None:
            return
        epoch = self._epoch if validator.training else None
        self.report = self._evaluator.compute(metadata={"epoch": epoch})
        # After the last epoch, Ultralytics validates the best one again.
        if self.history is not None and (validator.training or self._epoch is None):
            self.history.record(self.report, version=epoch)
        self._epoch = epoch


def _add_batch(
    validator: Any, update_metrics: Any, predictions: Any, batch: Any, owner: UltralyticsCallback
) -> None:
    update_metrics(predictions, batch)
    owner._add(validator, predictions, batch)


def _unscaled(side: dict[str, Any], labels: dict[str, Any]) -> Any:
    """The boxes in the pixels of the image's file: corners, or a rotated box's centre, size and angle."""
    from ultralytics.utils.ops import scale_boxes

    boxes = side["bboxes"].float().clone()
    return scale_boxes(
        labels["imgsz"], boxes, labels["ori_shape"], labels["ratio_pad"], xywh=boxes.shape[-1] == 5
    )


def _masks(masks: Any, labels: dict[str, Any]) -> list[dict[str, Any]]:
    """As RLE in the pixels of the image's file. They come at a quarter of the padded input's size."""
    from torch.nn.functional import interpolate
    from ultralytics.utils.ops import scale_masks

    encoded = []
    for part in masks.split(MASKS_AT_ONCE) if len(masks) else ():
        padded = interpolate(part[None].float(), tuple(labels["imgsz"]), mode="bilinear")
        encoded += run_lengths(scale_masks(padded, labels["ori_shape"], labels["ratio_pad"]))
    return encoded


def _keypoints(points: Any, labels: dict[str, Any]) -> Any:
    from ultralytics.utils.ops import scale_coords

    return scale_coords(labels["imgsz"], points.float().clone(), labels["ori_shape"], labels["ratio_pad"])
