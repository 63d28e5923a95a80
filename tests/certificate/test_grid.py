from itertools import combinations_with_replacement
from math import log2

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import hypergeom

from luckybox import Box, Condition, Multibox
from luckybox.certificate import grid
from luckybox.certificate.grid import GridTest
from luckybox.table import as_dataset

TYPED = Multibox([Box(1, [Condition("x0", ">", 0.5), Condition("x1", "<", 0.4)])], default=0)


def planted(random, n_rows=300, n_columns=10, inside=0.6):
    X = random.random((n_rows, n_columns))
    return X, (random.random(n_rows) < np.where(TYPED.classify(X) == 1, inside, 0.25)).astype(int)


def grid_tests(X):
    """The grid of docs/appendix/price.md on columns with no ties, as conditions and their rows."""
    for j, values in enumerate(X.T):
        ordered = np.sort(values)
        for rank in (len(X) * share // 32 for share in (1, 2, 4, 8, 12, 16, 20, 24, 28)):
            yield Condition(f"x{j}", "<=", ordered[rank - 1]), values <= ordered[rank - 1]
            yield Condition(f"x{j}", ">=", ordered[-rank]), values >= ordered[-rank]


def luckiest(X, y, label):
    """The grid box of one or two tests that is richest in `label`, and its p-value taken alone."""
    conditions, rows = zip(*grid_tests(X), strict=True)
    pairs = list(combinations_with_replacement(range(len(rows)), 2))
    inside = np.array([rows[a] & rows[b] for a, b in pairs])
    cells, cell_of = np.unique([inside.sum(1), inside[:, y == label].sum(1)], axis=1, return_inverse=True)
    p = hypergeom.sf(cells[1] - 1, len(y), (y == label).sum(), cells[0])[cell_of]
    return Multibox([Box(label, [conditions[each] for each in pairs[p.argmin()]])], 1 - label), p.min()


def test_a_typed_box_on_few_rows_is_usually_real():
    random = np.random.default_rng(0)
    log2_ps = [GridTest(as_dataset(*planted(random))).log2_p(TYPED) for _ in range(40)]
    assert np.mean(np.array(log2_ps) <= log2(0.025)) >= 0.5


@pytest.mark.parametrize("shuffled", [True, False])
def test_the_luckiest_box_on_noise_is_real_only_if_uncharged(shuffled, monkeypatch):
    if not shuffled:
        monkeypatch.setattr(grid, "_MOST_WORK", 0)
    random, charged, uncharged = np.random.default_rng(1), [], []
    for _ in range(100):
        X, y = planted(random, n_rows=64, n_columns=2, inside=0.25)
        test, found = GridTest(as_dataset(X, y)), [luckiest(X, y, label) for label in (0, 1)]
        charged.append(2 ** min(test.log2_p(rules) for rules, _ in found))
        uncharged.append(min(p for _, p in found))
    assert np.mean(np.array(charged) <= 0.05) <= 0.05
    assert np.mean(np.array(charged) <= 0.25) <= 0.25
    assert np.mean(np.array(uncharged) <= 0.05) > 0.8


def test_the_union_is_as_documented():
    X, y = planted(np.random.default_rng(2), n_rows=640, n_columns=30, inside=0.8)
    rules, p = luckiest(X[:, :2], y, 1)
    weight = 0.75 * 0.5 * 2 / (30 * 18) ** 2
    assert GridTest(as_dataset(X, y)).log2_p(rules) == pytest.approx(log2(p / weight))


def test_the_shuffles_are_as_documented():
    X, y = planted(np.random.default_rng(2), n_rows=64, n_columns=2)
    random, expected = np.random.RandomState(1999), []
    for _ in range(10):
        shuffled = np.isin(np.arange(64), random.permutation(64)[: y.sum()]).astype(int)
        expected.append(-log2(luckiest(X, shuffled, 1)[1]))
    assert GridTest(as_dataset(X, y))._best_by_luck(1)[:10] == pytest.approx(expected)


def test_a_junk_list_does_not_ride_on_a_real_grid_box():
    X, y = planted(np.random.default_rng(3), n_rows=2000, inside=0.9)
    test, (real,) = GridTest(as_dataset(X, y)), TYPED.boxes
    assert test.log2_p(TYPED) < -100
    junk = [
        Multibox([Box(1, [Condition("x5", ">", 0.5), Condition("x6", "<", 0.4)])], 0),
        Multibox([Box(0, real.conditions)], 1),
        Multibox([real, Box(0, real.conditions)], 0),
        Multibox([real], 1),
    ]
    assert [test.log2_p(rules) for rules in junk] == [0.0] * 4


def test_categories_and_missing_values_have_a_grid():
    random = np.random.default_rng(4)
    shop, gap = random.choice(list("abcd"), 400), random.random(400) < 0.4
    table = pa.table({"shop": shop, "score": np.where(gap, np.nan, 1.0), "empty": np.full(400, np.nan)})
    y = np.where(random.random(400) < np.where((shop == "a") & gap, 0.9, 0.2), "yes", "no")
    rules = Multibox([Box("yes", [Condition("shop", "in", "a"), Condition("score", "is missing")])])
    test = GridTest(as_dataset(table, y))
    assert test.log2_p(rules) < -20
    assert test.log2_p(rules.with_origin(n_columns=300)) > test.log2_p(rules) + 13


def test_it_does_not_apply_to_weighted_rows():
    X, y = planted(np.random.default_rng(3), inside=0.95)
    assert GridTest(as_dataset(X, y, sample_weight=1.0 + y)).log2_p(TYPED) == 0.0
