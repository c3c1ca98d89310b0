"""Which function fills each section of a report."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from detviz.analysis.metrics.registry import HEADLINES
from detviz.analysis.metrics.rounding import confidence_text, summary_to_show
from detviz.analysis.slices.fields import source_fields
from detviz.charts.kinds import Block
from detviz.matching.sequences import tracks_of
from detviz.matching.settings import checked_confidence
from detviz.results.gates.result import GateResult
from detviz.results.report import Report
from detviz.results.sharing import shareable
from detviz.widgets.glossary import words_for
from detviz.widgets.live import LiveReport, describe_data
from detviz.widgets.marks import metric_fact
from detviz.widgets.pixels import Pixels
from detviz.widgets.report import (
    appearance,
    classes,
    confidence,
    confusion,
    errors,
    outcomes,
    overview,
    pictures,
    sizes,
    tracks,
)
from detviz.widgets.report import attributes as attribute_section
from detviz.widgets.report.gates import gate_blocks
from detviz.widgets.shell.blocks import Fact
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import About, ConfidenceControl, State, TableLayout
from detviz.widgets.tables import report_layouts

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
    attribute_section.SECTION: attribute_section.by_attribute,
    appearance.SECTION: appearance.appearance,
    tracks.SECTION: tracks.tracks,
    SUSPECTS: pictures.suspects,
    "Hardest images": pictures.hardest,
    "Explore predictions": pictures.explore,
}


class ReportContent(LiveReport, Content):
    option_names = (*confidence.OPTIONS, overview.OPTION, attribute_section.OPTION, tracks.OPTION)
    fixed_in_export = confidence.SLOW_OPTIONS

    def __init__(self, report: Report, gates: Any = None) -> None:
        super().__init__(report)
        self.gates = gates if isinstance(gates, GateResult | None) else report.check(gates)
        self.pixels = Pixels.of(report.data)
        self.about = About(
            report.model,
            describe_data(report),
            self._sections(),
            _with_attributes(report_layouts(), report),
            self.scopes,
            terms=words_for(report).terms,
        )
        iou = report.iou_threshold
        self.start = State("Overview", None, iou, self.checked_confidence(report.view.point.setting, iou))

    def _sections(self) -> list[str]:
        report = self.base
        has_data = {
            attribute_section.SECTION: bool(attribute_section.shared_names([report.view.matching])),
            tracks.SECTION: tracks_of(report.data) is not None,
            appearance.SECTION: appearance.is_measured(report),
        }
        return [section for section in SECTIONS if has_data.get(section, True)]

    def show(self, report: Report) -> None:
        """Go on with a report that has the same rows and more fields."""
        LiveReport.__init__(self, report)
        self.about = replace(self.about, sections=self._sections())

    def blocks(self, state: State) -> Sequence[Block]:
        report = self.at(state)
        gates = (
            gate_blocks(self.gates.for_report(report))
            if self.gates is not None and state.section == "Overview"
            else []
        )
        return [*gates, *SECTIONS[state.section](report, state.options)]

    def summary(self) -> Sequence[Fact]:
        summary, terms = summary_to_show(self.base.view.matching, self.base.summary), self.about.terms
        gates = [] if self.gates is None else [Fact("Gates", self.gates.status)]
        return [
            *gates,
            *(metric_fact(key, summary[key], terms) for key in (*HEADLINES, "confidence")),
        ]

    def checked_confidence(self, confidence: Any, iou_threshold: float | None) -> float | dict[str, float]:
        """The setting "auto" becomes its value, so that the trait can be linked to a slider."""
        setting = checked_confidence(confidence)
        if isinstance(setting, float):
            return setting
        resolved = self.at(State(iou_threshold=iou_threshold, confidence=setting)).confidence
        return setting if isinstance(setting, dict) else float(np.nan_to_num(resolved))  # type: ignore[arg-type]

    def confidence_control(self, state: State) -> ConfidenceControl:
        report = self.at(state)
        best = report.view.assignment.best_confidence
        if isinstance(report.confidence, dict):
            return ConfidenceControl(text="per class", best=best)
        text = confidence_text(report.view.matching, report.confidence)
        return ConfidenceControl(report.confidence, text, best, report.confidence == best)

    def for_export(self, state: State, attributes: Sequence[str] = ()) -> Content:
        """A plain report, without anything that a subclass adds, such as a review."""
        asked = [*attributes, *attribute_section.on_screen([self.base.view.matching], state)]
        exported = ReportContent(shareable(self.base, attributes=asked), self.gates)
        offered = attribute_section.shared_names([exported.base.view.matching])
        chosen = [state.options.get(key) for key in (attribute_section.OPTION, tracks.OPTION)]
        exported.renamed = {value: None for value in chosen if value not in offered}
        exported.pixels = self.pixels
        return exported

    def images_by_interest(self, state: State) -> list[int]:
        """The hardest images and those of the top suspects in turn, then the rest."""
        hardest = self.table(state, "images").sort("hardness").rows
        suspect = pd.unique(np.asarray(self.table(state, "suspects")["image"]))
        place = np.concatenate([np.arange(len(hardest)), np.arange(len(suspect))])
        return pd.unique(np.concatenate([hardest, suspect])[np.argsort(place, kind="stable")]).tolist()


def _with_attributes(layouts: dict[str, TableLayout], report: Report) -> dict[str, TableLayout]:
    """A selection downloads with what the source says of its rows."""
    sides = {"objects": report.data.objects, "detections": report.data.predictions}
    return layouts | {
        name: replace(layouts[name], download=(*layouts[name].download, *source_fields(boxes)))
        for name, boxes in sides.items()
    }
