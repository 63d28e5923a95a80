"""Where to look: every pair of columns, ranked by the best rectangle that can be drawn on it."""

from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.goals import Floats
from luckybox.rules import Box, Condition, Multibox
from luckybox.search.binning import MISSING, Axis, Bins, LevelAxis, NumberAxis, bin_sample
from luckybox.search.jit import Progress, count_threads, spread, stage
from luckybox.search.rectangles import Contrast, Ints, best_rectangles, class_masses
from luckybox.search.sampling import draw_sample
from luckybox.table import Dataset, Level, Table, as_dataset
from luckybox.table.screening import check_target, screen

_ROWS_FOR_AXES = 1 << 13
_BLOCK = 1 << 14  # rows binned together: the columns of a row-major array share cache lines
_WORK_FOR_HEATS, _WORK_PER_ROUND = 1 << 32, 1 << 30  # in pairs times rows
_FEWEST_IN_A_HEAT = 1 << 11

_binned: WeakKeyDictionary[Dataset, tuple[list[Axis], Bins]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _Side:
    """One column as one class sees it."""

    axis: Axis
    order: Bins
    held: NDArray[np.bool_]
    """Which bins hold a row."""

    def conditions(self, first: int, last: int) -> list[Condition]:
        """What passes the bins at these places and those between."""
        chosen = np.zeros_like(self.held)
        chosen[self.order[first : last + 1]] = True
        inside, outside = (
            (np.flatnonzero((each & self.held)[1:]) + 1).tolist() for each in (chosen, ~chosen)
        )
        name, or_missing = self.axis.column.name, bool(chosen[MISSING] and self.held[MISSING])
        if not outside:
            return [Condition(name, "is not missing")] if self.held[MISSING] and not or_missing else []
        if not inside:
            return [Condition(name, "is missing")]
        if isinstance(self.axis, NumberAxis):
            lower = [self.axis.test(inside[0] - 1).negated()] if outside[0] < inside[0] else []
            upper = [self.axis.test(inside[-1])] if outside[-1] > inside[-1] else []
            return [replace(edge, or_missing=or_missing) for edge in lower + upper]
        unlisted = self.axis.n_bins - 1
        excluding = unlisted in inside or (len(outside) < len(inside) and unlisted not in outside)
        levels = [self.axis.test(bin_).value[0] for bin_ in (outside if excluding else inside)]
        return [Condition(name, "not in" if excluding else "in", levels, or_missing)]


@dataclass(frozen=True, slots=True)
class View:
    """Two columns to plot against each other. A table with one column has one view, where `x` is `y`."""

    x: str
    y: str
    score: float
    """The share of one class that the best rectangle holds, less the share of all other rows that it
    holds: 0 where no rectangle tells them apart, and 1 where one holds that class and nothing else."""
    label: Level
    """That class."""
    _rectangle: tuple[_Side, _Side, list[int]] = field(repr=False, compare=False)

    @property
    def box(self) -> Box:
        """That rectangle."""
        across, up, places = self._rectangle
        return Box(
            self.label, across.conditions(*places[:2]) + up.conditions(*places[2:]) if self.score else []
        )


def rank_views(
    X: Any,
    y: Any = None,
    *,
    label: Level | None = None,
    missed_by: Multibox | None = None,
    top: int | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[View]:
    """Every pair of columns, or the `top` few, the best first.

    The rectangles are for `label`, or else for the `sought_classes`. With `missed_by`, only the rows in none
    of its boxes count. `X` may be a `Dataset`, with no `y`; its bins are then kept for as long as it lives.

    Scores are always exact. To find the `top` few of a huge table, where pairs times rows pass four billion,
    a heat on a sample of the rows first picks the pairs worth scoring.
    """
    if top is not None and top < 1:
        raise InputError(f"top is how many views to give, such as 10, not {top}.")
    data, threads = _dataset(X, y), count_threads(n_jobs)
    sought = np.array(
        [data.outcome.code(each) for each in (sought_classes(data) if label is None else [label])]
    )
    if data not in _binned:
        _binned[data] = _bin_all(data, threads, stage(progress, 0, 0.2))
    axes, bins = _binned[data]
    if not axes:
        return []
    rows = Dataset(Table([], data.n_rows), data.labels, data.weights)
    if missed_by is not None and missed_by.boxes:
        missed = missed_by.decide(data.table) < 0
        rows, bins = rows.take(missed), np.compress(missed, bins, axis=1)

    pairs, start = np.array(np.triu_indices(len(axes), 1 if len(axes) > 1 else 0)), 0.2
    if top and pairs.shape[1] * rows.n_rows > _WORK_FOR_HEATS and rows.n_rows > 2 * _FEWEST_IN_A_HEAT:
        sample = draw_sample(rows, max(_WORK_PER_ROUND // pairs.shape[1], _FEWEST_IN_A_HEAT), seed=0)
        few = replace(rows.take(sample.rows), weights=sample.weights)
        heat = _Scanner(axes, bins.take(sample.rows, axis=1), few, sought, threads)
        rough, _ = heat.scan(pairs, stage(progress, start, 0.7))
        n_finalists = max(_WORK_PER_ROUND // rows.n_rows, 10 * top)
        pairs, start = pairs[:, np.sort(np.argsort(-rough, kind="stable")[:n_finalists])], 0.7
    scanner = _Scanner(axes, bins, rows, sought, threads)
    scores, found = scanner.scan(pairs, stage(progress, start, 1))

    best = np.argsort(-scores, kind="stable")[:top]
    names, classes, sides = [axis.column.name for axis in axes], data.labels.levels, scanner.sides()
    ranked = zip(*(each[best].tolist() for each in (*pairs, scores, found)), strict=True)
    return [
        View(names[i], names[j], score, classes[code], (sides[code][i], sides[code][j], places))
        for i, j, score, (code, *places) in ranked
    ]


def sought_classes(data: Dataset) -> list[Level]:
    """Every class, the rarest first; but where one is rare, nobody is looking for the commonest."""
    held = data.outcome.held
    return [data.labels.levels[code] for code in reversed(held[1:] if data.outcome.has_rare_class else held)]


class _Scanner:
    """Finds the best rectangles on some binned rows."""

    def __init__(self, axes: list[Axis], bins: Bins, rows: Dataset, sought: Ints, threads: int) -> None:
        self._axes, self._bins, self._threads = axes, bins, threads
        # Copies, so that a strided or read-only array does not compile the kernels again.
        codes = rows.labels.codes.copy()
        weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights.copy()
        n_classes, size = len(rows.labels.levels), max(axis.n_bins for axis in axes)
        self._masses = np.array(
            spread(lambda column: class_masses(column, codes, weights, n_classes, size), bins, threads)
        )
        self._contrast = _contrast(sought, codes, weights, axes, self._masses)

    def scan(self, pairs: Ints, progress: Progress | None) -> tuple[Floats, Ints]:
        """`best_rectangles` for `[x or y, pair]`, sorted by x."""
        xs, firsts = np.unique(pairs[0], return_index=True)
        jobs = zip(xs.tolist(), np.split(pairs[1].copy(), firsts[1:]), strict=True)
        parts = spread(
            lambda job: best_rectangles(self._bins, *job, self._contrast), jobs, self._threads, progress
        )
        scores, found = (np.concatenate(each) for each in zip(*parts, strict=True))
        return scores.round(12), found  # sums in different orders must not break a tie

    def sides(self) -> list[list[_Side]]:
        """`[class][column]`"""
        held = self._masses.sum(axis=1) > 0
        return [
            [_Side(*each) for each in zip(self._axes, orders, held, strict=True)]
            for orders in self._contrast.orders
        ]


def _dataset(X: Any, y: Any) -> Dataset:
    if isinstance(X, Dataset):
        return X
    if y is None:
        raise InputError("rank_views needs the labels too: rank_views(X, y).")
    data = as_dataset(X, y)
    check_target(data.labels)
    return screen(data)


def _n_bins(data: Dataset) -> int:
    """A scan takes the cube of this, so a table with very many pairs or classes gets fewer."""
    n_scans = len(data.features.names) ** 2 // 2 * len(data.labels.levels)
    return 32 if n_scans <= 50_000 else 16 if n_scans <= 500_000 else 8


def _bin_all(data: Dataset, threads: int, progress: Progress | None) -> tuple[list[Axis], Bins]:
    axes, _ = bin_sample(data.features, draw_sample(data, _ROWS_FOR_AXES, seed=0), _n_bins(data) - 2, threads)
    bins = np.empty((len(axes), data.n_rows), dtype=np.uint8)

    def bin_block(start: int) -> None:
        rows = slice(start, start + _BLOCK)
        for axis, column in zip(axes, bins, strict=True):
            column[rows] = axis.bins(rows)

    spread(bin_block, range(0, data.n_rows, _BLOCK), threads, progress)
    return axes, bins


def _contrast(
    sought: Ints, codes: NDArray[np.int32], weights: Floats, axes: list[Axis], masses: Floats
) -> Contrast:
    """`masses` is `[column, class, bin]`."""
    totals = masses[0].sum(axis=1)
    others = totals.sum() - totals
    contested = (totals > 0) & (others > 0)
    per_own, per_other = (
        np.divide(1, each, np.zeros(len(each)), where=contested) for each in (totals, others)
    )

    # Categories have no order of their own, so each class sorts them by how much of each is theirs.
    rates = masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
    rates[[not isinstance(axis, LevelAxis) for axis in axes]] = 0
    orders = np.ascontiguousarray(np.argsort(rates, axis=2, kind="stable").swapaxes(0, 1), dtype=np.uint8)
    if len(totals) == 2:
        signed = weights * (per_own * [1, -1])[codes]
        return Contrast(
            sought, np.zeros(len(codes), np.uint16), signed, 1, np.array([1.0, -1.0]), np.zeros(2), orders
        )
    return Contrast(
        sought, codes.astype(np.uint16), weights, len(totals), per_own + per_other, -per_other, orders
    )
