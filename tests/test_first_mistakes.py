"""What a newcomer gets wrong on the first day, and what they are told."""

import json
from pathlib import Path

import pytest

import detviz
from tests.scenes import scene
from tests.training.batches import per_image

DRAWN = scene(6, images=12)


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return detviz.evaluate(*DRAWN)


def folder_of_runs():
    Path("results").mkdir()
    for name in "ab":
        Path(f"results/{name}.json").write_text(json.dumps(DRAWN.predictions))
    return "results"


def accept_several(report):
    review = detviz.review.Review(report, journal="journal.jsonl")
    try:
        review.accept([0, 1])
    finally:
        review.close()


MISTAKES = {
    r"Call update\(predictions, targets\)": lambda _: detviz.Evaluator().update(*per_image(DRAWN)[::-1]),
    "Did you mean 'iou_threshold'.*'metadata'": lambda _: detviz.Evaluator(iou=0.5),
    "with_appearance": lambda report: report.breakdown("image_brightness"),
    "Pass its column": lambda report: report.at(confidence=report.thresholds()),
    "rows and then a path": lambda report: report.export("folder", report.per_image),
    "write a page with to_html": lambda report: report.save("report.html"),
    "the report to beat as baseline=": lambda report: report.check(report),
    "does not exist.*working folder": lambda report: report.check("absent.yaml"),
    "Open it with detviz.load": lambda report: detviz.evaluate(DRAWN.truth, report.save("a.detviz")),
    "A folder of JSON files.*Pass one file": lambda _: detviz.evaluate(DRAWN.truth, folder_of_runs()),
    "one suspect at a time": accept_several,
    'confidence="auto" gives each': lambda report: detviz.compare(report, report.at(confidence=0.4)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_the_message_names_the_fix(report, message):
    with pytest.raises((detviz.InputError, detviz.ComparisonError), match=message):
        MISTAKES[message](report)


def test_the_column_of_confidences_applies_for_all_classes_too(report):
    table = report.thresholds(recall=0.2)
    assert report.at(confidence=table["confidence"]).confidence == table.loc["all", "confidence"]


def test_a_gate_that_nobody_wrote_is_explained_when_it_fails(report):
    recall = {"recall": {"pass_floor": 0.01}}
    assert "The floors of map and map_50 are the defaults" in str(report.check({"thresholds": recall}))
    written = {"map": {"pass_floor": 0.7, "warn_floor": 0.5}, "map_50": {"pass_floor": 0.99}}
    assert "defaults" not in str(report.check({"thresholds": written}))


def test_labels_with_one_constant_score_are_not_taken_for_predictions():
    box = {"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": [0, 0]}
    evaluator = detviz.Evaluator()
    evaluator.update([box], [box | {"scores": [1.0, 1.0]}])
    report = evaluator.compute()
    assert report.summary["tp"] == 2
    assert any("no size" in notice and "pass images=" in notice for notice in report.notices)
