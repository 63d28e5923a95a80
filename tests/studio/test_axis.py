"""The page's axes and snapping, called directly with axes that Python lays out."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luckybox import Box, Multibox
from luckybox.analysis import Analysis
from luckybox.report.axis import make_axis
from luckybox.rules.rule_file import SavedCondition
from luckybox.studio.workspace import Workspace
from luckybox.table import prepare
from tests.studio.driving import served
from tests.studio.tables import awkward_table

FRAME = awkward_table()
DATA = prepare(FRAME, "y")
AXES = [
    *(
        (name, scale)
        for name in ("gain", "hours", "tenths", "age")
        for scale in ("linear", "log", "quantile")
    ),
    *[("day", "linear"), ("day", "quantile"), ("kind", "auto")],
]
CALL = """async ([spec, method, values]) => {
  const { makeAxis } = await import("/static/studio/plot/axis.js");
  return makeAxis(spec)[method](...values);
}"""
spans = st.lists(st.floats(0, 1), min_size=2, max_size=2, unique=True).map(sorted)


@pytest.fixture(scope="module")
def call(browser):
    with served(Workspace(Analysis.begin(DATA, Multibox()))) as url, closing(browser.new_page()) as page:
        page.goto(url.split("?")[0] + "static/studio/studio.css")
        yield lambda axis, method, *values: page.evaluate(CALL, [axis.to_wire(), method, values])


def axis_of(name, scale="linear"):
    return make_axis(DATA.table[name], scale, DATA.labels)


def place(axis, value):
    return float(np.mean(axis.bands(np.array([float(value)]))))


def box_of(conditions):
    return Box("bad", [SavedCondition(**each).parsed() for each in conditions])


def passing(conditions):
    return Multibox([box_of(conditions)]).decide(DATA.table) == 0


@pytest.mark.parametrize(
    ("name", "scale", "value", "offset", "side", "text"),
    [
        ("gain", "log", 0, 0.004, "from", "gain > 0"),
        ("gain", "log", 0, -0.004, "from", "always"),
        ("gain", "linear", 99_999, -0.001, "to", "gain <= 99000"),
        ("gain", "linear", 50_000, 0.004, "from", "gain >= 50000"),
        ("hours", "linear", 40, 0.004, "from", "hours > 40"),
        ("hours", "linear", 40, -0.004, "from", "hours >= 40"),
        ("hours", "linear", 40, 0.004, "to", "hours <= 40"),
        ("hours", "linear", 40, -0.004, "to", "hours < 40"),
    ],
)
def test_an_edge_snaps_to_its_own_side_of_a_pile(call, name, scale, value, offset, side, text):
    axis = axis_of(name, scale)
    conditions = call(axis, "reshape", [], {side: place(axis, value) + offset}, 0.01)
    assert box_of([each | {"or_missing": False} for each in conditions]).text == text


@settings(max_examples=150)
@given(
    st.sampled_from(AXES[:-1]), st.integers(0, 99), st.floats(-0.02, 0.02), st.sampled_from(["from", "to"])
)
def test_snapping_moves_no_pile_across_an_edge(call, named, which, offset, side):
    axis = axis_of(*named)
    piles = np.array(axis.piles)
    middles = np.mean(axis.bands(piles), axis=0)
    at = middles[which % len(piles)] + offset + 1e-7
    inside = passing(call(axis, "reshape", [], {side: at}, 0.015))
    for pile, middle in zip(piles, middles, strict=True):
        assert set(inside[axis.column.values == pile]) == {middle > at if side == "from" else middle < at}


@settings(max_examples=80)
@given(st.sampled_from(AXES), spans)
def test_a_box_is_drawn_around_the_rows_that_pass_it(call, named, span):
    axis = axis_of(*named)
    conditions = call(axis, "reshape", [], {"from": span[0], "to": span[1]}, 0.01)
    cells = axis.column.codes if named[0] == "kind" else axis.column.values
    places = np.where(axis.column.missing(), axis.gutter / 2, np.mean(axis.bands(cells), axis=0))
    runs, inside = call(axis, "runs", conditions, 1e-9), passing(conditions)
    for slack, rows in [(1e-10, inside), (-1e-10, ~inside)]:
        drawn = [any(start - slack <= at <= end + slack for start, end in runs) for at in places[rows]]
        assert set(drawn) <= {slack > 0}


@settings(max_examples=80)
@given(st.sampled_from(AXES), spans, spans)
def test_narrowing_keeps_exactly_the_rows_in_both(call, named, first, second):
    axis = axis_of(*named)
    old, new = (call(axis, "reshape", [], {"from": low, "to": high}, 0.01) for low, high in (first, second))
    both = call(axis, "narrow", old, new)
    assert (passing(both) == passing(old) & passing(new)).all()
    assert len(both) <= 2 or not passing(both).any()


@pytest.mark.parametrize("days", [3, 20, 100, 400, 800, 1100, 2500, 9000])
def test_a_date_axis_has_enough_ticks(call, days):
    moments = pd.Timestamp("2021-02-11") + pd.to_timedelta(np.linspace(0, days, 50), unit="D")
    data = prepare(pd.DataFrame({"t": moments, "y": [0, 1] * 25}), "y")
    assert 3 <= len(call(make_axis(data.table["t"], "linear", data.labels), "ticks", [0, 1], 7)) <= 8


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("2023-08-01T00:00:00", "≤ 2023-08-01"),
        ("2023-08-01", "≤ 2023-08-01"),
        ("2023-08-01 06:00", "≤ 2023-08-01 06:00"),
    ],
)
def test_a_date_edge_is_named_whole(call, value, text):
    [edge] = call(axis_of("day"), "edges", [{"column": "day", "op": "<=", "value": value}])
    assert edge["text"] == text


def test_a_crowded_axis_names_its_commonest_category(call):
    names = [tick["text"] for tick in call(axis_of("kind"), "ticks", [0, 1], 3)]
    assert FRAME.kind.mode()[0] in names
    assert len(names) <= 3
