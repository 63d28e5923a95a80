"""Every figure of a certificate equals the one that `twin` computes from the manual."""

import re
from datetime import datetime, timedelta
from math import log2
from random import Random

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from luckybox import Box, Condition, Multibox, certify
from luckybox.certificate.counts import certify_from_counts
from luckybox.rules.count_query import count_query
from luckybox.table.derived import Derived
from luckybox.table.embedding import Embedding
from luckybox.table.shuffle import thinned
from tests.certificate import twin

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
        value = twin.rounded_down(value, random.choice(list(twin.DATE_UNITS)))
    elif column == "visits" and random.random() < 0.4:
        return Condition(column, random.choice(["in", "not in"]), [value, 2.0], or_missing)
    else:
        value = random.choice([value, *(float(f"{value:.{s}g}") for s in (1, 2, 2, 3, 4, 6))])
    return Condition(column, random.choice(list(twin.COMPARISONS)), value, or_missing)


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
        if twin.could_overlap(box, box):  # luckybox may charge for a box that contradicts itself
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


def attribute(certificate, path):
    for step in re.findall(r"\w+", path):
        certificate = certificate[int(step)] if step.isdigit() else getattr(certificate, step)
    return certificate


def assert_agrees(certificate, expected):
    expected = dict(expected)
    # Only in its logarithm does a tiny chance show a missing bit.
    assert log2(certificate.p_luck) == pytest.approx(log2(max(expected.pop("p_luck"), 2**-1022)), abs=1e-6)
    assert {path: attribute(certificate, path) for path in expected} == pytest.approx(expected, abs=1e-7)


def only_bounds(figures):
    return {path: value for path, value in figures.items() if path.endswith(("_lower", "_upper", "p_luck"))}


def check(rules, table, labels, delta=0.05, fresh=False):
    certificate = certify(rules, pa.table(table), labels, delta, fresh=fresh, independent=True)
    assert_agrees(certificate, twin.certificate(rules, table, labels, delta, fresh))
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
    options = {"fresh": fresh, "n_columns": n_columns or 100_000, "anchors": False}
    assert_agrees(certificate, twin.certificate(rules, table, labels, **options))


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


def test_the_verdict_turns_at_delta():
    case = Multibox([Box(1, [Condition("x", ">", 1)])], 0), *stripes(60, 2, 0.25)
    chance = check(*case).p_luck
    assert [check(*case, delta=chance * factor).is_real for factor in (0.99, 1.01)] == [False, True]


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
            ("opened", "<", twin.rounded_down(datetime(2001, 2, 3, 4, 5, 6, 7), unit))
            for unit in twin.DATE_UNITS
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


@pytest.mark.parametrize("seed", range(3))
def test_thinning_by_weight_pays_for_naming_the_heaviest_row(seed):
    table, labels = stripes(300, 2, 0.1, seed)
    weights = np.random.default_rng(seed).uniform(1, 2, 300)
    kept = np.flatnonzero(thinned(weights))
    assert weights.argmax() not in kept
    rules, fresh = (
        Multibox([Box(1, [Condition("x", ">", 1.1)]), Box(0, [Condition("x", "<", 0.9)])]),
        seed == 0,
    )
    certificate = certify(
        rules, pa.table(table), labels, sample_weight=weights, fresh=fresh, independent=True
    )
    table, labels = (
        {name: [cells[row] for row in kept] for name, cells in table.items()},
        [labels[row] for row in kept],
    )
    expected = twin.certificate(rules, table, labels, fresh=fresh, extra_bits=log2(300))
    assert_agrees(certificate, only_bounds(expected))


@pytest.mark.parametrize("n_rows", [20_000, 2**21, 2**21 + 1])
def test_anchors_in_a_long_table(n_rows):
    table = {"x": np.random.default_rng(0).random(n_rows)}
    boxes = [Box(1, [Condition("x", ">", edge)]) for edge in (0.512, float(table["x"][100]))]
    certificate = certify(
        Multibox(boxes, 0), pa.table(table), (table["x"] > 0.5).astype(int), independent=True
    )
    assert certificate.bits == pytest.approx(twin.Code(table, 2).list(boxes, 0).bits)


def test_a_narrower_table_does_not_lower_the_price():
    rules, table, labels = Multibox([Box(1, [Condition("x", ">", 1)])], 0), *stripes(100, 2, 0.1)
    certificate = certify(rules.with_origin(n_columns=50), pa.table(table), labels)
    assert_agrees(certificate, twin.certificate(rules, table, labels, n_columns=50))


def test_copied_rows_get_the_bounds_of_one_row_each():
    rules = Multibox([Box(1, [Condition("x", ">", 1.1)]), Box(0, [Condition("x", "<", 0.9)])])
    table, labels = stripes(100, 2, 0.1)
    copies = pa.table({name: cells * 5 for name, cells in table.items()})
    expected = twin.certificate(rules, table, labels, fresh=True)
    for groups in (None, list(range(100)) * 5):
        certificate = certify(rules, copies, labels * 5, fresh=True, groups=groups)
        assert_agrees(certificate, only_bounds(expected))
        assert certificate.boxes[0].bits_earned == pytest.approx(expected["boxes[0].bits_earned"])


def test_the_choice_of_derived_columns_is_paid_for():
    table, labels = stripes(100, 2, 0.1)
    graph = Embedding(("z",), ("graph1",), (2.0,), ((-1.0,), (4.0,)), ((-1.0,), (1.0,)), bits=3.0)
    rules = Multibox([Box(1, [Condition("x", ">", 1)])], 0, Derived([graph]))
    expected = twin.certificate(rules, table, labels, extra_bits=3.0, n_columns=3)
    assert_agrees(certify(rules, pa.table(table), labels), expected)


def test_each_claim_names_what_its_bound_is_about():
    rules = Multibox([Box(k, [Condition("x", ">", k)]) for k in (1, 2)], 0)
    table, labels = stripes(150, 3, 0.1)
    expected = twin.certificate(rules, table, labels)
    paths = {
        ("list", "coverage"): "coverage_lower",
        ("box 1", "precision"): "boxes[0].precision_lower",
        ("box 2", "precision"): "boxes[1].precision_lower",
        ("default", "precision"): "default.precision_lower",
        **{(f"class {k}", "recall"): f"classes[{k}].recall_lower" for k in range(3)},
    }
    claims = {(claim.scope, claim.measure): claim for claim in check(rules, table, labels).claims}
    assert claims.pop(("list", "error")).upper == pytest.approx(expected["error_upper"])
    assert {name: claim.lower for name, claim in claims.items()} == pytest.approx(
        {name: expected[path] for name, path in paths.items()}
    )
