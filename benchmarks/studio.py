"""The studio in a real browser, as a page and as a widget in JupyterLab.

Times are medians. "Python" is the time to answer the request, with no guess at a new box's label. "On screen"
runs from the user's action to the frame that shows its result, while the gallery is ranked as in real use.
"""

import json
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.common import arguments_parser, best_time, duration, print_table
from benchmarks.shapes import AN_AMOUNT, SHAPES, analysis_of
from luckybox.studio.protocol import Studio
from luckybox.studio.workspace import Workspace
from tests.browsers import launch_chromium
from tests.studio.driving import Client, Driver, served
from tests.studio.notebooks import jupyterlab, run_cell

TABLES = [*SHAPES, AN_AMOUNT]
REPEATS = 5
VIEWS = [f"x{j}" for j in range(6, 6 + 2 * REPEATS)]
LONG_WAIT = 600_000

CELL = """import sys; sys.path.insert(0, {root!r})
from benchmarks.shapes import analysis_of
from luckybox.studio.widget import StudioWidget, Workspace
StudioWidget(Workspace(analysis_of({shape!r}, {n_rows})))"""

# Starts a clock at an event, and stops it at the first frame after a change that leaves `isDone` true.
STOPWATCH = """(plot, [type, selector, text]) => {
  const root = plot.closest(".lb");
  const isDone = () => root.querySelector(selector)?.textContent.startsWith(text);
  window.elapsed = new Promise((resolve) => root.addEventListener(type, () => {
    const start = performance.now();
    const observer = new MutationObserver(() => {
      if (!isDone()) return;
      observer.disconnect();
      requestAnimationFrame(() => resolve((performance.now() - start) / 1000));
    });
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  }, { once: true, capture: true }));
}"""

# The real mouse holds the button down. Moving it takes a round trip a step, so the page makes the moves.
FRAME_RATE = """async (plot, [x, y]) => {
  const nextFrame = () => new Promise(requestAnimationFrame);
  const counts = new Set();
  const start = await nextFrame();
  let end = start;
  for (let i = 0; i < 60; i++) {
    const move = { clientX: x + 4 * i, clientY: y - 2 * i, altKey: true };
    plot.dispatchEvent(new PointerEvent("pointermove", move));
    counts.add(plot.querySelector("[data-testid=running-count]").textContent);
    end = await nextFrame();
  }
  if (counts.size < 20) throw new Error("The running count did not follow the drag.");
  return 60000 / (end - start);
}"""


def in_python(shape: str, n_rows: int, folder: Path) -> list[str]:
    analysis = analysis_of(shape, n_rows)
    start = time.perf_counter()
    client = Client(Studio(Workspace(analysis, folder / "python.json")))
    opening, times, sizes = time.perf_counter() - start, defaultdict(list), []

    def timed(name: str, request: Any, *arguments: Any, **fields: Any) -> None:
        start = time.perf_counter()
        reply = request(*arguments, **fields)
        sizes.append(len(json.dumps(reply)))
        times[name].append(time.perf_counter() - start)
        assert "error" not in reply, reply

    def add(name: str, i: int) -> None:
        edges = [(">=", 0.1 + i / 100), ("<=", 0.6)]
        conditions = [{"column": x, "op": op, "value": edge} for x in ("x0", "x1") for op, edge in edges]
        timed(name, client.edit, "add", layer=f"{name} {i}", conditions=conditions)

    for i in range(REPEATS):
        add("edit", i)
        timed("view", client.ask, "scene", view={"x": VIEWS[2 * i], "y": VIEWS[2 * i + 1]})
    for job in range(REPEATS):
        search = {"job": str(job), "question": {"topic": "list"}}
        while client.ask("ask", **search).get("progress", 0) is None:
            pass
        add("edit while searching", REPEATS + job)
        while "progress" in client.ask("ask", **search):
            pass
    medians = [duration(median(times[name])) for name in ("edit", "edit while searching", "view")]
    medians.append(duration(best_time(lambda: client.job("report")["text"], repeats=2)))
    return [shape, f"{analysis.visible.n_rows:,}", duration(opening), *medians, f"{max(sizes) / 1e6:.2f} MB"]


def on_screen(studio: Driver) -> list[str]:
    page, rates, releases, views = studio.page, [], [], []
    expect(studio.plot).to_be_visible(timeout=LONG_WAIT)
    expect(studio.root.locator(".gallery")).to_have_attribute("aria-busy", "false", timeout=LONG_WAIT)
    studio.plot.scroll_into_view_if_needed()
    for i in range(REPEATS):
        studio.drag((0.1 + i / 50, 0.1), (0.3, 0.3), release=False)
        rates.append(studio.plot.evaluate(FRAME_RATE, studio.spot(0.3, 0.3)))
        studio.plot.evaluate(STOPWATCH, ["pointerup", ".layer.selected .figures", ""])
        page.mouse.up()
        releases.append(page.evaluate("elapsed"))
        studio.press("Escape")
        studio.plot.evaluate(STOPWATCH, ["change", ".title", VIEWS[i]])
        studio.field("x column").select_option(VIEWS[i])
        views.append(page.evaluate("elapsed"))
    return [f"{median(rates):.0f}", duration(median(releases)), duration(median(views))]


def as_page(page: Page, shape: str, n_rows: int, folder: Path) -> list[str]:
    with served(Workspace(analysis_of(shape, n_rows), folder / "page.json")) as url:
        return on_screen(Driver.open(page, url))


def as_widget(page: Page, shape: str, n_rows: int, folder: Path) -> list[str]:
    source = CELL.format(root=str(Path(__file__).parents[1]), shape=shape, n_rows=n_rows)
    with jupyterlab(page, folder, [source]) as cells:
        run_cell(cells.first)
        return on_screen(Driver(page, cells.first))


def main(argv: list[str] | None = None) -> None:
    parser = arguments_parser(__doc__)
    parser.add_argument("--shape", choices=TABLES, action="append", help="only these shapes")
    options = parser.parse_args(argv)
    cases = [("20 columns", 10_000), ("20 columns", 10_000_000), *((shape, 1_000_000) for shape in TABLES)]
    cases = [case for case in cases if case[0] in (options.shape or TABLES)]
    quick = [(shape, 100_000) for shape in options.shape or ["20 columns", AN_AMOUNT]]
    python_rows, screen_rows = [], []
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for shape, n_rows in quick if options.quick else cases:
            with tempfile.TemporaryDirectory() as folder:
                python_rows.append(in_python(shape, n_rows, Path(folder)))
                for door, measure in (("page", as_page), ("widget", as_widget)):
                    with browser.new_context(viewport={"width": 1400, "height": 1000}) as context:
                        figures = measure(context.new_page(), shape, n_rows, Path(folder))
                    screen_rows.append([*python_rows[-1][:2], door, *figures])
    timings = ["Open", "Edit to certificate, saved", "The same, during a search", "Two new columns", "Report"]
    print_table("The studio: Python", ["Table", "Rows", *timings, "Largest reply"], python_rows)
    timings = ["Frames a second, dragging", "Release to certificate", "One new column"]
    print_table("The studio: on screen", ["Table", "Rows", "In", *timings], screen_rows)


if __name__ == "__main__":
    main()
