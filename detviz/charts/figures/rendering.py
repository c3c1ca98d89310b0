"""From a chart's data to a figure of the width of a paper's column."""

import textwrap
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from detviz.charts.figures.bars import draw_bars, draw_columns
from detviz.charts.figures.heatmaps import draw_heatmap
from detviz.charts.figures.lines import draw_lines
from detviz.charts.figures.style import FAINT, PrintFigure, styled
from detviz.charts.kinds import Bars, Block, ColumnChart, Heatmap, Lines
from detviz.errors import InputError

__all__ = ["render"]

COLUMN_WIDTH = 3.3  # inches
DRAWERS: dict[type, Callable[..., str]] = {
    Bars: draw_bars,
    ColumnChart: draw_columns,
    Lines: draw_lines,
    Heatmap: draw_heatmap,
}


def render(chart: Block, *, width: Any = None, top: Any = None, title: bool = True) -> PrintFigure:
    """`width` is in inches, and `top` the number of rows or curves to name. The height follows from them."""
    width = COLUMN_WIDTH if width is None else width
    if not isinstance(width, Real) or not 2.5 <= float(width) <= 50:
        raise InputError(f"width must be from 2.5 to 50 inches, such as {COLUMN_WIDTH}; got {width!r}.")
    if top is not None and (not isinstance(top, Integral) or not 1 <= int(top) <= 500):
        raise InputError(f"top must be a whole number from 1 to 500; got {top!r}.")
    with styled():
        figure = PrintFigure(figsize=(width, 2))
        remark = DRAWERS[type(chart)](figure.subplots(), chart, top)
        note = f"{chart.note.rstrip('.')}. {remark}" if chart.note and title else remark
        _add_heading(figure, chart.title if title else "", note.strip())
    return figure


def _add_heading(figure: PrintFigure, title: str, note: str) -> None:
    """The figure grows by the heading's height. The note stays without a title, as it says what is cut."""
    width, body = figure.get_size_inches()
    titles, notes = textwrap.wrap(title, int(width * 14)), textwrap.wrap(note, int(width * 21))
    height = body + 0.14 * len(titles) + 0.105 * len(notes) + 0.04
    figure.set_figheight(height)
    left, top = 0.04 / width, 1 - 0.04 / height
    figure.text(left, top, "\n".join(titles), va="top", fontsize=8, fontweight="bold")
    figure.text(left, top - 0.14 * len(titles) / height, "\n".join(notes), va="top", fontsize=6, color=FAINT)
    figure.set_layout_engine("constrained", rect=(0, 0, 1, body / height))
