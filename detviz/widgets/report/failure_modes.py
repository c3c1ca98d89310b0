"""The failure modes of misses and of false alarms, as tables and on a map of what looks alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from detviz._support.formats import percent
from detviz.analysis.query import Condition, Filter
from detviz.analysis.slices.projection import projection
from detviz.appearance.stored import Side, has_embeddings
from detviz.charts.kinds import Block, Landmark, Scatter
from detviz.results.report import Report
from detviz.widgets.shell.blocks import Field, Lead, Span, Switch, Table
from detviz.widgets.wording import counted

__all__ = ["failure_mode_blocks"]

MAP_SIDE = 1000  # places travel as whole numbers, which are short
MAP_NOTE = "Look-alikes lie near each other. Draw around some dots to open them."
MARKED_BY = 20  # the most typical failures of a mode


class Failure(NamedTuple):
    """A way to fail: its columns of `failure_modes()`, and its words."""

    of: str
    side: Side
    table: str
    outcome: str
    rate: str
    cost: Field
    noun: tuple[str, str]
    heading: str


MISSES = Failure(
    "misses",
    "objects",
    "objects",
    "fn",
    "recall",
    Field("objects_lost", "number", "Lost", "Misses beyond those of other objects of their class and size."),
    ("miss", "misses"),
    "Missed",
)
FALSE_ALARMS = Failure(
    "false_alarms",
    "predictions",
    "detections",
    "fp",
    "precision",
    Field(
        "false_alarms_added",
        "number",
        "Added",
        "False alarms beyond those of other predictions of their class and size.",
    ),
    ("false alarm", "false alarms"),
    "False",
)


def failure_mode_blocks(report: Report) -> list[Block]:
    """Modes are numbered through both tables, so that a number names one of them."""
    sentences: list[str | Span] = []
    tables, maps, first = list[Table](), dict[str, Sequence[Block]](), 1
    for failure in (MISSES, FALSE_ALARMS):
        if has_embeddings(report.data, failure.side):
            modes = report.failure_modes(failure.of)
            modes.index += first
            first += len(modes)
            sentences += _sentence(failure, modes)
            tables += [_table(failure, modes)] if len(modes) else []
            if (shown := _map(report, failure, modes)) is not None:
                maps[failure.side.title()] = [shown]
    for table in tables:
        table.half_when_wide = len(tables) > 1
    return [
        Lead(sentences, quiet=not tables),
        *tables,
        *([Switch(maps)] if len(maps) > 1 else next(iter(maps.values()), [])),
    ]


def _rows(failure: Failure, modes: pd.DataFrame, column: str) -> list[Filter]:
    """Of each mode, its `examples` or its `members`."""
    which = f"{failure.noun[1].capitalize()} of mode" if column == "examples" else "Mode"
    return [
        Filter(failure.table, (Condition("row", tuple(rows), ordered=True, label=f"{which} {n}: {name}"),))
        for n, name, rows in zip(modes.index, modes["name"], modes[column], strict=True)
    ]


def _sentence(failure: Failure, modes: pd.DataFrame) -> list[str | Span]:
    group, (one, many) = f"group of {failure.side} that look alike", failure.noun
    if modes.empty:
        return [f"No {group} has more {many} than chance explains. "]
    top = modes.iloc[0]
    return [
        f"The costliest {group} (",
        Span(top["name"]),
        ") has ",
        counted(top[failure.outcome], one, _rows(failure, modes, "examples")[0], many),
        f", and {failure.rate} is {percent(top[failure.rate])} there. ",
    ]


def _table(failure: Failure, modes: pd.DataFrame) -> Table:
    members = f"The {failure.side} in this group."
    fields = [
        Field(
            "name", "text", "Mode", f"Its number on the map, and a guess from its typical {failure.noun[1]}."
        ),
        Field("support", "count", failure.side.title(), members, _rows(failure, modes, "members")),
        Field(failure.outcome, "count", failure.heading, opens=_rows(failure, modes, "examples")),
        Field(failure.rate),
        failure.cost,
    ]
    shown = modes.drop(columns=["examples", "members"]).round({failure.cost.key: 0})
    shown["name"] = [f"{number}. {name}" for number, name in modes["name"].items()]
    return Table(fields, shown, title=f"Failure modes of {failure.noun[1]}")


def _map(report: Report, failure: Failure, modes: pd.DataFrame) -> Scatter | None:
    view = report.view
    failed, counts = (view.fn, view.regular) if failure is MISSES else (view.fp, np.append(view.tp, view.fp))
    places = projection(view.matching, failure.side)
    places = (places[places.index.isin(counts)] * MAP_SIDE).round().astype(int)
    if places.empty:
        return None

    def landmark(number: int, opens: Filter) -> Landmark:
        examples, members = modes["examples"][number], places.index.get_indexer(modes["members"][number])
        x, y = places.loc[examples[:MARKED_BY]].median()
        return Landmark(number, modes["name"][number], x, y, members, opens, len(examples))

    seen = f" The embedder saw these {len(places):,} of {len(counts):,}." * (len(places) < len(counts))
    return Scatter(
        failure.table,
        places.index,
        places["x"],
        places["y"],
        MAP_SIDE,
        (~places.index.isin(failed)).astype(int),
        [failure.outcome, "tp"],
        list(map(landmark, modes.index, _rows(failure, modes, "examples"))),
        title="Map of what looks alike",
        note=MAP_NOTE + " Numbers mark the failure modes." * (len(modes) > 0) + seen,
    )
