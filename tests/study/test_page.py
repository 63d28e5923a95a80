import json
import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.study import serving
from luckybox.study.store import Store

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
LOW, HIGH = (0.1, 0.5, 0.4, 0.9), (0.55, 0.1, 0.9, 0.45)


@pytest.fixture(scope="module")
def served(_studies, tmp_path_factory):
    """One study's store and join link, for the tests that need only a participant of their own."""
    folder = shutil.copytree(_studies / "played", tmp_path_factory.mktemp("served") / "study")
    with serving(folder, "--pairs-each", "1") as (_, link), Store(folder) as store:
        yield store, link


@pytest.fixture
def link(served):
    return served[1]


def expect_round(page, title, boxes=0, status="Saved"):
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    expect(page.locator(".boxes li")).to_have_count(boxes)
    expect(page.get_by_test_id("saved")).to_have_text(status)


def press(page, name):
    page.get_by_role("button", name=name).click()


def begin(page, link):
    """Join, and draw one box in the first round."""
    page.goto(link)
    press(page, "Start the 3 rounds")
    expect_round(page, "Round 1 of 3")
    drag(page, *LOW)
    expect_round(page, "Round 1 of 3", 1)


def another_tab(page, url):
    tab = page.context.new_page()
    tab.goto(url)
    return tab


def touch(screen, *moments):
    """Each moment has a spot for each finger."""
    for kind, fingers in zip(["Start", *["Move"] * (len(moments) - 1), "End"], [*moments, []], strict=True):
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})


def drag(page, *shares):
    area = page.get_by_test_id("plot").bounding_box()
    (x0, x1), (y0, y1) = (
        [area[start] + share * area[length] for share in shares[side::2]]
        for side, (start, length) in enumerate([("x", "width"), ("y", "height")])
    )
    page.mouse.move(x0, y0)
    page.mouse.down()
    page.mouse.move(x1, y1, steps=3)
    page.mouse.up()


def test_a_whole_session_in_a_browser(page, played):
    title, boxes = page.get_by_role("heading", level=1), page.locator(".boxes li")
    with serving(played.folder, "--pairs-each", "1") as (_, link):
        assert link.startswith("http://127.0.0.1:")
        page.goto(link)
        expect(title).to_have_text("Practice round")
        assert played.join_token not in page.url
        expect(page.get_by_test_id("plot").locator("text")).to_have_count(0)
        drag(page, 0.45, 0.1, 0.9, 0.45)
        expect(boxes).to_contain_text(["Box 1: Orange"])
        page.get_by_label("nickname").fill("<b>Ada")
        page.get_by_role("button", name="Start the 3 rounds").dblclick()

        expect(title).to_have_text("Round 1 of 3")
        drag(page, 0.1, 0.5, 0.45, 0.9)
        drag(page, 0.55, 0.1, 0.9, 0.45)
        drag(page, 0.7, 0.3, 0.72, 0.32)
        page.keyboard.press("Delete")
        page.keyboard.press("Control+z")
        boxes.last.get_by_role("button", name="Swap colour").click()
        expect(page.get_by_test_id("saved")).to_have_text("Saved")
        page.goto(link)
        press(page, "That's me")
        expect(boxes).to_contain_text(["Box 2", "Box 1: Orange"])

        page.route("**/api", lambda route: route.abort())
        page.get_by_role("button", name="Next round").click()
        expect(page.get_by_role("alert")).to_contain_text("Connection lost")
        page.unroute("**/api")
        expect(title).to_have_text("Round 2 of 3")
        expect(page.get_by_role("progressbar")).to_have_attribute("value", "1")
        for name in ("Next round", "Skip it", "Finish and see results", "Skip it"):
            press(page, name)
        expect(page.get_by_test_id("results").locator("tbody tr")).to_have_count(5)
        page.get_by_role("button", name="Let someone else take part").click()
        expect(title).to_have_text("Practice round")

    edits = played.query("SELECT action, boxes FROM edits WHERE step = 1 ORDER BY edit")
    assert " ".join(action for action, _ in edits) == "draw draw reshape delete undo relabel finish"
    assert [len(box["conditions"]) for box in json.loads(edits[-1][1])] == [4, 4]
    assert played.nicknames() == {"scripted-1": "<b>Ada"}
    assert [play.out.covered > 0 for play in played.plays()[-3:]] == [True, False, False]


