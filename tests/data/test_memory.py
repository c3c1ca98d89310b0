import copy
import json

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO

import detviz
from detviz import Dataset, InputError
from detviz.data.readers import long_results
from tests.data import writers
from tests.data.writers import NAMES, SIZES, objects_in, save
from tests.scenes import scene


class Tensor:
    """Like a tensor on a GPU, it converts to lists but not to NumPy."""

    def __init__(self, values):
        self.values = values

    def tolist(self):
        return self.values


def corners(stem):
    return [list(row[1:]) for row in objects_in(stem)]


def indices(stem):
    return [NAMES.index(row[0]) for row in objects_in(stem)]


def torchvision(stem):
    labels = [index + 1 for index in indices(stem)]
    return {"boxes": Tensor(corners(stem)), "labels": Tensor(labels), "scores": Tensor([0.5] * len(labels))}


def evaluar(stem):
    return {
        "objects": [{"label": name, "bbox": box, "confidence-model": 0.5} for name, *box in objects_in(stem)]
    }


def roboflow(stem):
    return {
        "predictions": [
            {"x": (x1 + x2) / 2, "y": (y1 + y2) / 2, "width": x2 - x1, "height": y2 - y1}
            | {"confidence": 0.5, "class": name, "class_id": 7}
            for name, x1, y1, x2, y2 in objects_in(stem)
        ]
    }


def six_columns(stem):
    return np.array([[*box, 0.5, index + 1] for box, index in zip(corners(stem), indices(stem), strict=True)])


def data_frame(stem):
    return writers.frame().query(f"image_path == '{stem}.jpg'").assign(confidence=0.5)


PER_IMAGE = [torchvision, evaluar, six_columns, data_frame, roboflow]


def is_perfect(report):
    return report.summary[["map", "tp", "fp"]].tolist() == [1, 3, 0]


@pytest.mark.parametrize("form", PER_IMAGE)
def test_outputs_per_image_by_name_and_from_a_function(form, tmp_path):
    by_name = detviz.evaluate(writers.document(), {stem: form(stem) for stem in reversed(SIZES)})
    by_function = detviz.evaluate(
        writers.document(), lambda path: form(path.stem), images=writers.pictures(tmp_path)
    )
    assert is_perfect(by_name)
    assert is_perfect(by_function)
    assert by_name.confidence == by_function.confidence == 0.5


def test_lists_of_outputs_on_either_side():
    outputs = [torchvision(stem) for stem in SIZES]
    assert is_perfect(detviz.evaluate(writers.document(), outputs))
    assert is_perfect(detviz.evaluate(outputs, outputs))


def test_a_list_without_ids_may_be_in_order_of_id_but_must_be_whole():
    truth, outputs = writers.document(), [torchvision(stem) for stem in SIZES]
    truth["images"].reverse()
    assert is_perfect(detviz.evaluate(truth, outputs))
    with pytest.raises(InputError, match="has 2 images and the ground truth has 3"):
        detviz.evaluate(truth, outputs[:2])


def test_seven_columns_are_cocos_and_not_a_trackers():
    assert Dataset.read({1: [[1, 10, 20, 50, 50, 0.9, 1]]}).boxes.xywh.tolist() == [[10, 20, 50, 50]]
    for tracked in ([[10.5, 20, 60, 70, 1, 0.9, 0]], [[10, 20, 60, 70, 1, 0.9, 0], [0, 5, 9, 9, 2, 0.9, 0]]):
        with pytest.raises(InputError, match="without a track id"):
            Dataset.read({1: np.array(tracked)})


def test_several_models_files_are_not_taken_for_images():
    with pytest.raises(InputError, match="Evaluate each model, then compare"):
        detviz.evaluate(writers.document(), ["a.json", "b.json"])


def test_a_failing_function_names_the_image_and_keeps_its_work(tmp_path):
    def predict(path):
        return torchvision(path.stem) if path.stem == "a.1" else 1 / 0

    with pytest.raises(InputError, match=r"predict failed on .*b\.jpg") as caught:
        detviz.evaluate(writers.document(), predict, images=writers.pictures(tmp_path))
    report = detviz.evaluate(writers.document(), caught.value.predictions, only_predicted_images=True)
    assert report.summary[["tp", "fn"]].tolist() == [2, 0]


