"""The benchmark: a search's choice applied to test rasters, at tile level and at raster level."""

import os
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz.data.annotations import Annotations
from detviz.data.fields import Fields
from detviz.data.joining.input_pair import Conventions
from detviz.data.joining.selection import POOLED_NAME
from detviz.data.tables import Boxes
from detviz.errors import InputError
from detviz.evaluation import evaluate
from detviz.rasters import shapes
from detviz.rasters.inputs.reading import for_each_site, read_sites
from detviz.rasters.inputs.resolution import check_tile_sizes
from detviz.rasters.inputs.sites import LabelledRaster, Site
from detviz.rasters.jobs import run_jobs
from detviz.rasters.metrics.rf1 import SIZES, size_bins
from detviz.rasters.metrics.tile_level import cut_into_tiles, tile_scores
from detviz.rasters.result import Benchmark, Run
from detviz.rasters.search import NmsSearch
from detviz.rasters.settings import Choice
from detviz.rasters.suppression.nms import suppress
from detviz.rasters.tiles.reading import tile_rows
from detviz.results.report import Report

__all__ = ["benchmark"]


class RasterScores(NamedTuple):
    """One raster's counts, and its share of what is scored tile by tile."""

    counts: NDArray[np.int64]  # (all sizes and then each, 3, 1, IoU thresholds)
    tile_objects: Boxes  # both in tile pixels, within the area of interest
    tile_predictions: Boxes


def benchmark(
    ground_truth: Any,
    tile_predictions: Any,
    tiles: Any,
    best: Any,
    *,
    area_of_interest: Any = None,
    tile_ground_truth: Any = None,
    executor: Executor | None = None,
    images: Any = None,
    box_format: str | None = None,
    class_map: Any = None,
) -> Benchmark:
    """Score test rasters, merged and matched exactly as in the search that found `best`.

    `best` is `search.best` or the file that it saved. Tile-level scores use `tile_ground_truth` if given, and
    otherwise the raster's labels cut into tiles. The inputs are those of `search_nms`.
    """
    tile_truths = for_each_site(tile_ground_truth, tiles, "tile_ground_truth", optional=True)
    with read_sites(
        ground_truth,
        tile_predictions,
        tiles,
        _checked_choice(best),
        area_of_interest=area_of_interest,
        images=images,
        reading=Conventions.checked(box_format, None, class_map),
    ) as (sites, choice):
        return Benchmark({None: _run(sites, choice, tile_truths, executor)})


def _run(sites: list[Site], choice: Choice, tile_truths: list[Any], executor: Executor | None) -> Run:
    jobs = [(raster.name, partial(_score, raster, choice)) for site in sites for raster in site.rasters]
    scored = run_jobs(jobs, executor)
    remaining, reports, scores = iter(scored), [], []
    for site, tile_truth in zip(sites, tile_truths, strict=True):
        own = [next(remaining) for _ in site.rasters]
        reports.append(report := _tile_report(site, own, tile_truth, choice))
        layout = site.layout
        per_tile = np.array([raster.pixel_area for raster in layout.rasters])[layout.raster]
        per_tile *= layout.scale.prod(axis=1)
        rows, _ = tile_rows(report.data.images, layout, "tile_ground_truth")
        check_tile_sizes(report.data.images, layout.tiles.take(rows))
        scores.append(tile_scores(report, per_tile[rows]))
    return Run(sites, choice, np.array([each.counts for each in scored]), reports, scores)


def _checked_choice(best: Any) -> Choice:
    if isinstance(best, NmsSearch):
        return best.best
    if isinstance(best, str | os.PathLike):
        return Choice.load(best)
    if not isinstance(best, Choice):
        raise InputError(
            "best must be a search's .best, the file that it saved, or "
            f"rasters.Choice(nms_threshold=..., score_threshold=..., iou_thresholds=...); got {best!r}."
        )
    return best


def _score(raster: LabelledRaster, choice: Choice) -> RasterScores:
    objects, predictions = raster.counted_objects(), raster.predictions
    merged = suppress(predictions.ranked(choice), choice)
    scorer = raster.scorer(objects, merged, choice)
    object_size, size = (
        size_bins(shapes.areas(side) * raster.pixel_area) for side in (objects, scorer.predictions)
    )
    everything = np.zeros(1)
    counts = [scorer.count(np.ones(len(merged), bool), everything)]
    counts += [scorer.count(size == n, everything, among=object_size == n) for n in range(len(SIZES))]

    unmerged = raster.relabelled(predictions.boxes)
    if raster.region is not None:
        cut, inside = shapes.clipped(predictions.on_raster(unmerged), raster.region)
        unmerged = predictions.on_tiles(cut.take(np.flatnonzero(inside)))
    return RasterScores(
        np.array(counts), predictions.on_tiles(cut_into_tiles(objects, predictions.windows)), unmerged
    )


def _tile_report(site: Site, scored: list[RasterScores], tile_truth: Any, choice: Choice) -> Report:
    tiles = np.sort(np.concatenate([raster.tiles for raster in site.rasters]))

    def on_all_tiles(parts: list[Boxes]) -> Annotations:
        rasters = zip(parts, site.rasters, strict=True)
        boxes = Boxes.concat([replace(part, image=each.tiles[part.image]) for part, each in rasters])
        images = site.layout.tiles.take(tiles)
        names = as_objects([raster.name for raster in site.layout.rasters])
        images = replace(images, fields=Fields(images.fields | {"raster": names[site.layout.raster[tiles]]}))
        boxes = replace(boxes, image=np.searchsorted(tiles, boxes.image).astype(np.int32))
        return Annotations(images, site.classes, boxes, name=f"tiles of {site.name}")

    predicted = on_all_tiles([each.tile_predictions for each in scored])
    truth = on_all_tiles([each.tile_objects for each in scored]) if tile_truth is None else tile_truth
    return evaluate(
        truth,
        predicted,
        geometry=choice.geometry,
        model=site.model,
        images=None if site.layout.tiles.file_name is None else site.layout.folder,
        class_agnostic=site.data.class_names.tolist() == [POOLED_NAME],
        # The input checks ran on both when the site was read.
        box_format="xywh",
        class_map={},
    )
