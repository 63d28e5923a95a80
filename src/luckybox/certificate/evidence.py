"""What counting a list gives, wherever the rows are; and the ways to describe the list on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.claims import Budget, Focus
from luckybox.certificate.placement import Placer
from luckybox.certificate.price import Bill, Pricer
from luckybox.certificate.reserve import Description
from luckybox.certificate.tally import Tally
from luckybox.dependence.doubts import Doubt
from luckybox.rules import Multibox, cover
from luckybox.table import Numbers, Table
from luckybox.table.outcome import Outcome


class Anchors:
    """The rows of a table of `n_rows` that a description may point to, in order."""

    def __init__(self, table: Table, outcome: Outcome, n_rows: int) -> None:
        self.table, self.outcome, self.n_rows = table, outcome, n_rows
        self.pricer = Pricer(table, n_rows)
        self._placer = Placer(lambda boxes: cover.inside(boxes, table), table.n_rows)

    def tally(self, rules: Multibox) -> Tally:
        return Tally(self.outcome, self._placer.place(rules))


@dataclass(frozen=True)
class Period:
    """What was observed in one stretch of time. No bound goes with it."""

    first: str
    last: str
    rows: int
    coverage: float
    error: float | None

    @staticmethod
    def of(first: str, last: str, rules: Multibox, tally: Tally) -> "Period":
        answers = tally.answers(rules)
        n_rows, covered = int(tally.counts.sum()), int(tally.counts[answers >= 0].sum())
        error = 1 - int(tally.right(answers).sum()) / covered if covered else None
        return Period(first, last, n_rows, covered / n_rows, error)


@dataclass(frozen=True)
class Counted:
    """One list on some rows."""

    tally: Tally
    """Of the rows as they are."""
    columns: Table
    """The columns tested, for their kinds."""
    n_columns: int
    """How many columns there were to choose from."""
    by_units: Sequence[Tally] = ()
    """One for each way in which the rows may hang together. With none, they are independent."""
    anchors: Anchors | None = None
    found: Description | None = None
    """Where the list, or one that it was edited from, was found without reading all the rows."""
    grid_test: Callable[[Multibox], float] | None = None
    group: str | None = None
    doubts: Sequence[Doubt] = ()
    periods: tuple[Period, ...] = ()


class Rows(Protocol):
    """Labelled rows that lists can be counted on: in memory, in a file or in a warehouse."""

    def count(self, rules: Multibox, focus: Focus | None) -> Counted: ...


@dataclass(frozen=True, eq=False)
class Evidence:
    """One description of a list, with the rows that played no part in it."""

    tally: Tally
    bill: Bill
    budget: Budget
    verdict_share: float
    """Of the verdicts' level."""
    focus_bits: float = 0.0
    anchors: Tally | None = None
    """Of the rows that `bill` may point to. Those that it does are taken out of the tally."""
    verdict_bits: float | None = None
    """A price that is valid given the columns, where that is lower."""
    read: Tally | None = None
    """Of the rows that the search read, where `tally` is of the others."""
    is_plain: bool = False
    """Whether the list is spelt out in the fixed code."""
    is_determined: bool = False
    """Whether the description of each box determines the whole list."""
    _tallies: dict[bytes, Tally] = field(default_factory=dict, init=False)

    @property
    def is_unread(self) -> bool:
        return self.read is not None

    def without(self, pointed_to: NDArray[np.bool_] | None = None) -> tuple[Tally | None, int]:
        """Leaving out some of the bill's anchors, or all: a tally to subtract, or how many units to drop."""
        ranks = self.bill.anchors if pointed_to is None else self.bill.anchors[pointed_to]
        if self.anchors is None or not len(ranks):
            return None, len(ranks)
        if (key := ranks.tobytes()) not in self._tallies:  # most boxes point to the same rows
            chosen = np.zeros(len(self.anchors.outcome.labels), dtype=np.bool_)
            chosen[ranks] = True
            self._tallies[key] = self.anchors.only(cover.pack(chosen))
        return self._tallies[key], 0


def period_starts(times: Numbers) -> NDArray[np.float64]:
    """Five stretches of time with about as many rows each."""
    dated = times.values[np.isfinite(times.values)]
    return np.unique(np.quantile(dated, np.arange(5) / 5, method="higher")) if len(dated) else dated
