"""Every figure of a certificate equals the one that `twin` computes from the manual."""

from dataclasses import replace
from datetime import datetime, timedelta
from math import log2
from random import Random

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from luckybox import Box, Condition, Multibox, certify
from luckybox.certificate.counts import certify_from_counts
from luckybox.certificate.grid import GridTest
from luckybox.certificate.reserve import Reserve
from luckybox.rules.count_query import count_query
from luckybox.table import as_dataset
from luckybox.table.derived import Derived
from luckybox.table.embedding import Embedding
from tests.certificate import twin, twin_price

START = datetime(2023, 11, 20)
TOWNS = ["Ayr", "Bath", "Cork", "Køge"]


def random_table(random, n_rows):
    cells = {
        "share": random.random,
        "amount": lambda: random.lognormvariate(7, 1),
        "change": lambda: random.gauss(0, 0.02),
        "visits": lambda: float(random.randrange(6)),
        "town": lambda: random.choices(TOWNS, [8, 4, 2, 1])[0],
        "opened": lambda: START + timedelta(seconds=random.randrange(10**7)),
    }
    return {
        name: [None if random.random() < 0.05 else cell() for _ in range(n_rows)]
        for name, cell in cells.items()
    }


def random_condition(random, table, column):
    value = random.choice([value for value in table[column] if value is not None])
    or_missing = random.random() < 0.2
    if random.random() < 0.08:
        return Condition(column, random.choice(["is missing", "is not missing", "is not missing"]))
    if column == "town":
        towns = random.sample([*TOWNS, "Nowhere"], random.choice([1, 1, 2, 3, 4]))
        return Condition(column, random.choice(["in", "not in"]), towns, or_missing)
    if column == "opened":
        value = twin_price.rounded_down(value, random.choice(list(twin_price.DATE_UNITS)))
    elif column == "visits" and random.random() < 0.4:
        return Condition(column, random.choice(["in", "not in"]), [value, 2.0], or_missing)
    else:
        value = random.choice([value, *(float(f"{value:.{s}g}") for s in (1, 2, 2, 3, 4, 6))])
    return Condition(column, random.choice(list(twin_price.COMPARISONS)), value, or_missing)


def random_case(seed):
    """A list, a table, and labels that follow the list more or less closely."""
    random = Random(seed)
    n_rows, classes = random.choice([25, 90, 200]), "abcd"[: random.choice([2, 2, 3, 4])]
    table = random_table(random, n_rows)
    in_use = random.sample(list(table), random.choice([1, 2, 4]))
    boxes = []
    n_boxes = random.choice([1, 1, 2, 2, 3, 4])
    while len(boxes) < n_boxes:
        columns = random.choices(in_use, k=random.choice([1, 1, 2, 3]))
        box = Box(random.choice(classes), [random_condition(random, table, each) for each in columns])
        if twin_price.could_overlap(box, box):  # luckybox may charge for a box that contradicts itself
            boxes.append(box)
    rules = Multibox(boxes, random.choice([None, None, *classes[:2]]))
    answers = [*(box.label for box in boxes), rules.default or classes[-1]]
    noise = random.choice([0.02, 0.1, 0.3, 0.6])
    labels = [
        random.choice(classes) if random.random() < noise else answers[j]
        for j in twin.deciders(boxes, table, n_rows)
    ]
    labels[: len(classes)] = classes
    return rules, table, labels


def assert_agrees(certificate, expected):
    claims = {(each.scope, each.measure): each for each in certificate.claims}
    bounded = expected.claims()
    assert claims.keys() == bounded.keys()
    for name, claim in claims.items():
        bound = claim.lower if claim.upper is None else claim.upper
        assert (claim.observed, bound) == pytest.approx(bounded[name], abs=1e-7), name
    assert (certificate.error, certificate.error_upper) == pytest.approx(bounded["list", "error"], abs=1e-7)
    assert (certificate.coverage, certificate.coverage_lower) == pytest.approx(
        bounded["list", "coverage"], abs=1e-7
    )
    for each in certificate.classes:
        assert (each.recall, each.recall_lower) == pytest.approx(
            bounded[f"class {each.label}", "recall"], abs=1e-7
        )
    assert certificate.bits == pytest.approx(expected.whole.bits)

    # Only in its logarithm does a tiny chance show a missing bit.
    log2_p = max(expected.log2_p_luck(), -1022)
    if 2**log2_p > expected.delta and not (expected.fresh or expected.counted):
        log2_p = min(log2_p, 1 + expected.grid)
    assert log2(certificate.p_luck) == pytest.approx(log2_p, abs=1e-6)
    assert certificate.is_real == (2**log2_p <= expected.delta)
    for j, box in enumerate(certificate.boxes):
        assert (box.precision, box.precision_lower) == pytest.approx(
            bounded[f"box {j + 1}", "precision"], abs=1e-7
        )
        assert box.bits_earned == pytest.approx(expected.earned(j), abs=1e-6)
        assert box.is_real == (expected.p_of_box(j) <= expected.delta)
        for i, condition in enumerate(box.conditions):
            is_real = None if expected.counted else expected.p_of_condition(j, i) <= expected.delta
            assert condition.is_real == is_real


