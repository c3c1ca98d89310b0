"""The rules by which a benchmark turns overlaps into its score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import EvaluationData
from detviz.engine.matcher import COCO_THRESHOLDS
from detviz.geometry import KEYPOINTS, Geometry
from detviz.matching.federated import unverified

__all__ = ["COCO", "PROTOCOLS", "Cap", "Protocol", "default_protocol"]


class Cap(NamedTuple):
    """How many of an image's best-scored predictions count."""

    limit: int
    per_class: bool = False

    def __str__(self) -> str:
        return f"{self.limit} per image" + " and class" * self.per_class


@dataclass(frozen=True)
class Protocol:
    name: str
    cap: Cap | None
    thresholds: NDArray[np.float64] = field(compare=False)  # the overlaps that mAP averages over, ascending
    recall_grid: NDArray[np.float64] = field(compare=False)  # where precision is interpolated
    size_ranges: Mapping[str, tuple[float, float]] = field(compare=False)  # areas, both ends included
    recalls: tuple[str, ...] = ()  # the recalls over all sizes that its own table lists
    # Finds the predictions that are no false positives if they match nothing.
    excuses: Callable[[EvaluationData], NDArray[np.bool_]] | None = None
    notice: str | None = None

    def for_geometry(self, geometry: Geometry) -> "Protocol":
        """COCO has rules of its own for poses, which hold under any protocol that has a cap per class."""
        if geometry.name != KEYPOINTS.name:
            return self
        return replace(
            self,
            cap=Cap(20, per_class=True) if self.cap and self.cap.per_class else self.cap,
            size_ranges={size: areas for size, areas in self.size_ranges.items() if size != "s"},
            recalls=("AR", "AR50", "AR75"),
        )

    def applied(self, data: EvaluationData) -> EvaluationData:
        """The data with this protocol's ignore rules marked on it. They need the classes as labelled."""
        if self.excuses is not None:
            data = replace(data, predictions=replace(data.predictions, ignore=self.excuses(data)))
        return data if self.notice is None else replace(data, notices=(*data.notices, self.notice))


COCO = Protocol(
    "coco",
    Cap(100, per_class=True),
    COCO_THRESHOLDS,
    recall_grid=np.linspace(0, 1, 101),
    size_ranges={"s": (0, 32**2), "m": (32**2, 96**2), "l": (96**2, 1e10)},
    recalls=("AR1", "AR10", "AR100"),
)
LVIS = replace(
    COCO,
    name="lvis",
    cap=Cap(300),
    excuses=unverified,
    notice="Scored by LVIS's rules: a false alarm counts only where its class was fully labelled.",
)
PROTOCOLS = {protocol.name: protocol for protocol in (COCO, LVIS)}


def default_protocol(truth_format: str | None) -> Protocol:
    return LVIS if truth_format == "LVIS" else COCO
