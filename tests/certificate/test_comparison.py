from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta, binomtest
from sklearn.dummy import DummyClassifier

from luckybox import Box, Condition, InputError, Multibox, MultiboxClassifier, certify
from luckybox.analysis import Analysis
from luckybox.bounds.sums import Moments, mean_lower, mean_upper
from luckybox.certificate import code
from luckybox.estimators.compare import compare
from luckybox.goals import Costs, goal_to_json
from luckybox.rules.pairing import Pair
from luckybox.table import as_dataset
from tests.strategies import conditions, small_table


def loans(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.integers(100, size=(n_rows, 4)), columns=list("abcd"))
    X["amount"] = random.integers(1, 50, n_rows) * 100.0
    risk = np.where((X.a > 70) | (X.b > 85), 0.85, 0.08)
    return X, np.where(random.random(n_rows) < risk, "bad", "good")


def flagging(*tests, default="good"):
    boxes = (Box("bad", Multibox.from_sql(test).boxes[0].conditions) for test in tests)
    return Multibox(list(boxes), default)


def figures(rules, X, y, weights=1.0):
    """Each measure's top and bottom in each row."""
    said, one = rules.classify(X), np.ones(len(y))
    answered, alert, bad = np.not_equal(said, None), said == "bad", y == "bad"
    money = X.amount.to_numpy() * bad
    terms = {
        "error": (answered & (said != y), answered),
        "coverage": (answered, one),
        "alerts": (alert, one),
        "precision": (alert & bad, alert),
        "recall": (alert & bad, bad),
        "value caught": (alert * money, money),
        "value caught per row": (alert * money, one),
    }
    return {name: (top * one * weights, bottom * one * weights) for name, (top, bottom) in terms.items()}


def differences(old, new, X, y, weights=1.0):
    olds, news = (
        {k: a.sum() / b.sum() for k, (a, b) in figures(r, X, y, weights).items()} for r in (old, new)
    )
    return {name: news[name] - olds[name] for name in news}


def exact(k, n, level):
    return beta.ppf(level / 2, k, n - k + 1) if k else 0, beta.isf(level / 2, k + 1, n - k) if k < n else 1


def twin(change, n_rows, level):
    up, down = (change > 0).sum(), (change < 0).sum()
    sizes, directions = exact(up + down, n_rows, 0.2 * level), exact(up, up + down, 0.8 * level)
    corners = [size * (2 * direction - 1) for size, direction in product(sizes, directions)]
    return min(corners), max(corners)


def test_reference_values():
    # Of 1,000 rows the new list mends 40 and breaks 10.
    X, y = np.arange(1000)[:, None], np.arange(1000) < 40
    result = compare(Multibox(default=False), "x0 < 50", X, y, fresh=True, independent=True)
    assert result.difference == pytest.approx(-0.03)
    assert (result.lower, result.upper) == pytest.approx((-0.058438, -0.009738), abs=1e-6)
    assert twin(np.repeat([-1, 1], [40, 10]), 1000, 0.035) == pytest.approx((result.lower, result.upper))
    assert [(each.old, each.new, each.class_rows) for each in result.changes] == [(False, True, (10, 40))]


@pytest.mark.parametrize("n_mended", range(18, 27))
def test_on_fresh_rows_the_verdict_is_mcnemars(n_mended):
    X, y = np.arange(200)[:, None], np.arange(200) < n_mended
    result = compare(Multibox(default=False), "x0 < 30", X, y, fresh=True, independent=True)
    assert result.is_real == (binomtest(n_mended, 30).pvalue < 0.05 * 0.7 * 0.8)


