"""The pose widget's content, without a browser."""

import re

import numpy as np
import pandas as pd
import pytest

from detviz import InputError, pose
from detviz.analysis.query import Filter, equals, select
from detviz.charts.kinds import Bars, ColumnChart, Heatmap, Lines
from detviz.pose.frame_summary import SPANS, WORST, FrameSummary
from detviz.widgets.pose import tables
from detviz.widgets.pose.drawing import CANVAS
from detviz.widgets.shell.blocks import Controls, Dropdown, Later, Lead, Table
from detviz.widgets.shell.protocol import Query, encode
from tests.comparison.test_widget import blocks, marks
from tests.pose.files import over_frames, save
from tests.widgets.test_export import Exported

GAIT = {"ground_truth": "annotation", "component": "gait", "truth_key": "foot_raised"}
CASES = {
    "missing_points": {},
    "bone_length": {"key": "3d"},
    "pck": {"ground_truth": "annotation", "threshold": 8},
    "distance_error": {"ground_truth": "annotation"},
    "confusion_matrix": GAIT | {"key": "foot_raised"},
    "roc_auc": GAIT | {"key": "foot_height"},
    "pr_curve": GAIT | {"key": "foot_height"},
}


def evaluated(motion, metric, **options):
    return pose.evaluate(metric, motion / "experiment", **CASES[metric] | options)


def rows(widget, opens):
    return widget.content.select(widget.state, Query(opens.table, opens.where, sort="error", descending=True))


def shapes(widget, table, *images):
    return widget.content.select(widget.state, Query(table, select(table, image=list(images)).where)).frame()


def first(widget, section, kind):
    return next(block for block in blocks(widget, section) if isinstance(block, kind))


def points_of(lines):
    return np.concatenate([np.reshape(line, (-1, 2)) for line in lines])


@pytest.mark.parametrize("metric", CASES)
def test_every_section_shows_under_every_choice_and_its_frames_are_drawn(motion, metric):
    widget = evaluated(motion, metric).widget()
    for section in widget.content.about.sections:
        shown = blocks(widget, section)
        choices = [c for b in shown if isinstance(b, Controls) for c in b.controls if isinstance(c, Dropdown)]
        for options in [{}, *({c.key: value} for c in choices for value in c.choices[-2:])]:
            widget.options = options
            assert encode(blocks(widget, section))
        widget.options = {}
    images = [image for name in ("frames", "points") for image in rows(widget, Filter(name))["image"][::499]]
    drawn = shapes(widget, "predicted_shapes", *images)
    points = points_of([line for lines in drawn["skeleton"] for line in lines])
    assert ((points > 0) & (points < CANVAS)).all()


@pytest.mark.parametrize("metric", CASES)
def test_the_frame_summary_agrees_with_the_results_own_tables(motion, metric):
    result = evaluated(motion, metric)
    summary, expected = FrameSummary.of(result), result.worst_frames(WORST).query("error > 0")
    np.testing.assert_allclose(summary.frames["error"][: len(expected)], expected["error"])
    spans = summary.spans.groupby(["recording", "time"])[["total", "count"]].sum()
    np.testing.assert_allclose(spans["total"] / spans["count"], result.over_time(SPANS)["error"])


def test_a_cell_shows_the_pivot_and_opens_all_its_points_worst_first(motion):
    result = evaluated(motion, "distance_error")
    widget, grid, values = result.widget(), result.pivot(), result.values()
    chart = first(widget, "Label by camera", Heatmap)
    assert len(chart.values) == grid.size
    for at in range(0, grid.size, 7):
        label, (name, camera) = (
            chart.rows[chart.cell_row[at]],
            chart.columns[chart.cell_column[at]].split(" · "),
        )
        assert np.asarray(chart.values)[at] == grid.loc[(name, label), camera]
        own = values.query("algorithm == @name and label == @label and camera == @camera")
        np.testing.assert_array_equal(
            rows(widget, chart.opens[at])["error"],
            own["distance_error"].dropna().sort_values(ascending=False),
        )


