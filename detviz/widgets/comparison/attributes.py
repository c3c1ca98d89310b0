"""Attributes: each model's recall and AP by whatever the data set says of its objects and images."""

import pandas as pd

from detviz._support.formats import percent
from detviz.analysis.slices.breakdown import breakdown
from detviz.analysis.slices.fields import Attribute, attribute
from detviz.charts.kinds import Bars, Block, Series
from detviz.widgets.comparison.grouped import legible
from detviz.widgets.comparison.page import ComparisonPage
from detviz.widgets.marks import NO_OBJECTS
from detviz.widgets.report.attributes import ap_note, chooser
from detviz.widgets.shell.blocks import Controls, Lead, Span
from detviz.widgets.wording import ENOUGH_OBJECTS, counted

__all__ = ["by_attribute"]


def by_attribute(page: ComparisonPage) -> list[Block]:
    if not page.has_objects:
        return [NO_OBJECTS]
    views = [page.report(model).view for model in page.models]
    choice = chooser([view.matching for view in views], page.options)
    chosen = [attribute(view.matching, choice.value) for view in views]
    tables = [breakdown(view, (own,)) for view, own in zip(views, chosen, strict=True)]
    groups = list(dict.fromkeys(group for table in tables for group in table.index))
    tables = [table.reindex(groups).fillna({"support": 0}) for table in tables]

    def bars(metric: str, title: str, note: str) -> Block:
        series = [
            Series(
                model.name,
                table[metric],
                model.color,
                [model.objects(own.condition(group)) for group in groups],
                table["support"],
            )
            for model, own, table in zip(page.models, chosen, tables, strict=True)
        ]
        names, support = list(map(str, groups)), tables[0]["support"].astype(int)
        return legible(Bars(names, series, maximum=1, support=support, title=title, note=note, half=True))

    return [
        _lead(page, chosen[0], tables),
        Controls([choice]),
        bars("recall", f"Recall by {choice.value}", "Each model at its operating point."),
        bars("ap", f"AP by {choice.value}", ap_note(chosen[0])),
    ]


def _lead(page: ComparisonPage, chosen: Attribute, tables: list[pd.DataFrame]) -> Lead:
    support = tables[0]["support"]
    recall = pd.concat([table["recall"] for table in tables], axis=1, keys=page.names)
    recall = recall[support >= min(ENOUGH_OBJECTS, support.max())]
    spread = recall.max(axis=1) - recall.min(axis=1)
    if not spread.max() > 0:
        return Lead([f"The models have the same recall for each value of {chosen.name}."])
    place = int(spread.argmax())
    group, widest = recall.index[place], recall.iloc[place]
    objects = page.models[0].objects(chosen.condition(group))
    return Lead(
        [
            f"Recall differs most where {chosen.name} is {group}. Of those ",
            counted(page.count(objects), "object", objects),
            f", {widest.idxmax()} finds ",
            Span(percent(widest.max())),
            f" and {widest.idxmin()} ",
            Span(percent(widest.min())),
            ".",
        ]
    )
