"""The result of holding a report to its gates."""

import math
from dataclasses import replace
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import pandas as pd

from detviz._support.caching import cached
from detviz._support.display import Displayable
from detviz._support.formats import formatted, signed
from detviz._support.markdown import document
from detviz._support.plain_text import printable, text_table
from detviz.analysis.metrics.rounding import confidence_text
from detviz.errors import InputError, Option, remedy, unknown_name
from detviz.matching.notices import describe_left_out
from detviz.matching.operating_point import View
from detviz.matching.scopes import ScopeKey, scope_name, tag_groups
from detviz.results.gates.regression import judged_against
from detviz.results.gates.rules import Gate, Gates, NoRegression
from detviz.results.tables import table

__all__ = ["STATUSES", "Check", "GateResult", "check", "rounded_value"]

STATUSES = ("fail", "warn", "pass")  # the worst first
_VERBS = {"fail": "fails", "warn": "gets a warning from", "pass": "passes"}
_MOST_PRINTED = 20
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
    def within(self, key: ScopeKey | None) -> "Gated": ...
    def widget(self, **traits: Any) -> Any: ...


GatedReport = TypeVar("GatedReport", bound=Gated)


class Check(NamedTuple):
    gate: Gate
    value: float

    @property
    def status(self) -> str:
        return self.gate.status(self.value)


def check(report: GatedReport, source: Any, baseline: Any) -> "GateResult[GatedReport]":
    """With a baseline and no gates, only a regression fails."""
    if isinstance(source, type(report)):
        raise InputError("check takes the gates first. ", remedy("Pass the report to beat as {baseline}."))
    gates = Gates(()) if source is None and baseline is not None else Gates.of(source)
    if baseline is None and gates.no_regression:
        raise InputError("The gates have no_regression, ", remedy("so pass {baseline}, the report to beat."))
    if baseline is not None and not isinstance(baseline, type(report)):
        raise InputError(
            Option("baseline"),
            f" takes a report, such as detviz.load(path) or history.load(); got a {type(baseline).__name__}.",
        )
    rule = gates.no_regression or NoRegression()
    result = GateResult(
        report, gates, None if baseline is None else judged_against(report.view, baseline.view, rule)
    )
    result.checks()  # so that a misspelt class or scope shows here
    return result


