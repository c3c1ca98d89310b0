"""One real JupyterLab and one headless Chromium for all browser tests."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.jupyter import Notebook, Server, Tab, missing

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    names = (os.environ.get("DETVIZ_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, (*names, playwright.chromium.executable_path))), None)
        if path is None:
            missing("no Chromium found: install it, or run `uv run playwright install chromium`")
        launched = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield launched
        launched.close()


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("jupyter")) as running:
        yield running


@pytest.fixture
def tab(browser):
    """A blank page, for exported files. It must end without a console error or an outside request."""
    with Tab(browser) as opened:
        yield opened
    assert opened.problems == []


@pytest.fixture(scope="module")
def open_notebook(browser, server):
    """Opens a notebook of these cells and runs them. It lasts for the module, as starting one is slow."""
    notebooks = []
    shutil.rmtree(server.folder / "journals", ignore_errors=True)  # another module's edits of the demo

    def start(*cells, **options):
        notebooks.append(Notebook(browser, server, cells, **options))
        return notebooks[-1]

    yield start
    for notebook in notebooks:
        notebook.close()
    assert [problem for notebook in notebooks for problem in notebook.problems] == []


@pytest.fixture(scope="module")
def running(open_notebook, request):
    """The notebook of a test module's `SETUP`, which ends in a widget."""
    return open_notebook(request.module.SETUP)


@pytest.fixture
def notebook(running, request):
    """That notebook, put back to its start by the module's `RESET`."""
    running.widget().settle()
    running.run(request.module.RESET)
    return running