def check(rules, table, labels, delta=0.05, fresh=False, **code_options):
    certificate = certify(rules, pa.table(table), labels, delta, fresh=fresh, independent=True)
    expected = twin.Twin(rules, table, labels, delta, fresh, **code_options)
    expected.grid = GridTest(as_dataset(pa.table(table), labels)).log2_p(rules)  # it has a twin of its own
    assert_agrees(certificate, expected)
    return certificate


@pytest.mark.parametrize("seed", range(60))
def test_seen_rows(seed):
    check(*random_case(seed), delta=[0.05, 0.2, 0.001][seed % 3])


@pytest.mark.parametrize("seed", range(100, 120))
def test_fresh_rows(seed):
    check(*random_case(seed), delta=[0.05, 0.2, 0.001][seed % 3], fresh=True)


@pytest.mark.parametrize("seed", range(200, 216))
def test_counts_from_a_warehouse(seed):
    rules, table, labels = random_case(seed)
    fresh, n_columns = seed % 4 == 0, [6, 40, None][seed % 3]
    with duckdb.connect() as connection:
        connection.register("t", pa.table(table | {"y": labels}))
        result = connection.sql(count_query(rules, "t", "y", runner_up=True))
        counts = [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]
    certificate = certify_from_counts(rules, counts, n_columns=n_columns, basis="fresh" if fresh else "seen")
    options = {"fresh": fresh, "n_columns": n_columns or 100_000, "counted": True}
    assert_agrees(certificate, twin.Twin(rules, table, labels, **options))


def stripes(n_rows, n_classes, noise, seed=0):
    """Classes that lie side by side along x."""
    random = Random(seed)
    x = [random.uniform(0, n_classes) for _ in range(n_rows)]
    labels = [random.randrange(n_classes) if random.random() < noise else int(value) for value in x]
    return {"x": x, "z": [random.random() for _ in x]}, labels


@pytest.mark.parametrize("default", [0, None])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_many_classes_are_judged_all_at_once(default, noise):
    table, labels = stripes(150, 6, noise)
    rules = Multibox([Box(k, [Condition("x", ">", k)]) for k in range(1, 6)], default)
    pairs = list(zip(rules.classify(pa.table(table)).tolist(), labels, strict=True))
    assert twin.all_classes_tail(pairs) < min(twin.class_tail(pairs, k) for k in range(6))
    check(rules, table, labels)
    check(rules, table, labels, fresh=True)


@pytest.mark.parametrize(
    "rules",
    [
        Multibox([], 0),
        Multibox([], None),
        Multibox([Box(0), Box(1, [Condition("x", ">", 1)])]),
        Multibox([Box(1, [Condition("x", ">", 1)]), Box(7, [Condition("z", "<", 0.1)])], 0),
        Multibox([Box(1, [Condition("x", ">", 1)])], 7),
        *(
            Multibox([Box(0, [Condition("x", below, 1)]), Box(1, [Condition("x", above, 1)])])
            for below in ("<", "<=")
            for above in (">", ">=")
        ),
    ],
)
def test_odd_lists(rules):
    check(rules, *stripes(120, 2, 0.1))


def float32_midpoint(number):
    low = np.float32(number)
    return (float(low) + float(np.nextafter(low, np.float32(np.inf)))) / 2


TREE_EDGES = [1.2345678, -1.2345678, 1.5, 1.4999999, 1.5000001, 0.0123456, 0.0234567, 987.6543, 1234.5678]
YEARS = [1, 1949, 1950, 2077, 2078, 9998]


@pytest.mark.parametrize(
    ("column", "op", "value"),
    [
        *(("share", "<", edge) for edge in [0.0, -7.0, 1e-9, 3e12, 123456.789]),
        *(("share", "<", float32_midpoint(number)) for number in TREE_EDGES),
        *(("opened", "<", datetime(year, 1, 1)) for year in YEARS),
        *(
            ("opened", "<", twin_price.rounded_down(datetime(2001, 2, 3, 4, 5, 6, 7), unit))
            for unit in twin_price.DATE_UNITS
        ),
        ("visits", "in", [-12, 2.5, 70, 80, 90]),
        ("town", "in", ["", "Århus"]),
        ("member", "in", [True]),
    ],
)
def test_values_that_no_row_holds(column, op, value):
    table = random_table(Random(0), 20) | {"member": [False] * 20}
    check(Multibox([Box("a", [Condition(column, op, value)])]), table, ["a", "b"] * 10)


def test_a_box_with_many_columns_and_tests():
    table = {f"x{i}": [float(row) for row in range(20)] for i in range(9)}
    conditions = [Condition(name, ">", 1) for name in list(table)[:7]]
    conditions += [Condition("x0", "<", edge) for edge in (17, 18, 19)]
    check(Multibox([Box("a", conditions)]), table, ["a", "b"] * 10)


