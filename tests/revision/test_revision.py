"""A revision's scores, and what it refuses."""

import copy
import json

import pandas as pd
import pytest

import detviz
from detviz import ComparisonError
from tests.revision.revisions import BOX, by_hand, edited, generated, reports
from tests.scenes import draw, scene

OTHER = (200, 200, 40, 40)


def test_the_blood_cell_revision(real_data):
    folder = real_data / "blood-cells-revision-27"
    revision = detviz.compare_revisions(
        *reports(folder / "original.json", folder / "revised.json", folder / "predictions.json")
    )
    assert revision.summary.loc["objects"].tolist() == [374, 677, 303]
    for pair in json.loads((folder / "expected.json").read_text())["pairs"]:
        side = pair["gt"].removesuffix(".json")
        assert revision.summary[side]["map"] == pytest.approx(pair["stats"]["AP"], abs=1e-12)
        assert revision.coco_stats[side].to_dict() == pytest.approx(pair["stats"], abs=1e-12)
    assert revision.per_class["added"].idxmax() == "RBC"


def test_tables_agree_with_the_two_reports_in_any_scope_and_at_any_point():
    truth, predictions = scene(images=18)
    sides = reports(truth, edited(truth), predictions, split_by="weather")
    point = {"iou_threshold": 0.7, "confidence": 0.5}
    revision = detviz.compare_revisions(*sides).scope("weather", "rain").at(**point)
    for side, whole in zip(("original", "revised"), sides, strict=True):
        report = whole.at(**point).scope("weather", "rain")
        assert revision.summary[side][report.summary.index].equals(report.summary)
        assert revision.per_class["ap", side].equals(report.per_class["ap"])
        assert revision.per_image["f1", side].sort_index().equals(report.per_image["f1"])
    summary = revision.summary
    assert summary["change"].equals(summary["revised"] - summary["original"])
    assert not hasattr(revision, "winner")


