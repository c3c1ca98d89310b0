import gzip

import duckdb
import numpy as np
import pytest

import detviz
from detviz import Dataset, InputError
from tests.data import writers
from tests.data.writers import FORMATS, OBJECTS, rows, save


@pytest.mark.parametrize("write", FORMATS)
def test_each_format_gives_the_same_boxes(write, tmp_path):
    assert rows(Dataset.read(write(tmp_path))) == OBJECTS


@pytest.mark.parametrize("write", [*FORMATS, writers.open_images])
def test_each_format_serves_as_either_side(write, tmp_path):
    source, images = write(tmp_path / "run[1]*"), writers.pictures(tmp_path / "pictures")
    assert detviz.evaluate(source, writers.document(), images=images).summary["map"] == 1
    assert detviz.evaluate(writers.document(), source).summary["map"] == 1


def test_gzip_and_parquet(tmp_path):
    (tmp_path / "truth.json.gz").write_bytes(gzip.compress(writers.coco(tmp_path).read_bytes()))
    duckdb.from_df(writers.frame()).write_parquet(str(tmp_path / "b[1].parquet"))
    duckdb.from_df(writers.frame()[:1]).write_parquet(str(tmp_path / "b1.parquet"))
    assert rows(Dataset.read(tmp_path / "truth.json.gz")) == OBJECTS
    assert rows(Dataset.read(tmp_path / "b[1].parquet")) == OBJECTS


@pytest.mark.parametrize("place", ["data.yaml", "configs/data.yaml"])
@pytest.mark.parametrize("root", ["pets", "datasets/pets", "../datasets/pets"])
def test_a_relative_path_starts_where_ultralytics_starts_it(place, root, tmp_path):
    config = writers.yolo(tmp_path / "datasets" / "pets").read_text().replace("/another/computer", root)
    dataset = Dataset.read(save(tmp_path / place, config))
    assert (rows(dataset), dataset.notices) == (OBJECTS, ())


def test_a_split_is_named_with_its_data_set_and_a_run_is_not(tmp_path):
    writers.yolo(tmp_path / "pets")
    run = save(tmp_path / "runs/detect/val/labels/b.txt", "0 .5 .5 .5 .5 .9").parent
    assert repr(detviz.evaluate(tmp_path / "pets/labels/val", run)).startswith("<Report: val on pets-val,")


def test_evaluate_takes_a_split(tmp_path):
    config = writers.yolo(tmp_path)
    writers.pictures(tmp_path / "images/train")
    save(tmp_path / "labels/train/b.txt", "0 .5 .5 .5 .5")
    assert [len(detviz.evaluate(config, [], split=split).objects) for split in (None, "train")] == [3, 1]
    with pytest.raises(InputError, match="in memory and has no splits"):
        detviz.evaluate(Dataset.read(config), [], split="train")


@pytest.mark.parametrize(
    "name", ["val", "val/predictions.json", "val/labels", "train", "train/weights/best.pt"]
)
def test_a_run_without_predictions_says_how_to_save_them(name, tmp_path):
    for file in ("val/results.png", "train/args.yaml", "train/results.csv", "train/weights/best.pt"):
        save(tmp_path / "runs/detect" / file, "")
    with pytest.raises(InputError, match="save_json=True"):
        Dataset.read(tmp_path / "runs/detect" / name)


def test_labels_without_scores_or_written_twice_are_noted(tmp_path):
    run = save(tmp_path / "run/b.txt", "0 .5 .5 .5 .5\n1 .5 .5 .5 .5\n0 .5 .5 .5 .5").parent
    notices = " ".join(detviz.evaluate(writers.yolo(tmp_path / "pets"), run).notices)
    assert "count twice: 1, such as in image b." in notices
    assert "save_conf=True" in notices


def test_a_wrong_image_folder_is_named(tmp_path):
    (tmp_path / "other").mkdir()
    with pytest.raises(InputError, match=r"none of its images is in .*other"):
        detviz.evaluate(writers.yolo(tmp_path), {"b": [[1, 1, 9, 9, 0.5, 0]]}, images=tmp_path / "other")


