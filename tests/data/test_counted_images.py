"""Which images are scored, at what size, and from where."""

import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import detviz
from detviz.widgets.pixels import Pixels

LFS = "version https://git-lfs.github.com/spec/v1\n"
LINE = "0 .25 .4 .3 .4\n"
CORNERS = {"xmin": 20, "ymin": 20, "xmax": 80, "ymax": 60}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def picture(path, size=(200, 100)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, "teal").save(path)


def xml(name="cat"):
    corners = "".join(f"<{key}>{value}</{key}>" for key, value in CORNERS.items())
    return f"<annotation><object><name>{name}</name><bndbox>{corners}</bndbox></object></annotation>"


def found(numbers):
    names = [f"i{n}.jpg" for n in numbers]
    return pd.DataFrame(
        {"file_name": names, **CORNERS, "label": "cat", "score": np.linspace(0.05, 0.9, len(names))}
    )


def shown(report):
    return Pixels.of(report.data).region(0, None, 50)


@pytest.fixture
def yolo(tmp_path):
    for n in range(5):
        picture(tmp_path / f"set/images/val/i{n}.jpg")
        write(tmp_path / f"set/labels/val/i{n}.txt", LINE)
    return write(tmp_path / "set/data.yaml", "val: images/val\nnames: [cat]\n").parent


def test_left_out_images_are_saved_and_told_and_fail_the_gates(yolo, tmp_path):
    assert detviz.evaluate(yolo, found(range(5))).check()
    write(yolo / "images/val/i3.jpg", LFS)
    (yolo / "images/val/i4.jpg").unlink()
    report = detviz.load(detviz.evaluate(yolo, found(range(3))).save(tmp_path / "saved.detviz"))
    assert report.summary["map"] == pytest.approx(1)
    assert report.left_out["file_name"].tolist() == ["i3.jpg", "i4"]
    assert "Git LFS" in report.left_out["reason"][0]
    checked = report.check()
    assert checked.status == "fail"
    assert checked.table.set_index("metric")["value"]["images_scored"] == 0.6
    for summary in (report, checked, detviz.compare({"a": report, "b": report})):
        assert "2 images left out" in repr(summary)
    revision = detviz.compare_revisions(*[report.at(confidence=0.5)] * 2)
    assert "2 images left out" in repr(revision)
    assert revision.widget().content.about.subtitle.endswith("2 left out")
    runs = [report, detviz.evaluate(yolo, found(range(2)))]
    assert detviz.aggregate(runs)["mean"]["images_left_out"] == 2
    assert detviz.aggregate(runs, per_class=True)["mean"]["", "images_left_out"] == 2
    history = detviz.History(tmp_path / "history")
    history.record(report)
    assert "leaves out 2 images" in history.notices[0]


def test_a_label_file_finds_its_image_under_another_spelling(yolo):
    (yolo / "labels/val/i0.txt").rename(yolo / "labels/val/I0.txt")
    report = detviz.evaluate(yolo, found(range(5)), confidence=0)
    assert (report.summary["tp"], len(report.left_out)) == (5, 0)


def test_images_that_the_user_leaves_out_fail_no_gate(yolo):
    write(yolo / "images/val/i4.jpg", LFS)
    assert detviz.evaluate(yolo, found(range(3)), only_predicted_images=True).check()


@pytest.mark.parametrize(("absent", "missed"), [([4], 0), ([3, 4], 1)])
def test_labels_without_an_image_count_only_if_the_model_had_more_images(absent, missed, yolo, tmp_path):
    for n in absent:
        (yolo / f"images/val/i{n}.jpg").unlink()
    for n in range(4):
        write(tmp_path / f"run/labels/i{n}.txt", f"{LINE[:-1]} .9")
    report = detviz.evaluate(yolo, tmp_path / "run")
    assert (report.summary["tp"], report.summary["fn"], len(report.left_out)) == (4, missed, 1 - missed)


@pytest.mark.parametrize("kinds", ["xxxx", "tttt", "jjjj", "xttt", "xxxt", "xjtt"])
def test_any_mix_of_label_files_scores_alike_with_its_background_images(kinds, tmp_path):
    shape = {"label": "cat", "shape_type": "rectangle", "points": [[20, 20], [80, 60]]}
    files = {"x": (".xml", xml()), "t": (".txt", LINE), "j": (".json", json.dumps({"shapes": [shape]}))}
    write(tmp_path / "classes.txt", "cat\n")
    write(tmp_path / "notes.txt", "Labelled in spring.") if "t" not in kinds else None
    for n in range(6):
        picture(tmp_path / f"i{n}.jpg")
    for n, kind in enumerate(kinds):
        write(tmp_path / f"i{n}{files[kind][0]}", files[kind][1])
    report = detviz.evaluate(tmp_path, found(range(6)), confidence=0)
    assert report.summary[["tp", "fp", "fn"]].tolist() == [4, 2, 0]
    assert report.summary["map"] == pytest.approx(4 / 6)


