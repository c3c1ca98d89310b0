"""A protocol's own table of scores, as its evaluator prints it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.threads import in_parallel
from detviz.analysis.metrics.average_precision import AT_50, AT_75
from detviz.analysis.ratios import mean_of_defined, ratio
from detviz.engine.matcher import lanes_set
from detviz.matching.matches import Matching, Pass
from detviz.matching.protocols import Protocol, SizeRange, own_protocols
from detviz.matching.scopes import Scope

__all__ = ["benchmark_scores", "protocol_stats"]

RECALL_LANES = {"AR50": AT_50, "AR75": AT_75}


@cached
def protocol_stats(matching: Matching, scope: Scope, protocol: Protocol) -> pd.Series:
    """By that protocol's rules and cap, whatever those of the evaluation are."""
    matching = matching.under(protocol)
    protocol, passes = matching.protocol, _passes(matching)
    overall, *sizes = in_parallel(lambda scored: scored.score(scope.weights), passes)
    if not sizes:
        return pd.Series({"mAP": mean_of_defined(overall.ap)})
    by_size = {size.name: scores for size, scores in zip(protocol.size_ranges, sizes, strict=True)}
    frequency = matching.data.class_fields.get("frequency", np.full(matching.classes, None))
    within = f"@{protocol.cap.limit}" if protocol.cap and not protocol.cap.per_class else ""

    def recall(name: str) -> NDArray[np.float64]:
        if name in ("AR1", "AR10"):
            return _recall_within(int(name[2:]), matching, passes[0], scope)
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
    areas = matching.objects.coco_area, matching.predictions.coco_area

    def run(size: SizeRange | None) -> Pass:
        if size is None:
            return matching.map_pass()
        objects, predictions = ((area >= size.low) & (area <= size.high) for area in areas)
        return matching.run(matching.protocol.thresholds, in_range=(objects, predictions))

    return in_parallel(run, [None, *matching.protocol.size_ranges])


def _recall_within(cap: int, matching: Matching, scored: Pass, scope: Scope) -> NDArray[np.float64]:
    """Per class, the mean recall over thresholds with `cap` predictions per image and class."""
    hit, predictions = scored.matches.hit, matching.predictions
    rows = scope.select(np.flatnonzero((hit != 0) & (matching.place_in_class < cap)), predictions.image)
    found = np.bincount(predictions.label[rows], lanes_set(hit[rows]), matching.classes)
    return ratio(found, scored.support(scope.weights) * scored.matches.lanes)
