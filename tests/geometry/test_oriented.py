"""Oriented boxes: exact overlaps, every way of writing them, and DOTA's scores."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import detviz
from detviz import InputError
from detviz.engine.quadrilaterals import shared_areas
from detviz.geometry.oriented import Quadrilaterals
from tests.results.same import assert_same_report

WIDTH, HEIGHT = 640, 480
SHIPS = np.array([[200, 150, 120, 20, 0.6], [400, 300, 90, 30, -1.0]])  # centre, size, clockwise radians
GRID = st.integers(0, 5).map(float)  # few places, so that corners coincide, sides touch and shapes are flat
ANYWHERE = st.floats(-100, 100).map(lambda value: round(value, 4))


def corners_of(rows):
    cx, cy, width, height, angle = np.transpose(rows)[..., None]
    offsets = (width * [-1, 1, 1, -1] + 1j * height * [-1, -1, 1, 1]) / 2 * np.exp(1j * angle)
    return np.stack([cx + offsets.real, cy + offsets.imag], axis=2)


def coco(rows=SHIPS, key="obb", **extra):
    values = corners_of(rows).reshape(-1, 8) if key == "poly" else np.asarray(rows)
    return [{"image_id": 1, "category_id": 1, key: row, **extra} for row in values.tolist()]


def truth():
    return {
        "images": [{"id": 1, "file_name": "port.jpg", "width": WIDTH, "height": HEIGHT}],
        "categories": [{"id": 1, "name": "ship"}],
        "annotations": [row | {"id": number} for number, row in enumerate(coco(), 1)],
    }


@settings(max_examples=300)
@given(
    st.lists(GRID, min_size=16, max_size=16) | st.lists(ANYWHERE, min_size=16, max_size=16),
    st.sampled_from([1, 1e-4]),
    st.booleans(),
)
def test_shared_areas_equal_shapelys(numbers, thinness, equal):
    shapely = pytest.importorskip("shapely")
    stated = np.reshape(numbers[:8] * 2 if equal else numbers, (2, 4, 2)) * [1, thinness] + 4096
    shapes, rows = Quadrilaterals.of(stated), np.arange(2, dtype=np.int32)
    polygons = shapely.make_valid(shapely.polygons(shapes.corners))
    np.testing.assert_allclose(shapes.area, shapely.area(polygons), rtol=1e-7, atol=1e-9)
    shared = shared_areas(shapes.corners, rows, shapes.corners, rows[::-1].copy())
    expected = shapely.intersection(*polygons).area
    np.testing.assert_allclose(np.minimum(shared, shapes.area.min()), [expected] * 2, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [0, 2, 1, 3], [0, 1, 3, 2], [2, 0, 1, 3]])
def test_corners_may_come_in_any_order(order):
    assert Quadrilaterals.of(corners_of(SHIPS)[:, order]).area == pytest.approx([2400, 2700])


def test_ships_at_right_angles_are_not_found():
    diagonal = np.array([[200, 150, 120, 30, np.pi / 4]])
    labels = truth() | {"annotations": coco(diagonal, id=1)}
    across = coco(diagonal * [1, 1, 1, 1, -1], score=0.9)
    report = detviz.evaluate(labels, across, confidence=0)
    assert report.summary["map"] == 0
    assert report.detections["iou"].tolist() == pytest.approx([900 / 6300])
    assert report.angle_error.loc["ship", "misaligned"] == 1
    assert detviz.evaluate(labels, across, geometry="box").summary["map"] == 1


def test_the_angle_error_is_in_degrees_clockwise(tmp_path):
    turned = SHIPS + np.array([[0, 0, 0, 0, np.radians(4)], [0, 0, -60, 60, np.radians(90 - 2)]])
    report = detviz.evaluate(truth(), coco(turned, score=0.9))
    assert report.detections["angle_error"].tolist() == pytest.approx([4, -2])
    assert report.angle_error.loc["ship", ["tp", "mean_error", "bias"]].tolist() == pytest.approx([2, 3, 1])
    assert_same_report(detviz.load(report.save(tmp_path / "ships.detviz")), report)


def text_files(folder, name, lines):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("\n".join(lines))
    return (folder / name).parent


def spelt(numbers):
    return " ".join(map(str, np.ravel(numbers).tolist()))


def table(**columns):
    return pd.DataFrame({"file_name": "port.jpg", "label": "ship", "score": 0.9, **columns})


def cvat(folder):
    boxes = "".join(
        f'<box label="ship" xtl="{x - w / 2}" ytl="{y - h / 2}" xbr="{x + w / 2}" ybr="{y + h / 2}" '
        f'rotation="{np.degrees(angle) % 360}"/>'
        for x, y, w, h, angle in SHIPS
    )
    (folder / "cvat.xml").write_text(
        f'<annotations><image name="port.jpg" width="640" height="480">{boxes}</image></annotations>'
    )
    return folder / "cvat.xml"


def label_studio(_):
    percent = np.array([WIDTH, HEIGHT]) / 100
    values = [
        dict(
            zip(("x", "y", "width", "height"), [*(corners[0] / percent), *(row[2:4] / percent)], strict=True)
        )
        | {"rotation": np.degrees(row[4]), "rectanglelabels": ["ship"]}
        for row, corners in zip(SHIPS, corners_of(SHIPS), strict=True)
    ]
    result = [{"original_width": WIDTH, "original_height": HEIGHT, "value": value} for value in values]
    return [{"data": {"image": "port.jpg"}, "annotations": [{"result": result}]}]


def supervision(_):
    sv, corners = pytest.importorskip("supervision"), corners_of(SHIPS)
    xyxy = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    data = {"xyxyxyxy": corners, "class_name": np.array(["ship"] * 2)}
    return {"port.jpg": sv.Detections(xyxy, confidence=np.ones(2), class_id=np.zeros(2, int), data=data)}


CENTRES = dict(zip(("cx", "cy", "w", "h"), SHIPS.T, strict=False))
FORMS = {
    "poly": lambda _: coco(key="poly", score=0.9),
    "rbox beside a loose bbox": lambda _: coco(key="rbox", score=0.9, bbox=[0, 0, 600, 400]),
    "yolo": lambda folder: text_files(
        folder, "labels/port.txt", [f"0 {spelt(c / [WIDTH, HEIGHT])} 0.9" for c in corners_of(SHIPS)]
    ),
    "dota": lambda folder: text_files(
        folder,
        "dota/port.txt",
        ["imagesource:GF", "gsd:0.1", *(f"{spelt(c)} ship 0" for c in corners_of(SHIPS))],
    ),
    "task 1": lambda folder: text_files(
        folder, "found/Task1_ship.txt", [f"port 0.9 {spelt(c)}" for c in corners_of(SHIPS)]
    ),
    "radians": lambda _: table(**CENTRES, radians=SHIPS[:, 4]),
    "degrees_ccw": lambda _: table(**CENTRES, degrees_ccw=-np.degrees(SHIPS[:, 4])),
    "eight columns": lambda _: table(
        **dict(
            zip(
                [f"{axis}{n}" for n in "1234" for axis in "xy"],
                corners_of(SHIPS).reshape(-1, 8).T,
                strict=True,
            )
        )
    ),
    "per image": lambda _: {"port.jpg": {"obb": SHIPS, "labels": ["ship"] * 2, "scores": [0.9, 0.8]}},
    "labelme": lambda _: {
        "imagePath": "port.jpg",
        "shapes": [
            {"label": "ship", "shape_type": "oriented_rectangle", "points": c}
            for c in corners_of(SHIPS).tolist()
        ],
    },
    "cvat": cvat,
    "label studio": label_studio,
    "supervision": supervision,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_corners(form, tmp_path):
    report = detviz.evaluate(
        truth(), FORMS[form](tmp_path), class_map={0: "ship"} if form == "yolo" else None
    )
    assert report.data.geometry.name == "oriented"
    assert report.detections["iou"].tolist() == pytest.approx([1, 1])


def test_an_upright_side_is_held_against_envelopes_unless_told_otherwise():
    upright = [
        {"image_id": 1, "category_id": 1, "bbox": box, "score": 0.9}
        for box in Quadrilaterals.of(corners_of(SHIPS)).xywh.tolist()
    ]
    report = detviz.evaluate(truth(), upright)
    assert report.summary["map"] == 1
    assert "envelopes" in " ".join(report.notices)
    assert detviz.evaluate(truth(), upright, geometry="oriented").summary["map"] == 0


def test_an_unknown_angle_convention_is_asked_for():
    with pytest.raises(InputError, match="degrees_ccw"):
        detviz.evaluate(truth(), table(**CENTRES, angle=np.degrees(SHIPS[:, 4])))
    with pytest.raises(InputError, match="obb"):
        detviz.evaluate(truth(), coco(key="bbox", score=0.9))


def test_dotas_scores(real_data):
    folder = real_data / "dota-devkit-9"
    expected, sides = (
        json.loads((folder / "expected.json").read_text()),
        (folder / "labelTxt", folder / "merged_dets"),
    )
    devkit = expected["devkit_rules_shapely"]
    for protocol, key in (("voc07", "11_point"), ("voc12", "all_point")):
        report = detviz.evaluate(*sides, protocol=protocol, confidence=0)
        assert report.summary[["map", "tp"]].tolist() == pytest.approx(
            [devkit[f"mean_{key}"], devkit["tp"]], abs=1e-12
        )
    for geometry, key in (("box", "coco_rules_envelopes"), ("auto", "coco_rules_polygon_iou")):
        report = detviz.evaluate(*sides, geometry=geometry)
        for name in ("map", "ap50", "ap75"):
            assert report.summary[name] == pytest.approx(expected[key][name], abs=1e-12)
    assert report.benchmark_scores == {"DOTA": pytest.approx(devkit["mean_11_point"], abs=1e-12)}


def test_ultralytics_files_are_rotated(real_data):
    folder = real_data / "ultralytics-obb-samples"
    for source in (folder / "predictions.json", folder / "save_txt", folder / "dota8/labels/val"):
        report = detviz.evaluate(detviz.Dataset.read(source, geometry="oriented"), source)
        assert (report.data.geometry.name, report.summary["ap50"]) == ("oriented", pytest.approx(1, abs=0.01))


def test_vocs_results_by_class(tmp_path):
    labels = truth() | {"annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 20, 30, 40]}]}
    found = text_files(tmp_path, "Main/comp4_det_test_ship.txt", ["port 0.7 10 20 40 60"])
    assert detviz.evaluate(labels, found).detections["iou"].tolist() == [1]
