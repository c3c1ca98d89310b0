"""What a worker does with a shard: read it, match it, and keep only what ranking needs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.loading import bulk_parsing
from detviz.analysis.errors.confusion import across_classes
from detviz.analysis.metrics.benchmarks import RECALL_CAPS, hits_within, in_size_range
from detviz.analysis.slices.sizes import in_relative_sizes
from detviz.data.annotations import Annotations
from detviz.data.invalid_boxes import fault_counts
from detviz.data.tables import EvaluationData, Provenance
from detviz.errors import InputError
from detviz.evaluation.options import Options
from detviz.evaluation.stages import Prepared, prepare, read_sides
from detviz.matching.impossible_boxes import lies_outside
from detviz.matching.matches import Matching
from detviz.matching.operating_point import Assignment
from detviz.matching.protocols import COCO
from detviz.training.shards.outcomes import Mixups, PassOutcomes, ShardOutcomes, narrowed
from detviz.training.shards.parquet import ParquetSlice
from detviz.training.shards.rulings import Ruling, ShardEvidence

__all__ = ["Shard", "match_shard", "take_from_shard"]


@dataclass(frozen=True, eq=False)
class Shard:
    number: int  # from 1, for messages
    ground_truth: Any
    predictions: Any
    options: Options
    excerpt_size: int  # in images
    ruling: Ruling = Ruling()  # noqa: RUF009

    def prepared(self) -> tuple[Prepared, bool, ShardEvidence]:
        """Returns the shard's data, whether its predictions came with ids, and what the caller must judge."""
        sides = [
            side.read() if isinstance(side, ParquetSlice) else side
            for side in (self.ground_truth, self.predictions)
        ]
        try:
            truth, predicted = read_sides(sides[0], sides[1], self.options)
            if isinstance(self.predictions, ParquetSlice):
                predicted = _numbered(
                    replace(predicted, name=self.predictions.path.stem), sides[1].index.to_numpy()
                )
            del sides
            evidence = ShardEvidence(self.ruling, self.excerpt_size)
            with bulk_parsing():
                predicted = replace(evidence.scaled(predicted), tolerates_faults=True)
                prepared = prepare(truth, predicted, self.options, doctor=evidence.examine)
        except InputError as error:
            raise InputError(f"Shard {self.number}: ", error) from error
        data = replace(prepared.data, sizes_in_doubt=self.ruling.sizes_in_doubt)
        outside = lies_outside(data.objects.xywh, data.images.size[data.objects.image])
        evidence.outside = int(outside.sum()), len(outside)
        evidence.faults = fault_counts(predicted, evidence.used.box_format or predicted.box_format)
        return prepared._replace(data=data), predicted.boxes.id is not None, evidence


def take_from_shard(shard: Shard, rows: NDArray[np.intp]) -> EvaluationData:
    """These of its images, with all their boxes."""
    return _detached(shard.prepared()[0].data, rows)


