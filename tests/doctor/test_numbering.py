import numpy as np
import pytest

import detviz
from detviz import InputError
from tests.scenes import scene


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


@pytest.mark.parametrize(("offset", "fault"), [(-1, "low"), (1, "high")])
def test_image_ids_off_by_one(offset, fault, simulated):
    wrong = changed(simulated.predictions, "image_id", lambda id_: id_ + offset)
    with pytest.raises(InputError, match=f"image ids one too {fault}"):
        detviz.evaluate(simulated.truth, wrong)
    assert detviz.evaluate(simulated.truth, wrong, box_format="xywh").summary["map"] < 0.01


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
