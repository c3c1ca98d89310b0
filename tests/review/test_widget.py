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
    return call(widget, "rows", query={"table": table}, columns=["class", "outcome"], offset=0, limit=None)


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


def test_other_sections_draw_the_edits_also_in_a_new_widget(report, review):
    edit(review)
    widget = report.widget()
    table = widget.content.about.layouts["images"].tile[0].objects
    shown = rows(widget, table)["columns"]
    assert sorted(zip(shown["class"], shown["outcome"], strict=True)) == [
        ("cat", "added"),
        ("cat", "moved"),
        ("cat", "relabelled"),
        ("dog", "tp"),
        ("hen", "deleted"),
        ("hen", "ignored"),
    ]


@pytest.mark.parametrize("options", [{}, {"classes": ["dog", "hen"]}, {"class_agnostic": True}], ids=str)
def test_the_panel_and_the_revision_count_edits_alike(labels, options):
    widget = detviz.evaluate(labels, PREDICTIONS, **options).widget()
    review = widget.review
    review.move(11, (500, 400, 600, 470))  # too far for overlap to pair it
    review.move(12, (200.02, 100, 320, 190))
    review.relabel(13, "cat")
    review.delete(14)
    review.add(10, "hen", (401, 300, 440, 330))
    status, counts = call(widget, "review_status"), review.compare().label_counts
    assert status["changes"] == counts[counts > 0].drop("unchanged").rename({"removed": "deleted"}).to_dict()
    assert sum(status["changes"].values()) + status["changes_outside"] == 5
    assert options or status["changes"] == {"added": 1, "moved": 2, "relabelled": 1, "deleted": 1}


def test_a_report_whose_labels_are_gone_still_shows_and_says_why(report, labels):
    labels.unlink()
    widget = report.widget(section=SUSPECTS)
    assert "no longer at" in call(widget, "review_status")["problem"]
    assert rows(widget, "suspects")["total"] == len(report.annotation_issues)
    assert rows(widget, "labels")["total"] == 5


def test_an_html_export_holds_nothing_of_the_review(review, tmp_path):
    edit(review)
    page = review.to_html(tmp_path / "report.html").read_text()
    data = gzip.decompress(base64.b64decode(re.search(r'id="data"[^>]*>([^<]*)', page)[1])).decode()
    assert SUSPECTS in data
    assert (
        re.findall(f"editable.:true|reviewpanel|journal|decision|relabelled|{re.escape(tmp_path.name)}", data)
        == []
    )
