"""What both raster widgets share: the merged predictions behind their numbers, and their pictures."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray
from typing_extensions import Self

from detviz.analysis.errors.misses import REMOVED
from detviz.analysis.metrics.registry import OUTCOMES
from detviz.analysis.query import Column, Filter, LazyTable, select
from detviz.charts.kinds import Bars, Block, Series
from detviz.rasters.inputs.sites import Site
from detviz.rasters.metrics.rf1 import SIZES, size_bins
from detviz.rasters.reports import merged_report
from detviz.rasters.settings import Choice, describe_iou
from detviz.rasters.suppression.losses import removed_scores
from detviz.results.sharing import shareable
from detviz.widgets.glossary import TERMS, WORDS, Term
from detviz.widgets.joined import JoinedPixels
from detviz.widgets.live import LiveReport
from detviz.widgets.marks import metric_card, metric_field, metric_filter
from detviz.widgets.rasters.pixels import raster_pixels
from detviz.widgets.shell import blocks
from detviz.widgets.shell.blocks import Card, Field, Table
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import About, State
from detviz.widgets.shell.recent import Recent
from detviz.widgets.tables import report_layouts
from detviz.widgets.wording import plural

__all__ = ["RASTER_RATES", "RASTER_TERMS", "RasterContent", "threshold"]

TABLES = ("objects", "detections", "images")
WEIGHTED = "Rasters are weighted by their objects."
RASTER_TERMS = {
    "f1": Term("RF1", f"F1 on whole rasters, after merging, with no cap. {WEIGHTED}", TERMS["f1"].color),
    **{key: replace(TERMS[key], hint=f"{TERMS[key].hint} {WEIGHTED}") for key in ("precision", "recall")},
    "map": Term("Tile mAP", f"{TERMS['map'].hint} On tiles, before merging."),
    "ap50": replace(TERMS["ap50"], label="Tile AP50"),
    "mar": Term("Tile mAR", f"{TERMS['mar'].hint} On tiles, before merging."),
    "file_name": Term("Raster"),
    "dataset": Term("Data set"),
    "ground_size": Term("Size", "Area on the ground."),
}
RASTER_RATES = ("f1", "precision", "recall")


def threshold(value: float) -> str:
    """
    >>> threshold(0.5), threshold(0.125)
    ('0.50', '0.125')
    """
    return f"{value:.2f}" if round(value, 2) == round(value, 9) else f"{value:g}"


class RasterContent(Content):
    """An export holds the rows of one state only, which is then `fixed`."""

    fixed: State | None = None
    pixels: JoinedPixels

    def __init__(self, title: str, sections: Sequence[str], sites: list[Site], choice: Choice) -> None:
        self.ious = {threshold(iou): iou for iou in choice.iou_thresholds}
        rasters = sum(len(site.rasters) for site in sites)
        # Why a score may differ from the ratio of the counts under it.
        self.weighted = WEIGHTED if rasters > 1 else ""
        self.averaged = f", averaged over {len(self.ious)} IoU thresholds" if len(self.ious) > 1 else ""
        data = sites[0].name if len(sites) == 1 else plural(len(sites), "data set")
        layouts = {name: layout for name, layout in report_layouts().items() if name in TABLES}
        ious = describe_iou(choice.iou_thresholds) if len(self.ious) > 1 else next(iter(self.ious))
        subtitle = f"{data} · {plural(rasters, 'raster')} · IoU {ious}"
        terms = WORDS[choice.geometry].terms | RASTER_TERMS
        self.about = About(title, subtitle, sections, layouts, operating_point=False, terms=terms)
        self.pixels, self.start = JoinedPixels(map(raster_pixels, sites)), State(sections[0])
        self._reports: Recent[LiveReport] = Recent(2)
        self._removed: Recent[NDArray[np.float64]] = Recent(4)

    @abstractmethod
    def merging(self, state: State) -> tuple[list[Site], Choice]:
        """The data, and the way of merging it, that the reader has chosen."""

    @abstractmethod
    def under_public_names(self) -> Self:
        """The same result, with `public_sites`."""

    def for_export(self, state: State, attributes: Sequence[str] = ()) -> Self:
        exported = self.under_public_names()
        exported.fixed, exported.pixels = state, self.pixels
        return exported

    def iou(self, state: State) -> str:
        """Where the scores are means over several IoU thresholds, the one at which objects are shown."""
        chosen = state.options.get("iou")
        options = {"iou": threshold(chosen) if isinstance(chosen, float) else chosen}
        return blocks.Dropdown.of(options, "iou", "", list(self.ious)).value

    def at_iou(self, state: State) -> str:
        """Ends a title or a count where the scores beside it are of more thresholds than that."""
        return f" at IoU {self.iou(state)}" if len(self.ious) > 1 else ""

    def table(self, state: State, name: str) -> LazyTable:
        sites, choice = self.merging(state)
        key = id(sites), choice.nms_threshold

        def merged() -> LiveReport:
            report = merged_report(sites, choice)
            return LiveReport(shareable(report) if self.fixed else report)

        live = self._reports.get(key, merged)
        table = live.table(State("", None, self.ious[self.iou(state)], choice.score_threshold), name)
        image, objects = table.columns["image"], live.base.view.matching.objects
        datasets: Any = pd.Categorical([site.name for site in sites for _ in site.rasters])
        pixel_area = np.array([raster.pixel_area for site in sites for raster in site.rasters])

        def ground_size(rows: Any) -> Any:
            area = objects.box_area if choice.geometry == "box" else objects.coco_area
            return pd.Categorical.from_codes(size_bins(area[rows] * pixel_area[image(rows)]), pd.Index(SIZES))

        table = table.with_columns({"dataset": lambda rows: datasets[image(rows)]})
        if name != "objects":
            return table
        return table.with_columns({"ground_size": ground_size, "reason": self._miss_reasons(state, table)})

    def _miss_reasons(self, state: State, objects: LazyTable) -> Column:
        """A removed prediction that the score threshold would keep comes before the report's reasons."""
        (sites, choice), iou = self.merging(state), self.ious[self.iou(state)]

        def measure() -> NDArray[np.float64]:
            return np.concatenate(
                [removed_scores(one, choice, iou) for site in sites for one in site.rasters]
            )

        def reasons(rows: NDArray[np.int64]) -> pd.Categorical:
            reason = pd.Categorical(objects.columns["reason"](rows)).copy()
            best = self._removed.get((id(sites), choice.nms_threshold, iou), measure)[rows]
            reason[(reason.codes >= 0) & (best >= choice.score_threshold)] = REMOVED
            return reason

        return reasons

    def iou_control(self, state: State) -> list[blocks.Dropdown]:
        if len(self.ious) == 1 or self.fixed:
            return []
        return [blocks.Dropdown("iou", "Show errors at IoU", list(self.ious), self.iou(state))]

    def cards(self, state: State, scores: Sequence[float], counts: NDArray[np.int64]) -> list[Card]:
        """RF1, precision and recall, which open the (tp fp fn, IoU thresholds) `counts` at the IoU shown."""
        outcomes = counts[:, list(self.ious).index(self.iou(state))]
        values = dict(zip((*RASTER_RATES, *OUTCOMES), (*scores, *outcomes), strict=True))
        cards = [metric_card(key, values, RASTER_TERMS) for key in RASTER_RATES]
        return [replace(card, note=card.note + self.at_iou(state)) for card in cards]

    def errors(self, state: State) -> list[Block]:
        """Why predictions are false and why objects are missed."""
        charts: list[Block] = []
        for outcome, title in (("fp", "Why predictions are false"), ("fn", "Why objects are missed")):
            wrong = metric_filter(outcome)
            counts = pd.Series(self.table(state, wrong.table).where(wrong.where)["reason"]).value_counts()
            counts = counts[counts > 0]
            terms = [self.about.terms[str(reason)] for reason in counts.index]
            opens = [select(wrong.table, outcome=outcome, reason=reason) for reason in counts.index]
            series = Series(f"{TERMS[outcome].label}s", counts, [term.color for term in terms], opens)
            names, hints = [term.label for term in terms], [term.hint for term in terms]
            if terms:
                charts.append(
                    Bars(names, [series], "count", hints=hints, title=title + self.at_iou(state), half=True)
                )
        return charts

    def raster_table(self, state: State) -> Block:
        several = len(self.merging(state)[0]) > 1
        fields = [
            Field("file_name", "text"),
            *([Field("dataset", "text")] if several else []),
            *map(metric_field, OUTCOMES),
            *(metric_field(key, hint=TERMS[key].hint) for key in ("precision", "recall")),
            metric_field("f1", hint=TERMS["f1"].hint, bar=TERMS["f1"].color),
        ]
        title = "By raster" + self.at_iou(state)
        note = "Worst first. Click a name to view the raster."
        return Table(
            fields,
            rows=Filter("images"),
            keys=["file_name", *["dataset"] * several],
            sort="f1",
            title=title,
            note=note,
        )
