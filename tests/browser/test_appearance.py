"""Measuring appearance with the widget's button, and reading it in an export."""

from pathlib import Path

from playwright.sync_api import expect

from tests.appearance.yards import colour, yards

SETUP = f"""
import sys; sys.path.append({str(Path(__file__).parents[2])!r})
from tests.appearance.yards import yards
widget = yards(spoil="sharpness").widget()
widget
"""


def test_the_button_names_the_cause_and_its_misses_open(running):
    running.run("review = widget.review")
    widget = running.widget().settle().press("Measure appearance")
    expect(widget.panel).to_contain_text("By appearance, it is weakest on")
    misses = running.python("int(widget.report.weak_slices()['fn'][0])")
    widget.settle().press(f"{misses} misses")
    assert widget.selected() == misses
    assert running.python("bool(widget.selection['image_sharpness'].max() < 0.5)")
    running.run("widget.selection = None; widget.confidence = 0.3")
    widget.open("Overview")
    expect(widget.panel).to_contain_text("blurred")
    expect(widget.panel).not_to_contain_text("Measure appearance")


def test_an_export_keeps_it(tab, tmp_path):
    report = yards(spoil="noise", weak_colour="blue").with_appearance(colour)
    tab.page.goto(report.to_html(tmp_path / "report.html", image_budget_mb=0).as_uri())
    widget = tab.widget().open("Appearance")
    expect(widget.panel).to_contain_text(report.weak_slices()["slice"][0])
    misses = report.failure_modes()["fn"][0]
    widget.panel.get_by_role("button", name=f"{misses} misses").last.click()
    assert widget.selected() == misses
