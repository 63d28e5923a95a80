"""The price in bits of any list, exactly as it stands.

A value is spelt out, read off a ruler made from the first few rows of the shuffle, or pointed to: "the value
in this row, rounded so". All such rows are anchors. The list depends on them, so they cannot also be
evidence for it.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from math import log2

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate import code
from luckybox.certificate.ruler import Ruler
from luckybox.rules import Box, Condition, Multibox, cover
from luckybox.rules.condition import Edge
from luckybox.rules.geometry import overlap_sets
from luckybox.table import Categories, Column, Level, Numbers, Table, position

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Price:
    bits: float
    anchors: frozenset[int] = frozenset()
    """The ranks of the anchor rows that the description points to."""


def total(parts: Iterable[Price], extra_bits: float = 0.0) -> Price:
    bits, anchors = extra_bits, frozenset[int]()
    for part in parts:
        bits += part.bits
        if not part.anchors <= anchors:  # most parts have the ruler's rows alone, and share one set
            anchors = anchors | part.anchors if anchors else part.anchors
    return Price(bits, anchors)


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
        n_ruled = code.ruler_rows(self._n_rows) if flat_anchor_bits is None else 0
        self._ruler_rows = frozenset(range(min(n_ruled, table.n_rows)))
        self._ruler = lru_cache(maxsize=1 << 12)(self._make_ruler)
        self._early = lru_cache(maxsize=256)(self._early_values)
        self.edge = lru_cache(maxsize=1 << 16)(self._edge)
        self.condition = lru_cache(maxsize=1 << 16)(self._condition)
        self.box = lru_cache(maxsize=1 << 14)(self._box)

    def _box(self, box: Box, n_columns: int) -> Price:
        """Which columns it tests among `n_columns` on offer, and how. Its label is not included."""
        by_column: dict[str, list[Condition]] = {}
        for condition in box.conditions:
            by_column.setdefault(condition.column, []).append(condition)
        structure = code.columns_bits(len(by_column), n_columns) + sum(
            map(self._tests_bits, by_column.values())
        )
        return total(map(self.condition, box.conditions), structure)

    def _tests_bits(self, tests: Sequence[Condition]) -> float:
        if sorted(test.op[0] for test in tests) == ["<", ">"]:
            return code.interval_bits()
        return code.tests_bits(len(tests), self._on_categories(tests[0]))

    def _edge(self, name: str, value: Edge) -> Price:
        """The cheapest way to state `value` on the column `name`."""
        column = self._early(name)
        values = column.values if isinstance(column, Numbers) else np.empty(0)
        if isinstance(value, datetime):
            return _cheapest(self._date_ways(values, value))
        ruler = self._ruler(name)
        if ruler is None:
            return _cheapest(self._number_ways(values, value, code.EDGE_WAYS))
        ways = code.RULED_EDGE_WAYS
        ruled = Price(code.bits(ways.ruled * ruler.edge_weight(value)))
        return self._with_ruler(_cheapest([ruled, *self._number_ways(values, value, ways)]))

    def _condition(self, condition: Condition) -> Price:
        ruler = self._ruler(condition.column)
        has_gaps = None if ruler is None else ruler.has_gaps
        bits = code.op_bits(condition.op, condition.or_missing, self._on_categories(condition), has_gaps)
        parts = [self._with_ruler(Price(bits))]
        if condition.is_edge:
            parts.append(self.edge(condition.column, condition.value))
        elif condition.is_set:
            parts.append(Price(code.set_bits(len(condition.value))))
            parts += [self.level(condition.column, value) for value in condition.value]
        return total(parts)

    def _make_ruler(self, name: str) -> Ruler | None:
        return Ruler(self._early(name).take(slice(len(self._ruler_rows)))) if self._ruler_rows else None

    def _with_ruler(self, price: Price) -> Price:
        return total([Price(0.0, self._ruler_rows), price])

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
        ruler = self._ruler(name)
        ways = code.LEVEL_WAYS if ruler is None else code.RULED_LEVEL_WAYS
        prices = [Price(code.bits(ways.spelt) + code.level_bits(level))]
        prices += self._anchored(held, code.bits(ways.anchored))
        if ruler is not None:
            prices.append(Price(code.bits(ways.ruled * ruler.level_weight(level))))
        return self._with_ruler(_cheapest(prices))

    def _number_ways(self, values: NDArray[np.float64], edge: float, weights: code.Ways) -> list[Price]:
        anchored = code.bits(weights.anchored)
        ways = [
            Price(code.bits(weights.spelt) + code.decimal_bits(edge)),
            Price(code.bits(weights.tree) + code.tree_edge_bits(edge)),
        ]
        ways += self._anchored(values == edge, anchored + code.rounding_bits(None))
        digits = code.significant_digits(edge)
        # The window finds the few rows worth trying; formatting decides, since it is what rounding means.
        half_step = float(f"0.5000001e{int(f'{edge:.16e}'.split('e')[1]) - digits + 1}")
        for rank in (
            np.flatnonzero((values >= edge - half_step) & (values <= edge + half_step)) if edge else ()
        ):
            if float(f"{values[rank]:.{digits - 1}e}") == edge:
                return [*ways, self._anchor(int(rank), anchored + code.rounding_bits(digits))]
        return ways

    def _date_ways(self, values: NDArray[np.float64], edge: datetime) -> list[Price]:
        moment = np.datetime64(edge.replace(tzinfo=None), "us")
        unit = next(unit for unit in code.DATE_UNITS if moment.astype(f"datetime64[{unit}]") == moment)
        start = moment.astype(f"datetime64[{unit}]")
        end = float((start + np.array(1, f"timedelta64[{unit}]")).astype("datetime64[us]").astype(np.int64))
        within = (values >= position(edge)) & (values < end)
        spelt = Price(code.bits(code.EDGE_WAYS.spelt) + code.date_bits(edge, unit))
        return [spelt, *self._anchored(within, code.bits(code.EDGE_WAYS.anchored) + code.unit_bits(unit))]

    def _anchored(self, matches: NDArray[np.bool_], extra_bits: float) -> list[Price]:
        return [self._anchor(int(matches.argmax()), extra_bits)] if matches.any() else []

    def _anchor(self, rank: int, extra_bits: float) -> Price:
        flat = self._flat_anchor_bits
        bits = code.anchor_bits(rank, self._n_rows) if flat is None else flat
        return Price(bits + extra_bits, frozenset([rank]))


def _cheapest(ways: Iterable[Price]) -> Price:
    return min(ways, key=lambda way: way.bits)


@dataclass(frozen=True)
class Bill:
    """What a list is charged, as a whole and region by region (the boxes, and then the default)."""

    bits: float
    """For the answers that the list gives, whichever of its boxes gives them."""
    region_bits: Floats
    """For the part of the list that determines each region."""
    costs: Floats
    """What each region's own conditions and label cost."""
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
    n_labels = max(1, len({*classes, *rules.answers} - {None}))
    used = rules.used_derived
    label_bits, shared = log2(n_labels), code.derived_bits(used.bits_among(n_columns) if used else None)
    n_columns += len(used.outputs) if used else 0
    prices = [pricer.box(box, n_columns) for box in rules.boxes]
    shape_bits = np.array([price.bits for price in prices])
    anchors, box_anchors = _pointed_to(prices)
    cut_bits, region_anchors = _regions(rules.boxes, shape_bits, box_anchors)
    return Bill(
        bits=float(shape_bits.sum()) + _arrangement_bits(rules, n_labels) + shared,
        region_bits=np.append(shape_bits, 0.0) + cut_bits + label_bits + shared,
        costs=np.append(shape_bits + label_bits, 0.0 if rules.default is None else label_bits),
        anchors=anchors,
        region_anchors=region_anchors,
        box_bits=shape_bits + label_bits + shared,
        box_anchors=box_anchors,
    )


