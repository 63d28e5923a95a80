"""A second, slow computation of a certificate on independent rows, to compare the real one with.

It follows docs/certificate.md and docs/bounds.md, and shares no arithmetic with luckybox: only the plain
fields of a list, and the fixed shuffle, are taken from it. The code's weights are repeated here on purpose,
so that changing one takes two edits. A table is a dict of lists, with None for a missing value.

The parts are: what a list does, its price, the bounds, the verdict, and the certificate that joins them.
"""

import operator
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import comb, factorial, log, log2, prod

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaln

from luckybox.table.shuffle import first_rows

# What a list does

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def passes(condition, value):
    if condition.op in ("is missing", "is not missing"):
        return (value is None) == (condition.op == "is missing")
    if value is None:
        return condition.or_missing
    if condition.op in COMPARISONS:
        return COMPARISONS[condition.op](value, condition.value)
    return (value in condition.value) == (condition.op == "in")


def deciders(boxes, table, n_rows):
    """For each row, the last box that holds it, or -1."""
    found = [-1] * n_rows
    for j, box in enumerate(boxes):
        for row in range(n_rows):
            if all(passes(condition, table[condition.column][row]) for condition in box.conditions):
                found[row] = j
    return found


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


# The price. Each function gives a weight, whose cost is lg(1 / weight) bits.

ANCHOR_ROWS, MOST_SHUFFLED = 16384, 2**21
COLUMNS_IN_BOX = (0.01, 0.3, 0.3, 0.17, 0.1, 0.05)
TESTS = {"numbers": (0, 0.6, 0.38), "categories": (0, 0.97)}
VALUES_IN_SET = (0, 0.5, 0.22, 0.11)
DIGITS, UNROUNDED = (0, 0.3, 0.34, 0.18, 0.05, 0.02), 0.08
OPS = {
    "numbers": dict.fromkeys(COMPARISONS, 0.23)
    | {"in": 0.02, "not in": 0.01, "is missing": 0.03, "is not missing": 0.02},
    "categories": {"in": 0.58, "not in": 0.34, "is missing": 0.05, "is not missing": 0.03},
}
OR_MISSING = 0.1
ANCHORED_EDGE, SPELT_EDGE, TREE_EDGE = 1 / 2, 15 / 32, 1 / 32
ANCHORED_LEVEL, SPELT_LEVEL = 15 / 16, 1 / 16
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


