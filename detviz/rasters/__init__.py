"""Large rasters that are predicted tile by tile: merging, the search for thresholds, and the benchmark."""

from typing import TYPE_CHECKING

from detviz._support.lazy import lazy_names
from detviz.rasters.benchmarking import benchmark
from detviz.rasters.export import to_geopackage
from detviz.rasters.merging import merge_tiles
from detviz.rasters.result import Benchmark, over_seeds
from detviz.rasters.search import NmsSearch, search_nms
from detviz.rasters.settings import Choice

if TYPE_CHECKING:
    from detviz.demo.forest.tiles import SyntheticRasters, synthetic

__all__ = [
    "Benchmark",
    "Choice",
    "NmsSearch",
    "SyntheticRasters",
    "benchmark",
    "merge_tiles",
    "over_seeds",
    "search_nms",
    "synthetic",
    "to_geopackage",
]
__getattr__ = lazy_names(__name__, dict.fromkeys(("SyntheticRasters", "synthetic"), "demo.forest.tiles"))
