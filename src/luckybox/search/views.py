"""Where to look: every pair of columns, ranked by the best rectangle that can be drawn on it.

That rectangle is exact on the bins: a 2-D histogram, then Kadane's scan.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.goals import Floats
from luckybox.rules import Box, Condition, Multibox, cover
from luckybox.search.binning import MISSING, Binning, Binnings, Bins, LevelBinning, NumberBinning, bin_sample
from luckybox.search.jit import Progress, count_threads, inner, kernel, spread, stage
from luckybox.search.sampling import draw_sample
from luckybox.search.walk import Ints
from luckybox.table import Dataset, Level, Table, as_dataset
from luckybox.table.screening import check_target, screen

_ROWS_FOR_BINNING = 1 << 13
_BLOCK = 1 << 14  # rows binned together: the columns of a row-major array share cache lines
_WORK_TO_SHORTLIST, _WORK_PER_ROUND = 1 << 32, 1 << 30  # in pairs times rows
_FEWEST_TO_SHORTLIST = 1 << 11

_MOST_COMPARED, _ROWS_TO_COMPARE = 400, 1 << 12
_ALIKE = 0.8  # the share of the rows in either of two boxes that are in both

_binned: WeakKeyDictionary[Dataset, tuple[Binnings, Bins]] = WeakKeyDictionary()

_TOGETHER = 4  # histograms filled in one pass, which shares the loads and hides the stores' latency
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class _OrderedBins:
    """One column as one class sees it."""

    binning: Binning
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
        name, or_missing = self.binning.column.name, bool(chosen[MISSING] and self.held[MISSING])
        if not outside:
            return [Condition(name, "is not missing")] if self.held[MISSING] and not or_missing else []
        if not inside:
            return [Condition(name, "is missing")]
        if isinstance(self.binning, NumberBinning):
            lower = [self.binning.test(inside[0] - 1).negated()] if outside[0] < inside[0] else []
            upper = [self.binning.test(inside[-1])] if outside[-1] > inside[-1] else []
            return [replace(edge, or_missing=or_missing) for edge in lower + upper]
        unlisted = self.binning.n_bins - 1
        excluding = unlisted in inside or (len(outside) < len(inside) and unlisted not in outside)
        levels = [self.binning.test(bin_).value[0] for bin_ in (outside if excluding else inside)]
        return [Condition(name, "not in" if excluding else "in", levels, or_missing)]


@dataclass(frozen=True, slots=True)
class View:
    """Two columns to plot against each other, and the best `box` on them.

    Attributes
    ----------
    x, y : str
        The columns. A table with one column has one view, where `x` is `y`.
    score, label
        The share of the class `label` that the box holds, less the share of all other rows that it holds:
        0 where no rectangle tells them apart, and 1 where one holds that class and nothing else.

    Examples
    --------
    >>> (view,) = rank_views(np.array([[0, 5], [1, 5], [2, 5]]), ["ok", "ok", "late"])
    >>> view.label, view.score, view.box.columns
    ('late', 1.0, ['x0'])
    """

    x: str
    y: str
    score: float
    label: Level
    _rectangle: tuple[_OrderedBins, _OrderedBins, list[int]] = field(repr=False, compare=False)

    @property
    def box(self) -> Box:
        """That rectangle."""
        if not self.score:
            return Box(self.label, [])
        across, up, places = self._rectangle
        return Box(self.label, across.conditions(*places[:2]) + up.conditions(*places[2:]))


def rank_views(
    X: Any,
    y: Any = None,
    *,
    label: Level | None = None,
    missed_by: Multibox | None = None,
    top: int | None = None,
    distinct: bool = False,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[View]:
    """Every pair of columns, the best first, with its exact score.

    Parameters
    ----------
    X, y
        A table and its labels; or a `Dataset` alone, whose bins are then kept for as long as it lives.
    label : optional
        The class to find rectangles for. Otherwise every class but, where one is rare, the commonest.
    missed_by : Multibox, optional
        Only the rows in none of its boxes count, and its default, which they have already, is not sought.
    top : int, optional
        How many to give. Where pairs times rows pass four billion, a sample first picks the pairs to score.
    distinct : bool
        Leave out each view whose box tells nothing, or holds nearly the rows that a better one's does.
    n_jobs, progress
        As in `fit`.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((500, 4))
    >>> [(view.x, view.y) for view in rank_views(X, (X[:, 1] > 0.5) ^ (X[:, 3] > 0.5), top=1)]
    [('x1', 'x3')]
    """
    if top is not None and top < 1:
        raise InputError(f"top is how many views to give, such as 10, not {top}.")
    data, threads = _dataset(X, y), count_threads(n_jobs)
    sought = np.array(_sought_classes(data, missed_by) if label is None else [data.outcome.code(label)])
    if data not in _binned:
        _binned[data] = _bin_all(data, threads, stage(progress, 0, 0.2))
    binnings, bins = _binned[data]
    if not binnings:
        return []
    rows = Dataset(Table([], data.n_rows), data.labels, data.weights)
    if missed_by is not None and missed_by.boxes:
        missed = missed_by.decide(data.table) < 0
        rows, bins = rows.take(missed), np.compress(missed, bins, axis=1)

    pairs, start = np.array(np.triu_indices(len(binnings), 1 if len(binnings) > 1 else 0)), 0.2
    if top and pairs.shape[1] * rows.n_rows > _WORK_TO_SHORTLIST and rows.n_rows > 2 * _FEWEST_TO_SHORTLIST:
        sample = draw_sample(rows, max(_WORK_PER_ROUND // pairs.shape[1], _FEWEST_TO_SHORTLIST), seed=0)
        few = replace(rows.take(sample.rows), weights=sample.weights)
        first_pass = _Scanner(binnings, bins.take(sample.rows, axis=1), few, sought, threads)
        rough, _ = first_pass.scan(pairs, stage(progress, start, 0.7))
        n_shortlisted = max(_WORK_PER_ROUND // rows.n_rows, 10 * top)
        pairs, start = pairs[:, np.sort(np.argsort(-rough, kind="stable")[:n_shortlisted])], 0.7
    scanner = _Scanner(binnings, bins, rows, sought, threads)
    scores, found = scanner.scan(pairs, stage(progress, start, 1))

    best = np.argsort(-scores, kind="stable")[: _MOST_COMPARED if distinct else top]
    names, classes = [binning.column.name for binning in binnings], data.labels.levels
    sides = scanner.ordered_bins()
    ranked = zip(*(each[best].tolist() for each in (*pairs, scores, found)), strict=True)
    views = [
        View(names[i], names[j], score, classes[code], (sides[code][i], sides[code][j], places))
        for i, j, score, (code, *places) in ranked
    ]
    return list(islice(_distinct(views, data, missed_by), top)) if distinct else views


def _distinct(views: list[View], data: Dataset, missed_by: Multibox | None) -> Iterator[View]:
    """One strong column would otherwise give the same box beside each of the others."""
    some = data.take(draw_sample(data, _ROWS_TO_COMPARE, seed=0).rows)
    if missed_by is not None:
        some = some.take(missed_by.decide(some.table) < 0)
    shown: list[cover.Bitsets] = []
    for view in views:
        if view.score:
            rows = cover.inside([view.box], some.table)[0]
            if all(cover.count(rows & other) <= _ALIKE * cover.count(rows | other) for other in shown):
                shown.append(rows)
                yield view


def _sought_classes(data: Dataset, missed_by: Multibox | None) -> tuple[int, ...]:
    """Every class, the rarest first; but not one that a row has by default, or would where one is rare."""
    rarest_first = data.outcome.held[::-1]
    if missed_by is not None and missed_by.default is not None:
        others = tuple(code for code in rarest_first if data.labels.levels[code] != missed_by.default)
        return others or rarest_first
    return rarest_first[:-1] if data.outcome.has_rare_class else rarest_first


class _Contrast(NamedTuple):
    """How to score a cell for each class: `own` times the weight in its plane, plus `rest` times all.

    Two classes share one plane, with weights of opposite signs.
    """

    labels: Ints
    """The classes to find rectangles for. A tie goes to the earlier."""
    planes: NDArray[np.uint16]
    """For each row."""
    weights: Floats
    n_planes: int
    own: Floats
    rest: Floats
    orders: Bins
    """`[class, column, place]`: the bins in the order in which a rectangle may take a run of them."""


class _Scanner:
    """Finds the best rectangles on some binned rows."""

    def __init__(self, binnings: Binnings, bins: Bins, rows: Dataset, sought: Ints, threads: int) -> None:
        self._binnings, self._bins, self._threads = binnings, bins, threads
        # Copies, so that a strided or read-only array does not compile the kernels again.
        codes = rows.labels.codes.copy()
        weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights.copy()
        n_classes, size = len(rows.labels.levels), max(binning.n_bins for binning in binnings)
        masses = spread(lambda column: _class_masses(column, codes, weights, n_classes, size), bins, threads)
        self._masses = np.array(masses)
        self._contrast = _contrast(sought, codes, weights, binnings, self._masses)

    def scan(self, pairs: Ints, progress: Progress | None) -> tuple[Floats, Ints]:
        """`_best_rectangles` for `[x or y, pair]`, sorted by x."""
        xs, firsts = np.unique(pairs[0], return_index=True)
        jobs = zip(xs.tolist(), np.split(pairs[1].copy(), firsts[1:]), strict=True)
        parts = spread(
            lambda job: _best_rectangles(self._bins, *job, self._contrast), jobs, self._threads, progress
        )
        scores, found = (np.concatenate(each) for each in zip(*parts, strict=True))
        return scores.round(12), found  # sums in different orders must not break a tie

    def ordered_bins(self) -> list[list[_OrderedBins]]:
        """`[class][column]`"""
        held = self._masses.sum(axis=1) > 0
        return [
            [_OrderedBins(*each) for each in zip(self._binnings, orders, held, strict=True)]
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


def _bin_all(data: Dataset, threads: int, progress: Progress | None) -> tuple[Binnings, Bins]:
    sample = draw_sample(data, _ROWS_FOR_BINNING, seed=0)
    binnings, _ = bin_sample(data.features, sample, _n_bins(data) - 2, threads)
    bins = np.empty((len(binnings), data.n_rows), dtype=np.uint8)

    def bin_block(start: int) -> None:
        rows = slice(start, start + _BLOCK)
        for binning, column in zip(binnings, bins, strict=True):
            column[rows] = binning.bins(rows)

    spread(bin_block, range(0, data.n_rows, _BLOCK), threads, progress)
    return binnings, bins


def _contrast(
    sought: Ints, codes: NDArray[np.int32], weights: Floats, binnings: Binnings, masses: Floats
) -> _Contrast:
    """`masses` is `[column, class, bin]`."""
    totals = masses[0].sum(axis=1)
    others = totals.sum() - totals
    contested = (totals > 0) & (others > 0)
    per_own, per_other = np.divide(1, [totals, others], np.zeros((2, len(totals))), where=contested)

    # Categories have no order of their own, so each class sorts them by how much of each is theirs.
    rates = masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
    rates[[not isinstance(binning, LevelBinning) for binning in binnings]] = 0
    orders = np.ascontiguousarray(np.argsort(rates, axis=2, kind="stable").swapaxes(0, 1), dtype=np.uint8)
    planes = codes.astype(np.uint16)
    if len(totals) == 2:
        signed = weights * (per_own * [1, -1])[codes]
        return _Contrast(sought, np.zeros_like(planes), signed, 1, np.array([1.0, -1.0]), np.zeros(2), orders)
    return _Contrast(sought, planes, weights, len(totals), per_own + per_other, -per_other, orders)


@kernel
def _class_masses(
    column: Bins, codes: NDArray[np.int32], weights: Floats, n_classes: int, size: int
) -> Floats:
    """`[class, bin]`: the weight of the rows. NumPy's `bincount` would keep other threads waiting."""
    masses = np.zeros((n_classes, size))
    for row in range(len(column)):
        masses[codes[row], column[row]] += weights[row]
    return masses


