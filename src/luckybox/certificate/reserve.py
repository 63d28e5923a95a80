"""The reserve: rows that the search did not read, on which what it found is nearly free.

A found list is a function of the rows read and of the settings, so the settings describe it, and the other
rows are evidence for it. docs/appendix/reserve.md has the argument.
"""

import json
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from math import ceil, inf, log2
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate import code
from luckybox.certificate.edits import edit_bits
from luckybox.certificate.price import Bill, Pricer
from luckybox.dependence.doubts import Dependence
from luckybox.dependence.units import Units
from luckybox.errors import InputError
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.geometry import overlaps
from luckybox.rules.provenance import Found, FoundBox, FoundCondition, Split
from luckybox.table import Categories, Column, Dataset, Dates, Level, Table
from luckybox.table.derived import Derived
from luckybox.table.shuffle import first_rows

Flags = NDArray[np.bool_]

FEWEST_ROWS, FEWEST_UNITS = 60, 20
"""Of fewer, so few would be left that they could show nothing."""

_REMEMBERED = 4
_SHARE_OF_FEW, _SHARE_OF_MANY, _ROWS_WORTH_READING = 0.25, 0.48, 6000
_SHARE_FOR_DIFFERENCES = 0.5
_FIRST_RUNG, _ENOUGH_OF_A_CLASS = 1 << 15, 1 << 12


@dataclass(frozen=True, eq=False)
class Description:
    """A list as a found list and its edits."""

    unread: Flags
    """The rows that are evidence for it."""
    bill: Bill
    is_edited: bool
    goal: dict[str, Any] | None
    """What the search aimed for, as `goals.goal_to_json` gives it."""


class Reserve:
    """Splits one table for the search, and describes one list after another by what the search found."""

    def __init__(self, data: Dataset, dependence: Dependence | None = None) -> None:
        self.data, self._dependence = data, dependence
        self.unread = lru_cache(maxsize=_REMEMBERED)(self._unread)
        self._recalled = lru_cache(maxsize=4 * _REMEMBERED)(self._recall)
        self._pricer = lru_cache(maxsize=_REMEMBERED)(self._read_pricer)
        self._table = lru_cache(maxsize=2)(self._extended)
        self._checksums = lru_cache(maxsize=_REMEMBERED)(self._checksums_of)

    # The split

    @cached_property
    def units(self) -> Units | None:
        """What goes whole to one side. None is single rows."""
        return (self._dependence or Dependence(self.data)).units

    def split(self, share: float | None = None, sample: int | None = None) -> Split | None:
        """Leave `share` of the units unread, and read no more than a `sample` of rows. None reads them all.

        With no share given, a large table is read only as far as is of use.
        """
        n_rows = self.data.n_rows
        if share == 0 or n_rows > code.MOST_SHUFFLED:
            return None
        n_units = n_rows if self._numbers is None else int(self._numbers.max()) + 1
        if share is None and (n_rows < FEWEST_ROWS or n_units < FEWEST_UNITS):
            return None
        drawn = n_units if sample is None else min(n_units, ceil(sample * n_units / n_rows))
        # Past some thousands of rows a list gains less from another than its bound does.
        automatic = min(max(1 - _ROWS_WORTH_READING / n_rows, _SHARE_OF_FEW), _SHARE_OF_MANY)
        if self.data.between:  # a difference takes as many rows to confirm as to find
            automatic = _SHARE_FOR_DIFFERENCES
        most = min(drawn, n_units - ceil(n_units * (automatic if share is None else share)))
        if most < 1:
            raise InputError(f"A reserve of {share} leaves the search no rows; give a smaller share.")
        # Whether to go on depends only on the rows read so far, so the rung reached costs nothing.
        rung = ceil(_FIRST_RUNG * n_units / n_rows) if n_units < n_rows else _FIRST_RUNG
        outcome = Dataset(Table([], n_rows), self.data.labels, amount=self.data.amount)
        while share is None and rung < most and not self.data.between:
            counts = outcome.take(~self.unread(Split(rung, drawn))).as_classes().labels.counts
            if np.count_nonzero(counts) > 1 and counts[counts > 0].min() >= _ENOUGH_OF_A_CLASS:
                return Split(rung, drawn)
            rung *= 2
        return Split(most, drawn)

    @cached_property
    def _numbers(self) -> NDArray[np.intp] | None:
        return self.units.number(self.data) if self.units else None

    def _unread(self, split: Split) -> Flags:
        n_units = self.data.n_rows if self._numbers is None else int(self._numbers.max()) + 1
        unread = np.ones(n_units, dtype=np.bool_)
        unread[first_rows(n_units, min(max(split.drawn, 0), n_units))[: split.read]] = False
        return unread if self._numbers is None else unread[self._numbers]

    # What the search found

    def remembering(self, rules: Multibox, split: Split, bits: float) -> Multibox:
        """`rules`, which the search found on `split` with settings that cost `bits`, knowing that it did."""
        boxes = tuple(FoundBox(box.label, tuple(map(_stored, box.conditions))) for box in rules.boxes)
        found = Found(boxes, rules.default, bits, split, "", rules.origin.goal)
        found = replace(found, fingerprint=self._fingerprint(rules, found))
        return rules.with_origin(found=newest([found, *rules.origin.found]))

    def describe(self, rules: Multibox) -> Description | None:
        """The best description of `rules` by a list that they remember being found on this table."""
        options = list(self._descriptions(rules))
        # The few bits stand for delta's own, which every description pays.
        return min(options, key=lambda each: (each.bill.bits + 6) / each.unread.sum(), default=None)

    def bits_given_read(self, rules: Multibox, split: Split) -> float:
        """The price of `rules` to someone who knows the rows that `split` reads."""
        plain, unread = self._edit_bits(Multibox(derived=rules.derived), rules, split), self.unread(split)
        earlier = (each.bill.bits for each in self._descriptions(rules) if each.unread[unread].all())
        return min(plain + 3, min(earlier, default=inf) + log2(8 / 7))

    def _descriptions(self, rules: Multibox) -> Iterator[Description]:
        if self.data.n_rows > code.MOST_SHUFFLED:
            return
        for found in rules.origin.found:
            if (original := self._recalled(found, rules.derived)) is not None:
                yield self._as_edited(rules, original, found)

    def _recall(self, found: Found, derived: Derived | None) -> Multibox | None:
        """The found list, if it was found on this table."""
        try:
            boxes = [Box(box.label, [_restored(each) for each in box.tests]) for box in found.boxes]
            rules = Multibox(boxes, found.default, derived)
            is_ours = self._fingerprint(rules, found) == found.fingerprint
        except ValueError:  # it tests a column that this table lacks, or it is damaged
            return None
        return rules if is_ours and self.unread(found.split).any() else None

    def _as_edited(self, rules: Multibox, original: Multibox, found: Found) -> Description:
        is_edited = (rules.boxes, rules.default) != (original.boxes, original.default)
        as_found = found.bits + self._edit_bits(original, original, found.split)
        bits = found.bits + self._edit_bits(original, rules, found.split)
        region_bits = _shares(_regions(rules), bits, _regions(original), as_found)
        box_bits = _shares(_boxes(rules), bits, _boxes(original), as_found)
        costs, anchors = np.zeros(len(region_bits)), np.empty(0, np.intp)
        pointing = np.zeros((len(region_bits), 0), dtype=np.bool_)
        charged = Bill(bits, region_bits, costs, anchors, pointing, box_bits, pointing[:-1])
        return Description(self.unread(found.split), charged, is_edited, found.goal)

    def _edit_bits(self, original: Multibox, rules: Multibox, split: Split) -> float:
        n_columns = len(self._table(rules.derived).names)
        n_classes = len({*self.data.labels.levels, *rules.answers} - {None})
        return edit_bits(original, rules, self._pricer(split, rules.derived), n_columns, n_classes)

    def _fingerprint(self, rules: Multibox, found: Found) -> str:
        cells = self._checksums(rules.derived, frozenset(name for box in rules.boxes for name in box.columns))
        unread = crc32(np.packbits(self.unread(found.split)).data)
        facts = [rules.digest, float(found.bits), found.goal, self.data.n_rows, unread, cells]
        return f"{crc32(json.dumps(facts, sort_keys=True).encode()):08x}"

    def _checksums_of(self, derived: Derived | None, tested: frozenset[str]) -> list[int]:
        table = self._table(derived).select(sorted(tested))
        cells = [checksum(column) for column in (*self.data.outcome_columns, *table)]
        if self.data.amount is not None:  # a checksum rounds, and an amount may vary only in its last digits
            cells.append(checksum(replace(self.data.amount, values=np.diff(self.data.amount.values))))
        return cells

    def _extended(self, derived: Derived | None) -> Table:
        return derived.extend(self.data.table) if derived else self.data.table

    def _read_pricer(self, split: Split, derived: Derived | None) -> Pricer:
        """It may point to the rows that were read for nothing more, since they are no evidence anyway."""
        read = np.flatnonzero(~self.unread(split))
        return Pricer(self._table(derived).take(read[code.anchor_rows(len(read))]), len(read))