class Code:
    """Prices lists on one table. Without `anchors`, as for counts from a warehouse, all values are spelt."""

    def __init__(self, table, n_labels, n_columns=None, anchors=True):
        self.table, self.n_labels, self.n_columns = table, n_labels, n_columns or len(table)
        n = len(next(iter(table.values())))
        self.anchor_weights = anchor_weights(n) if anchors else {}

    def list(self, boxes, default):
        shape = count_weight(len(boxes)) / 2  # with or without a default
        price = sum(map(self.box, boxes), priced(shape))
        return price if default is None else price + self.label()

    def label(self):
        return priced(1 / self.n_labels)

    def box(self, box):
        tests = Counter(condition.column for condition in set(box.conditions))
        columns = count_weight(len(tests), COLUMNS_IN_BOX) / comb(self.n_columns, len(tests))
        price = self.label() + priced(columns)
        for column, n_tests in tests.items():
            price += priced(count_weight(n_tests, TESTS[self.kind(column)]) * factorial(n_tests))
        return sum(map(self.condition, set(box.conditions)), price)

    def kind(self, column):
        value = next(value for value in self.table[column] if value is not None)
        return "categories" if isinstance(value, str | bool) else "numbers"

    def condition(self, condition):
        kind, values = self.kind(condition.column), stated_values(condition)
        price = priced(OPS[kind][condition.op])
        if values:
            price += priced(OR_MISSING if condition.or_missing else 1 - OR_MISSING)
        if condition.op in ("in", "not in"):
            price += priced(count_weight(len(values), VALUES_IN_SET) * factorial(len(values)))
        for value in values:
            if condition.op not in COMPARISONS:
                ways = self.level_ways(condition.column, value)
            elif isinstance(value, datetime):
                ways = self.date_ways(condition.column, value)
            else:
                ways = self.number_ways(condition.column, value)
            price += min(ways, key=lambda way: way.bits)
        return price

    def level_ways(self, column, level):
        yield priced(SPELT_LEVEL * level_weight(level))
        yield from self.anchored(column, ANCHORED_LEVEL, lambda value: value == level)

    def number_ways(self, column, edge):
        yield priced(SPELT_EDGE * decimal_weight(edge))
        if weight := tree_edge_weight(edge):
            yield priced(TREE_EDGE * weight)
        yield from self.anchored(column, ANCHORED_EDGE * UNROUNDED, lambda value: value == edge)
        if edge != 0:
            s = len(digits_of(edge))
            weight = ANCHORED_EDGE * count_weight(s, DIGITS, 1 - UNROUNDED)
            yield from self.anchored(column, weight, lambda value: float(f"{value:.{s - 1}e}") == edge)

    def date_ways(self, column, edge):
        unit = next(unit for unit in DATE_UNITS if rounded_down(edge, unit) == edge)
        weight = ANCHORED_EDGE * DATE_UNITS[unit][0]
        yield priced(SPELT_EDGE * date_weight(edge, unit))
        yield from self.anchored(column, weight, lambda value: rounded_down(value, unit) == edge)

    def anchored(self, column, weight, matches):
        """The first anchor that gives the value, if any does."""
        for row, row_weight in self.anchor_weights.items():
            if (value := self.table[column][row]) is not None and matches(value):
                return [priced(weight * row_weight, row)]
        return []


# The bounds

ERROR_SHARE, BOXES_SHARE, COVERAGE_SHARE, CLASSES_SHARE = 1 / 2, 1 / 4, 1 / 8, 1 / 8


@cache
def upper(k, n, delta, bits):
    """The rate at which k or fewer of n have probability delta * 2^-bits."""
    if k >= n:
        return 1.0
    i = np.arange(k + 1)
    log_ways = gammaln(n + 1) - gammaln(i + 1) - gammaln(n - i + 1)

    def excess(p):
        return np.logaddexp.reduce(log_ways + i * log(p) + (n - i) * log(1 - p)) - log(delta) + bits * log(2)

    return 1.0 if excess(1 - 1e-15) > 0 else brentq(excess, 1e-15, 1 - 1e-15, xtol=1e-13)


def lower(successes, delta, bits):
    """From one True or False for each row."""
    return 1 - upper(successes.count(False), len(successes), delta, bits)


# The verdict. A pair is a row's answer, or None, and its true label.


def class_tail(pairs, label):
    """The share of shuffles on which the answers are right this often about `label` against the rest."""
    n, members = len(pairs), sum(truth == label for _, truth in pairs)
    yes = sum(said == label for said, _ in pairs)
    no = sum(said not in (label, None) for said, _ in pairs)
    right = sum((said == label) == (truth == label) for said, truth in pairs if said is not None)
    ways = 0
    for in_yes in range(min(yes, members) + 1):
        left, silent = members - in_yes, n - yes - no
        in_no = range(max(0, left - silent), min(no, left, in_yes + no - right) + 1)
        ways += comb(yes, in_yes) * sum(comb(no, k) * comb(silent, left - k) for k in in_no)
    return Fraction(ways, comb(n, members))


def all_classes_tail(pairs):
    """Hoeffding's bound for independent draws of the labels, over the chance of the observed numbers."""
    n, sizes = len(pairs), Counter(truth for _, truth in pairs)
    answered = [(said, truth) for said, truth in pairs if said is not None]
    right = Fraction(sum(said == truth for said, truth in answered), len(answered))
    expected = Fraction(sum(sizes[said] for said, _ in answered), n * len(answered))
    if right <= expected:
        return Fraction(1)
    hoeffding = Fraction(1)
    for seen, due in [(right, expected), (1 - right, 1 - expected)]:
        if seen:
            hoeffding *= (due / seen) ** int(seen * len(answered))
    numbers = factorial(n) * prod(Fraction(size, n) ** size / factorial(size) for size in sizes.values())
    return hoeffding / numbers


