"""The widget's content, without a browser."""

import pandas as pd
import pytest

import detviz
from detviz.widgets.shell.protocol import Query, encode
from tests.comparison.rivals import garbled
from tests.comparison.test_widget import blocks, marks, sentences
from tests.revision.revisions import BOX, by_hand, edited, generated, reports
from tests.scenes import scene


def several_models():
    truth, predictions = scene(ties=False)
    pairs = [reports(truth, edited(truth), garbled(predictions, n), model=f"m{n}") for n in range(3)]
    return detviz.compare_revisions(*zip(*pairs, strict=True))


CASES = {
    "generated": generated,
    "scoped": lambda: generated(split_by="weather").scope("weather", "sun"),
    "per class": lambda: generated(confidence={f"class {n}": n / 4 for n in range(3)}),
    "several models": several_models,
    "the same labels": lambda: by_hand([(1, "cat", BOX)], [(1, "cat", BOX)]),
    "from nothing": lambda: by_hand([], [(1, "cat", BOX)]),
    "to another class": lambda: by_hand([(1, "cat", BOX)], [(1, "dog", BOX)]),
    "nothing at all": lambda: by_hand([], [], []),
}


def assert_every_number_opens_its_rows(widget):
    checked = 0
    for section in widget.content.about.sections:
        shown = blocks(widget, section)
        assert encode(shown)
        for opens, count in (mark for block in shown for mark in marks(block)):
            assert len(widget.content.select(widget.state, Query(opens.table, opens.where))) == count, opens
            checked += 1
    assert checked > 10


@pytest.mark.parametrize("case", CASES)
def test_every_number_opens_its_rows(case, tmp_path):
    widget = CASES[case]().widget()
    assert_every_number_opens_its_rows(widget)
    assert widget.to_html(tmp_path / "revision.html").stat().st_size > 0


def test_numbers_follow_the_scope_and_thresholds():
    revision = generated(split_by="weather")
    widget = revision.widget(scope=("weather", "rain"), iou_threshold=0.7, confidence=0.6)
    expected = revision.at(iou_threshold=0.7, confidence=0.6).scope("weather", "rain")
    pd.testing.assert_frame_equal(widget.revision.summary, expected.summary)
    assert_every_number_opens_its_rows(widget)
    widget.selection = expected.label_changes.query("change == 'added'")
    assert widget.selection["x1"].tolist() == expected.label_changes.query("change == 'added'")["x1"].tolist()
    with pytest.raises(detviz.ComparisonError, match="auto"):
        widget.confidence = "auto"


def test_the_header_shows_the_change_and_the_view_warns_of_flattery():
    widget = by_hand([(1, "cat", BOX)], [(1, "cat", BOX), (2, "cat", BOX)]).widget()
    assert widget.content.about.title == "Revision: mAP −0.495"
    assert "flatters that model" in sentences(widget, "Overview")
