"""`HistoryWidget`: a model's progress over its versions, and the table of entries."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from detviz.charts.colors import series_color
from detviz.charts.kinds import Block, Curve, Lines
from detviz.errors import InputError, unknown_name
from detviz.results.history import SCORES, History
from detviz.widgets.blocks import Choice, Controls, Empty, Fact, Field, Lead, Notices, Span, Table
from detviz.widgets.content import Content
from detviz.widgets.glossary import TERMS
from detviz.widgets.pixels import Pixels
from detviz.widgets.protocol import About, State
from detviz.widgets.shell import Shell
from detviz.widgets.wording import metric_fact, plural, score, signed

__all__ = ["HistoryWidget"]

SECTION = "Progress"
# A line joins only entries that agree in all of these: otherwise an easier test would pass for progress.
SAME_TEST = ["model", "fingerprint", "scope", "images", "geometry", "keypoint_sigmas", "cap", "iou_threshold"]


class HistoryContent(Content):
    """The entries as they were when it was made."""

    def __init__(self, history: History, model: str | None) -> None:
        self.entries, self.notices = history.table, history.notices
        self.tracks = _tracks(self.entries)
        models = self.entries["model"].unique()
        if model is not None and model not in models:
            raise unknown_name("model", model, models)
        wanted = [name for name, track in self.tracks.items() if model in (None, track["model"].iloc[0])]
        subtitle = f"{plural(len(self.entries), 'entry', 'entries')} · {plural(len(models), 'model')}"
        self.about = About(history.folder.name, subtitle, [SECTION], operating_point=False)
        self.pixels = Pixels(None, [], np.empty((0, 2)))
        self.start = State(SECTION, options={"model": wanted[0]} if wanted else {})

    def blocks(self, state: State) -> Sequence[Block]:
        notices = [Notices(self.notices)] if self.notices else []
        if not self.tracks:
            return [*notices, Empty("Nothing is recorded yet. Add a report with history.record(report).")]
        name = state.options.get("model", self.start.options["model"])
        if name not in self.tracks:
            raise unknown_name("model", name, self.tracks)
        track = self.tracks[name]
        return [
            _progress(track),
            *notices,
            *(
                [Controls([Choice("model", "Model", list(self.tracks), name)])]
                if len(self.tracks) > 1
                else []
            ),
            _chart(track, SCORES[:3], "Average precision"),
            _chart(track, SCORES[3:], "At each entry's confidence"),
            _table(self.entries),
        ]

    def summary(self) -> Sequence[Fact]:
        if not self.tracks:
            return []
        latest = self.tracks[self.start.options["model"]].iloc[-1]
        name = Fact("Latest", f"{latest['model']} {latest['version']}")
        return [name, *(metric_fact(TERMS[key], latest[key]) for key in SCORES)]


class HistoryWidget(Shell):
    """Shows a `History`, opened on one model's progress. `options["model"]` holds the choice."""

    def __init__(self, history: History, *, model: str | None = None, **traits: Any) -> None:
        if not isinstance(history, History):
            raise InputError(f"HistoryWidget takes a History; got a {type(history).__name__}.")
        super().__init__(HistoryContent(history, model), **traits)


def _tracks(entries: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The entries of each model on each test, by a name for that, the most recently recorded first."""
    tracks = [track.iloc[::-1] for _, track in entries.iloc[::-1].groupby(SAME_TEST, sort=False)]
    tests = Counter(track["model"].iloc[0] for track in tracks)
    named = {}
    for track in tracks:
        first = track.iloc[0]
        name = first["model"] if tests[first["model"]] == 1 else f"{first['model']} on {_test(first)}"
        named[f"{name}, from entry {first.name}" if name in named else name] = track
    return named


def _test(entry: pd.Series) -> str:
    return f"{entry['dataset']} ({entry['scope']})" if entry["scope"] else entry["dataset"]


def _versions(track: pd.DataFrame) -> list[str]:
    return [version or f"#{number}" for number, version in enumerate(track["version"], 1)]


def _progress(track: pd.DataFrame) -> Lead:
    latest, versions, maps = track.iloc[-1], _versions(track), track["map"].to_numpy()
    parts: list[str | Span] = [f"{latest['model']} {versions[-1]} reaches ", Span(f"mAP {score(maps[-1])}")]
    parts.append(f" on {_test(latest)}")
    if len(track) == 1 or np.isnan(maps).any():
        return Lead([*parts, "."])
    parts += [", ", Span(signed(maps[-1] - maps[-2])), f" since {versions[-2]}. "]
    if maps[-1] == maps.max():
        return Lead([*parts, "No earlier entry is better."])
    return Lead([*parts, "The best is ", Span(versions[maps.argmax()]), f", with {score(maps.max())}."])


def _chart(track: pd.DataFrame, metrics: Sequence[str], title: str) -> Lines:
    values = track[list(metrics)].to_numpy().ravel()
    values = values[~np.isnan(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    room = max(0.5, len(track) / 10)  # for half of the first and the last name
    curves = [
        Curve(TERMS[key].label, (), track[key], series_color(position), points=True)
        for position, key in enumerate(metrics)
    ]
    return Lines(
        curves,
        "Version",
        x=np.arange(len(track)),
        x_names=_versions(track),
        x_range=(-room, len(track) - 1 + room),
        y_range=(max(math.floor(10 * low - 0.1) / 10, 0), min(math.ceil(10 * high + 0.1) / 10, 1)),
        title=title,
        half=True,
    )


def _table(entries: pd.DataFrame) -> Table:
    shown = entries.assign(
        time=entries["time"].dt.strftime("%Y-%m-%d %H:%M"),
        dataset=[_test(row) for _, row in entries.iterrows()],
    )
    fields = [
        Field("model", "text"),
        Field("version", "text"),
        Field("time", "text", "Recorded, UTC"),
        Field("dataset", "text", "Data set"),
        Field("entry", "text", hint="What history.load() and history.compare() take."),
        *map(Field, ("map", "ap50", "f1")),
    ]
    data = shown.reset_index()[[field.key for field in fields]].iloc[::-1]
    return Table(fields, data, search=["model", "version", "dataset"], title="All entries")
