"""The rules by which a benchmark turns overlaps into its score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from detviz.data.tables import Boxes, EvaluationData
from detviz.engine.matcher import COCO_THRESHOLDS
from detviz.engine.overlaps import Overlaps
from detviz.errors import unknown_name
from detviz.geometry import BOX, KEYPOINTS, Geometry
from detviz.matching.federated import by_lvis_rules, by_open_images_rules
from detviz.matching.measuring import overlaps_by_geometry

__all__ = ["COCO", "PROTOCOLS", "Cap", "Protocol", "SizeRange", "own_protocols", "protocol_named"]


class Cap(NamedTuple):
    """How many of an image's best-scored predictions count."""

    limit: int
    per_class: bool = False

    def __str__(self) -> str:
        return f"{self.limit} per image" + " and class" * self.per_class


class SizeRange(NamedTuple):
    """Areas in pixels, both ends included."""

    name: str
    low: float
    high: float


@dataclass(frozen=True)
class Protocol:
    name: str
    title: str
    thresholds: tuple[float, ...] = (0.5,)  # the overlaps that mAP averages over, ascending
    recall_points: int | None = None  # at which precision is averaged; None for every recall
    cap: Cap | None = None
    takes_next_best: bool = False  # whether a prediction whose best object is taken may match another
    counts_groups: bool = False  # whether a crowd is one object, which the first prediction inside it finds
    ties_in_file_order: bool = False  # of equal scores in different images; otherwise by image
    extra_pixel: bool = False  # whether a box includes the pixels at both of its ends
    # Its own table: mAP alone, unless it has size ranges.
    size_ranges: tuple[SizeRange, ...] = ()
    recalls: tuple[str, ...] = ()
    frequency_groups: str = ""  # values of the classes' `frequency`
    # Adds labels, and marks the predictions that are no false positives if they match nothing.
    label_rules: Callable[[EvaluationData], EvaluationData] | None = None
    notice: str | None = None

    def for_geometry(self, geometry: Geometry) -> "Protocol":
        """Only upright boxes have an extra pixel, and COCO has rules of its own for poses."""
        protocol = self if geometry.name == BOX.name else replace(self, extra_pixel=False)
        if (geometry.name, self.name) != (KEYPOINTS.name, COCO.name):
            return protocol
        recalls = ("AR", "AR50", "AR75")
        return replace(
            protocol, cap=Cap(20, per_class=True), size_ranges=COCO.size_ranges[1:], recalls=recalls
        )

    def applied(self, data: EvaluationData) -> EvaluationData:
        """The data under this protocol's rules for labels, which need the classes as they were labelled."""
        data = data if self.notice is None else replace(data, notices=(*data.notices, self.notice))
        return data if self.label_rules is None else self.label_rules(data)

    def overlaps(self, data: EvaluationData) -> Overlaps:
        def grown(boxes: Boxes) -> Boxes:
            return replace(boxes, xywh=boxes.xywh + np.array([0, 0, 1, 1]))

        if self.for_geometry(data.geometry).extra_pixel:
            data = replace(data, objects=grown(data.objects), predictions=grown(data.predictions))
        return overlaps_by_geometry(data)


COCO = Protocol(
    "coco",
    "COCO",
    tuple(COCO_THRESHOLDS.tolist()),
    recall_points=101,
    cap=Cap(100, per_class=True),
    takes_next_best=True,
    size_ranges=(SizeRange("s", 0, 32**2), SizeRange("m", 32**2, 96**2), SizeRange("l", 96**2, 1e10)),
    recalls=("AR1", "AR10", "AR100"),
)
LVIS = replace(
    COCO,
    name="lvis",
    title="LVIS",
    cap=Cap(300),
    recalls=("AR",),
    frequency_groups="rcf",
    label_rules=by_lvis_rules,
    notice="Scored by LVIS's rules: a false alarm counts only where its class was fully labelled.",
)
VOC07 = Protocol("voc07", "VOC 2007", recall_points=11, ties_in_file_order=True, extra_pixel=True)
VOC12 = Protocol("voc12", "VOC 2012", ties_in_file_order=True, extra_pixel=True)
OPEN_IMAGES = Protocol("openimages", "Open Images", counts_groups=True, label_rules=by_open_images_rules)

PROTOCOLS = {protocol.name: protocol for protocol in (COCO, LVIS, VOC07, VOC12, OPEN_IMAGES)}
_OF_FORMATS = {
    "LVIS": [LVIS],
    "VOC": [VOC07, VOC12],
    "DOTA": [replace(VOC07, title="DOTA")],
    "Open Images": [OPEN_IMAGES],
}


def protocol_named(name: Any, truth_format: str | None = None) -> Protocol:
    """By default LVIS's for its files, whose labels are incomplete, and COCO's for all others."""
    if not isinstance(name, str) or name not in ("auto", *PROTOCOLS):
        raise unknown_name("protocol", name, ("auto", *PROTOCOLS))
    return PROTOCOLS.get(name, LVIS if truth_format == "LVIS" else COCO)


def own_protocols(truth_format: str | None) -> list[Protocol]:
    """Those of the benchmark that a format comes from."""
    return _OF_FORMATS.get(truth_format or "", [])
