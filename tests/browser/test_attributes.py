"""Breaking results down by attribute, and following tracks, in JupyterLab and in an export."""

from pathlib import Path

from playwright.sync_api import expect

import detviz
from tests.analysis.streets import video

SETUP = f"""
import sys; sys.path.append({str(Path(__file__).parents[2])!r})
import detviz
from tests.analysis.streets import video
document, results = video({{"yard": ["xx...xxxxx.x", "  xxxx"]}})
for label in document["annotations"]:
    label["hidden"] = label["track_id"] == 0 and 2 <= label["bbox"][0] <= 4
widget = detviz.evaluate(document, results).widget()
widget
"""
RESET = "widget.selection = None"


def test_a_bar_and_the_gallery_give_the_objects_with_an_attribute(notebook):
    widget = notebook.widget().open("Attributes").choose("Break down by", "hidden")
    widget.panel.locator('.mark[aria-label^="True"]').first.click()
    assert widget.selected() == 3
    assert notebook.python("sorted(widget.selection['frame'])") == [2, 3, 4]
    notebook.run(RESET)
    widget.open("Explore predictions").choose("Attribute", "hidden: True")
    expect(widget.panel.locator(".tile")).to_have_count(3)


def test_a_run_opens_its_frames(notebook):
    widget = notebook.widget().open("Tracks").press("car 0, Frames 2–4: missed")
    assert widget.selected() == 3
    assert notebook.python("widget.selection['outcome'].tolist()") == ["fn"] * 3


def test_an_export_steps_through_frames_in_their_order(tab, tmp_path):
    report = detviz.evaluate(*video({"north": ["xxxxxxxxx.x"], "south": ["x"]}))
    tab.page.goto(report.to_html(tmp_path / "report.html").as_uri())
    widget = tab.widget().open("Tracks").press("car 0, Frame 9: missed")
    widget.selection.locator(".tile").first.click()
    for key, frame in ((".", 10), (".", 10), (",", 9), (",", 8)):
        widget.settle().viewer.press(key)
        expect(widget.viewer.get_by_role("heading")).to_have_text(f"north/{frame}.jpg")
