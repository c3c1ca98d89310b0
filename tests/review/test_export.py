"""Exports hold the whole original with the edits, and never replace it."""

import json
import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from pycocotools import mask as rle_tools
from pycocotools.coco import COCO

import detviz
from detviz import Dataset, InputError
from detviz.review import Review
from tests.review.farm import PREDICTIONS, as_yolo, boxes_of, edit, pictures, truth


def read_back(source, **options):
    return Review(detviz.evaluate(Dataset.read(source, **options), [])).labels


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
    moved |= {"bbox": [14.1, 12.2, 100.2, 80.2], "area": 4018.02}
    moved["segmentation"] = [[14.1, 12.2, 114.3, 12.2, 14.1, 92.4]]
    relabelled["category_id"] = 7
    expected["annotations"].remove(deleted)
    added = {"id": 16, "image_id": 20, "category_id": 7, "bbox": [50, 60, 70, 80], "area": 5600, "iscrowd": 0}
    expected["annotations"].append(added | {"segmentation": [[50, 60, 120, 60, 120, 140, 50, 140]]})
    assert COCO(exported.path).dataset == expected
    assert labels.read_bytes() == before
    assert "masks stretched" in exported.notices[0]


@pytest.mark.parametrize("stated", ['"weight": 1.50', '"weight": NaN', '"weight": 1e999'])
def test_untouched_annotations_keep_their_own_text(tmp_path, stated):
    (path := tmp_path / "labels.json").write_text(json.dumps(truth()).replace('"bbox"', f'{stated}, "bbox"'))
    review = Review(detviz.evaluate(path, PREDICTIONS))
    review.delete(truth()["annotations"][0]["id"])
    text = review.export(tmp_path / "fixed.json").path.read_text()
    assert text.count(stated) == len(truth()["annotations"]) - 1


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


def test_ground_truth_in_memory_is_exported_whole(tmp_path):
    review = Review(detviz.evaluate(document := truth(), PREDICTIONS, classes=["cat"]))
    review.delete(11)
    exported = review.export(tmp_path / "fixed.json")
    assert json.loads(exported.path.read_text())["annotations"] == truth()["annotations"][1:]
    document["annotations"].reverse()
    exported = review.export(tmp_path / "again.json")
    assert json.loads(exported.path.read_text())["annotations"] == truth()["annotations"][:0:-1]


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
        review.export(tmp_path / "fixed.json", original=truth() | {"annotations": []})
    exported = review.export(tmp_path / "fixed.json", original=truth())
    assert json.loads(exported.path.read_text())["annotations"] == truth()["annotations"][1:]


def test_an_export_holds_what_the_original_has_gained_since(labels, tmp_path):
    review = Review(detviz.evaluate(labels, PREDICTIONS, classes=["cat"]))
    edit(review)
    labels.write_text(labels.read_text().replace("[400, 300", "[401, 300").replace("[200, 100", "[205, 100"))
    exported = review.export(tmp_path / "fixed.json")
    assert [one["bbox"][0] for one in COCO(exported.path).dataset["annotations"]] == [
        14.1,
        205,
        300,
        401,
        450,
        50,
    ]
    assert "conflict with the labels are left out: 1." in str(exported)


@pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # within pycocotools
@pytest.mark.parametrize("kind", ["polygons", "rle", "listed rle"])
def test_pycocotools_makes_a_mask_of_every_exported_label(tmp_path, kind):
    document, pixels = truth(), np.zeros((480, 640), np.uint8, order="F")
    pixels[10:90, 10:110] = 1
    runs = np.diff(np.flatnonzero(np.diff(pixels.ravel("F"), prepend=1, append=1))).tolist()
    masks = {"rle": rle_tools.encode(pixels), "listed rle": {"size": [480, 640], "counts": runs}}
    document["annotations"][0]["segmentation"] = masks.get(kind, [[10, 10, 110, 10, 110, 90, 10, 90]])
    document["annotations"][0]["area"] = 8000
    review = Review(detviz.evaluate(document, PREDICTIONS))
    review.move(11, (100, 200, 150, 360))
    review.add(20, "cat", (50, 60, 120, 140))
    coco = COCO(review.export(tmp_path / "fixed.json").path)
    for id_, (x1, y1, x2, y2) in {11: (100, 200, 150, 360), 16: (50, 60, 120, 140)}.items():
        mask = coco.annToMask(coco.anns[id_])
        assert mask.sum() == mask[y1:y2, x1:x2].sum() == coco.anns[id_]["area"] == (x2 - x1) * (y2 - y1)


