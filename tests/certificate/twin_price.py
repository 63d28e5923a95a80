"""A second, slow computation of prices, written from docs/appendix/price.md.

It shares no arithmetic with luckybox. The code's weights are repeated here on purpose, so that changing
one takes two edits. Each function gives a weight, whose cost is lg(1 / weight) bits. A table is a dict of
lists, with None for a missing value.
"""

import operator
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from itertools import combinations, groupby
from math import comb, factorial, floor, log, log2, log10, prod

import numpy as np
from scipy.stats import beta

from luckybox.table.shuffle import first_rows

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def passes(condition, value):
    if condition.op in ("is missing", "is not missing"):
        return (value is None) == (condition.op == "is missing")
    if value is None:
        return condition.or_missing
    if condition.op in COMPARISONS:
        return COMPARISONS[condition.op](value, condition.value)
    return (value in condition.value) == (condition.op == "in")


def could_overlap(first, second):
    """Whether some row could lie in both, found by trying a value in every stretch between their edges."""
    conditions = [*first.conditions, *second.conditions]
    for column in {condition.column for condition in conditions}:
        tests = [condition for condition in conditions if condition.column == column]
        named = sorted({value for test in tests for value in stated_values(test)})
        if not named or isinstance(named[0], str):
            others = ["some other value"]
        else:
            ends = [datetime.min, datetime.max] if isinstance(named[0], datetime) else [-1e300, 1e300]
            others = ends + [low + (high - low) / 2 for low, high in combinations(named, 2)]
        if not any(all(passes(test, value) for test in tests) for value in [None, *named, *others]):
            return False
    return True


def stated_values(condition):
    if condition.op in COMPARISONS:
        return [condition.value]
    return list(condition.value or ())


ANCHOR_ROWS, MOST_SHUFFLED = 16384, 2**21
NO_DERIVED = 0.99
BOXES_IN_LIST = (0.08, 0.28, 0.2, 0.14, 0.08, 0.05)
ALONE, SHAPED, DEFAULT, NEIGHBOURS = 0.55, 0.2, 0.05, (0, 0.4, 0.25, 0.12)
COLUMNS_IN_BOX = (0.01, 0.3, 0.36, 0.18, 0.08, 0.03)
VALUES_IN_SET = (0, 0.6, 0.2, 0.08)
DIGITS, UNROUNDED = (0, 0.3, 0.34, 0.18, 0.05, 0.02), 0.08
OPS = {  # with no ruler, with one that shows no missing value, and with one that does
    "numbers": dict.fromkeys(COMPARISONS, (0.23, 0.24, 0.17))
    | {
        "in": (0.02, 0.025, 0.025),
        "not in": (0.01, 0.009, 0.01),
        "is missing": (0.03, 0.004, 0.2),
        "is not missing": (0.02, 0.002, 0.085),
    },
    "categories": {
        "in": (0.58, 0.66, 0.5),
        "not in": (0.34, 0.33, 0.3),
        "is missing": (0.05, 0.006, 0.14),
        "is not missing": (0.03, 0.004, 0.06),
    },
}
OR_MISSING = (0.1, 0.01, 0.25)
QUANTILES = {0: 0.03, 1: 0.06, 2: 0.1, 4: 0.17, 8: 0.29, 16: 0.5}  # in 32nds: the mass below
QUANTILES |= {32 - at: 1 - mass for at, mass in QUANTILES.items()}
DATE_UNITS = {  # the unit's weight, and how many of it the next larger unit holds
    "year": (0.2, 1),
    "month": (0.25, 12),
    "day": (0.3, 31),
    "hour": (0.08, 24),
    "minute": (0.05, 60),
    "second": (0.07, 60),
    "microsecond": (0.05, 10**6),
}


@dataclass(frozen=True)
class Price:
    bits: float = 0.0
    anchors: frozenset = frozenset()

    def __add__(self, other):
        return Price(self.bits + other.bits, self.anchors | other.anchors)


def priced(weight, *anchors):
    return Price(-log2(weight), frozenset(anchors))


