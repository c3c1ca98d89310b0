"""`ignore=` and `merge_classes=` give what editing the files by hand gives."""

import copy

import pandas as pd
import pytest

import detviz
from detviz import InputError
from tests.scenes import draw, scene

BOX, FAR = (10, 10, 50, 50), (200, 200, 50, 50)


@pytest.mark.parametrize(
    "rule",
    [
        "height < 55 or (occlusion > 1 and class != 'class 1')",
        lambda table: (table.height < 55) | ((table.occlusion > 1) & (table["class"] != "class 1")),
    ],
)
def test_ignored_objects_are_crowds(rule):
    truth, predictions = scene(3)
    names = {category["id"]: category["name"] for category in truth["categories"]}
    for number, row in enumerate(truth["annotations"]):
        row |= {"occlusion": number % 4} if number % 7 else {}
    edited = copy.deepcopy(truth)
    for row in edited["annotations"]:
        is_hidden = row.get("occlusion", 0) > 1 and names[row["category_id"]] != "class 1"
        row["iscrowd"] = int(row["iscrowd"] or row["bbox"][3] < 55 or is_hidden)
    report, expected = detviz.evaluate(truth, predictions, ignore=rule), detviz.evaluate(edited, predictions)
    assert (
        0 < report.per_class["support"].sum() < detviz.evaluate(truth, predictions).per_class["support"].sum()
    )
    pd.testing.assert_frame_equal(report.per_class, expected.per_class)
    pd.testing.assert_series_equal(report.coco_stats, expected.coco_stats)


@pytest.mark.parametrize(
    ("rule", "message"), [("hieght < 5", r"hieght.*'height'"), ("height", "True or False"), (3, "ignore")]
)
def test_a_rule_that_fails_lists_the_columns(rule, message):
    with pytest.raises(InputError, match=message):
        detviz.evaluate(*scene(3), ignore=rule)


def test_a_dont_care_region_excuses_every_class_and_is_none():
    truth, predictions = draw(
        [(1, "DontCare", (190, 190, 99, 99)), (1, "car", BOX), (1, "bus", (90, 10, 50, 50))],
        [(1, "car", FAR, 0.9), (1, "bus", FAR, 0.9), (1, "car", BOX, 0.5)],
        classes=("DontCare", "car", "bus"),
    )
    truth["annotations"][0] |= {"iscrowd": 1, "dont_care": True}
    report = detviz.evaluate(truth, predictions, confidence=0)
    assert sorted(report.per_class.index) == ["bus", "car"]
    assert report.summary[["tp", "fp", "fn"]].tolist() == [1, 0, 1]
    assert detviz.evaluate(truth, predictions, classes=["car"]).summary["map"] == 1


@pytest.fixture
def traffic():
    truth, predictions = draw(
        [(1, "car", BOX), (1, "bus", FAR), (2, "dog", BOX), (2, "car", FAR)],
        [(1, "bus", BOX, 0.9), (1, "bus", FAR, 0.8), (2, "dog", BOX, 0.7), (2, "dog", FAR, 0.6)],
        images=2,
        classes=("car", "dog", "bus"),
    )
    for category in truth["categories"]:
        category["supercategory"] = "none" if category["name"] == "dog" else "vehicle"
    return truth, predictions


@pytest.mark.parametrize("groups", ["supercategory", {"vehicle": ["car", "bus"]}])
def test_merged_classes_are_one_on_both_sides(traffic, groups):
    report = detviz.evaluate(*traffic, merge_classes=groups, confidence=0)
    assert report.per_class[["tp", "fp", "fn"]].T.to_dict("list") == {"vehicle": [2, 0, 1], "dog": [1, 1, 0]}
    assert detviz.evaluate(*traffic, merge_classes=groups, classes=["vehicle"]).summary["tp"] == 2


def test_a_model_may_predict_the_group_itself():
    truth, _ = draw(
        [(image, name, box) for image in range(1, 9) for name, box in (("car", BOX), ("bus", FAR))],
        images=8,
        classes=("car", "bus"),
    )
    found = [
        {"image_id": row["image_id"], "bbox": row["bbox"], "label": "vehicle", "score": 0.9}
        for row in truth["annotations"]
    ]
    report = detviz.evaluate(truth, pd.DataFrame(found), merge_classes={"vehicle": ["car", "bus"]})
    assert report.per_class["ap"].to_dict() == {"vehicle": 1}


def test_the_share_of_classification_errors_within_a_supercategory(traffic):
    assert detviz.evaluate(*traffic).errors_within_supercategory == 0.5


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"a": ["car"], "b": ["car"]}, "both 'a' and 'b'"),
        ({"a": ["cra"]}, "Did you mean 'car'"),
        (["car"], "supercategory"),
    ],
)
def test_groups_that_make_no_sense_are_refused(traffic, groups, message):
    with pytest.raises(InputError, match=message):
        detviz.evaluate(*traffic, merge_classes=groups)
