"""How each geometry fills the overlap table, and the protocol by which COCO scores it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import Boxes, EvaluationData
from detviz.engine.keypoints import People, keypoint_overlaps
from detviz.engine.masks import Masks, mask_overlaps
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.errors import InputError
from detviz.geometry.keypoints import COCO_SIGMAS, Skeleton

__all__ = ["GEOMETRIES", "OVERLAP_FLOOR", "Geometry", "joints_of", "sigmas_for", "skeleton_for"]

OVERLAP_FLOOR = 0.1  # below this IoU, two shapes have nothing to do with each other

Sigmas = tuple[float, ...] | None


@dataclass(frozen=True)
class Geometry:
    # Of both sides sorted by image, the objects' crowd flags and the keypoints' sigmas.
    find_overlaps: Callable[[EvaluationData, NDArray[np.bool_], Sigmas], Overlaps]
    measure: str = "IoU"
    cap: int = 100  # predictions per image and class
    sizes: str = "sml"  # COCO's size ranges
    recalls: tuple[str, ...] = ("AR1", "AR10", "AR100")


def joints_of(boxes: Boxes, count: int) -> NDArray[np.float64]:
    """(n, count, 3): x, y and visibility."""
    assert boxes.shape is not None
    return boxes.shape.reshape(len(boxes), count, 3)


def skeleton_for(data: EvaluationData) -> Skeleton:
    """With a name for each of the keypoints, even if the ground truth gives none."""
    shapes = (side.shape for side in (data.objects, data.predictions) if side.shape is not None)
    stated = len(data.skeleton.joints) or len(COCO_SIGMAS)
    return data.skeleton.for_joints(next((len(shape[0]) // 3 for shape in shapes if len(shape)), stated))


def sigmas_for(data: EvaluationData, given: Sigmas) -> NDArray[np.float64]:
    """The user's sigmas, or COCO's for its 17 joints."""
    count = len(data.skeleton.joints)
    if given is None and count != len(COCO_SIGMAS):
        raise InputError(
            f"The objects have {count} keypoints, and COCO's sigmas are for its {len(COCO_SIGMAS)}. Pass "
            f"keypoint_sigmas= with {count} numbers: how far labellers scatter on each joint, as a share of "
            "the object's size. COCO's run from 0.025 for an eye to 0.107 for a hip."
        )
    if given is not None and len(given) != count:
        raise InputError(
            f"keypoint_sigmas has {len(given)} numbers, but the objects have {count} keypoints. Match them."
        )
    return COCO_SIGMAS if given is None else np.array(given)


def _of_boxes(data: EvaluationData, crowd: NDArray[np.bool_], _: Sigmas) -> Overlaps:
    ours, theirs = data.predictions, data.objects
    return find_pairs(ours.xywh, ours.image, theirs.xywh, theirs.image, floor=OVERLAP_FLOOR, crowd=crowd)


def _of_masks(data: EvaluationData, crowd: NDArray[np.bool_], _: Sigmas) -> Overlaps:
    def masks(boxes: Boxes) -> Masks:
        assert boxes.shape is not None
        return Masks(boxes.shape, boxes.xywh, boxes.image)

    ours, theirs = masks(data.predictions), masks(data.objects)
    return mask_overlaps(ours, theirs, data.images.size, floor=OVERLAP_FLOOR, crowd=crowd)


def _of_keypoints(data: EvaluationData, _: NDArray[np.bool_], given: Sigmas) -> Overlaps:
    sigmas, poses, objects = sigmas_for(data, given), data.predictions, data.objects
    people = People(joints_of(objects, len(sigmas)), objects.xywh, objects.coco_area, objects.image)
    return keypoint_overlaps(joints_of(poses, len(sigmas)), poses.image, people, sigmas, floor=OVERLAP_FLOOR)


GEOMETRIES = {
    "box": Geometry(_of_boxes),
    "mask": Geometry(_of_masks),
    "keypoints": Geometry(_of_keypoints, "OKS", cap=20, sizes="ml", recalls=("AR", "AR50", "AR75")),
}
