import base64
import gzip
import re

import pytest

import detviz
from detviz.analysis.query import between
from detviz.charts.kinds import Bars, Timeline
from detviz.widgets.shell.blocks import Controls, walk
from detviz.widgets.shell.protocol import Query
from tests.analysis.streets import street, video
from tests.analysis.test_tracks import SEQUENCES
from tests.widgets.test_report_widget import promises


@pytest.fixture(scope="module")
def report():
    return detviz.evaluate(*street(), split_by=["weather", "altitude"])


def counted(widget):
    """Checks that every number of the section opens that many rows, and returns how many there are."""
    numbers = []
    for block in walk(widget.content.blocks(widget.state)):
        if isinstance(block, Timeline):
            runs = [(lane.opens, *run) for lane in block.lanes for run in lane.runs]
            numbers += [(rows.narrowed(between("frame", a, b + 1)), count) for rows, a, b, count, _ in runs]
        else:
            numbers += promises(block)
    for opens, count in numbers:
        assert len(widget.content.select(widget.state, Query(opens.table, opens.where))) == count, opens
    return len(numbers)


def test_the_sections_appear_only_with_their_data(report):
    def extra(each):
        return {"Attributes", "Tracks"} & set(each.widget().content.about.sections)

    assert extra(detviz.evaluate(*video({"yard": ["x.x"]}))) == {"Tracks"}
    assert extra(report) == {"Attributes"}


@pytest.mark.parametrize("scope", [None, ("weather", "night")])
def test_every_breakdown_opens_its_rows(report, scope):
    document, results = street()
    other = detviz.evaluate(document, results[::2], split_by=["weather", "altitude"])
    for result in (report, detviz.compare({"all": report, "half": other})):
        widget = result.widget(section="Attributes", scope=scope)
        blocks = widget.content.blocks(widget.state)
        (choice,) = next(block for block in blocks if isinstance(block, Controls)).controls
        assert choice.value == "occlusion"
        assert choice.choices == [
            "occlusion",
            "annotator",
            "depth",
            "weather",
            "altitude",
            "camera",
            "height",
        ]
        for name in choice.choices:
            widget.options = {"break_down_by": name}
            assert counted(widget) >= 8
            bars = next(block for block in widget.content.blocks(widget.state) if isinstance(block, Bars))
            shown = (report if scope is None else report.scope(*scope)).breakdown(name)
            assert list(bars.series[0].values) == shown["recall"].tolist()


def test_every_run_of_a_track_opens_its_frames():
    widget = detviz.evaluate(*video(SEQUENCES)).widget(section="Tracks")
    assert counted(widget) == 6 + 3 + 1 + 2 * 3 + 1  # the runs, the table's two counts, and the lead
    widget.options = {"sequence": "south"}
    assert counted(widget) == 1 + 2 + 1


def exported(result, path, **options):
    """The text of an exported file's data."""
    packed = re.search(r'<script id="data"[^>]*>(.*?)<', result.to_html(path, **options).read_text("utf-8"))[
        1
    ]
    return gzip.decompress(base64.b64decode(packed)).decode()


def test_an_export_holds_only_the_attributes_that_were_asked_for(tmp_path):
    document, results = street()
    for label in document["annotations"]:
        label["parts"] = ["door", "wheel"][: label["id"] % 3]
    report, path = detviz.evaluate(document, results), tmp_path / "report.html"
    for result in (report, detviz.compare({"all": report, "half": detviz.evaluate(document, results[::2])})):
        widget = result.widget(options={"break_down_by": "annotator"})
        assert not re.search("annotator|labeller|occlusion|altitude", exported(widget, path))
        text = exported(result, path, attributes=["occlusion", "altitude", "parts"])
        assert ("Recall by occlusion" in text, "Recall by altitude" in text) == (True, True)
        assert not re.search("annotator|labeller", text)
        widget.section = "Attributes"
        assert "labeller-1" in exported(widget, path)
    with pytest.raises(detviz.InputError, match="Did you mean 'occlusion'"):
        report.to_html(path, attributes=["oclusion"])
