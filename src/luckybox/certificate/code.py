"""The fixed code in which lists are described. A part with probability w costs lg(1/w) bits.

Every table of weights here sums to at most 1, which is all that the certificate's proof needs.
They were set before any data was seen, and must never depend on it. docs/appendix/price.md has the argument.
"""

from collections.abc import Sequence
from dataclasses import dataclass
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

_BOXES_IN_LIST = (0.08, 0.28, 0.2, 0.14, 0.08, 0.05)  # 0, 1, 2, ...
_ONE_LABEL, _NO_DEFAULT, _DEFAULT_AS_BOXES, _ONE_STYLE = 0.6, 0.28, 0.02, 0.5
_DERIVED = 0.01
_NEIGHBOURS = (0.0, 0.4, 0.25, 0.12)
_COLUMNS_IN_BOX = (0.01, 0.3, 0.36, 0.18, 0.08, 0.03)
_TESTS_ON_NUMBERS, _INTERVAL = (0.0, 0.72, 0.03), 0.24
_TESTS_ON_CATEGORIES = (0.0, 0.97)
_VALUES_IN_SET = (0.0, 0.6, 0.2, 0.08)
_DIGITS = (0.0, 0.3, 0.34, 0.18, 0.05, 0.02)  # to which an anchor is rounded; the rest is shared with:
_UNROUNDED = 0.08

# By whether the ruler's rows have missing values; None where there is no ruler. The weights are those of
# each of the four edges, of "in", "not in", "is missing" and "is not missing".
_OPS_ON_NUMBERS = {
    None: (0.23, 0.02, 0.01, 0.03, 0.02),
    False: (0.24, 0.025, 0.009, 0.004, 0.002),
    True: (0.17, 0.025, 0.01, 0.2, 0.085),
}
_OPS_ON_CATEGORIES = {
    None: (0.0, 0.58, 0.34, 0.05, 0.03),
    False: (0.0, 0.66, 0.33, 0.006, 0.004),
    True: (0.0, 0.5, 0.3, 0.14, 0.06),
}
_OP_PLACES = {"in": 1, "not in": 2, "is missing": 3, "is not missing": 4}
_OR_MISSING = {None: 0.1, False: 0.01, True: 0.25}

DATE_UNITS = {"Y": 0.2, "M": 0.25, "D": 0.3, "h": 0.08, "m": 0.05, "s": 0.07, "us": 0.05}
"""The units, as NumPy names them, to which a date may be rounded down."""


@dataclass(frozen=True)
class Ways:
    """The weight of each way to state a value."""

    anchored: float
    spelt: float
    tree: float = 0.0
    ruled: float = 0.0


EDGE_WAYS, RULED_EDGE_WAYS = Ways(1 / 2, 15 / 32, 1 / 32), Ways(3 / 32, 1 / 16, 1 / 32, 13 / 16)
LEVEL_WAYS, RULED_LEVEL_WAYS = Ways(15 / 16, 1 / 16), Ways(5 / 32, 1 / 32, ruled=13 / 16)

ALONE_BITS, _SHAPED_BITS, _DEFAULT_BITS = -log2(0.55), -log2(0.2), -log2(0.05)
"""The kinds of region: a whole box, a box less its neighbours (it has two bounds, so counts twice), and
what no box holds."""


def ruler_rows(n_rows: int) -> int:
    """How many of the first anchors make the ruler. Fewer rows than 128 cannot spare any."""
    return min(max(n_rows // 32, 8), 64) if 128 <= n_rows <= MOST_SHUFFLED else 0


def derived_bits(own_bits: float | None) -> float:
    """Whether a list has derived columns, and what they cost if so."""
    return bits(1 - _DERIVED) if own_bits is None else bits(_DERIVED) + own_bits


def list_bits(n_boxes: int) -> float:
    """How many boxes there are."""
    return count_bits(n_boxes, _BOXES_IN_LIST)


def labels_bits(labels: Sequence[Level], default: Level | None, n_labels: int) -> float:
    """Each box's label, and the default. Most lists give one label, and another or none by default."""
    any_default = _NO_DEFAULT if default is None else (1 - _NO_DEFAULT) / n_labels
    if len(set(labels)) != 1:
        return bits(any_default * (1 - _ONE_LABEL if labels else 1)) + len(labels) * log2(n_labels)
    if default is None or default == labels[0]:
        after_one = _NO_DEFAULT if default is None else _DEFAULT_AS_BOXES
    else:
        after_one = (1 - _NO_DEFAULT - _DEFAULT_AS_BOXES) / (n_labels - 1)
    one_by_one = (1 - _ONE_LABEL) * any_default * float(n_labels) ** -len(labels)
    return bits(_ONE_LABEL * after_one / n_labels + one_by_one)


def style_bits(ops: Sequence[Op]) -> float:
    """Each edge has paid a bit for being strict or not. A list that keeps to one style gets most back."""
    sides = {op[0] for op in ops}
    if len(set(ops)) > len(sides):
        return bits(1 - _ONE_STYLE)
    spare = len(ops) - len(sides)
    return bits(_ONE_STYLE + (1 - _ONE_STYLE) * 2.0**-spare) - spare


def neighbours_bits(n_neighbours: int) -> float:
    """How many distinct boxes are cut out of a box, with the refund for their order."""
    if not n_neighbours:
        return ALONE_BITS
    return _SHAPED_BITS + count_bits(n_neighbours, _NEIGHBOURS) - order_bits(n_neighbours)


def default_region_bits(n_boxes: int) -> float:
    """How many distinct boxes are cut out of the default's region, with the refund for their order."""
    return _DEFAULT_BITS + list_bits(n_boxes) - order_bits(n_boxes)


def columns_bits(used: int, offered: int) -> float:
    """How many columns a box uses, and which."""
    return count_bits(used, _COLUMNS_IN_BOX) + (
        order_bits(offered) - order_bits(used) - order_bits(offered - used)
    )


def tests_bits(n_tests: int, on_categories: bool) -> float:
    """How many distinct tests a box makes on one column. Any order describes it, so the order is refunded."""
    if on_categories:
        return count_bits(n_tests, _TESTS_ON_CATEGORIES) - order_bits(n_tests)
    return count_bits(n_tests, _TESTS_ON_NUMBERS, total=1 - _INTERVAL) - order_bits(n_tests)


def interval_bits() -> float:
    """In place of `tests_bits`, for a lower and an upper edge. Each gets back the bit for its side."""
    return bits(_INTERVAL) - 2


def op_bits(op: Op, or_missing: bool, on_categories: bool, has_gaps: bool | None = None) -> float:
    weight = (_OPS_ON_CATEGORIES if on_categories else _OPS_ON_NUMBERS)[has_gaps][_OP_PLACES.get(op, 0)]
    if "missing" not in op:
        weight *= _OR_MISSING[has_gaps] if or_missing else 1 - _OR_MISSING[has_gaps]
    return bits(weight)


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
        return bits(_UNROUNDED)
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
    return bits(DATE_UNITS[unit])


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
        return bits(head[count])
    beyond = count - len(head) + 1
    return bits((total - sum(head)) / (beyond * (beyond + 1)))


def order_bits(n_items: int) -> float:
    return lgamma(n_items + 1) / log(2)


def bits(weight: float) -> float:
    return -log2(weight) if weight else inf
