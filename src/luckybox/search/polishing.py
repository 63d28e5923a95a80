"""Rework a list on the real rows, a box at a time: move edges to round numbers, and drop idle parts."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial, reduce

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.price import Pricer
from luckybox.goals import Floats, Payoffs, answer_codes, answers
from luckybox.rules import Box, Condition, Multibox, cover
from luckybox.rules.condition import Edge, Op
from luckybox.search.binning import LARGEST, is_fragile, off_values, roundest
from luckybox.search.jit import spread
from luckybox.table import Dataset, Dates, Numbers, Table, position
from luckybox.table.worth import Amount

Window = tuple[float, float]
EdgeBits = Callable[[str, Edge], float]

_BLOCK = 1 << 17
_FEW_ROWS = 1 << 15
_RADII = np.array([1 / 256, 1 / 64, 1 / 16, 1 / 4, 1])
_OPS: dict[tuple[bool, bool], Op] = {
    (True, True): "<=",
    (True, False): "<",
    (False, True): ">",
    (False, False): ">=",
}
"""By whether the low side passes, and whether a value on the edge is on the low side."""

Revision = Callable[[Box, Table, Floats], Box | None]
"""Given a box, the rows whose answer depends on it, and the gain and slack that each adds by being inside
(`[2, row]`), gives the box to put in its place, if any."""


def edge_prices(pricer: Pricer) -> EdgeBits:
    """What an edge on a column costs. The same few round numbers come up again and again."""
    return cache(lambda name, value: pricer.edge(name, value).bits)


@dataclass(frozen=True, eq=False)
class Polisher:
    payoffs: Payoffs
    edge_bits: EdgeBits
    cuts: Mapping[str, Floats]
    reach: int
    """How many of its column's cuts an edge may move past."""
    bit_worth: float
    """The gain that is worth giving up to save one bit."""
    inertia: float = 0.0
    """The share of the stakes of the rows crossed that a move must win."""
    locked: Collection[int] = ()

    def polish(self, rules: Multibox, data: Dataset, threads: int = 1) -> tuple[Multibox, float]:
        """The polished list, and the slack that it has left."""
        data = needed_columns(rules, data, self.payoffs.value)
        slack = self._slack(rules, data, threads) if self.payoffs.constrained else 0.0
        extremes, whole = self._extremes(rules, data.table), data.table
        if data.n_rows > _FEW_ROWS:
            data = _near_rows(extremes, data, threads)
        movable, reviser = _movable(extremes, data.table), _Reviser(rules, data, self.payoffs)

        @cache
        def distinct(name: str) -> Floats:
            column = whole[name]
            assert isinstance(column, Numbers)
            values = column.values[:: 1 + whole.n_rows // _FEW_ROWS]
            return np.unique(values[np.isfinite(values)])

        def polish_box(index: int, box: Box) -> Box:
            nonlocal slack
            table, stakes = reviser.table_at_stake(index, box, movable[index])
            conditions = list(box.conditions)
            passing = np.array([each.bind(table[each.column])(slice(None)) for each in conditions])
            for place, edge in enumerate(conditions):
                column = table[edge.column]
                if edge.is_edge and isinstance(column, Numbers):
                    low, high = window = self._window(edge)
                    passing[place] = (column.values >= low) & (column.values <= high)
                    rows = np.flatnonzero(passing.all(axis=0))
                    rows = rows[np.argsort(column.values[rows])]
                    conditions[place], slack = self._place(
                        edge,
                        column.take(rows),
                        stakes.take(rows, axis=1),
                        window,
                        slack,
                        distinct(edge.column),
                    )
                    passing[place] = conditions[place].bind(column)(slice(None))
            return replace(box, conditions=conditions)

        return reviser.revised(self.locked, polish_box), slack

    def _slack(self, rules: Multibox, data: Dataset, threads: int) -> float:
        """With a hair to spare, so that rounding cannot fail a list that meets its constraint exactly."""
        plain = replace(rules, derived=None)
        blocks = (data.take(slice(start, start + _BLOCK)) for start in range(0, data.n_rows, _BLOCK))
        slacks = spread(lambda block: self.payoffs.totals(block, answers(plain, block))[1], blocks, threads)
        return float(sum(slacks) + 1e-12 * data.outcome.totals.sum())

    def _window(self, edge: Condition) -> Window:
        cuts = np.concatenate([[-LARGEST], self.cuts.get(edge.column, []), [LARGEST]])
        below = int(np.searchsorted(cuts, position(edge.value), "left"))
        above = int(np.searchsorted(cuts, position(edge.value), "right"))
        return cuts[max(below - self.reach, 0)], cuts[min(above + self.reach - 1, len(cuts) - 1)]

    def _extremes(self, rules: Multibox, table: Table) -> list[Box]:
        """Each box at its widest, and then each at its narrowest."""

        def moved(box: Box, outward: bool) -> Box:
            parts = [self._extreme(condition, table, outward) for condition in box.conditions]
            return replace(box, conditions=[condition for part in parts for condition in part])

        return [
            box if index in self.locked else moved(box, outward)
            for outward in (True, False)
            for index, box in enumerate(rules.boxes)
        ]

    def _extreme(self, condition: Condition, table: Table, outward: bool) -> list[Condition]:
        """What is left of a condition once it has moved as far out, or in, as it may."""
        column = table[condition.column]
        if not (condition.is_edge and isinstance(column, Numbers)):
            return [condition]
        upper = condition.op.startswith("<")
        low, high = self._window(condition)
        limit = high if upper == outward else low
        if abs(limit) < LARGEST:
            return [replace(condition, op=_OPS[upper, upper == outward], value=column.to_user(limit))]
        return [] if outward else [condition, condition.negated()]

    def _place(
        self, edge: Condition, column: Numbers, stakes: Floats, window: Window, slack: float, distinct: Floats
    ) -> tuple[Condition, float]:
        """The best place for `edge` among the sorted values that it alone decides, and the slack left.

        `distinct` has the values of the whole column, which the edge must keep clear of.
        """
        values, upper, now = column.values, edge.op.startswith("<"), position(edge.value)
        # Split k has k rows on the low side.
        sums = np.zeros((3, len(values) + 1))
        np.cumsum([stakes[0], stakes[1], np.abs(stakes[0])], axis=1, out=sums[:, 1:])
        sums -= sums[:, [np.searchsorted(values, now, "right" if edge.op in ("<=", ">") else "left")]]
        sign = 1 if upper else -1
        slacks = slack + sign * sums[1]
        scores = sign * sums[0] - self.inertia * np.abs(sums[2])
        scores += np.minimum(slacks, 0) * (1e6 * (1 + np.abs(stakes[0]).max(initial=0)))

        low = window[0] if window[0] > -LARGEST else values.min(initial=now)
        high = window[1] if window[1] < LARGEST else values.max(initial=now)
        limits = np.concatenate([[low], values, [high]])
        possible = np.where(limits[:-1] < limits[1:], scores, -np.inf)
        tied = np.flatnonzero(possible >= possible.max() - 1e-9 * self.bit_worth)
        best = tied[len(tied) // 2]
        start, end = limits[best], limits[best + 1]
        middle, radii = start / 2 + end / 2, _RADII * (high - low)
        ranges = np.array([[*middle - radii, start], [*middle + radii, end]]).clip(-LARGEST, LARGEST)
        scales = np.array(
            [[1.0]] if isinstance(column, Dates) else [[1.0], [2.0]]
        )  # 45 and 2.5 are cheap too
        rounded = (
            roundest(column, *(ranges[:, None] * scales).reshape(2, -1)).reshape(len(scales), -1) / scales
        )
        options = np.array(sorted({min(max(each, low), high) for each in (*rounded.flat, now, end)}))
        if is_fragile(column, options, distinct).any():
            options = np.unique([off_values(column, options, distinct, side) for side in ("left", "right")])
            options = options[(options >= low) & (options <= high) & ~is_fragile(column, options, distinct)]

        winner, record = (edge, slack), -np.inf
        on_low_side = (False, True) if isinstance(column, Dates) else (True, False)
        order = [int(side) for side in on_low_side]
        splits = _splits(values, options)[order]
        worth = scores[splits]
        off_centre = np.minimum(np.abs(options - middle) / (end - start or 1), 0.5)
        for option, split, both, distance in zip(
            options.tolist(), splits.T, worth.T, off_centre.tolist(), strict=True
        ):
            side = int(both.argmax())
            score = both[side]
            if score > record:
                value = column.to_user(option)
                merit = score - self.bit_worth * (self.edge_bits(edge.column, value) + 3 * distance)
                if merit > record:
                    record = merit
                    moved = replace(edge, op=_OPS[upper, on_low_side[side]], value=value)
                    winner = moved, float(slacks[split[side]])
        return winner


def _splits(values: Floats, edges: Floats) -> NDArray[np.intp]:
    """How many of the sorted values lie below each edge, and how many up to it."""
    return np.array([np.searchsorted(values, edges, "left"), np.searchsorted(values, edges, "right")])


def _movable(extremes: list[Box], table: Table) -> cover.Bitsets:
    """For each box, the rows that moving its edges could put in or out."""
    widest, narrowest = np.split(cover.inside(extremes, table), 2)
    return widest & ~narrowest


def _near_rows(extremes: list[Box], data: Dataset, threads: int) -> Dataset:
    """The rows that are movable for any box. On a large table they are a small part."""

    def scan(start: int) -> NDArray[np.intp]:
        block = data.table.take(slice(start, start + _BLOCK))
        near = np.bitwise_or.reduce(_movable(extremes, block))
        return start + np.flatnonzero(cover.unpack(near, block.n_rows))

    rows = np.concatenate(spread(scan, range(0, data.n_rows, _BLOCK), threads))
    columns = spread(lambda column: column.take(rows), data.table, threads)
    weights = None if data.weights is None else data.weights[rows]
    return Dataset(Table(columns, len(rows)), data.labels.take(rows), weights)


def prune(
    rules: Multibox,
    data: Dataset,
    payoffs: Payoffs,
    locked: Collection[int],
    cost: Callable[[Box], float],
    slack: float = 0.0,
) -> Multibox:
    """A part of a box goes if it gains less than it adds to the `cost`, and a whole box if it gains nothing.

    All that goes may use up no more than `slack`.
    """

    reviser = _Reviser(rules, needed_columns(rules, data, payoffs.value), payoffs)

    def prune_box(index: int, box: Box) -> Box | None:
        nonlocal slack
        while True:
            options = [box, *_simpler(box)]
            members = np.array([reviser.inside(option) for option in options])
            rows, stakes = reviser.at_stake(index, np.bitwise_or.reduce(members))
            sums = [np.einsum("kr,r", stakes, own) for own in cover.holds(members, rows)]
            gains, slacks = np.transpose(sums)
            affordable = slacks[0] - slacks <= max(slack, 0)
            best = np.where(affordable, gains - [cost(option) for option in options], -np.inf).argmax()
            if best == 0:
                break
            box, slack = options[best], slack - slacks[0] + slacks[best]
        if gains[0] > 0 or slacks[0] > max(slack, 0):
            return box
        slack -= slacks[0]
        return None

    return reviser.revised(locked, prune_box)


def revise_whole_boxes(rules: Multibox, data: Dataset, payoffs: Payoffs, revise: Revision) -> Multibox:
    """Revise each box, showing it every row whose answer it could change."""
    reviser = _Reviser(rules, needed_columns(rules, data, payoffs.value), payoffs)
    return reviser.revised(
        (), lambda index, box: revise(box, *reviser.table_at_stake(index, box, reviser.everyone))
    )


def _simpler(box: Box) -> Iterator[Box]:
    """The box with one condition, listed value or "or missing" less. Its last condition stays."""
    for place, condition in enumerate(box.conditions):
        options: list[list[Condition]] = [[]] if len(box.conditions) > 1 else []
        if condition.or_missing:
            options.append([replace(condition, or_missing=False)])
        if condition.is_set and len(condition.value) > 1:
            levels = set(condition.value)
            options += [[replace(condition, value=levels - {level})] for level in condition.value]
        for option in options:
            yield replace(box, conditions=[*box.conditions[:place], *option, *box.conditions[place + 1 :]])


def needed_columns(rules: Multibox, data: Dataset, value: Iterable[Amount | None] | None = None) -> Dataset:
    """`data` with just the columns that `rules` test, derived ones included, and those that `value` needs."""
    columns, table = {column.name: column for column in rules.table(data.table)}, data.with_aside
    for amount in filter(None, value or ()):
        columns |= {name: table[name] for name in amount.inputs(table.names)}
    return Dataset(Table(columns.values(), data.n_rows), data.labels, data.weights)


class _Reviser:
    """Goes once through a list, from the first box placed to the last. `data` has the `needed_columns`."""

    def __init__(self, rules: Multibox, data: Dataset, payoffs: Payoffs) -> None:
        self._rules, self._data, self._codes = rules, data, answer_codes(rules, data)
        self._payoffs, self._values = np.array([payoffs.gain, payoffs.slack]), payoffs.values(data)
        self._members = cover.inside(rules.boxes, data.table)
        self._overruled = np.zeros_like(self._members)
        self._overruled[:-1] = np.bitwise_or.accumulate(self._members[:0:-1])[::-1]
        self._current = np.full(data.n_rows, self._codes[-1], dtype=np.int32)  # by the boxes so far
        self._passing = lru_cache(maxsize=256)(partial(_passing, data.table))
        self.everyone = cover.pack(np.ones(data.n_rows, dtype=np.bool_))

    def revised(self, locked: Collection[int], revise: Callable[[int, Box], Box | None]) -> Multibox:
        """`revise` gives the box to put in the place of each that is not locked, if any."""
        boxes = []
        for index, (box, inside) in enumerate(zip(self._rules.boxes, self._members, strict=True)):
            revised = revise(index, box) if index not in locked and box.conditions else box
            if revised is None:
                continue
            if revised != box:
                box, inside = revised, self.inside(revised)
            boxes.append(box)
            self._current[cover.unpack(inside, self._data.n_rows)] = self._codes[index]
        return replace(self._rules, boxes=boxes)

    def inside(self, box: Box) -> cover.Bitsets:
        return reduce(np.bitwise_and, map(self._passing, box.conditions), self.everyone)

    def at_stake(self, index: int, among: cover.Bitsets) -> tuple[NDArray[np.intp], Floats]:
        """Those of some rows whose answer depends on the box being revised, and their stakes."""
        data, label, payoffs = self._data, self._codes[index], self._payoffs
        rows = np.flatnonzero(cover.unpack(among & ~self._overruled[index], data.n_rows))
        rows = rows.compress(self._current[rows] != label)
        cells = data.labels.codes[rows] * payoffs.shape[2] + self._current[rows]
        stakes = (payoffs[:, :, [label]] - payoffs).reshape(2, -1).take(cells, axis=1)
        if data.weights is not None:
            stakes *= data.weights[rows]
        if self._values is not None:
            stakes[0] *= self._values[rows]
        return rows, stakes

    def table_at_stake(self, index: int, box: Box, among: cover.Bitsets) -> tuple[Table, Floats]:
        rows, stakes = self.at_stake(index, among)
        return self._data.table.select(box.columns).take(rows), stakes


def _passing(table: Table, condition: Condition) -> cover.Bitsets:
    return cover.pack(condition.bind(table[condition.column])(slice(None)))
