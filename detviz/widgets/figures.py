"""Which chart of a widget each named figure is, so that paper and screen show the same numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from detviz._support.extras import require
from detviz._support.files import PathLike
from detviz.charts.kinds import Bars, Block, ColumnChart, Heatmap, Lines
from detviz.errors import InputError, unknown_name
from detviz.results.comparison import Comparison
from detviz.results.report import Report
from detviz.widgets.comparison.content import ComparisonContent
from detviz.widgets.comparison.overview import LEAD_SECTION
from detviz.widgets.report.content import ReportContent
from detviz.widgets.shell.blocks import Later, Switch
from detviz.widgets.shell.content import Content

__all__ = ["Figures"]


class Place(NamedTuple):
    section: str
    title: str  # a regular expression for its start; the first chart that fits is taken
    printed_title: str = ""  # where the widget's leans on what stands around it


OF_REPORTS = {
    "pr": Place("Recall and precision", "Precision-recall"),
    "ap": Place("Per-class breakdown", "AP by"),
    "recall_precision": Place("Recall and precision", "By class|At the", "Recall and precision by class"),
    "confusion": Place("Confusion and errors", "Matrix", "Confusion matrix"),
    "confused_pairs": Place("Confusion and errors", "Most confused"),
    "errors": Place("Error decomposition", "AP gained by"),
    "class_errors": Place("Error decomposition", "Error mix"),
    "outcomes": Place("Outcome counts", "By class|All outcomes", "Outcomes by class, most mistakes first"),
    "miss_reasons": Place("Outcome counts", "Why objects"),
    "confidence": Place("Confidence and calibration", "Across confidence", "Rates by confidence"),
    "iou": Place("Confidence and calibration", r"Across \w+ thresholds", "Rates by matching threshold"),
    "scores": Place("Confidence and calibration", "Confidence distribution"),
    "reliability": Place("Confidence and calibration", "Reliability"),
    "size": Place("Object size and crowding", "AP by relative size"),
    "crowding": Place("Object size and crowding", "Recall by objects per image"),
}
OF_COMPARISONS = {
    "map": Place(LEAD_SECTION, "mAP", "mAP with 95 % intervals"),
    "differences": Place(LEAD_SECTION, "Difference from|Lead of|.* against the others"),
    "ap": Place("AP, precision, recall and F1 by class", "AP by class|Its AP"),
    "confidence": Place("Key metrics", "F1 by confidence"),
    "errors": Place("Error decomposition", "AP gained by"),
    "outcomes": Place("Outcome counts", "Outcomes"),
    "size": Place("Object size and crowding", "mAP by size"),
    "crowding": Place("Object size and crowding", "Recall by crowding"),
}


class Figures:
    """The figures of a report or a comparison, at its scope and operating point."""

    def __init__(self, result: Report | Comparison) -> None:
        content: Content = ReportContent(result) if isinstance(result, Report) else ComparisonContent(result)
        self._places = OF_REPORTS if isinstance(result, Report) else OF_COMPARISONS
        self._blocks = cache(lambda section: content.blocks(replace(content.start, section=section)))

    @property
    def names(self) -> list[str]:
        """Those with something to show. What must first be resampled is taken on trust."""
        return [
            name
            for name, place in self._places.items()
            if (place.section == LEAD_SECTION and isinstance(self._blocks(place.section)[0], Later))
            or self._find(place)
        ]

    def chart(self, name: str) -> Block:
        if not isinstance(name, str) or name not in self._places:
            raise unknown_name("figure", name, self._places)
        if (chart := self._find(self._places[name])) is None:
            raise InputError(
                f"The figure {name!r} has nothing to show here. figure_names lists those that do."
            )
        return chart

    def figure(self, name: str, **options: Any) -> Any:
        require("matplotlib")
        from detviz.charts.figures.rendering import render

        return render(self.chart(name), **options)

    def save(self, folder: PathLike, formats: Sequence[str]) -> list[Path]:
        formats = [formats] if isinstance(formats, str) else formats
        if unknown := [format for format in formats if format not in ("pdf", "png", "svg")]:
            raise unknown_name("format", unknown[0], ("pdf", "png", "svg"))
        target, figures = Path(folder).expanduser(), ((name, self.figure(name)) for name in self.names)
        return [figure.write(target / f"{name}.{format}") for name, figure in figures for format in formats]

    def _find(self, place: Place) -> Block | None:
        for chart in _charts(self._blocks(place.section)):
            if re.match(place.title, chart.title):
                return replace(chart, title=place.printed_title or chart.title)
        return None


def _charts(blocks: Iterable[Block], title: str = "") -> Iterator[Block]:
    """Of alternatives, the one with all classes, or else each in turn. One may take its switch's title."""
    for block in blocks:
        if isinstance(block, Later):
            yield from _charts(block.compute())
        elif isinstance(block, Switch):
            for case in [block.cases["All"]] if "All" in block.cases else block.cases.values():
                yield from _charts(case, block.title)
        elif isinstance(block, Bars | ColumnChart | Heatmap | Lines):
            yield replace(block, title=block.title or title)
