import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from detviz import pose
from detviz.errors import InputError
from tests.pose.files import XY, over_frames, save

NAN = np.nan


@pytest.fixture
def pair(tmp_path):
    """Off by 5 (3, 4); off by 10 (6, 8); not predicted; not labelled; infinitely far."""
    predicted = over_frames([3, 4, 0.9], [6, -8, 0.5], [NAN, 0, 0.9], [1, 1, 0.4], [np.inf, 0, 0.9])
    truth = over_frames([0, 0], [0, 0], [0, 0], [NAN, NAN], [0, 0])
    return save(tmp_path / "model.npz", predicted), save(tmp_path / "truth.npz", truth)


def test_pck_includes_its_threshold_and_counts_a_missing_prediction_as_wrong(pair):
    result = pose.evaluate("pck", *pair, threshold=5)
    assert result.summary().to_dict("records") == [
        {"algorithm": "model", "pck": 0.25, "correct": 1, "support": 4}
    ]
    assert result.values()["pck"].tolist() == pytest.approx([1, 0, 0, NAN, 0], nan_ok=True)


@pytest.mark.parametrize(("norm", "expected"), [("l2", [5, 10]), ("l1", [7, 14])])
def test_distance_error_says_how_many_points_it_could_not_measure(pair, norm, expected):
    result = pose.evaluate("distance_error", *pair, norm=norm)
    assert result.values()["distance_error"].dropna().tolist() == expected
    assert result.notices == ["model: left out 2 values of the ground truth that have no prediction."]


@pytest.mark.parametrize(("floor", "expected"), [(None, [0, 0, 1, 0, 1]), (0.5, [0, 0, 1, 1, 1])])
def test_missing_points(pair, floor, expected):
    result = pose.evaluate("missing_points", pair[0], min_confidence=floor)
    assert result.values()["missing"].tolist() == expected
    assert result.score()["detection_rate"].item() == pytest.approx(1 - np.mean(expected))


def test_bone_length_varies_within_a_subject_not_between_subjects(tmp_path):
    points = np.zeros((2, 1, 3, 2, 4))
    points[0, 0, :, 1, :3] = np.outer([1, 2, 3], [1, 2, 2])  # 3, 6 and 9 long
    points[1, 0, :, 1, 2] = 50
    points[..., 1, 3] = 0.7
    file = save(tmp_path / "model.npz", points, key="3d", data=[*XY, "coordinate_z", "confidence_score"])
    result = pose.evaluate("bone_length", file, key="3d", bones={"arm": ("j0", "j1"), "leg": ["j0", "toe"]})
    assert result.summary()[["mean", "std", "cv"]].to_numpy().tolist() == [[6, 3, 0.5], [50, 0, 0]]
    assert result.score()["cv"].item() == 0.25
    assert result.worst_frames(3)["error"].tolist() == [0.5, 0.5, 0]
    assert "'leg'" in result.notices[0]


def test_a_filtered_array_is_held_against_the_plain_truth_unless_a_key_is_given(tmp_path):
    found = save(tmp_path / "net.npz", over_frames([0, 0], [9, 9]), key="2d_filtered")
    truth = save(tmp_path / "truth.npz", over_frames([0, 1], [0, 0]))
    result = pose.evaluate("pck", found, truth, key="2d_filtered", threshold=1)
    assert result.score()["pck"].item() == 0.5
    assert "its '2d' is used" in result.notices[0]
    with pytest.raises(InputError, match="Unknown key '2d_filtered'"):
        pose.evaluate("pck", found, truth, key="2d_filtered", truth_key="2d_filtered", threshold=1)


@pytest.mark.parametrize("key", ["2d", "2d_interpolated"])
def test_counts_on_real_keypoints(real_data, key):
    folder = real_data / "nice-npz-layout"
    expected = json.loads((folder / "expected.json").read_text())["prediction_keys"][key]
    files = folder / "body_joints/example_model.npz", folder / "annotations/sequence_body_joints.npz"
    for pixels, correct in expected["within_px"].items():
        result = pose.evaluate("pck", *files, key=key, threshold=int(pixels))
        summary = result.summary(group_by=[], aggregations=["sum", "count"])
        assert (summary["sum"].item(), summary["count"].item()) == (correct, expected["gt_points"])
    distances = pose.evaluate("distance_error", *files, key=key, truth_key="2d").summary()
    assert distances["count"].item() == expected["gt_points_with_a_prediction"]


