"""Label suspects by looks, in a report and in an audit. Each box's class is its colour."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import detviz
from detviz.analysis.label_issues.looks import class_doubts
from detviz.appearance.embedders import FunctionEmbedder, unit_length
from detviz.cli import app
from detviz.data.tables import Boxes
from detviz.review import Review
from tests.appearance.yards import COLOURS, CORNERS, SIDE, colour
from tests.widgets.test_report_widget import assert_every_number_opens_its_rows

NAMES, IMAGES = list(COLOURS), 50
CLASS = np.random.default_rng(0).integers(4, size=4 * IMAGES)
WRONG, DROPPED = [5, 62, 124, 183], range(10, 200, 15)  # the model misses every fourth box, so also 124


def picture(record):
    yard, rng = Image.new("RGB", (SIDE, SIDE), "grey"), np.random.default_rng(record["id"])
    for (x, y), label in zip(CORNERS, CLASS[4 * record["id"] :], strict=False):
        yard.paste(tuple((COLOURS[NAMES[label]] + rng.integers(-20, 20, 3)).tolist()), (x, y, x + 30, y + 30))
    return yard


def box(n, label):
    return {"image_id": n // 4, "category_id": int(label) % 4, "bbox": [*CORNERS[n % 4], 30, 30]}


def truth(images=range(IMAGES)):
    labels = [box(n, label + (n in WRONG)) | {"id": n} for n, label in enumerate(CLASS) if n not in DROPPED]
    return {
        "images": [{"id": n, "file_name": f"{n}.png", "width": SIDE, "height": SIDE} for n in images],
        "annotations": [label for label in labels if label["image_id"] in images],
        "categories": [{"id": n, "name": name} for n, name in enumerate(NAMES)],
    }


def blind(pictures):
    """An embedder that tells nothing."""
    return [np.random.default_rng(np.asarray(one)[::16, ::16].ravel()).normal(size=8) for one in pictures]


@pytest.fixture(scope="module")
def plain():
    found = [box(n, label) | {"score": 0.9} for n, label in enumerate(CLASS) if n % 4]
    found += [box(4 * n, n) | {"bbox": [30, 30, 30, 30], "score": 0.9} for n in range(0, IMAGES, 3)]
    return detviz.evaluate(truth(), found, images=picture, confidence=0.5)


@pytest.fixture(scope="module")
def report(plain):
    return plain.with_appearance(colour)


def of_kind(report, issue):
    return report.annotation_issues.query(f"issue == '{issue}'")


def test_a_wrong_class_is_found_where_the_model_saw_nothing(plain, report, tmp_path):
    assert 124 not in of_kind(plain, "wrong_class")["annotation_id"].tolist()
    top = of_kind(report, "wrong_class").query("priority > 0.3").sort_values("annotation_id")
    assert top["annotation_id"].tolist() == WRONG
    assert top["class"].tolist() == [NAMES[label] for label in CLASS[WRONG]]
    assert top["why"].str.contains("crop looks").all()
    assert top["score"].isna().tolist() == [False, False, True, False]
    review = Review(report, tmp_path / "journal.jsonl")
    review.accept(top.index[2])
    assert review.revised().objects.set_index("annotation_id").loc[124, "class"] == NAMES[CLASS[124]]


def test_a_prediction_that_looks_like_its_class_is_the_likelier_missing_label(plain, report):
    before, after = (of_kind(each, "missing_label") for each in (plain, report))
    assert (before["x1"] == 30).sum() == 17  # on grey ground, yet like the real ones in score and size
    assert (after["x1"] == 30).sum() <= 5
    real = after[after["x1"] != 30]
    assert len(real) == (before["x1"] != 30).sum()
    assert real["why"].str.contains("crop looks like").all()


def test_the_colours_tell_whether_the_label_or_the_prediction_is_off(tmp_path):
    labels = truth(range(20))
    found = [label | {"score": 0.9} for label in labels["annotations"]]
    for boxes, at in ((labels["annotations"], 0), (found, 4)):
        boxes[at]["bbox"] = [11, 11, 30, 30]
    plain = detviz.evaluate(labels, found, images=picture)
    loaded = detviz.load(plain.with_appearance(colour).save(tmp_path / "report.detviz"))
    before, after = (of_kind(each, "imprecise_box").set_index("annotation_id") for each in (plain, loaded))
    assert before.loc[0, "priority"] == pytest.approx(before.loc[4, "priority"])
    assert after.loc[0, "priority"] > before.loc[0, "priority"] > after["priority"].get(4, 0)
    assert "the prediction stands out better" in after.loc[0, "why"]


def test_an_embedder_that_tells_nothing_does_no_harm(plain):
    report = plain.with_appearance(blind)
    top = of_kind(report, "wrong_class").query("priority > 0.3")
    assert sorted(top["annotation_id"]) == [5, 62, 183]
    assert not top["why"].str.contains("crop looks").any()
    assert of_kind(report, "missing_label")["why"].tolist() == of_kind(plain, "missing_label")["why"].tolist()


def test_suspects_survive_saving_and_are_embedded_beside_a_sample(plain, report, tmp_path):
    loaded = detviz.load(report.save(tmp_path / "report.detviz"))
    pd.testing.assert_frame_equal(loaded.annotation_issues, report.annotation_issues)
    sampled = of_kind(plain.with_appearance(colour, sample=60), "wrong_class").set_index("annotation_id")
    assert sampled.loc[[5, 62, 183], "why"].str.contains("crop looks like").all()


@pytest.mark.parametrize("names_fit", [True, False])
def test_names_count_only_as_far_as_they_fit_the_labels(names_fit):
    """Two crops of each class are too few for their neighbours to tell, among so much noise."""
    rng, classes = np.random.default_rng(0), 40
    names, true = unit_length(rng.normal(size=(classes, 256))), np.arange(2 * classes) // 2
    vectors = unit_length(names[true] + rng.normal(0, 0.2, (len(true), 256)))
    given = np.where(np.arange(len(true)) == 7, 20, true)
    labels = Boxes(np.arange(len(true)), given, np.tile([0.0, 0, 64, 64], (len(true), 1)))
    unrelated = unit_length(rng.normal(size=names.shape))
    doubts = class_doubts(labels, vectors, classes, names if names_fit else unrelated)
    assert np.flatnonzero(doubts.chance > 0.5).tolist() == [7] * names_fit
    assert (doubts.proposed[7] == true[7]) or not names_fit


def test_an_audit_finds_wrong_classes_in_every_split():
    splits = {"train": truth(range(30)), "val": truth(range(30, IMAGES))}
    audit = detviz.audit(splits, images=picture, embedder=colour)
    issues = audit.label_issues
    assert issues["priority"].is_monotonic_decreasing
    found = issues.sort_values("annotation_id")[["split", "annotation_id", "suggested_class", "issue"]]
    assert found.to_numpy().tolist() == [
        ["train" if n < 120 else "val", n, NAMES[CLASS[n]], "wrong_class"] for n in WRONG
    ]
    assert detviz.audit(splits, images=picture, embedder=blind).label_issues.empty


@pytest.mark.slow
def test_the_audits_widget_opens_them():
    assert_every_number_opens_its_rows(detviz.audit(truth(range(10)), picture, colour).widget(), at_least=10)


def test_an_audit_says_what_the_embedder_did_not_check():
    notices = detviz.audit(truth(), images=picture, embedder=colour, sample=20).notices
    assert any("20 of 187 labels" in notice for notice in notices)
    assert any("No class was checked" in notice for notice in notices)
    with pytest.raises(detviz.InputError, match="needs the images"):
        detviz.audit(truth(), embedder=colour)


def test_the_command_lists_wrong_classes(tmp_path, monkeypatch):
    monkeypatch.setattr("detviz.auditing.audit.embedder_for", {True: FunctionEmbedder(colour)}.get)
    (tmp_path / "labels.json").write_text(json.dumps(labels := truth(range(20))))
    for record in labels["images"]:
        picture(record).save(tmp_path / record["file_name"])
    options = ["--images", str(tmp_path), "--embedder", "default", "--json"]
    result = CliRunner().invoke(app, ["audit", str(tmp_path / "labels.json"), *options])
    assert sorted(row["annotation_id"] for row in json.loads(result.stdout)["label_issues"]) == WRONG[:2]


@pytest.mark.parametrize("predictions", [[], [box(0, 0) | {"score": 0.5}]])
def test_few_labels_or_predictions_are_no_obstacle(predictions):
    for labels in (truth(range(1)), truth(range(1)) | {"annotations": []}):
        plain = detviz.evaluate(labels, predictions, images=picture)
        pd.testing.assert_frame_equal(
            plain.with_appearance(colour).annotation_issues, plain.annotation_issues
        )
    alone = detviz.evaluate(truth(range(20)), predictions, images=picture).with_appearance(colour)
    assert sorted(of_kind(alone, "wrong_class")["annotation_id"][:2]) == WRONG[:2]
    assert alone.failure_modes(of="false_alarms").empty
