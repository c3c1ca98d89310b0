"""The result of a benchmark, for one trained model or for several training seeds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.display import Displayable
from detviz._support.files import PathLike, check_replaceable
from detviz._support.spreadsheets import write_csv
from detviz.analysis.ratios import ratio
from detviz.data.tables import Boxes
from detviz.errors import ComparisonError, InputError, unknown_name
from detviz.rasters.inputs.sites import Site, notices_of, raster_index, site_named
from detviz.rasters.metrics.rf1 import MEASURES, SIZES, measures, over_rasters
from detviz.rasters.metrics.tile_level import TILE_SCORES
from detviz.rasters.reports import merged_report
from detviz.rasters.settings import Choice, describe_iou
from detviz.results.report import Report
from detviz.results.tables import table

__all__ = ["ALL", "SCORES", "Benchmark", "Run", "over_seeds"]

ALL = "(all)"
SCORES = (*TILE_SCORES, "precision", "recall", "f1")


@dataclass(frozen=True, eq=False)
class Run:
    """The scores of one trained model on every data set."""

    sites: list[Site]
    choice: Choice
    counts: NDArray[np.int64]  # (rasters, all sizes and then each, tp fp fn, 1, IoU thresholds)
    tile_reports: list[Report]  # per site
    tile_scores: list[pd.DataFrame]

    @cached_property
    def measured(self) -> NDArray[np.float64]:
        """(rasters, all sizes and then each, MEASURES)."""
        return measures(self.counts)[:, :, 0]

    def tiles(self) -> pd.DataFrame:
        rows = pd.DataFrame([scores.loc["all"] for scores in self.tile_scores]).astype({"objects": int})
        rows.insert(0, "tiles", [report.view.matching.images for report in self.tile_reports])
        return rows.set_axis(pd.Index([site.name for site in self.sites], name="dataset"))

    def rasters(self) -> pd.DataFrame:
        return pd.DataFrame(self.measured[:, 0], raster_index(self.sites), list(MEASURES)).astype(
            {"objects": int}
        )

    def levels(self) -> pd.DataFrame:
        """Both levels side by side, by data set and size."""
        ends = np.cumsum([len(site.rasters) for site in self.sites])
        names, parts = [site.name for site in self.sites], np.split(self.measured, ends[:-1])
        tile_level = np.array(self.tile_scores)
        blocks = dict(zip(names, zip(parts, tile_level[:, :, 1:], strict=True), strict=True))
        if len(names) > 1:
            weights = tile_level[:, :, :1]
            blocks[ALL] = (
                self.measured,
                ratio(np.nansum(tile_level[:, :, 1:] * weights, axis=0), weights.sum(axis=0)),
            )
        values = np.vstack([np.hstack([over_rasters(rasters), tiles]) for rasters, tiles in blocks.values()])
        index = pd.MultiIndex.from_product([list(blocks), ["all", *SIZES]], names=["dataset", "size"])
        return pd.DataFrame(values, index, [*MEASURES, *TILE_SCORES]).astype({"objects": int})


class Benchmark(Displayable):
    """Tile-level mAP and mAR beside raster-level precision, recall and RF1 (`f1`).

    With several seeds, `summary` and `sizes` hold means and deviations, and the others a row per seed.
    """

    _widget_class = "rasters.benchmark.BenchmarkWidget"

    def __init__(self, runs: dict[Any, Run]) -> None:
        self.runs = runs  # by seed; one without a name is under None

    def __repr__(self) -> str:
        overall = self.summary.iloc[-1]
        return f"<Benchmark: RF1 {overall['f1']:.3f} at IoU {overall['iou']}, tile mAP {overall['map']:.3f}>"

    @property
    def iou_thresholds(self) -> tuple[float, ...]:
        return next(iter(self.runs.values())).choice.iou_thresholds

    @property
    def notices(self) -> list[str]:
        """What was skipped or assumed."""
        said = [notice for run in self.runs.values() for notice in notices_of(run.sites)]
        sites = next(iter(self.runs.values())).sites
        if unknown := sum(np.isnan(raster.pixel_area) for site in sites for raster in site.rasters):
            said.append(
                f"Rasters without a ground resolution ({unknown:,}) are left out of the sizes. Give the "
                "table of tiles a ground_resolution column, in metres per pixel."
            )
        return list(dict.fromkeys(said))

    @table
    def summary(self) -> pd.DataFrame:
        """Both levels by data set, and over all of them weighted by their objects."""
        return self._merged.xs("all", level="size")  # type: ignore[return-value]

    @table
    def sizes(self) -> pd.DataFrame:
        """Both levels by data set and size on the ground."""
        return self._merged.drop(index="all", level="size")

    @table
    def tiles(self) -> pd.DataFrame:
        """mAP and mAR of the unmerged predictions, by data set."""
        return self._by_seed(Run.tiles)

    @table
    def rasters(self) -> pd.DataFrame:
        """Counts and rates of the merged predictions, by raster."""
        return self._by_seed(Run.rasters)

    def to_csv(self, path: PathLike) -> None:
        """Write `summary` and `sizes` as one table. It replaces an earlier one, but no other file."""
        check_replaceable(path, rb"dataset,size,objects,", "an earlier table of a benchmark")
        write_csv(self._merged, path)

    def report(
        self, dataset: str | None = None, *, seed: Any = None, iou_threshold: float | None = None
    ) -> Report:
        """The full report of the merged predictions, by default at the lowest IoU threshold."""
        run = self._run(seed)
        return merged_report([site_named(run.sites, dataset)], run.choice, iou_threshold)

    def tile_report(self, dataset: str | None = None, *, seed: Any = None) -> Report:
        """The full report of the unmerged predictions, with tiles as its images."""
        run = self._run(seed)
        return run.tile_reports[run.sites.index(site_named(run.sites, dataset))]

    @table
    def _merged(self) -> pd.DataFrame:
        levels = pd.concat([run.levels() for run in self.runs.values()])
        seeds = levels.groupby(level=["dataset", "size"], sort=False)
        merged = pd.DataFrame({"objects": seeds["objects"].first(), "iou": describe_iou(self.iou_thresholds)})
        for score in SCORES:
            merged[score] = seeds[score].mean()
            if None not in self.runs:
                merged[f"{score}_std"] = seeds[score].std()
        return merged if None in self.runs else merged.assign(seeds=len(self.runs))

    def _by_seed(self, rows: Any) -> pd.DataFrame:
        tables = {seed: rows(run) for seed, run in self.runs.items()}
        return tables[None] if None in tables else pd.concat(tables, names=["seed"])

    def _run(self, seed: Any) -> Run:
        if seed is not None and seed not in self.runs:
            raise unknown_name("seed", seed, self.runs)
        return next(iter(self.runs.values())) if seed is None else self.runs[seed]


def over_seeds(benchmarks: Any) -> Benchmark:
    """Merge the benchmarks of several training seeds, given as a list or as a dict by seed."""
    by_seed = dict(benchmarks if isinstance(benchmarks, Mapping) else enumerate(benchmarks))
    if not by_seed or not all(isinstance(each, Benchmark) and None in each.runs for each in by_seed.values()):
        raise InputError("over_seeds takes a list, or a dict by seed, of results of rasters.benchmark().")
    runs = {seed: each.runs[None] for seed, each in by_seed.items()}
    (first, expected), *others = ((seed, _terms(run)) for seed, run in runs.items())
    for seed, terms in others:
        if differing := [name for name in terms if terms[name] != expected[name]]:
            raise ComparisonError(
                f"Seeds {first!r} and {seed!r} differ in their {' and '.join(differing)}. "
                "Benchmark every seed on the same tiles, with the same IoU thresholds and geometry."
            )
    return Benchmark(runs)


def _terms(run: Run) -> dict[str, Any]:
    """What seeds must share for their scores to be averaged."""
    labels = [
        (site.name, raster.name, raster.region, _sorted_labels(raster.objects, site.data.class_names))
        for site in run.sites
        for raster in site.rasters
    ]
    return {
        "IoU thresholds": run.choice.iou_thresholds,
        "geometry": run.choice.geometry,
        "rasters or labels": labels,
        "tiles or their labels": run.tiles()[["tiles", "objects"]].to_numpy().tolist(),
    }


def _sorted_labels(objects: Boxes, class_names: NDArray[np.object_]) -> bytes:
    rows = pd.DataFrame(objects.xywh).assign(name=class_names[objects.label], counted=objects.regular)
    return np.sort(pd.util.hash_pandas_object(rows, index=False)).tobytes()
