"""The outcomes of all shards, ranked together one class at a time, which bounds the memory needed."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.threads import in_parallel
from detviz.analysis.errors.confusion import pair_leftovers
from detviz.engine.ordering import by_descending_score
from detviz.engine.overlaps import Overlaps
from detviz.engine.precision import ClassOrder, ClassScores, Ranking
from detviz.matching.protocols import COCO, PROTOCOLS
from detviz.training.shards.joining import join_shard_classes, join_shard_images
from detviz.training.shards.outcomes import ShardOutcomes

__all__ = ["Counts", "Pool"]

_BY_COCO = ("coco", *(size.name for size in COCO.size_ranges))  # the passes behind coco_stats
_ONE_IMAGE = np.ones(1, np.int32)  # no resampling, so the AP routine need not tell images apart

Floors = NDArray[np.float64]  # the confidence of each class


class Counts(NamedTuple):
    """At one confidence."""

    by_class: dict[str, NDArray[np.int64]]  # `tp`, `fp` and `fn`
    by_image: dict[str, NDArray[np.int64]]
    confused: NDArray[np.int64]  # (2, n): the true and the predicted class of each mix-up
    total_overlap: float  # of the true positives


class Pool:
    def __init__(self, shards: Sequence[ShardOutcomes]) -> None:
        self.shards, self.protocol = shards, PROTOCOLS[shards[0].protocol]
        self.image_ids, self.image_rows = join_shard_images(shards)
        self.described, self.class_rows = join_shard_classes([shard.described for shard in shards])
        self.classes = len(self.described.class_names)
        self.support = {name: self._support(name) for name in shards[0].passes}

    def _support(self, name: str) -> NDArray[np.float64]:
        return self.by_class(lambda shard: shard.passes[name].support)

    def by_class(self, values: Callable[[ShardOutcomes], NDArray[Any]]) -> NDArray[np.float64]:
        """The sums of what each shard has for each of its classes."""
        every = np.concatenate(list(map(values, self.shards)))
        return np.bincount(np.concatenate(self.class_rows), every, self.classes).astype(np.float64)

    @cached_property
    def scores(self) -> dict[str, ClassScores]:
        """For each use of a pass."""
        ranges: list[list[tuple[int, int, int]]] = [[] for _ in range(self.classes)]
        for number, (shard, rows) in enumerate(zip(self.shards, self.class_rows, strict=True)):
            for row, low, high in zip(rows, shard.start.tolist(), shard.start[1:].tolist(), strict=False):
                ranges[row].append((number, low, high))
        scored = [self._score_class(row, own) for row, own in enumerate(ranges)]
        return {
            name: ClassScores(*map(np.vstack, zip(*(each[name] for each in scored), strict=True)))
            for name in self.support
        }

    def _score_class(self, row: int, ranges: list[tuple[int, int, int]]) -> dict[str, ClassScores]:
        parts = [(self.shards[number], low, high) for number, low, high in ranges]
        score = np.concatenate([shard.score[low:high] for shard, low, high in parts])
        image = [self.image_rows[n][self.shards[n].image[low:high]] for n, low, high in ranges]
        by_image = by_id = _ranked(score, np.concatenate(image))
        if self.protocol.ties_in_file_order:
            by_id = _ranked(score, np.concatenate([self._ids(*each) for each in ranges]))

        def scored(name: str) -> ClassScores:
            true, false = map(
                np.concatenate, zip(*(s.lane_masks(name, *rows) for s, *rows in parts), strict=True)
            )
            order, rules = (by_image, COCO) if name in _BY_COCO else (by_id, self.protocol)
            ranking = Ranking.of(order, true, false, self.shards[0].passes[name].lanes)
            return ranking.score(_ONE_IMAGE, self.support[name][row : row + 1], rules.recall_points)

        done = dict(
            zip(distinct := sorted(set(self._scored_as.values())), in_parallel(scored, distinct), strict=True)
        )
        return {name: done[same] for name, same in self._scored_as.items()}

    @cached_property
    def _scored_as(self) -> dict[str, str]:
        """For each use, the first that has the same pass in every shard and is scored by the same rules."""
        first: dict[Any, str] = {}
        rules = {name: name in _BY_COCO or self.protocol == COCO for name in self.support}
        return {
            name: first.setdefault((rules[name], *(shard.passes[name].bit for shard in self.shards)), name)
            for name in self.support
        }

    def _ids(self, number: int, low: int, high: int) -> NDArray[Any]:
        """Predictions without ids of their own rank as if the shards were one list."""
        shard = self.shards[number]
        assert shard.id is not None
        return (
            shard.id[low:high] if shard.has_own_ids else shard.id[low:high].astype(np.int64) + (number << 32)
        )

    def sorted_scores(self, floors: Floors) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The ascending scores of the true positives and of the false positives."""

        def gathered(outcome: int) -> NDArray[np.float64]:
            # Room for all is only reserved, whereas joining parts would hold every score twice.
            scores, filled = np.empty(sum(len(shard.score) for shard in self.shards)), 0
            for number, shard in enumerate(self.shards):
                own = shard.score[self._at(number, floors)[outcome]]
                scores[filled : filled + len(own)] = own
                filled += len(own)
            scores[:filled].sort()
            return scores[:filled]

        return gathered(0), gathered(1)

    def counts(self, floors: Floors, iou_threshold: float) -> Counts:
        by_class = {name: np.zeros(self.classes, np.int64) for name in ("tp", "fp")}
        by_image = {name: np.zeros(len(self.image_ids), np.int64) for name in ("tp", "fp", "fn")}
        confused, total_overlap = [], 0.0
        for number, (shard, images) in enumerate(zip(self.shards, self.image_rows, strict=True)):
            tp, fp, label = self._at(number, floors)
            for name, rows in (("tp", tp), ("fp", fp)):
                by_class[name] += np.bincount(label[rows], minlength=self.classes)
                by_image[name][images] = np.bincount(shard.image[rows], minlength=len(images))
            by_image["fn"][images] = shard.objects_per_image - by_image["tp"][images]
            total_overlap += shard.overlap[tp[shard.listed[shard.passes["point"].true & 1 != 0]]].sum()
            mixups = shard.mixups
            truth = self.class_rows[number][mixups.label]
            sides = mixups.query.astype(np.int32), mixups.target.astype(np.int32)
            candidates = Overlaps(*sides, mixups.overlap, len(mixups.prediction), len(truth))
            pairs = pair_leftovers(
                candidates, fp[mixups.prediction], mixups.found_at >= floors[truth], iou_threshold
            )
            confused.append([truth[pairs.target], label[mixups.prediction[pairs.query]]])
        by_class["fn"] = self.support["point"].astype(np.int64) - by_class["tp"]
        return Counts(by_class, by_image, np.hstack(confused), total_overlap)

    def _at(self, number: int, floors: Floors) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Returns (is a true positive, is a false positive, class) for each of a shard's predictions."""
        shard = self.shards[number]
        label = np.repeat(self.class_rows[number], np.diff(shard.start))
        active = shard.score >= floors[label]
        true, false = shard.lane_masks("point", 0, len(label))
        return active & (true & 1 != 0), active & (false & 1 != 0), label


def _ranked(score: NDArray[Any], tie_breaker: NDArray[Any]) -> ClassOrder:
    rows = np.argsort(tie_breaker, kind="stable")
    rows = rows[by_descending_score(score[rows])]
    return ClassOrder(rows, np.array([0, len(rows)]), np.zeros(len(rows), np.int32))
