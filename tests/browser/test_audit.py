"""The audit widget in JupyterLab."""

from playwright.sync_api import expect

from tests.browser.jupyter import wait_until

SETUP = """
import detviz
audit = detviz.audit(detviz.demo.load_splits())
widget = audit.widget()
asked, region = set(), widget.content.pixels.region
widget.content.pixels.region = lambda image, *rest: asked.add(image) or region(image, *rest)
widget
"""
RESET = "widget.selection = None"


def test_a_leak_opens_beside_its_copy(notebook):
    widget = notebook.widget().open("Overview")
    widget.panel.locator(".card", has_text="Leaked").click()
    leaked = notebook.python("audit.leaks['file_name'].unique().tolist()")
    assert widget.selected() == len(leaked)
    wait_until(lambda: notebook.python("widget.selection['file_name'].tolist()") == leaked)
    widget.selection.locator(".tile").first.click()
    expect(widget.settle().viewer.locator(".picture")).to_have_count(2)
    assert notebook.python("set(audit.all_leaks.loc[0, ['image', 'other_image']]) <= asked")
