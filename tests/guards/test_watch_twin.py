"""The watch's arithmetic equals a plain computation from docs/appendix/bounds.md."""

from math import exp
from random import Random

import numpy as np
import pytest

from luckybox import Box, Condition, Multibox
from luckybox.guards.watch import watch
from luckybox.rules.provenance import Promise
from luckybox.table import as_dataset

STAKES = [2 ** (3 - j / 2) for j in range(24)]
BOXES = [Box("a", [Condition("x0", "<", 1)]), Box("b", [Condition("x0", ">", 2)])]
PRECISIONS, ERROR = (0.8, 0.7), 0.3


def wealths(history, promised):
    """After each batch of (rows, right): what the stakes placed so far have become, split over the h."""
    found = []
    for now in range(1, len(history) + 1):
        wealth = [0.0] * len(STAKES)
        for t in range(1, now + 1):
            n, k = (sum(counts) for counts in zip(*history[t - 1 : now], strict=True))
            for j, h in enumerate(STAKES):
                wealth[j] += exp(-h * k) / (1 - promised * (1 - exp(-h))) ** n / (t * (t + 1)) / len(STAKES)
        found.append(wealth)
    return found


def claims_wealths(batches, default):
    """For each box and then for the list. A batch has (rows, right) for each box and for the rows in none."""
    answered = [batch if default else batch[:-1] for batch in batches]
    whole = [tuple(map(sum, zip(*batch, strict=True))) for batch in answered]
    boxes = [wealths([batch[j] for batch in batches], promised) for j, promised in enumerate(PRECISIONS)]
    return [*boxes, wealths(whole, 1 - ERROR)]


def rows_of(batch, random):
    x, y = [], []
    for (rows, right), start, (said, other) in zip(batch, (0, 2, 1), ("ab", "ba", "ab"), strict=True):
        x += [[start + random.random()] for _ in range(rows)]
        y += [said] * right + [other] * (rows - right)
    return as_dataset(np.array(x), y)


def feed(batches, default, delta, path):
    rules, random = Multibox(BOXES, default), Random(0)
    rules = rules.with_origin(promise=Promise(rules.digest, 0.05, ERROR, PRECISIONS))
    return [watch(rules, rows_of(batch, random), path, delta) for batch in batches]


@pytest.mark.parametrize("default", ["a", None])
@pytest.mark.parametrize("seed", range(4))
def test_wealth_and_alarms_over_a_run(tmp_path, seed, default):
    random, delta = np.random.default_rng(seed), [0.05, 0.3][seed % 2]
    rows = random.integers(1, 14, (6, 3))
    right = random.binomial(rows, random.uniform(0.3, 0.9, 3))
    batches = np.stack([rows, right], axis=2).tolist()
    watched = feed(batches, default, delta, tmp_path / "watch.json")
    for j, expected in enumerate(claims_wealths(batches, default)):
        for number, (state, wealth) in enumerate(zip(watched, expected, strict=True), 1):
            claim = state.bets[j]
            assert sorted(np.exp(claim.log_wealth)) == pytest.approx(sorted(wealth), rel=1e-9, abs=0)
            assert (claim.fall is not None) == (sum(wealth) >= (len(BOXES) + 1) / delta)
            if claim.fall:
                assert claim.fall.batch == watched[-1].bets[j].fall.batch == number
                break


@pytest.mark.parametrize(
    ("last", "fallen"),
    [
        ([(20, 7), (20, 18), (20, 18)], [1]),
        ([(20, 19), (20, 4), (20, 19)], [2]),
        ([(20, 16), (20, 14), (20, 0)], []),
    ],
    ids=["first box", "second box", "whole list"],
)
def test_the_alarm_waits_for_a_wealth_of_all_the_claims_over_delta(tmp_path, last, fallen):
    batches = [[(10, 8), (10, 7), (10, 7)], last]
    richest = max(sum(claim[-1]) for claim in claims_wealths(batches, "a"))
    just_enough = (len(BOXES) + 1) / richest
    quiet = feed(batches, "a", just_enough * 0.999, tmp_path / "quiet.json")[-1]
    raised = feed(batches, "a", just_enough * 1.001, tmp_path / "raised.json")[-1]
    assert (quiet.alarm, quiet.fallen) == (False, [])
    assert (raised.alarm, raised.fallen) == (True, fallen)


def test_a_box_with_no_rows_neither_wins_nor_loses(tmp_path):
    batches = [[(10, 6), (0, 0), (5, 4)], [(10, 9), (8, 3), (0, 0)]]
    claims = feed(batches, "a", 0.05, tmp_path / "watch.json")[-1].bets
    for claim, expected in zip(claims, claims_wealths(batches, "a"), strict=True):
        assert np.exp(claim.log_wealth).sum() == pytest.approx(sum(expected[-1]))


def test_a_group_weighs_one_row_joins_once_and_doubles_the_alarm(tmp_path):
    """Twelve customers of three rows in the first box, two of them right; and the same customers again."""
    rules, random = Multibox(BOXES, "a"), np.random.default_rng(0)
    rules = rules.with_origin(promise=Promise(rules.digest, 0.05, ERROR, PRECISIONS))
    who = np.repeat(np.arange(12), 3)
    days = [as_dataset(random.random((36, 1)), list(labels * 12), groups=who) for labels in ("aab", "bbb")]
    first_day, second_alone = (
        sum(wealths([(12, 8)], 0.8)[0]),
        sum(wealths([(0, 0), (12, 0)], 0.8)[1]) * (1 / 6) / (1 / 2 + 1 / 6),
    )
    for factor, fallen in (0.999, []), (1.001, [1]):
        delta, path = 2 * 3 / second_alone * factor, tmp_path / f"{factor}.json"
        assert np.exp(watch(rules, days[0], path, delta).bets[0].log_wealth).sum() == pytest.approx(first_day)
        later = watch(rules, days[1], path, delta)
        assert np.exp(later.bets[0].log_wealth).sum() == pytest.approx(first_day + 1 / 6)
        assert later.fallen == fallen
