"""A result's PNG files. They are drawn without pyplot, so no display or browser is involved."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_hex, to_rgb
from matplotlib.patches import Patch

from detviz.charts.colors import SERIES
from detviz.charts.figures.heatmaps import draw_cells
from detviz.charts.figures.rendering import render
from detviz.charts.figures.style import PrintFigure, styled
from detviz.charts.kinds import Bars, Series
from detviz.pose.metrics.definitions import ConfusionMatrix, Decision, DecisionCurve
from detviz.pose.result import PoseResult
from detviz.pose.scoring.aggregation import GroupBy

__all__ = ["save_plots"]

# The widgets' colours, then their pale companions.
_COLOURS = [*SERIES, *(to_hex((1 + np.array(to_rgb(colour))) / 2) for colour in SERIES)]
_MOST_PANELS = 12


def save_plots(result: PoseResult, title: str, group_by: GroupBy, folder: Path) -> Iterator[Path]:
    """Write the pictures that suit the result's metric, and yield their paths."""
    pictures: dict[str, Callable[[], PrintFigure]] = {
        "heatmap": lambda: _heatmap(result),
        "over_time": lambda: _over_time(result),
    }
    if isinstance(result.metric, DecisionCurve):
        pictures["curves"] = lambda: _curves(result, group_by)
    elif isinstance(result.metric, ConfusionMatrix):
        pictures["confusion_matrix"] = lambda: _confusion(result)
    if not (result.metric.is_flag or isinstance(result.metric, Decision)):
        pictures["box_plot"] = lambda: _box_plot(result)
    yield render(_score(result, title), width=5).write(folder / "score.png", dpi=200)
    for name, draw in pictures.items():
        with styled(font_size=9):
            figure = draw()
            figure.suptitle(title)
        yield figure.write(folder / f"{name}.png", dpi=130)


