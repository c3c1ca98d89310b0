import json

import numpy as np
import pytest
from PIL import Image

import detviz
from detviz.geometry.box_formats import rotated
from detviz.geometry.mask_parsing import encoded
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


def shaped(kind):
    """Two objects, and a prediction that nearly fits each."""
    ring = np.zeros((100, 200), bool)
    ring[10:60, 10:70], ring[25:45, 30:50], ring[70:90, 80:95] = True, False, True

    def shapes(shift):
        corners = [rotated([20 + shift + x, 20, 70 + shift + x, 50], 30 + x, [45 + x, 35]) for x in (0, 100)]
        parts = [[110 + shift, 10, 150, 10, 150, 50], [160, 60, 190, 60, 190, 90 + shift, 160, 90]]
        return {
            "mask": [{"segmentation": each} for each in (encoded(np.roll(ring, shift)), parts)],
            "rectangle": [{"poly": each.ravel().tolist()} for each in corners],
            "quadrilateral": [{"poly": (each + np.eye(4, 2) * 3).ravel().tolist()} for each in corners],
            "keypoints": [{"keypoints": [x + shift, 30, 2, x + 20, 45, 1]} for x in (30, 130)],
        }[kind]

    rows = [
        {"id": 1 + n, "image_id": 1, "category_id": 1, "bbox": [20 + 100 * n, 20, 50, 30]} for n in (0, 1)
    ]
    truth = {
        "images": [{"id": 1, "file_name": "a.png", "width": 200, "height": 100}],
        "categories": [{"id": 1, "name": "ship"}],
        "annotations": [row | shape for row, shape in zip(rows, shapes(0), strict=True)],
    }
    return truth, [row | shape | {"score": row["id"] / 4} for row, shape in zip(rows, shapes(2), strict=True)]


@pytest.mark.parametrize("format", FORMATS[1:])
@pytest.mark.parametrize("kind", ["mask", "rectangle", "quadrilateral", "keypoints"])
def test_shapes_read_back(kind, format, tmp_path):
    (tmp_path / "images").mkdir()
    Image.new("RGB", (200, 100)).save(tmp_path / "images/a.png")
    options = {"geometry": kind if kind in GEOMETRIES else "oriented", "confidence": 0}
    options |= {"keypoint_sigmas": [0.1, 0.1]} if kind == "keypoints" else {}
    truth, predictions = shaped(kind)
    report = detviz.evaluate(truth, predictions, images=tmp_path / "images", **options)
    if kind == "keypoints" and format != "yolo":
        with pytest.raises(detviz.InputError, match='Pass format="coco"'):
            report.export([1], tmp_path / "out", format)
        return
    exported = report.export([1], tmp_path / "out", format)
    assert "outline" not in " ".join(exported.notices)
    # Tracing a mask's pixels moves its edge by up to half of one.
    close = {"abs": 0.02 if kind == "mask" else 1e-6}
    back = detviz.evaluate(exported, exported.predictions, **options)
    assert back.summary["tp"] == 2
    assert back.summary["mean_iou"] == pytest.approx(report.summary["mean_iou"], **close)
    assert back.detections["score"].tolist() == [0.5, 0.25]
    perfect = [label | {"score": 1, "image_id": "a.png"} for label in truth["annotations"]]
    on_the_originals = detviz.evaluate(exported, perfect, class_map={1: "ship"}, **options).summary
    assert on_the_originals[["recall", "mean_iou"]].tolist() == pytest.approx([1, 1], **close)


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
