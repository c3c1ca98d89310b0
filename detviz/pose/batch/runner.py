"""Running every metric of an `evaluation_config.toml` and writing its folder of results."""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from detviz._support.extras import require
from detviz._support.files import PathLike, atomic_write
from detviz._support.interrupts import import_whole
from detviz._support.plain_text import printable
from detviz._support.spreadsheets import write_csv
from detviz.errors import InputError
from detviz.pose.batch.config import ConfiguredMetric, read_config
from detviz.pose.files.npz import write_arrays
from detviz.pose.files.toml import errors_prefixed
from detviz.pose.metrics.definitions import DecisionCurve
from detviz.pose.result import PoseResult
from detviz.pose.scoring.measuring import score

__all__ = ["run"]

_WRITTEN = ".written-v1"  # the files that the last run put in a metric's folder, one a line


def run(config: PathLike, *, progress: bool = True) -> dict[str, PoseResult]:
    """Run a NICE Toolbox evaluation config, and return each named metric's result.

    Each gets a folder with `summary.csv`, `score.csv`, `npz/` and `visualization/`. Progress goes to the
    log file and, unless `progress` is false, to the console.
    """
    plan = read_config(Path(config).expanduser().resolve())
    if any(instance.visualize for instance in plan.instances):
        require("matplotlib")
    if any(isinstance(instance.metric, DecisionCurve) for instance in plan.instances):
        require("sklearn")
    say = partial(_say, plan.log_file, progress)
    say(f"Evaluating {config}")
    for notice in plan.notices:
        say(notice)
    results = {}
    for instance in plan.instances:
        try:
            with errors_prefixed(f"[metrics.{instance.name}]"):
                results[instance.name] = _run_one(instance, plan.output_folder / instance.name, say)
        except InputError as error:
            _say(plan.log_file, False, f"Stopped. {error}")
            raise
    say(f"Results are in {plan.output_folder}")
    return results


def _say(log_file: Path, aloud: bool, message: str) -> None:
    message = printable(message)
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with log_file.open("a", encoding="utf-8") as log:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), message, file=log)
    if aloud:
        print(message, flush=True)


def _run_one(instance: ConfiguredMetric, folder: Path, say: Callable[[str], None]) -> PoseResult:
    def announce(message: str) -> None:
        say(f"{instance.name}: {message}")

    notices = list(instance.notices)
    result = PoseResult(
        instance.metric, notices, *score(instance.metric, instance.recordings, notices, announce)
    )
    for notice in notices:
        announce(notice)
    written = [*_write_tables(result, instance, folder), *_write_values(result, folder / "npz")]
    if instance.visualize:
        save_plots = import_whole("detviz.pose.batch.plots").save_plots  # it needs matplotlib
        written += save_plots(result, instance.name, instance.group_by or (), folder / "visualization")
    _remove_outdated(folder, written)
    for _, row in result.score().iterrows():
        announce(f"{' '.join(row.iloc[:-1])}: {instance.metric.headline} = {row.iloc[-1]:.4g}")
    return result


def _write_tables(result: PoseResult, instance: ConfiguredMetric, folder: Path) -> Iterator[Path]:
    tables = {
        "summary.csv": result.summary(instance.group_by, instance.aggregations),
        "score.csv": result.score(),
    }
    for name, table in tables.items():
        write_csv(table, folder / name, index=False)
        yield folder / name


def _write_values(result: PoseResult, folder: Path) -> Iterator[Path]:
    for scored in result.store.recordings:
        source = scored.recording.predictions
        # An algorithm named in the config is the only part of the path that is not a file's name already.
        name = re.sub(r"[/\\:]", "_", source.algorithm)
        path = folder / source.clip.folder / source.component / f"{name}.npz"
        shape = [len(names) for names in scored.names.values()]
        names = scored.names | {"frame": scored.frames()}
        arrays = {
            key: (np.swapaxes(values.reshape(*shape, -1), 2, 3), names)
            for key, values in zip(result.metric.outputs, scored.values(), strict=True)
        }
        # Distances hardly shrink, and deflating them would take longer than scoring them.
        write_arrays(path, arrays, compress=result.metric.is_flag)
        yield path


def _remove_outdated(folder: Path, written: list[Path]) -> None:
    """Delete what an earlier run wrote and this one did not, lest it pass for current. Nothing else goes."""
    record = folder / _WRITTEN
    current = [path.relative_to(folder).as_posix() for path in written]
    earlier = record.read_text(encoding="utf-8").splitlines() if record.exists() else []
    for path in (folder / name for name in set(earlier) - set(current)):
        if path.resolve().is_relative_to(folder):
            path.unlink(missing_ok=True)
    with atomic_write(record) as draft:
        draft.write_text("\n".join(current), encoding="utf-8")
