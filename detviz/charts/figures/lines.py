"""Curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from detviz.charts.colors import MUTED
from detviz.charts.figures.style import FAINT, INK, add_legend, shortened
from detviz.charts.kinds import Curve, Lines

__all__ = ["draw_lines"]

DASHES = ("-", "--", "-.", ":")  # so that curves stay apart in grey


def draw_lines(axes: Axes, chart: Lines, top: int | None) -> str:
    """More curves than there are colours are drawn faint and unnamed. Returns a note on that."""
    figure: Any = axes.figure
    figure.set_figheight(0.7 * figure.get_figwidth())
    in_turn = [curve for curve in chart.curves if curve.color is None]
    named = in_turn[:top] if top or len(in_turn) <= len(chart.palette) else []
    colored = [curve for curve in chart.curves if curve.color is not None]

    def points(curve: Curve) -> Any:
        return np.array([curve.x if len(curve.x) else chart.x, curve.y], float)

    keys, names = [], []
    for number, curve in enumerate([*colored, *named]):
        is_mean = curve.color == ""
        color = INK if is_mean else curve.color or chart.palette[(number - len(colored)) % len(chart.palette)]
        style: dict[str, Any] = {"linewidth": 1.6 if is_mean else 1.1, "zorder": 3 + is_mean, "markersize": 3}
        marker, dashes = "o" * curve.points, DASHES[number % len(DASHES)]
        keys += axes.plot(
            *points(curve), color=color, linestyle=dashes, marker=marker, label=curve.name, **style
        )
        names.append(curve.name)
        if curve.label_counts:
            for point, count in zip(points(curve).T, np.asarray(curve.counts), strict=True):
                axes.annotate(f"{count:,}", point, (0, 3), textcoords="offset points", ha="center", size=5)
    if faint := in_turn[len(named) :]:
        opacity = float(np.clip(4 / np.sqrt(len(faint)), 0.08, 0.6))
        curves = [points(curve).T for curve in faint]
        axes.add_collection(LineCollection(curves, colors=MUTED, linewidths=0.4, alpha=opacity))
        keys.append(Line2D([], [], color=MUTED, linewidth=0.6))
        names.append(f"Each of {'the other ' * bool(named)}{len(faint):,}")
    if chart.diagonal:
        axes.axline((0, 0), (1, 1), color=MUTED, linewidth=0.6, linestyle="--")
    has_marker = chart.marker is not None and not np.isnan(chart.marker)
    if has_marker:
        axes.axvline(chart.marker or 0, color=FAINT, linewidth=0.6, linestyle=":")
    if len(chart.x_names):
        axes.set_xticks(range(len(chart.x_names)), [shortened(name, 12) for name in chart.x_names])
    low, high = chart.y_range
    axes.set(xlim=chart.x_range, ylim=(low, high + 0.02 * (high - low)))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(True)
    if len(keys) > 1:
        add_legend(figure, keys, names)
    is_visible = has_marker and chart.marker not in axes.get_xlim()  # on an edge, the axis covers it
    return "The dotted line marks the threshold in use." * is_visible