def test_a_box_added_among_poses_has_unlabelled_joints(tmp_path):
    document = truth()
    document["annotations"] = [one | {"keypoints": [9, 9, 2] * 2} for one in document["annotations"]]
    review = Review(detviz.evaluate(document, PREDICTIONS))
    edit(review)
    labels = COCO(review.export(tmp_path / "fixed.json").path).anns
    assert (labels[11]["keypoints"], labels[16]["keypoints"]) == ([9, 9, 2] * 2, [0] * 6)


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
    folder = review.export(tmp_path / "fixed").path / "labels" / "test"
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "barn.txt": "0 0.1 0.1 0.5 0.1 0.3 0.5\n1 .6 .6 .9 .6 .9 .9\n",
        "field.txt": "",
        "yard.txt": "2 0.1 0.1 0.50 0.1 0.3 0.4\n",
    }


def test_a_yolo_export_holds_every_split_with_its_edits_and_links_the_images(tmp_path):
    config = as_yolo(tmp_path / "farm")
    train, val = (Review(detviz.evaluate(config, [], split=split)) for split in ("train", "val"))
    train.relabel(0, "hen")
    val.delete(0)
    exported = train.export(tmp_path / "fixed")
    assert yaml.safe_load((exported.path / "data.yaml").read_text()) == {
        "train": "images/train",
        "val": "images/val",
        "names": {0: "cat", 1: "dog", 2: "hen"},
    }
    for split, review in {"train": train, "val": val}.items():
        assert boxes_of(read_back(exported, split=split)) == boxes_of(review.labels)
        assert (exported.path / f"images/{split}/yard.jpg").samefile(
            config.parent / f"images/{split}/yard.jpg"
        )
    assert "only 'train'" in str(train.export(tmp_path / "fixed.json"))
    with pytest.raises(InputError, match="write a folder"):
        train.export(tmp_path / "other" / "data.yaml")


def test_a_lone_training_split_is_not_exported_as_val(tmp_path):
    review = Review(detviz.evaluate(as_yolo(tmp_path / "farm").parent / "labels" / "train", []))
    config = yaml.safe_load((review.export(tmp_path / "fixed").path / "data.yaml").read_text())
    assert (config["train"], config["val"]) == ("images", None)


def test_splits_that_share_their_files_are_written_once_and_a_lost_one_is_named(tmp_path):
    config = as_yolo(tmp_path / "farm")
    config.write_text("train: images/val\nval: images/val\ntest: gone/test\nnames: [cat, dog, hen]")
    exported = Review(detviz.evaluate(config, [])).export(tmp_path / "fixed")
    written = yaml.safe_load((exported.path / "data.yaml").read_text())
    assert (written["train"], written["val"]) == ("images/val", "images/val")
    assert "'test' is left out" in str(exported)


def test_yolo_keeps_keypoints(tmp_path):
    config = as_yolo(tmp_path / "farm")
    config.write_text(config.read_text() + "\nkpt_shape: [2, 3]\nflip_idx: [1, 0]")
    for path in config.parent.rglob("*.txt"):
        path.write_text(path.read_text().replace("\n", " .2 .2 2 .3 .3 1\n"))
    review = Review(detviz.evaluate(config, [], split="train"))
    review.move(0, (0, 0, 320, 240))
    review.add("yard", "cat", (320, 240, 640, 480))
    folder = review.export(tmp_path / "fixed").path
    assert (folder / "labels/train/yard.txt").read_text().splitlines() == [
        "1 0.25 0.25 0.5 0.5 .2 .2 2 .3 .3 1",
        "0 0.75 0.75 0.5 0.5 0 0 0 0 0 0",
    ]
    assert yaml.safe_load((folder / "data.yaml").read_text())["flip_idx"] == [1, 0]


