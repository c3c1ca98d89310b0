"""The tables that a comparison's numbers open, and how their rows are pictured."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace

from detviz.analysis.comparison import changes, leaderboard
from detviz.analysis.comparison.bootstrap import TIE
from detviz.analysis.query import LazyTable
from detviz.analysis.rows import image_columns
from detviz.charts.colors import COLORS, SKY
from detviz.widgets.comparison.grouped import MOST_SIDE_BY_SIDE
from detviz.widgets.comparison.page import IMAGES, ComparisonPage, Model, changes_table
from detviz.widgets.glossary import TERMS, Term
from detviz.widgets.shell.blocks import Field
from detviz.widgets.shell.protocol import Panel, TableLayout
from detviz.widgets.tables import TableRef, box_tables, report_layouts

__all__ = ["CHANGE_TERMS", "change_table", "image_table", "layouts", "terms"]

CHANGE_TERMS = {
    "fixed": Term("Fixed", "An object that only the second model finds.", COLORS["tp"]),
    "broken": Term("Broken", "An object that only the first model finds.", COLORS["fn"]),
    "false_alarm_gone": Term("False alarm gone", "A false positive that only the first model raises.", SKY),
    "false_alarm_new": Term(
        "New false alarm", "A false positive that only the second model raises.", COLORS["fp"]
    ),
}
_TERMS = {
    "spread": Term("F1 spread", "The highest F1 of any model on the image, minus the lowest."),
    "best_f1": Term("Best F1", "The highest F1 of any model on the image."),
    "best": Term("Best model", "The model with the highest score; none where that is shared."),
    "delta": Term("From best", "This model's mAP minus the highest mAP."),
    "p_best": Term("Resamples won", "The share of resamples in which this model has the highest mAP."),
    "score_before": Term("Score before", "The first model's score for its prediction here."),
    "score_after": Term("Score after", "The second model's score for its prediction here."),
}


def terms(models: Sequence[Model]) -> dict[str, Term]:
    own = {}
    for model in models:
        own[f"f1_{model.key}"] = Term(f"F1 of {model.name}", TERMS["f1"].hint)
        own[f"gap_{model.key}"] = Term(f"Gap of {model.name}", "The image's best F1 minus this model's.")
    return _TERMS | CHANGE_TERMS | own


def layouts(models: Sequence[Model], pairs: Sequence[tuple[Model, Model]]) -> dict[str, TableLayout]:
    truth = Panel("Ground truth", TableRef("objects", models[0].key).name, neutral=True)
    everyone = [truth, *map(_panel, models)]
    shown = {IMAGES: _image_layout(models, everyone)}
    for model in models:
        own = report_layouts(model.key, model.name)
        for name in box_tables(model.key):
            focused = replace(own[name].tile[0], title=model.name, color=model.color)
            panels = [focused if panel.detections == focused.detections else panel for panel in everyone]
            shown[name] = replace(
                own[name], tile=[focused], scenes={"All models": panels, "This model": [focused]}
            )
    return shown | {changes_table(*pair): _change_layout(*pair) for pair in pairs}


def image_table(page: ComparisonPage) -> LazyTable:
    """A row per image of the scope, with each model's F1, its `gap` to the best, and its `place`."""
    matching, wide = page.report(page.leader).view.matching, page.comparison.per_image
    rows = pd.Index(matching.data.image_ids).get_indexer(wide.index)
    judged = leaderboard.judged_f1(wide[["f1"]].droplevel("metric", axis=1))
    best_f1 = judged.max(axis=1)
    columns = {name: wide[name] for name in ("support", "spread", "best")} | {"best_f1": best_f1}
    columns["standing"] = wide["best"].notna().map({True: "won", False: "tied"}).where(best_f1.notna())
    for model in page.models:
        gap = best_f1 - judged[model.name]
        columns[f"f1_{model.key}"], columns[f"gap_{model.key}"] = wide["f1", model.name], gap
        columns[f"place_{model.key}"] = (gap > TIE).map({True: "behind", False: "on top"})
    public = ("image_id", "file_name", "support", "spread", "best", *(f"f1_{m.key}" for m in page.models))
    # A row's number is its image's in every scope, so images outside the scope get a stand-in.
    position = np.zeros(matching.images, np.int64)
    position[rows] = np.arange(len(rows))
    table = LazyTable.of(pd.DataFrame(columns).iloc[position], name="image", public=public)
    return table.with_columns(image_columns(matching, np.arange(matching.images))).take(rows)


def change_table(before: Model, after: Model, page: ComparisonPage) -> LazyTable:
    rows = page.comparison.change_rows(before.name, after.name)
    ids = rows["annotation_id"].astype(object).where(rows["annotation_id"].notna(), None)  # not floats
    # A change is an object, or one model's prediction. Unlike its position, no threshold moves that.
    kind = np.select([rows["change"] == "false_alarm_gone", rows["change"] == "false_alarm_new"], [1, 2])
    identity = (
        3 * np.choose(kind, [rows["object_before"], rows["detection_before"], rows["detection_after"]]) + kind
    )
    table = LazyTable.of(
        rows.assign(annotation_id=ids, identity=identity), name="difference", public=changes.PUBLIC_COLUMNS
    )
    shared = image_columns(page.report(before).view.matching, rows["image"].to_numpy())
    return table.with_columns(shared)


def _panel(model: Model, focus_object: str = "", focus_detection: str = "") -> Panel:
    objects, detections = box_tables(model.key)
    return Panel(model.name, objects, detections, focus_object, focus_detection, color=model.color)


def _image_layout(models: Sequence[Model], everyone: Sequence[Panel]) -> TableLayout:
    scores = [f"f1_{model.key}" for model in models]
    return TableLayout(
        ("image", "images"),
        everyone[: MOST_SIDE_BY_SIDE + 1],
        {
            "Outcomes": everyone,
            "Predictions only": [everyone[0], *(replace(p, objects="") for p in everyone[1:])],
        },
        "file_name",
        details=[
            Field(key, label=model.name)
            for key, model in zip(scores, models[:MOST_SIDE_BY_SIDE], strict=False)
        ],
        crops=False,
        sort="spread",
        descending=True,
        download=("image_id", "file_name", "support", "spread", "best", *scores),
    )


def _change_layout(before: Model, after: Model) -> TableLayout:
    panels = [_panel(before, *changes.ROW_COLUMNS[:2]), _panel(after, *changes.ROW_COLUMNS[2:])]
    return TableLayout(
        ("change", "changes"),
        panels,
        {"Side by side": panels},
        "class",
        badges=("reason",),
        details=[Field("score_before", label="Before"), Field("score_after", label="After")],
        download=changes.PUBLIC_COLUMNS,
        identity="identity",
    )