def count_weight(count, head=(), total=1):
    """Counts past the head share what it leaves as 1/2, 1/6, 1/12, ..."""
    if count < len(head):
        return head[count]
    beyond = count - len(head)
    return (total - sum(head)) / ((beyond + 1) * (beyond + 2))


def digits_of(number):
    return Decimal(repr(float(number))).normalize().as_tuple().digits


def decimal_weight(number):
    """Zero has a sixteenth. Any other number has a sign, a power of ten, a count of digits, and those."""
    if number == 0:
        return 1 / 16
    power, n_digits = Decimal(repr(float(number))).adjusted(), len(digits_of(number))
    spellings = 9 if n_digits == 1 else 9 * 10 ** (n_digits - 2) * 9  # neither end is a zero
    return 15 / 16 * 1 / 2 * 2.0 ** -abs(power) / 3 * 2.0**-n_digits / spellings


def tree_edge_weight(edge):
    """Of the midpoint of two float32s, by the lower: half in binary, half by a decimal within one step."""
    nearest = np.float32(edge)
    low = nearest if float(nearest) < edge else np.nextafter(nearest, np.float32(-np.inf))
    high, below = np.nextafter(low, np.float32(np.inf)), np.nextafter(low, np.float32(-np.inf))
    if (float(low) + float(high)) / 2 != edge:
        return 0
    binary = 1 / (2 * 16 * 2**23) if 2**-6 <= abs(low) < 2**10 else 1 / 2**32
    decimal = max(decimal_weight(float(str(near))) for near in (below, low, high))
    return max(binary / 4, decimal / 2 / 3)


def rounded_down(moment, unit):
    smaller = list(DATE_UNITS)[list(DATE_UNITS).index(unit) + 1 :]
    return moment.replace(**{field: 1 if field in ("month", "day") else 0 for field in smaller})


def date_weight(moment, unit):
    year = 1 / 2 / 128 if 1950 <= moment.year < 2078 else 1 / 2 / 9999
    units = list(DATE_UNITS)[: list(DATE_UNITS).index(unit) + 1]
    return DATE_UNITS[unit][0] * year / prod(DATE_UNITS[each][1] for each in units)


def level_weight(level):
    """One of four types, and then the value."""
    if isinstance(level, bool):
        return 1 / 4 / 2
    if isinstance(level, float):
        return decimal_weight(level) / 4
    n_bytes = len(str(level).encode())
    return count_weight(n_bytes) / 256**n_bytes / 4


def anchor_weights(n_rows):
    """Row i of the shuffle has a weight in step with 1/i. A huge table is not shuffled."""
    if n_rows > MOST_SHUFFLED:
        return dict.fromkeys(range(ANCHOR_ROWS), 1 / n_rows)
    rows = first_rows(n_rows, ANCHOR_ROWS).tolist()
    harmonic_at_most = log(len(rows)) + np.euler_gamma + 1 / (2 * len(rows))
    return {row: 1 / i / harmonic_at_most for i, row in enumerate(rows, 1)}


def ruled_weight(numbers, edge):
    """What the cells that end at `edge` give it, on the ruler made of `numbers`."""
    numbers = sorted(number for number in numbers if abs(number) < 1e300)
    if not numbers:
        return 0
    knots = [(numbers[floor(at / 32 * (len(numbers) - 1) + 0.5)], QUANTILES[at]) for at in sorted(QUANTILES)]
    first, last = knots[0][0], knots[-1][0]

    def below(x, within=operator.lt):
        x = float(x)
        left = [knot for knot in knots if within(knot[0], x)]
        if 0 < len(left) < len(knots):
            (a, low), (b, high) = left[-1], knots[len(left)]
            return low + (high - low) * (x - a) / (b - a)
        tail = 0.03 / (1 + abs(x - (last if left else first)) / ((last - first) / 4 or 1))
        return 1 - tail if left else tail

    def kept(mass):
        return 64 / (64 - log2(mass) ** 3) if mass > 0 else 0

    def cell(start, width, wider):
        parent = start // wider * wider
        mass = below(start + width) - below(start)
        return mass * (kept(below(parent + wider) - below(parent)) - kept(mass))

    value = Fraction(repr(float(edge)))
    if value:
        unit = Fraction(10) ** Decimal(repr(float(edge))).normalize().as_tuple().exponent
    else:
        unit = Fraction(10) ** (floor(log10(max(abs(first), abs(last)) or 1)) + 1)
    tied = below(value, operator.le) - below(value)
    weight = tied * kept(tied)
    for step in (unit / 10**finer for finer in range(3 if value else 6)):
        weight += 0.85 * sum(cell(start, step, 5 * step) for start in (value - step, value)) / 2
        if value % (5 * step) == 0:
            weight += sum(cell(start, 5 * step, 10 * step) for start in (value - 5 * step, value)) / 2
    if value % (50 * unit) == 25 * unit:
        weight += 0.15 * sum(cell(value + part * unit, 10 * unit, 50 * unit) for part in range(-25, 25, 10))
    return weight


