"""The result of comparing models on one ground truth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from detviz._support.caching import cached
from detviz._support.plain_text import printable
from detviz.analysis.comparison import agreement, baselines, changes, leaderboard
from detviz.analysis.comparison.resampled_metrics import MetricDraws, check_resampling, checked_metric
from detviz.analysis.comparison.significance import Resampled, Verdict
from detviz.analysis.metrics.registry import METRICS
from detviz.analysis.metrics.requirements import FALSE_ALARMS
from detviz.errors import InputError, Message, a_few, remedy, unknown_name
from detviz.matching.matches import Matching
from detviz.matching.notices import describe_left_out
from detviz.matching.operating_point import View
from detviz.matching.sampling_units import SamplingUnits, sampling_units
from detviz.results.comparable import check_same_scope, comparable_reports
from detviz.results.figures import Plottable
from detviz.results.latex import latex_table
from detviz.results.metadata import metadata_table
from detviz.results.report import Report
from detviz.results.scoped import ScopedResult, ScopeKey
from detviz.results.tables import table

__all__ = ["Comparison", "compare"]


def compare(*reports: Any, baseline: str | Report | None = None, metric: str = "map") -> "Comparison":
    """Compare two or more reports, given in any order: one by one, as a list, or as a dict that names them.

    Nothing is matched again. `metric` decides the ranking, the winner and the verdict. `baseline`, a model's
    name or report, is what `differences` measures from.

    Raises:
        ComparisonError: The reports differ in ground truth, settings or scope, or one is given twice.
    """
    comparison = Comparison(comparable_reports(reports, caller="compare"), metric=checked_metric(metric))
    comparison.baseline = None if baseline is None else comparison._name_of(baseline)
    return comparison


class Comparison(ScopedResult, Plottable):
    """Models on one data set, as `compare` returns them. In a notebook it shows as a `ComparisonWidget`.

    Tables are computed on first use. Models that share a name are told apart by their recorded
    version, or else numbered, as in "model (2)".
    """

    _widget_class = "comparison.ComparisonWidget"

    def __init__(
        self, reports: Mapping[str, Report], origin: "Comparison | None" = None, metric: str = "map"
    ) -> None:
        self._reports = dict(reports)
        self._origin = None if origin is None else origin._shared
        self.baseline: str | None = None if origin is None else origin.baseline
        self.metric: str = metric if origin is None else origin.metric
        self._ranks_by_map: bool = origin is not None and origin._ranks_by_map  # whatever the metric

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {score:.3f}" for name, score in self.ranking[self._ranked_by].items())
        outcome = "Tie" if self.winner_name is None else f"{self.winner_name} leads"
        left_out = max(describe_left_out(report.data) for report in self._reports.values())
        metric = METRICS[self._ranked_by].name
        return printable(f"<Comparison: {outcome}; {metric} {scores.replace(' nan', ' n/a')}{left_out}>")

    @property
    def reports(self) -> dict[str, Report]:
        """Each model's report by name, the best first."""
        return {name: self._reports[name] for name in self.ranking.index}

    @property
    def notices(self) -> list[str]:
        """What each evaluation skipped, assumed or capped, and the scopes that the reports do not share."""
        said = {name: report.notices for name, report in self.reports.items()}
        common = [
            notice for notice in next(iter(said.values())) if all(notice in own for own in said.values())
        ]
        notices = common + [
            Message(f"{name}: ", n) for name, own in said.items() for n in own if n not in common
        ]
        first, *others = (report.view.point.setting for report in self._reports.values())
        if any(other != first for other in others):
            notices.append(
                "The models are at different confidences. That moves precision, recall and the counts, "
                "but not AP."
            )
        offered = {key for report in self._reports.values() for key in report.scopes}
        if tags := sorted({tag for tag, _ in offered - set(self.scopes)}):
            notices.append(
                Message(
                    f"Scopes of {a_few(tags)} are left out where the reports do not share them. ",
                    remedy("Evaluate every model with the same {split_by} and {tags}."),
                )
            )
        return notices

    def breakdown(self, *fields: str, bins: Mapping[str, Sequence[float]] | None = None) -> pd.DataFrame:
        """Each model's `Report.breakdown`, by model and then by the fields' values."""
        tables = {model: report.breakdown(*fields, bins=bins) for model, report in self.reports.items()}
        return pd.concat(tables, names=["model"])

    # Which model is ahead

    @property
    def winner(self) -> Report | None:
        """The best report by the metric; None in a tie. `verdict()` says whether its lead is real."""
        return None if self.winner_name is None else self._reports[self.winner_name]

    @property
    def winner_name(self) -> str | None:
        """What the tables call the winner."""
        return self.ranking.index[0] if self.ranking["rank"].iloc[1] > 1 else None

    @table
    def ranking(self) -> pd.DataFrame:
        """By model, the best first: `rank`, the report's summary, and `delta`, from the best's metric."""
        summaries = {name: report.summary for name, report in self._reports.items()}
        for name, summary in summaries.items() if self._ranked_by == FALSE_ALARMS else ():
            summary[FALSE_ALARMS] = summary["fp"] / self._reports[name].view.scope.includes.sum()
        return leaderboard.ranking(summaries, self._ranked_by)

    @table
    def metadata(self) -> pd.DataFrame:
        """By model, as `ranking`: a column for each name that any report's metadata has."""
        return metadata_table(
            {name: report.data.metadata for name, report in self.reports.items()}
        ).rename_axis("model")

    @table
    def coco_stats(self) -> pd.DataFrame:
        """By model, pycocotools' statistics."""
        return self._by_model("coco_stats")

    @table
    def protocol_stats(self) -> pd.DataFrame:
        """By model, the protocol's own table."""
        return self._by_model("protocol_stats")

    def to_latex(
        self, *, columns: Sequence[str] | None = None, digits: int = 1, intervals: bool = True
    ) -> str:
        """`protocol_stats` as a booktabs table, in per cent, the best in bold; by default its AP columns."""
        views = {name: report.view for name, report in self.reports.items()}
        return latex_table(views, columns, digits, intervals=intervals)

    @table
    def per_class(self) -> pd.DataFrame:
        """By class: `support`, the `best` model by AP, and a column per metric and model."""
        return leaderboard.per_class({name: report.per_class for name, report in self.reports.items()})

    @table
    def per_image(self) -> pd.DataFrame:
        """By image id, widest `spread` of F1 first: the `best` model, and a column per metric and model."""
        return leaderboard.per_image({name: report.per_image for name, report in self.reports.items()})

    @table
    def errors(self) -> pd.DataFrame:
        """By model and error type: the count, its share and the AP gained by fixing it."""
        return self._stacked("errors")

    @table
    def per_size(self) -> pd.DataFrame:
        """By model and relative size: mAP, recall and error counts.

        It has no values if one report lacks image sizes that another has, as their bins hold other objects.
        """
        sizes = self._stacked("per_size")
        if sizes["support"].groupby("model").sum().nunique() > 1:
            return (sizes * 0).assign(ap=float("nan"), recall=float("nan"))
        return sizes

    @table
    def recall_by_crowding(self) -> pd.DataFrame:
        """By model and the number of objects in the image."""
        return self._stacked("recall_by_crowding")

    # Whether the lead is real

    def intervals(self, resamples: int = 1000, seed: int = 0, group_by: str | None = None) -> pd.DataFrame:
        """95 % intervals by model, from resampling images, the same ones for every model.

        Columns: `map`, `low`, `high`; `delta` (its mAP minus the best one's), `delta_low`, `delta_high`; and
        `p_best`, the share of resamples that it wins. Frames of a sequence, tiles of a raster and copies of a
        photograph are drawn together where the data shows them. `group_by` names a tag or an image field to
        group by instead; "image_id" draws single images.
        """
        return self._resampled(self._scope_key, resamples, seed, group_by).overall.copy()

    def differences(self, resamples: int = 1000, seed: int = 0, group_by: str | None = None) -> pd.DataFrame:
        """By model, the best first: its `value` of the metric, and its `delta` from the baseline or the best.

        The intervals from `low` to `high` hold all together 95 % of the time, however many models there are.
        `status` is "better", "worse", "too close to call", "too few images" or "baseline".
        """
        check_resampling(resamples, seed, group_by)
        return self._differences(resamples, seed, group_by).copy()

    def class_intervals(
        self, resamples: int = 1000, seed: int = 0, group_by: str | None = None
    ) -> pd.DataFrame:
        """`intervals` of `ap` by class and model; `units` counts the images or groups that hold the class."""
        return self._resampled(self._scope_key, resamples, seed, group_by).by_class.copy()

    def scope_intervals(
        self, resamples: int = 1000, seed: int = 0, group_by: str | None = None
    ) -> pd.DataFrame:
        """`intervals` by tag, value and model; `units` counts the scope's images or groups with objects."""
        scopes = self._resampled_scopes(resamples, seed, group_by)
        levels = ["tag", "value", "model"]
        if not scopes:
            columns = [*levels, *self.intervals(1).columns, "units"]
            return pd.DataFrame(columns=columns).set_index(levels)
        tables = {key: scope.overall.assign(units=scope.units_with_objects) for key, scope in scopes.items()}
        return pd.concat(tables, names=levels)

    def verdict(self, resamples: int = 1000, seed: int = 0, group_by: str | None = None) -> Verdict:
        """Whether the lead is real or too close to call, and the scopes where the winner reliably loses."""
        options = resamples, seed, group_by
        scopes = {} if self._scope_key else {key: self._judged(key, *options) for key in self.scopes}
        return Verdict.of(self._judged(self._scope_key, *options), scopes)

    # On which objects

    def changes(self, before: str | Report | None = None, after: str | Report | None = None) -> pd.DataFrame:
        """What going from one model to another fixes and breaks; by default, from second best to best.

        A row per object that only one of them finds (`fixed`, `broken`) and per false alarm that only one
        raises (`false_alarm_gone`, `false_alarm_new`), with the `reason` of the model that errs.
        """
        return self.change_rows(*self._two_models(before, after))[list(changes.PUBLIC_COLUMNS)].rename_axis(
            "difference"
        )

    @table
    def annotation_issues(self) -> pd.DataFrame:
        """Labels that the models agree in doubting, most suspect first, with the number of `votes`."""
        return self.suspect_rows()[list(agreement.PUBLIC_COLUMNS)].rename_axis("suspect")

    # The rows behind the tables, for detviz's own use

    @property
    def asks_for_differences(self) -> bool:
        return self.baseline is not None or self.metric != "map"

    def ranked_by_map(self, is_so: bool = True) -> "Comparison":
        """For a widget, whose sections speak of mAP. The verdict and the differences keep their metric."""
        if self.metric == "map":
            return self
        ranked = Comparison(self._reports, self)
        ranked._ranks_by_map = is_so
        return ranked

    @property
    def _ranked_by(self) -> str:
        return "map" if self._ranks_by_map else self.metric

    @cached
    def change_rows(self, before: str, after: str) -> pd.DataFrame:
        return changes.change_table(self._reports[before].view, self._reports[after].view)

    def overall_verdict(self, resamples: int = 1000, seed: int = 0, group_by: str | None = None) -> Verdict:
        """`verdict` without its upsets, for which every scope must be resampled too."""
        return Verdict.of(self._judged(self._scope_key, resamples, seed, group_by), {})

    def suspect_rows(self) -> pd.DataFrame:
        suspects = self._shared._suspects()
        return suspects[self._any.view.scope.includes[suspects["image"].to_numpy()]]

    @property
    def _views(self) -> dict[str, View]:
        return {name: report.view for name, report in self._reports.items()}

    def _mapped(self, change: Callable[[View], View]) -> "Comparison":
        reports = {name: report._mapped(change) for name, report in self._reports.items()}
        check_same_scope(reports)
        return Comparison(reports, self)

    @property
    def _any(self) -> Report:
        """Stands for all in what they share; chosen by name, so that the order given changes nothing."""
        return self._reports[min(self._reports)]

    @property
    def _matchings(self) -> dict[str, Matching]:
        return {name: self._reports[name].view.matching for name in sorted(self._reports)}

    def _by_model(self, name: str) -> pd.DataFrame:
        rows = {model: getattr(report, name) for model, report in self.reports.items()}
        return pd.DataFrame(rows).T.rename_axis("model")

    def _stacked(self, name: str) -> pd.DataFrame:
        return pd.concat(
            {model: getattr(report, name) for model, report in self.reports.items()}, names=["model"]
        )

    @cached
    def _suspects(self) -> pd.DataFrame:
        return agreement.agreed_suspects(self._matchings)

    def _resampled_scopes(self, *options: Any) -> dict[ScopeKey, Resampled]:
        return {} if self._scope_key else {key: self._resampled(key, *options) for key in self.scopes}

    def _resampled(self, key: ScopeKey | None, resamples: int, seed: int, group_by: str | None) -> Resampled:
        check_resampling(resamples, seed, group_by)
        return self._shared._drawn(key, resamples, seed, group_by)

    def _judged(self, key: ScopeKey | None, resamples: int, seed: int, group_by: str | None) -> Resampled:
        if self.metric == "map":
            return self._resampled(key, resamples, seed, group_by)
        check_resampling(resamples, seed, group_by)
        return self._drawn_metric(key, resamples, seed, group_by)

    @cached
    def _drawn_metric(
        self, key: ScopeKey | None, resamples: int, seed: int, group_by: str | None
    ) -> Resampled:
        """Unlike mAP, it may depend on the operating point, and so is not shared."""
        options = self._matchings, self._units(key, group_by), resamples, seed
        return baselines.ResampledMetric(*options, views=self._views, metric=self.metric)

    @cached
    def _drawn(self, key: ScopeKey | None, resamples: int, seed: int, group_by: str | None) -> Resampled:
        return Resampled(self._matchings, self._units(key, group_by), resamples, seed)

    @cached
    def _differences(self, resamples: int, seed: int, group_by: str | None) -> pd.DataFrame:
        options = self._units(self._scope_key, group_by), [self.metric], resamples, seed
        draws = {name: MetricDraws(report.view, *options) for name, report in self._reports.items()}
        return baselines.differences(draws, self.baseline, self.metric)

    def _units(self, key: ScopeKey | None, group_by: str | None) -> SamplingUnits:
        # Reports on one ground truth may have been given different tags.
        tables = [matching.data for matching in self._matchings.values()]
        tags = {name: values for data in reversed(tables) for name, values in data.tags.items()}
        data = tables[0] if len(tags) == len(tables[0].tags) else replace(tables[0], tags=tags)
        return sampling_units(data, key, group_by)

    def _two_models(self, before: str | Report | None, after: str | Report | None) -> tuple[str, str]:
        old, new = (None if model is None else self._name_of(model) for model in (before, after))
        others = (name for name in self.ranking.index if name not in (old, new))
        new = next(others) if new is None else new
        old = next(others) if old is None else old
        if old == new:
            raise InputError(f"before and after are both {old!r}; name two different models.")
        return old, new

    def _name_of(self, model: str | Report) -> str:
        if isinstance(model, Report):
            same = [name for name, matching in self._matchings.items() if matching is model.view.matching]
            model = same[0] if len(same) == 1 else model.model
        if model not in self._reports:
            raise unknown_name("model", model, self._reports)
        return model
