"""Tracks: on which frames each ground-truth track is found."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from detviz._support.formats import percent
from detviz.analysis.query import Condition, equals
from detviz.analysis.tracks import track_runs, track_table
from detviz.charts.kinds import Block, Lane, Timeline
from detviz.results.report import Report
from detviz.widgets.marks import metric_filter, objects_filter
from detviz.widgets.shell.blocks import Controls, Dropdown, Empty, Field, Lead, Span, Switch, Table
from detviz.widgets.wording import counted, plural

__all__ = ["OPTION", "SECTION", "tracks"]

SECTION, OPTION = "Tracks", "sequence"
MOST_LANES, MOST_LISTED = 300, 5000  # of one sequence; `report.tracks` has all


def tracks(report: Report, options: dict[str, Any]) -> list[Block]:
    table = track_table(report.view).query("frames > 0")
    if table.empty:
        return [Empty("No track has an object that counts in this scope.")]
    table = table.assign(missed=table["frames"] - table["found"], sequence=table["sequence"].map(str))
    table = table.sort_values("missed", ascending=False, kind="stable")
    sequences = sorted(set(table["sequence"]))
    # Another scope may lack the sequence that the reader chose.
    shown = options[OPTION] if options.get(OPTION) in sequences else table["sequence"].iloc[0]
    own = table[table["sequence"] == shown]
    choice = [Controls([Dropdown(OPTION, "Sequence", sequences, shown)])] if len(sequences) > 1 else []
    views: dict[str, Sequence[Block]] = {
        "Timeline": [_timeline(report, own)],
        "Table": [_table(own.head(MOST_LISTED))],
    }
    return [_lead(table), *choice, Switch(views, title="Most frames missed first")]


def _name(row: Any) -> str:
    return f"{row['class']} {row['track_id']}"


def _of_track(track: Any, row: Any) -> Condition:
    return equals("track", track, label=f"Track: {_name(row)}")


def _lead(table: pd.DataFrame) -> Lead:
    never = table[table["found"] == 0]
    always = int((table["missed"] == 0).sum())
    parts: list[str | Span] = [
        f"Of {plural(len(table), 'track')}, the model finds ",
        Span(f"{always:,}"),
        f" ({percent(always / len(table))}) on every frame",
    ]
    if len(never):
        unseen = metric_filter("fn").narrowed(equals("track", *never.index, label="Tracks never found"))
        parts += [" and ", Span(f"{len(never):,}"), " on none ("]
        parts += [counted(never["frames"].sum(), "miss", unseen, "misses"), ")"]
    if len(lost := table[(table["found"] > 0) & (table["missed"] > 0)]):
        worst = lost.iloc[int(lost["longest_gap"].argmax())]
        parts += [f". The longest gap{' in a track that it does find' * bool(len(never))} is "]
        parts += [Span(plural(worst["longest_gap"], "frame")), f", in {_name(worst)}"]
        parts += [f" of {worst['sequence']}"] * (table["sequence"].nunique() > 1)
    return Lead([*parts, "."])


def _timeline(report: Report, table: pd.DataFrame) -> Timeline:
    shown, runs = table.head(MOST_LANES), track_runs(report.view)
    by_track: dict[Any, pd.DataFrame] = dict(iter(runs[runs["track"].isin(shown.index)].groupby("track")))
    lanes = [
        Lane(
            _name(row),
            row["share_found"],
            objects_filter().narrowed(_of_track(track, row)),
            row["frames"],
            by_track[track][["first", "last", "frames", "found"]].to_numpy(int).tolist(),
        )
        for track, row in shown.to_dict("index").items()
    ]
    note = f"The first {MOST_LANES} of {len(table):,} tracks." if len(table) > MOST_LANES else ""
    return Timeline(lanes, int(table["first_frame"].min()), int(table["last_frame"].max()), note=note)


def _table(table: pd.DataFrame) -> Table:
    conditions = [_of_track(track, row) for track, row in table.to_dict("index").items()]
    frames, missed = (
        [rows.narrowed(condition) for condition in conditions]
        for rows in (objects_filter(), metric_filter("fn"))
    )
    fields = [
        Field("track_id", "text", "Track"),
        Field("class", "text"),
        Field("first_frame", "count", "From frame"),
        Field("frames", "count", "Frames", "Frames on which the track has an object that counts.", frames),
        Field("missed", "count", "Missed", "Those of them on which it is not found.", missed),
        Field("share_found", "percent", "Found", "The share of its frames on which it is found."),
        Field("frames_until_found", "count", "Until found", "Its missed frames before it is first found."),
        Field("longest_gap", "count", "Longest gap", "The most frames in a row on which it is missed."),
    ]
    data = table[[field.key for field in fields]].reset_index(drop=True).astype({"track_id": str})
    return Table(fields, data, search=["track_id", "class"])
