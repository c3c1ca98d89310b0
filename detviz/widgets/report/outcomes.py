"""Outcome counts: true and false positives, false negatives, and why those were missed."""

from typing import Any

from detviz._support.formats import percent
from detviz.analysis.metrics.registry import OUTCOMES
from detviz.analysis.query import select
from detviz.charts.kinds import Bars, Block, Series
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS, words_for
from detviz.widgets.marks import metric_filter, metric_series
from detviz.widgets.report.classes import present_classes
from detviz.widgets.shell.blocks import Card, Cards, Lead, Span
from detviz.widgets.wording import counted

__all__ = ["outcomes"]

BECAUSE = {  # a gap is for the geometry's word
    "cut_by_cap": "had a match that the cap cut",
    "below_confidence": "had a match below the confidence",
    "wrong_class": "got the wrong class",
    "taken_by_neighbour": "lost the {} to a neighbour",
    "loose_box": "got only a loose {}",
    "never_proposed": "had no {} proposed",
    "removed_in_merging": "lost their {} in merging",
}


def outcomes(report: Report, _options: dict[str, Any]) -> list[Block]:
    classes = present_classes(report, "f1")
    classes = classes.loc[(classes["fp"] + classes["fn"]).sort_values(ascending=False, kind="stable").index]
    by_class = Bars(
        classes.index.tolist(),
        [metric_series(outcome, classes) for outcome in OUTCOMES],
        "count",
        stacked=True,
        title="By class, most mistakes first" if len(classes) > 1 else "All outcomes",
    )
    return [_lead(report), _cards(report), *_reasons(report), *([by_class] if len(classes) else [])]


def _lead(report: Report) -> Lead:
    summary, reasons = report.summary, report.miss_reasons["count"]
    parts: list[str | Span] = [
        "At this operating point the model finds ",
        counted(summary["tp"], "object", metric_filter("tp")),
        ", misses ",
        counted(summary["fn"], "object", metric_filter("fn")),
        " and raises ",
        counted(summary["fp"], "false positive", metric_filter("fp")),
        ".",
    ]
    if summary["fn"]:
        top = str(reasons.idxmax())
        most = counted(reasons[top], "object", select("objects", reason=top))
        parts += [" Of those missed, ", most, f" {BECAUSE[top].format(words_for(report).shape)}."]
    return Lead(parts)


def _cards(report: Report) -> Cards:
    summary = report.summary
    shares = {
        "tp": (summary["recall"], "of objects"),
        "fp": (1 - summary["precision"], "of kept predictions"),
        "fn": (1 - summary["recall"], "of objects"),
    }

    def card(outcome: str, share: float, of: str) -> Card:
        term, count = TERMS[outcome], int(summary[outcome])
        note = f"{percent(share)} {of}"
        return Card(
            f"{term.label}s", f"{count:,}", term.hint, note, metric_filter(outcome), count, term.color, share
        )

    return Cards([card(outcome, *share) for outcome, share in shares.items()])


def _reasons(report: Report) -> list[Block]:
    reasons = report.miss_reasons.query("count > 0")["count"]
    terms = [words_for(report).terms[reason] for reason in reasons.index]
    opens = [select("objects", reason=reason) for reason in reasons.index]
    series = Series("False negatives", reasons, [term.color for term in terms], opens)
    hints = [term.hint for term in terms]
    chart = Bars(
        [term.label for term in terms], [series], "count", hints=hints, title="Why objects were missed"
    )
    return [chart] if len(reasons) else []
