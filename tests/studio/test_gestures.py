"""What a gesture shows is what it saves, and it changes nothing else."""

import re

import duckdb
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from luckybox import Multibox
from tests.studio.tables import awkward_table
from tests.studio.test_drawing import at, texts

spots = st.tuples(*[st.integers(-2, 102).map(lambda share: share / 100 + 0.0007)] * 2)
drags = st.tuples(spots, spots).filter(lambda ends: abs(ends[0][0] - ends[1][0]) > 0.02)


def running_count(studio):
    count = studio.page.get_by_test_id("running-count")
    expect(count).to_have_text(re.compile(r"^\d"))
    rows, share, label = re.fullmatch(r"([\d,]+) rows?(?: · ([\d.]+)% (.*))?", count.text_content()).groups()
    return int(rows.replace(",", "")), share and float(share), label


def require_agreement(studio, path, frame, start, end, place=-1):
    """Drag, and compare the running count with DuckDB's count of the rows that the saved box decides."""
    studio.drag(start, end, release=False)
    rows, share, label = running_count(studio)
    studio.page.mouse.up()
    studio.saved()
    boxes = Multibox.load(path).boxes
    own, above = Multibox([boxes[place]]).to_sql(), boxes[place:][1:]
    free = f"({Multibox(above).to_sql()}) IS NULL" if above else "true"
    query = f"SELECT count(*), 100 * avg((y = ({own}))::int) FROM frame WHERE ({own}) IS NOT NULL AND {free}"
    with duckdb.connect() as database:
        database.register("frame", frame)
        [(counted, right)] = database.sql(query).fetchall()
    assert rows == counted
    if rows:
        assert (label, share) == (boxes[place].label, pytest.approx(right, abs=0.051))
    return rows


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (("gain", "log"), ("hours", "linear")),
        (("age", "quantile"), ("day", "linear")),
        (("kind", None), ("tenths", "linear")),
    ],
)
def test_the_running_count_the_saved_rule_and_duckdb_agree(open_studio, path, x, y):
    frame = awkward_table()
    studio = open_studio(frame, "CASE WHEN gain > 5000 THEN 'bad' ELSE 'fine' END")
    studio.view(x[0], y[0])
    for letter, (_, scale) in zip("xy", (x, y), strict=True):
        if scale and studio.field(f"{letter} scale").input_value() != scale:
            studio.scale(letter, scale)

    # Each example adds to the same page, so a failure cannot be shrunk.
    @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(drags, drags, st.sampled_from(["All", "Errors", "Uncovered"]))
    def check(first, second, shown):
        studio.button(shown).click()
        studio.press("Escape")
        require_agreement(studio, path, frame, *first)
        require_agreement(studio, path, frame, *second)  # which moves it, resizes it or draws another

    check()


def test_a_drag_from_just_beside_a_pile_leaves_it_out(open_studio, path):
    frame = awkward_table()
    studio = open_studio(frame)
    studio.view("gain", "tenths")
    studio.scale("x", "log")
    assert require_agreement(studio, path, frame, (0.029, -0.02), (1.02, 1.02)) == (frame.gain > 0).sum()


def test_the_count_is_of_the_rows_decided_even_out_of_sight(open_studio, frame, path):
    studio = open_studio(frame, "CASE WHEN b > 8 THEN 'fine' WHEN a > 5 AND size > 10 THEN 'bad' END")
    studio.view("a", "b")
    studio.plot.focus()
    studio.press("[", "[")
    studio.view("a", "b")
    require_agreement(studio, path, frame, (at(5), 0.4), (at(7), 0.4), place=0)
    studio.press("Escape", "+", "+")
    assert require_agreement(studio, path, frame, (0.5, 0.5), (1.02, 1.02)) > 400


def test_typing_survives_a_drag(studio, path):
    studio.draw((at(7), at(6)), (1.02, 1.02))
    studio.field("a >=").fill("6.25")
    studio.draw((at(9), at(6)), (at(9), at(4)))
    assert texts(path) == ["bad if a >= 6.25 and b >= 4"]


