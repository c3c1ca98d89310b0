"""Gives reports and comparisons their figures. They are the widgets' charts, so the import is a lazy one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detviz._support.files import PathLike
from detviz._support.interrupts import import_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Plottable"]


class Plottable:
    @property
    def figure_names(self) -> list[str]:
        """The names that `figure` takes, without those that have nothing to show here."""
        return self._figures().names

    def figure(
        self, name: str, *, width: float | None = None, top: int | None = None, title: bool = True
    ) -> "Figure":
        """One of the widget's charts as a matplotlib figure, fit to print. It needs the `figures` extra.

        Args:
            name: One of `figure_names`, such as "errors".
            width: In inches. The default, 3.3, is a column of a paper.
            top: How many rows or curves to name, from the first.
            title: False leaves out the heading, for a figure that gets a caption.
        """
        return self._figures().figure(name, width=width, top=top, title=title)

    def save_figures(self, folder: PathLike, formats: Sequence[str] = ("pdf", "png")) -> list[Path]:
        """Write every figure under its name, as "pdf", "png" or "svg". Returns the files."""
        return self._figures().save(folder, formats)

    def _figures(self) -> Any:
        return import_whole("detviz.widgets.figures").Figures(self)
