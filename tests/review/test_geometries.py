"""Masks and poses are reviewed like boxes, and score as their export does."""

import json

import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as rle_tools

import detviz
from detviz import InputError
from detviz.review import Review
from tests.review.farm import PREDICTIONS, as_yolo, edit, truth
from tests.review.test_widget import call

SIGMAS = {"mask": {}, "keypoints": {"keypoint_sigmas": [0.1] * 3}}


def shaped(record, third):
    """A triangle, both as a mask and as three joints."""
    x, y, width, height = record["bbox"]
    points = [[x, y], [x + width, y], [x, y + height]]
    (rle,) = rle_tools.frPyObjects([np.ravel(points).tolist()], 480, 640)
    mask = {"segmentation": rle | {"counts": rle["counts"].decode()}} if "score" in record else {}
    return record | mask | {"keypoints": [value for point in points for value in (*point, third)]}


PREDICTED = [shaped(one, 0.7) for one in PREDICTIONS]


@pytest.fixture(params=SIGMAS)
def evaluate(request, labels):
    labels.write_text(
        json.dumps(truth() | {"annotations": [shaped(one, 2) for one in truth()["annotations"]]})
    )
    settings = {"geometry": request.param, "confidence": 0.1, **SIGMAS[request.param]}
    return lambda source=labels, **options: detviz.evaluate(source, PREDICTED, **settings, **options)


def assert_scores_as_its_export(review, evaluate, path, **options):
    revised, expected = review.revised(), evaluate(review.export(path), **options)
    pd.testing.assert_series_equal(revised.coco_stats, expected.coco_stats)
    pd.testing.assert_frame_equal(revised.objects, expected.objects, check_like=True)


@pytest.mark.parametrize("options", [{}, {"classes": ["cat"]}], ids=str)
def test_adopting_relabelling_and_deleting(evaluate, tmp_path, options):
    review = Review(evaluate(**options))
    row = {score: row for row, score in review.report.detections["score"].items()}
    assert [review.adopt(row[0.7]), review.adopt(row[0.9])] == [16, 11]
    review.relabel(13, "cat")
    review.delete(14)
    assert_scores_as_its_export(review, evaluate, tmp_path / "fixed.json", **options)
    assert review.revised().objects.set_index("annotation_id").loc[[11, 16], "iou"].tolist() == [1, 1]
    assert review.compare().label_counts["moved"] == 1
    with pytest.raises(InputError, match="Only boxes are drawn by hand"):
        review.move(11, (1, 1, 9, 9))


def test_edits_to_the_boxes_show_in_every_geometry(evaluate, labels, tmp_path):
    edit(Review(detviz.evaluate(labels, PREDICTED)))
    review = Review(evaluate())
    assert (len(review.operations), len(review.conflicts)) == (4, 0)
    assert_scores_as_its_export(review, evaluate, tmp_path / "fixed.json")


def test_the_editor_is_given_the_shapes(evaluate, labels):
    widget = evaluate(json.loads(labels.read_text())).widget()
    widget.review.adopt(widget.report.detections["score"].eq(0.7).idxmax())
    drawn = widget.report.data.geometry.drawn_as
    for table in ("labels", "edited_objects"):
        shown = call(widget, "rows", query={"table": table}, columns=[drawn], offset=0, limit=None)
        assert [bool(lines) for lines in shown["columns"][drawn]] == [True] * 6
    assert call(widget, "review_status")["has_boxes"] is False


def test_an_adopted_mask_becomes_a_yolo_outline(tmp_path):
    config = as_yolo(tmp_path / "farm")
    (config.parent / "labels/train/yard.txt").write_text("1 .2 .2 .4 .2 .2 .4\n")
    predictions = [PREDICTED[2] | {"image_id": "field", "category_id": 0}]
    options = {"geometry": "mask", "split": "train"}
    review = Review(detviz.evaluate(config, predictions, **options))
    review.adopt(0)
    exported = detviz.evaluate(review.export(tmp_path / "fixed"), predictions, **options)
    assert exported.detections["iou"].item() > 0.95


def test_real_suspects_among_masks_are_accepted_and_rejected(real_data, tmp_path):
    home = real_data / "cocoapi-val2014-100"

    def evaluate(source):
        return detviz.evaluate(source, next(home.glob("*segm*.json")), geometry="mask", confidence=0.1)

    review = Review(evaluate(home / "instances_val2014_100.json"))
    for suspect in review.suspects.groupby("issue", observed=True).head(4).index:
        if review.suspects["verdict"][suspect] == "open":
            (review.reject if suspect % 4 == 3 else review.accept)(suspect)
    assert {"accepted", "rejected"} <= set(review.suspects["verdict"])
    assert_scores_as_its_export(review, evaluate, tmp_path / "fixed.json")
