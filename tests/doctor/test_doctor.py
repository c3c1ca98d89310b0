import ast
import json
import re

import numpy as np
import pandas as pd
import pytest

import detviz
from detviz import InputError
from tests.data import writers
from tests.scenes import draw, scene


def letterboxed(box, size, side=416):
    scale = min(side / size)
    return box * scale + [*((side - size * scale) / 2), 0, 0]


def corners(box, size=None):
    return np.array([*box[:2], *(box[:2] + box[2:])])


BOX_MISTAKES = {
    'box_format="xyxy"': corners,
    'box_format="yxyx"': lambda box, size: corners(box)[[1, 0, 3, 2]],
    'box_format="yxhw"': lambda box, size: box[[1, 0, 3, 2]],
    'box_format="cxcywh"': lambda box, size: box + np.array([*box[2:] / 2, 0, 0]),
    'box_format="xywh_normalized"': lambda box, size: box / np.tile(size, 2),
    'box_format="xyxy_normalized"': lambda box, size: corners(box) / np.tile(size, 2),
    'input_size=(416, "letterbox")': letterboxed,
    'input_size=(1024, "stretch")': lambda box, size: box / np.tile(size, 2) * 1024,
    'input_size=(960, 544, "stretch")': lambda box, size: box / np.tile(size, 2) * np.tile([960, 544], 2),
    'input_size=(640, 384, "letterbox")': lambda box, size: letterboxed(box, size, np.array([640, 384])),
    'input_size=(1333, 800, "shortest_side")': lambda box, size: box * min(800 / min(size), 1333 / max(size)),
    'box_format="xyxy", input_size=(416, "letterbox")': lambda box, size: corners(letterboxed(box, size)),
}


def with_boxes(truth, predictions, change):
    sizes = {image["id"]: np.array([image["width"], image["height"]]) for image in truth["images"]}
    return [p | {"bbox": change(np.array(p["bbox"]), sizes[p["image_id"]]).tolist()} for p in predictions]


def with_classes(predictions, change):
    return [p | {"category_id": change(p["category_id"])} for p in predictions]


def options(text):
    return {word.arg: ast.literal_eval(word.value) for word in ast.parse(f"f({text})").body[0].value.keywords}


def assert_remedied(truth, right, wrong, remedy):
    """The doctor names the remedy, which restores the score, and a way to insist, which is believed."""
    with pytest.raises(
        InputError, match=rf"mAP is 0\.\d+ as read and 0\.\d+ with {re.escape(remedy)}\."
    ) as caught:
        detviz.evaluate(truth, wrong)
    expected = detviz.evaluate(truth, right).summary["map"]
    assert detviz.evaluate(truth, wrong, **options(remedy)).summary["map"] == pytest.approx(
        expected, abs=1e-3
    )
    insisted = options(re.search(r"Pass that, or (.*) (to score|if they)", str(caught.value))[1])
    assert detviz.evaluate(truth, wrong, **insisted).summary["map"] < expected


@pytest.fixture(scope="module")
def simulated():
    return scene(0, images=80, classes=5, ties=False)


@pytest.fixture(scope="module", params=["detr-resnet-50", "fastestdet"])
def real(request, real_data):
    folder = real_data / "coco-val2017-150"
    truth, predictions = (folder / "instances.json", folder / "predictions" / f"{request.param}.json")
    return json.loads(truth.read_text()), [p for p in json.loads(predictions.read_text()) if p["score"] > 0.2]


@pytest.mark.parametrize("remedy", BOX_MISTAKES)
def test_box_conventions(remedy, simulated):
    assert_remedied(*simulated, with_boxes(*simulated, BOX_MISTAKES[remedy]), remedy)


@pytest.mark.parametrize("remedy", BOX_MISTAKES)
def test_box_conventions_of_real_models(remedy, real):
    assert_remedied(*real, with_boxes(*real, BOX_MISTAKES[remedy]), remedy)


@pytest.mark.parametrize("shift", [1, -1])
def test_shifted_classes(shift, simulated):
    assert_remedied(*simulated, with_classes(simulated[1], lambda id_: id_ - shift), f'class_map="{shift:+}"')


@pytest.mark.parametrize("first", [0, 1])
def test_contiguous_coco_ids(first, real):
    ids = sorted(category["id"] for category in real[0]["categories"])
    wrong = with_classes(real[1], lambda id_: ids.index(id_) + first)
    assert_remedied(*real, wrong, f'class_map="coco80_from_{first}"')


def test_two_mistakes_at_once(simulated):
    wrong = with_classes(with_boxes(*simulated, corners), lambda id_: id_ - 1)
    assert_remedied(*simulated, wrong, 'box_format="xyxy", class_map="+1"')


