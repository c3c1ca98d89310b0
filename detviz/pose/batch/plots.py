"""A result's PNG files. They are drawn without pyplot, so no display or browser is involved."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from detviz._support.files import atomic_write
from detviz.pose.metrics.definitions import ConfusionMatrix, Decision, DecisionCurve
from detviz.pose.result import PoseResult
from detviz.pose.scoring.aggregation import GroupBy

__all__ = ["save_plots"]

# Ten strong colours, then their ten pale companions.
_COLOURS = [mpl.colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name may hold dollar signs
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9ca3af",
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "figure.titleweight": "bold",
}
_MOST_PANELS = 12


def save_plots(result: PoseResult, title: str, group_by: GroupBy, folder: Path) -> Iterator[Path]:
    """Write the pictures that suit the result's metric, and yield their paths."""
    pictures: dict[str, Callable[[], Figure]] = {
        "score": lambda: _score(result),
        "heatmap": lambda: _heatmap(result),
        "over_time": lambda: _over_time(result),
    }
    if isinstance(result.metric, DecisionCurve):
        pictures["curves"] = lambda: _curves(result, group_by)
    elif isinstance(result.metric, ConfusionMatrix):
        pictures["confusion_matrix"] = lambda: _confusion(result)
    if not (result.metric.is_flag or isinstance(result.metric, Decision)):
        pictures["box_plot"] = lambda: _box_plot(result)
    for name, draw in pictures.items():
        with mpl.rc_context(_STYLE), atomic_write(folder / f"{name}.png") as draft:
            figure = draw()
            figure.suptitle(title)
            figure.savefig(draft, dpi=130)
        yield folder / f"{name}.png"


def _panels(
    count: int, width: float, height: float, *, across: int = 3, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    columns = min(count, across)
    rows = -(-count // columns)
    figure = Figure(figsize=(1.8 + width * columns, 0.5 + min(height * rows, 100)), layout="constrained")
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


def _legend(figure: Figure, names: list[str]) -> None:
    """Name each colour, unless there are so many names that colours repeat."""
    if 0 < len(names) <= len(_COLOURS):
        keys = [Patch(color=_colour(position)) for position in range(len(names))]
        figure.legend(keys, names, loc="outside right upper")


def _score(result: PoseResult) -> Figure:
    metric, names = result.metric, list(_by_algorithm(result))
    scores = result.score()[metric.headline]
    figure, (axes,) = _panels(1, 4.5, 0.8 + 0.4 * len(names))
    bars = axes.barh(
        names, scores.fillna(0), 0.6, color=[_colour(position) for position in range(len(names))]
    )
    axes.bar_label(bars, [_number(value, scores.max()) for value in scores], padding=4)
    axes.set_xlabel(f"{metric.title} ({'higher' if metric.higher_is_better else 'lower'} is better)")
    axes.margins(x=0.12)
    axes.invert_yaxis()
    return figure


def _number(value: float, largest: float) -> str:
    """With the decimals that give the largest number in the picture three or four digits."""
    decimals = 0 if isinstance(value, np.integer) else 3 - sum(largest > limit for limit in (1, 10, 100))
    return "n/a" if np.isnan(value) else f"{value:,.{decimals}f}"


def _grid(axes: Axes, grid: pd.DataFrame, colours: str, low: float, high: float) -> Any:
    cells = grid.to_numpy()
    image = axes.imshow(
        cells, mpl.colormaps[colours].with_extremes(bad="#f3f4f6"), aspect="auto", vmin=low, vmax=high
    )
    for (row, column), value in np.ndenumerate(cells):
        is_dark = not np.isnan(value) and np.mean(image.to_rgba(value)[:3]) < 0.55
        axes.text(
            column,
            row,
            _number(value, high),
            ha="center",
            va="center",
            color="white" if is_dark else "#111827",
        )
    axes.set_xticks(range(grid.shape[1]), grid.columns)
    axes.set_yticks(range(grid.shape[0]), grid.index)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return image


def _heatmap(result: PoseResult) -> Figure:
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


def _confusion(result: PoseResult) -> Figure:
    parts = _by_algorithm(result)
    figure, panels = _panels(len(parts), 2.6, 2.8)
    for axes, (name, part) in zip(panels, parts.items(), strict=True):
        counts = part.summary([])[["tp", "fn", "fp", "tn"]].to_numpy().reshape(2, 2)
        _grid(
            axes, pd.DataFrame(counts, ["true", "false"], ["true", "false"]), "Blues", 0, max(counts.max(), 1)
        )
        axes.set(title=name, xlabel="Predicted", ylabel="Ground truth")
    return figure


def _box_plot(result: PoseResult) -> Figure:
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


def _over_time(result: PoseResult) -> Figure:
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


def _curves(result: PoseResult, group_by: GroupBy) -> Figure:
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
