import json

import numpy as np
import pytest

import detviz
from detviz.analysis.uncertainty import rate_interval, share_interval
from tests.analysis.held_out_study import study
from tests.scenes import draw, scene

COSTS = ["precision", "recall", "f1", "tp", "fp", "fn"]
REQUIREMENTS = [("precision", 0.6), ("recall", 0.3), ("false_alarms_per_image", 0.5)]


@pytest.mark.parametrize(("metric", "value"), REQUIREMENTS)
@pytest.mark.parametrize("ties", [True, False])
def test_picks_what_trying_every_score_picks(metric, value, ties):
    report = detviz.evaluate(*scene(4, images=16, ties=ties))
    meeting = []
    for score in report.at(confidence=0).detections.query("outcome != 'ignored'")["score"]:
        view = report.at(confidence=score).view
        tp, fp, fn = len(view.tp), len(view.fp), len(view.fn)
        meets = {"precision": tp / (tp + fp) >= value, "recall": tp / (tp + fn) >= value}
        meeting += [score] if meets.get(metric, fp / 16 <= value) else []

    row = report.thresholds(**{metric: value}).loc["all"]

    assert row["met"]
    assert row["confidence"] == (max(meeting) if metric == "recall" else min(meeting))
    assert row[COSTS].tolist() == report.at(confidence=row["confidence"]).summary[COSTS].tolist()
    assert row["low"] < row[metric] < row["high"]


@pytest.mark.parametrize(("metric", "value"), REQUIREMENTS)
def test_a_table_by_class_can_be_applied(metric, value):
    report = detviz.evaluate(*scene(1, images=60, classes=5), split_by="weather").scope("weather", "sun")
    table = report.thresholds(**{metric: value}, per_class=True)
    applied, met = report.at(confidence=table["confidence"]).per_class, table[table["met"]]
    assert len(met) > 1
    assert met[COSTS].to_numpy(float).tolist() == applied.loc[met.index, COSTS].to_numpy().tolist()


def test_says_when_no_confidence_will_do():
    box, other = [0, 0, 50, 50], [100, 0, 50, 50]
    data = draw(
        [(1, "cat", box), (1, "cat", other)], [(1, "cat", [300, 0, 50, 50], 0.9), (1, "cat", box, 0.6)]
    )
    report = detviz.evaluate(*data)
    table = report.thresholds(precision=0.9, per_class=True)
    assert not table["met"].any()
    assert report.at(confidence=table["confidence"]).summary["fp"] == 0
    assert report.thresholds(precision=0.9)["confidence"].isna().all()
    assert (
        table.loc["cat", "note"]
        == "No confidence reaches 90 % precision. The best is 50 % precision, at 0.6."
    )
    assert "no predictions" in table.loc["dog", "note"]
    assert not report.thresholds(false_alarms_per_image=0).loc["all", "met"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"certainty": 0.95},
        {"precision": 0.9, "certainty": 95},
        {"precision": {"no such class": 0.9}},
        {"precision": {"class 0": 0.9}, "recall": {"class 0": 0.5}},
        {"precision": 0.9, "recall": 0.5},
        *({"precision": value} for value in (90, 0, np.nan, "0.9", True)),
        {"false_alarms_per_image": -1},
        {"recall": 0.5, "per_class": "no"},
    ],
    ids=str,
)
def test_bad_arguments(arguments):
    with pytest.raises(detviz.InputError):
        detviz.evaluate(*scene()).thresholds(**arguments)


def test_intervals_cover_the_truth_when_images_fail_as_a_whole():
    rng, covered = np.random.default_rng(0), []
    for _ in range(600):
        image = np.repeat(np.arange(60), rng.integers(1, 30, 60))
        low, high = share_interval(image, rng.random(len(image)) < rng.beta(1.6, 0.4, 60)[image])
        least, most = rate_interval(
            np.repeat(np.arange(60), rng.poisson(rng.gamma(0.5, 4, 60))), np.ones(60, int)
        )
        covered.append([low <= 0.8 <= high, least <= 2 <= most])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def simulated(seed, quality, images=150):
    """A prediction per class and image, right with a chance that `quality` gives for its score."""
    rng, objects, predictions = np.random.default_rng(seed), [], []
    for place, (name, (share, chance)) in enumerate(quality.items()):
        box = [60 * place, 0, 50, 50]
        for image in np.flatnonzero(rng.random(images) < share).tolist():
            score = rng.random()
            predictions.append((image + 1, name, box, score))
            objects += [(image + 1, name, box)] * int(rng.random() < chance(score))
    return detviz.evaluate(*draw(objects, predictions, images=images, classes=list(quality)))


QUALITY = {
    "good": (1, lambda score: score**0.2),
    "hopeless": (1, lambda score: 0.2 * score),
    "rare": (0.02, lambda score: score**0.2),
    "unseen": (0, None),
}


def test_a_class_that_cannot_meet_a_requirement_does_not_spoil_it():
    report = simulated(0, QUALITY, 600)
    table = report.thresholds(precision=0.9, per_class=True)
    assert table["met"]["good"]
    assert table["confidence"]["hopeless"] > 0.99
    assert table["borrowed"][["good", "unseen"]].tolist() == [False, True]
    assert report.at(confidence=table["confidence"]).summary["precision"] >= 0.9
    new = simulated(1, QUALITY, 600).at(confidence=table["confidence"]).summary
    assert new["precision"] == pytest.approx(table.attrs["held_out"]["precision"], abs=0.04)
    assert new["recall"] > 0.5


