"""`segments` from end to end: what it finds, what it calls luck, and what saved segments remember."""

import json
from dataclasses import asdict, replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import luckybox as lb
from luckybox import InputError, Multibox
from luckybox.analysis import Analysis, rows
from luckybox.analysis.segments import next_segment, settings_bits
from luckybox.certificate import grid
from luckybox.table import prepare
from tests.certificate.test_segments import TAILS
from tests.certificate.test_stream import leaves


def spending(n_rows=4000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((n_rows, 3)).round(4), columns=["a", "b", "c"])
    frame["shop"] = random.choice(["north", "south", "east", "west"], n_rows)
    frame["period"] = random.choice(["after", "before"], n_rows)
    rise = 3 * ((frame.period == "after") & (frame.c > 0.7))
    frame["spend"] = random.normal(size=n_rows) + 4 * ((frame.a > 0.6) & (frame.shop == "east")) + rise - 1
    return frame


def columns_of(segment):
    return {each.column for each in segment.rules.boxes[0].conditions}


def test_the_planted_boxes_are_found_and_nothing_else():
    data = lb.example("deliveries")
    found = lb.segments(data)
    assert list(map(columns_of, found)) == [{"distance_km", "hour"}, {"vehicle", "weather"}]
    for segment in found:
        inside = segment.rules.classify(data.table)
        assert (segment.rows, segment.value) == (
            inside.sum(),
            pytest.approx(data.amount.values[inside].mean()),
        )
        assert found.overall.upper < segment.lower < segment.value < segment.upper
        assert [segment.is_real, *(each.is_real for each in segment.conditions)] == [True] * 3


def test_noise_gives_distinct_candidates_within_the_limits_and_says_luck():
    data = lb.example("noise")
    found = lb.segments(data, top=4, max_conditions=2)
    assert [each.is_real for each in found] == [False] * 4
    assert all(each.rules.n_conditions <= 2 for each in found)
    for one, other in combinations((each.rules.classify(data.table) for each in found), 2):
        assert (one & other).sum() < 0.6 * (one | other).sum()
    assert str(found).startswith("Could be luck")


def test_low_is_high_turned_over():
    frame = spending()
    high, low = lb.segments(frame, "spend"), lb.segments(frame, "0 - spend", low=True)
    assert columns_of(low[0]) == columns_of(high[0]) == {"a", "shop"}
    assert low[0].upper < low.overall.lower
    assert "at most" in str(low[0])


def test_a_difference_is_taken_from_the_baseline():
    frame = spending()
    found = lb.segments(frame, "spend", between="period")
    means = frame[found[0].rules.classify(frame)].groupby("period").spend.mean()
    assert (columns_of(found[0]), found[0].is_real) == ({"c"}, True)
    assert found[0].value == pytest.approx(means["after"] - means["before"])
    assert found[0].lower < 3 < found[0].upper


def test_users_text_stays_text_in_a_notebook():
    frame = spending().replace({"east": "<b>east"})
    assert "&lt;b&gt;east" in lb.segments(frame, "spend")._repr_html_()


def test_counts_and_totals_give_the_rate_per_case():
    random = np.random.default_rng(0)
    cells = pd.DataFrame([(a, b) for a in "pqrs" for b in "xyz"], columns=["a", "b"])
    cells["visits"] = random.integers(100, 2000, 12)
    cells["orders"] = random.binomial(cells.visits, np.where(cells.a == "q", 0.3, 0.1))
    by_cases = lb.segments(cells, "orders", count="visits", independent=True)[0]
    chosen = cells[by_cases.rules.classify(cells)]
    assert set(chosen.a) == {"q"}
    assert (by_cases.rows, by_cases.is_real) == (chosen.visits.sum(), True)
    assert by_cases.value == pytest.approx(chosen.orders.sum() / chosen.visits.sum())
    by_rows = lb.segments(cells, "orders", count="visits")
    assert by_rows.overall.observed == pytest.approx(cells.orders.sum() / cells.visits.sum())
    assert not by_rows.certificate.is_real


