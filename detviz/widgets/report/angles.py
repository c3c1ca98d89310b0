"""For oriented boxes: how far predictions are turned from their objects."""

from detviz.analysis.errors.angles import MISALIGNED_FROM
from detviz.analysis.query import between
from detviz.charts.kinds import Block
from detviz.results.report import Report
from detviz.widgets.marks import metric_filter
from detviz.widgets.shell.blocks import Field, Table
from detviz.widgets.wording import ENOUGH_OBJECTS

__all__ = ["angle_blocks"]


def angle_blocks(report: Report) -> list[Block]:
    if not hasattr(report, "angle_error"):
        return []
    table = report.angle_error.query("tp > 0 or misaligned > 0").sort_values("mean_error", ascending=False)
    table = table.sort_values("tp", key=lambda tp: tp < ENOUGH_OBJECTS, kind="stable")
    across = metric_filter("fp").narrowed(between("degrees_off", MISALIGNED_FROM))
    turned = f"False positives that lie {MISALIGNED_FROM:.0f}° or more across an object of their class."
    fields = [
        Field("class", "text"),
        Field("tp", "count", "TP", opens=metric_filter("tp")),
        Field("mean_error", "number", "Mean", "How far true positives are turned, either way."),
        Field("median_error", "number", "Median"),
        Field("bias", "number", "Clockwise", "The mean with its sign: a model that leans one way."),
        Field("misaligned", "count", "Misaligned", turned, opens=across),
    ]
    note = f"In degrees. The largest come first, and classes with under {ENOUGH_OBJECTS} true positives last."
    shown = Table(
        fields, table.round(1), keys=["class"], search=["class"], page_size=6, title="Angle error", note=note
    )
    return [shown] if len(table) else []
