"""The report widget's side of a review, without a browser."""

import base64
import gzip
import json
import re

import pytest

import detviz
from detviz.widgets.report.content import SUSPECTS
from detviz.widgets.shell.protocol import encode
from tests.review.farm import PREDICTIONS, edit


def call(widget, method, **params):
    request = {"method": method, "params": {"state": json.loads(encode(widget.state)), **params}}
    (answer,) = json.loads(widget.answerer.answer_all([request])[0])
    assert "error" not in answer, answer
    return answer["value"]


def rows(widget, table):
    return call(widget, "rows", query={"table": table}, columns=["class", "verdict"], offset=0, limit=None)


def test_showing_a_report_creates_no_file(report, journals):
    widget = report.widget(section=SUSPECTS)
    assert call(widget, "review_status")["journal"].startswith(str(journals))
    assert rows(widget, "labels")["total"] == 5
    assert not journals.exists()


def test_the_review_follows_the_widget_and_the_widget_the_review(report, tmp_path):
    widget = report.widget(journal=tmp_path / "mine.jsonl")
    review, epoch = widget.review, widget._epoch
    edit(detviz.review.Review(report, tmp_path / "mine.jsonl"))
    assert widget._epoch == epoch + 4
    widget.confidence, widget.scope = 0.65, ("weather", "sun")
    assert review.compare().revised.confidence == 0.65
    changes = call(widget, "review_status")["changes"]
    assert (changes, rows(widget, "edits")["total"]) == ({"added": 1, "moved": 1, "relabelled": 1}, 3)
    assert review.widget().section == SUSPECTS


def test_a_report_whose_labels_are_gone_still_shows_and_says_why(report, labels):
    labels.unlink()
    widget = report.widget(section=SUSPECTS)
    assert "no longer at" in call(widget, "review_status")["problem"]
    assert rows(widget, "suspects")["total"] == len(report.annotation_issues)
    assert rows(widget, "labels")["total"] == 5


def test_masks_are_not_edited(labels):
    masks = [one | {"segmentation": [[0, 0, 9, 0, 9, 9]]} for one in PREDICTIONS]
    widget = detviz.evaluate(labels, masks, geometry="mask").widget()
    assert not widget.content.about.editable
    with pytest.raises(detviz.InputError, match="geometry='box'"):
        widget.review  # noqa: B018


def test_an_html_export_holds_nothing_of_the_review(review, tmp_path):
    edit(review)
    page = review.to_html(tmp_path / "report.html").read_text()
    data = gzip.decompress(base64.b64decode(re.search(r'id="data"[^>]*>([^<]*)', page)[1])).decode()
    assert SUSPECTS in data
    assert (
        re.findall(f"editable.:true|reviewdesk|journal|verdict|relabelled|{re.escape(tmp_path.name)}", data)
        == []
    )
