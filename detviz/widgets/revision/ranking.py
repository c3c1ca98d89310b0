"""The section on whether the order of several models survives the revision."""

from collections.abc import Sequence

from detviz.analysis.query import select
from detviz.charts.kinds import Bars, Block, Series
from detviz.results.revision import SIDES, Revision
from detviz.widgets.revision.marks import SIDE_COLORS
from detviz.widgets.shell.blocks import Field, Lead, Span, Table
from detviz.widgets.wording import joined

__all__ = ["SECTION", "banner", "ranking"]

SECTION = "Ranking of models"


def ranking(revision: Revision) -> Sequence[Block]:
    table = revision.ranking

    def series(side: str) -> Series:
        # The widget holds one model's predictions, so a bar opens the labels that all are scored on.
        labels, models = revision.summary[side][["objects", "ignored_objects"]].sum(), len(table)
        opens = [select(f"labels_{side}")] * models
        return Series(side.title(), table[side], SIDE_COLORS[side], opens, [labels] * models)

    fields = [
        Field("model", "text"),
        Field("original_rank", "count", "Rank before"),
        Field("revised_rank", "count", "after"),
        Field("original", label="mAP before"),
        Field("revised", label="after"),
        Field("change", "delta"),
    ]
    others = (
        f"The other sections are about {revision.model}; for_model(name) shows another. A model whose boxes "
        "guided the revision gains more than the rest for that reason alone."
    )
    return [
        Lead(_verdict(revision)),
        Bars(table.index.tolist(), [series(side) for side in SIDES], maximum=1, title="mAP by model"),
        Table(fields, table, title="Every model"),
        Lead([others], quiet=True),
    ]


def banner(revision: Revision) -> Lead:
    return Lead(_verdict(revision), tone="" if revision.ranking_survives else "warn")


def _verdict(revision: Revision) -> list[str | Span]:
    table = revision.ranking
    if table["change"].isna().all():
        return ["Without objects in both sets of labels, the models cannot be ranked on both."]
    before, after = (joined(table.index[table[f"{side}_rank"] == 1].tolist()) for side in SIDES)
    if revision.ranking_survives:
        return [Span("The ranking survives"), f": all {len(table)} models keep their place, led by {after}."]
    moved = (table["original_rank"] != table["revised_rank"]).sum()
    first = (
        f"first place stays with {after}" if before == after else f"first place goes from {before} to {after}"
    )
    return [Span("The ranking changes"), f" for {moved} of {len(table)} models, and {first}."]
