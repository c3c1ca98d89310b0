"""Duplicates and leaks, and what a report makes of them."""

import json

import numpy as np
import pytest
from PIL import Image

import detviz
from detviz.engine import lookalikes
from tests.auditing.pictures import ALTERATIONS, picture, write_yolo


def pairs(table):
    return set(zip(table["file_name"], table["other_file_name"], strict=True))


@pytest.mark.parametrize("cell_size", [lookalikes.CELL_SIZE, 8], ids=["one cell", "many cells"])
def test_every_alteration_is_found_and_nothing_else(tmp_path, monkeypatch, cell_size):
    monkeypatch.setattr(lookalikes, "CELL_SIZE", cell_size)
    train = {f"{n}.jpg": picture(n).resize((320, 240)) for n in range(60)}
    val = {f"{way}.jpg": alter(train[f"{n}.jpg"]) for n, (way, alter) in enumerate(ALTERATIONS.items())}
    namesakes = {f"{n}.jpg": picture(100 + n) for n in range(20)}
    audit = detviz.audit(write_yolo(tmp_path, val=val | namesakes, train=train))
    assert pairs(audit.leaks) == {(f"{way}.jpg", f"{n}.jpg") for n, way in enumerate(ALTERATIONS)}
    assert audit.leaks[["split", "other_split", "exact"]].drop_duplicates().to_numpy().tolist() == [
        ["val", "train", False]
    ]
    assert audit.duplicates.empty


def test_many_copies_within_a_split_hide_no_leak(tmp_path):
    train = {f"{n}.png": picture(0) for n in range(12)}
    val = {f"{n}.png": picture(0).rotate(8) for n in range(12)}
    audit = detviz.audit(write_yolo(tmp_path, train=train, val=val))
    assert audit.splits[["leaked", "duplicates"]].to_numpy().tolist() == [[0, 11], [12, 11]]


def test_other_objects_before_the_same_background_are_no_copy(tmp_path):
    later = picture(0)
    later.paste(picture(1).crop((0, 0, 30, 24)), (50, 40))
    assert detviz.audit(write_yolo(tmp_path, train={"a.png": picture(0)}, val={"b.png": later})).leaks.empty


def test_blank_images_are_copies_only_if_their_files_are(tmp_path):
    black, grey, dot = Image.new("L", (64, 48)), Image.new("L", (64, 48), 90), Image.new("L", (1, 1))
    splits = {"train": {"a.png": black, "dot.png": dot}, "val": {"b.png": grey, "c.png": black}}
    assert pairs(detviz.audit(write_yolo(tmp_path, **splits)).leaks) == {("c.png", "a.png")}


def test_the_leaks_of_a_roboflow_export(real_data):
    expected = json.loads((real_data / "leak-flowers/expected.json").read_text())
    leaks = detviz.audit(real_data / "leak-flowers").leaks
    identical = {pair[0].rpartition("/")[2] for pair in expected["identical_files"]}
    assert set(leaks["file_name"]) == set(leaks.query("exact")["other_file_name"]) == identical
    assert len(leaks) == 11
    assert all(one.partition(".rf.")[0] == other.partition(".rf.")[0] for one, other in pairs(leaks))


def test_pixels_from_a_function_are_compared():
    def labels(*ids):
        return {"images": [{"id": id_} for id_ in ids], "annotations": [], "categories": []}

    audit = detviz.audit(
        {"val": labels(3, 11), "train": labels(1, 2)}, lambda r: np.array(picture(r["id"] % 10))
    )
    assert audit.leaks.iloc[:, :5].to_numpy().tolist() == [["val", "11", "train", "1", True]]
