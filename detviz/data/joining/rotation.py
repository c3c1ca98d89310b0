"""Deciding whether rotated boxes are scored as they lie or by their envelopes.

Readers leave the corners of a rotated box among its fields, in the unit of the box.
"""

from dataclasses import replace

import numpy as np

from detviz._support.columns import plain
from detviz.data.annotations import Annotations
from detviz.data.fields import Fields
from detviz.data.joining.input_pair import Conventions
from detviz.data.readers import headings
from detviz.data.tables import Boxes, EvaluationData
from detviz.errors import InputError, Message, remedy
from detviz.geometry import ORIENTED
from detviz.geometry.box_formats import is_normalized, to_xywh
from detviz.geometry.oriented import Quadrilaterals

__all__ = ["are_both_rotated", "as_envelopes", "on_their_boxes", "with_corners"]


def are_both_rotated(truth: Annotations, predicted: Annotations) -> bool:
    """A model that found nothing takes after its labels, so that it compares with the others."""
    return _is_rotated(truth) and (_is_rotated(predicted) or not len(predicted.boxes))


def as_envelopes(side: Annotations, *, is_asked: bool) -> Annotations:
    """For scoring upright boxes, with a notice unless the user has asked for that."""
    if not _is_rotated(side):
        return side
    notice = Message(
        f"The rotated boxes of {side.label} are scored by their envelopes, as the other side's are upright. ",
        remedy("To score them as they lie, pass {geometry}.", geometry="oriented"),
    )
    boxes = replace(side.boxes, shape=None, fields=_other_fields(side.boxes))
    return replace(side, boxes=boxes, notices=side.notices if is_asked else (*side.notices, notice))


def with_corners(side: Annotations, conventions: Conventions | None = None) -> Annotations:
    """With the rotated boxes as shapes, and their envelopes as the boxes."""
    if (key := _corner_key(side.boxes)) is None:
        return side
    if key == headings.UNSURE_CORNERS:
        raise InputError(
            f"{side.label} has an angle for each box, but not its unit or direction. Name that column "
            "degrees or radians if boxes turn clockwise, and otherwise degrees_ccw or radians_ccw. ",
            remedy("Or pass {geometry} to score their envelopes.", geometry="box"),
        )
    if conventions is not None and not (conventions.box_format or "xywh").startswith("xywh"):
        raise InputError(
            f"{side.label} holds the corners of rotated boxes. ", remedy("Leave {box_format} out.")
        )
    stated = side.boxes.fields[key]
    turned = (
        np.flatnonzero([value is not None for value in stated])
        if stated.ndim == 1
        else np.arange(len(stated))
    )
    shapes = ORIENTED.parse(stated[turned], lambda row: side.origin(turned[row]))
    if len(turned) < len(stated):
        corners = Quadrilaterals.turned(to_xywh(side.numbers, side.box_format), 0).corners
        corners[turned] = shapes.corners
        shapes = Quadrilaterals(corners)
    boxes = replace(side.boxes, shape=shapes, area=None, fields=_other_fields(side.boxes))
    return replace(side, boxes=boxes, stated=shapes.xywh).written_as(
        "xywh" + "_normalized" * is_normalized(side.box_format)
    )


def on_their_boxes(data: EvaluationData) -> EvaluationData:
    """Corners follow their envelope into the image's pixels. An upright box gets its own."""

    def placed(boxes: Boxes) -> Boxes:
        shapes = boxes.shape
        shapes = (
            shapes.within(boxes.xywh)
            if isinstance(shapes, Quadrilaterals)
            else Quadrilaterals.turned(boxes.xywh, 0)
        )
        # An area that is no box's own marks an image of unknown size, or an impossible box.
        is_marked = ~((boxes.coco_area >= 0) & np.isfinite(boxes.coco_area))
        return replace(boxes, shape=shapes, area=np.where(is_marked, boxes.coco_area, shapes.area))

    return replace(data, objects=placed(data.objects), predictions=placed(data.predictions))


def _is_rotated(side: Annotations) -> bool:
    return isinstance(side.boxes.shape, Quadrilaterals) or _corner_key(side.boxes) is not None


def _corner_key(boxes: Boxes) -> str | None:
    """`poly` is also a name for outlines with any number of corners."""
    for key in headings.headings_for(headings.CORNERS, boxes.fields):
        values = boxes.fields[key]
        sizes = {
            np.array(plain(value), object).size
            for value in values[:100]
            if value is not None and not isinstance(value, str)
        }
        if sizes <= {5, 8}:
            return key
    return None


def _other_fields(boxes: Boxes) -> Fields:
    dropped = headings.headings_for(headings.CORNERS, boxes.fields)
    return Fields({name: values for name, values in boxes.fields.items() if name not in dropped})
