import contextlib
import io

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detviz
from detviz import InputError
from detviz.analysis.rows import object_rows
from detviz.data.groups import as_categorical, groups_of
from tests.analysis.streets import street


@pytest.fixture(scope="module")
def report():
    return detviz.evaluate(*street(), confidence=0, split_by=["weather", "altitude", "camera"])


def test_a_breakdown_counts_the_rows_of_objects(report):
    table = report.breakdown("class", "occlusion")
    objects = report.objects.assign(found=lambda rows: rows["outcome"] == "tp")
    grouped = objects.groupby(["class", "occlusion"], observed=True)["found"]
    assert table.columns.tolist() == ["support", "tp", "fn", "recall", "low", "high", "ap"]
    assert table["support"].to_dict() == grouped.size().to_dict()
    assert table["tp"].to_dict() == grouped.sum().to_dict()
    assert ((table["low"] <= table["recall"]) & (table["recall"] <= table["high"])).all()


def test_ap_agrees_with_the_other_tables(report):
    assert report.breakdown("class")["ap"].to_dict() == report.per_class["ap"].to_dict()
    assert report.breakdown("size")["ap"].to_dict() == report.per_size["ap"].dropna().to_dict()
    for name in ("weather", "altitude"):
        for value, row in report.breakdown(name).iterrows():
            summary = report.scope(name, value).summary
            assert (row["ap"], row["tp"]) == (pytest.approx(summary["map"]), summary["tp"])


def test_ap_of_an_attribute_is_pycocotools_with_the_other_objects_ignored(report):
    document, results = street()
    for annotation in document["annotations"]:  # an area out of range is how pycocotools ignores an object
        annotation["area"] = 1 if annotation["attributes"]["occlusion"] == 2 else -1
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = document
        truth.createIndex()
        oracle = COCOeval(truth, truth.loadRes(results), "bbox")
        oracle.evaluate(), oracle.accumulate(), oracle.summarize()
    assert report.breakdown("occlusion").loc[2, "ap"] == pytest.approx(oracle.stats[0], abs=1e-12)


def test_every_object_is_in_one_bin_or_not_stated(report):
    table, depth = report.breakdown("depth"), report.objects["depth"]
    assert (len(table), table["support"].sum()) == (6, len(depth))
    assert table.loc["not stated", "support"] == depth.isna().sum() > 0
    own = report.breakdown("depth", bins={"depth": [10, 25.5]})["support"]
    assert (
        own[["under 10", "10–25.5", "25.5+"]].tolist()
        == np.histogram(depth.dropna(), [0, 10, 25.5, 99])[0].tolist()
    )


@pytest.mark.parametrize("seed", range(20))
def test_bins_hold_what_their_names_say(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(rng.choice([0, 1e4]), 10.0 ** rng.integers(-4, 5), 300)
    numbers = [numbers, np.maximum(numbers, np.median(numbers)), rng.integers(0, 500, 300)][seed % 3]
    groups = groups_of("x", as_categorical(numbers))
    assert 3 <= len(groups.codes) <= 5
    for name in groups.codes:
        inside, text = numbers[groups.includes(name)], name.replace("−", "-").replace(" to ", "–")
        low, _, high = text.replace("under ", "-inf–").replace("+", "–inf").partition("–")
        assert float(low) <= inside.min() <= inside.max() <= float(high or low)


def test_weak_slices_find_an_attribute_and_a_value_among_several(report):
    slices = report.weak_slices().set_index("slice")
    assert {"occlusion = 2", "weather = fog"} <= set(slices.index)
    for row in slices.itertuples():
        assert len(object_rows(report.view).where(row.where)) == row.support


def test_scopes_nest_and_are_saved(report, tmp_path):
    images = pd.DataFrame(street()[0]["images"]).set_index("id")
    wanted = images[images["weather"].map({"fog", "night"}.issubset) & (images["camera"] == 1)]
    scope = report.scope("weather", "fog").scope("weather", "night").scope("camera", 1)
    assert scope.per_image.index.tolist() == wanted.index.tolist()
    assert "weather: fog, weather: night, camera: 1" in repr(scope)
    assert ("camera", 0) not in scope.scopes
    with pytest.raises(InputError, match="No image is in the scope"):
        scope.scope("camera", 0)
    for each in (scope, report.scope("camera", 1).scope(*report.scopes[4])):
        loaded = detviz.load(each.save(tmp_path / "scope.detviz"))
        pd.testing.assert_series_equal(loaded.summary, each.summary)
        pd.testing.assert_frame_equal(loaded.breakdown("occlusion"), each.breakdown("occlusion"))


def test_a_continuous_tag_is_in_bins_and_still_takes_a_value(report):
    assert len([tag for tag, _ in report.scopes if tag == "altitude"]) == 5
    assert len(report.scope("altitude", report.per_image["altitude"].iloc[0]).per_image) == 1


def test_a_comparison_breaks_down_each_model(report):
    document, results = street()
    other = detviz.evaluate(document, results[::2], confidence=0, split_by=["weather", "altitude", "camera"])
    scope = detviz.compare({"all": report, "half": other}).scope("camera", 1).scope("weather", "fog")
    own = other.scope("camera", 1).scope("weather", "fog").breakdown("occlusion")
    pd.testing.assert_frame_equal(scope.breakdown("occlusion").loc["half"], own)


@pytest.mark.parametrize(
    ("names", "bins", "message"),
    [
        (["oclusion"], None, "Did you mean 'occlusion'"),
        ([], None, "Name one attribute"),
        (["depth"], [1, 2], "give the edges by attribute"),
        (["depth"], {"depth": 5}, "list the numbers"),
        (["class"], {"class": [1]}, "holds no numbers"),
    ],
)
def test_a_bad_request_is_explained(report, names, bins, message):
    with pytest.raises(InputError, match=message):
        report.breakdown(*names, bins=bins)


def test_a_field_never_replaces_a_column_of_ours():
    document, results = street()
    for annotation in document["annotations"]:
        annotation["attributes"] |= {"outcome": "kept", "notes": {"by": ["someone"]}}
    report = detviz.evaluate(document, results)
    assert set(report.objects["outcome"]) == {"tp", "fn"}
    assert set(report.objects["field_outcome"]) == {"kept"}
    assert report.breakdown("notes").index.tolist() == ["not stated"]
