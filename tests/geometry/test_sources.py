"""The same shapes give the same numbers, whichever way they come."""

import base64
import copy
import io
import json

import numpy as np
import pandas as pd
import pytest
import supervision as sv
from numpy.testing import assert_allclose
from PIL import Image

import detviz
from detviz.engine.runs import as_counts, decode, pixels_within
from tests.geometry.scenes import as_rle, mask_scene, pose_scene, square
from tests.scenes import HEIGHT, WIDTH, draw

OPTIONS = {"images": 4, "crowds": False, "empty_images": False}
SIZE = (WIDTH, HEIGHT)


def masks(*sides, **options):
    return detviz.evaluate(*sides, geometry="mask", **options)


def assert_same(report, expected):
    assert expected.summary["map"] > 0
    for key in ("map", "mean_iou", "tp", "fp", "fn"):
        assert report.summary[key] == pytest.approx(expected.summary[key], abs=1e-6)


def pixels_of(rle):
    return pixels_within(decode(as_counts([rle["counts"]]))[0], HEIGHT, [0, 0, WIDTH, HEIGHT])


def by_image(scene):
    return {
        i["id"]: [p for p in scene.predictions if p["image_id"] == i["id"]] for i in scene.truth["images"]
    }


def corners(entries):
    xywh = np.array([entry["bbox"] for entry in entries])
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def column(entries, key):
    return np.array([entry[key] for entry in entries])


@pytest.fixture(scope="module")
def scene():
    return mask_scene(2, **OPTIONS)


@pytest.fixture(scope="module")
def outlined():
    """One polygon for each object and prediction, which every format can hold."""
    scene = mask_scene(2, polygons=True, **OPTIONS)
    for annotation in scene.truth["annotations"]:
        x, y, width, height = annotation["bbox"]
        annotation["segmentation"] = [[x, y, x + width, y, x + width, y + height, x, y + height * 0.75]]
    for prediction in scene.predictions:
        prediction["segmentation"] = [np.round(prediction["segmentation"][0]).tolist()]
    return scene


def test_files_and_datasets(scene, tmp_path):
    before, expected = copy.deepcopy(scene), masks(*scene)
    paths = [tmp_path / "truth.json", tmp_path / "model.json"]
    for path, side in zip(paths, scene, strict=True):
        path.write_text(json.dumps(side))
    for sides in (
        paths,
        [detviz.Dataset.read(side, geometry="mask") for side in scene],
        map(detviz.Dataset.read, paths),
    ):
        assert masks(*sides).coco_stats.equals(expected.coco_stats)
    read_for_masks = [detviz.Dataset.read(path, geometry="mask") for path in paths]
    assert detviz.evaluate(*read_for_masks).coco_stats.equals(detviz.evaluate(*scene).coco_stats)
    assert scene == before


@pytest.mark.parametrize("polygons", [False, True])
@pytest.mark.parametrize("boxes", ["true", "absent"])
def test_tables(polygons, boxes, tmp_path):
    scene = mask_scene(2, boxes=boxes, polygons=polygons, **OPTIONS)
    table = pd.DataFrame(scene.predictions)
    table.to_csv(tmp_path / "model.csv", index=False)
    for source in (table, tmp_path / "model.csv"):
        assert_allclose(masks(scene.truth, source).coco_stats, masks(*scene).coco_stats, atol=1e-12)


def test_torchvision_torchmetrics_and_supervision(scene):
    def torchvision(entries):
        soft = np.array([pixels_of(entry["segmentation"]) for entry in entries])[:, None] * 0.6 + 0.2
        scored = {"scores": column(entries, "score"), "labels": column(entries, "category_id")}
        return {"boxes": corners(entries), "masks": soft, **scored}

    found = {image: torchvision(entries) for image, entries in by_image(scene).items()}
    without_boxes = {image: {k: v for k, v in one.items() if k != "boxes"} for image, one in found.items()}
    detections = {
        image: sv.Detections(
            xyxy=one["boxes"], mask=one["masks"][:, 0] > 0.5, confidence=one["scores"], class_id=one["labels"]
        )
        for image, one in found.items()
    }
    for source in (found, without_boxes, detections):
        assert_same(masks(scene.truth, source), masks(*scene))


