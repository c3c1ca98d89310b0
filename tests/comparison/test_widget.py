"""The widget's content, without a browser."""

import base64
import gzip
import re

import numpy as np
import pandas as pd
import pytest

import detviz
from detviz.analysis.comparison import bootstrap
from detviz.analysis.query import Filter, equals
from detviz.charts.kinds import Bars, ColumnChart, Heatmap
from detviz.widgets.shell.blocks import Cards, Facts, Later, Lead, Span, Table, walk
from detviz.widgets.shell.protocol import encode
from tests.comparison.rivals import garbled, rivals, shuffled
from tests.scenes import draw, scene

BOX = (10, 10, 40, 40)


def blocks(widget, section):
    widget.section = section
    shown = widget.content.blocks(widget.state)
    return list(walk(part for b in shown for part in (b.compute() if isinstance(b, Later) else [b])))


def marks(block):
    """Each filter that a block offers, with the number of rows that it promises."""
    if isinstance(block, Lead | Cards | Facts):
        parts = getattr(block, "parts", None) or getattr(block, "cards", None) or block.facts
        yield from ((part.opens, part.count) for part in parts if getattr(part, "opens", None))
    elif isinstance(block, Bars | ColumnChart):
        for series in block.series:
            counts = series.values if series.counts is None else series.counts
            for at, (name, count) in enumerate(zip(block.categories, counts, strict=True)):
                single = isinstance(series.opens, Filter)
                yield series.opens.narrowed(equals(block.key, name)) if single else series.opens[at], count
    elif isinstance(block, Heatmap):
        yield from zip(block.opens, block.values if block.counts is None else block.counts, strict=True)
    elif isinstance(block, Table):
        for field in block.fields:
            if field.format == "count" and isinstance(field.opens, list):
                yield from zip(field.opens, block.data[field.key], strict=True)


def sentences(widget, section):
    leads = [block for block in blocks(widget, section) if isinstance(block, Lead)]
    return " ".join("".join(p.text if isinstance(p, Span) else p for p in lead.parts) for lead in leads)


def pair(objects, *predictions, **options):
    return [detviz.evaluate(*draw(objects, p), model=f"m{n}", **options) for n, p in enumerate(predictions)]


def reordered():
    truth, predictions = scene(ties=False)
    return [detviz.evaluate(shuffled(truth, n), garbled(predictions, n), model="same") for n in range(2)]


CASES = {
    "three": lambda: rivals(3, split_by="weather"),
    "ten": lambda: rivals(10, images=6),
    "scoped": lambda: [report.scope("weather", "sun") for report in rivals(split_by="weather")],
    "reordered": reordered,
    "tie": lambda: pair([(1, "cat", BOX)], [(1, "cat", BOX, 0.9)], [(1, "cat", BOX, 0.9)]),
    "no objects": lambda: pair([], [(1, "cat", BOX, 0.9)], []),
    "no predictions": lambda: pair([(1, "cat", BOX)], [], []),
    "per class": lambda: rivals(confidence={"class 0": 0.2}),
}


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    resample = bootstrap.resample
    monkeypatch.setattr(
        bootstrap, "resample", lambda models, units, _, seed, _scored: resample(models, units, 40, seed)
    )


def assert_every_number_opens_its_rows(widget):
    page, checked = widget.content.page(widget.state), 0
    for section in widget.content.about.sections:
        shown = blocks(widget, section)
        assert encode(shown)
        for opens, count in (mark for block in shown for mark in marks(block)):
            assert page.count(opens) == count, (section, opens)
            checked += 1
    assert checked > 10


@pytest.mark.parametrize("case", CASES)
def test_every_number_opens_its_rows(case):
    assert_every_number_opens_its_rows(detviz.compare(CASES[case]()).widget())


