"""`HistoryWidget`: a model's progress over its versions, and the table of entries."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray

from detviz._support.formats import score, signed
from detviz._support.public_names import public_names
from detviz.analysis.metrics.registry import AP_HEADLINES, HEADLINES, METRICS, RATES
from detviz.analysis.query import Filter, LazyTable, equals
from detviz.charts.colors import COLORS, OLIVE, SKY, series_color
from detviz.charts.kinds import Block, Curve, Lines
from detviz.errors import InputError, unknown_name
from detviz.matching.protocols import PROTOCOLS
from detviz.results.history import History
from detviz.results.metadata import checked_metadata
from detviz.results.progress import SAME_TEST, found_by_version, series_of, version_names
from detviz.results.report import Report, load
from detviz.results.sharing import shareable
from detviz.widgets.glossary import TERMS, WORDS
from detviz.widgets.history.fates import FATE_TERMS, FATES_SECTION, Fates, fate_layout, version_axis
from detviz.widgets.joined import JoinedPixels, shifted
from detviz.widgets.marks import metric_card, metric_fact, metric_filter, score_range
from detviz.widgets.metadata import METADATA, RunPoint, against_metadata
from detviz.widgets.pixels import Pixels
from detviz.widgets.shell.blocks import (
    Cards,
    Controls,
    Dropdown,
    Empty,
    Fact,
    Field,
    Lead,
    Notices,
    Span,
    Table,
)
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import About, State, TableLayout
from detviz.widgets.shell.recent import Recent
from detviz.widgets.shell.widget import Shell
from detviz.widgets.shell.writing import Writer, writer_of
from detviz.widgets.tables import TableRef, box_tables, report_layouts, report_table
from detviz.widgets.wording import plural

__all__ = ["HistoryWidget"]

SECTION = "Progress"
CURVE_COLORS = COLORS | {"map": "", "ap50": SKY, "ap75": OLIVE}


class HistoryContent(Content):
    """The entries as they were when it was made. An entry's report is loaded when its objects are opened."""

    pixels: JoinedPixels
    option_names = ("model", METADATA)
    _is_export = False

    def __init__(self, history: History, model: str | None) -> None:
        self.entries, self.notices = history.table, history.notices
        self.tracks = _tracks(self.entries)
        self._fates = Recent[Fates](4)
        facts = history.metadata.convert_dtypes().astype(
            object
        )  # which keeps whole numbers whole beside gaps
        self._metadata = {entry: checked_metadata(row.dropna().to_dict()) for entry, row in facts.iterrows()}
        models = self.entries["model"].unique()
        if model is not None and model not in models:
            raise unknown_name("model", model, models)
        wanted = [name for name, track in self.tracks.items() if model in (None, track["model"].iloc[0])]
        sizes = f"{plural(len(self.entries), 'entry', 'entries')} · {plural(len(models), 'model')}"
        words = WORDS[self.tracks[wanted[0]]["geometry"].iloc[0] if wanted else "box"]
        sections = (
            [SECTION, FATES_SECTION] if any(len(track) > 1 for track in self.tracks.values()) else [SECTION]
        )
        terms = words.terms | FATE_TERMS
        self.about = About(history.folder.name, sizes, sections, operating_point=False, terms=terms)
        self.start = State(SECTION, options={"model": wanted[0]} if wanted else {})
        self._hold(self.entries)

    def _hold(self, entries: pd.DataFrame) -> None:
        """Offer the objects of these entries."""
        self._held, self.pixels = entries.index, JoinedPixels()
        self._tables = box_tables(*entries.index)
        layouts = {
            name: each for _, entry in entries[::-1].iterrows() for name, each in _layouts(entry).items()
        }
        self._ending_with = {track.index[-1]: track for track in self.tracks.values() if len(track) > 1}
        for entry in entries.index.intersection(list(self._ending_with)):
            fates = TableRef("fates", entry)
            self._tables[fates.name] = fates
            layouts[fates.name] = fate_layout(layouts[TableRef("objects", entry).name])
        names = {entry: _name(row) for entry, row in entries.iterrows()}
        exports = {
            name: f"Each image goes with all its labels, and the kept predictions of {names[entry]}."
            for name, (_, entry) in self._tables.items()
        }
        self.about = replace(self.about, layouts=layouts, exports=exports)
        self._reports: Recent[Report] = Recent(2)
        self._first_image: dict[str, int] = {}

    def for_export(self, state: State, attributes: Sequence[str] = ()) -> Content:
        """A file holds the objects of one entry: the latest of the model shown."""
        exported = copy(self)
        exported.entries = entries = _with_public_names(self.entries)
        exported.tracks = _tracks(entries)
        exported.renamed = names = dict(zip(self.tracks, exported.tracks, strict=True))
        exported.start = replace(self.start, options={key: names[v] for key, v in self.start.options.items()})
        exported._hold(exported.tracks[names[self._model(state).value]][-1:] if names else entries)
        exported._fates, exported._is_export = Recent[Fates](4), True
        return exported

    def table(self, state: State, name: str) -> LazyTable:
        if name not in self._tables:
            return super().table(state, name)
        kind, entry = self._tables[name]
        report = self._report(entry)
        if entry not in self._first_image:
            self._first_image[entry] = self.pixels.add(Pixels.of(report.data))
        shown = shareable(report) if self._is_export else report
        table = shifted(report_table(shown, "objects" if kind == "fates" else kind), self._first_image[entry])
        if kind == "fates":
            return self._fates_of(entry).table(table, shown)
        # No number here opens a prediction under the confidence, and those are most of a file's rows.
        return table.where([equals("outcome", "tp", "fp", "fn", "ignored")]) if self._is_export else table

    def writer(self, state: State, name: str, images: NDArray[np.int64]) -> Writer:
        entry = self._tables[name].owner
        return writer_of(self._report(entry), images - self._first_image[entry])

    def _report(self, entry: str) -> Report:
        return self._reports.get(entry, lambda: load(self.entries["file"][entry]))

    def blocks(self, state: State) -> Sequence[Block]:
        notices = [Notices(self.notices)] if self.notices else []
        if not self.tracks:
            return [*notices, Empty("Nothing is recorded yet. Add a report with history.record(report).")]
        choice = self._model(state)
        track, held = self.tracks[choice.value], self._held
        latest = track.iloc[-1]
        controls = [Controls([choice])] if len(self.tracks) > 1 else []
        if state.section == FATES_SECTION:
            if len(track) == 1:
                return [
                    *controls,
                    Empty(f"{choice.value} has one entry. Record another version to see what changes."),
                ]
            lead, *rest = self._fates_of(track.index[-1]).blocks(can_open=latest.name in held)
            return [lead, *controls, *rest]
        cards = [metric_card(key, latest, self.about.terms, str(latest.name)) for key in HEADLINES]
        return [
            _progress(track),
            *_how_to_join(track, self.entries),
            *controls,
            Cards(
                [card if latest.name in held else replace(card, opens=None) for card in cards],
                note=f"Precision, recall and F1 are at {_threshold(latest)}.",
            ),
            *notices,
            _chart(track, AP_HEADLINES, "Average precision", held),
            _chart(track, RATES, f"At {_threshold(latest)} and each entry's confidence", held),
            *against_metadata(self._runs(latest), state.options),
            _table(self.entries, held),
        ]

    def _fates_of(self, entry: str) -> Fates:
        return self._fates.get(entry, lambda: Fates(found_by_version(self._ending_with[entry]), entry))

    def _runs(self, latest: pd.Series) -> list[RunPoint]:
        """The entries of every model on this entry's test."""
        alike = [
            track for track in self.tracks.values() if track.iloc[0][SAME_TEST].equals(latest[SAME_TEST])
        ]
        return [
            RunPoint(row["model"], series_color(number), self._metadata[entry], row["map"], opens, count)
            for number, track in enumerate(alike)
            for (entry, row), opens, count in zip(
                track.iterrows(),
                _opens("map", track, self._held),
                METRICS["map"].rows.count(track),
                strict=True,
            )
        ]

    def _model(self, state: State) -> Dropdown:
        return Dropdown.of(self.start.options | state.options, "model", "Model", list(self.tracks))

    def summary(self) -> Sequence[Fact]:
        if not self.tracks:
            return []
        latest = self.tracks[self.start.options["model"]].iloc[-1]
        name = Fact("Latest", _name(latest))
        return [name, *(metric_fact(key, latest[key], TERMS) for key in HEADLINES)]


