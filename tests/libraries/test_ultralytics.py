import asyncio
import json

import numpy as np
import pytest
import torch
import yaml
from numpy.testing import assert_allclose
from PIL import Image
from ultralytics import YOLO
from ultralytics.data.converter import convert_ndjson_to_yolo
from ultralytics.data.dataset import YOLODataset
from ultralytics.data.utils import check_det_dataset
from ultralytics.engine.results import Results
from ultralytics.engine.validator import BaseValidator
from ultralytics.nn.tasks import yaml_model_load
from ultralytics.utils.metrics import box_iou

import detviz
from detviz import Dataset
from tests.libraries import scene
from tests.libraries.scene import NAMES, SIZES, corners, mean_ap, objects

MODELS = {"detect": "yolo11n", "segment": "yolo11n-seg", "pose": "yolo11n-pose", "obb": "yolo11n-obb"}
QUICK = {"imgsz": 128, "conf": 1e-6, "max_det": 4, "device": "cpu", "verbose": False}


def keypoints(box, shape):
    rng = np.random.default_rng(int(box.sum()))
    points = box[:2] + rng.uniform(0.05, 0.95, (shape[0], 2)) * (box[2:] - box[:2])
    return np.column_stack([points, rng.uniform(0.6, 0.99, shape[0])])[:, : shape[1]]


def label_line(task, box, label, size, shape):
    x1, y1, x2, y2 = box / np.tile(size, 2)
    numbers = [x1, y1, x2, y1, x2, y2, x1, y2]
    if task in ("detect", "pose"):
        numbers = [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1]
    if task == "pose":
        points = keypoints(box, shape)[:, :2] / size
        numbers += np.column_stack([points, np.full(len(points), 2)])[:, : shape[1]].ravel().tolist()
    return [int(label), *map(float, numbers)]


def labels(task, number, shape=(17, 3)):
    return [label_line(task, *each, SIZES[number], shape) for each in zip(*objects(number), strict=True)]


def write_data_set(root, task="detect", shape=(17, 3), folders=("images/val",) * 4, **config):
    for number, folder in enumerate(folders):
        (root / folder).mkdir(parents=True, exist_ok=True)
        scene.picture(number).save(root / folder / f"im{number}.png")
        path = root / "labels".join(folder.rsplit("images", 1)) / f"im{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(" ".join(map(str, line)) for line in labels(task, number, shape)))
    config = {"train": "images/val", "val": "images/val", "names": NAMES} | config
    config |= {"kpt_shape": list(shape)} if task == "pose" else {}
    (root / "data.yaml").write_text(yaml.safe_dump({k: v for k, v in config.items() if v is not None}))
    return root / "data.yaml"


def perfect_results(task, number, shape=(17, 3), track=None):
    """Ultralytics' own Results, holding the very objects."""
    (boxes, classes), (width, height) = objects(number), SIZES[number]
    rest = [*([] if track is None else [track]), [0.9 - number / 10, 0.45 - number / 10], classes]
    shapes = {"boxes": torch.tensor(np.column_stack([boxes, *rest]))}
    if task == "obb":  # upright, but written as a quarter turn
        turned = [(boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2])[:, ::-1], [np.pi / 2] * 2]
        shapes = {"obb": torch.tensor(np.column_stack([*turned, *rest]))}
    if task == "pose":
        shapes["keypoints"] = torch.tensor(np.array([keypoints(box, shape) for box in boxes]))
    if task == "segment":  # its outlines run through the centres of the outermost pixels
        shapes["masks"] = torch.zeros(2, height, width, dtype=torch.uint8)
        for mask, (x1, y1, x2, y2) in zip(shapes["masks"], boxes.astype(int), strict=True):
            mask[y1 : y2 + 1, x1 : x2 + 1] = 1
    return Results(
        np.zeros((height, width, 3), np.uint8), f"im{number}.png", dict(enumerate(NAMES)), **shapes
    )


def untrained(task, folder):
    """Its first weights give every anchor the same output, so the batch norms are fitted to noise."""
    torch.manual_seed(0)
    path = folder / f"tiny-{MODELS[task]}.yaml"
    path.write_text(yaml.safe_dump(yaml_model_load(f"{MODELS[task]}.yaml") | {"nc": len(NAMES)}))
    model = YOLO(path, task=task)
    for layer in model.model.modules():
        layer.momentum = 1.0
    with torch.no_grad():
        model.model.train()(torch.rand(2, 3, 128, 128))
    model.model.eval()
    return model


