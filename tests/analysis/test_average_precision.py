import json

import numpy as np
import pytest

import detviz
from detviz.analysis.ratios import mean_of_defined
from tests.analysis.oracles import assert_close, pycocotools, undefined_as_nan
from tests.scenes import HEIGHT, WIDTH, Scene, draw, scene

COCO_FILES = (
    "blood-cells-revision-27", "coco-val2017-150", "coco-val2017-400", "cocoapi-val2014-100",
    "roboflow-masks-test", "voc-100-formats", "voc-toy-cats",
)  # fmt: skip
BOX = [10, 10, 50, 50]


@pytest.mark.parametrize("name", COCO_FILES)
def test_coco_stats_of_public_data(real_data, name):
    folder = real_data / name
    pairs = [
        p for p in json.loads((folder / "expected.json").read_bytes())["pairs"] if p["iou_type"] == "bbox"
    ]
    assert pairs
    for pair in pairs:
        # Stating the format makes detviz score the file with swapped axes as it stands, as pycocotools does.
        literal = {"box_format": "xywh"} if "wrong-box-order" in pair["predictions"] else {}
        stats = detviz.evaluate(folder / pair["gt"], folder / pair["predictions"], **literal).coco_stats
        expected = pair.get("stats_with_annotation_ids_renumbered_from_1", pair["stats"])
        assert_close(stats, undefined_as_nan(list(expected.values())))


@pytest.mark.parametrize("seed", range(25))
def test_agrees_with_pycocotools(seed):
    data = scene(seed, ties=seed % 5 > 0, classes=1 + seed % 4, objects=6 if seed % 6 else 45)
    report, reference = detviz.evaluate(*data), pycocotools(data)
    precision = undefined_as_nan(reference.eval["precision"][..., 0, -1])
    assert_close(report.coco_stats, undefined_as_nan(reference.stats))
    assert_close(report.summary[["map", "ap50", "ap75"]], reference.stats[:3])
    assert_close(report.per_class["ap"], precision.mean(axis=(0, 1)))
    assert_close(report.pr_curves, precision[0])


@pytest.mark.parametrize("threshold", [0.1, 0.33, 0.9, 1])
def test_ap_at_any_iou(threshold):
    data = scene(3)
    report = detviz.evaluate(*data, iou_threshold=threshold)
    reference = pycocotools(data, iouThrs=np.array([report.view.assignment.iou_threshold]))
    assert_close(report.per_class["ap_at_iou"], reference.eval["precision"][0, ..., 0, -1].mean(axis=0))


@pytest.mark.parametrize("seed", range(5))
def test_relative_size_ap(seed):
    data = scene(seed, images=20, ties=False)
    reference = pycocotools(
        data,
        change_areas=lambda annotation: np.prod(annotation["bbox"][2:]) / (WIDTH * HEIGHT),
        areaRng=[[0, 0.005], [0.005, 0.05], [0.05, 1e10]],
    )
    expected = [
        mean_of_defined(undefined_as_nan(reference.eval["precision"][..., size, -1])) for size in range(3)
    ]
    report = detviz.evaluate(*data)
    assert_close(report.summary[["ap_small", "ap_medium", "ap_large"]], expected)
    assert_close(report.per_size["ap"], expected)


@pytest.mark.parametrize("seed", range(4))
def test_weights_equal_repeated_images(seed):
    data = scene(seed, ties=False)
    weights = np.random.default_rng(seed).integers(0, 4, len(data.truth["images"])).astype(np.int32)

    def repeated(rows, key):
        return [row | {key: 10 * row[key] + copy} for row in rows for copy in range(weights[row[key] - 1])]

    annotations = [a | {"id": n} for n, a in enumerate(repeated(data.truth["annotations"], "image_id"), 1)]
    truth = data.truth | {"images": repeated(data.truth["images"], "id"), "annotations": annotations}
    reference = pycocotools(Scene(truth, repeated(data.predictions, "image_id")))
    scores = detviz.evaluate(*data).view.matching.map_pass().score(weights)
    assert_close(scores.ap, undefined_as_nan(reference.eval["precision"][..., 0, -1]).mean(axis=1).T)


def test_the_default_cap_is_cocos_per_image_and_class():
    clutter = [(1, "cat", [200 + n, 200, 20, 20], 0.9) for n in range(100)]
    data = draw([(1, "cat", BOX), (1, "dog", BOX)], [*clutter, (1, "cat", BOX, 0.5), (1, "dog", BOX, 0.5)])
    report, uncapped = detviz.evaluate(*data), detviz.evaluate(*data, max_detections=None)
    assert_close(report.per_class["ap"], [0, 1])
    assert any("drops 1 of 102" in notice for notice in report.notices)
    assert_close(uncapped.per_class["ap"], [1 / 101, 1])
    for either in (report, uncapped):
        assert_close(either.coco_stats, undefined_as_nan(pycocotools(data).stats))


@pytest.mark.parametrize(("objects", "expected"), [(100, 100 / 101), (101, 101 / 102)])
def test_the_cap_lifts_above_a_hundred_objects_of_a_class(objects, expected):
    labels = [(1, "cat", [n % 20 * 30, n // 20 * 30, 20, 20]) for n in range(objects)]
    data = draw(labels, [(1, "cat", [0, 400, 20, 20], 0.9), *((*label, 0.5) for label in labels)])
    report = detviz.evaluate(*data, confidence=0)
    assert report.summary["tp"] == (99 if objects == 100 else 101)
    assert_close(report.coco_stats, undefined_as_nan(pycocotools(data).stats))
    assert_close(detviz.evaluate(*data, max_detections=None).summary["map"], expected)


@pytest.mark.parametrize("cap", [1, 4])
def test_a_cap_equals_keeping_each_images_best(cap):
    data = scene(5)
    ranked = sorted(data.predictions, key=lambda prediction: -prediction["score"])
    best = [p for image in range(1, 13) for p in [p for p in ranked if p["image_id"] == image][:cap]]
    capped, cut = detviz.evaluate(*data, max_detections=cap), detviz.evaluate(data.truth, best)
    for name in ("summary", "per_class", "errors", "confusion", "iou_curve", "reliability", "per_size"):
        assert_close(getattr(capped, name), getattr(cut, name))
    assert_close(capped.coco_stats, pycocotools(data).stats)


@pytest.mark.parametrize("ids", [(0, 1, 2), (7, 7, 8)])
def test_pycocotools_quirks_of_ids_and_ignore_are_not_copied(ids):
    labels = [(1, "cat", [100 * n, 0, 50, 50]) for n in range(3)]
    data = draw(labels, [(*label, 0.9) for label in labels[:2]])
    for annotation, number in zip(data.truth["annotations"], ids, strict=True):
        annotation["id"] = number
    data.truth["annotations"][2]["ignore"] = 1
    assert detviz.evaluate(*data).summary[["map", "tp", "fp", "fn"]].tolist() == [1, 2, 0, 0]
