"""A saved scope holds that scope's images only, and scores as it did within the whole."""

import zipfile

import pandas as pd
import pytest

import detviz
from tests.scenes import draw, scene

TABLES = ("summary", "coco_stats", "per_class", "per_image", "errors", "confusion", "miss_reasons")


def assert_saved_scope_scores_alike(scope, path):
    restored = detviz.load(scope.save(path))
    for name in TABLES:
        ours, theirs = (pd.DataFrame(getattr(report, name)) for report in (restored, scope))
        pd.testing.assert_frame_equal(ours, theirs, check_categorical=False, obj=name)
    assert restored.confidence == scope.confidence
    return restored


@pytest.mark.parametrize("confidence", ["auto", 0.3, {"class 1": 0.7}])
@pytest.mark.parametrize("geometry", ["box", "mask"])
def test_a_saved_scope_has_the_scores_that_it_had(tmp_path, confidence, geometry):
    truth, predictions = scene(1, images=20, crowds=False)
    for number, category in enumerate(truth["categories"]):
        category["name"] = f"class {number}"
    for box in [*truth["annotations"], *predictions]:
        x, y, width, height = box["bbox"]
        box["segmentation"] = [[x, y, x + width, y, x + width, y + height, x, y + height]]
    tags = {"third": {image["id"]: image["id"] % 3 for image in truth["images"]}}
    report = detviz.evaluate(truth, predictions, tags=tags, confidence=confidence, geometry=geometry)
    restored = assert_saved_scope_scores_alike(report.scope("third", 1), tmp_path / "scope.detviz")
    assert len(restored.within(None).per_image) == len(restored.per_image) < len(report.per_image)


def test_a_cap_that_another_scope_lifted_stays_lifted(tmp_path):
    boxes = [(n % 20 * 12, n // 20 * 12, 10, 10) for n in range(120)]
    objects = [*((1, "cat", box) for box in boxes), (2, "cat", boxes[-1])]
    predictions = [(2, "cat", box, 1 - n / 200) for n, box in enumerate(boxes)]
    report = detviz.evaluate(
        *draw(objects, predictions, images=2), tags={"site": {1: "a", 2: "b"}}, box_format="xywh"
    )
    assert (
        assert_saved_scope_scores_alike(report.scope("site", "b"), tmp_path / "b.detviz").summary["tp"] == 1
    )


def test_a_saved_scope_names_nothing_of_the_other_images(tmp_path):
    boxes = pd.DataFrame({"file_name": ["ours.jpg", "SECRET.jpg", "SECRET-too.jpg"], "label": "cat"})
    boxes = boxes.assign(xmin=1, ymin=1, xmax=9, ymax=9, image_width=20, image_height=20)
    truth = boxes[:2].assign(client=["us", "SECRET client"], note=["", "SECRET note"])
    report = detviz.evaluate(truth, boxes.assign(score=0.5), split_by="client")
    assert "SECRET" in " ".join(report.notices)
    with zipfile.ZipFile(report.scope("client", "us").save(tmp_path / "us.detviz")) as archive:
        held = b"".join(map(archive.read, archive.namelist()))
    assert b"ours.jpg" in held
    assert b"SECRET" not in held
