"""The fixed code in which lists are described. A part with probability w costs lg(1/w) bits.

Every table of weights here sums to at most 1, which is all that the certificate's proof needs.
They were set before any data was seen, and must never depend on it.
"""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from math import inf, lgamma, log, log2

import numpy as np
from numpy.typing import NDArray

from luckybox.rules.condition import Op
from luckybox.table import Level
from luckybox.table.shuffle import first_rows

ANCHOR_ROWS = 1 << 14
"""How far into the shuffle an anchor may lie. Later rows would cost about as much as spelling the value."""
MOST_SHUFFLED = 1 << 21
"""Past this many rows, fetching rows from all over a file takes as long as counting it."""

_COLUMNS_IN_BOX = (0.01, 0.3, 0.3, 0.17, 0.1, 0.05)  # 0, 1, 2, ...
_TESTS_ON_NUMBERS = (0.0, 0.6, 0.38)
_TESTS_ON_CATEGORIES = (0.0, 0.97)
_VALUES_IN_SET = (0.0, 0.5, 0.22, 0.11)
_DIGITS = (0.0, 0.3, 0.34, 0.18, 0.05, 0.02)  # to which an anchor is rounded; the rest is shared with:
_UNROUNDED = 0.08

_OPS_ON_NUMBERS: dict[Op, float] = {
    "<": 0.23,
    "<=": 0.23,
    ">": 0.23,
    ">=": 0.23,
    "in": 0.02,
    "not in": 0.01,
    "is missing": 0.03,
    "is not missing": 0.02,
}
_OPS_ON_CATEGORIES: dict[Op, float] = {"in": 0.58, "not in": 0.34, "is missing": 0.05, "is not missing": 0.03}
_OR_MISSING = 0.1

DATE_UNITS = {"Y": 0.2, "M": 0.25, "D": 0.3, "h": 0.08, "m": 0.05, "s": 0.07, "us": 0.05}
"""The units, as NumPy names them, to which a date may be rounded down."""

ANCHORED_EDGE, SPELT_EDGE, TREE_EDGE = 1.0, -log2(15 / 32), 5.0
ANCHORED_LEVEL, SPELT_LEVEL = -log2(15 / 16), 4.0


def list_bits(n_boxes: int) -> float:
    """How many boxes there are, and whether a default label follows."""
    return log2((n_boxes + 1) * (n_boxes + 2)) + 1


def columns_bits(used: int, offered: int) -> float:
    """How many columns a box uses, and which."""
    return count_bits(used, _COLUMNS_IN_BOX) + (
        order_bits(offered) - order_bits(used) - order_bits(offered - used)
    )


def tests_bits(n_tests: int, on_categories: bool) -> float:
    """How many distinct tests a box makes on one column. Any order describes it, so the order is refunded."""
    head = _TESTS_ON_CATEGORIES if on_categories else _TESTS_ON_NUMBERS
    return count_bits(n_tests, head) - order_bits(n_tests)


def op_bits(op: Op, or_missing: bool, on_categories: bool) -> float:
    weight = (_OPS_ON_CATEGORIES if on_categories else _OPS_ON_NUMBERS).get(op, 0.0)
    if "missing" not in op:
        weight *= _OR_MISSING if or_missing else 1 - _OR_MISSING
    return _bits(weight)


def set_bits(n_values: int) -> float:
    """How many values a set lists, with the refund for their order."""
    return count_bits(n_values, _VALUES_IN_SET) - order_bits(n_values)


def anchor_rows(n_rows: int) -> NDArray[np.intp]:
    """The rows of a table that a description may point to, the cheapest first."""
    return first_rows(n_rows, ANCHOR_ROWS) if n_rows <= MOST_SHUFFLED else np.arange(ANCHOR_ROWS)


def anchor_bits(rank: int, n_rows: int) -> float:
    """Naming the anchor at `rank` (from 0): early rows of the shuffle, and so common values, are cheap."""
    if n_rows > MOST_SHUFFLED:  # the table may be sorted, so its first rows cost as much as any others
        return log2(n_rows)
    n_anchors = min(n_rows, ANCHOR_ROWS)
    harmonic = log(n_anchors) + 0.5772156649015329 + 1 / (2 * n_anchors)  # never below the true sum
    return log2((rank + 1) * harmonic)


def rounding_bits(digits: int | None) -> float:
    """To how many significant digits an anchor is rounded; None takes it as it is."""
    if digits is None:
        return _bits(_UNROUNDED)
    return count_bits(digits, _DIGITS, total=1 - _UNROUNDED)


def significant_digits(value: float) -> int:
    return len(Decimal(repr(value)).normalize().as_tuple().digits)


def decimal_bits(value: float) -> float:
    """Spelling out a number: its sign, its magnitude, how many digits it has, and the digits."""
    if value == 0:
        return 4.0
    digits, exponent = significant_digits(value), Decimal(repr(value)).adjusted()
    mantissas = 9 if digits == 1 else 81 * 10 ** (digits - 2)
    return log2(16 / 15) + 1 + log2(3) + abs(exponent) + digits + log2(mantissas)


def tree_edge_bits(edge: float) -> float:
    """An edge halfway between two neighbouring float32s, which is where scikit-learn's trees really cut.

    It names the lower of the two: in binary, or as a decimal that is at most one step from it.
    """
    if not abs(edge) < 1e38:
        return inf
    up, near = np.float32(inf), np.float32(edge)
    below = near if float(near) < edge else np.nextafter(near, -up)
    above = np.nextafter(below, up)
    if (float(below) + float(above)) / 2 != edge:
        return inf
    spelt = log2(3) + min(decimal_bits(float(str(each))) for each in (np.nextafter(below, -up), below, above))
    exponent = 1 + (4 if 2**-6 <= abs(float(below)) < 2**10 else 8)
    return 1 + min(spelt, 1 + 23 + exponent)


def date_bits(moment: datetime, unit: str) -> float:
    """Spelling out a date that is a whole number of `unit`s. Years near ours are the cheap ones."""
    year = 7 + 1 if 1950 <= moment.year < 1950 + 128 else log2(9999) + 1
    parts = [1, 12, 31, 24, 60, 60, 1_000_000][: list(DATE_UNITS).index(unit) + 1]
    return unit_bits(unit) + year + sum(map(log2, parts))


def unit_bits(unit: str) -> float:
    return _bits(DATE_UNITS[unit])


def level_bits(level: Level) -> float:
    """Spelling out a category's value: its type, then its bytes or digits."""
    if isinstance(level, bool):
        return 2 + 1
    if isinstance(level, float):
        return 2 + decimal_bits(level)
    n_bytes = len(str(level).encode(errors="surrogatepass"))
    return 2 + log2((n_bytes + 1) * (n_bytes + 2)) + 8 * n_bytes


def count_bits(count: int, head: Sequence[float], total: float = 1.0) -> float:
    """Small counts have the weights in `head`; larger ones share what is left as 1/2, 1/6, 1/12, ..."""
    if count < len(head):
        return _bits(head[count])
    beyond = count - len(head) + 1
    return _bits((total - sum(head)) / (beyond * (beyond + 1)))


def order_bits(n_items: int) -> float:
    return lgamma(n_items + 1) / log(2)


def _bits(weight: float) -> float:
    return -log2(weight) if weight else inf
