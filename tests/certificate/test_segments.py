"""Claims and verdicts on amounts and on differences between arms."""

import numpy as np
import pytest

from luckybox import Box, Condition, Multibox
from luckybox.bounds.sums import STAKES, Moments, mean_lower, mean_upper
from luckybox.certificate import Certificate, Certifier, claims, segments
from luckybox.certificate.placement import Part
from luckybox.certificate.segment_wording import change_carried
from luckybox.table import Categories, Dataset, Numbers, as_labels, as_table

HIGH = Multibox([Box(True, [Condition("x0", ">", 0.75), Condition("x1", ">", 0.1)])], False)


def dataset(X, y, arm=None, **more):
    arms = Categories("all", np.zeros(len(y), np.int32), ("all",)) if arm is None else as_labels(arm, "arm")
    return Dataset(
        as_table(X), arms, amount=Numbers("spend", y.astype(float)), independent="groups" not in more, **more
    )


def test_the_budgets_are_whole():
    assert sum([*claims.PLAIN_FOR_AMOUNTS.values(), *claims.RESERVE_FOR_AMOUNTS.values()]) == pytest.approx(1)
    assert sum(claims.FRESH_FOR_AMOUNTS.values()) == pytest.approx(1)


def test_a_mean_is_bounded_on_both_sides_from_all_the_rows_inside():
    random = np.random.default_rng(0)
    X = random.random((4000, 3))
    y, inside = random.gamma(2, 5, 4000) + 6 * (X[:, 0] > 0.75), HIGH.classify(X)
    covered = Multibox([*HIGH.boxes, Box(True, [Condition("x2", ">", 0.5)])], False)
    certificate = Certifier(dataset(X, y), basis="fresh").certify(covered)
    claim, ends = certificate.claim("box 1", "mean"), (y.min(), y.max(), 0.05 * 0.8 / 3 / 2)
    expected = (
        y[inside].mean(),
        mean_lower(Moments.of(y[inside]), *ends),
        mean_upper(Moments.of(y[inside]), *ends),
    )
    assert (claim.observed, claim.lower, claim.upper) == pytest.approx(expected)
    assert certificate.boxes[0].outside.value == pytest.approx(y[~inside].mean())
    assert [box.is_real for box in certificate.boxes] == [True, False]
    assert [each.is_real for each in certificate.boxes[0].conditions] == [True, False]
    assert Certificate.from_dict(certificate.to_dict()) == certificate
    assert "x0 > 0.75 and x1 > 0.1: a mean of " in str(Certifier(dataset(X, y)).certify(HIGH))


def test_a_difference_is_real_only_where_it_is_unlike_that_elsewhere():
    random = np.random.default_rng(0)
    X, arm = random.random((20_000, 2)), random.random(20_000) < 0.2
    inside = HIGH.classify(X)
    y = 10 * X[:, 0] + 3 * arm + random.normal(size=20_000)
    constant, varying = (
        Certifier(dataset(X, y + extra * arm * inside, arm)).certify(HIGH) for extra in (0, 4)
    )
    assert (constant.is_real, varying.is_real) == (False, True)
    assert constant.claim("box 1", "difference").lower < 3 < constant.claim("box 1", "difference").upper
    assert 2 < constant.claim("list", "difference").lower < 3
    box = varying.boxes[0]
    (within, mix), (elsewhere, _) = (
        change_carried(box.inside, box.outside),
        change_carried(box.outside, box.inside),
    )
    assert within + mix + elsewhere == pytest.approx(varying.overall.value)


def best_box(X, y):
    boxes = [
        Multibox([Box(True, [Condition(f"x{j}", op, edge)])], False)
        for j in range(X.shape[1])
        for op in "<>"
        for edge in (0.1, 0.3, 0.5, 0.7, 0.9)
    ]
    return max(
        boxes, key=lambda rules: (y - y.mean())[rules.classify(X)].sum() / np.sqrt(rules.classify(X).sum())
    )


TAILS = {
    "normal": (lambda random, n: random.normal(size=n), 0),
    "log-normal": (lambda random, n: random.lognormal(0, 1.5, n), np.exp(1.125)),
    "Pareto": (lambda random, n: random.pareto(1.5, n), 2),
    "mostly zero": (lambda random, n: random.exponential(size=n) * (random.random(n) < 0.05), 0.05),
    "rare losses": (lambda random, n: 1 - 50.0 * (random.random(n) < 0.02), 0),
}


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("grouped", [False, True])
def test_the_best_box_on_noise_is_not_real_and_its_bounds_hold(tail, grouped):
    (draw, mean), random, fooled = TAILS[tail], np.random.default_rng(0), 0
    for _ in range(20):
        who = np.repeat(np.arange(400), 3 if grouped else 1)
        X, y = random.random((400, 4))[who], draw(random, 400)[who]
        more = {"groups": as_labels(who, "who")} if grouped else {}
        certificate = Certifier(dataset(X, y, **more)).certify(best_box(X, y))
        fooled += certificate.is_real or any(
            not claim.lower <= mean <= claim.upper for claim in certificate.claims
        )
    assert fooled <= 1


