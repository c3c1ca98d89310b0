import gc
import os
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from detviz import pose
from detviz.errors import InputError
from tests.pose.files import over_frames, save

PANDAS = {
    **{name: name for name in ("mean", "std", "min", "max", "sum", "count", "median")},
    "q25": lambda values: values.quantile(0.25),
    "q75": lambda values: values.quantile(0.75),
    "q90": lambda values: values.quantile(0.9),
    "cv": lambda values: values.std() / values.mean(),
    "one_minus_mean": lambda values: 1 - values.mean(),
}


@pytest.fixture(scope="module")
def distances(motion):
    return pose.evaluate("distance_error", motion / "experiment", "annotation")


@pytest.mark.parametrize("group_by", [[], ["label"], ["camera", "sequence"], "*"])
def test_summaries_equal_pandas_on_a_row_per_value(tmp_path, group_by):
    random, rows = np.random.default_rng(1), []
    for sequence, frames in (("a", 7), ("b", 12)):
        lengths = 1e6 + random.random((2, 2, frames, 3))  # far from zero, where a careless variance fails
        lengths[random.random(lengths.shape) < 0.2] = lengths[0, 0, :, 0] = lengths[1, 1, 1:, 2] = np.nan
        save(tmp_path / sequence / "body_joints/model.npz", np.stack([lengths, 0 * lengths], axis=-1))
        save(tmp_path / sequence / "body_joints/origin.npz", np.zeros((*lengths.shape, 2)))
        rows += [
            ("model", "", "", sequence, f"s{s}", f"c{c}", f"j{j}", x)
            for (s, c, _, j), x in np.ndenumerate(lengths)
        ]
    dimensions = ["algorithm", "dataset", "session", "sequence", "subject", "camera", "label"]
    keys = dimensions if group_by == "*" else ["algorithm", *group_by]
    expected = pd.DataFrame(rows, columns=[*dimensions, "x"]).groupby(keys, sort=False)["x"].agg(**PANDAS)
    ours = pose.evaluate("distance_error", tmp_path, "origin").summary(group_by, list(PANDAS))
    pd.testing.assert_frame_equal(ours, expected.reset_index(), rtol=1e-8, atol=0)


def test_long_recordings_are_scored_across_blocks(tmp_path):
    ours, theirs = np.random.default_rng(2).normal(size=(2, 1, 2, 700, 133, 2))
    result = pose.evaluate("distance_error", save(tmp_path / "a.npz", ours), save(tmp_path / "b.npz", theirs))
    expected = np.linalg.norm(ours - theirs, axis=-1).swapaxes(2, 3).ravel()
    np.testing.assert_allclose(result.values()["distance_error"], expected, rtol=1e-14)


def test_memory_does_not_grow_with_the_sequences(tmp_path):
    points = np.zeros((1, 2, 2000, 30, 3))
    peaks = []
    for sequences in (1, 8):
        for sequence in range(sequences):
            save(tmp_path / f"take{sequence}/body_joints/model.npz", points)
        tracemalloc.start()
        pose.evaluate("bone_length", tmp_path, bones={f"b{j}": ("j0", f"j{j}") for j in range(30)}).summary()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + points.nbytes


def test_values_outlive_the_whole_result_and_no_temporary_file_has_a_name(motion, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    part = pose.evaluate("missing_points", motion / "experiment").where(algorithm="shaky")
    gc.collect()
    assert part.values()["missing"].sum() == part.summary()["missing"].item() > 0
    assert list(tmp_path.iterdir()) == []


def test_every_view_agrees_with_the_values(distances):
    part = distances.where(algorithm="shaky", camera="view_back", label=["left_wrist", "nose"])
    values = part.values()
    wrist = values.query("label == 'left_wrist'")["distance_error"]
    assert distances.pivot().loc[("shaky", "left_wrist"), "view_back"] == pytest.approx(wrist.mean())
    box = part.distribution().set_index("label").loc["left_wrist"]
    assert box[["count", "q95", "max"]].tolist() == pytest.approx(
        [wrist.count(), wrist.quantile(0.95), wrist.max()]
    )
    by_frame = values.groupby(["recording", "frame"])["distance_error"].mean()
    assert part.over_time()["error"].tolist() == pytest.approx(by_frame.tolist())
    spans = part.over_time(points=3)
    assert spans["time"].tolist() == [0, 14, 27] * 2
    assert np.average(spans["error"], weights=spans["count"]) == pytest.approx(
        values["distance_error"].mean()
    )
    by_view = values.groupby(["recording", "subject", "frame"])["distance_error"].mean()
    assert part.worst_frames(5)["error"].tolist() == pytest.approx(by_view.nlargest(5).tolist())


def test_the_worst_frame_is_the_planted_swap_and_its_skeletons_give_its_error(distances):
    worst = distances.worst_frames().iloc[0]
    assert (worst["algorithm"], worst["camera"]) == ("shaky", "view_back")
    assert 20 <= int(worst["frame"]) < 25
    poses = distances.skeletons(*worst[["recording", "subject", "camera", "frame"]])
    gaps = (poses.predicted - poses.truth)[["coordinate_x", "coordinate_y"]].to_numpy()
    assert np.nanmean(np.hypot(*gaps.T)) == pytest.approx(worst["error"])
    assert ("left_elbow", "left_wrist") in poses.bones


def test_skeletons_are_not_read_from_a_file_that_changed(motion, tmp_path):
    file = shutil.copy(motion / "annotations/hurry_body_joints.npz", tmp_path)
    result = pose.evaluate("missing_points", file)
    os.utime(file, (0, 0))
    with pytest.raises(InputError, match="changed after scoring"):
        result.skeletons(0, "tall_walker", "view_front", 0)


def test_a_curve_marks_its_best_threshold_which_decides_the_wrong_frames(tmp_path):
    scores = save(tmp_path / "a.npz", over_frames(0.9, 0.8, 0.7, 0.6, 0.1))
    result = pose.evaluate("pr_curve", scores, save(tmp_path / "b.npz", over_frames(1, 0, 1, 1, 0)))
    best = result.curves().query("best")
    assert best[["recall", "precision", "threshold"]].to_numpy().tolist() == [[1, 0.75, 0.6]]
    assert result.over_time()["error"].tolist() == [0, 1, 0, 0, 0]


def test_generated_bones_are_rigid_and_other_files_are_safe(motion, tmp_path):
    truth = pose.evaluate("bone_length", motion / "annotations/stroll_body_joints.npz", key="3d")
    assert truth.score()["cv"].item() < 1e-12
    (tmp_path / "evaluation_config.toml").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        pose.generate_motion(tmp_path)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda result: result.summary(["lable"]), "Did you mean 'label'"),
        (lambda result: result.summary([], ["meen"]), "Did you mean 'mean'"),
        (lambda result: result.summary([], [{"nme": "a", "fn": "mean"}]), "Did you mean 'name'"),
        (lambda result: result.summary([], ["mean", {"name": "mean", "fn": "max"}]), "Two columns"),
        (lambda result: result.where(camera="view_bck"), "Did you mean 'view_back'"),
        (lambda result: result.skeletons(0, "tall_walker", "view_back", 99), "Unknown frame 99"),
        (lambda result: result.curves(), "has no curve"),
    ],
)
def test_bad_questions(distances, ask, message):
    with pytest.raises(InputError, match=message):
        ask(distances)
