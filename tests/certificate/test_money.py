"""The claims on money: a second computation of each, and a greedy search that fails to break them."""

from itertools import product

import duckdb
import numpy as np
import pandas as pd
import pytest

import luckybox as lb
from luckybox import Box, Condition, Multibox, search
from luckybox.analysis import Analysis
from luckybox.bounds.sums import Moments, mean_lower
from luckybox.certificate.claims import Focus
from luckybox.certificate.counts import certify_from_counts
from luckybox.rules.count_query import count_query
from luckybox.table.worth import MOST_ASIDE, round_cap

HIGH = Multibox.from_sql("CASE WHEN x > 0.6 THEN 'bad' ELSE 'good' END")
COSTS = {"name": "costs", "label": "bad", "miss": "0.5 * money", "alert": "money / 10"}
CAPPED = {"name": "catch", "label": "bad", "budget": 0.4, "value": "money", "cap": 20.0}


def loans(n_rows=1500, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.random(n_rows), "money": random.lognormal(2, 1, n_rows)})
    is_bad = random.random(n_rows) < np.where(frame.x > 0.6, 0.6, 0.05)
    return frame, pd.Series(np.where(is_bad, "bad", "good"))


@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("costs", [COSTS, COSTS | {"miss": 10, "alert": 2}, COSTS | {"alert": 2}])
def test_the_net_gain_is_a_bet_on_what_each_draw_gains(costs, is_grouped):
    frame, y = loans()
    miss, alert = (frame.eval(str(costs[name])) + 0 * frame.x for name in ("miss", "alert"))
    stakes, draw = miss.where(y == "bad", -alert), frame.index // (3 if is_grouped else 1)
    gains = stakes.where(frame.x > 0.6, 0).groupby(draw)
    moments, level = Moments.of(gains.sum(), gains.size()), 0.05 * 0.65 * 4 / 7
    lower = mean_lower(
        moments, stakes.min(), stakes.max(), level, cap=gains.size().max(), dropped=1 + is_grouped
    )
    found = lb.certify(
        HIGH.with_origin(goal=costs), frame, y, fresh=True, groups=draw if is_grouped else None
    )
    claim = found.claim("list", "net gain per row")
    assert (claim.observed, claim.lower) == pytest.approx((gains.sum().sum() / len(frame), lower))
    assert 0 < claim.lower < claim.observed


def test_a_cap_changes_only_its_own_claim_and_says_how_many_it_cuts():
    frame, y = loans()
    money, is_caught = frame.money[y == "bad"], frame.x[y == "bad"] > 0.6
    found = lb.certify(HIGH.with_origin(goal=CAPPED), frame, y, fresh=True)
    for measure, worth, share in ("value caught", money, 4), ("capped value caught", money.clip(upper=20), 2):
        moments = Moments.of(worth * is_caught, worth)
        lower = mean_lower(moments, 0, 1, 0.05 * 0.65 * share / 10, cap=worth.max(), dropped=1)
        claim = found.claim("list", measure)
        assert (claim.observed, claim.lower) == pytest.approx((worth[is_caught].sum() / worth.sum(), lower))
    assert f"capped at 20, which cuts {(money > 20).mean():.1%} of them" in str(found)


def test_a_cap_is_round_and_cuts_few():
    assert round_cap(np.arange(100.0) ** 2 / 20) is None  # 500 would cut none
    assert round_cap(np.append(np.arange(100.0), 1e6)) == 100
    assert round_cap(np.zeros(3)) is None


