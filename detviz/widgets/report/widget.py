"""`ReportWidget`: a report, and the review of its labels."""

from functools import partial
from pathlib import Path
from typing import Any

import traitlets

from detviz._support.files import PathLike
from detviz._support.jobs import Job
from detviz.errors import InputError
from detviz.results.report import Report
from detviz.review import Review
from detviz.review.journal_header import may_have_journal
from detviz.widgets.report import appearance, similar
from detviz.widgets.report.actions import ReviewActions
from detviz.widgets.report.content import SECTIONS, SUSPECTS, ReportContent
from detviz.widgets.report.reviewing import ReviewingContent
from detviz.widgets.shell.protocol import State
from detviz.widgets.shell.widget import Shell

__all__ = ["SECTIONS", "ReportContent", "ReportWidget"]


class ReportWidget(Shell):
    """The interactive report of one model.

    `section`, `scope`, `iou_threshold` and `confidence` are traits, and `selection` holds the rows behind the
    number that was last clicked. With `gates`, as for `Report.check`, their result leads the Overview.
    `review` holds the edits made to the labels, and `journal` chooses the file in which they are saved.
    """

    content: ReportContent

    def __init__(
        self, report: Report | Review, *, gates: Any = None, journal: PathLike | None = None, **traits: Any
    ) -> None:
        self._journal = journal
        self._review: Review | None = None
        self._refusal: InputError | None = None
        given = report if isinstance(report, Review) else None
        report = report.report if isinstance(report, Review) else report
        if not isinstance(report, Report):
            raise InputError(
                f"ReportWidget takes the result of detviz.evaluate(); got a {type(report).__name__}."
            )
        if given is not None and journal is not None:
            raise InputError("A review already has its journal. Pass journal= to Review() instead.")
        content = ReviewingContent(report, gates, self._review_for_display, self._may_have_edits)
        if given is not None:
            traits.setdefault("section", SUSPECTS)
        super().__init__(content, **traits)
        self.answerer.actions |= ReviewActions(content, self._review_for_display).by_name()
        self.answerer.actions[appearance.ACTION] = self._measure_appearance
        self.answerer.actions[similar.ACTION] = partial(similar.search, content)
        if given is not None:
            self._follow(given)
            if given.opens_at is not None and len(given.opens_at):
                self.selection = given.opens_at

    @property
    def report(self) -> Report:
        """The report as it is shown: in the current scope, at the current operating point."""
        with self._lock:
            return self.content.at(self.state)

    @property
    def review(self) -> Review:
        """The edits to the labels. It follows the widget's scope and operating point."""
        with self._lock:
            return self._review or self._follow(Review(self.report, self._journal))

    def _measure_appearance(self, _state: State) -> Job[None]:
        def measure() -> None:
            report = self.content.base.with_appearance()
            with self._lock:
                self.content.show(report)
                self.refresh()

        return Job(measure)

    def _review_for_display(self) -> Review:
        """A refusal is remembered, since every tile would otherwise read the ground truth again."""
        if self._review is None and self._refusal is not None:
            raise InputError(str(self._refusal))
        try:
            return self.review
        except InputError as error:
            self._refusal = error
            raise

    def _may_have_edits(self) -> bool:
        if self._review is not None:
            return True
        if self._journal is not None:
            return Path(self._journal).expanduser().exists()
        return may_have_journal(self.content.base.data.truth_source.path)

    def _follow(self, review: Review) -> Review:
        self._review, review.report = review, self.report
        review.editor.journal.listeners.append(self.refresh)
        return review

    @traitlets.observe("scope", "iou_threshold", "confidence")
    def _move_review(self, _change: Any) -> None:
        if self._review is not None:
            self._review.report = self.report
