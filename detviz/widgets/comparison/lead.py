"""The section that says whether the lead is real. Its resamples run after the rest has painted."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from detviz.analysis.comparison.significance import ENOUGH_UNITS
from detviz.analysis.metrics.registry import METRICS
from detviz.analysis.query import Filter, equals
from detviz.charts.colors import COLORS, MUTED
from detviz.charts.kinds import Bars, Block, Series
from detviz.matching.sampling_units import SINGLE_IMAGES, sampling_units
from detviz.matching.scopes import tag_groups
from detviz.widgets.comparison.grouped import MOST_SIDE_BY_SIDE
from detviz.widgets.comparison.page import ComparisonPage
from detviz.widgets.marks import NO_OBJECTS
from detviz.widgets.shell.blocks import Controls, Dropdown, Field, Later, Lead, Span, Table

__all__ = ["banners", "is_it_real"]

WAITING = "Resampling the images 1,000 times…"
RELATED, SINGLY = "(related images)", "(single images)"
METHOD = (
    "Another test set would give other scores. To see how far, the images are drawn anew 1,000 times, the "
    "same ones for every model. Whiskers are 95 % intervals; a lead is real when its whisker clears zero."
)


def is_it_real(page: ComparisonPage) -> Sequence[Block]:
    if not page.has_objects:
        return [NO_OBJECTS]
    grouping = _grouping(page)
    return [
        Later(lambda: [*_banner(page), *_differences(page), *_overall(page)], WAITING),
        *_later_by_scope(page, lambda: [*_upsets(page), *_by_scope(page)]),
        Later(lambda: _by_class(page), "Resampling each class…"),
        *([Controls([grouping])] if len(grouping.choices) > 1 else []),
        Lead([METHOD], quiet=True),
    ]


def banners(page: ComparisonPage) -> list[Block]:
    return [Later(lambda: _banner(page), WAITING), *_later_by_scope(page, lambda: _upsets(page))]


def _later_by_scope(page: ComparisonPage, compute: Callable[[], Sequence[Block]]) -> list[Block]:
    """Each scope takes about as long as the whole, so the verdict does not wait for them."""
    return [Later(compute, "Resampling each scope…")] if page.comparison.scopes else []


def _banner(page: ComparisonPage) -> list[Block]:
    verdict = page.comparison.overall_verdict(group_by=_group_by(page))
    sentences = f"{verdict.lead} {verdict.grouping}".strip()
    if verdict.status != "clear":
        return [Lead([sentences], tone="warn")]
    return [Lead([Span(f"{verdict.winner} wins"), f". {sentences}"], tone="good")]


def _upsets(page: ComparisonPage) -> list[Block]:
    warnings = page.comparison.verdict(group_by=_group_by(page)).warnings
    return [Lead([" ".join(warnings)], tone="warn")] if warnings else []


def _grouping(page: ComparisonPage) -> Dropdown:
    """Offers the tags with enough values to decide anything, and whichever was set from Python."""
    data = page.report(page.models[0]).data
    related = [RELATED] if sampling_units(data, None).note else []
    offered = [tag for tag, values in data.tags.items() if len(values.categories) >= ENOUGH_UNITS]
    choices = dict.fromkeys([*related, SINGLY, *offered, page.options.get("group_by") or SINGLY])
    return Dropdown.of(page.options, "group_by", "Draw together", list(choices))


def _group_by(page: ComparisonPage) -> str | None:
    choice = _grouping(page)
    return {RELATED: None, SINGLY: SINGLE_IMAGES if RELATED in choice.choices else None}.get(
        choice.value, choice.value
    )


def _overall(page: ComparisonPage) -> list[Block]:
    table = page.comparison.intervals(group_by=_group_by(page))
    models = [page.model(name) for name in table.index]
    objects, support = [model.objects() for model in models], page.count(page.leader.objects())
    colors = [model.color for model in models]
    scores = Series(
        "mAP", table["map"], colors, objects, [support] * len(models), table["low"], table["high"]
    )
    rivals, half = table.iloc[1:], len(models) <= MOST_SIDE_BY_SIDE
    leads = _margins(
        -rivals["delta"], -rivals["delta_high"], -rivals["delta_low"], objects[1:], [support] * len(rivals)
    )
    ends = [
        Field(f"delta_{end}", "delta", end.capitalize(), "An end of its 95 % interval.")
        for end in ("low", "high")
    ]
    fields = [Field("map", label="mAP"), Field("low"), Field("high"), Field("delta", "delta"), *ends]
    return [
        Bars(table.index.tolist(), [scores], title="mAP", half=half, half_when_wide=True),
        Bars(
            rivals.index.tolist(),
            [leads],
            "delta",
            title=_title(page, models[0].name),
            half=half,
            half_when_wide=True,
        ),
        Table([Field("model", "text"), *fields, Field("p_best", "percent")], table, title="Intervals"),
    ]


def _differences(page: ComparisonPage) -> list[Block]:
    if not page.comparison.asks_for_differences:
        return []
    table, metric = page.comparison.differences(group_by=_group_by(page)), page.comparison.metric
    baseline = table.index[table["status"] == "baseline"][0]
    table = table.drop(baseline)
    opens = [page.model(name).objects() for name in table.index]
    colors = [
        {"better": COLORS["tp"], "worse": COLORS["fp"]}.get(status, MUTED) for status in table["status"]
    ]
    counts = [page.count(page.leader.objects())] * len(table)
    chart = Bars(
        table.index.tolist(),
        [Series("Difference", table["delta"], colors, opens, counts, table["low"], table["high"])],
        "delta",
        title=f"Difference from {baseline} in {METRICS[metric].name}",
        note="The 95 % intervals are widened for the number of models. Grey is too close to call.",
    )
    return [chart]


def _by_scope(page: ComparisonPage) -> list[Block]:
    leads = _leads(page, page.comparison.scope_intervals(group_by=_group_by(page)))
    if leads.empty:
        return []
    data = page.report(page.leader).data
    cells = [(tag, tag_groups(data, tag).cells_in(value)) for tag, value in leads.index]
    opens = [page.leader.objects(equals(f"tag:{tag}", *values)) for tag, values in cells]
    return [_lead_bars(page, leads, [f"{tag}: {value}" for tag, value in leads.index], opens, "scope")]


def _by_class(page: ComparisonPage) -> list[Block]:
    if page.has_one_class:
        return []
    leads = _leads(page, page.comparison.class_intervals(group_by=_group_by(page)))
    if leads.empty:
        return []
    opens = [page.leader.objects(equals("class", name)) for name in leads.index]
    return [_lead_bars(page, leads, leads.index.tolist(), opens, "class")]


def _leads(page: ComparisonPage, table: pd.DataFrame) -> pd.DataFrame:
    """The leader's margin over its best rival in each class or scope with enough images; worst first."""
    table = table[table["units"] >= ENOUGH_UNITS]
    if table.empty:
        return table
    columns = ["delta", "delta_low", "delta_high"]
    own = table.xs(page.leader.name, level="model")[columns]
    rivals = table.drop(page.leader.name, level="model").sort_values("delta", ascending=False, kind="stable")
    rival = rivals.droplevel("model").loc[lambda rows: ~rows.index.duplicated()].reindex(own.index)
    # Deltas are distances from the best, and one of these two is the best, whose own are all zero.
    return pd.DataFrame(own - rival[["delta", "delta_high", "delta_low"]].to_numpy()).sort_values("delta")


def _lead_bars(
    page: ComparisonPage, leads: pd.DataFrame, names: list[str], opens: list[Filter], kind: str
) -> Bars:
    counts = [page.count(rows) for rows in opens]
    return Bars(
        names,
        [_margins(leads["delta"], leads["delta_low"], leads["delta_high"], opens, counts)],
        "delta",
        support=counts,
        title=f"{_title(page, page.leader.name)} by {kind}",
        note=f"Over the best other model, where there are {ENOUGH_UNITS} or more images or groups of them. "
        "Grey is too close to call.",
    )


def _title(page: ComparisonPage, model: str) -> str:
    return f"Lead of {model}" if page.comparison.winner_name else f"{model} against the others"


def _margins(margin: pd.Series, low: pd.Series, high: pd.Series, opens: Any, counts: Any) -> Series:
    colors = np.select([low > 0, high < 0], [COLORS["tp"], COLORS["fp"]], MUTED).tolist()
    return Series("Lead", margin, colors, opens, counts, low, high)
