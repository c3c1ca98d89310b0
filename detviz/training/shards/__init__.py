"""`evaluate_shards`: exact scores for more predictions than one machine holds."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

from detviz.errors import InputError
from detviz.evaluation import checked_options
from detviz.training.shards.joining import check_alike, check_apart
from detviz.training.shards.result import ShardedReport
from detviz.training.shards.rulings import rule
from detviz.training.shards.running import run_all
from detviz.training.shards.worker import Shard, match_shard

__all__ = ["evaluate_shards"]

EXCERPTS = 600  # images from all shards together, from which the input doctor draws its sample


def evaluate_shards(
    shards: Iterable[tuple[Any, Any]], executor: Executor | None = None, **options: Any
) -> ShardedReport:
    """Score a data set in parts, with the same result as `evaluate` on the whole.

    Workers read and match their own shards, and send back only what ranking needs.

    Args:
        shards: Pairs of ground truth and predictions, each as for `evaluate`, on separate images. Paths must
            hold on the workers. `detviz.training.parquet_shards` cuts two Parquet files into such pairs.
        executor: Any `concurrent.futures.Executor`, such as Dask's `client.get_executor()`. By default the
            shards are scored in this process, one at a time.
        **options: Those of `evaluate`.

    Raises:
        InputError: A shard cannot be evaluated, or two share an image or disagree on classes.
    """
    checked, pairs = checked_options(options), list(shards)
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError("shards must be one or more pairs of ground truth and predictions.")
    if not (executor is None or isinstance(executor, Executor)):
        raise InputError(
            f"executor must be a concurrent.futures.Executor; got a {type(executor).__name__}. "
            "For Dask, give client.get_executor()."
        )
    size = max(EXCERPTS // len(pairs), 1)
    parts = [Shard(number, truth, found, checked, size) for number, (truth, found) in enumerate(pairs, 1)]
    outcomes = run_all([partial(match_shard, shard) for shard in parts], executor)

    def match_again(rows: list[int]) -> None:
        again = run_all([partial(match_shard, parts[row]) for row in rows], executor)
        for row, each in zip(rows, again, strict=True):
            outcomes[row] = each

    check_alike(outcomes)
    check_apart(outcomes)
    rulings, notices = rule([each.evidence for each in outcomes])
    parts = [replace(shard, ruling=ruling) for shard, ruling in zip(parts, rulings, strict=True)]
    match_again([row for row, each in enumerate(outcomes) if not each.evidence.follows(rulings[row])])
    if any(each.cap is None for each in outcomes):
        # One crowded image lifts an "auto" cap for the whole data set.
        uncapped = replace(checked, settings=replace(checked.settings, max_detections=None))
        parts = [replace(shard, options=uncapped) for shard in parts]
        match_again([row for row, each in enumerate(outcomes) if each.drops_predictions])
    return ShardedReport(parts, outcomes, notices)