class HistoryWidget(Shell):
    """Shows a `History`, opened on one model's progress.

    `options["model"]` holds the choice, and `selection` the rows behind the number that was last clicked.
    """

    def __init__(self, history: History, *, model: str | None = None, **traits: Any) -> None:
        if not isinstance(history, History):
            raise InputError(f"HistoryWidget takes a History; got a {type(history).__name__}.")
        super().__init__(HistoryContent(history, model), **traits)


def _tracks(entries: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The entries of each model on each test, by a name for that, the most recently recorded first."""
    tracks = series_of(entries)
    firsts = pd.DataFrame([track.iloc[0] for track in tracks], columns=entries.columns)
    named = {}
    for track in tracks:
        first = track.iloc[0]
        own = firsts[firsts["model"] == first["model"]]
        name = first["model"]
        if len(own[["fingerprint", "scope", "images"]].drop_duplicates()) > 1:
            name += f" on {_test(first)}"
        if own["protocol"].nunique() > 1:
            name += f" by {_protocol(first)}"
        if own["iou_threshold"].nunique() > 1:
            name += f" at {_threshold(first)}"
        named[f"{name}, from entry {first.name}" if name in named else name] = track
    return named


def _with_public_names(entries: pd.DataFrame) -> pd.DataFrame:
    def renamed(names: Sequence[str]) -> list[str]:
        public = public_names(names)
        return [public.get(name, name) for name in names]

    scopes = [scope.partition(": ") for scope in entries["scope"]]
    values = renamed([value for *_, value in scopes])
    return entries.assign(
        **{column: renamed(entries[column].tolist()) for column in ("model", "version", "dataset")},
        scope=[tag + colon + value for (tag, colon, _), value in zip(scopes, values, strict=True)],
    )


def _name(entry: pd.Series) -> str:
    return f"{entry['model']} {entry['version']}".strip()


def _layouts(entry: pd.Series) -> dict[str, TableLayout]:
    layouts = report_layouts(str(entry.name))
    return {
        name: replace(layouts[name], noun=tuple(f"{noun} of {_name(entry)}" for noun in layouts[name].noun))
        for name in box_tables(str(entry.name))
    }


def _opens(metric: str, entries: pd.DataFrame, held: pd.Index) -> list[Filter | None]:
    return [metric_filter(metric, entry) if entry in held else None for entry in entries.index]


def _test(entry: pd.Series) -> str:
    return f"{entry['dataset']} ({entry['scope']})" if entry["scope"] else entry["dataset"]


def _protocol(entry: pd.Series) -> str:
    return PROTOCOLS[entry["protocol"]].title if entry["protocol"] in PROTOCOLS else entry["protocol"]


def _threshold(entry: pd.Series) -> str:
    return f"{WORDS[entry['geometry']].measure} {entry['iou_threshold']:.2f}"


def _progress(track: pd.DataFrame) -> Lead:
    latest, versions, maps = track.iloc[-1], version_names(track), track["map"].to_numpy()
    parts: list[str | Span] = [f"{latest['model']} {versions[-1]} reaches ", Span(f"mAP {score(maps[-1])}")]
    parts.append(f" on {_test(latest)}")
    if len(track) == 1 or np.isnan(maps).any():
        return Lead([*parts, "."])
    parts += [", ", Span(signed(maps[-1] - maps[-2])), f" since {versions[-2]}. "]
    if maps[-1] == maps.max():
        return Lead([*parts, "No earlier entry is better."])
    return Lead([*parts, "The best is ", Span(versions[maps.argmax()]), f", with {score(maps.max())}."])


def _how_to_join(track: pd.DataFrame, entries: pd.DataFrame) -> list[Block]:
    """Models are named after their files by default, so each version may look like a model of its own."""
    if len(entries) == 1 or (entries["model"] == track["model"].iloc[0]).sum() > 1:
        return []
    hint = (
        "A line joins the entries of one model name. To see progress, evaluate every version with the same "
        'model="…", and record it with its own version="…".'
    )
    return [Lead([hint], quiet=True)]


def _chart(track: pd.DataFrame, metrics: Sequence[str], title: str, held: pd.Index) -> Lines:
    def curve(key: str) -> Curve:
        opens, counts = _opens(key, track, held), METRICS[key].rows.count(track)
        return Curve(TERMS[key].label, (), track[key], CURVE_COLORS[key], True, opens, counts)

    return Lines(
        [curve(key) for key in metrics],
        "Version",
        y_range=score_range(track[list(metrics)]),
        **version_axis(version_names(track)),
        title=title,
        half=True,
    )


def _table(entries: pd.DataFrame, held: pd.Index) -> Table:
    entries = entries[::-1]
    shown = entries.assign(
        time=entries["time"].dt.strftime("%Y-%m-%d %H:%M"),
        dataset=[_test(row) for _, row in entries.iterrows()],
        protocol=[_protocol(row) for _, row in entries.iterrows()],
    )

    def field(key: str) -> Field:
        return Field(key, opens=_opens(key, entries, held))

    fields = [
        Field("model", "text"),
        Field("version", "text"),
        Field("time", "text", "Recorded", "In UTC."),
        *([Field("dataset", "text", "Data set")] if shown["dataset"].nunique() > 1 else []),
        *([Field("protocol", "text", "Protocol")] if shown["protocol"].nunique() > 1 else []),
        Field("entry", "text", hint="What history.load() and history.compare() take."),
        field("map"),
        Field("iou_threshold", "number", hint="The threshold at which precision and recall are counted."),
        *map(field, ("precision", "recall")),
    ]
    data = shown.reset_index()[
        ["model", "version", "time", "dataset", "protocol", "entry", "iou_threshold", *HEADLINES]
    ]
    note = (
        ""
        if len(held) == len(entries)
        else f"This file holds the objects of {_name(entries.loc[held[0]])} only."
    )
    return Table(fields, data, search=["model", "version", "dataset"], title="All entries", note=note)
