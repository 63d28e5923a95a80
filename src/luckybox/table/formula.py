"""A formula: a `Derivation` that is arithmetic on a row, such as `load = amount / income`."""

import math
import operator
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.table.arithmetic import COMPARISONS, LEAVES, Node, Sizes, allowed_sizes, compute
from luckybox.table.columns import Categories, Column, Dates, Kind, Numbers, Table

Floats = NDArray[np.float64]

_RARE = ("neg", "abs", "ln", "log10", "log2", "hour", "weekday", "isodow", "date", "day", *COMPARISONS)
CHANCES = {"column": 1 / 2, "constant": 1 / 8, "/": 1 / 16, "-": 1 / 16, "+": 1 / 32, "*": 1 / 32}
CHANCES |= dict.fromkeys(_RARE, 3 / 16 / len(_RARE))
"""The fixed code for each part of a formula. They add up to 1, so the chances of all formulas do at most."""


@dataclass(frozen=True)
class Formula:
    """One column, computed from others of the same row. Make one with `parse`."""

    name: str
    tree: Node

    @staticmethod
    def parse(
        name: str,
        expression: str,
        names: Table | Collection[str] | None = None,
        known: Collection["Formula"] = (),
    ) -> "Formula":
        """Read an expression such as `amount / income`, in DuckDB's SQL.

        Parameters
        ----------
        name : str
            Of the new column.
        expression : str
            Arithmetic, `abs`, `ln`, `log10`, `log2`, `hour`, `weekday`, `isodow`, `date`, or a comparison.
        names : Table or collection of str, optional
            The columns that it may use, letter case aside. A table also tells which of them hold dates.
        known : collection of Formula
            Others that it may use by name. They are written into it.

        Examples
        --------
        >>> formula = Formula.parse("cost", "0.6*AMOUNT", ["amount", "age"])
        >>> print(formula)
        cost = 0.6 * amount
        >>> formula.evaluate(Table([Numbers("amount", np.array([10.0]))], 1))[0].values.tolist()
        [6.0]
        """
        from luckybox.table.expressions import parse_expression

        return Formula(name, parse_expression(expression, names, {each.name: each.tree for each in known}))

    @property
    def expression(self) -> str:
        """Text that `parse` reads as this very formula, with no table."""
        from luckybox.table.expressions import expression_text

        return expression_text(self.tree)

    @property
    def untyped(self) -> str:
        """`expression`, less the casts that say what its columns hold."""
        from luckybox.table.expressions import expression_text

        return expression_text(self.tree, typed=False)

    @cached_property
    def kinds(self) -> dict[str, Kind | None]:
        """What each input must hold. It is None in a comparison that was read without a table."""
        return {str(node.value): LEAVES[node.op] for node in self.tree.walk() if node.op in LEAVES}

    @property
    def kind(self) -> Kind:
        """What it gives."""
        return "booleans" if self.tree.op in COMPARISONS else "numbers"

    @cached_property
    def sizes(self) -> dict[str, Sizes]:
        """For each input of numbers, the sizes outside which the formula is missing."""
        return allowed_sizes(self.tree)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.kinds)

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.name,)

    def bits_among(self, n_columns: int) -> float:
        """Its parts in prefix order, and one bit to say whether another formula follows. Names are free."""
        return 1 + sum(_part_bits(self.tree, n_columns))

    def renamed(self, names: Mapping[str, str]) -> "Formula":
        """The same, on inputs with other names."""

        def rename(node: Node) -> Node:
            if node.op in LEAVES:
                return replace(node, value=names.get(str(node.value), node.value))
            return replace(node, parts=tuple(map(rename, node.parts)))

        return replace(self, tree=rename(self.tree))

    def inlining(self, known: Collection["Formula"]) -> "Formula":
        """The same, with the `known` formulas that it names written into it."""
        if any(each.name in self.inputs for each in known):
            return Formula.parse(self.name, self.expression, known=known)
        return self

    def evaluate(self, table: Table) -> list[Column]:
        """Its column: numbers, or True and False for a comparison. It is never infinite."""
        with np.errstate(all="ignore"):
            values = compute(self.tree, _InNumPy(self, table))
        if self.kind == "booleans":
            return [Categories(self.name, np.nan_to_num(values, nan=-1).astype(np.int32), (False, True))]
        return [Numbers(self.name, np.broadcast_to(values, table.n_rows) + 0.0)]  # one zero, not two

    def require_unseen(self, table: Table) -> None:
        """It is fitted on no rows: its price pays for having looked."""

    def __str__(self) -> str:
        return f"{self.name} = {self.expression}"