def lg(fraction):
    return log2(fraction.numerator) - log2(fraction.denominator)


def p_luck(pairs, classes, bits):
    if all(said is None for said, _ in pairs):
        return 1.0
    if len(classes) <= 2:
        tails = [class_tail(pairs, classes[0])]
    else:
        tails = [*(class_tail(pairs, label) for label in classes), all_classes_tail(pairs)]
    return 2.0 ** min(0, lg(min(tails) * len(tails)) + bits)


def evidence(pairs, label):
    return -lg(class_tail(pairs, label))


# The certificate


def share(successes):
    return successes.count(True) / len(successes) if successes else None


def certificate(rules, table, labels, delta=0.05, fresh=False, extra_bits=0.0, **code_options):
    """Every figure, under the name of the attribute that holds it, as in `boxes[0].precision_lower`."""
    boxes, default, classes = list(rules.boxes), rules.default, sorted(set(labels))
    answers = [*(box.label for box in boxes), default]
    all_labels = sorted({*classes, *answers} - {None})
    code = Code(table, len(all_labels), **code_options)

    def charge(boxes, default):
        return Price(extra_bits) + (Price() if fresh else code.list(boxes, default))

    def pairs_of(boxes):
        answers = [*(box.label for box in boxes), default]
        return [
            (answers[j], truth) for j, truth in zip(deciders(boxes, table, len(labels)), labels, strict=True)
        ]

    def claim(name, outcome, delta, price):
        """A rate and its lower bound. `outcome(row)` is None where the claim is not about that row."""
        outcomes = {row: outcome(row) for row in range(len(labels)) if outcome(row) is not None}
        observed = share(list(outcomes.values()))
        bound = lower([each for row, each in outcomes.items() if row not in price.anchors], delta, price.bits)
        return {name: observed, f"{name}_lower": min(bound, observed or 0.0)}

    whole, pairs, decider = charge(boxes, default), pairs_of(boxes), deciders(boxes, table, len(labels))
    right = [None if said is None else said == truth for said, truth in pairs]

    accuracy, accuracy_lower = claim("", right.__getitem__, delta * ERROR_SHARE, whole).values()
    figures = {"bits": whole.bits, "error_upper": 1 - accuracy_lower}
    figures["error"] = None if accuracy is None else 1 - accuracy
    figures |= claim("coverage", lambda row: right[row] is not None, delta * COVERAGE_SHARE, whole)
    if default is not None:
        figures["coverage_lower"] = 1.0

    for k, label in enumerate(classes):
        found = [said == label if truth == label else None for said, truth in pairs]
        figures |= claim(
            f"classes[{k}].recall", found.__getitem__, delta * CLASSES_SHARE / len(classes), whole
        )

    def precision(name, j, price):
        each = delta * BOXES_SHARE / (len(boxes) + (default is not None) if fresh else 1)
        return claim(f"{name}.precision", lambda row: right[row] if decider[row] == j else None, each, price)

    for j, box in enumerate(boxes):
        shaping = [box, *(later for later in boxes[j + 1 :] if could_overlap(box, later))]
        others = boxes[:j] + boxes[j + 1 :]
        figures |= precision(f"boxes[{j}]", j, charge(shaping, None))
        figures[f"boxes[{j}].bits_cost"] = whole.bits - charge(others, default).bits
        figures[f"boxes[{j}].bits_earned"] = evidence(pairs, box.label) - evidence(
            pairs_of(others), box.label
        )
    if default is not None:
        figures |= precision("default", -1, whole)
        figures["default.bits_cost"] = whole.bits - charge(boxes, None).bits

    # The verdict is given the columns, and an anchor shows no label, so here every row counts.
    figures["p_luck"] = p_luck(pairs, classes, whole.bits)
    figures["is_real"] = figures["p_luck"] <= delta
    return figures
