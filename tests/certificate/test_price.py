from dataclasses import astuple
from datetime import datetime, timedelta
from itertools import chain, combinations, product
from math import comb, log2

import numpy as np
import pyarrow as pa
import pytest

from luckybox import Box, Condition, Multibox, bounds
from luckybox.certificate import code
from luckybox.certificate.price import Pricer, bill
from luckybox.certificate.regions import decided_lower
from luckybox.certificate.ruler import Ruler
from luckybox.table import Categories, Dates, Numbers, Table, as_table, position
from luckybox.table.shuffle import first_rows
from tests.certificate import twin_price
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
        [code.list_bits(boxes) for boxes in range(999)],
        [code.columns_bits(len(used), 9) for used in subsets(range(9), 9)],
        *(
            [code.op_bits(op, also, kind, gaps) for op in OPS for also in {False, "missing" not in op}]
            for kind, gaps in product((False, True), (None, False, True))
        ),
        [code.anchor_bits(rank, 7) for rank in range(7)],
        [code.anchor_bits(rank, code.ANCHOR_ROWS) for rank in range(code.ANCHOR_ROWS)],
        [code.rounding_bits(digits) for digits in [None, *range(1, 99)]],
        [code.unit_bits(unit) for unit in code.DATE_UNITS],
        *(map(code.bits, astuple(ways)) for ways in vars(code).values() if isinstance(ways, code.Ways)),
        [code.derived_bits(None), code.derived_bits(0.0)],
        *(
            [
                code.labels_bits(labels, default, n_labels)
                for labels in product(range(n_labels), repeat=n_boxes)
                for default in (None, *range(n_labels))
            ]
            for n_labels, n_boxes in product((2, 3), range(4))
        ),
        *(
            [code.style_bits(ops) + len(ops) for ops in product(*((side, side + "=") for side in sides))]
            for sides in ("", "<", "<>", "<<>><")
        ),
        # A box less its neighbours has two bounds. The refund for order is tested on whole regions.
        [
            code.neighbours_bits(0),
            *(code.neighbours_bits(n) + code.order_bits(n) - 1 for n in range(1, 999)),
            *(code.default_region_bits(n) + code.order_bits(n) for n in range(999)),
        ],
        [code.interval_bits() + 2, *(code.tests_bits(n, False) + code.order_bits(n) for n in range(1, 999))],
        map(code.decimal_bits, {float(f"{m}e{e}") for m in range(-9999, 10000) for e in range(-12, 6)}),
    ],
)
def test_each_part_of_the_code_spends_most_of_its_weight_and_no_more(bits):
    assert 0.9 < mass(bits) <= 1 + 1e-12


