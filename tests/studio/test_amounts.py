"""The studio on a number, and on its difference between two arms."""

import json
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import luckybox as lb
from luckybox.analysis import Analysis
from luckybox.report.shading import SHADES, SIDE
from luckybox.studio.workspace import Workspace
from luckybox.words import amount
from tests.studio.driving import Client, Driver, served

CORNER = [{"column": name, "op": ">", "value": 5, "or_missing": False} for name in "ab"]
GREY = len(SHADES) // 2


def trial(n_rows=12_000):
    """`spend` rises with `c` in both arms, and the new arm adds 2 everywhere and 6 more in the corner."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(0, 10, (n_rows, 3)), columns=list("abc"))
    table["arm"] = np.where(random.random(n_rows) < 0.3, "new", "control")
    table["shop"] = (random.random(n_rows) ** 2 * 300).astype(int)
    effect = (table.arm == "new") * (2 + 6 * in_corner(table))
    return table.assign(spend=20 + table.c + effect + random.normal(0, 4, n_rows))


def in_corner(table):
    return (table.a > 5) & (table.b > 5)


def value_of(rows, between):
    if not between:
        return rows.spend.mean()
    means = rows.groupby("arm").spend.mean()
    return means["new"] - means["control"]


def client_on(table, **options):
    return Client(lb.draw(table, "spend", **options)._studio)


@pytest.mark.parametrize("between", [None, "arm"])
def test_a_box_is_previewed_judged_saved_and_undone(between, path):
    table = trial()
    client = client_on(table, between=between, rules=path, independent=True)
    client.edit("paste", sql="c < 2")
    edit = {"action": "add", "layer": "corner", "conditions": CORNER}
    preview = client.ask("preview", edit=edit, layer="corner")
    client.edit(**edit)
    client.edit("reorder", layer="corner", place=0)  # a box above it takes none of its rows
    corner, other = client.state["layers"]
    value = amount(value_of(table[in_corner(table)], between))
    assert preview == {"label": 1, "counts": [in_corner(table).sum()], "value": value}
    assert (corner["says"], corner["figures"]["figure"][1], corner["figures"]["real"]) == (
        "higher",
        value,
        True,
    )
    assert other["figures"]["real"] == (between is None)
    assert (lb.Multibox.load(path).classify(table) == (in_corner(table) | (table.c < 2))).all()

    reopened = client_on(table, rules=path)
    assert reopened.state["layers"] == client.state["layers"]
    sql = reopened.ask("sql")["text"]
    assert "error" in reopened.edit("relabel", layer="corner", label=0)
    for _ in range(3):
        reopened.edit("undo")
    assert not reopened.state["layers"]
    assert reopened.edit("paste", sql=sql)["state"]["certificate"] == client.state["certificate"]
    assert "Colour is" in reopened.job("report")["text"]


def test_a_figure_shades_the_rows_by_the_difference():
    table = trial()
    studio = lb.draw(table, "spend", between="arm")
    Client(studio._studio).edit("add", layer="corner", conditions=CORNER)
    [axes] = studio.multibox.plot(table, table.spend).axes
    assert axes.get_legend().get_texts()[1].get_text() == f"{amount(value_of(table, 'arm'))}, as overall"
    assert (axes.collections[-1].get_offsets() > 0.4).all()


def test_with_groups_the_running_mean_is_the_one_that_the_box_gets():
    table = trial()
    client = client_on(table, group="shop")
    edit = {"action": "add", "layer": "corner", "conditions": CORNER}
    preview = client.ask("preview", edit=edit, layer="corner")
    [layer] = client.edit(**edit)["state"]["layers"]
    assert preview["value"] == layer["figures"]["figure"][1]
    assert not client.state["amount"]["by_row"]


@pytest.mark.parametrize("n_rows", [6000, 200_000])
def test_shades_show_where_the_arms_differ_and_stay_pale_when_shuffled(n_rows):
    client = client_on(trial(n_rows), between="arm", independent=True)

    def shades(**view):
        scene = client.ask("scene", view={"x": "a", "y": "b", **view})["scene"]
        assert len(json.dumps(scene)) < 1e6
        return np.frombuffer(b64decode(scene["shades"]["cells"]), np.uint8).reshape(SIDE, SIDE).astype(int)

    assert shades()[130:190, 130:190].min() > GREY + 2
    assert shades()[10:70, 10:190].mean() < GREY - 1
    assert np.abs(shades(shuffle=1) - GREY).mean() < 1.5


def test_views_and_suggestions_look_the_way_that_is_asked(path):
    client = client_on(trial(), between="arm", independent=True)
    best = client.advice("views")["views"][0]
    assert {each["column"] for each in best["box"]["conditions"]} == {"a", "b"}
    [proposal] = client.advice("next box", size=2)["proposals"]
    client.edit("accept", rules=proposal["rules"])
    assert client.state["layers"][0]["figures"] == proposal["figures"][0]
    assert client.state["certificate"]["real"]

    client = client_on(trial(), rules=path, independent=True)
    client.edit("seek", low=True)
    client = client_on(trial(), rules=path)
    [box] = client.advice("next box", size=1)["proposals"][0]["boxes"]
    assert (box["says"], box["text"][:3]) == ("lower", "c <")
    assert client.advice("views")["views"][0]["box"]["says"] == "lower"


def test_sealed_rows_reach_no_colour_and_are_judged_once():
    table = trial()
    client = client_on(table, seal=0.25, independent=True)
    [layer] = client.ask("scene", view={"x": "a", "y": "c"})["scene"]["layers"]
    assert len(b64decode(layer["sums"])) == 4 * layer["rows"] == pytest.approx(4 * 9000, rel=0.05)
    client.edit("paste", sql="c > 5")
    state = client.edit("open seal")["state"]
    assert state["figure_rows"] == f"the {len(table) - layer['rows']:,} sealed rows"
    assert state["layers"][0]["figures"]["real"]


def test_a_few_whole_numbers_are_classes_unless_said_otherwise():
    table = trial(500).assign(spend=lambda rows: (rows.c // 3).astype(int))
    assert client_on(table).state["amount"] is None
    for options in ({"amount": True}, {"low": True}, {"between": "arm"}):
        assert client_on(table, **options).state["amount"]
    assert client_on(table, low=True).state["goal"]["name"] == "low"


@pytest.mark.parametrize(("n_rows", "between"), [(12_000, None), (90_000, "arm")])
def test_the_page_estimates_a_drag_from_its_dots_or_its_grid(page, n_rows, between):
    table = trial(n_rows)
    analysis = Analysis.of_frame(table, "spend", as_amount=True, between=between, independent=True)
    with served(Workspace(analysis)) as url:
        studio = Driver.open(page, url)
        studio.view("a", "b")
        held = []
        page.route(
            "**/*",
            lambda route: (
                held.append(route) if "preview" in (route.request.post_data or "") else route.continue_()
            ),
        )
        studio.drag((0.5, 0.5), (1.02, 1.02), release=False)
        count, value = page.get_by_test_id("running-count"), value_of(table[in_corner(table)], between)
        expect(count).to_contain_text("≈")
        assert float(count.text_content().split()[-1]) == pytest.approx(value, rel=0.01)
        page.unroute_all()
        page.mouse.up()
        expect(studio.layers).to_contain_text(f"{amount(value)}, at least")
        expect(studio.certificate).to_contain_text("Real:")
        page.goto("about:blank")
