"""Error per joint, for reports of keypoints."""

from detviz._support.formats import percent
from detviz.analysis.errors.joints import MISPLACED_BELOW
from detviz.analysis.query import Filter, between
from detviz.charts.colors import ACCENT
from detviz.charts.kinds import Bars, Block, Series
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS
from detviz.widgets.shell.blocks import Lead, Span
from detviz.widgets.wording import counted

__all__ = ["joint_blocks"]


def joint_blocks(report: Report) -> list[Block]:
    if report.data.geometry.name != "keypoints":
        return []
    joints = report.per_joint.query("support > 0")
    joints = joints.sort_values(["misplaced_share", "mean_error"], ascending=False)
    if joints.empty:
        return []
    names, support = joints.index.tolist(), joints["support"]
    measured, misplaced = (
        [Filter("objects", (between(f"joint:{name}", 0, below, label=f"{label}: {name}"),)) for name in names]
        for below, label in ((None, "Found, with the joint"), (MISPLACED_BELOW, "Misplaced"))
    )
    error = Series("Mean error, pixels", joints["mean_error"], ACCENT, measured, support)
    color = TERMS["localization"].color
    share = Series("Misplaced", joints["misplaced_share"], color, misplaced, joints["misplaced"])
    finding: list[str | Span] = ["No joint of a found object is misplaced."]
    if count := joints["misplaced"].iloc[0]:
        finding = [
            "Of the joints, ",
            Span(names[0]),
            " is misplaced most often: on ",
            counted(count, "found object", misplaced[0]),
            f", {percent(joints['misplaced_share'].iloc[0])} of those that have it labelled.",
        ]
    notes = (
        "Mean distance in pixels, on found objects.",
        f"Where the joint's own similarity is under {MISPLACED_BELOW}.",
    )
    return [
        Lead(finding),
        Bars(names, [error], "number", support=support, title="Error per joint", note=notes[0], half=True),
        Bars(names, [share], "percent", support=support, title="Misplaced joints", note=notes[1], half=True),
    ]
