"""`PoseWidget`, and which function fills each of its sections."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from detviz._support.formats import score
from detviz._support.public_names import public_name, public_names
from detviz.analysis.query import LazyTable
from detviz.charts.kinds import Block
from detviz.errors import InputError
from detviz.pose.metrics.definitions import ConfusionMatrix, DecisionCurve, PoseMetric
from detviz.pose.result import PoseResult
from detviz.widgets.pixels import Pixels, Region
from detviz.widgets.pose import decisions, frames, layouts, scores
from detviz.widgets.pose.analysis import Options, PoseAnalysis
from detviz.widgets.pose.tables import FrameTables
from detviz.widgets.shell.blocks import Fact, Later
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import About, Query, State
from detviz.widgets.shell.widget import Shell
from detviz.widgets.wording import plural

__all__ = ["PoseContent", "PoseWidget"]

Section = Callable[[PoseAnalysis, Options], Sequence[Block]]

# Each with the metrics that have it.
SECTIONS: dict[str, tuple[Section, type[PoseMetric]]] = {
    "Overview": (scores.overview, PoseMetric),
    "Label by camera": (scores.heat_map, PoseMetric),
    "Confusion matrix": (decisions.confusion, ConfusionMatrix),
    "Curves": (decisions.curves, DecisionCurve),
    "Distribution": (scores.distribution, PoseMetric),
    "Error over time": (frames.over_time, PoseMetric),
    "Worst frames": (frames.worst_frames, PoseMetric),
}
FRAME_BY_FRAME = ("Curves", "Distribution", "Error over time", "Worst frames")
NAMED_BY_USERS = ["algorithm", "component", "dataset", "session", "sequence", "subsequence"]
LONG = 2_000_000  # points; from here on, those sections keep the reader waiting


class BlankFrames(Pixels):
    """There is no video here: every pose is drawn on an empty frame."""

    def region(self, *_: Any, **__: Any) -> Region:
        return Region()


class PoseContent(Content):
    option_names = ("group_by", "distribution_by", "curves_by", "clip", "subject", "camera", "algorithm")

    def __init__(self, result: PoseResult, *, examples: bool = False) -> None:
        self.analysis = analysis = PoseAnalysis(result, examples=examples)
        self.pixels = BlankFrames(None, (), np.empty((0, 2)))
        sections = [name for name, (_, kind) in SECTIONS.items() if isinstance(result.metric, kind)]
        self.start = State(sections[0])
        sizes = [plural(len(result.choices(name)), name) for name in ("subject", "camera", "label")]
        self.about = About(
            title=analysis.title,
            subtitle=" · ".join([plural(len(analysis.clips), "clip"), *sizes]),
            sections=sections,
            layouts=layouts.layouts(analysis),
            operating_point=False,
            terms=layouts.terms(analysis),
        )
        self._tables = FrameTables(analysis)

    def blocks(self, state: State) -> Sequence[Block]:
        section = partial(SECTIONS[state.section][0], self.analysis, state.options)
        is_slow = state.section in FRAME_BY_FRAME and self.analysis.result.tracks["count"].sum() >= LONG
        return [Later(section, "Reading every frame…")] if is_slow else section()

    def summary(self) -> Sequence[Fact]:
        return [Fact(method.name, score(value)) for method, value in self.analysis.leaderboard]

    def table(self, state: State, name: str) -> LazyTable:
        """Without rows, which are too many to list until a query narrows them."""
        return self._tables.named(name) if name in self.about.layouts else super().table(state, name)

    def select(self, state: State, query: Query) -> LazyTable:
        table = query.run(self._tables.matching(query.table, query.where))
        if not self.analysis.examples or (frame := table.columns.get("frame")) is None:
            return table
        # A frame may be named by the path of its picture.
        return table.with_columns(
            {"frame": lambda rows: np.array(list(map(public_name, frame(rows))), object)}
        )

    def for_export(self, state: State, attributes: Sequence[str] = ()) -> Content:
        tracks = self.analysis.result.tracks
        names = public_names(tracks[NAMED_BY_USERS].to_numpy().ravel().tolist())
        result = self.analysis.result
        if names:
            renamed = {key: tracks[key].map(lambda name: names.get(name, name)) for key in NAMED_BY_USERS}
            result = replace(result, tracks=tracks.assign(**renamed), _whole=None)
        exported = PoseContent(result, examples=True)
        exported.renamed = names
        return exported


class PoseWidget(Shell):
    """Shows a `PoseResult`. `selection` holds the frames or points behind the number that was last clicked.

    `options` holds the sections' controls: `group_by`, `distribution_by`, `curves_by`, `clip`, `subject`,
    `camera` and `algorithm`.
    """

    content: PoseContent

    def __init__(self, result: PoseResult, **traits: Any) -> None:
        if not isinstance(result, PoseResult):
            raise InputError(f"PoseWidget takes what pose.evaluate() returns; got a {type(result).__name__}.")
        super().__init__(PoseContent(result), **traits)
