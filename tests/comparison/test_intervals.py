import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detviz
from detviz.analysis.comparison import bootstrap
from tests.comparison.rivals import garbled, rivals
from tests.comparison.simulation import coverage, population
from tests.scenes import draw, scene

BOX = (10, 10, 40, 40)


def pycocotools_map(truth, predictions, copies):
    """mAP with each image id explicitly repeated."""
    images = [(old, 1000 * old + n) for old, count in copies.items() for n in range(count)]

    def repeat(rows):
        return [row | {"image_id": new} for old, new in images for row in rows if row["image_id"] == old]

    dataset = COCO()
    dataset.dataset = {
        "images": [{"id": new} for _, new in images],
        "categories": truth["categories"],
        "annotations": [a | {"id": n} for n, a in enumerate(repeat(truth["annotations"]), 1)],
    }
    dataset.createIndex()
    evaluation = COCOeval(dataset, dataset.loadRes(repeat(predictions)), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_resample_equals_pycocotools_on_the_repeated_images(seed):
    truth, predictions = scene(seed, classes=6, ties=False)
    models = {name: garbled(predictions, n) for n, name in enumerate("ab")}
    table = detviz.compare([detviz.evaluate(truth, p, model=name) for name, p in models.items()]).intervals(
        1, seed
    )
    copies = dict(enumerate(bootstrap.draw(np.arange(12), seed, 0), 1))
    expected = {name: pycocotools_map(truth, p, copies) for name, p in models.items()}
    best, second = table.index
    assert max(copies.values()) > 1
    assert table.delta_low[second] == pytest.approx(expected[second] - expected[best], abs=1e-12)
    drawn = bootstrap.resample([detviz.evaluate(truth, models["a"]).view.matching], np.arange(12), 1, seed)
    assert bootstrap.mean_over_classes(drawn).item() == pytest.approx(expected["a"], abs=1e-12)


@pytest.mark.slow
def test_intervals_of_a_difference_cover_it():
    difference, own = coverage(*population(8000, 3), images=60, trials=100, resamples=100)
    assert 0.87 <= difference < 1
    assert 0.85 <= own < 1


def test_intervals_are_seeded_and_hold_the_observed_scores():
    comparison = detviz.compare(rivals(3))
    table = comparison.intervals(60)
    assert list(table) == ["map", "low", "high", "delta", "delta_low", "delta_high", "p_best"]
    assert table.equals(detviz.compare(rivals(3)).intervals(60))
    assert not table.equals(comparison.intervals(60, seed=1))
    pd.testing.assert_frame_equal(table[["map", "delta"]], comparison.ranking[["map", "delta"]])
    assert ((table.low < table["map"]) & (table["map"] < table.high)).all()
    assert table.p_best.sum() == pytest.approx(1)


def test_class_and_scope_intervals_speak_of_the_same_scores():
    comparison = detviz.compare(rivals(split_by="weather"))
    by_class = comparison.class_intervals(30).ap.unstack()
    np.testing.assert_allclose(by_class, comparison.per_class["ap"][by_class.columns])
    rain = comparison.scope_intervals(30).xs("weather").xs("rain")
    assert rain.drop(columns="units").equals(comparison.scope("weather", "rain").intervals(30))


def finders(found, images, **fields):
    """A model per entry of `found`, which lists the images on whose one object it is right."""
    reports = []
    for model, ids in found.items():
        objects = [(n, "cat", BOX) for n in range(1, images + 1)]
        truth, predictions = draw(objects, [(n, "cat", BOX, 0.9) for n in ids], images=images)
        for image in truth["images"]:
            image |= {name: value(image["id"]) for name, value in fields.items()}
        reports.append(detviz.evaluate(truth, predictions, model=model, split_by=list(fields)))
    return detviz.compare(reports)


def test_frames_of_one_video_are_drawn_together():
    comparison = finders({"a": range(1, 121), "b": range(121, 201)}, 200, video=lambda n: (n - 1) // 20)
    assert comparison.verdict(200, group_by="image_id").status == "clear"
    assert "200 images are frames of 10 sequences" in repr(comparison.verdict(200))
    assert comparison.verdict(200).status == "too close to call"
    assert comparison.verdict(200, group_by="video").status == "too close to call"


def test_the_verdict_flags_a_scope_where_the_winner_loses():
    comparison = finders(
        {"a": range(21, 101), "b": range(1, 51)}, 100, light=lambda n: "day" if n > 25 else "night"
    )
    verdict = comparison.verdict(200)
    assert verdict.status == "clear"
    assert [upset[:3] for upset in verdict.upsets] == [("light", "night", "b")]
    assert "Where light is night, a reliably loses to b" in repr(verdict)


def test_a_narrow_lead_is_too_close_to_call():
    verdict = finders({"a": range(1, 22), "b": range(21, 41)}, 40).verdict(200)
    assert "too close to call: a leads b" in repr(verdict)


def test_a_few_images_decide_nothing():
    assert finders({"a": [1, 2, 3], "b": []}, 3).verdict(50).status == "too close to call"
    assert finders({"a": [1], "b": []}, 1).intervals(50).delta_low.isna().all()
    assert not finders({"a": range(3, 41), "b": [1, 2]}, 40, rare=lambda n: str(n < 3)).verdict(50).upsets


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resamples": 0}, "resamples must be"),
        ({"resamples": 10.5}, "resamples must be"),
        ({"seed": -1}, "seed must be"),
        ({"group_by": "wether"}, "Did you mean 'weather'"),
        ({"group_by": ["weather"]}, "one tag"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(detviz.InputError, match=message):
        detviz.compare(rivals()).intervals(**options)