def test_yolo_knows_its_images_and_those_without_a_label_file(tmp_path):
    config = writers.yolo(tmp_path)
    for source in (config, tmp_path, tmp_path / "labels" / "val"):
        dataset = Dataset.read(source)
        assert dataset.image_source.folder == tmp_path / "images" / "val"
        assert dataset.images.size.tolist() == [list(size) for size in writers.SIZES.values()]
    with pytest.raises(InputError, match=r"'train'.*splits on disk are 'val'"):
        Dataset.read(config, split="train")


def test_yolo_split_as_a_list_of_images(tmp_path):
    writers.yolo(tmp_path)
    save(tmp_path / "some.txt", "./images/val/b.jpg\n")
    config = save(tmp_path / "other.yaml", "test: some.txt\nnames: [no, 007]\n")
    assert rows(Dataset.read(config, split="test")) == [("b", "no", 25, 50, 75, 150)]


@pytest.mark.parametrize(
    ("line", "score"),
    [
        ("0 0.2 0.3 0.2 0.4", None),
        ("0.0 0,2 0,3 0,2 0,4", None),
        ("0 0.2 0.3 0.2 0.4 0.9", 0.9),
        ("0 0.9 0.2 0.3 0.2 0.4", 0.9),
        ("0 0.2 0.3 0.2 0.4 0.9 17", 0.9),
        ("0 0.1 0.1 0.3 0.2 0.2 0.5", None),
        ("0 0.2 0.1 0.3 0.3 0.2 0.5 0.1 0.3 0.9", 0.9),
        ("0 0.2 0.3 0.2 0.4 0.2 0.2 2 0 0 0", None),
        ("cat 0.9 10 20 30 100", 0.9),
        ("cat 10 20 30 100 0.9", 0.9),
    ],
)
def test_kinds_of_text_line(line, score, tmp_path):
    dataset = Dataset.read(save(tmp_path / "b.txt", line), images=writers.pictures(tmp_path / "pictures"))
    assert dataset.boxes.xywh.tolist() == [pytest.approx([10, 20, 20, 80])]
    assert (dataset.boxes.score and dataset.boxes.score[0]) == score


def test_pixels_are_corners_unless_a_row_forbids_it(tmp_path):
    dataset = Dataset.read(save(tmp_path / "a.txt", "cat 10 20 30 100\ncat 50 50 5 5\n"))
    assert dataset.boxes.xywh.tolist() == [[10, 20, 30, 100], [50, 50, 5, 5]]
    assert "line 2 cannot be corners" in dataset.notices[0]


def test_fractions_on_both_sides_need_no_images(tmp_path):
    labels = save(tmp_path / "labels" / "a.txt", "0 0.2 0.3 0.2 0.4").parent
    stats = detviz.evaluate(labels, labels).coco_stats
    assert stats["AP"] == 1
    assert stats[["APs", "APm", "APl"]].isna().all()
    with pytest.raises(InputError, match="images="):
        detviz.evaluate(labels, {"a": {"boxes": [[5, 5, 50, 50]], "labels": [0]}})


def test_a_damaged_image_spoils_only_itself(tmp_path):
    config = writers.yolo(tmp_path)
    save(tmp_path / "images" / "val" / "b.jpg", "not an image")
    report = detviz.evaluate(config, writers.frame())
    assert (report.summary["tp"], report.summary["fp"], report.summary["fn"]) == (2, 0, 0)
    assert any("damaged" in notice and "'b.jpg'" in notice for notice in report.notices)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ('<box label="a" xtl="10" ytl="40" xbr="90" ybr="60" rotation="90"/>', [40, 10, 20, 80]),
        ('<polygon label="a" points="10,20;50,5;30,40"/>', [10, 5, 40, 35]),
        ('<ellipse label="a" cx="50" cy="50" rx="30" ry="10" rotation="90"/>', [40, 20, 20, 60]),
    ],
)
def test_cvat_shapes_become_envelopes(shape, expected, tmp_path):
    path = save(
        tmp_path / "a.xml", f'<annotations><image name="a.jpg">{shape}<points/></image></annotations>'
    )
    dataset = Dataset.read(path)
    assert dataset.boxes.xywh.tolist() == [pytest.approx(expected)]
    assert "Skipped 1 CVAT shapes" in dataset.notices[0]


