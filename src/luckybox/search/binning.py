"""Columns as small whole numbers, cut at round values. Bin 0 is for missing values; the rest are in order."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.code import DATE_UNITS
from luckybox.goals import Floats
from luckybox.rules import Condition
from luckybox.search.jit import kernel, spread
from luckybox.search.sampling import Indices, SearchSample
from luckybox.table import Categories, Column, Dates, Numbers, Table

Bins = NDArray[np.uint8]

MISSING = 0
_ROWS_FOR_CUTS, _ROWS_PER_CUT = 4096, 150
_FEW_OTHERS = 0.25
_COLUMNS_PER_TASK = 8  # neighbours in a row-major array share cache lines

LARGEST = 1e300
"""Infinite values count as this when an edge is placed, since an edge must be finite."""


@dataclass(frozen=True, eq=False)
class NumberBinning:
    """Bin b holds the values above `cuts[b - 2]` and up to `cuts[b - 1]`."""

    column: Numbers
    cuts: Floats

    @property
    def n_bins(self) -> int:
        return len(self.cuts) + 2

    def bins(self, rows: slice | Indices) -> Bins:
        return _digitize(np.require(self.column.values[rows], requirements=["C", "W", "A"]), self.cuts)

    def test(self, bin_: int) -> Condition:
        """Passes the bins from 1 to this one."""
        return Condition(self.column.name, "<=", self.column.to_user(self.cuts[bin_ - 1]))


@dataclass(frozen=True, eq=False)
class LevelBinning:
    """Bin b holds the level `codes[b - 1]`, and the last bin all the levels that are not listed."""

    column: Categories
    codes: Indices

    @property
    def n_bins(self) -> int:
        return len(self.codes) + 2

    @property
    def is_binary(self) -> bool:
        """Whether bins 1 and 2 hold every level that the table does, so that each is the other's opposite."""
        return len(self.codes) == np.count_nonzero(self.column.counts) == 2

    def bins(self, rows: slice | Indices) -> Bins:
        bin_of = np.full(len(self.column.levels) + 1, self.n_bins - 1, dtype=np.uint8)
        bin_of[self.codes] = np.arange(1, len(self.codes) + 1)
        bin_of[-1] = MISSING
        return bin_of.take(self.column.codes[rows])

    def test(self, bin_: int) -> Condition:
        """Passes this bin alone."""
        return Condition(self.column.name, "in", [self.column.levels[self.codes[bin_ - 1]]])


Binning = NumberBinning | LevelBinning
Binnings = list[Binning]


def bin_sample(table: Table, sample: SearchSample, n_tests: int, threads: int) -> tuple[Binnings, Bins]:
    """For each column a binning of at most `n_tests` cuts or levels; and the `[column, row]` bins."""
    columns, weights = list(table), sample.balanced_weights
    bins = np.empty((len(columns), len(sample.rows)), dtype=np.uint8)
    # Quantiles need few rows, but those of a rare class must not be thinned out.
    few, masses, classes = sample.rows, weights, sample.classes
    n_few = min(_ROWS_FOR_CUTS, _ROWS_PER_CUT * n_tests)
    if len(few) > n_few:
        marks = np.linspace(0, weights.sum(), n_few, endpoint=False)
        chosen = np.searchsorted(np.cumsum(weights), marks)
        few, masses, classes = few[chosen], np.ones(n_few), classes[chosen]

    def binning_of(column: Column) -> Binning:
        if isinstance(column, Categories):
            return LevelBinning(column, _informative_levels(column, sample, weights, n_tests))
        values = column.values[few]
        cuts = _cuts(column, values, masses, n_tests)
        # A column with few values already has a cut between each two.
        if len(cuts) > n_tests // 2 and (confined := _confined_classes(values, classes)):
            cuts = _cut_at_class_ends(cuts, column, sample, confined[:n_tests])
        return NumberBinning(column, cuts)

    def bin_columns(first: int) -> Binnings:
        binnings = [binning_of(column) for column in columns[first : first + _COLUMNS_PER_TASK]]
        for place, binning in enumerate(binnings, first):
            bins[place] = binning.bins(sample.rows)
        return binnings

    parts = spread(bin_columns, range(0, len(columns), _COLUMNS_PER_TASK), threads)
    return [binning for part in parts for binning in part], bins


def cuts_by_name(binnings: Binnings) -> dict[str, Floats]:
    return {binning.column.name: binning.cuts for binning in binnings if isinstance(binning, NumberBinning)}


def _cuts(column: Numbers, values: Floats, masses: Floats, n_cuts: int) -> Floats:
    """Round numbers near even quantiles, or between each two neighbours where there are few values."""
    present = values == values
    distinct, which = np.unique(values[present].clip(-LARGEST, LARGEST), return_inverse=True)
    if len(distinct) <= n_cuts + 1:
        return off_values(column, roundest(column, distinct[:-1], distinct[1:]), distinct)
    mass = np.bincount(which, masses[present])
    for _ in range(2):  # a value that most rows share must not use up most of the cuts
        mass = np.minimum(mass, 2 * mass.sum() / n_cuts)
    below = np.cumsum(mass[:-1]) * ((n_cuts + 1) / mass.sum())
    wanted = np.arange(1, n_cuts + 1)
    first, last = np.searchsorted(below[:-1], [wanted - 0.3, wanted + 0.3])
    return np.unique(off_values(column, roundest(column, distinct[first], distinct[last + 1]), distinct))


