"""The quick reader of COCO files agrees with the general one, or leaves the file to it."""

import json
from dataclasses import fields

import numpy as np
import pytest

from detviz import Dataset
from detviz._support.columns import plain
from detviz.data.annotations import Request
from detviz.data.readers import regular_coco
from tests.geometry.scenes import mask_scene, pose_scene
from tests.scenes import scene

SCENES = {"box": scene, "mask": mask_scene, "keypoints": pose_scene}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(regular_coco, "PIECE", 1500)


def without(name):
    return lambda entry: {key: value for key, value in entry.items() if key != name}


def columns(dataset):
    boxes = {field.name: getattr(dataset.boxes, field.name) for field in fields(dataset.boxes)}
    shapes = () if boxes["shape"] is None else boxes["shape"]
    boxes["shape"] = json.dumps([plain(shape) for shape in shapes], sort_keys=True)
    return boxes | {"images": dataset.images.id, "classes": dataset.classes.id, "notices": dataset.notices}


def is_read_quickly(content, geometry):
    data = json.dumps(content).encode()
    quick = regular_coco.read_regular(data, Request(geometry=geometry))
    if quick is not None:
        general = Dataset.read(content, geometry=geometry)
        np.testing.assert_equal(columns(quick), columns(general))
    return quick is not None


@pytest.mark.parametrize("geometry", SCENES)
@pytest.mark.parametrize("every", [1, 7])
@pytest.mark.parametrize(
    ("change", "is_regular"),
    [
        (dict, True),
        (without("area"), True),
        (without("iscrowd"), True),
        (without("num_keypoints"), True),
        (lambda entry: entry | {"id": f"00{entry['id']}"}, True),
        (lambda entry: entry | {"id": 2**63 + entry["id"]}, True),
        (lambda entry: entry | {"image_id": str(entry["image_id"])}, True),
        (lambda entry: entry | {"iscrowd": entry["id"] % 3 == 0, "ignore": entry["id"] % 2}, True),
        (without("id"), False),
        (lambda entry: entry | {"area": None}, False),
        (lambda entry: entry | {"bbox": []}, False),
        (lambda entry: entry | {"confidence-model": 0.5}, False),
        (lambda entry: entry | {"parts": [{"a": 1}] * 400}, False),
    ],
)
def test_annotations(change, is_regular, every, geometry):
    truth = SCENES[geometry](1).truth
    truth["annotations"][::every] = map(change, truth["annotations"][::every])
    assert is_read_quickly(truth, geometry) == is_regular


@pytest.mark.parametrize("geometry", SCENES)
def test_results(geometry):
    results = [entry | {"bbox": [1, 2, 3, 4]} for entry in SCENES[geometry](1).predictions]
    assert is_read_quickly(results, geometry)
    assert is_read_quickly([entry | {"file_name": f"{entry['image_id']}.jpg"} for entry in results], geometry)
    assert is_read_quickly([without("bbox")(entry) for entry in results], geometry) == (geometry != "box")
    assert not is_read_quickly([without("bbox")(results[0]), *results], geometry)
    assert not is_read_quickly([without("score")(results[0]), *results], geometry)