def every_form(results, folder):
    by_name = {result.path: result for result in results}
    for result in results:
        result.save_txt(folder / "labels" / f"{result.path.rpartition('/')[2][:-4]}.txt", save_conf=True)
    return {
        "Results": results,
        "summary": {name: result.summary() for name, result in by_name.items()},
        "normalized summary": {name: result.summary(normalize=True) for name, result in by_name.items()},
        "to_json": {name: json.loads(result.to_json()) for name, result in by_name.items()},
        "to_df": {name: result.to_df() for name, result in by_name.items()},
        "save_txt": folder,
    }


@pytest.mark.parametrize("tracks", ["none", "many", "some frames"])
@pytest.mark.parametrize("task", MODELS)
def test_every_form_of_perfect_results_scores_one(task, tracks, tmp_path):
    truth = write_data_set(tmp_path / "set", task)
    is_tracked = [tracks == "many" or (tracks == "some frames" and n > 0) for n in range(4)]
    results = [perfect_results(task, n, track=[1, 2 + n] if is_tracked[n] else None) for n in range(4)]
    expected = [id_ if is_tracked[n] else None for n in range(4) for id_ in (1, 2 + n)]
    for name, form in every_form(results, tmp_path / "run").items():
        assert mean_ap(truth, form) == 1, name
        boxes = Dataset.read(form).boxes
        assert_allclose(boxes.score, [s - n / 10 for n in range(4) for s in (0.9, 0.45)], err_msg=name)
        assert list(boxes.fields.get("track_id", [None] * 8)) == expected, name


@pytest.mark.parametrize(
    "shape", [(1, 3), (2, 2), (4, 2), (5, 3), (12, 2), (17, 3), (21, 3), (24, 3)], ids=str
)
def test_poses_of_any_skeleton(shape, tmp_path):
    truth = write_data_set(tmp_path / "set", "pose", shape)
    results = [perfect_results("pose", n, shape, track=[1, 2]) for n in range(4)]
    options = {"geometry": "keypoints", "keypoint_sigmas": [0.05] * shape[0]}
    for name, form in every_form(results, tmp_path / "run").items():
        assert (mean_ap(truth, form), mean_ap(truth, form, **options)) == (1, 1), name


def test_masks_as_pixels_and_as_outlines(tmp_path):
    truth = write_data_set(tmp_path / "set", "segment")
    forms = every_form([perfect_results("segment", n) for n in range(4)], tmp_path / "run")
    for name, form in forms.items():
        overlap = detviz.evaluate(truth, form, geometry="mask").summary["mean_iou"]
        assert overlap == 1 or (name == "Results" and 0.9 < overlap < 0.95), name  # a row and a column more


def test_masks_at_the_networks_size_are_taken_by_their_outlines(tmp_path):
    results = [perfect_results("segment", number) for number in range(4)]
    for result in results:
        result.update(masks=result.masks.data.repeat_interleave(2, 1).repeat_interleave(2, 2))
    report = detviz.evaluate(write_data_set(tmp_path, "segment"), results, geometry="mask")
    assert report.summary["mean_iou"] > 0.9


@pytest.mark.parametrize("task", MODELS)
def test_what_a_model_predicts_and_validates(task, tmp_path):
    folders = ("images/val/a", "images/val/a", "images/val/b/c", "images/val/b")
    truth, model = write_data_set(tmp_path / "set", task, folders=folders), untrained(task, tmp_path)
    results = model.predict(sorted((tmp_path / "set").rglob("*.png")), **QUICK)
    found = [result.obb if task == "obb" else result.boxes for result in results]
    assert_allclose(corners(results), torch.cat([each.xyxy for each in found]), atol=1e-4)
    assert_allclose(Dataset.read(results).boxes.score, torch.cat([each.conf for each in found]))
    assert len(corners(results)) > 4
    if task in ("segment", "pose"):  # masks at the network's size are taken by their outlines
        assert len(Dataset.read(results, geometry="mask" if task == "segment" else "keypoints").boxes.shape)

    saving = {"save_json": True, "save_txt": True, "save_conf": True, "plots": False, "workers": 0}
    run = model.val(data=truth, project=tmp_path, **QUICK, **saving).save_dir
    assert {path.stem for path in (run / "labels").iterdir()} <= {"a_im0", "a_im1", "b_c_im2", "b_im3"}
    written = json.loads((run / "predictions.json").read_text())
    tables = [
        detviz.evaluate(truth, source, class_agnostic=True).detections
        for source in (run / "predictions.json", run / "labels")
    ]
    assert len(tables[0]) == len(written) > 0
    if task != "segment":  # whose lines hold the masks' outlines, and no boxes
        from_json, from_text = (
            np.sort(table[["x1", "y1", "x2", "y2"]].to_numpy(), axis=0) for table in tables
        )
        assert_allclose(from_json, from_text, atol=0.01)


