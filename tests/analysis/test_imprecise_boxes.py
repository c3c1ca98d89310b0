"""What makes a label's box more suspect, or less, beside a prediction."""

import detviz

BOX = [100, 100, 100, 100]


def priority(label, *others, usual_error=0):
    """Of one label among forty, beside a prediction at BOX. Class 1 has the `usual_error`, in pixels."""
    labels = [{"id": n, "image_id": n, "category_id": 1 + n % 2, "bbox": BOX} for n in range(40)]
    found = [own | {"score": 0.9} for own in labels]
    for own in labels[2::2]:
        own["bbox"] = [100 - usual_error] * 2 + [100 + 2 * usual_error] * 2
    for own in labels[1::2]:
        own["bbox"] = [100 - (8 - usual_error)] * 2 + [100 + 2 * (8 - usual_error)] * 2
    labels[0]["bbox"] = label
    truth = {
        "images": [{"id": n, "width": 400, "height": 400} for n in range(40)],
        "annotations": labels,
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
    }
    issues = detviz.evaluate(truth, [*found, *others]).annotation_issues
    return issues.query("issue == 'imprecise_box' and image_id == 0")["priority"].sum()


def test_a_box_of_the_right_size_in_the_wrong_place_is_the_more_suspect():
    dragged, loose = priority([112, 112, 100, 100]), priority([88, 88, 124, 124])
    assert 1 - dragged < (1 - loose) / 4


def test_a_class_that_the_model_draws_loosely_is_less_suspect():
    assert priority([110, 110, 100, 100], usual_error=7) < priority([110, 110, 100, 100], usual_error=1) - 0.1


def test_a_prediction_of_another_class_vouches_for_the_box():
    label = [115, 115, 100, 100]
    assert priority(label) > 0.5
    assert priority(label, {"image_id": 0, "category_id": 2, "bbox": label, "score": 0.1}) == 0
