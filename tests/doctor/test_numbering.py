import numpy as np
import pytest

import detviz
from detviz import InputError
from tests.scenes import draw, scene


@pytest.fixture(scope="module")
def simulated():
    return scene(0, images=80, classes=4, ties=False)


def changed(predictions, field, change):
    return [entry | {field: change(entry[field])} for entry in predictions]


def test_classes_in_another_order(simulated):
    order = {1: 3, 2: 2, 3: 1, 4: 4}
    wrong = changed(simulated.predictions, "category_id", order.get)
    with pytest.raises(InputError, match=r"in another order.*3 on 'class 0'"):
        detviz.evaluate(simulated.truth, wrong)
    right = detviz.evaluate(*simulated).summary["map"]
    names = {predicted: f"class {true - 1}" for true, predicted in order.items()}
    assert detviz.evaluate(simulated.truth, wrong, class_map=names).summary["map"] == right
    assert detviz.evaluate(simulated.truth, wrong, class_map={}).summary["map"] < right


@pytest.mark.parametrize("seed", range(10))
def test_a_model_that_guesses_classes_is_not_accused(seed):
    truth, predictions = scene(seed, images=80, classes=2 + seed, ties=False)
    chance = np.random.default_rng(seed)
    guesses = changed(predictions, "category_id", lambda _: int(chance.integers(1, 3 + seed)))
    assert detviz.evaluate(truth, guesses).summary["map"] < detviz.evaluate(truth, predictions).summary["map"]


def classified(pairs):
    """One object an image, found exactly, from (true, predicted) classes."""
    placed = [(image, *pair, [50, 60, 100, 80]) for image, pair in enumerate(pairs, 1)]
    objects = [(image, true, box) for image, true, _, box in placed]
    predictions = [(image, predicted, box, 0.05) for image, _, predicted, box in placed]
    return draw(objects, predictions, images=len(placed), classes="abcdef")


def test_an_unlucky_guess_between_two_classes_is_not_accused():
    assert detviz.evaluate(*classified(["ab", "ba"] * 11 + ["aa", "bb"] * 5)).summary["map"] > 0
    with pytest.raises(InputError, match="in another order"):
        detviz.evaluate(*classified(["ac"] * 16 + ["ca"] * 16))


def test_classes_that_a_zero_shot_model_calls_otherwise_get_only_a_notice():
    report = detviz.evaluate(*classified(["ae", "bf"] * 12 + ["cc", "dd"] * 6))
    assert report.summary["map"] == pytest.approx(0.5)
    assert "confuses whole classes" in " ".join(report.notices)


@pytest.mark.parametrize(("offset", "fault"), [(-1, "low"), (1, "high")])
def test_image_ids_off_by_one(offset, fault, simulated):
    wrong = changed(simulated.predictions, "image_id", lambda id_: id_ + offset)
    with pytest.raises(InputError, match=f"image ids one too {fault}"):
        detviz.evaluate(simulated.truth, wrong)
    assert detviz.evaluate(simulated.truth, wrong, box_format="xywh").summary["map"] < 0.01


def test_a_lucky_hit_on_a_rare_class_in_the_next_image_is_no_offset():
    box, corner = [100, 100, 300, 300], [0, 0, 50, 50]
    objects = [*((image, "cat", box) for image in range(1, 61)), (10, "dog", corner)]
    guesses = [(image, "cat", [100, 100, 300, 160], 0.05) for image in range(1, 61)]
    strays = [(image, "cat", corner, 0.5) for image in range(1, 61)]
    report = detviz.evaluate(*draw(objects, [*guesses, *strays, (9, "dog", corner, 0.5)], images=60))
    assert 0 < report.summary["map"] < 0.05


def test_predictions_of_other_images_get_a_notice(simulated):
    wrong = changed(simulated.predictions, "image_id", lambda id_: 81 - id_)
    assert "Hardly any prediction" in " ".join(detviz.evaluate(simulated.truth, wrong).notices)


def test_what_is_written_twice_gets_a_notice(simulated):
    def notices(truth, predictions):
        return [notice for notice in detviz.evaluate(truth, predictions).notices if "count twice" in notice]

    truth, predictions = simulated
    assert not notices(truth, predictions)
    again = simulated.of_images([4, 5]).predictions
    assert notices(truth, predictions + again) == [
        f"Predictions that repeat an earlier one exactly, and count twice: {len(again)}, such as in image 4."
    ]
    (notice,) = notices(truth | {"annotations": truth["annotations"] * 2}, predictions)
    assert notice.startswith("Labels")


def test_equal_scores_get_a_notice(simulated):
    unranked = changed(simulated.predictions, "score", lambda _: 1.0)
    assert "Every score is 1," in " ".join(detviz.evaluate(simulated.truth, unranked).notices)
