"""An `evaluation_config.toml`, checked whole before anything is scored or written."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from detviz.errors import InputError, unknown_name
from detviz.pose.files.toml import (
    PLACEHOLDER,
    Placeholders,
    convert,
    errors_prefixed,
    project_placeholders,
    read_toml,
)
from detviz.pose.inputs.discovery import InputSpec, RecordingFinder
from detviz.pose.inputs.recordings import Recording, as_name_list
from detviz.pose.metrics.definitions import (
    METRICS,
    BoneLength,
    Decision,
    MissingPoints,
    PoseMetric,
    metric_named,
)
from detviz.pose.scoring.aggregation import aggregation_columns, dimensions_named

__all__ = ["ConfiguredMetric", "EvaluationConfig", "read_config"]

_AUDIO_METRICS = ("transcription_error_rate",)
_UNFIT_FOR_A_FOLDER = re.compile(r'[/\\:*?"<>|\x00-\x1f]|^[. ]*$|[. ]$|^.{121}')


class _Settings(msgspec.Struct, kw_only=True):
    metrics: dict[str, dict[str, Any]] = {}
    default_experiment: str | None = None
    default_experiment_name: str | int | None = None
    output_folder: str = "<default_experiment>_eval"
    log_file_path: str = "<output_folder>/evaluation.log"
    predictions_mapping: str | None = None
    dataset_properties: str | None = None
    run_metrics: str | list[str] = "*"


@dataclass(frozen=True)
class ConfiguredMetric:
    """One `[metrics.<name>]` table."""

    name: str
    metric: PoseMetric
    recordings: list[Recording]
    group_by: Any
    aggregations: Any
    visualize: bool
    notices: list[str]


@dataclass(frozen=True)
class EvaluationConfig:
    output_folder: Path
    log_file: Path
    instances: list[ConfiguredMetric]
    notices: list[str]


def read_config(path: Path) -> EvaluationConfig:
    document = read_toml(path)
    placeholders = project_placeholders(path.parent).including(document)
    with errors_prefixed(path):
        notices = _check_top_level(document)
        settings = convert(
            {key: document[key] for key in _Settings.__struct_fields__ if key in document}, _Settings
        )
        experiment = _optional_path(settings.default_experiment, placeholders)
        placeholders = placeholders.including({"default_experiment": experiment} if experiment else {})
        if experiment is None and "output_folder" not in document:
            raise InputError("default_experiment is missing. Set it to the folder of a detector run.")
        output_folder = placeholders.output_path(settings.output_folder).resolve()
        placeholders = placeholders.including({"output_folder": output_folder})
        finder = RecordingFinder(
            placeholders, experiment, _optional_path(settings.dataset_properties, placeholders)
        )
        instances = []
        for name in _names_to_run(settings, notices):
            with errors_prefixed(f"[metrics.{name}]"):
                instances.append(_instance(name, settings, finder))
        config = EvaluationConfig(
            output_folder, placeholders.output_path(settings.log_file_path).resolve(), instances, notices
        )
        _check_outputs(config)
        return config


def _optional_path(value: str | None, placeholders: Placeholders) -> Path | None:
    return placeholders.input_path(value) if value else None


def _check_top_level(document: dict[str, Any]) -> list[str]:
    """Users add keys of their own as placeholders, so only a near miss of a setting is an error."""
    if "io" in document:
        raise InputError(
            "[io] belongs to an earlier form of this file. Set default_experiment at the top, and give each "
            "[metrics.<name>] a metric_type."
        )
    known = _Settings.__struct_fields__
    used = {*known, *PLACEHOLDER.findall(str(document))}
    unused = [key for key in document if key not in used]
    for key in unused:
        if get_close_matches(key, known, cutoff=0.7):
            raise unknown_name("key", key, known)
    return [f"The key {key!r} has no effect." for key in unused]


def _names_to_run(settings: _Settings, notices: list[str]) -> list[str]:
    wanted = as_name_list(settings.run_metrics)
    names = []
    for name in settings.metrics if wanted is None else dict.fromkeys(wanted):
        if name not in settings.metrics:
            raise InputError(f"run_metrics: {unknown_name('metric', name, settings.metrics)}")
        if settings.metrics[name].get("metric_type") in _AUDIO_METRICS:
            notices.append(f"Left out {name!r}: transcripts are not evaluated.")
        else:
            names.append(name)
    if not names:
        raise InputError("there is no metric to run. Add a [metrics.<name>] table, or check run_metrics.")
    return names


def _summary_keys(kind: type[PoseMetric]) -> tuple[str, ...]:
    """The key of the grouping, then that of the aggregations if the metric has any."""
    if issubclass(kind, Decision):
        return ("compute_group_by",)
    prefix = "missing_points_" if kind is MissingPoints else ""
    return f"{prefix}summary_group_by", f"{prefix}summary_aggr"


def _instance(name: str, settings: _Settings, finder: RecordingFinder) -> ConfiguredMetric:
    if _UNFIT_FOR_A_FOLDER.search(name):
        raise InputError(
            f"{name!r} cannot be the name of a folder inside the output folder. Choose a short name without "
            '/ \\ : * ? " < > | or a final dot.'
        )
    # Paths are expanded later, when the sequence that they may refer to is known.
    table = {key: _expanded(value, finder.placeholders) for key, value in settings.metrics[name].items()}
    kind = _metric_type(table)
    sides = ("predictions", "ground_truth") if kind.needs_truth else ("predictions",)
    summary_keys = _summary_keys(kind)
    if kind is BoneLength and "bones" not in table and settings.predictions_mapping:
        table["bones"] = _bones(finder.placeholders.input_path(settings.predictions_mapping))
    metric = metric_named(kind.name, table, other_keys=("metric_type", "visualize", *sides, *summary_keys))
    group_by, aggregations = (*map(table.get, summary_keys), None)[:2]
    dimensions_named([] if group_by is None else group_by)
    aggregation_columns("mean" if aggregations is None else aggregations)
    if not isinstance(visualize := table.get("visualize", True), bool):
        raise InputError(f"visualize is {visualize!r}. Write true or false, without quotes.")
    predictions, *truth = (_input(table, side) for side in sides)
    notices: list[str] = []
    recordings = finder.recordings(predictions, truth[0] if truth else None, notices)
    return ConfiguredMetric(name, metric, recordings, group_by, aggregations, visualize, notices)


def _expanded(value: Any, placeholders: Placeholders) -> Any:
    if isinstance(value, dict):
        return {key: item if key == "path" else placeholders.expand(item) for key, item in value.items()}
    return placeholders.expand(value)


def _metric_type(table: dict[str, Any]) -> type[PoseMetric]:
    if "metric_type" not in table:
        for key in get_close_matches("metric_type", table, n=1):
            raise unknown_name("key", key, ["metric_type"])
        raise InputError(f"metric_type is missing. Set it to one of {', '.join(METRICS)}.")
    if (name := str(table["metric_type"])) not in METRICS:
        raise unknown_name("metric", name, METRICS)
    return METRICS[name]


def _input(table: dict[str, Any], side: str) -> InputSpec:
    if side not in table:
        raise InputError(f'{side} is missing. Add {side} = {{ component = "body_joints", npz_key = "2d" }}.')
    with errors_prefixed(side):
        return convert(table[side], InputSpec)


def _bones(mapping_file: Path) -> Any:
    human_pose = read_toml(mapping_file).get("human_pose")
    if not isinstance(human_pose, dict) or "bone_dict" not in human_pose:
        raise InputError(
            f'{mapping_file} has no [human_pose.bone_dict]. List bones there as name = ["a", "b"].'
        )
    return human_pose["bone_dict"]


def _check_outputs(config: EvaluationConfig) -> None:
    recordings = [recording for instance in config.instances for recording in instance.recordings]
    inputs = {source.path.resolve() for recording in recordings for source in recording.sources}
    if config.log_file.is_dir() or config.log_file.suffix in (".toml", ".npz") or config.log_file in inputs:
        raise InputError(f"the log cannot be written to {config.log_file}. Set log_file_path to a .log file.")
    taken = {str(config.log_file).casefold()}
    for instance in config.instances:
        folder = (config.output_folder / instance.name).resolve()
        if folder.parent != config.output_folder:
            raise InputError(f"the folder of {instance.name!r} is a link to {folder}. Rename the metric.")
        if str(folder).casefold() in taken or folder.is_file():
            raise InputError(f"the name {instance.name!r} is taken in the output folder. Rename the metric.")
        if any(path.is_relative_to(folder) for path in inputs):
            raise InputError(
                f"{folder} holds inputs, so results cannot go there. Choose another output_folder."
            )
        taken.add(str(folder).casefold())
