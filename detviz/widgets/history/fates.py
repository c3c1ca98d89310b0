"""The section on the objects that a model learned, forgot, or never found."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz.analysis.comparison.fates import FATES, fates
from detviz.analysis.label_issues import ranking
from detviz.analysis.query import Column, Condition, Filter, LazyTable, equals
from detviz.charts.colors import AMBER, COLORS, PINK
from detviz.charts.kinds import Block, Curve, Lines
from detviz.results.report import Report
from detviz.widgets.glossary import Term
from detviz.widgets.shell.blocks import Card, Cards, Field, Gallery, Lead, Span, Switch
from detviz.widgets.shell.protocol import TableLayout
from detviz.widgets.tables import TableRef
from detviz.widgets.wording import plural

__all__ = ["FATES_SECTION", "FATE_TERMS", "Fates", "fate_layout", "version_axis"]

FATES_SECTION = "Learned and forgotten"
FATE_TERMS = {
    "never_learned": Term("Never learned", "No version found the object.", COLORS["fn"]),
    "forgotten": Term("Forgotten", "An earlier version found the object, and the latest misses it.", PINK),
    "unstable": Term(
        "Unstable",
        "The latest version finds the object, but it was lost in the later half of the versions.",
        AMBER,
    ),
    "learned": Term(
        "Learned",
        "The latest version finds the object, and it was not lost in the later half of them.",
        COLORS["tp"],
    ),
    "times_found": Term("Times found", "How many of the versions found the object."),
    "times_lost": Term(
        "Times lost", "How often a version missed the object after the one before had found it."
    ),
}
_CHANGES = {"Newly found": (1, COLORS["tp"]), "Lost": (-1, PINK)}
_ORDERS = {
    "never_learned": {"Most suspect first": ("suspicion", True)},
    "forgotten": {"Most often found first": ("times_found", True)},
    "unstable": {"Most often lost first": ("times_lost", True)},
}


def fate_layout(objects: TableLayout) -> TableLayout:
    """From the layout of the same entry's objects."""
    details = [Field("times_found", "count"), Field("times_lost", "count")]
    download = (*objects.download, "fate", "times_found", "times_lost", "last_found")
    return replace(objects, badges=("fate",), details=details, why="story", download=download)


def version_axis(versions: Sequence[str]) -> dict[str, Any]:
    """The settings of a `Lines` chart with these along its x axis."""
    room = max(0.5, len(versions) / 10)  # for half of the first and the last name
    return {"x": np.arange(len(versions)), "x_names": versions, "x_range": (-room, len(versions) - 1 + room)}


class Fates:
    """One model's objects over its versions, shown on its latest entry."""

    def __init__(self, found: pd.DataFrame, entry: str) -> None:
        self.versions, self.name = found.columns.tolist(), TableRef("fates", entry).name
        self._rows, self._fates = found.index.to_numpy(), fates(found.to_numpy(), self.versions)
        self._changes = np.diff(found.to_numpy().astype(np.int8), axis=1)

    def table(self, objects: LazyTable, report: Report) -> LazyTable:
        """Those of the entry's objects that count, with their fates."""

        def column(values: NDArray | pd.Categorical) -> Column:
            return lambda rows: values[np.searchsorted(self._rows, rows)]

        own = {name: column(values.values) for name, values in self._fates.items()}  # type: ignore[arg-type]
        steps = {f"change:{step}": column(change) for step, change in enumerate(self._changes.T, 1)}

        def suspects(rows: NDArray[np.int64]) -> pd.DataFrame:
            return (
                ranking.suspects(report.view.matching)
                .drop_duplicates("object")
                .set_index("object")
                .reindex(rows)
            )

        def suspicion(rows: NDArray[np.int64]) -> NDArray[np.float64]:
            """Labels that the predictions contradict come first, and then the large ones."""
            area = report.data.objects.box_area
            return (
                suspects(rows)["priority"].add(1).fillna(0).to_numpy() + area[rows] / (1 + area.max()) / 1000
            )

        def story(rows: NDArray[np.int64]) -> NDArray[np.object_]:
            times, last = np.asarray(own["times_found"](rows)), own["last_found"](rows)
            facts = zip(times, last, suspects(rows)["why"].fillna("Check its label."), strict=True)
            return as_objects(
                [
                    f"Found by {count} of {len(self.versions)} versions, last by {version}."
                    if count
                    else f"No version found it. {why}"
                    for count, version, why in facts
                ]
            )

        columns: dict[Any, Any] = {**own, **steps, "suspicion": suspicion, "story": story}
        table = objects.take(np.isin(objects.rows, self._rows)).with_columns(columns)
        public = (*table.public, *map(str, self._fates))
        return LazyTable(table.name, table.rows, table.columns, public)

    def blocks(self, *, can_open: bool) -> list[Block]:
        """The lead first. Without `can_open`, as in an export of another model, numbers open nothing."""
        counts, total = (
            {str(k): int(n) for k, n in self._fates["fate"].value_counts().items()},
            len(self._rows),
        )

        def rows(condition: Condition) -> Filter | None:
            return Filter(self.name, (condition,)) if can_open else None

        def span(fate: str) -> Span:
            text = f"{counts[fate]:,} {FATE_TERMS[fate].label.lower()}"
            return Span(text, rows(equals("fate", fate)), counts[fate], FATE_TERMS[fate].hint)

        def card(fate: str) -> Card:
            term, count, share = FATE_TERMS[fate], counts[fate], counts[fate] / max(total, 1)
            note, opens = f"{100 * share:.1f} % of all", rows(equals("fate", fate))
            return Card(term.label, f"{count:,}", term.hint, note, opens, count, term.color, share)

        def curve(name: str) -> Curve:
            sign, color = _CHANGES[name]
            steps = enumerate(self.versions[1:], 1)
            opens = [
                rows(equals(f"change:{step}", sign, label=f"{name} in {version}")) for step, version in steps
            ]
            changed = (self._changes == sign).sum(axis=0)
            return Curve(name, (), changed, color, True, opens, changed)

        lead: list[str | Span] = [f"Over {len(self.versions)} versions and {plural(total, 'object')}: "]
        lead += [span("never_learned"), ", ", span("forgotten"), " and ", span("unstable"), "."]
        curves = list(map(curve, _CHANGES))
        chart = Lines(
            curves,
            "Version",
            format="count",
            y_range=(0, 1.1 * max(5, *(int(each.y.max()) for each in curves))),
            title="Objects gained and lost since the version before",
            **version_axis(self.versions[1:]),
        )
        cards = Cards(list(map(card, FATES)), note="Each version finds objects at its own confidence.")
        cases = {FATE_TERMS[fate].label: self._gallery(fate) for fate in _ORDERS if counts[fate] and can_open}
        return [Lead(lead), cards, chart, *([Switch({**cases})] if cases else [])]

    def _gallery(self, fate: str) -> list[Block]:
        note = FATE_TERMS[fate].hint
        if fate == "never_learned":
            note = "These are hard, or wrongly labelled. Labels that the predictions contradict come first."
        rows = Filter(self.name, (equals("fate", fate),))
        return [Gallery(rows, _ORDERS[fate], search=["class", "file_name"], note=note)]
