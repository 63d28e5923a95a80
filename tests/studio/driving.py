"""Start a studio and use it as a person would."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from uuid import uuid4

import uvicorn
from playwright.sync_api import expect

from luckybox.analysis import Analysis
from luckybox.studio import serving
from luckybox.studio.protocol import Studio
from luckybox.studio.serving import make_app
from luckybox.studio.workspace import Workspace, existing_rules

PATIENCE = 60_000
expect.set_options(timeout=PATIENCE)


@contextmanager
def served(workspace, port=0):
    """The workspace's link, served from this process."""
    with serving.listen(port) as listener:
        app = make_app(workspace, "secret")
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token=secret"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def command(*arguments, cwd=None):
    """The link that `luckybox draw` prints. It is killed on the way out, with no chance to tidy up."""
    line = [sys.executable, "-m", "luckybox", "draw", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, cwd=cwd) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


class Driver:
    """Spots on the plot are shares of it, from its bottom left."""

    def __init__(self, page, root=None):
        self.page, self.root = page, root or page
        self.plot = self.root.get_by_test_id("plot")
        self.certificate = self.root.get_by_test_id("certificate")
        self.layers = self.root.get_by_test_id("layer")

    @classmethod
    def open(cls, page, url):
        page.goto(url)
        driver = cls(page)
        expect(driver.plot).to_be_visible()
        return driver

    def spot(self, x, y):
        area = self.plot.evaluate("plot => plot.querySelector('.area').getBoundingClientRect().toJSON()")
        return area["x"] + x * area["width"], area["y"] + (1 - y) * area["height"]

    def drag(self, start, end, release=True):
        self.page.mouse.move(*self.spot(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.spot(*end), steps=3)
        if release:
            self.page.mouse.up()

    def draw(self, start, end):
        self.drag(start, end)
        self.saved()

    def click(self, x, y):
        self.page.mouse.click(*self.spot(x, y))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.saved()

    def saved(self):
        expect(self.root.get_by_test_id("status")).to_have_class("status saved")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.root.get_by_label(name, exact=True)

    def tab(self, name):
        self.root.get_by_role("tab", name=name).click()

    def view(self, x, y):
        self.field("x column").select_option(x)
        self.field("y column").select_option(y)
        expect(self.plot.locator(".title")).to_have_text([x, y])

    def scale(self, axis, scale):
        def is_scene(response):
            return json.loads(response.request.post_data or "{}").get("kind") == "scene"

        with self.page.expect_response(is_scene) as reply:
            self.field(f"{axis} scale").select_option(scale)
        reply.value.finished()
        self.page.evaluate("new Promise(requestAnimationFrame)")


class Client:
    """Makes the page's requests, with no page."""

    def __init__(self, studio):
        self.studio = studio
        self.state = self.ask("hello")["state"]

    @classmethod
    def of(cls, data, path=None, **options):
        rules, path = existing_rules(path)
        return cls(Studio(Workspace(Analysis.begin(data, rules, **options), path)))

    def ask(self, kind, **fields):
        return self.studio.answer({"kind": kind, **fields})

    def edit(self, action, **fields):
        reply = self.ask(
            "edit", id=uuid4().hex, after=self.state["revision"], edit={"action": action, **fields}
        )
        self.state = reply.get("state", self.state)
        return reply

    def advice(self, topic, **fields):
        if topic == "views":
            return self.job("views", **fields)
        return self.job("ask", question={"topic": topic, **fields})

    def job(self, kind, **fields):
        job = uuid4().hex
        while "progress" in (reply := self.ask(kind, job=job, **fields)):
            pass
        return reply.get("result", reply)
