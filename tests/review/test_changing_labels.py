"""Edits outlive changes to the data set, and two reviews merge."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import detviz
from detviz import InputError
from detviz.review import Review
from tests.review.farm import (
    EDITED,
    FORMS,
    PREDICTIONS,
    annotation,
    as_yolo,
    boxes_of,
    edit,
    edit_in_any_form,
    truth,
)


def reviewed(source, **options):
    return Review(detviz.evaluate(source, [], **options))


def rewritten(labels, change):
    change(document := json.loads(labels.read_text()))
    labels.write_text(json.dumps(document))
    return reviewed(labels)


def test_edits_survive_new_images_a_new_order_and_new_ids(labels, review):
    edit_in_any_form(review)

    def exported_again(document):
        document["images"] = [one | {"id": 40 - one["id"]} for one in document["images"]]
        document["images"].insert(0, {"id": 1, "file_name": "pond.jpg", "width": 640, "height": 480})
        document["annotations"] = [annotation(1, 1, 7, 10, 10, 100, 80)] + [
            one | {"id": 26 - one["id"], "image_id": 40 - one["image_id"]}
            for one in document["annotations"][::-1]
        ]
        document["categories"].reverse()

    again = rewritten(labels, exported_again)
    assert (again.journal, len(again.conflicts)) == (review.journal, 0)
    assert boxes_of(again.labels.query("image_id != 1")) == EDITED
    assert again.labels.query("change == 'added'")["image_id"].tolist() == [30]
    assert again.labels.query("image_id == 1")["change"].tolist() == ["unchanged"]


def test_yolo_edits_survive_a_new_image_reordered_lines_fewer_decimals_and_a_move(tmp_path):
    home = as_yolo(tmp_path / "farm").parent
    edit_in_any_form(reviewed(home))
    Image.new("L", (640, 480)).save(home / "images/val/attic.jpg")
    for path in (home / "labels/val").iterdir():
        lines = [line.split() for line in path.read_text().splitlines()[::-1]]
        path.write_text(
            "".join(f"{name} {' '.join(f'{float(n):.4f}' for n in box)}\n" for name, *box in lines)
        )
    home = shutil.move(home, tmp_path / "elsewhere")
    assert boxes_of(reviewed(home).labels, 0) == EDITED
    assert reviewed(home, split="train").operations == []


def test_images_without_names_are_known_by_their_labels():
    images = [{"boxes": np.array([[x, 5, x + 50, 60.0]]), "labels": np.array([1])} for x in (0, 100, 200)]
    reviewed(images[1:]).add(0, 1, (300, 300, 400, 400))
    assert reviewed(images).labels.query("change == 'added'")["image_id"].tolist() == [1]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda data: data["annotations"][0].update(bbox=[20, 10, 100, 80]), "changed or deleted"),
        (lambda data: data["annotations"].pop(2), "changed or deleted"),
        (lambda data: data["annotations"][3].update(category_id=7), "changed or deleted"),
        (lambda data: data["annotations"].append(annotation(77, 20, 7, 52, 62, 70, 80)), "another label"),
        (lambda data: data["images"].pop(), "lacks this image"),
        (lambda data: data["images"][2].update(width=1280), "another size"),
    ],
)
def test_a_true_conflict_is_listed_and_costs_no_other_edit(labels, review, change, reason):
    edit(review)
    again = rewritten(labels, change)
    assert [reason in text for text in again.conflicts["reason"]] == [True]
    assert (again.labels["change"] != "unchanged").sum() == 3
    again.discard_conflicts()
    assert (len(again.conflicts), len(again.operations)) == (0, 3)


@pytest.mark.parametrize("form", ["coco", "yolo", "voc"])
def test_an_export_starts_afresh_and_may_replace_its_original(tmp_path, form):
    source = FORMS[form](tmp_path / "farm")
    edit_in_any_form(review := reviewed(source))
    exported = review.export(tmp_path / "fixed" / (source.name if form == "coco" else ""))
    assert reviewed(exported).operations == []
    assert str(review.journal) in reviewed(exported).notices[0]
    shutil.rmtree(tmp_path / "farm")
    shutil.move(tmp_path / "fixed", tmp_path / "farm")
    again = reviewed(source)
    assert (boxes_of(again.labels, 2), set(again.labels["change"])) == (EDITED, {"unchanged"})
    assert (again.journal, len(again.conflicts)) == (review.journal, 0)


@pytest.mark.parametrize("shift", [0, 0.2, 3])
def test_one_of_two_doubled_labels_is_deleted_once(labels, tmp_path, shift):
    double = annotation(16, 30, 7, 10 + shift, 10, 100, 80)
    review = rewritten(labels, lambda data: data["annotations"].append(double))
    review.delete(16)
    again = rewritten(labels, lambda data: data["annotations"].reverse())
    assert again.labels.query("change == 'deleted'")["annotation_id"].tolist() == [16]
    shutil.move(again.export(tmp_path / "fixed.json"), labels)
    assert (set(reviewed(labels).labels["change"]), len(reviewed(labels).conflicts)) == ({"unchanged"}, 0)


@pytest.mark.parametrize("seed", range(12))
def test_random_edits_in_a_crowd_survive_a_shuffle_and_their_own_export(labels, tmp_path, seed):
    rng = np.random.default_rng(seed)

    def corners():
        x, y = rng.uniform(0, 40, 2).round(2)
        return x, y, x + 60, y + 60

    crowd = [annotation(20 + n, 30, 7, *corners()[:2], 60, 60) for n in range(6)]
    crowd.append(crowd[0] | {"id": 19})
    review = rewritten(labels, lambda data: data["annotations"].extend(crowd))
    for kind in rng.choice(["add", "move", "relabel", "delete", "undo"], 14):
        id_ = rng.choice(review.labels.query("change != 'deleted' and image_id == 30")["annotation_id"])
        name = str(rng.choice(["cat", "dog"]))
        arguments = {"add": (30, name, corners()), "move": (id_, corners()), "relabel": (id_, name)}
        if kind != "undo" or review.operations:
            getattr(review, kind)(*(arguments | {"delete": (id_,), "undo": ()})[kind])
    expected = boxes_of(review.labels)
    shuffled = rewritten(labels, lambda data: rng.shuffle(data["annotations"]))
    assert (boxes_of(shuffled.labels), len(shuffled.conflicts)) == (expected, 0)
    shutil.move(shuffled.export(tmp_path / "fixed.json"), labels)
    assert (boxes_of(reviewed(labels).labels), len(reviewed(labels).conflicts)) == (expected, 0)


@pytest.fixture
def two(report, tmp_path):
    return Review(report, tmp_path / "first.jsonl"), Review(report, tmp_path / "second.jsonl")


def test_two_halves_merge_into_the_whole_and_merging_again_adds_only_what_is_new(two):
    first, second = two
    first.add(20, "hen", (1, 1, 9, 9))
    first.delete(14)
    edit_in_any_form(second)
    theirs = second.journal.read_bytes()
    assert first.merge(second.journal).empty
    assert boxes_of(first.labels) == sorted([*EDITED, ("hen", 1, 1, 9, 9)])
    assert second.journal.read_bytes() == theirs
    second.undo()
    second.delete(12)
    assert first.merge(second).empty
    assert second.merge(first).empty
    assert boxes_of(first.labels) == boxes_of(second.labels)
    assert len(first.operations) == len(second.operations) == 9


@pytest.mark.parametrize(
    "theirs",
    [
        lambda review: review.move(11, (12, 12, 99, 99)),
        lambda review: review.delete(11),
        lambda review: review.relabel(13, "hen"),
        lambda review: review.add(20, "cat", (51, 60, 120, 142)),
    ],
)
def test_where_both_changed_a_label_the_first_edit_stays(two, theirs):
    first, second = two
    edit(first)
    first.move(11, (500, 400, 600, 470))
    before = boxes_of(first.labels)
    theirs(second)
    assert len(first.merge(second)) == 1
    assert boxes_of(first.labels) == before


def test_decisions_merge_and_opposite_ones_conflict(tmp_path):
    demo = detviz.demo.load()
    report = detviz.evaluate(demo.ground_truth, next(iter(demo.predictions.values())))
    first, second = Review(report, tmp_path / "first.jsonl"), Review(report, tmp_path / "second.jsonl")
    by_issue = first.suspects.groupby("issue", observed=True)
    for position, ours, theirs in [(0, "accept", "reject"), (1, "reject", "accept"), (2, "accept", "accept")]:
        for suspect in by_issue.nth(position).index:
            getattr(first, ours)(suspect)
            getattr(second, theirs)(suspect)
    second.reject(last := by_issue.nth(3).index[0])
    expected = first.suspects["verdict"].to_dict() | {last: "rejected"}
    assert first.merge(second)["reason"].str.contains("already").tolist() == [True] * 6
    assert first.suspects["verdict"].to_dict() == expected


def test_a_review_of_a_part_merges_into_the_whole(review, tmp_path):
    part = Review(
        detviz.evaluate(truth(), PREDICTIONS, classes=["dog"], class_agnostic=True), tmp_path / "part.jsonl"
    )
    part.delete(13)
    assert review.merge(part).empty
    assert review.labels.query("change == 'deleted'")["annotation_id"].tolist() == [13]
    with pytest.raises(InputError, match="not a review journal"):
        review.merge(tmp_path / "none.jsonl")
