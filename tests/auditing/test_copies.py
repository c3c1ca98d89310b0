"""Duplicates and leaks, and what a report makes of them."""

import json
import shutil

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


@pytest.fixture
def leaky(tmp_path):
    """Of four validation images, the model finds the object only in the exact and the mirrored copy."""
    train = {f"{n}.png": picture(n) for n in range(4)}
    val = {"0.png": picture(9), "1.png": picture(0), "2.png": ALTERATIONS["mirrored"](picture(1))}
    test = {f"{n}.png": picture(20 + n) for n in range(4)}
    config = write_yolo(tmp_path / "data", train=train, val=val | {"3.png": picture(8)}, test=test)
    (found := tmp_path / "found").mkdir()
    for name in ("1.txt", "2.txt"):
        (found / name).write_text("0 0.5 0.5 0.25 0.5 0.9\n")
    return config, found


def about_copies(report):
    return [notice for notice in report.notices if "copies" in notice]


@pytest.mark.parametrize("given", ["data.yaml", ".", "val/labels"])
def test_a_report_tells_of_exact_copies_of_training_images(leaky, given):
    config, found = leaky
    report = detviz.evaluate(config.parent / given, found)
    clean = report.without_leaks()
    assert (clean.summary["tp"], clean.summary["fn"], clean.confidence) == (1, 2, report.confidence)
    [notice] = about_copies(report)
    assert f"1 of the 4 evaluated. Without them, mAP is {clean.summary['map']:.3f}." in notice
    assert about_copies(clean) == []


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_report_without_copies_says_nothing(leaky, split):
    assert about_copies(detviz.evaluate(*leaky, split=split)) == []


def test_an_audit_takes_out_altered_copies_too_and_tells_splits_of_the_same_names_apart(leaky):
    audit = detviz.audit(leaky[0])
    val, test = (detviz.evaluate(*leaky, split=split).without_leaks(audit) for split in ("val", "test"))
    assert list(map(str, val.per_image.index)) == ["0", "3"]
    assert (val.summary["map"], len(test.per_image)) == (0, 4)
    assert val.within(None).summary["tp"] == 2


def test_a_saved_report_outlives_the_training_images(leaky, tmp_path):
    path = detviz.evaluate(*leaky).without_leaks().save(tmp_path / "report.detviz")
    shutil.rmtree(leaky[0].parent / "train")
    report = detviz.load(path)
    assert (len(report.per_image), about_copies(report.within(None))) == (3, [])
    with pytest.raises(detviz.InputError, match="No training images are known"):
        report.without_leaks()


def test_an_audit_of_other_images_is_refused(leaky, tmp_path):
    other = detviz.audit(write_yolo(tmp_path / "other", val={"x.png": picture(0)}))
    with pytest.raises(detviz.InputError, match="not those of one split"):
        detviz.evaluate(*leaky).without_leaks(other)


def test_pixels_from_a_function_are_compared():
    def labels(*ids):
        return {"images": [{"id": id_} for id_ in ids], "annotations": [], "categories": []}

    audit = detviz.audit(
        {"val": labels(3, 11), "train": labels(1, 2)}, lambda r: np.array(picture(r["id"] % 10))
    )
    assert audit.leaks.iloc[:, :5].to_numpy().tolist() == [["val", "11", "train", "1", True]]