@pytest.mark.parametrize("fresh", [True, False])
def test_the_twin_agrees(fresh):
    (X, y), old, new = loans(3000), flagging("a > 90", "c > 95"), flagging("a > 70", "b > 85")
    result = compare(old, new, X, y, label="bad", value="amount", fresh=fresh, independent=True)
    for name, difference in differences(old, new, X, y).items():
        assert name == "coverage" or result.claim(name).observed == pytest.approx(difference)
    scored = np.ones(3000, dtype=bool)
    if not fresh:
        scored[code.anchor_rows(3000)[: code.ruler_rows(3000)]] = False
        assert result.bits > 30
    olds, news = figures(old, X[scored], y[scored]), figures(new, X[scored], y[scored])
    change = {name: news[name][0] - olds[name][0] for name in news}
    level, focus_bits = 0.05 * 2**-result.bits, 0 if fresh else result.focus.bits(2, 5)
    on_focus = level * 0.3 / 8 * 2**-focus_bits
    assert (result.lower, result.upper) == pytest.approx(twin(change["error"], scored.sum(), 0.7 * level))
    for name in ("alerts", "recall"):
        claim = result.claim(name)
        assert (claim.lower, claim.upper) == pytest.approx(twin(change[name], news[name][1].sum(), on_focus))
    for name, most, cap, share in [("value caught", 1, 4900, 4), ("value caught per row", 4900, 1, 1)]:
        sizes, claim = news[name][1], result.claim(name)
        moments = Moments.of(change[name][sizes > 0], sizes[sizes > 0])
        ends = [
            end(moments, -most, most, share * on_focus / 2, cap=cap, dropped=1)
            for end in (mean_lower, mean_upper)
        ]
        assert [claim.lower, claim.upper] == pytest.approx(ends)


def test_the_twin_agrees_where_a_list_abstains():
    (X, y), old = loans(3000), flagging("a > 80")
    new = Multibox([Box("good", [Condition("b", "<", 86)]), *flagging("a > 70", "b > 90").boxes])
    result, level = compare(old, new, X, y, fresh=True, independent=True), 0.05 * 0.6
    (was_wrong, _), (is_wrong, is_answered) = (figures(each, X, y)["error"] for each in (old, new))
    tops, sizes = twin(is_wrong - was_wrong, 3000, 0.6 * level), exact(is_answered.sum(), 3000, 0.1 * level)
    olds, dropped = (exact(each.sum(), 3000, 0.1 * level) for each in (was_wrong, 1 - is_answered))
    corners = [(top + rate * lost) / size for top, rate, lost, size in product(tops, olds, dropped, sizes)]
    assert (result.lower, result.upper) == pytest.approx((min(corners), max(corners)))
    assert result.difference == pytest.approx(certify(new, X, y).error - certify(old, X, y).error)


def test_the_twin_agrees_on_groups():
    (X, y), old, new = loans(2000), flagging("a > 90", "c > 95"), flagging("a > 70")
    groups = np.random.default_rng(0).integers(300, size=2000)
    result = compare(old, new, X, y, fresh=True, groups=groups)
    change = pd.Series(figures(new, X, y)["error"][0] - figures(old, X, y)["error"][0]).groupby(groups).mean()
    ends = [end(Moments.of(change), -1, 1, 0.05 * 0.7 / 2) for end in (mean_lower, mean_upper)]
    assert [result.difference, result.lower, result.upper] == pytest.approx([change.mean(), *ends])


def test_the_pairing_beats_two_certificates():
    (X, y), old, new = loans(20_000), flagging("a > 70", "b > 87"), flagging("a > 70", "b > 85")
    result, apart = compare(old, new, X, y), certify(new, X, y)
    assert (result.judgement, result.is_real) == ("Better", True)
    assert result.upper < 0 < apart.error_upper - certify(old, X, y).error
    assert result.bits < apart.bits + certify(old, X, y).bits  # the second is an edit
    back = compare(new, old, X, y)
    assert back.judgement == "Worse"
    assert (back.lower, back.upper) == pytest.approx((-result.upper, -result.lower))