def test_refunds_for_order_stay_within_the_weight():
    # Thirty equally likely items: sets of them, each item paid for, must not sum past 1.
    for count_bits in (
        code.set_bits,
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


def test_an_anchor_is_the_earliest_row_that_rounds_to_the_edge():
    values = np.random.default_rng(0).normal(4200, 30, 100)
    price = Pricer(as_table(values[:, None])).edge("x0", 4210.0)
    shuffled = first_rows(100, code.ANCHOR_ROWS)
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


COLUMNS = {
    "uniform": lambda random: random.random(64),
    "normal": lambda random: random.normal(0, 3, 64),
    "skewed": lambda random: random.lognormal(1, 1, 8).round(2),
    "counts": lambda random: random.poisson(2, 30).astype(float),
    "constant": lambda random: np.full(9, 2.5),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_ruler_spends_most_of_its_weight_and_no_more(kind):
    ruler = Ruler(Numbers("x", COLUMNS[kind](np.random.default_rng(0))))
    edges = {float(f"{units}e{power}") for units in range(-1500, 1501) for power in (-3, -2, -1, 0, 1)}
    assert 0.85 < sum(map(ruler.edge_weight, edges)) <= 1


def test_rounder_numbers_are_cheaper_on_a_ruler():
    pricer = Pricer(as_table(np.random.default_rng(0).random((2000, 1)) * 1000))
    bits = [pricer.edge("x0", edge).bits for edge in (500.0, 400.0, 450.0, 430.0, 435.0, 437.0)]
    assert bits == sorted(bits)
    assert pricer.edge("x0", 250.0).bits < pricer.edge("x0", 350.0).bits
    assert bits[0] < 5


def mixed_table(random, n_rows):
    return {
        "x": random.normal(0, 40, n_rows).round(1).tolist(),
        "n": [None if random.random() < 0.1 else float(each) for each in random.poisson(3, n_rows)],
        "c": [f"level {each}" for each in random.geometric(0.3, n_rows)],
    }


def any_condition(random, table):
    name = str(random.choice(list(table)))
    values = [value for value in random.choice(np.array(table[name], dtype=object), 2) if value is not None]
    if not values or random.random() < 0.1:
        return Condition(name, OPS[random.integers(6, 8)])
    if name == "c" or random.random() < 0.1:
        return Condition(name, OPS[random.integers(4, 6)], values, random.random() < 0.2)
    edge = random.choice([values[0], round(values[0], -1), round(values[0] / 2.5) * 2.5])
    return Condition(name, OPS[random.integers(4)], edge, random.random() < 0.2)


@pytest.mark.parametrize("n_rows", [60, 128, 700, 3000])
def test_the_bill_is_the_twins(n_rows):
    random = np.random.default_rng(n_rows)
    table = mixed_table(random, n_rows)
    pricer, twin = Pricer(as_table(pa.table(table))), twin_price.Code(table, n_labels=3)
    for _ in range(25):
        drawn = ([any_condition(random, table) for _ in range(random.integers(4))] for _ in range(5))
        boxes = [Box(int(random.integers(3) * random.integers(2)), conditions) for conditions in drawn]
        boxes = [box for box in boxes if twin_price.could_overlap(box, box)]
        boxes = [boxes[index] for index in random.integers(len(boxes), size=random.integers(6))]
        default = [None, 0, 1][random.integers(3)]
        billed = bill(Multibox(boxes, default), pricer, 3, [0, 1, 2])
        rows = code.anchor_rows(n_rows)[billed.anchors]
        regions = [*(twin.region(boxes, j) for j in range(len(boxes))), twin.default_region(boxes)]
        for prices, bits, anchors in [
            ([twin.list(boxes, default)], [billed.bits], [slice(None)]),
            (regions, billed.region_bits, billed.region_anchors),
            (list(map(twin.box, boxes)), billed.box_bits, billed.box_anchors),
        ]:
            assert list(bits) == pytest.approx([price.bits for price in prices])
            assert [set(rows[own].tolist()) for own in anchors] == [price.anchors for price in prices]


def test_a_price_depends_on_no_row_but_its_anchors():
    random = np.random.default_rng(0)
    table, other = mixed_table(random, 600), mixed_table(random, 600)
    pricer = Pricer(as_table(pa.table(table)))
    for _ in range(40):
        condition = any_condition(random, table)
        price = pricer.condition(condition)
        kept = set(code.anchor_rows(600)[list(price.anchors)].tolist())
        mixed = {name: [(table if row in kept else other)[name][row] for row in range(600)] for name in table}
        # The same description still fits, though other rows may now offer a cheaper one.
        assert Pricer(as_table(pa.table(mixed))).condition(condition).bits <= price.bits + 1e-9


def test_flat_anchors_are_single_rows_at_one_price():
    values = np.random.default_rng(0).random((500, 1))
    pricer = Pricer(as_table(values), flat_anchor_bits=9.0)
    prices = [pricer.condition(Condition("x0", ">", edge)) for edge in values[:20, 0]]
    assert {len(price.anchors) for price in prices} == {1}
    assert len({round(price.bits, 9) for price in prices}) == 1


@pytest.mark.parametrize("taken", [0, 2, 30, 200])
@pytest.mark.parametrize("region_bits", [20 + code.ALONE_BITS, 30.0, 70.0])
def test_the_bound_on_a_decided_region_is_the_twins(taken, region_bits):
    counts = (275, 302), (270, 296), (270 - taken, 296 - taken - taken // 10)
    expected = twin_price.decided_lower(*counts, 20.0, region_bits, 0.01)
    assert decided_lower(*counts, 20.0, region_bits, 0.01) == pytest.approx(expected, abs=1e-7)


def test_light_neighbours_cost_little():
    own = bounds.lower(275, 302, 0.01, 20 + code.ALONE_BITS)
    direct = bounds.lower(274, 301, 0.01, 45)
    assert (own + direct) / 2 < decided_lower((275, 302), (275, 302), (274, 301), 20.0, 45.0, 0.01) < own
