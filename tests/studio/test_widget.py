import json
import socket

import pytest
from playwright.sync_api import expect

import luckybox as lb
from tests.studio.driving import Driver
from tests.studio.notebooks import jupyterlab, run_cell, wait_for_kernel

CELLS = [
    "import luckybox as lb, numpy as np\n"
    "X = np.random.default_rng(0).random((2000, 2))\n"
    "first = lb.draw(X, target=X.min(axis=1) > 0.6)\nfirst",
    "second, heard = lb.draw(X, target=X[:, 0] > 0.5), []\n"
    "second.observe(lambda _: heard.append(len(second.multibox.boxes)), 'revision')\nsecond",
    "print('live', len(first.multibox.boxes), first.certificate.is_real, len(heard), heard[-1])",
]


def test_the_widget_opens_no_port_and_keeps_the_table_out_of_its_state(frame, path, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    frame["kind"] += " from the table"
    lb.Multibox.from_sql("CASE WHEN a > 7 AND b > 6 THEN 'bad' ELSE 'fine' END").save(path)
    widget = lb.draw(frame, target="y", rules=path)
    state = json.dumps(widget.get_state())
    assert len(state) < 1e6
    assert "p from the table" not in state
    assert widget.multibox == lb.Multibox.load(path)
    assert widget.certificate.is_real
    widget.close()


def test_a_changed_table_spends_a_seal_only_on_request(frame, path):
    lb.draw(frame, "y", rules=path, seal=0.2).close()
    closed = path.read_text()
    with pytest.raises(lb.InputError, match="drop_seal"):
        lb.draw(frame[1:], "y", rules=path)
    assert path.read_text() == closed
    lb.draw(frame[1:], "y", rules=path, drop_seal=True).close()
    assert lb.Multibox.load(path).origin.seal.opened


def ask(widget, kind, **fields):
    """The widget's reply to a request from its page."""
    sent = []
    widget.send = sent.append
    widget._on_request(widget, {"id": "request", "request": {"kind": kind, **fields}}, [])
    return sent[0]["reply"]


def paste(widget, sql):
    revision = ask(widget, "hello")["state"]["revision"]
    return ask(widget, "edit", id=sql, after=revision, edit={"action": "paste", "sql": sql})


def test_two_widgets_on_one_file_follow_it(frame, path):
    first, second = (lb.draw(frame, "y", rules=path) for _ in range(2))
    told = []
    first.send = told.append
    paste(second, "a > 7")
    assert told == [{"changed": True}]
    assert first.multibox == second.multibox == lb.Multibox.load(path)
    assert len(first.certificate.boxes) == 1


def test_derived_columns_are_on_offer_and_survive_a_paste(frame):
    widget = lb.draw(frame, "y", derive={"total": "a + b"})
    state = paste(widget, "TOTAL > 15 AND a / b > 1")["state"]
    assert [each["name"] for each in state["columns"] if each.get("formula")] == ["total", "a / b"]
    assert widget.certificate.boxes[0].rows == ((frame.a + frame.b > 15) & (frame.a > frame.b)).sum()


def test_a_drawing_is_offered_back_only_where_it_fits_and_has_seen_no_sealed_row(frame):
    frame = frame.rename(columns={"y": "offered"})
    paste(lb.draw(frame, "offered"), "a > 7")

    def offer(table, target="offered", **options):
        return ask(lb.draw(table, target, **options), "hello")["earlier"]

    assert offer(frame.assign(more=1)[1:])["boxes"] == 1
    assert offer(frame.drop(columns="a")) is None
    assert offer(frame, "kind") is None
    assert offer(frame, seal=0.2) is None


def test_a_busy_kernel_a_rerun_and_a_restart_lose_nothing(browser, tmp_path):
    # The cell goes on after showing the widget, until this test lets it finish.
    source = CELLS[0].removesuffix("first") + (
        "display(first)\nimport os, time\nwhile not os.path.exists('go'): time.sleep(0.1)"
    )
    clipboard = ["clipboard-read", "clipboard-write"]
    with (
        browser.new_context(viewport={"width": 1400, "height": 1300}, permissions=clipboard) as context,
        jupyterlab(page := context.new_page(), tmp_path, [source]) as cells,
    ):
        studio = Driver(page, cells.first)
        run_cell(studio.root)
        expect(studio.root.get_by_text("The kernel is busy")).to_be_visible()
        (tmp_path / "go").touch()
        expect(studio.plot).to_be_visible()
        studio.draw((0.6, 0.6), (1.02, 1.02))

        run_cell(studio.root)
        studio.button("Restore").click()
        expect(studio.certificate).to_contain_text("Real:")
        studio.tab("SQL")
        expect(studio.root.get_by_test_id("sql")).to_contain_text("WHEN")

        page.locator(
            "[data-command='notebook:restart-kernel'], [data-command='kernelmenu:restart']"
        ).first.click()
        page.locator(".jp-Dialog .jp-mod-accept").click()
        expect(studio.root.get_by_role("alert")).to_contain_text("Disconnected")
        studio.drag((0.1, 0.1), (0.3, 0.3))
        expect(studio.root.get_by_test_id("status")).to_have_text("1 not saved yet")
        studio.button("Copy SQL").click()
        expect(studio.root.get_by_role("status")).to_contain_text("without the latest edits")
        copied = page.wait_for_function("navigator.clipboard.readText()").json_value()
        studio.tab("SQL")
        assert copied == studio.root.get_by_test_id("sql").text_content()
        assert copied.count(">= 0.6") == 2

        wait_for_kernel(page)
        run_cell(studio.root)
        expect(studio.root.get_by_test_id("status")).to_have_class("status saved")


def test_two_widgets_work_in_jupyterlab_and_leave_the_cells_alone(browser, tmp_path):
    with browser.new_context(viewport={"width": 1400, "height": 2200}) as context:
        page, hosts = context.new_page(), set()
        page.on(
            "request", lambda request: request.url.startswith("http") and hosts.add(request.url.split("/")[2])
        )
        with jupyterlab(page, tmp_path, CELLS) as cells:
            first, second = Driver(page, cells.nth(0)), Driver(page, cells.nth(1))
            for studio in (first, second):
                run_cell(studio.root)
                expect(studio.plot).to_be_visible()

            first.draw((0.6, 0.6), (1.02, 1.02))
            expect(first.certificate).to_contain_text("Real:")
            second.click(0.1, 0.1)
            titles = second.plot.locator(".title").all_text_contents()
            second.press("b", "b", "b", "x", "Control+z", "a", "d", "d")
            expect(second.layers).to_have_count(2)
            expect(second.plot.locator(".title")).to_have_text(titles[::-1])

            expect(cells.locator(".cm-content")).to_have_text([cell.replace("\n", "") for cell in CELLS])
            run_cell(cells.nth(2))
            expect(cells.nth(2).locator(".jp-OutputArea")).to_contain_text("live 1 True 4 2")
            assert len(hosts) == 1
