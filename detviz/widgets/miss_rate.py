"""The miss-rate curve, for one model or several."""

from collections.abc import Sequence

import numpy as np

from detviz._support.formats import percent
from detviz.analysis.metrics.miss_rate import REFERENCE_RATES, reference_points
from detviz.analysis.query import between
from detviz.charts.kinds import Curve, Lines
from detviz.results.report import Report
from detviz.widgets.marks import objects_filter
from detviz.widgets.wording import joined

__all__ = ["miss_rate_chart", "miss_rate_curve"]


def miss_rate_curve(report: Report, name: str, color: str, owner: str = "") -> Curve:
    """Each point opens the objects that are missed at its confidence."""
    points = reference_points(report.view.assignment, report.view.scope)
    floors = points["confidence"].fillna(2)  # above every score
    opens = [objects_filter(owner).narrowed(between("found_from", None, floor)) for floor in floors]
    missed = np.rint(points["miss_rate"].fillna(0) * len(report.view.regular)).astype(int)
    return Curve(name, (), points["miss_rate"], color, points=True, opens=opens, counts=missed)


def miss_rate_chart(curves: Sequence[Curve], reports: Sequence[Report]) -> Lines:
    averages = [
        percent(report.log_average_miss_rate) + f" for {curve.name}" * (len(curves) > 1)
        for curve, report in zip(curves, reports, strict=True)
    ]
    return Lines(
        curves,
        "False alarms per image",
        "Miss rate",
        x=list(range(len(REFERENCE_RATES))),
        x_names=[f"{rate:.2g}" for rate in REFERENCE_RATES],
        x_range=(-0.4, len(REFERENCE_RATES) - 0.6),
        format="percent",
        title="Miss rate by false alarms per image",
        note=f"The log-average miss rate, over these nine points, is {joined(averages)}. Lower is better.",
    )