class GateResult(Displayable, Generic[GatedReport]):
    """What `Report.check` returns. It is false if a gate fails, and prints as a table.

    In a notebook it shows as the report's widget, with the gates leading the Overview.
    """

    def __init__(self, report: GatedReport, gates: Gates, regressions: pd.DataFrame | None = None) -> None:
        self.report, self.gates, self._regressions = report, gates, regressions

    def widget(self, **traits: Any) -> Any:
        return self.report.widget(gates=self, **traits)

    def for_report(self, report: GatedReport) -> "GateResult[GatedReport]":
        """The same gates at another scope or operating point. The regressions stay as they were judged."""
        return GateResult(report, self.gates, self._regressions)

    @property
    def status(self) -> str:
        """The worst in `table`: "pass", "warn" or "fail". Anything worse than the baseline fails too."""
        statuses = [one.status for one in self.checks()]
        if self._regressions is not None:
            found = self._regressions["status"]
            statuses += ["fail"] * found.eq("worse").any().item() + ["warn"] * (found[0] == "too few images")
        return min(statuses, key=STATUSES.index, default="pass")

    def __bool__(self) -> bool:
        return self.status != "fail"

    @property
    def regressions(self) -> pd.DataFrame | None:
        """Each difference from the baseline, with its interval and `status`; None without a baseline."""
        return None if self._regressions is None else self._regressions.copy()

    @cached
    def checks(self) -> list[Check]:
        """The gates on the whole report in their order, then those on classes and scopes, the worst first."""
        whole = [gate for gate in self.gates.gated if gate.is_overall]
        parts = {
            (gate.key, gate.class_name, gate.scope): gate for gate in self.gates.gated if not gate.is_overall
        }
        if self.gates.per_class:
            names = self.report.per_class.query("support > 0").index
            each = (replace(gate, class_name=name) for gate in whole if gate.class_key for name in names)
            parts = {(gate.key, gate.class_name, None): gate for gate in each} | parts
        overall, others = (
            [Check(gate, self._value(gate)) for gate in gates] for gates in (whole, parts.values())
        )
        if left_out := len((data := self.report.view.data).left_out):
            overall.append(Check(ALL_IMAGES, len(data.images) / (len(data.images) + left_out)))
        return overall + sorted(
            others, key=lambda one: (STATUSES.index(one.status), one.gate.margin(one.value))
        )

    @table
    def table(self) -> pd.DataFrame:
        """A row per check. It has `scope`, `pass_ceiling` and `warn_ceiling` only if a gate does."""
        rows = pd.DataFrame(map(_row, self.checks()))
        columns = ["metric", "class", "value", "pass_floor", "warn_floor", "status"]
        rows = rows.reindex(columns=[*columns, *(name for name in rows if name not in columns)])
        return rows.assign(**{"class": pd.Series([one.gate.class_name for one in self.checks()], dtype=str)})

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

    def against_baseline(self) -> tuple[str, pd.DataFrame]:
        """Returns (a sentence, the overall differences and all that are worse). It needs a baseline."""
        assert self._regressions is not None
        rows, counts = self._regressions, self._regressions["status"].value_counts()
        worse, few = counts.get("worse", 0), counts.get("too few images", 0)
        sentence = f"Worse than the baseline beyond chance: {worse or 'none'} of {len(rows) - few:,} checks."
        sentence += f" Another {few:,} had too few images to judge." * bool(few)
        rows = rows[rows["class"].isna() & rows["scope"].isna() | rows["status"].eq("worse")]
        shown = rows[["metric", "baseline", "value"]].assign(
            change=list(map(signed, rows["delta"])),
            interval=[f"{signed(low)} to {signed(high)}" for low, high in rows[["low", "high"]].to_numpy()],
            status=rows["status"],
        )
        shown.insert(1, "where", rows["class"].fillna(rows["scope"]).fillna("overall"))
        return sentence, shown

    def to_markdown(self) -> str:
        """What it prints, as Markdown for a pull request."""
        return document(*self._parts())

    def __repr__(self) -> str:
        return "\n\n".join(printable(p) if isinstance(p, str) else text_table(p) for p in self._parts())

    def _parts(self) -> list[Any]:
        """Sentences and tables."""
        overall = [one for one in self.checks() if one.gate.is_overall]
        others = self.checks()[len(overall) :]
        parts: list[Any] = [
            f"{self.status.upper()}: {self.headline}{describe_left_out(self.report.view.data)}."
        ]
        parts += [_printed(overall)] if overall else []
        if unasked := [one.gate.metric for one in overall if one.gate.is_default and one.status != "pass"]:
            parts.append(
                f"The floors of {' and '.join(unasked)} are the defaults. "
                "Set your own under thresholds, or list the metrics that count under gated_metrics."
            )
        kind = " and ".join(sorted({"scope" if one.gate.scope else "class" for one in others}))
        if short := [one for one in others if one.status != "pass"]:
            listed = f"; the worst {_MOST_PRINTED}" if len(short) > _MOST_PRINTED else ""
            parts.append(f"{len(short):,} of {len(others):,} checks by {kind} do not pass{listed}:")
            parts.append(_printed(short[:_MOST_PRINTED]))
        elif others:
            parts.append(f"Every {'' if self.gates.per_class else 'gated '}{kind} passes.")
        if self._regressions is not None:
            sentence, shown = self.against_baseline()
            parts += [sentence, shown.head(_MOST_PRINTED)]
        return [*parts, self.conditions]

    def _value(self, gate: Gate) -> float:
        report = self.report if gate.scope is None else self.report.within(_scope_of(gate, self.report.view))
        values: Any = report.summary
        key = gate.key
        if gate.class_name is not None:
            if gate.class_name not in (classes := self._classes()).index:
                raise unknown_name("class in the gates:", gate.class_name, classes.index)
            values, key = classes.loc[gate.class_name], gate.class_key or key
        return float(values["fp"] / report.view.scope.includes.sum() if gate.is_ceiling else values[key])

    @cached
    def _classes(self) -> pd.DataFrame:
        return self.report.per_class


def rounded_value(value: float, gate: Gate) -> float:
    """To three decimals, or as many as it takes not to seem to meet a floor that the value misses.

    >>> rounded_value(0.69996, Gate("map", 0.7, 0.5)), rounded_value(0.70004, Gate("map", 0.7, 0.5))
    (0.69996, 0.7)
    """
    roundings = (round(float(value), digits) for digits in range(3, 17))
    return next((rounded for rounded in roundings if gate.status(rounded) == gate.status(value)), value)


def _scope_of(gate: Gate, view: View) -> ScopeKey:
    """A file gives every value as text."""
    assert gate.scope is not None
    tag, text = gate.scope
    values = tag_groups(view.data, tag).in_use() if tag in view.data.tags else []
    spellings = {str(value).lower(): value for value in values} | {str(value): value for value in values}
    return tag, spellings.get(text, text)


def _row(one: Check) -> dict[str, Any]:
    gate = one.gate
    limits = {f"pass_{gate.limit}": gate.passes_at, f"warn_{gate.limit}": gate.warns_at}
    scope = {} if gate.scope is None else {"scope": scope_name(gate.scope)}
    return {"metric": gate.metric, "value": one.value, "status": one.status, **limits, **scope}


def _printed(checks: list[Check]) -> pd.DataFrame:
    rows = pd.DataFrame(
        {
            "metric": gate.metric,
            "class": gate.class_name or "",
            "scope": scope_name(gate.scope),
            "value": formatted(rounded_value(value, gate), "exact"),
            "passes at": "at most " * gate.is_ceiling + formatted(gate.passes_at, "exact"),
            "warns at": "at most " * gate.is_ceiling + formatted(gate.warns_at, "exact"),
            "status": gate.status(value),
        }
        for gate, value in checks
    )
    return rows.loc[:, rows.ne("").any()]