def crowded(count):
    return [(1, "cat", (6 * (n % 100), 10 + 20 * (n // 100), 5, 5)) for n in range(count)]


def test_both_sides_share_one_cap():
    predictions = [(*label, 0.4 + n / 1000) for n, label in enumerate(crowded(120))]
    revision = by_hand(crowded(90), crowded(120), predictions)
    uncapped = by_hand(crowded(90), crowded(120), predictions, max_detections=None)
    pd.testing.assert_frame_equal(revision.summary, uncapped.summary)
    assert revision.summary["original"]["tp"] == 90
    assert any("without a cap" in notice for notice in revision.notices)


@pytest.mark.parametrize("listed", [True, False])
def test_a_class_gains_its_first_objects_or_loses_its_last(listed):
    cat, dog = (1, "cat", BOX), (1, "dog", OTHER)
    narrow, predictions = draw([cat], [(*cat, 0.9)], classes=("cat", "dog") if listed else ("cat",))
    sides = reports(narrow, draw([cat, dog]).truth, predictions)
    gained, lost = detviz.compare_revisions(*sides), detviz.compare_revisions(*sides[::-1])
    assert gained.per_class["support"].loc["dog"].tolist() == [0, 1, 1]
    assert gained.summary.loc["map"].tolist() == pytest.approx([1, 0.5, -0.5])
    assert "first objects to 'dog'" in gained.notices[0]
    assert "no objects of 'dog'" in lost.notices[0]
    assert "from 1.000 to 1.000" in lost.notices[0]
    assert gained.at(confidence={"cat": 0.95, "dog": 0.5}).summary["revised"]["tp"] == 0


def test_renumbered_images_pair_by_name():
    truth, predictions = scene(ties=False)
    revised = edited(truth)
    renumbered = copy.deepcopy(revised)
    for image in renumbered["images"]:
        image["id"] = 13 - image["id"]
    for label in renumbered["annotations"]:
        label["image_id"] = 13 - label["image_id"]
    moved = [p | {"image_id": 13 - p["image_id"]} for p in predictions]
    original, plain = reports(truth, revised, predictions)
    revision = detviz.compare_revisions(original, detviz.evaluate(renumbered, moved, confidence=0.3))
    pd.testing.assert_frame_equal(revision.per_image, detviz.compare_revisions(original, plain).per_image)
    assert any("paired by file name" in notice for notice in revision.notices)


def test_scopes_follow_the_original_where_the_revision_lost_or_changed_its_tags():
    truth, predictions = scene(images=18)
    original = detviz.evaluate(truth, predictions, confidence=0.3, split_by="weather")
    expected = generated(split_by="weather").scope("weather", "rain").summary
    retagged = edited(truth)
    retagged["images"][0]["weather"] = "rain"
    for options in ({}, {"split_by": "weather"}):
        revision = detviz.compare_revisions(
            original, detviz.evaluate(retagged, predictions, confidence=0.3, **options)
        )
        pd.testing.assert_frame_equal(revision.scope("weather", "rain").summary, expected)
    assert any("changes the tags 'weather'" in notice for notice in revision.notices)


TRUTH, PREDICTIONS = scene()
REFUSED = {
    "different predictions": lambda at: at(TRUTH, PREDICTIONS[1:]),
    "different images": lambda at: at(*scene().of_images(range(1, 9))),
    "different ground truth classes": lambda at: at(TRUTH, PREDICTIONS, classes=["class 0"]),
    "only 'revised' has 'unused'": lambda at: at(
        TRUTH | {"categories": [*TRUTH["categories"], {"id": 9, "name": "unused"}]}, PREDICTIONS
    ),
    "IoU threshold differs": lambda at: at(TRUTH, PREDICTIONS, iou_threshold=0.6),
    "cap on detections differs": lambda at: at(TRUTH, PREDICTIONS, max_detections=None),
    "error order differs": lambda at: at(TRUTH, PREDICTIONS, error_order="tide"),
    "confidence differs": lambda at: at(TRUTH, PREDICTIONS, confidence=0.4),
    r"revised report's confidence is 'auto'.*at\(confidence=": lambda at: at(
        TRUTH, PREDICTIONS, confidence="auto"
    ),
    "'auto' for some classes": lambda at: at(TRUTH, PREDICTIONS, confidence={"class 0": 0.3}),
    "scope holds different": lambda at: at(TRUTH, PREDICTIONS, split_by="weather").scope("weather", "sun"),
    "takes two reports": lambda at: "revised.json",
}


@pytest.mark.parametrize("message", REFUSED)
def test_anything_but_labels_must_be_the_same(message):
    def evaluate(*sides, **options):
        return detviz.evaluate(*sides, **{"confidence": 0.3} | options)

    with pytest.raises(ComparisonError, match=message):
        detviz.compare_revisions(evaluate(TRUTH, PREDICTIONS), REFUSED[message](evaluate))


def test_a_revision_cannot_go_back_to_auto():
    with pytest.raises(ComparisonError, match="auto"):
        generated().at(confidence="auto")


def two_models(labels):
    guesses = {"tight": BOX, "wide": (10, 10, 60, 40)}
    return [
        detviz.evaluate(*draw([(1, "cat", labels)], [(1, "cat", box, 0.9)]), model=name, confidence=0.5)
        for name, box in guesses.items()
    ]


@pytest.mark.parametrize("gather", [list, detviz.compare])
def test_whether_a_ranking_survives(gather):
    flipped = detviz.compare_revisions(gather(two_models(BOX)), gather(two_models((10, 10, 60, 40))[::-1]))
    assert not flipped.ranking_survives
    assert flipped.ranking["revised_rank"].to_dict() == {"wide": 1, "tight": 2}
    assert flipped.ranking["original_rank"].to_dict() == {"wide": 2, "tight": 1}
    assert flipped.summary["change"]["map"] == pytest.approx(-0.6)
    assert flipped.for_model("wide").summary["change"]["map"] == pytest.approx(0.6)
    assert detviz.compare_revisions(
        gather(two_models(BOX)), gather(two_models((11, 10, 40, 40)))
    ).ranking_survives


def test_both_sides_need_the_same_models():
    with pytest.raises(ComparisonError, match="the revised has 'tight'"):
        detviz.compare_revisions(two_models(BOX), two_models(BOX)[:1])
