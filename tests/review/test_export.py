"""Exports hold the whole original with the edits, and never replace it."""

import json
from xml.etree import ElementTree

import pandas as pd
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO

import detviz
from detviz import Dataset, InputError
from detviz.review import Review
from tests.review.farm import PREDICTIONS, boxes_of, edit, truth


def read_back(source, **options):
    return Review(detviz.evaluate(Dataset.read(source, **options), [])).labels


def pictures(folder, size=(640, 480)):
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("yard", "barn", "field"):
        Image.new("L", size).save(folder / f"{name}.jpg")
    return folder


def test_coco_changes_only_what_was_edited(labels, tmp_path):
    before = labels.read_bytes()
    report = detviz.evaluate(labels, PREDICTIONS, classes=["cat"], split_by="weather").scope(
        "weather", "rain"
    )
    review = Review(report)
    edit(review)
    exported = review.export(tmp_path / "fixed.json")

    expected = truth()
    moved, _, relabelled, deleted, _ = expected["annotations"]
    del moved["segmentation"]
    moved |= {"bbox": [14.1, 12.2, 100.2, 80.2], "area": 8036.04}
    relabelled["category_id"] = 7
    expected["annotations"].remove(deleted)
    added = {"id": 16, "image_id": 20, "category_id": 7, "bbox": [50, 60, 70, 80], "area": 5600, "iscrowd": 0}
    expected["annotations"].append(added)
    assert COCO(exported.path).dataset == expected
    assert labels.read_bytes() == before
    assert "lost their masks" in exported.notices[0]


def test_annotations_that_reading_skips_are_kept(labels, tmp_path):
    stray = {"id": 16, "image_id": 99, "category_id": 7, "bbox": [1, 1, 2, 2]}
    labels.write_text(json.dumps(truth() | {"annotations": [stray, *truth()["annotations"]]}))
    review = Review(detviz.evaluate(labels, PREDICTIONS))
    edit(review)
    annotations = json.loads(review.export(tmp_path / "fixed.json").path.read_text())["annotations"]
    assert (annotations[0], [one["id"] for one in annotations]) == (stray, [16, 11, 12, 13, 15, 17])


def test_lvis_no_longer_denies_a_class_that_was_added(tmp_path):
    lvis = truth()
    lvis["images"] = [image | {"neg_category_ids": [7, 3] * (image["id"] == 20)} for image in lvis["images"]]
    review = Review(detviz.evaluate(lvis, PREDICTIONS), original=lvis)
    edit(review)
    exported = json.loads(review.export(tmp_path / "fixed.json").path.read_text())
    assert (exported["images"][2]["neg_category_ids"], lvis["images"][2]["neg_category_ids"]) == ([3], [7, 3])


def test_ground_truth_in_memory_is_exported_whole_unless_it_has_changed(tmp_path):
    review = Review(detviz.evaluate(document := truth(), PREDICTIONS, classes=["cat"]))
    review.delete(11)
    exported = review.export(tmp_path / "fixed.json")
    assert json.loads(exported.path.read_text())["annotations"] == truth()["annotations"][1:]
    document["annotations"].pop(0)
    with pytest.raises(InputError, match="does not hold the labels"):
        review.export(tmp_path / "again.json")


def test_a_table_in_memory_is_exported_with_the_classes_that_were_filtered_out(review, tmp_path):
    table = review.labels.drop(columns="change")
    exported = Review(detviz.evaluate(table, [], classes=["cat"])).export(tmp_path / "fixed.json")
    assert boxes_of(read_back(exported)) == boxes_of(table)


def test_a_saved_report_asks_for_ground_truth_that_was_in_memory(tmp_path):
    saved = detviz.evaluate(truth(), PREDICTIONS, classes=["cat"]).save(tmp_path / "cats.detviz")
    review = Review(detviz.load(saved))
    review.delete(11)
    with pytest.raises(InputError, match="original=ground_truth"):
        review.export(tmp_path / "fixed.json")
    with pytest.raises(InputError, match="does not hold the labels"):
        review.export(tmp_path / "fixed.json", original=truth() | {"annotations": truth()["annotations"][1:]})
    exported = review.export(tmp_path / "fixed.json", original=truth())
    assert json.loads(exported.path.read_text())["annotations"] == truth()["annotations"][1:]


