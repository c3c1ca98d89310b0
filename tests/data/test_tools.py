"""What other libraries hand over, as they hand it over."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import supervision as sv

import detviz
from detviz import Dataset
from tests.data import writers
from tests.data.writers import NAMES, OBJECTS, SIZES, rows, save


def per_image(form):
    """The objects as predictions: `form` gets corners, scores and class ids from 1."""

    def predict(objects):
        boxes = np.array([box for _, *box in objects], float).reshape(-1, 4)
        return form(boxes, np.full(len(boxes), 0.9), np.array([NAMES.index(o[0]) + 1 for o in objects], int))

    return {f"{stem}.jpg": predict(writers.objects_in(stem)) for stem in SIZES}


def detectron2(boxes, scores, labels):
    boxes = SimpleNamespace(tensor=boxes)
    return {"instances": SimpleNamespace(pred_boxes=boxes, scores=scores, pred_classes=labels)}


def mmdetection(boxes, scores, labels):
    return {"bboxes": boxes, "scores": scores, "labels": labels}


def yolov5_table(boxes, scores, labels):
    columns = {"confidence": scores, "class": labels - 1, "name": [NAMES[id_ - 1] for id_ in labels]}
    return pd.DataFrame(boxes, columns=["xmin", "ymin", "xmax", "ymax"]).assign(**columns)


@pytest.mark.parametrize(
    "form",
    [
        detectron2,
        mmdetection,
        lambda *columns: SimpleNamespace(pred_instances=mmdetection(*columns)),
        lambda *columns: {"predictions": [mmdetection(*columns)], "visualization": []},
        yolov5_table,
    ],
)
def test_model_outputs(form):
    assert detviz.evaluate(writers.document(), per_image(form)).summary["map"] == pytest.approx(1)


def test_a_list_without_ids_follows_the_other_list():
    targets = list(per_image(mmdetection).values())
    numbered = [image | {"image_id": np.array([n])} for n, image in enumerate(targets, 1)]
    assert detviz.evaluate(targets, numbered).summary["map"] == pytest.approx(1)


def test_supervision_data_sets(tmp_path):
    document = writers.document()
    document["annotations"] = [each | {"area": 1, "iscrowd": 0} for each in document["annotations"]]
    images = writers.pictures(tmp_path / "pictures")
    dataset = sv.DetectionDataset.from_coco(str(images), str(save(tmp_path / "truth.json", document)))
    predictions = per_image(lambda boxes, _, labels: sv.Detections(boxes, class_id=labels - 1))
    assert detviz.evaluate(dataset, lambda path: predictions[path.name]).summary["tp"] == 3

    dataset.as_yolo(*(str(tmp_path / "yolo" / name) for name in ("images", "labels", "data.yaml")))
    assert rows(Dataset.read(tmp_path / "yolo")) == OBJECTS


def test_labels_from_numpy_savetxt(tmp_path):
    config = writers.yolo(tmp_path)
    for path in (tmp_path / "labels" / "val").iterdir():
        np.savetxt(path, np.loadtxt(path, ndmin=2))
    assert rows(Dataset.read(config)) == OBJECTS


def test_scores_of_one_before_pixels(tmp_path):
    assert Dataset.read(save(tmp_path / "a.txt", "cat 1.0 25 50 75 150")).boxes.score.tolist() == [1]


def test_a_frame_of_no_rows_is_no_predictions():
    assert detviz.evaluate(writers.document(), pd.DataFrame([])).summary["fn"] == 3


def test_a_table_without_classes_says_so():
    assert "no label column" in Dataset.read(writers.frame().drop(columns="label")).notices[0]
