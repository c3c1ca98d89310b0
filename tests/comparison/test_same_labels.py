"""A report from a training loop beside one from the files of the same labels."""

import numpy as np
import pytest

import detviz
from tests.scenes import scene
from tests.training.batches import names_of, per_image

DRAWN = scene(3, images=30)
for label in DRAWN.truth["annotations"]:  # so that float32 cannot hold them
    label["bbox"] = [number + 0.013 for number in label["bbox"]]


def from_a_loop(change=lambda target: target):
    predictions, targets = per_image(DRAWN)
    targets = [
        {key: values[::-1] for key, values in target.items() if key not in ("image_id", "orig_size")}
        | {"image_id": target["image_id"], "boxes": target["boxes"][::-1].astype(np.float32)}
        for target in targets
    ]
    evaluator = detviz.Evaluator(names_of(DRAWN), model="loop", confidence=0)
    evaluator.update(predictions, list(map(change, targets)))
    return evaluator.compute()


def test_rounding_and_order_do_not_make_labels_differ():
    weak = detviz.evaluate(DRAWN.truth, DRAWN.predictions[::2], model="weak", confidence=0)
    from_files = detviz.evaluate(*DRAWN, model="loop", confidence=0)
    ours, expected = (
        detviz.compare(weak, one).changes("weak", "loop") for one in (from_a_loop(), from_files)
    )
    columns = ["change", "image_id", "class", "x1", "y1"]
    assert (expected["change"] == "fixed").sum() > 5
    assert sorted(ours[columns].round(2).to_numpy().tolist()) == sorted(
        expected[columns].round(2).to_numpy().tolist()
    )
    assert from_a_loop().check(baseline=from_files).regressions["delta"].abs().max() == 0


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("boxes", lambda boxes: boxes + 0.01, "differ in box or class"),
        ("labels", lambda labels: labels * 0 + min(names_of(DRAWN)), "differ in box or class"),
        ("iscrowd", lambda flags: 1 - flags, "other crowds"),
        ("area", lambda areas: areas * 1.01, "another `area`"),
    ],
)
def test_a_real_difference_is_refused_and_named(key, change, message):
    changed = from_a_loop(lambda target: target | {key: change(target[key])})
    from_files = detviz.evaluate(*DRAWN, confidence=0)
    with pytest.raises(detviz.ComparisonError, match=message):
        detviz.compare(changed, from_files)
    with pytest.raises(detviz.ComparisonError, match=message):
        changed.check(baseline=from_files)


def test_sizes_are_not_compared_when_only_one_report_knows_those_of_its_images():
    sized = detviz.evaluate(*DRAWN, confidence=0)
    comparison = detviz.compare(sized, from_a_loop())
    assert sized.per_size["support"].any()
    assert not comparison.per_size["support"].any()
    assert comparison.per_size["ap"].isna().all()
    assert any("have no size" in notice for notice in comparison.notices)