def test_the_next_segment_is_one_that_the_rules_lack():
    first = lb.segments(lb.example("deliveries"), top=1).rules
    longer, box = next_segment(Analysis.begin(lb.example("deliveries"), first))
    assert set(box.columns) == {"vehicle", "weather"}
    assert [each.is_real for each in longer.certify().boxes] == [True, True]


@pytest.mark.parametrize("between", [None, "period"])
def test_no_unread_cell_steers_the_search_and_a_changed_amount_loses_the_reserve(between):
    frame = spending()
    found = lb.segments(frame, "spend", between, independent=True)
    analysis = Analysis.of_frame(frame, None, found.rules)
    unread = analysis.rows.reserve(found.rules, 0.05).unread(found.rules.origin.found[0].split)
    changed = frame.copy()
    for name in ("a", "shop", "spend"):
        changed.loc[unread, name] = frame.loc[unread, name].to_numpy()[::-1]
    assert lb.segments(changed, "spend", between, independent=True).rules.boxes == found.rules.boxes
    assert analysis.certify().n_unread == unread.sum()
    assert Analysis.of_frame(frame.assign(spend=changed.spend), None, found.rules).certify().n_unread == 0


@pytest.mark.parametrize("target", ["spend", "period"])
def test_the_settings_weigh_at_most_one(target):
    read, sizes = prepare(spending(100), target, as_amount=True), range(1, 51)
    assert (
        sum(2 ** -settings_bits(read, low, a, b) for low in (False, True) for a in sizes for b in sizes) <= 1
    )


NOISE = TAILS | {"ties": (lambda random, n: random.integers(3, size=n) * 1.0, 1)}


@pytest.mark.parametrize("tail", NOISE)
@pytest.mark.parametrize("rows_are", ["alone", "in groups", "in a series"])
def test_the_search_on_noise_finds_nothing_real_and_breaks_no_bound(tail, rows_are):
    (draw, mean), random, fooled = NOISE[tail], np.random.default_rng(1), 0
    for _ in range(20):
        X, y, more = random.random((800, 4)), draw(random, 800), {"independent": True}
        if rows_are == "in groups":  # one column is the group's, and the others vary within it
            who = np.repeat(np.arange(100), 8)
            X[:, 0], y, more = X[who, 0], (y + draw(random, 100)[who]) / 2, {"group": who}
        elif rows_are == "in a series":
            X[:, :2], y, more = X[np.arange(800) // 7, :2], y[np.arange(800) // 5], {}
        found = lb.segments(X, y, top=2, n_jobs=1, **more)
        claims = found.certificate.claims[1:]
        assert found.certificate.n_unread or rows_are == "in a series"
        fooled += found.certificate.is_real or any(not each.lower <= mean <= each.upper for each in claims)
    assert fooled <= 1


@pytest.mark.parametrize("is_rate", [False, True])
def test_a_constant_effect_beside_strong_covariates_makes_no_subgroup(is_rate):
    random, fooled = np.random.default_rng(2), 0
    for _ in range(30):
        X, arm = random.random((3000, 5)), random.random(3000) < 0.2
        usual = 0.05 + 0.6 * X[:, 0] * (X[:, 1] > 0.5) + 0.15 * arm
        y = random.random(3000) < usual if is_rate else usual * random.exponential(size=3000)
        found = lb.segments(X, y, between=arm, top=2, n_jobs=1)
        assert found.certificate.n_unread == 1500
        fooled += any(each.is_real or not each.lower <= 0.15 <= each.upper for each in found)
    assert fooled <= 1


def test_one_far_out_row_does_not_hide_what_every_group_shows():
    random = np.random.default_rng(0)
    X, day = random.random((20_000, 2)), np.repeat(np.arange(200), 100)
    y = random.exponential(1 + (X[:, 0] > 0.5)) * random.exponential(size=200)[day]
    y[0] = 1000
    assert lb.segments(X, y, group=day)[0].is_real


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "shop"}, "name one class"),
        ({"target": "spend", "between": "shop"}, "two groups"),
        ({"target": "spend", "between": "spend > 0"}, "gives the target"),
        ({"target": "a - a"}, "same in every row"),
        ({"target": "a * 1e-200"}, "scale it up"),
        ({"target": "a / 0"}, "empty in every row"),
        ({"target": "spend - spent"}, "spent"),
        ({"target": "a", "count": "spend"}, "zero or more"),
        ({"target": "spend", "top": 0}, "top must"),
        ({"target": [1.0, 2.0]}, "must match"),
        ({}, "Name the number"),
    ],
)
def test_a_mistake_gets_a_clear_message(options, words):
    with pytest.raises(InputError, match=words):
        lb.segments(spending(200), **options)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = spending()
    frame.loc[::50, "spend"] = np.nan
    frame.to_csv("now.csv", index=False)
    spending(seed=1).to_csv("later.csv", index=False)
    return pd.read_csv("now.csv")


