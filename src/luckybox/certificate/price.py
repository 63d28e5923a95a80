"""The price in bits of any list, exactly as it stands.

A value is either spelt out or pointed to: "the value in this row, rounded so". A row that is pointed
to is an anchor. The list depends on it, so it cannot also be evidence for the list.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from math import log2

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate import code
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.condition import Edge
from luckybox.rules.geometry import overlaps
from luckybox.table import Categories, Column, Level, Numbers, Table, position

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Price:
    bits: float
    anchors: frozenset[int] = frozenset()
    """The ranks of the anchor rows that the description points to."""


def total(parts: Iterable[Price], extra_bits: float = 0.0) -> Price:
    listed = list(parts)
    anchors = frozenset[int]().union(*(part.anchors for part in listed))
    return Price(sum(part.bits for part in listed) + extra_bits, anchors)


class Pricer:
    """Prices conditions and boxes on one table. With no rows, everything is spelt out.

    Where `n_rows` is given, `table` holds only the anchor rows of a table of that many. With
    `flat_anchor_bits`, every anchor costs that much, and a value rests on one row at most.
    """

    def __init__(
        self, table: Table, n_rows: int | None = None, flat_anchor_bits: float | None = None
    ) -> None:
        self._table, self._n_rows, self._flat_anchor_bits = table, n_rows or table.n_rows, flat_anchor_bits
        self._rows = code.anchor_rows(table.n_rows) if n_rows is None else slice(None)
        self._early = lru_cache(maxsize=256)(self._early_values)
        self.condition = lru_cache(maxsize=1 << 16)(self._condition)
        self.box = lru_cache(maxsize=1 << 14)(self._box)

    def _box(self, box: Box, n_columns: int) -> Price:
        """Which columns it tests among `n_columns` on offer, and how. Its label is not included."""
        by_column: dict[str, list[Condition]] = {}
        for condition in box.conditions:
            by_column.setdefault(condition.column, []).append(condition)
        structure = code.columns_bits(len(by_column), n_columns) + sum(
            code.tests_bits(len(tests), self._on_categories(tests[0])) for tests in by_column.values()
        )
        return total(map(self.condition, box.conditions), structure)

    def edge(self, name: str, value: Edge) -> Price:
        """The cheapest way to state `value` on the column `name`."""
        column = self._early(name)
        values = column.values if isinstance(column, Numbers) else np.empty(0)
        ways = (
            self._date_ways(values, value)
            if isinstance(value, datetime)
            else self._number_ways(values, value)
        )
        return min(ways, key=lambda way: way.bits)

    def _condition(self, condition: Condition) -> Price:
        on_categories = self._on_categories(condition)
        bits = code.op_bits(condition.op, condition.or_missing, on_categories)
        if condition.is_edge:
            return total([self.edge(condition.column, condition.value)], bits)
        if condition.is_set:
            values = (self.level(condition.column, value) for value in condition.value)
            return total(values, bits + code.set_bits(len(condition.value)))
        return Price(bits)

    def _on_categories(self, condition: Condition) -> bool:
        # An edge meets categories only on an empty column, which has no kind of its own.
        return isinstance(self._table[condition.column], Categories) and not condition.is_edge

    def _early_values(self, name: str) -> Column:
        return self._table[name].take(self._rows)

    def level(self, name: str, level: Level) -> Price:
        """The cheapest way to state one member of a set."""
        column, whole = self._early(name), self._table[name]
        if isinstance(column, Categories) and isinstance(whole, Categories):
            held = column.codes == whole.code_of.get(level, -2)
        else:
            held = column.values == level if isinstance(column, Numbers) else np.empty(0, dtype=np.bool_)
        spelt = Price(code.SPELT_LEVEL + code.level_bits(level))
        return min([spelt, *self._anchored(held, code.ANCHORED_LEVEL)], key=lambda way: way.bits)

    def _number_ways(self, values: NDArray[np.float64], edge: float) -> list[Price]:
        ways = [
            Price(code.SPELT_EDGE + code.decimal_bits(edge)),
            Price(code.TREE_EDGE + code.tree_edge_bits(edge)),
        ]
        ways += self._anchored(values == edge, code.ANCHORED_EDGE + code.rounding_bits(None))
        digits = code.significant_digits(edge)
        # The window finds the few rows worth trying; formatting decides, since it is what rounding means.
        half_step = float(f"0.5000001e{int(f'{edge:.16e}'.split('e')[1]) - digits + 1}")
        for rank in (
            np.flatnonzero((values >= edge - half_step) & (values <= edge + half_step)) if edge else ()
        ):
            if float(f"{values[rank]:.{digits - 1}e}") == edge:
                return [*ways, self._anchor(int(rank), code.ANCHORED_EDGE + code.rounding_bits(digits))]
        return ways

    def _date_ways(self, values: NDArray[np.float64], edge: datetime) -> list[Price]:
        moment = np.datetime64(edge.replace(tzinfo=None), "us")
        unit = next(unit for unit in code.DATE_UNITS if moment.astype(f"datetime64[{unit}]") == moment)
        start = moment.astype(f"datetime64[{unit}]")
        end = float((start + np.array(1, f"timedelta64[{unit}]")).astype("datetime64[us]").astype(np.int64))
        within = (values >= position(edge)) & (values < end)
        spelt = Price(code.SPELT_EDGE + code.date_bits(edge, unit))
        return [spelt, *self._anchored(within, code.ANCHORED_EDGE + code.unit_bits(unit))]

    def _anchored(self, matches: NDArray[np.bool_], extra_bits: float) -> list[Price]:
        return [self._anchor(int(matches.argmax()), extra_bits)] if matches.any() else []

    def _anchor(self, rank: int, extra_bits: float) -> Price:
        flat = self._flat_anchor_bits
        bits = code.anchor_bits(rank, self._n_rows) if flat is None else flat
        return Price(bits + extra_bits, frozenset([rank]))


@dataclass(frozen=True)
class Bill:
    """What a list is charged, as a whole and region by region (the boxes, and then the default)."""

    bits: float
    region_bits: Floats
    """For the part of the list that determines each region."""
    costs: Floats
    """What each region adds to `bits`."""
    anchors: NDArray[np.intp]
    region_anchors: NDArray[np.bool_]
    """`[region, anchor]`: whether the part of the list that determines the region points to that row."""
    box_bits: Floats
    """For each box alone, with its label, in a code over single boxes."""
    box_anchors: NDArray[np.bool_]
    """`[box, anchor]`: whether the box itself points to that row."""


def bill(rules: Multibox, pricer: Pricer, n_columns: int, classes: Collection[Level]) -> Bill:
    """The bill for a list that may have been chosen after looking at every row."""
    n_columns = max(n_columns, rules.origin.n_columns)
    n_boxes, label_bits = len(rules.boxes), log2(len({*classes, *rules.answers} - {None}))
    prices = [pricer.box(box, n_columns) for box in rules.boxes]
    default_bits = 0.0 if rules.default is None else label_bits
    own_bits = np.array([*(price.bits + label_bits for price in prices), default_bits])
    anchors = np.array(sorted(frozenset[int]().union(*(price.anchors for price in prices))), dtype=np.intp)
    points_to = np.zeros((n_boxes + 1, len(anchors)), dtype=np.float32)
    for row, price in zip(points_to, prices, strict=False):
        row[np.searchsorted(anchors, list(price.anchors))] = 1

    # A box's region is determined by itself and the later boxes that it could overlap.
    needs = np.zeros((n_boxes + 1, n_boxes + 1), dtype=np.bool_)
    needs[:-1, :-1] = np.triu(overlaps(rules.boxes)) | np.eye(n_boxes, dtype=np.bool_)
    needs[-1] = True
    shared = rules.derived.bits if rules.derived else 0.0
    region_bits = needs @ own_bits + [code.list_bits(size) + shared for size in needs[:, :-1].sum(axis=1)]
    costs = own_bits.copy()
    costs[:-1] += code.list_bits(n_boxes) - code.list_bits(max(n_boxes - 1, 0))
    alone = own_bits[:-1] + shared, points_to[:-1] > 0
    return Bill(float(region_bits[-1]), region_bits, costs, anchors, needs @ points_to > 0, *alone)


def fresh_bill(rules: Multibox) -> Bill:
    """On rows that played no part in choosing it, a list is free. Its regions share their part of delta."""
    n_regions = len(rules.boxes) + 1
    shared = log2(max(1, sum(answer is not None for answer in rules.answers)))
    no_anchors = np.zeros((n_regions, 0), dtype=np.bool_)
    bits, anchors = np.full(n_regions, shared), np.empty(0, np.intp)
    return Bill(0.0, bits, np.zeros(n_regions), anchors, no_anchors, bits[:-1], no_anchors[:-1])
