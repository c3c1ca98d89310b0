"""Poses, which overlap by object keypoint similarity (OKS)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import LARGEST_NUMBER, Values, Where, as_objects, plain, refuse
from detviz.engine.keypoints import People, joint_extents, keypoint_overlaps
from detviz.engine.overlaps import Overlaps
from detviz.errors import InputError, Message, Option, remedy
from detviz.geometry.base import Geometry, Instances, Shapes, Side, StoredColumn, Words, check_pixels
from detviz.geometry.mask_parsing import parsed_cell
from detviz.geometry.skeleton import COCO_SIGMAS, Skeleton

__all__ = ["KeypointGeometry", "Poses"]

_FORMS = Message(
    "give x, y and visibility for each joint, as one flat list or as a row per joint. ",
    remedy("Or pass {geometry}", geometry="box"),
)

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Poses(Shapes):
    joints: Floats  # (n, joints, 3): x, y and visibility
    is_absent: NDArray[np.bool_]  # the source gave an empty list
    skeleton: Skeleton = field(default_factory=Skeleton)  # as the source states it

    def to_coco(self) -> Floats:
        return self.joints.reshape(len(self), 3 * self.joints.shape[1])


@dataclass(frozen=True)
class KeypointGeometry(Geometry):
    name = plural = "keypoints"
    words = Words("pose", "poses", "are the joints exact", "OKS", "object keypoint similarity")
    keys = ("keypoints",)
    has_edges = False
    drawn_as = "skeleton"

    skeleton: Skeleton = field(default_factory=Skeleton, compare=False)
    given_sigmas: tuple[float, ...] | None = None  # None for COCO's

    @property
    def sigmas(self) -> Floats:
        return COCO_SIGMAS if self.given_sigmas is None else np.array(self.given_sigmas)

    def overlaps(self, predictions: Instances, objects: Instances, size: Floats, floor: float) -> Overlaps:
        people = People(objects.shape.joints, objects.xywh, objects.coco_area, objects.image)
        return keypoint_overlaps(
            predictions.shape.joints, predictions.image, people, self.sigmas, floor=floor
        )

    def parse(self, values: Values, where: Where) -> Poses:
        try:
            joints = np.array(values if getattr(values, "ndim", 1) == 2 else list(values), float, order="C")
            is_regular = joints.ndim == 2 and joints.size > 0 and joints.shape[1] % 3 == 0
        except (TypeError, ValueError, OverflowError, RuntimeError):
            is_regular = False
        if not is_regular:
            return _checked(_row_by_row(values, where), where)
        return _checked(Poses(joints.reshape(len(values), -1, 3), np.zeros(len(values), bool)), where)

    def envelopes(self, shapes: Poses) -> tuple[Floats, Floats]:
        return joint_extents(shapes.joints, placed_only=True), np.full(len(shapes), np.nan)

    def prepare(self, stated: Instances, scale: Floats | None, side: Side) -> Instances:
        poses: Poses = stated.shape
        if poses.is_absent.any() and (not side.is_truth or poses.is_absent.all()):
            refuse(side.where(int(poses.is_absent.argmax())), "the keypoint list", None, _FORMS)
        joints = np.where(poses.joints[..., 2:] > 0, poses.joints, 0.0) if side.is_truth else poses.joints
        if scale is not None:
            joints = joints * np.column_stack([scale, np.ones(len(scale))])[:, None]
        placed, xywh = (
            stated._replace(shape=replace(poses, joints=joints)),
            joint_extents(joints, placed_only=True),
        )
        check_pixels(max((xywh[:, n] + xywh[:, n + 2]).max(initial=0) for n in (0, 1)), "keypoints", side)
        if side.is_truth:
            return _as_people(placed, side)
        area = stated.coco_area
        if np.isnan(area).any():
            area = np.where(
                np.isnan(area), joint_extents(joints, placed_only=False)[:, 2:].prod(axis=1), area
            )
        return placed._replace(xywh=xywh, area=area)

    def fitted(self, objects: Poses, predictions: Poses, labels: tuple[str, str]) -> "KeypointGeometry":
        counts = [poses.joints.shape[1] for poses in (objects, predictions) if len(poses)]
        if len(set(counts)) > 1:
            raise InputError(
                f"{labels[0]} has {counts[0]} keypoints per object and {labels[1]} has {counts[1]}. "
                "Give both the same joints, in the same order."
            )
        count = counts[0] if counts else len(objects.skeleton.joints) or len(COCO_SIGMAS)
        if self.given_sigmas is None and count != len(COCO_SIGMAS):
            raise InputError(
                f"The objects have {count} keypoints, and COCO's sigmas are for its {len(COCO_SIGMAS)}. "
                "Pass ",
                Option("keypoint_sigmas", ...),
                f" with {count} numbers: how far labellers scatter on each joint, as a share of the "
                "object's size. COCO's run from 0.025 for an eye to 0.107 for a hip.",
            )
        if len(self.sigmas) != count:
            raise InputError(
                Option("keypoint_sigmas"),
                f" has {len(self.sigmas)} numbers, but the objects have {count} keypoints. Match them.",
            )
        stated = objects.skeleton if objects.skeleton.joints else self.skeleton
        return replace(self, skeleton=stated.for_joints(count))

    def to_annotations(self, shapes: Poses, *, predicted: bool = False) -> list[dict[str, Any]]:
        joints = shapes.joints.round(6)
        if predicted:  # a score stands where a label has 2 for a visible joint
            joints[..., 2] = 2 * _placed(joints)
        return [
            {"keypoints": own.ravel().tolist(), "num_keypoints": int((own[:, 2] > 0).sum())} for own in joints
        ]

    def outlines(self, instances: Instances) -> NDArray[np.object_]:
        """A line per bone whose ends are both known, and a dot for every other known joint."""

        def lines(points: list[list[float]], known: list[bool]) -> list[Any]:
            bones = [(a, b) for a, b in self.skeleton.bones if known[a] and known[b]]
            joined = {joint for bone in bones for joint in bone}
            dots = [point for joint, point in enumerate(points) if known[joint] and joint not in joined]
            return [points[a] + points[b] for a, b in bones] + dots

        joints = instances.shape.joints
        return as_objects(list(map(lines, joints[..., :2].round(1).tolist(), _placed(joints).tolist())))

    def store(self, shapes: Poses) -> dict[str, NDArray[Any]]:
        return {"joints": shapes.joints}

    def restore(self, column: StoredColumn, where: Where) -> Poses:
        return self.parse(column("joints", "<f8").reshape(-1, 3 * len(self.sigmas)), where)

    def options(self) -> dict[str, Any]:
        return {
            "keypoint_sigmas": self.given_sigmas,
            "joints": self.skeleton.joints,
            "bones": self.skeleton.bones,
        }

    def with_options(self, options: dict[str, Any]) -> "KeypointGeometry":
        named = replace(
            self, skeleton=Skeleton(tuple(options["joints"]), tuple(map(tuple, options["bones"])))
        )
        return named if options["keypoint_sigmas"] is None else named.with_sigmas(options["keypoint_sigmas"])

    def with_sigmas(self, sigmas: Sequence[float]) -> "KeypointGeometry":
        listed = plain(sigmas)
        if not (isinstance(listed, list | tuple) and listed and all(map(_is_sigma, listed))):
            raise InputError(
                Option("keypoint_sigmas"),
                " must list one number above 0 and up to 1 for each keypoint, such as 0.025 for an eye "
                f"(COCO's are often printed ten times too large); got {sigmas!r}.",
            )
        # COCO's own become None, so that reports compare equal however they came by them.
        is_coco = len(listed) == len(COCO_SIGMAS) and np.allclose(listed, COCO_SIGMAS, rtol=1e-14, atol=0)
        return replace(self, given_sigmas=None if is_coco else tuple(map(float, listed)))


def _placed(joints: Floats) -> NDArray[np.bool_]:
    """Tools write zeros for a joint that they did not label or find."""
    return (joints[..., 2] > 0) | joints[..., :2].any(axis=2)


def _is_sigma(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1


def _as_people(labels: Instances, side: Side) -> Instances:
    """A labelled person keeps the stated box, which OKS needs."""
    unlabelled = ~(labels.shape.joints[..., 2] > 0).any(axis=1)
    ignore = unlabelled if labels.ignore is None else unlabelled | labels.ignore
    unsized = np.ones(len(ignore), bool) if labels.area is None else np.isnan(labels.area)
    area = np.where(unsized, labels.box_area, labels.coco_area)
    notices = {
        f"Ignored {ignore.sum():,} of {len(ignore):,} objects, which have no labelled keypoints.": ignore,
        f"{(unsized & ~ignore).sum():,} objects have no area, so OKS is scaled by their box's, which is more "
        "lenient than COCO's outlined area.": unsized & ~ignore,
        f"{((area <= 0) & ~ignore).sum():,} objects have an area of 0, so only exact keypoints can match "
        "them. Give each its area in pixels.": (area <= 0) & ~ignore,
    }
    side.notices.extend(notice for notice, rows in notices.items() if rows.any())
    return labels._replace(area=area, ignore=ignore)


def _checked(poses: Poses, where: Where) -> Poses:
    joints = poses.joints
    if not -LARGEST_NUMBER < joints.min(initial=0) <= joints.max(initial=0) < LARGEST_NUMBER:
        wrong = ~(np.abs(joints) < LARGEST_NUMBER).all(axis=2)
        joints[wrong & (joints[..., 2] == 0)] = 0  # a joint that is not labelled may be anywhere
        for row, joint in np.argwhere(~(np.abs(joints) < LARGEST_NUMBER).all(axis=2))[:1].tolist():
            refuse(where(row), f"keypoint {joint + 1}", joints[row, joint], "it must be finite numbers")
    return poses


def _row_by_row(values: Values, where: Where) -> Poses:
    rows = [_joints(value, where, row) for row, value in enumerate(values)]
    count = next((count for count, _ in Counter(map(len, rows)).most_common() if count), 0)
    joints = np.zeros((len(rows), count, 3))
    for row, own in enumerate(rows):
        if len(own) not in (0, count):
            fix = f"the others have {count}. Give all the same joints, with zeros for those not labelled"
            refuse(where(row), "the number of keypoints", len(own), fix)
        joints[row, : len(own)] = own
    return Poses(joints, np.array([not len(own) for own in rows], bool))


def _joints(value: Any, where: Where, row: int) -> Floats:
    value = parsed_cell(value) if isinstance(value, str) else plain(value)
    try:
        joints = np.array([plain(part) for part in value], float)
        if joints.shape[1:] == (2,):
            return np.column_stack([joints, joints.any(axis=1)])
        return joints.reshape(len(joints) if joints.ndim > 1 else -1, 3)
    except (TypeError, ValueError, OverflowError):
        refuse(where(row), "the keypoint list", value, _FORMS)
