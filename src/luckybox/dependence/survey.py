"""The bounded sample of a table in which dependence is looked for, and each column's values as codes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from luckybox.table import Categories, Column, Dataset, Table
from luckybox.table.screening import ID_NAME, is_row_id
from luckybox.table.shuffle import first_rows

TOLERATED_TWINS = 0.2
"""Twins for each row of the table. So few add at most this share to the variance of a count."""
TOLERATED_IN_A_BOX = 1.0
FEWEST_PAIRS = 10
MOST_COLUMNS = 64

Indices = NDArray[np.intp]


def survey_size(n_rows: int) -> int:
    """Enough random rows to hold over a hundred equal pairs if each row of the table has one twin."""
    return max(4096, int(16 * n_rows**0.5))


def twins(pairs: float, n_sampled: int, n_rows: float) -> float:
    """How many others the average one of `n_rows` is paired with, where a sample of them holds `pairs`."""
    return 2 * pairs * (n_rows - 1) / max(1, n_sampled * (n_sampled - 1))


def count_pairs(sizes: NDArray[np.integer]) -> int:
    return int((sizes * (sizes - 1)).sum()) // 2


@dataclass(frozen=True, eq=False)
class Coded:
    """A column as codes from 0, in the order of its values. Being missing is the last value."""

    column: Column
    codes: Indices
    sizes: Indices
    """How many rows hold each code."""

    @classmethod
    def of(cls, column: Column) -> Self:
        if isinstance(column, Categories):
            values = np.where(column.missing(), np.nan, column.codes)
        else:
            values = column.values
        _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
        return cls(column, codes, sizes)

    @cached_property
    def ranks(self) -> NDArray[np.float64]:
        return (self.sizes.cumsum() - self.sizes / 2)[self.codes] / len(self.codes)

    def gaps(self, rows: Indices, others: Indices) -> NDArray[np.float64]:
        """How unlike each of `rows` is to its other: the squared gap in rank, or 1 for a category."""
        if isinstance(self.column, Categories):
            return (self.codes[rows] != self.codes[others]).astype(np.float64)
        return (self.ranks[rows] - self.ranks[others]) ** 2


class Survey:
    """Random rows, in the table's order, of a table of `n_rows` of which `whole` may be a sample already."""

    def __init__(self, whole: Dataset, n_rows: int) -> None:
        self.whole, self.n_rows = whole, n_rows
        self.rows = np.sort(first_rows(whole.n_rows, survey_size(n_rows)))
        self.labels = Coded.of(whole.labels.take(self.rows))
        self._coded: dict[str, Coded] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Coded:
        if name not in self._coded:
            self._coded[name] = Coded.of(self.whole.table[name].take(self.rows))
        return self._coded[name]

    @cached_property
    def described(self) -> list[str]:
        """The columns that describe a row, rather than name it."""
        return [column.name for column in self.whole.features if not is_row_id(column)]

    @cached_property
    def glanced(self) -> list[str]:
        """Those of `described` that are looked at, and that vary. A wide table's are spread across it."""
        spread = self.described[:: max(1, -(-len(self.described) // MOST_COLUMNS))]
        return [name for name in spread if len(self[name].sizes) > 1]

    def gaps(self, rows: Indices, others: Indices) -> NDArray[np.float32]:
        """`Coded.gaps` of all the `glanced` columns at once, a column for each."""
        ranks, is_category = self._ranks
        steps = ranks[rows] - ranks[others]
        return np.where(is_category, steps != 0, steps * steps)

    @cached_property
    def _ranks(self) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        columns = [self[name] for name in self.glanced]
        ranks = np.array([each.ranks for each in columns], dtype=np.float32).reshape(-1, len(self))
        return ranks.T.copy(), np.array([isinstance(each.column, Categories) for each in columns], dtype=bool)

    @cached_property
    def possible_ids(self) -> list[str]:
        glanced, table = set(self.glanced), self.whole.table
        return [
            column.name
            for column in table
            if column.name in glanced
            or column.name in self.whole.left_out
            or ID_NAME.search(column.name)
            or (isinstance(column, Categories) and len(column.levels) >= 10)
        ]


def some_rows(data: Dataset, rows: Indices | slice, names: list[str]) -> Dataset:
    return replace(data, table=Table((data.table[name] for name in names), data.n_rows)).take(rows)
