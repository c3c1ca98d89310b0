"""`RevisionWidget`: the shell around a revision's content."""

from typing import Any

from detviz.errors import InputError
from detviz.results.revision import Revision
from detviz.widgets.revision.content import RevisionContent
from detviz.widgets.shell.widget import Shell

__all__ = ["RevisionWidget"]


class RevisionWidget(Shell):
    """Shows a `Revision`. Its `scope`, `iou_threshold` and `confidence` apply to both sets of labels."""

    content: RevisionContent

    def __init__(self, revision: Revision, **traits: Any) -> None:
        if not isinstance(revision, Revision):
            raise InputError(
                f"RevisionWidget takes what compare_revisions() returns; got a {type(revision).__name__}."
            )
        super().__init__(RevisionContent(revision), **traits)

    @property
    def revision(self) -> Revision:
        """The revision at the scope and thresholds shown."""
        with self._lock:
            return self.content.live.at(self.state)
