"""The benchmark: a search's choice applied to test rasters, at tile level and at raster level."""

import os
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.data.dataset import Dataset
from detviz.data.selection import POOLED_NAME
from detviz.data.sides import Reading
from detviz.data.tables import Boxes
from detviz.errors import InputError
from detviz.evaluation import evaluate
from detviz.rasters import shapes
from detviz.rasters.jobs import run_jobs
from detviz.rasters.nms import suppress
from detviz.rasters.placing import stacked
from detviz.rasters.reading import for_each_survey, read_surveys
from detviz.rasters.resolution import check_tile_sizes
from detviz.rasters.result import Benchmark, Run
from detviz.rasters.scoring import SIZES, size_bins
from detviz.rasters.search import NmsSearch
from detviz.rasters.settings import Choice
from detviz.rasters.surveys import LabelledRaster, Survey
from detviz.rasters.tile_level import cut_into_tiles, tile_scores
from detviz.rasters.tiles import tile_rows
from detviz.results.report import Report

__all__ = ["benchmark"]


class Scored(NamedTuple):
    """What one raster's job hands back."""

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
    tile_truths = for_each_survey(tile_ground_truth, tiles, "tile_ground_truth", optional=True)
    with read_surveys(
        ground_truth,
        tile_predictions,
        tiles,
        _checked_choice(best),
        area_of_interest=area_of_interest,
        images=images,
        reading=Reading.checked(box_format, None, class_map),
    ) as (surveys, choice):
        return Benchmark({None: _run(surveys, choice, tile_truths, executor)})


def _run(surveys: list[Survey], choice: Choice, tile_truths: list[Any], executor: Executor | None) -> Run:
    jobs = [(raster.name, partial(_score, raster, choice)) for survey in surveys for raster in survey.rasters]
    scored = run_jobs(jobs, executor)
    remaining, reports, scores = iter(scored), [], []
    for survey, tile_truth in zip(surveys, tile_truths, strict=True):
        own = [next(remaining) for _ in survey.rasters]
        reports.append(report := _tile_report(survey, own, tile_truth, choice))
        layout = survey.layout
        per_tile = np.array([raster.pixel_area for raster in layout.rasters])[layout.raster]
        per_tile *= layout.scale.prod(axis=1)
        rows, _ = tile_rows(report.view.matching.paired.images, layout, "tile_ground_truth")
        check_tile_sizes(report.view.matching.paired.images, layout.tiles.take(rows))
        scores.append(tile_scores(report, per_tile[rows]))
    return Run(surveys, choice, np.array([each.counts for each in scored]), reports, scores)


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


def _score(raster: LabelledRaster, choice: Choice) -> Scored:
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
    return Scored(
        np.array(counts), predictions.on_tiles(cut_into_tiles(objects, predictions.windows)), unmerged
    )


def _tile_report(survey: Survey, scored: list[Scored], tile_truth: Any, choice: Choice) -> Report:
    tiles = np.sort(np.concatenate([raster.tiles for raster in survey.rasters]))

    def on_all_tiles(parts: list[Boxes]) -> Dataset:
        rasters = zip(parts, survey.rasters, strict=True)
        boxes = stacked([replace(part, image=each.tiles[part.image]) for part, each in rasters])
        images = survey.layout.tiles.take(tiles)
        boxes = replace(boxes, image=np.searchsorted(tiles, boxes.image).astype(np.int32))
        return Dataset(images, survey.classes, boxes, name=f"tiles of {survey.name}")

    predicted = on_all_tiles([each.tile_predictions for each in scored])
    truth = on_all_tiles([each.tile_objects for each in scored]) if tile_truth is None else tile_truth
    return evaluate(
        truth,
        predicted,
        geometry=choice.geometry,
        model=survey.model,
        images=None if survey.layout.tiles.file_name is None else survey.layout.folder,
        class_agnostic=survey.paired.class_names.tolist() == [POOLED_NAME],
        # Both were examined, and settled, when the survey was read.
        box_format="xywh",
        class_map={},
    )
