import gzip
import json

import pytest

import detviz
from detviz import Dataset, InputError
from detviz._support.loading import LARGEST_FILE
from tests.data import writers
from tests.data.writers import save

HEADER = "file_name,label,xmin,ymin,xmax,ymax\n"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"bbox": [1, 2, "wide", 4]}, "coordinate is 'wide'"),
        ({"bbox": [1, 2, 3]}, "must be four numbers"),
        ({"bbox": None}, "bbox is missing"),
        ({"bbox": [1e308] * 4}, r"coordinate is 1e\+308"),
        ({"image_id": 1.5}, "image id is 1.5"),
        ({"category_id": 1.5}, "class is"),
        ({"score": 87.0}, "score is 87.0.*0 to 1"),
        ({"score": -0.1}, "score is -0.1"),
        ({"score": "high"}, "score is 'high'"),
    ],
)
def test_a_faulty_prediction_is_named(fault, message, tmp_path):
    results = writers.results()
    results[1] |= fault
    with pytest.raises(InputError, match=rf"results\.json, entry 2: .*{message}"):
        detviz.evaluate(writers.document(), save(tmp_path / "results.json", results))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", json.dumps(writers.document())[:-30], "cut off"),
        ("a.json", "", "empty"),
        ("a.json", "[" * 100_000 + "]" * 100_000, "nested"),
        ("a.json", {"images": [{"id": 1}, {"id": 1.0}]}, "image 2: the id is 1; image 1 has it too"),
        ("a.csv", HEADER + "a.jpg,cat,1,2,3,4\n\na.jpg,cat,1,2,3", "line 4: the box is .*four finite"),
        ("a.csv", HEADER + "a.jpg,cat,,,,", "line 2: the box is .*four finite"),
        ("a.csv", HEADER + 'a.jpg,cat,1,2,"1,300",4', "line 2: .*decimals or thousands"),
        ("a.csv", HEADER + "a.jpg,cat,1,2,3,4,5", "line 2"),
        ("a.csv", "a.jpg,cat,1,2,3,4", "no header"),
        ("a.txt", "0 .5 .5 .1 .1\n0 .5 .5 .1", "line 2: .*four numbers"),
        ("a.txt", "0 .5 .5 .1 .1\n0 .5 .5 .1 .1\n0 .5 .5 .1 .1 .9", "line 3: .*every line or on none"),
        ("a.txt", "0 .5 .5 .1 .1\n0 .5 .5 .1 .1\n0 50 50 10 10", "line 3: .*one unit"),
        ("a.txt", "0 .5 .5 .1 .1\n0 .5 .5 .1 .1\n1.5 .5 .5 .1 .1", "line 3: the class is '1.5'"),
        ("a.xml", "<annotation><object><name>a</name></object></annotation>", "object 1: the box is missing"),
        ("a.txt", "speed 30 25 50 75 150", "line 1: the score is 150.*speed_30"),
        ("a.xml", "<annotation><object>", "not valid XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "entities"),
        ("a.yaml", "names: " + "[" * 600, "nested"),
        ("a.json", [{"image": "a.jpg", "label": [], "annotator": 1, "annotation_id": 1}], "project as JSON"),
        ("a.yaml", "path: /colab\nval: images/val\nnames: [a]", "under /colab. Set its `path`"),
        ("a.pkl", "", "not a kind of file"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_faulty_file_is_named(name, content, message, tmp_path):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        Dataset.read(save(tmp_path / name, content))


def test_swapped_sides():
    with pytest.raises(InputError, match="swapped"):
        detviz.evaluate(writers.results(), writers.document())


def test_limits_refuse_before_memory_fills(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    (tmp_path / "packed.json.gz").write_bytes(gzip.compress(b" " * 2**24) * 500)
    for name in ("huge.json", "packed.json.gz"):
        with pytest.raises(InputError, match="limit"):
            Dataset.read(tmp_path / name)


def test_yaml_aliases_are_not_expanded(tmp_path):
    config = writers.yolo(tmp_path)
    levels = "".join(f"k{n}: &k{n} {{<<: [{', '.join([f'*k{n - 1}'] * 9)}]}}\n" for n in range(1, 30))
    save(config, f"k0: &k0 {{a: b}}\n{levels}val: images/val\nnames: [*k29]\n")
    with pytest.raises(InputError, match="`names` must be a list of class names"):
        Dataset.read(config)


def test_two_images_cannot_share_a_label_file(tmp_path):
    config = writers.yolo(tmp_path)
    save(tmp_path / "images" / "val" / "b.png", "")
    with pytest.raises(InputError, match=r"'b\.jpg' and 'b\.png'"):
        Dataset.read(config)


@pytest.mark.parametrize(
    "options",
    [
        {"box_format": "xxyy"},
        {"class_map": "coco"},
        {"class_map": 3},
        {"class_map": {1: [2]}},
        {"input_size": 0},
        {"input_size": (640, "squash")},
        {"classes": []},
        {"classes": ["dgo"]},
        {"class_agnostic": "no"},
        {"split_by": "wether"},
        {"split_by": 3},
        {"tags": 3},
        {"images": "no such folder"},
        {"iou_threshold": 50},
    ],
    ids=str,
)
def test_bad_settings(options):
    with pytest.raises(InputError):
        detviz.evaluate(writers.document(), writers.results(), **options)
