"""Masks and keypoints score as they do in pycocotools."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose
from pycocotools import mask as coco_mask

import detviz
from detviz.engine.runs import pixels_within
from detviz.geometry import MASK
from detviz.geometry.mask_parsing import encoded
from tests.geometry.scenes import loaded, mask_scene, pose_scene, reference_stats

SEEDS = st.integers(0, 10_000)
GEOMETRY = {"segm": "mask", "keypoints": "keypoints"}


def assert_agrees(scene, kind, sigmas=None):
    report = detviz.evaluate(*scene, geometry=GEOMETRY[kind], keypoint_sigmas=sigmas, class_map={})
    assert_allclose(report.coco_stats, reference_stats(*scene, kind, sigmas), atol=1e-12, rtol=0)
    return report


@settings(max_examples=20)
@given(
    SEEDS,
    st.sampled_from([("true", False), ("true", True), ("wrong", False), ("wrong", True), ("absent", False)]),
)
def test_masks_agree_whatever_their_boxes_say(seed, form):
    assert_agrees(mask_scene(seed, boxes=form[0], polygons=form[1], images=6), "segm")


def test_masks_agree_in_an_image_of_several_batches():
    scene = mask_scene(3, images=1, objects=900, classes=4)
    assert len(scene.predictions) > 256
    assert assert_agrees(scene, "segm").coco_stats["AP"] > 0


@settings(max_examples=20)
@given(SEEDS, st.booleans(), st.sampled_from([17, 17, 5]))
def test_keypoints_agree(seed, boxes, joints):
    sigmas = None if joints == 17 else np.linspace(0.03, 0.2, joints)
    assert_agrees(pose_scene(seed, boxes=boxes, joints=joints, images=6), "keypoints", sigmas)


def test_keypoints_are_capped_at_twenty():
    scene = pose_scene(1, images=2, objects=18, classes=1, empty_images=False)
    scene = scene._replace(
        predictions=[p | {"score": p["score"] / n} for n in (1, 2, 3) for p in scene.predictions]
    )
    report = assert_agrees(scene, "keypoints")
    assert list(report.coco_stats.index) == "AP AP50 AP75 APm APl AR AR50 AR75 ARm ARl".split()  # noqa: SIM905
    assert report.summary["map"] == pytest.approx(report.coco_stats["AP"])
    assert any("cap of 20 per image and class" in notice for notice in report.notices)


@pytest.mark.parametrize(
    ("kind", "scene"), [("segm", mask_scene(5, boxes="absent")), ("keypoints", pose_scene(5))]
)
def test_pycocotools_own_objects(kind, scene):
    report = detviz.evaluate(*loaded(*scene), geometry=GEOMETRY[kind])
    assert_allclose(report.coco_stats, reference_stats(*scene, kind), atol=1e-12, rtol=0)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_runs_are_read_as_pycocotools_reads_them(pixels):
    rle = encoded(pixels)
    masks = MASK.parse([rle], str)
    assert (masks.area[0], masks.xywh[0].tolist()) == (pixels.sum(), coco_mask.toBbox(rle).tolist())
    x, y, width, height = masks.xywh[0].astype(int)
    assert np.array_equal(masks.pixels(0)[0], pixels[y : y + height, x : x + width])


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_polygons_cover_the_pixels_that_pycocotools_draws(decimals):
    """Rings that cross themselves and each other, leave the image, repeat points and run along the grid."""
    rng, (width, height) = np.random.default_rng(decimals), (37, 29)

    def ring():
        points = rng.uniform(0, 35, 2) + rng.normal(0, rng.choice([0.5, 3, 30]), (rng.integers(3, 12), 2))
        return points.round(decimals).ravel().tolist()

    polygons = [[ring() for _ in range(rng.integers(1, 4))] for _ in range(1000)]
    runs = MASK.parse(polygons, str).runs(np.tile([width, height], (len(polygons), 1)))
    for row, rings in enumerate(polygons):
        drawn = encoded(pixels_within(runs[row], height, [0, 0, width, height]))["counts"]
        assert drawn == coco_mask.merge(coco_mask.frPyObjects(rings, height, width))["counts"].decode(), rings


@pytest.mark.parametrize("name", ["cocoapi-val2014-100", "roboflow-masks-test", "coco-keypoints-4"])
def test_published_pairs(real_data, name):
    folder = real_data / name
    pairs = [
        p for p in json.loads((folder / "expected.json").read_text())["pairs"] if p["iou_type"] != "bbox"
    ]
    assert pairs
    for pair in pairs:
        stats = pair.get("stats_with_annotation_ids_renumbered_from_1", pair["stats"])
        report = detviz.evaluate(
            folder / pair["gt"], folder / pair["predictions"], geometry=GEOMETRY[pair["iou_type"]]
        )
        assert_allclose(report.coco_stats.fillna(-1), list(stats.values()), atol=1e-12, rtol=0)