def test_label_studio_turns_boxes_about_their_corner_and_takes_the_newest_annotation():
    value = {"x": 50, "y": 10, "width": 20, "height": 10, "rotation": 90, "rectanglelabels": ["a"]}
    newest = {
        "updated_at": "2024",
        "result": [{"original_width": 200, "original_height": 100, "value": value}],
    }
    tasks = [{"data": {"image": "a.jpg"}, "annotations": [newest, {"updated_at": "2023", "result": []}]}]
    assert Dataset.read(tasks).boxes.xywh.tolist() == [pytest.approx([90, 10, 10, 40])]


@pytest.mark.parametrize(
    ("label_file", "image"), [("c.xml", "c.jpg"), ("c.xml", "b.jpg"), ("c.jpg.xml", "c.jpg")]
)
def test_voc_images_go_by_their_label_file_or_else_by_the_name_inside(label_file, image, tmp_path):
    folder = writers.voc(tmp_path)
    (folder / "b.xml").rename(folder / label_file)
    assert detviz.evaluate(folder, writers.frame()[2:].assign(image_path=image)).summary["tp"] == 1


def test_an_image_may_be_called_like_a_list_of_images(tmp_path):
    save(tmp_path / "train.txt", "images/a.jpg\n")
    save(tmp_path / "test.txt", "cat 1 2 3 4\n")
    assert rows(Dataset.read(tmp_path)) == [("test", "cat", 1, 2, 3, 4)]


def test_difficult_objects_are_ignored(tmp_path):
    folder = writers.voc(tmp_path)
    save(folder / "b.xml", (folder / "b.xml").read_text().replace("<difficult>0", "<difficult>1"))
    assert detviz.evaluate(folder, writers.frame()[:2]).summary[["map", "fn"]].tolist() == [1, 0]


def test_spreadsheet_habits(tmp_path):
    table = "\ufeffMy boxes\r\n\r\nFile Name;X1;Y1;X2;Y2;Class;Site\r\n"
    table += "NA.jpg; 1,5;2;3;4;None;x\r\n;;;;;;\r\nb.jpg;0;0;0;0;None;y"
    dataset = Dataset.read(save(tmp_path / "boxes.csv", table))
    assert rows(dataset) == [("NA", "None", 1.5, 2, 3, 4)]
    assert dataset.images.fields["Site"].tolist() == ["x", "y"]


def test_outlines_without_a_box_become_envelopes():
    truth = writers.document()
    truth["annotations"][0] |= {
        "bbox": [],
        "segmentation": [[10, 20, 60, 20, 30, 40], [20, 60, 25, 70, 20, 70]],
    }
    mask = np.zeros((200, 100), np.uint8, order="F")
    mask[50:150, 25:75] = 1
    changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0, append=1))
    del truth["annotations"][2]["bbox"]
    truth["annotations"][2]["segmentation"] = {
        "size": [200, 100],
        "counts": np.diff(changes, prepend=0).tolist(),
    }
    assert rows(Dataset.read(truth)) == OBJECTS


def test_tag_values_that_differ_only_in_spelling_are_noted(tmp_path):
    tags = save(tmp_path / "tags.csv", "image_id,site,tilt\n1,north,-0.5\n2,North,0.5\n3,south,0.5")
    notices = detviz.evaluate(writers.document(), writers.results(), tags=tags).notices
    assert [notice for notice in notices if "spelling" in notice] == [
        "The 'site' tag has separate values that differ only in spelling: 'North', 'north'."
    ]
