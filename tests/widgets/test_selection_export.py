"""Each widget writes the images of a selection, with the labels and predictions that it names."""

import json

import pytest

import detviz
from detviz.errors import InputError
from tests.data.test_counted_images import LINE, picture, write


@pytest.fixture
def files(tmp_path):
    """Three images with a box each. The revised labels lack the first; each model's score is its own."""
    boxes = [{"id": n, "image_id": n, "category_id": 1, "bbox": [10, 10, 30, 30]} for n in (1, 2, 3)]
    images = [{"id": n, "file_name": f"{n}.jpg", "width": 99, "height": 99} for n in (1, 2, 3)]
    truth = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "cat"}]}
    contents = {
        "truth": truth,
        "revised": truth | {"annotations": boxes[1:]},
        "old": [box | {"score": 0.7} for box in boxes[:1]],
        "new": [box | {"score": 0.9} for box in boxes[:2]],
    }
    for name, content in contents.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    return {name: tmp_path / f"{name}.json" for name in contents}


def evaluated(files, model, labels="truth"):
    return detviz.evaluate(files[labels], files[model], confidence=0.5)


def export(widget, table, path, **wanted):
    assert table in widget.content.about.exports
    query = {"table": table, "where": [{"column": key, "values": [value]} for key, value in wanted.items()]}
    return widget.answerer.export_selection(widget.state, query, str(path), "COCO", True).result()


def written(folder):
    """The images' ids, the number of labels, and the scores."""
    labels, found = (json.loads((folder / f"{n}.json").read_text()) for n in ("annotations", "predictions"))
    return [one["id"] for one in labels["images"]], len(labels["annotations"]), [p["score"] for p in found]


def test_a_comparison_writes_the_model_whose_rows_are_open(files, tmp_path):
    widget = detviz.compare(evaluated(files, "old"), evaluated(files, "new")).widget()
    keys = {model.name: model.key for model in widget.content.models}
    for model, expected in {"old": ([1], 1, [0.7]), "new": ([1, 2], 2, [0.9, 0.9])}.items():
        export(widget, f"objects_{keys[model]}", tmp_path / model, outcome="tp")
        assert written(tmp_path / model) == expected
    before = files["old"].read_bytes()
    with pytest.raises(InputError, match="would disturb"):
        export(widget, f"objects_{keys['new']}", files["old"])
    assert files["old"].read_bytes() == before


def test_a_revision_writes_the_labels_of_the_side_that_is_open(files, tmp_path):
    widget = detviz.compare_revisions(evaluated(files, "new"), evaluated(files, "new", "revised")).widget()
    for side, labels in {"original": 2, "revised": 1}.items():
        export(widget, f"detections_{side}", tmp_path / side)
        assert written(tmp_path / side) == ([1, 2], labels, [0.9, 0.9])


def test_a_history_writes_the_entry_whose_rows_are_open(files, tmp_path):
    history = detviz.History(tmp_path / "history")
    for model in ("old", "new"):
        history.record(evaluated(files, model))
    widget, expected = history.widget(), [([2, 3], 2, []), ([3], 1, [])]
    for entry, model in history.table["model"].items():
        export(widget, f"objects_{entry}", tmp_path / model, outcome="fn")
        assert written(tmp_path / model) == expected[model == "new"]


def test_an_audit_writes_a_folder_for_each_split(files, tmp_path):
    widget = detviz.audit({"train": files["truth"], "val": files["revised"]}).widget()
    export(widget, "labels", tmp_path / "out")
    assert written(tmp_path / "out/train") == ([1, 2, 3], 3, [])
    assert written(tmp_path / "out/val") == ([2, 3], 2, [])


def test_an_audit_says_when_an_image_cannot_be_written(tmp_path):
    for name in ("good", "bad"):
        picture(tmp_path / f"set/images/val/{name}.jpg")
        write(tmp_path / f"set/labels/val/{name}.txt", LINE)
    write(tmp_path / "set/images/val/bad.jpg", "damaged")
    widget = detviz.audit(write(tmp_path / "set/data.yaml", "val: images/val\nnames: [cat]\n")).widget()
    assert export(widget, "images", tmp_path / "out").notices == ["Left out: 1 image that cannot be read."]
    assert written(tmp_path / "out/val") == (["good"], 1, [])
