"""Real drags and key presses in Chromium, judged by the rule file that they leave."""

import sqlite3
from contextlib import closing
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from luckybox import Multibox


def at(value, high=10):
    """Where a value lies on a plain axis from 0 to `high`, which has a margin at both ends."""
    return 0.025 + 0.95 * value / high


def texts(path):
    return [str(box) for box in Multibox.load(path).boxes]


def test_draw_move_resize_relabel_delete_and_undo(studio, path):
    studio.drag((at(7), at(6)), (1.02, 1.02), release=False)
    expect(studio.page.get_by_test_id("running-count")).to_contain_text("100.0% bad")
    studio.page.mouse.up()
    expect(studio.certificate).to_contain_text("Real:")
    assert texts(path) == ["bad if a >= 7 and b >= 6"]
    assert Multibox.load(path).classify(pd.DataFrame({"a": [1000], "b": [1000]})) == ["bad"]

    studio.draw((at(8), at(8)), (at(7), at(7)))
    assert texts(path) == ["bad if a >= 6 and b >= 5"]
    studio.draw((1, at(8)), (at(9), at(8)))
    assert texts(path) == ["bad if a >= 6 and a <= 9 and b >= 5"]
    studio.press("c")
    assert texts(path) == ["fine if a >= 6 and a <= 9 and b >= 5"]
    studio.press("Delete")
    assert texts(path) == []
    studio.press("Control+z", "Control+z")
    assert texts(path) == ["bad if a >= 6 and a <= 9 and b >= 5"]


def test_alt_suspends_snapping_and_escape_abandons_a_drag(studio, path):
    studio.drag((0.1, 0.1), (0.3, 0.3), release=False)
    studio.press("Escape")
    studio.page.mouse.up()
    studio.page.keyboard.down("Alt")
    studio.draw((at(7.04), -0.02), (1.02, 1.02))
    [box] = Multibox.load(path).boxes
    assert box.conditions[0].value == pytest.approx(7.04, abs=0.02)


def test_a_log_axis_keeps_the_users_units(studio, path):
    studio.view("size", "b")
    expect(studio.field("x scale")).to_have_value("log")
    studio.draw((at(1, 4), -0.02), (at(3, 4), 1.02))
    assert Multibox.load(path).boxes[0].text == "size >= 10 and size <= 1000"
    studio.scale("x", "quantile")
    expect(studio.plot.locator(".edge")).to_have_text(["≥ 10", "≤ 1,000"])


def test_the_gutter_dates_and_categories_can_be_boxed(studio, path, frame):
    studio.view("gap", "b")
    studio.draw((-0.02, -0.02), (0.05, 1.02))
    studio.press("Escape")
    studio.draw((-0.02, -0.02), (0.08 + 0.895 * 0.5, 1.02))
    assert texts(path) == ["bad if gap is missing", "bad if (gap <= 0.5 or missing)"]

    studio.view("when", "kind")
    top = studio.plot.locator(".tick title").all_text_contents()[-2:]
    studio.draw((at(182, 366), 0.62), (1.02, 1.02))
    edge, levels = Multibox.load(path).boxes[-1].conditions
    assert (edge.op, edge.value) == (">=", datetime(2024, 7, 1))
    assert (levels.op, set(levels.value)) == ("in", set(top))


def test_a_border_is_open_when_zoomed_too(studio, path):
    studio.press("+", "+")
    expect(studio.page.get_by_test_id("legend")).to_contain_text("shown")
    studio.draw((0.5, 0.5), (1.02, -0.02))
    assert Multibox.load(path).boxes[0].text == "a >= 5 and b <= 5"


def test_a_typed_edge_between_two_rows_in_one_pixel_counts_as_sql_does(open_studio, frame, path):
    frame.loc[:1, "a"] = [5.0000001, 5.0000003]
    studio = open_studio(frame, "CASE WHEN a >= 1 THEN 'bad' END")
    studio.layers.locator(".summary").click()
    studio.field("a >=").fill("5.0000002")
    studio.press("Enter")
    with closing(sqlite3.connect(":memory:")) as database:
        frame[["a"]].to_sql("t", database)
        [[count]] = database.execute(f"SELECT count({Multibox.load(path).to_sql('sqlite')}) FROM t")
    assert count == (frame.a > 5.0000002).sum()
    expect(studio.layers).to_contain_text(f"{count:,} rows")


