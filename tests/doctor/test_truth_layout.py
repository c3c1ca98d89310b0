import json

import numpy as np
import pytest

import detviz
from detviz import InputError
from tests.scenes import HEIGHT, WIDTH, draw, scene

MISTAKES = {
    "corners:": lambda x, y, w, h: [x, y, x + w, y + h],
    "corners with y before x": lambda x, y, w, h: [y, x, y + h, x + w],
    "centres": lambda x, y, w, h: [x + w / 2, y + h / 2, w, h],
}


def rewritten(entries, change):
    return [entry | {"bbox": change(*entry["bbox"])} for entry in entries]


def mislaid(truth, change):
    return truth | {"annotations": rewritten(truth["annotations"], change)}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_ground_truth_is_blamed_for_its_own_mistake(mistake):
    truth, predictions = scene(0, images=80, ties=False)
    wrong = mislaid(truth, MISTAKES[mistake])
    with pytest.raises(
        InputError, match=f"ground_truth seems to hold {mistake}.*left, top, width and height"
    ):
        detviz.evaluate(wrong, predictions)
    assert detviz.evaluate(wrong, predictions, box_format="xywh").summary["map"] < 0.05


def test_corners_on_both_sides_do_not_pass_for_a_good_score():
    truth, predictions = scene(0, images=80, ties=False)
    corners = MISTAKES["corners:"]
    for options in ({}, {"box_format": "xyxy"}):
        with pytest.raises(InputError, match="leave their image as read"):
            detviz.evaluate(mislaid(truth, corners), rewritten(predictions, corners), **options)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_real_labels_with_the_mistake_on_both_sides(mistake, real_data):
    folder = real_data / "coco-val2017-150"
    truth, predictions = (
        json.loads((folder / name).read_text()) for name in ("instances.json", "predictions/fastestdet.json")
    )
    with pytest.raises(InputError, match=f"ground_truth seems to hold {mistake}"):
        detviz.evaluate(mislaid(truth, MISTAKES[mistake]), rewritten(predictions, MISTAKES[mistake]))


def test_boxes_that_really_leave_their_image_pass():
    chance = np.random.default_rng(0)
    corners = chance.uniform(-150, [WIDTH, HEIGHT], (200, 2))
    objects = [(row % 40 + 1, "cat", [*corner, 200, 250]) for row, corner in enumerate(corners)]
    sides = draw(objects, [(*one, 0.9) for one in objects], images=40)
    assert detviz.evaluate(*sides).summary["map"] == 1


@pytest.mark.parametrize(
    ("least", "most"),
    [([100, 60, 250, 340], [200, 160, 380, 470]), ([300, 300, 400, 400], [300, 300, 400, 400])],
    ids=["portraits cut off by the frame", "one box in every image"],
)
def test_boxes_that_fit_as_corners_by_chance_get_only_a_notice(least, most):
    boxes = np.random.default_rng(0).uniform(least, most, (60, 4))
    objects = [(image, "cat", box) for image, box in enumerate(boxes, 1)]
    report = detviz.evaluate(*draw(objects, [(*one, 0.9) for one in objects], images=60))
    assert report.summary["map"] == 1
    assert "They would fit it as corners." in " ".join(report.notices)


@pytest.mark.parametrize("size", [(HEIGHT, WIDTH), (WIDTH // 2, HEIGHT // 2)])
def test_wrongly_stated_image_sizes_pass(size):
    truth, predictions = scene(0, images=80, ties=False)
    images = [image | {"width": size[0], "height": size[1]} for image in truth["images"]]
    expected = detviz.evaluate(truth, predictions).summary["map"]
    assert detviz.evaluate(truth | {"images": images}, predictions).summary["map"] == expected
