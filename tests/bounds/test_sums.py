"""The bound on sums: against the exact product that it stands for, and against skewed worlds."""

from fractions import Fraction
from math import comb, log, log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import logsumexp

from luckybox.bounds import sums
from luckybox.bounds.sums import Moments, Scores, mean_lower, mean_upper, share_lower, share_upper

STAKES = [0.97, 0.9, 0.75, *(0.55 * (2 / 3) ** k for k in range(21))]
CAPITAL = np.array([1 / k for k in range(3, 27)]) / sum(1 / k for k in range(3, 27))


def exact_log_wealth(scores):
    return logsumexp([sum(log(1 + stake * z) for z in scores) for stake in STAKES], b=CAPITAL)


def exact_lower(a, b, low, cap, level):
    """The bound as docs/appendix/bounds.md defines it, from every draw and not from their moments."""

    def excess(rate):
        return exact_log_wealth((a - rate * b) / ((rate - low) * cap)) + log(level)

    return brentq(excess, low + 1e-9, a.sum() / b.sum(), xtol=1e-12)


@given(st.lists(st.floats(-1, 50), min_size=1, max_size=30))
def test_moments_never_win_more_than_the_scores_themselves(scores):
    z = np.array(scores)
    assert sums.log_wealth(len(z), z.sum(), z @ z) <= exact_log_wealth(z) + 1e-6


@pytest.mark.parametrize(
    ("n_low", "n_high", "low", "high"), [(0, 30, 0, 0.45), (50, 150, 0, 1), (7, 900, -20, 3)]
)
@pytest.mark.parametrize("bits", [0, 17])
def test_draws_on_the_floor_and_one_other_value_lose_nothing(n_low, n_high, low, high, bits):
    a = np.array([low] * n_low + [high] * n_high, dtype=float)
    expected = exact_lower(a, np.ones(len(a)), low, 1, 0.05 * 2.0**-bits)
    assert mean_lower(Moments.of(a), low, high, 0.05, bits) == pytest.approx(expected, abs=1e-6)
    assert mean_upper(Moments.of(-a), -high, -low, 0.05, bits) == pytest.approx(-expected, abs=1e-6)


def test_a_reference_value():
    # Thirty draws of 0.45: the sum over stakes w of capital * (1 + w (0.45 / r - 1))^30 is 20 at this r.
    assert mean_lower(Moments.of([0.45] * 30), 0, 1) == pytest.approx(
        exact_lower(np.full(30, 0.45), np.ones(30), 0, 1, 0.05)
    )
    assert round(mean_lower(Moments.of([0.45] * 30), 0, 1), 4) == 0.3889


@pytest.mark.parametrize("seed", range(5))
def test_a_ratio_is_at_most_the_exact_bound_and_near_it(seed):
    random = np.random.default_rng(seed)
    b = random.uniform(0.5, 4, 400)
    a = b * random.beta(5, 2, 400)
    exact = exact_lower(a, b, 0, 4, 0.05)
    assert exact - 0.02 < mean_lower(Moments.of(a, b), 0, 1, cap=4) <= exact


@pytest.mark.parametrize("dropped", [1, 3])
def test_dropping_draws_is_no_kinder_than_dropping_the_best(dropped):
    values = np.sort(np.random.default_rng(0).beta(5, 2, 60))
    kept = values[:-dropped]
    assert mean_lower(Moments.of(values), 0, 1, dropped=dropped) <= exact_lower(
        kept, np.ones(len(kept)), 0, 1, 0.05
    )
    assert share_lower(Moments.of(values), dropped=dropped) < share_lower(Moments.of(kept))


def test_a_share_takes_the_better_of_two_bounds_at_half_of_delta_each():
    tight, binary = Moments.of([0.45] * 30), Moments.of([0, 1, 1, 1] * 50)
    assert share_lower(tight) == mean_lower(tight, 0, 1, 0.025)
    rate = share_lower(binary)
    assert 200 * (0.75 * log(0.75 / rate) + 0.25 * log(0.25 / (1 - rate))) == pytest.approx(log(40))
    assert share_upper(Moments.of([1, 0, 0, 0] * 50)) == pytest.approx(1 - rate)


WORLDS = {
    "rare zeros": (lambda random, n: np.where(random.random(n) < 0.03, 0.0, 1.0), 0.97),
    "log-normal": (lambda random, n: random.lognormal(0, 1.5, n), np.exp(1.125)),
    "Pareto": (lambda random, n: random.pareto(1.5, n), 2.0),
}


@pytest.mark.parametrize("world", WORLDS)
def test_the_best_of_many_samples_breaks_the_bound_only_if_uncharged(world):
    (draw, mean), random = WORLDS[world], np.random.default_rng(0)
    broken = {0: 0, 8: 0}
    for _ in range(100):
        samples = draw(random, 256 * 200).reshape(256, 200)
        best = samples[np.sqrt(samples).mean(axis=1).argmax()]
        for bits in broken:
            broken[bits] += mean_lower(Moments.of(best), 0, np.inf, 0.5, bits) > mean
    assert broken[8] <= 50 * 0.1 < broken[0]


