"""What the widgets say and open is true of the result, in the cases where it is easy to get wrong."""

import datetime

import msgspec
import numpy as np
import pandas as pd
import pytest

import detviz
from detviz.analysis.metrics.rounding import confidence_text
from detviz.charts.kinds import Heatmap
from detviz.widgets.shell.blocks import Cards, Controls, Lead, Span, Table
from detviz.widgets.shell.protocol import encode
from tests.comparison.rivals import rivals
from tests.comparison.test_widget import blocks, pair, sentences
from tests.geometry.scenes import pose_scene
from tests.scenes import draw, scene

CONFIDENCE = "Confidence and calibration"
BOX, OTHER = (10, 10, 40, 40), (100, 10, 40, 40)


def spans(widget, section):
    leads = (block for block in blocks(widget, section) if isinstance(block, Lead))
    return [part for lead in leads for part in lead.parts if isinstance(part, Span)]


def opened(widget, opens):
    """The rows of a filter that has been to the browser and back."""
    widget.selection_filter = msgspec.json.decode(encode(opens))
    return widget.selection


@pytest.fixture(scope="module")
def sure_of_itself():
    """As DETR's, its scores crowd under 1."""
    truth, predictions = scene(1, ties=False, images=30)
    return detviz.evaluate(truth, [one | {"score": 1 - (1 - one["score"]) / 500} for one in predictions])


def test_a_printed_confidence_keeps_the_same_predictions(sure_of_itself):
    matching = sure_of_itself.view.matching
    for confidence in [0, 0.5, 1, *matching.score]:
        typed = float(confidence_text(matching, confidence))
        assert (matching.score >= typed).sum() == (matching.score >= confidence).sum()
    assert confidence_text(matching, 0.51234) == "0.512"


def test_the_confidence_for_a_precision_gives_it_when_typed(sure_of_itself):
    widget = sure_of_itself.widget(options={"precision": 0.7})
    printed = spans(widget, CONFIDENCE)[-1].text.removeprefix("Confidence ")
    assert sure_of_itself.at(confidence=float(printed)).summary["precision"] >= 0.7
    assert f"Confidence {float(printed)} gives" in sure_of_itself.thresholds(precision=0.7)["note"].item()
    widget.options = {"precision": 0.7, "applies": "each class"}
    table = next(block for block in blocks(widget, CONFIDENCE) if isinstance(block, Table))
    met = table.data.query("met")["confidence"]
    assert len(met)
    assert (sure_of_itself.at(confidence=met.to_dict()).per_class["precision"][met.index] >= 0.7).all()


def test_one_confidence_reads_the_same_in_the_header_the_verdict_and_the_gates(sure_of_itself):
    widget = sure_of_itself.widget()
    text = widget.content.confidence_control(widget.state).text
    assert sure_of_itself.at(confidence=float(text)).summary["f1"] == sure_of_itself.summary["f1"]
    assert f"At confidence {text} " in sentences(widget, "Overview")
    assert f"confidence {text}," in sure_of_itself.check().conditions


@pytest.mark.parametrize("target", [90, "ninety", ""])
def test_a_refused_target_says_why_and_offers_nothing_to_apply(sure_of_itself, target):
    widget = sure_of_itself.widget(options={"precision": target})
    controls = next(block for block in blocks(widget, CONFIDENCE) if isinstance(block, Controls))
    assert "Apply" not in [control.label for control in controls.controls]
    assert "such as 0.9 for 90 %" in sentences(widget, CONFIDENCE)


def test_a_wrong_option_names_the_right_ones(sure_of_itself):
    with pytest.raises(detviz.InputError, match="Did you mean 'requirement'"):
        sure_of_itself.widget(options={"requirment": "Recall at least"})
    with pytest.raises(detviz.InputError, match="Recall at least"):
        sure_of_itself.widget(section=CONFIDENCE, options={"requirement": "recall"})


def test_a_confusion_opens_the_confused_prediction_and_not_a_weaker_one_of_the_right_class():
    predictions = [(1, "dog", BOX, 0.9), (1, "cat", BOX, 0.1)]
    report = detviz.evaluate(*draw([(1, "cat", BOX)], predictions), confidence=0.5)
    widget = report.widget()
    openers = [span.opens for span in spans(widget, "Confusion and errors") if span.opens]
    matrix = next(block for block in blocks(widget, widget.section) if isinstance(block, Heatmap))
    gated = report.check({"thresholds": {"classification_accuracy": {"pass_floor": 1}}}).widget()
    card = next(block for block in blocks(gated, "Overview") if isinstance(block, Cards)).cards[-1]
    for opens in (*openers, matrix.opens[matrix.tones[0]], card.opens):
        assert report.detections["class"][opened(widget, opens)["partner"].item()] == "dog"
    widget.selection = report.objects
    assert widget.selection["reason"].item() == "below_confidence"


