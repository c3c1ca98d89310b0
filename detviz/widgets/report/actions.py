"""What the editor in js/src/editor may ask of a review."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from detviz._support.jobs import Job
from detviz.data.writers import WRITERS, default_format
from detviz.errors import InputError
from detviz.review import Review
from detviz.review.replay import changes_of
from detviz.widgets.report.reviewing import ReviewingContent
from detviz.widgets.revision.content import RevisionContent
from detviz.widgets.shell.answers import Answerer
from detviz.widgets.shell.protocol import Opening, Query, State
from detviz.widgets.shell.writing import ExportOutcome, export_job

__all__ = ["QueuePlace", "ReviewActions", "ReviewStatus", "Undone"]

MOST_CONFLICTS = 50


class ReviewStatus(msgspec.Struct):
    """Where the review stands. With a `problem`, the labels cannot be edited and the rest is empty."""

    problem: str = ""
    journal: str = ""
    journal_length: int = 0  # grows with every edit and undo
    operations: int = 0
    last: str = ""  # the operation that undo would take back
    from_model: int = 0
    suspects: int = 0
    first_open: int | None = None
    decisions: dict[str, int] = {}
    changes: dict[str, int] = {}
    changes_outside: int = 0  # to labels that the report's scope or classes leave out
    conflict_count: int = 0
    conflicts: list[str] = []  # the first of them
    has_boxes: bool = True  # other shapes are not drawn by hand
    shape_noun: str = ""
    classes: list[str] = []
    pooled: bool = False
    format: str = ""
    export_paths: dict[str, str] = {}
    notices: list[str] = []


class QueuePlace(msgspec.Struct):
    """A position in a list of suspects, and the suspect there if that is known."""

    position: int
    suspect: int | None


class Undone(msgspec.Struct):
    text: str
    place: QueuePlace | None  # of the suspect that is open again


class ReviewActions:
    """Images, predictions and suspects are the report's rows; labels are rows of the table `labels`."""

    def __init__(self, content: ReviewingContent, review: Callable[[], Review]) -> None:
        self._content, self._review = content, review
        self._revision: Answerer | None = None

    def by_name(self) -> dict[str, Callable[..., Any]]:
        actions: tuple[Callable[..., Any], ...] = (
            self.status,
            self.edit,
            self.decide,
            self.undo,
            self.discard_conflicts,
        )
        actions += (self.export, self.compare, self.revision)
        return {f"review_{action.__name__}": action for action in actions}

    def status(self, state: State) -> ReviewStatus:
        try:
            review = self._review()
            replay, original = review.editor.replay, review.editor.original
        except InputError as error:
            return ReviewStatus(str(error))
        operations, conflicts = replay.operations, replay.conflicts
        decisions = pd.Series(self._content.table(state, "suspects")["decision"])
        changes = pd.Series(self._content.table(state, "edits")["change"]).value_counts(sort=False)
        return ReviewStatus(
            journal=str(review.journal),
            journal_length=len(review.editor.journal.lines),
            operations=len(operations),
            last=operations[-1].description if operations else "",
            from_model=sum(one.kind != "reject" and one.model is not None for one in operations),
            suspects=len(decisions),
            first_open=_next_open(decisions.isna().to_numpy(), 0),
            decisions=dict(decisions.value_counts(sort=False)),
            changes=dict(changes[changes > 0]),
            changes_outside=int(np.count_nonzero(changes_of(replay.edited)) - changes.sum()),
            conflict_count=len(conflicts),
            conflicts=[f"Cannot {one.description}. {why}" for one, why in conflicts[:MOST_CONFLICTS]],
            has_boxes=not original.data.geometry.has_shapes,
            shape_noun=original.data.geometry.words.shape,
            classes=sorted(original.classes.names, key=str.casefold),
            pooled=original.pooled,
            format=default_format(original.dataset.format),
            export_paths=self._free_paths(),
            notices=review.notices,
        )

    def edit(self, state: State, kind: str, row: int, box: Any = None, class_name: Any = None) -> int:
        """`row` is an image for "add", a prediction for "adopt", else a label. Returns the label's row."""
        editor = self._review().editor
        if kind == "add":
            return editor.add(editor.original.image_rows[row], class_name, box)
        if kind == "adopt":
            return editor.adopt(row, self._content.at(state).view.assignment, class_name)
        if kind == "delete":
            editor.delete(row)
        elif kind == "move":
            editor.move(row, box)
        else:
            editor.relabel(row, class_name)
        return row

    def decide(
        self, state: State, query: Any, decision: str, position: int, suspect: int | None
    ) -> QueuePlace | None:
        """Accept, reject or skip the suspect at a place in a list. Returns the next open one, if any."""
        editor = self._review().editor
        if suspect is None:
            suspect = int(self._listed(state, query)[position])
        if decision != "skip":
            (editor.accept if decision == "accept" else editor.reject)(suspect)
        rows = self._listed(state, query)
        is_open = (editor.decisions[rows] == "open") & (rows != suspect)
        return _place(rows, _next_open(is_open, int(np.argmax(rows == suspect)) if len(rows) else 0))

    def undo(self, state: State, query: Any = None) -> Undone:
        """`query` is the list of suspects that is shown, if one is."""
        editor = self._review().editor
        rows = np.array([], int) if query is None else self._listed(state, query)
        before, undone = editor.decisions[rows], editor.undo()
        return Undone(undone.description, _place(rows, _next_open(editor.decisions[rows] != before, 0)))

    def discard_conflicts(self, _state: State) -> None:
        self._review().discard_conflicts()

    def export(self, _state: State, path: str, format: str, overwrite: bool) -> Job[ExportOutcome]:
        review = self._review()
        length = len(review.editor.journal.lines)
        return export_job(lambda: review.export(path, format, overwrite=overwrite), path, length)

    def compare(self, _state: State) -> Job[Opening]:
        """The first screen of the revision's widget, which the front end draws within the report's."""
        review = self._review()

        def score() -> Opening:
            content = RevisionContent(review.compare())
            self._revision = Answerer(content)
            return Opening(content.introduction(), content.start, self._revision.page(content.start))

        return Job(score)

    def revision(self, _state: State, call: dict[str, Any]) -> Any:
        """The answer to one of that widget's calls."""
        assert self._revision is not None
        answers, _ = self._revision.answer_all([call])
        return msgspec.json.decode(answers, type=list[msgspec.Raw])[0]

    def _free_paths(self) -> dict[str, str]:
        return {format: _free_path(self._review().editor.original.data.name, format) for format in WRITERS}

    def _listed(self, state: State, query: Any) -> Any:
        return self._content.select(state, msgspec.convert(query, Query)).rows


def _next_open(is_open: Any, start: int) -> int | None:
    """The first from `start` on, coming round to those that were skipped."""
    positions = np.flatnonzero(is_open)
    return int(positions[np.searchsorted(positions, start) % len(positions)]) if positions.size else None


def _place(rows: Any, position: int | None) -> QueuePlace | None:
    return None if position is None else QueuePlace(position, int(rows[position]))


def _free_path(name: str, format: str) -> str:
    """In the kernel's working folder."""
    stem, suffix = (
        (f"{name}-revised", ".json") if format == "COCO" else (f"{name}-revised-{format.lower()}", "")
    )
    paths = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not Path(path).exists())
