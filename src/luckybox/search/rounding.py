"""The roundest number or date in a range: the one that reads best and costs the fewest bits."""

import numpy as np

from luckybox.certificate.code import DATE_UNITS
from luckybox.goals import Floats
from luckybox.table import Dates, Numbers

LARGEST = 1e300
"""Infinite values count as this when an edge is placed, since an edge must be finite."""


def roundest(column: Numbers, low: Floats, high: Floats) -> Floats:
    """For each range, the roundest value with `low <= value < high`, and of those the most central."""
    middle, best = low / 2 + high / 2, low
    with np.errstate(all="ignore"):  # a candidate that overflows is not in its range
        candidates = _dates(middle) if isinstance(column, Dates) else _numbers(middle, high - low)
        for candidate in candidates:
            best = np.where((low <= candidate) & (candidate < high), candidate, best)
    return best + 0.0


def _numbers(middle: Floats, width: Floats) -> Floats:
    """Candidates, the best last. A range holds at most one multiple of a power of ten above its width."""
    exponent = np.floor(np.log10(width)) + np.array([[0.0], [0.0], [1.0], [1.0]])
    # Dividing by an exact power of ten gives the float nearest to the decimal; multiplying by 0.1 does not.
    up, down = 10 ** np.maximum(exponent, 0), 10 ** np.maximum(-exponent, 0)
    return (np.rint(middle / up * down) - np.array([[1.0], [0.0], [1.0], [0.0]])) * up / down


def _dates(middle: Floats) -> Floats:
    moments = middle.astype(np.int64).view("datetime64[us]")
    starts = (
        moments.astype(f"datetime64[{unit}]") + np.array(later, f"timedelta64[{unit}]")
        for unit in reversed(DATE_UNITS)
        for later in (1, 0)
    )
    return np.array([start.astype("datetime64[us]").view(np.int64) for start in starts], dtype=np.float64)