def shapes(boxes):
    return list({frozenset(box.conditions): box for box in boxes}.values())


class Code:
    """Prices lists on one table. Without `anchors`, as for counts from a warehouse, all values are spelt.

    The anchors of a `Price` are rows of the table.
    """

    def __init__(self, table, n_labels, n_columns=None, anchors=True):
        self.table, self.n_labels, self.n_columns = table, n_labels, n_columns or len(table)
        n = len(next(iter(table.values())))
        self.anchor_weights = anchor_weights(n) if anchors else {}
        n_ruled = sorted([8, n // 32, 64])[1] if 128 <= n <= MOST_SHUFFLED else 0
        self.ruler = [*self.anchor_weights][:n_ruled]

    def list(self, boxes, default):
        weight = NO_DERIVED * count_weight(len(boxes), BOXES_IN_LIST) * self.labels(boxes, default)
        price = sum(map(self.shape, boxes), priced(weight))
        ops = [each.op for box in boxes for each in box.conditions if each.op in COMPARISONS]
        styles = [{op for op in ops if op.startswith(side)} for side in "<>"]
        in_style = 2 ** (len(ops) - sum(map(bool, styles))) if max(map(len, styles)) <= 1 else 0
        orders = 1
        for _, run in groupby(boxes, lambda box: box.label):
            copies = Counter(frozenset(box.conditions) for box in run).values()
            orders *= factorial(sum(copies)) // prod(map(factorial, copies))
        return price + Price(1 - log2(1 + in_style) - log2(orders))

    def labels(self, boxes, default):
        n, labels = self.n_labels, {box.label for box in boxes}
        one_by_one = (0.28 if default is None else 0.72 / n) / n ** len(boxes)
        if not boxes:
            return one_by_one
        after = 0.28 if default is None else 0.02 if default in labels else 0.7 / max(n - 1, 1)
        return 0.4 * one_by_one + (0.6 / n * after if len(labels) == 1 else 0)

    def box(self, box):
        """In the code over single boxes."""
        return priced(NO_DERIVED / self.n_labels) + self.shape(box)

    def region(self, boxes, j):
        cut = shapes(later for later in boxes[j + 1 :] if could_overlap(boxes[j], later))
        kind = SHAPED * count_weight(len(cut), NEIGHBOURS) * factorial(len(cut)) if cut else ALONE
        return sum(map(self.shape, cut), priced(kind) + self.box(boxes[j]))

    def default_region(self, boxes):
        cut = shapes(boxes)
        kind = DEFAULT * count_weight(len(cut), BOXES_IN_LIST) * factorial(len(cut))
        return sum(map(self.shape, cut), priced(kind * NO_DERIVED / self.n_labels))

    def shape(self, box):
        columns = {condition.column for condition in box.conditions}
        price = priced(count_weight(len(columns), COLUMNS_IN_BOX) / comb(self.n_columns, len(columns)))
        for column in columns:
            ops = [condition.op for condition in box.conditions if condition.column == column]
            if self.kind(column) == "categories":
                price += priced(count_weight(len(ops), (0, 0.97)) * factorial(len(ops)))
            elif len(ops) == 2 and {op.rstrip("=") for op in ops} == {"<", ">"}:
                price += priced(0.24 * 2 * 2)
            else:
                price += priced(count_weight(len(ops), (0, 0.72, 0.03), 0.76) * factorial(len(ops)))
        return sum(map(self.condition, box.conditions), price)

    def kind(self, column):
        value = next(value for value in self.table[column] if value is not None)
        return "categories" if isinstance(value, str | bool) else "numbers"

    def seen(self, column):
        return [self.table[column][row] for row in self.ruler if self.table[column][row] is not None]

    def condition(self, condition):
        column, values = condition.column, stated_values(condition)
        case = 0 if not self.ruler else 1 if len(self.seen(column)) == len(self.ruler) else 2
        price = priced(OPS[self.kind(column)][condition.op][case], *self.ruler)
        if values:
            price += priced(OR_MISSING[case] if condition.or_missing else 1 - OR_MISSING[case])
        if condition.op in ("in", "not in"):
            price += priced(count_weight(len(values), VALUES_IN_SET) * factorial(len(values)))
        for value in values:
            if condition.op not in COMPARISONS:
                ways = self.level_ways(column, value)
            elif isinstance(value, datetime):
                ways = self.date_ways(column, value)
            else:
                ways = self.number_ways(column, value)
            price += min(ways, key=lambda way: way.bits)
        return price

    def level_ways(self, column, level):
        anchored, spelt = (5 / 32, 1 / 32) if self.ruler else (15 / 16, 1 / 16)
        yield priced(spelt * level_weight(level))
        yield from self.anchored(column, anchored, lambda value: value == level)
        if level in (seen := self.seen(column)):
            yield priced(13 / 16 * (1 / len(set(seen)) + seen.count(level) / len(seen)) / 2)

    def number_ways(self, column, edge):
        anchored, spelt = (3 / 32, 1 / 16) if self.ruler else (1 / 2, 15 / 32)
        yield priced(spelt * decimal_weight(edge))
        if weight := tree_edge_weight(edge):
            yield priced(weight / 32)
        if (weight := ruled_weight(self.seen(column), edge)) > 0:
            yield priced(13 / 16 * weight)
        yield from self.anchored(column, anchored * UNROUNDED, lambda value: value == edge)
        if edge != 0:
            s = len(digits_of(edge))
            weight = anchored * count_weight(s, DIGITS, 1 - UNROUNDED)
            yield from self.anchored(column, weight, lambda value: float(f"{value:.{s - 1}e}") == edge)

    def date_ways(self, column, edge):
        unit = next(unit for unit in DATE_UNITS if rounded_down(edge, unit) == edge)
        weight = DATE_UNITS[unit][0] / 2
        yield priced(15 / 32 * date_weight(edge, unit))
        yield from self.anchored(column, weight, lambda value: rounded_down(value, unit) == edge)

    def anchored(self, column, weight, matches):
        """The first anchor that gives the value, if any does."""
        for row, row_weight in self.anchor_weights.items():
            if (value := self.table[column][row]) is not None and matches(value):
                return [priced(weight * row_weight, row)]
        return []


def least_rate(hits, level):
    right, rows = hits
    return float(beta.ppf(level, right, rows - right + 1)) if right else 0.0


def decided_lower(alone, shaped, decided, own_bits, region_bits, delta):
    """Each of the first three is (right, rows)."""
    level = delta * 2.0**-region_bits
    direct = least_rate(decided, level)
    if region_bits < own_bits - log2(ALONE) + 1e-6:
        return direct
    least, product = least_rate(alone, delta * ALONE * 2.0**-own_bits), level / (1 - 2 * log(level))
    tails = [delta * 2.0 ** (-part * own_bits) for part in (0.9, 0.75, 0.5)]
    starts = [least, *(max(least, least_rate(shaped, tail)) for tail in tails)]
    left = [least_rate((decided[0], shaped[0]), product / tail) for tail in [*tails, 1]]
    odds = min(start / (1 - start) * share for start, share in zip(starts, left, strict=True))
    return max(direct, odds / (1 + odds))
