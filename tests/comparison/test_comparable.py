import pytest

import detviz
from detviz import ComparisonError
from tests.comparison.rivals import garbled, rivals, shuffled
from tests.scenes import scene

SCENE = scene()


def report(model, truth=SCENE.truth, **options):
    known = {image["id"] for image in truth["images"]}
    predictions = [p for p in garbled(SCENE.predictions, len(model)) if p["image_id"] in known]
    return detviz.evaluate(truth, predictions, model=model, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"iou_threshold": 0.75},
            r"IoU threshold differs: 0.5 for 'a' but 0.75 for 'bb'.*at\(iou_threshold=",
        ),
        ({"confidence": 0.3}, r"confidence differs: auto for 'a' but 0.3 for 'bb'.*at\(confidence="),
        ({"confidence": {"class 0": 0.3}}, "confidence differs.*per class"),
        ({"max_detections": 3}, "cap on detections differs.*3 per image.*max_detections="),
        ({"error_order": "tide"}, "error order differs.*error_order="),
        ({"iou_threshold": 0.6, "confidence": 0.1}, "IoU threshold differs.*confidence differs"),
    ],
)
def test_other_settings_are_refused(options, message):
    with pytest.raises(ComparisonError, match=message):
        detviz.compare(report("a"), report("bb", **options))


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (SCENE.of_images(range(1, 11)).truth, "different images: only 'a' has 11, 12"),
        (
            SCENE.truth | {"annotations": SCENE.truth["annotations"][1:]},
            "different ground truth.*compare_revisions",
        ),
        (
            SCENE.truth | {"categories": [*SCENE.truth["categories"], {"id": 9, "name": "yak"}]},
            "classes: only 'bb' has 'yak'",
        ),
    ],
)
def test_other_ground_truth_is_refused(truth, message):
    with pytest.raises(ComparisonError, match=message):
        detviz.compare(report("a"), report("ccc"), report("bb", truth))


def test_ground_truth_in_another_order_gives_the_same_comparison():
    plain = detviz.compare(report("a"), report("bb"))
    mixed = detviz.compare(report("a"), report("bb", shuffled(SCENE.truth)))
    assert mixed.per_class.equals(plain.per_class)
    assert mixed.intervals(20).equals(plain.intervals(20))
    one, other = (c.changes().drop(columns="annotation_id") for c in (plain, mixed))
    assert one.equals(other)


def test_a_report_given_twice_is_refused():
    first = report("a")
    for again in (first, first.at(), report("a")):
        with pytest.raises(ComparisonError, match="'a' is given twice"):
            detviz.compare(first, report("bb"), again)


@pytest.mark.parametrize(
    ("given", "message"),
    [((), "got 0"), (([],), "got 0"), (("a.json", "b.json"), "number 1 is a str"), ((None,), "NoneType")],
)
def test_what_is_not_two_reports_is_refused(given, message):
    with pytest.raises(ComparisonError, match=message):
        detviz.compare(*given)


def test_one_report_is_refused():
    with pytest.raises(ComparisonError, match="two or more reports; got 1"):
        detviz.compare(report("a"))


def test_scoped_reports_must_share_their_scope():
    a, b = rivals(split_by="weather")
    with pytest.raises(ComparisonError, match=r"all 24 images for 'model 0' but weather = rain \(8 images\)"):
        detviz.compare(a, b.scope("weather", "rain"))
    scoped = detviz.compare(a.scope("weather", "rain"), b.scope("weather", "rain"))
    assert scoped.intervals(20).equals(detviz.compare(a, b).scope("weather", "rain").intervals(20))


def test_scopes_that_are_not_shared_are_left_out_with_a_notice():
    swapped = [image | {"weather": "rain" if image["id"] < 5 else "sun"} for image in SCENE.truth["images"]]
    for other in (report("bb"), report("bb", SCENE.truth | {"images": swapped}, split_by="weather")):
        comparison = detviz.compare(report("a", split_by="weather"), other)
        assert comparison.scopes == []
        assert "Scopes of 'weather' are left out" in comparison.notices[-1]
        with pytest.raises(ComparisonError, match="same"):
            comparison.scope("weather", "rain")
