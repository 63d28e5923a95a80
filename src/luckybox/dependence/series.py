"""Rows that depend on the rows just before them, in time or in the file."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from luckybox.dependence.survey import Coded, Indices
from luckybox.dependence.units import Doubt, Units
from luckybox.table import Categories, Dataset, Dates
from luckybox.table.shuffle import first_rows

STRETCH_ROWS = 8192

_FEWEST_ROWS = 50
_FEWEST_BLOCKS = 20
_MEMORIES_A_BLOCK = 3
_DEVIATIONS = 4
_LEAST_LIKENESS = 0.1
_MOST_KEYS = 32


class Series:
    """Rows of a table of `n_rows` that lie `step` apart, as they stand in the file. `names` are looked at."""

    def __init__(self, data: Dataset, names: list[str], step: float, n_rows: int) -> None:
        self._data, self._names, self._step, self._n_rows = data, names, step, n_rows
        self._order = np.arange(data.n_rows)
        if data.times is not None:  # the order among rows of one moment means nothing
            shuffled = first_rows(data.n_rows, data.n_rows)
            self._order = shuffled[np.argsort(data.times.values[shuffled], kind="stable")]
        self._labels = Coded.of(data.labels.take(self._order))
        self._coded: dict[str, Coded] = {}
        self._persists: dict[str, bool] = {}

    def doubts(self, tested: Collection[str] = ()) -> list[Doubt]:
        """For a list that tests those columns; with none, for any list."""
        if not self._labels_persist:
            return []
        times = self._data.times
        # Named times are the user's word that the order is no accident of sorting.
        if times is None and not any(map(self._column_persists, tested or self._names)):
            return []
        wanted = _MEMORIES_A_BLOCK * self._memory * self._step
        length = max(2, min(_round_up(wanted), self._n_rows // _FEWEST_BLOCKS))
        where = "in the file" if times is None else f"in {times.name!r}"
        cure = "Give --independent if their order is only a matter of sorting."
        units = Units("blocks", () if times is None else (times.name,), length)
        doubts = [Doubt(f"rows that are close {where} are alike beyond chance", cure, units)]
        if wanted > 3 * length:
            doubts.append(Doubt(f"even long stretches of rows {where} are like the next", cure))
        return doubts

    @cached_property
    def _labels_persist(self) -> bool:
        n_rows = len(self._order)
        if n_rows < _FEWEST_ROWS or len(self._labels.sizes) < 2:
            return False
        if self._is_sorted_by_label:
            return self._data.times is None
        if not _is_closer(self._labels, *self._pairs(n_rows // 4, np.zeros(n_rows, dtype=np.intp))):
            return False
        return self._data.times is not None or _is_closer(self._labels, *self._pairs(self._lag, self._runs))

    @cached_property
    def _is_sorted_by_label(self) -> bool:
        return bool(np.count_nonzero(np.diff(self._labels.codes)) < len(self._labels.sizes))

    def _column_persists(self, name: str) -> bool:
        """Whether neighbours are alike in it, beyond what their labels and any sorting explain."""
        if name not in self._data.table:  # derived, or of a wide table: judge by the others
            return any(map(self._column_persists, self._names))
        if name not in self._persists:
            coded = self._column(name)
            cells = self._runs * len(self._labels.sizes) + self._labels.codes
            is_key = name in self._sorting[0] and (
                self._is_sorted_by_label or not isinstance(coded.column, Dates)
            )
            self._persists[name] = not is_key and _is_closer(coded, *self._pairs(self._lag, cells))
        return self._persists[name]

    @property
    def _runs(self) -> Indices:
        return self._sorting[1]

    @property
    def _lag(self) -> int:
        """Sorting by a measurement gives other columns a slow trend, which barely shows at a short lag."""
        n_rows = len(self._order)
        return max(4, n_rows // 100) if self._sorting[0] else n_rows // 16

    @cached_property
    def _sorting(self) -> tuple[set[str], Indices]:
        """The columns that the rows are sorted by, and their runs of equal values, while those are long."""
        keys: set[str] = set()
        n_rows = len(self._order)
        tied, runs = np.ones(n_rows - 1, dtype=np.bool_), np.zeros(n_rows, dtype=np.intp)
        left = {None: self._labels} | {name: self._column(name) for name in self._names}
        for _ in range(_MOST_KEYS):
            found = [name for name, coded in left.items() if _is_sorted(coded, tied)]
            if not found:
                break
            keys.update(name for name in found if name is not None)
            coarsest = min(found, key=lambda name: len(left[name].sizes))
            tied = tied & (np.diff(left.pop(coarsest).codes) == 0)
            if tied.mean() < 0.5:
                break
            runs = np.append(0, np.cumsum(~tied))
        return keys, runs

    def _pairs(self, lag: int, cells: Indices) -> tuple[Indices, Indices, Indices]:
        """Rows, their next rows, and rows about `lag` on, where all three are of one cell."""
        rows = np.arange(len(cells) - 2 * lag)
        later = rows + lag + first_rows(len(rows), len(rows)) % lag  # no one lag, which might be a period
        kept = (cells[rows] == cells[rows + 1]) & (cells[rows] == cells[later])
        return rows[kept], rows[kept] + 1, later[kept]

    @cached_property
    def _memory(self) -> float:
        """How many rows in a row tell as much as one independent row: the sum of the autocorrelations."""
        if not self._is_sorted_by_label:
            return _memory(self._labels.codes == self._labels.sizes.argmax())
        labels, sizes = self._labels.codes, self._labels.sizes
        columns = [self._column(name).codes for name in self._names if self._column_persists(name)]
        return max(
            (_memory(each - (np.bincount(labels, each) / sizes)[labels]) for each in columns), default=1
        )

    def _column(self, name: str) -> Coded:
        if name not in self._coded:
            self._coded[name] = Coded.of(self._data.table[name].take(self._order))
        return self._coded[name]


def _is_sorted(coded: Coded, tied: NDArray[np.bool_]) -> bool:
    """Whether it is in order, in any direction, wherever the keys so far leave a tie."""
    steps = np.diff(coded.codes)
    if isinstance(coded.column, Categories):
        n_cells = len(np.unique(np.append(0, np.cumsum(~tied)) * len(coded.sizes) + coded.codes))
        return bool(steps[tied].any() and np.count_nonzero((steps != 0) | ~tied) < n_cells)
    present = ~coded.column.missing()
    steps = steps[tied & present[1:] & present[:-1]]
    return bool(steps.any() and (steps.min() >= 0 or steps.max() <= 0))


def _is_closer(coded: Coded, rows: Indices, following: Indices, later: Indices) -> bool:
    far = coded.gaps(rows, later)
    gain = far - coded.gaps(rows, following)
    return bool(gain.sum() > max(_LEAST_LIKENESS * far.sum(), _DEVIATIONS * np.sqrt(gain @ gain)))


def _memory(values: NDArray[np.bool_] | NDArray[np.float64]) -> float:
    power = np.abs(np.fft.rfft(values - values.mean(), 2 * len(values))) ** 2
    covariances = np.fft.irfft(power)[: len(values)]
    if covariances[0] <= 0:
        return 1.0
    correlations = covariances / covariances[0]
    return float(2 * correlations[: np.argmax(correlations < 0.02)].sum() - 1)


def _round_up(length: float) -> int:
    power = 10 ** int(np.log10(max(1.0, length)))
    return int(next(digit * power for digit in (1, 2, 3, 4, 5, 6, 8, 10) if digit * power >= length))
