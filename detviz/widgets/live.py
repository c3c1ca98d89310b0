"""A report that follows the reader's state, for every widget on reports."""

from collections.abc import Iterable, Sized
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from detviz.analysis.query import LazyTable
from detviz.matching.scopes import scope_name
from detviz.results.report import Report
from detviz.results.revision import Revision
from detviz.widgets.pixels import Pixels
from detviz.widgets.shell.protocol import State, encode
from detviz.widgets.shell.recent import Recent
from detviz.widgets.tables import report_table
from detviz.widgets.wording import plural

__all__ = ["Live", "LiveReport", "describe_data", "left_out_note", "pixels_of"]

Result = TypeVar("Result", Report, Revision)


class Live(Generic[Result]):
    """Remembers the last few operating points, so that each control recomputes only what it changes."""

    def __init__(self, result: Result, report: Report) -> None:
        """`report` is the result itself, or one of those that it holds."""
        self.base: Result = result
        self._report = report
        # A result that is itself a scope stays within it.
        self.scopes: list[tuple[str, Any]] = result.scopes if report.view.scope.key is None else []
        self._by_iou: Recent[Result] = Recent(3)
        self._by_confidence: Recent[Result] = Recent(3)
        self._by_scope: Recent[Result] = Recent(6)
        self._by_iou.get(report.iou_threshold, lambda: result)

    def at(self, state: State) -> Result:
        iou, point = state.iou_threshold, encode([state.iou_threshold, state.confidence])

        def at_confidence() -> Result:
            matched = self._by_iou.get(iou, lambda: self.base.at(iou_threshold=iou))
            return matched.at(confidence=self._setting(matched, state.confidence))

        def in_scope() -> Result:
            result = self._by_confidence.get(point, at_confidence)
            return result if state.scope is None else result.within(self.scopes[state.scope])

        return self._by_scope.get((point, state.scope), in_scope)

    def scope_images(self, scope: int) -> NDArray[np.int64]:
        return np.flatnonzero(self._report.within(self.scopes[scope]).view.scope.includes)

    def _setting(self, matched: Result, confidence: Any) -> Any:
        return confidence


class LiveReport(Live[Report]):
    def __init__(self, report: Report) -> None:
        super().__init__(report, report)
        self._tables: Recent[LazyTable] = Recent(8)

    def _setting(self, matched: Report, confidence: Any) -> Any:
        """A report that chose its own confidence still says so while the slider is there."""
        is_best = confidence == matched.view.assignment.best_confidence
        return "auto" if is_best and self.base.view.point.setting == "auto" else confidence

    def table(self, state: State, name: str) -> LazyTable:
        report = self.at(state)
        return self._tables.get((report, name), lambda: report_table(report, name))


def describe_data(report: Report) -> str:
    """A widget's subtitle."""
    scope = report.view.scope
    within = [] if scope.key is None else [scope_name(scope.key)]
    rules = f"{report.view.matching.protocol.title} rules"
    left_out = left_out_note(report.data.left_out)
    return " · ".join([report.data.name, rules, *within, plural(scope.includes.sum(), "image"), *left_out])


def left_out_note(left_out: Sized) -> list[str]:
    """What a subtitle ends with, if images could not be scored."""
    return [f"{len(left_out):,} left out"] if len(left_out) else []


def pixels_of(reports: Iterable[Report]) -> Pixels:
    """The pictures of reports on the same images, from the first that has any."""
    sides = [report.data for report in reports]
    return Pixels.of(next((data for data in sides if data.image_source), sides[0]))
