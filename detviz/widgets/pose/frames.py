"""The sections that go frame by frame."""

from collections.abc import Sequence

import numpy as np

from detviz.analysis.query import between, select
from detviz.charts.kinds import Block, Curve, Lines
from detviz.pose.frame_summary import WORST
from detviz.widgets.pose.analysis import FRAMES, Method, Options, PoseAnalysis
from detviz.widgets.pose.layouts import how_drawn
from detviz.widgets.pose.scores import NOTHING_SCORED
from detviz.widgets.shell.blocks import Controls, Dropdown, Empty, Field, Gallery, Lead, Span, Switch, Table

__all__ = ["over_time", "worst_frames"]

ALL = "(all)"


def over_time(analysis: PoseAnalysis, options: Options) -> Sequence[Block]:
    controls = [Dropdown.of(options, "clip", "Clip", analysis.clips)]
    for name in ("subject", "camera"):
        if name in analysis.groupings:
            controls.append(Dropdown.of(options, name, name.title(), [ALL, *analysis.result.choices(name)]))
    chosen = {control.key: control.value for control in controls if control.value != ALL}
    offered = [control for control in controls if len(control.choices) > 1]
    sentence, *chart = _timeline(analysis, chosen)
    return [sentence, *([Controls(offered)] if offered else []), *chart]


def worst_frames(analysis: PoseAnalysis, options: Options) -> Sequence[Block]:
    control = Dropdown.of(
        options, "algorithm", "Algorithm", [ALL, *(method.name for method in analysis.methods)]
    )
    keys = next((method.keys for method in analysis.methods if method.name == control.value), {})
    sentence, *gallery = _gallery(analysis, Method(keys, ""))
    return [sentence, *([Controls([control])] if len(analysis.methods) > 1 else []), *gallery]


def _timeline(analysis: PoseAnalysis, chosen: dict[str, str]) -> list[Block]:
    spans = analysis.frame_summary.spans
    spans = Method(chosen, "").of(spans.assign(clip=spans["recording"].map(analysis.clip_of)))
    if not spans["count"].any():
        return [NOTHING_SCORED]

    def curve(method: Method) -> Curve:
        own = method.of(spans).groupby("time")[["total", "count"]].sum()
        error, ends = own["total"] / own["count"], [*own.index[1:], None]
        opens = [
            None
            if analysis.examples and not mean
            else method.worst(**chosen).narrowed(between("time", start, end))
            for start, end, mean in zip(own.index, ends, error, strict=True)
        ]
        return Curve(method.name, own.index, error.to_numpy(), method.color, points=True, opens=opens)

    curves = [curve(method) for method in analysis.methods if method.of(spans)["count"].any()]
    peak = max(curves, key=lambda own: np.nanmax(own.y))
    at, first, last = int(np.nanargmax(peak.y)), spans["time"].min(), spans["time"].max()
    sentence: list[str | Span] = [
        f"The error peaks at {analysis.error_text(peak.y[at])}, for {peak.name} ",
        Span(f"from frame {peak.x[at]:,.0f}", peak.opens[at]),
        ".",
    ]
    chart = Lines(
        curves,
        "Frame",
        format=analysis.error_format,
        x_range=(float(first), float(max(last, first + 1))),
        y_range=(0, 1.08 * peak.y[at] or 1),
        title=analysis.metric.error_title,
        note="A point is the mean from its frame to the next point.",
    )
    return [Lead(sentence if peak.y[at] else ["No frame has an error here."]), chart]


def _gallery(analysis: PoseAnalysis, method: Method) -> list[Block]:
    frames = method.of(analysis.frame_summary.frames) if method.keys else analysis.frame_summary.frames
    if frames.empty:
        return [Empty("No frame has an error.")]
    worst, rows = frames.iloc[0], select(FRAMES, **method.keys)
    place = {key: worst[key] for key in (*analysis.methods[0].keys, "subject", "camera", "time")}
    camera = f" in {worst['camera']}" if "camera" in analysis.groupings else ""
    sentence: list[str | Span] = [
        "The worst is ",
        Span(
            f"frame {worst['time']:,.0f}", select(FRAMES, clip=analysis.clip_of[worst["recording"]], **place)
        ),
        f" of {worst['subject']}{camera}, where {worst['algorithm']} has an error of ",
        Span(analysis.error_text(worst["error"])),
        ".",
    ]
    names = ["algorithm", "clip", "subject", "camera"]
    held = f"This file holds the {WORST} worst of each subject and camera, and the worst of each stretch."
    note = held if analysis.examples else "The worst first."
    fields = [
        Field("time", "number"),
        *(Field(name, "text") for name in names),
        Field("error", analysis.error_format),
    ]
    cases: dict[str, Sequence[Block]] = {
        "Pictures": [Gallery(rows, search=names, note=f"{note} {how_drawn(analysis)}")],
        "Table": [Table(fields, rows=rows, search=names, sort="error", descending=True, note=note)],
    }
    return [Lead(sentence), Switch(cases, title="Frames")]
