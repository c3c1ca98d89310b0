"""Accuracy against what is known of each run, such as its latency or its learning rate."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from detviz._support.public_names import public_name
from detviz.analysis.query import Filter
from detviz.charts.kinds import Block, Curve, Lines
from detviz.results.metadata import Metadata
from detviz.widgets.marks import score_range
from detviz.widgets.shell.blocks import Controls, Dropdown

__all__ = ["METADATA", "RunPoint", "against_metadata"]

METADATA = "metadata"  # the option that holds the name on the x axis
WIDEST_RATIO = 50  # beyond this, as with learning rates, values are spaced evenly


class RunPoint(NamedTuple):
    """One point. Those of one curve are joined."""

    curve: str
    color: str
    metadata: Metadata
    map: float
    opens: Filter | None
    rows: int


def against_metadata(runs: Sequence[RunPoint], options: Mapping[str, Any]) -> list[Block]:
    """A chart, and the choice among the names whose values differ; nothing if there are none."""
    names = dict.fromkeys(name for run in runs for name in run.metadata)
    varying = [
        name for name in names if len({run.metadata[name] for run in runs if name in run.metadata}) > 1
    ]
    if not varying:
        return []
    name = options[METADATA] if options.get(METADATA) in varying else varying[0]
    shown = [run for run in runs if name in run.metadata]
    place, axis = _axis([run.metadata[name] for run in shown])

    def curve(title: str) -> Curve:
        own = sorted((run for run in shown if run.curve == title), key=lambda run: place[run.metadata[name]])
        x, opens = [place[run.metadata[name]] for run in own], [run.opens for run in own]
        return Curve(title, x, [run.map for run in own], own[0].color, True, opens, [run.rows for run in own])

    lacking = len(runs) - len(shown)
    chart = Lines(
        [curve(title) for title in dict.fromkeys(run.curve for run in shown)],
        name,
        "mAP",
        y_range=score_range([run.map for run in shown]),
        title=f"mAP against {name}",
        note=f"Not shown, for lack of this value: {lacking:,} of {len(runs):,}." if lacking else "",
        **axis,
    )
    choice = Controls([Dropdown(METADATA, "Plot mAP against", varying, name)])
    return [choice, chart] if len(varying) > 1 else [chart]


def _axis(values: list[Any]) -> tuple[dict[Any, float], dict[str, Any]]:
    """Returns each value's x, and the chart's settings for that axis."""
    are_numbers = all(type(value) in (int, float) for value in values)
    distinct = sorted(set(values), key=None if are_numbers else str)
    low, high = distinct[0], distinct[-1]
    are_counts = all(type(value) is int for value in values) and high - low < len(distinct)  # such as epochs
    if are_numbers and not are_counts and high - low >= 0.1 and not 0 < low * WIDEST_RATIO < high:
        room = (high - low) / 12
        return {value: value for value in distinct}, {"x_range": (max(low - room, min(low, 0)), high + room)}
    names = [f"{value:g}" if isinstance(value, float) else public_name(str(value)) for value in distinct]
    return {value: x for x, value in enumerate(distinct)}, {
        "x_names": names,
        "x_range": (-0.5, len(names) - 0.5),
    }
