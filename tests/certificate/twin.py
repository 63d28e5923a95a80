"""A second, slow computation of a certificate, to compare the real one with.

It follows docs/appendix/proofs.md and bounds.md, and shares no arithmetic with luckybox. The shares of delta
are repeated here on purpose, so that changing one takes two edits. `twin_price` has the price. A table is a
dict of lists, with None for a missing value.
"""

from collections import Counter
from fractions import Fraction
from functools import cache
from math import comb, factorial, log, log2, prod

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaln
from scipy.stats import fisher_exact

from tests.certificate.twin_price import Code, Price, decided_lower, passes

SHARES = {
    "plain": {"error": 1 / 8, "boxes": 1 / 8, "alerts": 1 / 50, "classes": 1 / 100},
    "fresh": {"error": 1 / 2, "boxes": 1 / 4, "alerts": 1 / 8, "classes": 1 / 8},
    "reserve": {"error": 0.6, "boxes": 0.08, "alerts": 0.015, "classes": 0.025},
}


def deciders(boxes, table, n_rows):
    """For each row, the last box that holds it, or -1."""
    found = [-1] * n_rows
    for j, box in enumerate(boxes):
        for row in range(n_rows):
            if all(passes(condition, table[condition.column][row]) for condition in box.conditions):
                found[row] = j
    return found


# The bounds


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


def evidence(pairs, label):
    return -lg(class_tail(pairs, label))


def list_tail(pairs, classes):
    if all(said is None for said, _ in pairs):
        return 0.0
    if len(classes) <= 2:
        tails = [class_tail(pairs, classes[0])]
    else:
        tails = [*(class_tail(pairs, label) for label in classes), all_classes_tail(pairs)]
    return lg(min(tails) * len(tails))


def fisher(labels, label, inside, outside, anchors):
    """The one-sided p-value that `label` is commoner among the rows `inside`."""
    sides = [[labels[row] == label for row in rows if row not in anchors] for rows in (inside, outside)]
    return fisher_exact([[side.count(True), side.count(False)] for side in sides], "greater").pvalue


# The certificate


def share(successes):
    return successes.count(True) / len(successes) if successes else None


