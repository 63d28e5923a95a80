"""Count lists on rows in memory. An edit recounts only the box that it changed."""

from dataclasses import replace
from functools import cached_property, lru_cache
from math import log2

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.code import anchor_rows
from luckybox.certificate.tally import Counted, Evidence, Period, Tally, period_starts
from luckybox.dependence.doubts import Doubt, find_doubts, suspected_groups
from luckybox.rules import Box, Multibox, cover
from luckybox.rules.condition import format_value
from luckybox.rules.cover import Bitsets
from luckybox.table import Categories, Column, Dataset, Table
from luckybox.table.derived import Derived
from luckybox.table.shuffle import one_per_group, thinned


class MemoryRows:
    """The rows of a dataset."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._all = _Counter(data)
        self._weighted = data.weights is not None and bool((data.weights != 1).any())

    def count(self, rules: Multibox) -> Counted:
        data, table = self.data, self._all.table(rules.derived)
        regions, tally = self._all.count(rules)
        evidence = [
            draws.evidence(rules, tally if draws is self._all else draws.count(rules)[1])
            for draws in self._draws
        ]
        if self._weighted:
            tally = Tally(
                tally.classes, data.outcome.sums(cover.deciders(regions, data.n_rows), len(regions))
            )
        periods = (
            Period.of(first, last, rules, self._all.tally(regions & rows))
            for first, last, rows in self._periods
        )
        group = None if data.groups is None else data.groups.name
        return Counted(
            tally,
            evidence,
            data.n_rows,
            table,
            len(table.names),
            group,
            self._weighted,
            self._doubts,
            tuple(periods),
        )

    def tally(self, rules: Multibox) -> Tally:
        """Every row once, whatever its weight or group."""
        return self._all.count(rules)[1]

    @cached_property
    def _doubts(self) -> list[Doubt]:
        return find_doubts(self.data)

    @cached_property
    def _draws(self) -> list["_Counter"]:
        return list(map(self._independent, [self.data.groups, *suspected_groups(self.data, self._doubts)]))

    def _independent(self, groups: Categories | None) -> "_Counter":
        """Rows that are independent draws from what the claims are about."""
        data = self.data if groups is None else self.data.take(one_per_group(groups))
        if data.weights is not None and np.ptp(data.weights) > 0:
            return _Counter(data.take(thinned(data.weights)), groups is None, extra_bits=log2(data.n_rows))
        return self._all if groups is None else _Counter(data, has_anchors=False)

    @cached_property
    def _periods(self) -> list[tuple[str, str, Bitsets]]:
        if (times := self.data.times) is None:
            return []
        starts, periods = period_starts(times), []
        for start, end in zip(starts, [*starts[1:], np.inf], strict=False):
            within = (times.values >= start) & (times.values < end)
            first, last = (format_value(times.to_user(at)) for at in (start, times.values[within].max()))
            periods.append((first, last, cover.pack(within)))
        return periods


class _Counter:
    """Tallies one list after another on the same rows."""

    def __init__(self, data: Dataset, has_anchors: bool = True, extra_bits: float = 0.0) -> None:
        self._data, self._has_anchors, self._extra_bits = data, has_anchors, extra_bits
        codes = data.labels.codes
        self._classes = np.array([cover.pack(codes == code) for code in range(len(data.labels.levels))])
        self._everyone = cover.pack(np.ones(data.n_rows, dtype=np.bool_))
        self._members: dict[tuple, Bitsets] = {}
        self.table = lru_cache(maxsize=2)(self._table)
        self._anchors = lru_cache(maxsize=2)(self._anchor_rows)

    def count(self, rules: Multibox) -> tuple[Bitsets, Tally]:
        """The rows of each region, and their tally."""
        known, keys = self._members, [(box.conditions, rules.derived) for box in rules.boxes]
        new: dict[tuple, Box] = {
            key: box for key, box in zip(keys, rules.boxes, strict=True) if key not in known
        }
        known = known | dict(
            zip(new, cover.inside(list(new.values()), self.table(rules.derived)), strict=True)
        )
        self._members = {key: known[key] for key in keys}
        layers = np.array([self._everyone, *(known[key] for key in keys)])
        regions = np.roll(cover.regions(layers), -1, axis=0)
        tally = self.tally(regions)
        return regions, replace(tally, fallbacks=self._fallbacks(tally.answers(rules), layers[1:], regions))

    def tally(self, regions: Bitsets) -> Tally:
        return Tally(
            self._data.labels.levels, np.array([cover.count(rows & self._classes) for rows in regions])
        )

    def evidence(self, rules: Multibox, tally: Tally) -> Evidence:
        return Evidence(tally, self._anchors(rules.derived) if self._has_anchors else None, self._extra_bits)

    def _table(self, derived: Derived | None) -> Table:
        return derived.extend(self._data.table) if derived else self._data.table

    def _anchor_rows(self, derived: Derived | None) -> Dataset:
        rows = anchor_rows(self._data.n_rows)
        return Dataset(_SomeRows(self.table(derived), rows), self._data.labels.take(rows))

    def _fallbacks(self, answers: NDArray[np.intp], members: Bitsets, regions: Bitsets) -> NDArray[np.int64]:
        # Going up the list, `told[y]` holds the rows that the boxes so far would call y.
        told = {int(answer): np.zeros_like(self._everyone) for answer in answers}
        told[int(answers[-1])] = self._everyone.copy()
        fallbacks = np.zeros((len(members), 2, 2), dtype=np.int64)
        for box, (label, rows, own) in enumerate(zip(answers.tolist(), members, regions, strict=False)):
            same = own & told[label]
            other = own & ~(same | told[-1]) if -1 in told else own ^ same
            for side, group in enumerate((same, other)):
                if not group.any():
                    continue
                right = cover.count(group & self._classes[label]) if label < len(self._classes) else 0
                fallbacks[box, side] = right, cover.count(group) - right
            outside = ~rows
            for rows_told in told.values():
                rows_told &= outside
            told[label] |= rows
        return fallbacks


class _SomeRows(Table):
    """Rows of a table that may be very wide, so each column is gathered only when it is asked for."""

    def __init__(self, table: Table, rows: NDArray[np.intp]) -> None:
        super().__init__([], len(rows))
        self._whole, self._rows = table, rows

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._whole[name].take(self._rows)
        return self._columns[name]
