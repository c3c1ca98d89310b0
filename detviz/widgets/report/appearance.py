"""Appearance: recall by what the pixels show."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from msgspec.structs import replace

from detviz.analysis.slices.breakdown import recall_by_group
from detviz.analysis.slices.fields import NOT_STATED, attribute
from detviz.appearance.stored import MEASURES, has_embeddings, image_measures, object_measures
from detviz.charts.kinds import Bars, Block
from detviz.results.report import Report
from detviz.widgets.marks import NO_OBJECTS, objects_filter, term_series
from detviz.widgets.report.failure_modes import failure_mode_blocks
from detviz.widgets.report.verdict import weakest_on
from detviz.widgets.shell.blocks import Action, Controls, Later, Lead, Switch

__all__ = ["ACTION", "SECTION", "appearance", "is_measured", "offer"]

SECTION, ACTION = "Appearance", "measure_appearance"
HEADING = Controls([], title="Recall by appearance")  # the first block of a switch carries its buttons
NOTES = {
    "brightness": "The mean grey level, from 0 to 1.",
    "contrast": "Local change, relative to brightness.",
    "sharpness": "0 is smooth; a crisp edge is about 1.",
    "noise": "In grey levels, where it is smoothest.",
    "saturation": "0 is grey; pure colour is about 1.",
}


def is_measured(report: Report) -> bool:
    return bool(image_measures(report.data))


def offer(report: Report) -> list[Block]:
    """The button that measures appearance, if there is anything to measure."""
    if report.data.image_source is None or is_measured(report):
        return []
    note = "Find out whether it fails on dark, blurred or noisy pictures. Nothing is downloaded."
    return [Action("Measure appearance", ACTION, {"section": SECTION}, note=note)]


def appearance(report: Report, _options: dict[str, Any]) -> list[Block]:
    if not len(report.view.regular):
        return [NO_OBJECTS]
    cases: dict[str, Sequence[Block]] = {
        "Objects": [HEADING, *(_recall_by(report, name, name, "the object") for name in MEASURES)],
        "Whole images": [
            HEADING,
            *(_recall_by(report, f"image_{name}", name, "the image") for name in MEASURES),
        ],
    }
    found = _finding(report)
    is_of_images = found is not None and found["where"][0].column in image_measures(report.data)
    modes = [Later(lambda: failure_mode_blocks(report), "Looking for failure modes…")]
    return [_lead(found), *modes * has_embeddings(report.data), Switch(cases, "Whole images" * is_of_images)]


def _finding(report: Report) -> pd.Series | None:
    """The weakest of the slices that a measure draws."""
    measures = {*object_measures(report.data), *image_measures(report.data)}
    return next(
        (row for _, row in report.weak_slices().iterrows() if row["where"][0].column in measures), None
    )


def _lead(found: pd.Series | None) -> Lead:
    if found is not None:
        return Lead(["By appearance, it is weakest on ", *weakest_on(found)])
    return Lead(
        [
            "Brightness, contrast, sharpness, noise and saturation explain no misses beyond what chance, "
            "size and any weak slices in the Overview do."
        ]
    )


def _recall_by(report: Report, name: str, measure: str, owner: str) -> Bars:
    chosen = attribute(report.view.matching, name)
    table = recall_by_group(report.view, (chosen,))
    opens = [objects_filter().narrowed(chosen.condition(group)) for group in table.index]
    series = term_series("recall", table["recall"], opens, table["support"])
    return Bars(
        ["not measured" if group == NOT_STATED else str(group) for group in table.index],
        [replace(series, low=table["low"], high=table["high"])],
        maximum=1,
        support=table["support"],
        title=f"{measure.title()} of {owner}",
        note=NOTES[measure],
        half=True,
    )
