"""Long work, a cell that runs again, and a kernel that goes away."""

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import wait_until

SETUP = """
import gc, threading, detviz
from detviz.analysis.comparison import bootstrap
demo = detviz.demo.load()
reports = [detviz.evaluate(demo.ground_truth, path, images=demo.images) for path in demo.predictions.values()]

# Each resample waits for a permit, so the test decides how far the work has come.
permits, drawn = threading.Semaphore(0), []
def draw(units, seed, number, original=bootstrap.draw):
    permits.acquire(timeout=60)
    drawn.append(number)
    return original(units, seed, number)
bootstrap.draw = draw
comparison = detviz.compare(reports)
widget = comparison.widget()
widget
"""
LIVE_REPORTS = "(gc.collect(), sum(type(one).__name__ == 'ReportWidget' for one in gc.get_objects()))[1]"


@pytest.fixture(scope="module")
def notebook(open_notebook):
    return open_notebook(SETUP, "reports[0]")


def test_resampling_shows_its_progress_answers_meanwhile_and_can_be_cancelled(notebook):
    widget = notebook.widget()
    running = widget.root.locator(".running")
    expect(running).to_contain_text("0 of 1,000", timeout=90_000)
    notebook.run("permits.release(300)")
    expect(running).to_contain_text("300 of 1,000")

    number = widget.panel.locator("[data-count]").first
    count = number.get_attribute("data-count")
    number.click()
    expect(widget.selection.locator("h2")).to_have_attribute("data-total", count)
    notebook.page.keyboard.press("Escape")

    running.get_by_role("button", name="Cancel").click()
    wait_until(
        lambda: notebook.python("all(job._cancelled.is_set() for job in widget.answerer._jobs.values())")
    )
    notebook.run("permits.release(5000)")
    expect(widget.settle().panel).to_contain_text("was cancelled")
    assert notebook.python("len(drawn)") < 320

    widget.panel.get_by_role("button", name="Resume").first.click()
    expect(widget.panel).to_contain_text(notebook.python("comparison.verdict().lead"))
    assert 1000 <= notebook.python("len(drawn)") <= 1008  # only those under way were drawn again


def test_running_a_cell_again_frees_the_widget_that_it_showed(notebook):
    notebook.widget(1).settle()
    notebook.page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 1")
    for _ in range(2):
        notebook.command("notebook:run-cell")
        notebook.widget(1).settle()
    assert notebook.python(LIVE_REPORTS) == 1
    assert notebook.widget(1).open("Outcome counts").panel.inner_text()


def test_after_the_kernel_ends_it_says_to_run_the_cell_again(notebook):
    widget = notebook.widget(1).open("Suspected annotation issues")
    widget.panel.locator(".tile").first.click()
    widget.settle()
    notebook.run("import ipywidgets; ipywidgets.Widget._handle_custom_msg = lambda *_: None")
    notebook.page.keyboard.press("r")
    expect(widget.viewer).to_contain_text("Saving…")
    notebook.restart_kernel()
    for each in (widget, notebook.widget(0)):
        expect(each.root.locator(".activity")).to_have_text(
            "The kernel has stopped or restarted. Run the cell again."
        )
    expect(widget.viewer).to_contain_text("Not saved")
    widget.root.get_by_role("slider", name="Confidence").fill("0.9")
    expect(widget.panel).to_contain_text("This needs the kernel")
