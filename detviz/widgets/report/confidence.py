"""Confidence and calibration: what the scores mean, and which confidence to ship."""

from typing import Any

import numpy as np
import pandas as pd

from detviz._support.formats import formatted, percent, score
from detviz.analysis.metrics.registry import RATES
from detviz.analysis.metrics.rounding import confidence_text, rounded_confidence
from detviz.analysis.query import Filter, between, equals
from detviz.charts.colors import ACCENT
from detviz.charts.kinds import Block, ColumnChart, Curve, Lines
from detviz.errors import InputError
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS, words_for
from detviz.widgets.marks import metric_card, term_series
from detviz.widgets.miss_rate import miss_rate_chart, miss_rate_curve
from detviz.widgets.shell.blocks import (
    Button,
    Cards,
    Controls,
    Dropdown,
    Empty,
    Field,
    Lead,
    NumberInput,
    Span,
    Table,
)

__all__ = ["OPTIONS", "SLOW_OPTIONS", "confidence"]

REQUIREMENTS = {
    "Precision at least": ("precision", 0.9),
    "Recall at least": ("recall", 0.8),
    "False alarms per image at most": ("false_alarms_per_image", 0.5),
}
CERTAINTIES = {"these images": None, "95 % of new sets": 0.95}
SLOW_OPTIONS = ("applies", "holds")  # each setting fits every threshold again, in every fold
OPTIONS = ("requirement", *SLOW_OPTIONS, *(metric for metric, _ in REQUIREMENTS.values()))
CHOOSE = "Choose a confidence"


def confidence(report: Report, options: dict[str, Any]) -> list[Block]:
    summary, bins = report.summary, report.reliability
    if not bins["count"].sum():
        return [Empty("There are no predictions in this scope, so there are no scores to look at.")]
    terms = words_for(report).terms
    return [
        _lead(report),
        Cards([metric_card(key, summary, terms) for key in ("f1", "mean_iou", "calibration")]),
        *_rates(report),
        *_requirement(report, options),
        _distribution(bins),
        _reliability(bins, summary["confidence"]),
        *_miss_rate(report),
    ]


def _lead(report: Report) -> Lead:
    summary, view = report.summary, report.view
    best = view.assignment.best_confidence
    over = "" if view.scope.key is None else "Over all images, "
    parts: list[str | Span] = [
        f"{over}F1 peaks at ",
        Span(f"confidence {confidence_text(view.matching, best)}"),
        ". ",
    ]
    if summary["tp"] + summary["fp"]:
        claimed = float(view.matching.score[np.append(view.tp, view.fp)].mean())
        gap = claimed - summary["precision"]
        manner = "overconfident" if gap > 0.05 else "underconfident" if gap < -0.05 else "honest on average"
        parts += [
            f"Kept predictions score {claimed:.2f} on average and {percent(summary['precision'])} of them "
            "are right, so the scores are ",
            Span(manner),
            ".",
        ]
    return Lead(parts)


def _rates(report: Report) -> list[Lines]:
    words, iou = words_for(report), report.iou_threshold

    def across(what: str, trait: Any, table: pd.DataFrame, current: float, start: float) -> Lines:
        return Lines(
            [Curve(TERMS[key].label, (), table[key], TERMS[key].color) for key in RATES],
            words.terms[trait].label,
            x=table.index,
            x_range=(start, 1),
            marker=current,
            sets=trait,
            title=f"Across {what}",
            half=True,
        )

    return [
        across("confidence", "confidence", report.confidence_curve, report.summary["confidence"], 0),
        across(f"{words.measure} thresholds", "iou_threshold", report.iou_curve, iou, min(0.5, iou)),
    ]


def _miss_rate(report: Report) -> list[Lines]:
    curve = miss_rate_curve(report, "Miss rate", TERMS["fn"].color)
    return [miss_rate_chart([curve], [report])] if len(report.view.regular) else []


