"""`ComparisonWidget`: the shell around a comparison's content."""

from typing import Any

from detviz.errors import InputError
from detviz.results.comparison import Comparison
from detviz.widgets.comparison.content import ComparisonContent
from detviz.widgets.shell.widget import Shell

__all__ = ["ComparisonWidget"]


class ComparisonWidget(Shell):
    """Shows a `Comparison`. While `confidence` is "auto", each model is at its own best F1.

    `options` holds the sections' controls: `before` and `after` (model names), `class_order`, `group_by`.
    """

    content: ComparisonContent

    def __init__(self, comparison: Comparison, **traits: Any) -> None:
        if not isinstance(comparison, Comparison):
            raise InputError(
                f"ComparisonWidget takes what compare() returns; got a {type(comparison).__name__}."
            )
        super().__init__(ComparisonContent(comparison), **traits)

    @property
    def comparison(self) -> Comparison:
        """The comparison at the scope and thresholds shown."""
        with self._lock:
            return self.content.page(self.state).comparison.ranked_by_map(False)
