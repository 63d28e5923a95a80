from datetime import datetime, timedelta
from itertools import chain, combinations, product
from math import comb, log2

import numpy as np
import pytest

from luckybox import Box, Condition, Multibox, certify
from luckybox.certificate import code
from luckybox.certificate.price import Pricer
from luckybox.table import Categories, Dates, Numbers, Table, as_table, position
from luckybox.table.shuffle import first_rows
from tests.reference import cases

OPS = ["<", "<=", ">", ">=", "in", "not in", "is missing", "is not missing"]
TINY = Table(
    [Numbers("x", np.array([0.0, 1.26, 1.26, 30.0])), Categories("c", np.int32([0, 1, 1, -1]), ("a", "b"))], 4
)


def mass(bits):
    return sum(2.0**-each for each in bits)


def subsets(items, most):
    return chain.from_iterable(combinations(items, size) for size in range(most + 1))


@pytest.mark.parametrize(("inputs", "expected"), cases("decimal_bits"))
def test_decimal_reference_values(inputs, expected):
    assert code.decimal_bits(float(inputs["text"])) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "bits",
    [
        [code.list_bits(boxes) for boxes in range(999) for _has_default in (False, True)],
        [code.columns_bits(len(used), 9) for used in subsets(range(9), 9)],
        *(
            [code.op_bits(op, also, kind) for op in OPS for also in {False, "missing" not in op}]
            for kind in (0, 1)
        ),
        [code.anchor_bits(rank, 7) for rank in range(7)],
        [code.anchor_bits(rank, code.ANCHOR_ROWS) for rank in range(code.ANCHOR_ROWS)],
        [code.rounding_bits(digits) for digits in [None, *range(1, 99)]],
        [code.unit_bits(unit) for unit in code.DATE_UNITS],
        [code.ANCHORED_EDGE, code.SPELT_EDGE, code.TREE_EDGE],
        [code.ANCHORED_LEVEL, code.SPELT_LEVEL],
        map(code.decimal_bits, {float(f"{m}e{e}") for m in range(-9999, 10000) for e in range(-12, 6)}),
    ],
)
def test_each_part_of_the_code_spends_most_of_its_weight_and_no_more(bits):
    assert 0.9 < mass(bits) <= 1 + 1e-12


def test_refunds_for_order_stay_within_the_weight():
    # Thirty equally likely items: sets of them, each item paid for, must not sum past 1.
    for count_bits in (
        code.set_bits,
        lambda n: code.tests_bits(n, False),
        lambda n: code.tests_bits(n, True),
    ):
        assert 0.9 < sum(comb(30, n) * 2 ** -(count_bits(n) + n * log2(30)) for n in range(1, 31)) <= 1


def test_kraft_sum_over_the_boxes_of_a_tiny_schema():
    edges = [0, 1, 1.3, 1.26, 30, 2, 0.5, -1]
    on_x = [Condition("x", op, edge, also) for op, edge, also in product(OPS[:4], edges, [False, True])]
    sets = list(subsets(["a", "b", ""], 3))[1:]
    on_c = [Condition("c", op, values, also) for op, values, also in product(OPS[4:6], sets, [False, True])]
    on_x += [Condition("x", op) for op in OPS[6:]] + [Condition("x", "in", [edge]) for edge in edges]
    on_c += [Condition("c", op) for op in OPS[6:]]
    pricer = Pricer(TINY)
    boxes = (Box(0, xs + cs) for xs, cs in product(subsets(on_x, 2), subsets(on_c, 1)))
    assert 0.2 < mass(pricer.condition(each).bits for each in on_c) <= 1
    assert 0.2 < mass(pricer.condition(each).bits for each in on_x) <= 1
    assert 0.05 < mass(pricer.box(box, 2).bits for box in boxes) <= 1


def test_kraft_sum_over_whole_lists():
    tests = [[], [Condition("c", "in", "a")], [Condition("c", "in", "b")], [Condition("x", ">", 1)]]
    boxes = [Box(label, conditions) for label in (0, 1) for conditions in tests]
    lists = [
        Multibox(chosen, default)
        for n in range(3)
        for chosen in product(boxes, repeat=n)
        for default in (None, 0, 1)
    ]
    assert 0.5 < mass(certify(rules, TINY, [0, 1, 0, 1]).bits for rules in lists) <= 1


def test_an_anchor_is_the_earliest_row_that_rounds_to_the_edge():
    values = np.random.default_rng(0).normal(4200, 30, 500)
    price = Pricer(as_table(values[:, None])).edge("x0", 4210.0)
    shuffled = first_rows(500, code.ANCHOR_ROWS)
    assert price.anchors == {next(rank for rank, row in enumerate(shuffled) if 4205 < values[row] < 4215)}
    assert price.bits < code.decimal_bits(4210.0)


def test_only_the_midpoints_of_float32s_have_the_price_of_a_tree_edge():
    midpoint = float(np.float32(1.2345678)) + 2**-24
    assert (
        code.tree_edge_bits(midpoint) == 30
    )  # each of 2 * 16 * 2**23 such edges, in a quarter of the weight
    assert code.tree_edge_bits(np.nextafter(midpoint, 2)) == code.tree_edge_bits(1.25) == np.inf


def test_values_in_no_row_are_spelt_out():
    pricer = Pricer(TINY)
    assert not pricer.edge("x", 1234.5678).anchors
    short, long = (pricer.condition(Condition("c", "in", [text])) for text in ("z", "z" * 11))
    assert not short.anchors
    assert long.bits > short.bits + 80


def test_rounder_dates_are_cheaper():
    days = [position(datetime(2024, 1, 1) + timedelta(days=day, seconds=7)) for day in range(730)]
    pricer = Pricer(Table([Dates("when", np.array(days))], 730))
    edges = [
        datetime(2025, 1, 1),
        datetime(2025, 3, 1),
        datetime(2025, 3, 9),
        datetime(2025, 3, 9, 1, 2, 3, 4),
    ]
    bits = [pricer.edge("when", edge).bits for edge in edges]
    assert bits == sorted(bits)
    assert bits[-1] > 50


@pytest.mark.parametrize("edge", [5e-324, 1.7976931348623157e308, -1e300, 0.1 + 0.2])
def test_extreme_edges_have_a_finite_price(edge):
    table = as_table(np.array([[np.inf], [-np.inf], [np.nan], [1e308], [0.0]]))
    assert 20 < Pricer(table).edge("x0", edge).bits < 500
