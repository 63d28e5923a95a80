"""A target that is a number: how it is made from a table's columns, and the arms that it is compared in."""

from dataclasses import dataclass, replace

import numpy as np

from luckybox.errors import InputError
from luckybox.table.columns import Categories, Column, Dates, Level, Numbers
from luckybox.table.dataset import Dataset
from luckybox.table.screening import folded, listing

ONE_ARM = "all"
LARGEST = 1e100
"""A value beyond this counts as missing, as an infinite one does: its square could not be summed."""

MOST_CASES, _MOST_CELLS = 4_000_000, 60_000_000

_BASELINES = {"base", "baseline", "before", "control", "ctrl", "holdout", "old", "placebo", "pre", "previous"}
_AFFIRMATIVES = {"yes", "y", "true", "t"}


@dataclass(frozen=True)
class Quantity:
    """Says that the target is an amount to average, and not classes to tell apart."""

    between: str | None = None
    """A column or an expression with two values, between which the amount is compared."""
    count: str | None = None
    """The column that says how many cases a row stands for. The target is then their total."""
    low: bool = False
    """Whether the search looks for where it is low."""


def as_amounts(column: Column) -> Numbers:
    """Numbers as they are, and true and false as 1 and 0."""
    if isinstance(column, Dates):
        raise InputError(f"The target {column.name!r} holds dates; give a number, such as a count of days.")
    if isinstance(column, Numbers):
        values = column.values
    elif is_text(column):
        raise InputError(
            f"The target {column.name!r} holds {listing(column.levels, 3)}, where numbers are needed."
        )
    else:
        values = np.array([*column.levels, np.nan], dtype=np.float64)[column.codes]
    return Numbers(column.name, np.where(np.abs(values) <= LARGEST, values + 0.0, np.nan))


def is_text(column: Column) -> bool:
    return isinstance(column, Categories) and any(isinstance(level, str) for level in column.levels)


def class_of_interest(name: str, counts: dict[Level, int]) -> Level:
    """Of two classes, the one whose rate is the amount: "yes", or else the rarer."""
    rarest = min(sorted(counts, key=str, reverse=True), key=counts.__getitem__)
    if len(counts) > 2:
        raise InputError(
            f"The target {name!r} holds {listing(sorted(counts, key=str), 3)}; give a number, or name one "
            f"class with a target such as: {class_test(name, rarest)}"
        )
    return next((level for level in counts if folded(str(level)) in _AFFIRMATIVES), rarest)


def class_test(name: str, label: Level) -> str:
    """The target that is 1 where the column `name` holds `label`."""
    from sqlglot import exp

    return exp.column(name).eq(exp.Literal.string(str(label))).sql("duckdb")


def may_be_class_test(target: str) -> bool:
    return " = '" in target


def one_arm(n_rows: int) -> Categories:
    return Categories(ONE_ARM, np.zeros(n_rows, dtype=np.int32), (ONE_ARM,))


def two_arms(arms: Categories) -> Categories:
    """With the baseline first: the one that is named like it, or else the first in sorted order."""
    arms = arms.compact()
    if len(arms.levels) != 2:
        raise InputError(
            f"A comparison needs two groups, and {arms.name!r} has {listing(arms.levels, 4) or 'none'} here; "
            "give a column with two values, or a test such as: month >= 7"
        )
    return baseline_first(arms)


def baseline_first(arms: Categories) -> Categories:
    if [folded(str(level)) in _BASELINES for level in arms.levels] != [False, True]:
        return arms
    return replace(arms, codes=np.array([1, 0, -1], dtype=np.int32)[arms.codes], levels=arms.levels[::-1])


def per_case(totals: Numbers, counts: Column) -> tuple[Numbers, Numbers]:
    """Each row's mean, which is missing where it counts no case; and its count."""
    if type(counts) is not Numbers or ((counts.values < 0) | np.isinf(counts.values)).any():
        raise InputError(f"The column of counts {counts.name!r} must hold finite numbers, zero or more.")
    with np.errstate(all="ignore"):
        return as_amounts(Numbers(f"{totals.name} per {counts.name}", totals.values / counts.values)), counts


def as_cases(data: Dataset) -> Dataset:
    """A table of counts and totals as a row for each case, where the totals tell each case's value.

    They do if every case is 0 or 1. That, and their independence, only the user can know.
    """
    assert data.amount is not None
    assert data.weights is not None
    counts, totals = data.weights, data.amount.values * data.weights
    hits = np.rint(totals)
    is_whole = np.abs(totals - hits).max() < 1e-6 and (counts == np.rint(counts)).all()
    if not (is_whole and ((hits >= 0) & (hits <= counts)).all()) or data.groups is not None:
        return data
    n_cases = int(counts.sum())
    if n_cases > min(MOST_CASES, _MOST_CELLS // max(1, len(data.table.names))):
        note = f"The {n_cases:,} cases are too many to take one by one, so each row counts as one draw."
    elif not data.independent:
        note = (
            "Each row counts as one draw. If the cases are independent, and each adds 0 or 1 to its total, "
            "--independent gives tighter bounds (independent=True in Python)."
        )
    else:
        repeats = np.column_stack([hits, counts - hits]).astype(np.intp).ravel()
        halves = np.repeat(np.arange(2 * data.n_rows), repeats)
        amount = replace(data.amount, values=(1 - halves % 2).astype(np.float64))
        data = replace(data.take(halves // 2), amount=amount, weights=None)
        note = f"Each of the {n_cases:,} cases is taken as a row of its own, which adds 0 or 1 to its total."
    return replace(data, notes=(*data.notes, note))
