"""Count lists on rows in memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.claims import Focus
from luckybox.certificate.code import anchor_rows
from luckybox.certificate.evidence import Anchors, Counted, Period, period_starts
from luckybox.certificate.grid import GridTest
from luckybox.certificate.placement import Placer
from luckybox.certificate.reserve import Reserve
from luckybox.certificate.tally import Partition, Tally
from luckybox.dependence.doubts import Dependence, Doubt
from luckybox.dependence.units import Units
from luckybox.rules import Multibox, cover
from luckybox.rules.condition import format_value
from luckybox.rules.cover import Bitsets
from luckybox.table import Column, Dataset, Table
from luckybox.table.derived import Derived
from luckybox.table.outcome import Outcome
from luckybox.table.worth import Amount


class MemoryRows:
    """The rows of a dataset. What does not depend on the list is worked out once."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._dependence, self._grid = Dependence(data), GridTest(data)
        self.reserve = Reserve(data, self._dependence)
        self._view = lru_cache(maxsize=2)(self._with_derived)
        self._outcomes = lru_cache(maxsize=2)(self._with_amounts)
        self._partition = lru_cache(maxsize=4)(self._numbered)

    def count(self, rules: Multibox, focus: Focus | None) -> Counted:
        data, (table, placer) = self.data, self._view(rules.used_derived)
        outcome, anchors = self._outcomes(rules.used_derived, focus.amounts if focus else ())
        tally = Tally(outcome, placer.place(rules))
        doubts = self._dependence.doubts(rules, tally.placement.regions)
        return Counted(
            tally,
            table,
            len(data.table.names),
            by_units=[
                replace(tally, units=self._partition(units))
                for units in units_to_heed(data, self._dependence, doubts)
            ],
            anchors=anchors,
            found=self.reserve.describe(rules),
            grid_test=self._grid.log2_p if self._grid.applies and data.amount is None else None,
            group=None if data.groups is None else data.groups.name,
            doubts=doubts,
            periods=tuple(
                Period.of(first, last, rules, tally.only(rows)) for first, last, rows in self._periods
            ),
        )

    def tally(self, rules: Multibox) -> Tally:
        """Of the rows as they are."""
        return Tally(self.data.outcome, self._view(rules.used_derived)[1].place(rules))

    def _with_derived(self, derived: Derived | None) -> tuple[Table, Placer]:
        table = derived.extend(self.data.table) if derived else self.data.table
        return table, Placer(lambda boxes: cover.inside(boxes, table), table.n_rows)

    def _with_amounts(self, derived: Derived | None, asked: tuple[Amount, ...]) -> tuple[Outcome, Anchors]:
        data, table, rows = self.data, self._view(derived)[0], anchor_rows(self.data.n_rows)
        values = {each.name: each.values(replace(data, table=table).with_aside) for each in asked}
        amounts = {**data.outcome.amounts, **values}
        outcome = replace(data.outcome, amounts=amounts) if asked else data.outcome
        weights = data.weights[rows] if data.weights is not None and outcome.is_weighted else None
        of_anchors = Outcome(
            data.labels.take(rows),
            weights,
            {name: each[rows] for name, each in amounts.items()},
            outcome.target,
        )
        return outcome, Anchors(_SomeRows(table, rows), of_anchors, data.n_rows)

    def _numbered(self, units: Units) -> Partition:
        numbers = units.number(self.data)
        sizes = np.bincount(numbers)
        return Partition(units.name, numbers, np.ones_like(sizes), sizes, is_series=units.kind == "blocks")

    @cached_property
    def _periods(self) -> list[tuple[str, str, Bitsets]]:
        if (times := self.data.times) is None or self.data.amount is not None:
            return []
        starts, periods = period_starts(times), []
        for start, end in zip(starts, [*starts[1:], np.inf], strict=False):
            within = (times.values >= start) & (times.values < end)
            first, last = (format_value(times.to_user(at)) for at in (start, times.values[within].max()))
            periods.append((first, last, cover.pack(within)))
        return periods


def units_to_heed(data: Dataset, dependence: Dependence, doubts: Sequence[Doubt]) -> list[Units]:
    """The group that the user named, and whatever else the rows seem to hang together by."""
    named = [] if data.groups is None else [dependence.units]
    return [units for units in dict.fromkeys([*named, *(doubt.units for doubt in doubts)]) if units]


class _SomeRows(Table):
    """Rows of a table that may be very wide, so each column is gathered only when it is asked for."""

    def __init__(self, table: Table, rows: NDArray[np.intp]) -> None:
        super().__init__([], len(rows))
        self._whole, self._rows = table, rows

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._whole[name].take(self._rows)
        return self._columns[name]
