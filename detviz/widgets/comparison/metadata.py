"""The models' accuracy against their metadata."""

from collections.abc import Sequence

from detviz.charts.kinds import Block
from detviz.widgets.comparison.overview import key_metrics
from detviz.widgets.comparison.page import ComparisonPage, Model
from detviz.widgets.marks import metric_rows
from detviz.widgets.metadata import RunPoint, against_metadata

__all__ = ["key_metrics_and_metadata"]


def key_metrics_and_metadata(page: ComparisonPage) -> Sequence[Block]:
    def run(model: Model) -> RunPoint:
        row = page.comparison.ranking.loc[model.name].to_dict()
        opens, count = metric_rows("map", row, model.key)
        return RunPoint(
            model.name, model.color, page.report(model).data.metadata, row["map"], opens, int(count)
        )

    return [*key_metrics(page), *against_metadata(list(map(run, page.models)), page.options)]