def _requirement(report: Report, options: dict[str, Any]) -> list[Block]:
    required = Dropdown.of(options, "requirement", "Require", list(REQUIREMENTS))
    applies = Dropdown.of(options, "applies", "for", ["all classes together", "each class"])
    holds = Dropdown.of(options, "holds", "on", list(CERTAINTIES))
    metric, default = REQUIREMENTS[required.value]
    target, per_class = options.get(metric, default), applies.value == "each class"
    controls: list[Dropdown | NumberInput | Button] = [
        required,
        NumberInput(metric, "", target),
        applies,
        holds,
    ]
    try:
        table = report.thresholds(**{metric: target}, per_class=per_class, certainty=CERTAINTIES[holds.value])
    except InputError as error:
        return [
            Controls(controls, title=CHOOSE),
            Lead([str(error).replace(metric, TERMS[metric].label)], tone="warn"),
        ]
    if table["met"].any():
        chosen = table["confidence"].to_dict() if per_class else table["confidence"].item()
        controls.append(Button("Apply", {"confidence": chosen}, primary=True))
    table["confidence"] = [rounded_confidence(report.view.matching, value) for value in table["confidence"]]
    outcome = (
        _per_class_thresholds(table, metric, CERTAINTIES[holds.value])
        if per_class
        else _threshold(table.iloc[0], metric)
    )
    return [Controls(controls, title=CHOOSE), outcome]


def _threshold(row: pd.Series, metric: str) -> Lead:
    if not row["met"]:
        return Lead([row["note"]], tone="warn")
    name = TERMS[metric].label.lower()
    others = [key for key in ("precision", "recall", "false_alarms_per_image") if key != metric]
    costs = " and ".join(
        f"{row[key]:,.2f} false alarms per image" if key.endswith("image") else f"{key} {score(row[key])}"
        for key in others
    )
    interval = f"95 % interval {score(row['low'])} to {score(row['high'])}"
    said = f" gives {name} {score(row[metric])} ({interval}), with {costs}."
    said += _held_out({key: row[f"held_out_{key}"] for key in ("precision", "recall")})
    return Lead([Span(f"Confidence {formatted(row['confidence'], 'exact')}"), said], tone="good")


def _held_out(rates: dict[str, float]) -> str:
    if np.isnan(rates["precision"]):
        return ""
    precision, recall = score(rates["precision"]), score(rates["recall"])
    return f" On held-out images, such a choice gives precision {precision} and recall {recall}."


def _per_class_thresholds(table: pd.DataFrame, metric: str, certainty: float | None) -> Table:
    fields = [
        Field("class", "text"),
        Field("confidence", "exact", hint="A class with few boxes borrows it from the others."),
        *(Field(key) for key in ("precision", "recall")),
        Field("false_alarms_per_image", label="False alarms"),
        *(
            Field(f"held_out_{key}", label=f"Held-out {key}", hint="On images that it was not chosen on.")
            for key in ("precision", "recall")
        ),
    ]
    after = [field.key for field in fields].index(metric) + 1
    hint = f"An end of the 95 % interval of {TERMS[metric].label.lower()}."
    fields[after:after] = [Field(end, hint=hint) for end in ("low", "high")]
    how = "on these images" if certainty is None else "with that certainty"
    note = f"{table['met'].sum():,} of {len(table):,} classes meet it {how}."
    note += _held_out(table.attrs["held_out"])
    shown = table.rename_axis("class").drop(columns="note")
    return Table(
        fields,
        shown,
        search=["class"],
        sort="confidence",
        page_size=6,
        title="Confidence by class",
        note=note,
    )


def _in_bins(bins: pd.DataFrame, matched: list[int]) -> list[Filter]:
    edges = zip(bins["low"], [*bins["high"][:-1], None], strict=True)  # the last bin holds a score of 1
    label = "Not ignored" if len(matched) > 1 else "Matches an object" if matched[0] else "Matches no object"
    counted = Filter("detections", (equals("matched", *matched, label=label),))
    return [counted.narrowed(between("score", low, high)) for low, high in edges]


def _distribution(bins: pd.DataFrame) -> ColumnChart:
    series = [term_series(key, bins[key], _in_bins(bins, [int(key == "tp")])) for key in ("tp", "fp")]
    categories = [f"{low:.1f}–{high:.1f}" for low, high in zip(bins["low"], bins["high"], strict=True)]
    note = "All predictions, kept or not, on a logarithmic scale."
    return ColumnChart(
        categories,
        series,
        "count",
        x_label="Score",
        logarithmic=True,
        title="Confidence distribution",
        half_when_wide=True,
        note=note,
    )


def _reliability(bins: pd.DataFrame, current: float) -> Lines:
    used = bins["count"] > 0
    opens = [opened for opened, is_used in zip(_in_bins(bins, [0, 1]), used, strict=True) if is_used]
    bins = bins[used]
    curve = Curve(
        "Share right", bins["mean_score"], bins["precision"], ACCENT, True, opens, bins["count"], True
    )
    note = "Ten bins, with their counts. Under the diagonal, scores promise too much."
    return Lines(
        [curve],
        "Mean score",
        "Share right",
        marker=current,
        diagonal=True,
        title="Reliability diagram",
        half_when_wide=True,
        note=note,
    )
