"""The pose widget's content, without a browser."""

import numpy as np
import pandas as pd
import pytest

from detviz import InputError, pose
from detviz.analysis.query import Filter
from detviz.charts.kinds import Bars, Columns, Heatmap, Lines
from detviz.pose.survey import SPANS, WORST, Survey
from detviz.widgets.blocks import Choice, Controls
from detviz.widgets.pose.drawing import CANVAS
from detviz.widgets.protocol import Query, encode
from tests.comparison.test_widget import blocks
from tests.pose.files import over_frames, save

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
    return widget.content.select(widget.state, Query(opens.table, opens.where))


def shapes(widget, table, image):
    return widget.content.table(widget.state, table).frame().query(f"image == {image}")


def first(widget, section, kind):
    return next(block for block in blocks(widget, section) if isinstance(block, kind))


def points_of(lines):
    return np.concatenate([np.reshape(line, (-1, 2)) for line in lines])


@pytest.mark.parametrize("metric", CASES)
def test_every_section_shows_under_every_choice_and_its_frames_are_drawn(motion, metric):
    widget = evaluated(motion, metric).widget()
    for section in widget.content.about.sections:
        shown = blocks(widget, section)
        choices = [c for b in shown if isinstance(b, Controls) for c in b.controls if isinstance(c, Choice)]
        for options in [{}, *({c.key: value} for c in choices for value in c.choices[-2:])]:
            widget.options = options
            assert encode(blocks(widget, section))
        widget.options = {}
    drawn = widget.content.table(widget.state, "predicted_shapes").take(slice(40))
    points = points_of([line for lines in drawn["skeleton"] for line in lines])
    assert ((points > 0) & (points < CANVAS)).all()


@pytest.mark.parametrize("metric", CASES)
def test_the_survey_agrees_with_the_results_own_tables(motion, metric):
    result = evaluated(motion, metric)
    survey, expected = Survey.of(result), result.worst_frames(WORST).query("error > 0")
    np.testing.assert_allclose(survey.frames["error"][: len(expected)], expected["error"])
    spans = survey.spans.groupby(["recording", "time"])[["total", "count"]].sum()
    np.testing.assert_allclose(spans["total"] / spans["count"], result.over_time(SPANS)["error"])


def test_a_cell_shows_the_pivot_and_opens_that_labels_worst_frames(motion):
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
            rows(widget, chart.opens[at])["error"], own["distance_error"].nlargest(WORST)
        )


def test_every_point_in_time_and_every_column_with_an_error_opens_frames(tmp_path):
    project = pose.generate_motion(tmp_path, frames=300).parent
    widget = evaluated(project, "pck").widget(options={"camera": "view_back"})
    for curve in first(widget, "Error over time", Lines).curves:
        for mean, opens in zip(curve.y, curve.opens, strict=True):
            assert (opens is None) if mean == 0 else rows(widget, opens)["error"].max() >= mean - 1e-12
    for series in first(widget, "Distribution", Columns).series:
        assert series.values.sum() == pytest.approx(1)
        assert [len(rows(widget, opens)) > 0 for opens in series.opens[1:]] == list(series.values[1:] > 0)


def test_bars_follow_the_grouping_worst_first(motion):
    result = evaluated(motion, "pck")
    chart = first(result.widget(options={"group_by": "camera"}), "Overview", Bars)
    expected = result.score("camera").set_index(["algorithm", "camera"])["pck"]
    assert chart.categories[0] == "view_back"
    for series in chart.series:
        assert series.values.tolist() == expected[series.name][chart.categories].tolist()


def test_a_confusion_cell_opens_only_its_kind_of_mistake(motion):
    result = evaluated(motion, "confusion_matrix", algorithm="shaky")
    widget, values = result.widget(), result.values().set_index(["recording", "subject", "label", "frame"])
    chart = first(widget, "Confusion matrix", Heatmap)
    for opens, truth in zip(chart.opens[1:3], (1, 0), strict=True):
        shown = values.loc[pd.MultiIndex.from_frame(rows(widget, opens).frame(values.index.names))]
        assert set(zip(shown["ground_truth"], shown["predictions"], strict=True)) == {(truth, 1 - truth)}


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


def test_the_first_paint_reads_no_frame_and_a_recording_is_read_once(motion, monkeypatch):
    result, read = evaluated(motion, "pck"), []
    inputs = result.store.inputs
    monkeypatch.setattr(result.store, "inputs", lambda number: read.append(number) or inputs(number))
    widget = result.widget()
    assert "survey" not in vars(widget.content.study)
    assert len(rows(widget, Filter("frames"))["why"]) > 100
    assert sorted(read) == [0, 1, 2, 3]


def test_a_misspelt_grouping_names_the_nearest(motion):
    with pytest.raises(InputError, match="Did you mean 'camera'"):
        evaluated(motion, "pck").widget(options={"group_by": "camra"})