def test_one_class_under_two_names(simulated):
    names = {category["id"]: category["name"] for category in simulated.truth["categories"]} | {
        2: "motorbike"
    }
    table = pd.DataFrame(simulated.predictions)
    table["label"] = table.pop("category_id").map(names)
    assert_remedied(*simulated, table, "class_map={'motorbike': 'class 1'}")
    assert detviz.evaluate(simulated.truth, table, classes=["class 0"]).summary["map"] > 0


def test_overlap_settles_how_images_were_fitted(simulated):
    report = detviz.evaluate(simulated.truth, with_boxes(*simulated, letterboxed), input_size=416)
    assert report.summary["map"] == pytest.approx(detviz.evaluate(*simulated).summary["map"])
    assert any("letterboxed" in notice for notice in report.notices)


@pytest.mark.parametrize(
    ("offset", "entries", "evidence"), [(0, 3, "range"), (1, 3, "range"), (1, 1, "overlap")]
)
def test_ultralytics_class_offset(offset, entries, evidence, tmp_path):
    stems = list(writers.SIZES)
    results = [
        entry | {"image_id": stems[entry["image_id"] - 1], "category_id": entry["category_id"] - 1 + offset}
        for entry in writers.results()[:entries]
    ]
    report = detviz.evaluate(writers.yolo(tmp_path), results)
    assert report.summary["tp"] == entries
    assert any(evidence in notice and f"index + {offset}" in notice for notice in report.notices)


@pytest.mark.parametrize("offset", [0, 1])
def test_ultralytics_classes_against_other_ground_truth(offset, tmp_path):
    stems, truth = list(writers.SIZES), writers.document()
    results = [
        entry | {"image_id": stems[entry["image_id"] - 1], "category_id": entry["category_id"] - 1 + offset}
        for entry in writers.results()
    ]
    truth["categories"].insert(0, {"id": 0, "name": "the parent that Roboflow adds"})
    assert detviz.evaluate(truth, results).summary["tp"] == 3
    assert detviz.evaluate(writers.voc(tmp_path), results, class_map=writers.NAMES).summary["tp"] == 3


@pytest.mark.parametrize("are_stems", [False, True])
def test_overlap_tells_ids_from_numbered_files(are_stems, simulated):
    def stem(id_):
        return id_ % 80 + 1

    images = [image | {"file_name": f"{stem(image['id'])}.jpg"} for image in simulated.truth["images"]]
    results = [p | {"image_id": stem(p["image_id"])} if are_stems else p for p in simulated.predictions]
    report = detviz.evaluate(simulated.truth | {"images": images}, results)
    assert report.summary["map"] == detviz.evaluate(*simulated).summary["map"]
    assert any("are file stems" in notice for notice in report.notices) == are_stems


@pytest.mark.parametrize("column", ["label", "category_id"])
def test_overlap_tells_ids_from_classes_called_by_numbers(column, simulated):
    names = dict(enumerate("31524", 1))
    truth = simulated.truth | {"categories": [{"id": id_, "name": name} for id_, name in names.items()]}
    table = pd.DataFrame(simulated.predictions)
    if column == "label":
        table["label"] = table.pop("category_id").map(names)
    assert detviz.evaluate(truth, table).summary["map"] == detviz.evaluate(*simulated).summary["map"]


@pytest.mark.parametrize("seed", range(12))
def test_a_weak_model_is_not_accused(seed):
    rng = np.random.default_rng(seed)
    truth, predictions = scene(seed, images=[4, 30, 120][seed % 3], classes=2 + seed % 2)
    weak = with_boxes(
        truth, predictions, lambda box, size: np.abs(box + rng.normal(0, 0.2, 4) * box[[2, 3, 2, 3]])
    )
    assert (
        detviz.evaluate(truth, with_classes(weak, lambda id_: int(rng.integers(1, 3)))).summary["map"] < 0.15
    )


def turned(x, y, w, h, width, height):
    return {
        "y measured up from the bottom": [x, height - y - h, w, h],
        "corners and y measured up from the bottom": [x, height - y - h, x + w, height - y],
        "x measured from the right": [width - x - w, y, w, h],
        "top edges measured up from the bottom": [x, height - y, w, h],
        "lower edges as y": [x, y + h, w, h],
        "coordinates from the image's centre": [x - width / 2, y - height / 2, w, h],
        "boxes on images turned by 180°": [width - x - w, height - y - h, w, h],
        "boxes on images turned clockwise": [height - y - h, x, h, w],
        "boxes on images turned anticlockwise": [y, width - x - w, h, w],
    }