def test_back_and_a_restored_tab_show_each_participant_their_own_boxes(page, link):
    begin(page, link)
    first = page.url
    page.get_by_role("link", name="Not you?").click()
    expect(page.get_by_role("main")).to_contain_text("who is on round 1 of 3")
    press(page, "Start as someone new")
    expect_round(page, "Practice round")
    drag(page, *LOW)
    drag(page, *HIGH)
    expect_round(page, "Practice round", 2)
    second = page.url

    page.go_back()
    expect_round(page, "Round 1 of 3", 1)
    assert page.url == first != second
    drag(page, *HIGH)
    drag(page, 0.1, 0.1, 0.3, 0.3)
    expect_round(page, "Round 1 of 3", 3)
    page.go_forward()
    expect_round(page, "Practice round", 2)
    page.close()
    expect_round(another_tab(page, first), "Round 1 of 3", 3)


def test_an_edit_left_unsent_by_a_closed_tab_reaches_only_its_own_participant(page, link):
    begin(page, link)
    own = page.url
    page.route("**/api", lambda route: route.abort())
    drag(page, *HIGH)
    expect_round(page, "Round 1 of 3", 2, "1 not saved yet")
    page.close()
    newcomer = another_tab(page, link)
    press(newcomer, "Start as someone new")
    expect_round(newcomer, "Practice round")
    expect_round(another_tab(page, own), "Round 1 of 3", 2)


def test_two_tabs_follow_each_other_and_the_older_never_overwrites_the_newer(page, served):
    store, link = served
    begin(page, link)
    older = another_tab(page, page.url)
    expect_round(older, "Round 1 of 3", 1)
    older.route("**/api", lambda route: route.abort())
    drag(page, *HIGH)
    expect_round(page, "Round 1 of 3", 2)
    drag(older, 0.1, 0.1, 0.3, 0.3)
    older.unroute("**/api")
    expect(older.get_by_role("alert").last).to_contain_text("changed elsewhere")
    expect_round(older, "Round 1 of 3", 2, "1 not saved yet")
    expect(older.get_by_role("button", name="Next round")).to_be_disabled()
    press(older, "anyway")
    for tab in (older, page):
        expect_round(tab, "Round 1 of 3", 3)
    press(page, "Next round")
    expect_round(older, "Round 2 of 3")
    assert store.plays()[-1].boxes == 3


def test_a_box_takes_the_colour_of_most_of_its_points(page, tmp_path, run):
    run(
        *("study", "new", tmp_path, "--table", "example:payments:5000", "--target", "status"),
        *("--no-equalise", "--pairs", 1, "--sizes", "200,250,300"),
    )
    with serving(tmp_path) as (_, link):
        page.goto(link)
        press(page, "Start the 3 rounds")
        expect_round(page, "Round 1 of 3")
        # The rarer class is enriched in one half or the other, and the majority in neither.
        drag(page, 0.01, 0.01, 0.45, 0.99)
        drag(page, 0.99, 0.01, 0.55, 0.99)
        expect(page.locator(".boxes li")).to_contain_text(["Box 2: Orange", "Box 1: Orange"])


def test_a_phone_draws_with_one_finger_and_keeps_what_matters_in_view(browser, link):
    with browser.new_context(**PHONE) as phone:
        page = phone.new_page()
        page.goto(link)
        onward, screen = page.locator("footer button"), phone.new_cdp_session(page)
        onward.tap()
        expect_round(page, "Round 1 of 3")
        touch(screen, *([(180 - gap, 200 - gap), (180 + gap, 200 + gap)] for gap in (10, 40, 80)))
        touch(screen, *([(spot, spot - 80)] for spot in (200, 240, 300)))
        expect_round(page, "Round 1 of 3", 1)
        assert min(button.bounding_box()["height"] for button in page.get_by_role("button").all()) >= 44

        page.route("**/api", lambda route: route.fulfill(status=403))
        page.get_by_role("button", name="Swap colour").tap()
        expect_round(page, "Round 1 of 3", 1, "1 not saved yet")
        for part in (page.get_by_role("alert"), page.get_by_test_id("plot"), onward):
            expect(part).to_be_in_viewport(ratio=1)
        page.unroute("**/api")

        onward.tap()
        expect_round(page, "Round 2 of 3")
        onward.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("Skip round 2?")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_have_count(0)
        for title in ("Round 2 of 3", "Round 3 of 3"):
            expect_round(page, title)
            onward.press("Enter")
            page.get_by_role("button", name="Skip it").tap()
        last = page.get_by_test_id("results").get_by_role("cell").last
        assert last.evaluate("cell => cell.getBoundingClientRect().right") <= 360