def split_definition(definition: str) -> tuple[str, str]:
    """The two sides of `NAME = EXPRESSION`."""
    name, _, expression = (part.strip() for part in definition.partition("="))
    if not name or not expression or name[-1] in "<>!":
        raise InputError(f"{definition[:80]!r} defines no column; write it like: load = amount / income")
    return name[1:-1] if name[0] == name[-1] == '"' else name, expression


def constant_bits(value: float) -> float:
    """Its sign, how many digits it has, the digits, and its exponent with a sign."""
    _, digits, exponent = Decimal(repr(value)).normalize().as_tuple()
    return 2 + _count_bits(len(digits)) + len(digits) * math.log2(10) + _count_bits(abs(int(exponent)) + 1)


def _count_bits(count: int) -> float:
    return math.log2(count * (count + 1))  # 1/2 + 1/6 + 1/12 + ... is 1


def _part_bits(tree: Node, n_columns: int) -> Iterator[float]:
    for node in tree.walk():
        if node.op in LEAVES:  # what a column holds is a fact of the table, and no choice
            yield math.log2(max(n_columns, 1) / CHANCES["column"])
        else:
            yield -math.log2(CHANCES[node.op])
        if isinstance(node.value, float):
            yield constant_bits(node.value)


class _InNumPy:
    """`Arithmetic` on a table's columns, with NaN for missing."""

    def __init__(self, formula: Formula, table: Table) -> None:
        self._formula, self._table = formula, table

    def number(self, name: str) -> Floats:
        values, sizes = self._values(name, "numbers"), self._formula.sizes[name]
        size = np.abs(values)
        return np.where((size <= sizes.most) & ((size >= sizes.least) | (size == 0)), values, np.nan)

    def microseconds(self, name: str) -> Floats:
        return self._values(name, "dates")

    def constant(self, value: float) -> Any:
        return np.float64(value)

    def combine(self, op: str, left: Floats, right: Floats) -> Floats:
        if op in COMPARISONS:
            return np.where(np.isnan(left) | np.isnan(right), np.nan, COMPARISONS[op](left, right))
        return {"+": operator.add, "-": operator.sub, "*": operator.mul}[op](left, right)

    def divide(self, left: Floats, right: Floats) -> Floats:
        return np.where(right == 0, np.nan, left / right)

    def divide_by(self, left: Floats, constant: float) -> Floats:
        return left / constant

    def call(self, function: str, value: Floats) -> Floats:
        if function == "ln":
            return np.log(np.where(value > 0, value, np.nan))
        return np.abs(value) if function == "abs" else np.floor(value)

    def compare_cells(self, op: str, left: str, right: str, kind: Kind | None) -> Floats:
        columns = self._table[left], self._table[right]
        kind = kind or next((kind_of(each) for each in columns if not each.missing().all()), "numbers")
        if kind != "text":
            return self.combine(op, self._values(left, kind), self._values(right, kind))
        if op not in ("=", "<>"):
            raise InputError(f"Column {left!r} holds text, which has no order here; compare it with = or <>.")
        numbered: dict[Any, int] = {}
        return self.combine(op, self._values(left, kind, numbered), self._values(right, kind, numbered))

    def _values(self, name: str, kind: Kind, numbered: dict[Any, int] | None = None) -> Floats:
        """Text is `numbered` as it is met. True is 1."""
        column = self._table[name]
        if {kind_of(column), kind} - {"numbers", "booleans"} and kind_of(column) != kind:
            if column.missing().all():  # an empty column has no kind to disagree with
                return np.full(len(column), np.nan)
            raise InputError(
                f"The formula {self._formula.name!r} needs {kind} in column {name!r}, which holds "
                f"{kind_of(column)}; change the formula or the column's type."
            )
        if isinstance(column, Numbers):
            return column.values
        levels: Any = column.levels
        if numbered is not None:
            levels = [numbered.setdefault(level, len(numbered)) for level in levels]
        return np.array([*levels, np.nan], dtype=np.float64)[column.codes]


def kind_of(column: Column) -> Kind:
    if isinstance(column, Numbers):
        return "dates" if isinstance(column, Dates) else "numbers"
    if any(isinstance(level, str) for level in column.levels[-1:]):  # text sorts last
        return "text"
    return "booleans" if all(isinstance(level, bool) for level in column.levels) else "numbers"
