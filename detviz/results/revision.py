"""The result of scoring the same predictions against original and revised labels."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.caching import cached
from detviz._support.formats import score, signed
from detviz._support.plain_text import printable
from detviz._support.public_names import public_names
from detviz.analysis.comparison import leaderboard
from detviz.analysis.comparison.label_changes import CHANGES, PUBLIC_COLUMNS, label_changes
from detviz.errors import ComparisonError, a_few, unknown_name
from detviz.matching.notices import describe_left_out
from detviz.matching.operating_point import View
from detviz.results.alignment import Versions, align_reports, check_fixed_confidence
from detviz.results.comparable import as_named, check_same_scope, comparable_reports
from detviz.results.comparison import Comparison
from detviz.results.report import Report
from detviz.results.scoped import ScopedResult
from detviz.results.sharing import shareable
from detviz.results.tables import table

__all__ = ["SIDES", "Revision", "compare_revisions"]

SIDES = ("original", "revised")
COUNTS = ("tp", "fp", "fn", "support")

Reports = Report | Comparison | Sequence[Report] | Mapping[str, Report]


def compare_revisions(original: Reports, revised: Reports) -> "Revision":
    """Measure what a change of labels did to the scores of the same predictions.

    Pass two reports at one fixed confidence. To see whether a ranking of models survives, pass two
    comparisons or two lists of reports; the other tables are then about the first model.

    Raises:
        ComparisonError: Predictions, images, classes or settings differ, or a confidence is "auto".
    """
    old, new = _by_model(original), _by_model(revised)
    if len(old) == len(new) == 1:
        new = dict(zip(old, new.values(), strict=True))
    if old.keys() != new.keys():
        raise ComparisonError(
            f"The original has the models {a_few(old)}, but the revised has {a_few(new)}. "
            "Evaluate the same models on both, under the same model= names."
        )
    models = {}
    for name in old:
        try:
            models[name] = align_reports(old[name], new[name])
        except ComparisonError as error:
            raise ComparisonError(f"For {name!r}: {error}" if len(old) > 1 else str(error)) from None
    return Revision(models, next(iter(models)))


def _by_model(given: Any) -> dict[str, Report]:
    if isinstance(given, Comparison):
        return given.reports
    listed = as_named(given) if isinstance(given, Mapping) else given
    reports = listed if isinstance(listed, list | tuple) else [listed]
    if not reports or not all(isinstance(report, Report) for report in reports):
        raise ComparisonError(
            "compare_revisions() takes two reports, two comparisons or two lists of reports; "
            f"got a {type(given).__name__} that is none of these. Pass what evaluate() or compare() returns."
        )
    if len(reports) == 1:
        return {reports[0].model: reports[0]}
    return comparable_reports(tuple(reports), caller="compare_revisions")


class Revision(ScopedResult):
    """Two sets of labels under the same predictions. In a notebook it shows as a `RevisionWidget`.

    There is no winner: a higher score says that the labels agree more with the model, not that they are
    better. `original` and `revised` are the two reports, and every `change` is revised minus original.
    Both are at one fixed confidence, which cannot be "auto".
    """

    _widget_class = "revision.RevisionWidget"

    def __init__(
        self,
        models: Mapping[str, Versions],
        model: str,
        origin: "Revision | None" = None,
        changes: pd.DataFrame | None = None,
    ) -> None:
        self._models, self.model = dict(models), model
        self.original, self.revised = models[model].original, models[model].revised
        self._origin = origin  # holds the label changes, which no scope or operating point moves
        self._changes = changes  # those of a review, which knows them

    def __repr__(self) -> str:
        old, new, change = self.summary.T["map"]
        left_out = max(describe_left_out(side.data) for side in (self.original, self.revised))
        scores = f"{score(old)} to {score(new)} ({signed(change)})"
        return printable(f"<Revision: {self.model}, mAP {scores}{left_out}>")

    @property
    def notices(self) -> list[str]:
        """What it took to compare the two, and what each evaluation skipped, assumed or capped."""
        old, new = self.original.notices, self.revised.notices
        own = [f"Original: {n}" for n in old if n not in new] + [f"Revised: {n}" for n in new if n not in old]
        return [
            *self._class_notices(),
            *self._models[self.model].notices,
            *(n for n in old if n in new),
            *own,
        ]

    @property
    def models(self) -> list[str]:
        return list(self._models)

    def for_model(self, model: str) -> "Revision":
        """The same revision, with its tables about another of `models`."""
        if model not in self._models:
            raise unknown_name("model", model, self._models)
        return Revision(self._models, model)

    # What it did to the scores

    @table
    def summary(self) -> pd.DataFrame:
        """`original`, `revised` and `change` by metric: a report's summary, and the counts of objects."""

        def measured(report: Report) -> pd.Series:
            view = report.view
            ignored = view.objects(np.flatnonzero(~view.matching.regular))
            counts = pd.Series({"objects": len(view.regular), "ignored_objects": len(ignored)})
            return pd.concat([report.summary, counts])

        return _with_change(measured(self.original), measured(self.revised))

    @table
    def coco_stats(self) -> pd.DataFrame:
        """The same for pycocotools' statistics."""
        return _with_change(self.original.coco_stats, self.revised.coco_stats)

    @table
    def per_class(self) -> pd.DataFrame:
        """By class. Columns are (metric, version), such as ("ap", "change"), then the label changes."""
        old, new = self.original.per_class, self.revised.per_class
        classes, zero = old.index.union(new.index, sort=False), dict.fromkeys(COUNTS, 0)
        old, new = (
            side.reindex(classes).fillna(zero).astype(dict.fromkeys(COUNTS, int)) for side in (old, new)
        )
        return _side_by_side({}, old, new, self._changes_by("class", classes))

    @table
    def per_image(self) -> pd.DataFrame:
        """By image id, most labels changed first: `file_name`, (metric, version), and the label changes."""
        old, new = (
            side[["tp", "fp", "fn", "precision", "recall", "f1"]].assign(support=side["tp"] + side["fn"])
            for side in (self.original.per_image, self.revised.per_image)
        )
        changes = self._changes_by("image_id", old.index)
        wide = _side_by_side({"file_name": self.original.per_image["file_name"]}, old, new, changes)
        return wide.iloc[np.argsort(-changes.sum(axis=1).to_numpy(), kind="stable")]

    # What it did to the labels

    @table
    def label_changes(self) -> pd.DataFrame:
        """A row per label `added`, `removed`, `relabelled`, `moved`, or `flagged` as ignored or not."""
        return self.change_rows()[list(PUBLIC_COLUMNS)].rename_axis("label_change")

    @table
    def label_counts(self) -> pd.Series:
        """The number of labels by kind of change, and of those `unchanged`."""
        counts = self.change_rows()["change"].value_counts(sort=False).to_dict()
        labels = self.summary.loc[["objects", "ignored_objects"], "revised"].sum()
        unchanged = int(labels) - sum(counts.values()) + counts["removed"]
        return pd.Series(counts | {"unchanged": unchanged}, name="labels").rename_axis("change")

    # What it did to the order of models

    @table
    def ranking(self) -> pd.DataFrame:
        """By model, the best on the revised labels first: mAP and rank on each side, and mAP's `change`."""
        old, new = (
            leaderboard.ranking(
                {name: versions.named[side].summary for name, versions in self._models.items()}
            )
            for side in SIDES
        )
        scores = _with_change(old["map"][new.index], new["map"]).rename_axis("model")
        return scores.assign(original_rank=old["rank"], revised_rank=new["rank"])

    @property
    def ranking_survives(self) -> bool:
        """Whether every model keeps its rank by mAP."""
        return bool((self.ranking["original_rank"] == self.ranking["revised_rank"]).all())

    # The rows behind the tables, for detviz's own use

    def change_rows(self) -> pd.DataFrame:
        changes = self.all_change_rows()
        return changes[self.original.view.scope.includes[changes["image"].to_numpy()]]

    @cached
    def all_change_rows(self) -> pd.DataFrame:
        if self._origin is not None:
            return self._origin.all_change_rows()
        if self._changes is not None:
            return self._changes
        return label_changes(self.original.view.matching, self.revised.view.matching)

    def _changes_by(self, column: str, index: pd.Index) -> pd.DataFrame:
        changes = self.change_rows()
        rows = index.get_indexer(pd.Index(changes[column]))
        counts = {
            kind: np.bincount(rows[changes["change"] == kind], minlength=len(index)) for kind in CHANGES
        }
        return pd.DataFrame(counts, index)

    def shareable(self) -> "Revision":
        """The same revision of `shareable` reports, for detviz's own use."""
        names = {name: name for name in self._models} | public_names(self._models)
        models = {
            names[name]: Versions(shareable(original), shareable(revised), notices)
            for name, (original, revised, notices) in self._models.items()
        }
        return Revision(models, names[self.model])

    @property
    def _views(self) -> dict[str, View]:
        return {
            f"{name} ({side})": report.view
            for name, versions in self._models.items()
            for side, report in versions.named.items()
        }

    def _mapped(self, change: Callable[[View], View]) -> "Revision":
        models = {
            name: Versions(original._mapped(change), revised._mapped(change), notices)
            for name, (original, revised, notices) in self._models.items()
        }
        for versions in models.values():
            check_fixed_confidence(versions)
        check_same_scope({name: versions.original for name, versions in models.items()})
        return Revision(models, self.model, self._shared)

    def _class_notices(self) -> list[str]:
        ap = self.per_class["ap"]
        shared = ap.dropna()
        events = [
            f"{verb} {a_few(ap.index[ap[side].notna() & ap['change'].isna()])}"
            for side, verb in (
                ("revised", "gives the first objects to"),
                ("original", "leaves no objects of"),
            )
            if ap[side].count() > len(shared)
        ]
        if not events:
            return []
        notice = f"The revision {' and '.join(events)}, so the two mAPs average over different classes."
        old, new, _ = shared.mean()
        like_for_like = f" Over the classes with objects in both, mAP goes from {old:.3f} to {new:.3f}."
        return [notice + (like_for_like if len(shared) else "")]


def _with_change(old: pd.Series, new: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"original": old, "revised": new, "change": new - old}).rename_axis("metric")


def _side_by_side(
    first: Mapping[str, pd.Series], old: pd.DataFrame, new: pd.DataFrame, last: pd.DataFrame
) -> pd.DataFrame:
    versions = {"original": old, "revised": new, "change": new - old}
    columns = {(name, ""): values for name, values in first.items()}
    columns |= {(metric, version): own[metric] for metric in old for version, own in versions.items()}  # type: ignore[misc]
    columns |= {(str(name), ""): values for name, values in last.items()}
    return pd.DataFrame(columns).rename_axis(columns=["metric", "version"])
