import sys

import hotcoco
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import detviz
from detviz import InputError
from tests.data import writers
from tests.data.writers import save
from tests.scenes import draw, scene

BOX, OTHER = [10, 10, 50, 50], [200, 200, 50, 50]


def counts(report):
    return report.summary[["tp", "fp", "fn"]].tolist()


def said(report, text):
    return any(text in notice for notice in report.notices)


def test_names_outrank_ids():
    predicted = writers.document()
    for record in (*predicted["images"], *predicted["categories"]):
        record["id"] = 3 - record["id"]
    for annotation in predicted["annotations"]:
        annotation |= {key: 3 - annotation[key] for key in ("image_id", "category_id")}
    assert counts(detviz.evaluate(writers.document(), predicted)) == [3, 0, 0]


@pytest.mark.parametrize("ids", [[2**53, 2**53 + 1, 2**53 + 2], ["a", "b", "c"], [1.0, 2.0, 3.0]])
def test_kinds_of_image_id(ids, tmp_path):
    truth, results = writers.document(), writers.results()
    for record, key in [(i, "id") for i in truth["images"]] + [
        (r, "image_id") for r in truth["annotations"] + results
    ]:
        record[key] = ids[record[key] - 1]
    report = detviz.evaluate(save(tmp_path / "a.json", truth), save(tmp_path / "b.json", results))
    assert report.per_image["tp"].to_dict() == dict(zip(ids, [2, 1, 0], strict=True))


def test_folders_tell_files_with_one_stem_apart():
    truth = writers.frame().assign(image_path=["x/1.jpg", "x/1.jpg", "y/1.jpg"])
    absolute = truth.assign(image_path=["C:\\data\\x\\1.png", "C:\\data\\x\\1.png", "/data/y/1.jpg"])
    assert counts(detviz.evaluate(truth, absolute)) == [3, 0, 0]
    with pytest.raises(InputError, match=r"'x/1\.jpg' or 'y/1\.jpg'.*one stem"):
        detviz.evaluate(truth, truth.assign(image_path="1.jpg"))


def test_unknown_images_are_counted_and_no_common_image_is_an_error():
    truth, predictions = draw([(1, "cat", BOX)], [(1, "cat", BOX, 0.9), (7, "cat", BOX, 0.9)])
    report = detviz.evaluate(truth, predictions)
    assert counts(report) == [1, 0, 0]
    assert said(report, "Skipped 1 predictions")
    with pytest.raises(InputError, match="no image in common: ground_truth has 1, and predictions has 7"):
        detviz.evaluate(truth, predictions[1:])


def test_images_without_predictions_are_misses_unless_left_out():
    subset = draw([(n, "cat", BOX) for n in (1, 2, 3)], [(2, "cat", BOX, 0.9)], images=3)
    assert counts(report := detviz.evaluate(*subset)) == [1, 0, 2]
    assert said(report, "only_predicted_images=True")
    assert counts(detviz.evaluate(*subset, only_predicted_images=True)) == [1, 0, 0]


def test_classes_only_predicted_count_until_they_are_left_out():
    truth, predictions = draw(
        [(1, "cat", BOX), (1, "dog", OTHER)], [(1, "cat", BOX, 0.5), (1, "cat", BOX, 0.9)]
    )
    predictions[1]["category_id"] = 9
    report = detviz.evaluate(truth, predictions)
    assert report.per_class["fp"].to_dict() == {"cat": 0, "dog": 0, "id 9": 1}
    for classes in (["cat"], "cat", [1]):
        assert counts(detviz.evaluate(truth, predictions, classes=classes)) == [1, 0, 0]
    assert counts(detviz.evaluate(truth, predictions, class_map={9: None})) == [1, 0, 1]
    assert counts(detviz.evaluate(truth, predictions[1:], class_agnostic=True)) == [1, 0, 1]


def test_categories_with_one_name():
    truth = writers.document()
    truth["categories"].insert(0, {"id": 0, "name": "cat"})
    assert list(detviz.evaluate(truth, writers.results()).per_class.index) == ["cat", "traffic light"]
    truth["categories"][2]["name"] = "cat"
    for predictions in (writers.results(), truth):
        assert detviz.evaluate(truth, predictions).per_class["tp"].to_dict() == {"cat (1)": 2, "cat (2)": 1}


def test_spelling_and_class_maps():
    truth, frame = writers.document(), writers.frame()
    assert counts(detviz.evaluate(truth, frame.assign(label=["Cat", "traffic_light", "Cat "]))) == [3, 0, 0]
    assert "CAT" in detviz.evaluate(truth, frame.assign(label=["cat", "cat", "CAT"])).per_class.index
    numbered = frame.assign(label=[0, 1, 0])
    with pytest.raises(InputError, match=r"only ids and the other only names.*class_map"):
        detviz.evaluate(frame, numbered)
    for class_map in (writers.NAMES, {"0": "cat", 1: "traffic light"}):
        assert counts(detviz.evaluate(frame, numbered, class_map=class_map)) == [3, 0, 0]
    with pytest.raises(InputError, match="Did you mean 'cat'"):
        detviz.evaluate(truth, frame.assign(label="kitten"), class_map={"kitten": "catt"})


def test_accents_join_however_they_are_stored():
    truth, predicted = (
        writers.frame().assign(image_path=f"{name}.jpg", label=name) for name in ("caf\xe9", "cafe\u0301")
    )
    assert counts(detviz.evaluate(truth, predicted)) == [3, 0, 0]


