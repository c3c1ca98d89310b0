"""The tables that a revision's numbers open, and how their rows are pictured."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from detviz.analysis.comparison.label_changes import CHANGES, PUBLIC_COLUMNS
from detviz.analysis.query import LazyTable
from detviz.analysis.rows import CORNERS, image_columns
from detviz.charts.colors import AMBER, ORANGE, PINK, SKY, VIOLET
from detviz.results.revision import SIDES, Revision
from detviz.widgets import glossary
from detviz.widgets.glossary import Term
from detviz.widgets.revision.marks import CHANGED, IMAGES, SIDE_COLORS, kinds_of_change
from detviz.widgets.shell.blocks import Field
from detviz.widgets.shell.protocol import Panel, TableLayout
from detviz.widgets.tables import TableRef, box_tables, report_layouts, report_table

__all__ = ["BUILDERS", "TERMS", "layouts"]

TERMS = {
    "added": Term("Added", "A label that only the revised ground truth has.", SKY),
    "removed": Term("Removed", "A label that only the original ground truth has.", ORANGE),
    "relabelled": Term("Relabelled", "The same object, by overlap, under another class.", PINK),
    "moved": Term("Moved", "The same object and class, by overlap, with another box or shape.", AMBER),
    "flagged": Term("Flagged", "The same object, newly marked as a crowd or ignored, or no longer.", VIOLET),
    "unchanged": Term("Unchanged", "The same class, box and flags in both.", "#c3cad6"),
    "original_class": Term("Was"),
    "labels_changed": Term("Labels changed", "Labels added, removed, relabelled, moved or flagged."),
    "objects": glossary.TERMS["support"],
    "ignored_objects": Term("Ignored objects", "Crowds and other objects that do not count."),
    "f1_change": Term("F1 change", "F1 on the revised labels minus F1 on the original ones."),
}
_IMAGE_COLUMNS = (
    "image_id", "file_name", "labels_changed", "support_original", "support_revised",
    "f1_original", "f1_revised", "f1_change",
)  # fmt: skip


def layouts(revision: Revision) -> dict[str, TableLayout]:
    legend = [*kinds_of_change(revision), "unchanged"]
    scored = [_panel(side, *box_tables(side)) for side in SIDES]
    shown = {CHANGED: _change_layout(scored, legend), IMAGES: _image_layout(scored)}
    for position, side in enumerate(SIDES):
        own = report_layouts(side)
        for name in (*box_tables(side), TableRef("confusions", side).name):
            focused = replace(own[name].tile[0], title=side.title(), color=SIDE_COLORS[side])
            both = [focused if at == position else panel for at, panel in enumerate(scored)]
            shown[name] = replace(own[name], tile=[focused], scenes={"Both": both, side.title(): [focused]})
        labels = [_panel(side, f"labels_{side}", focus_object="row")]
        shown[f"labels_{side}"] = TableLayout(
            ("label", "labels"), labels, {"Labels": labels}, "class", ["outcome"], legend=legend
        )
    return shown


def _panel(side: str, objects: str, detections: str = "", focus_object: str = "") -> Panel:
    return Panel(side.title(), objects, detections, focus_object, color=SIDE_COLORS[side])


def _change_layout(scored: Sequence[Panel], legend: Sequence[str]) -> TableLayout:
    labels = [_panel(side, f"labels_{side}", focus_object=f"object_{side}") for side in SIDES]
    predicted = [replace(p, focus_object=f"object_{side}") for p, side in zip(scored, SIDES, strict=True)]
    return TableLayout(
        ("changed label", "changed labels"),
        labels,
        {"Labels": labels, "With predictions": predicted},
        "caption",
        badges=["change"],
        details=[Field("iou", label="IoU")],
        sort="iou",
        download=("file_name", *PUBLIC_COLUMNS),
        legend=legend,
    )


def _image_layout(scored: Sequence[Panel]) -> TableLayout:
    return TableLayout(
        ("image", "images"),
        scored,
        {"With predictions": scored, "Labels": [_panel(side, f"labels_{side}") for side in SIDES]},
        "file_name",
        details=[Field("labels_changed", "count"), Field("f1_change", "delta")],
        crops=False,
        download=_IMAGE_COLUMNS,
    )


def _report_rows(side: str, kind: str, revision: Revision) -> LazyTable:
    return report_table(getattr(revision, side), kind)


def _change_rows(revision: Revision) -> LazyTable:
    """Rows are numbered as in the whole revision, so that a scope renumbers nothing."""
    changes = revision.all_change_rows()
    old, new = changes["original_class"].astype(str), changes["class"].astype(str)
    caption = new.where(changes["change"] != "relabelled", old + " → " + new)
    table = LazyTable.of(changes.assign(caption=caption), name="label_change", public=PUBLIC_COLUMNS)
    shared = image_columns(revision.original.view.matching, changes["image"].to_numpy())
    return table.with_columns(shared).take(revision.change_rows().index.to_numpy())


def _label_rows(side: str, revision: Revision) -> LazyTable:
    """One side's objects, whose `outcome` is what the revision did to them."""
    view, changes = getattr(revision, side).view, revision.change_rows()
    changes = changes[changes[f"object_{side}"] >= 0]
    codes = np.full(len(view.matching.objects), len(CHANGES))
    codes[changes[f"object_{side}"]] = changes["change"].cat.codes
    fate: Any = pd.Categorical.from_codes(codes, pd.Index([*CHANGES, "unchanged"]))
    objects = _report_rows(side, "objects", revision)
    drawn = ("image", "file_name", "class", *CORNERS, "outline", "skeleton")
    columns = {name: objects.columns[name] for name in drawn if name in objects.columns}
    columns["outcome"] = lambda rows: fate[rows]
    return LazyTable("label", objects.rows, columns, image_start=objects.image_start)


def _image_rows(revision: Revision) -> LazyTable:
    matching, wide = revision.original.view.matching, revision.per_image
    columns = {f"{m}_{v}": wide[m, v] for m in ("support", "f1") for v in (*SIDES, "change")}
    columns["labels_changed"] = wide[list(CHANGES)].sum(axis=1)
    rows = pd.Index(matching.data.image_ids).get_indexer(wide.index)
    # A row's number is its image's in every scope.
    whole = pd.DataFrame(columns).set_axis(rows).reindex(range(matching.images), fill_value=0)
    table = LazyTable.of(whole, name="image", public=_IMAGE_COLUMNS)
    return table.with_columns(image_columns(matching, np.arange(matching.images))).take(rows)


BUILDERS: dict[str, Callable[[Revision], LazyTable]] = {
    CHANGED: _change_rows,
    IMAGES: _image_rows,
    **{f"labels_{side}": partial(_label_rows, side) for side in SIDES},
    **{
        TableRef(kind, side).name: partial(_report_rows, side, kind)
        for side in SIDES
        for kind in ("objects", "detections", "confusions")
    },
}
