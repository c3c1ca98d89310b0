"""`evaluate`: read both sides, let the input doctor examine them, join them and return a report."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from detviz._support.columns import plain
from detviz._support.loading import bulk_parsing
from detviz._support.threads import together
from detviz.data.annotations import Annotations
from detviz.data.images.stores import ImagesLike
from detviz.data.joining import relabelling, rotation
from detviz.data.joining.declared_sizes import with_checked_sizes
from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.data.joining.join import join
from detviz.data.joining.network_pixels import in_original_pixels
from detviz.data.joining.selection import narrow_classes
from detviz.data.joining.shapes import fit_shapes_to_images, prepare_shapes
from detviz.data.joining.tags import with_tags
from detviz.data.readers import read
from detviz.data.readers.coco import coco_document
from detviz.data.readers.function import keeping, run_over_images
from detviz.doctor import examine
from detviz.errors import InputError
from detviz.geometry import ORIENTED, geometry_named
from detviz.matching.matches import Matching
from detviz.matching.protocols import protocol_named
from detviz.matching.settings import Settings, checked_confidence, checked_iou
from detviz.results.report import Report

__all__ = ["evaluate"]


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
        split: The part of a YOLO data set, such as "test". By default the first of val, test and train.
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

    Raises:
        InputError: An input or setting is unusable, or another reading of the predictions scores decisively
            better. The message says where, what and the fix.
    """
    settings, shapes = (
        Settings(max_detections, error_order, protocol_named(protocol)),
        geometry_named("box" if geometry == "auto" else geometry),
    )
    shapes = shapes if keypoint_sigmas is None else shapes.with_sigmas(keypoint_sigmas)
    point = {"iou_threshold": checked_iou(iou_threshold), "confidence": checked_confidence(confidence)}
    conventions, wanted = Conventions.checked(box_format, input_size, class_map), _checked_classes(classes)
    _check_switches(class_agnostic=class_agnostic, only_predicted_images=only_predicted_images)

    truth, predicted = _read_sides(
        ground_truth, predictions, images, split, shapes.name if shapes.keys else "box"
    )
    with keeping(predicted) if callable(predictions) else nullcontext(), bulk_parsing():
        settings = replace(settings, protocol=protocol_named(protocol, truth.format))
        if geometry == "oriented" or (geometry == "auto" and rotation.are_both_rotated(truth, predicted)):
            shapes, truth = ORIENTED, rotation.with_corners(truth)
            predicted = rotation.with_corners(predicted, conventions)
        elif not shapes.keys:
            truth, predicted = (
                rotation.as_envelopes(side, is_asked=geometry == "box") for side in (truth, predicted)
            )
        truth = with_checked_sizes(truth, predicted, conventions)
        truth, conventions = in_original_pixels(truth, predicted, conventions)
        inputs, conventions = prepare_shapes(InputPair.of(truth, predicted), conventions, shapes)
        shapes = shapes.fitted(
            inputs.truth.boxes.shape, inputs.predicted.boxes.shape, (truth.label, predicted.label)
        )
        # A model may predict a group by its own name, which is then no misnamed class.
        named_alike = wanted if merge_classes is None else []
        inputs, conventions = examine(inputs, conventions, classes=named_alike, class_agnostic=class_agnostic)
        inputs = fit_shapes_to_images(inputs, shapes)
        data = join(inputs, conventions, only_predicted_images=only_predicted_images)
        data = settings.protocol.applied(rotation.on_their_boxes(data) if shapes is ORIENTED else data)
        data = relabelling.merge_classes(relabelling.ignore_objects(data, ignore), merge_classes)
        data = narrow_classes(data, wanted, pooled=class_agnostic)
        data = with_tags(replace(data, geometry=shapes), tags, split_by, inputs.truth.images)
        if truth.path is None:  # a COCO document has fields beyond its tables, which an export must keep
            is_coco = truth.format in ("COCO", "LVIS")
            source = coco_document(ground_truth) or ground_truth if is_coco else truth
            data = replace(data, truth_source=data.truth_source._replace(in_memory=source))
        name = predicted.name or "model" if model is None else str(model)
        del inputs  # what it alone holds need not stay in memory while matching
        return Report.of(Matching.of(data, settings), model=name, **point)


def _read_sides(
    ground_truth: Any, predictions: Any, images: ImagesLike | None, split: str | None, geometry: str
) -> tuple[Annotations, Annotations]:
    def read_truth() -> Annotations:
        return read(ground_truth, images=images, split=split, geometry=geometry, role="ground_truth")

    def read_predictions(keypoint_shape: tuple[int, ...] = ()) -> Annotations:
        return read(predictions, geometry=geometry, role="predictions", keypoint_shape=keypoint_shape)

    if callable(predictions):
        truth = read_truth()
        name = getattr(predictions, "__name__", type(predictions).__name__)
        return truth, run_over_images(predictions, truth, "model" if name == "<lambda>" else name)
    if all(
        isinstance(side, str | os.PathLike) and ".json" in str(side) for side in (ground_truth, predictions)
    ):
        # While DuckDB reads a long result list, the interpreter is free for the ground truth.
        with bulk_parsing():
            return together(read_truth, read_predictions)
    truth = read_truth()
    return truth, read_predictions(truth.keypoint_shape)


def _checked_classes(classes: Any) -> list[Any] | None:
    if classes is None:
        return None
    many = isinstance(given := plain(classes), Iterable) and not isinstance(given, str)
    listed = list(map(plain, given)) if many else [given]
    if not listed:
        raise InputError("classes is empty; name at least one class, or pass None for all.")
    if odd := [key for key in listed if not isinstance(key, str | int | float)]:
        raise InputError(f"classes must list names or ids, but holds {odd[0]!r}.")
    return listed


def _check_switches(**switches: Any) -> None:
    for name, value in switches.items():
        if not isinstance(plain(value), bool):
            raise InputError(f"{name} must be True or False; got {value!r}.")
