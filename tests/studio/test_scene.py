import json
from base64 import b64decode

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luckybox.report.axis import BLOCK, make_axis
from luckybox.studio.pixels import STEPS, place
from luckybox.studio.scene import Scenes
from luckybox.table import Categories, Numbers, Table, as_labels
from tests.studio.driving import Client

SCALES = ["auto", "linear", "log", "quantile"]


def placed(values, scale="auto", span=(0, 1), rows=slice(None)):
    column = Numbers("x", np.array(values, dtype=float))
    axis = make_axis(column, scale, as_labels(np.arange(len(values)) % 2))
    return axis, place(axis, span, len(values), 0, rows).astype(int)


def test_values_over_a_wide_range_are_all_separable():
    assert np.diff(placed([-5, 0, 1, 10, 1e9])[1]).min() > STEPS / 10


@settings(max_examples=150)
@given(
    st.lists(st.floats() | st.sampled_from([0.0, 1.0, 7.0]), min_size=1, max_size=40), st.sampled_from(SCALES)
)
def test_every_row_is_in_view_and_in_order(values, scale):
    axis, positions = placed(values, scale)
    json.dumps(axis.to_wire(), allow_nan=False)
    assert ((positions >= 0) & (positions < STEPS)).all()
    assert ((positions <= axis.gutter * STEPS) == np.isnan(values)).all()
    values = np.array(values)
    ordinary = np.isfinite(values) & ((values == 0) | (np.abs(values) > 1e-300))
    smaller = values[ordinary, None] < values[ordinary]
    assert (positions[ordinary, None] <= positions[ordinary])[smaller].all()


@pytest.mark.parametrize("scale", SCALES[1:])
@pytest.mark.parametrize("span", [(0, 1), (0.4, 0.41)])
@pytest.mark.parametrize("shape", ["skewed", "ties", "dates", "far apart"])
def test_the_lookup_table_agrees_with_a_binary_search(shape, scale, span):
    random = np.random.default_rng(0)
    normal = random.standard_normal(2 * BLOCK)
    values = {
        "skewed": np.exp(3 * normal),
        "ties": np.where(normal > 1.5, np.nan, (3 * normal).round()),
        "dates": 1.7e15 + 1e12 * normal,
        "far apart": normal + 1e9 * (random.random(len(normal)) < 0.5),
    }[shape]
    quick, exact = placed(values, scale, span)[1][:BLOCK], placed(values, scale, span, slice(BLOCK))[1]
    assert np.quantile(np.abs(quick - exact), 0.995) <= 2
    assert np.abs(quick - exact).mean() < 1


@pytest.mark.parametrize("n_classes", [2, 20])
def test_a_scene_is_small_and_loses_no_row(n_classes):
    random, n_rows = np.random.default_rng(0), 400_000
    codes = np.where(np.arange(n_rows) < 5, 0, random.integers(1, n_classes + 1, n_rows))
    table = Table([Numbers(name, random.standard_normal(n_rows)) for name in "xy"], n_rows)
    scene = Scenes(table, as_labels(codes)).draw("x", "y")
    assert len(json.dumps(scene)) < 1e6
    assert len(b64decode(scene["layers"][0]["dots"])) == 5 * 4
    grids = [layer for layer in scene["layers"] if "grid" in layer]
    assert grids
    for layer in grids:
        cells = np.frombuffer(b64decode(layer["grid"]), np.uint8)
        assert np.take(layer["counts"], cells).sum() == pytest.approx(layer["total"], rel=0.002)


def test_a_huge_category_shows_its_commonest_levels_and_the_rest_together():
    codes = np.concatenate([np.arange(50_000), np.full(100, 77)]).astype(np.int32)
    column = Categories("id", codes, tuple(f"id{i}" for i in range(50_000)))
    axis = make_axis(column, "auto", as_labels(codes == 77)).to_wire()
    assert axis["levels"][-1] == "id77"
    assert len(axis["starts"]) == len(axis["levels"]) + 1 < 50


def test_filters_show_exactly_their_rows(data, frame):
    client = Client.of(data)
    client.edit("paste", sql="a > 7 AND size > 100")
    inside, bad = (frame.a > 7) & (frame["size"] > 100), frame.y == "bad"

    def shown(**view):
        return [
            each["rows"] for each in client.ask("scene", view={"x": "a", "y": "b", **view})["scene"]["layers"]
        ]

    def by_class(rows):
        return [(rows & bad).sum(), (rows & ~bad).sum()]

    assert shown(only="uncovered") == by_class(~inside)
    assert shown(only="errors") == by_class(inside != bad)
    assert shown(within=client.state["layers"][0]["id"]) == by_class(frame["size"] > 100)
    right = {"window": [[0.785, 1], [0, 1]]}
    assert shown(**right) == pytest.approx(by_class(frame.a > 8), abs=4)
    assert shown(shuffle=1) == shown()
    assert shown(shuffle=1, **right)[0] < shown(**right)[0] / 2
