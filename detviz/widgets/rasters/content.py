"""What both raster widgets share: the merged predictions behind their numbers, and their pictures."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.query import Filter, LazyTable, select
from detviz.charts.kinds import Bars, Block, Series
from detviz.data.tables import Images
from detviz.files import PathLike
from detviz.rasters.reports import merged_report
from detviz.rasters.scoring import SIZES, size_bins
from detviz.rasters.settings import Choice, describe_iou
from detviz.rasters.surveys import Survey
from detviz.widgets import blocks
from detviz.widgets.content import Content
from detviz.widgets.export import write_html
from detviz.widgets.glossary import TERMS, Term
from detviz.widgets.live import LiveReport
from detviz.widgets.protocol import About, State
from detviz.widgets.rasters.pixels import SurveyPixels
from detviz.widgets.recent import Recent
from detviz.widgets.report.marks import outcome_filter
from detviz.widgets.shell import Shell
from detviz.widgets.tables import report_sources
from detviz.widgets.wording import plural, score

__all__ = ["RASTER_TERMS", "RasterContent", "RasterWidget", "threshold"]

WEIGHTED = "Rasters are weighted by their objects."
RASTER_TERMS = {
    "rf1": Term("RF1", f"F1 on whole rasters, after merging, with no cap. {WEIGHTED}", TERMS["f1"].color),
    **{key: TERMS[key]._replace(hint=f"{TERMS[key].hint} {WEIGHTED}") for key in ("precision", "recall")},
    "map": Term("Tile mAP", f"{TERMS['map'].hint} On tiles, before merging."),
    "ap50": TERMS["ap50"]._replace(label="Tile AP50"),
    "mar": Term(
        "Tile mAR", "Recall, averaged over classes and IoU from 0.50 to 0.95. On tiles, before merging."
    ),
    "file_name": Term("Raster"),
    "dataset": Term("Data set"),
    "ground_size": Term("Size", "Area on the ground."),
}
CARDS = {"rf1": ("tp", "found"), "precision": ("fp", "false"), "recall": ("fn", "missed")}


def threshold(value: float) -> str:
    """
    >>> threshold(0.5), threshold(0.125)
    ('0.50', '0.125')
    """
    return f"{value:.2f}" if round(value, 2) == round(value, 9) else f"{value:g}"


class RasterContent(Content):
    """An export holds the rows of one state only, which is then `fixed`."""

    fixed: State | None = None
    pixels: SurveyPixels

    def __init__(
        self,
        title: str,
        sections: Sequence[str],
        surveys: list[Survey],
        choice: Choice,
        tiles: Sequence[Images] = (),
    ) -> None:
        self.ious = {threshold(iou): iou for iou in choice.iou_thresholds}
        rasters = plural(sum(len(survey.rasters) for survey in surveys), "raster")
        data = surveys[0].name if len(surveys) == 1 else plural(len(surveys), "data set")
        sources = {name: source for name, source in report_sources().items() if name != "suspects"}
        subtitle = f"{data} · {rasters} · IoU {describe_iou(choice.iou_thresholds)}"
        self.about = About(title, subtitle, sections, sources, operating_point=False, terms=RASTER_TERMS)
        self.pixels, self.start = SurveyPixels(surveys, tiles), State(sections[0])
        self._reports: Recent[LiveReport] = Recent(2)

    @abstractmethod
    def merging(self, state: State) -> tuple[list[Survey], Choice]:
        """The data, and the way of merging it, that the reader has chosen."""

    def fixed_at(self, state: State) -> Self:
        exported = copy(self)
        exported.fixed = state
        return exported

    def iou(self, state: State) -> str:
        """Where the scores are means over several IoU thresholds, the one at which objects are shown."""
        chosen = str(state.options.get("iou"))
        return chosen if chosen in self.ious else next(iter(self.ious))

    def table(self, state: State, name: str) -> LazyTable:
        surveys, choice = self.merging(state)
        key = id(surveys), choice.nms_threshold
        live = self._reports.get(key, lambda: LiveReport(merged_report(surveys, choice)))
        table = live.table(State("", None, self.ious[self.iou(state)], choice.score_threshold), name)
        image, objects = table.columns["image"], live.base.view.matching.objects
        datasets: Any = pd.Categorical([survey.name for survey in surveys for _ in survey.rasters])
        pixel_area = np.array([raster.pixel_area for survey in surveys for raster in survey.rasters])

        def ground_size(rows: Any) -> Any:
            area = objects.box_area if choice.geometry == "box" else objects.coco_area
            return pd.Categorical.from_codes(size_bins(area[rows] * pixel_area[image(rows)]), pd.Index(SIZES))

        table = table.with_columns({"dataset": lambda rows: datasets[image(rows)]})
        return table.with_columns({"ground_size": ground_size}) if name == "objects" else table

    def iou_control(self, state: State) -> list[blocks.Choice]:
        if len(self.ious) == 1 or self.fixed:
            return []
        return [blocks.Choice("iou", "Show errors at IoU", list(self.ious), self.iou(state))]

    def cards(self, state: State, scores: Sequence[float], counts: NDArray[np.int64]) -> list[blocks.Card]:
        """RF1, precision and recall, which open the (tp fp fn, IoU thresholds) `counts` at the IoU shown."""
        iou = self.iou(state)
        at = f" at IoU {iou}" if len(self.ious) > 1 else ""

        def card(key: str, value: float, count: int) -> blocks.Card:
            term, (outcome, word) = RASTER_TERMS[key], CARDS[key]
            note, opens = f"{count:,} {word}{at}", outcome_filter(outcome)
            return blocks.Card(term.label, score(value), term.hint, note, opens, count, meter=value)

        return list(map(card, CARDS, scores, counts[:, list(self.ious).index(iou)].tolist()))

    def errors(self, state: State) -> list[Block]:
        """Why predictions are false and why objects are missed."""
        at = f" at IoU {self.iou(state)}" if len(self.ious) > 1 else ""
        charts: list[Block] = []
        for outcome, title in (("fp", "Why predictions are false"), ("fn", "Why objects are missed")):
            wrong = outcome_filter(outcome)
            counts = pd.Series(self.table(state, wrong.table).where(wrong.where)["reason"]).value_counts()
            counts = counts[counts > 0]
            terms = [TERMS[str(reason)] for reason in counts.index]
            opens = [select(wrong.table, outcome=outcome, reason=reason) for reason in counts.index]
            series = Series(f"{TERMS[outcome].label}s", counts, [term.color for term in terms], opens)
            names, hints = [term.label for term in terms], [term.hint for term in terms]
            if terms:
                charts.append(Bars(names, [series], "count", hints=hints, title=title + at, half=True))
        return charts

    def raster_table(self, state: State) -> Block:
        several = len(self.merging(state)[0]) > 1
        fields = [
            blocks.Field("file_name", "text"),
            *([blocks.Field("dataset", "text")] if several else []),
            *(
                blocks.Field(key, "count", key.upper(), opens=outcome_filter(key))
                for key in ("tp", "fp", "fn")
            ),
            *(blocks.Field(key, hint=TERMS[key].hint) for key in ("precision", "recall")),
            blocks.Field("f1", label="RF1", bar=TERMS["f1"].color),
        ]
        title = "By raster" + (f" at IoU {self.iou(state)}" if len(self.ious) > 1 else "")
        note = "Worst first. Click a name to view the raster."
        return blocks.Table(
            fields,
            rows=Filter("images"),
            keys=["file_name", *["dataset"] * several],
            sort="f1",
            title=title,
            note=note,
        )


class RasterWidget(Shell):
    content: RasterContent

    def to_html(self, path: PathLike, *, image_budget_mb: float = 20) -> Path:
        """Write one offline file, with the objects behind what is chosen now."""
        with self._lock:
            return write_html(self.content.fixed_at(self.state), self.state, path, image_budget_mb)
