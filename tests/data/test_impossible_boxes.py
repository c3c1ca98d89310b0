import numpy as np
import pandas as pd
import pytest

import detviz
from detviz import InputError
from detviz.review import Review
from tests.analysis.oracles import pycocotools, undefined_as_nan
from tests.scenes import Scene, draw, scene

BOX = [10, 10, 50, 50]


def perfect(images=30):
    ids = range(1, images + 1)
    return draw([(n, "cat", BOX) for n in ids], [(n, "cat", BOX, 0.5) for n in ids], images=images)


@pytest.mark.parametrize("box", [[50, 50, -5, 30], [50, 50, -40, -40], [np.nan] * 4])
def test_a_few_impossible_predictions_score_as_in_pycocotools(box, tmp_path):
    truth, predictions = scene(0, images=30, ties=False)
    predictions += [p | {"bbox": box, "score": 1 - n / 1000} for n, p in enumerate(predictions[::40])]
    report = detviz.evaluate(truth, predictions)
    assert any("negative size or NaN" in notice for notice in report.notices)
    np.testing.assert_allclose(
        report.coco_stats, undefined_as_nan(pycocotools(Scene(truth, predictions)).stats), atol=1e-12
    )
    report.save(tmp_path / "saved.detviz")
    assert detviz.load(tmp_path / "saved.detviz").coco_stats.equals(report.coco_stats)


def test_a_box_with_nan_finds_nothing():
    truth, predictions = perfect()
    predictions[0]["bbox"] = [np.nan] * 4
    summary = detviz.evaluate(truth, predictions, confidence=0).summary
    assert summary[["tp", "fp", "fn"]].tolist() == [29, 1, 1]


@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_a_few_predictions_without_a_class_are_skipped(form):
    truth, predictions = perfect()
    report = detviz.evaluate(truth, form([*predictions, predictions[0] | {"category_id": None, "score": 1}]))
    assert report.summary["map"] == 1
    assert any("without a class: 1," in notice for notice in report.notices)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"bbox": [5, 5, -1, 9]}, "negative"),
        ({"bbox": [np.nan] * 4}, "finite"),
        ({"category_id": None}, "class"),
        ({"score": np.nan}, "score is nan"),
    ],
)
def test_many_impossible_predictions_are_refused(change, said):
    truth, predictions = perfect()
    with pytest.raises(InputError, match=f"entry 31.*{said}"):
        detviz.evaluate(truth, predictions + [p | change for p in predictions[:5]])


@pytest.mark.parametrize("line", ["90 10 80 60 0.1", "nan nan nan nan 0.1", "200 10 260 60 nan"])
def test_one_impossible_line_does_not_spoil_a_folder(line, tmp_path):
    for n in range(1, 31):
        (tmp_path / f"{n}.txt").write_text("cat 10 10 60 60 0.5\n" + f"cat {line}\n" * (n == 1))
    report = detviz.evaluate(perfect()[0], tmp_path)
    assert report.summary["map"] == 1
    assert any("1.txt, line 2" in notice and "NaN" in notice for notice in report.notices)


@pytest.mark.parametrize("filler", [-1, 0, np.nan])
def test_padding_is_dropped(filler):
    truth, _ = perfect()
    padding = np.full((6, 6), float(filler))
    padding[:, 4] = np.nan_to_num(filler)
    rows = np.vstack([[10, 10, 60, 60, 0.5, 1], padding])
    found = {"boxes": rows[:, :4], "scores": rows[:, 4], "labels": rows[:, 5]}
    report = detviz.evaluate(truth, {image["file_name"]: found for image in truth["images"]}, confidence=0)
    assert report.summary[["map", "fp"]].tolist() == [1, 0]
    assert report.per_class.index.tolist() == ["cat", "dog"]


def test_padded_labels_are_dropped():
    labels = {"boxes": np.array([[10, 10, 60, 60], [-1] * 4]), "labels": np.array([1, -1])}
    found = {"boxes": np.array([[10, 10, 60, 60]]), "labels": np.array([1]), "scores": np.array([0.5])}
    report = detviz.evaluate([labels], [found])
    assert (report.summary["map"], len(report.objects), len(report.per_class)) == (1, 1, 1)


def with_impossible_labels():
    truth, predictions = perfect()
    boxes = [[30, 30, 0, 9], [700, 30, 20, 20], [-30, 30, 30, 20]]
    first = truth["annotations"][0]
    truth["annotations"] += [
        first | {"id": 90 + n, "bbox": b, "area": b[2] * b[3]} for n, b in enumerate(boxes)
    ]
    return truth, predictions


def test_impossible_labels_are_issues_and_no_misses():
    inputs = with_impossible_labels()
    report = detviz.evaluate(*inputs)
    assert report.summary[["map", "fn"]].tolist() == [1, 0]
    assert report.coco_stats["AP"] == pytest.approx(pycocotools(Scene(*inputs)).stats[0]) != 1
    assert any("without area or outside" in notice for notice in report.notices)
    silent = detviz.evaluate(inputs[0], [], model="silent")
    for issues in (report.annotation_issues, detviz.compare(report, silent).annotation_issues):
        assert set(issues["issue"]) == {"impossible_box"}
        assert issues["annotation_id"].tolist() == [90, 91, 92]
        assert issues["why"].str.contains("no area").tolist() == [True, False, False]


def test_many_labels_outside_their_images_still_count():
    truth, predictions = perfect()
    truth["images"] = [image | {"width": 8, "height": 8} for image in truth["images"]]
    assert detviz.evaluate(truth, predictions[:20]).summary[["tp", "fn"]].tolist() == [20, 10]


def test_accepting_an_impossible_label_deletes_it(tmp_path):
    review = Review(detviz.evaluate(*with_impossible_labels()), tmp_path / "journal.jsonl")
    review.accept(0), review.reject(1)
    assert review.suspects["verdict"].tolist() == ["accepted", "rejected", "open"]
    assert review.labels["change"].tolist()[30:] == ["deleted", "unchanged", "unchanged"]
    review.close()
