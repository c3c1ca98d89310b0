"""The input of every section: a result, its methods' names and colours, and the tables computed so far."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.caching import cached
from detviz._support.formats import Format, percent, score
from detviz.analysis.query import Filter, select
from detviz.charts.colors import series_color
from detviz.pose.frame_summary import FrameSummary
from detviz.pose.metrics.definitions import ConfusionMatrix, DistanceError, MissingPoints, Pck
from detviz.pose.result import PoseResult
from detviz.widgets.shell.blocks import Dropdown, Span
from detviz.widgets.wording import plural

__all__ = ["FRAMES", "POINTS", "Method", "Options", "PoseAnalysis"]

Options = dict[str, Any]

FRAMES, POINTS = "frames", "points"
NOTHING = "nothing"  # the grouping that pools all
GROUPINGS = ("label", "camera", "subject", "sequence", "session", "dataset")
RIGHT = ("tp", "tn", "correct")  # outcomes of which an export keeps no examples


@dataclass(frozen=True, eq=False)
class Method:
    """One algorithm on one component. No table pools two methods."""

    keys: dict[str, str]
    color: str

    @property
    def name(self) -> str:
        return " · ".join(self.keys.values())

    def of(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table that are this method's."""
        return table[np.all([table[key] == value for key, value in self.keys.items()], axis=0)]

    def worst(self, **group: Any) -> Filter:
        """Its frames in a group, the worst first; or its points, where the group names a label."""
        return select(POINTS if "label" in group else FRAMES, **self.keys, **group)


class PoseAnalysis:
    """With `examples`, as in an export, a number opens only the worst of its rows."""

    def __init__(self, result: PoseResult, *, examples: bool = False) -> None:
        self.result, self.metric, self.examples = result, result.metric, examples
        keys = ["algorithm", "component"] if len(result.choices("component")) > 1 else ["algorithm"]
        overall = self.scores()
        overall = overall.iloc[np.argsort(self.badness(overall[self.metric.headline]), kind="stable")]
        self.methods = [  # the best first
            Method(dict(zip(keys, names, strict=True)), series_color(position))
            for position, names in enumerate(overall[keys].to_numpy())
        ]
        self.leaderboard = list(zip(self.methods, overall[self.metric.headline].tolist(), strict=True))
        self.groupings = [name for name in GROUPINGS if len(result.choices(name)) > 1]
        self.error_format: Format = "score" if isinstance(self.metric, DistanceError) else "percent"
        self.count_format: Format = "number" if examples else "count"  # a count promises that many rows

    @property
    def title(self) -> str:
        metric = self.metric
        if isinstance(metric, Pck):
            return f"PCK within {metric.threshold:g}"
        if isinstance(metric, MissingPoints) and metric.min_confidence is not None:
            return f"{metric.title} at confidence {metric.min_confidence:g}"
        if isinstance(metric, ConfusionMatrix):
            return f"{metric.title} of yes-or-no labels"
        is_l1 = isinstance(metric, DistanceError) and metric.norm.lower() == "l1"
        return metric.title + " (L1)" * is_l1

    def error_text(self, error: float) -> str:
        return score(error) if self.error_format == "score" else percent(error)

    def points(self, outcome: str = "", **keys: str) -> Filter | None:
        if self.examples and outcome in RIGHT:
            return None
        return select(POINTS, **keys, **({"outcome": outcome} if outcome else {}))

    def counted(self, count: float, noun: str, opens: Filter | None) -> Span:
        return Span(plural(count, noun), opens, None if self.examples else int(count))

    @cached_property
    def clip_of(self) -> dict[int, str]:
        """By recording, the name of its clip: its sequence where that is enough, or else its folder."""
        store = self.result.store
        clips = {n: store.recordings[n].recording.predictions.clip for n in self.result.choices("recording")}
        by_sequence = len({clip.sequence for clip in clips.values()}) == len(set(clips.values()))
        return {n: (clip.sequence if by_sequence else clip.folder) or "clip" for n, clip in clips.items()}

    @property
    def clips(self) -> list[str]:
        return list(dict.fromkeys(self.clip_of.values()))

    def badness(self, values: Any) -> Any:
        """Headlines on a scale where higher is worse."""
        return np.asarray(values, float) * (-1 if self.metric.higher_is_better else 1)

    def grouping(
        self, options: Options, key: str, *, pooled_first: bool = False
    ) -> tuple[Dropdown, list[str]]:
        """The control, and the dimensions that it is set to."""
        choices = [NOTHING, *self.groupings] if pooled_first else [*self.groupings, NOTHING]
        control = Dropdown.of(options, key, "Group by", choices)
        return control, [] if control.value == NOTHING else [control.value]

    # Each of these reads every frame for some metrics.

    @cached
    def scores(self, *group_by: str) -> pd.DataFrame:
        return self.result.score(group_by)

    @cached
    def summary(self, *group_by: str) -> pd.DataFrame:
        return self.result.summary(group_by)

    @cached
    def distribution(self, *group_by: str) -> pd.DataFrame:
        return self.result.distribution(group_by)

    @cached_property
    def frame_summary(self) -> FrameSummary:
        return FrameSummary.of(self.result)