@pytest.mark.parametrize("n_rows", [20_000, 2**21, 2**21 + 1])
def test_anchors_in_a_long_table(n_rows):
    table = {"x": np.random.default_rng(0).random(n_rows)}
    boxes = [Box(1, [Condition("x", ">", edge)]) for edge in (0.512, float(table["x"][100]))]
    certificate = certify(
        Multibox(boxes, 0), pa.table(table), (table["x"] > 0.5).astype(int), independent=True
    )
    assert certificate.bits == pytest.approx(twin_price.Code(table, 2).list(boxes, 0).bits)


def test_a_narrower_table_does_not_lower_the_price():
    rules, table, labels = Multibox([Box(1, [Condition("x", ">", 1)])], 0), *stripes(100, 2, 0.1)
    check(rules.with_origin(n_columns=50), table, labels, n_columns=50)


def test_the_choice_of_derived_columns_is_paid_for():
    table, labels = stripes(100, 2, 0.1)
    graphs = (
        Embedding(("z",), ("graph1",), (2.0,), ((-1.0,), (4.0,)), ((-1.0,), (1.0,)), bits) for bits in (0, 3)
    )
    lists = (Multibox([Box(1, [Condition("graph1", ">", 0)])], 0, Derived([graph])) for graph in graphs)
    free, chosen = (certify(rules, pa.table(table), labels).bits for rules in lists)
    assert chosen == pytest.approx(free + 3)


@pytest.mark.parametrize("fresh", [False, True])
def test_each_verdict_turns_where_the_twin_says(fresh):
    rules = Multibox([Box(1, [Condition("x", ">", 1), Condition("z", "<", 0.9)])], 0)
    case = rules, *stripes(40 if fresh else 85, 2, 0.2)
    expected = twin.Twin(*case, fresh=fresh)
    verdicts = {
        2 ** expected.log2_p_luck(): lambda certificate: certificate.p_luck <= certificate.delta,
        expected.p_of_box(0): lambda certificate: certificate.boxes[0].is_real,
        expected.p_of_condition(0, 0): lambda certificate: certificate.boxes[0].conditions[0].is_real,
    }
    for chance, verdict in verdicts.items():
        assert chance < 0.4
        assert verdict(check(*case, delta=chance * 1.01, fresh=fresh))
        check(*case, delta=chance * 0.99, fresh=fresh)


def found_on_the_reserve(n_rows):
    table, labels = stripes(n_rows, 2, 0.15)
    data = as_dataset(pa.table(table), labels, independent=True)
    rules = Multibox([Box(1, [Condition("x", ">", 1), Condition("z", "<", 0.95)])], 0)
    reserve = Reserve(data)
    rules = reserve.remembering(rules, reserve.split(0.5), bits=2.0)
    return rules, table, labels, reserve


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_found_list_gets_the_better_of_its_two_descriptions(is_edited):
    rules, table, labels, reserve = found_on_the_reserve(400)
    if is_edited:
        rules = replace(rules, boxes=[*rules.boxes, Box(1, [Condition("x", ">", 1.9)])])
    description = reserve.describe(rules)
    rows = np.flatnonzero(description.unread)
    part = {name: [cells[row] for row in rows] for name, cells in table.items()}
    plain, unread = (
        twin.Twin(rules, table, labels),
        twin.Unread(rules, part, [labels[row] for row in rows], description.bill),
    )
    certificate = certify(rules, pa.table(table), labels, independent=True)

    for claim in certificate.claims:
        name, best = (claim.scope, claim.measure), max if claim.upper is None else min
        expected = best(plain.claims()[name], unread.claims()[name], key=lambda each: each[1])
        assert (claim.observed, claim.lower if claim.upper is None else claim.upper) == pytest.approx(
            expected
        )
    assert log2(certificate.p_luck) == pytest.approx(min(plain.log2_p_luck(), unread.log2_p_luck()))
    assert certificate.error == pytest.approx(plain.claims()["list", "error"][0])
    assert certificate.unread_error == (
        None if is_edited else pytest.approx(unread.claims()["list", "error"][0])
    )


def test_verdicts_on_the_reserve_turn_where_the_twin_says():
    rules, table, labels, reserve = found_on_the_reserve(50)
    description = reserve.describe(rules)
    rows = np.flatnonzero(description.unread)
    part = {name: [cells[row] for row in rows] for name, cells in table.items()}
    plain, unread = (
        twin.Twin(rules, table, labels),
        twin.Unread(rules, part, [labels[row] for row in rows], description.bill),
    )

    def box_at(delta):
        return certify(rules, pa.table(table), labels, delta, independent=True).boxes[0]

    box, condition = unread.p_of_box(0), unread.p_of_condition(0, 0)
    assert box < min(plain.p_of_box(0), 0.4)
    assert condition < min(plain.p_of_condition(0, 0), 0.4)
    assert [box_at(box * factor).is_real for factor in (0.99, 1.01)] == [False, True]
    assert [box_at(condition * factor).conditions[0].is_real for factor in (0.99, 1.01)] == [False, True]