@pytest.mark.parametrize(
    ("target", "between"),
    [("spend", None), ("spend - a / b", "period"), ("period", None), ("spend", "b > 0.5")],
)
def test_a_file_a_frame_and_a_later_check_agree(files, run, target, between):
    options = ["--between", between] if between else []
    status, out, err = run("segments", "now.csv", "--target", target, *options, "--json", "--out", "s.json")
    assert status == 0, err
    printed = json.loads(out)
    assert printed["certificate"]["lines"] == lb.segments(files, target, between).certificate.lines
    assert json.loads(run("check", "s.json", "now.csv", "--json")[1])["segments"] == printed["segments"]
    assert "not fresh" in run("check", "s.json", "now.csv", "--fresh")[2]
    assert json.loads(run("check", "s.json", "later.csv", "--fresh", "--json")[1])["certificate"]["bits"] == 0


def test_saved_segments_serve_the_other_commands(files, run):
    assert (
        run(
            "segments",
            "now.csv",
            "--target",
            "spend",
            "--derive",
            "d = a - b",
            "--seal",
            0.3,
            "--out",
            "s.json",
        )[0]
        == 0
    )
    files.assign(spend=files.spend + 1).to_csv("other.csv", index=False)
    assert "not the very table" in run("check", "s.json", "other.csv")[2]
    assert "Real" in run("check", "s.json", "now.csv", "--open-seal", "--report", "r.html")[1]
    assert "'east'" in run("export", "s.json")[1]
    assert run("predict", "s.json", "later.csv", "--out", "p.csv")[0] == 0
    assert (pd.read_csv("p.csv").prediction == Multibox.load("s.json").classify(spending(seed=1))).all()
    for command in (["suggest"], ["tidy"], ["check", "--watch", "w.json"]):
        status, _, err = run(command[0], "s.json", "later.csv", *command[1:])
        assert (status, err.count("\n"), "segments" in err) == (2, 1, True), err


def test_fit_on_a_measurement_points_to_segments(files, run):
    files.assign(spend=(10 * files.spend).round()).to_csv("whole.csv", index=False)
    assert "luckybox segments" in run("fit", "whole.csv", "--target", "spend")[2]


@pytest.mark.parametrize(
    "roles", [{}, {"between": "period"}, {"between": "period", "group": "who"}, {"group": "who"}]
)
def test_a_streamed_file_gives_the_certificate_of_a_held_one(files, monkeypatch, roles):
    frame = files.assign(who=np.arange(len(files)) % 300)
    frame.loc[7, "spend"] = np.inf
    frame.to_parquet("now.parquet")
    rules = lb.segments(frame, "spend", reserve=0, **roles).rules
    rules = replace(rules, boxes=[*rules.boxes, lb.Box(True, [lb.Condition("b", ">", float(frame.b[1]))])])

    def certified():
        read = rows.FileRows("now.parquet", rows.Request(), rows.ReadOptions(), rules, learning=False)
        return Analysis.begin(read, rules).certify(), read.counted(rules) is None

    held, _ = certified()
    monkeypatch.setattr(rows, "STREAMED_CELLS", 0)
    monkeypatch.setattr(grid, "MOST_ROWS", 0)
    streamed, was_streamed = certified()
    assert was_streamed
    assert leaves(asdict(streamed)) == [
        pytest.approx(each, rel=1e-6) if isinstance(each, float) else each for each in leaves(asdict(held))
    ]
