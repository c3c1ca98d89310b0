import numpy as np
import pytest

import detviz
from detviz.analysis.uncertainty import rate_interval, share_interval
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
    assert table["confidence"].isna().all()
    assert (
        table.loc["cat", "note"]
        == "No confidence reaches 90 % precision. The best is 50 % precision, at 0.6."
    )
    assert "no predictions" in table.loc["dog", "note"]
    assert not report.thresholds(false_alarms_per_image=0).loc["all", "met"]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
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
