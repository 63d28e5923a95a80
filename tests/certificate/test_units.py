"""Claims and verdicts where rows hang together, are weighted, or carry money."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from luckybox import Box, Condition, Multibox, MultiboxClassifier, certify
from luckybox.bounds.sums import (
    Moments,
    Scores,
    log2_chance_of_contrast,
    mean_lower,
    mean_upper,
    share_lower,
    share_upper,
)
from luckybox.certificate.certifier import keeps_units_whole
from luckybox.certificate.contrasts import Contrast, Side
from luckybox.certificate.counting import MemoryRows
from luckybox.certificate.placement import regions
from luckybox.certificate.tally import Partition
from luckybox.table import as_dataset, as_table
from tests.certificate.test_validity import overfit

HIGH = Multibox([Box(True, [Condition("x", ">", 0.5)])], False)
X0_HIGH = Multibox([Box(True, [Condition("x0", ">", 0.5)])], False)


def customers(random, n):
    """One in seven has ten rows, and is harder."""
    is_heavy = random.random(n) < 0.15
    frame = pd.DataFrame({"who": np.repeat(np.arange(n), np.where(is_heavy, 10, 1))})
    frame["x"] = random.random(len(frame))
    frame["y"] = (frame.x > 0.5) ^ (random.random(len(frame)) < np.where(is_heavy, 0.3, 0.05)[frame.who])
    return frame.assign(right=frame.y == (frame.x > 0.5), money=random.lognormal(3, 1, len(frame)))


def test_each_claim_is_the_average_over_groups_and_is_bounded_as_one():
    frame = customers(np.random.default_rng(0), 400)
    certificate = certify(HIGH, frame[["x"]], frame.y, groups=frame.who, fresh=True)
    wrong = 1 - frame.groupby("who").right.mean()
    assert (certificate.error, certificate.n_units) == (pytest.approx(wrong.mean()), 400)
    assert certificate.error_upper == pytest.approx(share_upper(Moments.of(wrong), 0.05 / 2))
    in_box = frame[frame.x > 0.5].groupby("who").right.mean()
    box = certificate.boxes[0]
    assert (box.precision, box.precision_lower) == pytest.approx(
        (in_box.mean(), share_lower(Moments.of(in_box), 0.05 / 8))
    )
    assert "for a new 'who', on average, at most" in str(certificate)


def test_a_grouped_bound_pays_its_price_and_loses_the_groups_it_points_to():
    frame = customers(np.random.default_rng(0), 400).assign(
        town=lambda f: np.where(f.x > 0.5, "Aberystwyth", "Ayr")
    )
    wrong = Moments.of(1 - frame.groupby("who").right.mean())
    for rules, dropped in (HIGH, 0), (Multibox.from_sql("town = 'Aberystwyth'"), 1):
        certificate = certify(rules, frame[["x", "town"]], frame.y, groups=frame.who)
        assert certificate.bits > 10 + dropped * np.log2(400 * 10) / 2
        assert certificate.error_upper == pytest.approx(
            share_upper(wrong, 0.05 / 8, certificate.bits, dropped=dropped)
        )


def test_weights_and_money_are_ratios_of_sums_that_lose_their_largest_row():
    frame = customers(np.random.default_rng(0), 1000)
    money, caught = frame.money, frame.y & (frame.x > 0.5)
    weighted = certify(HIGH, frame[["x"]], frame.y, sample_weight=money, fresh=True, independent=True)
    expected = mean_upper(Moments.of(money * ~frame.right, money), 0, 1, 0.025, cap=money.max(), dropped=1)
    assert (weighted.error, weighted.error_upper) == pytest.approx(
        (money[~frame.right].sum() / money.sum(), expected)
    )

    rules = HIGH.with_origin(goal={"name": "catch", "label": True, "budget": 0.5, "value": "money"})
    for groups, by in (None, frame.index), (frame.who, frame.who):
        certificate = certify(
            rules, frame[["x", "money"]], frame.y, fresh=True, groups=groups, independent=groups is None
        )
        top, bottom = ((money * rows)[frame.y].groupby(by[frame.y]).sum() for rows in (caught, frame.y))
        expected = mean_lower(Moments.of(top, bottom), 0, 1, 0.05 * 0.65 * 4 / 8, cap=bottom.max(), dropped=1)
        claim = certificate.claim("list", "value caught")
        assert (claim.observed, claim.lower) == pytest.approx((top.sum() / bottom.sum(), expected))
        assert certificate.claim("list", "value caught per row").observed == pytest.approx(
            top.sum() / len(frame)
        )


@pytest.mark.parametrize("seed", range(5))
def test_thirty_days_are_enough(seed):
    random, day = np.random.default_rng(seed), np.repeat(np.arange(30), 900)
    frame = pd.DataFrame({"hour": random.integers(24, size=len(day)), "x": random.random(len(day))})
    late = random.random(len(day)) < np.where(frame.hour > 12, 0.45, 0.15) + random.normal(0, 0.03, 30)[day]
    certificate = certify(Multibox.from_sql("hour > 12"), frame, late, groups=day)
    assert certificate.verdict.startswith("Real:")
    assert certificate.boxes[0].precision_lower >= 0.2


@pytest.mark.parametrize(("n_days", "rows_a_day", "rates"), [(300, 3, (0.2, 0.6)), (25, 400, (0.15, 0.45))])
def test_the_verdict_on_groups_against_a_plain_twin(n_days, rows_a_day, rates):
    random, day = np.random.default_rng(0), np.repeat(np.arange(n_days), rows_a_day)
    frame = pd.DataFrame({"x": random.random(len(day)), "day": day})
    frame["inside"] = frame.x > 0.5
    frame["y"] = random.random(len(day)) < np.where(frame.inside, rates[1], rates[0])
    coefficient = np.where(frame.inside, 1 / frame.inside.sum(), -1 / (~frame.inside).sum())

    def scores_at(centre):
        scores = (coefficient * (frame.y - centre)).groupby(day).sum()
        ends = np.outer(coefficient, [-centre, 1 - centre])
        least, most = (pd.Series(end).groupby(day).sum() for end in (ends.min(axis=1), ends.max(axis=1)))
        return Scores(n_days, scores.sum(), (scores**2).sum(), least.min(), most.max())

    by_bet = log2_chance_of_contrast(scores_at, Moments.of(frame.y.groupby(day).mean()), 0, 1)
    days = frame.assign(hit=frame.y & frame.inside).groupby("day")[["inside", "y", "hit"]].sum()
    expected = days.inside * days.y / rows_a_day
    telling = expected * (1 - days.inside / rows_a_day) * (1 - days.y / rows_a_day) >= 4
    by_wins = binom.logsf((days.hit > np.ceil(expected))[telling].sum() - 1, telling.sum(), 0.5) / np.log(2)
    certificate = certify(HIGH, frame[["x"]], frame.y, groups=day, fresh=True)
    assert (by_wins < by_bet) == (rows_a_day > 3)
    assert np.log2(certificate.p_luck) == pytest.approx(1 + min(by_bet, by_wins))


def days_won(hits_inside, n_days=30, n_inside=100, n_hits=100, **units):
    """Days of 200 rows. The first five have the hits that chance expects, and the rest `hits_inside`."""
    inside = np.arange(200) < n_inside
    days = [[n_inside * n_hits // 200] * 5, [hits_inside] * (n_days - 5)]
    y = [
        np.where(inside, np.arange(200) < hits, np.arange(200) - n_inside < n_hits - hits)
        for hits in np.concatenate(days)
    ]
    tally = MemoryRows(as_dataset(np.tile(inside * 1.0, n_days)[:, None], np.concatenate(y))).tally(X0_HIGH)
    sizes = np.full(n_days, 200)
    days = Partition("day", np.repeat(np.arange(n_days), 200), np.ones_like(sizes), sizes, **units)
    classes = np.ones(2, dtype=bool)
    return Contrast(
        replace(tally, units=days), [Side(regions([0]), classes, 1), Side(regions([1]), classes, -1)], 1
    )


def test_days_won_count_only_past_their_mean_where_they_are_telling_and_the_bet_agrees():
    clear = days_won(72)
    assert clear.log2_p_by_wins_too() == pytest.approx(1 + binom.logsf(24, 30, 0.5) / np.log(2))
    assert clear.log2_p_by_wins_too(1) == pytest.approx(
        1 + min(clear.log2_p(1), binom.logsf(23, 30, 0.5) / np.log(2))
    )
    assert clear.log2_p() < clear.log2_p(2) <= 0 == clear.reversed().log2_p()
    assert days_won(72, is_series=True).log2_p_by_wins_too() == clear.log2_p()
    assert days_won(52, n_days=60).log2_p_by_wins_too() == 0
    rare = days_won(12, n_days=300, n_hits=12)
    assert rare.log2_p_by_wins_too() == 1 + rare.log2_p() < -5


def test_a_search_among_groups_finds_nothing_real_and_breaks_no_bound():
    """Columns and labels each go by customer, and larger customers differ, but they are unrelated."""
    random, fooled = np.random.default_rng(0), {True: 0, False: 0}
    for run in range(40):
        who = np.repeat(np.arange(50), random.choice([2, 40], 50))
        X = as_table(random.random((50, 6))[who] + random.random((len(who), 6)) * (run % 2))
        y = (random.random(len(who)) < random.choice([0.05, 0.75], 50)[who]).astype(int)
        rules = overfit(X, y, 1 + run % 2, 0)
        for grouped in fooled:
            certificate = certify(rules, X, y, groups=who if grouped else None, independent=not grouped)
            is_broken = any(box.precision_lower > 0.4 or box.is_real for box in certificate.boxes)
            fooled[grouped] += certificate.is_real or is_broken
    assert fooled[True] <= 2 < 20 < fooled[False]


def test_weights_that_follow_the_label_make_nothing_real():
    random, called_real = np.random.default_rng(0), 0
    for _ in range(10):
        X, y = random.random((600, 4)), random.random(600) < 0.2
        weights = np.where(y, 1000 * X[:, 0] ** 4, 10) + 1
        called_real += MultiboxClassifier(4).fit(X, y, sample_weight=weights).certificate_.is_real
    assert called_real <= 1


def test_a_junk_box_and_a_coin_flip_do_not_ride_on_a_real_box():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((4000, 3)), columns=["x", "coin", "junk"])
    y = random.random(4000) < np.where(frame.x > 0.7, 0.9, 0.1)
    real, junk = (
        Box(True, [Condition("x", ">", 0.7), Condition("coin", ">", 0.5)]),
        Condition("junk", ">", 0.9),
    )
    certificate = certify(Multibox([real, Box(False, [junk, Condition("x", "<", 0.7)])], False), frame, y)
    assert [box.is_real for box in certificate.boxes] == [True, False]
    assert [each.is_real for each in certificate.boxes[0].conditions] == [True, False]
    assert "In box 1, this condition could be luck: coin > 0.5." in certificate.lines

    whole, around = Box(True, real.conditions[:1]), Box(True, [Condition("x", ">", 0.6), junk])
    for boxes in [whole, around], [around, whole]:
        verdicts = [box.is_real for box in certify(Multibox(boxes, False), frame, y).boxes]
        assert verdicts == [box is whole for box in boxes]


def test_with_three_classes_the_verdict_on_groups_pays_for_each_label_that_it_tests():
    random, day = np.random.default_rng(0), np.repeat(np.arange(200), 4)
    x = random.random(len(day))
    y = np.where(random.random(len(day)) < 0.4, (x * 3).astype(int), random.integers(3, size=len(day)))
    boxes = [Box(2, [Condition("x0", ">", 2 / 3)]), Box(1, [Condition("x0", ">", 1 / 3)])]
    alone = [
        certify(X0_HIGH, ((x * 3).astype(int) == label)[:, None] * 1.0, y == label, groups=day, fresh=True)
        for label in range(3)
    ]
    together = certify(Multibox(boxes, 0), x[:, None], y, groups=day, fresh=True)
    assert np.log2(together.p_luck) == pytest.approx(
        np.log2(3 * min(each.p_luck for each in alone)), abs=0.01
    )


def test_the_reserve_counts_for_nothing_when_the_search_read_part_of_each_group():
    frame = customers(np.random.default_rng(0), 600)
    rules = MultiboxClassifier(max_conditions=1).fit(frame[["x"]], frame.y, independent=True).multibox_
    by_rows = certify(rules, frame[["x"]], frame.y, independent=True)
    by_groups = certify(rules, frame[["x"]], frame.y, groups=frame.who)
    as_if_typed = certify(Multibox(rules.boxes, rules.default), frame[["x"]], frame.y, groups=frame.who)
    assert by_rows.unread_error is not None
    assert by_groups.unread_error is None
    assert by_groups.error_upper == pytest.approx(as_if_typed.error_upper)


@pytest.mark.parametrize(
    ("unread", "expected"), [([1, 1, 0, 0, 0], True), ([1, 1, 1, 0, 0], False), ([0, 1, 0, 0, 0], False)]
)
def test_one_group_that_straddles_the_reserve_is_enough(unread, expected):
    tally = MemoryRows(as_dataset(np.zeros((5, 1)), [0, 1, 0, 1, 0])).tally(X0_HIGH)
    groups = Partition("day", np.array([0, 0, 1, 1, 1]), np.array([1, 1]), np.array([2, 3]))
    assert keeps_units_whole(replace(tally, units=groups), np.array(unread, dtype=bool)) == expected
