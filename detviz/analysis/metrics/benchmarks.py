"""A protocol's own table of scores, as its evaluator prints it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.threads import in_parallel
from detviz.analysis.metrics.average_precision import AT_50, AT_75
from detviz.analysis.ratios import mean_of_defined, ratio
from detviz.data.tables import EvaluationData
from detviz.engine.matcher import lanes_set
from detviz.engine.precision import ClassScores
from detviz.matching.matches import InRange, Matching, Pass
from detviz.matching.protocols import Protocol, SizeRange, own_protocols
from detviz.matching.scopes import Scope

__all__ = ["RECALL_CAPS", "benchmark_scores", "hits_within", "in_size_range", "protocol_stats", "stats_table"]

RECALL_CAPS = {"AR1": 1, "AR10": 10}
RECALL_LANES = {"AR50": AT_50, "AR75": AT_75}


@cached
def protocol_stats(matching: Matching, scope: Scope, protocol: Protocol) -> pd.Series:
    """By that protocol's rules and cap, whatever those of the evaluation are."""
    matching = matching.under(protocol)
    passes = _passes(matching)

    def recall_within(cap: int) -> NDArray[np.float64]:
        matches = passes[0].matches
        return ratio(
            hits_within(cap, matching, matches.hit, scope), passes[0].support(scope.weights) * matches.lanes
        )

    scores = in_parallel(lambda scored: scored.score(scope.weights), passes, rows=len(matching.score))
    return stats_table(matching.protocol, matching.data, scores, recall_within)


def stats_table(
    protocol: Protocol,
    data: EvaluationData,
    scores: list[ClassScores],
    recall_within: Callable[[int], NDArray[np.float64]],
) -> pd.Series:
    """From the scores over all sizes and then in each size range, and each class's recall under a cap."""
    overall, *sizes = scores
    if not sizes:
        return pd.Series({"mAP": mean_of_defined(overall.ap)})
    by_size = {size.name: scores for size, scores in zip(protocol.size_ranges, sizes, strict=True)}
    frequency = data.class_fields.get("frequency", np.full(len(data.class_names), None))
    within = f"@{protocol.cap.limit}" if protocol.cap and not protocol.cap.per_class else ""

    def recall(name: str) -> NDArray[np.float64]:
        if name in RECALL_CAPS:
            return recall_within(RECALL_CAPS[name])
        return overall.recall[:, RECALL_LANES.get(name, slice(None))]

    values = {
        "AP": overall.ap,
        "AP50": overall.ap[:, AT_50],
        "AP75": overall.ap[:, AT_75],
        **{f"AP{size}": scores.ap for size, scores in by_size.items()},
        **{f"AP{group}": overall.ap[frequency.astype(str) == group] for group in protocol.frequency_groups},
        **{name + within: recall(name) for name in protocol.recalls},
        **{f"AR{size}{within}": scores.recall for size, scores in by_size.items()},
    }
    return pd.Series({name: mean_of_defined(per_class) for name, per_class in values.items()})


def benchmark_scores(matching: Matching, scope: Scope) -> dict[str, float]:
    """By title, the headline score of each other benchmark whose format the ground truth has."""
    protocols = own_protocols(matching.data.truth_source.format)
    others = [protocol for protocol in protocols if protocol.name != matching.protocol.name]
    return {protocol.title: float(protocol_stats(matching, scope, protocol).iloc[0]) for protocol in others}


@cached
def _passes(matching: Matching) -> list[Pass]:
    """All sizes, then each of the protocol's size ranges."""

    def run(size: SizeRange | None) -> Pass:
        if size is None:
            return matching.map_pass()
        return matching.run(matching.protocol.thresholds, in_range=in_size_range(matching, size))

    return in_parallel(run, [None, *matching.protocol.size_ranges], rows=len(matching.score))


def in_size_range(matching: Matching, size: SizeRange) -> InRange:
    areas = matching.objects.coco_area, matching.predictions.coco_area
    objects, predictions = ((area >= size.low) & (area <= size.high) for area in areas)
    return objects, predictions


def hits_within(
    cap: int, matching: Matching, hit: NDArray[np.uint16], scope: Scope | None = None
) -> NDArray[Any]:
    """Per class, the hits at all thresholds together, with `cap` predictions per image and class."""
    predictions, rows = matching.predictions, np.flatnonzero((hit != 0) & (matching.place_in_class < cap))
    rows = rows if scope is None else scope.select(rows, predictions.image)
    return np.bincount(predictions.label[rows], lanes_set(hit[rows]), matching.classes)
