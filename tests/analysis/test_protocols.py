"""Each benchmark's rules, against its own evaluator or a plain rewriting of it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import detviz
from detviz import ComparisonError, InputError
from detviz.matching.protocols import PROTOCOLS
from tests.results.same import assert_same_report
from tests.scenes import draw, scene

BOX, BESIDE, FAR = (10, 10, 50, 50), (14, 10, 50, 50), (200, 200, 50, 50)


def voc_ap(objects, predictions, eleven_points):
    """One class. Objects are (image, xywh, difficult), and predictions (image, xywh, score)."""

    def iou(a, b):
        sides = [min(a[n] + a[n + 2], b[n] + b[n + 2]) - max(a[n], b[n]) + 1 for n in (0, 1)]
        shared = max(sides[0], 0) * max(sides[1], 0)
        return shared / ((a[2] + 1) * (a[3] + 1) + (b[2] + 1) * (b[3] + 1) - shared)

    taken, hits = set(), []
    for image, box, _ in sorted(predictions, key=lambda row: -row[2]):
        overlaps = [iou(box, other) if at == image else 0 for at, other, _ in objects]
        best = int(np.argmax(overlaps))
        if overlaps[best] < 0.5:
            hits.append(False)
        elif not objects[best][2]:
            hits.append(best not in taken)
            taken.add(best)
    recall = np.cumsum(hits) / sum(not difficult for *_, difficult in objects)
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    best_from = lambda level: precision[recall >= level].max(initial=0)  # noqa: E731
    if eleven_points:
        return np.mean([best_from(level) for level in np.arange(0, 1.1, 0.1)])
    return float(np.diff(recall, prepend=0) @ [best_from(level) for level in recall])


def as_table(rows, names, **columns):
    table = pd.DataFrame([{"image_id": row["image_id"], "label": names[row["category_id"]]} for row in rows])
    return table.assign(bbox=[row["bbox"] for row in rows], **columns)


@given(st.integers(0, 10_000), st.sampled_from(["voc07", "voc12"]))
def test_voc_equals_the_devkits_rules(seed, protocol):
    truth, predictions = scene(seed, crowds=False, empty_images=False)
    names = {category["id"]: category["name"] for category in truth["categories"]}
    labels = truth["annotations"]
    predictions = [row for row in predictions if row["image_id"] in {label["image_id"] for label in labels}]
    objects = as_table(labels, names, difficult=[number % 5 == 4 for number in range(len(labels))])
    found = as_table(predictions, names, score=[row["score"] for row in predictions])
    report = detviz.evaluate(objects, found, protocol=protocol, box_format="xywh", class_map={})
    for name, ap in report.per_class["ap"].dropna().items():
        sides = (
            side[side.label == name].drop(columns="label").to_numpy().tolist() for side in (objects, found)
        )
        assert ap == pytest.approx(voc_ap(*sides, protocol == "voc07"), abs=1e-12)
    assert report.protocol_stats.to_dict() == pytest.approx({"mAP": report.summary["map"]})
    plain = detviz.evaluate(objects, found, box_format="xywh", class_map={})
    pd.testing.assert_series_equal(report.coco_stats, plain.coco_stats)
    if protocol == "voc12":  # the curve is the same, whichever way it is averaged
        eleven = detviz.evaluate(objects, found, protocol="voc07", box_format="xywh", class_map={})
        np.testing.assert_allclose(
            report.pr_curves.iloc[[0, 20, 50, 100]], eleven.pr_curves.iloc[[0, 2, 5, 10]]
        )


@pytest.mark.parametrize("protocol", ["voc12", "openimages"])
def test_a_taken_object_is_not_replaced_by_its_neighbour(protocol):
    sides = draw([(1, "cat", BOX), (1, "cat", BESIDE)], [(1, "cat", BOX, 0.9), (1, "cat", BOX, 0.8)])
    assert detviz.evaluate(*sides).summary["ap50"] == 1
    report = detviz.evaluate(*sides, protocol=protocol, confidence=0)
    assert report.summary[["map", "tp", "fp", "fn"]].tolist() == [0.5, 1, 1, 1]
    assert report.detections["reason"].tolist()[1] == "duplicate"


@pytest.mark.parametrize(
    ("protocol", "published"), [("voc12", (0.8958, 0.5097)), ("voc07", (0.8864, 0.4924))]
)
def test_the_published_toy_example(real_data, protocol, published):
    folder = real_data / "voc-toy-cats"
    sides = folder / "gts_vocpascal_format", folder / "dets_classname_abs_xyx2y2"
    summary = detviz.evaluate(*sides, protocol=protocol).summary
    assert (summary["map"], summary["ap75"]) == pytest.approx(published, abs=5e-5)


def test_lvis_gives_its_thirteen_numbers(real_data):
    folder = real_data / "lvis-val-100"
    report = detviz.evaluate(folder / "lvis_val_100.json", folder / "simulated_results.json")
    expected = json.loads((folder / "expected.json").read_text())["stats"]
    assert list(report.protocol_stats.index) == list(expected)
    assert report.protocol_stats.to_dict() == pytest.approx(expected, abs=1e-12)


def test_coco_stats_of_lvis_files_excuses_nothing():
    truth, predictions = draw(
        [(1, "cat", BOX), (2, "dog", BOX)], [(1, "cat", BOX, 0.5), (2, "cat", FAR, 0.9)], images=2
    )
    plain = detviz.evaluate(truth, predictions)
    truth["images"] = [image | {"neg_category_ids": []} for image in truth["images"]]
    report = detviz.evaluate(truth, predictions)
    assert (report.per_class.loc["cat", "ap"], plain.per_class.loc["cat", "ap"]) == (1, 0.5)
    pd.testing.assert_series_equal(report.coco_stats, plain.coco_stats)


@pytest.mark.filterwarnings("ignore:hotcoco")
@pytest.mark.parametrize("seed", range(8))
def test_open_images_agrees_with_hotcoco(seed, monkeypatch):
    """hotcoco departs from the challenge in one rule, which is the subject of the test on neighbours."""
    monkeypatch.setitem(PROTOCOLS, "openimages", replace(PROTOCOLS["openimages"], takes_next_best=True))
    hotcoco = pytest.importorskip("hotcoco")
    truth, predictions = scene(seed, ties=False)
    predictions = [
        row | {"score": (row["score"] + number * 1e-6) / 2} for number, row in enumerate(predictions)
    ]
    top, middle, bottom = truth["categories"][:3]
    bottom["supercategory"], middle["supercategory"] = middle["name"], top["name"]
    for row in truth["annotations"]:
        row |= {"is_group_of": bool(row.pop("iscrowd", 0))}
    theirs = hotcoco.COCO(truth)
    tree = hotcoco.Hierarchy.from_parent_map({bottom["id"]: middle["id"], middle["id"]: top["id"]})
    peer = hotcoco.COCOeval(theirs, theirs.loadRes(predictions), "bbox", oid_style=True, hierarchy=tree)
    peer.run()
    report = detviz.evaluate(truth, predictions, protocol="openimages", class_map={})
    assert report.protocol_stats["mAP"] == pytest.approx(peer.stats[0], abs=1e-12)
    assert report.summary["tp"] + report.summary["fn"] == (report.objects["outcome"] != "ignored").sum()
    pd.testing.assert_series_equal(
        report.coco_stats, detviz.evaluate(truth, predictions, class_map={}).coco_stats
    )


@pytest.fixture
def challenge(tmp_path):
    """Image a has a dog and a group of cats; b is known to hold no animal; c was checked for cars only."""
    boxes = tmp_path / "challenge-2019-validation-detection-bbox.csv"
    boxes.write_text(
        "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,/m/dog,0,.2,0,.2,0\na,/m/cat,.5,1,.5,1,1\n"
    )
    labels = "ImageID,LabelName,Confidence\na,/m/dog,1\nb,/m/animal,0\nc,/m/car,0\n"
    (tmp_path / "challenge-2019-validation-detection-human-imagelabels.csv").write_text(labels)
    (tmp_path / "challenge-2019-train-detection-human-imagelabels.csv").write_text("not of this split")
    animals = {"LabelName": "/m/animal", "Subcategory": [{"LabelName": "/m/dog"}, {"LabelName": "/m/cat"}]}
    tree = {"LabelName": "/m/entity", "Subcategory": [animals, {"LabelName": "/m/car"}]}
    (tmp_path / "challenge-2019-label500-hierarchy.json").write_text(json.dumps(tree))
    rows = [
        ("c", "dog", 0.99, 0, 0.2),
        ("b", "dog", 0.9, 0, 0.2),
        ("a", "dog", 0.8, 0, 0.2),
        ("a", "animal", 0.7, 0, 0.2),
    ]
    rows += [("a", "cat", 0.6, 0.5, 0.6), ("a", "cat", 0.5, 0.5, 1)]
    lines = [f"{image},/m/{name},{score},{low},{high},{low},{high}" for image, name, score, low, high in rows]
    (found := tmp_path / "found.csv").write_text(
        "\n".join(["ImageID,LabelName,Score,XMin,XMax,YMin,YMax", *lines])
    )
    return boxes, found


def test_open_images_from_the_challenges_files(challenge, tmp_path):
    report = detviz.evaluate(*challenge, protocol="openimages", confidence=0)
    assert report.per_class["ap"].dropna().to_dict() == {"/m/dog": 0.5, "/m/cat": 1, "/m/animal": 0.5}
    outcomes = report.detections.set_index("score")["outcome"].to_dict()
    assert outcomes == {0.99: "ignored", 0.9: "fp", 0.8: "tp", 0.7: "tp", 0.6: "tp", 0.5: "ignored"}
    group = report.objects.query("`class` == '/m/cat'").iloc[0]
    assert report.detections.loc[group["partner"], "score"] == 0.6
    assert_same_report(detviz.load(report.save(tmp_path / "saved.detviz")), report)
    assert detviz.evaluate(*challenge).benchmark_scores == {"Open Images": pytest.approx(2 / 3)}


def test_reports_under_different_protocols_are_not_compared():
    with pytest.raises(ComparisonError, match="protocol differs"):
        detviz.compare(
            *(detviz.evaluate(*scene(1), protocol=name, model=name) for name in ("voc07", "voc12"))
        )
    with pytest.raises(InputError, match="Did you mean 'voc07'"):
        detviz.evaluate(*scene(1), protocol="VOC2007")


@given(st.integers(0, 10_000))
def test_the_log_average_miss_rate_follows_its_definition(seed):
    report = detviz.evaluate(*scene(seed), confidence=0, class_map={})
    counted = report.detections.query("outcome in ('tp', 'fp')")
    points = [counted.loc[counted["score"] >= score, "outcome"] for score in set(counted["score"])]
    images, objects = len(report.per_image), report.per_class["support"].sum()
    rates = [
        min(
            (1 - (kept == "tp").sum() / objects for kept in points if (kept == "fp").sum() / images <= rate),
            default=1,
        )
        for rate in np.logspace(-2, 0, 9)
    ]
    assert report.log_average_miss_rate == pytest.approx(np.exp(np.log(np.maximum(rates, 1e-10)).mean()))
    last = report.miss_rate_curve.iloc[-1]
    assert last["miss_rate"] == pytest.approx(1 - report.summary["recall"])
    assert last["false_alarms_per_image"] == report.summary["fp"] / images
