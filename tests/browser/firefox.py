"""Drives an installed Firefox through WebDriver BiDi, since Playwright drives only its own build."""

import json
import subprocess
from itertools import count

import websocket

from tests.browser.jupyter import wait_until

# With no name to look up, the browser reaches nothing but the test's own server.
PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}
WIDGET = "document.querySelector('.detviz')?.shadowRoot"


class Firefox:
    """One headless window. `problems` collects uncaught errors and console errors."""

    def __init__(self, executable, profile):
        lines = (
            f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items()
        )
        (profile / "user.js").write_text("\n".join(lines))
        self.problems, self._numbers = [], count()
        self._announced = profile / "WebDriverBiDiServer.json"
        self._command = [executable, "--headless", "--profile", profile, "--remote-debugging-port", "0"]

    def __enter__(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            server = json.loads(wait_until(lambda: self._announced.exists() and self._announced.read_text()))
            address = f"ws://127.0.0.1:{server['ws_port']}/session"
            self._socket = websocket.create_connection(address, timeout=120, suppress_origin=True)
            self._send("session.new", capabilities={})
            self._send("session.subscribe", events=["log.entryAdded"])
            self._tab = self._send("browsingContext.create", type="tab")["context"]
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, *_):
        self._socket.close()
        self._stop()

    def _stop(self):
        self._process.terminate()
        self._process.wait(30)

    def _send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            if message["params"]["level"] == "error":
                self.problems.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def _evaluate(self, expression):
        reply = self._send(
            "script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=True
        )
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return reply["result"]

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, expression):
        """The value of a JavaScript expression that gives a string, a number or a boolean; else None."""
        return self._evaluate(expression).get("value")

    def find(self, selector):
        """Waits for an element of the page's first widget, and returns an expression for it."""
        element = f"{WIDGET}?.querySelector({json.dumps(selector)})"
        wait_until(lambda: self.evaluate(f"!!{element}"))
        return element

    def click(self, selector):
        element = self.find(selector)
        self.evaluate(f"{element}.scrollIntoView({{ block: 'center' }})")
        origin = {"type": "element", "element": {"sharedId": self._evaluate(element)["sharedId"]}}
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self._send("input.performActions", context=self._tab, actions=[mouse])
