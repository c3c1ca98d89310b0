"""RF1 and its counts: one raster's merged predictions against its objects, with no cap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.analysis.ratios import rates, ratio
from detviz.data.tables import Boxes
from detviz.engine.matcher import HIGHEST_THRESHOLD, match
from detviz.engine.overlaps import Overlaps
from detviz.rasters import shapes
from detviz.rasters.neighbours import shape_pairs

__all__ = ["MEASURES", "SIZES", "Scorer", "measures", "over_rasters", "size_bins"]

MEASURES = ("objects", "tp", "fp", "fn", "precision", "recall", "f1")
SIZES = ("tiny", "small", "medium", "large", "giant")
SIZE_EDGES = (9, 25, 49, 100)  # square metres; each begins the next size


@dataclass(frozen=True, eq=False)
class Scorer:
    """The overlaps of one raster's predictions, best first, with its objects, ready for many matchings."""

    objects: Boxes
    predictions: Boxes  # clipped to the area of interest
    inside: NDArray[np.bool_]  # per prediction: in the area of interest
    regular: NDArray[np.bool_]  # per object: counted
    candidates: Overlaps
    iou_thresholds: tuple[float, ...]

    @classmethod
    def of(cls, objects: Boxes, ranked: Boxes, region: Any, iou_thresholds: tuple[float, ...]) -> "Scorer":
        predictions, inside = shapes.clipped(ranked, region)
        candidates = shape_pairs(
            predictions,
            objects,
            floor=min(iou_thresholds[0], HIGHEST_THRESHOLD),
            wanted=lambda query, target: inside[query] & (predictions.label[query] == objects.label[target]),
        )
        regular = objects.regular & (objects.box_area > 0)  # as in the report, where it is a label issue
        return cls(objects, predictions, inside, regular, candidates, iou_thresholds)

    def count(
        self,
        alive: NDArray[np.bool_],
        score_thresholds: NDArray[np.float64],
        *,
        among: NDArray[np.bool_] | None = None,
    ) -> NDArray[np.int64]:
        """(3, score thresholds, IoU thresholds): tp, fp and fn, from one matching.

        Only `alive` predictions take part, and of the objects that count only those `among`.
        """
        assert self.predictions.score is not None
        pairs, regular = self.candidates, self.regular if among is None else self.regular & among
        taking_part = alive[pairs.query]
        if among is not None:
            taking_part &= (among | ~self.regular)[pairs.target]
        matches = match(
            pairs.where(taking_part), self.iou_thresholds, ignored=~self.regular, crowd=self.objects.crowd
        )
        rows = np.flatnonzero(alive & self.inside)
        kept = np.searchsorted(-self.predictions.score[rows], -score_thresholds, side="right")
        tp, ignored = (_within(kept, lanes[rows], matches.lanes) for lanes in (matches.hit, matches.ignored))
        return np.stack([tp, kept[:, None] - tp - ignored, regular.sum() - tp])


def measures(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """From (..., 3, scores, IoUs) to (..., scores, MEASURES), each the mean over the IoU thresholds."""
    tp, fp, fn = np.moveaxis(counts, -3, 0)
    values = np.stack([tp + fn, tp, fp, fn, *rates(tp, fp, fn).values()], axis=-2)
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def over_rasters(measured: NDArray[np.float64]) -> NDArray[np.float64]:
    """From (rasters, ..., MEASURES): counts add up, and rates are weighted by the rasters' objects."""
    counts, scores = measured[..., :4], measured[..., 4:]
    weights = counts[..., :1] * np.isfinite(scores)
    weighted = ratio(np.nansum(scores * weights, axis=0), weights.sum(axis=0))
    return np.concatenate([counts.sum(axis=0), weighted], axis=-1)


def size_bins(square_metres: NDArray[np.float64]) -> NDArray[np.int64]:
    """Indices into SIZES; -1 where the area is unknown.

    >>> size_bins(np.array([8.9, 9, 100, np.nan]))
    array([ 0,  1,  4, -1])
    """
    return np.where(np.isnan(square_metres), -1, np.digitize(square_metres.round(6), SIZE_EDGES))


def _within(prefixes: NDArray[np.int64], flags: NDArray[np.uint16], lanes: int) -> NDArray[np.int64]:
    """(prefixes, lanes): how many of the first so many rows are flagged in each lane."""
    flagged = np.flatnonzero(flags)
    return np.column_stack(
        [np.searchsorted(flagged[flags[flagged] >> lane & 1 == 1], prefixes) for lane in range(lanes)]
    )
