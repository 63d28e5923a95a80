"""What a row is worth, such as money: a constant, a column, or an expression of the row."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from math import floor, log2, log10

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.table.columns import Categories, Column, Dates, Table
from luckybox.table.formula import Formula, constant_bits

Floats = NDArray[np.float64]

MOST_ASIDE = 4
"""How many of a target's own columns an amount may use. The price of naming a column allows for them."""

_ROUND_COSTS = (2, 3, 5, 10, 20, 25, 50, 100)
_CAP_DIGITS = (1, 2, 5)
_BELOW_CAP = 0.9


@dataclass(frozen=True)
class Amount:
    """A number, zero or more, for each row. Where it is missing the row is worth nothing."""

    source: str
    """A column's name, or else an expression."""
    cap: float | None = None
    """No row counts for more."""
    marks_excess: bool = False
    """Whether it is instead 1 in the rows that are above the cap, and 0 in the others."""

    @property
    def name(self) -> str:
        if self.cap is None:
            return self.source
        return f"{self.source} {'above' if self.marks_excess else 'up to'} {self.cap!r}"

    def formula(self, names: Collection[str]) -> Formula | None:
        """None where it is one of these columns."""
        return None if self.source in names else _parsed(self.source, tuple(names))

    def inputs(self, names: Collection[str]) -> tuple[str, ...]:
        formula = self.formula(names)
        return formula.inputs if formula else (self.source,)

    def values(self, table: Table) -> Floats:
        formula = self.formula(table.names)
        values = amounts_in(formula.evaluate(table)[0] if formula else table[self.source])
        if self.cap is None:
            return values
        return (values > self.cap).astype(np.float64) if self.marks_excess else np.minimum(values, self.cap)


def amounts_in(column: Column) -> Floats:
    if isinstance(column, Categories | Dates) or ((column.values < 0) | np.isinf(column.values)).any():
        raise InputError(f"The value column {column.name!r} must hold finite numbers, zero or more.")
    return np.nan_to_num(column.values)


def round_cap(values: Floats) -> float | None:
    """The least of 1, 2 or 5 times a power of ten that nine in ten of the positive values do not pass."""
    positive = values[values > 0]
    if not len(positive):
        return None
    usual = float(np.quantile(positive, _BELOW_CAP))
    caps = (float(f"{digit}e{floor(log10(usual))}") for digit in (*_CAP_DIGITS, 10))
    return next((cap for cap in caps if usual <= cap < positive.max()), None)


def source_bits(source: str, n_columns: int) -> float:
    """Half of the weight goes to the columns, and half to expressions."""
    n_columns += MOST_ASIDE
    as_column = 1 + log2(n_columns)
    if source.isidentifier():
        return as_column
    try:
        return max(as_column, _parsed(source, None).bits_among(n_columns))
    except InputError:  # only a column can have such a name
        return as_column


def cost_bits(cost: float | str, n_columns: int) -> float:
    """A quarter of the weight each: 1, a round number, any other number, and an amount of the row."""
    if isinstance(cost, str):
        return 2 + source_bits(cost, n_columns)
    if cost == 1:
        return 2.0
    return 2 + (log2(len(_ROUND_COSTS)) if cost in _ROUND_COSTS else constant_bits(float(cost)))


@lru_cache(maxsize=32)
def _parsed(expression: str, names: tuple[str, ...] | None) -> Formula:
    return Formula.parse(expression, expression, names)
