"""Appearance without a model: the measures, and the weak slices that they name."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import detviz
from detviz.analysis.rows import object_rows
from detviz.appearance.measures import measures_of
from detviz.appearance.stored import MEASURES
from detviz.results.sharing import shareable
from tests.appearance.yards import SPOILERS, yards

WHOLE = np.array([[0.0, 0, 1, 1]])


@pytest.fixture(scope="module")
def blurred():
    return yards(spoil="sharpness").with_appearance()


def measure(pixels, boxes=WHOLE):
    picture = Image.fromarray(np.clip(pixels, 0, 255).round().astype(np.uint8)).convert("RGB")
    return pd.DataFrame(measures_of(picture, boxes), columns=MEASURES)


def test_known_pictures_have_known_measures():
    flat = measure(np.full((64, 64, 3), (255, 0, 0))).iloc[0]
    assert flat[["brightness", "contrast", "noise", "saturation"]].tolist() == pytest.approx(
        [0.299, 0, 0, 1], abs=0.002
    )
    assert measure(np.tile(np.arange(256) // 128 * 200, (64, 1)))["sharpness"][0] == pytest.approx(1)
    assert measure(np.tile(np.arange(256), (64, 1)))["sharpness"][0] == pytest.approx(0, abs=0.02)
    assert measure(np.random.default_rng(0).normal(128, 10, (256, 256)))["noise"][0] == pytest.approx(
        10, 0.25
    )


def test_a_box_is_measured_where_it_is():
    pixels = np.zeros((40, 80))
    pixels[:, 40:] = 255
    boxes = np.array([[0, 0, 0.5, 1], [0.5, 0, 2, 1], [0.999, 0.999, 1, 1], [2, 2, 3, 3]])
    assert measure(pixels, boxes)["brightness"].tolist() == pytest.approx([0, 1, 1, np.nan], nan_ok=True)
    assert measure(np.full((1, 1), 51))["brightness"][0] == pytest.approx(0.2)


@pytest.mark.parametrize("cause", SPOILERS)
def test_the_cause_is_named_and_its_filter_opens_its_objects(cause):
    report = yards(spoil=cause).with_appearance()
    top = report.weak_slices().iloc[0]
    assert cause in top["slice"]
    opened = object_rows(report.view).where(top["where"]).frame()
    assert (len(opened), (opened["outcome"] == "fn").sum()) == (top["support"], top["fn"])


def test_each_image_has_its_measures(blurred):
    sharpness = blurred.per_image["image_sharpness"]
    assert sharpness[::4].max() < sharpness.drop(sharpness.index[::4]).min()
    assert sharpness[blurred.objects["image_id"]].tolist() == blurred.objects["image_sharpness"].tolist()


def test_nothing_is_named_where_nothing_is_wrong_and_no_score_changes():
    plain = yards()
    report = plain.with_appearance()
    assert report.weak_slices().empty
    pd.testing.assert_series_equal(report.summary, plain.summary)
    assert "brightness" not in plain.objects


@pytest.mark.parametrize("name", ["sharpness", "image_sharpness"])
def test_breakdowns_take_the_measures(blurred, name):
    table = blurred.breakdown(name)
    assert table["support"].sum() == 480
    assert table["recall"].iloc[0] < 0.4 < 0.7 < table["recall"].iloc[-1]


def test_it_survives_saving_and_sharing(blurred, tmp_path):
    for kept in (detviz.load(blurred.save(tmp_path / "report.detviz")), shareable(blurred)):
        pd.testing.assert_frame_equal(kept.objects, blurred.objects)
        pd.testing.assert_frame_equal(kept.weak_slices(), blurred.weak_slices())


def test_a_stated_field_of_the_same_name_is_kept_and_stays_private():
    report = yards(images=8, brightness=lambda n: f"secret {n % 2}").with_appearance()
    assert report.objects["field_brightness"][0] == "secret 0"
    assert report.breakdown("field_brightness")["support"].tolist() == [16, 16]
    assert "field_brightness" not in shareable(report).objects
    assert "brightness" in shareable(report).objects


def test_unreadable_images_are_counted_and_no_images_is_an_error(tmp_path):
    images = [{"id": n, "file_name": f"{n}.png", "width": 32, "height": 32} for n in (1, 2)]
    labels = [{"id": n, "image_id": n, "category_id": 1, "bbox": [4, 4, 20, 20]} for n in (1, 2)]
    truth = {"images": images, "annotations": labels, "categories": [{"id": 1, "name": "box"}]}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    Image.new("RGB", (64, 64), "white").save(tmp_path / "1.png")
    (tmp_path / "2.png").write_bytes(b"damaged")
    found = [labels[0] | {"score": 0.9}]
    report = detviz.evaluate(truth, found, images=tmp_path).with_appearance().with_appearance()
    for each in (report, detviz.load(report.save(tmp_path / "report.detviz"))):
        assert each.objects["brightness"].tolist() == pytest.approx([1, np.nan], nan_ok=True)
        assert sum("not measured on 1 of 2 images" in notice for notice in each.notices) == 1
    assert report.to_html(tmp_path / "report.html").exists()
    with pytest.raises(detviz.InputError, match="images="):
        detviz.evaluate(truth, found).with_appearance()


@pytest.mark.slow
def test_size_does_not_explain_the_measures_of_photographs(real_data):
    folder = real_data / "coco-val2017-150"
    predictions = min((folder / "predictions").glob("*.json*"))
    report = detviz.evaluate(folder / "instances.json", predictions, images=folder / "images")
    objects = report.with_appearance().objects
    area = objects.eval("(x2 - x1) * (y2 - y1)")
    assert objects[list(MEASURES)].rank().corrwith(area.rank()).abs().max() < 0.15