def test_a_function_of_the_image(scene, tmp_path):
    for image in scene.truth["images"]:
        Image.new("L", SIZE).save(tmp_path / image["file_name"])
    report = masks(scene.truth, lambda path: by_image(scene)[int(path.stem)], images=tmp_path)
    assert_same(report, masks(*scene))


def write_yolo(scene, folder, numbers):
    folder.mkdir()
    for image, entries in by_image(scene).items():
        lines = (" ".join(map(str, [e["category_id"], *numbers(e), e["score"]])) for e in entries)
        (folder / f"{image}.txt").write_text("\n".join(lines))
    return folder


def test_yolo_polygons(outlined, tmp_path):
    folder = write_yolo(
        outlined, tmp_path / "run", lambda e: (np.reshape(e["segmentation"], (-1, 2)) / SIZE).flat
    )
    assert_same(masks(outlined.truth, folder), masks(*outlined))


def test_poses_from_yolo_torchvision_and_a_table(tmp_path):
    scene = pose_scene(4, boxes=True, **OPTIONS)

    def joints(entries):
        return column(entries, "keypoints").reshape(len(entries), 17, 3)

    def line(entry):
        x, y, width, height = entry["bbox"]
        box = np.divide([x + width / 2, y + height / 2, width, height], SIZE * 2)
        return [*box, *(joints([entry]) / (*SIZE, 1)).flat]

    torchvision = {
        image: {"boxes": corners(own), "keypoints": joints(own)}
        | {"scores": column(own, "score"), "labels": column(own, "category_id")}
        for image, own in by_image(scene).items()
    }
    for source in (
        write_yolo(scene, tmp_path / "run", line),
        torchvision,
        pd.DataFrame(scene.predictions).drop(columns="bbox"),
    ):
        report = detviz.evaluate(scene.truth, source, geometry="keypoints")
        assert_same(report, detviz.evaluate(*scene, geometry="keypoints"))


def drawn(scene):
    """Per image: its file name, and each object's class name and points."""
    names = {category["id"]: category["name"] for category in scene.truth["categories"]}
    for image in scene.truth["images"]:
        own = [a for a in scene.truth["annotations"] if a["image_id"] == image["id"]]
        yield (
            image["file_name"],
            [(names[a["category_id"]], np.reshape(a["segmentation"], (-1, 2))) for a in own],
        )


def labelme(folder, name, shapes):
    folder.mkdir(exist_ok=True)
    document = {"imagePath": name, "imageWidth": WIDTH, "imageHeight": HEIGHT, "shapes": shapes}
    (folder / name).with_suffix(".json").write_text(json.dumps(document))
    return folder


def cvat(path, images):
    tags = (f'<image name="{name}" width="{WIDTH}" height="{HEIGHT}">{tag}</image>' for name, tag in images)
    path.write_text(f"<annotations>{''.join(tags)}</annotations>")
    return path


def test_polygons_of_labelling_tools(outlined, tmp_path):
    tasks, tags = [], []
    for name, objects in drawn(outlined):
        labelme(
            tmp_path / "labelme", name, [{"label": label, "points": xy.tolist()} for label, xy in objects]
        )
        spelt = [(label, ";".join(f"{x},{y}" for x, y in xy)) for label, xy in objects]
        tags.append((name, "".join(f'<polygon label="{label}" points="{xy}"/>' for label, xy in spelt)))
        values = [{"points": (100 * xy / SIZE).tolist(), "polygonlabels": [label]} for label, xy in objects]
        regions = [{"original_width": WIDTH, "original_height": HEIGHT, "value": value} for value in values]
        tasks.append({"data": {"image": name}, "annotations": [{"result": regions}]})
    class_map = {category["id"]: category["name"] for category in outlined.truth["categories"]}
    for truth in (tmp_path / "labelme", cvat(tmp_path / "cvat.xml", tags), tasks):
        assert_same(masks(truth, outlined.predictions, class_map=class_map), masks(*outlined))


