"""Claims and verdicts where the outcome is an amount, or its difference between two arms.

Each box then stands alone: it is about all the rows inside it, whatever the other boxes hold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log2

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds.sums import log2_chance_of_planned
from luckybox.certificate.claims import LIST, NO_LIST, Question, box_scope
from luckybox.certificate.contrasts import Contrast, Side
from luckybox.certificate.evidence import Evidence
from luckybox.certificate.placement import Part, regions
from luckybox.certificate.tally import Ratio, Tally
from luckybox.certificate.verdicts import BoxVerdict
from luckybox.rules import Multibox
from luckybox.table.outcome import WEIGHT

# Of the verdicts' level on seen rows. Fresh rows have all of it.
_PLAIN_SHARE, _RESERVE_SHARE = 0.25, 0.75
_BEST_SHARE = 0.7  # of a found list's level, for the box that it ranks first
_EXTREMES = 2  # the limits are read off the least and the greatest row, which are then no evidence


def measure(tally: Tally) -> str:
    return "difference" if len(tally.classes) == 2 else "mean"


def value_in(tally: Tally, parts: Sequence[Part]) -> tuple[Ratio, Ratio | None]:
    """The mean in `parts`; with two arms, the second's mean and the first's, which is taken from it."""
    target = tally.outcome.target
    assert target is not None
    cells = (np.tile(arm, (len(parts), 1)) for arm in np.eye(len(tally.classes), dtype=np.bool_))
    *first, last = (Ratio(parts, arm, arm, target, WEIGHT) for arm in cells)
    return last, first[0] if first else None


def questions(rules: Multibox, tally: Tally) -> Iterator[Question]:
    """All that a certificate asks about the segments `rules`, the table as a whole first."""
    assert tally.outcome.target is not None
    limits = tally.outcome.limits(tally.outcome.target)
    whole, minus = value_in(tally, regions(range(len(rules.boxes) + 1)))
    yield Question(LIST, measure(tally), whole, "both", "error", payer=NO_LIST, limits=limits, minus=minus)
    for box in range(len(rules.boxes)):
        ratio, minus = value_in(tally, [Part("inside", box)])
        yield Question(
            box_scope(box), measure(tally), ratio, "both", "boxes", payer=box, limits=limits, minus=minus
        )


def verdicts(
    rules: Multibox, descriptions: Sequence[Evidence], delta: float
) -> tuple[float, list[BoxVerdict]]:
    """lg of the least p-value of any box, and each box's verdict. The list is real if one of them is."""
    placement, level = descriptions[0].tally.placement, log2(delta)

    def log2_p(box: int, others: Part, extra_bits: float = 0.0) -> float:
        return min(_log2_p(each, box, others, extra_bits, delta) for each in descriptions)

    chances, found = [], []
    for index, box in enumerate(rules.boxes):
        nears = [Part("near", index, place) for place in range(len(box.conditions))]
        chances.append(log2_p(index, Part("outside", index)))
        conditions = (
            log2_p(index, near, log2(len(nears))) <= level if placement.has(near) else None for near in nears
        )
        found.append(BoxVerdict(chances[-1] <= level, tuple(conditions)))
    return min([0.0, *chances]), found


def _log2_p(evidence: Evidence, box: int, others: Part, extra_bits: float, delta: float) -> float:
    """Of "the box's value is that of the `others`", with its price and its share of the level paid."""
    anchors, n_anchors = evidence.without(evidence.bill.box_anchors[box])
    contrast = _contrast(evidence.tally, box, others, anchors)
    bits = extra_bits + _verdict_bits(evidence, box)
    dropped = _EXTREMES + n_anchors
    has_two_tests = evidence.tally.units is not None and len(contrast.sides) == 2
    if has_two_tests:
        bits += 1
    if evidence.read is None:  # either direction may have been chosen after looking
        bits, directed = bits + 1, contrast.upwards()
        log2_p = directed.log2_p(dropped)
    else:
        on_read = _contrast(evidence.read, box, others)
        directed = contrast if on_read.upwards() is on_read else contrast.reversed()
        log2_p = _as_planned(directed, on_read, bits - log2(delta), dropped)
    return bits + (min(log2_p, directed.log2_p_within_units(dropped)) if has_two_tests else log2_p)


def _verdict_bits(evidence: Evidence, box: int) -> float:
    bill = evidence.bill
    if not evidence.is_unread:
        return float(bill.box_bits[box]) - (log2(_PLAIN_SHARE) if evidence.is_plain else 0.0)
    # A box of the found list keeps a share of its weight, by rank. The last placed is the best.
    rank = len(bill.box_bits) - 1 - box
    by_rank = _BEST_SHARE if rank == 0 else (1 - _BEST_SHARE) / (rank * (rank + 1))
    return bill.bits - log2(by_rank * _RESERVE_SHARE)


def _as_planned(contrast: Contrast, on_read: Contrast, needed_bits: float, dropped: int) -> float:
    """The rows that the search read are no evidence, so they may set the centres and the stake."""
    means = on_read.means
    if means is None or contrast.means is None:
        return 0.0
    # The centres must cancel: one for a mean, and one for the two arms of each side.
    centres: NDArray[np.float64] = means.reshape(-1, 2).mean(axis=1).repeat(2)
    expected, scores = on_read.scores(centres), contrast.scores(centres)
    return log2_chance_of_planned(scores, expected.squares * expected.n / scores.n, needed_bits, dropped)


def _contrast(tally: Tally, box: int, others: Part, less: Tally | None = None) -> Contrast:
    arms = np.eye(len(tally.classes), dtype=np.bool_)
    signs = (-1, 1) if len(arms) == 2 else (1,)
    sides = [
        Side([part], arm, direction * sign)
        for part, direction in ((Part("inside", box), 1), (others, -1))
        for arm, sign in zip(arms, signs, strict=True)
    ]
    return Contrast(_unweighted(tally), sides, less=less and _unweighted(less))


def _unweighted(tally: Tally) -> Tally:
    return (
        replace(tally, outcome=replace(tally.outcome, weights=None)) if tally.outcome.is_weighted else tally
    )
