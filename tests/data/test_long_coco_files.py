"""A COCO file that is read straight into columns gives what the same data gives in memory."""

import json

import numpy as np
import pytest

from detviz import Dataset
from detviz.data.annotations import Request
from detviz.data.readers import long_documents, long_lists, long_results
from tests.geometry.scenes import mask_scene, pose_scene
from tests.scenes import scene

SCENES = {"box": scene, "mask": mask_scene, "keypoints": pose_scene}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(long_documents, "PIECE", 1500)
    monkeypatch.setattr(long_results, "PIECE", 5000)
    monkeypatch.setattr(long_results, "WORTHWHILE", 0)


def without(name):
    return lambda entry: {key: value for key, value in entry.items() if key != name}


def columns(dataset):
    boxes = dataset.boxes
    shapes = None if boxes.shape is None else boxes.shape.to_coco().tolist()
    others = {"images": dataset.images.id, "classes": dataset.classes.id, "notices": dataset.notices}
    return vars(boxes) | others | {"shape": shapes}


def is_read_quickly(content, geometry, folder):
    (path := folder / "coco.json").write_text(json.dumps(content))
    if isinstance(content, dict):
        quick = long_documents.read_document_file(path.read_bytes(), Request(geometry=geometry))
    else:
        quick = long_results.read_result_file(path, Request(geometry=geometry))
    if quick is not None:
        np.testing.assert_equal(columns(quick), columns(Dataset.read(content, geometry=geometry)))
    return quick is not None


@pytest.mark.parametrize("geometry", SCENES)
@pytest.mark.parametrize("every", [1, 7])
@pytest.mark.parametrize(
    ("change", "is_quick"),
    [
        (dict, True),
        (without("area"), True),
        (without("iscrowd"), True),
        (without("num_keypoints"), True),
        (lambda entry: entry | {"id": f"00{entry['id']}"}, True),
        (lambda entry: entry | {"id": 2**63 + entry["id"]}, True),
        (lambda entry: entry | {"image_id": str(entry["image_id"])}, True),
        (lambda entry: entry | {"iscrowd": entry["id"] % 3 == 0, "ignore": entry["id"] % 2}, True),
        (lambda entry: entry | {"area": None}, True),
        (lambda entry: entry | {"confidence-model": 0.5}, True),
        (lambda entry: entry | {"track id": entry["id"] // 2, "attributes": {"occluded": True}}, True),
        (without("id"), False),
        (lambda entry: entry | {"bbox": []}, False),
        (lambda entry: entry | {"parts": [{"a": 1}] * 400}, False),
    ],
)
def test_annotations(change, is_quick, every, geometry, tmp_path):
    truth = SCENES[geometry](1).truth
    truth["annotations"][::every] = map(change, truth["annotations"][::every])
    assert is_read_quickly(truth, geometry, tmp_path) == is_quick


@pytest.mark.parametrize("geometry", SCENES)
def test_results(geometry, tmp_path):
    results = [entry | {"bbox": [1, 2, 3, 4]} for entry in SCENES[geometry](1).predictions]
    results = [entry for entry in results if not isinstance(entry.get("segmentation"), list)]

    def is_quick(entries):
        return is_read_quickly(entries, geometry, tmp_path)

    assert is_quick(results)
    assert is_quick([entry | {"file_name": f"{entry['image_id']}.jpg"} for entry in results])
    assert is_quick([entry | {"track_id": 3, "centre": [1.5, 2], 'a "b"': "c"} for entry in results])
    assert is_quick([without("bbox")(entry) for entry in results]) == (geometry != "box")
    assert not is_quick([*results, without("bbox")(results[0])])
    assert not is_quick([without("score")(results[0]), *results])


def test_other_keys_are_kept_as_fields():
    truth = scene(1).truth
    truth["annotations"][1] |= {"track_id": 7, "attributes": {"occluded": True}}
    truth["categories"][0] |= {"supercategory": "animal"}
    dataset = Dataset.read(truth)
    assert {name: column[:2].tolist() for name, column in dataset.boxes.fields.items()} == {
        "track_id": [None, 7],
        "occluded": [None, True],
    }
    assert dataset.classes.fields["supercategory"][0] == "animal"


@pytest.mark.parametrize("geometry", SCENES)
@pytest.mark.parametrize(
    "style", [{"indent": 2}, {"indent": "\t"}, {"separators": (",", ":")}, {"separators": ("\n,", ":")}]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_results_are_read_quickly_however_they_are_laid_out(geometry, style, newline, tmp_path, monkeypatch):
    monkeypatch.setattr(long_lists, "BLOCK", 257)
    results = [entry | {"bbox": [1, 2, 3, 4]} for entry in SCENES[geometry](1).predictions]
    (path := tmp_path / "results.json").write_text(json.dumps(results, **style), newline=newline)
    quick = long_results.read_result_file(path, Request(geometry=geometry))
    np.testing.assert_equal(columns(quick), columns(Dataset.read(results, geometry=geometry)))


def test_text_that_looks_like_the_end_of_an_entry_is_kept(tmp_path):
    results = [entry | {"note": "a}, {b"} for entry in scene(1).predictions]
    (path := tmp_path / "results.json").write_text(json.dumps(results))
    np.testing.assert_equal(columns(Dataset.read(path)), columns(Dataset.read(results)))
    assert set(Dataset.read(path).boxes.fields["note"]) == {"a}, {b"}


@pytest.mark.parametrize(
    ("geometry", "change"),
    [
        ("box", {"bbox": None}),
        ("box", {"bbox": [1, 2, None, 4]}),
        ("keypoints", {"keypoints": None}),
        ("mask", {"segmentation": None}),
        ("mask", {"segmentation": {"size": [4, 4], "counts": None}}),
    ],
)
def test_one_null_among_the_shapes_shifts_no_other_row(geometry, change, tmp_path):
    results = [entry | {"bbox": [1, 2, 3, 4]} for entry in SCENES[geometry](1).predictions]
    results[2] |= change
    assert not is_read_quickly(results, geometry, tmp_path)
