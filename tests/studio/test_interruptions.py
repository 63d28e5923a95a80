"""Kills, lost connections and second tabs lose no edit."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from luckybox import Multibox
from tests.studio.driving import Client, Driver, command, served


def n_boxes(path):
    return len(Multibox.load(path).boxes)


def test_a_killed_command_reopens_where_it_was(page, path):
    with command("--rules", path, "--port", 0) as url:
        page.goto(url)
        studio = Driver(page)
        # A first drag needs nothing before it: no click, and no wait but for the plot to be there.
        area, before = studio.plot.bounding_box(), studio.certificate.text_content()
        page.mouse.move(area["x"] + 0.3 * area["width"], area["y"] + 0.3 * area["height"])
        page.mouse.down()
        page.mouse.move(area["x"] + 0.6 * area["width"], area["y"] + 0.6 * area["height"])
        page.mouse.up()
        expect(studio.certificate).not_to_have_text(before)
        assert n_boxes(path) == 1
        with page.expect_response(
            lambda reply: '"keep view"' in (body := reply.request.post_data or "") and "hour" in body
        ):
            studio.view("amount", "hour")
        page.reload()
        expect(studio.layers).to_have_count(1)
        expect(studio.plot).to_be_visible()

    studio.drag((0.7, 0.7), (0.9, 0.9))
    expect(page.get_by_role("alert")).to_contain_text("Connection lost")
    with command("--rules", path, "--port", urlsplit(url).port) as url:
        again = Driver.open(page.context.new_page(), url)
        expect(again.layers).to_have_count(2)
        expect(again.plot.locator(".title")).to_have_text(["amount", "hour"])
        studio.saved()
        expect(page.get_by_role("alert")).to_have_count(0)
        assert n_boxes(path) == 2
        again.press("Control+z", "Control+z")
        assert n_boxes(path) == 0


def test_edits_made_with_no_connection_are_saved_when_it_returns(studio, path):
    studio.page.context.set_offline(True)
    studio.drag((0.1, 0.1), (0.3, 0.3))
    studio.drag((0.7, 0.6), (0.9, 0.9))
    studio.page.keyboard.press("Delete")
    expect(studio.page.get_by_test_id("status")).to_have_text("3 not saved yet")
    expect(studio.page.get_by_test_id("box")).to_have_count(1)
    studio.page.context.set_offline(False)
    studio.saved()
    assert n_boxes(path) == 1
    studio.press("Control+z")
    assert n_boxes(path) == 2


def test_two_tabs_never_overwrite_each_other_silently(studio, path):
    other = Driver.open(studio.page.context.new_page(), studio.page.url)
    studio.draw((0.7, 0.6), (1.02, 1.02))
    other.layers.locator(".summary").click()

    other.page.route("**/api", lambda route: route.abort())
    expect(other.page.get_by_role("alert")).to_contain_text("Connection lost")
    studio.press("c")
    other.drag((0.1, 0.1), (0.3, 0.3))
    other.page.keyboard.press("[")
    other.page.keyboard.press("Delete")
    other.page.unroute("**/api")
    expect(other.page.get_by_text("changed elsewhere")).to_be_visible()
    assert n_boxes(path) == 2
    other.button("Make it anyway").click()
    other.saved()
    assert n_boxes(path) == 1
    other.page.close()


def test_two_tabs_closed_while_the_server_is_down_both_keep_their_edits(page, data, path):
    with served(Client.of(data, path).studio.workspace) as url:
        tabs = [Driver.open(page.context.new_page(), url) for _ in range(2)]
        tabs[0].draw((0.1, 0.1), (0.3, 0.3))
        tabs[1].layers.locator(".summary").click()
    tabs[0].drag((0.4, 0.4), (0.6, 0.6))
    tabs[1].page.keyboard.press("Delete")
    tabs[1].drag((0.7, 0.7), (0.9, 0.9))
    for tab in tabs:
        expect(tab.page.get_by_test_id("status")).to_contain_text("not saved yet")
        tab.page.close()

    with served(Client.of(data, path).studio.workspace, urlsplit(url).port):
        studio = Driver.open(page, url)
        expect(studio.page.get_by_test_id("status")).to_have_text("1 not saved yet")
        assert n_boxes(path) == 3
        # The offer outlives another notice, and the page too.
        studio.button("Copy SQL").click()
        expect(page.locator(".notice")).to_have_count(2)
        page.reload()
        studio.button("Make it anyway").click()
        studio.saved()
        assert n_boxes(path) == 2
        assert not [key for key in page.evaluate("Object.keys(localStorage)") if "unsent" in key]


def test_back_and_a_restored_tab_show_the_rules_as_they_are_now(studio, path):
    url = studio.page.url
    studio.draw((0.1, 0.1), (0.3, 0.3))
    studio.page.goto("about:blank")
    other = Driver.open(studio.page.context.new_page(), url)
    other.draw((0.4, 0.4), (0.6, 0.6))
    other.page.close()
    # A restored tab is loaded as Back loads one: from whatever the browser has stored, unchecked.
    assert studio.page.go_back().headers["cache-control"] == "no-store"
    expect(studio.layers).to_have_count(2)
    studio.draw((0.7, 0.7), (0.9, 0.9))
    assert n_boxes(path) == 3


def test_a_deleted_rule_file_is_written_again(data, path):
    client = Client.of(data, path)
    client.edit("paste", sql="a > 7")
    path.unlink()
    assert client.ask("poll", revision=client.state["revision"]) == {}
    assert n_boxes(path) == 1
