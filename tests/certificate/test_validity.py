"""A hard search for overfits against the certificate, in worlds whose truth is known exactly.

Each world is a finite population. Samples are drawn from it with replacement, so true rates are counts.
"""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from luckybox import Box, Condition, Multibox, certify, from_tree
from luckybox.table import Categories, Numbers, Table

POPULATION, ROWS, RUNS, DELTA = 20_000, 120, 40, 0.05

COLUMNS = {
    "noise": lambda random, name: Numbers(name, random.random(POPULATION)),
    "ties": lambda random, name: Numbers(name, random.integers(0, 6, POPULATION).astype(float)),
    "skewed": lambda random, name: Numbers(name, np.round(random.lognormal(3, 3, POPULATION), 2)),
    "ids": lambda random, name: Categories(
        name, random.integers(0, 900, POPULATION, np.int32), tuple(range(900))
    ),
}


def candidates(column, rows, wanted):
    if isinstance(column, Categories):
        pure = set(column.codes[rows & wanted].tolist()) - set(column.codes[rows & ~wanted].tolist())
        return [Condition(column.name, "in", pure)] if pure else []
    values, order = column.values[rows], np.argsort(column.values[rows], kind="stable")
    lead = np.cumsum(np.where(wanted[rows][order], 1, -2))
    edges = values[order][[lead.argmax(), lead.argmin()]]
    return [Condition(column.name, "<=", edges[0]), Condition(column.name, ">", edges[1])]


def overfit(table, y, n_boxes, default):
    """Greedily fence off the purest regions, with edges placed exactly on rows."""
    free, boxes = np.ones(len(y), dtype=bool), []
    for _ in range(n_boxes):
        rows, conditions = free.copy(), []
        for _ in range(2):
            tried = {
                each: rows & each.bind(column)(slice(None))
                for column in table
                for each in (candidates(column, rows, y == 1) if rows.any() else [])
            }
            if tried:
                best = max(tried, key=lambda each: np.where(y[tried[each]] == 1, 1, -2).sum())
                rows = tried[best]
                conditions.append(best)
        if conditions:
            free &= ~rows
            boxes.insert(0, Box(1, conditions))
    return Multibox(boxes, default)


def is_broken(certificate, rules, world, labels):
    decided, answers = rules.decide(world), rules.classify(world)
    answered, right = np.not_equal(answers, None), answers == labels
    claims = [(certificate.coverage_lower, answered), (1 - certificate.error_upper, right[answered])]
    claims += [(box.precision_lower, right[decided == j]) for j, box in enumerate(certificate.boxes)]
    claims += [(each.recall_lower, right[labels == each.label]) for each in certificate.classes]
    return any(len(events) and events.mean() < least for least, events in claims)


def failure_rates(kind, signal, charged):
    random = np.random.default_rng(list(COLUMNS).index(kind))
    world = Table([COLUMNS[kind](random, f"c{j}") for j in range(12)], POPULATION)
    first = world["c0"].codes if kind == "ids" else world["c0"].values
    labels = (random.random(POPULATION) < 0.4 + signal * (first > np.median(first))).astype(int)
    called_real = broken = 0
    for run in range(RUNS):
        rows = random.integers(0, POPULATION, ROWS)
        table, y = world.take(rows), labels[rows]
        rules = overfit(table, y, n_boxes=1 + run % 4, default=0 if run % 3 else None)
        certificate = certify(rules, table, y, DELTA, fresh=not charged, independent=True)
        called_real += certificate.is_real
        broken += is_broken(certificate, rules, world, labels)
    return called_real / RUNS, broken / RUNS


@pytest.mark.parametrize("kind", COLUMNS)
def test_noise_is_not_called_real_and_bounds_hold(kind):
    called_real, broken = failure_rates(kind, signal=0, charged=True)
    assert called_real <= DELTA
    assert broken <= DELTA
    assert failure_rates(kind, signal=0.55, charged=True)[1] <= DELTA


@pytest.mark.parametrize("kind", COLUMNS)
def test_the_same_search_breaks_an_uncharged_certificate(kind):
    called_real, broken = failure_rates(kind, signal=0, charged=False)
    assert called_real > 4 * DELTA
    assert broken > 2 * DELTA


def test_fresh_rows_hold_for_all_of_many_boxes_at_once():
    random = np.random.default_rng(0)
    rules = Multibox([Box(1, [Condition("x0", ">=", j), Condition("x0", "<", j + 1)]) for j in range(40)])
    broken = 0
    for _ in range(100):
        certificate = certify(rules, random.random((2000, 1)) * 40, random.integers(0, 2, 2000), fresh=True)
        broken += any(box.precision_lower > 0.5 for box in certificate.boxes)
    assert broken <= 5


def test_the_grouped_bound_holds_where_the_plain_one_breaks():
    random, rules = np.random.default_rng(0), Multibox([Box(1, [Condition("x0", ">", 0.5)])], default=0)
    plain = grouped = 0
    for _ in range(100):
        customer = np.repeat(np.arange(40), 400)
        X = random.random((len(customer), 1))
        y = (X[:, 0] > 0.5) ^ (random.random(40) < 0.3)[customer]
        plain += certify(rules, X, y, independent=True).error_upper < 0.3
        grouped += certify(rules, X, y, groups=customer).error_upper < 0.3
    assert plain > 20
    assert grouped <= 5


def test_the_weighted_bound_is_about_the_weighted_world():
    random, rules = np.random.default_rng(0), Multibox([Box(1)])
    broken = 0
    for _ in range(60):
        heavy = random.random(2000) < 0.02  # a third of the weight, and always wrong
        weights = np.where(heavy, 24.5, 1.0)
        broken += certify(rules, random.random((2000, 1)), ~heavy, sample_weight=weights).error_upper < 1 / 3
    assert broken <= 3


@pytest.mark.parametrize("seed", range(8))
def test_tightness(seed):
    random = np.random.default_rng(seed)
    X = random.random((5000, 20)) if seed % 2 else random.normal(size=(5000, 20))
    edges = random.choice([0.3, 0.4, 0.5, 0.6, 0.7, 0.25, 0.75], 6)
    boxes = [
        Box(1, [Condition(f"x{j}", ">", edges[j]), Condition(f"x{j + 1}", "<=", edges[j + 1])])
        for j in (0, 2, 4)
    ]
    rules = Multibox(boxes, default=0)
    certificate = certify(rules, X, rules.classify(X) ^ (np.arange(5000) % 10 == 0))
    assert certificate.error == 0.1
    assert certificate.error_upper - certificate.error <= (0.050 if seed % 2 else 0.054)
    assert certificate.is_real


@pytest.mark.parametrize(("fresh", "fooled"), [(False, range(3)), (True, range(20, 41))])
def test_a_greedy_list_on_noise_of_many_classes_is_called_real_only_if_uncharged(fresh, fooled):
    random, called_real = np.random.default_rng(0), 0
    for _ in range(RUNS):
        X, y = random.random((ROWS, 4)), random.integers(6, size=ROWS)
        rules = from_tree(DecisionTreeClassifier(max_leaf_nodes=30, random_state=0).fit(X, y), X)
        called_real += certify(rules, X, y, DELTA, fresh=fresh).is_real
    assert called_real in fooled
