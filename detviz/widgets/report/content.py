"""Which function fills each section of a report."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.analysis.query import LazyTable
from detviz.charts.kinds import Block
from detviz.results.gate_rules import Gates
from detviz.results.report import Report
from detviz.widgets.blocks import Fact
from detviz.widgets.content import Content
from detviz.widgets.live import LiveReport, describe_data, report_sources
from detviz.widgets.pixels import Pixels
from detviz.widgets.protocol import About, Dial, State
from detviz.widgets.report import classes, confidence, confusion, errors, outcomes, overview, pictures, sizes
from detviz.widgets.report.gates import gate_blocks
from detviz.widgets.shapes import geometry_terms, reworded
from detviz.widgets.wording import metric_fact

__all__ = ["SECTIONS", "SUSPECTS", "ReportContent"]

Section = Callable[[Report, dict[str, Any]], Sequence[Block]]  # of the report, and the reader's options

SUSPECTS = "Suspected annotation issues"
SECTIONS: dict[str, Section] = {
    "Overview": overview.overview,
    "Per-class breakdown": classes.breakdown,
    "Error decomposition": errors.decomposition,
    "Confusion and errors": confusion.confusion,
    "Outcome counts": outcomes.outcomes,
    "Recall and precision": classes.recall_and_precision,
    "Confidence and calibration": confidence.confidence,
    "Object size and crowding": sizes.size_and_crowding,
    SUSPECTS: pictures.suspects,
    "Hardest images": pictures.hardest,
    "Explore predictions": pictures.explore,
}


class ReportContent(Content):
    def __init__(self, report: Report, gates: Any = None) -> None:
        self.live = LiveReport(report)
        self.gates = None if gates is None else Gates.of(gates)
        self.pixels = Pixels.of(report.view.matching.paired)
        self.geometry = report.view.matching.settings.geometry
        self.about = About(
            report.model,
            describe_data(report),
            list(SECTIONS),
            report_sources(),
            self.live.scopes,
            terms=geometry_terms(self.geometry),
        )
        self.start = self.live.start(next(iter(SECTIONS)))

    def blocks(self, state: State) -> Sequence[Block]:
        report = self.live.at(state)
        gates = gate_blocks(report.check(self.gates)) if self.gates and state.section == "Overview" else []
        return reworded([*gates, *SECTIONS[state.section](report, state.options)], self.geometry)

    def summary(self) -> Sequence[Fact]:
        summary = self.live.base.summary
        gates = [Fact("Gates", self.live.base.check(self.gates).status)] if self.gates else []
        return [*gates, *(metric_fact(key, summary[key]) for key in (*overview.HEADLINES, "confidence"))]

    def table(self, state: State, name: str) -> LazyTable:
        return self.live.table(state, name)

    def dial(self, state: State) -> Dial:
        return self.live.dial(state)

    def checked_confidence(self, confidence: Any, iou_threshold: float | None) -> Any:
        return self.live.checked_confidence(confidence, iou_threshold)

    def scope_images(self, scope: int) -> NDArray[np.int64]:
        return self.live.scope_images(scope)

    def images_by_interest(self, state: State) -> Sequence[int]:
        return self.live.images_by_interest(state)
