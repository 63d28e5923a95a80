"""Greedy searches against each price, where the truth is known. Each wins only if nothing is charged."""

import numpy as np
import pytest

from luckybox import Box, Condition, Multibox, bounds
from luckybox.certificate import code
from luckybox.certificate.edits import edit_bits
from luckybox.certificate.price import Pricer, bill
from luckybox.certificate.regions import decided_lower
from luckybox.table import as_table

RUNS, DELTA, ROWS, COLUMNS = 40, 0.05, 256, 8
EDGES = np.arange(1, 20) / 20


def luckiest_condition(X, gains):
    """The round edge whose rows gain most, and those rows."""
    below = X[:, :, None] <= EDGES
    passing = np.stack([below, ~below], axis=1)
    totals = np.tensordot(gains, passing, 1)
    side, column, edge = np.unravel_index(totals.argmax(), totals.shape)
    return Condition(f"x{column}", ("<=", ">")[side], EDGES[edge]), passing[:, side, column, edge]


def luckiest_box(X, gains, n_conditions):
    conditions, inside = [], np.ones(len(X), dtype=bool)
    for _ in range(n_conditions):
        condition, passing = luckiest_condition(X, gains * inside)
        conditions.append(condition)
        inside &= passing
    return conditions, inside


def scored(ranks):
    return ~np.isin(np.arange(ROWS), code.anchor_rows(ROWS)[ranks])


def hits(rows, right):
    return int(right[rows].sum()), int(rows.sum())


@pytest.mark.parametrize(("charged", "broken"), [(1, range(3)), (0, range(20, 41))])
def test_round_edges_on_noise(charged, broken):
    random, failures = np.random.default_rng(0), 0
    for run in range(RUNS):
        X, y = random.random((ROWS, COLUMNS)), random.random(ROWS) < 0.5
        conditions, inside = luckiest_box(X, y - 0.5, 1 + run % 3)
        billed = bill(Multibox([Box(True, conditions)], False), Pricer(as_table(X)), COLUMNS, [False, True])
        rows = scored(billed.anchors)
        accuracy = bounds.lower(*hits(rows, inside == y), DELTA, charged * billed.bits)
        precision = bounds.lower(*hits(rows & inside, y), DELTA, charged * billed.region_bits[0])
        failures += max(accuracy, precision) > 0.5
    assert failures in broken


@pytest.mark.parametrize(("charged", "broken"), [(1, range(3)), (0, range(20, 41))])
def test_edits_on_noise(charged, broken):
    random, failures = np.random.default_rng(1), 0
    found = Multibox([Box(True, [Condition("x0", ">", 0.1)])], False)
    pricer = Pricer(as_table(random.random((ROWS, COLUMNS))))
    for run in range(RUNS):
        X, y = random.random((ROWS, COLUMNS)), random.random(ROWS) < 0.5
        added, _ = luckiest_box(X, (y - 0.5) * (X[:, 0] > 0.1), 1 + run % 3)
        rules = Multibox([Box(True, [*found.conditions, *added])], False)
        bits = charged * edit_bits(found, rules, pricer, COLUMNS, 2)
        failures += bounds.lower(int((rules.classify(X) == y).sum()), ROWS, DELTA, bits) > 0.5
    assert failures in broken


@pytest.mark.parametrize(("charged", "broken"), [(True, range(3)), (False, range(20, 41))])
def test_a_later_box_that_takes_unseen_right_rows(charged, broken):
    """Half of the first box is on IDs that are always right. The later box lists those that no row shows."""
    random, failures, n_ids = np.random.default_rng(2), 0, 400
    for _ in range(RUNS):
        ids = np.where(random.random(ROWS) < 0.5, random.integers(1, n_ids + 1, ROWS), 0)
        y = (ids > 0) | (random.random(ROWS) < 0.5)
        unseen = sorted(set(range(1, n_ids + 1)) - set(ids.tolist()))
        rules = Multibox([Box(True), Box(False, [Condition("x0", "in", unseen)])])
        left = 0.5 * (1 - len(unseen) / n_ids)
        truth = (left + 0.25) / (left + 0.5)

        billed = bill(rules, Pricer(as_table(ids[:, None].astype(float))), 1, [False, True])
        alone = hits(scored(billed.anchors[billed.box_anchors[0]]), y)
        shaped = hits(scored(billed.anchors[billed.region_anchors[0]]), y)
        region_bits = billed.region_bits[0] if charged else 0.0
        failures += decided_lower(alone, shaped, shaped, billed.box_bits[0], region_bits, DELTA) > truth
    assert failures in broken


@pytest.mark.parametrize(("precision", "share_taken"), [(0.9, 0.02), (0.8, 0.1), (0.6, 0.3)])
def test_the_bound_on_a_decided_region_fails_no_more_often_than_its_three_events(precision, share_taken):
    random, n_rows, delta, own_bits, region_bits = np.random.default_rng(3), 200, 0.3, 1.0, 3.0
    right = random.binomial(n_rows, precision, 2000)
    kept = precision * (1 - share_taken)
    failures = [
        decided_lower((k, n_rows), (k, n_rows), (k - taken, n_rows - taken), own_bits, region_bits, delta)
        > kept / (kept + 1 - precision)
        for k, taken in zip(right.tolist(), random.binomial(right, share_taken).tolist(), strict=True)
    ]
    assert 0 < np.mean(failures) <= delta * (0.55 * 2**-own_bits + 2 * 2**-region_bits)