@kernel
def _best_rectangles(bins: Bins, x: int, ys: Ints, contrast: _Contrast) -> tuple[Floats, Ints]:
    """For column `x` with each of `ys`: the best score, and its class and first and last places on each."""
    size = contrast.orders.shape[2]
    scores, found = np.zeros(len(ys)), np.zeros((len(ys), 5), dtype=np.int64)
    found[:, 0] = contrast.labels[0]
    offsets = np.empty(bins.shape[1], dtype=np.uint32)
    for row in range(len(offsets)):
        offsets[row] = (contrast.planes[row] * size + bins[x, row]) * size
    for first in range(0, len(ys), _TOGETHER):
        histograms = _histograms(bins, offsets, ys[first:], contrast.weights, contrast.n_planes * size * size)
        for pair in range(first, min(first + _TOGETHER, len(ys))):
            cells = histograms[pair - first]
            everyone = np.zeros(size * size)
            for start in range(0, len(cells), len(everyone)):
                for cell in range(len(everyone)):
                    everyone[cell] += cells[start + cell]
            for label in contrast.labels:
                sums = _running_sums(cells, everyone, contrast, label, x, ys[pair])
                score, left, right = _best_strip(sums)
                if score > scores[pair] + _ROUNDING:
                    low, high = _best_run(sums, left, right)
                    scores[pair] = score
                    for place, value in enumerate((label, left, right - 1, low, high)):
                        found[pair, place] = value
    return scores, found


