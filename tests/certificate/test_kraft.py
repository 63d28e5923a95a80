"""The weights 2^-bits sum to at most 1: over lists, over regions, and over edits. Every union rests on that.

Each family below is rich in one part of a description, and would pass its share if that part were free.
"""

from dataclasses import replace
from itertools import combinations, groupby, product
from math import comb, factorial, log2

import numpy as np
import pyarrow as pa
import pytest

from luckybox import Box, Condition, Multibox
from luckybox.certificate.edits import edit_bits
from luckybox.certificate.price import Price, Pricer, bill
from luckybox.table import as_table


def pricer_of(table):
    return Pricer(as_table(pa.table(table)))


def weight(boxes, default, pricer, n_columns, labels):
    return 2.0 ** -bill(Multibox(boxes, default), pricer, n_columns, labels).bits


def lists(boxes, most, labels):
    for n_boxes in range(most + 1):
        yield from product(product(boxes, repeat=n_boxes), [None, *labels])


def in_one_order(boxes):
    """Boxes that follow each other with one label answer the same in any order."""
    return tuple(box for _, run in groupby(boxes, lambda box: box.label) for box in sorted(run, key=str))


class EvenPricer:
    """Gives all the weight of boxes to a few, so that sums over lists of them have no slack to hide in."""

    def __init__(self, n_shapes):
        self.box = lambda box, n_columns: Price(log2(n_shapes))


def test_every_short_list_on_a_tiny_table():
    pricer = pricer_of({"c": ["a", "b", "a", "a"], "x": [1.0, 2.0, 1.0, None]})
    on_c = [Condition("c", op, [level]) for op in ("in", "not in") for level in "ab"]
    on_x = [Condition("x", op, edge) for op in ("<", "<=", ">", ">=") for edge in (1, 2)]
    tests = [[], *([each] for each in on_c + on_x), *product(on_c, on_x)]
    boxes = [Box(label, conditions) for label in (0, 1) for conditions in tests]
    chosen = {*lists(boxes, 1, [0, 1]), *lists(boxes[1:3] + boxes[-2:], 2, [0, 1])}
    assert 0.09 < sum(weight(*each, pricer, 2, [0, 1]) for each in chosen) <= 0.08 + 0.28 + 0.2


def test_lists_spend_exactly_the_weight_of_their_lengths():
    boxes = [Box(label, [Condition("x", op, 1)]) for label in (0, 1) for op in ("<", "<=", ">", ">=")]
    distinct = {(in_one_order(chosen), default) for chosen, default in lists(boxes, 3, [0, 1])}
    spent = sum(weight(*each, EvenPricer(4), 1, [0, 1]) for each in distinct)
    assert spent == pytest.approx(0.99 * (0.08 + 0.28 + 0.2 + 0.14))


def test_regions_spend_no_more_than_all_the_weight():
    shapes = [(Condition(f"c{j}", "is missing"),) for j in range(6)]
    weights = {}
    for n_cut, label in product(range(6), (0, 1)):
        for cut, own in product(combinations(shapes, n_cut), shapes):
            rules = Multibox([Box(label, own), *(Box(0, each) for each in cut)], label)
            bits = bill(rules, EvenPricer(6), 6, [0, 1]).region_bits
            weights[label, own, cut] = (2 if cut else 1) * 2 ** -bits[0]  # a cut box has two bounds
            weights[label, frozenset([own, *cut])] = 2 ** -bits[-1]
    assert 0.8 < sum(weights.values()) <= 1


def test_boxes_on_a_ruler():
    pricer = pricer_of({"x": np.random.default_rng(0).integers(0, 10, 400).astype(float)})
    edges = [Condition("x", op, edge / 2) for op in ("<", "<=", ">", ">=") for edge in range(-4, 25)]
    boxes = (Box(0, tests) for size in (1, 2) for tests in combinations(edges, size))
    assert 0.15 < sum(2 ** -pricer.box(box, 1).bits for box in boxes) <= 0.3


def test_labels_are_paid_for():
    labels, pricer = list(range(40)), pricer_of({"c": ["a"] * 40})
    defaults = sum(weight([], label, pricer, 1, labels) for label in labels)
    boxes = sum(
        weight([Box(label, [Condition("c", "in", "a")])], None, pricer, 1, labels) for label in labels
    )
    assert defaults == pytest.approx(0.99 * 0.08 * 0.72)
    assert 0.001 < boxes <= 0.28 * 0.28


