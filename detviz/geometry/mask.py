"""Masks, which overlap by the pixels that pycocotools would draw."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import Values, Where, refuse
from detviz._support.threads import in_parallel
from detviz.engine.contours import outline
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.engine.ragged import Ragged
from detviz.engine.runs import run_areas, shared_pixels
from detviz.errors import Message, remedy
from detviz.geometry.base import Geometry, Instances, Side, StoredColumn, Words, check_pixels
from detviz.geometry.mask_column import FARTHEST_POINT, Masks
from detviz.geometry.mask_parsing import parse_masks

__all__ = ["MaskGeometry"]

PAIRS_PER_CHUNK = 1 << 13
SPILL = 1.0  # how far a polygon's pixels may reach beyond its envelope
MISFIT_RATIO = 2  # between the areas of a stated box and of its mask's envelope
MOST_TRACED = 30_000  # RLE masks at once, which only an export asks for; those scored lower show as boxes

Floats = NDArray[np.float64]


class MaskGeometry(Geometry):
    name = "mask"
    plural = "masks"
    words = Words("mask", "masks", "are the masks tight")
    keys = ("segmentation", "masks", "mask", "rle", "polygon")
    drawn_as = "outline"

    def overlaps(self, predictions: Instances, objects: Instances, size: Floats, floor: float) -> Overlaps:
        reach = objects.xywh + 2 * SPILL * np.array([-1, -1, 2, 2])
        meeting = find_pairs(predictions.xywh, predictions.image, reach, objects.image, floor=0)
        whole, value = _whole_sizes(size), np.zeros(len(meeting))
        crowd = np.zeros(len(objects.image), bool) if objects.crowd is None else objects.crowd

        def runs_of(side: Instances, rows: NDArray[np.int32]) -> tuple[Ragged, NDArray[np.int64]]:
            distinct, place = np.unique(rows, return_inverse=True)
            return side.shape.take(distinct).runs(whole[side.image[distinct]]), place

        def measure(first: int) -> None:
            pairs = np.arange(first, min(first + PAIRS_PER_CHUNK, len(meeting)))
            query, target = meeting.query[pairs], meeting.target[pairs]
            targets, place = runs_of(objects, target)
            ours, theirs = predictions.shape.area[query], run_areas(targets)[place]
            # Most neighbours cannot reach the floor even if they fill all that their envelopes share.
            at_most = np.fmin(np.fmin(ours, theirs), _shared_area(predictions.xywh[query], reach[target]))
            hopeful = np.flatnonzero(~(_overlap(at_most, ours, theirs, crowd[target]) < floor))
            queries, own_place = runs_of(predictions, query[hopeful])
            shared = shared_pixels(queries, own_place, targets, place[hopeful])
            ours = run_areas(queries)[own_place] if np.isnan(ours).any() else ours[hopeful]
            value[pairs[hopeful]] = _overlap(shared, ours, theirs[hopeful], crowd[target[hopeful]])

        in_parallel(measure, range(0, len(meeting), PAIRS_PER_CHUNK))
        return replace(meeting, value=value).where(value >= floor)

    def parse(self, values: Values, where: Where) -> Masks:
        return parse_masks(values, where)

    def envelopes(self, shapes: Masks) -> tuple[Floats, Floats]:
        return shapes.xywh, shapes.area

    def prepare(self, stated: Instances, scale: Floats | None, side: Side) -> Instances:
        masks: Masks = stated.shape if scale is None else stated.shape.scaled(scale, side.where)
        # A model may draw nothing within a box; a label without an outline is a box that was never outlined.
        if masks.is_absent.any() and (side.is_truth or masks.is_absent.all()):
            lacking = f"{masks.is_absent.sum():,} of {len(masks):,} have none"
            fix = Message(
                f"{lacking}. ", remedy("Give each polygons or RLE, or pass {geometry}", geometry="box")
            )
            refuse(side.where(int(masks.is_absent.argmax())), "the segmentation", None, fix)
        envelope_area = masks.xywh[:, 2] * masks.xywh[:, 3]
        if (empty := np.flatnonzero(envelope_area == 0)).size:
            side.notices.append(
                f"{empty.size:,} masks are empty and match nothing, such as {side.where(empty[0])}."
            )
        drawn = masks.xywh[~masks.is_rle]
        check_pixels((drawn[:, :2] + drawn[:, 2:]).max(initial=0), "polygons", side)
        if stated.area is None and not side.is_truth:
            _note_misfits(stated.box_area, envelope_area, side)
        area = np.full(len(masks), np.nan) if side.is_truth and stated.area is None else stated.coco_area
        xywh = masks.xywh.copy()
        xywh[empty] = np.hstack([stated.xywh[empty, :2], stated.xywh[empty, 2:].clip(0)])  # a place to show
        return stated._replace(shape=masks, xywh=xywh, area=np.where(np.isnan(area), masks.area, area))

    def image_sizes(self, shapes: Masks) -> Floats:
        return np.where(shapes.is_rle[:, None], shapes.size, np.nan)

    def areas(self, instances: Instances, size: Floats) -> Floats:
        area, whole = instances.coco_area.copy(), _whole_sizes(size)
        unknown = np.flatnonzero(np.isnan(area) & (instances.image >= 0))

        def measure(first: int) -> None:
            rows = unknown[first : first + PAIRS_PER_CHUNK]
            area[rows] = run_areas(instances.shape.take(rows).runs(whole[instances.image[rows]]))

        in_parallel(measure, range(0, len(unknown), PAIRS_PER_CHUNK))
        return area

    def outlines(self, instances: Instances) -> NDArray[np.object_]:
        masks: Masks = instances.shape
        lines, traced = np.full(len(masks), None), np.flatnonzero(masks.is_rle)
        lines[~masks.is_rle] = masks.take(np.flatnonzero(~masks.is_rle)).to_coco()
        if instances.score is not None:
            traced = traced[np.argsort(-instances.score[traced], kind="stable")]
        for row in traced[:MOST_TRACED].tolist():
            lines[row] = outline(*masks.pixels(row))
        return lines

    def store(self, shapes: Masks) -> dict[str, NDArray[Any]]:
        rings = shapes.polygons.flat()
        return {
            "size": shapes.size,
            "letters": shapes.counts.flat(),
            "letters_per_mask": shapes.counts.lengths,
            "points": rings.flat(),
            "points_per_ring": rings.lengths,
            "rings_per_mask": shapes.polygons.lengths,
        }

    def restore(self, column: StoredColumn, where: Where) -> Masks:
        rings = Ragged.of(column("points", "<f8").reshape(-1, 2), column("points_per_ring", "<i8"))
        counts = Ragged.of(column("letters", "u1"), column("letters_per_mask", "<i8"))
        polygons = Ragged.of(rings, column("rings_per_mask", "<i8"))
        return Masks.checked(counts, column("size", "<i8").reshape(-1, 2), polygons, where)


def _whole_sizes(size: Floats) -> NDArray[np.int64]:
    """Each image's size in whole pixels; where it is unknown, one that holds any polygon."""
    return np.ceil(np.fmin(size, FARTHEST_POINT + SPILL)).astype(np.int64)


def _shared_area(ours: Floats, theirs: Floats) -> Floats:
    width, height = (
        np.minimum(ours[:, axis] + ours[:, axis + 2], theirs[:, axis] + theirs[:, axis + 2])
        - np.maximum(ours[:, axis], theirs[:, axis])
        for axis in (0, 1)
    )
    return width * height


def _overlap(shared: Floats, ours: Floats, theirs: Floats, crowd: NDArray[np.bool_]) -> Floats:
    return shared / np.where(crowd, ours, ours + theirs - shared).clip(1)


def _note_misfits(stated: Floats, enclosing: Floats, side: Side) -> None:
    misfit = (stated > MISFIT_RATIO * enclosing) | (enclosing > MISFIT_RATIO * stated)
    if misfit.sum() > len(misfit) / 2:
        side.notices.append(
            Message(
                f"{misfit.sum():,} of {len(misfit):,} boxes in {side.label} do not fit their masks. Matching "
                "uses the masks alone, but COCO's size ranges use these boxes: ",
                remedy("correct them, or pass {box_format}."),
            )
        )
