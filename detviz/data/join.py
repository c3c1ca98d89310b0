"""Put ground truth and predictions on one image table and one class table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.data.columns import as_objects, refuse
from detviz.data.dataset import Dataset
from detviz.data.federated import LVIS_CAP, unverified
from detviz.data.image_join import image_keys, image_names
from detviz.data.readers.coco import RESULTS
from detviz.data.selection import keep_images, pool_classes, select_classes
from detviz.data.sides import Reading, Sides
from detviz.data.tables import Boxes, Paired
from detviz.errors import InputError, a_few
from detviz.plain_text import spelt_out

__all__ = ["join"]

SCORE_ROUNDING = 1e-6


def join(
    sides: Sides,
    reading: Reading = Reading(),  # noqa: B008
    *,
    classes: Sequence[Any] | None = None,
    class_agnostic: bool = False,
    only_predicted_images: bool = False,
) -> Paired:
    """One table of images in COCO's ranking order, one of classes, and both sides' boxes over them."""
    truth, predicted = sides.truth, sides.predicted
    notices = [*truth.notices, *predicted.notices, *sides.notices]
    joined = sides.joined_classes(reading)
    predictions = _predictions(sides, reading, joined.rows, notices)
    paired = Paired(
        images=truth.images,
        image_ids=image_keys(truth.images),
        class_names=as_objects(joined.names),
        truth_classes=len(sides.classes.names),
        objects=_objects(sides, reading),
        predictions=predictions,
        skeleton=truth.skeleton,
        image_folder=truth.image_folder,
        name=spelt_out(truth.name or "ground truth"),
        truth_path=truth.path,
        truth_format=truth.format,
    )
    if truth.format == "LVIS":
        ignored = replace(predictions, ignore=unverified(paired, sides.classes))
        paired = replace(paired, predictions=ignored, image_cap=LVIS_CAP)
        notices.append(
            "Scored by LVIS's rules: a false alarm counts only where its class was fully labelled."
        )
    kept = _measurable(paired, sides, notices) & _wanted(paired, sides, only_predicted_images, notices)
    rows = np.flatnonzero(kept)
    paired = keep_images(paired, rows[np.argsort(paired.image_ids[rows], kind="stable")])
    paired = select_classes(paired, classes, sides.classes)
    if class_agnostic:
        paired = pool_classes(paired)
    elif only_predicted := paired.class_names[paired.truth_classes :].tolist():
        count = (paired.predictions.label >= paired.truth_classes).sum()
        notices.append(
            f"{count:,} predictions are of classes that the ground truth lacks ({a_few(only_predicted)}), "
            "and count as false positives. Rename them with class_map, or leave them out with classes."
        )
    return replace(paired, notices=tuple(dict.fromkeys(map(spelt_out, [*notices, *joined.notices]))))


def _objects(sides: Sides, reading: Reading) -> Boxes:
    truth = sides.truth
    boxes = replace(_numbered(truth.boxes), xywh=sides.truth_boxes(reading), score=None)
    _check_sizes(truth, boxes.xywh, truth.box_format, "correct or remove it")
    return _without_nominal_area(replace(boxes, label=sides.classes.rows[boxes.label]), sides, reading)


def _predictions(sides: Sides, reading: Reading, labels: NDArray[np.int32], notices: list[str]) -> Boxes:
    predicted, source = sides.predicted, _numbered(sides.predicted.boxes)
    image = sides.image_rows.take(source.image)
    xywh = sides.place(predicted.numbers, image, reading)
    _check_sizes(predicted, xywh, sides.box_format(reading), "correct it, or name the layout with box_format")
    is_of_shape = source.shape is not None or predicted.format == RESULTS  # which have one only for a mask
    area = source.area if is_of_shape and xywh is source.xywh else None
    score = _scores(predicted, notices)
    boxes = Boxes(image, labels.take(source.label), xywh, score, source.id, area, shape=source.shape)
    boxes = _without_nominal_area(boxes, sides, reading)
    if (sides.image_rows < 0).any() and (skipped := (image < 0).sum()):
        unknown = image_names(predicted.images)[sides.image_rows < 0].tolist()
        notices.append(
            f"Skipped {skipped:,} predictions on images that the ground truth lacks: {a_few(unknown)}."
        )
    if (sides.image_rows < 0).any() or (labels < 0).any():
        return boxes.take(np.flatnonzero((image >= 0) & (boxes.label >= 0)))
    return boxes


def _numbered(boxes: Boxes) -> Boxes:
    position = np.arange(len(boxes)) if boxes.position is None else boxes.position
    return replace(boxes, position=position, id=position if boxes.id is None else boxes.id)


def _without_nominal_area(boxes: Boxes, sides: Sides, reading: Reading) -> Boxes:
    """Boxes on a stand-in size belong to none of COCO's size ranges."""
    unknown = np.isnan(sides.truth.images.size[:, 0])
    if not (sides.in_fractions(reading) and unknown.any()):
        return boxes
    return replace(boxes, area=np.where(unknown[boxes.image], np.nan, boxes.box_area))


def _check_sizes(side: Dataset, xywh: NDArray[np.float64], box_format: str, fix: str) -> None:
    if (negative := (xywh[:, 2] < 0) | (xywh[:, 3] < 0)).any():
        row = int(negative.argmax())
        problem = f"read as {box_format}, its width or height is negative ({negative.sum():,} in all)"
        refuse(side.origin(row), "the box", side.numbers[row], f"{problem}; {fix}")


def _scores(predicted: Dataset, notices: list[str]) -> NDArray[np.float64]:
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


def _measurable(paired: Paired, sides: Sides, notices: list[str]) -> NDArray[np.bool_]:
    """The images whose boxes could all be put in pixels."""
    unknown = np.isnan(paired.images.size[:, 0])
    kept = np.ones(len(unknown), bool)
    if not unknown.any():
        return kept
    for boxes in (paired.objects, paired.predictions):
        kept[boxes.image[np.isnan(boxes.xywh[:, 0])]] = False
    if unknown.all() and not kept.all():
        searched = f", and none of its images is in {paired.image_folder}" if paired.image_folder else ""
        raise InputError(
            f"The boxes need the images' sizes, which {sides.truth.label} does not give{searched}. "
            "Pass the folder that holds these images as images=."
        )
    if not kept.all():
        notices.append(
            f"Left out {(~kept).sum():,} images whose file is missing or damaged, because their boxes "
            f"need its size: {a_few(paired.image_ids[~kept].tolist())}."
        )
    return kept


def _wanted(paired: Paired, sides: Sides, only_predicted: bool, notices: list[str]) -> NDArray[np.bool_]:
    total = len(paired.images)
    named = np.zeros(total, bool)
    named[sides.image_rows[sides.image_rows >= 0]] = True
    if only_predicted:
        if not named.any():
            raise InputError("only_predicted_images=True leaves no image, because there are no predictions.")
        if not named.all():
            notices.append(
                f"Left out {(~named).sum():,} of {total:,} images, which the predictions do not name."
            )
        return named
    predicted = np.zeros(total, bool)
    predicted[paired.predictions.image] = True
    if bare := (~predicted).sum():
        have, their = ("has", "its") if bare == 1 else ("have", "their")
        notice = f"{bare:,} of {total:,} images {have} no predictions; {their} objects count as missed."
        subset = " If the model ran on a subset, pass only_predicted_images=True."
        notices.append(notice + (subset if 0 < named.sum() < total / 2 else ""))
    return np.ones(total, bool)