def test_a_list_does_not_differ_from_itself_and_more_boxes_lose_no_catch():
    (X, y), old = loans(500), flagging("a > 80")
    same = compare(old, old, X, y, value="amount")
    assert same.judgement == "No change"
    assert {(each.lower, each.upper, each.is_real) for each in same.claims} == {(0, 0, False)}
    more = compare(old, flagging("a > 70", "c > 98"), X, y, value="amount")
    assert min(more.claim(name).lower for name in ("alerts", "recall", "value caught")) >= 0


def test_a_found_list_is_compared_on_the_reserve_and_kept_boxes_are_nearly_free():
    X, y = loans(4000)
    live = flagging("a > 70.5 AND c > 3.25")
    found = Analysis.begin(as_dataset(X, y, independent=True), live).fit(keep=True, reserve=0.9).rules
    result, alone = compare(live, found, X, y), certify(found, X, y)
    assert result.claim("error").is_on_unread
    assert result.n_unread == alone.n_unread
    assert alone.bits + 4 < result.bits < alone.bits + 9
    assert result.difference == pytest.approx(differences(live, found, X, y)["error"])
    assert not compare(live, found, *loans(4000, seed=1)).n_unread


def test_a_fitted_classifier_is_a_list_and_another_model_is_not():
    X, y = loans(1000)
    fitted = MultiboxClassifier(max_conditions=4).fit(X, y)
    assert compare(Multibox(default="good"), fitted, X, y).upper < -0.1
    with pytest.raises(InputError, match="no list of boxes"):
        compare(DummyClassifier().fit(X, y), fitted, X, y)


def test_the_net_gain_is_paired_too():
    (X, y), old = loans(6000), flagging("a > 90", "c > 95")
    new = flagging("a > 70", "b > 85").with_origin(goal=goal_to_json(Costs("bad", "amount", 500)))
    result = compare(old, new, X, y, fresh=True, independent=True)
    change = np.where(y == "bad", X.amount, -500) * (
        1.0 * (new.classify(X) == "bad") - (old.classify(X) == "bad")
    )
    level, claim = 0.05 * 0.3 * 4 / 7 / 2, result.claim("net gain per row")
    ends = [end(Moments.of(change), -4900, 4900, level, dropped=2) for end in (mean_lower, mean_upper)]
    assert [claim.observed, claim.lower, claim.upper] == pytest.approx([change.mean(), *ends])
    assert result.verdict == "Better: the new rules gain more."


def test_formulas_of_one_name_stay_apart():
    X, y = loans(500)
    old, new = (flagging("load > 1").deriving([f"load = {each}"], X) for each in ("a / b", "a / c"))
    result = compare(old, new, X, y)
    assert result.n_changed == (old.classify(X) != new.classify(X)).sum() > 0
    assert result.difference == pytest.approx(differences(old, new, X, y)["error"])


@pytest.mark.parametrize("sealed_side", [0, 1])
def test_a_seal_on_either_list_stays_closed_and_seen_rows_are_not_fresh(sealed_side):
    X, y = loans(1000)
    lists = [flagging("a > 80"), flagging("a > 70")]
    lists[sealed_side] = Analysis.begin(as_dataset(X, y), seal=0.3).with_boxes(lists[sealed_side]).rules
    assert compare(*lists, X, y).n_rows == 700
    with pytest.raises(InputError, match="sealed"):
        compare(*lists, X[1:], y[1:])
    with pytest.raises(InputError, match="not fresh"):
        compare(*lists, X, y, fresh=True)
    assert compare(*lists, *loans(500, seed=1), fresh=True).bits == 0


def test_copies_are_not_evidence():
    (X, y), old, new = loans(60), flagging("a > 90"), flagging("a > 70")
    X, y = pd.concat([X] * 50), np.tile(y, 50)
    assert compare(old, new, X, y, independent=True).is_real
    result = compare(old, new, X, y)
    assert result.doubts
    assert not result.is_real


labels = st.sampled_from("xyz")
lists = st.builds(
    Multibox,
    st.lists(st.builds(Box, labels, st.lists(conditions, max_size=2)), min_size=1, max_size=3),
    st.none() | labels,
)


