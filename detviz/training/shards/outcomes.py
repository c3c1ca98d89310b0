"""What a worker sends back. Its size decides how many predictions the caller can hold."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.data.tables import EvaluationData
from detviz.matching.protocols import Cap
from detviz.training.shards.rulings import ShardEvidence

__all__ = ["Mixups", "PassOutcomes", "ShardOutcomes", "narrowed"]


class PassOutcomes(NamedTuple):
    """One run of the matcher."""

    bit: int  # its place in `always_false`
    lanes: int
    true: NDArray[np.uint16]  # lane masks, for the `listed` predictions
    false: NDArray[np.uint16]
    support: NDArray[np.int64]  # by class


class Mixups(NamedTuple):
    """Pairs of a false prediction and an object of another class. The confidence decides which count."""

    query: NDArray[Any]  # per pair, into `prediction`
    target: NDArray[Any]  # per pair, into `label` and `found_at`
    overlap: NDArray[np.float64]
    prediction: NDArray[Any]  # rows of the shard's predictions, in the order of matching
    label: NDArray[Any]  # per object
    found_at: NDArray[Any]  # the score of its true positive, or -1


@dataclass(frozen=True, eq=False)
class ShardOutcomes:
    """Predictions go class by class, best first. Most are false at every threshold, which takes one bit."""

    described: EvaluationData  # without images: the classes, the geometry and the notices
    evidence: ShardEvidence
    image_ids: NDArray[Any]
    file_names: NDArray[np.object_] | None
    tags: dict[str, pd.Categorical]
    objects_per_image: NDArray[Any]
    model: str
    protocol: str
    cap: Cap | None
    drops_predictions: bool  # whether any are over the cap
    start: NDArray[np.int64]  # (classes + 1,)
    score: NDArray[Any]
    image: NDArray[Any]
    id: NDArray[Any] | None  # only where the protocol ranks equal scores by it
    has_own_ids: bool  # rather than places in the shard
    always_false: NDArray[np.uint16]  # a bit for each pass
    listed: NDArray[Any]  # the rows that in some pass are neither false throughout nor ignored throughout
    overlap: NDArray[np.float64]  # of each true positive at the operating point's IoU
    passes: dict[str, PassOutcomes]  # by their use; one may have several
    hits_within: dict[int, NDArray[np.float64]]  # by class, for COCO's AR1 and AR10
    mixups: Mixups

    def lane_masks(self, name: str, low: int, high: int) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
        """Returns (true, false) in one pass, for this range of rows."""
        outcomes, part = self.passes[name], slice(*np.searchsorted(self.listed, [low, high]))
        false = (self.always_false[low:high] >> np.uint16(outcomes.bit) & 1) * np.uint16(
            (1 << outcomes.lanes) - 1
        )
        true, rows = np.zeros_like(false), self.listed[part].astype(np.intp) - low
        true[rows], false[rows] = outcomes.true[part], outcomes.false[part]
        return true, false


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """In fewer bytes, if that changes no value.

    >>> narrowed(np.array([0.5])).dtype.name, narrowed(np.array([0.1])).dtype.name, narrowed(np.array([300]))
    ('float32', 'float64', array([300], dtype=uint16))
    """
    if values.dtype.kind not in "if":
        return values
    short = values.astype(
        np.float32 if values.dtype.kind == "f" else np.min_scalar_type(values.max(initial=0))
    )
    return short if short.itemsize < values.itemsize and np.array_equal(short, values) else values
