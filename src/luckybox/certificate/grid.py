"""The grid test of a list's verdict: are the boxes of a coarse grid next to its own better than luck?

The verdict is given the columns, so the grid may use their quantiles. Its p-value holds for all of its boxes
at once, so it does not matter which of them a list leads to. docs/appendix/price.md has the argument.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import combinations, product
from math import factorial, log, log2

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds.chance import log2_chance
from luckybox.rules import Box, Condition, Multibox, cover
from luckybox.rules.cover import Bitsets
from luckybox.table import Categories, Dataset

MOST_ROWS = 20_000

_BELOW = np.array([1, 2, 4, 8, 12, 16, 20, 24, 28]) / 32  # the shares that a test on numbers passes
_LEVELS = 8
_TESTS_IN_BOX = {1: 0.3, 2: 0.5, 3: 0.2}
_RARER_OF_TWO = 0.75
_SHUFFLES, _SHUFFLES_SHARE, _SEED = 499, 0.9, 1999
_MOST_COLUMNS, _MOST_WORK = 24, 4e7  # to shuffle; the work is rows times tests squared
_HOPELESS_BITS = 3  # shuffles seldom win back more than this beyond a level of 1/20

_BOXES, _CONDITIONS = 8, 4  # the largest boxes, and their most selective conditions, lead to the grid
_LIKENESS = 0.6  # rows in both a box and its neighbour, over rows in either
_MOST_LENT = 1.5  # a neighbour's evidence counts up to this many times the list's own


class GridTest:
    """Tests one list after another on the same rows, which must be independent."""

    def __init__(self, data: Dataset) -> None:
        self.applies = data.n_rows <= MOST_ROWS and data.weights is None and data.groups is None
        self._data, self._n_columns = data, len(data.table.names)
        self._tests = lru_cache(maxsize=1024)(self._column_tests)
        self._best_by_luck = lru_cache(maxsize=None)(self._shuffled_evidence)

    def log2_p(self, rules: Multibox) -> float:
        """lg of a p-value under shuffled labels that is valid however `rules` were chosen."""
        if not (self.applies and rules.conditions and self._n_columns):
            return 0.0
        labels, table = self._data.labels, rules.table(self._data.table)
        regions = cover.regions(cover.inside([Box(0), *rules.boxes], table))
        answers = [rules.default, *(box.label for box in rules.boxes)]
        best = 0.0
        for index in np.argsort(-cover.count(regions[1:]), kind="stable")[:_BOXES]:
            box = rules.boxes[index]
            if (label := labels.code_of.get(box.label)) is None:
                continue
            members = cover.pack(labels.codes == label)
            said = np.bitwise_or.reduce(regions[[answer == box.label for answer in answers]])
            most = _MOST_LENT * self._evidence(said, members)
            passing = cover.inside([Box(0, [each]) for each in box.conditions], table)
            for rows, n_tests, bits in self._neighbours(box.conditions, passing, regions[index + 1]):
                evidence = min(self._evidence(rows, members), most)
                best = min(best, self._log2_luck(label, evidence, n_tests, bits))
        # The list may have been chosen on a wider table.
        unseen = max(_TESTS_IN_BOX) * log2(max(1.0, rules.origin.n_columns / self._n_columns))
        return min(0.0, best + unseen)

    def _neighbours(
        self, conditions: Sequence[Condition], passing: Bitsets, region: Bitsets
    ) -> Iterator[tuple[Bitsets, int, float]]:
        """The grid boxes that hold nearly the rows of `region`: their rows, number of tests and bits."""
        options = []
        for place in np.argsort(cover.count(passing), kind="stable")[:_CONDITIONS]:
            name = conditions[place].column
            if name in self._data.table and len(tests := self._tests(name)):
                nearest = np.argsort(cover.count(tests ^ passing[place]), kind="stable")[:2]
                options.append([(tests[each], log2(self._n_columns * len(tests))) for each in nearest])
        for n_tests, weight in _TESTS_IN_BOX.items():
            for chosen in (each for some in combinations(options, n_tests) for each in product(*some)):
                if (
                    len({rows.tobytes() for rows, _ in chosen}) < n_tests
                ):  # order is refunded only if distinct
                    continue
                rows = np.bitwise_and.reduce([rows for rows, _ in chosen])
                if cover.count(rows & region) > _LIKENESS * cover.count(rows | region):
                    yield rows, n_tests, sum(bits for _, bits in chosen) - log2(weight * factorial(n_tests))

    def _evidence(self, rows: Bitsets, members: Bitsets) -> float:
        """lg(1/p) of Fisher's exact test that `rows` are rich in `members`."""
        n_members, size, hits = (int(cover.count(each)) for each in (members, rows, rows & members))
        return -log2_chance(self._data.n_rows, n_members, size, 0, hits)

    def _log2_luck(self, label: int, evidence: float, n_tests: int, bits: float) -> float:
        """The better of a union over the grid and, on a small table, the grid's best box under shuffles."""
        counts = self._data.labels.counts
        if len(counts) == 2:
            label_bits = -log2(_RARER_OF_TWO if label == counts.argmin() else 1 - _RARER_OF_TWO)
        else:
            label_bits = log2(len(counts))
        union = label_bits + bits - evidence
        if not self._can_shuffle:
            return union
        by_union = union - log2(1 - _SHUFFLES_SHARE)
        if n_tests > 2 or union > _HOPELESS_BITS or by_union < -log2(_SHUFFLES + 1):
            return by_union
        as_good = np.count_nonzero(self._best_by_luck(label) >= evidence - 1e-6)
        return min(by_union, label_bits + log2((1 + as_good) / (1 + _SHUFFLES) / _SHUFFLES_SHARE))

    @cached_property
    def _can_shuffle(self) -> bool:
        if self._n_columns > _MOST_COLUMNS:
            return False
        n_tests = sum(len(self._tests(name)) for name in self._data.table.names)
        return self._data.n_rows * n_tests**2 <= _MOST_WORK

    def _column_tests(self, name: str) -> Bitsets:
        """The rows that pass each of the grid's tests on a column. No label is read."""
        column = self._data.table[name]
        missing = column.missing()
        masks = [missing, ~missing]
        if isinstance(column, Categories):
            for level in np.argsort(-column.counts, kind="stable")[:_LEVELS]:
                masks += [column.codes == level, (column.codes != level) & ~missing]
        elif len(values := np.sort(column.values[~missing])):
            for rank in (_BELOW * len(values)).astype(int):
                masks += [
                    column.values <= values[rank - 1 if rank else 0],
                    column.values >= values[-max(rank, 1)],
                ]
        useful = [cover.pack(mask) for mask in masks if mask.any() and not mask.all()]
        return np.unique(np.array(useful, dtype=np.uint64).reshape(-1, -(-len(missing) // 64)), axis=0)

    def _shuffled_evidence(self, label: int) -> NDArray[np.float64]:
        """For each shuffle of the labels, the most evidence for `label` in any box of one or two tests."""
        n_rows, n_members = self._data.n_rows, int(self._data.labels.counts[label])
        tests = np.concatenate([self._tests(name) for name in self._data.table.names])
        passing = np.ascontiguousarray(cover.unpack(tests, n_rows).T, dtype=np.float32)
        pairs = np.flatnonzero(np.triu(np.ones((len(tests), len(tests)), dtype=np.bool_)))
        sizes, size_of = np.unique((passing.T @ passing).take(pairs).astype(np.intp), return_inverse=True)
        evidence, starts = _evidence_table(n_rows, n_members, sizes), size_of * (n_members + 1)
        random, best = np.random.RandomState(_SEED), np.empty(_SHUFFLES)
        for shuffle in range(_SHUFFLES):
            members = passing[random.permutation(n_rows)[:n_members]]
            best[shuffle] = evidence.take(starts + (members.T @ members).take(pairs).astype(np.intp)).max()
        return best


def _evidence_table(n_rows: int, n_members: int, sizes: NDArray[np.intp]) -> NDArray[np.float64]:
    """`[size, hits]`: lg(1/p) of Fisher's exact test."""
    log_factorial = np.append(0.0, np.cumsum(np.log(np.arange(1, n_rows + 1))))

    def log_ways(n: int, k: NDArray[np.intp]) -> NDArray[np.float64]:
        held = k.clip(0, n)
        return np.where(k == held, log_factorial[n] - log_factorial[held] - log_factorial[n - held], -np.inf)

    hits, size = np.arange(n_members + 1), sizes[:, None]
    log_chance = (
        log_ways(n_members, hits) + log_ways(n_rows - n_members, size - hits) - log_ways(n_rows, size)
    )
    return -np.logaddexp.accumulate(log_chance[:, ::-1], axis=1)[:, ::-1] / log(2)