def test_what_a_tracker_writes(tmp_path):
    for number in range(3):
        (tmp_path / "frames").mkdir(exist_ok=True)
        scene.picture(0).save(tmp_path / "frames" / f"{number}.png")
    tracker = {"tracker_type": "bytetrack", "track_buffer": 30, "match_thresh": 0.9, "fuse_score": False}
    tracker |= {"track_high_thresh": 1e-6, "track_low_thresh": 1e-7, "new_track_thresh": 1e-6}
    (tmp_path / "tracker.yaml").write_text(yaml.safe_dump(tracker))
    for save_conf in (True, False):
        results = untrained("detect", tmp_path).track(
            tmp_path / "frames",
            tracker=str(tmp_path / "tracker.yaml"),
            project=tmp_path,
            persist=True,
            save_txt=True,
            save_conf=save_conf,
            **QUICK,
        )
        text = Dataset.read(results[0].save_dir, images=tmp_path / "frames")
        assert_allclose(text.boxes.xywh, Dataset.read(results).boxes.xywh, atol=0.01)
        assert text.boxes.fields["track_id"].tolist() == torch.cat([r.boxes.id for r in results]).tolist()
        assert (text.boxes.score is not None) == save_conf


def as_ultralytics_reads(config, task="detect"):
    """Each object's image, class and box in pixels."""
    data = check_det_dataset(config, autodownload=False)
    return sorted(
        (label["im_file"].rpartition("/")[2], int(class_), *(box * np.tile(label["shape"][::-1], 2)).round(2))
        for label in YOLODataset(data["val"], data=data, task=task, augment=False).labels
        for (class_,), box in zip(label["cls"], label["bboxes"].astype(float), strict=True)
    )


def as_we_read(config):
    dataset = Dataset.read(config)
    names, boxes = [name.rpartition("/")[2] for name in dataset.images.file_name], dataset.boxes
    centred = np.hstack([boxes.xywh[:, :2] + boxes.xywh[:, 2:] / 2, boxes.xywh[:, 2:]]).round(2)
    rows = zip(boxes.image, dataset.classes.id[boxes.label], centred, strict=True)
    return sorted((names[image], class_, *box) for image, class_, box in rows)


