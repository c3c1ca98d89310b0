import pickle

import numpy as np
import pytest

import detviz
from detviz import Evaluator, InputError
from tests.scenes import scene
from tests.training.batches import assert_same, names_of, per_image

TARGET = {"boxes": np.array([[10.0, 10, 50, 50]]), "labels": np.array([0])}
FOUND = TARGET | {"scores": np.array([0.9])}


def computed(predictions, targets, *names, **options):
    evaluator = Evaluator(*names, **options)
    evaluator.update(predictions, targets)
    return evaluator.compute()


@pytest.mark.parametrize("protocol", ["coco", "voc07"])
@pytest.mark.parametrize("seed", range(6))
def test_any_split_into_ranks_and_batches_equals_the_whole(seed, protocol):
    drawn, rng = scene(seed, images=14), np.random.default_rng(seed)
    drawn.predictions.sort(key=lambda row: row["image_id"])  # VOC ranks ties in this order
    predictions, targets = per_image(drawn)
    order, ranks = [*rng.permutation(14), 0, 5], []  # a sampler pads with repeats
    for rank in range(world := 2 + seed % 3):
        evaluator = Evaluator(names_of(drawn), protocol=protocol)
        for rows in np.array_split(order[rank::world], rng.integers(1, 6)):
            batch = [predictions[row] for row in rows]
            if rng.random() < 0.3:
                batch = [{key: values.tolist() for key, values in image.items()} for image in batch]
            evaluator.update(batch, [targets[row] for row in rows])
        ranks.append(pickle.loads(pickle.dumps(evaluator)))
    for other in ranks[1:]:
        ranks[0].merge(other)
    assert_same(ranks[0].compute(), detviz.evaluate(*drawn, protocol=protocol))


def test_images_without_ids_are_paired_by_place_and_with_ids_by_id():
    drawn = scene(1)
    predictions, targets = per_image(drawn)
    by_id = {target["image_id"]: found for found, target in zip(predictions, targets, strict=True)}
    assert_same(computed(dict(reversed(by_id.items())), targets, names_of(drawn)), detviz.evaluate(*drawn))
    for target in targets:
        del target["image_id"]
    assert_same(computed(predictions, targets, names_of(drawn)), detviz.evaluate(*drawn))


def test_a_batch_is_copied_and_reset_forgets_it():
    evaluator, boxes = Evaluator(["cat", "dog"]), TARGET["boxes"].copy()
    evaluator.update([FOUND | {"boxes": boxes}], [TARGET])
    boxes[:] = 0
    assert evaluator.compute().per_class["tp"].to_dict() == {"cat": 1, "dog": 0}
    evaluator.reset()
    empty = evaluator.compute()
    assert np.isnan(empty.summary["map"])
    assert empty.coco_stats.isna().all()
    assert empty.notices == ["No batch was given, so nothing is scored."]
    assert np.isnan(Evaluator().compute().summary["map"])


@pytest.mark.slow
def test_an_empty_epoch_can_be_recorded_and_shown(tmp_path):
    history = detviz.History(tmp_path / "runs")
    for names in (None, ["cat"]):
        history.record(report := Evaluator(names).compute())
        assert report.to_html(tmp_path / "report.html").exists()
        assert history.objects().shape == (0, 1)


@pytest.mark.parametrize(
    "broken",
    [
        {"boxes": np.full((1, 4), np.nan)},
        {"boxes": np.array([[0, 0, np.inf, 1e30]])},
        {"boxes": np.array([[300.0, 300, 200, 200]])},
        {"boxes": np.full((1, 4), np.nan), "scores": np.array([np.nan])},
        {"boxes": np.zeros((0, 4)), "scores": np.zeros(0), "labels": np.zeros(0, int)},
    ],
)
def test_a_model_that_diverged_scores_nothing(broken):
    report = computed([FOUND | broken] * 30, [TARGET] * 30)
    assert report.summary["map"] == 0
    assert report.summary["fn"] == 30


