"""A test on one column, and what it means."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.table import Categories, Column, Dates, Level, position
from luckybox.table.arrays import LONG
from luckybox.table.columns import Kind

Op = Literal["<", "<=", ">", ">=", "in", "not in", "is missing", "is not missing"]
Edge = float | datetime
RowTest = Callable[[slice], NDArray[np.bool_]]

_COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_is_comparison = re.compile(r" (<|<=|>|>=|=|<>) ").search  # a formula from SQL is named by its text
_OPPOSITE: dict[Op, Op] = {"<": ">=", "<=": ">", "in": "not in", "is missing": "is not missing"}
_OPPOSITE |= {opposite: op for op, opposite in _OPPOSITE.items()}


@dataclass(frozen=True)
class Condition:
    """An edge on a number or date, membership of a set, or a test for a missing value.

    Parameters
    ----------
    column : str
        The column that it tests.
    op : str
        "<", "<=", ">", ">=", "in", "not in", "is missing" or "is not missing".
    value : number, date or list, optional
        The edge, or the set's members, which are kept as a sorted tuple.
    or_missing : bool
        Whether a missing value passes. Otherwise it fails every edge and set.

    Examples
    --------
    >>> print(Condition("amount", ">", 900), "|", Condition("country", "in", ["NG"], or_missing=True))
    amount > 900 | country is 'NG' or missing
    """

    column: str
    op: Op
    value: Any = None
    or_missing: bool = False

    def __post_init__(self) -> None:
        if self.is_edge:
            object.__setattr__(self, "value", self._as_edge(self.value))
        elif self.is_set:
            object.__setattr__(self, "value", self._as_set(self.value))
        elif self.op not in get_args(Op):
            raise InputError(f"{self.op!r} is not a test; use one of: {', '.join(get_args(Op))}.")
        elif self.value is not None or self.or_missing:
            raise InputError(f"'{self.column} {self.op}' takes no value and no 'or missing'.")

    @property
    def is_edge(self) -> bool:
        return self.op in _COMPARE

    @property
    def is_set(self) -> bool:
        return self.op in ("in", "not in")

    @property
    def kind(self) -> Kind | None:
        """What its column must hold; any, for a missing test. "booleans" may be the numbers 0 and 1 too."""
        if self.is_edge:
            return "dates" if isinstance(self.value, datetime) else "numbers"
        if not self.is_set:
            return None
        if any(isinstance(value, str) for value in self.value):
            return "text"
        return "booleans" if set(self.value) <= {0, 1} else "numbers"

    @property
    def passes_missing(self) -> bool:
        return self.or_missing or self.op == "is missing"

    @property
    def size(self) -> int:
        """Its edges, listed values and missing tests; "or missing" is a missing test."""
        n_tests = len(self.value) if self.is_set else 1
        return n_tests + 1 if self.or_missing else n_tests

    def negated(self) -> "Condition":
        """The condition that passes exactly the rows that this one fails, missing values included."""
        has_value = self.is_edge or self.is_set
        return Condition(self.column, _OPPOSITE[self.op], self.value, has_value and not self.or_missing)

    def bind(self, column: Column) -> RowTest:
        """A function that tells which rows of `column`, in a slice, pass."""
        if self.op == "is missing":
            return column.missing
        if self.op == "is not missing":
            return lambda rows: ~column.missing(rows)
        if self._suits(column):
            test = self._bind_edge(column) if self.is_edge else self._bind_set(column)
        elif column.missing().all():  # an empty column has no kind to disagree with
            test = Condition(self.column, "is not missing").bind(column)
        else:
            raise InputError(
                f"The rule tests {self}, but column {self.column!r} holds {_contents(column)}; "
                "change the rule or the column's type."
            )
        return (lambda rows: test(rows) | column.missing(rows)) if self.or_missing else test

    def __str__(self) -> str:
        if self.op == "in" and self.value in [(True,), (False,)] and _is_comparison(self.column):
            stated = self.column if self.value[0] else f"not ({self.column})"
            return f"{stated} or missing" if self.or_missing else stated
        if self.is_edge:
            text = f"{self.op} {format_value(self.value)}"
        elif self.is_set and len(self.value) == 1:
            text = f"{'is' if self.op == 'in' else 'is not'} {format_value(self.value[0])}"
        elif self.is_set:
            text = f"{self.op} ({', '.join(map(format_value, self.value))})"
        else:
            text = self.op
        return f"{self.column} {text} or missing" if self.or_missing else f"{self.column} {text}"

    def _suits(self, column: Column) -> bool:
        if isinstance(column, Categories):
            if self.is_edge:
                return False
            # Levels sort numbers before text, so the two ends show which kinds there are.
            kinds = {isinstance(level, str) for level in column.levels[:1] + column.levels[-1:]}
            return all(isinstance(value, str) in kinds for value in self.value)
        if self.is_edge:
            return isinstance(self.value, datetime) == isinstance(column, Dates)
        return not isinstance(column, Dates) and not any(isinstance(value, str) for value in self.value)

    def _bind_edge(self, column: Column) -> RowTest:
        assert not isinstance(column, Categories)
        compare, edge = _COMPARE[self.op], position(self.value)
        return lambda rows: compare(column.values[rows], edge)

    def _bind_set(self, column: Column) -> RowTest:
        invert = self.op == "not in"
        if not isinstance(column, Categories):
            listed = np.array(self.value, dtype=np.float64)
            return lambda rows: np.isin(column.values[rows], listed, invert=invert) & ~column.missing(rows)
        passes = np.full(len(column.levels) + 1, invert)
        passes[[column.code_of.get(value, -1) for value in self.value]] = not invert
        passes[-1] = False
        return lambda rows: passes.take(column.codes[rows])

    def _as_edge(self, value: Any) -> Edge:
        if isinstance(value, np.datetime64):
            value = value.astype("datetime64[us]").item()
        if isinstance(value, datetime):
            moment = value.astimezone(UTC) if value.tzinfo else value
            return datetime.combine(moment.date(), moment.timetz())
        if isinstance(value, date):
            return datetime.combine(value, time())
        if isinstance(value, Real) and math.isfinite(value):
            return float(value) + 0.0  # one zero, not two
        raise InputError(f"The edge on {self.column!r} must be a finite number or a date, not {value!r}.")

    def _as_set(self, values: Any) -> tuple[Level, ...]:
        listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        levels = {as_level(value, f"A value of {self.column!r}") for value in listed}
        if not levels:
            raise InputError(f"'{self.column} {self.op}' needs at least one value.")
        if long := [level for level in levels if isinstance(level, int) and abs(level) >= LONG]:
            raise InputError(
                f"As a number, {long[0]} is too long to be told from its neighbours; test {self.column!r} "
                f"for the text '{long[0]}', and read it as text: --text {self.column!r}, or astype(str)."
            )
        return tuple(sorted(levels, key=lambda level: (isinstance(level, str), level)))


def as_level(value: Any, what: str) -> Level:
    """`value` as plain Python text, number or boolean."""
    level = value.item() if isinstance(value, np.generic) else value
    if not isinstance(level, Level) or (isinstance(level, float) and not math.isfinite(level)):
        raise InputError(f"{what} must be text, a finite number or a boolean, not {value!r}.")
    return level


def format_value(value: Level | datetime) -> str:
    """The shortest text that is exactly `value`: the printed rule is the executed rule."""
    if isinstance(value, datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    return repr(value).removesuffix(".0") if isinstance(value, float) else repr(value)


def _contents(column: Column) -> str:
    if isinstance(column, Categories):
        return f"categories such as {column.levels[0]!r}"
    return column.holds
