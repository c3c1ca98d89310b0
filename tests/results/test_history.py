import errno
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import detviz
from detviz import ComparisonError, InputError
from detviz.charts.kinds import Lines
from detviz.matching.fingerprints import truth_fingerprint
from detviz.widgets.shell.protocol import Query
from tests.results.same import assert_same_report
from tests.scenes import scene

SCENE = scene(4)
WRITER = """
import os, sys, detviz
from tests.scenes import scene
report, history = detviz.evaluate(*scene(4)), detviz.History(sys.argv[1])
print("ready", flush=True)
input()
for _ in range(20):
    history.record(report, version="same")
os.fsync = lambda _: os._exit(9)  # dies with its next entry written but not in place
history.record(report, version="killed")
"""


def trained(share, model="net"):
    predictions = SCENE.predictions[: int(share * len(SCENE.predictions))]
    return detviz.evaluate(SCENE.truth, predictions, model=model, split_by="weather")


@pytest.fixture
def history(tmp_path):
    history = detviz.History(tmp_path / "runs [1]")
    history.record(trained(0.3), version="v1")
    history.record(trained(0.5, "other"), version="v1")
    history.record(trained(1), version=2)
    return history


def test_the_table_lists_entries_in_the_order_recorded(history):
    table, report = detviz.History(history.folder).table, trained(1)
    assert table[["model", "version"]].to_numpy().tolist() == [["net", "v1"], ["other", "v1"], ["net", "2"]]
    latest = table.iloc[-1]
    assert latest[report.summary.index].astype(float).equals(report.summary)
    assert latest["fingerprint"] == truth_fingerprint(report.view.matching)
    assert latest["classes"] == ["class 0", "class 1", "class 2"]
    assert abs(pd.Timestamp.now("UTC") - latest["time"]) < pd.Timedelta("5min")


def test_recording_again_replaces_nothing(history):
    first = history.table.index[0]
    again = history.record(trained(0.7), version="v1")
    assert len(history.table) == 4
    assert_same_report(history.load(first), trained(0.3))
    assert_same_report(history.load("net@v1"), trained(0.7))
    assert set(history.compare(first, again).reports) == {f"net v1 ({first})", f"net v1 ({again})"}


def test_entries_are_named_by_model_or_version(history):
    assert [history.load(name).model for name in (None, "other", "v1", 2)] == ["net", "other", "other", "net"]
    assert history.compare("net@v1", "net@2").winner_name == "net 2"
    assert set(history.compare().reports) == {"other v1", "net 2"}
    with pytest.raises(InputError, match="Did you mean 'net@v1'"):
        history.load("net@v11")
    with pytest.raises(ComparisonError, match="twice"):
        history.compare("net", "2")


def test_an_empty_history_shows_and_writes_nothing(tmp_path):
    history = detviz.History(tmp_path / "new")
    assert history.table.empty
    assert "Nothing is recorded" in history.widget()._opening
    with pytest.raises(InputError, match="Nothing is recorded"):
        history.load()
    assert not history.folder.exists()


def test_unreadable_files_are_named_and_hide_no_other_entry(history):
    damaged = Path(history.table["file"].iloc[0])
    damaged.write_bytes(damaged.read_bytes()[:500])
    trained(1).save(history.folder / "stray.detviz")
    assert history.table["model"].tolist() == ["other", "net"]
    assert [damaged.name in history.notices[0], "stray.detviz" in history.notices[1]] == [True, True]


def test_a_full_disk_loses_neither_entries_nor_the_report(history, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    report, before = trained(0.8), sorted(history.folder.iterdir())
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", refuse)
        with pytest.raises(OSError, match="No space"):
            history.record(report)
    assert sorted(history.folder.iterdir()) == before
    assert_same_report(history.load(history.record(report)), report)


@pytest.mark.slow
def test_two_processes_record_at_once_and_die_in_a_write(history):
    command, root = [sys.executable, "-c", WRITER, history.folder], Path(__file__).parents[2]
    writers = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=root) for _ in range(2)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate(timeout=120)
    assert [writer.returncode for writer in writers] == [9, 9]
    assert history.table["version"].value_counts().to_dict() == {"same": 40, "v1": 2, "2": 1}
    assert history.notices == []
    assert {detviz.load(file).summary["map"] for file in history.table["file"][3:]} == {
        trained(1).summary["map"]
    }


def test_entries_on_other_images_open_their_own_objects(history):
    other = detviz.evaluate(*scene(5), model="elsewhere")
    entries = history.table.index[0], history.record(other)
    widget, first_image = history.widget(), 0
    for entry, report in zip(entries, (trained(0.3), other), strict=True):
        rows = widget.content.select(widget.state, Query(f"objects_{entry}"))
        pd.testing.assert_frame_equal(rows.frame(), report.objects)
        assert rows["image"].tolist() == (report.view.matching.objects.image + first_image).tolist()
        first_image += len(report.per_image)


def test_a_line_joins_only_entries_on_the_same_test(history):
    def plotted(widget):
        chart = next(block for block in widget.content.blocks(widget.state) if isinstance(block, Lines))
        return dict(zip(chart.x_names, chart.curves[0].y, strict=True))

    progress = {"v1": trained(0.3).summary["map"], "2": trained(1).summary["map"]}
    assert plotted(history.plot()) == progress
    assert list(plotted(history.plot("other"))) == ["v1"]
    history.record(detviz.evaluate(*scene(5), model="net"), version="other labels")
    widget = history.plot("net")
    assert list(plotted(widget)) == ["other labels"]
    widget.options = {"model": list(widget.content.tracks)[1]}
    assert plotted(widget) == progress


def test_the_widget_names_the_iou_of_each_recall(history):
    history.record(trained(1).at(iou_threshold=0.75), version="strict")
    widget = history.widget()
    assert {"net at IoU 0.50", "net at IoU 0.75"} <= set(widget.content.tracks)
    assert "are at IoU 0.75." in widget._opening
    table = widget.content.blocks(widget.state)[-1]
    assert "iou_threshold" in [field.key for field in table.fields]
    assert table.data["iou_threshold"].tolist() == [0.75, 0.5, 0.5, 0.5]


def test_the_widget_says_that_progress_needs_one_model_name(history):
    assert "one model name" in history.plot("other")._opening
    assert "one model name" not in history.plot("net")._opening


def test_loaded_entries_are_told_apart_by_their_versions(history):
    versions = history.load("net@2").scope("weather", "sun"), history.load("net@v1").scope("weather", "sun")
    assert detviz.compare(versions).ranking.index.tolist() == ["net 2", "net v1"]


def test_entries_compare_each_at_its_recorded_confidence(tmp_path):
    history = detviz.History(tmp_path)
    history.record(trained(0.5).at(confidence=0.3), version="v1")
    history.record(trained(1).at(confidence=0.6), version="v2")
    widget = history.compare().widget(section="Key metrics")
    assert widget.comparison.ranking["precision"].tolist() == history.table["precision"].tolist()[::-1]
    assert "different confidences" in widget.comparison.notices[-1]
    assert widget.to_html(tmp_path / "page.html").stat().st_size > 0
    widget.confidence = 0.5
    assert widget.comparison.ranking["confidence"].tolist() == [0.5, 0.5]
    history.record(trained(0.8).at(iou_threshold=0.75), version="v3")
    with pytest.raises(ComparisonError, match="IoU threshold differs"):
        history.compare()
    assert {report.iou_threshold for report in history.compare(iou_threshold=0.5).reports.values()} == {0.5}
