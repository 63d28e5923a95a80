import json
import os
import shutil
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from itertools import count

import websocket

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


def launch_chromium(playwright):
    """The Chromium on PATH, or else Playwright's own. With neither, browser tests fail; they never skip."""
    found = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=found, args=QUIET)


@contextmanager
def running(line, **options):
    """A process that is asked to stop, and then made to. JupyterLab never stops if asked in mid-restart."""
    with subprocess.Popen(line, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


def once_started(process, look):
    """What `look` gives, as soon as it gives anything."""
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert process.poll() is None, f"{process.args} stopped."
        assert time.monotonic() < deadline, f"{process.args} did not start."
        time.sleep(0.1)
    return found


@contextmanager
def firefox(profile):
    """A tab of the Firefox on PATH. Playwright drives only its own build, so this speaks WebDriver BiDi."""
    program = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or "firefox"
    profile.mkdir()
    line = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]

    def server():
        with suppress(FileNotFoundError, ValueError):
            return json.loads((profile / "WebDriverBiDiServer.json").read_text())

    with running(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        address = f"ws://127.0.0.1:{once_started(process, server)['ws_port']}/session"
        with closing(websocket.create_connection(address, timeout=120, suppress_origin=True)) as socket:
            yield FirefoxTab(socket)


class FirefoxTab:
    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, count(), []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._context = self._ask("browsingContext.create", type="tab")["context"]
        self._ask(
            "browsingContext.setViewport", context=self._context, viewport={"width": 1280, "height": 720}
        )

    def open(self, url):
        self._ask("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self._context}
        reply = self._ask(
            "script.evaluate", expression=f"JSON.stringify({expression})", target=target, awaitPromise=False
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def wait_for(self, selector, text):
        deadline = time.monotonic() + 60
        texts = f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.textContent)"
        while not any(text in each for each in self.evaluate(texts)):
            assert time.monotonic() < deadline, f"No {text!r} in {self.evaluate(texts)}. {self.errors}"
            time.sleep(0.05)

    def drag(self, start, end):
        first, last = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, end))
        self._act(
            "pointer", first, {"type": "pointerDown", "button": 0}, last, {"type": "pointerUp", "button": 0}
        )

    def click(self, selector):
        box = self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect()")
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.drag(middle, middle)

    def press(self, key):
        self._act("key", {"type": "keyDown", "value": key}, {"type": "keyUp", "value": key})

    def _act(self, device, *actions):
        self._ask(
            "input.performActions",
            context=self._context,
            actions=[{"type": device, "id": device, "actions": actions}],
        )

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv()))["type"] == "event":
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]