def test_ids_that_are_not_utf8_are_spelt_out(tmp_path):
    truth, predictions = draw([(1, "cat", BOX)], [(1, "cat", BOX, 0.9)])
    truth["images"][0] |= {"id": "caf\udce9", "file_name": "caf\udce9.jpg"}
    truth["annotations"][0] |= {"id": "\ud83d", "image_id": "caf\udce9"}
    predictions[0]["image_id"] = "caf\udce9"
    report = detviz.evaluate(truth, predictions, tags={"caf\udce9": {"light": "dim"}})
    report = detviz.load(report.save(tmp_path / "report.detviz"))
    assert report.per_image.loc["caf%E9", ["file_name", "tp", "light"]].tolist() == ["caf%E9.jpg", 1, "dim"]
    assert report.detections["image_id"].tolist() == ["caf%E9"]
    assert report.objects["annotation_id"].tolist() == ["%ED%A0%BD"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_files_whose_names_are_not_utf8_are_scored_shown_and_exported(tmp_path):
    root = tmp_path / "\udce9t\udce9"
    labels = save(root / "labels" / "caf\udce9.txt", "0 0.5 0.5 0.2 0.2").parent
    (root / "images").mkdir()
    Image.new("RGB", (50, 50)).save(root / "images" / "caf\udce9.png")
    report = detviz.evaluate(labels, save(root / "run" / "caf\udce9.txt", "0 0.5 0.5 0.2 0.2 0.9").parent)
    assert report.per_image["tp"].to_dict() == {"caf%E9": 1}
    assert report.to_html(tmp_path / "report.html").is_file()
    review = detviz.review.Review(report, tmp_path / "journal.jsonl")
    review.add("caf%E9", 0, [1, 1, 9, 9])
    review.export(tmp_path / "revised")
    review.close()
    assert (tmp_path / "revised" / "images" / "caf%E9.png").is_file()
    assert len(detviz.Dataset.read(tmp_path / "revised").boxes) == 2


def test_objects_keep_their_position_in_the_source():
    truth = writers.document()
    truth["images"] = truth["images"][1:]
    report = detviz.evaluate(truth, writers.results())
    assert report.view.matching.objects.position.tolist() == [2]
    assert said(report, "Skipped 2 annotations")


def test_missing_scores_are_one():
    results = [{key: value for key, value in entry.items() if key != "score"} for entry in writers.results()]
    report = detviz.evaluate(writers.document(), results)
    assert report.confidence == 1
    assert said(report, "3 predictions have no score")


def test_model_names(tmp_path):
    paths = [save(tmp_path / "run7" / name, writers.results()) for name in ("detr.json", "predictions.json")]
    assert [detviz.evaluate(writers.document(), path).model for path in paths] == ["detr", "run7"]


AWKWARD = ["<img onerror=x>", "=1+1", "O'Brien"]
TAG_TABLE = pd.DataFrame({"file_name": ["b.jpg", "a.1.jpg", "empty.jpg"], "site": AWKWARD})
BY_ID = dict(zip([2, 1, 3], AWKWARD, strict=True))


@pytest.mark.parametrize(
    "tags",
    [
        TAG_TABLE,
        TAG_TABLE.set_index("file_name"),
        TAG_TABLE.to_dict("list"),
        {"site": BY_ID},
        {key: {"site": site} for key, site in BY_ID.items()},
        {"site": lambda image: BY_ID[image["id"]]},
        lambda image: {"site": BY_ID[image["id"]]},
        "tags.csv",
        "tags.json",
    ],
)
def test_forms_of_tags(tags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TAG_TABLE.to_csv("tags.csv", sep=";", index=False)
    save(tmp_path / "tags.json", {key: {"site": site} for key, site in BY_ID.items()})
    report = detviz.evaluate(writers.document(), writers.results(), tags=tags)
    assert report.per_image["site"].to_dict() == BY_ID
    assert report.scope("site", "=1+1").summary["tp"] == 2


def test_contradicting_and_missing_tags():
    def evaluate(files):
        return detviz.evaluate(writers.document(), writers.results(), tags=TAG_TABLE.assign(file_name=files))

    assert said(evaluate(["b.jpg", "a.1.jpg", "other.jpg"]), "1 images have no 'site' tag")
    with pytest.raises(InputError, match=r"'b\.jpg' has both"):
        evaluate(["b.jpg", "b.jpg", "empty.jpg"])
    with pytest.raises(InputError, match="names none of the ground truth's images"):
        evaluate(["x.jpg", "y.jpg", "z.jpg"])


@pytest.mark.parametrize("seed", range(4))
def test_lvis_agrees_with_hotcoco(seed, tmp_path):
    rng = np.random.default_rng(seed)
    truth, predictions = scene(seed, images=30, classes=6, ties=False, crowds=False)
    for category in truth["categories"]:
        category["frequency"] = "f"
    for image in truth["images"]:
        present = {a["category_id"] for a in truth["annotations"] if a["image_id"] == image["id"]}
        image["neg_category_ids"] = [id_ for id_ in range(1, 7) if id_ not in present and rng.random() < 0.4]
        image["not_exhaustive_category_ids"] = [id_ for id_ in present if rng.random() < 0.3]
    # Clutter that pushes some of one image's predictions past the cap of 300.
    predictions += [predictions[0] | {"bbox": [0, 0, 3, 3], "score": s} for s in rng.uniform(0.5, 0.6, 310)]
    paths = [str(save(tmp_path / name, side)) for name, side in (("t.json", truth), ("p.json", predictions))]
    lvis = hotcoco.LVIS(paths[0])
    oracle = hotcoco.LVISeval(lvis, hotcoco.LVISResults(lvis, paths[1]), "bbox")
    oracle.run()
    assert detviz.evaluate(*paths).summary["map"] == pytest.approx(oracle.get_results()["AP"], abs=1e-12)
