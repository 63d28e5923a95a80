"""Typed columns and the table that holds them: what every other layer reads."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import compress
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError, unknown
from luckybox.words import counted

Level = str | int | float | bool
"""A category's value or a class's label, as the user typed it."""

Kind = Literal["numbers", "dates", "booleans", "text"]
"""What a file's cells hold, or a rule tests them as. In memory, booleans and text are both categories."""

Rows = slice | NDArray[np.integer] | NDArray[np.bool_]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, eq=False)
class Numbers:
    """float64 values, NaN where missing. Often a strided view of the user's own array: never write to it."""

    name: str
    values: NDArray[np.float64]
    holds: ClassVar[str] = "numbers"

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])

    def missing(self, rows: Rows = slice(None)) -> NDArray[np.bool_]:
        return np.isnan(self.values[rows])

    def to_user(self, position: float) -> float | datetime:
        """A position on this column's axis, as a rule states it."""
        return float(position)


@dataclass(frozen=True, eq=False)
class Dates(Numbers):
    """Microseconds since 1970, so that dates bin and compare as numbers do. Zoned columns are in UTC."""

    zoned: bool = False
    holds: ClassVar[str] = "dates"

    def to_user(self, position: float) -> datetime:
        moment = _EPOCH + round(position) * _MICROSECOND
        return moment if self.zoned else moment.replace(tzinfo=None)


@dataclass(frozen=True, eq=False)
class Categories:
    """Indices into `levels`, -1 where missing. Booleans and class labels are categories too."""

    name: str
    codes: NDArray[np.int32]
    levels: tuple[Level, ...]
    holds: ClassVar[str] = "categories"

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> Self:
        return replace(self, codes=self.codes[rows])

    def missing(self, rows: Rows = slice(None)) -> NDArray[np.bool_]:
        return self.codes[rows] < 0

    def compact(self) -> Self:
        """The same values without the levels that no row holds."""
        held = self.counts > 0
        if held.all():
            return self
        renumbered = np.append(np.cumsum(held) - 1, -1).astype(np.int32)
        return replace(self, codes=renumbered[self.codes], levels=tuple(compress(self.levels, held)))

    @cached_property
    def code_of(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How many rows hold each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]


Column = Numbers | Categories


def position(value: float | datetime) -> float:
    """Where a number or a moment lies on its axis. A moment with no time zone is read as UTC."""
    if isinstance(value, datetime):
        return float(((value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND)
    return float(value)


class Table:
    """Named columns of one length. Iterating gives the columns."""

    def __init__(self, columns: Iterable[Column], n_rows: int) -> None:
        self.n_rows = n_rows
        self._columns: dict[str, Column] = {}
        for column in columns:
            if self._columns.setdefault(column.name, column) is not column:
                raise InputError(f"Two columns are named {column.name!r}; rename one.")

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def __str__(self) -> str:
        kinds = Counter(column.holds for column in self)
        by_kind = ", ".join(f"{count:,} of {kind}" for kind, count in kinds.most_common())
        size = f"{counted(self.n_rows, 'row')} and {counted(kinds.total(), 'column')}"
        return f"{size} ({by_kind})" if kinds else size

    def __repr__(self) -> str:
        return f"<Table: {self}>"

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns.values())

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            raise unknown("column", name, self._columns)
        return self._columns[name]

    def select(self, names: Iterable[str]) -> "Table":
        return Table((self[name] for name in names), self.n_rows)

    def take(self, rows: Rows) -> "Table":
        return Table((column.take(rows) for column in self), len(np.broadcast_to(0, self.n_rows)[rows]))
