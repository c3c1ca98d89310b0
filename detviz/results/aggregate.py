"""Mean and deviation over the training seeds of one model."""

from collections.abc import Iterable

import pandas as pd

from detviz._support.files import PathLike, check_replaceable
from detviz._support.spreadsheets import write_csv
from detviz.analysis.comparison import leaderboard
from detviz.results.comparable import comparable_reports
from detviz.results.report import Report

__all__ = ["aggregate"]


def aggregate(
    reports: Iterable[Report], *, per_class: bool = False, csv: PathLike | None = None
) -> pd.DataFrame:
    """By metric: the `mean`, the sample deviation `std`, `min`, `max`, and the `runs` that define it.

    If images could not be scored, a last row, `images_left_out`, counts them.

    Args:
        reports: One per training seed, comparable as for `compare`. They may share a name.
        per_class: Aggregate each class's metrics, indexed by class and metric, in place of the summary's.
        csv: A file to write the table to as well. It replaces an earlier such table, but no other file.
    """
    runs = comparable_reports((reports,), caller="aggregate")
    if per_class:
        wide = leaderboard.per_class({name: report.per_class for name, report in runs.items()})
        values = wide[list(leaderboard.CLASS_METRICS)].stack("metric", future_stack=True)
    else:
        values = pd.DataFrame({name: report.summary for name, report in runs.items()}).rename_axis("metric")
    if any(left_out := [len(report.data.left_out) for report in runs.values()]):
        values.loc[("", "images_left_out") if per_class else "images_left_out", list(runs)] = left_out
    statistics = {name: getattr(values, name)(axis=1) for name in ("mean", "std", "min", "max", "count")}
    table = pd.DataFrame(statistics).rename(columns={"count": "runs"})
    if csv is not None:
        check_replaceable(csv, rb"(class,)?metric,mean,", "an earlier table of aggregate()")
        write_csv(table, csv)
    return table
