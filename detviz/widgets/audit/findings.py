"""The sections that show what an audit found wrong."""

from collections.abc import Sequence

import pandas as pd

from detviz.analysis.query import Filter, select
from detviz.auditing.audit import Audit
from detviz.auditing.issues import LABEL_ISSUES
from detviz.charts.kinds import Block
from detviz.widgets.audit.balance import drift_sentences
from detviz.widgets.audit.layouts import TERMS
from detviz.widgets.shell.blocks import Card, Cards, Empty, Field, Gallery, Lead, Notices, Span, Table
from detviz.widgets.wording import counted, joined, plural

__all__ = ["cards", "duplicates", "image_issues", "label_issues", "leaks", "overview"]

OPENS = {
    "images": Filter("images"),
    "labels": Filter("labels"),
    "empty": select("images", labels=0),
    "leaked": Filter("leaks"),
    "duplicates": Filter("duplicates"),
    "label_issues": select("labels", issue=list(LABEL_ISSUES)),
    "image_issues": Filter("image_issues"),
}
FINDINGS = {
    "leaked": "leaked image",
    "duplicates": "duplicate",
    "label_issues": "label issue",
    "image_issues": "image issue",
}
NO_PICTURES = "No image could be read, so none was compared. Pass their folder as images= to audit()."
ORDERS = {"By split": ("row", False), "Least alike first": ("similarity", False)}


def cards(audit: Audit) -> list[Card]:
    """What takes pictures is "n/a" without them, since 0 would read as a clean result."""
    total, shown = audit.splits.sum(), []
    for key in ("images", "labels", *FINDINGS):
        label, hint, count = TERMS[key].label, TERMS[key].hint, int(total[key])
        if not count and key in FINDINGS and key != "label_issues" and not audit.is_read.any():
            shown.append(Card(label, "n/a", hint, "not checked"))
        elif key != "leaked" or len(audit.parts) > 1:
            card = Card(label, f"{count:,}", hint, opens=OPENS[key], count=count)
            if count and key in FINDINGS:
                card.tone = "bad" if key == "leaked" else "warn"
            shown.append(card)
    return shown


def overview(audit: Audit) -> Sequence[Block]:
    total = audit.splits.sum()
    found = [counted(total[key], noun, OPENS[key]) for key, noun in FINDINGS.items() if total[key]]
    parts: list[str | Span] = ["The audit found " if found else "The audit found no fault"]
    for at, span in enumerate(found):
        parts += [" and " if 0 < at == len(found) - 1 else ", " * bool(at), span]
    parts += ["." if found or audit.is_read.all() else " in the labels.", *_leak_share(audit, " ")]
    fields = [Field(key, "count", opens=OPENS[key]) for key in audit.splits.columns]
    table = Table([Field("split", "text", "Split"), *fields], audit.splits, keys=["split"], title="By split")
    notices = [Notices(audit.notices)] if audit.notices else []
    return [
        Lead([*parts, *drift_sentences(audit.drift.head(2), audit)]),
        Cards(cards(audit)),
        table,
        *notices,
    ]


def _leak_share(audit: Audit, before: str = "") -> list[str]:
    leaky = audit.splits.query("leaked > 0")
    counts = zip(leaky.index, leaky["leaked"], leaky["images"], strict=True)
    shares = [f"{leaked:,} of {plural(images, 'image')} in {split}" for split, leaked, images in counts]
    verb = "is" if leaky["leaked"].sum() == 1 else "are"
    return [f"{before}{joined(shares)} {verb} also in an earlier split."] if shares else []


def leaks(audit: Audit) -> Sequence[Block]:
    if audit.all_leaks.empty:
        return [Empty("No photograph is in two splits." if audit.is_read.any() else NO_PICTURES)]
    advice = (
        " A model may have learnt these by heart. report.without_leaks(audit) gives its score on the others."
    )
    return [Lead([*_leak_share(audit), advice]), Gallery(OPENS["leaked"], ORDERS, ["file_name", "split"])]


def duplicates(audit: Audit) -> Sequence[Block]:
    if (pairs := audit.all_duplicates).empty:
        return [Empty("No split holds a photograph twice." if audit.is_read.any() else NO_PICTURES)]
    exact = counted(pairs["exact"].sum(), "exact copy", select("duplicates", kind="exact"), "exact copies")
    among: list[str | Span] = (
        [", with ", exact, " among them."] if exact.count else [". None is an exact copy."]
    )
    lead = Lead(
        [
            counted(len(pairs), "image", OPENS["duplicates"]),
            f" repeat{'s' * (len(pairs) == 1)} a photograph of the same split",
            *among,
            " Altered copies in a training split are often augmentation.",
        ]
    )
    return [lead, Gallery(OPENS["duplicates"], ORDERS, ["file_name", "split"])]


def label_issues(audit: Audit) -> Sequence[Block]:
    if (issues := audit.label_issues).empty:
        return [Empty("No label is impossible, doubled or in conflict with another.")]
    split = issues["split"].iloc[0]
    unlike = " unlike their class," * ("priority" in issues)
    advice = (
        f" to check: impossible,{unlike} or on the box of another. To fix any, open audit.review({split!r})."
    )
    lead = Lead([counted(len(issues), "label", OPENS["label_issues"]), advice])
    return [
        lead,
        _kinds(issues, "labels"),
        Gallery(OPENS["label_issues"], search=["file_name", "class", "split"]),
    ]


def image_issues(audit: Audit) -> Sequence[Block]:
    if (issues := audit.image_issues).empty:
        fine = f"All {audit.is_read.sum():,} images that were checked can be read, and fit their labels."
        return [Empty(fine if audit.is_read.any() else NO_PICTURES)]
    lead = Lead(["The images have ", counted(len(issues), "issue", OPENS["image_issues"]), "."])
    fields = [
        Field("file_name", "text"),
        Field("split", "text", "Split"),
        Field("why", "text", "What is wrong"),
    ]
    return [
        lead,
        _kinds(issues, "image_issues"),
        Table(fields, rows=OPENS["image_issues"], search=["file_name"]),
    ]


def _kinds(issues: pd.DataFrame, table: str) -> Cards:
    def card(issue: str, count: int) -> Card:
        term, opens = TERMS[issue], select(table, issue=issue)
        return Card(term.label, f"{count:,}", term.hint, opens=opens, count=count, color=term.color)

    return Cards(
        [card(str(issue), count) for issue, count in issues["issue"].value_counts(sort=False).items()]
    )
