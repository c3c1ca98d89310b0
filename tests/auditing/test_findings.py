"""Splits, labels, images and drift, and how the widget and the command show them."""

import base64
import gzip
import json
import re
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import detviz
from detviz.cli import app
from tests.auditing.pictures import picture, write_yolo
from tests.widgets.test_report_widget import assert_every_number_opens_its_rows


def coco(*images, names=("cat", "dog")):
    """Each image is a list of (class, box)."""
    labels = [(image, *label) for image, own in enumerate(images) for label in own]
    return {
        "images": [
            {"id": n, "file_name": f"{n}.png", "width": 128, "height": 96} for n in range(len(images))
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        "annotations": [
            {"id": n + 1, "image_id": image, "category_id": names.index(name), "bbox": box}
            for n, (image, name, box) in enumerate(labels)
        ],
    }


BOX = [10, 10, 40, 40]
FAULTY = coco(
    [("cat", BOX), ("cat", [10, 10, 40, 41]), ("cat", [20, 10, 40, 40])],
    [("cat", BOX), ("dog", BOX)],
    [("dog", [5, 5, 0, 9]), ("dog", [130, 5, 9, 9]), ("dog", [120, 5, 20, 9])],
)


def test_labels_that_cannot_be_right():
    negative = coco([("cat", [50, 50, -9, 9])])
    issues = detviz.audit({"train": FAULTY, "val": negative}).label_issues
    assert issues[["split", "annotation_id", "issue"]].to_numpy().tolist() == [
        ["train", 2, "doubled_label"],
        ["train", 5, "conflicting_labels"],
        ["train", 6, "impossible_box"],
        ["train", 7, "impossible_box"],
        ["val", 1, "impossible_box"],
    ]


def test_findings_open_in_the_review_and_its_export_passes(tmp_path):
    (path := tmp_path / "labels.json").write_text(json.dumps(FAULTY))
    audit = detviz.audit(path)
    review = audit.review(journal=tmp_path / "journal.jsonl")
    assert sorted(review.widget().selection["annotation_id"]) == [2, 5, 6, 7]
    for annotation_id in audit.label_issues["annotation_id"]:
        review.delete(annotation_id)
    fixed = detviz.audit(review.export(tmp_path / "out" / "fixed.json").path)
    assert (len(fixed.labels), len(fixed.label_issues)) == (4, 0)


def test_images_that_are_damaged_missing_resized_or_labelled_two_ways(tmp_path):
    for name, image in {0: picture(0), 1: picture(1), 3: picture(3).resize((96, 128)), 4: picture(0)}.items():
        image.save(tmp_path / f"{name}.png")
    (tmp_path / "1.png").write_bytes((tmp_path / "1.png").read_bytes()[:900])
    issues = detviz.audit(coco([("cat", BOX)], [], [], [], [("dog", BOX)]), tmp_path).image_issues
    assert dict(zip(issues["file_name"], issues["issue"], strict=True)) == {
        "1.png": "unreadable",
        "2.png": "unreadable",
        "3.png": "wrong_size",
        "4.png": "labelled_differently",
    }


def test_a_yolo_image_that_cannot_be_read_is_no_fault_of_its_labels(tmp_path):
    config = write_yolo(tmp_path, train={"a.png": picture(0), "b.png": picture(1)})
    (tmp_path / "train/images/a.png").write_bytes(b"")
    config.write_text(config.read_text() + "test: test/images\n")
    audit = detviz.audit(config)
    assert (audit.image_issues["why"].tolist(), len(audit.label_issues)) == (["It is an empty file."], 0)
    assert audit.notices[0].startswith("The test split was not audited")
    (tmp_path / "train/labels/b.txt").write_text("0 0.5 0.5 oops 0.5\n")
    with pytest.raises(detviz.InputError, match=r"b\.txt"):
        detviz.audit(config)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_of_coco_splits_whose_classes_are_numbered_differently(tmp_path, zipped):
    for split, names in {"valid": ("dog", "cat"), "train": ("cat", "dog")}.items():
        (folder := tmp_path / "set" / split).mkdir(parents=True)
        (folder / "_annotations.coco.json").write_text(json.dumps(coco([("dog", BOX)], names=names)))
        picture(0).save(folder / "0.png")
    audit = detviz.audit(
        shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set") if zipped else tmp_path / "set"
    )
    assert audit.classes.to_dict("index") == {"dog": {"train": 1, "val": 1}, "cat": {"train": 0, "val": 0}}
    assert audit.splits["leaked"].tolist() == [0, 1]


def random_split(rng, images, *, dogs=0.5, side=20):
    def labels():  # alike within an image, which a test over objects would take for drift
        name, size = "dog" if rng.random() < dogs else "cat", side * rng.uniform(0.5, 1.5)
        return [(name, [*rng.uniform(0, 60, 2).tolist(), size, size]) for _ in range(rng.integers(1, 9))]

    return coco(*(labels() for _ in range(images)))


def test_drift_is_found_with_scipys_p_values():
    stats, rng = pytest.importorskip("scipy.stats"), np.random.default_rng(0)
    audit = detviz.audit({"train": random_split(rng, 200), "val": random_split(rng, 60, dogs=0.1, side=30)})
    drift = audit.drift
    dogs = drift[drift["class"] == "dog"].iloc[0]
    held = np.rint([60 * dogs["value"], 200 * dogs["reference"]])
    assert dogs["p_value"] == pytest.approx(stats.fisher_exact([held, [60, 200] - held]).pvalue, 1e-6, 0)
    sizes = audit.labels.groupby(["split", "image_id"], observed=True)["size"].median().round(3)
    expected = stats.mannwhitneyu(sizes["val"], sizes["train"], use_continuity=False).pvalue
    assert drift.query("measure == 'relative size'")["p_value"].item() == pytest.approx(
        expected, rel=1e-6, abs=0
    )


def test_random_splits_seldom_drift():
    rng = np.random.default_rng(1)
    audits = [detviz.audit({"train": random_split(rng, 60), "val": random_split(rng, 20)}) for _ in range(20)]
    assert sum(len(audit.drift) > 0 for audit in audits) <= 2


def test_without_images_nothing_claims_to_be_clean():
    audit = detviz.audit({"train": FAULTY, "val": FAULTY})
    assert "not checked for damage, copies or leaks" in audit.notices[0]
    assert {fact.label: fact.value for fact in audit.widget().content.summary()}["Leaked"] == "n/a"


def test_predictions_are_not_audited_as_labels():
    with pytest.raises(detviz.InputError, match="scored predictions"):
        detviz.audit([{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}])


@pytest.mark.parametrize("source", [FAULTY, coco([]), {"train": FAULTY, "val": coco([], [])}])
def test_every_number_opens_its_rows(source, tmp_path):
    audit = detviz.audit(source, lambda record: picture(record["id"] % 2))
    assert_every_number_opens_its_rows(audit.widget(), at_least=10)
    assert audit.to_html(tmp_path / "audit.html").exists()


def test_an_export_names_no_folder(tmp_path):
    labels = coco([("cat", BOX)], [], [])
    for image in labels["images"]:
        image["file_name"] = f"/home/private/{image['file_name']}"
    page = detviz.audit(labels, lambda _: picture(0)).to_html(tmp_path / "audit.html").read_text()
    data = gzip.decompress(base64.b64decode(re.search(r'id="data"[^>]*>([^<]*)', page)[1])).decode()
    assert "1.png" in data
    assert "private" not in data


@pytest.mark.slow
def test_the_demos_planted_faults_are_found():
    audit = detviz.audit(detviz.demo.load_splits())
    assert sorted(audit.leaks["file_name"].str[:8]) == [f"upload-{n}" for n in range(5)]
    assert audit.splits.loc["train", "duplicates":].tolist() == [1, 3, 1]
    assert set(audit.drift["split"]) == {"test"}


def test_the_command(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["audit", *map(str, arguments)])

    config = write_yolo(tmp_path, train={"a.png": picture(0)}, val={"b.png": picture(0)})
    assert re.search(r"val +b.png +train +a.png", run(config).stdout)
    named = [f"{split}={tmp_path / split / 'labels'}" for split in ("val", "train")]
    result = run(*named, "--json", "--fail-on-leaks")
    assert (result.exit_code, json.loads(result.stdout)["leaks"][0]["other_split"]) == (1, "train")
    assert run(named[0], "--fail-on-leaks").exit_code == 2
    assert "Name each of several splits" in run(config, config).stderr