def test_refining_only_narrows(open_studio, frame, path):
    studio = open_studio(frame, "CASE WHEN a >= 7 AND b >= 6 THEN 'bad' END")
    studio.layers.locator(".summary").click()
    studio.press("r")
    studio.view("a", "b")
    require_agreement(studio, path, frame, (-0.02, at(2)), (1.02, at(8)))
    assert texts(path) == ["bad if a >= 7 and b >= 6 and b <= 8"]


def test_a_drag_inside_a_dashed_stripe_draws_a_new_box(studio, path):
    studio.draw((at(7), at(6)), (1.02, 1.02))
    studio.view("a", "size")
    studio.draw((at(8), 0.3), (at(9), 0.6))
    assert texts(path)[:-1] == ["bad if a >= 7 and b >= 6"]


def test_a_box_moved_on_shuffled_labels_stays(studio, path):
    studio.draw((at(7), at(6)), (1.02, 1.02))
    studio.button("Try it on shuffled labels").click()
    studio.drag((at(8), at(8)), (at(6), at(6)), release=False)
    assert running_count(studio)[1] < 25
    studio.page.mouse.up()
    studio.press("ArrowLeft")
    assert texts(path) == ["bad if a >= 7 and b >= 6"]


def test_a_keyboard_box_takes_the_label_of_where_it_ends(studio, path):
    studio.press("b", *["ArrowRight"] * 14, *["ArrowUp"] * 9)
    assert texts(path)[0].startswith("bad")
    studio.press("c", "ArrowLeft")
    assert texts(path)[0].startswith("fine")


def test_quick_presses_all_count_and_a_locked_box_stays_put(open_studio, frame, path):
    studio = open_studio(frame, "CASE WHEN a > 3 THEN 'bad' WHEN a > 2 THEN 'fine' WHEN a > 1 THEN 'bad' END")
    studio.page.context.set_offline(True)
    for key in "[{{l}":
        studio.page.keyboard.press(key)
    studio.page.context.set_offline(False)
    studio.saved()
    assert texts(path) == ["bad if a > 3", "bad if a > 1", "fine if a > 2"]


def test_the_editor_loses_nothing_and_doubts_an_unknown_category(open_studio, frame, path):
    studio = open_studio(frame, "CASE WHEN gap > 0.25 AND kind IN ('p') THEN 'bad' END")
    studio.layers.locator(".summary").click()
    for test in ("is missing", "is not missing", "<"):
        studio.field("Test on gap").select_option(test)
    studio.field("Add a value of kind").fill("qq")
    studio.press("Enter")
    assert texts(path) == ["bad if gap < 0.25 and kind in ('p', 'qq')"]
    expect(studio.layers).to_contain_text("No row here has kind = 'qq'")

    studio.tab("Search")
    studio.field("Goal").select_option("catch")
    budget = studio.root.get_by_label("Flag at most")
    budget.fill("")
    studio.press("Enter")
    expect(budget).to_have_value("2")
    assert Multibox.load(path).origin.goal["budget"] == 0.02


def test_a_pasted_condition_is_one_more_box(open_studio, frame, path):
    studio = open_studio(frame, "CASE WHEN gap IS NULL THEN 'bad' END")
    studio.tab("SQL")
    studio.field("SQL to paste").fill("a > 7")
    studio.button("Add as boxes").dblclick()
    studio.saved()
    assert (texts(path), Multibox.load(path).default) == (["bad if gap is missing", "bad if a > 7"], None)


def test_the_legend_counts_a_class_that_is_all_wrong(studio, frame):
    studio.press("e")
    expect(studio.page.get_by_test_id("legend")).to_contain_text(f"bad{(frame.y == 'bad').sum()} shown")


def test_a_proposal_that_drops_a_locked_box_cannot_be_accepted(studio):
    studio.draw((at(1), at(1)), (at(2), at(2)))
    studio.press("l")
    studio.tab("Search")
    studio.root.get_by_role("button", name="Yours against").click()
    expect(studio.button("Accept")).to_be_disabled()
