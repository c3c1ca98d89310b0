from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

import detviz
from detviz.geometry import MASK
from detviz.matching.fingerprints import (
    images_fingerprint,
    predictions_fingerprint,
    truth_fingerprint,
)
from detviz.matching.same_labels import same_objects
from tests.comparison.rivals import shuffled
from tests.scenes import draw, scene


def matching(truth, predictions):
    return detviz.evaluate(truth, predictions).view.matching


def fingerprints(of):
    return [images_fingerprint(of), truth_fingerprint(of), predictions_fingerprint(of)]


def test_stored_fingerprints_never_change():
    drawn = draw([(1, "cat", (0, 1.5, 20, 30))], [(2, "dog", (4, 5, 6, 7), 0.25)], images=2)
    assert [text[:16] for text in fingerprints(matching(*drawn))] == [
        "d9ab418c8ba64147",
        "f238c0a71ff1fce3",
        "28d8bb1b0e7a1372",
    ]


def test_order_and_annotation_ids_do_not_count():
    truth, predictions = scene()
    one, other = matching(truth, predictions), matching(shuffled(truth), predictions[::-1])
    assert fingerprints(one) == fingerprints(other)
    rows = same_objects(one, other)
    assert sorted(rows) == list(range(len(rows))) != rows.tolist()
    np.testing.assert_array_equal(one.objects.xywh, other.objects.xywh[rows])


@pytest.mark.parametrize(
    "edit",
    [
        lambda a: a.update(bbox=[a["bbox"][0] + 1e-6, *a["bbox"][1:]]),
        lambda a: a.update(category_id=a["category_id"] % 3 + 1),
        lambda a: a.update(image_id=a["image_id"] % 12 + 1),
        lambda a: a.update(iscrowd=1 - a["iscrowd"]),
        lambda a: a.update(area=a["area"] + 1),
    ],
)
def test_an_edited_object_changes_only_the_truth(edit):
    truth, predictions = scene()
    edited = deepcopy(truth)
    edit(edited["annotations"][0])
    before, after = fingerprints(matching(truth, predictions)), fingerprints(matching(edited, predictions))
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, False, True]


def test_a_score_or_a_repeat_changes_the_predictions():
    truth, (first, *rest) = scene()
    variants = [first, *rest], [first | {"score": 0.123}, *rest], [first, first, first, *rest]
    assert len({predictions_fingerprint(matching(truth, variant)) for variant in variants}) == 3


def test_shapes_count_however_they_are_spelt():
    plain = matching(*draw([(1, "cat", (0, 0, 4, 4))], [(1, "cat", (0, 0, 4, 4), 1)]))

    def with_shape(shape):
        data = replace(plain.data, objects=replace(plain.objects, shape=MASK.parse([shape], str)))
        return truth_fingerprint(plain.with_data(data))

    assert with_shape({"size": [4, 4], "counts": b"0`0"}) == with_shape({"counts": [0, 16], "size": (4, 4)})
    assert with_shape(np.array([0, 0, 4, 0, 4, 4])) == with_shape([[0.0, 0.0, 4.0, 0.0, 4.0, 4.0]])
    shapes = [{"size": [4, 4], "counts": counts} for counts in ("0`0", "1?")]
    shapes += [[0, 0, 4, 0, 4, 4], [0, 0, 4, 0, 3, 4]]
    assert len({truth_fingerprint(plain), *map(with_shape, shapes)}) == 5