def test_an_original_that_changed_outside_the_filter_is_refused(labels, tmp_path):
    review = Review(detviz.evaluate(labels, PREDICTIONS, classes=["cat"]))
    labels.write_text(labels.read_text().replace("[400, 300", "[401, 300"))
    with pytest.raises(InputError, match="has changed since"):
        review.export(tmp_path / "fixed.json")


def test_yolo_and_voc_say_what_they_cannot_hold(review, tmp_path):
    edit(review)
    yolo, voc = (review.export(tmp_path / name, name) for name in ("yolo", "voc"))
    assert (yolo.path / "labels" / "barn.txt").read_text() == "1 0.40625 0.3020833333 0.1875 0.1875\n"
    assert yaml.safe_load((yolo.path / "data.yaml").read_text())["names"] == {0: "cat", 1: "dog", 2: "hen"}
    assert "so 1 are left out" in yolo.notices[0]
    assert "so 1 are marked as difficult" in voc.notices[0]
    for exported in (yolo, voc):
        assert "segmentation of 5 labels; attributes of 5 labels" in exported.notices[1]
    pictures(yolo.path / "images")
    assert boxes_of(read_back(yolo)) == boxes_of(review.labels.query("annotation_id != 15"))
    assert boxes_of(read_back(voc)) == boxes_of(review.labels)


@pytest.mark.parametrize("source", ["yolo", "voc", "table.csv"])
@pytest.mark.parametrize("target", ["coco", "yolo", "voc"])
def test_any_format_exports_to_any_other(review, tmp_path, source, target):
    images, original = pictures(tmp_path / "pictures"), tmp_path / source
    review.delete(15)
    if source == "table.csv":
        rows = review.labels.head(4).replace({"image_id": {30: "yard.jpg", 10: "barn.jpg"}})
        rows.rename(columns={"image_id": "file_name"}).drop(columns="change").to_csv(original, index=False)
    else:
        review.export(original, source)
    second = Review(detviz.evaluate(original, [], images=images))
    second.move(0, (1, 2, 30.5, 40))
    second.relabel(1, "cat")
    second.delete(2)
    second.add("barn", "dog", (5, 5, 50, 50))
    exported = second.export(tmp_path / ("out.json" if target == "coco" else "out"), target)
    assert boxes_of(read_back(exported, images=images)) == boxes_of(second.labels)


@pytest.fixture
def outlines(tmp_path):
    """A YOLO segmentation data set with two splits."""
    home = tmp_path / "outlines"
    for split in ("val", "test"):
        pictures(home / "images" / split)
        (home / "labels" / split).mkdir(parents=True)
        (home / "labels" / split / "yard.txt").write_text(f"2 0.1 0.1 0.50 0.1 0.3 0.{len(split)}\n")
    (home / "labels" / "test" / "barn.txt").write_text("0 0.1 0.1 0.5 0.1 0.3 0.9\n0 .6 .6 .9 .6 .9 .9\n")
    (home / "data.yaml").write_text("val: images/val\ntest: images/test\nnames: [cat, dog, hen]")
    return home


def test_yolo_keeps_its_split_numbers_and_untouched_outlines(outlines, tmp_path):
    review = Review(detviz.evaluate(Dataset.read(outlines, split="test"), []))
    review.move(0, (64, 48, 320, 240))
    review.relabel(1, "dog")
    folder = review.export(tmp_path / "fixed").path / "labels"
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "barn.txt": "0 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5\n1 .6 .6 .9 .6 .9 .9\n",
        "field.txt": "",
        "yard.txt": "2 0.1 0.1 0.50 0.1 0.3 0.4\n",
    }


def test_a_yolo_export_is_a_data_set_of_its_own(outlines, tmp_path):
    review = Review(detviz.evaluate(outlines, []))
    review.move(0, (64, 48, 320, 240))
    exported = review.export(tmp_path / "fixed")
    assert boxes_of(read_back(exported)) == boxes_of(review.labels)
    assert yaml.safe_load((exported.path / "data.yaml").read_text()).keys() == {"train", "val", "names"}
    (exported.path / "images" / "yard.jpg").write_text("resized")
    review.export(tmp_path / "fixed", overwrite=True)
    assert (exported.path / "images" / "yard.jpg").read_text() == "resized"
    assert Image.open(outlines / "images" / "val" / "yard.jpg").convert("L").size == (640, 480)
    with pytest.raises(InputError, match="write a folder"):
        review.export(tmp_path / "other" / "data.yaml")


