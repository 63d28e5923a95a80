"""Rework a list on the real rows, a box at a time: move edges to round numbers, and drop idle parts."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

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
        movable = _movable(extremes, data.table)

        @cache
        def distinct(name: str) -> Floats:
            column = whole[name]
            assert isinstance(column, Numbers)
            values = column.values[:: 1 + whole.n_rows // _FEW_ROWS]
            return np.unique(values[np.isfinite(values)])

        def polish_box(box: Box, table: Table, stakes: Floats) -> Box:
            nonlocal slack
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
                        edge, column.take(rows), stakes[:, rows], window, slack, distinct(edge.column)
                    )
                    passing[place] = conditions[place].bind(column)(slice(None))
            return replace(box, conditions=conditions)

        return _revise_boxes(rules, data, self.payoffs, self.locked, polish_box, movable), slack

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
        lows, highs = np.clip(
            [np.append(middle - radii, start), np.append(middle + radii, end)], -LARGEST, LARGEST
        )
        options = roundest(column, lows, highs)
        if not isinstance(column, Dates):  # halves, such as 45 and 2.5, are cheap too
            options = np.append(options, roundest(column, 2 * lows, 2 * highs) / 2)
        options = np.append(options, [now, end]).clip(low, high)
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

    def prune_box(box: Box, table: Table, stakes: Floats) -> Box | None:
        nonlocal slack
        while True:
            options = [box, *_simpler(box)]
            members = cover.inside(options, table)
            sums = [np.einsum("kr,r", stakes, cover.unpack(rows, table.n_rows)) for rows in members]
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

    return revise_whole_boxes(rules, data, payoffs, locked, prune_box)


def revise_whole_boxes(
    rules: Multibox, data: Dataset, payoffs: Payoffs, locked: Collection[int], revise: Revision
) -> Multibox:
    """Revise each box that is not locked, showing it every row whose answer it could change."""
    data = needed_columns(rules, data, payoffs.value)
    anywhere = cover.inside([replace(box, conditions=[]) for box in rules.boxes], data.table)
    return _revise_boxes(rules, data, payoffs, locked, revise, anywhere)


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


def _revise_boxes(
    rules: Multibox,
    data: Dataset,
    payoffs: Payoffs,
    locked: Collection[int],
    revise: Revision,
    movable: cover.Bitsets,
) -> Multibox:
    """Revise each box that is not locked, from the first placed to the last. `data` has the `needed_columns`.

    `movable` has, for each box, the rows that a revision may put in or out of it. It is shown no others.
    """
    codes, values = answer_codes(rules, data), payoffs.values(data)
    members = cover.inside(rules.boxes, data.table)
    overruled = np.zeros_like(members)
    overruled[:-1] = np.bitwise_or.accumulate(members[:0:-1])[::-1]
    current = np.full(data.n_rows, codes[-1])  # by the boxes so far
    boxes, tables = [], (payoffs.gain, payoffs.slack)
    for index, (box, label, inside) in enumerate(zip(rules.boxes, codes, members, strict=False)):
        if index not in locked and box.conditions:
            rows = np.flatnonzero(cover.unpack(movable[index] & ~overruled[index], data.n_rows))
            rows = rows[current[rows] != label]
            cells = data.labels.codes[rows] * payoffs.gain.shape[1] + current[rows]
            stakes = np.array([(each[:, [label]] - each).take(cells) for each in tables])
            if data.weights is not None:
                stakes *= data.weights[rows]
            if values is not None:
                stakes[0] *= values[rows]
            revised = revise(box, data.table.select(box.columns).take(rows), stakes)
            if revised is None:
                continue
            if revised != box:
                box, inside = revised, cover.inside([revised], data.table)[0]
        boxes.append(box)
        current[cover.unpack(inside, data.n_rows)] = label
    return replace(rules, boxes=boxes)