def match_shard(shard: Shard) -> ShardOutcomes:
    prepared, has_ids, evidence = shard.prepared()
    matching = Matching.of(prepared.data, prepared.settings)
    assignment, coco = Assignment(matching, shard.options.iou_threshold), matching.under(COCO)
    order, predictions = matching.measured.ranks().by_class, matching.predictions
    passes, index = _passes(assignment, coco)
    outcomes = [each.outcomes(thresholds, in_range=in_range) for each, thresholds, in_range in passes]
    always_false, is_listed = np.zeros(len(predictions), np.uint16), np.zeros(len(predictions), bool)
    for bit, each in enumerate(outcomes):
        in_all = each.false == (1 << each.matches.lanes) - 1
        always_false |= in_all.astype(np.uint16) << np.uint16(bit)
        is_listed |= ((each.true | each.false) != 0) & ~in_all
    listed = np.flatnonzero(is_listed[order.rows])
    rows, objects = order.rows[listed], matching.objects
    by_pass = [
        PassOutcomes(
            bit,
            each.matches.lanes,
            each.true[rows],
            each.false[rows],
            np.bincount(owner.objects.label[each.regular], minlength=matching.classes),
        )
        for bit, (each, (owner, *_)) in enumerate(zip(outcomes, passes, strict=True))
    ]
    assert predictions.id is not None
    return ShardOutcomes(
        described=_detached(matching.data, np.arange(0)),
        evidence=evidence,
        image_ids=matching.data.image_ids,
        file_names=matching.data.images.file_name,
        tags=matching.data.tags,
        model=prepared.model,
        protocol=prepared.settings.protocol.name,
        cap=matching.cap,
        drops_predictions=not matching.kept.all(),
        start=order.start,
        score=narrowed(matching.score[order.rows]),
        image=narrowed(order.image),
        id=narrowed(predictions.id[order.rows]) if matching.protocol.ties_in_file_order else None,
        has_own_ids=has_ids,
        always_false=always_false[order.rows],
        listed=narrowed(listed),
        overlap=assignment.object_of.overlap[rows[assignment.true[rows]]],
        passes={name: by_pass[number] for name, number in index.items()},
        hits_within={
            cap: hits_within(cap, coco, outcomes[index["coco"]].matches.hit) for cap in RECALL_CAPS.values()
        },
        objects_per_image=narrowed(np.bincount(objects.image[matching.regular], minlength=matching.images)),
        mixups=_mixups(
            assignment, order.rows, has_one_confidence=not isinstance(shard.options.confidence, dict)
        ),
    )


def _passes(assignment: Assignment, coco: Matching) -> tuple[list[tuple[Matching, Any, Any]], dict[str, int]]:
    """The runs of the matcher that the tables need, and for each use its place among them."""
    matching = assignment.matching
    own = matching.protocol.thresholds
    point = own if assignment.iou_threshold == own[0] else (assignment.iou_threshold,)
    of_all_sizes = {
        "map": (matching, own),
        "by_iou": (matching, COCO.thresholds),
        "point": (matching, point),
        "coco": (coco, COCO.thresholds),
    }
    distinct = list(dict.fromkeys(of_all_sizes.values()))
    by_size = {size: (matching, own, in_range) for size, in_range in in_relative_sizes(matching).items()}
    by_size |= {
        size.name: (coco, COCO.thresholds, in_size_range(coco, size)) for size in coco.protocol.size_ranges
    }
    index = {name: distinct.index(run) for name, run in of_all_sizes.items()}
    index |= {name: number for number, name in enumerate(by_size, len(distinct))}
    return [*((*run, None) for run in distinct), *by_size.values()], index


def _mixups(assignment: Assignment, order: NDArray[np.int64], *, has_one_confidence: bool) -> Mixups:
    matching, pairs = assignment.matching, across_classes(assignment)
    found_at = np.full(len(matching.objects), -1.0)
    found_at[assignment.object_of.row[assignment.true]] = matching.score[assignment.true]
    if has_one_confidence:  # then a prediction that scores no higher is never kept while the object is missed
        pairs = pairs.where(matching.score[pairs.query] > found_at[pairs.target])
    (queries, query), (targets, target) = (
        np.unique(rows, return_inverse=True) for rows in (pairs.query, pairs.target)
    )
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order))
    return Mixups(
        narrowed(query),
        narrowed(target),
        pairs.value,
        narrowed(place[queries]),
        narrowed(matching.objects.label[targets]),
        narrowed(found_at[targets]),
    )


def _numbered(predicted: Annotations, places: NDArray[np.int64]) -> Annotations:
    """With their places in the whole file as ids, by which VOC ranks equal scores."""
    boxes = predicted.boxes
    if boxes.id is not None or boxes.position is None:
        return predicted
    return replace(predicted, boxes=replace(boxes, id=places[boxes.position]))


def _detached(data: EvaluationData, rows: NDArray[np.intp]) -> EvaluationData:
    """These images, without the way back to the shard's source, which holds only a part of the whole."""
    data = replace(data, truth_source=Provenance(data.truth_source.format), prediction_source=Provenance())
    return data.take_images(rows)
