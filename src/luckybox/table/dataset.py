"""A table with its labels, and what is known about how its rows came to be."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.table.columns import Categories, Numbers, Rows, Table
from luckybox.table.frames import as_labels, as_table, require_same_order
from luckybox.table.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a list is fitted on and certified on. Every row has a label and a positive weight."""

    table: Table
    """Every column on offer. The price of a list counts them all, left out or not."""
    labels: Categories
    weights: NDArray[np.float64] | None = None
    groups: Categories | None = None
    """Rows of one group, such as a customer, may depend on each other."""
    times: Numbers | None = None
    independent: bool = False
    """The user's word that rows are independent, even where they look copied or grouped."""
    doubts: tuple[tuple[str, str], ...] = ()
    """Reasons known beforehand to doubt that they are, each with its cure."""
    left_out: frozenset[str] = frozenset()
    """Columns that no search or view should use."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the table was read."""
    findings: frozenset[str] = frozenset()
    """Those of the notes that tell of the cells, and so must be made anew when rows are sealed."""
    amount: Numbers | None = None
    """The target, where that is a number. The labels are then its arms: just one, or two to compare."""
    aside: Table | None = None
    """Columns that the target is made from. They may say what a row is worth, but no rule tests them."""

    def __repr__(self) -> str:
        return f"<Dataset: {self.table}, with the target {self.target.name!r}>"

    @property
    def target(self) -> Categories | Numbers:
        return self.labels if self.amount is None else self.amount

    @property
    def between(self) -> str | None:
        """The column of arms, where an amount is compared between two."""
        return self.labels.name if self.amount is not None and len(self.labels.levels) == 2 else None

    @property
    def outcome_columns(self) -> list[Categories | Numbers]:
        """The target, after the arms if there are two."""
        return [self.labels, self.target] if self.between else [self.target]

    def to_frame(self, library: str = "pandas") -> Any:
        """The columns and the labels as a table of "pandas", "polars" or "pyarrow"."""
        from luckybox.table.libraries import frame_of

        if self.target.name in self.table:
            raise InputError(f"The labels and a column are both named {self.target.name!r}; rename one.")
        return frame_of([*self.table, *self.outcome_columns], library)

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @cached_property
    def outcome(self) -> Outcome:
        if self.amount is None:
            return Outcome(self.labels, self.weights)
        return Outcome(self.labels, self.weights, {self.amount.name: self.amount.values}, self.amount.name)

    def as_classes(self) -> "Dataset":
        """With an amount cut at its median, for work that needs only a rough likeness of rows."""
        if self.amount is None:
            return self
        values = self.amount.values
        median = np.median(values[:: -(-self.n_rows // 4096)])
        is_high = values >= median if median == values.max() else values > median
        return replace(
            self, labels=Categories(self.amount.name, is_high.astype(np.int32), (False, True)), amount=None
        )

    @property
    def features(self) -> Table:
        """The columns to search and draw on."""
        return self.table.select(name for name in self.table.names if name not in self.left_out)

    @property
    def with_aside(self) -> Table:
        """The columns that may say what a row is worth."""
        return self.table if self.aside is None else Table([*self.table, *self.aside], self.n_rows)

    def weighted_by(self, name: str | None) -> "Dataset":
        """With a column as its weights, and so as no feature. Rows of weight 0 are dropped."""
        if name is None:
            return self
        column = self.with_aside[name]
        if type(column) is not Numbers or not (np.isfinite(column.values) & (column.values >= 0)).all():
            raise InputError(
                f"The weight column {name!r} must hold a finite number, zero or more, in every row."
            )
        if not column.values.any():
            raise InputError(f"The weight column {name!r} is 0 in every row.")
        weights = column.values if self.weights is None else column.values * self.weights
        data = replace(self, weights=weights, left_out=self.left_out | {name})
        return data if column.values.all() else data.take(column.values > 0)

    def take(self, rows: Rows) -> "Dataset":
        return replace(
            self,
            table=self.table.take(rows),
            labels=self.labels.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            aside=None if self.aside is None else self.aside.take(rows),
            groups=None if self.groups is None else self.groups.take(rows),
            times=None if self.times is None else self.times.take(rows),
            amount=None if self.amount is None else self.amount.take(rows),
        )


def as_dataset(
    X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, independent: bool = False
) -> Dataset:
    """Pair a table with its labels. Rows with no label or with weight 0 are dropped."""
    require_same_order(X, y=y, sample_weight=sample_weight, groups=groups)
    table, labels = as_table(X), as_labels(y)
    weights = None if sample_weight is None else _as_weights(sample_weight)
    members = None if groups is None else as_labels(groups, "groups")
    for what, column in (("y", labels), ("sample_weight", weights), ("groups", members)):
        if column is not None and len(column) != table.n_rows:
            raise InputError(f"X has {table.n_rows:,} rows but {what} has {len(column):,}; they must match.")
    data = Dataset(table, labels, weights, members, independent=independent)
    kept = ~labels.missing()
    if unlabelled := table.n_rows - np.count_nonzero(kept):
        data = replace(data, notes=(f"Rows with no label, left out: {unlabelled:,}.",))
    if weights is not None:
        kept &= weights > 0
    if not kept.any():
        raise InputError("The table has no rows with a label and a weight above zero.")
    return data if kept.all() else data.take(kept)


def _as_weights(sample_weight: Any) -> NDArray[np.float64]:
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must hold one finite number, zero or more, for each row.")
    return weights
