"""The result of holding a report to its gates."""

import math
from typing import Any, Generic, Protocol, TypeVar

import pandas as pd

from detviz._support.display import Displayable
from detviz._support.formats import formatted
from detviz._support.plain_text import printable, text_table
from detviz.analysis.metrics.rounding import confidence_text
from detviz.matching.notices import describe_left_out
from detviz.matching.operating_point import View
from detviz.matching.scopes import scope_name
from detviz.results.gates.rules import Gate, Gates
from detviz.results.tables import table

__all__ = ["STATUSES", "GateResult", "rounded_value"]

STATUSES = ("fail", "warn", "pass")  # the worst first
_VERBS = {"fail": "fails", "warn": "gets a warning from", "pass": "passes"}
_MOST_CLASSES_PRINTED = 20
ALL_IMAGES = Gate("images_scored", 1, 1)  # scores on part of the images vouch for nothing


class Gated(Protocol):
    """What gates read of a report."""

    view: View
    model: str

    @property
    def summary(self) -> pd.Series: ...
    @property
    def per_class(self) -> pd.DataFrame: ...
    @property
    def confidence(self) -> float | dict[str, float]: ...
    def widget(self, **traits: Any) -> Any: ...


GatedReport = TypeVar("GatedReport", bound=Gated)


class GateResult(Displayable, Generic[GatedReport]):
    """What `Report.check` returns. It is false if a gate fails, and prints as a table.

    In a notebook it shows as the report's widget, with the gates leading the Overview.
    """

    def __init__(self, report: GatedReport, gates: Gates) -> None:
        self.report, self.gates = report, gates

    def widget(self, **traits: Any) -> Any:
        return self.report.widget(gates=self.gates, **traits)

    @property
    def status(self) -> str:
        """The worst status in `table`: "pass", "warn" or "fail"."""
        return min(self.table["status"], key=STATUSES.index)

    def __bool__(self) -> bool:
        return self.status != "fail"

    @table
    def table(self) -> pd.DataFrame:
        """A row per gate, then one per gate and class, the worst first. `class` is missing in the former."""
        summary, gated = self.report.summary, self.gates.gated
        rows = [_row(gate, None, summary[gate.key]) for gate in gated]
        if left_out := len((data := self.report.view.data).left_out):
            rows.append(_row(ALL_IMAGES, None, len(data.images) / (len(data.images) + left_out)))
        if self.gates.per_class:
            classes = self.report.per_class.query("support > 0")
            by_class = [
                _row(gate, str(name), value)
                for gate in gated
                if gate.class_key
                for name, value in classes[gate.class_key].items()
            ]
            rows += sorted(by_class, key=lambda row: (STATUSES.index(row["status"]), _margin(row)))
        return pd.DataFrame(rows).assign(**{"class": pd.Series([row["class"] for row in rows], dtype=str)})

    @property
    def confidence(self) -> float | dict[str, float]:
        return self.report.confidence

    @property
    def confidence_chosen_on_this_data(self) -> bool:
        """If so, precision, recall and F1 are a little better than they will be on new images."""
        point = self.report.view.point
        if isinstance(point.setting, dict):
            predicted = point.matching.data.class_names[pd.unique(point.matching.predictions.label)]
            return not set(predicted) <= set(point.setting)
        return point.setting == "auto"

    @property
    def headline(self) -> str:
        scope = self.report.view.scope.key
        where = "" if scope is None else f" where {scope_name(scope, ' is ')}"
        return f"{self.report.model} {_VERBS[self.status]} its gates{where}"

    @property
    def conditions(self) -> str:
        """The operating point, and where its confidence came from."""
        confidence, chosen = self.confidence, self.confidence_chosen_on_this_data
        measure = self.report.view.data.geometry.words.measure
        checked = f"At {measure} {self.report.view.assignment.iou_threshold:.2f}"
        if isinstance(confidence, dict):
            origin = "some chosen on this same data" if chosen else "all set beforehand"
            return f"{checked} and a confidence per class, {origin}."
        if math.isnan(confidence):
            return f"{checked}. There are no predictions to choose a confidence from."
        origin = "chosen for the best F1 on this same data" if chosen else "a fixed setting"
        return f"{checked} and confidence {confidence_text(self.report.view.matching, confidence)}, {origin}."

    def __repr__(self) -> str:
        rows = self.table
        overall, by_class = rows[rows["class"].isna()], rows[rows["class"].notna()]
        parts = [
            f"{self.status.upper()}: {printable(self.headline)}{describe_left_out(self.report.view.data)}.",
            _printed(overall.drop(columns="class")),
        ]
        if len(short := by_class[by_class["status"] != "pass"]):
            listed = f"; the worst {_MOST_CLASSES_PRINTED}" if len(short) > _MOST_CLASSES_PRINTED else ""
            parts.append(f"{len(short):,} of {len(by_class):,} checks by class do not pass{listed}:")
            parts.append(_printed(short.head(_MOST_CLASSES_PRINTED)))
        elif len(by_class):
            parts.append("Every class passes.")
        return "\n\n".join([*parts, self.conditions])


def rounded_value(value: float, gate: Gate) -> float:
    """To three decimals, or as many as it takes not to seem to meet a floor that the value misses.

    >>> rounded_value(0.69996, Gate("map", 0.7, 0.5)), rounded_value(0.70004, Gate("map", 0.7, 0.5))
    (0.69996, 0.7)
    """
    roundings = (round(float(value), digits) for digits in range(3, 17))
    return next((rounded for rounded in roundings if gate.status(rounded) == gate.status(value)), value)


def _row(gate: Gate, class_name: str | None, value: float) -> dict[str, Any]:
    floors = {"pass_floor": gate.pass_floor, "warn_floor": gate.warn_floor}
    return {
        "metric": gate.metric,
        "class": class_name,
        "value": value,
        **floors,
        "status": gate.status(value),
    }


def _margin(row: dict[str, Any]) -> float:
    return -math.inf if math.isnan(row["value"]) else row["value"] - row["pass_floor"]


def _printed(rows: pd.DataFrame) -> str:
    gates = map(Gate, rows["metric"], rows["pass_floor"], rows["warn_floor"])
    shown = rows.assign(value=list(map(rounded_value, rows["value"], gates)))
    for column in ("value", "pass_floor", "warn_floor"):
        shown[column] = [formatted(number, "exact") for number in shown[column]]
    return text_table(shown.rename(columns={"pass_floor": "passes at", "warn_floor": "warns at"}))
