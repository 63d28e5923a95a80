"""Move each edge off its bin, to the roundest and cheapest number that does its job on the real rows."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.price import Pricer
from luckybox.goals import Floats, Payoffs, answers
from luckybox.rules import Box, Condition, Multibox, cover
from luckybox.rules.condition import Edge, Op
from luckybox.search.jit import spread
from luckybox.search.revision import essentials, revise_boxes
from luckybox.search.rounding import LARGEST, roundest
from luckybox.table import Dataset, Dates, Numbers, Table, position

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
        data = essentials(rules, data, self.payoffs.value)
        slack = self._slack(rules, data, threads) if self.payoffs.constrained else 0.0
        extremes = self._extremes(rules, data.table)
        if data.n_rows > _FEW_ROWS:
            data = _near_rows(extremes, data, threads)
        movable = _movable(extremes, data.table)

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
                        edge, column.take(rows), stakes[:, rows], window, slack
                    )
                    passing[place] = conditions[place].bind(column)(slice(None))
            return replace(box, conditions=conditions)

        return revise_boxes(rules, data, self.payoffs, self.locked, polish_box, movable), slack

    def _slack(self, rules: Multibox, data: Dataset, threads: int) -> float:
        """With a hair to spare, so that rounding cannot fail a list that meets its constraint exactly."""
        plain = replace(rules, derived=None)
        blocks = (data.take(slice(start, start + _BLOCK)) for start in range(0, data.n_rows, _BLOCK))
        slacks = spread(lambda block: self.payoffs.totals(block, answers(plain, block))[1], blocks, threads)
        return float(sum(slacks) + 1e-12 * (data.n_rows if data.weights is None else data.weights.sum()))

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
        limit = self._window(condition)[upper == outward]
        if abs(limit) < LARGEST:
            return [replace(condition, op=_OPS[upper, upper == outward], value=column.to_user(limit))]
        return [] if outward else [condition, condition.negated()]

    def _place(
        self, edge: Condition, column: Numbers, stakes: Floats, window: Window, slack: float
    ) -> tuple[Condition, float]:
        """The best place for `edge` among the sorted values that it alone decides, and the slack left."""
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
        fences = np.concatenate([[low], values, [high]])
        possible = np.where(fences[:-1] < fences[1:], scores, -np.inf)
        tied = np.flatnonzero(possible >= possible.max() - 1e-9 * self.bit_worth)
        best = tied[len(tied) // 2]
        start, end = fences[best], fences[best + 1]
        middle, radii = start / 2 + end / 2, _RADII * (high - low)
        options = roundest(column, np.append(middle - radii, start), np.append(middle + radii, end))
        options = np.unique(np.append(options, [now, end]).clip(low, high))

        winner, record = (edge, slack), -np.inf
        on_low_side = (False, True) if isinstance(column, Dates) else (True, False)
        order = [int(side) for side in on_low_side]
        splits = _splits(values, options)[order]
        worth = np.where(_is_fragile(values, options)[order], -np.inf, scores[splits])
        off_centre = np.minimum(np.abs(options - middle) / (end - start or 1), 0.5)
        for option, split, both, distance in zip(
            options.tolist(), splits.T, worth.T, off_centre.tolist(), strict=True
        ):
            side = int(both[1] > both[0])
            score = both[side]
            if score > record:
                value = column.to_user(option)
                merit = score - self.bit_worth * (self.edge_bits(edge.column, value) + 3 * distance)
                if merit > record:
                    record = merit
                    winner = (
                        replace(edge, op=_OPS[upper, on_low_side[side]], value=value),
                        float(slacks[split[side]]),
                    )
        return winner


def _splits(values: Floats, edges: Floats) -> NDArray[np.intp]:
    """How many of the sorted values lie below each edge, and how many up to it."""
    return np.array([np.searchsorted(values, edges, "left"), np.searchsorted(values, edges, "right")])


def _is_fragile(values: Floats, edges: Floats) -> NDArray[np.bool_]:
    """Which `_splits` would change if float32 values were saved as text: its 0.2 is above the real 0.2."""
    with np.errstate(over="ignore"):
        twins = edges.astype(np.float32).astype(np.float64)
    at_twins = _splits(values, twins)
    return (at_twins[0] < at_twins[1]) & (twins != np.rint(twins)) & (at_twins != _splits(values, edges))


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
