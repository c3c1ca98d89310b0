"""`detviz evaluate`, `check` and `compare`."""

import re
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import detviz
from detviz._support.extras import require
from detviz._support.markdown import check_markdown, document, write_markdown
from detviz._support.plain_text import printable, text_table
from detviz.cli import values
from detviz.cli.inputs import ScoringOptions, ViewOptions, keywords, read_reports, text_option
from detviz.cli.outputs import OutputOptions, SaveOptions, check_output, write
from detviz.cli.terminal import show, show_json, show_notices, working
from detviz.errors import InputError

__all__ = ["check", "compare", "evaluate"]

OneModel = Annotated[
    list[Path],
    Argument(metavar="FILES", help="The ground truth and then the predictions, or one saved report."),
]
Figures = Annotated[Path | None, text_option("FOLDER", "Write every figure here, as PDF and PNG.")]
Markdown = Annotated[Path | None, text_option("FILE", "Write the result as Markdown, for a pull request.")]


@dataclass
class Resampling:
    resamples: Annotated[int | None, text_option("N", "For the intervals. Default: 1000.")] = None
    seed: Annotated[int | None, text_option("N", "Of the resamples. Default: 0.")] = None
    group_by: Annotated[
        str | None,
        text_option("TAG", "Draw images with one value of this tag together. Default: related images."),
    ] = None


def evaluate(
    files: OneModel,
    viewing: ViewOptions,
    scoring: ScoringOptions,
    output: OutputOptions,
    saving: SaveOptions,
    per_class: Annotated[bool, Option("--per-class", help="List every class, not only the weakest.")] = False,
    breakdown: Annotated[
        list[str] | None, text_option("A,B", "Also give recall and AP by these attributes or tags.")
    ] = None,
    figures: Figures = None,
) -> None:
    """Score one model's predictions against ground truth."""
    from detviz.cli import printing

    output.check()
    saving.check(files)
    _check_figures(figures)
    (report,) = read_reports(files, viewing, scoring, single=True)
    tables = {"breakdown": report.breakdown(*values.listed(breakdown)).reset_index()} if breakdown else {}
    show_notices(report.notices)
    saving.store(report)
    output.export(report)
    write(figures, report.save_figures)
    if output.json:
        show_json(printing.report_json(report) | tables)
    else:
        show(*printing.report_text(report, every_class=per_class), *map(text_table, tables.values()))


def check(
    files: OneModel,
    gates: Annotated[
        Path | None,
        text_option("FILE", "The gates, in YAML. Default: mAP 0.7 and AP50 0.8; warn at 0.5 and 0.6."),
    ] = None,
    baseline: Annotated[
        str | None,
        text_option("REPORT", "Fail if it is worse than this saved report, or entry of --history."),
    ] = None,
    history: Annotated[
        Path | None,
        text_option("FOLDER", "Take the baseline from this history; by default its latest entry."),
    ] = None,
    markdown: Markdown = None,
    *,
    viewing: ViewOptions,
    scoring: ScoringOptions,
    output: OutputOptions,
    saving: SaveOptions,
) -> None:
    """Hold a model to its gates; exit with 1 if one fails."""
    from detviz.cli import printing
    from detviz.results.gates.rules import Gates

    output.check()
    saving.check(files)
    _check_markdown(markdown)
    rules = None if gates is None else Gates.of(gates)
    to_beat = (
        detviz.History(history).load(baseline) if history else detviz.load(baseline) if baseline else None
    )
    (report,) = read_reports(files, viewing, scoring, single=True)
    result = report.check(rules, baseline=to_beat)
    show_notices(report.notices)
    saving.store(report)
    output.export(result)
    write(markdown, partial(write_markdown, result.to_markdown()))
    if output.json:
        show_json(printing.gates_json(result))
    else:
        show(str(result))
    if result.status == "fail":
        sys.exit(1)


def compare(
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILES",
            help="The ground truth and then each model's predictions; or saved reports; or both.",
        ),
    ] = None,
    history: Annotated[
        Path | None,
        text_option("FOLDER", "Compare entries of this history instead; by default the latest two."),
    ] = None,
    *,
    viewing: ViewOptions,
    scoring: ScoringOptions,
    resampling: Resampling,
    output: OutputOptions,
    save: Annotated[Path | None, text_option("FOLDER", "Save each model's report in this folder.")] = None,
    baseline: Annotated[
        str | None, text_option("MODEL", "Give each model's difference from this one.")
    ] = None,
    metric: Annotated[
        str, text_option("NAME", "To rank and judge by, such as recall. Default: map.")
    ] = "map",
    figures: Figures = None,
    markdown: Markdown = None,
) -> None:
    """Rank two or more models, and say whether the lead is real."""
    from detviz.cli import printing

    output.check()
    _check_figures(figures)
    _check_markdown(markdown)
    paths = [] if history else [Path(name) for name in files or ()]
    entries = detviz.History(history).reports(*files or (), images=viewing.images) if history else []
    reports = read_reports(paths, viewing, scoring, loaded=entries)
    comparison = detviz.compare(reports, baseline=baseline, metric=metric)
    with working("Resampling"):
        intervals, verdict = (
            comparison.intervals(**keywords(resampling)),
            comparison.verdict(**keywords(resampling)),
        )
        differences = (
            comparison.differences(**keywords(resampling)) if comparison.asks_for_differences else None
        )
    show_notices(comparison.notices)
    if save is not None:
        for name, target in _file_names(list(comparison.reports), save, paths).items():
            write(target, comparison.reports[name].save)
    output.export(comparison)
    write(figures, comparison.save_figures)
    # The rest is about the lead in mAP, which another metric does not rank by.
    intervals = (
        intervals.drop(columns=["map", "delta"]) if comparison.metric == "map" else intervals[["low", "high"]]
    )
    ranking = comparison.ranking.join(intervals)
    parts = printing.comparison_parts(comparison, ranking, verdict, differences)
    write(markdown, partial(write_markdown, document(*parts)))
    if output.json:
        show_json(printing.comparison_json(comparison, ranking, verdict, differences))
    else:
        show(*(printable(part) if isinstance(part, str) else text_table(part) for part in parts))


def _check_markdown(path: Path | None) -> None:
    if path is not None:
        check_markdown(path)


def _check_figures(folder: Path | None) -> None:
    if folder is None:
        return
    if folder.expanduser().is_file():
        raise InputError(f"--figures takes a folder, and {folder} is a file. Choose another name.")
    require("matplotlib")


def _file_names(models: list[str], folder: Path, inputs: list[Path]) -> dict[str, Path]:
    """A model's name may hold anything, and must neither leave the folder nor take another's file."""
    from detviz.results.storage.archive import SUFFIX

    stems = {name: re.sub(r"[^\w.+-]+", "_", name).strip("._") or "model" for name in models}
    if len({stem.casefold() for stem in stems.values()}) < len(models):
        raise InputError("Two models would be saved under one file name. Name each with --model.")
    targets = {name: folder / f"{stem}{SUFFIX}" for name, stem in stems.items()}
    for target in targets.values():
        check_output(target, "--save", inputs=inputs)
    return targets
