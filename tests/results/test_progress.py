"""Metadata, and what a history knows of each object."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import detviz
from detviz.analysis.query import Filter
from detviz.charts.kinds import Lines
from detviz.widgets.shell.blocks import Cards
from detviz.widgets.shell.protocol import Query
from tests.scenes import draw, scene

BOXES = {name: (100 * n, 10, 50, 50) for n, name in enumerate(["never", "forgot", "flips", "late", "always"])}
FOUND = [["forgot", "always"], ["forgot", "flips"], ["late", "always"], ["flips", "late", "always"]]


@pytest.fixture
def history(tmp_path):
    history = detviz.History(tmp_path)
    for epoch, found in enumerate(FOUND, 1):
        order = list(BOXES)[:: 1 if epoch % 2 else -1]  # a data loader may shuffle
        drawn = draw(
            [(1, "cat", BOXES[name]) for name in order], [(1, "cat", BOXES[name], 0.9) for name in found]
        )
        history.record(
            detviz.evaluate(*drawn, model="net", metadata={"epoch": epoch, "lr": 0.1**epoch}), version=epoch
        )
    return history


def rows_of(widget, opens: Filter):
    return widget.content.select(widget.state, Query(opens.table, opens.where))


def charts(widget):
    return [block for block in widget.content.blocks(widget.state) if isinstance(block, Lines)]


def test_objects_are_followed_whatever_their_order(history):
    names = history.load("net").objects["x1"].map({box[0]: name for name, box in BOXES.items()})
    found = history.objects("net").rename(index=names)
    assert {version: set(found.index[found[version]]) for version in found} == {
        str(epoch): set(own) for epoch, own in enumerate(FOUND, 1)
    }
    fates = history.fates().rename(index=names)
    expected = {"never": "never_learned", "forgot": "forgotten", "flips": "unstable", "late": "learned"}
    assert fates["fate"].to_dict() == expected | {"always": "learned"}
    assert fates.loc["forgot", ["last_found", "times_found", "times_lost"]].tolist() == ["2", 2, 1]
    with pytest.raises(detviz.InputError, match="'net'"):
        history.objects("nett")


def test_each_number_of_the_fates_opens_its_objects(history, tmp_path):
    widget = history.widget(section="Learned and forgotten")
    cards = next(block for block in widget.content.blocks(widget.state) if isinstance(block, Cards)).cards
    assert (
        [len(rows_of(widget, card.opens)) for card in cards] == [card.count for card in cards] == [1, 1, 1, 2]
    )
    assert rows_of(widget, cards[0].opens)["story"][0].startswith("No version found it.")
    gained, lost = charts(widget)[0].curves
    assert [len(rows_of(widget, opens)) for opens in gained.opens] == gained.y.tolist() == [1, 2, 1]
    assert [len(rows_of(widget, opens)) for opens in lost.opens] == lost.y.tolist() == [1, 2, 0]
    assert widget.to_html(tmp_path / "history.html").exists()


def test_entries_of_other_protocols_are_never_joined(history):
    drawn = draw([(1, "cat", box) for box in BOXES.values()], [(1, "cat", BOXES["never"], 0.9)])
    for protocol in ("voc07", "voc12"):
        history.record(detviz.evaluate(*drawn, model="net", protocol=protocol), version=5)
    assert history.table["protocol"].tolist() == ["coco"] * 4 + ["voc07", "voc12"]
    lengths = {name: len(track) for name, track in history.widget().content.tracks.items()}
    assert lengths == {"net by VOC 2012": 1, "net by VOC 2007": 1, "net by COCO": 4}
    assert history.objects("net").shape == (5, 1)


def test_entries_of_format_1_have_a_protocol_and_objects(tmp_path):
    history = detviz.History(
        shutil.copytree(Path(__file__).parents[1] / "fixtures/saved/v1", tmp_path / "old")
    )
    history.record(report := history.load("box"), version="again")
    assert set(history.table["protocol"]) == {"coco"}
    assert history.objects().sum().to_dict() == dict.fromkeys(["box", "again"], report.summary["tp"])


def test_a_history_plots_map_against_metadata(history):
    assert history.metadata["epoch"].tolist() == [1, 2, 3, 4]
    chart = charts(history.widget(options={"metadata": "lr"}))[-1]
    assert chart.x_names == ["0.0001", "0.001", "0.01", "0.1"]
    assert chart.curves[0].y == history.table["map"].tolist()[::-1]


def test_metadata_is_saved_and_compared(tmp_path):
    truth, predictions = scene()
    facts = {"latency_ms": np.float32(12.5), "optimizer": {"name": "SGD"}, "seed": None}
    slow = detviz.load(
        detviz.evaluate(truth, predictions, model="slow", metadata=facts).save(tmp_path / "a.detviz")
    )
    fast = detviz.evaluate(truth, predictions[::2], model="fast", metadata={"latency_ms": 4})
    comparison = detviz.compare(slow, fast)
    assert (
        comparison.metadata.loc["slow"].to_dict()
        == slow.metadata
        == {"latency_ms": 12.5, "optimizer.name": "SGD"}
    )
    points = {
        curve.name: (*curve.x, *curve.y)
        for curve in charts(comparison.widget(section="Key metrics"))[-1].curves
    }
    assert points == {"slow": (12.5, slow.summary["map"]), "fast": (4, fast.summary["map"])}
    with pytest.raises(detviz.InputError, match="metadata has a set for 'gpus'"):
        detviz.evaluate(truth, predictions, metadata={"gpus": {0}})
