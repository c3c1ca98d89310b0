"""Drives a real JupyterLab: click in the page, then ask the kernel."""

import ast
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlparse

import nbformat
import pytest
from playwright.sync_api import expect

SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
LAB = "lab/workspaces/{name}/tree"
KERNEL_IS_IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
# anywidget logs this on a busy machine, and js/src/reconnect.ts recovers from it.
TIMED_OUT = "[anywidget] Failed to initialize model."
EVALUATE = """async (expression) => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    const request = { code: expression.code, silent: true, user_expressions: { value: expression.value } };
    return (await kernel.requestExecute(request).done).content;
}"""

DELAY_CALLS = """
import ipywidgets as _widgets, pathlib as _pathlib, time as _time
def _delayed(*arguments, _handle=_widgets.Widget._handle_custom_msg):
    _time.sleep({seconds})
    while _pathlib.Path({hold!r}).exists():
        _time.sleep(0.01)
    _handle(*arguments)
_widgets.Widget._handle_custom_msg = _delayed
"""
RESTORE_CALLS = "_widgets.Widget._handle_custom_msg = _delayed.__kwdefaults__['_handle']"


def missing(reason):
    """Skips a test that lacks its browser, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


class Server:
    """A Jupyter server on a free loopback port, with its own settings and files."""

    def __init__(self, folder, app="jupyterlab"):
        self.folder, self.token = folder, secrets.token_hex()
        for plugin, values in SETTINGS.items():
            path = folder / "settings" / f"{plugin}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        places = {"JUPYTER_RUNTIME_DIR": "runtime", "JUPYTER_CONFIG_DIR": "config", "IPYTHONDIR": "ipython"}
        places |= {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "workspaces"}
        places |= {"DETVIZ_JOURNALS": "journals"}
        options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
        options += [f"--IdentityProvider.token={self.token}", "--LabApp.extension_manager=readonly"]
        with (folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", app, *options],
                cwd=folder,
                env=os.environ | {name: str(folder / place) for name, place in places.items()},
                stdout=log,
                stderr=log,
            )
        info = wait_until(lambda: "".join(p.read_text() for p in folder.glob("runtime/jpserver-*.json")))
        self.url = json.loads(info)["url"]

    def write_notebook(self, cells):
        path = self.folder / f"{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
        notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, path)
        return path

    def address_of(self, path, route=LAB):
        return f"{self.url}{route.format(name=path.stem)}/{path.name}?token={self.token}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)


class Tab:
    """A browser page that records uncaught errors, console errors and requests that leave the machine."""

    def __init__(self, browser, *, width=1100, height=900, dark=False, scale=1):
        self.context = browser.new_context(
            viewport={"width": width, "height": height},
            color_scheme="dark" if dark else "light",
            device_scale_factor=scale,
        )
        self.page = self.context.new_page()
        self.problems, self.expected = [], None
        self.page.on("pageerror", lambda error: self._note(error.stack or error.message))
        self.page.on("console", lambda said: said.type == "error" and self._note(said.text))
        self.page.on("request", self._check_request)

    def _note(self, error):
        if TIMED_OUT not in error and (self.expected is None or self.expected not in error):
            self.problems.append(error)

    def _check_request(self, request):
        address = urlparse(request.url)
        if address.scheme in ("http", "https") and address.hostname != "127.0.0.1":
            self.problems.append(f"outside request: {request.url}")

    def widget(self, position=0):
        return Widget(self.page.locator(".detviz").nth(position))

    def close(self):
        self.context.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Notebook(Tab):
    def __init__(self, browser, server, cells, *, dark=False, route=LAB, **options):
        super().__init__(browser, dark=dark, **options)
        self.server, self.path = server, server.write_notebook(cells)
        self.page.goto(server.address_of(self.path, route), timeout=120_000)
        self.wait_for_kernel()
        self.page.evaluate("jupyterapp.shell.collapseLeft()")
        if dark:
            self.command("apputils:change-theme", theme="JupyterLab Dark")
            expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)
        self.problems.clear()  # JupyterLab's own start-up is not under test
        self.command("notebook:run-all-cells")

    def wait_for_kernel(self):
        self.page.wait_for_function(KERNEL_IS_IDLE, timeout=120_000)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def command(self, name, **arguments):
        self.page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])

    def python(self, expression="None", *, after=""):
        """Run the statements `after`, then return the value of an expression that JSON can carry."""
        dumped = f"__import__('json').dumps({expression}, default=lambda value: value.tolist())"
        reply = self.page.evaluate(EVALUATE, {"code": after, "value": dumped})
        answer = reply["user_expressions"]["value"] if reply["status"] == "ok" else reply
        assert answer["status"] == "ok", f"{answer['ename']}: {answer['evalue']}"
        return json.loads(ast.literal_eval(answer["data"]["text/plain"]))

    def run(self, statements):
        self.python(after=statements)

    @contextmanager
    def slow_kernel(self, seconds=0.4):
        """Within the block, the kernel takes this much longer over each batch of a widget's calls."""
        self.run(DELAY_CALLS.format(seconds=seconds, hold=str(self.path.with_suffix(".hold"))))
        try:
            yield
        finally:
            self.run(RESTORE_CALLS)

    @contextmanager
    def stalled_kernel(self):
        """The kernel answers no widget until the block ends. Do not ask it for `python` meanwhile."""
        hold = self.path.with_suffix(".hold")
        with self.slow_kernel(0):
            hold.touch()
            try:
                yield
            finally:
                hold.unlink()

    def restart_kernel(self):
        self.page.evaluate(
            "async () => { await jupyterapp.shell.currentWidget.sessionContext.restartKernel() }"
        )
        self.wait_for_kernel()

    def close(self):
        found = list(self.problems)
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        super().close()
        self.problems = found