def test_a_contrast_is_rarely_found_where_there_is_none():
    random, inside = np.random.default_rng(0), np.arange(300) < 40
    c = np.where(inside, 1 / 40, -1 / 260)

    def chance(y):
        def scores_at(m):
            ends = np.outer(c, [-m, 1 - m])
            return Scores(300, c @ (y - m), c**2 @ (y - m) ** 2, ends.min(), ends.max())

        return 2 ** sums.log2_chance_of_contrast(scores_at, Moments.of(y), 0, 1)

    assert np.mean([chance(random.random(300) < 0.2) <= 0.1 for _ in range(300)]) <= 0.1
    assert chance(random.random(300) < np.where(inside, 0.8, 0.2)) < 1e-3


@pytest.mark.parametrize(("wins", "trials"), [(30, 30), (28, 30), (16, 30), (600, 1000), (1, 1)])
def test_wins_follow_the_binomial(wins, trials):
    tail = Fraction(sum(comb(trials, k) for k in range(wins, trials + 1)), 2**trials)
    assert sums.log2_chance_of_wins(wins, trials) == pytest.approx(log2(tail))


def two_point_wealth(n, total, squares, best=0.0, dropped=0, stakes=STAKES, capital=CAPITAL):
    """ln of the wealth on n scores at -1 and one other value, which have these sums."""
    other = (squares + total) / (total + n)
    n_ruined = (n * other - total) / (1 + other)
    logs = [
        n_ruined * log(1 - w) + (n - n_ruined) * log(1 + w * other) - dropped * log(1 + w * best)
        for w in stakes
    ]
    return logsumexp(logs, b=capital)


def twin_lower(a, b, low, high, level, cap, dropped):
    def excess(rate):
        z = (a - rate * b) / ((rate - low) * cap)
        return two_point_wealth(len(z), z.sum(), z @ z, (high - rate) / (rate - low), dropped) + log(level)

    return brentq(excess, low + 1e-6, a.sum() / b.sum(), xtol=1e-12)


@pytest.mark.parametrize("dropped", [0, 2])
def test_every_argument_of_the_bounds_against_the_twin(dropped):
    random = np.random.default_rng(0)
    b = random.uniform(0.5, 4, 200)
    share = random.beta(9, 6, 200)
    a, level = b * (5 * share - 2), 0.1 / 8
    whole = Moments.of(np.append(a, 7), np.append(b, 3)) - Moments.of([7], [3])
    assert mean_lower(whole, -2, 3, 0.1, 3, cap=4, dropped=dropped) == pytest.approx(
        twin_lower(a, b, -2, 3, level, 4, dropped)
    )
    assert mean_upper(whole, -2, 3, 0.1, 3, cap=4, dropped=dropped) == pytest.approx(
        -twin_lower(-a, b, -3, 2, level, 4, dropped)
    )
    least, most = (twin_lower(each, np.ones(200), 0, 1, level / 2, 1, dropped) for each in (share, 1 - share))
    assert share_lower(Moments.of(share), 0.1, 3, dropped=dropped) == pytest.approx(least)
    assert share_upper(Moments.of(share), 0.1, 3, dropped=dropped) == pytest.approx(1 - most)
    assert share_lower(Moments.of([0, 0, 0]), dropped=dropped) == 0
    fewer = Moments.of([0] * 50 + [1] * (150 - dropped))
    assert share_lower(Moments.of([0] * 50 + [1] * 150), dropped=dropped) == pytest.approx(share_lower(fewer))


@pytest.mark.parametrize("dropped", [0, 2])
@pytest.mark.parametrize("n_inside", [60, 240])
def test_a_contrast_against_the_twin(dropped, n_inside):
    inside = np.arange(300) < n_inside
    c = np.where(inside, 1 / n_inside, -1 / (300 - n_inside))
    y = 1.0 + 2 * (np.random.default_rng(0).random(300) < np.where(inside, 0.75, 0.15))

    def scores_at(m):
        ends = np.outer(c, [1 - m, 3 - m])
        return Scores(300, c @ (y - m), c**2 @ (y - m) ** 2, ends.min(), ends.max())

    def won(scores, floor, **stakes):
        return two_point_wealth(
            300, scores.total / floor, scores.squares / floor**2, scores.most / floor, dropped, **stakes
        ) / log(2)

    middle = scores_at(y.mean())
    hoped = won(middle, -middle.least)
    first, last = (
        sign * twin_lower(sign * y, np.ones(300), *sorted([sign, 3 * sign]), 2 ** -(hoped + 1), 1, dropped)
        for sign in (1, -1)
    )
    ends = scores_at(first), scores_at(last)
    worst = middle._replace(squares=max(each.squares for each in ends), most=max(each.most for each in ends))
    # Whatever the true centre is, its floor on the grid gives at least the wealth that is claimed.
    floors = {2 ** (np.ceil(8 * log2(-scores_at(m).least)) / 8) for m in np.linspace(first, last, 200)}
    expected = 1 - min(hoped, *(won(worst, floor) for floor in floors))
    assert expected < -5
    assert sums.log2_chance_of_contrast(scores_at, Moments.of(y), 1, 3, dropped) == pytest.approx(expected)

    stake = -middle.least * np.sqrt(2 * 6 * log(2) / 0.02)
    planned = -won(middle, -middle.least, stakes=[stake], capital=1.0)
    assert sums.log2_chance_of_planned(middle, 0.02, 6, dropped) == pytest.approx(planned)
    assert sums.log2_chance_of_planned(middle._replace(least=0.0), 0.02, 6) == 0


def test_amounts_whose_squares_underflow_get_no_bound():
    assert mean_lower(Moments.of([0, 1e-200] * 50), 0, 1e-200) == 0