@inner
def _histograms(bins: Bins, offsets: NDArray[np.uint32], ys: Ints, weights: Floats, n_cells: int) -> Floats:
    last = len(ys) - 1
    a, b, c, d = bins[ys[0]], bins[ys[min(1, last)]], bins[ys[min(2, last)]], bins[ys[min(3, last)]]
    histograms = np.zeros((_TOGETHER, n_cells))
    for row in range(len(offsets)):
        offset, weight = offsets[row], weights[row]
        histograms[0, offset + a[row]] += weight
        histograms[1, offset + b[row]] += weight
        histograms[2, offset + c[row]] += weight
        histograms[3, offset + d[row]] += weight
    return histograms


@inner
def _running_sums(cells: Floats, everyone: Floats, contrast: _Contrast, label: int, x: int, y: int) -> Floats:
    """`[y place, x place]`: the score of the cells at that y which lie before that x."""
    across, up = contrast.orders[label, x], contrast.orders[label, y]
    size, own, rest = len(across), contrast.own[label], contrast.rest[label]
    plane = cells[label % contrast.n_planes * size * size :]
    sums = np.zeros((size, size + 1))
    for i in range(size):
        for j in range(size):
            cell = np.uintp(across[i] * size + up[j])
            sums[j, i + 1] = sums[j, i] + own * plane[cell] + rest * everyone[cell]
    return sums


@inner
def _best_strip(sums: Floats) -> tuple[float, int, int]:
    """The best rectangle's score and its range of x. All strips are scanned in step, to vectorise."""
    size = len(sums)
    runs, records = np.zeros((size, size)), np.zeros((size, size))
    for j in range(size):
        for left in range(size):
            before = sums[j, left]
            for last in range(size):
                run = max(runs[left, last], 0.0) + sums[j, last + 1] - before
                runs[left, last], records[left, last] = run, max(records[left, last], run)
    best = (0.0, 0, 1)
    for left in range(size):
        for last in range(left, size):
            if records[left, last] > best[0]:
                best = (records[left, last], left, last + 1)
    return best


@inner
def _best_run(sums: Floats, left: int, right: int) -> tuple[int, int]:
    record, best, run, start = 0.0, (0, 0), 0.0, 0
    for j in range(len(sums)):
        if run <= 0:
            run, start = 0.0, j
        run += sums[j, right] - sums[j, left]
        if run > record:
            record, best = run, (start, j)
    return best
