"""Holloway's measures of complexity and its gradient criteria (sections 8 to 10).

They are diagnostics, and none is a bound. D1 charges a box one bit, and errors less than it takes to
name them. `acc` was picked to meet three limits, and a true accuracy can exceed it.
"""

from collections.abc import Iterable, Sequence
from math import inf, log2
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Criterion = Literal["section 10", "section 9", "figure 10.6", "section 8"]

CRITERIA: dict[Criterion, str] = {
    "section 10": "more rows covered, a valley in one measure, the other not rising",
    "section 9": "a valley in one measure, the other falling",
    "figure 10.6": "a valley in either measure",
    "section 8": "the slope of either measure reaches zero",
}


def d1(boxes: Iterable[Sequence[int]]) -> float:
    """One for each box, plus a charge for its errors. `boxes` holds the rows each decides, and gets wrong."""
    return sum(1 - rows * _log2(1 - wrong / rows) if rows else 1.0 for rows, wrong in boxes)


def acc(covered: float, cells: float, complexity: float) -> float:
    """The accuracy that Holloway expects of a hypothesis covering these many samples and cells."""
    return 2 ** ((covered - complexity) / cells - 1)


def d2(covered: int, cells: int, error: float) -> float:
    """`acc` solved for the complexity, given the error on validation rows."""
    return inf if error == 1 else covered - cells * (log2(1 - error) + 1)


def occam_boundary(covered: int, error: float) -> float:
    """The longest description for which Occam's razor promises `error`, after no error on `covered` rows."""
    return inf if error == 1 else -covered / 2 * log2(1 - error)


def valleys(values: Sequence[float]) -> NDArray[np.bool_]:
    """Where a series is strictly below both its neighbours. Never at an end, nor beside a gap."""
    before, here, after = _neighbours(values)
    return (before > here) & (here < after)


def gradient_flags(
    covered: Sequence[int],
    first: Sequence[float],
    second: Sequence[float],
    criterion: Criterion = "section 10",
) -> NDArray[np.bool_]:
    """Which rounds of a growing sample the criterion marks, from their covered rows, D1 and D2."""
    fewer, some, more = _neighbours(covered)
    flags = np.zeros(len(covered), dtype=np.bool_)
    for one, other in ((first, second), (second, first)):
        before, here, after = _neighbours(other)
        match criterion:
            case "section 10":
                flags |= valleys(one) & (before >= here) & (here >= after) & (fewer < some) & (some < more)
            case "section 9":
                flags |= valleys(one) & (after < before) & ~np.isnan(here)
            case "figure 10.6":
                flags |= valleys(one)
            case "section 8":
                flags |= (here - before) * (after - here) <= 0
    return flags


def _neighbours(values: Sequence[float]) -> tuple[NDArray[np.float64], ...]:
    """Each value's predecessor, itself and its successor, with NaN for what is absent or not finite."""
    padded = np.array([np.nan, *values, np.nan], dtype=np.float64)
    padded[np.isinf(padded)] = np.nan
    return padded[:-2], padded[1:-1], padded[2:]


def _log2(share: float) -> float:
    return log2(share) if share else -inf