def test_conditions_can_be_typed_in_and_taken_out(studio, path):
    studio.draw((at(7), -0.02), (1.02, 1.02))
    studio.field("Add a condition").select_option("kind")
    for level in "pq":
        studio.field("Add a value of kind").fill(level)
        studio.press("Enter")
    studio.field("a or missing").click()
    studio.field("Name").fill("east")
    studio.press("Enter")
    assert texts(path) == ["bad if (a >= 7 or missing) and kind in ('p', 'q')"]
    assert Multibox.load(path).boxes[0].name == "east"
    studio.field("a >=").fill("seven")
    studio.press("Enter")
    expect(studio.page.get_by_role("alert")).to_contain_text("must be a number")
    studio.button("Remove this test on a").click()
    studio.field("Default label").select_option("no answer")
    studio.saved()
    assert (texts(path), Multibox.load(path).default) == (["bad if kind in ('p', 'q')"], None)


def test_a_box_is_refined_in_another_view_where_only_its_rows_show(studio, path, frame):
    studio.draw((at(7), at(6)), (1.02, 1.02))
    studio.press("r")
    studio.view("size", "gap")
    corner = ((frame.a >= 7) & (frame.b >= 6)).sum()
    expect(studio.page.get_by_test_id("legend")).to_contain_text(f"bad{corner} shown")
    studio.draw((at(2, 4), -0.02), (1.02, 1.02))
    assert texts(path) == ["bad if a >= 7 and b >= 6 and size >= 100"]


def test_the_keyboard_alone_draws_and_arranges(studio, path):
    studio.press("b")
    first = [each.value for each in Multibox.load(path).boxes[0].conditions]
    studio.press("ArrowRight", "ArrowRight", "Shift+ArrowUp", "Alt+ArrowDown")
    moved = [each.value for each in Multibox.load(path).boxes[0].conditions]
    assert np.sign(np.subtract(moved, first)).tolist() == [1, 1, -1, 1]
    lower = texts(path)[0]
    studio.press("b", "[", "}")
    assert texts(path)[1] == lower
    studio.press("l")
    studio.press("ArrowLeft", "Delete")
    assert texts(path)[1] == lower
    studio.press("h")
    assert lower not in texts(path)


def test_a_suggestion_is_a_ghost_until_it_is_accepted(studio, path):
    studio.draw((at(7), at(6)), (1.02, 1.02))
    studio.press("s")
    expect(studio.page.get_by_test_id("ghost")).to_be_visible()
    assert len(texts(path)) == 1
    studio.press("Enter")
    assert texts(path)[1] == "bad if gap is missing"


def test_a_point_on_the_curve_becomes_the_list(studio, path):
    studio.tab("Search")
    studio.root.get_by_role("button", name="What each condition buys").click()
    studio.page.locator(".curve circle").nth(1).click()
    studio.button("Accept").click()
    studio.saved()
    assert Multibox.load(path).n_conditions == 1


def test_sql_goes_in_and_comes_out_and_the_report_downloads(studio, path):
    studio.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    studio.tab("SQL")
    studio.field("SQL to paste").fill("CASE WHEN a > 7 AND b > 6 THEN 'bad' ELSE 'fine' END")
    studio.button("Add as boxes").click()
    expect(studio.page.get_by_test_id("box")).to_be_visible()
    studio.button("Copy SQL").click()
    expect(studio.page.get_by_role("status")).to_contain_text("Copied")
    assert studio.page.evaluate("navigator.clipboard.readText()") == Multibox.load(path).to_sql()
    with studio.page.expect_download(timeout=60_000) as download:
        studio.button("Report").click()
    assert "a &gt; 7 and b &gt; 6" in download.value.path().read_text(encoding="utf-8")


def test_a_box_on_shuffled_labels_is_not_kept(studio, path):
    studio.button("Try it on shuffled labels").click()
    studio.draw((0.2, 0.2), (0.6, 0.6))
    expect(studio.page.get_by_role("status")).to_contain_text("was luck")
    assert not path.exists()


def test_the_seal_is_opened_from_the_page(open_studio, frame, path):
    studio = open_studio(frame, seal=0.2)
    studio.draw((0.7, 0.6), (1.02, 1.02))
    studio.button("Open the seal…").click()
    assert not Multibox.load(path).origin.seal.opened
    studio.button("Open it").click()
    expect(studio.certificate).to_contain_text("400 rows that were sealed")
    assert Multibox.load(path).origin.seal.opened


def test_a_typed_formula_is_an_axis_until_it_is_undone(studio, path, frame):
    studio.tab("Columns")
    studio.field("New column").fill("total = a + bb")
    studio.press("Enter")
    expect(studio.page.get_by_role("alert")).to_contain_text("bb")
    studio.field("New column").fill("total = a + b")
    studio.press("Enter")
    expect(studio.plot.locator(".title")).to_have_text(["total", "b"])
    studio.draw((0.7, -0.02), (1.02, 1.02))
    rules = Multibox.load(path)
    [edge] = rules.conditions
    assert ((rules.decide(frame) == 0) == (frame.a + frame.b >= edge.value)).all()
    studio.press("Control+z", "Control+z")
    expect(studio.plot.locator(".title")).to_have_text(["b", "a"])
