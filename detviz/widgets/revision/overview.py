"""The sections that speak of the revision as a whole."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from detviz._support.formats import Format, score, signed
from detviz.analysis.metrics.registry import AP_HEADLINES, HEADLINES, METRICS, RATES
from detviz.analysis.query import Filter, select
from detviz.charts.kinds import Bars, Block, Series
from detviz.results.revision import SIDES, Revision
from detviz.widgets.glossary import TERMS, words_for
from detviz.widgets.marks import (
    left_out_banner,
    metric_filter,
    metric_rows,
    objects_filter,
)
from detviz.widgets.revision import labels, ranking
from detviz.widgets.revision.marks import SIDE_COLORS
from detviz.widgets.shell.blocks import Card, Cards, Field, Lead, Notices, Span, Table
from detviz.widgets.tables import TableRef
from detviz.widgets.wording import counted, plural

__all__ = ["every_metric", "overview"]

FLATTERY = (
    "A higher score means that labels and model agree more, not that either got better. Accepting a "
    "model's own boxes as labels flatters that model, so do not rank it against others on those labels alone."
)
COUNTS = ("objects", "ignored_objects", "tp", "fp", "fn")


def overview(revision: Revision) -> Sequence[Block]:
    notices = revision.notices
    return [
        *left_out_banner(revision.original, revision.revised),
        Lead(_what_changed(revision)),
        Cards(_scores(revision)),
        *([ranking.banner(revision)] if len(revision.models) > 1 else []),
        Lead([FLATTERY], quiet=True),
        *([Notices(notices)] if notices else []),
        Cards(labels.cards(revision), title="Labels"),
        _bars(revision, AP_HEADLINES, "Over all confidences"),
        _bars(revision, RATES, "At the confidence"),
    ]


def every_metric(revision: Revision) -> Sequence[Block]:
    summary, coco = revision.summary, revision.coco_stats
    scores = [metric for metric in summary.index if metric not in (*COUNTS, "confidence")]
    moved = summary.loc[list(HEADLINES), "change"].abs()
    sentence: list[str | Span] = ["No headline score changes."]
    if moved.max() > 0:
        old, new, _ = summary.T[most := str(moved.idxmax())]
        sentence = [Span(TERMS[most].label), f" changes most, from {score(old)} to {score(new)}."]
    return [
        Lead(sentence),
        _table(revision, summary.loc[list(COUNTS)], "Counts", "count", "signed_count"),
        _table(revision, summary.loc[scores], "Scores", "score", "delta"),
        _table(revision, coco, "COCO statistics", "score", "delta", names="text"),
    ]


def _what_changed(revision: Revision) -> list[str | Span]:
    summary = revision.summary
    old, new, change = summary.T["map"]
    if revision.change_rows().empty:
        return ["No label differs here, so no score does."]
    before, after = (metric_rows("support", summary[side], side) for side in SIDES)
    objects: list[str | Span] = [
        " The labels go from ",
        Span(f"{before[1]:,.0f}", before[0], int(before[1])),
        " to ",
        counted(after[1], "object", after[0]),
        ".",
    ]
    if np.isnan(change):
        return ["One set of labels has no objects here, so mAP cannot be compared.", *objects]
    if score(old) == score(new):
        return ["With the same predictions, ", Span(f"mAP stays at {score(old)}"), ".", *objects]
    verb = "rises" if change > 0 else "falls"
    return ["With the same predictions, ", Span(f"mAP {verb} by {score(abs(change))}"), ".", *objects]


def _scores(revision: Revision) -> list[Card]:
    scores, changes = revision.summary.T["map"], len(revision.change_rows())
    definition = words_for(revision.original).terms["map"].hint

    def card(side: str) -> Card:
        opens, count = metric_rows("map", revision.summary[side], side)
        shown = f"{side.title()} mAP", score(scores[side]), definition, plural(count, "object")
        return Card(*shown, opens, int(count), SIDE_COLORS[side], float(np.nan_to_num(scores[side])))

    note = f"{plural(changes, 'label')} changed"
    hint = "Revised minus original. There is no winner: the predictions are the same."
    return [*map(card, SIDES), Card("Change", signed(scores["change"]), hint, note, labels.ALL, changes)]


def _bars(revision: Revision, metrics: Sequence[str], title: str) -> Bars:
    def series(side: str) -> Series:
        own = revision.summary[side]
        opens, counts = zip(*(metric_rows(metric, own, side) for metric in metrics), strict=True)
        return Series(side.title(), own[list(metrics)], SIDE_COLORS[side], opens, counts)

    names = [TERMS[metric].label for metric in metrics]
    return Bars(names, [series(side) for side in SIDES], maximum=1, title=title, half=True)


def _table(
    revision: Revision, rows: pd.DataFrame, title: str, value: Format, change: Format, names: Format = "term"
) -> Table:
    def opens(metric: str, side: str) -> Filter:
        if metric == "ignored_objects":
            return select(TableRef("objects", side).name, outcome="ignored")
        return metric_filter(metric, side) if metric in METRICS else objects_filter(side)

    def field(side: str) -> Field:
        return Field(side, value, opens=[opens(metric, side) for metric in rows.index])

    fields = [Field("metric", names), *map(field, SIDES), Field("change", change)]
    return Table(fields, rows, page_size=len(rows), title=title, half=value == "score")
