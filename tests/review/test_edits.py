"""Edits, suspects, and the report that follows from them."""

import json

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import detviz
from detviz import InputError
from detviz.review import Review
from tests.review.farm import PREDICTIONS, boxes_of, edit, truth


def test_each_edit_shows_in_the_labels(review):
    assert edit(review) == 16
    labels = review.labels.set_index("annotation_id")
    assert labels["change"].tolist() == ["moved", "unchanged", "relabelled", "deleted", "unchanged", "added"]
    assert labels.loc[11, "x1":"y2"].tolist() == pytest.approx([14.1, 12.2, 114.3, 92.4])
    assert labels.loc[16].tolist() == [20, "cat", 50, 60, 120, 140, "added"]
    assert [review.undo().kind for _ in range(4)] == ["add", "delete", "relabel", "move"]
    assert set(review.labels["change"]) == {"unchanged"}


def test_a_box_is_cut_to_its_image(review):
    review.add(20, "dog", (-5, 400, 50, 999))
    assert review.operations[0].box == (0, 400, 50, 480)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda review: review.add(21, "cat", (0, 0, 9, 9)), "Unknown image 21"),
        (lambda review: review.add(20, "kat", (0, 0, 9, 9)), "Did you mean 'cat'"),
        (lambda review: review.add(20, "cat", (50, 60, 10, 10)), "x1, y1, x2, y2"),
        (lambda review: review.add(20, "cat", (700, 0, 800, 9)), "covers nothing"),
        (lambda review: review.add(20, "cat", (0, 0, float("nan"), 9)), "covers nothing"),
        (lambda review: review.add(30, "cat", (10, 10, 110, 90)), "already has"),
        (lambda review: review.move(11, (1, 2, 3)), "four numbers"),
        (lambda review: review.delete(99), "No label has the annotation id 99"),
        (lambda review: review.adopt(4), "no detection 4"),
        (lambda review: review.accept(-1), "no suspect -1"),
        (lambda review: review.undo(), "nothing to undo"),
    ],
)
def test_a_bad_edit_is_refused_and_leaves_no_trace(review, journals, action, message):
    with pytest.raises(InputError, match=message):
        action(review)
    assert not journals.exists()


def test_repeated_annotation_ids_need_their_image():
    repeated = truth()
    repeated["annotations"][1]["id"] = 11
    review = Review(detviz.evaluate(repeated, PREDICTIONS))
    with pytest.raises(InputError, match="image_id="):
        review.delete(11)
    review.delete(11, image_id=10)
    assert review.labels.query("change == 'deleted'")["class"].tolist() == ["dog"]


def test_adopting_adds_a_false_positive_and_moves_the_label_of_a_true_one(review, report):
    row = {score: row for row, score in report.detections["score"].items()}
    assert [review.adopt(row[0.7]), review.adopt(row[0.9])] == [16, 11]
    changed = review.labels.query("change != 'unchanged'")
    assert boxes_of(changed) == [("cat", 14, 12, 114, 92), ("cat", 50, 60, 120, 140)]


@pytest.mark.parametrize("drawn_as", ["cat", "hen"])
def test_adopting_over_an_added_label_gives_it_the_box(review, report, drawn_as):
    added = review.add(20, drawn_as, (52, 61, 121, 143))
    assert review.adopt(report.detections["score"].eq(0.7).idxmax()) == added
    assert boxes_of(review.labels.query("change != 'unchanged'")) == [(drawn_as, 50, 60, 120, 140)]


def test_adopting_over_a_relabelled_label_gives_it_the_box(review, report):
    review.relabel(13, "cat")
    review.move(13, (310, 200, 370, 260))
    assert review.adopt(report.detections["score"].eq(0.6).idxmax()) == 13
    assert boxes_of(review.labels.query("change != 'unchanged'")) == [("cat", 300, 200, 360, 260)]


@pytest.mark.parametrize("edit", [lambda of: of.delete(11), lambda of: of.move(11, (500, 400, 600, 470))])
def test_adopting_adds_a_label_where_its_match_has_gone(review, report, edit):
    edit(review)
    assert review.adopt(report.detections["score"].eq(0.9).idxmax()) == 16


FILTERS = [{}, {"classes": ["cat"]}, {"classes": ["dog", "hen"]}, {"class_agnostic": True}]
FILTERS += [{"classes": ["cat", "dog"], "class_agnostic": True}]


@pytest.mark.parametrize("options", FILTERS, ids=str)
def test_the_revised_report_is_that_of_the_export_under_any_filter(labels, review, tmp_path, options):
    edit(review)
    again = Review(detviz.evaluate(labels, PREDICTIONS, **options))
    assert again.operations == review.operations
    revised = again.revised()
    exported = again.export(tmp_path / "fixed.json")
    expected = detviz.evaluate(exported, PREDICTIONS, confidence=revised.confidence, **options)
    pd.testing.assert_series_equal(revised.coco_stats, expected.coco_stats)
    pd.testing.assert_frame_equal(revised.objects, expected.objects)
    assert len(json.loads(exported.path.read_text())["annotations"]) == 5


