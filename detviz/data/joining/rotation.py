"""Deciding whether rotated boxes are scored as they lie or by their envelopes.

Readers leave the corners of a rotated box among its fields, in the unit of the box.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import plain
from detviz.data.annotations import Annotations
from detviz.data.fields import Fields, has_values
from detviz.data.joining.input_pair import Conventions
from detviz.data.readers import headings
from detviz.data.tables import Boxes, EvaluationData
from detviz.errors import InputError, Message, remedy
from detviz.geometry import ORIENTED
from detviz.geometry.box_formats import is_normalized, to_xywh
from detviz.geometry.oriented import Quadrilaterals

__all__ = ["are_both_rotated", "as_envelopes", "is_rotated", "on_their_boxes", "placed", "with_corners"]


def are_both_rotated(truth: Annotations, predicted: Annotations) -> bool:
    """A model that found nothing takes after its labels, so that it compares with the others."""
    return is_rotated(truth) and (is_rotated(predicted) or not len(predicted.boxes))


def as_envelopes(side: Annotations, *, is_asked: bool) -> Annotations:
    """For scoring upright boxes, with a notice unless the user has asked for that."""
    if not is_rotated(side):
        return side
    notice = Message(
        f"The rotated boxes of {side.label} are scored by their envelopes, as the other side's are upright. ",
        remedy("To score them as they lie, pass {geometry}.", geometry="oriented"),
    )
    boxes = replace(side.boxes, shape=None, fields=_other_fields(side.boxes))
    return replace(side, boxes=boxes, notices=side.notices if is_asked else (*side.notices, notice))


def with_corners(side: Annotations, conventions: Conventions | None = None) -> Annotations:
    """With the rotated boxes as shapes, and their envelopes as the boxes."""
    if not (keys := _corner_keys(side.boxes)):
        return side
    if headings.UNSURE_CORNERS in keys:
        raise InputError(
            f"{side.label} has an angle for each box, but not its unit or direction. Name that column "
            "degrees or radians if boxes turn clockwise, and otherwise degrees_ccw or radians_ccw. ",
            remedy("Or pass {geometry} to score their envelopes.", geometry="box"),
        )
    if conventions is not None and not (conventions.box_format or "xywh").startswith("xywh"):
        raise InputError(
            f"{side.label} holds the corners of rotated boxes. ", remedy("Leave {box_format} out.")
        )
    corners, is_upright = np.empty((len(side.boxes), 4, 2)), np.ones(len(side.boxes), bool)
    for stated in (side.boxes.fields[key] for key in keys):
        if (rows := np.flatnonzero(is_upright & has_values(stated))).size:
            own = stated if len(rows) == len(stated) else stated[rows]
            corners[rows] = ORIENTED.parse(own, partial(_place, side, rows)).corners
            is_upright[rows] = False
    corners[is_upright] = Quadrilaterals.turned(to_xywh(side.numbers[is_upright], side.box_format), 0).corners
    shapes = Quadrilaterals(corners)
    boxes = replace(side.boxes, shape=shapes, area=None, fields=_other_fields(side.boxes))
    return replace(side, boxes=boxes, stated=shapes.xywh).written_as(
        "xywh" + "_normalized" * is_normalized(side.box_format)
    )


def on_their_boxes(data: EvaluationData) -> EvaluationData:
    return replace(data, objects=placed(data.objects), predictions=placed(data.predictions))


def placed(boxes: Boxes) -> Boxes:
    """Corners follow their envelope into the image's pixels. An upright box gets its own."""
    stated = boxes.shape
    shapes = (
        stated.within(boxes.xywh)
        if isinstance(stated, Quadrilaterals)
        else Quadrilaterals.turned(boxes.xywh, 0)
    )
    # An area that is no box's own marks an image of unknown size, or an impossible box.
    is_marked = ~((boxes.coco_area >= 0) & np.isfinite(boxes.coco_area))
    return replace(boxes, shape=shapes, area=np.where(is_marked, boxes.coco_area, shapes.area))


def is_rotated(side: Annotations) -> bool:
    return isinstance(side.boxes.shape, Quadrilaterals) or bool(_corner_keys(side.boxes))


def _corner_keys(boxes: Boxes) -> list[str]:
    """The fields that hold rotated boxes, the preferred first. `poly` may also hold longer outlines."""

    def sizes(values: NDArray[Any]) -> set[int]:
        stated = values[np.flatnonzero(has_values(values))[:100]]
        return {np.array(plain(value), object).size for value in stated if not isinstance(value, str)}

    return [
        key
        for key in headings.headings_for(headings.CORNERS, boxes.fields)
        if sizes(boxes.fields[key]) <= {5, 8}
    ]


def _place(side: Annotations, rows: NDArray[np.intp], row: int) -> str:
    return side.origin(rows[row])


def _other_fields(boxes: Boxes) -> Fields:
    dropped = _corner_keys(boxes)
    return Fields({name: values for name, values in boxes.fields.items() if name not in dropped})
