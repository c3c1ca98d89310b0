"""The section on the labels that were added, removed, relabelled and moved."""

from collections.abc import Sequence

from detviz._support.formats import score
from detviz.analysis.query import select
from detviz.charts.kinds import Bars, Block, Series
from detviz.results.revision import Revision
from detviz.widgets.revision.layouts import TERMS
from detviz.widgets.revision.marks import CHANGED, REVISED, changed, kinds_of_change
from detviz.widgets.shell.blocks import Card, Cards, Empty, Gallery, Lead, Span, Switch
from detviz.widgets.wording import counted, plural

__all__ = ["ALL", "cards", "label_changes"]

ALL = select(CHANGED)


def label_changes(revision: Revision) -> Sequence[Block]:
    changes, counts = revision.change_rows(), revision.label_counts
    if changes.empty:
        return [Empty("The two sets of labels are the same here.")]
    kinds = [kind for kind in kinds_of_change(revision) if counts[kind]]
    unchanged = int(counts["unchanged"])
    sentence: list[str | Span] = [
        "The revision changes ",
        counted(len(changes), "label", ALL),
        " in ",
        counted(changes["image"].nunique(), "image", REVISED),
        ", and leaves ",
        Span(f"{unchanged:,}", select("labels_revised", outcome="unchanged"), unchanged)
        if unchanged
        else "none",
        " unchanged.",
    ]
    cases: dict[str, Sequence[Block]] = {
        TERMS[kind].label: [Gallery(changed(kind), search=["caption", "file_name"])] for kind in kinds
    }
    if len(revision.per_class) > 1:
        cases["By class"] = [_by_class(revision, kinds), *_relabelled(revision)]
    return [Lead(sentence), Cards(cards(revision)), Switch(cases)]


def cards(revision: Revision) -> list[Card]:
    changes = revision.change_rows()

    def card(kind: str) -> Card:
        term, own = TERMS[kind], changes[changes["change"] == kind]
        note = f"in {plural(own['image'].nunique(), 'image')}"
        if kind == "moved":  # which tells a nudge from a new box
            note = f"median IoU {score(own['iou'].median())}"
        return Card(
            term.label,
            f"{len(own):,}",
            term.hint,
            note if len(own) else "",
            changed(kind),
            len(own),
            term.color,
        )

    return [card(kind) for kind in kinds_of_change(revision)]


def _by_class(revision: Revision, kinds: Sequence[str]) -> Bars:
    table = revision.per_class
    totals = table[list(kinds)].sum(axis=1).sort_values(ascending=False, kind="stable")
    classes = totals.index[totals > 0]
    series = [Series(TERMS[k].label, table[k][classes], TERMS[k].color, changed(k)) for k in kinds]
    note = "A relabelled object counts under its new class."
    return Bars(classes.tolist(), series, "count", stacked=True, title="Changed labels", note=note)


def _relabelled(revision: Revision) -> list[Block]:
    changes = revision.change_rows().query("change == 'relabelled'")
    if changes.empty:
        return []
    pairs = changes[["original_class", "class"]].astype(str).value_counts()
    opens = [
        select(CHANGED, change="relabelled", original_class=old, **{"class": new}) for old, new in pairs.index
    ]
    series = Series("Relabelled", pairs, TERMS["relabelled"].color, opens)
    names = [f"{old} → {new}" for old, new in pairs.index]
    return [Bars(names, [series], "count", title="Relabelled", note="Original class → revised class")]
