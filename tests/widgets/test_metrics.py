"""A metric opens the same rows in every widget."""

import pytest

import detviz
from detviz.analysis.metrics.registry import METRICS
from detviz.analysis.query import Filter
from detviz.charts.kinds import Bars
from detviz.widgets.shell.blocks import Cards, Table, walk
from detviz.widgets.shell.protocol import Query, State
from tests.scenes import draw

OBJECTS = [(1, "cat", (12 * n, 0, 10, 10)) for n in range(8)]
FOUND = [(*one, 0.9) for one in OBJECTS[:7]]
FALSE = [(1, "cat", (12 * n, 50, 10, 10), 0.9) for n in range(3)]


def report(model="a", score=0.9):
    predictions = [(*one[:3], score) for one in FOUND + FALSE]
    return detviz.evaluate(*draw(OBJECTS, predictions, classes=["cat"]), model=model, confidence=0.5)


def history(folder):
    recorded = detviz.History(folder)
    recorded.record(report())
    return recorded


RESULTS = {
    "report": lambda _: report(),
    "gates": lambda _: report().check(
        {"thresholds": {key: {"pass_floor": 0.1} for key in ("precision", "recall", "f1")}}
    ),
    "comparison": lambda _: detviz.compare(report(), report("b", 0.8)),
    "revision": lambda _: detviz.compare_revisions(report(), report()),
    "history": history,
}


def filters_of(block, key):
    """What the block's cards, bars and cells for one metric open."""
    label = METRICS[key].label
    if isinstance(block, Cards):
        yield from (card.opens for card in block.cards if card.label.split(":")[0] == label)
    elif isinstance(block, Bars):
        for series in block.series:
            if label in block.categories:
                yield series.opens[block.categories.index(label)]
            elif label == series.name or block.title == f"{label} by class":
                yield series.opens
    elif isinstance(block, Table):
        for opens in (field.opens for field in block.fields if field.key == key and field.opens):
            yield from [opens] if isinstance(opens, Filter) else opens


@pytest.mark.parametrize("result", RESULTS)
def test_with_7_found_3_false_and_1_missed_each_rate_opens_its_own(result, tmp_path):
    content = RESULTS[result](tmp_path).widget().content
    state = content.start
    blocks = [
        block
        for section in content.about.sections
        for block in walk(content.blocks(State(section, None, state.iou_threshold, state.confidence)))
    ]
    for key, count in {"precision": 3, "recall": 1, "f1": 7}.items():
        filters = [opens for block in blocks for opens in filters_of(block, key)]
        assert {len(content.select(state, Query(one.table, one.where))) for one in filters} == {count}


def test_every_number_of_a_summary_is_a_metric():
    assert set(report().summary.index) <= set(METRICS)
    assert {metric.by_class for metric in METRICS.values()} - {None} <= set(report().per_class)
