"""The revision widget in JupyterLab and as an exported file."""

import pytest
from playwright.sync_api import expect

from detviz.widgets.revision.content import SECTIONS
from tests.browser.jupyter import wait_until

SETUP = """
import json
import detviz
demo = detviz.demo.load()
truth = json.loads(demo.ground_truth.read_text())
sparse = truth | {"annotations": [a for n, a in enumerate(truth["annotations"]) if n % 5]}
options = {"images": demo.images, "split_by": "condition", "confidence": 0.5}
sides = [[detviz.evaluate(t, path, **options) for path in demo.predictions.values()] for t in (sparse, truth)]
revision = detviz.compare_revisions(*sides)
widget = revision.widget()
widget
"""
COUNTED = 'button[data-count]:not([data-count="0"])'


RESET = "widget.scope = widget.selection = None; widget.confidence = 0.5"


@pytest.mark.parametrize("section", SECTIONS)
def test_a_number_of_every_section_opens_its_rows(notebook, section):
    widget = notebook.widget().open(section)
    mark = widget.panel.locator(COUNTED).last
    count = int(mark.get_attribute("data-count"))
    mark.click()
    assert widget.selected() == count
    wait_until(lambda: notebook.python("len(widget.selection)") == count)
    expect(widget.selection.locator(".tile").first).to_be_visible()


def test_added_labels_open_before_and_after_within_the_scope(notebook):
    widget = notebook.widget().open("Label changes").choose("Scope", "condition: night")
    widget.panel.locator(".card", has_text="Added").click()
    added = notebook.python("revision.scope('condition', 'night').label_changes.index.tolist()")
    assert widget.selected() == len(added)
    wait_until(lambda: notebook.python("widget.selection.index.tolist()") == added)
    titles = widget.selection.locator(".tile").first.locator(".panel-title")
    expect(titles).to_have_text(["Original", "Revised"])


def test_the_confidence_moves_both_sides(notebook):
    widget = notebook.widget().open("Every metric").slide("Confidence", 0.8)
    old, new, _ = notebook.python("revision.at(confidence=0.8).summary.loc['fp'].astype(int).tolist()")
    cells = widget.panel.get_by_role("row").filter(has_text="False positive").get_by_role("cell")
    expect(cells).to_contain_text([f"{old:,}", f"{new:,}"])


def test_an_image_opens_both_ground_truths(notebook):
    widget = notebook.widget().open("Per-image changes")
    widget.press(notebook.python("revision.per_image['file_name'].iloc[0]"))
    expect(widget.viewer.locator(".panel-title")).to_have_text(["Original", "Revised"])
    notebook.page.keyboard.press("Escape")


def test_an_images_counts_open_its_own_labels(notebook):
    widget = notebook.widget().open("Per-image changes")
    image = notebook.python("revision.per_image.index[0]")
    widget.panel.locator("tbody tr").first.locator(COUNTED).first.click()
    changed = notebook.python(f"revision.label_changes.query('image_id == {image}').index.tolist()")
    assert widget.selected() == len(changed)
    wait_until(lambda: notebook.python("widget.selection.index.tolist()") == changed)


def test_an_export_has_every_section_and_scope(notebook, tab, tmp_path):
    path = tmp_path / "revision.html"
    notebook.run(f"revision.to_html({str(path)!r}, image_budget_mb=1)")
    tab.page.goto(path.as_uri())
    widget = tab.widget().settle().choose("Scope", "condition: fog")
    for section in SECTIONS:
        mark = widget.open(section).panel.locator(COUNTED).first
        count = int(mark.get_attribute("data-count"))
        mark.click()
        assert widget.selected() == count, section