@given(lists, lists)
@settings(max_examples=150)
def test_every_pair_of_answers_that_occurs_is_foreseen_and_the_crossed_list_tells_it(old, new):
    table, pair = small_table(100), Pair.of(old, replace(new, boxes=[*new.boxes, *old.boxes[:1]]))
    given_answers = list(zip(pair.old.classify(table), pair.new.classify(table), strict=True))
    assert set(given_answers) <= set(pair.possible_answers())
    crossed, answers = pair.crossed()
    assert [answers[box] for box in crossed.decide(table)] == given_answers


def luckiest_boxes(X, residuals, n_boxes):
    """Boxes on two columns: each has the highest sum of the residuals that those before it leave."""
    tests = list(product("abcd", (">", "<"), range(10, 100, 10)))
    columns = {name: X[name].to_numpy() for name in "abcd"}
    passing = np.array(
        [columns[name] > edge if op == ">" else columns[name] < edge for name, op, edge in tests]
    )
    for _ in range(n_boxes):
        sums = np.einsum("ir,jr->ij", passing * residuals, passing.astype(float))
        i, j = np.unravel_index(sums.argmax(), sums.shape)
        yield Box("bad", [Condition(*tests[i]), Condition(*tests[j])])
        residuals = residuals * ~(passing[i] & passing[j])


@pytest.mark.parametrize("kind", ["rows", "groups", "weights"])
def test_a_greedy_search_cannot_make_two_lists_differ_on_noise(kind):
    random, n_runs = np.random.default_rng(1), 20
    called = {False: 0, True: 0}
    for run in range(n_runs):
        X, y = loans(400, run)[0], random.choice(["bad", "good"], 400)
        more = {"independent": True, "sample_weight": random.random(400) + 1 if kind == "weights" else None}
        if kind == "groups":
            more = {"groups": np.repeat(np.arange(400), 3)}
        old, new = (Multibox(luckiest_boxes(X, sign * ((y == "bad") - 0.5), 4), "good") for sign in (-1, 1))
        if kind == "groups":
            X, y = X.loc[X.index.repeat(3)], y.repeat(3)
        for fresh in called:
            called[fresh] += compare(old, new, X, y, fresh=fresh, **more).is_real
    assert called[False] <= 0.05 * n_runs
    assert called[True] >= 0.3 * n_runs  # with nothing charged


def test_a_list_found_on_noise_is_no_better_than_its_opposite():
    called = {False: 0, True: 0}
    for run in range(20):
        X, y = loans(200, run)[0], np.random.default_rng(100 + run).choice(["bad", "good"], 200)
        found = Analysis.begin(as_dataset(X, y, independent=True)).fit(max_conditions=8, cautious=False).rules
        other = {"bad": "good", "good": "bad"}
        opposite = Multibox(
            [replace(box, label=other[box.label]) for box in found.boxes], other[found.default]
        )
        called[False] += compare(opposite, found, X, y).is_real
        called[True] += compare(opposite, Multibox(found.boxes, found.default), X, y, fresh=True).is_real
    assert called[False] <= 1 < called[True]


def test_every_bound_holds_against_a_search_that_knows_the_truth():
    world, labels = loans(40_000)
    chance, n_runs = np.where((world.a > 70) | (world.b > 85), 0.85, 0.08), 20
    broken = {False: 0, True: 0}
    for run in range(n_runs):
        rows = np.random.default_rng(run).integers(40_000, size=600)
        X, y = world.iloc[rows], labels[rows]
        worst, best = (luckiest_boxes(X, sign * ((y == "bad") - chance[rows]), 1) for sign in (-1, 1))
        old, new = Multibox(worst, "good"), Multibox(best, None if run % 2 else "good")
        truth = differences(old, new, world, labels)
        for fresh in broken:
            claims = compare(old, new, X, y, 0.3, value="amount", fresh=fresh, independent=True).claims
            broken[fresh] += any(not each.lower <= truth[each.measure] <= each.upper for each in claims)
    assert broken[False] == 0 < broken[True]
