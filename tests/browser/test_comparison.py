"""The comparison widget in JupyterLab and as an exported file."""

import pytest
from playwright.sync_api import expect

from detviz.widgets.comparison.content import SECTIONS
from tests.browser.jupyter import wait_until

SETUP = """
import detviz
demo = detviz.demo.load()
reports = [
    detviz.evaluate(demo.ground_truth, path, images=demo.images, split_by="condition")
    for path in reversed(demo.predictions.values())
]
comparison = detviz.compare(reports)
widget = comparison.widget()
widget
"""
RESET = "widget.scope = widget.selection = None; widget.options = {}; widget.confidence = 'auto'"
COUNTED = "button[data-count]"


def selected_in_python(notebook, count):
    return wait_until(lambda: notebook.python("len(widget.selection)") == count)


@pytest.mark.parametrize("section", SECTIONS)
def test_a_number_of_every_section_opens_its_rows(notebook, section):
    widget = notebook.widget().open(section)
    mark = widget.panel.locator(f'{COUNTED}:not([data-count="0"])').last
    count = int(mark.get_attribute("data-count"))
    mark.click()
    assert widget.selected() == count
    assert selected_in_python(notebook, count)
    expect(widget.selection.locator(".tile").first).to_be_visible()


def test_the_winner_follows_the_scope(notebook):
    widget = notebook.widget().open("Overview")
    expect(widget.panel).to_contain_text("sim-hawk wins")
    expect(widget.panel).to_contain_text("Where condition is night, sim-hawk reliably loses to sim-owl")
    widget.choose("Scope", "condition: night")
    expect(widget.panel).to_contain_text("sim-owl wins")
    wait_until(lambda: notebook.python("widget.comparison.winner.model") == "sim-owl")


def test_one_confidence_for_all_and_back(notebook):
    widget = notebook.widget().open("Outcome counts").slide("Confidence", 0.8)
    expect(widget.panel).to_contain_text(
        f"{notebook.python('comparison.at(confidence=0.8).ranking.tp.max()'):,} true positives"
    )
    widget.press("Best F1")
    wait_until(lambda: notebook.python("widget.confidence") == "auto")


def test_an_image_opens_the_truth_beside_every_model(notebook):
    widget = notebook.widget().open("Per-image comparison")
    widget.press(notebook.python("comparison.per_image['file_name'].iloc[0]"))
    expect(widget.viewer.locator(".panel-title")).to_have_text(
        ["Ground truth", "sim-hawk", "sim-owl", "sim-mole"]
    )
    notebook.page.keyboard.press("Escape")


def test_any_two_models_show_what_broke_side_by_side(notebook):
    widget = notebook.widget().open("Fixed and broken").choose("to", "sim-mole")
    widget.panel.locator(".card", has_text="Broken").click()
    broken = notebook.python(
        "comparison.changes('sim-owl', 'sim-mole').query('change == \"broken\"').x1.tolist()"
    )
    assert widget.selected() == len(broken)
    assert selected_in_python(notebook, len(broken))
    assert notebook.python("widget.selection.x1.tolist()") == broken
    expect(widget.selection.locator(".tile").first.locator(".panel-title")).to_have_text(
        ["sim-owl", "sim-mole"]
    )


def test_an_export_has_every_section_scope_and_pair(notebook, tab, tmp_path):
    path = tmp_path / "comparison.html"
    notebook.run(f"comparison.to_html({str(path)!r}, image_budget_mb=1)")
    tab.page.goto(path.as_uri())
    widget = tab.widget()
    assert widget.sections() == list(SECTIONS)
    widget.choose("Scope", "condition: fog")
    for section in SECTIONS:
        mark = widget.open(section).panel.locator(f'{COUNTED}:not([data-count="0"])').first
        count = int(mark.get_attribute("data-count"))
        mark.click()
        assert widget.selected() == count, section
    widget.open("Fixed and broken").choose("From", "sim-mole").panel.locator(
        ".card", has_text="Fixed"
    ).click()
    changes = "comparison.scope('condition', 'fog').changes('sim-mole', 'sim-hawk')"
    assert widget.selected() == notebook.python(f"({changes}.change == 'fixed').sum()")
