"""Making both sides ready to be scored by their masks or keypoints: checked, in pixels, boxed and sized."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, refuse
from detviz.data.annotations import Annotations
from detviz.data.joining.images import image_names
from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.engine.masks import Masks, polygon_areas
from detviz.errors import InputError
from detviz.geometry.box_formats import is_normalized
from detviz.geometry.keypoints import checked_keypoints, extent, stated_joints
from detviz.geometry.mask_parsing import checked_masks

__all__ = ["SHAPE_NAMES", "ShapedPair"]

SHAPE_NAMES = {"mask": "masks", "keypoints": "keypoints"}
FRACTIONS_UP_TO = 1.5
MISFIT_RATIO = 2  # between the areas of a stated box and of its mask's envelope

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class ShapedPair:
    """`inputs` holds shapes in pixels, with boxes as "xywh" that enclose them whatever the source stated.

    Only a labelled person keeps the stated box, which OKS needs.
    """

    inputs: InputPair
    rle_sizes: tuple[Floats, Floats] | None = None  # of the objects and of the predictions

    @staticmethod
    def of(inputs: InputPair, conventions: Conventions, geometry: str) -> "ShapedPair":
        if conventions.input_size is not None:
            raise InputError(
                f"input_size moves boxes only, and cannot resample {SHAPE_NAMES[geometry]}. Give them in the "
                "pixels of the original images, and leave input_size out."
            )
        size = inputs.truth.images.size
        # A prediction on an unknown image is skipped later, so any size will do for it.
        predicted_size = np.where((inputs.image_rows < 0)[:, None], 1, size[inputs.image_rows])
        truth, true_scale = _in_pixels(inputs.truth, inputs.truth.box_format, size, geometry)
        predicted, scale = _in_pixels(
            inputs.predicted, inputs.box_format(conventions), predicted_size, geometry
        )
        rle_sizes = None
        if geometry == "mask":
            truth, true_sizes = _with_masks(truth, true_scale, labels=True)
            predicted, predicted_sizes = _with_masks(predicted, scale, labels=False)
            rle_sizes = true_sizes, predicted_sizes
        else:
            truth, predicted = _with_people(truth, true_scale), _with_poses(predicted, scale)
            _check_same_joints(truth, predicted)
        return ShapedPair(replace(inputs, truth=truth, predicted=predicted), rle_sizes)

    def on_images(self, inputs: InputPair) -> InputPair:
        """Fit masks to their images, once `inputs` has settled which image each prediction is on."""
        if self.rle_sizes is None:
            return inputs
        size = inputs.truth.images.size.copy()
        images = inputs.truth.boxes.image, inputs.image_rows[inputs.predicted.boxes.image]
        both = list(zip((inputs.truth, inputs.predicted), images, self.rle_sizes, strict=True))
        for side, image, stated in both:
            rows = np.flatnonzero((image >= 0) & ~np.isnan(stated[:, 0]))
            unsized = rows[np.isnan(size[image[rows], 0])][::-1]  # reversed, so that the first RLE decides
            size[image[unsized]] = stated[unsized]
            if (wrong := rows[(stated[rows] != size[image[rows]]).any(axis=1)]).size:
                row, name = int(wrong[0]), image_names(inputs.truth.images).tolist()[image[wrong[0]]]
                fix = (
                    f"image {name!r} has the [height, width] {size[image[row], ::-1].astype(int).tolist()} "
                    f"({wrong.size:,} masks differ from their image). Resize each mask to its image"
                )
                refuse(side.origin(row), "the RLE's size", stated[row, ::-1].astype(int), fix)
        truth, predicted = (_with_areas(side, image, size) for side, image, _ in both)
        return replace(inputs, truth=truth.with_sizes(size), predicted=predicted)


def _in_pixels(
    side: Annotations, box_format: str, size: Floats, geometry: str
) -> tuple[Annotations, Floats | None]:
    """The side with its stated boxes in pixels, and what its shapes must be scaled by, if anything."""
    if side.boxes.shape is None and len(side.boxes):
        raise InputError(
            f"{side.label} ({side.format}) holds no {SHAPE_NAMES[geometry]}. Give data that does, or pass "
            f"geometry='box'. A Dataset keeps them if it is read with geometry={geometry!r}."
        )
    scale = size[side.boxes.image] if is_normalized(box_format) else None
    if scale is not None and (unsized := np.isnan(scale[:, 0])).any():
        raise InputError(
            f"{side.origin(int(unsized.argmax()))} is in fractions of an image whose size is unknown, and "
            f"{SHAPE_NAMES[geometry]} are compared in pixels. Pass the folder of these images as images=."
        )
    placed = replace(side, images=replace(side.images, size=size)).written_as(box_format).boxes
    boxes = replace(placed, shape=as_objects([])) if placed.shape is None else placed
    return replace(side, boxes=boxes, box_format="xywh", stated=None), scale


def _with_masks(side: Annotations, scale: Floats | None, *, labels: bool) -> tuple[Annotations, Floats]:
    boxes, notices = side.boxes, list(side.notices)
    assert boxes.shape is not None
    masks = checked_masks(boxes.shape, side.origin, scale=scale)
    empty = np.flatnonzero(masks.xywh[:, 2] * masks.xywh[:, 3] == 0)
    # A model may draw nothing within a box; a label without an outline is a box that was never outlined.
    lacking = [row for row in empty.tolist() if not len(boxes.shape[row])]
    if lacking and (labels or len(lacking) == len(boxes)):
        fix = (
            f"{len(lacking):,} of {len(boxes):,} have none. Give each polygons or RLE, or pass geometry='box'"
        )
        refuse(side.origin(lacking[0]), "the segmentation", None, fix)
    if empty.size:
        notices.append(f"{empty.size:,} masks are empty and match nothing, such as {side.origin(empty[0])}.")
    _check_unit(side, masks.xywh[np.isnan(masks.area)], "polygons")
    if boxes.area is None and not labels:
        notices += _misfits(side, masks.xywh)
    area = np.full(len(boxes), np.nan) if labels and boxes.area is None else boxes.coco_area
    xywh = masks.xywh
    xywh[empty] = np.hstack([boxes.xywh[empty, :2], boxes.xywh[empty, 2:].clip(0)])  # still a place to show
    boxes = replace(boxes, shape=masks.shape, xywh=xywh, area=np.where(np.isnan(area), masks.area, area))
    return replace(side, boxes=boxes, notices=tuple(notices)), masks.size


def _misfits(side: Annotations, envelopes: Floats) -> list[str]:
    stated, enclosing = side.boxes.box_area, envelopes[:, 2] * envelopes[:, 3]
    misfit = (stated > MISFIT_RATIO * enclosing) | (enclosing > MISFIT_RATIO * stated)
    if misfit.sum() <= len(misfit) / 2:
        return []
    return [
        f"{misfit.sum():,} of {len(misfit):,} boxes in {side.label} do not fit their masks. Matching uses "
        "the masks alone, but COCO's size ranges use these boxes: correct them, or pass box_format."
    ]


def _with_areas(side: Annotations, image: NDArray[np.int32], size: Floats) -> Annotations:
    boxes = side.boxes
    assert boxes.shape is not None
    area = boxes.coco_area.copy()
    rows = np.flatnonzero(np.isnan(area) & (image >= 0))
    area[rows] = polygon_areas(Masks(boxes.shape[rows], boxes.xywh[rows], image[rows]), size)
    return replace(side, boxes=replace(boxes, area=area))


def _with_people(side: Annotations, scale: Floats | None) -> Annotations:
    boxes, joints = side.boxes, _joints(side, scale, labels=True)
    unlabelled = (joints[..., 2] > 0).sum(axis=1) == 0
    ignore = unlabelled if boxes.ignore is None else unlabelled | boxes.ignore
    unsized = np.ones(len(boxes), bool) if boxes.area is None else np.isnan(boxes.area)
    area = np.where(unsized, boxes.box_area, boxes.coco_area)
    notices = {
        f"Ignored {ignore.sum():,} of {len(boxes):,} objects, which have no labelled keypoints.": ignore,
        f"{(unsized & ~ignore).sum():,} objects have no area, so OKS is scaled by their box's, which is more "
        "lenient than COCO's outlined area.": unsized & ~ignore,
        f"{((area <= 0) & ~ignore).sum():,} objects have an area of 0, so only exact keypoints can match "
        "them. Give each its area in pixels.": (area <= 0) & ~ignore,
    }
    return replace(
        side,
        boxes=replace(boxes, shape=_flat(joints), area=area, ignore=ignore),
        notices=(*side.notices, *(notice for notice, rows in notices.items() if rows.any())),
    )


def _with_poses(side: Annotations, scale: Floats | None) -> Annotations:
    joints, area = _joints(side, scale, labels=False), side.boxes.coco_area
    area = np.where(np.isnan(area), extent(joints)[:, 2:].prod(axis=1), area)
    boxes = replace(side.boxes, shape=_flat(joints), xywh=extent(joints, stated_joints(joints)), area=area)
    return replace(side, boxes=boxes)


def _joints(side: Annotations, scale: Floats | None, *, labels: bool) -> Floats:
    assert side.boxes.shape is not None
    joints = checked_keypoints(side.boxes.shape, side.origin, labels=labels)
    if scale is not None:
        joints[..., :2] *= scale[:, None]
    _check_unit(side, extent(joints), "keypoints")
    return joints


def _flat(joints: Floats) -> Floats:
    return joints.reshape(len(joints), 3 * joints.shape[1])


def _check_same_joints(truth: Annotations, predicted: Annotations) -> None:
    inputs = [side.boxes.shape for side in (truth, predicted)]
    counts = [len(shape[0]) // 3 for shape in inputs if shape is not None and len(shape)]
    if len(set(counts)) > 1:
        raise InputError(
            f"{truth.label} has {counts[0]} keypoints per object and {predicted.label} has {counts[1]}. "
            "Give both the same joints, in the same order."
        )


def _check_unit(side: Annotations, xywh: Floats, what: str) -> None:
    if 0 < (xywh[:, :2] + xywh[:, 2:]).max(initial=0) <= FRACTIONS_UP_TO:
        raise InputError(
            f"The {what} of {side.label} all lie within the first pixel, so they seem to be fractions of the "
            "image. Give them in pixels or, if they are predictions whose boxes are fractions too or absent, "
            'pass box_format="xywh_normalized".'
        )