@pytest.mark.parametrize("metric", CASES)
def test_frames_are_those_of_the_result_and_every_count_opens_as_many_rows(motion, metric):
    result = evaluated(motion, metric).where(sequence="hurry")
    widget, expected = result.widget(options={"group_by": "subject"}), result.worst_frames(10**6)
    widget.selection_filter = Filter("frames")
    shown = widget.selection
    assert shown.to_numpy().tolist() == expected[shown.columns].to_numpy().tolist()
    widget.selection = shown[5:8]
    pd.testing.assert_frame_equal(widget.selection, shown[5:8])

    offered = [b for section in widget.content.about.sections for b in blocks(widget, section)]
    counting = [
        b for b in offered if isinstance(b, Lead | ColumnChart) or getattr(b, "format", "") == "count"
    ]
    promised = [mark for block in counting for mark in marks(block) if mark[1] is not None]
    (table,) = (b for b in blocks(widget, "Overview") if isinstance(b, Table))
    for field in (field for field in table.fields if field.format == "count"):
        row = table.data.iloc[0]
        promised.append((field.opens.narrowed(*(equals(k, row[k]) for k in table.keys)), row[field.key]))
    assert promised or metric == "bone_length"  # whose overview has no count
    for opens, count in promised:
        assert len(rows(widget, opens)) == count, opens


def test_a_point_in_time_is_the_mean_of_the_frames_that_it_opens(tmp_path):
    project = pose.generate_motion(tmp_path, frames=170).parent
    widget = evaluated(project, "pck").widget(options={"camera": "view_back"})
    for curve in first(widget, "Error over time", Lines).curves:
        for mean, opens in zip(curve.y, curve.opens, strict=True):
            frames = rows(widget, opens)
            assert np.average(frames["error"], weights=frames["count"]) == pytest.approx(mean)


def test_bars_follow_the_grouping_worst_first(motion):
    result = evaluated(motion, "pck")
    chart = first(result.widget(options={"group_by": "camera"}), "Overview", Bars)
    expected = result.score("camera").set_index(["algorithm", "camera"])["pck"]
    assert chart.categories[0] == "view_back"
    for series in chart.series:
        assert series.values.tolist() == expected[series.name][chart.categories].tolist()


def test_a_confusion_cell_opens_only_its_kind_of_answer(motion):
    result = evaluated(motion, "confusion_matrix", algorithm="shaky")
    widget, values = result.widget(), result.values().set_index(["recording", "subject", "label", "frame"])
    chart = first(widget, "Confusion matrix", Heatmap)
    for opens, answers in zip(chart.opens, [(1, 1), (1, 0), (0, 1), (0, 0)], strict=True):
        shown = values.loc[pd.MultiIndex.from_frame(rows(widget, opens).frame(values.index.names))]
        assert set(zip(shown["ground_truth"], shown["predictions"], strict=True)) == {answers}


def test_both_skeletons_keep_their_shape_and_align_by_name(tmp_path):
    joints, truth = ["left_hip", "left_knee"], np.array([[100.0, 100], [100, 200]])
    predicted = truth + np.array([[0, 0], [50, 0]])
    files = (
        save(tmp_path / "model.npz", predicted[None, None, None], label=joints),
        save(tmp_path / "truth.npz", truth[None, None, None, ::-1], label=joints[::-1], frame=["0"]),
    )
    widget = pose.evaluate("distance_error", *files).widget()
    (true,), (ours, errors) = (
        shapes(widget, name, 0).to_dict("records") for name in ("true_shapes", "predicted_shapes")
    )
    (hip, knee), (our_hip, our_knee) = points_of(true["skeleton"]), points_of(ours["skeleton"])
    assert hip.tolist() == our_hip.tolist()
    assert (our_knee - knee).tolist() == pytest.approx([(knee - hip)[1] / 2, 0])
    assert knee[1] > hip[1]
    assert errors["class"] == "left_knee"
    assert points_of(errors["skeleton"]).tolist() == [knee.tolist(), our_knee.tolist()]


@pytest.mark.parametrize(("axis", "sign", "stated"), [(2, 1, "with z up"), (1, -1, "with −y up")])
def test_3d_poses_stand_upright_and_say_how(tmp_path, axis, sign, stated):
    truth = np.zeros((1, 1, 1, 2, 3))
    truth[..., 0, axis] = sign
    names = {"label": ["left_shoulder", "left_hip"], "data": ["x", "y", "z"]}
    files = save(tmp_path / "model.npz", truth + 0.1, **names), save(tmp_path / "truth.npz", truth, **names)
    widget = pose.evaluate("distance_error", *files).widget()
    assert stated in rows(widget, Filter("frames"))["why"][0]
    for _, shoulder, _, hip in shapes(widget, "true_shapes", 0)["skeleton"].iloc[0]:
        assert shoulder < hip