def _confined_classes(values: Floats, classes: NDArray[np.int32]) -> list[int]:
    """The classes whose range of values holds few rows of any other."""
    present, n_classes = values == values, classes.max() + 1
    values, classes = values[present], classes[present]
    lows, highs = np.full(n_classes, np.inf), np.full(n_classes, -np.inf)
    np.minimum.at(lows, classes, values)
    np.maximum.at(highs, classes, values)
    values, own = np.sort(values), np.bincount(classes, minlength=n_classes)
    within = np.searchsorted(values, highs, "right") - np.searchsorted(values, lows)
    return np.flatnonzero((own > 0) & (within - own < _FEW_OTHERS * (len(values) - own))).tolist()


def _cut_at_class_ends(cuts: Floats, column: Numbers, sample: SearchSample, confined: list[int]) -> Floats:
    """With the nearest cuts moved to the very ends of these classes.

    Otherwise the search would trim the rows between a class and a quantile with conditions that mean nothing.
    """
    values, moved = column.values[sample.rows].clip(-LARGEST, LARGEST), cuts.copy()
    distinct = np.unique(values[values == values])
    ends = [(np.nanmin(own), np.nanmax(own)) for own in (values[sample.classes == code] for code in confined)]
    above = (np.searchsorted(distinct, ends) + np.array([0, 1])).ravel()
    above = above[(above > 0) & (above < len(distinct))]
    limits = off_values(column, roundest(column, distinct[above - 1], distinct[above]), distinct)
    moved[np.abs(cuts - limits[:, None]).argmin(axis=1)] = limits
    return np.unique(moved)


def _informative_levels(column: Categories, sample: SearchSample, weights: Floats, limit: int) -> Indices:
    """Every level in the sample or, of too many, those whose mix of classes is furthest from the usual."""
    codes, n_classes = column.codes[sample.rows], int(sample.classes.max()) + 1
    held = np.flatnonzero(np.bincount(codes + 1)[1:])
    if len(held) <= limit:
        return held
    present = codes >= 0
    cells = np.searchsorted(held, codes[present]) * n_classes + sample.classes[present]
    mass = np.bincount(cells, weights[present], len(held) * n_classes).reshape(len(held), -1)
    surprise = np.abs(mass - mass.mean(axis=1, keepdims=True)).sum(axis=1)
    return np.sort(held[np.argsort(-surprise, kind="stable")[:limit]])


@kernel
def _digitize(values: Floats, cuts: Floats) -> Bins:
    """Counting the cuts below each value has no branch to mispredict, so it beats a binary search."""
    bins = np.empty(len(values), dtype=np.uint8)
    counts = np.empty(256, dtype=np.int64)
    for start in range(0, len(values), len(counts)):
        block = values[start : start + len(counts)]
        for i in range(len(block)):
            counts[i] = block[i] == block[i]
        for cut in cuts:
            for i in range(len(block)):
                counts[i] += block[i] > cut
        for i in range(len(block)):
            bins[start + i] = counts[i]
    return bins


def off_values(
    column: Numbers, edges: Floats, distinct: Floats, side: Literal["left", "right"] = "right"
) -> Floats:
    """`edges`, with each that is fragile moved into the gap on one `side` of it among the sorted values."""
    above = np.searchsorted(distinct, edges, side)
    moved = is_fragile(column, edges, distinct) & (above > 0) & (above < len(distinct))
    if not moved.any():
        return edges
    low, high = distinct[above[moved] - 1], distinct[above[moved]]
    margin, edges = (high - low) / 64, edges.copy()
    edges[moved] = roundest(column, low + margin, high - margin)
    return edges


def is_fragile(column: Numbers, edges: Floats, distinct: Floats) -> NDArray[np.bool_]:
    """Which edges a value would cross on its way to or from float32, whose 0.3 is above the real 0.3."""
    if isinstance(column, Dates) or not len(distinct):
        return np.zeros(len(edges), dtype=np.bool_)
    above = np.searchsorted(distinct, edges)
    neighbours = distinct[np.clip([above - 1, above], 0, len(distinct) - 1)]
    with np.errstate(over="ignore"):
        twins = edges.astype(np.float32)
        return (
            (twins != edges)
            & (edges != np.rint(edges))
            & (neighbours.astype(np.float32) == twins).any(axis=0)
        )


def roundest(column: Numbers, low: Floats, high: Floats) -> Floats:
    """For each range, the roundest value with `low <= value < high`, and of those the most central."""
    middle, best = low / 2 + high / 2, low
    with np.errstate(all="ignore"):  # a candidate that overflows is not in its range
        candidates = _dates(middle) if isinstance(column, Dates) else _numbers(middle, high - low)
        for candidate in candidates:
            best = np.where((low <= candidate) & (candidate < high), candidate, best)
    return best + 0.0


def _numbers(middle: Floats, width: Floats) -> Floats:
    """Candidates, the best last. A range holds at most one multiple of a power of ten above its width."""
    exponent = np.floor(np.log10(width)) + np.array([[0.0], [0.0], [1.0], [1.0]])
    # Dividing by an exact power of ten gives the float nearest to the decimal; multiplying by 0.1 does not.
    up, down = 10 ** np.maximum(exponent, 0), 10 ** np.maximum(-exponent, 0)
    return (np.rint(middle / up * down) - np.array([[1.0], [0.0], [1.0], [0.0]])) * up / down


def _dates(middle: Floats) -> Floats:
    moments = middle.astype(np.int64).view("datetime64[us]")
    starts = (
        moments.astype(f"datetime64[{unit}]") + np.array(later, f"timedelta64[{unit}]")
        for unit in reversed(DATE_UNITS)
        for later in (1, 0)
    )
    return np.array([start.astype("datetime64[us]").view(np.int64) for start in starts], dtype=np.float64)
