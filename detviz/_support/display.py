"""Gives every result its widget. The import is an upward one, so it is lazy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from detviz._support.files import PathLike
from detviz._support.interrupts import import_whole

__all__ = ["Displayable"]


class Displayable:
    _widget_class: ClassVar[str]  # within detviz.widgets, such as "report.ReportWidget"

    def widget(self, **traits: Any) -> Any:
        """A new widget for this result. Keywords set its traits, such as `section`."""
        module, name = self._widget_class.rsplit(".", 1)
        return getattr(import_whole(f"detviz.widgets.{module}"), name)(self, **traits)

    def to_html(self, path: PathLike, *, image_budget_mb: float = 20, attributes: Sequence[str] = ()) -> Path:
        """Write the widget as one offline file, with as many images as fit the budget.

        Of the source's attributes, which may be private, a report or comparison holds only those named.
        """
        widget = self.widget(_connect=False)
        try:
            return widget.to_html(path, image_budget_mb=image_budget_mb, attributes=attributes)
        finally:
            widget.close()

    def _ipython_display_(self) -> None:
        self.widget()._display_as_output()

    def _display_(self) -> Any:
        """marimo's display hook."""
        return self.widget()