def newest(found: Sequence[Found]) -> tuple[Found, ...]:
    """The first few distinct ones, which are as many as rules remember."""
    return tuple(dict.fromkeys(found))[:_REMEMBERED]


def checksum(column: Column) -> int:
    """Changes with the values and their order, and not with the file format or the library that read them."""
    if isinstance(column, Categories):
        names = np.array([*(crc32(_spelling(level)) for level in column.levels), 0], dtype="<u4")
        return crc32(names[column.codes].data)
    with np.errstate(over="ignore"):
        values = column.values.astype("<f8" if isinstance(column, Dates) else "<f4") + 0
    values[np.isnan(values)] = np.nan
    return crc32(values.data)


def _spelling(level: Level) -> bytes:
    whole = isinstance(level, float) and level.is_integer()
    return ascii(int(level) if whole else level).encode()


def _boxes(rules: Multibox) -> list[Hashable]:
    return [(box.label, frozenset(box.conditions)) for box in rules.boxes]


def _regions(rules: Multibox) -> list[Hashable]:
    """Each region as its answer, its box and the later boxes that could take rows from it."""
    shapes, overlap = [frozenset(box.conditions) for box in rules.boxes], overlaps(rules.boxes)
    regions: list[Hashable] = []
    for place, box in enumerate(rules.boxes):
        above = frozenset(shapes[later] for later in range(place + 1, len(shapes)) if overlap[place, later])
        regions.append((box.label, shapes[place], above))
    return [*regions, (rules.default, frozenset(), frozenset(shapes))]


def _shares(
    parts: list[Hashable], bits: float, found: list[Hashable], found_bits: float
) -> NDArray[np.float64]:
    """A list's weight is shared evenly among its parts. A part of the found list keeps its share of that."""
    known = set(found)
    return np.array(
        [found_bits + log2(len(found)) if part in known else bits + log2(len(parts)) for part in parts]
    )


def _stored(condition: Condition) -> FoundCondition:
    value = condition.value.isoformat() if isinstance(condition.value, datetime) else condition.value
    return FoundCondition(condition.column, condition.op, value, condition.or_missing)


def _restored(stored: FoundCondition) -> Condition:
    value = datetime.fromisoformat(stored.value) if isinstance(stored.value, str) else stored.value
    return Condition(stored.column, stored.op, value, stored.or_missing)
