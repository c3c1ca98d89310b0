"""The stages of an evaluation: read both sides, prepare them as one data set, then measure and match."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from detviz._support.loading import bulk_parsing
from detviz._support.threads import together
from detviz.data.annotations import Annotations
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
from detviz.data.readers.function import run_over_images
from detviz.data.tables import EvaluationData
from detviz.doctor import examine
from detviz.evaluation.options import Options
from detviz.geometry import ORIENTED, Geometry
from detviz.matching.matches import Matching
from detviz.matching.protocols import protocol_named
from detviz.matching.settings import Settings
from detviz.results.report import Report

__all__ = ["Prepared", "prepare", "read_sides"]


class Prepared(NamedTuple):
    """Joined data, with what the options left to it settled."""

    data: EvaluationData
    settings: Settings
    model: str
    options: Options

    def report(self) -> Report:
        """Measures the overlaps, and matches."""
        point = {"iou_threshold": self.options.iou_threshold, "confidence": self.options.confidence}
        return Report.of(Matching.of(self.data, self.settings), model=self.model, **point)


def read_sides(ground_truth: Any, predictions: Any, options: Options) -> tuple[Annotations, Annotations]:
    """Returns (ground truth, predictions). A function is run over the images."""
    images, split, geometry = options.images, options.split, options.read_as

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


def prepare(
    truth: Annotations,
    predicted: Annotations,
    options: Options,
    ground_truth: Any = None,
    doctor: Callable[..., tuple[InputPair, Conventions]] = examine,
) -> Prepared:
    """Both sides in pixels, over one table of images and one of classes.

    `ground_truth` is what `truth` was read from, and `doctor` is called as `examine` is.
    """
    settings = replace(options.settings, protocol=protocol_named(options.protocol, truth.format))
    truth, predicted, shapes = _in_one_geometry(truth, predicted, options)
    truth = with_checked_sizes(truth, predicted, options.conventions)
    truth, conventions = in_original_pixels(truth, predicted, options.conventions)
    inputs, conventions = prepare_shapes(InputPair.of(truth, predicted), conventions, shapes)
    shapes = shapes.fitted(
        inputs.truth.boxes.shape, inputs.predicted.boxes.shape, (truth.label, predicted.label)
    )
    # A model may predict a group by its own name, which is then no misnamed class.
    named_alike = options.classes if options.merge_classes is None else []
    inputs, conventions = doctor(
        inputs, conventions, classes=named_alike, class_agnostic=options.class_agnostic
    )
    inputs = fit_shapes_to_images(inputs, shapes)
    data = join(inputs, conventions, only_predicted_images=options.only_predicted_images)
    data = settings.protocol.applied(rotation.on_their_boxes(data) if shapes is ORIENTED else data)
    data = relabelling.merge_classes(relabelling.ignore_objects(data, options.ignore), options.merge_classes)
    data = narrow_classes(data, options.classes, pooled=options.class_agnostic)
    data = with_tags(
        replace(data, geometry=shapes, metadata=options.metadata),
        options.tags,
        options.split_by,
        inputs.truth.images,
    )
    if truth.path is None:  # a COCO document has fields beyond its tables, which an export must keep
        is_coco = truth.format in ("COCO", "LVIS")
        source = coco_document(ground_truth) or ground_truth if is_coco else truth
        data = replace(data, truth_source=data.truth_source._replace(in_memory=source))
    name = predicted.name or "model" if options.model is None else str(options.model)
    return Prepared(data, settings, name, options)


def _in_one_geometry(
    truth: Annotations, predicted: Annotations, options: Options
) -> tuple[Annotations, Annotations, Geometry]:
    """Rotated boxes are scored as they lie, or else by their envelopes."""
    asked = options.geometry
    if asked == "oriented" or (asked == "auto" and rotation.are_both_rotated(truth, predicted)):
        return rotation.with_corners(truth), rotation.with_corners(predicted, options.conventions), ORIENTED
    if not options.shapes.keys:
        truth, predicted = (
            rotation.as_envelopes(side, is_asked=asked == "box") for side in (truth, predicted)
        )
    return truth, predicted, options.shapes
