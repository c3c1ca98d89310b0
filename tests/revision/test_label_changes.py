"""Which labels a revision added, removed, relabelled and moved."""

import numpy as np
import pytest

import detviz
from tests.comparison.rivals import shuffled
from tests.revision.revisions import BOX, by_hand, generated, reports
from tests.scenes import draw, scene

FAR = (300, 300, 40, 40)


def kinds(revision):
    return {kind: count for kind, count in revision.label_counts.items() if count}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([], [(1, "cat", BOX)], {"added": 1}),
        ([(1, "cat", BOX)], [], {"removed": 1}),
        ([(1, "cat", BOX)], [(1, "dog", BOX)], {"relabelled": 1}),
        ([(1, "cat", BOX)], [(1, "dog", (12, 10, 40, 40))], {"relabelled": 1}),
        ([(1, "cat", BOX)], [(1, "cat", (11, 10, 40, 40))], {"moved": 1}),
        ([(1, "cat", BOX)], [(1, "cat", (10, 10, 40, 100))], {"moved": 1}),
        ([(1, "cat", BOX)], [(1, "dog", (10, 10, 40, 100))], {"added": 1, "removed": 1}),
        ([(1, "cat", BOX)], [(1, "cat", FAR)], {"added": 1, "removed": 1}),
        ([(1, "cat", BOX)], [(2, "cat", BOX)], {"added": 1, "removed": 1}),
        ([(1, "cat", BOX)], [(1, "cat", (10.004, 10, 40, 39.99))], {"unchanged": 1}),
        ([(1, "cat", (5, 5, 0, 9))], [(1, "cat", (5, 5, 0, 9))], {"unchanged": 1}),
        ([(1, "cat", BOX)] * 2, [(1, "cat", BOX)], {"removed": 1, "unchanged": 1}),
        ([(1, "cat", BOX), (1, "dog", BOX)], [(1, "dog", BOX), (1, "cat", BOX)], {"unchanged": 2}),
        ([(1, "cat", BOX)], [(1, "cat", (14, 10, 40, 40)), (1, "cat", BOX)], {"added": 1, "unchanged": 1}),
    ],
)
def test_each_kind_of_change(before, after, expected):
    assert kinds(by_hand(before, after)) == expected


def test_the_closer_of_two_new_boxes_is_the_moved_one():
    changes = by_hand([(1, "cat", BOX)], [(1, "cat", (20, 10, 40, 40)), (1, "cat", (11, 10, 40, 40))])
    assert changes.label_changes.set_index("change")["x1"].to_dict() == {"added": 20, "moved": 11}


def test_a_row_names_both_versions_of_a_label():
    (original, predictions), (revised, _) = draw([(1, "cat", BOX)]), draw([(1, "dog", (12, 10, 40, 40))])
    revised["annotations"][0]["id"] = 2**60 + 1
    (row,) = detviz.compare_revisions(*reports(original, revised, predictions)).label_changes.to_dict(
        "records"
    )
    assert (row["original_class"], row["class"], row["x1"]) == ("cat", "dog", 12)
    assert (row["original_annotation_id"], row["revised_annotation_id"]) == (1, 2**60 + 1)
    assert row["iou"] == pytest.approx(38 / 42)


def test_a_label_that_becomes_a_crowd_is_flagged():
    (original, predictions), (revised, _) = draw([(1, "cat", BOX)]), draw([(1, "cat", BOX)])
    revised["annotations"][0]["iscrowd"] = 1
    revision = detviz.compare_revisions(*reports(original, revised, predictions))
    assert kinds(revision) == {"flagged": 1}
    assert revision.summary.loc[["objects", "ignored_objects"], "change"].tolist() == [-1, 1]


@pytest.mark.parametrize("seed", range(5))
def test_order_and_ids_change_nothing(seed):
    truth, predictions = scene(seed)
    revision = detviz.compare_revisions(*reports(truth, shuffled(truth, seed), predictions))
    assert kinds(revision) == {"unchanged": len(truth["annotations"])}


@pytest.mark.parametrize("seed", range(5))
def test_the_counts_reconcile(seed):
    whole = generated(seed, split_by="weather")
    for revision in (whole, *(whole.scope(*key) for key in whole.scopes)):
        counts, labels = revision.label_counts, revision.summary.loc[["objects", "ignored_objects"]].sum()
        assert counts.drop("added").sum() == labels["original"]
        assert counts.drop("removed").sum() == labels["revised"]
        for kind, count in counts.drop("unchanged").items():
            assert revision.per_class[kind].sum() == revision.per_image[kind].sum() == count
    parts = [whole.scope(*key).label_changes.index for key in whole.scopes]
    assert sorted(np.concatenate(parts)) == whole.label_changes.index.tolist()