class Twin:
    """One list on independent rows. `counted` rows, as in a warehouse, tell only of the regions."""

    def __init__(self, rules, table, labels, delta=0.05, fresh=False, counted=False, **code_options):
        self.table, self.labels, self.delta, self.fresh, self.counted = table, labels, delta, fresh, counted
        self.boxes, self.default, self.classes = list(rules.boxes), rules.default, sorted(set(labels))
        self.rows, self.shares = range(len(labels)), SHARES["fresh" if fresh else "plain"]
        self.focus_weight = 1 if fresh else 1 / 2
        n_labels = len({*labels, *rules.answers} - {None})
        self.code = Code(table, n_labels, anchors=not counted, **code_options)
        self.whole = Price() if fresh else self.code.list(self.boxes, self.default)
        self.decider, self.said = deciders(self.boxes, table, len(labels)), self.answers(self.boxes)

    def answers(self, boxes):
        answers = [*(box.label for box in boxes), self.default]
        return [answers[j] for j in deciders(boxes, self.table, len(self.labels))]

    def passing(self, conditions):
        return [row for row in self.rows if all(passes(c, self.table[c.column][row]) for c in conditions)]

    def claim(self, rows, hit, share_of_delta, price):
        """A rate among `rows`, and its lower bound."""
        scored = [hit(row) for row in rows if row not in price.anchors]
        return share([hit(row) for row in rows]), lower(scored, self.delta * share_of_delta, price.bits)

    def is_right(self, row):
        return self.said[row] == self.labels[row]

    def claims(self):
        """By scope and measure: what is observed, and its bound."""
        shares, whole, said, labels = self.shares, self.whole, self.said, self.labels
        answered = [row for row in self.rows if said[row] is not None]
        claims = {("list", "error"): mirrored(*self.claim(answered, self.is_right, shares["error"], whole))}
        claims["list", "coverage"] = 1.0, 1.0
        for_alerts = shares["alerts"]
        if self.default is None:
            for_alerts /= 2
            claims["list", "coverage"] = self.claim(self.rows, answered.__contains__, for_alerts, whole)
        if len(given := {box.label for box in self.boxes}) == 1 and self.default not in given:
            (label,), each = given, for_alerts * self.focus_weight / 3
            alerts, sought = ([row for row in self.rows if side[row] == label] for side in (said, labels))
            claims["list", "alerts"] = mirrored(
                *self.claim(self.rows, lambda row: row not in alerts, each, whole)
            )
            claims["list", "precision"] = self.claim(alerts, self.is_right, each, whole)
            claims["list", "recall"] = self.claim(sought, self.is_right, each, whole)
        for j in range(len(self.boxes)):
            claims[f"box {j + 1}", "precision"] = self.precision(j)
        if self.default is not None:
            claims["default", "precision"] = self.precision(-1)
        for label in self.classes:
            sought, each = (
                [row for row in self.rows if labels[row] == label],
                shares["classes"] / len(self.classes),
            )
            claims[f"class {label}", "recall"] = self.claim(sought, self.is_right, each, whole)
        return claims

    def precision(self, j):
        decided, each = [row for row in self.rows if self.decider[row] == j], self.shares["boxes"]
        if self.fresh:
            n_regions = len(self.boxes) + (self.default is not None)
            return self.claim(decided, self.is_right, each / n_regions, Price())
        price = self.code.default_region(self.boxes) if j < 0 else self.code.region(self.boxes, j)
        if j < 0 or self.counted:
            return self.claim(decided, self.is_right, each, price)
        box, own, inside = self.boxes[j], self.code.box(self.boxes[j]), self.passing(self.boxes[j].conditions)

        def hits(rows, price):
            scored = [self.labels[row] for row in rows if row not in price.anchors]
            return scored.count(box.label), len(scored)

        counts = hits(inside, own), hits(inside, price), hits(decided, price)
        return share([*map(self.is_right, decided)]), decided_lower(
            *counts, own.bits, price.bits, self.delta * each
        )

    def log2_p_luck(self):
        """Before the grid test has its say. It is given the columns, so anchors count too."""
        level = 1 if self.fresh else 1 / 4 if self.counted else 1 / 8
        pairs = list(zip(self.said, self.labels, strict=True))
        return min(0, list_tail(pairs, self.classes) + self.whole.bits - log2(level))

    def p_of_box(self, j):
        """To be compared with delta."""
        box, n_boxes = self.boxes[j], len(self.boxes)
        without = self.answers(self.boxes[:j] + self.boxes[j + 1 :])
        changed = [row for row in self.rows if self.decider[row] == j and without[row] != box.label]
        rivals = [row for row in self.rows if self.decider[row] < j and self.said[row] != box.label]
        in_list = (
            fisher(self.labels, box.label, changed, rivals, self.whole.anchors) * 2**self.whole.bits * n_boxes
        )
        if self.fresh:
            return in_list / n_boxes * (n_boxes + (self.default is not None))
        if self.counted:
            own, inside = (
                self.code.region(self.boxes, j),
                [row for row in self.rows if self.decider[row] == j],
            )
        else:
            own, inside = self.code.box(box), self.passing(box.conditions)
        tests = (inside, set(self.rows) - set(inside)), (changed, rivals)
        alone = max(fisher(self.labels, box.label, *sides, own.anchors) for sides in tests) * 2**own.bits
        return 4 * min(alone, in_list)

    def p_of_condition(self, j, i):
        box = self.boxes[j]
        inside = self.passing(box.conditions)
        near = set(self.passing([*box.conditions[:i], *box.conditions[i + 1 :]])) - set(inside)
        own = Price(log2(len(self.boxes) + (self.default is not None))) if self.fresh else self.code.box(box)
        chance = fisher(self.labels, box.label, inside, near, own.anchors) * 2**own.bits * len(box.conditions)
        return chance if self.fresh else 2 * chance

    def earned(self, j):
        with_it, without = self.said, self.answers(self.boxes[:j] + self.boxes[j + 1 :])
        first, second = (
            evidence(list(zip(each, self.labels, strict=True)), self.boxes[j].label)
            for each in (with_it, without)
        )
        return first - second


class Unread(Twin):
    """A found list on just the rows that the search did not read, at the prices in `bill`."""

    def __init__(self, rules, table, labels, bill):
        super().__init__(rules, table, labels)
        self.bill, self.whole, self.shares, self.focus_weight = (
            bill,
            Price(bill.bits),
            SHARES["reserve"],
            3 / 4,
        )

    def precision(self, j):
        decided = [row for row in self.rows if self.decider[row] == j]
        return self.claim(decided, self.is_right, self.shares["boxes"], Price(self.bill.region_bits[j]))

    def log2_p_luck(self):
        pairs = list(zip(self.said, self.labels, strict=True))
        return min(0, list_tail(pairs, self.classes) + self.whole.bits - log2(3 / 8))

    def p_of_box(self, j):
        """Of a list of one box, as it was found."""
        inside = self.passing(self.boxes[j].conditions)
        chance = fisher(self.labels, self.boxes[j].label, inside, set(self.rows) - set(inside), ())
        return 2 * chance * 2 ** self.bill.box_bits[j] / 0.7

    def p_of_condition(self, j, i):
        box, inside = self.boxes[j], self.passing(self.boxes[j].conditions)
        near = set(self.passing([*box.conditions[:i], *box.conditions[i + 1 :]])) - set(inside)
        return (
            2
            * fisher(self.labels, box.label, inside, near, ())
            * 2 ** self.bill.box_bits[j]
            * len(box.conditions)
        )


def mirrored(observed, least):
    return None if observed is None else 1 - observed, 1 - least