def test_edits_to_fractions_hold_at_another_resolution(outlines, tmp_path):
    labels = outlines / "labels" / "val"
    Review(detviz.evaluate(labels, [])).add("field", "cat", (64, 48, 320, 240))
    halved = Review(detviz.evaluate(labels, [], images=pictures(tmp_path / "small", (320, 240))))
    assert boxes_of(halved.labels.query("change == 'added'")) == [("cat", 32, 24, 160, 120)]


def test_voc_keeps_what_it_had(review, tmp_path):
    path = review.export(tmp_path / "voc", "voc").path / "yard.xml"
    path.write_text(
        path.read_text().replace("Unspecified", "Left").replace("<size>", "<owner>me</owner><size>")
    )
    second = Review(detviz.evaluate(path.parent, []))
    second.move(2, (1, 2, 3, 4))
    root = ElementTree.parse(second.export(tmp_path / "fixed").path / "yard.xml")
    kept = [(one.findtext("pose"), one.findtext("bndbox/xmin")) for one in root.findall("object")]
    assert (root.findtext("owner"), kept) == ("me", [("Left", "1"), ("Left", "300"), ("Left", "450")])


def test_the_original_is_never_written_over(review, labels, outlines, tmp_path):
    (tmp_path / "link.json").symlink_to(labels)
    for path in (labels, tmp_path / "link.json", labels.parent / ".." / "data" / "farm.json"):
        with pytest.raises(InputError, match="never changed"):
            review.export(path, overwrite=True)
    folders = Review(detviz.evaluate(outlines / "data.yaml", []))
    for path in (outlines, outlines / "labels", outlines / "labels/val", outlines / "labels/val/new"):
        with pytest.raises(InputError, match="original labels"):
            folders.export(path, "yolo", overwrite=True)


def test_other_files_are_replaced_only_on_request(review, tmp_path):
    for name, format in (("fixed.json", "coco"), ("fixed", "voc")):
        review.export(tmp_path / name, format)
        with pytest.raises(InputError, match="already exists"):
            review.export(tmp_path / name, format)
    review.delete(11)
    assert len(Dataset.read(review.export(tmp_path / "fixed", "voc", overwrite=True)).boxes) == 4
    with pytest.raises(InputError, match="no part of this export"):
        review.export(tmp_path / "fixed", "yolo", overwrite=True)
    with pytest.raises(InputError, match="Did you mean 'yolo'"):
        review.export(tmp_path / "other", "yollo")


def test_file_names_stay_inside_the_export_and_never_collide(tmp_path):
    def exported(*names):
        named = truth()
        named["images"] = [
            one | {"file_name": name} for one, name in zip(named["images"], names, strict=True)
        ]
        review = Review(detviz.evaluate(named, PREDICTIONS), original=named)
        return review.export(tmp_path / "out" / "voc", "voc", overwrite=True).path

    folder = exported("../../up.jpg", r"C:\data\drive.jpg", "day 1/a.b.png")
    written = sorted(path.relative_to(folder).as_posix() for path in tmp_path.rglob("*.xml"))
    assert written == ["day 1/a.b.xml", "drive.xml", "up.xml"]
    with pytest.raises(InputError, match="would share"):
        exported("a.jpg", "A.png", "b.jpg")


def test_yolo_needs_image_sizes(tmp_path):
    table = pd.DataFrame([{"file_name": "a.jpg", "class": "cat", "x1": 1, "y1": 1, "x2": 9, "y2": 9}])
    with pytest.raises(InputError, match=r"size of 'a\.jpg'.*images="):
        Review(detviz.evaluate(table, []), original=table).export(tmp_path / "out", "yolo")


def test_the_published_blood_cell_revision_can_be_made_as_a_review(real_data, tmp_path):
    home = real_data / "blood-cells-revision-27"
    review = Review(detviz.evaluate(home / "original.json", home / "predictions.json"))
    for annotation_id in review.labels["annotation_id"]:
        review.delete(annotation_id)
    published = detviz.evaluate(home / "revised.json", home / "predictions.json")
    for image_id, name, *box in published.objects[["image_id", "class", "x1", "y1", "x2", "y2"]].to_numpy():
        review.add(image_id, name, box)
    revision = review.compare()
    assert [len(side.objects) for side in (revision.original, revision.revised)] == [374, 677]
    assert revision.summary.loc["map", "revised"] == pytest.approx(published.summary["map"], abs=1e-9)
