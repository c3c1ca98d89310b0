"""Put ground truth and predictions on one image table and one class table."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, refuse
from detviz._support.plain_text import escape_surrogates
from detviz.data.annotations import Annotations
from detviz.data.fields import Fields
from detviz.data.invalid_boxes import check_sizes, emptied
from detviz.data.joining.counted import counted_images
from detviz.data.joining.images import image_keys, image_names
from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.data.readers.coco import RESULTS
from detviz.data.tables import Boxes, EvaluationData, Provenance
from detviz.errors import a_few

__all__ = ["join"]

SCORE_ROUNDING = 1e-6


def join(
    inputs: InputPair,
    conventions: Conventions = Conventions(),  # noqa: B008
    *,
    only_predicted_images: bool = False,
) -> EvaluationData:
    """One table of images in COCO's ranking order, one of classes, and both sides' boxes over them."""
    truth, predicted = inputs.truth, inputs.predicted
    notices = [*truth.notices, *predicted.notices, *inputs.notices]
    joined = inputs.joined_classes(conventions)
    predictions = _predictions(inputs, conventions, joined.rows, notices)
    data = EvaluationData(
        images=truth.images,
        image_ids=image_keys(truth.images),
        class_names=as_objects(joined.names),
        truth_classes=len(inputs.classes.names),
        objects=_objects(inputs, conventions),
        predictions=predictions,
        class_fields=_class_fields(inputs, len(joined.names)),
        image_source=truth.image_source,
        name=escape_surrogates(truth.name or "ground truth"),
        truth_source=Provenance(truth.format, truth.path),
        prediction_source=Provenance(predicted.format, predicted.path),
    )
    data, kept = counted_images(data, inputs, only_predicted_images, notices)
    rows = np.flatnonzero(kept)
    data = data.take_images(rows[np.argsort(data.image_ids[rows], kind="stable")])
    return replace(data, notices=tuple(dict.fromkeys(map(escape_surrogates, [*notices, *joined.notices]))))


def _class_fields(inputs: InputPair, classes: int) -> Fields:
    """The ground truth's, with no values for the classes that are only predicted."""
    stated, rows = inputs.truth.classes, np.flatnonzero(inputs.classes.rows >= 0)
    fields = Fields(stated.fields | ({} if stated.id is None else {"id": stated.id}))
    return Fields.concat([fields.take(rows), Fields()], [len(rows), classes - len(rows)])


def _objects(inputs: InputPair, conventions: Conventions) -> Boxes:
    truth = inputs.truth
    boxes = replace(_numbered(truth.boxes), xywh=inputs.truth_boxes(conventions), score=None)
    check_sizes(truth, boxes.xywh, truth.box_format, "correct or remove it")
    return _without_nominal_area(replace(boxes, label=inputs.classes.rows[boxes.label]), inputs, conventions)


def _predictions(
    inputs: InputPair, conventions: Conventions, labels: NDArray[np.int32], notices: list[str]
) -> Boxes:
    predicted, source = inputs.predicted, _numbered(inputs.predicted.boxes)
    image = inputs.image_rows.take(source.image)
    xywh = inputs.place(predicted.numbers, image, conventions)
    is_of_shape = source.shape is not None or predicted.format == RESULTS  # which have one only for a mask
    area = source.area if is_of_shape and xywh is source.xywh else None
    score = _scores(predicted, notices)
    boxes = replace(source, image=image, label=labels.take(source.label), xywh=xywh, score=score, area=area)
    boxes = replace(boxes, crowd=None, ignore=None, position=None)
    boxes = emptied(boxes, predicted, inputs.box_format(conventions), notices)
    boxes = _without_nominal_area(boxes, inputs, conventions)
    if (inputs.image_rows < 0).any() and (skipped := (image < 0).sum()):
        unknown = image_names(predicted.images)[inputs.image_rows < 0].tolist()
        notices.append(
            f"Skipped {skipped:,} predictions on images that the ground truth lacks: {a_few(unknown)}."
        )
    if (inputs.image_rows < 0).any() or (labels < 0).any():
        return boxes.take(np.flatnonzero((image >= 0) & (boxes.label >= 0)))
    return boxes


def _numbered(boxes: Boxes) -> Boxes:
    position = np.arange(len(boxes)) if boxes.position is None else boxes.position
    return replace(boxes, position=position, id=position if boxes.id is None else boxes.id)


def _without_nominal_area(boxes: Boxes, inputs: InputPair, conventions: Conventions) -> Boxes:
    """Boxes on a stand-in size belong to none of COCO's size ranges."""
    unknown = np.isnan(inputs.truth.images.size[:, 0])
    if not (inputs.in_fractions(conventions) and unknown.any()):
        return boxes
    return replace(boxes, area=np.where(unknown[boxes.image], np.nan, boxes.box_area))


def _scores(predicted: Annotations, notices: list[str]) -> NDArray[np.float64]:
    score = np.full(len(predicted.boxes), np.nan) if predicted.boxes.score is None else predicted.boxes.score
    if not len(score) or 0 <= score.min() <= score.max() <= 1:
        return score
    if (outside := (score < 0) | (score > 1 + SCORE_ROUNDING)).any():
        row = int(outside.argmax())
        fix = "scores run from 0 to 1. Divide percentages by 100, and pass logits through a sigmoid"
        refuse(predicted.origin(row), "the score", score[row], fix)
    if missing := np.isnan(score).sum():
        notice = f"{missing:,} predictions have no score and count as 1.0, so AP cannot rank them."
        fix = " Ultralytics writes scores with save_conf=True." if predicted.format == "YOLO" else ""
        notices.append(notice + fix)
    return np.fmin(score, 1.0)
