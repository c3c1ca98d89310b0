"""A report in Notebook 7, marimo and Firefox: its cards, a chart, crops and the viewer."""

import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec

import pytest
from playwright.sync_api import expect

import detviz
from tests.browser.firefox import Firefox
from tests.browser.jupyter import KERNEL_IS_IDLE, Notebook, Server, Tab, missing, wait_until
from tests.browser.test_report import COLOURS_ON_CANVAS, SETUP, card

MARIMO_APP = """
import marimo
app = marimo.App()

@app.cell
def _():
    import detviz
    demo = detviz.demo.load()
    detviz.evaluate(demo.ground_truth, demo.predictions["sim-owl"], images=demo.images)
    return
"""


@pytest.fixture(scope="module")
def report():
    demo = detviz.demo.load()
    return detviz.evaluate(demo.ground_truth, demo.predictions["sim-owl"], images=demo.images)


def explore(widget, report):
    expect(widget.root).to_be_visible(timeout=90_000)
    expect(card(widget.settle(), "mAP")).to_have_text(f"{report.summary['map']:.3f}")
    recall = report.at(confidence=0.7).summary["recall"]
    expect(card(widget.slide("Confidence", 0.7), "Recall")).to_have_text(f"{recall:.3f}")
    mark = widget.open("Confusion and errors").panel.locator(".mark[data-count]").first
    count = int(mark.get_attribute("data-count"))
    mark.click()
    assert widget.selected() == count
    widget.selection.locator(".tile").first.click()
    wait_until(lambda: widget.viewer.locator(".stage").first.evaluate(COLOURS_ON_CANVAS) > 1000)
    return count


def test_notebook_7(browser, report, tmp_path):
    if not find_spec("notebook"):
        pytest.skip("Notebook 7 is not installed")
    with (
        Server(tmp_path, "notebook") as server,
        Notebook(browser, server, [SETUP, "widget"], route="notebooks") as notebook,
    ):
        assert explore(notebook.widget(), report) == notebook.python("len(widget.selection)")
    assert notebook.problems == []


def test_marimo(browser, report, tmp_path, monkeypatch):
    if not find_spec("marimo"):
        pytest.skip("marimo is not installed")
    (tmp_path / "app.py").write_text(MARIMO_APP)
    monkeypatch.setenv("MARIMO_SKIP_UPDATE_CHECK", "1")
    for place in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(place, str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "marimo", "run", "app.py", "--headless", f"--port={port}"]

    def is_listening():
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server, Tab(browser) as tab:
        try:
            wait_until(is_listening)
            tab.page.goto(f"http://127.0.0.1:{port}")
            explore(tab.widget(), report)
            assert tab.problems == []
        finally:
            server.terminate()


def test_firefox_shows_a_notebook_and_an_export(server, report, tmp_path):
    executable = shutil.which("firefox-esr") or shutil.which("firefox") or missing("no Firefox found")

    def explore_in(firefox):
        assert (
            firefox.evaluate(f"{firefox.find('.card .value')}.textContent") == f"{report.summary['map']:.3f}"
        )
        firefox.click("#tab-3")
        firefox.find('.canvas[aria-busy="false"]')
        count = firefox.evaluate(f"{firefox.find('.mark[data-count]')}.dataset.count")
        firefox.click(".mark[data-count]")
        firefox.find(f'.selection h2[data-total="{count}"]')
        firefox.click(".selection .tile")
        wait_until(lambda: firefox.evaluate(f"({COLOURS_ON_CANVAS})({firefox.find('.stage')})") > 1000)
        assert firefox.problems == []

    with Firefox(executable, tmp_path) as firefox:
        firefox.goto(report.to_html(tmp_path / "report.html").as_uri())
        explore_in(firefox)

        firefox.goto(server.address_of(server.write_notebook([SETUP, "widget"])))
        wait_until(
            lambda: firefox.evaluate(f"{KERNEL_IS_IDLE} && !document.querySelector('#jupyterlab-splash')")
        )
        firefox.problems.clear()  # JupyterLab's own start-up is not under test
        firefox.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        explore_in(firefox)
        firefox.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