@pytest.mark.parametrize("n_used", [1, 2, 3])
def test_columns_are_paid_for(n_used):
    pricer = pricer_of({f"c{i}": ["a", "a"] for i in range(400)})
    some = list(combinations(["c0", "c1", "c200", "c399"], n_used))
    boxes = [Box(0, [Condition(name, "in", ["a"]) for name in names]) for names in some]
    weights = [weight([box], None, pricer, 400, [0, 1]) for box in boxes]
    assert weights == pytest.approx([weights[0]] * len(some))  # so any choice stands for all of them
    assert 1e-5 < comb(400, n_used) * weights[0] <= 0.28 * 0.28


# Edits

PRICER = pricer_of({"x": [1.0, 2.0, 1.0, 2.0], "c": ["a", "b", "a", "b"]})
ABOVE, BELOW, IS_A = Condition("x", ">", 1), Condition("x", "<", 2), Condition("c", "in", "a")
FOUND = Multibox([Box(1, [ABOVE, IS_A]), Box(0, [BELOW])], default=0)


@pytest.mark.parametrize("found", [FOUND, Multibox(), Multibox([Box(1, [ABOVE])] * 2)])
def test_every_short_list_given_a_found_one(found):
    on_x = [[], [ABOVE], [BELOW], [replace(ABOVE, op=">=")], [replace(ABOVE, value=2)]]
    on_c = [[], [IS_A], [replace(IS_A, value=["a", "b"])], [replace(IS_A, or_missing=True)]]
    boxes = [Box(label, xs + cs) for label, xs, cs in product((0, 1), on_x, on_c)]
    weights = [2 ** -edit_bits(found, Multibox(*each), PRICER, 2, 2) for each in lists(boxes, 2, [0, 1])]
    assert max(weights) == pytest.approx(0.91 * 0.99)
    assert 0.001 < sum(weights) - max(weights) <= 0.09


def edited(*boxes, default=0):
    return Multibox(boxes, default)


FIRST, SECOND = FOUND.boxes
MOVED = Box(1, [Condition("x", ">=", 2), IS_A])
TWO, ANOTHER = 2 ** -PRICER.edge("x", 2.0).bits, Box(1, [Condition("c", "is missing")])


@pytest.mark.parametrize(
    ("rules", "weights"),
    [  # each edit's kind, its box of two, and the rest
        (edited(MOVED, SECOND), [0.3 / 2 / 2 / 2 * TWO]),
        (edited(Box(1, [IS_A]), SECOND), [0.13 / 2 / 2]),
        (edited(FIRST, Box(0, [BELOW, IS_A])), [0.13 / 2 / 2 * 2 ** -PRICER.condition(IS_A).bits]),
        (edited(Box(1, [ABOVE, replace(IS_A, or_missing=True)]), SECOND), [0.02 / 2 / 2]),
        (
            edited(Box(1, [ABOVE, replace(IS_A, value=["a", "b"])]), SECOND),
            [0.05 / 2 / 2 / 2 * 2 ** -PRICER.level("c", "b").bits],
        ),
        (edited(FIRST), [0.13 / 2]),
        (edited(FIRST, ANOTHER, SECOND), [0.13 / 3 / 2 * 2 ** -PRICER.box(ANOTHER, 2).bits]),
        (edited(SECOND, FIRST), [0.04 / 2 / 3]),
        (edited(FIRST, replace(SECOND, label=1)), [0.03 / 2 / 2]),
        (edited(FIRST, SECOND, default=None), [0.04 / 3]),
        (edited(MOVED, default=1), [0.3 / 2 / 2 / 2 * TWO, 0.13 / 2, 0.04 / 3]),
    ],
)
def test_each_edit_pays_for_itself_alone(rules, weights):
    n = len(weights)
    expected = 0.99 * 0.09 / (n * (n + 1)) * factorial(n) * np.prod(weights)
    assert edit_bits(FOUND, rules, PRICER, 2, 2) == pytest.approx(-log2(expected))


def test_an_edit_to_a_long_list_pays_only_to_say_where():
    boxes = [Box(1, [Condition("x", ">", j), IS_A]) for j in range(512)]
    moved = Box(1, [Condition("x", ">=", 2), IS_A])
    long = edit_bits(edited(*boxes), edited(*boxes[:300], moved, *boxes[301:]), PRICER, 2, 2)
    assert long == pytest.approx(edit_bits(edited(boxes[300]), edited(moved), PRICER, 2, 2) + 9)
