"""Fix labels without touching the original: edits, their journal, and exports."""

from detviz.data.writers import Exported
from detviz.review.operations import Operation
from detviz.review.review import Review

__all__ = ["Exported", "Operation", "Review"]
