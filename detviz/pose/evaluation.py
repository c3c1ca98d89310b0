"""One metric on NPZ files or an experiment folder."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from detviz._support.files import PathLike
from detviz.errors import InputError
from detviz.pose.files.toml import convert, project_placeholders
from detviz.pose.inputs.discovery import InputSpec, RecordingFinder
from detviz.pose.inputs.recordings import Recording
from detviz.pose.metrics.definitions import metric_named
from detviz.pose.result import PoseResult
from detviz.pose.scoring.measuring import score

__all__ = ["evaluate"]

Files = PathLike | Sequence[PathLike] | Mapping[str, PathLike]

_OWN_KEYWORDS = ("predictions", "ground_truth", "key", "truth_key", "component", "dataset_properties")
_OF_PREDICTIONS = ("algorithm", "data", "subsequence")
_OF_BOTH = ("dataset", "session", "sequence", "subject", "camera", "label")


def evaluate(
    metric: str,
    predictions: Files,
    ground_truth: Files | None = None,
    *,
    key: str = "2d",
    truth_key: str | None = None,
    component: str = "body_joints",
    dataset_properties: PathLike | None = None,
    **options: Any,
) -> PoseResult:
    """Score keypoint time series, one recording at a time.

    Args:
        metric: `missing_points`, `bone_length`, `pck`, `distance_error`, `confusion_matrix`, `roc_auc`
            or `pr_curve`.
        predictions: An NPZ file, several (a list, or a dict by algorithm), or an experiment folder.
        ground_truth: An NPZ file, whose path may hold `<sequence_id>`. With an experiment folder it may
            also be the name of one of its algorithms, or `"annotation"` for the dataset's own.
        key: The array to score.
        truth_key: The ground truth's array, if it is not `key`.
        component: The folder of each sequence to read, in an experiment.
        dataset_properties: The `dataset_properties.toml`, if it is not in or beside the experiment or in
            the working folder.
        options: The metric's parameters, such as `threshold`; and a name or a list of names to keep for
            `algorithm`, `dataset`, `session`, `sequence`, `subject`, `camera`, `label` or `data`.
    """
    measure = metric_named(metric, options, other_keys=(*_OWN_KEYWORDS, *_OF_PREDICTIONS, *_OF_BOTH))
    if measure.needs_truth != (ground_truth is not None):
        fix = (
            "needs ground_truth: a file or another detector"
            if measure.needs_truth
            else "takes no ground_truth"
        )
        raise InputError(f"{metric} {fix}.")
    experiment = _folder(predictions)
    both = {name: options[name] for name in _OF_BOTH if name in options} | {"component": component}
    ours = both | {name: options[name] for name in _OF_PREDICTIONS if name in options} | {"npz_key": key}
    theirs = both | {"npz_key": truth_key or key}
    properties = Path(dataset_properties).expanduser().resolve() if dataset_properties else None
    notices: list[str] = []
    recordings = RecordingFinder(project_placeholders(Path.cwd()), experiment, properties).recordings(
        convert(ours if experiment else ours | _files(predictions), InputSpec),
        None if ground_truth is None else convert(theirs | _truth(ground_truth, experiment), InputSpec),
        notices,
    )
    recordings = recordings if truth_key else [_with_raw_truth(each) for each in recordings]
    return PoseResult(measure, notices, *score(measure, recordings, notices))


def _with_raw_truth(recording: Recording) -> Recording:
    """Annotations are neither filtered nor interpolated, so their `2d` is the truth of `2d_filtered` too."""
    truth = recording.truth
    if truth is None or (raw := re.sub(r"_(filtered|interpolated)$", "", truth.key)) == truth.key:
        return recording
    return replace(recording, truth=replace(truth, fallback_key=raw))


def _folder(files: Files) -> Path | None:
    is_folder = isinstance(files, str | os.PathLike) and (path := Path(files).expanduser()).is_dir()
    return path.resolve() if is_folder else None


def _files(files: Files) -> dict[str, Any]:
    try:
        if isinstance(files, Mapping):
            return {"source": "path", "path": {str(name): os.fspath(path) for name, path in files.items()}}
        listed = [files] if isinstance(files, str | os.PathLike) else files
        return {"source": "path", "path": [os.fspath(path) for path in listed]}
    except TypeError:
        raise InputError(
            f"Expected the path of an NPZ file, or several, not a {type(files).__name__}."
        ) from None


def _truth(truth: Files, experiment: Path | None) -> dict[str, Any]:
    if experiment and isinstance(truth, str) and Path(truth).name == truth and not truth.endswith(".npz"):
        if truth == "annotation":
            return {"source": "annotation"}
        if not _folder(truth):
            return {"algorithm": truth}
    return _files(folder / "*.npz" if (folder := _folder(truth)) else truth)
