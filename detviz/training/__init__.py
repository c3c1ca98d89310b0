"""Evaluating batch by batch inside a training loop, or shard by shard on many machines."""

from typing import TYPE_CHECKING

from detviz._support.lazy import lazy_names

if TYPE_CHECKING:
    from detviz.training.adapters.hugging_face import TrainerMetrics
    from detviz.training.adapters.torch_metric import MeanAveragePrecision
    from detviz.training.adapters.yolo import UltralyticsCallback
    from detviz.training.shards.parquet import parquet_shards

__all__ = ["MeanAveragePrecision", "TrainerMetrics", "UltralyticsCallback", "parquet_shards"]

# Each adapter imports its framework, so none is loaded before it is used.
_HOMES = {
    "MeanAveragePrecision": "training.adapters.torch_metric",
    "TrainerMetrics": "training.adapters.hugging_face",
    "UltralyticsCallback": "training.adapters.yolo",
    "parquet_shards": "training.shards.parquet",
}

__getattr__ = lazy_names(__name__, _HOMES)