def test_compare_fixes_the_confidence_and_keeps_the_scope(report):
    review = Review(report.scope("weather", "sun"))
    edit(review)
    revision = review.compare()
    assert revision.original.confidence == revision.revised.confidence == report.confidence
    assert [len(side.objects) for side in (revision.original, revision.revised)] == [3, 4]
    assert revision.summary.loc["map", "revised"] == review.revised().summary["map"]


def test_a_pooled_report_asks_for_the_class(labels):
    report = detviz.evaluate(labels, PREDICTIONS, class_agnostic=True)
    review, row = Review(report), report.detections["score"].eq(0.7).idxmax()
    with pytest.raises(InputError, match="class_name="):
        review.adopt(row)
    review.adopt(row, class_name="hen")
    assert review.labels["class"].iloc[-1] == "hen"


corner, side = st.integers(0, 400), st.integers(1, 80)
box = st.builds(lambda x, y, w, h: (x, y, x + w, y + h), corner, corner, side, side)
kinds = st.sampled_from(["add", "move", "relabel", "delete", "undo"])


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(kinds, st.integers(0, 99), st.sampled_from(["cat", "dog", "hen"]), box), max_size=9)
)
def test_any_edits_agree_with_a_plain_dict(report, tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("edits")
    review = Review(report, folder / "journal.jsonl")
    start = review.labels.set_index("annotation_id").loc[:, "class":"y2"]
    history = [{id_: tuple(row) for id_, *row in start.itertuples()}]
    for kind, pick, name, corners in steps:
        now = dict(history[-1])
        id_ = sorted(now)[pick % len(now)] if now else None
        if kind == "undo" and len(history) > 1:
            review.undo()
            history.pop()
            continue
        if kind == "add" and (name, *corners) not in now.values():
            now[review.add(20, name, corners)] = (name, *corners)
        elif kind == "move" and id_:
            review.move(id_, corners)
            now[id_] = (now[id_][0], *corners)
        elif kind == "relabel" and id_:
            review.relabel(id_, name)
            now[id_] = (name, *now[id_][1:])
        elif kind == "delete" and id_:
            review.delete(id_)
            del now[id_]
        else:
            continue
        history.append(now)
    review.close()
    exported = Review(report, review.journal).export(folder / "fixed.json")
    objects = detviz.evaluate(exported, PREDICTIONS).objects.set_index("annotation_id")
    assert {id_: tuple(row) for id_, *row in objects.loc[:, "class":"y2"].itertuples()} == history[-1]


@pytest.fixture(scope="module")
def streets():
    demo = detviz.demo.load()
    return [detviz.evaluate(demo.ground_truth, path) for path in demo.predictions.values()]


def first_of(review, issue):
    return review.suspects.query("issue == @issue and verdict == 'open'").iloc[0]


@pytest.mark.parametrize(
    ("issue", "change"),
    [("missing_label", "added"), ("wrong_class", "relabelled"), ("imprecise_box", "moved")],
)
def test_accepting_makes_the_proposed_fix_once(streets, issue, change):
    review = Review(streets[0])
    suspect = first_of(review, issue)
    review.accept(suspect.name)
    (label,) = review.labels.query("change != 'unchanged'").to_dict("records")
    assert (label["change"], label["class"], label["image_id"]) == (change, *suspect[["class", "image_id"]])
    assert review.suspects.query("verdict == 'accepted'").index.tolist() == [suspect.name]
    with pytest.raises(InputError, match="already accepted"):
        review.accept(suspect.name)
    review.undo()
    review.reject(suspect.name)
    assert review.suspects.query("verdict != 'open'")["verdict"].to_dict() == {suspect.name: "rejected"}
    assert set(review.labels["change"]) == {"unchanged"}


def test_another_model_does_not_ask_again(streets):
    review, other = Review(streets[0]), Review(streets[1])
    accepted = review.suspects.query("issue == 'missing_label'").head(5)
    for suspect in accepted.index:
        review.accept(suspect)
    decided = other.suspects.query("verdict != 'open'")
    assert len(decided) >= 3
    assert set(decided["image_id"]) <= set(accepted["image_id"])


def test_an_edit_by_hand_settles_its_suspect(streets):
    review = Review(streets[0])
    missing, wrong = first_of(review, "missing_label"), first_of(review, "wrong_class")
    review.add(missing["image_id"], missing["class"], missing["x1":"y2"] + 0.5)
    review.delete(wrong["annotation_id"])
    assert review.suspects.loc[[missing.name, wrong.name], "verdict"].tolist() == ["settled", "settled"]
