import warnings

import hotcoco
import pytest

import detviz
from tests.analysis.oracles import assert_close
from tests.scenes import draw, scene

TIDE_NAMES = ("Cls", "Loc", "Both", "Dupe", "Bkg", "Miss")


def tidy_scene(seed):
    return scene(seed, images=25, ties=False, crowds=False)


@pytest.mark.parametrize("threshold", [0.5, 0.75])
@pytest.mark.parametrize("seed", range(6))
def test_counts_and_gains_agree_with_hotcoco(seed, threshold):
    data = tidy_scene(seed)
    truth = hotcoco.COCO(data.truth)
    evaluation = hotcoco.COCOeval(truth, truth.load_res(data.predictions), "bbox")
    evaluation.evaluate()
    expected = evaluation.tide_errors(pos_thr=threshold)
    errors = detviz.evaluate(*data, error_order="tide", iou_threshold=threshold).errors
    assert errors["count"].tolist() == [expected["counts"][name] for name in TIDE_NAMES]
    assert_close(errors["ap_gain"][:5], [expected["delta_ap"][name] for name in TIDE_NAMES[:5]])


@pytest.mark.parametrize("seed", range(6))
def test_counts_agree_with_tidecv(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of its plotting libraries
        import tidecv

    data, truth, predictions = tidy_scene(seed), tidecv.Data("truth"), tidecv.Data("predictions")
    for image in data.truth["images"]:
        truth.add_image(image["id"], image["file_name"])
    for a in data.truth["annotations"]:
        truth.add_ground_truth(a["image_id"], a["category_id"], a["bbox"])
    for p in data.predictions:
        predictions.add_detection(p["image_id"], p["category_id"], p["score"], p["bbox"])
    run = tidecv.TIDE().evaluate(truth, predictions, mode=tidecv.TIDE.BOX)
    expected = {kind.short_name: len(found) for kind, found in run.error_dict.items()}
    counts = detviz.evaluate(*data, error_order="tide").errors["count"]
    assert counts.tolist() == [expected[name] for name in TIDE_NAMES]


@pytest.mark.parametrize("seed", range(8))
def test_fixing_everything_reaches_full_ap(seed):
    report = detviz.evaluate(*scene(seed), iou_threshold=0.3 + seed / 20)
    assert_close(report.summary["ap_at_iou"] + report.errors["cumulative_ap_gain"].iloc[-1], 1)
    assert (report.errors["ap_gain"][:5] >= -1e-12).all()


@pytest.mark.parametrize(
    ("order", "kind"), [("classification_first", "classification"), ("tide", "localization")]
)
def test_the_order_decides_a_box_that_is_on_another_class_and_near_its_own(order, kind):
    data = draw(
        [(1, "cat", [0, 0, 100, 100]), (1, "dog", [60, 0, 100, 100])], [(1, "dog", [0, 0, 100, 100], 0.9)]
    )
    report = detviz.evaluate(*data, error_order=order)
    assert report.detections["reason"].tolist() == [kind]
    assert report.errors.loc[kind, "ap_gain"] == 0.5
    assert report.errors.loc["missed", "count"] == 1


def test_fixing_misses_shrinks_the_object_count():
    boxes = [[100 * n, 0, 50, 50] for n in range(3)]
    data = draw(
        [(1, "cat", boxes[0]), (1, "cat", boxes[1]), (1, "dog", boxes[2])], [(1, "cat", boxes[0], 0.9)]
    )
    assert_close(detviz.evaluate(*data).errors.loc["missed", "ap_gain"], 1 - 51 / 101 / 2)
