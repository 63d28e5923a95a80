import json
import socket

import pytest
from playwright.sync_api import expect

import luckybox as lb
from tests.studio.driving import Driver
from tests.studio.notebooks import jupyterlab, run_cell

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
