"""The benchmark: tile level beside raster level, by data set, by size and by raster."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from detviz._support.formats import score
from detviz._support.public_names import public_names
from detviz.analysis.query import Filter, LazyTable, equals
from detviz.charts.colors import ACCENT
from detviz.charts.kinds import Block, ColumnChart, Series
from detviz.rasters.inputs.sites import Site, public_sites
from detviz.rasters.metrics.rf1 import SIZES
from detviz.rasters.reports import joint_report
from detviz.rasters.result import ALL, Benchmark, Run
from detviz.rasters.settings import Choice
from detviz.results.report import Report
from detviz.results.sharing import shareable
from detviz.widgets.glossary import TERMS
from detviz.widgets.joined import shifted
from detviz.widgets.marks import metric_card, metric_filter, objects_filter
from detviz.widgets.rasters.content import RASTER_RATES, RASTER_TERMS, RasterContent, threshold
from detviz.widgets.rasters.pixels import tile_pixels
from detviz.widgets.shell import blocks
from detviz.widgets.shell.blocks import (
    Card,
    Cards,
    Controls,
    Fact,
    Facts,
    Field,
    Lead,
    Notices,
    Span,
    Switch,
    Table,
)
from detviz.widgets.shell.protocol import State
from detviz.widgets.shell.widget import Shell
from detviz.widgets.tables import box_tables, report_layouts, report_table
from detviz.widgets.wording import counted, plural

__all__ = ["BenchmarkWidget"]

SHOWN = (*RASTER_RATES, "map", "mar")
TILES = "on_tiles"  # owns the tile-level tables
TILE_TABLES = box_tables(TILES)
SIZE_LABELS = ("under 9 m²", "9–25 m²", "25–49 m²", "49–100 m²", "from 100 m²")


class BenchmarkContent(RasterContent):
    option_names = ("iou", "seed")

    def __init__(self, result: Benchmark) -> None:
        self.result, self.runs = result, {str(seed): run for seed, run in result.runs.items()}
        has_sizes = result.sizes["objects"].any()  # if not, a notice says what they need
        sections = ["Summary", *["By size"] * bool(has_sizes), "Errors"]
        self._first = first = next(iter(self.runs.values()))
        super().__init__("Raster benchmark", sections, first.sites, first.choice)
        self._first_tile = len(self.pixels.sizes)
        for site, report in zip(first.sites, first.tile_reports, strict=True):
            self.pixels.add(tile_pixels(site, report.data.images))
        on_tiles = report_layouts(TILES)
        for name, noun in zip(TILE_TABLES, ("object", "prediction"), strict=True):
            nouns = f"{noun} on a tile", f"{noun}s on tiles"
            self.about.layouts[name] = structs.replace(on_tiles[name], noun=nouns)

    def under_public_names(self) -> "BenchmarkContent":
        seeds = public_names(self.result.runs)
        runs = {
            seeds.get(seed, seed): replace(run, sites=public_sites(run.sites))
            for seed, run in self.result.runs.items()
        }
        content = BenchmarkContent(Benchmark(runs))
        content.renamed = seeds
        return content

    def merging(self, state: State) -> tuple[list[Site], Choice]:
        run = self.runs[self._seed(state)]
        return run.sites, run.choice

    def summary(self) -> Sequence[Fact]:
        overall = self.result.summary.iloc[-1]
        return [Fact(RASTER_TERMS[key].label, _with_spread(overall, key)) for key in SHOWN]

    def blocks(self, state: State) -> Sequence[Block]:
        return {"Summary": self._summary, "By size": self._sizes, "Errors": self._errors}[state.section](
            state
        )

    def table(self, state: State, name: str) -> LazyTable:
        """Tiles are of the first seed, at IoU 0.5 with every prediction. Their images follow the rasters."""
        if name not in TILE_TABLES:
            return super().table(state, name)
        report = shareable(self._on_tiles) if self.fixed else self._on_tiles
        return shifted(report_table(report, TILE_TABLES[name].kind), self._first_tile)

    @cached_property
    def _on_tiles(self) -> Report:
        report = joint_report(self._first.tile_reports, [each.name for each in self._first.sites])
        return report.at(iou_threshold=0.5, confidence=0.0)

    def _seed(self, state: State) -> str:
        chosen = state.options.get("seed")
        return blocks.Dropdown.of(
            {"seed": "" if chosen is None else str(chosen)}, "seed", "", list(self.runs)
        ).value

    def _summary(self, state: State) -> list[Block]:
        summary, notices = self.result.summary, self.result.notices
        overall = summary.iloc[-1]
        parts: list[str | Span] = [
            "On ",
            counted(overall["objects"], "object", objects_filter()),
            ", the merged predictions reach ",
            Span(f"RF1\N{NO-BREAK SPACE}{score(overall['f1'])}"),
            f"{self.averaged}. Before merging, the tiles reach ",
            Span(f"mAP\N{NO-BREAK SPACE}{score(overall['map'])}"),
            ".",
        ]
        if len(self.runs) > 1:
            parts.append(f" Both are means over {plural(len(self.runs), 'training seed')}.")

        behind = {key: metric_filter(key) for key in RASTER_RATES}
        opens = {
            key: [_within(name, rows) for name in summary.index]
            for key, rows in (behind | {"objects": objects_filter()}).items()
        }
        by_dataset = self._table(summary.reset_index(), Field("dataset", "text"), opens, "By data set")
        return [
            Lead(parts),
            Cards(
                self._raster_cards(state, overall), title="Whole rasters, after merging", note=self.weighted
            ),
            Cards(self._tile_cards(overall), title="Tiles, before merging"),
            *([by_dataset] if len(summary) > 1 else []),
            *([self._seeds()] if len(self.runs) > 1 else []),
            self._settings(),
            *([Notices(notices)] if notices else []),
        ]

    def _raster_cards(self, state: State, overall: pd.Series) -> list[Card]:
        seed = self._seed(state)
        counts = self.runs[seed].counts[:, 0, :, 0].sum(axis=0)
        cards = self.cards(state, overall[list(RASTER_RATES)].tolist(), counts)
        if len(self.runs) == 1:
            return cards
        return [
            structs.replace(card, note=f"± {score(overall[f'{key}_std'])} · seed {seed}: {card.note}")
            for key, card in zip(RASTER_RATES, cards, strict=True)
        ]

    def _tile_cards(self, overall: pd.Series) -> list[Card]:
        # These scores open all the objects, found or not.
        values = {**overall, "tp": self._first.tiles()["objects"].sum(), "fn": 0}

        def card(key: str) -> Card:
            spread = f"± {score(overall[f'{key}_std'])} · " if len(self.runs) > 1 else ""
            plain = metric_card(key, values, RASTER_TERMS, TILES)
            return structs.replace(plain, note=spread + plain.note)

        return list(map(card, ("map", "ap50", "mar")))

    def _seeds(self) -> Block:
        def row(seed: str, run: Run) -> dict[str, Any]:
            overall: Any = run.levels().xs("all", level="size").iloc[-1].to_dict()
            return {
                "seed": seed,
                "nms": threshold(run.choice.nms_threshold),
                "score": threshold(run.choice.score_threshold),
                **overall,
            }

        errors = [{"section": "Errors", "options": {"seed": seed}} for seed in self.runs]
        fields = [
            Field("seed", "text", "Seed", "Click one for its errors.", sets=errors),
            Field("nms", "text", "NMS at", "The NMS threshold."),
            Field("score", "text", "Score from", "The score threshold."),
            *map(Field, SHOWN),
        ]
        return Table(fields, pd.DataFrame([row(*each) for each in self.runs.items()]), title="By seed")

    def _settings(self) -> Facts:
        def described(choice: Choice) -> dict[str, str]:
            weights = choice.score_weights
            return {
                "NMS": choice.nms,
                "NMS threshold": threshold(choice.nms_threshold),
                "Score threshold": threshold(choice.score_threshold),
                "NMS within": "each class" if choice.per_class else "all classes",
                "Edge band": f"{choice.edge_band:g}, {choice.edge_rule}" if choice.edge_band else "none",
                "Geometry": choice.geometry,
                "Score weights": f"{weights[0]:g} : {weights[1]:g}, {choice.score_mean}"
                if weights
                else "none",
            }

        settings = pd.DataFrame([described(run.choice) for run in self.runs.values()])
        facts = [
            Fact(str(name), values[0] if values.nunique() == 1 else "by seed")
            for name, values in settings.items()
        ]
        return Facts(facts, title="How tiles were merged")

    def _sizes(self, _state: State) -> list[Block]:
        sizes, datasets = self.result.sizes, self.result.summary.index.tolist()
        overall = sizes.loc[datasets[-1]].assign(label=SIZE_LABELS).query("objects > 0")
        worst, best = (overall.loc[size] for size in (overall["f1"].idxmin(), overall["f1"].idxmax()))
        parts: list[str | Span] = [
            "RF1 is lowest for ",
            Span(f"{worst.name} objects"),
            f" ({worst['label']}): {score(worst['f1'])} on ",
            counted(worst["objects"], "object", objects_filter().narrowed(equals("ground_size", worst.name))),
            f". It is highest for {best.name} ones, at {score(best['f1'])}.",
        ]
        cases = {
            str(name): self._size_blocks(sizes.loc[name], str(name))
            for name in [datasets[-1], *datasets[:-1]]
        }
        note = "Each size is matched alone, so a pair that straddles two sizes counts against both in RF1."
        return [
            Lead(parts),
            *([Switch(cases)] if len(cases) > 1 else cases[datasets[0]]),
            Lead([note], quiet=True),
        ]

    def _size_blocks(self, sizes: Any, dataset: str) -> Sequence[Block]:
        opens = [_within(dataset, objects_filter()).narrowed(equals("ground_size", size)) for size in SIZES]

        def series(key: str, color: str) -> Series:
            return Series(RASTER_TERMS[key].label, sizes[key], color, opens, sizes["objects"])

        both = [series("f1", TERMS["f1"].color), series("map", ACCENT)]
        labelled = sizes.assign(ground_size=SIZE_LABELS)
        return [
            ColumnChart(SIZE_LABELS, both, maximum=1, title="By area on the ground"),
            self._table(labelled, Field("ground_size", "text"), {"objects": opens}, "All scores by size"),
        ]

    def _table(self, scores: pd.DataFrame, first: Field, opens: dict[str, list[Filter]], title: str) -> Block:
        """With several seeds, each score is shown with its deviation."""
        several = len(self.runs) > 1
        fields = [
            first,
            *(Field(key, "text" if several else "score", opens=opens.get(key)) for key in SHOWN),
            Field("objects", "count", hint=TERMS["support"].hint, opens=opens["objects"]),
        ]
        if several:
            scores = scores.assign(
                **{key: [_with_spread(row, key) for _, row in scores.iterrows()] for key in SHOWN}
            )
        return Table(fields, scores.reset_index(drop=True), title=title)

    def _errors(self, state: State) -> list[Block]:
        controls = self.iou_control(state)
        if len(self.runs) > 1 and not self.fixed:
            controls.insert(0, blocks.Dropdown("seed", "Seed", list(self.runs), self._seed(state)))
        images = self.table(state, "images")
        tp, fp, fn = (np.sum(images[outcome]) for outcome in ("tp", "fp", "fn"))
        subject = f"seed {self._seed(state)}" if len(self.runs) > 1 else "the model"
        parts: list[str | Span] = [
            f"At IoU {self.iou(state)}, {subject} finds ",
            counted(tp, "object", metric_filter("tp")),
            ", misses ",
            counted(fn, "object", metric_filter("fn")),
            " and raises ",
            counted(fp, "false positive", metric_filter("fp")),
            ".",
        ]
        return [
            Lead(parts),
            *([Controls(controls)] if controls else []),
            *self.errors(state),
            self.raster_table(state),
        ]


class BenchmarkWidget(Shell):
    """`selection` holds the rows behind the number that was last clicked."""

    def __init__(self, result: Benchmark, **traits: Any) -> None:
        super().__init__(BenchmarkContent(result), **traits)


def _within(dataset: str, rows: Filter) -> Filter:
    return rows if dataset == ALL else rows.narrowed(equals("dataset", dataset))


def _with_spread(scores: pd.Series, key: str) -> str:
    spread = scores.get(f"{key}_std", np.nan)
    return score(scores[key]) + ("" if np.isnan(spread) else f" ±\N{NO-BREAK SPACE}{score(spread)}")
