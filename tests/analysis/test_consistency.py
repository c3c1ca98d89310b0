"""Every table tells the same story, in every scope and on every kind of data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pycocotools.mask import iou

import detviz
from detviz.analysis.query import equals
from detviz.analysis.rows import object_rows
from detviz.results.report import Report
from detviz.results.tables import table
from tests.analysis.oracles import assert_close
from tests.scenes import Scene, draw, scene

TABLES = [
    name
    for name, member in vars(Report).items()
    if isinstance(member, table) and name not in ("per_joint", "angle_error", "tracks")
]
COUNTS = ["tp", "fp", "fn"]


def perfect(data):
    return Scene(
        data.truth,
        [
            {k: a[k] for k in ("image_id", "category_id", "bbox")} | {"score": 1.0}
            for a in data.truth["annotations"]
        ],
    )


EXTREMES = {
    "no predictions": Scene(scene().truth, []),
    "no objects": Scene(scene().truth | {"annotations": []}, scene().predictions),
    "nothing": draw(),
    "perfect": perfect(scene(crowds=False)),
    "one class": scene(classes=1),
    "1,203 classes": scene(classes=1203, images=40),
}


def tally(rows, column, names):
    return rows[column].value_counts().reindex(names, fill_value=0).tolist()


def assert_adds_up(report):
    totals, detections, objects = report.summary[COUNTS].tolist(), report.detections, report.objects
    members = [
        detections.query("outcome == 'tp'"),
        detections.query("outcome == 'fp'"),
        objects.query("outcome == 'fn'"),
    ]
    assert [len(rows) for rows in members] == totals
    for column, by in (("class", report.per_class), ("image_id", report.per_image)):
        assert [tally(rows, column, by.index) for rows in members] == by[COUNTS].to_numpy().T.tolist()
    for by in (report.per_size, report.recall_by_crowding, report.recall_by_overlap):
        assert by[["tp", "fn"]].sum().tolist() == totals[::2]
    assert tally(objects, "reason", report.miss_reasons.index) == report.miss_reasons["count"].tolist()
    assert report.miss_reasons["count"].sum() == totals[2]
    assert report.box_bias["tp"].tolist() == report.per_class["tp"].tolist()

    errors = report.errors["count"]
    assert tally(detections, "reason", errors.index[:5]) == errors[:5].tolist()
    assert errors[:5].sum() == report.at(confidence=0).summary["fp"] == report.reliability["fp"].sum()
    assert (
        report.class_errors.sum().tolist() == report.per_size[errors.index].sum().tolist() == errors.tolist()
    )

    matrix, per_class = report.confusion.to_numpy(), report.per_class
    assert np.diag(matrix).tolist() == [*per_class["tp"], 0]
    assert matrix[:-1].sum(axis=1).tolist() == per_class["support"].tolist()
    assert matrix[:, :-1].sum(axis=0).tolist() == (per_class["tp"] + per_class["fp"]).tolist()
    assert report.confused_pairs["count"].sum() == matrix[:-1, :-1].sum() - totals[0]
    for rows, columns, part in (
        (detections, ["true_class", "class"], matrix[:, :-1]),
        (objects, ["class", "predicted_class"], matrix[:-1]),
    ):
        counted, cells = np.zeros_like(part), rows[columns].dropna()
        np.add.at(counted, tuple(cells[column].cat.codes for column in columns), 1)
        assert np.array_equal(counted, part)


@pytest.mark.parametrize("seed", range(6))
def test_everything_adds_up(seed):
    options = {"max_detections": 5 if seed % 3 == 0 else "auto", "iou_threshold": 0.2 + seed / 8}
    report = detviz.evaluate(*scene(seed, images=20), split_by="weather", **options)
    assert_adds_up(report)
    assert_adds_up(report.at(confidence={"class 0": 0.1, "class 1": 0.7}).scope("weather", "sun"))


@pytest.mark.parametrize("seed", range(4))
def test_partners_point_at_each_other(seed):
    report = detviz.evaluate(*scene(seed, images=30, crowds=False), confidence=0.4, max_detections=9)
    detections, objects = report.detections, report.objects

    def xywh(row):
        return [[row.x1, row.y1, row.x2 - row.x1, row.y2 - row.y1]]

    for rows, others in ((detections, objects), (objects, detections)):
        assert (rows["iou"].isna() == (rows["partner"] < 0)).all()
        data = rows[rows["partner"] >= 0]
        for row, other in zip(data.itertuples(), others.loc[data["partner"]].itertuples(), strict=True):
            assert row.image_id == other.image_id
            assert_close(row.iou, iou(xywh(row), xywh(other), [0])[0, 0])
            assert row.outcome != "tp" or (other.outcome, other.partner) == ("tp", row.Index)
    mistaken = objects.query("reason == 'wrong_class'")
    assert len(mistaken)
    assert detections.loc[mistaken["partner"], "class"].tolist() == mistaken["predicted_class"].tolist()
    assert detections.loc[mistaken["partner"], "true_class"].tolist() == mistaken["class"].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_scope_equals_its_images_alone(seed):
    data = scene(seed, images=30)
    whole = detviz.evaluate(*data, split_by="weather")
    assert whole.scopes == [("weather", "rain"), ("weather", "sun")]
    scoped = whole.scope("weather", "rain")
    alone = detviz.evaluate(*data.of_images(range(3, 31, 3)), confidence=whole.confidence)
    for name in sorted(set(TABLES) - {"detections", "objects", "annotation_issues", "per_image"}):
        ours, theirs = (pd.DataFrame(getattr(report, name)) for report in (scoped, alone))
        pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-12, obj=name)
    assert_close(scoped.per_image[COUNTS], alone.per_image[COUNTS])
    pd.testing.assert_frame_equal(*(r.thresholds(recall=0.3, per_class=True) for r in (scoped, alone)))
    assert (scoped.annotation_issues["image_id"] % 3 == 0).all()


@pytest.mark.parametrize("name", EXTREMES)
def test_every_table_works_on_extreme_data(name):
    report, ordinary = detviz.evaluate(*EXTREMES[name]), detviz.evaluate(*scene())
    for table_name in set(TABLES) - {"confusion", "pr_curves", "per_image"}:
        assert getattr(report, table_name).keys().tolist() == getattr(ordinary, table_name).keys().tolist()
    assert_adds_up(report)
    assert report.pr_curves.shape == (101, len(report.per_class))
    assert report.weak_slices().empty
    for requirement in ("precision", "recall", "false_alarms_per_image"):
        assert report.thresholds(**{requirement: 0.5}, per_class=True).index.equals(report.per_class.index)
    expected = {
        "no predictions": [0, np.nan, 0],
        "no objects": [np.nan, 0, np.nan],
        "nothing": [np.nan] * 3,
        "perfect": [1] * 3,
    }
    if name in expected:
        assert_close(report.summary[["map", "precision", "recall"]], expected[name])
    if name == "perfect":
        assert report.annotation_issues.empty


@pytest.mark.parametrize("name", TABLES)
def test_editing_a_table_damages_nothing(name):
    report, fresh = (detviz.evaluate(*scene(images=30)) for _ in range(2))
    edited = getattr(report, name)
    if len(edited):
        edited.iloc[0] = edited.iloc[-1]
        assert not edited.equals(getattr(fresh, name))
    edited.index.name = "edited"
    for each in (report, report.at()):
        assert getattr(each, name).equals(getattr(fresh, name))
        assert getattr(each, name).index.name != "edited"


@pytest.mark.parametrize(
    "setting",
    [
        *({"iou_threshold": value} for value in (0.05, 50, np.nan, "0.5", True)),
        *({"confidence": value} for value in (-0.1, 25, np.nan, "best", [0.5], {"class 0": 2}, {"cow": 0.5})),
        *({"max_detections": value} for value in (0, 1.5, "all", True)),
        {"error_order": "TIDE"},
        {"geometry": "boxes"},
    ],
    ids=str,
)
def test_bad_settings_are_named(setting):
    with pytest.raises(detviz.InputError, match=next(iter(setting))):
        detviz.evaluate(*scene(), **setting)


def test_bad_scopes_are_refused():
    report = detviz.evaluate(*scene(), split_by="weather")
    for tag, value, message in (("wether", "sun", "weather"), ("weather", "snow", "rain")):
        with pytest.raises(detviz.InputError, match=message):
            report.scope(tag, value)
    with pytest.raises(detviz.InputError, match="No image is in the scope"):
        report.scope("weather", "sun").scope("weather", "rain")


@pytest.mark.parametrize("image", [-1, 0, 2, 11, 12, 99])
def test_the_shortcut_to_one_images_rows_equals_a_scan(image):
    rows = object_rows(detviz.evaluate(*scene(), split_by="weather").scope("weather", "rain").view)
    assert rows.where([equals("image", image)]).rows.tolist() == rows.rows[rows["image"] == image].tolist()


def test_a_used_report_can_cross_to_another_process():
    report = detviz.evaluate(*scene(1), split_by="weather").scope("weather", "rain")
    summary, errors = report.summary, report.errors
    copy = pickle.loads(pickle.dumps(report))
    assert copy.summary.equals(summary)
    assert copy.at(confidence=0.1).errors.equals(errors)