def _arrangement_bits(rules: Multibox, n_labels: int) -> float:
    """All but the boxes' shapes. Boxes that follow each other with one label give the same in any order."""
    bits = code.list_bits(len(rules.boxes))
    bits += code.labels_bits([box.label for box in rules.boxes], rules.default, n_labels)
    bits += code.style_bits([each.op for each in rules.conditions if each.is_edge])
    for _, run in groupby(rules.boxes, key=lambda box: box.label):
        copies = Counter(frozenset(box.conditions) for box in run)
        bits -= code.order_bits(copies.total()) - sum(map(code.order_bits, copies.values()))
    return bits


def _pointed_to(prices: Sequence[Price]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The anchors of all the boxes, and which belong to each."""
    distinct = {price.anchors for price in prices}
    anchors = np.array(sorted(frozenset[int]().union(*distinct)), dtype=np.intp)
    places = {ranks: np.searchsorted(anchors, list(ranks)) for ranks in distinct}
    points_to = np.zeros((len(prices), len(anchors)), dtype=np.bool_)
    for row, price in zip(points_to, prices, strict=True):
        row[places[price.anchors]] = True
    return anchors, points_to


def _regions(
    boxes: Sequence[Box], shape_bits: Floats, box_anchors: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_]]:
    """For each region, the bits of the boxes that are cut out of it, and all the anchors that shape it.

    A box loses the later boxes that could overlap it, and the default loses every box.
    """
    n_boxes, overlapping = len(boxes), overlap_sets(boxes)
    is_last_copy = np.zeros(n_boxes, dtype=np.bool_)
    is_last_copy[list({frozenset(box.conditions): index for index, box in enumerate(boxes)}.values())] = True
    bits = np.empty(n_boxes + 1)
    bits[-1] = shape_bits[is_last_copy].sum() + code.default_region_bits(int(is_last_copy.sum()))
    shaped_by = np.zeros((box_anchors.shape[1], overlapping.shape[1]), dtype=np.uint64)  # [anchor]: boxes
    so_far = np.zeros(n_boxes, dtype=np.bool_)
    for index, (others, own) in enumerate(zip(overlapping, box_anchors, strict=True)):
        so_far[index] = True
        neighbours = cover.unpack(others, n_boxes) & is_last_copy & ~so_far
        bits[index] = shape_bits @ neighbours + code.neighbours_bits(int(np.count_nonzero(neighbours)))
        shaped_by[own] |= others & cover.pack(so_far)
    anchors = np.ones((n_boxes + 1, len(shaped_by)), dtype=np.bool_)
    np.logical_or(box_anchors, cover.unpack(shaped_by, n_boxes).T, out=anchors[:-1])
    return bits, anchors


def fresh_bill(rules: Multibox) -> Bill:
    """On rows that played no part in choosing it, a list is free. Its regions share their part of delta."""
    n_regions = len(rules.boxes) + 1
    shared = log2(max(1, sum(answer is not None for answer in rules.answers)))
    no_anchors = np.zeros((n_regions, 0), dtype=np.bool_)
    bits, anchors = np.full(n_regions, shared), np.empty(0, np.intp)
    return Bill(0.0, bits, np.zeros(n_regions), anchors, no_anchors, bits[:-1], no_anchors[:-1])
