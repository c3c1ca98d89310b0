"""`detviz rasters search` and `detviz rasters benchmark`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import detviz
from detviz._support.plain_text import text_table
from detviz.cli import values
from detviz.cli.inputs import BoxFormat, ClassMap, keywords, text_option
from detviz.cli.outputs import OutputOptions, check_output, write
from detviz.cli.terminal import headings, show, show_json, show_notices, working
from detviz.cli.wording import flag
from detviz.errors import InputError

__all__ = ["benchmark", "search"]

BEST_CELLS = 5
RF1 = {"f1": "RF1", "f1_std": "RF1 std"}


@dataclass
class SiteOptions:
    """One or more data sets."""

    files: Annotated[
        list[Path],
        Argument(
            metavar="FILES",
            help="The labels, the tile predictions and the tiles; again for each further data set.",
        ),
    ]
    name: Annotated[list[str] | None, text_option("NAME", "Once per data set, if there are several.")] = None
    area_of_interest: Annotated[
        list[Path] | None, text_option("FILE", "For all data sets, or once for each.")
    ] = None
    images: Annotated[list[Path] | None, text_option("FOLDER", "The raster files; likewise.")] = None
    box_format: BoxFormat = None
    class_map: ClassMap = None

    @property
    def count(self) -> int:
        if len(self.files) % 3:
            raise InputError(
                f"Give three files per data set (labels, tile predictions, tiles); got {len(self.files)}."
            )
        return len(self.files) // 3

    def each(self, given: list[Path] | None, option: str) -> Any:
        """One value as it is; several as a dict by data set."""
        if not given or len(given) == 1:
            return given[0] if given else None
        names = self.name or [str(path) for path in self.files[::3]]
        if len(set(names)) != self.count or len(names) != self.count:
            raise InputError(f"Give each of the {self.count} data sets a --name of its own.")
        if len(given) != self.count:
            raise InputError(f"Give {flag(option)} once, or once per data set; got it {len(given)} times.")
        return dict(zip(names, given, strict=True))

    def arguments(self) -> dict[str, Any]:
        roles = ("ground_truth", "tile_predictions", "tiles")
        paths = {role: self.files[at : 3 * self.count : 3] for at, role in enumerate(roles)}
        by_site = paths | {"area_of_interest": self.area_of_interest, "images": self.images}
        class_map = None if self.class_map is None else values.class_map(self.class_map)
        reading = {"box_format": self.box_format, "class_map": class_map}
        return {option: self.each(given, option) for option, given in by_site.items()} | reading


@dataclass
class GridOptions:
    iou_thresholds: Annotated[
        str | None,
        text_option("X,Y", "For RF1: numbers, or 50:95. Default: 0.75.", "--iou-thresholds", "--iou"),
    ] = None
    nms_thresholds: Annotated[str | None, text_option("X,Y", "Default: 0.05 to 1 in steps of 0.05.")] = None
    score_thresholds: Annotated[str | None, text_option("X,Y", "Default: the same.")] = None
    nms: Annotated[str | None, text_option("KIND", "iou (the default) or ioa-disambiguate.")] = None
    edge_band: Annotated[float | None, text_option("X", "As a share of a tile's width. Default: 0.05.")] = (
        None
    )
    edge_rule: Annotated[str | None, text_option("RULE", "covered (the default) or strict.")] = None
    score_weights: Annotated[
        str | None, text_option("X,Y", "Of the detector's and the segmenter's score.")
    ] = None
    score_mean: Annotated[
        str | None, text_option("KIND", "geometric (the default), arithmetic or harmonic.")
    ] = None
    geometry: Annotated[str | None, text_option("KIND", "auto (the default), box, oriented or mask.")] = None


def search(
    sites: SiteOptions,
    grid: GridOptions,
    across_classes: Annotated[
        bool, Option("--across-classes", help="Let NMS suppress across classes.")
    ] = False,
    *,
    output: OutputOptions,
    save: Annotated[
        Path | None, text_option("FILE", "Save the best settings as JSON, for the benchmark.")
    ] = None,
) -> None:
    """Find the best NMS and score thresholds on validation rasters."""
    output.check()
    _check_choice_file(save)
    lists = dict.fromkeys(("nms_thresholds", "score_thresholds", "score_weights"), values.numbers)
    options = keywords(
        grid, **lists, iou_thresholds=lambda text: text if ":" in text else values.numbers(text)
    )
    with working("Searching"):
        found = detviz.rasters.search_nms(**sites.arguments(), **options, per_class=not across_classes)
    show_notices(found.notices)
    write(save, found.best.save)
    output.export(found)
    if output.json:
        show_json(
            {
                "best": vars(found.best),
                "rasters": found.per_raster(),
                "cells": found.table,
                "notices": found.notices,
            }
        )
        return
    best, cells = (
        found.best,
        found.table.sort_values(["f1", "score_threshold"], ascending=False, kind="stable"),
    )
    show(
        f"The best RF1 is {best.f1:.3f}, at NMS threshold {best.nms_threshold:g} and score threshold "
        f"{best.score_threshold:g}.",
        text_table(
            cells.head(BEST_CELLS),
            headings("nms_threshold", "score_threshold", "precision", "recall") | {"f1": "RF1"},
        ),
    )


def benchmark(
    sites: SiteOptions,
    best: Annotated[
        list[Path], text_option("FILE", "What the search saved; for all seeds, or once for each.")
    ],
    next_seed: Annotated[
        list[Path] | None,
        text_option("FILE", "The tile predictions of another training seed; once per data set."),
    ] = None,
    tile_ground_truth: Annotated[list[Path] | None, text_option("FILE", "Labels for the tile level.")] = None,
    *,
    output: OutputOptions,
    csv: Annotated[Path | None, text_option("FILE", "Write the scores by data set and size.")] = None,
) -> None:
    """Score test rasters with the settings that the search saved."""
    output.check()
    check_output(csv, "--csv", (".csv",), [*sites.files, *(next_seed or ()), *(tile_ground_truth or ())])
    arguments = sites.arguments() | {"tile_ground_truth": sites.each(tile_ground_truth, "tile_ground_truth")}
    runs = []
    for number, (predictions, choice) in enumerate(_seeds(sites, next_seed or [], best), 1):
        with working(f"Scoring seed {number}" if next_seed else "ScoringOptions"):
            own = {"tile_predictions": sites.each(predictions, "next_seed"), "best": choice}
            runs.append(detviz.rasters.benchmark(**arguments | own))
    result = detviz.rasters.over_seeds(runs) if next_seed else runs[0]
    show_notices(result.notices)
    write(csv, result.to_csv)
    output.export(result)
    if output.json:
        show_json(
            {name: getattr(result, name) for name in ("summary", "sizes", "tiles", "rasters", "notices")}
        )
    else:
        tables = [result.summary, result.sizes.query("objects > 0")]
        show(
            *(
                text_table(table, headings(*map(str, [*table.index.names, *table])) | _rf1(table))
                for table in tables
                if len(table)
            )
        )


def _rf1(table: Any) -> dict[str, str]:
    return {key: heading for key, heading in RF1.items() if key in table}


def _seeds(sites: SiteOptions, further: list[Path], best: list[Path]) -> list[tuple[list[Path], Path]]:
    """Each seed's predictions by data set, with its settings."""
    if len(further) % sites.count:
        raise InputError(f"Give --next-seed once per data set and seed; there are {sites.count} data sets.")
    seeds = [
        sites.files[1::3],
        *(further[at : at + sites.count] for at in range(0, len(further), sites.count)),
    ]
    if len(best) not in (1, len(seeds)):
        raise InputError(
            f"Give --best once, or once for each of the {len(seeds)} seeds; got it {len(best)} times."
        )
    return list(zip(seeds, best * (len(seeds) // len(best)), strict=True))


def _check_choice_file(path: Path | None) -> None:
    if path is not None and path.expanduser().exists():
        try:
            detviz.rasters.Choice.load(path)
        except InputError:
            raise InputError(
                f"--save would replace {path}, which no search saved. Choose another name."
            ) from None
