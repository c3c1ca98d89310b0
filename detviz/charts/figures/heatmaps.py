"""Matrices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch, Rectangle
from numpy.typing import NDArray

from detviz._support.formats import formatted
from detviz.charts.colors import MUTED
from detviz.charts.figures.style import INK, add_legend, shortened
from detviz.charts.kinds import Heatmap

__all__ = ["draw_cells", "draw_heatmap"]

FIRST_CLASSES, FIRST_ROWS = 12, 40
CHARACTER = 0.046  # inches, of a number in a cell


def draw_heatmap(axes: Axes, chart: Heatmap, top: int | None) -> str:
    """The first rows, and of a square matrix the last as well. Returns a note on what it left out."""
    total = len(chart.rows) - chart.square
    first = min(total, top or (FIRST_CLASSES if chart.square else FIRST_ROWS))
    rows = [*range(first), *[total] * chart.square]
    columns = rows if chart.square else list(range(len(chart.columns)))
    cells = np.asarray(chart.cell_row), np.asarray(chart.cell_column)
    values = np.asarray(chart.values, float)
    tones = np.zeros(len(values), int) if chart.tones is None else np.asarray(chart.tones)
    tints = np.array([to_rgb(color or MUTED) for color in chart.legend.values()])
    largest = np.array([np.fmax.reduce(np.abs(values[tones == n]), initial=1e-12) for n in range(len(tints))])
    strength = np.abs(values) / largest[tones]
    strength = 0.08 + 0.85 * (1 - strength if chart.inverted else strength) ** chart.contrast

    shown = np.isin(cells[0], rows) & np.isin(cells[1], columns) & ~np.isnan(values)
    at = np.searchsorted(rows, cells[0][shown]), np.searchsorted(columns, cells[1][shown])
    grid, colors = np.full((len(rows), len(columns)), np.nan), np.full((len(rows), len(columns), 3), 0.975)
    grid[at], colors[at] = values[shown], 1 - strength[shown, None] * (1 - tints[tones[shown]])

    def text(value: float) -> str:
        return "" if np.isnan(value) else formatted(value, chart.format).rstrip("%\N{NARROW NO-BREAK SPACE}")

    figure: Any = axes.figure
    row_names = [shortened(chart.rows[n], 18) for n in rows]
    column_names = [shortened(chart.columns[n], 18) for n in columns]
    cell = (figure.get_figwidth() - 0.3 - 0.055 * max(map(len, row_names))) / len(columns)
    fits = CHARACTER * max(len(text(value)) for value in grid.flat) <= cell
    draw_cells(axes, grid, colors, row_names, column_names, text if fits else None, fontsize=5.5)
    longest = 0.055 * max(map(len, column_names))
    if longest > cell:
        axes.set_xticks(range(len(columns)), column_names, rotation=45, ha="right", rotation_mode="anchor")
    axes.tick_params(labelsize=min(7, 60 * cell) if chart.square else 7)
    axes.set(xlabel=chart.column_label, ylabel=chart.row_label)
    row_height = min(cell, 0.4) if chart.square else 0.15
    figure.set_figheight(0.45 + 0.7 * longest * (longest > cell) + row_height * len(rows))
    for row, column in np.transpose(at)[np.isin(np.flatnonzero(shown), chart.marked)]:
        axes.add_patch(Rectangle((column - 0.46, row - 0.44), 0.92, 0.88, fill=False, color=INK, lw=0.6))
    if len(tints) > 1:
        add_legend(figure, [Patch(color=tint) for tint in tints], list(chart.legend))
    cut = f"The first {first} of {total:,} {'classes' if chart.square else 'rows'}. " * (first < total)
    return cut + "Per cent of each row." * (chart.square and chart.format == "percent")


def draw_cells(
    axes: Axes,
    values: NDArray[Any],
    colors: NDArray[np.float64],
    rows: Sequence[str],
    columns: Sequence[str],
    text: Callable[[Any], str] | None,
    **font: Any,
) -> None:
    """A grid of `colors`, (rows, columns, 3 or 4), with each value written in an ink that reads on it."""
    edges = (np.arange(count + 1) - 0.5 for count in values.shape[::-1])
    axes.pcolormesh(*edges, colors, edgecolors="white", linewidth=0.5)
    for (row, column), value in np.ndenumerate(values):
        if text and (label := text(value)):
            ink = "white" if np.mean(colors[row, column, :3]) < 0.55 else INK
            axes.text(column, row, label, ha="center", va="center_baseline", color=ink, **font)
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
