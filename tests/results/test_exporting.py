import json

import numpy as np
import pytest
from PIL import Image

import detviz
from tests.results.samples import GEOMETRIES, sample
from tests.scenes import HEIGHT, WIDTH, scene

FORMATS = ("coco", "yolo", "cvat", "label_studio")
CORNERS = ["x1", "y1", "x2", "y2"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    truth, predictions = scene(2, ties=False, crowds=False)
    truth["categories"][0]["name"] = 'a <b> & "é"'
    (folder / "images").mkdir()
    for image in truth["images"]:
        Image.new("RGB", (WIDTH, HEIGHT)).save(folder / "images" / image["file_name"])
    (folder / "truth.json").write_text(json.dumps(truth))
    return detviz.evaluate(folder / "truth.json", predictions, images=folder / "images", confidence=0.3)


def assert_same(read, wanted, numbers):
    read, wanted = (rows.astype({"class": str}).round(4).sort_values(numbers) for rows in (read, wanted))
    assert read[["class", "outcome"]].to_numpy().tolist() == wanted[["class", "outcome"]].to_numpy().tolist()
    np.testing.assert_allclose(read[numbers], wanted[numbers], atol=2e-4)


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_reads_back_whole(report, format, tmp_path):
    ids = report.per_image.index[:8]
    exported = report.export(report.per_image.loc[ids], tmp_path / "out", format)
    back = detviz.evaluate(exported, exported.predictions, images=tmp_path / "out/images", confidence=0)
    assert len(back.per_image) == len(list((tmp_path / "out/images").iterdir())) == 8
    assert_same(back.objects, report.objects.query("image_id in @ids"), CORNERS)
    assert_same(
        back.detections, report.detections.query("image_id in @ids and score >= 0.3"), ["score", *CORNERS]
    )


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_coco_keeps_shapes_crowds_and_ids(geometry, tmp_path):
    report = sample(geometry).at(confidence=0)
    exported = report.export(report.per_image, tmp_path / "set.json")
    sigmas = report.data.geometry.options().get("keypoint_sigmas")
    back = detviz.evaluate(exported, exported.predictions, geometry=geometry, keypoint_sigmas=sigmas)
    assert back.coco_stats.tolist() == pytest.approx(report.coco_stats.tolist(), nan_ok=True)
    assert back.objects["annotation_id"].tolist() == report.objects["annotation_id"].tolist()


def test_nothing_is_overwritten_unasked_and_no_input_ever(report, tmp_path):
    report.export([1], tmp_path / "out")
    with pytest.raises(detviz.InputError, match="overwrite"):
        report.export([1], tmp_path / "out")
    report.export([1, 2], tmp_path / "out", overwrite=True)
    truth = report.data.truth_source.path
    for place in (truth, truth.parent, truth.parent / "images"):
        with pytest.raises(detviz.InputError, match="original"):
            report.export([1], place, overwrite=True)
    with pytest.raises(detviz.InputError, match="no rows"):
        report.export(report.objects.head(0), tmp_path / "none")
