"""The numbers at a confidence, against pycocotools' matches and plain loops."""

from collections import Counter

import numpy as np
import pytest

import detviz
from detviz.analysis.errors.misses import MISS_REASONS
from tests.analysis.oracles import assert_close, pycocotools
from tests.scenes import draw, scene


def judged(data, lane=0):
    """(score, is right, class name) for each prediction that counts, and the number of objects."""
    everything = [e for e in pycocotools(data).evalImgs if e and e["aRng"] == [0, 1e10]]
    predictions = [
        (score, bool(partner), f"class {e['category_id'] - 1}")
        for e in everything
        for score, partner, ignored in zip(
            e["dtScores"], e["dtMatches"][lane], e["dtIgnore"][lane], strict=True
        )
        if not ignored
    ]
    return predictions, sum(not a["iscrowd"] for a in data.truth["annotations"])


def counts(predictions, objects, confidence):
    kept = [right for score, right, _ in predictions if score >= confidence]
    return sum(kept), len(kept) - sum(kept), objects - sum(kept)


@pytest.mark.parametrize("seed", range(8))
def test_auto_confidence_has_the_best_f1(seed):
    data = scene(seed, ties=seed % 2 == 0)
    predictions, objects = judged(data)

    def f1(confidence):
        tp, fp, fn = counts(predictions, objects, confidence)
        return 2 * tp / (2 * tp + fp + fn)

    best, confidence = max((f1(score), score) for score, _, _ in predictions)
    summary = detviz.evaluate(*data).summary
    assert summary[["confidence", "f1"]].tolist() == [confidence, best]
    assert tuple(summary[["tp", "fp", "fn"]]) == counts(predictions, objects, confidence)


def test_the_highest_of_equally_good_confidences_wins():
    first, second, nowhere = ([x, 0, 50, 50] for x in (0, 100, 300))
    guesses = [(first, 0.9), (nowhere, 0.8), (nowhere, 0.7), (second, 0.6)]  # F1 is 2/3 at both ends
    data = draw([(1, "cat", first), (1, "cat", second)], [(1, "cat", *guess) for guess in guesses])
    assert detviz.evaluate(*data).confidence == 0.9


def test_confidence_per_class():
    data = scene(1)
    report = detviz.evaluate(*data)
    mixed = report.at(confidence={"class 0": 0.2, "class 1": 0.8})
    assert mixed.confidence == {"class 0": 0.2, "class 1": 0.8, "class 2": report.confidence}
    for name, confidence in mixed.confidence.items():
        assert_close(mixed.per_class.loc[name], report.at(confidence=confidence).per_class.loc[name])
    assert any("class 2" in notice for notice in mixed.notices)


def test_curves_pass_through_the_counts_at_each_threshold():
    data = scene(2)
    report = detviz.evaluate(*data, confidence=0.4)
    predictions, objects = judged(data)
    for confidence, row in report.confidence_curve.iterrows():
        assert tuple(row[["tp", "fp", "fn"]]) == counts(predictions, objects, confidence)
    assert tuple(report.iou_curve.loc[0.75, ["tp", "fp", "fn"]]) == counts(*judged(data, lane=5), 0.4)
    for threshold, row in report.at(iou_threshold=0.3).iou_curve.iterrows():
        assert_close(row, report.at(iou_threshold=threshold).summary[row.index])


@pytest.mark.parametrize("seed", range(4))
def test_calibration(seed):
    data = scene(seed, images=30, ties=seed % 2 == 0)  # tied scores lie on the bins' edges
    predictions, _ = judged(data)
    report = detviz.evaluate(*data, confidence=0.3)

    def bin_of(score):
        return sum(score >= edge / 10 for edge in range(1, 10))

    kept = [(score, right) for score, right, _ in predictions if score >= 0.3]
    gaps = [abs(sum(right - score for score, right in kept if bin_of(score) == n)) for n in range(10)]
    assert_close(report.summary["calibration"], 1 - sum(gaps) / len(kept))
    per_bin = Counter(bin_of(score) for score, _, _ in predictions)
    assert report.reliability["count"].tolist() == [per_bin[n] for n in range(10)]


def test_each_reason_for_a_miss():
    box, beside, loose, far = [0, 0, 100, 100], [10, 0, 100, 100], [60, 0, 100, 100], [300, 300, 50, 50]
    objects = [(image, "cat", box) for image in range(1, 7)] + [(4, "cat", beside)]
    predictions = [
        *[(1, "dog", far, 0.9)] * 2, (1, "cat", box, 0.8),
        (2, "cat", box, 0.1), (2, "dog", box, 0.9),
        (3, "dog", box, 0.9), (3, "cat", loose, 0.9),
        (4, "cat", beside, 0.9),
        (5, "cat", loose, 0.9),
        (6, "cat", far, 0.9),
    ]  # fmt: skip
    report = detviz.evaluate(*draw(objects, predictions, images=6), confidence=0.5, max_detections=2)
    missed = report.objects.query("outcome == 'fn'")
    assert missed["reason"].tolist() == list(MISS_REASONS)
    assert_close(missed["iou"], [1, 1, 1, 9 / 11, 1 / 4, np.nan])
    assert report.miss_reasons["count"].tolist() == [1] * 6
    assert report.confusion.to_numpy().tolist() == [[1, 2, 4], [0, 0, 0], [3, 2, 0]]
    assert_close(report.summary[["classification_accuracy", "mean_iou"]], [1 / 3, 1])
