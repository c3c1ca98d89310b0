"""Oriented boxes: quadrilaterals, which overlap by their exact areas."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import Values, Where, as_numbers, as_objects, plain, refuse
from detviz._support.threads import in_parallel
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.engine.quadrilaterals import envelopes_of, shared_areas, turns
from detviz.geometry.base import Geometry, Instances, Shapes, StoredColumn, Words
from detviz.geometry.mask_parsing import parsed_cell

__all__ = ["OrientedGeometry", "Quadrilaterals"]

PAIRS_PER_CHUNK = 1 << 16
SQUARE_BELOW = 1.2  # the ratio of sides up to which a box has no long side to speak of
_FORMS = (
    "give four corners, or the centre's x and y, the width, the height and the clockwise angle in radians"
)

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Quadrilaterals(Shapes):
    corners: Floats  # (n, 4, 2), clockwise on screen, and no side crosses another

    @staticmethod
    def of(corners: Floats) -> "Quadrilaterals":
        """From (n, 4, 2) corners in any order."""
        corners = np.array(corners, float, order="C")
        # An outline that crosses itself turns twice each way; one of the other two orders does not.
        for order in ([0, 2, 1, 3], [0, 1, 3, 2]):
            turn = turns(corners)
            if not (
                crossed := np.flatnonzero(((turn < 0) @ [1, 1, 1, 1] == 2) & ((turn > 0) @ [1, 1, 1, 1] == 2))
            ).size:
                break
            corners[crossed] = corners[crossed][:, order]
        backwards = np.flatnonzero(_signed_areas(corners) < 0)
        corners[backwards] = corners[backwards][:, [0, 3, 2, 1]]
        return Quadrilaterals(corners)

    @staticmethod
    def turned(xywh: Floats, radians: Floats | float) -> "Quadrilaterals":
        """Boxes that are turned about their centres, clockwise on screen."""
        cos, sin = np.cos(radians), np.sin(radians)
        half_width, half_height = np.abs(xywh[:, 2]) / 2, np.abs(xywh[:, 3]) / 2
        x, y, corners = xywh[:, 0] + xywh[:, 2] / 2, xywh[:, 1] + xywh[:, 3] / 2, np.empty((len(xywh), 4, 2))
        for corner, (along, across) in enumerate([(-half_width, -half_height), (half_width, -half_height)]):
            right, down = along * cos - across * sin, along * sin + across * cos
            corners[:, corner, 0], corners[:, corner, 1] = x + right, y + down
            corners[:, corner + 2, 0], corners[:, corner + 2, 1] = x - right, y - down
        return Quadrilaterals(corners)

    @property
    def xywh(self) -> Floats:
        """The envelopes."""
        return envelopes_of(self.corners)

    @cached_property
    def area(self) -> Floats:
        return _signed_areas(self.corners)

    def within(self, xywh: Floats) -> "Quadrilaterals":
        """Moved and stretched so that these are their envelopes."""
        if np.array_equal(own := self.xywh, xywh):
            return self
        scale = np.divide(xywh[:, 2:], own[:, 2:], out=np.ones((len(own), 2)), where=own[:, 2:] > 0)
        return Quadrilaterals((self.corners - own[:, None, :2]) * scale[:, None] + xywh[:, None, :2])

    def angles_from(self, other: "Quadrilaterals") -> Floats:
        """By how many degrees each long side is turned clockwise from the other's, from -90 to 90.

        If either box is nearly square, any side will do, and the angle runs from -45 to 45.
        """
        (ours, is_square), (theirs, is_other_square) = self._long_sides(), other._long_sides()
        period = np.where(is_square | is_other_square, 90, 180)
        return (ours - theirs + period / 2) % period - period / 2

    def to_coco(self) -> Floats:
        return self.corners.reshape(-1, 8)

    def _long_sides(self) -> tuple[Floats, NDArray[np.bool_]]:
        """Returns (degrees, is nearly square), by the lines that join the middles of opposite sides."""
        a, b, c, d = (self.corners[..., 0] + 1j * self.corners[..., 1]).T
        one, other = b + c - a - d, c + d - a - b
        long, short = (np.where(np.abs(one) >= np.abs(other), *pair) for pair in ((one, other), (other, one)))
        return np.angle(long, deg=True), np.abs(long) < SQUARE_BELOW * np.abs(short)


class OrientedGeometry(Geometry):
    """Readers keep the corners of rotated boxes for any geometry, so this one has no `keys` to ask for."""

    name = "oriented"
    plural = "oriented boxes"
    words = Words("box", "boxes", "are the boxes tight")
    drawn_as = "outline"

    def overlaps(self, predictions: Instances, objects: Instances, size: Floats, floor: float) -> Overlaps:
        # The envelopes' overlap says little about that of thin shapes, so every pair that meets is measured.
        meeting = find_pairs(predictions.xywh, predictions.image, objects.xywh, objects.image, floor=0)
        ours, theirs, value = predictions.shape.area, objects.shape.area, np.empty(len(meeting))

        def measure(first: int) -> None:
            pairs = slice(first, first + PAIRS_PER_CHUNK)
            query, target = meeting.query[pairs], meeting.target[pairs]
            shared = shared_areas(predictions.shape.corners, query, objects.shape.corners, target)
            shared = np.minimum(shared, np.minimum(ours[query], theirs[target]))  # but for rounding, it is
            union = ours[query] + theirs[target] - shared
            whole = union if objects.crowd is None else np.where(objects.crowd[target], ours[query], union)
            value[pairs] = shared / np.maximum(whole, np.finfo(float).tiny)

        in_parallel(measure, range(0, len(meeting), PAIRS_PER_CHUNK))
        return replace(meeting, value=value).where(value >= floor)

    def parse(self, values: Values, where: Where) -> Quadrilaterals:
        """From eight numbers each, flat or in pairs; or from five, as Ultralytics writes them."""
        if not (isinstance(values, np.ndarray) and values.ndim > 1):
            values = _rows(values, where)
        width = int(np.prod(values.shape[1:]))
        if width not in (5, 8):
            refuse(where(0), "the oriented box", values[0], _FORMS)
        numbers = as_numbers(values.ravel(), "a box coordinate", lambda index: where(index // width)).reshape(
            -1, width
        )
        if width == 8:
            return Quadrilaterals.of(numbers.reshape(-1, 4, 2))
        numbers[:, :2] -= numbers[:, 2:4] / 2
        return Quadrilaterals.turned(numbers[:, :4], numbers[:, 4])

    def envelopes(self, shapes: Quadrilaterals) -> tuple[Floats, Floats]:
        return shapes.xywh, shapes.area

    def to_annotations(self, shapes: Quadrilaterals, *, predicted: bool = False) -> list[dict[str, Any]]:
        return [{"poly": corners, "segmentation": [corners]} for corners in shapes.to_coco().tolist()]

    def from_annotations(self, annotations: Sequence[dict[str, Any]], where: Where) -> Quadrilaterals:
        return self.parse([one["poly"] for one in annotations], where)

    def areas(self, instances: Instances, size: Floats) -> Floats:
        return instances.shape.area

    def outlines(self, instances: Instances) -> NDArray[np.object_]:
        return as_objects(instances.shape.to_coco().round(2)[:, None].tolist())

    def store(self, shapes: Quadrilaterals) -> dict[str, NDArray[Any]]:
        return {"corners": shapes.corners}

    def restore(self, column: StoredColumn, where: Where) -> Quadrilaterals:
        return self.parse(column("corners", "<f8").reshape(-1, 8), where)


def _signed_areas(corners: Floats) -> Floats:
    (ax, ay), (bx, by), (cx, cy), (dx, dy) = corners.transpose(1, 2, 0)
    return ((cx - ax) * (dy - by) - (cy - ay) * (dx - bx)) / 2


def _rows(values: Values, where: Where) -> NDArray[Any]:
    with suppress(TypeError, ValueError, OverflowError):
        if (numbers := np.array(list(values), float)).ndim > 1:
            return numbers
    rows = [
        np.ravel(np.array(parsed_cell(value) if isinstance(value, str) else plain(value), object))
        for value in values
    ]
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]) or len(row) not in (5, 8):
            refuse(where(number), "the oriented box", values[number], f"{_FORMS}, alike for every box")
    return np.array(rows, object) if rows else np.empty((0, 8), object)
