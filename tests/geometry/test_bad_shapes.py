"""A shape that cannot be scored is refused with its file and row, before pycocotools sees it."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import detviz
from tests.geometry.scenes import as_rle, mask_scene, pose_scene, square
from tests.scenes import HEIGHT, WIDTH, scene

GOOD = as_rle(square(10, 10, 50))
OPTIONS = {"images": 2, "empty_images": False}


def evaluate_files(folder, sides, **options):
    paths = [folder / "truth.json", folder / "model.json"]
    for path, side in zip(paths, sides, strict=True):
        path.write_text(json.dumps(side))
    return detviz.evaluate(*paths, **options)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (None, "segmentation is missing"),
        ("a cat", "give polygons as"),
        ([[1, 2, 3, 4, 5, 6, 7]], "7 numbers are not pairs"),
        ([[1, 2, 3, 4, 5, float("nan")]], "finite number"),
        ([[1, 2, 3, 4, 5, "six"]], "finite number"),
        ([[0, 0, 1e9, 0, 5, 1e12]], "in its image's pixels"),
        ([{"x": 1}], "give polygons as"),
        ({"counts": GOOD["counts"]}, "size is missing"),
        ({"size": [HEIGHT, WIDTH]}, "counts is missing"),
        (GOOD | {"size": [0, 0]}, "height, width"),
        (GOOD | {"size": [10**6, 10**6]}, "at most"),
        (GOOD | {"size": [WIDTH, HEIGHT]}, r"has the \[height, width\] \[480, 640\]"),
        (as_rle(square(1, 1, 9), 28, 28), r"size is \[28, 28\]"),
        (GOOD | {"counts": GOOD["counts"][:20]}, "runs cover"),
        (GOOD | {"counts": ""}, "runs cover 0 pixels"),
        (GOOD | {"counts": str(GOOD["counts"].encode())}, "not run lengths"),
        (GOOD | {"counts": GOOD["counts"] + "P"}, "not run lengths"),
        (GOOD | {"counts": "é"}, "not run lengths"),
        (GOOD | {"counts": [5, 10]}, "runs cover 15 pixels"),
        (GOOD | {"counts": [-5, HEIGHT * WIDTH + 5]}, "not run lengths"),
    ],
)
@pytest.mark.parametrize("place", ["truth.json, annotation 2", "model.json, entry 2"])
def test_bad_masks(mask, message, place, tmp_path):
    truth, predictions = mask_scene(1, boxes="absent" if "counts" in str(mask) else "true", **OPTIONS)
    (truth["annotations"] if "truth" in place else predictions)[1]["segmentation"] = mask
    with pytest.raises(detviz.InputError, match=f"{place}: .*{message}"):
        evaluate_files(tmp_path, (truth, predictions), geometry="mask")


@given(st.integers(0, len(GOOD["counts"])), st.text("0123456789:;<=>?@AOP`o~", max_size=9), st.integers(0, 3))
def test_damaged_run_lengths_are_refused_or_scored(at, inserted, removed):
    truth, predictions = mask_scene(1, **OPTIONS)
    predictions[0]["segmentation"] = GOOD | {
        "counts": GOOD["counts"][:at] + inserted + GOOD["counts"][at + removed :]
    }
    with suppress(detviz.InputError):
        assert detviz.evaluate(truth, predictions, geometry="mask").detections["iou"].max() <= 1


def test_a_label_needs_its_outline_but_a_model_may_draw_nothing():
    truth, predictions = mask_scene(1, **OPTIONS)
    predictions[0]["segmentation"] = []
    notices = detviz.evaluate(truth, predictions, geometry="mask").notices
    assert "1 masks are empty and match nothing, such as predictions, entry 1." in notices
    with pytest.raises(detviz.InputError, match="entry 1: the segmentation is missing"):
        detviz.evaluate(truth, [p | {"segmentation": []} for p in predictions], geometry="mask")
    truth["annotations"][2]["segmentation"] = []
    with pytest.raises(detviz.InputError, match="annotation 3: the segmentation is missing"):
        detviz.evaluate(truth, predictions, geometry="mask")


@pytest.mark.parametrize(("geometry", "make"), [("mask", mask_scene), ("keypoints", pose_scene)])
def test_boxes_alone_are_refused_and_no_predictions_score_zero(geometry, make):
    truth, boxes = make(1).truth, scene(1).predictions
    array = np.array([[p["image_id"], *p["bbox"], p["score"], p["category_id"]] for p in boxes])
    for predictions in (boxes, pd.DataFrame(boxes), array, detviz.Dataset.read(boxes)):
        with pytest.raises(detviz.InputError, match="geometry="):
            detviz.evaluate(truth, predictions, geometry=geometry)
    with pytest.raises(detviz.InputError, match="input_size moves boxes only"):
        detviz.evaluate(*make(1), geometry=geometry, input_size=640)
    assert detviz.evaluate(truth, [], geometry=geometry).summary["map"] == 0


@pytest.mark.parametrize(("geometry", "make"), [("mask", mask_scene), ("keypoints", pose_scene)])
def test_the_doctor_still_notices_shifted_classes(geometry, make):
    truth, predictions = make(1, images=40)
    with pytest.raises(detviz.InputError, match=r'class_map="\+1"'):
        detviz.evaluate(
            truth, [p | {"category_id": p["category_id"] - 1} for p in predictions], geometry=geometry
        )


@pytest.mark.parametrize(
    ("keypoints", "message"),
    [
        (None, "keypoint list is missing"),
        ([1.0] * 34, "x, y and visibility"),
        ([1.0] * 48, "number of keypoints is 16; the others have 17"),
        ([float("nan"), 1, 2] * 17, "keypoint 1 .* finite"),
        (["left"] * 51, "x, y and visibility"),
    ],
)
@pytest.mark.parametrize("place", ["truth.json, annotation 2", "model.json, entry 2"])
def test_bad_keypoints(keypoints, message, place, tmp_path):
    truth, predictions = pose_scene(1, **OPTIONS)
    (truth["annotations"] if "truth" in place else predictions)[1] |= {
        "keypoints": keypoints,
        "num_keypoints": 17,
    }
    with pytest.raises(detviz.InputError, match=f"{place}: .*{message}"):
        evaluate_files(tmp_path, (truth, predictions), geometry="keypoints")


@pytest.mark.parametrize(
    ("sigmas", "message"),
    [
        (None, "have 5 keypoints.*keypoint_sigmas= with 5 numbers"),
        ([0.1] * 4, "has 4 numbers, but the objects have 5"),
        ([0.1, 0.1, 0, 0.1, 0.1], "above 0"),
        (0.1, "one number .* for each keypoint"),
    ],
)
def test_sigmas(sigmas, message):
    with pytest.raises(detviz.InputError, match=message):
        detviz.evaluate(*pose_scene(1, joints=5), geometry="keypoints", keypoint_sigmas=sigmas)


def test_both_sides_need_the_same_joints():
    with pytest.raises(detviz.InputError, match="17 keypoints per object and predictions has 5"):
        detviz.evaluate(pose_scene(1).truth, pose_scene(1, joints=5).predictions, geometry="keypoints")
    with pytest.raises(detviz.InputError, match='needs geometry="keypoints"'):
        detviz.evaluate(*scene(1), keypoint_sigmas=[0.1])