def test_a_mistaken_option_does_not_lose_a_finished_run(tmp_path):
    with pytest.raises(InputError, match="Unknown class") as caught:
        detviz.evaluate(
            writers.document(), lambda p: evaluar(p.stem), images=writers.pictures(tmp_path), classes="x"
        )
    assert is_perfect(detviz.evaluate(writers.document(), caught.value.predictions))


def test_arrays_tables_and_coco_objects_agree_and_stay_unchanged():
    truth, predictions = scene(1)
    expected = detviz.evaluate(truth, predictions).coco_stats
    array = np.array([[p["image_id"], *p["bbox"], p["score"], p["category_id"]] for p in predictions])
    coco = COCO()
    coco.dataset = copy.deepcopy(truth) | {"info": {}}
    coco.createIndex()
    scalars = [
        {"image_id": np.int32(row[0]), "bbox": row[1:5], "score": row[5], "category_id": row[6]}
        for row in array
    ]
    before = array.copy(), copy.deepcopy(coco.dataset)
    for form in (array, scalars, pd.DataFrame(predictions), coco.loadRes(array)):
        pd.testing.assert_series_equal(detviz.evaluate(coco, form).coco_stats, expected)
    assert (array == before[0]).all()
    assert coco.dataset == before[1]
    assert not np.shares_memory(Dataset.read(array).boxes.xywh, array)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(long_results, "WORTHWHILE", 256)
    monkeypatch.setattr(long_results, "PIECE", 2000)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    ("change", "is_regular"),
    [
        (lambda entry: {}, True),
        (lambda entry: {"image_id": f"00{entry['image_id']}"}, True),
        (lambda entry: {"image_id": float(entry["image_id"])}, True),
        (lambda entry: {"image_id": 2**53 + entry["image_id"]}, False),
        (lambda entry: {"image_id": 2**70 + entry["image_id"]}, False),
        (lambda entry: {"parts": [{"a": 1}] * 400}, False),
        (lambda entry: {"note": "}, {" * 900 + "}, {"}, None),
    ],
)
def test_long_files_read_as_the_same_list_in_memory_does(change, is_regular, tmp_path):
    entries = [entry | change(entry) for entry in scene(2).predictions]
    path = save(tmp_path / "run[0]*.json", entries)
    ours, expected = Dataset.read(path), Dataset.read(entries)
    assert ours.images.id[ours.boxes.image].tolist() == expected.images.id[expected.boxes.image].tolist()
    assert len(ours.images) == len({entry["image_id"] for entry in entries})
    assert (ours.boxes.xywh == expected.boxes.xywh).all()
    assert (ours.boxes.score == expected.boxes.score).all()
    assert is_regular in (None, long_results.read_result_file(path, long_results.Request()) is not None)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    "fault",
    [
        *({"image_id": id_} for id_ in (1.6, True)),
        {"bbox": [1, 2, 3]},
        {"category_id": False},
    ],
)
def test_long_files_name_the_faulty_entry(fault, tmp_path):
    entries = scene(2).predictions
    entries[40] |= fault
    with pytest.raises(InputError, match=r"results\.json, entry 41"):
        Dataset.read(save(tmp_path / "results.json", entries))


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("fault", [{"bbox": [1, 2, 3, np.nan]}, {"category_id": None}])
def test_long_files_name_an_impossible_entry_in_a_notice(fault, tmp_path):
    truth, entries = scene(2)
    entries[40] |= fault
    report = detviz.evaluate(truth, save(tmp_path / "results.json", entries))
    assert "results.json, entry 41" in " ".join(report.notices)


@pytest.mark.usefixtures("small_pieces")
def test_a_long_file_cut_between_entries_is_refused(tmp_path):
    with pytest.raises(InputError, match="cut off"):
        Dataset.read(save(tmp_path / "results.json", json.dumps(scene(2).predictions)[:-1] + ","))