@pytest.mark.parametrize("start", ["nothing", "an empty folder", "an earlier export"])
def test_an_interrupted_export_leaves_what_was_there(tmp_path, monkeypatch, start):
    review, target = Review(detviz.evaluate(as_yolo(tmp_path / "farm"), [])), tmp_path / "out" / "fixed"
    (target if start == "an empty folder" else target.parent).mkdir(parents=True)
    if start == "an earlier export":
        review.export(target)
    review.delete(0)

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in target.parent.rglob("*")}

    def interrupt(*_):
        raise KeyboardInterrupt

    before = contents()
    monkeypatch.setattr(os, "link", interrupt)
    with pytest.raises(KeyboardInterrupt):
        review.export(target, overwrite=True)
    assert contents() == before


def test_replacing_an_export_keeps_other_files_but_no_stale_cache(tmp_path):
    review = Review(detviz.evaluate(as_yolo(tmp_path / "farm"), []))
    folder = review.export(tmp_path / "fixed").path
    for name in ("notes.md", "labels/val.cache"):
        (folder / name).write_text("mine")
    review.export(folder, overwrite=True)
    assert ((folder / "notes.md").read_text(), (folder / "labels/val.cache").exists()) == ("mine", False)


def test_images_are_copied_where_they_cannot_be_linked(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError

    review = Review(detviz.evaluate(as_yolo(tmp_path / "farm"), []))
    monkeypatch.setattr(os, "link", refuse)
    assert (review.export(tmp_path / "linked").path / "images/val/yard.jpg").is_symlink()
    monkeypatch.setattr(os, "symlink", refuse)
    with Image.open(review.export(tmp_path / "copied").path / "images/val/yard.jpg") as image:
        assert image.size == (640, 480)


def test_ultralytics_ndjson_is_exported_beside_itself(tmp_path):
    image = {"type": "image", "file": "a.jpg", "width": 640, "height": 480, "split": "val"}
    lines = [
        {"type": "dataset", "task": "detect", "class_names": {"0": "cat", "1": "dog"}},
        image | {"annotations": {"boxes": [[0, 0.5, 0.5, 0.25, 0.25]]}},
    ]
    (source := tmp_path / "pets.ndjson").write_text("\n".join(map(json.dumps, lines)))
    review = Review(detviz.evaluate(source, []))
    review.relabel(0, "dog")
    assert (
        review.export(tmp_path / "fixed", "yolo").path / "labels/val/a.txt"
    ).read_text() == "1 0.5 0.5 0.25 0.25\n"


def test_images_in_a_zip_are_unpacked_into_the_export(labels, tmp_path):
    archive = shutil.make_archive(tmp_path / "pictures", "zip", folder := pictures(tmp_path / "pictures"))
    exported = Review(detviz.evaluate(labels, [], images=archive)).export(tmp_path / "fixed", "yolo")
    assert (exported.path / "images/barn.jpg").read_bytes() == (folder / "barn.jpg").read_bytes()


@pytest.mark.parametrize("place", ["images/val/fixed", "images/train/fixed", "labels/train/fixed", "images"])
@pytest.mark.parametrize("format", ["yolo", "voc"])
def test_no_export_goes_among_the_files_of_any_split(tmp_path, place, format):
    review = Review(detviz.evaluate(as_yolo(tmp_path / "farm"), []))
    with pytest.raises(InputError, match=f"original {place[:6]}"):
        review.export(tmp_path / "farm" / place, format, overwrite=True)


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


def test_no_predictions_are_written_over(labels, tmp_path):
    for name in ("ours.json", "theirs.json"):
        (tmp_path / name).write_text(json.dumps(PREDICTIONS))
    review = Review(detviz.evaluate(labels, tmp_path / "ours.json"))
    for name, message in {"ours.json": "the predictions", "theirs.json": "not a COCO data set"}.items():
        with pytest.raises(InputError, match=message):
            review.export(tmp_path / name, overwrite=True)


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