def test_the_same_search_fools_an_uncharged_certificate():
    random, fooled = np.random.default_rng(0), 0
    for _ in range(20):
        X, y = random.random((300, 60)), random.random(300) < 0.5
        fooled += (
            Certifier(dataset(X, y), 0.5, "fresh").certify(best_box(X, y * 1.0)).claim("box 1", "mean").lower
            > 0.5
        )
    assert fooled > 10


def least_wealth(scores, stakes):
    """Of scores of at least -1, moved to the two values with the same mean and variance that win least."""
    mean, variance = scores.mean(), scores.var()
    high = mean + variance / (1 + mean)
    ruined = (high - mean) / (high + 1)
    return len(scores) * (ruined * np.log(1 - stakes) + (1 - ruined) * np.log(1 + stakes * high))


def planned_twin(y, inside, arm, unread, bits):
    """lg of the reserve's p-value for the box ranked first, a row at a time."""
    cells = [(side, each) for side in (True, False) for each in np.unique(arm)]
    rows = [(inside == side) & (arm == each) for side, each in cells]
    signs = np.array([(1 if side else -1) * (1 if each == arm.max() else -1) for side, each in cells])
    seen = np.array([y[each & ~unread].mean() for each in rows])
    signs *= 1 if signs @ seen > 0 else -1
    centres = [(seen[place] + seen[place ^ 1]) / 2 for place in range(len(cells))]

    def scores(among, values):
        parts = zip(rows, signs, centres, strict=True)
        return np.concatenate(
            [sign * (values[own & among] - at) / (own & among).sum() for own, sign, at in parts]
        )

    ends = np.concatenate([scores(unread, np.full(len(y), end)) for end in (y.min(), y.max())])
    paid = bits - np.log2(0.7 * 0.75)
    expected = (scores(~unread, y) ** 2).sum() * (~unread).sum() / unread.sum()
    stake = min(0.75, -ends.min() * np.sqrt(2 * np.log(2**paid / 0.05) / expected))
    won = least_wealth(scores(unread, y) / -ends.min(), stake) - 2 * np.log(
        1 - stake * ends.max() / ends.min()
    )
    return paid - won / np.log(2)


@pytest.mark.parametrize("n_arms", [1, 2])
@pytest.mark.parametrize("lift", [-0.6, 0.6])
def test_the_reserves_p_value_has_a_twin(n_arms, lift):
    random = np.random.default_rng(0)
    X, arm = random.random((3000, 2)), random.integers(n_arms, size=3000)
    inside = HIGH.classify(X)
    y = random.normal(size=3000) + 2 * lift * (inside & (arm == n_arms - 1)) / (3 - n_arms) + arm
    certifier = Certifier(dataset(X, y, arm if n_arms == 2 else None))
    reserve = certifier.rows.reserve
    split = reserve.split(0.5)
    rules = reserve.remembering(HIGH, split, 2.0)
    descriptions = certifier._descriptions(
        rules, counted := certifier.rows.count(rules, None), counted.tally, None
    )
    expected = planned_twin(y, inside, arm, reserve.unread(split), descriptions[1].bill.bits)
    assert expected < -5
    assert segments.verdicts(rules, descriptions[1:], 0.05)[0] == pytest.approx(expected)


@pytest.mark.parametrize("lift", [0.5, 30])
def test_the_p_value_within_units_has_a_twin(lift):
    """A small lift is held back by the scores, and a large one by the bet."""
    random = np.random.default_rng(0)
    X, who = random.random((6000, 2)), np.repeat(np.arange(60), 100)
    inside = HIGH.classify(X)
    y = random.normal(size=6000) + lift * inside
    weights = np.where(inside, 1 / inside.sum(), -1 / (~inside).sum())
    scores = np.bincount(who, weights * (y - (y[inside].mean() + y[~inside].mean()) / 2))
    correlations = np.array([np.corrcoef(inside[who == each], y[who == each])[0, 1] for each in range(60)])
    capital = 1 / np.arange(3, 27) / (1 / np.arange(3, 27)).sum()
    won = np.log(capital @ np.exp(least_wealth(correlations, STAKES) - 2 * np.log(1 + STAKES)))
    expected = -min(won, scores.sum() ** 2 / (scores**2).sum() / 2) / np.log(2)
    tally = Certifier(dataset(X, y, groups=as_labels(who, "who"))).rows.count(HIGH, None).by_units[0]
    assert segments._contrast(tally, 0, Part("outside", 0)).log2_p_within_units(2) == pytest.approx(
        expected, 1e-6
    )


def test_a_drawn_box_loses_only_what_its_anchors_hold():
    random = np.random.default_rng(0)
    X, arm = 10 * random.random((6000, 2)), random.random(6000) < 0.3
    y = random.normal(0, 5, 6000) + arm * (2 + 6 * (X > 5).all(axis=1))
    corner = Multibox([Box(True, [Condition("x0", ">", 5), Condition("x1", ">", 5)])], False)
    assert Certifier(dataset(X, y, arm)).certify(corner).p_luck < 1e-5
