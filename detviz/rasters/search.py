"""The search for the NMS and score thresholds that give the best RF1."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.display import Displayable
from detviz.data.joining.input_pair import Conventions
from detviz.errors import InputError, a_few
from detviz.rasters.inputs.reading import read_sites
from detviz.rasters.inputs.sites import LabelledRaster, Site, notices_of, raster_index, site_named
from detviz.rasters.jobs import run_jobs
from detviz.rasters.metrics.rf1 import MEASURES, measures, over_rasters
from detviz.rasters.reports import merged_report
from detviz.rasters.settings import Choice, checked_grid, describe_iou
from detviz.rasters.suppression.nms import survivors
from detviz.results.report import Report
from detviz.results.tables import table

__all__ = ["NmsSearch", "search_nms"]

TIE = 1e-12  # RF1 values this close differ only by the order of their sums


def search_nms(
    ground_truth: Any,
    tile_predictions: Any,
    tiles: Any,
    *,
    iou_thresholds: Any = 0.75,
    nms_thresholds: Any = None,
    score_thresholds: Any = None,
    area_of_interest: Any = None,
    executor: Executor | None = None,
    nms: str = "iou",
    edge_band: float = 0.05,
    edge_rule: str = "covered",
    per_class: bool = True,
    score_weights: Any = None,
    score_mean: str = "geometric",
    geometry: str = "auto",
    images: Any = None,
    box_format: str | None = None,
    class_map: Any = None,
) -> "NmsSearch":
    """Score every pair of an NMS threshold and a score threshold on validation rasters.

    `iou_thresholds` is a number, a list or "50:95". Each grid defaults to 0.05, 0.10, ..., 1. For several
    data sets, pass the inputs as dicts by data set name. The other options are those of `merge_tiles`.
    """
    choice = Choice(
        iou_thresholds=iou_thresholds,
        nms=nms,
        edge_band=edge_band,
        edge_rule=edge_rule,
        per_class=per_class,
        score_weights=score_weights,
        score_mean=score_mean,
        geometry=geometry,
    )
    grid = checked_grid(nms_thresholds, "nms_thresholds"), checked_grid(score_thresholds, "score_thresholds")
    with read_sites(
        ground_truth,
        tile_predictions,
        tiles,
        choice,
        area_of_interest=area_of_interest,
        images=images,
        reading=Conventions.checked(box_format, None, class_map),
    ) as (sites, choice):
        rasters = [raster for site in sites for raster in site.rasters]
        jobs = [(raster.name, partial(_count_grid, raster, choice, *grid)) for raster in rasters]
        return NmsSearch(sites, choice, *grid, np.array(run_jobs(jobs, executor)))


class NmsSearch(Displayable):
    """RF1 over a grid of thresholds. In a notebook it shows as a heat map."""

    _widget_class = "rasters.search.SearchWidget"

    def __init__(
        self,
        sites: list[Site],
        choice: Choice,
        nms_thresholds: NDArray[np.float64],
        score_thresholds: NDArray[np.float64],
        counts: NDArray[np.int64],  # (rasters, NMS thresholds, tp fp fn, score thresholds, IoU thresholds)
    ) -> None:
        self.sites, self.counts, self._measured = sites, counts, measures(counts)
        self.nms_thresholds, self.score_thresholds = nms_thresholds, score_thresholds
        cells = self.table
        if cells["f1"].isna().all():
            raise InputError("No raster has an object that counts, so there is no RF1 to search for.")
        tied = cells[cells["f1"] >= cells["f1"].max() - TIE]
        best = tied.sort_values(["score_threshold", "nms_threshold"], ascending=[False, True]).iloc[0]
        found = ("nms_threshold", "score_threshold", "precision", "recall", "f1")
        self.best: Choice = replace(choice, **{name: float(best[name]) for name in found})  # type: ignore[arg-type]

    def __repr__(self) -> str:
        best = self.best
        return (
            f"<NmsSearch: RF1 {best.f1:.3f} at IoU {describe_iou(best.iou_thresholds)}, with "
            f"nms_threshold={best.nms_threshold:g} and score_threshold={best.score_threshold:g}>"
        )

    @property
    def notices(self) -> list[str]:
        """What was skipped or assumed."""
        return notices_of(self.sites)

    @table
    def table(self) -> pd.DataFrame:
        """One row per cell. Rates are weighted by the rasters' objects; counts are sums."""
        cells = pd.MultiIndex.from_product(
            [self.nms_thresholds.tolist(), self.score_thresholds.tolist()],
            names=["nms_threshold", "score_threshold"],
        )
        values = pd.DataFrame(over_rasters(self._measured).reshape(len(cells), -1), cells, list(MEASURES))
        return values[["precision", "recall", "f1", "tp", "fp", "fn"]].reset_index()

    def per_raster(
        self, nms_threshold: float | None = None, score_threshold: float | None = None
    ) -> pd.DataFrame:
        """One cell, by default the best, raster by raster."""
        row, column = self.cell(nms_threshold, score_threshold)
        values = pd.DataFrame(self._measured[:, row, column], raster_index(self.sites), list(MEASURES))
        return values.astype({"objects": int})

    def report(
        self,
        nms_threshold: float | None = None,
        score_threshold: float | None = None,
        *,
        dataset: str | None = None,
        iou_threshold: float | None = None,
    ) -> Report:
        """The full report of one cell, by default the best, at the lowest IoU threshold of the search."""
        row, column = self.cell(nms_threshold, score_threshold)
        choice = replace(
            self.best, nms_threshold=self.nms_thresholds[row], score_threshold=self.score_thresholds[column]
        )
        return merged_report([site_named(self.sites, dataset)], choice, iou_threshold)

    def cell(
        self, nms_threshold: float | None = None, score_threshold: float | None = None
    ) -> tuple[int, int]:
        """The positions of two thresholds in the grid; by default, of the best."""

        def position(name: str, wanted: float | None, axis: NDArray[np.float64]) -> int:
            at = np.flatnonzero(np.isclose(axis, self.best[name] if wanted is None else wanted, 0, 1e-9))
            if not at.size:
                raise InputError(
                    f"{name}={wanted!r} was not searched. Choose from: {a_few(axis.tolist(), 20)}."
                )
            return int(at[0])

        return (
            position("nms_threshold", nms_threshold, self.nms_thresholds),
            position("score_threshold", score_threshold, self.score_thresholds),
        )


def _count_grid(
    raster: LabelledRaster,
    choice: Choice,
    nms_thresholds: NDArray[np.float64],
    score_thresholds: NDArray[np.float64],
) -> NDArray[np.int64]:
    """(NMS thresholds, 3, score thresholds, IoU thresholds), from one NMS and one matching per row."""
    objects = raster.counted_objects()
    ranked = raster.predictions.ranked(replace(choice, score_threshold=score_thresholds[0]))
    rows, scored, scorer = [], None, None
    for left, alive in survivors(ranked, choice, nms_thresholds):
        if scorer is None or left is not scored:
            scored, scorer = left, raster.scorer(objects, left, choice)
        rows.append(scorer.count(alive, score_thresholds))
    return np.array(rows)