def _panels(
    count: int, width: float, height: float, *, across: int = 3, **sharing: Any
) -> tuple[PrintFigure, list[Axes]]:
    columns = min(count, across)
    rows = -(-count // columns)
    figure = PrintFigure(figsize=(1.8 + width * columns, 0.5 + min(height * rows, 100)), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in panels[count:]:
        spare.set_visible(False)
    return figure, panels[:count]


def _by_algorithm(result: PoseResult) -> dict[str, PoseResult]:
    """The part of the result behind each row of its score, by a name to show."""
    rows = result.score().iloc[:, :-1].to_dict("records")
    return {_joined(row.values()): result.where(**{str(key): row[key] for key in row}) for row in rows}


def _colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def _legend(figure: PrintFigure, names: list[str]) -> None:
    """Name each colour, unless there are so many names that colours repeat."""
    if 0 < len(names) <= len(_COLOURS):
        keys = [Patch(color=_colour(position)) for position in range(len(names))]
        figure.legend(keys, names, loc="outside right upper")


def _score(result: PoseResult, title: str) -> Bars:
    metric, names = result.metric, list(_by_algorithm(result))
    scores = Series(metric.title, result.score()[metric.headline], list(map(_colour, range(len(names)))))
    note = f"{metric.title} ({'higher' if metric.higher_is_better else 'lower'} is better)"
    return Bars(names, [scores], "number", title=title, note=note)


def _number(value: float, largest: float) -> str:
    """With the decimals that give the largest number in the picture three or four digits."""
    decimals = 0 if isinstance(value, np.integer) else 3 - sum(largest > limit for limit in (1, 10, 100))
    return "n/a" if np.isnan(value) else f"{value:,.{decimals}f}"


def _grid(axes: Axes, grid: pd.DataFrame, colours: str, low: float, high: float) -> Any:
    """Returns the colour scale."""
    cells = grid.to_numpy()
    scale = ScalarMappable(Normalize(low, high), mpl.colormaps[colours].with_extremes(bad="#f3f4f6"))
    names = grid.index.tolist(), grid.columns.tolist()
    draw_cells(axes, cells, scale.to_rgba(cells), *names, lambda value: _number(value, high))
    return scale


def _heatmap(result: PoseResult) -> PrintFigure:
    labels, cameras = result.choices("label"), result.choices("camera")
    grids = {
        name: part.pivot().droplevel(0).reindex(index=labels, columns=cameras)
        for name, part in _by_algorithm(result).items()
    }
    everything = pd.concat(grids.values()).melt()["value"]
    figure, panels = _panels(len(grids), 0.6 + 0.95 * len(cameras), 1.2 + 0.24 * len(labels), sharey=True)
    colours = "YlOrRd_r" if result.metric.higher_is_better else "YlOrRd"  # darker is always worse
    for axes, (name, grid) in zip(panels, grids.items(), strict=True):
        image = _grid(axes, grid, colours, *np.nan_to_num([everything.min(), everything.max()]))
        axes.set_title(name)
    figure.colorbar(image, ax=panels, label=result.metric.title, aspect=max(len(labels) * 2, 10))
    return figure


def _confusion(result: PoseResult) -> PrintFigure:
    parts = _by_algorithm(result)
    figure, panels = _panels(len(parts), 2.6, 2.8)
    for axes, (name, part) in zip(panels, parts.items(), strict=True):
        counts = part.summary([])[["tp", "fn", "fp", "tn"]].to_numpy().reshape(2, 2)
        _grid(
            axes, pd.DataFrame(counts, ["true", "false"], ["true", "false"]), "Blues", 0, max(counts.max(), 1)
        )
        axes.set(title=name, xlabel="Predicted", ylabel="Ground truth")
    return figure


def _box_plot(result: PoseResult) -> PrintFigure:
    """One panel; or for bones, whose pooled spread would show how people differ, one for each person."""
    parts, labels = _by_algorithm(result), result.choices("label")
    keys = [key for key in result.metric.default_group_by if key != "label"]
    tables = [
        part.distribution([*keys, "label"]).assign(position=position)
        for position, part in enumerate(parts.values())
    ]
    boxes = pd.concat(tables, ignore_index=True)
    boxes["panel"] = [_joined(names) for names in boxes[keys].to_numpy()]
    thickness = 0.8 / len(parts)
    boxes["centre"] = boxes["label"].map(labels.index) - 0.4 + thickness * (boxes["position"] + 0.5)
    groups = list(boxes.groupby("panel", sort=False))
    shown = groups[:_MOST_PANELS]
    height = 1.2 + len(labels) * (0.1 + 0.13 * len(parts))
    figure, panels = _panels(len(shown), 5, height, across=2, sharex=True, sharey=True)
    for axes, (name, own) in zip(panels, shown, strict=True):
        _draw_boxes(axes, own, 0.85 * thickness)
        axes.set_title(str(name), loc="left")
    panels[0].set_yticks(range(len(labels)), labels)
    panels[0].set(ylim=(len(labels) - 0.5, -0.5), xlim=(0, None))
    quantity = result.metric.name.replace("_", " ").capitalize()
    caption = f"{quantity}: median, quartiles, 5th and 95th percentile{_shortened(len(groups))}"
    figure.supxlabel(caption, fontsize=9)
    _legend(figure, list(parts))
    return figure


def _draw_boxes(axes: Axes, boxes: pd.DataFrame, thickness: float) -> None:
    centres, colours = boxes["centre"], [_colour(position) for position in boxes["position"]]
    axes.hlines(centres, boxes["q05"], boxes["q95"], colours, linewidth=1)
    axes.barh(centres, boxes["q75"] - boxes["q25"], thickness, boxes["q25"], color=colours)
    axes.vlines(boxes["median"], centres - thickness / 2, centres + thickness / 2, "#111827", linewidth=1)
    axes.grid(axis="x")


def _joined(names: Iterable[object]) -> str:
    return " · ".join(filter(None, map(str, names)))


def _shortened(panels: int) -> str:
    return f" (the first {_MOST_PANELS} of {panels} panels)" if panels > _MOST_PANELS else ""


def _over_time(result: PoseResult) -> PrintFigure:
    clip = ["dataset", "session", "sequence", "subsequence"]
    clips = result.recordings[clip].drop_duplicates()
    shown = clips.head(_MOST_PANELS)
    figure, panels = _panels(len(shown), 6.5, 2.0, across=1, sharey=True)
    parts = _by_algorithm(result)
    for position, part in enumerate(parts.values()):
        for recording in part.recordings.merge(shown.assign(panel=range(len(shown)))).to_dict("records"):
            errors = part.where(recording=recording["recording"]).over_time()
            axes, marker = panels[recording["panel"]], "." if len(errors) < 50 else ""
            axes.plot(errors["time"], errors["error"], color=_colour(position), lw=1, marker=marker)
            axes.set_title(_joined(recording[key] for key in clip[:3]), loc="left")
            axes.grid(True, axis="y")
    panels[0].set_ylim(bottom=0)
    panels[-1].set_xlabel(f"Frame{_shortened(len(clips))}")
    figure.supylabel(result.metric.error_title, fontsize=9)
    _legend(figure, list(parts))
    return figure


def _curves(result: PoseResult, group_by: GroupBy) -> PrintFigure:
    assert isinstance(result.metric, DecisionCurve)
    x, y = result.metric.axes
    curves = result.curves(group_by)
    groups = curves.groupby(
        [key for key in curves.columns if key not in (x, y, "threshold", "best")], sort=False
    )
    figure, (axes,) = _panels(1, 5.2, 4.2)
    for position, (_, curve) in enumerate(groups):
        colour = _colour(position)
        # Average precision is the area under steps, not under the lines between them.
        axes.plot(
            curve[x],
            curve[y],
            color=colour,
            drawstyle="steps-pre" if x == "recall" else "default",
        )
        axes.plot(curve[x][curve["best"]], curve[y][curve["best"]], "o", color=colour)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), title="A dot marks the best threshold")
    axes.set(xlabel=x.replace("_", " ").capitalize(), ylabel=y.replace("_", " ").capitalize())
    axes.grid(True)
    _legend(figure, [_joined(names) for names, _ in groups])
    return figure