def test_a_rare_class_borrows_and_is_not_fitted_to_its_few_boxes():
    report = simulated(2, {"common": (1, np.sqrt), "rare": (0.005, lambda _: 1), "unseen": (0, None)}, 600)
    pooled = report.thresholds(precision=0.9)["confidence"].item()
    chosen = report.thresholds(precision=0.9, per_class=True)["confidence"]
    assert chosen["unseen"] == pooled
    assert chosen["rare"] == pytest.approx(pooled, abs=0.1)


def test_the_best_f1_and_a_requirement_for_each_class():
    report = simulated(0, QUALITY)
    assert report.thresholds()["confidence"].item() == report.confidence
    table = report.thresholds(per_class=True)
    tried = (report.at(confidence=score).per_class["f1"]["good"] for score in np.linspace(0, 0.3, 7))
    assert table["f1"]["good"] >= max(tried)
    mixed = report.thresholds(precision={"good": 0.95}, recall={"hopeless": 0.5})
    assert mixed["precision"]["good"] >= 0.95
    assert mixed["confidence"]["rare"] == table["confidence"]["rare"]
    assert (
        mixed["confidence"]["hopeless"]
        == report.thresholds(recall=0.5, per_class=True)["confidence"]["hopeless"]
    )


def test_held_out_figures_see_through_a_lucky_fit():
    report = simulated(3, {name: (0.1, lambda _: 0.5) for name in "abcdefgh"})
    table = report.thresholds(false_alarms_per_image=0, per_class=True)
    assert table["fp"].sum() == 0 < table["held_out_false_alarms_per_image"].sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "value"), [("precision", 0.8), ("recall", 0.7), ("false_alarms_per_image", 0.1)]
)
def test_certainty_is_how_often_it_holds_on_new_images(metric, value):
    reports, held = [simulated(seed, {"one": (1, np.sqrt)}, 300) for seed in range(20)], []
    for fitted in reports:
        confidence = fitted.thresholds(**{metric: value}, certainty=0.95)["confidence"].item()
        for new in set(reports) - {fitted}:
            view = new.at(confidence=confidence).view
            tp, fp, fn = len(view.tp), len(view.fp), len(view.fn)
            meets = {"precision": tp >= value * (tp + fp), "recall": tp >= value * (tp + fn)}
            held.append(meets.get(metric, fp <= value * 300))
    assert 0.89 < np.mean(held) < 1


def test_a_calibrator_finds_the_true_chance_and_its_file_gives_the_same(tmp_path):
    report = simulated(0, {"sure": (1, np.square), "shy": (1, np.sqrt)}, 2000)
    calibrate, scores = report.calibrator(per_class=True), np.linspace(0.1, 0.9, 9)
    assert calibrate(scores, "sure") == pytest.approx(scores**2, abs=0.1)
    assert calibrate(scores, ["shy"] * 9) == pytest.approx(scores**0.5, abs=0.1)
    saved = json.loads(calibrate.save(tmp_path / "calibrator.json").read_text())["classes"]["shy"]
    assert (
        np.interp(scores, saved["score"], saved["calibrated"]).tolist() == calibrate(scores, "shy").tolist()
    )
    for classes in (None, 0):
        with pytest.raises(detviz.InputError, match="name"):
            calibrate(scores, classes)
    (tmp_path / "labels.json").write_text("{}")
    with pytest.raises(detviz.InputError, match="left as it is"):
        calibrate.save(tmp_path / "labels.json")


def test_a_calibrator_reports_its_error():
    report = simulated(0, {"sure": (1, np.square)}, 2000)
    calibrate = report.calibrator()
    assert calibrate.error_before == pytest.approx(1 - report.at(confidence=0).summary["calibration"])
    assert 0 < calibrate.error_after < 0.05 < calibrate.error_before
    assert isinstance(calibrate(0.5), float)


@pytest.mark.slow
def test_choices_hold_on_the_other_half_of_real_images(real_data):
    row = study(real_data, [("coco-val2017-150", "detr-resnet-50")], count=15).iloc[0]
    assert row["by class"] >= 0.88
    assert row["by class recall"] >= row["pooled recall"] - 0.02
    assert row["calibrated"] < 0.05 < row["error"]


def test_a_class_with_half_of_its_evidence_meets_the_requirement_itself():
    """33 of the dog's 37 boxes are right, which the flawless cats would top up to over 0.9."""
    place = [(n + 1, (10, 10, 50, 50)) for n in range(45)]
    objects = [(i, "cat", box) for i, box in place] + [(i, "dog", (99, 99, 50, 50)) for i, _ in place[:33]]
    found = [(*each, 0.9) for each in objects]
    found += [(n, "dog", (300, 300, 20, 20), 0.6 - n / 100) for n in range(1, 5)]
    table = detviz.evaluate(*draw(objects, found, images=45)).thresholds(precision=0.9, per_class=True)
    assert table.loc["dog", ["tp", "fp", "met", "borrowed"]].tolist() == [33, 3, True, True]
