"""`evaluate`: read both sides, let the input doctor examine them, join them and return a report."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from detviz._support.loading import bulk_parsing
from detviz.data.images.stores import ImagesLike
from detviz.data.joining import relabelling
from detviz.data.readers.function import keeping
from detviz.errors import unknown_name
from detviz.evaluation.options import Options
from detviz.evaluation.stages import prepare, read_sides
from detviz.results.report import Report

__all__ = ["checked_options", "evaluate"]


def evaluate(
    ground_truth: Any,
    predictions: Any,
    *,
    images: ImagesLike | None = None,
    split: str | None = None,
    model: str | None = None,
    classes: Iterable[str | int] | None = None,
    class_agnostic: bool = False,
    merge_classes: relabelling.MergeClasses = None,
    ignore: relabelling.Ignore = None,
    protocol: str = "auto",
    iou_threshold: float = 0.5,
    max_detections: int | str | None = "auto",
    confidence: str | float | Mapping[str, float] = "auto",
    split_by: str | Sequence[str] | None = None,
    tags: Any = None,
    geometry: str = "auto",
    keypoint_sigmas: Sequence[float] | None = None,
    box_format: str | None = None,
    class_map: str | Mapping[Any, Any] | Sequence[str] | None = None,
    input_size: Any = None,
    only_predicted_images: bool = False,
    error_order: str = "classification_first",
    metadata: Mapping[str, Any] | None = None,
) -> Report:
    """Score a detector's predictions against ground truth. In a notebook, the result shows the whole report.

    Formats are recognised by themselves, and neither input is changed. Whatever was skipped or assumed is
    listed in the report's `notices`.

    Args:
        ground_truth: A file or folder (COCO, LVIS, YOLO, VOC, CVAT, LabelMe, Label Studio, CSV, Parquet),
            the same in memory, a `pycocotools.COCO` or a `Dataset`.
        predictions: Any of those; an N x 7 array; per-image outputs of torchvision, supervision or
            Ultralytics; or a function from an image's path to its boxes, which is run over the images.
        images: For pictures and for sizes that the labels lack: a folder, a zip file, an fsspec URL, or a
            function from an image's record to a PIL image, an array or a file's bytes.
        split: The part of a YOLO, VOC or Hugging Face data set, such as "test". By default the first of val,
            test and train; for VOC, the one that holds the predictions.
        model: The model's name. By default the file's stem, or its folder for `predictions.json`.
        classes: Names or ids of the classes to keep, on both sides.
        class_agnostic: Score all boxes as one class.
        merge_classes: Groups of classes to score as one each, on both sides: {"vehicle": ["car", "bus"]}, or
            "supercategory". `classes` then chooses among the groups.
        ignore: Which objects are neither missed nor found, and excuse the predictions inside them: a pandas
            query such as "height < 55 or occlusion > 1", or a function of the table of objects.
        protocol: The benchmark whose rules apply: "coco", "lvis", "voc07", "voc12" or "openimages". "auto"
            is "lvis" for LVIS's files, and otherwise "coco".
        iou_threshold: The overlap that makes a match at the operating point, from 0.1 to 1.
        max_detections: How many predictions count per image, or None for all. "auto" is COCO's 100 per
            image and class unless an image holds more objects than that; for LVIS it is 300 per image.
        confidence: The lowest score kept: a number, one per class name, or "auto" for the best F1.
        split_by: Tags or image fields whose values become scopes. By default, all of `tags`.
        tags: Facts about images: a table or file with an `image_id` or `file_name` column, a dict, or a
            function of an image's record.
        geometry: What overlaps are measured on: "box", "oriented", "mask" (polygons or RLE), or "keypoints",
            for which OKS stands wherever IoU is named. "auto" is "oriented" if both sides hold rotated
            boxes, and otherwise "box".
        keypoint_sigmas: The tolerance of OKS for each keypoint. By default COCO's, which are for its 17.
        box_format: How the predictions' four numbers are laid out, where their format's rule does not hold:
            "xywh", "xyxy", "cxcywh", "yxyx" or "yxhw", each also as "..._normalized".
        class_map: What the predicted classes are called in the ground truth: a dict (None drops a class), the
            model's list of names, "+1", "-1", "coco80_from_0", "coco80_from_1" or "coco91_to_80".
        input_size: The network's input, such as 640 or (640, 480), if predictions are in its pixels. Add
            "letterbox", "stretch", "top_left" or "shortest_side" for how images fit, or overlap decides.
        only_predicted_images: Leave out images that the predictions do not name, for a run on a subset.
        error_order: "tide" tests localization before classification, as TIDE does.
        metadata: Facts about the run, such as {"latency_ms": 12, "lr": 0.01}. They are saved with the report,
            and comparisons and histories plot accuracy against them.

    Raises:
        InputError: An input or setting is unusable, or another reading of the predictions scores decisively
            better. The message says where, what and the fix.
    """
    options = Options.checked(locals())
    truth, predicted = read_sides(ground_truth, predictions, options)
    with keeping(predicted) if callable(predictions) else nullcontext(), bulk_parsing():
        return prepare(truth, predicted, options, ground_truth).report()


def checked_options(given: Mapping[str, Any]) -> Options:
    """Some keywords of `evaluate`, with its defaults for the rest."""
    defaults = evaluate.__kwdefaults__ or {}
    for name in given.keys() - defaults.keys():
        raise unknown_name("option", name, defaults)
    return Options.checked({**defaults, **given})
