"""From counts and prices to bounds that hold for every list at once.

Of the failure probability delta, half goes to the error, a quarter to the boxes, an eighth to the
coverage and an eighth to the classes. The verdict is a separate test at level delta.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import log2

import numpy as np
from numpy.typing import NDArray

from luckybox import bounds
from luckybox.bounds.chance import log2_chance, log2_chance_of_matches
from luckybox.certificate import code
from luckybox.certificate.price import Pricer
from luckybox.certificate.tally import Tally
from luckybox.rules import Multibox
from luckybox.rules.geometry import overlaps

Floats = NDArray[np.float64]

# An edit leaves most boxes' counts as they were.
_lower = lru_cache(maxsize=4096)(bounds.lower)


@dataclass(frozen=True)
class Bill:
    """What a list is charged, as a whole and region by region (the boxes, and then the default)."""

    bits: float
    region_bits: Floats
    """For the part of the list that determines each region."""
    costs: Floats
    """What each region adds to `bits`."""
    anchors: NDArray[np.intp]
    region_anchors: NDArray[np.bool_]
    """`[region, anchor]`: whether the part of the list that determines the region points to that row."""


@dataclass(frozen=True)
class Guarantee:
    error_upper: float
    coverage_lower: float
    precision_lower: Floats
    recall_lower: Floats
    log2_p_luck: float
    bits: float
    costs: Floats
    earnings: Floats | None


def bill(rules: Multibox, pricer: Pricer, n_columns: int, n_classes: int) -> Bill:
    """The bill for a list that may have been chosen after looking at every row."""
    n_boxes, label_bits = len(rules.boxes), log2(n_classes)
    prices = [pricer.box(box, n_columns) for box in rules.boxes]
    own_bits = np.array(
        [*(price.bits + label_bits for price in prices), label_bits * (rules.default is not None)]
    )
    anchors = np.array(sorted(frozenset[int]().union(*(price.anchors for price in prices))), dtype=np.intp)
    points_to = np.zeros((n_boxes + 1, len(anchors)), dtype=np.float32)
    for row, price in zip(points_to, prices, strict=False):
        row[np.searchsorted(anchors, list(price.anchors))] = 1

    # A box's region is determined by itself and the later boxes that it could overlap.
    needs = np.zeros((n_boxes + 1, n_boxes + 1), dtype=np.bool_)
    needs[:-1, :-1] = np.triu(overlaps(rules.boxes)) | np.eye(n_boxes, dtype=np.bool_)
    needs[-1] = True
    shared = rules.derived.bits if rules.derived else 0.0
    region_bits = needs @ own_bits + [code.list_bits(size) + shared for size in needs[:, :-1].sum(axis=1)]
    costs = own_bits.copy()
    costs[:-1] += code.list_bits(n_boxes) - code.list_bits(max(n_boxes - 1, 0))
    return Bill(float(region_bits[-1]), region_bits, costs, anchors, needs @ points_to > 0)


def fresh_bill(rules: Multibox) -> Bill:
    """On rows that played no part in choosing it, a list is free. Its regions share their part of delta."""
    n_regions = len(rules.boxes) + 1
    shared = log2(max(1, n_regions - (rules.default is None)))
    no_anchors = np.zeros((n_regions, 0), dtype=np.bool_)
    return Bill(0.0, np.full(n_regions, shared), np.zeros(n_regions), np.empty(0, np.intp), no_anchors)


def guarantee(
    rules: Multibox, tally: Tally, charged: Bill, delta: float, anchor_cells: Iterable[tuple[int, int]] = ()
) -> Guarantee:
    """`anchor_cells` has the region and class of each of the bill's anchors, in order."""
    answers, bits = tally.answers(rules), charged.bits
    for_list, for_regions = tally.counts.copy(), tally.counts.copy()
    for anchor, (region, label) in enumerate(anchor_cells):
        for_list[region, label] -= 1
        for_regions[region, label] -= charged.region_anchors[region, anchor]

    right = replace(tally, counts=for_list).right(answers)
    n_rows, n_covered = int(for_list.sum()), int(for_list[answers >= 0].sum())
    regions = zip(replace(tally, counts=for_regions).right(answers), for_regions.sum(axis=1), strict=True)
    recall_delta = delta / (8 * len(tally.classes))
    return Guarantee(
        error_upper=bounds.upper(n_covered - int(right.sum()), n_covered, delta / 2, bits),
        coverage_lower=1.0 if rules.default is not None else _lower(n_covered, n_rows, delta / 8, bits),
        precision_lower=np.array(
            [
                _lower(int(hits), int(rows), delta / 4, region_bits)
                for (hits, rows), region_bits in zip(regions, charged.region_bits, strict=True)
            ]
        ),
        recall_lower=np.array(
            [
                _lower(int(right[answers == label].sum()), int(rows), recall_delta, bits)
                for label, rows in enumerate(for_list.sum(axis=0))
            ]
        ),
        log2_p_luck=min(0.0, bits + _log2_chance_of_list(tally, answers)),
        bits=bits,
        costs=charged.costs,
        earnings=_earnings(tally, answers),
    )


def _log2_chance_of_list(tally: Tally, answers: NDArray[np.intp]) -> float:
    """With more than two classes, the best of several tests, and its choice paid."""
    n_classes = len(tally.classes)
    if n_classes <= 2:
        return _log2_chance(tally, 0, _against_rest(tally, answers, 0))
    chances = [_log2_chance(tally, label, _against_rest(tally, answers, label)) for label in range(n_classes)]
    said = [int(tally.counts[answers == label].sum()) for label in range(n_classes)]
    overall = log2_chance_of_matches(tally.counts.sum(axis=0).tolist(), said, int(tally.right(answers).sum()))
    return min(*chances, overall) + log2(n_classes + 1)


def _earnings(tally: Tally, answers: NDArray[np.intp]) -> Floats | None:
    """For each box, the evidence in bits about its own class that the list would lose without it."""
    if tally.fallbacks is None:
        return None
    earnings = np.zeros(len(tally.fallbacks))
    for label in np.unique(answers[:-1][answers[:-1] < len(tally.classes)]).tolist():
        whole = _against_rest(tally, answers, label)
        for box in np.flatnonzero(answers[:-1] == label):
            without = whole + tally.fallbacks[box]
            without[0] -= tally.counts[box, label], tally.counts[box].sum() - tally.counts[box, label]
            earnings[box] = _log2_chance(tally, label, without) - _log2_chance(tally, label, whole)
    return earnings


def _against_rest(tally: Tally, answers: NDArray[np.intp], label: int) -> NDArray[np.int64]:
    """`[answer, truth]` counts, where index 0 is `label` and 1 is any other."""
    sides = (tally.counts[answers == label], tally.counts[(answers != label) & (answers >= 0)])
    return np.array([[side[:, label].sum(), side.sum() - side[:, label].sum()] for side in sides])


def _log2_chance(tally: Tally, label: int, confusion: NDArray[np.int64]) -> float:
    n_rows, positives = int(tally.counts.sum()), int(tally.counts[:, label].sum())
    return log2_chance(n_rows, positives, *confusion.sum(axis=1).tolist(), int(confusion.trace()))
