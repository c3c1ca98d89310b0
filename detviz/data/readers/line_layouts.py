"""Telling what follows the class on a line of text, which nothing in the file says.

Ultralytics writes a box, a polygon, or a box and keypoints; then the score, if it was asked to; then the
track's id, on those lines that have one.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["KeypointShape", "LineNumbers", "guess_keypoint_shape", "labelled_keypoint_shape", "tracked_lines"]

Floats = NDArray[np.float64]
KeypointShape = tuple[int, ...]  # joints, and 2 or 3 numbers for each; empty if there are none

COCO_SHAPE = (17, 3)
SAMPLE = 2000  # lines


@dataclass(frozen=True, eq=False)
class LineNumbers:
    """The numbers of all lines, end to end. Every line has at least four."""

    flat: Floats
    widths: NDArray[np.intp]

    @cached_property
    def ends(self) -> NDArray[np.intp]:
        return np.cumsum(self.widths)

    @property
    def last(self) -> Floats:
        return self.flat[self.ends - 1]

    @cached_property
    def in_fractions(self) -> bool:
        return bool(np.median(self.first(4).max(axis=1)) <= 1.5)

    def first(self, count: int, rows: Any = slice(None)) -> Floats:
        """(lines, count)"""
        return self.flat[(self.ends - self.widths)[rows, None] + np.arange(count)]

    def without_last(self, rows: NDArray[np.bool_]) -> "LineNumbers":
        return LineNumbers(np.delete(self.flat, self.ends[rows] - 1), self.widths - rows)


def labelled_keypoint_shape(lines: LineNumbers, stated: KeypointShape) -> KeypointShape:
    """The shape, if the lines are certainly poses: they fit the `stated` one, or have visibility flags."""
    long = lines.widths > 6
    if stated and (lines.widths >= 4 + prod(stated)).any():
        extras = lines.widths[lines.widths > 4] - 4 - prod(stated)
        if ((extras >= 0) & (extras <= 2)).all():
            return stated
    if not long.any() or np.ptp(lines.widths[long]) or (width := int(lines.widths.max())) % 3 != 1:
        return ()
    flags = lines.first(width, long)[:, 6::3]
    is_pose = np.isin(flags, (0, 1, 2)).all() and (width > 7 or (flags == 2).any())
    return ((width - 4) // 3, 3) if is_pose else ()


def tracked_lines(lines: LineNumbers, file: NDArray[Any], shape: KeypointShape) -> NDArray[np.bool_]:
    """The lines that end in a track's id, and so are one number longer than the others of their kind."""
    last, widths = lines.last, lines.widths
    could_be_id = (last % 1 == 0) & (last >= 0) & (widths > 4 + prod(shape or (0,)))
    nothing = np.zeros(len(widths), bool)
    if shape and (surely := widths == 6 + prod(shape)).any():
        return surely & could_be_id
    if not lines.in_fractions:  # among pixels, only a score before it marks an id
        rows = widths == 6
        is_marked = rows.any() and could_be_id[rows].all() and np.median(lines.first(5, rows)[:, 4]) <= 1
        return rows if is_marked and last[rows].max() > 1 else nothing
    for rows in (widths % 2 == 0, widths % 2 == 1):
        if not (rows.any() and could_be_id[rows].all() and last[rows].max() >= 1):
            continue
        if widths[rows][0] % 2 and not shape and widths.max() == 5 and last[rows].max() > 1:
            # Without a score before them, these could be percentages. Ids start low, and differ in an image.
            pairs = np.column_stack([file[rows], last[rows]])
            return rows if last[rows].min() <= 1 and len(np.unique(pairs, axis=0)) == len(pairs) else nothing
        if last[rows].max() > 1 or not rows.all():
            return rows
        if not shape and widths[0] % 2 == 0 and _stays_off_the_bottom(lines):  # the one track of a video
            return rows
    return nothing


def _stays_off_the_bottom(lines: LineNumbers) -> bool:
    """If so, a last number of 1 on every line is no polygon's y."""
    heights = lines.flat[1::2].copy()
    heights[lines.ends // 2 - 1] = 0
    return bool(np.median(np.maximum.reduceat(heights, (lines.ends - lines.widths) // 2)) < 0.98)


def guess_keypoint_shape(lines: LineNumbers, *, must_be_poses: bool) -> KeypointShape:
    """For lines that are long and all alike: the shape under which keypoints lie in their box, if any."""
    width = int(np.bincount(lines.widths).argmax())
    if not must_be_poses and (width < 10 or np.ptp(lines.widths) or not lines.in_fractions):
        return ()
    table = lines.first(width, np.flatnonzero(lines.widths == width)[:SAMPLE])
    inside = {numbers: _share_in_box(table, numbers) for numbers in (2, 3)}
    if (width - 4) % 3 == 2 and not (table[:, -1] == 1).all():  # two extras are a score and a track's id
        inside[3] = -1
    is_close = abs(inside[2] - inside[3]) < 0.05
    numbers = (2 if width in (38, 39) else 3) if is_close else max(inside, key=inside.__getitem__)
    shape = ((width - 4) // numbers, numbers)
    if must_be_poses or inside[3] > max(inside[2] + 0.25, 0.6):
        return shape
    if inside[numbers] > 0.6 and (_fills_its_box(table, numbers) or not _starts_like_an_outline(table)):
        return shape
    return COCO_SHAPE if (width - 4) // 3 == COCO_SHAPE[0] and inside[3] >= 0 else ()


def _joints(table: Floats, numbers: int) -> Floats:
    joints = (table.shape[1] - 4) // numbers
    return table[:, 4 : 4 + joints * numbers].reshape(len(table), joints, numbers)[..., :2]


def _fills_its_box(table: Floats, numbers: int) -> bool:
    """Keypoints on both sides of the centre and never past an edge, on every line."""
    offsets = (_joints(table, numbers) - table[:, None, :2]) / np.maximum(table[:, None, 2:4], 1e-9)
    spread = np.median(np.ptp(offsets, axis=1).max(axis=1))
    return bool(len(table) >= 5 and np.abs(offsets).max() <= 0.55 < spread)


def _share_in_box(table: Floats, numbers: int) -> float:
    points = _joints(table, numbers)
    placed = (points > 0).any(axis=2)
    inside: Any = (np.abs(points - table[:, None, :2]) <= 0.75 * table[:, None, 2:4]).all(axis=2)
    return float(inside[placed].mean()) if placed.any() else 0


def _starts_like_an_outline(table: Floats) -> bool:
    """A polygon's first point is on the rim of the others and near its second. A box's centre is amid its
    keypoints, and its width and height are no point at all."""
    points = table[:, : table.shape[1] // 2 * 2].reshape(len(table), -1, 2)
    low, high = points[:, 2:].min(axis=1), points[:, 2:].max(axis=1)
    extent = np.maximum(high - low, 1e-9)
    off_centre = (np.abs(2 * points[:, 0] - low - high) / extent).max(axis=1)
    first_side = np.abs(points[:, 1] - points[:, 0]).max(axis=1) / extent.max(axis=1)
    return bool(np.median(off_centre) > 0.6 and np.median(first_side) < 1.5)
