"""Over whole lists, the weights 2^-bits sum to at most 1. Every bound's union over lists rests on that.

Each family below is rich in one part of a description, and would pass its share if that part were free.
"""

from itertools import combinations, product
from math import comb

import pyarrow as pa
import pytest

from luckybox import Box, Condition, Multibox, certify
from tests.certificate import twin


def weight(boxes, default, table, labels):
    return 2.0 ** -certify(Multibox(boxes, default), pa.table(table), labels, independent=True).bits


def lists(boxes, most, labels):
    for n_boxes in range(most + 1):
        yield from product(product(boxes, repeat=n_boxes), [None, *labels])


def test_every_short_list_on_a_tiny_table():
    table, labels = {"c": ["a", "b", "a", "a"], "x": [1.0, 2.0, 1.0, None]}, [0, 1, 0, 1]
    on_c = [Condition("c", op, [level]) for op in ("in", "not in") for level in "ab"]
    on_x = [Condition("x", op, edge) for op in ("<", "<=", ">", ">=") for edge in (1, 2)]
    tests = [[], *([each] for each in on_c + on_x), *product(on_c, on_x)]
    boxes = [Box(label, conditions) for label in (0, 1) for conditions in tests]
    chosen = {
        *lists(boxes, 1, [0, 1]),
        *lists([Box(label, [each]) for label in (0, 1) for each in on_c[:2]], 2, [0, 1]),
    }
    assert 0.505 < sum(weight(*each, table, labels) for each in chosen) <= 1


def test_labels_are_paid_for():
    labels = list(range(40))
    table = {"c": ["a"] * 40}
    defaults = sum(weight([], label, table, labels) for label in labels)
    boxes = sum(weight([Box(label, [Condition("c", "in", ["a"])])], None, table, labels) for label in labels)
    # A list with no boxes and a default has a quarter of all weight, and one with one box alone a twelfth.
    assert defaults == pytest.approx(1 / 4)
    assert 0.001 < boxes <= 1 / 12


@pytest.mark.parametrize("n_used", [1, 2, 3])
def test_columns_are_paid_for(n_used):
    table = {f"c{i}": ["a", "a"] for i in range(400)}
    some = list(combinations(["c0", "c1", "c200", "c399"], n_used))
    weights = [
        weight([Box(0, [Condition(name, "in", ["a"]) for name in names])], None, table, [0, 1])
        for names in some
    ]
    assert weights == pytest.approx([weights[0]] * len(some))  # so any choice stands for all of them
    assert 1e-5 < comb(400, n_used) * weights[0] <= 1 / 12


def test_the_count_of_boxes_is_paid_for():
    """Lists of n copies of one box stand for all lists of n boxes, since a box costs the same anywhere."""
    table, labels = {"c": ["a", "a"]}, [0, 1]
    box = Box(0, [Condition("c", "in", ["a"])])
    own = 2.0 ** -twin.Code(table, n_labels=2).box(box).bits
    # Dividing out the boxes' own weight leaves that of the count and the default.
    counts = [
        weight([box] * n, default, table, labels) / own**n for n in range(12) for default in (None, 0, 1)
    ]
    assert 0.9 < sum(counts) <= 1
