"""From binned rows to the bitsets that the walk plays on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from luckybox.goals import Floats
from luckybox.search.binning import MISSING, Axis, Bins, NumberAxis
from luckybox.search.jit import WORDS_PER_LINE, aligned_zeros, kernel
from luckybox.search.rows import Rows
from luckybox.search.walk import ABSENT, COLUMN, EDGE, IS_MISSING, KIND, LAST, LEVEL, Board, Ints

_SCALE = 2.0**29  # what all the gains, and all the slacks, add up to at most: each must fit half an int64
_SHORTLISTED_CUTS = 8


@dataclass(frozen=True, eq=False)
class Layout:
    """A board, and what it takes to read a plan on it."""

    board: Board
    axes: list[Axis]
    bins: Ints
    """The bin that each test names."""
    unit: float
    """The board's whole-number score for a gain of 1."""


def lay_out(rows: Rows, axes: list[Axis], labels: tuple[int, ...]) -> Layout:
    """`labels` are the answers that a box may give."""
    _, kind_of, sizes = np.unique(rows.kinds, return_inverse=True, return_counts=True)
    n_words = -(-sizes // 64)
    n_words[-1] += -n_words.sum() % WORDS_PER_LINE
    # Each kind starts a new word. Small types sort by radix, which is far quicker.
    places = np.empty(len(kind_of), dtype=np.int64)
    places[np.argsort(kind_of.astype(np.min_scalar_type(len(sizes))), kind="stable")] = np.arange(
        len(kind_of)
    )
    places += (64 * (np.cumsum(n_words) - n_words) - (np.cumsum(sizes) - sizes))[kind_of]

    def whole_numbers(payoffs: Floats) -> tuple[Ints, float]:
        means = np.array([np.bincount(kind_of, answer) for answer in payoffs.T]) / sizes
        unit = _SCALE / (np.abs(means).max(axis=0) @ sizes or 1)
        return np.repeat(np.rint(means * unit).astype(np.int64), n_words, axis=1), unit

    (gain, unit), (slack, _) = whole_numbers(rows.gain), whole_numbers(rows.slack)
    tests, named, shortlist = _list_tests(axes, rows.bins.min(axis=1) == MISSING)
    payoffs = np.add(gain << 32, slack, out=aligned_zeros(*gain.shape))
    bits, everyone = aligned_zeros(len(tests), gain.shape[1]), aligned_zeros(gain.shape[1])
    _set_bits(rows.bins, places, tests, named, bits, everyone)
    answers, no_scratch = np.array(labels, dtype=np.int64), np.empty(0, dtype=np.int64)
    board = Board(bits, tests, np.arange(len(tests)), everyone, payoffs, answers, shortlist, no_scratch)
    return Layout(board, axes, named, unit)


def _list_tests(axes: list[Axis], has_missing: NDArray[np.bool_]) -> tuple[Ints, Ints, Ints]:
    """`Board.tests`, the bin that each names, and the shortlist."""
    tests, named, shortlist = [np.array([[-1, EDGE, 0, 0, 0]])], [np.array([0])], [np.arange(0)]
    first = 1
    for column, (axis, gaps) in enumerate(zip(axes, has_missing.tolist(), strict=True)):
        bins = np.arange(0 if gaps else 1, axis.n_bins - 1)
        kind = EDGE if isinstance(axis, NumberAxis) else LEVEL
        own = np.full((len(bins), 5), [column, kind, first * gaps, first, first + len(bins)])
        if gaps:
            own[0, [KIND, ABSENT]] = IS_MISSING, 0
        shortlist.append(first + np.flatnonzero((bins == MISSING) | _is_shortlisted(axis, bins)))
        tests.append(own)
        named.append(bins)
        first += len(bins)
    return np.concatenate(tests), np.concatenate(named), np.concatenate(shortlist)


def _is_shortlisted(axis: Axis, bins: Ints) -> NDArray[np.bool_]:
    if isinstance(axis, NumberAxis):
        stride = -(-axis.n_bins // _SHORTLISTED_CUTS)
        return bins % stride == stride // 2
    return bins < (2 if axis.is_binary else axis.n_bins)


@kernel
def _set_bits(bins: Bins, places: Ints, tests: Ints, named: Ints, bits: Ints, everyone: Ints) -> None:
    """Fill in the rows that pass each test, and all the rows. Row i is bit `places[i]`."""
    for place in places:
        everyone[place >> 6] |= 1 << (place & 63)
    test = 1
    while test < len(tests):
        cells, first, last = bins[tests[test, COLUMN]], test, tests[test, LAST]
        shift = first - named[first]
        for row in range(len(cells)):
            if cells[row] + shift < last:
                bits[cells[row] + shift, places[row] >> 6] |= 1 << (places[row] & 63)
        for test in range(first, last):
            if tests[test, KIND] == EDGE and named[test] > 1:
                for word in range(len(everyone)):
                    bits[test, word] |= bits[test - 1, word]
        test = last
