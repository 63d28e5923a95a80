"""What the first few rows of the shuffle say about a column, as weights on the values that a list may state.

Those rows are anchors, never scored, so the weights are fixed before any scored row is seen.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from decimal import Decimal
from functools import lru_cache
from math import floor, log2, log10

import numpy as np

from luckybox.table import Categories, Column, Level

_QUANTILES = (0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 7 / 8, 15 / 16, 31 / 32, 1)
_MASS_BELOW = (0.03, 0.06, 0.1, 0.17, 0.29, 0.5, 0.71, 0.83, 0.9, 0.94, 0.97)  # rare classes live in tails
_USUAL_DEPTH = 4  # half of the weight is for cells that hold more than 2^-4 of the mass
_QUARTERS = 0.15  # what cells of width 1 pass to the 2.5 or 7.5 in the middle of their parent
_DECADES, _DECADES_OF_ZERO = 3, 6  # finer cells add next to nothing, and leaving them out is safe


class Ruler:
    """Weights on one column's edges, and on its levels. Each kind sums to at most 1."""

    def __init__(self, column: Column) -> None:
        missing = column.missing()
        self.has_gaps = bool(missing.any())
        if isinstance(column, Categories):
            held, numbers = [column.levels[code] for code in column.codes[~missing]], []
        else:
            held = column.values[~missing].tolist()
            numbers = np.sort(column.values[np.abs(column.values) < 1e300]).tolist()
        self._counts = Counter(held)
        # Neighbouring edges share their cells' parents and ends.
        self._cell = lru_cache(maxsize=1 << 12)(self._cell_weight)
        self._below = lru_cache(maxsize=1 << 12)(
            lambda units, power: self._mass_below(float(f"{units}e{power}"))
        )
        self._knots = [numbers[floor(at * (len(numbers) - 1) + 0.5)] for at in _QUANTILES] if numbers else []

    def level_weight(self, level: Level) -> float:
        """Half is shared equally by the levels seen, and half by how often they were."""
        count = self._counts[level]
        return (1 / len(self._counts) + count / self._counts.total()) / 2 if count else 0.0

    def edge_weight(self, edge: float) -> float:
        """The line is cut into nested cells of width ..., 10, 5, 1, 0.5, ..., and each weighs its two ends.

        So a number is cheap if it is the roundest of a stretch that holds many rows.
        """
        if not self._knots:
            return 0.0
        if edge:
            decimal = Decimal(repr(edge)).normalize()
            power, decades = int(decimal.as_tuple().exponent), _DECADES
            units = int(decimal.scaleb(-power))
        else:
            reach = max(-self._knots[0], self._knots[-1]) or 1.0
            units, power, decades = 0, floor(log10(reach)) + 1, _DECADES_OF_ZERO

        tied = self._mass_below(edge, inclusive=True) - self._mass_below(edge)
        weight = tied * _share_left(tied)
        if units % 50 == 25:
            weight += _QUARTERS * sum(self._cell(units // 50 * 5 + part, 1, power + 1) for part in range(5))
        for _ in range(decades):
            if units % 5 == 0:
                weight += (self._cell(units - 5, 5, power) + self._cell(units, 5, power)) / 2
            weight += (1 - _QUARTERS) * (self._cell(units - 1, 1, power) + self._cell(units, 1, power)) / 2
            units, power = 10 * units, power - 1
        return weight

    def _cell_weight(self, start: int, width: int, power: int) -> float:
        """The weight of the cell from `start` to `start + width`, in units of 10^`power`."""
        wider = 5 if width == 1 else 10
        mass, of_parent = self._mass(start, width, power), self._mass(start - start % wider, wider, power)
        return mass * max(0.0, _share_left(of_parent) - _share_left(mass))

    def _mass(self, start: int, width: int, power: int) -> float:
        return max(0.0, self._below(start + width, power) - self._below(start, power))

    def _mass_below(self, value: float, inclusive: bool = False) -> float:
        """Linear between the quantiles, with a heavy tail beyond each end."""
        knots = self._knots
        place = (bisect_right if inclusive else bisect_left)(knots, value)
        if 0 < place < len(knots):
            part = (value - knots[place - 1]) / (knots[place] - knots[place - 1])
            return (1 - part) * _MASS_BELOW[place - 1] + part * _MASS_BELOW[place]
        scale = (knots[-1] - knots[0]) / 4 or 1.0
        beyond = _MASS_BELOW[0] / (1 + max(knots[0] - value, value - knots[-1]) / scale)
        return 1 - beyond if place else beyond


def _share_left(mass: float) -> float:
    """The share of a cell's mass that is kept for the cells inside it. It falls from 1 to 0 with the mass."""
    return 1 / (1 + (-log2(mass) / _USUAL_DEPTH) ** 3) if mass > 0 else 0.0