SITES = ("north/images", "north/images", "south/images", "south/images/day")
LAYOUTS = {
    "nc without names": {"names": None, "nc": 3},
    "names by number, and an empty split": {"names": dict(enumerate(NAMES)), "test": ""},
    "validation": {"val": None, "validation": "images/val"},
    "a path that leads up": {"val": "../images/val"},
    "labels among the images": {"folders": ("photos",) * 4, "val": "photos"},
    "a list of folders": {"folders": SITES, "val": ["north/images", "south/images"]},
    "a folder of sites": {"folders": [f"all/{site}" for site in SITES], "val": "all"},
    "a list of images": {"folders": SITES, "val": "fold.txt"},
    "lists and folders": {"folders": SITES, "val": ["south.txt", "north/images"]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_we_read_the_labels_that_ultralytics_reads(layout, tmp_path):
    config = write_data_set(tmp_path, **LAYOUTS[layout])
    lines = [f"./{folder}/im{number}.png\n" for number, folder in enumerate(SITES)]
    (tmp_path / "fold.txt").write_text("".join(lines))
    (tmp_path / "south.txt").write_text(f"{tmp_path}/{lines[2][2:]}{lines[3]}")
    assert len(ours := as_we_read(config)) == 8
    assert ours == as_ultralytics_reads(config)


def test_a_linked_folder_and_a_yaml_of_any_name(tmp_path):
    write_data_set(tmp_path / "store")
    (tmp_path / "pets").mkdir()
    (tmp_path / "pets" / "now").symlink_to(tmp_path / "store/images/val")
    (tmp_path / "pets" / "v2.yaml").write_text("train: now\nval: now\nnc: 3")
    assert as_we_read(tmp_path / "pets") == as_ultralytics_reads(tmp_path / "pets") != []


@pytest.mark.parametrize("task", MODELS)
def test_ndjson_and_predictions_on_what_ultralytics_makes_of_it(task, tmp_path):
    splits, key = ["train", "val", "val", "val"], {"detect": "boxes", "segment": "segments"}.get(task, task)
    write_data_set(tmp_path, task, folders=[f"images/{split}" for split in splits])
    records = [{"type": "dataset", "task": task, "path": ".", "class_names": dict(enumerate(NAMES))}]
    for number, (split, (width, height)) in enumerate(zip(splits, SIZES, strict=True)):
        record = {
            "type": "image",
            "file": f"im{number}.png",
            "width": width,
            "height": height,
            "split": split,
        }
        records.append(record | {"annotations": {key: labels(task, number)}})
    (path := tmp_path / "set.ndjson").write_text("\n".join(map(json.dumps, records)))
    converted = asyncio.run(convert_ndjson_to_yolo(path, tmp_path / "converted"))
    assert [row[1:] for row in as_we_read(path)] == [row[1:] for row in as_ultralytics_reads(converted, task)]
    assert mean_ap(path, Dataset.read(converted)) == mean_ap(path, tmp_path / "labels/val") == 1


@pytest.mark.parametrize("task", ["coco", "detect", "segment", "pose"])
def test_ultralytics_loads_our_export(task, tmp_path, monkeypatch):
    monkeypatch.setenv("DETVIZ_JOURNALS", str(tmp_path / "journals"))
    config = write_data_set(tmp_path / "set", "detect" if task == "coco" else task)
    truth = scene.document() if task == "coco" else config
    results = [perfect_results("detect", number) for number in range(4)]
    review = detviz.review.Review(detviz.evaluate(truth, results, images=tmp_path / "set/images/val"))
    exported = review.export(tmp_path / "export", "yolo").path / "data.yaml"
    task = "detect" if task == "coco" else task
    assert as_ultralytics_reads(exported, task) == as_ultralytics_reads(config, task) != []
    assert check_det_dataset(exported, autodownload=False)["names"] == dict(enumerate(NAMES))
    assert Image.open(next(exported.parent.rglob("im0.png"))).size == SIZES[0]


def test_its_matching_is_cocos_as_the_docs_say():
    """The second prediction's best object is taken, so it must try the next."""
    truth, found = [[0, 0, 100, 100], [20, 0, 120, 100]], [[0, 0, 100, 100], [5, 0, 105, 100]]
    validator = BaseValidator.__new__(BaseValidator)
    validator.iouv = torch.tensor([0.5])
    overlaps = box_iou(torch.tensor(truth).float(), torch.tensor(found).float())
    theirs = validator.match_predictions(torch.zeros(2), torch.zeros(2), overlaps).sum()
    sides = [{"boxes": truth, "labels": [0, 0]}], [{"boxes": found, "labels": [0, 0], "scores": [0.9, 0.8]}]
    assert detviz.evaluate(*sides, confidence=0).summary["tp"] == theirs == 2


def test_turned_boxes_lie_where_ultralytics_puts_their_corners(tmp_path):
    turned = torch.tensor([[60.0, 50, 70, 10, 0.5, 0.9, 0], [100, 80, 50, 8, 2.2, 0.8, 1]])
    result = Results(np.zeros((140, 160, 3), np.uint8), "im0.png", dict(enumerate(NAMES)), obb=turned)
    truth = {
        "images": [{"id": 1, "file_name": "im0.png", "width": 160, "height": 140}],
        "categories": [{"id": number, "name": name} for number, name in enumerate(NAMES)],
        "annotations": [
            {"id": number + 1, "image_id": 1, "category_id": number, "poly": corners.ravel().tolist()}
            for number, corners in enumerate(result.obb.xyxyxyxy)
        ],
    }
    forms = every_form([result], tmp_path) | {"obb": {"im0.png": result.obb}}
    overlaps = {name: detviz.evaluate(truth, form).summary["mean_iou"] for name, form in forms.items()}
    assert overlaps == pytest.approx(dict.fromkeys(forms, 1), abs=1e-3)


@pytest.mark.parametrize(
    ("task", "geometry"), [("segment", "mask"), ("pose", "keypoints"), ("obb", "oriented")]
)
def test_it_loads_a_selection_with_its_shapes(task, geometry, tmp_path):
    def loaded(config):
        data = check_det_dataset(str(config))
        return YOLODataset(data["val"], data=data, task=task, imgsz=128, augment=False).labels

    original = write_data_set(tmp_path / "data", task)
    report = detviz.evaluate(original, [], geometry=geometry)
    report.export(report.per_image, tmp_path / "out", "yolo")
    key = "keypoints" if task == "pose" else "segments"
    for ours, theirs in zip(loaded(tmp_path / "out/data.yaml"), loaded(original), strict=True):
        assert_allclose(ours["cls"], theirs["cls"])
        assert_allclose(ours[key], theirs[key], atol=1e-6)