def test_numbers_follow_the_scope_and_thresholds():
    comparison = detviz.compare(CASES["three"]())
    widget = comparison.widget(scope=("weather", "rain"), iou_threshold=0.7, confidence=0.3)
    expected = comparison.at(iou_threshold=0.7, confidence=0.3).scope("weather", "rain")
    pd.testing.assert_frame_equal(widget.comparison.ranking, expected.ranking)
    assert_every_number_opens_its_rows(widget)
    widget.confidence = "auto"
    assert widget.comparison.ranking.confidence.nunique() == 3


def test_first_paint_does_not_resample(monkeypatch):
    monkeypatch.setattr(bootstrap, "resample", lambda *_: pytest.fail("resampled"))
    for section in ("Overview", "Is the lead real?"):
        assert "Resampling" in detviz.compare(rivals()).widget(section=section)._opening


def test_a_tie_says_so():
    widget = detviz.compare(CASES["tie"]()).widget()
    assert sentences(widget, "Overview").startswith("Tie: m0 and m1")


def test_leads_by_class_are_margins_over_the_best_other_model():
    comparison = detviz.compare(rivals(3, images=40))
    chart = next(b for b in blocks(comparison.widget(), "Is the lead real?") if b.title.endswith("by class"))
    ap, (lead,) = comparison.per_class["ap"].loc[chart.categories], chart.series
    np.testing.assert_allclose(lead.values, ap.pop(comparison.winner_name) - ap.max(axis=1))
    assert ((lead.low < lead.values) & (lead.values < lead.high)).all()


def test_python_selects_any_models_rows():
    comparison = detviz.compare(rivals(3))
    widget, last = comparison.widget(), comparison.ranking.index[-1]
    for rows in (
        comparison.reports[last].detections.query("outcome == 'fp'"),
        comparison.reports[last].objects.query("outcome == 'fn'"),
        comparison.changes(comparison.winner, last).query("change == 'broken'"),
    ):
        widget.selection = rows
        assert len(rows) > 0
        for column in ("image_id", "x1", "class", "reason"):
            assert widget.selection[column].sort_index().tolist() == rows[column].sort_index().tolist()
    widget.selection = comparison.per_image.head(3)
    assert set(widget.selection.image_id) == set(comparison.per_image.index[:3])


def test_an_export_holds_no_path_from_a_models_name(tmp_path):
    truth, predictions = scene()
    names = ["/home/secret/runs/a.pt", "<b>b</b>"]
    reports = [detviz.evaluate(truth, garbled(predictions, n), model=name) for n, name in enumerate(names)]
    html = detviz.compare(reports).to_html(tmp_path / "comparison.html").read_text()
    data = gzip.decompress(base64.b64decode(re.search(r'id="data"[^>]*>([^<]*)', html)[1])).decode()
    assert "a.pt" in data
    assert "/home/secret" not in html + data
    assert "<b>b</b>" not in html


def test_each_lead_takes_the_colour_of_its_model():
    objects = [(1, "cat", BOX), (1, "cat", (60, 10, 30, 30))]
    careful, eager = [(*objects[0], 0.9)], [(*o, 0.9) for o in (*objects, (1, "dog", BOX))]
    widget = detviz.compare(pair(objects, careful, eager, confidence=0.5)).widget()
    matrix = next(block for block in blocks(widget, "Overview") if isinstance(block, Heatmap))
    cells = zip(matrix.cell_row, matrix.cell_column, matrix.tones, strict=True)
    best = {matrix.columns[c]: (matrix.rows[r], list(matrix.legend)[tone]) for r, c, tone in cells if tone}
    assert best["Precision"] == ("m0", "m0 is best")
    assert best["Recall"] == ("m1", "m1 is best")


def test_an_export_of_many_models_holds_the_changes_to_the_chosen_one_only():
    reports = pair([(1, "cat", BOX)], *([(1, "cat", (10 + n, 10, 40, 40), 0.9)] for n in range(6)))
    widget = detviz.compare(reports).widget(options={"after": "m5"})
    exported = widget.content.for_export(widget.state).about.layouts
    assert [name for name in exported if name.startswith("changes")] == [
        f"changes_{n}_6" for n in range(1, 6)
    ]