@pytest.fixture(params=range(3))
def decisions(request, tmp_path):
    """Two sequences with tied scores and gaps: their files, and the pooled truth and scores of subject s1."""
    random, pooled = np.random.default_rng(request.param), []
    for sequence, frames in (("a", 30), ("b", 80)):
        truth = (random.random((2, 2, frames, 2)) < 0.3).astype(float)
        scores = (truth + random.normal(0, 0.7, truth.shape)).round(1)
        truth[random.random(truth.shape) < 0.1] = scores[random.random(truth.shape) < 0.1] = NAN
        flags = np.where(np.isnan(scores), NAN, scores > 0.5)
        for name, values in {"scores": scores, "negated": -scores, "flags": flags, "truth": truth}.items():
            save(tmp_path / sequence / "gaze" / f"{name}.npz", values)
        pooled.append(pd.DataFrame({"truth": truth[1].ravel(), "score": scores[1].ravel()}).dropna())

    def row(metric, algorithm, **options):
        result = pose.evaluate(metric, tmp_path, "truth", component="gaze", algorithm=algorithm, **options)
        return result.summary("subject").set_index("subject").loc["s1"]

    return row, *pd.concat(pooled).to_numpy().T


def test_confusion_matrix_equals_scikit_learn(decisions):
    row, truth, scores = decisions
    ours, flags = row("confusion_matrix", "flags"), scores > 0.5
    assert (
        ours[["tn", "fp", "fn", "tp"]].tolist() == reference.confusion_matrix(truth, flags).ravel().tolist()
    )
    for name in ("accuracy", "precision", "recall", "f1"):
        assert ours[name] == pytest.approx(getattr(reference, f"{name}_score")(truth, flags), abs=1e-12)


@pytest.mark.parametrize(("algorithm", "sign"), [("scores", 1), ("negated", -1)])
def test_curves_equal_scikit_learn_and_no_threshold_beats_the_best(decisions, algorithm, sign):
    row, truth, scores = decisions
    roc, pr = (row(metric, algorithm, negate_scores=sign < 0) for metric in ("roc_auc", "pr_curve"))
    assert roc["auc"] == pytest.approx(reference.roc_auc_score(truth, scores), abs=1e-12)
    assert pr["ap"] == pytest.approx(reference.average_precision_score(truth, scores), abs=1e-12)
    assert (pr["support"], pr["prevalence"]) == (len(truth), pytest.approx(truth.mean()))
    for ours, merit in ((roc, reference.balanced_accuracy_score), (pr, reference.f1_score)):
        best = max(merit(truth, scores >= threshold) for threshold in np.unique(scores))
        assert merit(truth, scores >= sign * ours["optimal_threshold"]) == pytest.approx(best)


@pytest.mark.parametrize("metric", ["roc_auc", "pr_curve", "confusion_matrix"])
@pytest.mark.parametrize("label", [0, NAN])
def test_a_group_without_positives_is_undefined(tmp_path, metric, label):
    files = save(tmp_path / "a.npz", over_frames(0, 0)), save(tmp_path / "b.npz", over_frames(label, label))
    assert np.isnan(pose.evaluate(metric, *files).score().iloc[0, -1])


def test_scores_are_not_taken_for_decisions(tmp_path):
    scores, flags = (
        save(tmp_path / "a.npz", over_frames(0.3, 1)),
        save(tmp_path / "b.npz", over_frames(0, 1) > 0),
    )
    with pytest.raises(InputError, match=r"predictions hold 0\.3.*use roc_auc"):
        pose.evaluate("confusion_matrix", scores, flags)
    with pytest.raises(InputError, match=r"ground truth holds 0\.3"):
        pose.evaluate("roc_auc", flags, scores)


def test_without_scikit_learn_the_message_gives_the_install_command(tmp_path, monkeypatch):
    files = save(tmp_path / "a.npz", over_frames(0, 1)), save(tmp_path / "b.npz", over_frames(0, 1))
    monkeypatch.setitem(sys.modules, "sklearn.metrics", None)
    assert pose.evaluate("confusion_matrix", *files).score()["f1"].item() == 1
    with pytest.raises(ImportError, match="pip install scikit-learn matplotlib"):
        pose.evaluate("roc_auc", *files).summary()


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("pkc", {}, "Did you mean 'pck'"),
        ("pck", {"treshold": 1}, "Did you mean 'threshold'"),
        ("pck", {"threshold": 1, "cameras": "c0"}, "Did you mean 'camera'"),
        ("pck", {"threshold": 1, "key": "2dd"}, "Did you mean '2d'"),
        ("pck", {"threshold": 1, "label": "j00"}, "Did you mean 'j0'"),
        ("pck", {}, "missing required field `threshold`"),
        ("pck", {"threshold": -1}, ">= 0.0 - at `threshold`"),
        ("pck", {"threshold": NAN}, "threshold is NaN"),
        ("missing_points", {}, "takes no ground_truth"),
        ("roc_auc", {}, "one value per label"),
    ],
)
def test_bad_settings(pair, metric, options, message):
    with pytest.raises(InputError, match=message):
        pose.evaluate(metric, *pair, **options)
