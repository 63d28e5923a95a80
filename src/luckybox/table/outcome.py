"""What is asked about each row, as statistics that can be summed over any set of rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import unknown
from luckybox.table.columns import Categories, Level

RARE = 0.1
"""A class with less than this part of an even share of the rows is rare: under 5% with two classes."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each row has a class, and adds its weight to the statistic of that class."""

    labels: Categories
    weights: NDArray[np.float64] | None = None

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

    def sums(self, parts: NDArray[np.integer], n_parts: int) -> NDArray:
        """`[part, class]`: the statistics summed over the rows of each part. `parts` numbers each row's."""
        cells = parts.astype(np.intp) * len(self.classes) + self.labels.codes
        return np.bincount(cells, self.weights, n_parts * len(self.classes)).reshape(n_parts, -1)


def by_size(totals: NDArray) -> tuple[int, ...]:
    """The places of the totals above zero, the largest first. Of equals the later counts as the rarer."""
    return tuple(np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist())