def test_a_mixed_folder_counts_an_image_once_and_keeps_class_numbers(tmp_path):
    write(tmp_path / "set/classes.txt", "dog\ncat\n")
    for name, text in {
        "i0.txt": f"1{LINE[1:]}",
        "i0.xml": xml(),
        "i1.txt": "",
        "i1.xml": xml(),
        "i2.txt": "",
    }.items():
        write(tmp_path / "set" / name, text)
        picture(tmp_path / f"set/{name[:2]}.jpg")
        write(tmp_path / f"run/a/b/labels/{name[:2]}.txt", f"1{LINE[1:-1]} .9")
    report = detviz.evaluate(tmp_path / "set", tmp_path / "run/a/b")
    assert report.summary[["tp", "fp", "fn"]].tolist() == [2, 1, 0]
    (tmp_path / "set/classes.txt").unlink()
    with pytest.raises(detviz.InputError, match=r"mixes.*classes\.txt"):
        detviz.Dataset.read(tmp_path / "set")


@pytest.fixture
def devkit(tmp_path):
    for n in range(6):
        write(tmp_path / f"VOC2007/Annotations/i{n}.xml", xml())
    lists = {
        "test": "i0\r\ni1\r\ni9\r\n",
        "val": "i2\n",
        "trainval": "i2\ni3\ni4\ni5\n",
        "cat_test": "i0  1\n",
        "hidden": "i8",
    }
    for name, text in lists.items():
        write(tmp_path / f"VOC2007/ImageSets/Main/{name}.txt", text)
    return tmp_path


@pytest.mark.parametrize("folder", ["", "VOC2007", "VOC2007/Annotations"])
@pytest.mark.parametrize("split", [None, "test"])
def test_image_sets_say_which_annotations_are_meant(folder, split, devkit):
    report = detviz.evaluate(devkit / folder, found([0, 1, 9]), split=split, confidence=0)
    assert report.summary[["tp", "fp", "fn"]].tolist() == [2, 1, 0]


def test_predictions_across_image_sets_are_scored_on_all(devkit):
    assert detviz.evaluate(devkit, found([0, 2]), confidence=0).summary["fn"] == 4
    for split, message in {"tset": "Did you mean 'test'", "hidden": "no annotations"}.items():
        with pytest.raises(detviz.InputError, match=message):
            detviz.Dataset.read(devkit, split=split)


def test_a_zipped_export_is_read_with_its_pictures(yolo, tmp_path):
    picture(yolo / "images/val/i5.jpg")
    archive = shutil.make_archive(tmp_path / "export", "zip", tmp_path, "set")
    shutil.rmtree(yolo)
    for path in (archive, f"{archive}/set/labels/val"):
        report = detviz.load(detviz.evaluate(path, found(range(6)), confidence=0).save(tmp_path / "r.detviz"))
        assert report.summary[["tp", "fp", "fn"]].tolist() == [5, 1, 0]
        assert shown(report).window == [0, 0, 200, 100]
        assert "detviz-unpacked" not in str(report.notices)


@pytest.mark.parametrize("kind", ["VOC", "YOLO", "COCO"])
def test_zipped_labels_and_background_images_can_be_reviewed(kind, yolo, tmp_path):
    split, path = None, tmp_path / "fixed"
    if kind == "YOLO":
        shutil.copytree(yolo / "images/val", yolo / "images/test")
        write(yolo / "labels/test/i0.txt", LINE)
        write(yolo / "data.yaml", "val: images/val\ntest: images/test\nnames: [cat]\n")
        split = "test"
    elif kind == "VOC":
        yolo = write(yolo / "images/val/i0.xml", xml()).parent
    else:
        box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [20, 20, 60, 40]}
        listed = {"images": [{"id": 1, "file_name": "i0.jpg"}], "categories": [{"id": 1, "name": "cat"}]}
        yolo = write(yolo / "images/val/coco.json", json.dumps({**listed, "annotations": [box]})).parent
        path = path.with_suffix(".json")
    report = detviz.evaluate(shutil.make_archive(tmp_path / "export", "zip", yolo), found([0]), split=split)
    detviz.review.Review(report, journal=tmp_path / "journal.jsonl").export(path)
    assert len(detviz.Dataset.read(path, split=split).boxes) == 1


def test_a_zip_file_writes_nothing_outside_and_names_its_faults(tmp_path):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        archive.writestr(f"../../../..{tmp_path}/escaped.xml", "<annotation>")
    with pytest.raises(detviz.InputError, match=r"odd\.zip.*escaped\.xml") as caught:
        detviz.Dataset.read(tmp_path / "odd.zip")
    assert "detviz-unpacked" not in str(caught.value)
    assert not (tmp_path / "escaped.xml").exists()
    with pytest.raises(detviz.InputError, match="cannot be unpacked"):
        detviz.Dataset.read(write(tmp_path / "cut.zip", "PK"))


