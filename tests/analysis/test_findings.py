"""Weak slices, box bias and label suspects find what was planted, and nothing where nothing was."""

import json

import numpy as np
import pytest

import detviz
import detviz.demo
from detviz.analysis.rows import object_rows
from tests.analysis.oracles import assert_close
from tests.scenes import draw


@pytest.fixture(scope="module")
def demo():
    return detviz.demo.load()


@pytest.fixture(scope="module")
def reports(demo):
    return {name: detviz.evaluate(demo.ground_truth, path) for name, path in demo.predictions.items()}


def simulated(recall, *, images=240, seed=0):
    """Twelve objects an image, each found with probability `recall(image id, class, is small)`."""
    rng, objects, predictions = np.random.default_rng(seed), [], []
    for image in range(1, images + 1):
        for place in range(12):
            name, side = ("cat", "dog")[rng.integers(2)], (20, 80)[rng.integers(2)]
            objects.append((image, name, [20 + place % 4 * 150, 20 + place // 4 * 150, side, side]))
            if rng.random() < recall(image, name, side == 20):
                predictions.append((*objects[-1], 0.9))
    return draw(objects, predictions, images=images)


@pytest.mark.parametrize(
    ("model", "weakness"),
    [("sim-hawk", "condition = night"), ("sim-owl", "van"), ("sim-mole", "small objects")],
)
def test_the_demos_weaknesses_come_first_and_open_their_objects(reports, model, weakness):
    report = reports[model]
    slices = report.weak_slices()
    assert slices["slice"][0] == weakness
    assert not slices["slice"].str.contains("camera").any()
    everything = report.objects["outcome"]
    for row in slices.itertuples():
        outcome = object_rows(report.view).where(row.where).frame()["outcome"]
        assert [(outcome != "ignored").sum(), (outcome == "fn").sum()] == [row.support, row.fn]
        rest = everything.drop(outcome.index)
        assert_close(row.baseline_recall, (rest == "tp").sum() / (rest != "ignored").sum())
        assert row.objects_lost == pytest.approx(row.support * (row.baseline_recall - row.recall))
        assert row.low < row.recall < row.high


def test_shuffled_tags_are_not_weak(demo):
    truth, rng = json.loads(demo.ground_truth.read_bytes()), np.random.default_rng(0)
    for _ in range(10):
        conditions = rng.permutation([image["condition"] for image in truth["images"]]).tolist()
        images = [
            image | {"condition": value} for image, value in zip(truth["images"], conditions, strict=True)
        ]
        slices = detviz.evaluate(truth | {"images": images}, demo.predictions["sim-hawk"]).weak_slices()
        assert not slices["slice"].str.contains("=").any()


def test_images_that_fail_as_a_whole_do_not_make_a_tag_weak():
    data = simulated(lambda image, *_: image % 3 > 0)
    rng = np.random.default_rng(0)
    for image in data.truth["images"]:
        image |= {f"noise {n}": int(rng.integers(8)) for n in range(6)} | {"boxes": [1, 2]}
    assert detviz.evaluate(*data).weak_slices().empty


@pytest.mark.parametrize(
    ("recall", "expected"),
    [
        (lambda image, name, small: 0.8, []),
        (lambda image, name, small: 0.5 if small else 0.9, ["small objects"]),
        (lambda image, name, small: 0.4 if small and name == "dog" else 0.9, ["small dog"]),
        (lambda image, name, small: 0.4 if image % 2 and name == "cat" else 0.9, ["cat, odd = True"]),
        (lambda image, name, small: 0.95 - 0.4 * small - 0.2 * (image % 2), ["small objects", "odd = True"]),
    ],
)
def test_each_weakness_is_reported_once(recall, expected):
    data = simulated(recall)
    for image in data.truth["images"]:
        image["odd"] = image["id"] % 2 == 1
    report = detviz.evaluate(*data)
    slices = report.weak_slices()
    assert slices["slice"].tolist() == expected
    assert [len(object_rows(report.view).where(where)) for where in slices["where"]] == slices[
        "support"
    ].tolist()


def test_aspect_and_border():
    boxes = [[0, 100, 20, 40], [100, 100, 30, 20], [200, 460, 40, 20]]
    rows = object_rows(detviz.evaluate(*draw([(1, "cat", box) for box in boxes])).view)
    assert list(rows["aspect"]) == ["tall", "squarish", "wide"]
    assert list(rows["border"]) == ["touching", "inside", "touching"]


def test_only_the_moles_cars_are_biased(reports):
    found = {
        (model, name): text
        for model, r in reports.items()
        for name, text in r.box_bias["finding"].items()
        if text
    }
    assert list(found) == [("sim-mole", "car")]
    assert found["sim-mole", "car"].endswith("% too wide")
    assert reports["sim-mole"].box_bias.loc["car", "width"] == pytest.approx(0.08, abs=0.02)


@pytest.mark.parametrize(("images", "finding"), [(30, "8 % too wide, 10 % too high"), (3, "")])
def test_a_bias_needs_enough_images(images, finding):
    places = [(1 + n % images, 120 * (n // images % 5), 20 + 60 * (n // images // 5)) for n in range(30)]
    objects = [(image, "cat", [x + 10, y, 100, 50]) for image, x, y in places]
    predictions = [(image, "cat", [x + 6, y - 5, 108, 50], 0.9) for image, x, y in places]
    row = detviz.evaluate(*draw(objects, predictions, images=images)).box_bias.loc["cat"]
    assert_close(row[["tp", "width", "height", "x", "y"]], [30, 0.08, 0, 0, -0.1])
    assert row["finding"] == finding


def test_each_kind_of_label_error_is_found_and_explained():
    data = simulated(lambda *_: 1, images=10)
    dropped, relabelled, moved = (data.truth["annotations"][row] for row in (3, 30, 60))
    true_box = list(moved["bbox"])
    relabelled["category_id"] = 3 - relabelled["category_id"]
    moved["bbox"] = (np.array(true_box) + np.array([-0.15, 0.2, 0.4, -0.05]) * true_box[2]).tolist()
    data.truth["annotations"].remove(dropped)
    data.predictions.append(data.predictions[0] | {"bbox": [600.0, 440, 20, 20], "score": 0.01})

    report = detviz.evaluate(*data)

    issues = report.annotation_issues.set_index("issue")
    assert sorted(issues.index) == ["imprecise_box", "missing_label", "wrong_class"]
    assert issues.loc["missing_label", ["image_id", "x1"]].tolist() == [
        dropped["image_id"],
        dropped["bbox"][0],
    ]
    assert issues.loc["wrong_class", "annotation_id"] == relabelled["id"]
    assert issues.loc["imprecise_box", ["annotation_id", "x1", "y1"]].tolist() == [moved["id"], *true_box[:2]]
    assert all(name in issues.loc["wrong_class", "why"] for name in ("cat", "dog"))
    assert issues["priority"].is_monotonic_decreasing
    assert issues["priority"].between(0, 1).all()
    assert report.at(iou_threshold=0.9, confidence=1).annotation_issues.equals(report.annotation_issues)


def test_the_demos_label_errors_rank_high(demo, reports):
    top = (
        reports["sim-hawk"].annotation_issues.groupby("issue", observed=True).head(12).astype({"issue": str})
    )
    named = top.merge(demo.label_errors, on=["issue", "image_id", "annotation_id"])
    assert len(named) >= 22
