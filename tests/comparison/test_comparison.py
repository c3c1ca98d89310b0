import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import detviz
from detviz.matching.matches import Matching
from detviz.matching.measuring import measure
from detviz.results.report import Report
from tests.comparison.rivals import garbled, rivals
from tests.scenes import draw, scene

BOX, FAR = (10, 10, 40, 40), (300, 300, 40, 40)
TABLES = (
    "ranking",
    "per_class",
    "per_image",
    "errors",
    "per_size",
    "recall_by_crowding",
    "annotation_issues",
)


def test_detr_wins_in_any_order(coco):
    for order in permutations(coco):
        comparison = detviz.compare(*order)
        assert comparison.winner is coco[0]
        assert comparison.ranking.index.tolist() == [report.model for report in coco]


def test_a_copy_under_another_name_ties(coco, real_data):
    folder = real_data / "coco-val2017-150"
    predictions = json.loads((folder / "predictions/detr-resnet-50.json").read_text())
    comparison = detviz.compare(*coco, detviz.evaluate(folder / "instances.json", predictions, model="copy"))
    assert comparison.winner is None
    assert "Tie" in repr(comparison)
    assert comparison.ranking["rank"].tolist() == [1, 1, 3, 4, 5]
    assert comparison.verdict(20).status == "tie"
    assert comparison.intervals(20).p_best.tolist() == [0.5, 0.5, 0, 0, 0]
    assert comparison.changes("copy", "detr-resnet-50").empty


def test_ten_models_give_the_same_tables_in_any_order():
    reports = rivals(10, split_by="weather")
    one, other = detviz.compare(reports), detviz.compare(*reversed(reports))
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name))
    pd.testing.assert_frame_equal(one.scope_intervals(10), other.scope_intervals(10))


def test_a_dict_names_the_models():
    one, other = (report.at(confidence=0.3) for report in rivals(2))
    own, named = one.model, {"old": one, "new": other}
    comparison = detviz.compare(named)
    assert comparison.ranking["map"].to_dict() == {name: r.summary["map"] for name, r in named.items()}
    assert comparison.reports["old"].model == detviz.compare_revisions(named, named).model == "old"
    assert comparison.changes(one, other).equals(comparison.changes("old", "new"))
    assert one.model == own


def test_tables_hold_each_reports_own_numbers():
    reports = rivals(3, split_by="weather")
    comparison = detviz.compare(reports).at(iou_threshold=0.6, confidence=0.3).scope("weather", "sun")
    for whole in reports:
        report = whole.at(iou_threshold=0.6, confidence=0.3).scope("weather", "sun")
        np.testing.assert_array_equal(
            comparison.ranking.loc[report.model, report.summary.index], report.summary
        )
        np.testing.assert_array_equal(comparison.per_class["f1", report.model], report.per_class.f1)
        np.testing.assert_array_equal(
            comparison.per_image["fp", report.model].sort_index(), report.per_image.fp
        )
    assert comparison.per_class["best"].tolist() == comparison.per_class["ap"].idxmax(axis=1).tolist()
    assert comparison.per_image["spread"].dropna().is_monotonic_decreasing
    with pytest.raises(detviz.InputError, match="No image is in the scope"):
        comparison.scope("weather", "rain")


def test_editing_a_table_damages_nothing():
    comparison = detviz.compare(rivals())
    for read in (lambda: comparison.ranking, lambda: comparison.intervals(5)):
        table = read()
        table.loc[:, "map"] = -1.0
        assert (read()["map"] > 0).all()


def test_equal_names_are_numbered():
    truth, predictions = scene()
    reports = [detviz.evaluate(truth, garbled(predictions, n), model="run") for n in range(2)]
    comparison = detviz.compare(reports)
    assert comparison.reports == {"run (1)": reports[0], "run (2)": reports[1]}
    assert comparison.changes(*reports).equals(comparison.changes("run (1)", "run (2)"))


def test_a_class_that_only_one_model_predicts_counts_against_it_alone():
    plain = detviz.evaluate(
        *draw([(1, "cat", BOX)], [(1, "cat", BOX, 0.9), (1, "dog", FAR, 0.95)]), model="a"
    )
    data = plain.data
    predictions = replace(data.predictions, label=data.predictions.label * np.int32(2))
    data = replace(data, class_names=np.array(["cat", "dog", "yak"], object), predictions=predictions)
    extra = Report.of(
        Matching(measure(data), plain.view.matching.settings), model="b", iou_threshold=0.5, confidence="auto"
    )
    comparison = detviz.compare(plain, extra)
    assert comparison.per_class["fp"].to_dict("index") == {
        "cat": {"a": 0, "b": 0},
        "dog": {"a": 1, "b": 0},
        "yak": {"a": 0, "b": 1},
    }
    changes = comparison.changes("a", "b")
    assert changes[["change", "class"]].to_numpy().tolist() == [
        ["false_alarm_gone", "dog"],
        ["false_alarm_new", "yak"],
    ]
    assert comparison.class_intervals(5).index.tolist() == [("cat", "a"), ("cat", "b")]


def test_silence_wins_an_empty_image():
    quiet = draw([(1, "cat", BOX)], [(1, "cat", BOX, 0.5)], images=3)
    noisy = draw([(1, "cat", BOX)], [(1, "cat", BOX, 0.5), (2, "cat", BOX, 0.9)], images=3)
    table = detviz.compare(
        detviz.evaluate(*quiet, model="quiet"), detviz.evaluate(*noisy, model="noisy")
    ).per_image
    assert table.index.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(table["spread"], [0, 0, np.nan])
    assert table["best"].dropna().to_dict() == {2: "quiet"}


def test_without_objects_there_is_no_winner():
    reports = [detviz.evaluate(*draw([], [(1, "cat", box, 0.9)]), model=str(box)) for box in (BOX, FAR)]
    comparison = detviz.compare(reports)
    assert comparison.winner is None
    assert comparison.verdict(5).status == "undefined"
    assert comparison.intervals(5).isna().all(axis=None)
    assert comparison.class_intervals(5).empty
    assert len(comparison.changes()) == 2
    assert all(isinstance(getattr(comparison, name), pd.DataFrame) for name in TABLES)


def test_a_model_without_predictions_loses():
    truth, predictions = scene()
    comparison = detviz.compare(
        detviz.evaluate(truth, [], model="mute"), detviz.evaluate(truth, predictions, model="b")
    )
    assert comparison.winner.model == "b"
    assert set(comparison.changes().change) == {"fixed", "false_alarm_new"}
    assert set(comparison.annotation_issues.model) <= {"b"}


def test_aggregate_gives_the_sample_deviation(tmp_path):
    reports = rivals(3)
    table = detviz.aggregate(iter(reports), csv=tmp_path / "seeds.csv")
    scores = [report.summary["map"] for report in reports]
    expected = [np.mean(scores), np.std(scores, ddof=1), min(scores), max(scores), 3]
    assert table.loc["map"].tolist() == pytest.approx(expected)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "seeds.csv", index_col=0), table)
    recalls = [report.per_class.recall["class 1"] for report in reports]
    assert detviz.aggregate(reports, per_class=True)["mean"]["class 1", "recall"] == pytest.approx(
        np.mean(recalls)
    )
    with pytest.raises(detviz.ComparisonError, match="IoU"):
        detviz.aggregate([reports[0], reports[1].at(iou_threshold=0.7)])
