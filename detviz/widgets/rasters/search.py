"""The search as a heat map. A click on a cell shows its precision, recall and errors."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from detviz._support.formats import score
from detviz.charts.colors import ACCENT
from detviz.charts.kinds import Block, Heatmap
from detviz.rasters.inputs.sites import Site, public_sites
from detviz.rasters.search import NmsSearch
from detviz.rasters.settings import Choice
from detviz.widgets.marks import metric_fact
from detviz.widgets.rasters.content import RASTER_RATES, RASTER_TERMS, RasterContent, threshold
from detviz.widgets.shell.blocks import Button, Cards, Controls, Fact, Later, Lead, Notices, Span
from detviz.widgets.shell.protocol import State
from detviz.widgets.shell.widget import Shell

__all__ = ["SearchWidget"]

AXES = ("nms_threshold", "score_threshold")
HEIGHT = 870  # the default grid and its cell's numbers, without scrolling


class SearchContent(RasterContent):
    option_names = ("iou", *AXES)

    def __init__(self, search: NmsSearch) -> None:
        super().__init__("Threshold search", ["Search"], search.sites, search.best)
        self.search, self.cells = search, search.table

    def under_public_names(self) -> "SearchContent":
        search = copy(self.search)
        search.sites = public_sites(search.sites)
        return SearchContent(search)

    def check_options(self, options: dict[str, Any]) -> None:
        super().check_options(options)
        self.position(State(options=options))

    def position(self, state: State) -> int:
        """The chosen cell's row in the search's table."""
        row, column = self.search.cell(*map(state.options.get, AXES))
        return row * len(self.search.score_thresholds) + column

    def merging(self, state: State) -> tuple[list[Site], Choice]:
        cell: Any = self.cells.loc[self.position(state), list(AXES)].to_dict()
        return self.search.sites, replace(self.search.best, **cell)

    def summary(self) -> Sequence[Fact]:
        best = self.cells.iloc[self.position(State())]
        return [
            *(metric_fact(key, best[key], RASTER_TERMS) for key in RASTER_RATES),
            Fact("NMS threshold", threshold(best["nms_threshold"])),
            Fact("Score threshold", threshold(best["score_threshold"])),
        ]

    def blocks(self, state: State) -> Sequence[Block]:
        chosen, best, notices = self.position(state), self.position(State()), self.search.notices
        has_rows = self.fixed is None or self.position(self.fixed) == chosen
        top = [self._lead(chosen, best), self._cards(state, has_rows), self._heat_map(chosen, best)]
        if not has_rows:
            return [
                *top,
                Lead(["This file holds the objects of only the cell that it opened with."], quiet=True),
            ]
        back = Button("Back to the best cell", {"options": self.cells.loc[best, list(AXES)].to_dict()})
        controls: list[Any] = [
            *self.iou_control(state),
            *([back] if chosen != best and not self.fixed else []),
        ]
        return [
            *top,
            *([Controls(controls)] if controls else []),
            Later(lambda: [*self.errors(state), self.raster_table(state)], "Sorting out the errors…"),
            *([Notices(notices)] if notices else []),
        ]

    def _lead(self, chosen: int, best: int) -> Lead:
        cell, top = self.cells.iloc[chosen], self.cells["f1"].iloc[best]
        parts: list[str | Span] = [
            Span(f"NMS threshold {threshold(cell['nms_threshold'])}"),
            " and ",
            Span(f"score threshold {threshold(cell['score_threshold'])}"),
        ]
        if chosen == best:
            return Lead([*parts, " give the best RF1, ", Span(score(top)), f"{self.averaged}."])
        gap = score(top - cell["f1"])
        verdict = "level with the best" if float(gap) == 0 else f"{gap} under the best"
        return Lead([*parts, " give RF1 ", Span(score(cell["f1"])), f", {verdict}."])

    def _cards(self, state: State, has_rows: bool) -> Cards:
        scores = self.cells[list(RASTER_RATES)].iloc[self.position(state)].tolist()
        row, column = divmod(self.position(state), len(self.search.score_thresholds))
        cards = self.cards(state, scores, self.search.counts[:, row, :, column].sum(axis=0))
        return Cards(cards if has_rows else [structs.replace(card, opens=None) for card in cards])

    def _heat_map(self, chosen: int, best: int) -> Heatmap:
        search = self.search
        row, column = np.divmod(np.arange(len(self.cells)), len(search.score_thresholds))
        return Heatmap(
            list(map(threshold, search.nms_thresholds)),
            list(map(threshold, search.score_thresholds)),
            row,
            column,
            self.cells["f1"],
            row_label="NMS threshold",
            column_label="Score threshold",
            legend={"RF1": ACCENT, "Best cell": RASTER_TERMS["f1"].color},
            tones=(np.arange(len(self.cells)) == best).astype(int),
            sets=[dict(zip(AXES, cell, strict=True)) for cell in self.cells[list(AXES)].to_numpy().tolist()],
            marked=[chosen],
            contrast=4,
            title="RF1 by threshold",
            note=f"{self.weighted} Click a cell for its errors.".strip(),
        )


class SearchWidget(Shell):
    """`options` holds the chosen cell's `nms_threshold` and `score_threshold`."""

    content: SearchContent

    def __init__(self, search: NmsSearch, **traits: Any) -> None:
        super().__init__(SearchContent(search), **{"height": HEIGHT} | traits)
