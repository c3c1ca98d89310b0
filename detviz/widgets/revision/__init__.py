"""The widget that shows what a revision of the labels changed."""

from detviz.widgets.revision.content import RevisionContent
from detviz.widgets.revision.widget import RevisionWidget

__all__ = ["RevisionContent", "RevisionWidget"]
