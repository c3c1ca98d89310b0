"""The result of `evaluate_shards`."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import distinct_ids, lookup, plain
from detviz._support.plain_text import printable
from detviz.analysis.errors.confusion import confusion_table
from detviz.analysis.metrics import benchmarks, counts
from detviz.analysis.metrics.average_precision import ap_columns
from detviz.analysis.metrics.calibration import calibration_error
from detviz.analysis.ratios import mean_of_defined, ratio
from detviz.analysis.slices.attributes import SIZES
from detviz.data.fields import Fields
from detviz.data.tables import EvaluationData
from detviz.errors import InputError, a_few
from detviz.matching.confidence import best_f1_confidence, check_named_classes, confidence_in_use
from detviz.matching.matches import Matching
from detviz.matching.protocols import COCO
from detviz.results.report import Report
from detviz.results.tables import table
from detviz.training.shards.joining import on_classes
from detviz.training.shards.outcomes import ShardOutcomes
from detviz.training.shards.pool import Counts, Pool
from detviz.training.shards.running import run_all
from detviz.training.shards.worker import Shard, take_from_shard

__all__ = ["ShardedReport"]

HARDEST = 100  # images


class ShardedReport:
    """The scores of all shards together. Its tables are those of a `Report`, computed on first use."""

    def __init__(
        self, shards: Sequence[Shard], outcomes: Sequence[ShardOutcomes], notices: list[str]
    ) -> None:
        self._shards, self._options, self._notices = shards, shards[0].options, notices
        self._pool = Pool(outcomes)
        self._names = self._pool.described.class_names
        check_named_classes(self._options.confidence, self._names)
        self.model, self.iou_threshold = outcomes[0].model, round(self._options.iou_threshold, 12)

    def __repr__(self) -> str:
        size = f"{len(self._pool.image_ids):,} images in {len(self._shards):,} shards"
        return printable(
            f"<ShardedReport: {self.model} on {size}, mAP {mean_of_defined(self._class_ap['ap']):.3f}>"
        )

    @property
    def confidence(self) -> float | dict[str, float]:
        """The confidence in use: one number, or one per class name."""
        chosen = self._confidence
        return (
            dict(zip(self._names, chosen.tolist(), strict=True)) if isinstance(chosen, np.ndarray) else chosen
        )

    @property
    def notices(self) -> list[str]:
        """What was skipped or assumed in reading each shard."""
        shards: dict[str, list[int]] = {}
        for number, shard in enumerate(self._pool.shards, 1):
            for notice in shard.described.notices:
                shards.setdefault(notice, []).append(number)
        said = [f"Shard{'s' * (len(own) > 1)} {a_few(own)}: {notice}" for notice, own in shards.items()]
        return self._notices + said

    @table
    def summary(self) -> pd.Series:
        """The headline metrics."""
        totals = {name: int(values.sum()) for name, values in self._counts.by_class.items()}
        overall = counts.headlines(
            self._class_ap,
            **totals,
            confidence=self._confidence,
            mean_iou=ratio(self._counts.total_overlap, totals["tp"]),
            confused=self._counts.confused.shape[1],
            calibration=1 - calibration_error(*self._pool.sorted_scores(self._floors)),
        )
        return counts.summary_table(
            overall, {size: mean_of_defined(self._pool.scores[size].ap) for size in SIZES}
        )

    @table
    def coco_stats(self) -> pd.Series:
        """pycocotools' statistics, always by COCO's protocol."""
        pool = self._pool
        protocol = COCO.for_geometry(pool.described.geometry)

        def recall_within(cap: int) -> NDArray[np.float64]:
            hits = pool.by_class(lambda shard: shard.hits_within[cap])
            return ratio(hits, pool.support["coco"] * len(COCO.thresholds))

        scores = [pool.scores[name] for name in ("coco", *(size.name for size in protocol.size_ranges))]
        return benchmarks.stats_table(protocol, pool.described, scores, recall_within).rename("coco_stats")

    @table
    def per_class(self) -> pd.DataFrame:
        """AP, counts and rates by class name."""
        return counts.class_table(self._names, self._class_ap, self._counts.by_class)

    @table
    def per_image(self) -> pd.DataFrame:
        """Counts, rates and tags by image id."""
        shards, order = self._pool.shards, np.argsort(np.concatenate(self._pool.image_rows))

        def joined(columns: Iterable[dict[str, Any]]) -> Fields:
            parts = [
                Fields({k: np.asarray(v, object) for k, v in own.items() if v is not None}) for own in columns
            ]
            return Fields.concat(parts, [len(shard.image_ids) for shard in shards]).take(order)

        names = joined({"file_name": shard.file_names} for shard in shards).get("file_name")
        tags = {tag: pd.Categorical(values) for tag, values in joined(shard.tags for shard in shards).items()}
        return counts.image_table(self._pool.image_ids, names, tags, self._counts.by_image)

    @table
    def confusion(self) -> pd.DataFrame:
        """Counts with true classes as rows and predicted classes as columns."""
        by_class, none = self._counts.by_class, len(self._names)
        matrix = np.zeros((none + 1, none + 1), np.int64)
        np.add.at(matrix, tuple(self._counts.confused), 1)
        matrix[:none, none] = by_class["fn"] - matrix[:none].sum(axis=1)
        matrix[none, :none] = by_class["fp"] - matrix[:, :none].sum(axis=0)
        matrix[np.diag_indices(none)] = by_class["tp"]
        return confusion_table(matrix, self._names)

    def report(self, image_ids: Iterable[Any] | None = None, *, executor: Executor | None = None) -> Report:
        """A full report on these images, at this confidence: by default the 100 with the most errors.

        The shards that hold them are read again: on `executor`, or else in this process.
        """
        pool, wanted = self._pool, self._rows_of(image_ids)
        rows = {n: own for n, each in enumerate(pool.image_rows) if len(own := np.flatnonzero(wanted[each]))}
        tasks = [partial(take_from_shard, self._shards[n], own) for n, own in rows.items()]
        parts = zip(rows, run_all(tasks, executor), strict=True)
        data = EvaluationData.concat(
            [on_classes(part, pool.described, pool.class_rows[n]) for n, part in parts]
        )
        data = data.take_images(
            np.argsort(np.concatenate([pool.image_rows[n][own] for n, own in rows.items()]))
        )
        chosen = "with the most errors" if image_ids is None else "that were chosen"
        notice = f"These scores are of the {wanted.sum():,} images {chosen}, out of {len(wanted):,}."
        data = replace(data, image_ids=pool.image_ids[wanted], notices=(notice,))
        matching = Matching.of(data, replace(self._options.settings, protocol=pool.protocol))
        confidence = "auto" if np.isnan(self._floors).any() else self.confidence
        return Report.of(matching, model=self.model, iou_threshold=self.iou_threshold, confidence=confidence)

    def _rows_of(self, image_ids: Iterable[Any] | None) -> NDArray[np.bool_]:
        known, by_image = self._pool.image_ids, self._counts.by_image
        if image_ids is None:
            rows: Any = np.argsort(-(by_image["fp"] + by_image["fn"]), kind="stable")[:HARDEST]
        else:
            listed = [image_ids] if isinstance(plain(image_ids), str | int) else list(image_ids)
            ids = distinct_ids(listed, "the image id", lambda _: "image_ids")[1]
            if not len(ids) or ((rows := lookup(known, ids)) < 0).any():
                unknown = ids[lookup(known, ids) < 0].tolist()
                raise InputError(f"No shard has the images {a_few(unknown)}. Give ids from per_image.index.")
        return np.isin(np.arange(len(known)), rows)

    @cached_property
    def _class_ap(self) -> dict[str, NDArray[np.float64]]:
        scores = self._pool.scores
        return ap_columns(scores["map"].ap, scores["by_iou"].ap, scores["point"].ap[:, 0])

    @cached_property
    def _confidence(self) -> float | NDArray[np.float64]:
        def best() -> float:
            pool = self._pool
            highest = max(
                (float(shard.score.max()) for shard in pool.shards if len(shard.score)), default=np.nan
            )
            return best_f1_confidence(
                *pool.sorted_scores(np.zeros(pool.classes)), pool.support["point"].sum(), highest
            )

        return confidence_in_use(self._options.confidence, self._names, best)

    @property
    def _floors(self) -> NDArray[np.float64]:
        return np.broadcast_to(self._confidence, len(self._names))

    @cached_property
    def _counts(self) -> Counts:
        return self._pool.counts(self._floors, self._options.iou_threshold)
