"""What the editor in js/src/editor may ask of a review."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from detviz.data.joining.images import image_names
from detviz.data.writers import WRITERS
from detviz.errors import InputError
from detviz.review import Operation, Review
from detviz.review.export import default_format
from detviz.review.operations import row_of
from detviz.widgets.report.reviewing import ReviewingContent
from detviz.widgets.revision.content import RevisionContent
from detviz.widgets.shell.answers import Answerer
from detviz.widgets.shell.protocol import Opening, Query, State

__all__ = ["ReviewActions", "ReviewStatus"]


class ReviewStatus(msgspec.Struct):
    """Where the review stands. With a `problem`, the labels cannot be edited and the rest is empty."""

    problem: str = ""
    journal: str = ""
    operations: int = 0
    last: str = ""  # the operation that undo would take back
    from_model: int = 0
    suspects: int = 0
    first_open: int | None = None
    verdicts: dict[str, int] = {}
    changes: dict[str, int] = {}
    classes: list[str] = []
    pooled: bool = False
    format: str = ""
    export_paths: dict[str, str] = {}
    notices: list[str] = []


class ReviewActions:
    """Images, predictions and suspects are the report's rows; labels are rows of the table `labels`."""

    def __init__(self, content: ReviewingContent, review: Callable[[], Review]) -> None:
        self._content, self._review = content, review
        self._revision: Answerer | None = None

    def by_name(self) -> dict[str, Callable[..., Any]]:
        actions = (self.status, self.edit, self.decide, self.undo, self.export, self.compare, self.revision)
        return {f"review_{action.__name__}": action for action in actions}

    def status(self, state: State) -> ReviewStatus:
        try:
            review = self._review()
            operations, original = review.operations, review.editor.original
        except InputError as error:
            return ReviewStatus(str(error))
        verdicts = pd.Series(self._content.table(state, "suspects")["verdict"])
        changes = pd.Series(self._content.table(state, "edits")["change"]).value_counts(sort=False)
        return ReviewStatus(
            journal=str(review.journal),
            operations=len(operations),
            last=_described(review, operations[-1]) if operations else "",
            from_model=sum(one.kind != "reject" and one.model is not None for one in operations),
            suspects=len(verdicts),
            first_open=_next_open(verdicts.isna().to_numpy(), 0),
            verdicts=dict(verdicts.value_counts(sort=False)),
            changes=dict(changes[changes > 0]),
            classes=sorted(original.classes.names, key=str.casefold),
            pooled=original.pooled,
            format=default_format(original.dataset.format),
            export_paths=self._free_paths(),
            notices=review.notices,
        )

    def edit(self, state: State, kind: str, row: int, box: Any = None, class_name: Any = None) -> int | None:
        """`row` is an image for "add", a prediction for "adopt", else a label. Returns the label's row."""
        editor = self._review().editor
        if kind == "add":
            return editor.add(editor.original.image_rows[row], class_name, box)
        if kind == "adopt":
            return editor.adopt(row, self._content.at(state).view.assignment, class_name)
        if kind == "delete":
            editor.delete(row)
            return None
        if kind == "move":
            editor.move(row, box)
        else:
            editor.relabel(row, class_name)
        return row

    def decide(self, state: State, query: Any, suspect: int, verdict: str) -> int | None:
        """Accept, reject or skip. Returns the position of the next open suspect in the list, if any."""
        editor = self._review().editor
        if verdict != "skip":
            (editor.accept if verdict == "accept" else editor.reject)(suspect)
        rows = self._listed(state, query)
        is_open = (editor.verdicts[rows] == "open") & (rows != suspect)
        return _next_open(is_open, int(np.argmax(rows == suspect)) if len(rows) else 0)

    def undo(self, state: State, query: Any = None) -> dict[str, Any]:
        """What was undone and, given a list of suspects, the position of the one that is open again."""
        review = self._review()
        rows = np.array([], int) if query is None else self._listed(state, query)
        before, operations = review.editor.verdicts[rows], review.operations
        text = _described(review, operations[-1]) if operations else ""
        review.undo()
        return {"text": text, "position": _next_open(review.editor.verdicts[rows] != before, 0)}

    def export(self, _state: State, path: str, format: str) -> dict[str, Any]:
        exported = self._review().export(path, format)
        return {"path": str(exported.path), "notices": exported.notices, "export_paths": self._free_paths()}

    def compare(self, _state: State) -> Opening:
        """The first screen of the revision's widget, which the front end draws within the report's."""
        content = RevisionContent(self._review().compare())
        self._revision = Answerer(content)
        return Opening(content.introduction(), content.start, self._revision.page(content.start))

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


def _described(review: Review, operation: Operation) -> str:
    original, boxes = review.editor.original, review.editor.edited.boxes
    name = (
        operation.class_name or original.classes.names[boxes.label[row_of(original, boxes, operation.label)]]
    )
    image = Path(str(image_names(original.dataset.images)[original.image_row(operation.image)])).name
    verb = {"relabel": "relabel as", "reject": "reject the proposed"}.get(operation.kind, operation.kind)
    return f"{verb} '{name}' in {image}"


def _free_path(name: str, format: str) -> str:
    """In the kernel's working folder."""
    stem, suffix = (
        (f"{name}-revised", ".json") if format == "COCO" else (f"{name}-revised-{format.lower()}", "")
    )
    paths = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not Path(path).exists())
