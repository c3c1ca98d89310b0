"""The journal loses nothing, has one writer, and fits only its own ground truth."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from platformdirs import user_data_path

import detviz
from detviz import InputError
from detviz.review import Review
from tests.review.farm import EDITED, FORMS, PREDICTIONS, boxes_of, edit, truth

FIXTURES = Path(__file__).parent / "fixtures"
WRITER = """
import pathlib, sys
from detviz.review.locking import lock
lock(pathlib.Path(sys.argv[1]))
print("locked", flush=True)
sys.stdin.read()
"""


def test_the_first_edit_starts_it_and_a_new_review_picks_it_up(labels, review, journals):
    assert (review.operations, review.suspects.shape[1], journals.exists()) == ([], 13, False)
    edit(review)
    moved = shutil.move(labels, labels.with_name("renamed.json"))
    again = Review(detviz.evaluate(moved, PREDICTIONS[:2], model="another", only_predicted_images=True))
    assert (again.journal, again.journal.parent) == (review.journal, journals)
    again.undo()  # as when a cell is run again: both can write, and each sees the other
    review.delete(12)
    assert [operation.kind for operation in again.operations] == ["move", "relabel", "delete", "delete"]
    assert os.listdir(labels.parent) == ["renamed.json"]  # noqa: PTH208


def test_the_default_place_is_the_users_data_folder(report, monkeypatch):
    monkeypatch.delenv("DETVIZ_JOURNALS")
    assert Review(report).journal.is_relative_to(user_data_path("detviz").resolve())


def test_ground_truth_in_memory_has_a_journal_too():
    edit(Review(detviz.evaluate(truth(), PREDICTIONS)))
    assert len(Review(detviz.evaluate(truth(), PREDICTIONS[:1])).operations) == 4


def test_a_journal_of_version_1_still_opens(report, tmp_path):
    stored = shutil.copy(FIXTURES / "journal-v1.jsonl", tmp_path)
    assert boxes_of(Review(report, stored).labels) == [
        ("cat", 14.1, 12.2, 114.3, 92.4),
        ("cat", 300, 200, 360, 260),
        ("dog", 200, 100, 320, 190),
        ("hen", 50, 60, 120, 140),
        ("hen", 450, 20, 600, 120),
    ]


def test_a_stored_journal_of_version_2_fits_changed_labels():
    changed = detviz.evaluate(truth() | {"annotations": truth()["annotations"][::-1]}, [])
    assert boxes_of(Review(changed, FIXTURES / "journal-v2.jsonl").labels) == EDITED


@pytest.mark.parametrize("form", FORMS)
def test_the_journals_of_0_2_0_are_found_where_it_left_them(tmp_path, journals, form):
    shutil.copytree(FIXTURES / "journals-0.2.0", journals)
    source = FORMS[form](tmp_path / "farm")
    review = Review(detviz.evaluate(source, []))
    assert (boxes_of(review.labels, 2), len(review.operations), len(review.conflicts)) == (EDITED, 7, 0)
    assert json.loads(review.journal.read_text().splitlines()[0])["version"] == 2
    written = (FIXTURES / "journals-0.2.0" / review.journal.name).read_bytes()
    assert review.journal.with_suffix(".jsonl.v1").read_bytes() == written
    for _ in range(7):
        review.undo()
    assert set(Review(detviz.evaluate(source, [])).labels["change"]) == {"unchanged"}


def test_a_named_journal_of_version_1_is_rewritten_only_by_an_edit(labels, report, tmp_path):
    stored = Path(shutil.copy(FIXTURES / "journal-v1.jsonl", tmp_path))
    review = Review(report, stored)
    assert stored.read_bytes() == (FIXTURES / "journal-v1.jsonl").read_bytes()
    review.delete(12)
    labels.write_text(json.dumps(truth() | {"annotations": truth()["annotations"][::-1]}))
    assert boxes_of(Review(detviz.evaluate(labels, []), stored).labels) == boxes_of(review.labels)


def test_a_journal_of_version_1_is_merged_into_labels_that_have_changed_since():
    changed = detviz.evaluate(truth() | {"annotations": truth()["annotations"][::-1]}, [])
    with pytest.raises(InputError, match="original=those_labels"):
        Review(changed, FIXTURES / "journal-v1.jsonl")
    review = Review(changed)
    assert review.merge(FIXTURES / "journal-v1.jsonl", original=truth()).empty
    assert review.labels.set_index("annotation_id").loc[[11, 13, 14], "change"].tolist() == [
        "moved",
        "relabelled",
        "deleted",
    ]


def test_a_last_line_torn_anywhere_costs_only_that_line(report, review):
    edit(review)
    whole = review.journal.read_bytes()
    for end in [*range(whole.rindex(b"\n", 0, -1), len(whole), 23), len(whole) - 1]:
        review.journal.write_bytes(whole[:end])
        again = Review(report)
        again.delete(12)
        kinds = [operation.kind for operation in Review(report).operations]
        assert kinds == ["move", "relabel", "delete", *["add"] * (end == len(whole) - 1), "delete"]


def test_a_journal_saved_by_a_text_editor_reads_the_same(report, review):
    edit(review)
    operations = review.operations
    review.journal.write_bytes(
        b"\xef\xbb\xbf" + review.journal.read_bytes().replace(b"\n", b"\r\n\r\n").strip()
    )
    review.delete(12)
    assert Review(report).operations[:-1] == operations


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"relabel"', b'"rel', "line 3 is damaged"),
        (b'"version":2', b'"version":3', "Upgrade detviz"),
        (b'"label"', b'"lable"', "needs the field 'label'"),
        (b"detviz review", b"some other", "not a review journal"),
    ],
)
def test_damage_is_named_and_the_file_left_alone(report, review, old, new, message):
    edit(review)
    review.journal.write_bytes(damaged := review.journal.read_bytes().replace(old, new))
    for attempt in (lambda: Review(report), lambda: review.delete(12)):
        with pytest.raises(InputError, match=message):
            attempt()
    assert review.journal.read_bytes() == damaged


def test_the_ground_truth_cannot_be_mistaken_for_a_journal(report, labels):
    with pytest.raises(InputError, match="not a review journal"):
        Review(report, labels)


def test_it_is_never_applied_to_another_data_set(labels, review, report):
    edit(review)
    other = truth()
    for number, annotation in enumerate(other["annotations"]):
        annotation["bbox"] = [number, 5, 50, 50]
    labels.write_text(json.dumps(other))
    with pytest.raises(InputError, match="does not hold the labels"):
        Review(report)
    unrelated = Review(detviz.evaluate(labels, PREDICTIONS))
    assert unrelated.operations == []
    for attempt in (lambda: Review(unrelated.report, review.journal), lambda: unrelated.merge(review)):
        with pytest.raises(InputError, match="different ground truth"):
            attempt()


def test_an_edit_that_cannot_be_synced_is_not_saved(review, monkeypatch):
    review.delete(14)

    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"not saved.*No space"):
        review.delete(12)
    assert len(review.operations) == 1


def test_one_process_writes_at_a_time_and_a_killed_one_lets_go(review):
    review.delete(14)
    review.close()
    command = [sys.executable, "-c", WRITER, review.journal]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline().strip() == b"locked"
        with pytest.raises(InputError, match="another kernel"):
            review.delete(11)
        other.kill()
    review.delete(11)
    assert len(review.operations) == 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_forked_child_does_not_inherit_the_right_to_write(review):
    review.delete(14)
    if not (child := os.fork()):
        try:
            review.delete(11)
        except InputError as error:
            os._exit("another kernel" not in str(error))
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    review.delete(12)
    assert len(review.operations) == 2
