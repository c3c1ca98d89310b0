"""The options of an evaluation, and loading or evaluating a command's files into reports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import detviz
from detviz.cli import values
from detviz.cli.terminal import working
from detviz.cli.wording import flag
from detviz.errors import InputError, unknown_name

if TYPE_CHECKING:
    from detviz.results.report import Report

__all__ = [
    "BoxFormat",
    "ClassMap",
    "Images",
    "ScoringOptions",
    "ViewOptions",
    "keywords",
    "read_reports",
    "text_option",
]


def text_option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help)


Images = Annotated[
    str | None, text_option("FOLDER", "The images, for pictures and missing sizes; also a zip file or a URL.")
]
BoxFormat = Annotated[
    str | None, text_option("LAYOUT", "Of predictions: xywh, xyxy, cxcywh, yxyx, yxhw; or with _normalized.")
]
ClassMap = Annotated[
    str | None,
    text_option(
        "MAP",
        "The true names of predicted classes: '{motorbike: motorcycle}', a JSON, YAML or names file, "
        "+1, -1, coco80_from_0, coco80_from_1 or coco91_to_80.",
    ),
]
_READERS: dict[str, Callable[[Any], Any]] = {
    "classes": values.listed,
    "split_by": values.listed,
    "class_map": values.class_map,
    "confidence": values.confidence,
    "input_size": values.input_size,
    "keypoint_sigmas": values.numbers,
    "max_detections": values.max_detections,
    "merge_classes": values.merge_classes,
    "metadata": values.metadata,
}


@dataclass
class ViewOptions:
    """The options that apply to a saved report too."""

    images: Images = None
    model: Annotated[list[str] | None, text_option("NAME", "The model's name; once per model.")] = None
    iou_threshold: Annotated[
        float | None,
        text_option("X", "The overlap that makes a match. Default: 0.5.", "--iou-threshold", "--iou"),
    ] = None
    confidence: Annotated[
        str | None,
        text_option(
            "X",
            "The lowest score kept: a number, '{cat: 0.4, dog: 0.6}' or a file. Default: auto, the best F1.",
            "--confidence",
            "--conf",
        ),
    ] = None
    scope: Annotated[
        list[str] | None,
        text_option("TAG=VALUE", "Only the images with this value of a tag. Repeat it to narrow them."),
    ] = None


@dataclass
class ScoringOptions:
    """The options of `evaluate` that cannot be changed in a saved report."""

    classes: Annotated[list[str] | None, text_option("A,B", "Keep only these classes.")] = None
    class_agnostic: Annotated[bool, Option("--class-agnostic", help="Score all boxes as one class.")] = False
    merge_classes: Annotated[
        str | None,
        text_option(
            "GROUPS", "Score groups as one class: '{vehicle: [car, bus]}', a file, or supercategory."
        ),
    ] = None
    ignore: Annotated[
        str | None, text_option("QUERY", "Objects that do not count: 'height < 55 or occlusion > 1'.")
    ] = None
    metadata: Annotated[
        str | None, text_option("FACTS", "Facts about the run: '{latency_ms: 12}', or a JSON or YAML file.")
    ] = None
    protocol: Annotated[
        str | None,
        text_option("NAME", "coco, lvis, voc07, voc12 or openimages. Default: coco, or lvis for its files."),
    ] = None
    max_detections: Annotated[
        str | None, text_option("N", "Predictions per image, or none. Default: auto.")
    ] = None
    split_by: Annotated[list[str] | None, text_option("A,B", "Tags or image fields that become scopes.")] = (
        None
    )
    tags: Annotated[Path | None, text_option("FILE", "A table of facts about the images.")] = None
    geometry: Annotated[
        str | None, text_option("KIND", "box, oriented, mask or keypoints. Default: auto.")
    ] = None
    keypoint_sigmas: Annotated[str | None, text_option("X,Y", "One per keypoint. Default: COCO's.")] = None
    split: Annotated[str | None, text_option("NAME", "The part of a YOLO data set, such as test.")] = None
    box_format: BoxFormat = None
    class_map: ClassMap = None
    input_size: Annotated[
        str | None,
        text_option("SIZE", "If predictions are in the network's pixels: 640, or 640x480,letterbox."),
    ] = None
    only_predicted_images: Annotated[
        bool, Option("--only-predicted-images", help="Leave out images that the predictions do not name.")
    ] = False
    error_order: Annotated[
        str | None, text_option("ORDER", "classification_first (the default) or tide.")
    ] = None


def keywords(options: Any, **readers: Callable[[Any], Any]) -> dict[str, Any]:
    """The options of a group that were given, as the library takes them."""
    given = {name: value for name, value in vars(options).items() if value is not None and value is not False}
    read = _READERS | readers
    return {name: read[name](value) if name in read else value for name, value in given.items()}


def read_reports(
    paths: list[Path],
    viewing: ViewOptions,
    scoring: ScoringOptions,
    *,
    single: bool = False,
    loaded: "list[Report] | None" = None,
) -> "list[Report]":
    """Saved reports are loaded. Of the other files, the first is the ground truth; the rest, predictions."""
    raw = [path for path in paths if not _is_saved(path)]
    sources = list(paths)
    if raw:
        sources.remove(raw[0])
    if len(raw) == 1 or (single and len(sources) != 1):
        raise _wrong_files(paths, raw)
    options, view = keywords(scoring), keywords(viewing)
    if options and not raw:
        raise InputError(
            f"{flag(next(iter(options)))} cannot change a saved report. "
            "Leave it out, or give the ground truth and the predictions."
        )
    point = {name: view[name] for name in ("iou_threshold", "confidence") if name in view}
    evaluate = _evaluator(raw, viewing, options | point)
    reports = [report.at(**point) for report in loaded or ()]
    for path in sources:
        with working(f"{'Evaluating' if path in raw else 'Loading'} {path}"):
            reports.append(evaluate(path) if path in raw else detviz.load(path, viewing.images).at(**point))
    _name(reports, viewing.model, sources)
    if not viewing.scope:
        return reports
    return [reduce(_within, viewing.scope, report.within(None)) for report in reports]


def _is_saved(path: Path) -> bool:
    from detviz.results.storage.archive import SUFFIX, is_saved_report

    return path.suffix == SUFFIX or is_saved_report(path.expanduser())


def _wrong_files(paths: list[Path], raw: list[Path]) -> InputError:
    if len(raw) == 1:
        problem = "is not a saved report" if raw[0].expanduser().exists() else "does not exist"
        return InputError(
            f"{raw[0]} {problem}. Give the ground truth and then the predictions, or a saved report."
        )
    return InputError(
        "This command takes the ground truth and one model's predictions, or one saved report; got "
        f"{len(paths)} paths. Images go after --images, and check takes a model to beat after --baseline. "
        "For several models, use: detviz compare"
    )


def _evaluator(raw: list[Path], viewing: ViewOptions, options: dict[str, Any]) -> "Callable[[Path], Report]":
    truth: Any = raw[0] if raw else None
    for scope in viewing.scope or ():
        # A scope may name a field of the images, which only split_by makes a tag.
        options["split_by"] = [*options.get("split_by", []), scope.partition("=")[0].strip()]
    if len(raw) > 2:
        with working(f"Reading {truth}"):
            split, geometry = options.pop("split", None), options.get("geometry", "box")
            truth = detviz.Dataset.read(truth, images=viewing.images, split=split, geometry=geometry)
    return lambda predictions: detviz.evaluate(truth, predictions, images=viewing.images, **options)


def _name(reports: "list[Report]", names: list[str] | None, paths: list[Path]) -> None:
    """Models whose files share a name, such as runs/*/results.json, go by their paths."""
    if names and len(names) != len(reports):
        raise InputError(
            f"--model is given for {len(names)} of {len(reports)} models. Give it once for each."
        )
    own = [report.model for report in reports]
    if not names and len(paths) == len(reports):
        names = [str(path) if own.count(name) > 1 else name for name, path in zip(own, paths, strict=True)]
    for report, name in zip(reports, names or own, strict=True):
        report.model = name


def _within(report: "Report", scope: str) -> "Report":
    """The report for a TAG=VALUE, whose value is matched as text whatever its type in the data."""
    tag, separator, value = map(str.strip, scope.partition("="))
    if not separator:
        raise InputError(f"--scope takes a tag and a value, such as weather=rain; got {scope!r}.")
    tags = report.data.tags
    if tag not in tags:
        raise unknown_name("tag in --scope:", tag, tags)
    by_text = {str(known): known for known in tags[tag].categories.tolist()}
    return report.scope(tag, by_text.get(value, values.number(value)))