@pytest.mark.parametrize("value", [np.nan, 1.0])
@pytest.mark.parametrize("metric", CASES)
def test_nothing_scored_and_nothing_wrong_still_export(tmp_path, metric, value):
    values = over_frames(value) if "component" in CASES[metric] else np.full((1, 1, 1, 2, 2), value)
    names = {"label": ["left_hip", "left_knee"][: values.shape[3]]}
    files = [save(tmp_path / f"{side}.npz", values, **names) for side in ("model", "truth")]
    options = {"threshold": 1} if metric == "pck" else {}
    result = pose.evaluate(metric, *files[: 1 + ("ground_truth" in CASES[metric])], **options)
    assert result.to_html(tmp_path / "pose.html").stat().st_size > 0


def test_an_export_holds_no_folders(tmp_path):
    folder, frames = tmp_path / "SECRET", [rf"C:\SECRET\{n:05d}.png" for n in range(2)]
    truth = save(folder / "truth.npz", over_frames([1, 1], [2, 2]), frame=frames, label=["nose"])
    model = save(folder / "model.npz", over_frames([1, 3], [2, 5]), frame=frames, label=["nose"])
    result = pose.evaluate("distance_error", {"/SECRET/a/best.pt": model, "/SECRET/b/best.pt": model}, truth)
    exported = Exported(
        result.widget(options={"algorithm": "/SECRET/b/best.pt"}).to_html(tmp_path / "a.html")
    )
    assert re.findall(r".{0,60}SECRET.{0,20}", exported.text + exported.html[:1000]) == []
    assert exported.holds("best.pt (2)")


def test_the_first_paint_reads_no_frame_and_a_recording_is_read_once(motion, monkeypatch):
    result, read = evaluated(motion, "pck"), []
    inputs = result.store.inputs
    monkeypatch.setattr(result.store, "inputs", lambda number: read.append(number) or inputs(number))
    widget = result.widget()
    assert "frame_summary" not in vars(widget.content.analysis)
    assert len(rows(widget, Filter("frames")).take(slice(None, None, 5))["why"]) > 100
    assert sorted(read) == [0, 1, 2, 3]


def test_a_long_result_reads_its_frames_after_painting_and_refuses_too_many_rows(motion, monkeypatch):
    monkeypatch.setattr("detviz.widgets.pose.widget.LONG", 1)
    monkeypatch.setattr(tables, "MOST_ROWS", 5_000)
    widget = evaluated(motion, "pck").widget(section="Worst frames")
    assert [type(block) for block in widget.content.blocks(widget.state)] == [Later]
    assert len(rows(widget, select("points", label="nose"))) > 0
    with pytest.raises(InputError, match="over 5,000 points"):
        rows(widget, Filter("points"))


def test_an_exports_examples_are_the_worst_rows_and_promise_no_count(motion):
    result = evaluated(motion, "confusion_matrix")
    widget = result.widget(section="Confusion matrix")
    export = widget.content.for_export(widget.state)
    for name in ("frames", "points"):
        kept, wrong = export.select(widget.state, Query(name)).frame(), rows(widget, Filter(name)).frame()
        assert len(kept) > 0
        pd.testing.assert_frame_equal(kept, wrong.query("error > 0").loc[kept.index])
    sentence, matrix, _ = export.blocks(widget.state)
    assert {count for _, count in marks(sentence)} == {None}
    assert matrix.format != "count"


def test_a_misspelt_grouping_names_the_nearest(motion):
    with pytest.raises(InputError, match="Did you mean 'camera'"):
        evaluated(motion, "pck").widget(options={"group_by": "camra"})


def test_points_that_are_all_wrong_come_furthest_first_and_say_where_they_are(motion):
    widget, distances = evaluated(motion, "pck").widget(), evaluated(motion, "distance_error").values()
    shown = rows(widget, select("points", algorithm="shaky", label="left_wrist", outcome="wrong"))
    place = ["sequence", "subject", "camera", "frame"]
    own = distances.query("algorithm == 'shaky' and label == 'left_wrist'").set_index(place)["distance_error"]
    off_by = own.reindex(pd.MultiIndex.from_frame(shown.frame(place))).fillna(0).to_numpy()
    assert len(set(off_by)) > 10
    assert off_by.tolist() == sorted(off_by, reverse=True)
    first = shown.take([0]).frame([*place, widget.content.about.layouts["points"].place]).iloc[0]
    assert first.iloc[-1] == " · ".join(first[place[:3]])


def test_wrong_decisions_come_surest_first(motion):
    result = evaluated(motion, "roc_auc", algorithm="shaky")
    values = result.values().set_index(["recording", "subject", "label", "frame"])["predictions"]
    alarms = rows(result.widget(), select("points", outcome="fp")).frame(values.index.names)
    scores = values[pd.MultiIndex.from_frame(alarms)]
    assert scores.nunique() > 3
    assert scores.is_monotonic_decreasing