def test_painted_and_round_shapes_of_labelling_tools(tmp_path):
    patch, png = np.array([[1, 1, 1], [0, 0, 1]], bool), io.BytesIO()
    Image.fromarray(patch).save(png, "PNG")
    painted = np.zeros((HEIGHT, WIDTH), bool)
    painted[20:22, 10:13] = patch
    disc = np.hypot(*(np.indices((HEIGHT, WIDTH)) + 0.5 - 200)) < 100
    predictions = {"1.jpg": {"masks": np.array([painted, disc]), "labels": ["cat"] * 2, "scores": [1, 0.9]}}
    shapes = [
        {
            "shape_type": "mask",
            "points": [[10, 20], [12, 21]],
            "mask": base64.b64encode(png.getvalue()).decode(),
        },
        {"shape_type": "circle", "points": [[200, 200], [300, 200]]},
    ]
    tags = '<mask label="cat" rle="0, 3, 2, 1" left="10" top="20" width="3" height="2"/>'
    tags += '<ellipse label="cat" cx="200" cy="200" rx="100" ry="100"/>'
    for truth in (
        labelme(tmp_path / "labelme", "1.jpg", [shape | {"label": "cat"} for shape in shapes]),
        cvat(tmp_path / "cvat.xml", [("1.jpg", tags)]),
    ):
        assert masks(truth, predictions).objects["iou"].tolist() == [1, pytest.approx(1, abs=0.005)]


def two_squares(x=10, y=10, size=None):
    """An object and a prediction with an IoU of 0.6."""
    truth, predictions = draw([(1, "cat", [x, y, 40, 40])], [(1, "cat", [x + 10, y, 40, 40], 0.9)])
    truth["annotations"][0]["segmentation"] = square(x, y, 40)
    predictions[0]["segmentation"] = square(x + 10, y, 40)
    truth["images"][0] |= {"width": size, "height": size}
    return truth, predictions


@pytest.mark.parametrize(("at", "size"), [(10, None), (900_000, None), (900_000, 1_000_000), (0, 1_000_000)])
def test_polygons_need_no_image_size_and_fit_vast_rasters(at, size):
    assert masks(*two_squares(at, at, size)).objects["iou"].tolist() == [0.6]


@pytest.mark.parametrize(
    "spell",
    [
        lambda flat: flat,
        lambda flat: np.reshape(flat, (-1, 2)).tolist(),
        lambda flat: [np.reshape(flat, (-1, 2))],
        lambda flat: [[1, 1, 2, 2], tuple(flat)],
        lambda flat: as_rle([flat]) | {"counts": as_rle([flat])["counts"].encode()},
    ],
)
def test_other_spellings_of_a_mask(spell):
    truth, predictions = two_squares()
    predictions[0]["segmentation"] = spell(predictions[0]["segmentation"][0])
    assert masks(truth, predictions).objects["iou"].tolist() == [0.6]


def test_box_format_speaks_of_stated_boxes_and_of_fractions(outlined):
    in_fractions = [
        p
        | {"bbox": (corners([p])[0] / (SIZE * 2)).tolist()}
        | {"segmentation": [(np.reshape(p["segmentation"], (-1, 2)) / SIZE).ravel().tolist()]}
        for p in outlined.predictions
    ]
    assert_same(masks(outlined.truth, in_fractions, box_format="xyxy_normalized"), masks(*outlined))
    with pytest.raises(detviz.InputError, match="fractions of the image"):
        masks(outlined.truth, in_fractions)
    as_corners = [p | {"bbox": corners([p])[0].tolist()} for p in outlined.predictions]
    assert any("do not fit their masks" in notice for notice in masks(outlined.truth, as_corners).notices)
    assert masks(outlined.truth, as_corners, box_format="xyxy").coco_stats.equals(masks(*outlined).coco_stats)