def oriented(simulated, meaning):
    return with_boxes(*simulated, lambda box, size: np.array(turned(*box, *size)[meaning]))


@pytest.mark.parametrize("meaning", turned(*range(6)))
def test_other_coordinate_systems(meaning, simulated):
    with pytest.raises(InputError, match=f"seems to hold {meaning}: "):
        detviz.evaluate(simulated.truth, oriented(simulated, meaning))


def test_flipped_y_is_caught_without_image_sizes():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(rng.uniform(20, 200, (100, 4)), columns=["x", "y", "w", "h"])
    truth = truth.assign(image_id=np.arange(100) // 2, label="cat")
    with pytest.raises(InputError, match=r"from the bottom: .* and 1\.000 with"):
        detviz.evaluate(truth, truth.assign(y=480 - truth.y - truth.h, score=rng.random(100)))


def test_a_stated_layout_turns_the_error_for_flipped_y_into_a_notice(simulated):
    flipped = oriented(simulated, "y measured up from the bottom")
    assert "from the bottom" in detviz.evaluate(simulated.truth, flipped, box_format="xywh").notices[0]


def test_inverted_scores(real_data):
    folder = real_data / "coco-val2017-150"
    table = pd.read_json(folder / "predictions" / "detr-resnet-50.json")
    inputs = folder / "instances.json", table.assign(score=1 - table.score)
    with pytest.raises(InputError, match=r"lower is better: .* 0\.0\d+ as read and 0\.4\d+ with 1 - score"):
        detviz.evaluate(*inputs)
    assert "lower is better" in detviz.evaluate(*inputs, box_format="xywh").notices[0]


def test_inverted_scores_among_many_stray_boxes(simulated):
    right = [a | {"score": 0.1} for a in simulated.truth["annotations"]]
    strays = [p | {"bbox": [n, n, 3, 3], "score": 0.9} for p in right for n in range(4)]
    keys = ("image_id", "category_id", "bbox", "score")
    with pytest.raises(InputError, match="lower is better"):
        detviz.evaluate(simulated.truth, [{key: p[key] for key in keys} for p in right + strays])


@pytest.mark.parametrize("anchor", [0, 0.5])
@pytest.mark.parametrize("factor", [0.6, 0.8, 1.25, 1.5])
def test_small_or_large_boxes_on_central_objects_are_not_accused(factor, anchor):
    rng = np.random.default_rng(0)
    sides = rng.uniform([250, 200], [400, 300], (100, 2))
    boxes = np.hstack([rng.normal([320, 240], 15, (100, 2)) - sides / 2, sides])
    scaled = np.hstack([boxes[:, :2] + anchor * (1 - factor) * sides, factor * sides])
    objects = [(n, "cat", box) for n, box in enumerate(boxes, 1)]
    found = [(n, "cat", box, rng.random()) for n, box in enumerate(scaled, 1)]
    assert not any("seems" in notice for notice in detviz.evaluate(*draw(objects, found, images=100)).notices)


def test_the_nearest_of_two_close_scales_is_named(real_data):
    folder = real_data / "roboflow-masks-test"
    truth, right = (
        json.loads((folder / name).read_text()) for name in ("_annotations.coco.json", "run_a_results.json")
    )
    assert_remedied(
        truth, right, with_boxes(truth, right, lambda box, size: box * 1.6), 'input_size=(1024, "letterbox")'
    )


def test_the_real_mistake_is_caught(real_data):
    folder = real_data / "coco-val2017-400"
    paths = [folder / "predictions" / f"{name}.json" for name in ("yolov2", "yolov2-wrong-box-order")]
    assert_remedied(folder / "instances.json", *paths, 'box_format="yxyx"')


def test_too_few_objects_give_a_notice():
    report = detviz.evaluate(*draw([(1, "cat", [90, 90, 20, 20])], [(1, "cat", [90, 90, 110, 110], 0.9)]))
    assert any('box_format="xyxy"' in notice for notice in report.notices)


def test_fractions_are_caught_without_image_sizes(simulated):
    truth = simulated.truth | {"images": [{"id": image["id"]} for image in simulated.truth["images"]]}
    with pytest.raises(InputError, match="fractions of the image"):
        detviz.evaluate(truth, with_boxes(*simulated, BOX_MISTAKES['box_format="xywh_normalized"']))


def test_cut_scores_get_a_notice(simulated):
    def is_noticed(lowest):
        report = detviz.evaluate(simulated.truth, [p for p in simulated.predictions if p["score"] >= lowest])
        return any("look cut" in notice for notice in report.notices)

    assert is_noticed(0.5)
    assert not is_noticed(0)