def test_a_wrong_convention_is_told_once_and_stays_in_the_notices():
    drawn = scene(2, images=60, ties=False)
    predictions, targets = per_image(drawn)
    for found in predictions:
        found["boxes"][:, 2:] -= found["boxes"][:, :2]
    evaluator = Evaluator(names_of(drawn))
    evaluator.update(predictions, targets)
    with pytest.warns(UserWarning, match='box_format="xywh"'):
        evaluator.compute()
    evaluator.reset()
    evaluator.update(predictions, targets)
    assert any('box_format="xywh"' in notice for notice in evaluator.compute().notices)
    assert_same(computed(predictions, targets, names_of(drawn), box_format="xywh"), detviz.evaluate(*drawn))


def test_logits_rank_as_their_scores_do():
    drawn = scene(3, ties=False)
    predictions, targets = per_image(drawn)
    logits = [found | {"scores": np.log(found["scores"] / (1 - found["scores"]))} for found in predictions]
    with pytest.warns(UserWarning, match="sigmoid"):
        assert_same(computed(logits, targets, names_of(drawn)), detviz.evaluate(*drawn))


def test_a_forgotten_reset_and_a_list_that_is_off_by_one_are_told():
    target = TARGET | {"image_id": 1}
    with pytest.warns(UserWarning, match=r"reset\(\)"):
        computed([FOUND, FOUND | {"scores": np.array([0.5])}], [target, target])
    with pytest.warns(UserWarning, match="class_names lacks: '1'"):
        computed([FOUND], [TARGET | {"labels": np.array([1])}], ["cat"])


def test_what_cannot_be_scored_is_refused():
    with pytest.raises(InputError, match="came twice with different targets"):
        computed(
            [FOUND] * 2, [TARGET | {"image_id": 0}, TARGET | {"image_id": 0, "boxes": TARGET["boxes"] + 1}]
        )
    with pytest.raises(InputError, match="predictions for 2 images and targets for 1"):
        computed([FOUND] * 2, [TARGET])
    with pytest.raises(InputError, match="1 boxes, but 2 in 'scores'"):
        computed([FOUND | {"scores": np.ones(2)}], [TARGET])
    with pytest.raises(InputError, match="differ in class_names"):
        Evaluator(["cat"]).merge(Evaluator(["dog"]))
    with pytest.raises(InputError, match="iou_threshold"):
        Evaluator(iou_treshold=0.5)


def test_padding_and_a_few_impossible_targets_do_not_end_an_epoch():
    padded = {"boxes": np.array([[10.0, 10, 50, 50], [-1] * 4]), "labels": np.array([0, -1])}
    report = computed([FOUND], [padded], ["cat"], box_format="xywh", target_box_format="xywh")
    assert report.per_class["ap"].to_dict() == {"cat": 1}
    broken = [TARGET | {"boxes": np.array([box])} for box in ([50.0, 50, 10, 10], [np.nan] * 4)]
    with pytest.warns(
        UserWarning, match="Left out targets with a negative size or NaN: 2, such as .*image 9"
    ):
        report = computed([FOUND] * 10, [TARGET] * 8 + broken)
    assert report.summary[["tp", "fp", "fn"]].tolist() == [8, 2, 0]
    with pytest.raises(InputError, match="target_box_format"):
        computed([FOUND] * 10, broken[:1] * 10)


def test_masks_are_kept_as_run_lengths():
    masks = np.zeros((2, 1, 500, 500), np.float32)
    masks[0, 0, 10:50, 10:50], masks[1, 0, 10:50, 10:40] = 1, 0.8
    evaluator = Evaluator(geometry="mask")
    evaluator.update([FOUND | {"masks": masks[1:]}], [TARGET | {"masks": masks[0].astype(np.uint8)}])
    assert len(pickle.dumps(evaluator)) < 5000
    assert evaluator.compute().summary["mean_iou"] == 0.75


def test_keypoints_and_rotated_boxes():
    joints = {"keypoints": np.array([[[20.0, 20, 2], [40, 30, 2]]])}
    poses = computed([FOUND | joints], [TARGET | joints], geometry="keypoints", keypoint_sigmas=[0.1, 0.1])
    assert (poses.data.geometry.name, poses.summary["map"]) == ("keypoints", 1)
    turned = [{"obb": np.array([[50, 50, 40, 20, angle]]), "labels": [0]} for angle in (0.5, 0.5 + np.pi / 2)]
    crossed = computed([turned[0] | {"scores": [0.9]}], turned[1:], iou_threshold=0.3)
    assert crossed.summary["mean_iou"] == pytest.approx(1 / 3)
