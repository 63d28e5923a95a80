"""What is asked about each row, as statistics that can be summed over any set of rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import unknown
from luckybox.table.columns import Categories, Level

RARE = 0.1
"""A class with less than this part of an even share of the rows is rare: under 5% with two classes."""

Statistic = tuple[str, ...]
"""Names of amounts. A row gives the product of those amounts, each of them times the row's weight."""
WEIGHT = ""
"""The amount that is 1 in every row."""
COUNT: Statistic = ()

_SUMS_KEPT = 4096


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each row has a class, and perhaps a weight and some amounts, such as money."""

    labels: Categories
    weights: NDArray[np.float64] | None = None
    amounts: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    target: str | None = None
    """Where set, the question is about this amount, and the classes are its arms: one, or two to compare."""

    @property
    def classes(self) -> tuple[Level, ...]:
        return self.labels.levels

    @cached_property
    def totals(self) -> NDArray[np.float64]:
        """The weight of each class."""
        if self.weights is None:
            return self.labels.counts.astype(np.float64)
        return np.bincount(self.labels.codes, self.weights, len(self.classes)).astype(np.float64)

    @cached_property
    def held(self) -> tuple[int, ...]:
        """The codes of the classes that have rows, the commonest first."""
        return by_size(self.totals)

    @property
    def commonest(self) -> Level:
        return self.classes[self.held[0]]

    @property
    def rarest(self) -> Level:
        return self.classes[self.held[-1]]

    @property
    def has_rare_class(self) -> bool:
        totals = self.totals[list(self.held)]
        return bool(totals[-1] < RARE * totals.mean())

    def code(self, label: Level) -> int:
        """The class `label`, which may also be given as it is printed."""
        code_of = {str(level): code for level, code in self.labels.code_of.items()} | self.labels.code_of
        if label not in code_of:
            raise unknown("class", str(label), map(str, self.classes))
        return code_of[label]

    @cached_property
    def by_class(self) -> NDArray[np.uint64]:
        """The rows of each class, as bitsets."""
        return np.array([pack(self.labels.codes == code) for code in range(len(self.classes))])

    @cached_property
    def is_weighted(self) -> bool:
        """Equal weights change no share, so they are none."""
        return self.weights is not None and bool(np.ptp(self.weights) > 0)

    def simplest(self, statistic: Statistic) -> Statistic:
        """The same, without factors that are 1."""
        return tuple(sorted(name for name in statistic if name != WEIGHT or self.is_weighted))

    def statistic(self, statistic: Statistic) -> NDArray | None:
        """Its value in each row, or None where that is 1."""
        factors = [self.amounts[name] for name in statistic if name != WEIGHT]
        if self.weights is not None and self.is_weighted:
            factors += [self.weights for _ in statistic]
        return reduce(np.multiply, factors) if factors else None

    def sum_over(self, rows: NDArray[np.uint64], statistic: Statistic) -> NDArray[np.float64]:
        """For each of a few classes, in a bitset of rows. An edit leaves most such sets as they were."""
        key = sha256(rows.tobytes()).digest(), statistic
        if (sums := self._sums.get(key)) is None:
            if statistic not in self._statistics:
                self._statistics[statistic] = self.statistic(statistic)
            if len(self._sums) >= _SUMS_KEPT:
                self._sums.clear()
            values = self._statistics[statistic]
            sums = self._sums[key] = np.array([_total(rows & own, values) for own in self.by_class])
        return sums

    @cached_property
    def _sums(self) -> dict[tuple[bytes, Statistic], NDArray[np.float64]]:
        return {}

    @cached_property
    def _statistics(self) -> dict[Statistic, NDArray | None]:
        return {}

    @cached_property
    def _limits(self) -> dict[str, tuple[float, float]]:
        return {name: (float(values.min()), float(values.max())) for name, values in self.amounts.items()}

    def limits(self, amount: str) -> tuple[float, float]:
        """The least and the greatest in any row."""
        return (1.0, 1.0) if amount == WEIGHT else self._limits[amount]

    def largest(self, amount: str, classes: NDArray[np.bool_]) -> float:
        """The most that one row of these classes adds to a sum of `amount`."""
        values = self.statistic(self.simplest((amount,)))
        return 1.0 if values is None else float(values.max(where=classes[self.labels.codes], initial=0))


@dataclass(frozen=True, eq=False)
class SummedOutcome(Outcome):
    """Each row stands for many that are alike, as SQL groups them."""

    sums: Mapping[Statistic, NDArray] = field(default_factory=dict)
    extremes: Mapping[str, tuple[NDArray, NDArray]] = field(default_factory=dict)
    """For each amount, its least and its greatest among the rows that each stands for."""

    def statistic(self, statistic: Statistic) -> NDArray:
        return self.sums[statistic]

    def limits(self, amount: str) -> tuple[float, float]:
        if amount == WEIGHT:
            return 1.0, 1.0
        return float(self.extremes[amount][0].min()), float(self.extremes[amount][1].max())

    def largest(self, amount: str, classes: NDArray[np.bool_]) -> float:
        if amount == WEIGHT:
            return 1.0
        return float(self.extremes[amount][1].max(where=classes[self.labels.codes], initial=0))


def pack(mask: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Some rows as a bitset, 64 to a word."""
    words = np.zeros(-(-len(mask) // 64), dtype=np.uint64)
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words


def _total(rows: NDArray[np.uint64], values: NDArray | None) -> float:
    mask = np.unpackbits(rows.view(np.uint8), bitorder="little").view(np.bool_)
    return float(np.count_nonzero(mask) if values is None else np.einsum("r,r", mask[: len(values)], values))


def by_size(totals: NDArray) -> tuple[int, ...]:
    """The places of the totals above zero, the largest first. Of equals the later counts as the rarer."""
    return tuple(np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist())
