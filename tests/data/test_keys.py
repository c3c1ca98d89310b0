"""Whatever bears on the score is used under any key, or the input is refused naming that key."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detviz
from detviz import Dataset, InputError
from tests.data import writers
from tests.data.writers import OBJECTS, rows, save
from tests.scenes import scene

CORNERS = [[10, 20, 60, 70], [100, 10, 150, 90]]


def as_columns(folder, **columns):
    return {"a.jpg": {"boxes": CORNERS, **columns}}


def records(box_key, boxes, columns):
    return [
        {box_key: box} | {key: values[n] for key, values in columns.items()} for n, box in enumerate(boxes)
    ]


def as_objects(folder, **columns):
    return [{"file_name": "a.jpg", "objects": records("box", CORNERS, columns)}]


def as_frame(folder, **columns):
    return pd.DataFrame(CORNERS, columns=["x1", "y1", "x2", "y2"]).assign(file_name="a.jpg", **columns)


def as_frame_per_image(folder, **columns):
    return {"a.jpg": as_frame(folder, **columns)}


def as_csv(folder, **columns):
    return save(
        folder / f"{len(list(folder.iterdir()))}.csv", as_frame(folder, **columns).to_csv(index=False)
    )


def as_coco(folder, label, **columns):
    entries = records("bbox", [[10, 20, 50, 50], [100, 10, 50, 80]], columns | {"category_id": [1, 2]})
    document = {"images": [{"id": 1, "file_name": "a.jpg"}]}
    document["annotations"] = [entry | {"id": n, "image_id": 1} for n, entry in enumerate(entries)]
    document["categories"] = [{"id": n, "name": name} for n, name in enumerate(label, 1)]
    return save(folder / "coco.json", document)


def as_cvat(folder, label, **columns):
    def box(n, sides):
        stated = "".join(
            f'<attribute name="{key}">{values[n]}</attribute>' for key, values in columns.items()
        )
        return '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}">{}</box>'.format(label[n], *sides, stated)

    boxes = "".join(box(n, sides) for n, sides in enumerate(CORNERS))
    return save(folder / "cvat.xml", f'<annotations><image name="a.jpg">{boxes}</image></annotations>')


def as_voc(folder, label, **columns):
    def item(n, sides):
        stated = "".join(f"<{key}>{values[n]}</{key}>" for key, values in columns.items())
        box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*sides)
        return f"<object><name>{label[n]}</name>{stated}<bndbox>{box}</bndbox></object>"

    return save(folder / "a.xml", f"<annotation>{item(0, CORNERS[0])}{item(1, CORNERS[1])}</annotation>")


def as_labelme(folder, **columns):
    shapes = records("points", np.reshape(CORNERS, (2, 2, 2)).tolist(), columns)
    return save(folder / "a.json", {"shapes": [shape | {"shape_type": "rectangle"} for shape in shapes]})


OPEN_FORMS = [as_columns, as_objects, as_frame, as_frame_per_image, as_csv]
FORMS = [*OPEN_FORMS, as_coco, as_cvat, as_voc, as_labelme]
PETS = ["cat", "dog"]


@pytest.mark.parametrize("form", OPEN_FORMS)
def test_classes(form, tmp_path):
    for key in (
        "labels",
        "class_labels",
        "category",
        "Categories",
        "class_id",
        "pred_classes",
        "cls",
        "name",
    ):
        for classes in (PETS, [3, 7]):
            dataset = Dataset.read(form(tmp_path, **{key: classes}))
            assert (dataset.classes.keys(), dataset.boxes.label.tolist()) == (classes, [0, 1]), key
    for classes in (PETS, [3, 7]):
        with pytest.raises(InputError, match="'species' could hold the classes"):
            Dataset.read(form(tmp_path, species=classes))
    with pytest.raises(InputError, match="both 'label' and 'pred_label'"):
        Dataset.read(form(tmp_path, label=PETS, pred_label=PETS[::-1]))
    with pytest.raises(InputError, match=r"name of class 1 is 'dog'.* calls that id 'cat'"):
        Dataset.read(form(tmp_path, class_id=[1, 1], class_name=PETS))
    assert "of one class" in Dataset.read(form(tmp_path, id=[5, 6], occluded=[0, 1])).notices[0]


@pytest.mark.parametrize("form", FORMS)
def test_scores(form, tmp_path):
    def evaluate(**columns):
        return detviz.evaluate(as_columns(tmp_path, labels=PETS), form(tmp_path, label=PETS, **columns))

    for key in ("score", "Confidence", "det_score", "probs", "objectness", "yolo_conf"):
        assert sorted(evaluate(**{key: [0.25, 0.75]}).detections["score"]) == [0.25, 0.75], key
    for columns in ({"p": [0.25, 0.75]}, {"raw_logit": [-3, 4]}, {"a_score": [0, 1], "b_score": [1, 0]}):
        with pytest.raises(InputError, match=f"no score, and '{next(iter(columns))}'"):
            evaluate(**columns)
    assert "no score" in " ".join(evaluate(truncation=[0.25, 0.75]).notices)


@pytest.mark.parametrize("form", FORMS)
def test_crowds_tracks_and_other_values(form, tmp_path):
    for key in ("iscrowd", "is_crowd", "ignore_flags"):
        boxes = Dataset.read(form(tmp_path, label=PETS, **{key: [0, 1]}, track_id=[4, 2], lit=[0.5, 2])).boxes
        assert boxes.crowd.tolist() == [False, True]
        assert (boxes.fields["track_id"].tolist(), boxes.fields["lit"].tolist()) == ([4, 2], [0.5, 2])


@pytest.mark.parametrize("form", [*OPEN_FORMS, as_coco])
def test_areas_and_angles(form, tmp_path):
    assert Dataset.read(form(tmp_path, label=PETS, area=[7, None])).boxes.area.tolist() == [7, 4000]
    for angles in ({"degrees": [0, 90]}, {"angle_rad": [0, np.pi / 2]}):
        turned = Dataset.read(form(tmp_path, label=PETS, **angles)).boxes.xywh
        assert turned.ravel() == pytest.approx([10, 20, 50, 50, 85, 25, 80, 50])
    with pytest.raises(InputError, match="'angle' may turn the box"):
        Dataset.read(form(tmp_path, label=PETS, angle=[0, 90]))


def test_angles_beside_a_centre_and_four_corners():
    centred = pd.DataFrame([{"image_id": 1, "label": "a", "cx": 50, "cy": 50, "w": 40, "h": 10}])
    assert Dataset.read(centred.assign(angle=90)).boxes.xywh.tolist() == [pytest.approx([45, 30, 10, 40])]
    with pytest.raises(InputError, match="degrees or radians"):
        Dataset.read(centred.assign(angle=1.5))
    diamond = {"x1": 20, "y1": 5, "x2": 30, "y2": 15, "x3": 20, "y3": 25, "x4": 10, "y4": 15}
    assert Dataset.read([{"image_id": 1, **diamond}]).boxes.xywh.tolist() == [[10, 5, 20, 20]]


def test_cvats_rotation_in_coco_and_voc_turns_boxes_but_not_those_around_masks(tmp_path):
    path = as_coco(tmp_path, PETS, attributes=[{"rotation": 0}, {"rotation": 90}], segmentation=[[], []])
    assert Dataset.read(path).boxes.xywh[1] == pytest.approx([85, 25, 80, 50])
    outline = [[100, 10, 150, 10, 150, 90]]
    path = as_coco(tmp_path, PETS, attributes=[{}, {"rotation": 90}], segmentation=[[], outline])
    assert Dataset.read(path).boxes.xywh[1].tolist() == [100, 10, 50, 80]
    stated = [f"<attribute><name>rotation</name><value>{angle}</value></attribute>" for angle in (0, 90)]
    assert Dataset.read(as_voc(tmp_path, PETS, attributes=stated)).boxes.xywh[1] == pytest.approx(
        [85, 25, 80, 50]
    )


@pytest.mark.parametrize(
    "image",
    [
        {"file_name": "a.jpg", "width": 200, "height": 100},
        {"image_path": "a.jpg", "img_w": 200, "img_h": 100, "image_id": 5},
        {"image": "a.jpg", "image_size": {"width": 200, "height": 100}},
        {"name": "a.jpg", "orig_size": np.array([100, 200])},
    ],
)
@pytest.mark.parametrize(
    "boxes", [{"boxes": CORNERS, "labels": PETS}, {"objects": records("box", CORNERS, {})}]
)
def test_names_sizes_and_tags_beside_an_images_boxes(image, boxes):
    images = Dataset.read([image | boxes | {"weather": "fog"}]).images
    assert (images.file_name.tolist(), images.size.tolist()) == (["a.jpg"], [[200, 100]])
    assert {name: column.tolist() for name, column in images.fields.items()} == {"weather": ["fog"]}


def test_images_need_not_use_one_key():
    found = {1: {"boxes": CORNERS[:1], "labels": ["a"], "scores": [0.5]}}
    boxes = Dataset.read(found | {2: {"boxes": CORNERS[1:], "classes": ["b"], "conf": [0.25]}}).boxes
    assert (boxes.label.tolist(), boxes.score.tolist()) == ([0, 1], [0.5, 0.25])


def test_darknet_create_ml_and_detectron2_data_sets():
    darknet = {
        "name": "a",
        "relative_coordinates": {"center_x": 0.2, "center_y": 0.5, "width": 0.1, "height": 0.4},
    }
    create_ml = {"label": "a", "coordinates": {"x": 40, "y": 50, "width": 20, "height": 40}}
    detectron2 = {"category_id": 0, "bbox": [30, 30, 50, 70], "bbox_mode": 0}
    for key, item in (("objects", darknet), ("annotations", create_ml), ("annotations", detectron2)):
        source = [{"filename": "a.jpg", "width": 200, "height": 100, key: [item]}]
        assert Dataset.read(source).boxes.xywh.tolist() == [pytest.approx([30, 30, 20, 40])]


def test_an_open_vocabulary_models_phrases_beat_its_ids_and_may_be_empty():
    found = {"a.1": {"boxes": CORNERS, "labels": [0, 1], "text_labels": ["cat", ""], "scores": [0.9, 0.1]}}
    found["b"] = {"boxes": [[25, 50, 75, 150]], "labels": [1], "text_labels": ["cat"], "scores": [0.9]}
    report = detviz.evaluate(writers.document(), found, confidence=0)
    assert report.summary[["tp", "fp", "fn"]].tolist() == [2, 1, 1]


def test_coco_names_that_disagree_with_their_ids():
    document, results = writers.document(), writers.results()
    named = [each | {"label": name} for each, (_, name, *_) in zip(results, OBJECTS, strict=True)]
    assert (
        detviz.evaluate(
            document, [each | {"category_id": each["category_id"] * 7} for each in named]
        ).summary["map"]
        == 1
    )
    document["annotations"] = [each | {"category_name": "cat"} for each in document["annotations"]]
    with pytest.raises(InputError, match=r"annotation 2: the class name is 'cat'.* 'traffic light'"):
        Dataset.read(document)


@pytest.mark.parametrize("of_ultralytics", [False, True])
def test_a_class_map_of_names_renames_results_that_have_only_ids(of_ultralytics, tmp_path):
    truth, results = writers.document(), writers.results()
    if of_ultralytics:  # whose ids are one above those of the labels
        truth = writers.yolo(tmp_path)
        results = [each | {"image_id": row[0]} for each, row in zip(results, OBJECTS, strict=True)]
    for target, counts in (("cat", [2, 1, 1]), (None, [2, 0, 1])):
        report = detviz.evaluate(truth, results, class_map={"traffic light": target}, confidence=0)
        assert report.summary[["tp", "fp", "fn"]].tolist() == counts
        assert "traffic light" not in report.detections["class"].tolist()
        assert not any("class_map names" in notice for notice in report.notices)


def test_a_table_or_json_lines_under_another_suffix(tmp_path):
    frame = writers.frame()
    assert rows(Dataset.read(save(tmp_path / "a.txt", frame.to_csv(index=False, sep="\t")))) == OBJECTS
    assert (
        rows(Dataset.read(save(tmp_path / "a.json", frame.to_json(orient="records", lines=True)))) == OBJECTS
    )


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("900;2;1.200;4\n1.105;2;1.290;4", [900, 1105]),
        ("1.105;2,5;1.291;4", [1105]),
        ("1.105;2.5;1.291;4", [1.105]),
        ("105.125;2;291.375;4", [105.125]),
        ("1.105;2;1.291;4", "decimals or thousands"),
        ("900,2,1.200,4\n10,2,90,4", "decimals or thousands"),
    ],
)
def test_points_between_thousands(lines, expected, tmp_path):
    separator = ";" if ";" in lines else ","
    text = "\n".join(f"{line}{separator}a.jpg" for line in lines.splitlines())
    path = save(tmp_path / "a.csv", "x1;y1;x2;y2;file\n".replace(";", separator) + text)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=f"line 2: .*{expected}"):
            Dataset.read(path)
    else:
        assert Dataset.read(path).boxes.xywh[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("name", "content", "format_"),
    [
        ("ship.txt", "P0003 0.9 1 2 30 2 30 40 1 40", "DOTA results"),
        ("det.csv", "1,-1,399.5,182,121,229,0.9", "MOTChallenge"),
        ("a.json", {"size": {}, "objects": [{"classTitle": "car", "points": {}}]}, "Supervisely"),
        ("a.json", {"images": [], "annotations": [{"image_id": 1, "segments_info": []}]}, "COCO panoptic"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_known_format_that_is_not_read_is_named(name, content, format_, tmp_path):
    path = save(tmp_path / name, content)
    for source in (path, tmp_path):
        with pytest.raises(InputError, match=f"{name} is in the {format_}"):
            Dataset.read(source)


def test_labels_that_pycocotools_has_evaluated_score_as_before():
    document, predictions = scene()
    before = detviz.evaluate(document, predictions)
    truth = COCO()
    truth.dataset = deepcopy(document) | {"info": {}}
    truth.createIndex()
    COCOeval(truth, truth.loadRes(deepcopy(predictions)), "bbox").evaluate()
    assert any(each.get("_ignore") and not each.get("iscrowd") for each in truth.dataset["annotations"])
    assert detviz.evaluate(truth, predictions).objects.equals(before.objects)