@pytest.mark.parametrize(
    "values",
    [
        [datetime.date(2024, 5, day) for day in (1, 2)],
        list(pd.to_datetime(["2024-05-01", "2024-05-02"])),
        [2**60, 2**60 + 1],
    ],
    ids=["dates", "timestamps", "huge numbers"],
)
def test_a_weak_slice_opens_its_misses_whatever_its_tag_holds(values):
    objects = [(image, "cat", box) for image in range(1, 61) for box in (BOX, OTHER)]
    found = [(*one, 0.9) for one in objects if one[0] % 2]
    tags = pd.DataFrame({"image_id": range(1, 61), "day": values * 30})
    widget = detviz.evaluate(*draw(objects, found, images=60), tags=tags).widget()
    misses = spans(widget, "Overview")[-1]
    assert (misses.text, len(opened(widget, misses.opens))) == ("60 misses", 60)


def test_the_overview_calls_only_false_negatives_missed():
    objects = [(1, "cat", (50 * n, 10, 40, 40)) for n in range(6)]
    predictions = [(*objects[0], 0.9), (*objects[1], 0.1)]
    widget = detviz.evaluate(*draw(objects, predictions), confidence=0.5).widget()
    assert "costliest error is 4 objects that no prediction aims at" in sentences(widget, "Overview")
    assert "missed" not in sentences(widget, "Overview")


def test_a_gate_that_fails_never_shows_a_value_that_meets_its_floor():
    objects = [(1, "cat", (50 * n, 10, 40, 40)) for n in range(3)]
    report = detviz.evaluate(*draw(objects, [(*one, 0.9) for one in objects[:2]]))
    gates = {"thresholds": {"recall": {"pass_floor": 0.667}}, "gated_metrics": "recall"}
    result = report.check(gates | {"per_class_gated": True})
    _, cards, classes, *_ = blocks(result.widget(), "Overview")
    assert cards.cards[0].value == "0.6667"
    assert classes.data["value"].tolist() == [0.6667]
    assert {field.format for field in classes.fields if field.key in ("value", "pass_floor")} == {"exact"}
    gates["thresholds"]["recall"]["pass_floor"] = 0.6672
    assert "0.667 0.6672" in " ".join(repr(report.check(gates)).split())


def test_a_misplaced_joint_is_marked_and_named():
    report = detviz.evaluate(*pose_scene(3, images=10), geometry="keypoints")
    widget = report.widget()
    objects = widget.content.table(widget.state, "objects")
    assert sum(map(len, objects["misplaced"])) == report.per_joint["misplaced"].sum() > 0
    joint = report.per_joint["misplaced"].idxmax()
    named = np.char.find(objects["why"].astype(str), joint) >= 0
    assert named.sum() == report.per_joint["misplaced"][joint]


@pytest.mark.parametrize("table", ["objects", "detections", "per_image", "annotation_issues"])
def test_a_selection_keeps_its_order(sure_of_itself, table):
    widget, rows = sure_of_itself.widget(), getattr(sure_of_itself, table).iloc[[5, 1, 8, 2]]
    widget.selection = rows
    assert widget.selection["image_id"].tolist() == rows.reset_index()["image_id"].tolist()


def test_selected_changes_stay_the_same_objects_when_the_confidence_moves():
    comparison = detviz.compare(rivals(images=40)).at(confidence=0.5)
    widget, identity = comparison.widget(), ["image_id", "class", "x1", "y1", "x2", "y2"]
    chosen = comparison.changes().iloc[::-3]
    widget.selection = chosen
    assert widget.selection.index.tolist() == chosen.index.tolist()
    widget.confidence = 0.4
    before, after = ([*map(tuple, rows[identity].to_numpy())] for rows in (chosen, widget.selection))
    assert 0 < len(after) < len(before)
    assert after == [one for one in before if one in after]


def test_fixed_and_broken_names_both_confidences():
    reports = pair([(1, "cat", BOX), (1, "cat", OTHER)], [(1, "cat", BOX, 0.8)], [(1, "cat", OTHER, 0.3)])
    text = sentences(detviz.compare(reports).widget(), "Fixed and broken")
    assert "m1 is at confidence 0.300, and m0 at confidence 0.800." in text


def test_nobody_wins_what_is_too_close_to_call_and_relative_sizes_say_so():
    reports = pair([(1, "cat", BOX), (1, "cat", OTHER)], [(1, "cat", BOX, 0.8)], [])
    shown = encode(blocks(detviz.compare(reports).widget(), "Overview"))
    assert "too close to call" in shown
    assert "wins" not in shown
    assert "Winner" not in shown
    assert "not COCO's sizes" in shown


def test_a_tie_names_no_best():
    objects = [(1, "cat", BOX), (2, "dog", BOX)]
    reports = {f"m{n}": detviz.evaluate(*draw(objects, [(*objects[n], 0.9)], images=2)) for n in range(2)}
    widget = detviz.compare(reports).widget()
    for section in ("Outcome counts", "Per-class comparison", "Per-image analysis"):
        assert sentences(widget, section).startswith("m0 and m1 each ")
    assert "Lead of" not in encode(blocks(widget, "Is the lead real?"))
