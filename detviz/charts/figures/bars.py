"""Bars and columns. Each function fills the axes, and returns a note on what it left out."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from detviz._support.formats import formatted
from detviz.charts.figures.style import FAINT, INK, add_legend, shortened
from detviz.charts.kinds import Bars, ColumnChart, Series

__all__ = ["draw_bars", "draw_columns"]

MOST_NAMED = 80  # rows, which then fill a page's height
FIRST_ROWS = 30  # of a list of counts, which has the largest first
MOST_THICK = 30  # bars; more are drawn thin, or as dots if they come in groups
MARKERS = "osD^vP<>X*"  # so that series stay apart in grey


def draw_bars(axes: Axes, chart: Bars, top: int | None) -> str:
    has_value: Any = ~np.isnan([np.asarray(series.values, float) for series in chart.series]).all(axis=0)
    total = len(np.trim_zeros(has_value, "b")) or len(has_value)  # classes without objects come last
    is_profile = top is None and total > MOST_NAMED and chart.format != "count"
    rows = min(total, top or (FIRST_ROWS if chart.format == "count" else total))
    values = np.array([np.asarray(series.values, float)[:rows] for series in chart.series])
    if chart.shares:
        values = values / np.maximum(values.sum(axis=0), 1)
    lanes = 1 if chart.stacked else len(chart.series)
    as_dots = is_profile or (lanes > 1 and rows * lanes > MOST_THICK)
    row_height = 0.105 if rows > MOST_THICK else 0.15 if as_dots else 0.07 + 0.105 * lanes
    figure: Any = axes.figure
    figure.set_figheight(2.2 if is_profile else 0.45 + row_height * rows)

    keys: list[Artist] = []
    for number, (series, own) in enumerate(zip(chart.series, values, strict=True)):
        place, colors = np.arange(rows, dtype=float), _colors(series, rows)
        if as_dots:
            marker = MARKERS[number % len(MARKERS)]
            keys.append(axes.scatter(own, place, 2 if is_profile else 9, colors, marker=marker, linewidths=0))
        else:
            place += 0 if chart.stacked else (number + 0.5) * 0.76 / lanes - 0.38
            left = values[:number].sum(axis=0) if chart.stacked else 0
            axes.barh(place, own, 0.72 / lanes, left, color=colors)
            keys.append(Patch(color=colors[0]))
        ends = _whiskers(axes, series, place)
        if not as_dots and not chart.stacked:
            _label_ends(axes, chart, own, np.fmax(own, ends), place)

    _scale(chart, axes.xaxis)
    if chart.maximum or chart.shares:
        axes.set_xlim(-0.02 * as_dots, 1 if chart.shares else (chart.maximum or 1) * 1.02)
    else:
        axes.margins(x=0.04 if chart.stacked else 0.22)
    if axes.get_xlim()[0] < 0 and not as_dots:
        axes.axvline(0, color=FAINT, linewidth=0.6)
    axes.grid(axis="both" if as_dots and not is_profile else "x")
    if is_profile:
        axes.set(ylim=(rows * 1.01, -0.01 * rows), ylabel=f"All {total:,}, in order")
    else:
        names = [shortened(name) for name in chart.categories[:rows]]
        if chart.support is not None:
            names = [f"{name} ({count:,})" for name, count in zip(names, chart.support, strict=False)]
        axes.set_yticks(range(rows), names, fontsize=6 if rows > MOST_THICK else 7)
        axes.set_ylim(rows - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
    if len(keys) > 1:
        add_legend(figure, keys, [series.name for series in chart.series])
    counted = chart.support is not None and not is_profile
    return (
        f"The first {rows} of {total:,}. " * (rows < total) + f"In brackets: {chart.support_label}." * counted
    )


def draw_columns(axes: Axes, chart: ColumnChart, _top: int | None) -> str:
    figure: Any = axes.figure
    figure.set_figheight(2)
    columns, lanes = len(chart.categories), len(chart.series)
    for number, series in enumerate(chart.series):
        values = np.asarray(series.values, float)
        place = np.arange(columns) + (number + 0.5) * 0.76 / lanes - 0.38
        is_logarithmic = chart.logarithmic and any(np.any(each.values) for each in chart.series)
        bars = axes.bar(place, values, 0.72 / lanes, color=_colors(series, columns), log=is_logarithmic)
        if series.low is not None:
            axes.vlines(place, np.asarray(series.low, float), np.asarray(series.high, float), INK, lw=0.7)
        elif columns * lanes <= 8:
            axes.bar_label(bars, [formatted(value, chart.format) for value in values], padding=1, fontsize=6)
    names = [shortened(name, 16) for name in chart.categories]
    if chart.support is not None:
        names = [f"{name}\n({count:,})" for name, count in zip(names, chart.support, strict=True)]
    is_tight = columns * max(len(line) for name in names for line in name.splitlines()) > 50
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
    axes.set_xticks(range(columns), names, **slant)
    axes.set_xlabel(chart.x_label)
    axes.grid(axis="y")
    if chart.logarithmic:
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.minorticks_off()
        axes.set_ylim(bottom=0.7)
    else:
        _scale(chart, axes.yaxis)
        axes.set_ylim(0, chart.maximum and chart.maximum * 1.05)
    if lanes > 1:
        keys = [Patch(color=_colors(series, 1)[0]) for series in chart.series]
        add_legend(figure, keys, [series.name for series in chart.series])
    return "In brackets: objects." * (chart.support is not None)


def _colors(series: Series, count: int) -> list[str]:
    return [series.color] * count if isinstance(series.color, str) else list(series.color)[:count]


def _whiskers(axes: Axes, series: Series, place: Any) -> Any:
    """Returns their right ends."""
    if series.low is None:
        return np.nan
    low, high = (np.asarray(end, float)[: len(place)] for end in (series.low, series.high))
    axes.hlines(place, low, high, INK, linewidth=0.7)
    return high


def _label_ends(axes: Axes, chart: Bars, values: Any, ends: Any, place: Any) -> None:
    for value, end, at in zip(values, np.fmax(ends, 0), place, strict=True):
        text = formatted(value, chart.format)
        axes.annotate(text, (end, at), (2, 0), textcoords="offset points", va="center_baseline", fontsize=6)


def _scale(chart: Bars | ColumnChart, axis: Any) -> None:
    is_share = chart.format == "percent" or getattr(chart, "shares", False)
    is_count = chart.format == "count" and not is_share
    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=is_count))
    if is_share or is_count:
        axis.set_major_formatter(PercentFormatter(1) if is_share else StrMethodFormatter("{x:,.0f}"))