@pytest.mark.parametrize("kind", ["zip", "url", "function"])
def test_images_from_anywhere_give_sizes_pictures_and_a_model_its_input(kind, yolo, tmp_path):
    folder = shutil.move(yolo / "images/val", tmp_path / "elsewhere")
    images = {
        "zip": shutil.make_archive(folder, "zip", folder),
        "url": f"file://{folder}",
        "function": lambda record: (folder / f"{record['id']}.jpg").read_bytes(),
    }[kind]

    def model(path):
        with Image.open(path) as image:
            return {"boxes": [[20, 20, 0.4 * image.width, 60]], "labels": ["cat"], "scores": [0.9]}

    report = detviz.evaluate(yolo / "labels/val", model, images=images)
    assert report.summary["map"] == pytest.approx(1)
    assert shown(report).jpeg
    saved = report.save(tmp_path / "saved.detviz")
    assert bool(shown(detviz.load(saved)).jpeg) == (kind != "function")
    assert shown(detviz.load(saved, images=images)).jpeg


def scattered(size, count=120):
    """Boxes all over 12 images, some of them cut off by the frame."""
    rng = np.random.default_rng(0)
    centre, extent = rng.uniform(0, 1, (count, 2)), rng.uniform(0.05, 0.2, (count, 2))
    corners = np.hstack([centre - extent, centre + extent]).clip(0, 1) * np.tile(size, 2)
    table = pd.DataFrame(corners, columns=list(CORNERS))
    return table.assign(file_name=[f"i{n % 12}.jpg" for n in range(count)], label="cat")


def folder_of(size, tmp_path):
    for n in range(12):
        picture(tmp_path / f"i{n}.jpg", size)
    return tmp_path


@pytest.mark.parametrize(
    ("declared", "drawn_on", "words"),
    [
        ((240, 320), (320, 240), "files' sizes were used"),
        ((100, 100), (320, 240), "files' sizes were used"),
        ((1920, 1080), (320, 240), "files' sizes were used"),
        ((640, 480), (640, 480), "resized copies"),
        ((160, 120), (160, 120), "resized copies"),
        ((240, 320), (240, 320), "turned the other way"),
    ],
)
def test_the_boxes_tell_whether_a_declared_size_or_the_file_is_right(declared, drawn_on, words, tmp_path):
    truth = scattered(drawn_on).assign(image_width=declared[0], image_height=declared[1])
    report = detviz.evaluate(
        truth, scattered((1, 1)).assign(score=0.9), images=folder_of((320, 240), tmp_path)
    )
    assert report.summary["map"] == pytest.approx(1)
    assert words in " ".join(report.notices)


@pytest.mark.parametrize("told", [False, True])
@pytest.mark.parametrize(
    ("size", "fit", "scale", "margin"),
    [
        ((2000, 1500), "letterbox", (0.32, 0.32), (0, 80)),
        ((2000, 1500), "stretch", (0.32, 640 / 1500), (0, 0)),
        ((1280, 720), "top_left", (0.5, 0.5), (0, 0)),
        ((400, 200), "stretch", (1.6, 3.2), (0, 0)),
    ],
)
def test_both_sides_in_the_networks_pixels_are_put_on_the_originals(size, fit, scale, margin, told, tmp_path):
    truth, images = scattered(size), folder_of(size, tmp_path)
    seen = truth.copy()
    seen[list(CORNERS)] = truth[list(CORNERS)] * np.tile(scale, 2) + np.tile(margin, 2)
    right = detviz.evaluate(truth, truth.assign(score=0.9), images=images)
    report = detviz.evaluate(seen, seen.assign(score=0.9), images=images, input_size=640 if told else None)
    assert "network" not in " ".join(right.notices)
    assert report.summary["map"] == pytest.approx(1)
    assert report.data.objects.xywh == pytest.approx(right.data.objects.xywh)
    assert report.objects["size"].tolist() == right.objects["size"].tolist()


def test_objects_that_keep_to_one_part_of_the_frame_stay_where_they_are(tmp_path):
    truth = scattered((900, 700))
    report = detviz.evaluate(truth, truth.assign(score=0.9), images=folder_of((1280, 720), tmp_path))
    assert sorted(report.data.objects.xywh[:, 0]) == sorted(truth["xmin"])


def test_annotation_ids_that_repeat_are_told():
    box = {"id": 0, "image_id": 1, "category_id": 1}
    annotations = [{**box, "bbox": [x, 0, 9, 9]} for x in (0, 20)]
    truth = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "cat"}], "annotations": annotations}
    report = detviz.evaluate(truth, [{**each, "score": 0.9} for each in annotations])
    assert report.summary["tp"] == 2
    assert "1 annotations repeat the id" in " ".join(report.notices)
