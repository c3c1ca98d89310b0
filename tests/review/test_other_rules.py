"""A review rescores as evaluating its export does, under every protocol, option and geometry."""

import json

import numpy as np
import pandas as pd
import pytest

import detviz
from detviz.review import Review
from tests.geometry.test_oriented import SHIPS, corners_of, spelt, text_files
from tests.scenes import scene


def assert_scores_as_its_export(review, path, predictions, **options):
    exported = detviz.evaluate(review.export(path), predictions, confidence=0.3, **options)
    revised = review.compare().revised
    columns = ["ap", "tp", "fp", "fn"]
    pd.testing.assert_frame_equal(revised.per_class[columns], exported.per_class[columns], check_like=True)
    return revised


@pytest.mark.parametrize(
    "options",
    [
        {"protocol": "voc07"},
        {"protocol": "openimages"},
        {"ignore": "height < 30"},
        {"merge_classes": {"both": ["class 1", "class 2"]}},
        {"geometry": "oriented"},
    ],
)
def test_edits_are_scored_by_the_reports_rules(options, tmp_path):
    truth, predictions = scene(2, ties=False)
    truth["categories"][1]["supercategory"] = truth["categories"][0]["name"]
    truth["annotations"][-1] |= {"iscrowd": 1, "dont_care": True}
    for number, row in enumerate(truth["annotations"] + predictions if "geometry" in options else ()):
        x, y, width, height = row["bbox"]
        row["obb"] = [x + width / 2, y + height / 2, width, height, number % 3 / 9]
    (labels := tmp_path / "labels.json").write_text(json.dumps(truth))
    report = detviz.evaluate(labels, predictions, confidence=0.3, **options)
    review, found = Review(report, tmp_path / "journal.jsonl"), report.objects.query("outcome == 'tp'")
    found = found.drop_duplicates("annotation_id")
    review.delete(found["annotation_id"].iloc[0])
    review.relabel(found["annotation_id"].iloc[1], "class 0")
    review.adopt(
        report.detections.query("outcome == 'fp' and y2 - y1 > 60 and `class` == 'class 0'").index[0]
    )
    revised = assert_scores_as_its_export(review, tmp_path / "edited.json", predictions, **options)
    assert revised.summary["map"] != report.summary["map"]


@pytest.mark.parametrize("export", ["edited.json", "yolo"])
def test_an_adopted_rotated_box_stays_rotated(export, tmp_path):
    from PIL import Image

    first, second = corners_of(SHIPS)
    labels = text_files(tmp_path, "labelTxt/port.txt", [f"{spelt(first)} ship 0"])
    found = text_files(tmp_path, "found/Task1_ship.txt", [f"port 0.9 {spelt(c)}" for c in (first, second)])
    (tmp_path / "images").mkdir()
    Image.new("RGB", (640, 480)).save(tmp_path / "images" / "port.png")
    review = Review(detviz.evaluate(labels, found, confidence=0.3), tmp_path / "journal.jsonl")
    review.adopt(1)
    path = review.export(tmp_path / export, format="yolo" if export == "yolo" else None)
    for report in (review.compare().revised, detviz.evaluate(path, found)):
        assert report.data.geometry.name == "oriented"
        np.testing.assert_allclose(report.detections["iou"], [1, 1])