class Widget:
    """One detviz widget in a page."""

    def __init__(self, root):
        self.root = root
        self.panel = root.get_by_role("tabpanel", include_hidden=True)
        self.selection = root.locator(".selection")
        self.viewer = root.get_by_role("dialog", name="Viewer")

    def settle(self):
        """Wait until everything asked for has arrived and is painted."""
        expect(self.root.locator(".shell")).to_be_visible()
        for _ in range(2):  # one answer may lead to further calls a frame later
            self.root.evaluate(
                "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
            )
            expect(
                self.root.locator('[aria-busy="true"], .stale, .activity:not(.idle), .waiting')
            ).to_have_count(0)
        expect(self.root.get_by_role("alert")).to_have_count(0)
        return self

    def sections(self):
        return self.settle().root.get_by_role("tab").all_inner_texts()

    def open(self, section):
        self.root.get_by_role("tab", name=section, exact=True).click()
        expect(self.panel).to_have_attribute("aria-label", section)
        return self.settle()

    def choose(self, label, option):
        self.root.get_by_label(label, exact=True).select_option(label=option)
        return self.settle()

    def slide(self, label, value):
        self.root.get_by_role("slider", name=label).fill(str(value))
        return self.settle()

    def press(self, name):
        self.root.get_by_role("button", name=name, exact=True).last.click()
        return self.settle()

    def selected(self):
        """How many rows the open selection says it has."""
        return int(self.settle().selection.locator("h2").get_attribute("data-total"))

    def count_tiles(self):
        """Scroll through the open selection, and count the distinct tiles that appear."""
        scroller, seen = self.selection.locator(".scroll"), set()
        while True:
            tiles = self.settle().selection.locator(".tile")
            seen |= set(tiles.evaluate_all("tiles => tiles.map(tile => tile.style.left + tile.style.top)"))
            if not scroller.evaluate(
                "s => { const at = s.scrollTop; s.scrollTop += s.clientHeight; return s.scrollTop > at }"
            ):
                return len(seen)
