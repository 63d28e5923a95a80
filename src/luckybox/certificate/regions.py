"""The precision of a box that later boxes overlap. docs/appendix/price.md has the argument.

The whole box is bounded at its own price. Its neighbours are paid for only in bounding the share of its
right rows that they take, which costs little when they take few.
"""

from functools import lru_cache
from math import log, log2

from luckybox import bounds
from luckybox.certificate.code import ALONE_BITS

Hits = tuple[int, int]
"""The rows that are right, and all the rows."""

_STEPS = (0.9, 0.75, 0.5)  # of the box's own bits, at which the range of its true precision is cut


@lru_cache(maxsize=1 << 14)
def decided_lower(
    alone: Hits, shaped: Hits, decided: Hits, own_bits: float, region_bits: float, delta: float
) -> float:
    """A lower bound on the precision among the rows that a box decides, for all boxes of all lists at once.

    `alone` counts the rows inside the box but for its own anchors. `shaped` counts those inside it, and
    `decided` those that it decides, but for its region's anchors. The bits are a `Bill`'s.
    """
    direct = bounds.lower(*decided, delta, region_bits)
    if region_bits <= own_bits + ALONE_BITS + 1e-9:
        return direct
    least = bounds.lower(*alone, delta, own_bits + ALONE_BITS)
    right, taken = shaped[0], shaped[0] - decided[0]
    # A product of two p-values is below t with probability at most t (1 + ln 1/t).
    product_bits = region_bits + log2(1 + 2 * (region_bits * log(2) - log(delta)))

    chained, start = 1.0, least
    for step in _STEPS:
        spent = step * own_bits
        share_taken = bounds.upper(taken, right, 0.5, product_bits - spent - 1)
        chained = min(chained, _precision_left(start, share_taken))
        if chained <= direct:
            return direct
        start = max(least, bounds.lower(*shaped, delta, spent))
    chained = min(chained, _precision_left(start, bounds.upper(taken, right, delta, product_bits)))
    return max(direct, chained)


def _precision_left(precision: float, share_taken: float) -> float:
    """At worst the neighbours take right rows only."""
    right = precision * (1 - share_taken)
    return right / (right + 1 - precision) if right else 0.0
