"""Tests that a mean is higher on one side than on another, across rows or across units of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import log, log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds.sums import Moments, Scores, log2_chance_of_contrast, log2_chance_of_wins, log_wealth
from luckybox.certificate.placement import Part
from luckybox.certificate.tally import Floats, Tally
from luckybox.table.outcome import COUNT

_LEAST_VARIANCE = 4  # of a unit's count, below which ties would drown its wins
_PLAUSIBLE = log2(0.05)
_ROUNDING = 1e-10  # added to a sum of squares, so that a spread errs upwards


class Side(NamedTuple):
    """The rows of some parts and classes, whose mean is added or subtracted."""

    parts: Sequence[Part]
    classes: NDArray[np.bool_]
    sign: int


@dataclass(frozen=True, eq=False)
class Contrast:
    """A signed sum of the sides' means: of the outcome's amount, or else of having the class `label`.

    Where rows hang together, each unit weighs as one row. Rows' own weights play no part.
    """

    tally: Tally
    sides: Sequence[Side]
    label: int | None = None
    less: Tally | None = None
    """Of independent rows that are no evidence."""

    @cached_property
    def limits(self) -> tuple[float, float]:
        target = self.tally.outcome.target
        return (0.0, 1.0) if target is None else self.tally.outcome.limits(target)

    @cached_property
    def sums(self) -> tuple[Floats, Floats]:
        """`[side, draw]`: the rows, and the sum of their values. Independent rows are summed as one draw."""
        tally, target = self.tally, self.tally.outcome.target
        counts = np.ones(len(tally.classes), dtype=np.bool_)
        has_value = counts if self.label is None else np.arange(len(counts)) == self.label
        statistic = COUNT if target is None else (target,)
        rows = [self._sum(side, counts, COUNT) for side in self.sides]
        return np.array(rows), np.array([self._sum(side, has_value, statistic) for side in self.sides])

    @cached_property
    def shares(self) -> tuple[Floats, Floats, NDArray]:
        """`sums` as shares of each unit, for the units that have such rows; and how many are like each."""
        (rows, values), units = self.sums, self.tally.units
        if units is None:
            return rows, values, np.ones(1)
        held = np.flatnonzero(rows.any(axis=0))
        return rows[:, held] / units.sizes[held], values[:, held] / units.sizes[held], units.repeats[held]

    @property
    def means(self) -> Floats | None:
        """Of each side; None if one is empty."""
        rows, values, repeats = self.shares
        totals = (rows * repeats).sum(axis=1)
        return (values * repeats).sum(axis=1) / totals if totals.all() else None

    def scores(self, centres: Floats | float) -> Scores:
        """Each draw's part in the contrast, with each side's values taken from its centre."""
        (rows, values, repeats), (low, high) = self.shares, self.limits
        signs, centre = np.array([side.sign for side in self.sides]), np.broadcast_to(centres, len(rows))
        weights = signs / (rows * repeats).sum(axis=1)
        ends = weights * (np.array([[low], [high]]) - centre)
        worst, best = ends.min(axis=0), ends.max(axis=0)
        if self.tally.units:
            scores = (weights[:, None] * (values - centre[:, None] * rows)).sum(axis=0)
            least, most = ((end[:, None] * rows).sum(axis=0) for end in (worst, best))
            return Scores(
                repeats.sum(), (repeats * scores).sum(), (repeats * scores**2).sum(), least.min(), most.max()
            )
        around = np.array([each.around(at) for each, at in zip(self._moments, centre, strict=True)])
        return Scores(rows.sum(), weights @ around[:, 0], weights**2 @ around[:, 1], worst.min(), best.max())

    def log2_p(self, dropped: int = 0) -> float:
        """Of "the contrast is at most 0", by a bet around the mean of all the sides."""
        if self.means is None:
            return 0.0
        rows, values, repeats = self.shares
        pooled = (
            Moments.of(values.sum(axis=0), rows.sum(axis=0), repeats)
            if self.tally.units
            else sum(self._moments, Moments.of([]))
        )
        return log2_chance_of_contrast(self.scores, pooled, *self.limits, dropped)

    def log2_p_by_wins_too(self, dropped: int = 0) -> float:
        """For a class on two sides: that bet, or where it is sharper, a count of the units won."""
        units, by_bet = self.tally.units, self.log2_p(dropped)
        if units is None or units.is_series:
            return by_bet
        # Wins ignore how large the differences are, so they count only where the bet finds those plausible.
        if by_bet > _PLAUSIBLE:
            return min(0.0, 1 + by_bet)
        # If a unit's labels are in random order, its hits pass their mean, rounded up, at most half the time.
        ((inside, outside), (hits, others)) = self.sums
        rows = np.maximum(inside + outside, 1)
        expected = inside * (hits + others) / rows
        telling = expected * (outside / rows) * (1 - (hits + others) / rows) >= _LEAST_VARIANCE
        wins = int(units.repeats[telling & (hits > np.ceil(expected))].sum())
        return 1 + min(by_bet, log2_chance_of_wins(max(0, wins - dropped), int(units.repeats[telling].sum())))

    def log2_p_within_units(self, dropped: int = 0) -> float:
        """For an amount on two sides: of "inside each unit, the values are in random order".

        One far-out row makes the limits on a unit's score too wide to bet within. But a unit's correlation of
        value with side lies in [-1, 1], and has mean 0 over the orders. That ignores the size of the
        differences, so the scores must pass too, by a test that holds if either sign is as likely.
        """
        units, target, means = self.tally.units, self.tally.outcome.target, self.means
        assert units is not None
        assert target is not None
        (rows, values), sign = self.sums, self.sides[0].sign
        split = rows.all(axis=0)
        if means is None or not split.any():
            return 0.0
        squares = sum(self._sum(side, side.classes, (target, target)) for side in self.sides)
        (inside, outside), totals = rows[:, split], values[:, split].sum(axis=0)
        n_rows, repeats = inside + outside, units.repeats[split]
        spread = np.asarray(squares)[split] * (1 + _ROUNDING) - totals**2 / n_rows
        excess = sign * (values[0, split] - inside * totals / n_rows)
        correlations = excess / np.sqrt(np.maximum(inside * outside / n_rows * spread, 1e-300))
        won = log_wealth(repeats.sum(), repeats @ correlations, repeats @ correlations**2, 1.0, dropped)
        scores = self.scores(float(means.mean()))
        if scores.total <= 0:
            return 0.0
        return min(0.0, -min(won, scores.total**2 / scores.squares / 2) / log(2))

    def upwards(self) -> "Contrast":
        """Itself, or reversed if it is below 0 on these rows."""
        means = self.means
        return (
            self.reversed() if means is not None and means @ [side.sign for side in self.sides] < 0 else self
        )

    def reversed(self) -> "Contrast":
        other = replace(self, sides=[side._replace(sign=-side.sign) for side in self.sides])
        vars(other).update(sums=self.sums, shares=self.shares)  # they have no sign
        return other

    @cached_property
    def _moments(self) -> list[Moments]:
        """Of each side's independent rows."""
        (rows, values), target = self.sums, self.tally.outcome.target
        squares = (
            values
            if target is None
            else [self._sum(side, side.classes, (target, target)) for side in self.sides]
        )
        return [Moments(n, a, n, aa, a, n) for (n,), (a,), (aa,) in zip(rows, values, squares, strict=True)]

    def _sum(self, side: Side, classes: NDArray[np.bool_], statistic: tuple[str, ...]) -> Floats:
        if self.tally.units:
            return self.tally.by_unit(side.parts, side.classes & classes, statistic)
        sums = self.tally.sums(side.parts, statistic)
        if self.less:
            sums = sums - self.less.sums(side.parts, statistic)
        return sums.sum(where=side.classes & classes, keepdims=True)[0].astype(float)