def test_the_weights_of_all_focuses_sum_to_at_most_one():
    names = [f"c{place}" for place in range(3 + MOST_ASIDE)]
    sources = [*names, *(f"{a} {op} {b}" for a, op, b in product(names, "+-*/", [*names, *"123456789"]))]
    costs = [*range(1, 101), *sources[:24]]
    focuses = [
        Focus("a", is_goal=True),
        *(
            Focus("a", value, True, cap)
            for value, cap in product(sources, [None, *map(float, range(1, 100))])
        ),
        *(Focus("a", None, True, None, miss, alert) for miss, alert in product(costs, costs)),
    ]
    # There is one of each for both classes, and one that is no choice.
    assert 0.8 < 2 * sum(2 ** -each.bits(2, 3) for each in focuses) + 2 ** -Focus("a").bits(2, 3) <= 1


def test_a_greedy_search_on_noise_breaks_them_only_if_it_is_not_charged():
    """Every box has a true gain of 0, and catches the share of the money that it has of the rows."""
    broken = {False: np.zeros(2), True: np.zeros(2)}
    for seed in range(12):
        random = np.random.default_rng(seed)
        offered = random.random((200, 20_000))
        money, is_bad = random.uniform(0, 2, 200), random.random(200) < 0.5
        stakes = np.where(is_bad, money, -money), np.where(is_bad, np.minimum(money, 1), 0)
        goals = COSTS | {"miss": "money", "alert": "money"}, CAPPED | {"cap": 1.0}
        truths = ("net gain per row", 0.0), ("capped value caught", 0.5)
        for place, (stake, goal, (measure, truth)) in enumerate(zip(stakes, goals, truths, strict=True)):
            best = offered[:, (stake @ (offered > 0.5)).argmax()]
            rules = Multibox([Box("bad", [Condition("x", ">", 0.5)])], "good").with_origin(
                goal=goal, n_columns=20_001
            )
            table, y = pd.DataFrame({"x": best, "money": money}), np.where(is_bad, "bad", "good")
            for fresh in broken:
                found = lb.certify(rules, table, y, 0.5, fresh=fresh, independent=True)
                broken[fresh][place] += found.claim("list", measure).lower > truth
    assert not broken[False].any()
    assert broken[True].min() > 2


def test_an_accepted_proposal_keeps_its_cap_and_its_price():
    goal = search.Catch("bad", 0.4, "money")
    begun = Analysis.of_frame(*loans()).with_goal(goal)
    fitted = begun.fit()
    assert fitted.certify().focus.cap
    assert begun.with_proposal(fitted.rules).with_goal(goal).certify() == fitted.certify()


def test_constant_costs_need_only_counts():
    frame, y = loans()
    rules, table = HIGH.with_origin(goal=COSTS | {"miss": 10, "alert": 2}), frame.assign(y=y)
    database = duckdb.connect()
    database.register("loans", table)
    counts = database.sql(count_query(rules, "loans", "y")).pl()
    counted = certify_from_counts(rules, counts, basis="fresh").claim("list", "net gain per row")
    held = lb.certify(rules, frame, y, fresh=True).claim("list", "net gain per row")
    assert (counted.observed, counted.lower) == pytest.approx((held.observed, held.lower))
    assert certify_from_counts(HIGH.with_origin(goal=COSTS), counts).focus == Focus("bad", is_goal=True)


def test_the_money_caught_in_the_example_is_bounded_well():
    data = lb.example("payments")
    model = lb.MultiboxClassifier(goal=search.Catch("fraud", 0.03, "amount")).fit(data.table, data.labels)
    assert model.certificate_.claim("list", "value caught").lower > 0.6
    assert model.certificate_.claim("list", "capped value caught").lower > 0.72


def test_the_unread_rows_are_shown_where_the_bounds_rest_on_all():
    frame, y = loans(600)
    model = lb.MultiboxClassifier(1, goal=search.Catch("bad", 0.37, "money"), reserve=0.25).fit(frame, y)
    certificate, figures = model.certificate_, dict(model.certificate_.unread_figures)
    assert ("list", "precision") not in certificate.on_unread
    assert figures["precision"] != certificate.claim("list", "precision").observed
    assert f"is right on {100 * figures['precision']:.1f}% of its alerts" in str(certificate)
